"""Secrets in settings travel as hidden parameters, and real Heat puts them back in place."""

import pytest

from harness import consumers
from harness.stacks import assert_equals_direct_render, environments

AWKWARD = "canary $NODE_IP %41 \"'\\ #"
ON_BOTH = {
    "addons": {"kubectl": {"command": ["/opt/bin/kubectl", "--token", AWKWARD]}},
    "extra_args": {"kubelet": {"node-labels": "token=canary"}},
    "files": {
        "/etc/small.conf": {"content": "canary\n", "mode": "0640"},
        "/etc/large.conf": {"content": "canary\n" * 20_000, "mode": "0640"},
    },
}
LOGIN = {"configs": {"r.invalid": {"auth": {"username": "u", "password": AWKWARD}}}}
CURRENT = {
    "kube_version": "v1.34.3",
    "kubelet_config": {"staticPodURLHeader": {"Authorization": [AWKWARD]}},
    "containerd_config": {"plugins": {"io.containerd.grpc.v1.cri": {"registry": LOGIN}}},
}


def create(kubekiln, heat, params):
    out = kubekiln.render(params, format="heat")
    public = [path for path in out.rglob("*.*") if path.name != "secrets-environment.yaml"]
    assert not [path for path in public if "canary" in path.read_text()]
    return heat.create(out / "kubecluster.yaml", environments(out))


@pytest.mark.parametrize("own", [{"kube_version": "v1.16.4"}, CURRENT], ids=["classic", "flatcar"])
def test_files_with_secrets_equal_a_direct_render(kubekiln, heat, own):
    params = ON_BOTH | own
    created = create(kubekiln, heat, params)
    assert_equals_direct_render(kubekiln, created, params, {})
    assert not [value for value in created.parameters.values() if "canary" in value]


def test_secrets_for_the_first_boot_reach_ignition(kubekiln, heat, tmp_path):
    key = {"path": "/etc/app.key", "mode": "0600", "contents": {"source": "data:,canary"}}
    params = {"kube_version": "v1.34.3", "ignition": {"storage": {"files": [key]}}}
    server = create(kubekiln, heat, params).servers["kube_minions.0.kube-minion"]
    config = tmp_path / "user-data"
    config.write_text(server.user_data)

    files = consumers.files_in(consumers.ignition_files(config, tmp_path / "root"))

    assert files["/etc/app.key"] == (0o600, b"canary")
    direct = consumers.files_in(
        kubekiln.render(params, {"api_address": "10.0.0.10"}, format="tree")
    )
    assert files["/etc/kubekiln/provisioned"] == direct["/minion/etc/kubekiln/provisioned"]
