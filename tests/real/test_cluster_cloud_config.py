"""A master and a minion boot from Flatcar cloud-config.

One boot also covers what the Ignition cluster does not: the oldest current release, a dual stack
with verified kubelets, a registry that wants a password, an add-on client that runs in an image,
and settings that kubekiln's own wiring has to follow.
"""

import json
from dataclasses import dataclass

import pytest

from harness.bed import Bed, Kubectl, addresses, bed_parameters, turn_to_boot
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.process import wait_until

VERSION = "1.29.4"
MASTER_IPS, MINION_IPS = ["10.77.0.10", "fd77::10"], ["10.77.0.20", "fd77::20"]
CLIENT_IMAGE = f"{addresses.IMAGE_REPOSITORY}/kubectl:v{VERSION}"
PASSWORD = 'p"a$s:w\\d'

PARAMETERS = {
    "os": "flatcar",
    "kube_version": f"v{VERSION}",
    "hardening": "cis",
    "service_cidr": ["10.254.0.0/16", "fd00:254::/112"],
    "pod_cidr": [addresses.POD_CIDR, "fd00:100::/56"],
    "registries": {addresses.REGISTRY: {"username": "nodes", "password": PASSWORD}},
    "addons": {"manifests": [str(CHECKOUT / "params/addons")], "kubectl": {"image": CLIENT_IMAGE}},
    "nodes": {"master-0": {"role": "master", "ip": MASTER_IPS}, "minion": {"role": "minion"}},
}
AUDIT_LOG, SOCKET = "/var/log/kubernetes/audit.log", "/run/containerd/moved.sock"
AUDIT_POLICY = """\
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, verbs: [create], resources: [{resources: [pods]}]}]
"""
ADMISSION = """\
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins: [{name: PodSecurity, path: ../admission/psa.yaml}]
"""
POD_SECURITY = """\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {warn: restricted}
"""
REWIRED = {
    "files": {
        "/etc/kubernetes/audit-policy.yaml": AUDIT_POLICY,
        "/etc/kubernetes/admission.yaml": ADMISSION,
        "/etc/admission/psa.yaml": POD_SECURITY,
    },
    "extra_args": {
        "apiserver": {
            "audit-policy-file": "/etc/kubernetes/audit-policy.yaml",
            "audit-log-path": AUDIT_LOG,
            "admission-control-config-file": "/etc/kubernetes/admission.yaml",
            "anonymous-auth": "false",
        },
        "etcd": {"wal-dir": "/var/lib/etcd-wal/wal"},
    },
    "extra_volumes": {"scheduler": {"/run/kms": {"read_only": False}}},
    "containerd_config": {"grpc": {"address": SOCKET}},
}


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    layers = (bed_parameters(), PARAMETERS, REWIRED)
    configs = kubekiln.render(*layers, format="cloud-config")
    with Bed([VERSION], dual_stack=True) as bed:
        bed.registry.login = f"nodes:{PASSWORD}"
        kubectl = bed.kubectl(kubekiln.kubeconfig(*layers))
        with turn_to_boot():
            bed.boot("master-0", configs / "master-0.yaml", MASTER_IPS[0])
            bed.boot("rack-7", configs / "minion.yaml", MINION_IPS[0], dhcp_hostname="Rack-7")
            kubectl.wait_ready("node/master-0", "node/rack-7", timeout=480)
        kubectl.start_web_pod("near", "rack-7")
        kubectl.start_web_pod("far", "master-0")
        kubectl("expose", "pod", "far", "--port=80", "--target-port=8080")
        kubectl.wait_ready("pod/near", "pod/far")
        yield Cluster(bed, kubectl)


def test_every_node_guards_the_metadata_address_before_its_kubelet_starts(cluster):
    for node in map(cluster.bed.nodes.get, ("master-0", "rack-7")):
        node.assert_guards_metadata()


def test_nodes_have_an_address_of_each_family(cluster):
    for name, expected in (("master-0", MASTER_IPS), ("rack-7", MINION_IPS)):
        found = cluster.kubectl.get(f"node/{name}")["status"]["addresses"]
        assert [one["address"] for one in found if one["type"] == "InternalIP"] == expected


def test_a_pod_reaches_a_service_on_the_other_node_by_name(cluster):
    cluster.kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_a_pod_reaches_an_ipv6_service(cluster):
    # The bed carries no IPv6 between the pods of different nodes.
    kubectl = cluster.kubectl
    kubectl.start_web_pod("six", "rack-7")
    ports = [{"port": 80, "targetPort": 8080}]
    spec = {"ipFamilies": ["IPv6"], "selector": {"app": "six"}, "ports": ports}
    kubectl.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "six"}, "spec": spec}
    )
    address = kubectl.get("service/six")["spec"]["clusterIP"]
    assert address.startswith("fd00:254::")
    kubectl.wait_for_page("near", f"http://[{address}]", "six")


def test_the_client_in_an_image_applies_the_addons(cluster):
    master = cluster.bed.nodes["master-0"]
    master.wait_for_unit("kubekiln-addons.service")
    assert cluster.kubectl.get("--namespace=team", "resourcequota/pods")["spec"]["hard"]
    images = master.run("ctr", "--address", SOCKET, "-n", "kubekiln", "images", "list", "-q")
    assert images.stdout == f"{CLIENT_IMAGE}\n"


def test_static_pods_read_and_write_the_hosts_paths_that_their_settings_name(cluster):
    master = cluster.bed.nodes["master-0"]
    events = [json.loads(line) for line in master.read(AUDIT_LOG).splitlines()]
    assert "near" in {event["objectRef"].get("name") for event in events}
    trial = cluster.kubectl("run", "trial", "--image=none", "--dry-run=server")
    assert 'would violate PodSecurity "restricted' in trial.stderr
    assert ".wal" in master.run("ls", "-R", "/var/lib/etcd-wal").stdout
    scheduler = master.run("pgrep", "-x", "kube-scheduler").stdout.strip()
    master.run("touch", f"/proc/{scheduler}/root/run/kms/from-the-pod")
    assert master.run("ls", "/run/kms").stdout == "from-the-pod\n"


def test_the_registry_serves_nobody_without_the_password(cluster):
    result = cluster.bed.site.run("curl", "-fsS", f"http://{addresses.REGISTRY}/v2/", check=False)
    assert "401" in result.stderr


@pytest.mark.slow
def test_a_second_boot_changes_no_certificate(cluster):
    # Unlike Ignition, a cloud-config is applied again at every boot.
    master = cluster.bed.nodes["master-0"]
    digests = ("bash", "-c", "sha256sum /etc/kubernetes/ssl/*")
    before = master.run(*digests).stdout
    master.reboot()
    for unit in ("user-configdrive", "kubekiln-certificates", "kubekiln-addons"):
        master.wait_for_unit(f"{unit}.service", timeout=240)
    assert master.run(*digests).stdout == before
    wait_until("a write", lambda: cluster.kubectl("create", "configmap", "afterwards"))
