"""How a current node fetches programs and images, run without a boot against the bed's servers."""

import base64
import tomllib

import pytest

from harness import nodeos, tls
from harness.bed.mirror import CNI_PATH, Mirror
from harness.bed.registry import Registry
from harness.bed.static_server import TOKEN
from harness.netns import Netns
from harness.process import wait_until

SITE = "10.0.0.1"
BASE = {"kube_version": "v1.34.3", "api_address": "10.0.0.10"}
KUBELET_PATH = "/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet"
KUBELET_NAME = "kubelet-v1.34.3-amd64"
DOWNLOAD = "/opt/kubekiln/bin/download"
REGISTRY = f"{SITE}:5000"


def minion(kubekiln, *layers):
    tree = kubekiln.render(BASE, *layers, format="tree") / "minion"
    return Netns(SITE, layers=nodeos.layers(), tree=tree)


def downloading_minion(kubekiln, mirror, checksums):
    plain = {"download_mirror": f"http://{SITE}:8080", "allow": ["unverified-download"]}
    host = minion(kubekiln, plain, {"checksums": checksums})
    host.serve(mirror.handler, 8080)
    return host


def installed(host):
    return host.run("find", "/opt/bin", "/opt/cni/bin", "-type", "f").stdout.split()


def assert_no_kubelet(host):
    assert host.run("ls", "-A", "/opt/bin").stdout == "kubectl\n"


def test_sound_downloads_are_installed_once(kubekiln):
    mirror = Mirror()
    with downloading_minion(kubekiln, mirror, {KUBELET_NAME: mirror.sha256(KUBELET_PATH)}) as host:
        host.run(DOWNLOAD)
        assert {"/opt/bin/kubelet", "/opt/bin/kubectl", "/opt/cni/bin/bridge"} < {*installed(host)}
        asked = [request.path for request in mirror.requests]
        assert f"{CNI_PATH}.sha256" in asked and f"{KUBELET_PATH}.sha256" not in asked
        host.run(DOWNLOAD)
        assert len(mirror.requests) == len(asked)


@pytest.mark.parametrize("path", [KUBELET_PATH, CNI_PATH], ids=["kubelet", "cni"])
def test_a_download_that_differs_from_its_published_digest_is_refused(kubekiln, path):
    mirror = Mirror()
    mirror.corrupted.add(path)
    with downloading_minion(kubekiln, mirror, {}) as host:
        result = host.run(DOWNLOAD, check=False)
        assert result.returncode == 1
        assert f"wrong checksum for http://{SITE}:8080{path}" in result.stderr
        assert_no_kubelet(host)
        assert ("/opt/cni/bin/bridge" in installed(host)) == (path != CNI_PATH)


def test_checksums_win_over_the_published_digest(kubekiln):
    with downloading_minion(kubekiln, Mirror(), {KUBELET_NAME: "a" * 64}) as host:
        result = host.run(DOWNLOAD, check=False)
        assert result.returncode == 1 and f"expected {'a' * 64}" in result.stderr
        assert_no_kubelet(host)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return tls.self_signed(tmp_path_factory.mktemp("registry"), SITE)


def start_containerd(host):
    # Its snapshots cannot lie on an overlay.
    host.run("mount", "--mkdir", "--types", "tmpfs", "tmpfs", "/var/lib/containerd")
    daemon = host.spawn("containerd", "--config", "/etc/containerd/config.toml")
    wait_until("containerd", lambda: "successfully booted" in daemon.log() or not daemon.running)
    return daemon


def pull(kubekiln, layer, *, certificate=None, login=None, name=REGISTRY, registry=None):
    """Has containerd fetch an image by the rendered settings. A certificate turns TLS on."""
    registry = registry or Registry()
    registry.login = login
    with minion(kubekiln, layer) as host:
        host.serve(registry.handler, 5000, certificate=certificate)
        start_containerd(host)
        hosts = "--hosts-dir=/etc/containerd/certs.d"
        return host.run("ctr", "content", "fetch", hosts, f"{name}/pause:1", check=False)


@pytest.mark.parametrize(
    ("scheme", "serves_tls", "is_pulled"),
    [
        ("", False, True),
        ("", True, True),
        ("http://", False, True),
        ("https://", True, True),
        ("https://", False, False),
    ],
)
def test_an_insecure_registry(kubekiln, certificate, scheme, serves_tls, is_pulled):
    layer = {"insecure_registry_url": f"{scheme}{REGISTRY}"}
    result = pull(kubekiln, layer, certificate=certificate if serves_tls else None)
    assert (result.returncode == 0) == is_pulled, result.stderr


def test_a_registry_needs_its_ca_and_its_password(kubekiln, certificate):
    def attempt(**settings):
        layer = {"registries": {REGISTRY: {"username": "ops", **settings}}}
        return pull(kubekiln, layer, certificate=certificate, login='ops:p"a\\s$:#')

    authority = certificate.read_text()
    assert attempt(ca=authority, password='p"a\\s$:#').returncode == 0
    assert "unknown authority" in attempt(password='p"a\\s$:#').stderr
    assert "authorization failed" in attempt(ca=authority, password="other").stderr


@pytest.mark.parametrize("password", ["swordfish", "other"])
def test_an_update_pulls_with_a_token_and_has_no_login_on_a_command_line(
    kubekiln, certificate, password
):
    registry = Registry()
    registry.login, registry.token_url = "ops:swordfish", f"https://{REGISTRY}/token"
    login = {"username": "ops", "password": password, "ca": certificate.read_text()}
    change = {"registries": {REGISTRY: login}, "images": {"pause": f"{REGISTRY}/pause:1"}}
    script = (kubekiln.render(BASE, change, format="script") / "minion.sh").read_text()
    with minion(kubekiln) as host:
        host.serve(registry.handler, 5000, certificate=certificate)
        start_containerd(host)
        for program in ("ctr", "curl"):
            spy = f'#!/bin/sh\necho "$*" >>/run/commands\nexec /usr/bin/{program} "$@"\n'
            host.run("install", "/dev/stdin", f"/run/home/{program}", stdin=spy)
        stand_in = {"PATH": f"/run/home:{host.env['PATH']}"}
        checks = script.replace('\nmain "$@"', "\nneed_downloads() { :; }; main prepare")
        result = host.run("bash", "-s", stdin=checks, env=stand_in, check=False)
        images = host.run("ctr", "--namespace=k8s.io", "images", "list", "--quiet").stdout
        commands = host.run("cat", "/run/commands").stdout
    assert (f"{REGISTRY}/pause:1" in images) == (password == "swordfish"), result.stderr
    assert result.returncode == (0 if password == "swordfish" else 2)
    assert "/token" in commands
    encoded = base64.b64encode(f"ops:{password}".encode()).decode()
    assert not any(secret in commands for secret in (password, encoded, TOKEN))


def test_mirrors_are_tried_in_order(kubekiln, certificate):
    mirrors = [f"http://{SITE}:1", f"https://{REGISTRY}"]
    layer = {
        "registries": {"registry.example": {"mirrors": mirrors, "ca": certificate.read_text()}}
    }
    result = pull(kubekiln, layer, certificate=certificate, name="registry.example")
    assert result.returncode == 0, result.stderr


def test_a_mirror_with_a_path_is_asked_there_with_its_own_login(kubekiln, certificate):
    own = {"username": "ops", "password": "swordfish", "ca": certificate.read_text()}
    mirrored = {"mirrors": [f"https://{REGISTRY}/v2/hub"]}
    layer, registry = {"registries": {"registry.example": mirrored, REGISTRY: own}}, Registry()
    served = {"certificate": certificate, "login": "ops:swordfish", "registry": registry}
    result = pull(kubekiln, layer, name="registry.example", **served)
    assert result.returncode == 0, result.stderr
    assert all(request.path.startswith("/v2/hub/pause/") for request in registry.requests)


def test_a_minion_takes_its_address_from_node_subnet(kubekiln):
    with minion(kubekiln, {"node_subnet": ["192.168.0.0/16", "172.20.0.0/24"]}) as host:
        host.run("ip", "address", "add", "172.20.0.5/24", "dev", "lo")
        host.run("/opt/kubekiln/bin/identify")
        assert "NODE_IP=172.20.0.5\n" in host.path("/run/kubekiln/node.env").read_text()


@pytest.mark.parametrize("extra", [{}, {"max_concurrent_downloads": 7}], ids=["plain", "merged"])
def test_containerd_takes_its_configuration(kubekiln, extra):
    cri = "io.containerd.grpc.v1.cri"
    layer = {"containerd_config": {"plugins": {cri: extra}}} if extra else {}
    with minion(kubekiln, layer, {"image_repository": f"{REGISTRY}/k8s"}) as host:
        start_containerd(host)
        assert host.run("ctr", "plugins", "list", "id==cri").stdout.split()[-1] == "ok"
        dump = host.run("containerd", "--config", "/etc/containerd/config.toml", "config", "dump")
    settings = tomllib.loads(dump.stdout)["plugins"][cri]
    assert tomllib.loads(dump.stdout)["oom_score"] == -999
    assert settings["sandbox_image"] == f"{REGISTRY}/k8s/pause:3.10.1"
    assert settings["registry"]["config_path"] == "/etc/containerd/certs.d"
    assert settings["containerd"]["runtimes"]["runc"]["options"]["SystemdCgroup"] is True
    assert settings["cni"]["bin_dir"] == "/opt/cni/bin"
    assert extra.items() <= settings.items()
