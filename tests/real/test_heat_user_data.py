"""Packed and hosted user data: what real Heat resolves lands as a direct render would."""

import functools
import random
from http.server import SimpleHTTPRequestHandler

import pytest

from harness import consumers, tls
from harness.stacks import assert_equals_direct_render, environments

SYSTEMS = {"classic": {"kube_version": "v1.16.4"}, "flatcar": {"kube_version": "v1.34.3"}}
AT_CREATION = {
    "magnum_url": "https://magnum.invalid:9511/v1",
    "auth_url": "https://keystone.invalid:5000/v3",
    "cluster_uuid": "5d12f6fd-a196-4bf0-ae4c-1f639a523a52",
    "trustee_user_id": "trustee",
    "trustee_password": "a\"b$NODE_IP\\c%41 `d` 'e' & __LATE_NODE_IP__ *=",
    "trust_id": "trust",
    "kube_certs_path": "/srv/cluster/certs",
    "insecure_registry_url": "registry.invalid:5000",
    "https_proxy": "http://user:p%5Fx%24@proxy.invalid:3128",
}


def own_files(folder, size):
    blob = folder / "blob"
    blob.write_bytes(random.Random(size).randbytes(size))
    trap = {"content": "$NODE_IP %index% $private_ipv4 \\ é\r\n\n", "mode": "0755"}
    return {"files": {"/opt/blob": {"source": str(blob)}, "/opt/new/trap": trap}}


@pytest.mark.parametrize("system", SYSTEMS)
def test_packed_user_data_equals_a_direct_render(kubekiln, heat, tmp_path, system):
    params = SYSTEMS[system] | own_files(tmp_path, 12 * 1024) | {"certificates": "magnum"}
    out = kubekiln.render(params, format="heat")
    assert list(out.glob("fragments/master/packed.*"))

    created = heat.create(out / "kubecluster.yaml", [out / "secrets-environment.yaml"], AT_CREATION)

    assert_equals_direct_render(kubekiln, created, params, AT_CREATION)
    master = created.servers["kube_masters.0.kube-master"]
    assert len(master.user_data) <= 49_149
    shown = kubekiln.run("show", "-", stdin=master.user_data).stdout
    assert f"--advertise-address={master.ip}" in shown
    assert "kubekiln/packed" not in shown and "`d" not in shown
    kubekiln.run("lint", "-", stdin=master.user_data)


@pytest.mark.parametrize("system", SYSTEMS)
def test_hosted_user_data_equals_a_direct_render(kubekiln, heat, tmp_path, system):
    certificate = tls.self_signed(tmp_path, "127.0.0.1")
    params = SYSTEMS[system] | own_files(tmp_path, 100_000)
    params["ca_certificates"] = [certificate.read_text()]
    out = kubekiln.render(params, {"user_data_url": "https://127.0.0.1:8443"}, format="heat")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=out / "hosted")

    def serve(host):
        host.serve(handler, 8443, certificate=certificate)

    created = heat.create(out / "kubecluster.yaml", environments(out))

    assert_equals_direct_render(kubekiln, created, params, {}, serve)

    (hosted,) = (out / "hosted").glob("minion-*")
    hosted.write_text(hosted.read_text().replace("kubelet", "tampers"))
    user_data = created.servers["kube_minions.0.kube-minion"].user_data
    if system == "flatcar":
        with pytest.raises(AssertionError, match="hash verification failed"):
            consumers.ignition_files(user_data, tmp_path / "root", serve)
        return

    def give_up_at_the_first_pause(host):
        serve(host)
        host.run("mount", "--bind", "/usr/bin/false", "/usr/bin/sleep")

    with pytest.raises(AssertionError, match="does not have the digest in its name"):
        consumers.cloud_init_files(user_data, tmp_path / "root", give_up_at_the_first_pause)
