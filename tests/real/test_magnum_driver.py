"""Magnum's real classes find the rendered driver, and real Heat creates what they ask for."""

import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from harness import magnum, tls, tools
from harness.heat import HeatRefused, python_env
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.netns import Netns
from harness.process import run
from harness.stacks import landed

DRIVERS = {
    "coreos": ({}, "v1.9.11_coreos.0"),
    "flatcar": ({"kube_version": "v1.34.3"}, "v1.34.11"),
}


@pytest.fixture(scope="module", params=DRIVERS)
def package(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    example = CHECKOUT / "params" / "magnum-driver.yaml"
    out = Kubekiln(folder).render(
        example, DRIVERS[request.param][0], format="magnum", secrets=False
    )
    return request.param, out, magnum.install_driver(out, folder)


def test_labels_and_template_settings_reach_the_nodes(kubekiln, heat, package):
    distro, _, driver = package
    version = DRIVERS[distro][1]
    masters = 3 if distro == "flatcar" else 1
    request = magnum.request(
        distro,
        driver=driver,
        labels={"kube_tag": version, "kube_certs_path": "/srv/certs", "calico_tag": "unused"},
        template={"insecure_registry": "registry.invalid:5000/", "no_proxy": "corp.invalid"},
        masters=masters,
        master_lb=masters > 1,
    )
    created = heat.create_from_request(request.body)

    assert request.driver == "kubekiln_coreos.driver.Driver"
    assert len(created.servers) == masters + 1
    assert created.parameters["kube_version"] == version
    for role in ("master", "minion"):
        files = landed(kubekiln, created.servers[f"kube_{role}s.0.kube-{role}"])
        is_image = distro == "coreos"
        source = "/etc/systemd/system/kubelet.service" if is_image else "/etc/kubekiln/downloads"
        assert version.encode() in files[source][1]
        assert b'KUBE_CERTS_PATH="/srv/certs"' in files["/etc/kubekiln/cluster.env"][1]
        assert b'TRUST_ID="trust-id"' in files["/etc/sysconfig/heat-params"][1]
        if distro == "coreos":
            dropin = files["/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf"][1]
            assert b'--insecure-registry=registry.invalid:5000"' in dropin
        else:
            assert "/etc/containerd/certs.d/registry.invalid:5000/hosts.toml" in files

    request.body["parameters"]["flannel_backend"] = "host-gw"
    with pytest.raises(HeatRefused, match="render the stack again"):
        heat.create_from_request(request.body)


def test_of_a_systems_ca_bundle_the_nodes_get_what_the_cloud_needs(package, tmp_path):
    certificate = tls.self_signed(tmp_path, "127.0.0.1")
    program = """
import sys, certifi
from kubekiln_coreos import authorities
print(authorities.needed(certifi.contents() + open(sys.argv[1]).read(), lambda: sys.argv[2:]))
"""

    def needed(url):
        command = [tools.heat_python(), "-c", program, certificate, url]
        return cloud.call(lambda: run(command, env=python_env(package[2]), check=False))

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
