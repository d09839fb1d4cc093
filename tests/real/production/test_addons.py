"""Add-ons and kube-proxy's mode on the booted cluster."""

import pytest

from harness.bed.parameters import BUSYBOX
from harness.lone_master import config_map, publish, thing
from harness.process import wait_until
from production import addons_setup
from production.cluster import MASTER, MINION

UNIT = "kubekiln-addons.service"
APP = "--namespace=app"


@pytest.fixture(scope="module", autouse=True)
def applied(cluster):
    cluster.master.wait_for_unit(UNIT, timeout=600)


def test_a_large_crd_a_url_and_a_kustomize_folder_arrive(cluster):
    definition = cluster.kubectl("get", "crd", f"widgets.{addons_setup.GROUP}", "--output=json")
    assert len(definition.stdout) > 256 * 1024
    assert cluster.kubectl.get("widget/one", "--namespace=operator")["kind"] == "Widget"
    assert addons_setup.RELEASE in [request.path for request in cluster.bed.mirror.requests]
    assert cluster.kubectl.get("configmap/live-map", APP)["data"] == {"a": "b"}


def serve(cluster, name):
    """Makes a Service with a pod behind it, and waits until the master gets its page."""
    container = {
        "name": "web",
        "image": BUSYBOX,
        "command": ["sh", "-c", f"echo {name} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"],
    }
    spec = {"nodeName": MINION, "terminationGracePeriodSeconds": 0, "containers": [container]}
    pod = thing("v1", "Pod", name, "kube-system", spec=spec)
    pod["metadata"]["labels"] = {"app": name}
    cluster.kubectl.apply(pod)
    cluster.kubectl("expose", "pod", name, "--port=80", "--target-port=8080", "-n", "kube-system")
    address = cluster.kubectl.get(f"service/{name}", "-n", "kube-system")["spec"]["clusterIP"]
    page = ("curl", "--silent", "--fail", "--max-time", "3", address)
    wait_until(address, lambda: cluster.master.run(*page).stdout == f"{name}\n", 300, interval=1)
    return address


def test_a_service_answers_through_nftables(cluster):
    address = serve(cluster, "nftables")
    assert address in cluster.master.run("nft", "list", "table", "ip", "kube-proxy").stdout
    assert "KUBE-SVC" not in cluster.master.run("iptables-save").stdout


def test_a_wrong_digest_is_named_and_rolled_back(cluster):
    publish(cluster.bed.mirror, "/releases.example/tampered.yaml", config_map("tampered"))
    wrong = {"url": "https://releases.example/tampered.yaml", "sha256": "0" * 64}
    with pytest.raises(
        AssertionError, match=r"(?s)tampered.yaml.url: wrong sha256 .* is rolled back"
    ):
        cluster.update(cluster.master, {"addons": {"manifests": [wrong]}})
    assert "NotFound" in cluster.kubectl("get", "configmap/tampered", check=False).stderr


@pytest.mark.slow
def test_an_update_changes_the_mode(cluster):
    cluster.update(cluster.master, {"kube_proxy": "iptables", "addons": {"manifests": []}})
    assert cluster.kubectl.get("configmap/live-map", APP), "a removed add-on's objects stay"

    cluster.kubectl("rollout", "status", "daemonset/kube-proxy", "-n", "kube-system", check=False)
    address = serve(cluster, "iptables")
    wait_until("the rules", lambda: address in cluster.master.run("iptables-save").stdout, 300)
    assert "kube-proxy" not in cluster.master.run("nft", "list", "tables").stdout
    assert "is updated" in cluster.update(cluster.master)


def test_a_changed_once_object_survives_a_reboot_and_any_other_does_not(cluster):
    for name in ("once", "live-map"):
        patch = '{"data": {"version": "2", "a": "edited"}}'
        cluster.kubectl("patch", f"configmap/{name}", APP, "--patch", patch)
    cluster.master.reboot()
    cluster.master.wait_for_unit(UNIT, timeout=600)
    cluster.kubectl.wait_ready(f"node/{MASTER}", timeout=600)
    assert cluster.kubectl.get("configmap/once", APP)["data"]["version"] == "2"
    assert cluster.kubectl.get("configmap/live-map", APP)["data"]["a"] == "b"
