"""The rendered driver for each stack of nodes: its Python, and what it gives the nodes."""

import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from harness import tls, tools
from harness.heat import python_env
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.magnum import Conductor, install_driver
from harness.netns import Netns
from harness.process import run
from harness.stacks import landed

POOLS = {"worker": {"files": {"/etc/of-workers": "yes"}}}
DRIVERS = {
    "coreos": ({}, "v1.9.11_coreos.0"),
    "fedora-coreos": ({"kube_version": "v1.34.3", "os": "fedora-coreos"}, "v1.34.11"),
}


@pytest.fixture(scope="module", params=DRIVERS)
def package(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    example = CHECKOUT / "params" / "magnum-driver.yaml"
    out = Kubekiln(folder).render(
        example,
        {**DRIVERS[request.param][0], "kube_minors": [], "pools": POOLS},
        format="magnum",
        secrets=False,
    )
    return request.param, out, install_driver(out, 23, folder)


def test_labels_and_template_settings_reach_the_nodes(kubekiln, heat, package, tmp_path):
    distro, _, driver = package
    version, is_classic = DRIVERS[distro][1], distro == "coreos"
    template = {
        "cluster_distro": distro,
        "labels": {"kube_tag": version, "kube_certs_path": "/srv/certs", "calico_tag": "unused"},
        "insecure_registry": "registry.invalid:5000/",
        "http_proxy": "http://proxy.invalid:3128",
        "no_proxy": "corp.invalid",
        "volume_driver": None if is_classic else "cinder",
    }
    with Conductor(heat, driver, tmp_path) as conductor:
        # With the largest that is sent whole, a master must still fit Nova's limit.
        while conductor.openstack_ca.stat().st_size < 4800:
            with conductor.openstack_ca.open("a") as bundle:
                bundle.write(tls.self_signed(tmp_path, "127.0.0.1").read_text())
        conductor.succeeds("create", template=template)
        assert not is_classic or "Container Linux" in conductor.run("upgrade")["refusal"]
        nodes = {name: landed(kubekiln, it) for name, it in conductor.servers().items()}

    assert [name for name, files in nodes.items() if "/etc/of-workers" in files] == ["minion-0"]
    for files in nodes.values():
        source = "/etc/systemd/system/kubelet.service" if is_classic else "/etc/kubekiln/downloads"
        assert version.encode() in files[source][1]
        assert b'KUBE_CERTS_PATH="/srv/certs"' in files["/etc/kubekiln/cluster.env"][1]
        assert b"corp.invalid" in files["/etc/kubekiln/proxy.env"][1]
        if is_classic:
            dropin = files["/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf"][1]
            assert b'--insecure-registry=registry.invalid:5000"' in dropin
        else:
            assert "/etc/containerd/certs.d/registry.invalid:5000/hosts.toml" in files
    for authority, leaf in [("ca", "worker"), ("etcd-ca", "etcd-client")] if is_classic else []:
        (tmp_path / "ca").write_bytes(nodes["master-0"][f"/etc/kubekiln/pki/{authority}.pem"][1])
        certificate = nodes["minion-0"][f"/etc/kubekiln/pki/{leaf}.pem"][1].decode()
        run(
            ["openssl", "verify", "-purpose=sslclient", "-CAfile", tmp_path / "ca"],
            stdin=certificate,
        )


def test_of_a_systems_ca_bundle_the_nodes_get_what_the_cloud_needs(package, tmp_path):
    certificate = tls.self_signed(tmp_path, "127.0.0.1")
    program = """
import sys, certifi
from kubekiln_coreos import authorities
print(authorities.needed(certifi.contents() + open(sys.argv[1]).read(), lambda: sys.argv[2:]))
"""

    def needed(url):
        command = [tools.magnum_python(23), "-c", program, certificate, url]
        return cloud.call(lambda: run(command, env=python_env(package[2].folder), check=False))

    with Netns() as cloud:
        cloud.serve(BaseHTTPRequestHandler, 5000, certificate=certificate)
        assert needed("https://127.0.0.1:5000/v3").stdout == certificate.read_text()
        refusal = needed("https://127.0.0.1:5001/v3").stderr
    assert "too many for Nova's user data" in refusal and "just the cloud's own CA" in refusal


def test_the_drivers_python_passes_ruff_and_mypy(package, tmp_path):
    _, out, _ = package
    config = CHECKOUT / "tests" / "ruff.toml"
    # Magnum has no type hints, so its classes are Any.
    lenient = ["--ignore-missing-imports", "--allow-subclassing-any", "--no-warn-return-any"]
    for command in (
        [tools.ruff(), "check", "--config", config, out],
        [tools.mypy(), "--strict", *lenient, f"--cache-dir={tmp_path}", out / "kubekiln_coreos"],
    ):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("package", ["fedora-coreos"], indirect=True)
def test_random_requests_and_failures_end_with_the_cluster_whole(package):
    script = tools.TESTS / "real/harness/magnum/wandering.py"
    assert run([tools.magnum_python(23), "-P", script], env=python_env(package[2].folder)).stdout


@pytest.mark.slow
@pytest.mark.parametrize("package", ["coreos"], indirect=True)
def test_a_cluster_whose_minor_the_driver_has_dropped_is_resized_and_deleted(
    kubekiln, heat, package, tmp_path
):
    newer = {"cluster_name": "coreos", "kube_version": "v1.18.8", "kube_minors": []}
    out = kubekiln.render(newer, format="magnum", secrets=False)
    with Conductor(heat, package[2], tmp_path) as conductor:
        conductor.succeeds("create", template={"cluster_distro": "coreos"})
        conductor.restart(install_driver(out, 23, tmp_path / "newer"))
        conductor.succeeds("resize", count=2)
        assert sorted(conductor.servers()) == ["master-0", "minion-0", "minion-1"]
        assert "does not offer Kubernetes" in conductor.run("create_group", name="web")["refusal"]
        conductor.succeeds("delete")
        assert not heat.resources()
