"""Unedited Ignition output boots three masters behind a load balancer, and minions of two pools.

The nodes run containerd 2. The tests share one cluster, and those that change its set of
machines come last.
"""

import base64
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import nodeos, tls, tools
from harness.bed import Bed, Kubectl, addresses, bed_parameters, turn_to_boot
from harness.bed.registry import Registry
from harness.intruder import (
    CLIENT,
    CURRENT,
    POOL,
    Intruder,
    assert_flannel_changes_only_its_node,
    assert_is_only_itself,
)
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.process import wait_until

API = "10.77.0.5"
MASTERS = {f"master-{index}": f"10.77.0.1{index}" for index in range(3)}
MINION, MINION_IP = "minion-0", "10.77.0.20"
# Its config has no address, and nothing gives it a name.
UNLISTED, UNLISTED_IP = "minion-10-77-0-21", "10.77.0.21"
ADDRESSES = {**MASTERS, MINION: MINION_IP, UNLISTED: UNLISTED_IP}
CERTS = "/etc/kubernetes/ssl"
ROLE = "node-role.kubernetes.io/"

PARAMETERS = {
    "kube_version": "v1.34.3",
    "api_address": API,
    "addons": {"manifests": [str(CHECKOUT / "params/addons")]},
    "pools": {
        "web": {"labels": {"tier": "web"}, "files": {"/etc/pool": "web\n"}},
        # It lists no nodes, so its one config serves any machine.
        "batch": {"taints": ["batch=yes:PreferNoSchedule"], "files": {"/etc/pool": "batch\n"}},
        "vault": {"files": {"/etc/vault": {"content": "the vault's own\n", "secret": True}}},
    },
    "nodes": {
        **{name: {"role": "master", "ip": ip} for name, ip in MASTERS.items()},
        MINION: {"pool": "web", "ip": MINION_IP},
        "minion": {"role": "minion"},
    },
}
# Both have a private CA. The first wants a password, and the second is only ever a mirror.
PRIVATE_PORT, MIRROR_PORT = 5443, 5444
PRIVATE = f"{addresses.SITE}:{PRIVATE_PORT}"
PASSWORD = 'p"a$s:w\\d'


def registry_settings(authority):
    mirrors = [f"http://{addresses.SITE}:1", f"https://{addresses.SITE}:{MIRROR_PORT}"]
    return {
        "images": {"pause": f"{PRIVATE}/pause:3"},
        "registries": {
            PRIVATE: {"ca": authority, "username": "nodes", "password": PASSWORD},
            "registry.example": {"ca": authority, "mirrors": mirrors},
        },
    }


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    configs: Path
    private: Registry
    mirror: Registry
    kubekiln: Kubekiln
    layers: list[Path]

    def run(self, command, *options):
        reach = ("--ssh", self.bed.console_ssh())
        return self.kubekiln.run(command, *self.layers, *reach, *options, check=False)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    certificate = tls.self_signed(tmp_path_factory.mktemp("registry"), addresses.SITE)
    layers = (bed_parameters(), PARAMETERS, registry_settings(certificate.read_text()))
    configs = kubekiln.render(*layers, format="ignition")
    private, mirror = Registry(), Registry()
    private.login = f"nodes:{PASSWORD}"
    with Bed(layers=[tools.containerd_2_layer(), *nodeos.layers()]) as bed:
        bed.site.serve(private.handler, PRIVATE_PORT, certificate=certificate)
        bed.site.serve(mirror.handler, MIRROR_PORT, certificate=certificate)
        bed.load_balancer(list(MASTERS.values()), API)
        kubectl = bed.kubectl(kubekiln.kubeconfig(*layers))
        with turn_to_boot():
            for name, ip in ADDRESSES.items():
                bed.boot(name, configs / f"{'batch' if name == UNLISTED else name}.ign", ip)
            kubectl.wait_ready(*(f"node/{name}" for name in ADDRESSES), timeout=720)
        kubectl.start_web_pod("near", MINION)
        kubectl.start_web_pod("far", UNLISTED)
        kubectl("expose", "pod", "far", "--port=80", "--target-port=8080")
        kubectl("create", "secret", "generic", "vault", "--from-literal=word=swordfish")
        kubectl.wait_ready("pod/near", "pod/far")
        yield Cluster(bed, kubectl, configs, private, mirror, kubekiln, kubekiln.params(*layers))


def http_status(node, url, *options):
    """The HTTP status, which is 000 if TLS fails."""
    result = node.run(
        "curl", "-sS", "--http1.1", "-m30", "-w", "%{http_code}", *options, url, check=False
    )
    return result.stdout[-3:]


def as_client(name, authority):
    return (
        *("--cacert", f"{CERTS}/{authority}.pem"),
        *("--cert", f"{CERTS}/{name}.pem", "--key", f"{CERTS}/{name}-key.pem"),
    )


def test_every_node_registers_with_its_name_and_address(cluster):
    found = {
        node["metadata"]["name"]: {
            one["type"]: one["address"] for one in node["status"]["addresses"]
        }
        for node in cluster.kubectl.get("nodes")["items"]
    }
    assert found == {name: {"InternalIP": ip, "Hostname": name} for name, ip in ADDRESSES.items()}


def test_the_bed_gives_nothing_that_a_config_should(cluster):
    survey = """
        uname -n
        sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables
        ls -d /etc/containerd/config.toml /etc/kubernetes/ssl/ca.pem /opt/cni/bin/bridge
        command -v kubelet kubectl etcd
        touch /usr/written && echo /usr is writable
    """
    bare = cluster.bed.boot("bare", '{"ignition": {"version": "3.3.0"}}', "10.77.0.99")
    bare.wait_for_unit("multi-user.target")
    assert bare.run("bash", stdin=survey, check=False).stdout.split() == ["localhost", "0", "0"]
    bare.stop()

    assert cluster.bed.nodes[MINION].run("bash", stdin=survey, check=False).stdout.split() == [
        *(MINION, "1", "1"),
        *("/etc/containerd/config.toml", f"{CERTS}/ca.pem", "/opt/cni/bin/bridge"),
        *("/opt/bin/kubelet", "/opt/bin/kubectl"),
    ]


def test_a_pod_reaches_a_pod_on_another_node(cluster):
    address = cluster.kubectl.get("pod/far")["status"]["podIP"]
    cluster.kubectl.wait_for_page("near", f"{address}:8080", "far")


def test_a_pod_reaches_a_service(cluster):
    address = cluster.kubectl.get("service/far")["spec"]["clusterIP"]
    cluster.kubectl.wait_for_page("near", address, "far")


def test_a_pod_resolves_a_service(cluster):
    cluster.kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_containerd_2_pulls_through_a_mirror_a_private_ca_and_a_password(cluster):
    kubectl = cluster.kubectl
    for node in kubectl.get("nodes")["items"]:
        assert node["status"]["nodeInfo"]["containerRuntimeVersion"].startswith("containerd://2.")
    for name, host in (("private", PRIVATE), ("mirrored", "registry.example")):
        # The node has the same layer already, but must ask for a manifest under each name.
        kubectl("run", name, f"--image={host}/{name}/busybox:1", "--command", "--", "sleep", "1d")
    kubectl.wait_ready("pod/private", "pod/mirrored")

    def served(registry):
        return {request.path for request in registry.requests if request.status == 200}

    assert {"/v2/pause/manifests/3", "/v2/private/busybox/manifests/1"} <= served(cluster.private)
    assert "/v2/mirrored/busybox/manifests/1" in served(cluster.mirror)


def test_a_new_master_pulls_its_images_ahead_of_the_kubelet(cluster):
    node = cluster.bed.nodes["master-1"]
    node.wait_for_unit("kubekiln-pull.service", "inactive")
    assert not re.search("ctr:|xargs:", node.journal("kubekiln-pull.service"))
    # The kubelet would ask for this one last, long after the unit has it.
    pulls = [line for line in node.journal("containerd.service").splitlines() if "Pull" in line]
    assert not any("kube-proxy" in line for line in pulls)
    images = node.run("ctr", "--namespace=k8s.io", "images", "list").stdout.splitlines()
    assert any("/kube-proxy:" in line for line in images)
    # Only this label keeps the kubelet from collecting the sandboxes' image.
    assert any("/pause:" in line and "pinned=pinned" in line for line in images)


def test_logs_and_exec_work(cluster):
    assert cluster.kubectl("logs", "far").stdout == "far\n"
    assert cluster.kubectl("exec", "far", "--", "hostname").stdout == "far\n"


def test_the_addon_unit_ends_active_and_the_users_addon_is_there(cluster):
    for name in MASTERS:
        cluster.bed.nodes[name].wait_for_unit("kubekiln-addons.service")
    quota = cluster.kubectl.get("--namespace=team", "resourcequota/pods")
    assert quota["spec"]["hard"] == {"pods": "50"}


def test_a_minion_cannot_read_secrets(cluster):
    def as_minion(*args):
        command = ("kubectl", "--kubeconfig=/var/lib/kubelet/kubeconfig", *args)
        return cluster.bed.nodes[MINION].run(*command, check=False)

    assert as_minion("get", "node", MINION).returncode == 0
    for args in (("get", "secret", "vault"), ("get", "secrets", "--all-namespaces")):
        assert f'User "system:node:{MINION}" cannot' in as_minion(*args).stderr
    assert (
        "is not allowed to modify labels" in as_minion("label", "node", MINION, f"{ROLE}x=").stderr
    )


def test_the_bootstrap_token_cannot_read_secrets(cluster):
    intruder = Intruder(cluster.bed.nodes[MINION], MINION)
    result = intruder.kubectl("get", "secrets", token=intruder.token)
    assert 'Forbidden): secrets is forbidden: User "system:bootstrap:' in result.stderr


def test_secrets_are_encrypted_in_etcd(cluster):
    def stored(key):
        search = json.dumps({"key": base64.b64encode(f"/registry/{key}".encode()).decode()})
        url = "https://127.0.0.1:2379/v3/kv/range"
        options = (*as_client("etcd-client", "etcd-ca"), "--data", search)
        reply = cluster.bed.nodes["master-0"].run("curl", "-fsS", *options, url).stdout
        return base64.b64decode(json.loads(reply)["kvs"][0]["value"])

    cluster.kubectl("create", "configmap", "plain", "--from-literal=word=swordfish")
    assert b"swordfish" in stored("configmaps/default/plain")
    secret = stored("secrets/default/vault")
    assert secret.startswith(b"k8s:enc:secretbox:v1:") and b"swordfish" not in secret


def test_etcd_refuses_the_cluster_cas_certificates(cluster):
    master = cluster.bed.nodes["master-0"]
    for port, own in ((2379, "etcd-client"), (2380, "etcd")):
        url = f"https://{MASTERS['master-1']}:{port}/version"
        assert http_status(master, url, *as_client(own, "etcd-ca")) == "200"
        for name in ("admin", "worker"):
            assert http_status(master, url, *as_client(name, "etcd-ca")) == "000"


def test_kubelets_refuse_anonymous_requests(cluster):
    site = cluster.bed.site
    for ip in ADDRESSES.values():
        assert http_status(site, f"https://{ip}:10250/pods", "--insecure") == "401"
        assert not site.listening(ip, 10255)


def test_a_minion_holds_no_private_key_but_its_kubelets(cluster):
    def private_keys(name):
        search = ("grep", "-rlE", "--", "^-----BEGIN .*PRIVATE KEY-----")
        folders = (
            "/etc",
            "/opt/kubekiln",
            "/run/kubekiln",
            "/var/lib/kubekiln",
            *(["/var/lib/kubelet/pki"] if name not in MASTERS else []),
        )
        return cluster.bed.nodes[name].run(*search, *folders).stdout.split()

    assert "/etc/kubekiln/pki/ca-key.pem" in private_keys("master-0")
    for name in (MINION, UNLISTED):
        assert {str(Path(key).parent) for key in private_keys(name)} == {"/var/lib/kubelet/pki"}


def test_labels_and_taints_arrive(cluster):
    def roles():
        return {
            node["metadata"]["name"]: [
                key.removeprefix(ROLE) for key in node["metadata"]["labels"] if key.startswith(ROLE)
            ]
            for node in cluster.kubectl.get("nodes")["items"]
        }

    expected = {name: ["control-plane"] for name in MASTERS}
    expected |= {MINION: ["web", "worker"], UNLISTED: ["batch", "worker"]}
    wait_until("the role labels", lambda: roles() == expected, 180, interval=2)
    assert cluster.kubectl.get(f"node/{MINION}")["metadata"]["labels"]["tier"] == "web"
    taint = {"key": f"{ROLE}control-plane", "effect": "NoSchedule"}
    assert taint in cluster.kubectl.get("node/master-0")["spec"]["taints"]


def test_each_pool_has_its_own_taints_and_files(cluster):
    def taints(name):
        return cluster.kubectl.get(f"node/{name}")["spec"].get("taints", [])

    assert taints(UNLISTED) == [{"key": "batch", "value": "yes", "effect": "PreferNoSchedule"}]
    assert taints(MINION) == []
    found = {
        name: cluster.bed.nodes[name].run("cat", "/etc/pool", check=False).stdout
        for name in ("master-0", MINION, UNLISTED)
    }
    assert found == {"master-0": "", MINION: "web\n", UNLISTED: "batch\n"}


@pytest.mark.parametrize(("name", "other"), [(MINION, UNLISTED), (UNLISTED, MINION)])
def test_a_minion_is_only_itself(cluster, name, other):
    others = {it: ADDRESSES[it] for it in (other, "master-1")}
    assert_is_only_itself(Intruder(cluster.bed.nodes[name], name), cluster.kubectl, others, "vault")


def test_flannels_token_changes_no_other_node(cluster):
    intruder = Intruder(cluster.bed.nodes[MINION], MINION)
    assert_flannel_changes_only_its_node(intruder, cluster.kubectl, cluster.kubekiln, "master-0")


@pytest.mark.parametrize(
    ("name", "address", "reason"),
    [
        ("spare", "10.254.0.1", "the API's or a Service's"),
        ("spare", "10.254.0.10", "the API's or a Service's"),
        ("spare", "10.77.0.99", "does not answer at"),
        ("spare", UNLISTED_IP, f"is the address of {UNLISTED}"),
        ("kubernetes.default", UNLISTED_IP, "a master's name, or the API's"),
        ("kube-dns.kube-system", UNLISTED_IP, "taken for a Service"),
        ("webhook.later.svc", UNLISTED_IP, "taken for a Service"),
    ],
)
def test_an_address_free_config_gives_only_a_free_name_at_its_own_address(
    cluster, name, address, reason
):
    assert reason in Intruder(cluster.bed.nodes[UNLISTED], UNLISTED).join(name, address)


def test_a_node_that_misreports_its_pool_is_sent_nothing_of_that_pool(cluster):
    node, registration = cluster.bed.nodes[UNLISTED], "/etc/kubekiln/registration.env"
    node.run("sed", "-i", "s/batch/vault/", registration, "/etc/kubekiln/ticket")
    result = cluster.run("apply", "--yes", "--node", UNLISTED)
    assert result.returncode == 0, result.stderr
    assert not node.path("/etc/vault").exists()
    assert f"{POOL}=batch" in node.read(registration)


def test_every_node_guards_the_metadata_address_before_its_kubelet_starts(cluster):
    for name in ADDRESSES:
        cluster.bed.nodes[name].assert_guards_metadata()


def test_no_unit_has_failed(cluster):
    def failed(name):
        return cluster.bed.nodes[name].run("systemctl", "--failed", "--no-legend").stdout

    # The role labeller fails while the API is busy, and its timer runs it again.
    wait_until("no failed unit", lambda: not any(map(failed, ADDRESSES)), 120, interval=2)


def certificates(node):
    files = f"{CERTS}/* /var/lib/kubelet/pki/*"
    return node.run("bash", "-c", f"shopt -s nullglob; sha256sum {files}").stdout


def test_the_cluster_outlives_a_master_and_nodes_come_back_as_they_were(cluster):
    kubectl, nodes = cluster.kubectl, cluster.bed.nodes
    restarted = ("master-0", UNLISTED)
    before = {name: certificates(nodes[name]) for name in restarted}

    nodes["master-0"].stop()
    nodes[UNLISTED].reboot()
    write = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "meanwhile"}}
    wait_until("a write", lambda: kubectl.apply(write) or kubectl.get("configmap/meanwhile"), 120)
    nodes["master-0"].start()

    # A master's own client asks only that master's API server, which asks only its own etcd.
    ask = ("/opt/kubekiln/bin/client", "--request-timeout=10s", "get", "configmap/meanwhile")
    wait_until("master-0 to catch up", lambda: nodes["master-0"].run(*ask), 240, interval=2)
    kubectl.wait_for_page("far", "far.default.svc.cluster.local", "far")
    kubectl.wait_ready(*(f"node/{name}" for name in ADDRESSES))
    nodes["master-0"].wait_for_unit("kubekiln-addons.service")
    assert {name: certificates(nodes[name]) for name in restarted} == before
    pulling = (
        "systemctl",
        "show",
        "--value",
        "--property=ConditionResult",
        "kubekiln-pull.service",
    )
    assert [nodes[name].run(*pulling).stdout for name in ("master-0", "master-1")] == [
        "no\n",
        "yes\n",
    ]


def test_a_node_refuses_a_corrupt_download_and_joins_once_it_is_mended(cluster):
    cluster.bed.mirror.corrupted.add(".tgz")
    node = cluster.bed.boot("late", cluster.configs / "minion.ign", "10.77.0.22")
    wait_until("a refusal", lambda: "wrong checksum" in node.journal("kubekiln-download.service"))
    assert node.run("ls", "-A", "/opt/cni/bin").stdout == ""
    cluster.bed.mirror.corrupted.clear()
    cluster.kubectl.wait_ready("node/minion-10-77-0-22")


def wait_for_logs(cluster, name):
    """They need the kubelet's two certificates, and its address on its Node."""
    cluster.kubectl("delete", "pod", "again", "--ignore-not-found", "--force")
    cluster.kubectl.start_web_pod("again", name)
    wait_until("a log", lambda: cluster.kubectl("logs", "again").stdout == "again\n", 240, 1)


def install_again(cluster, name, config, ip):
    old = cluster.bed.nodes.pop(name)
    old.stop()
    shutil.rmtree(old.disk)
    return cluster.bed.boot(name, cluster.configs / f"{config}.ign", ip, dhcp_hostname=name)


@pytest.mark.parametrize(
    ("name", "config"), [pytest.param(MINION, MINION, marks=pytest.mark.slow), (UNLISTED, "batch")]
)
def test_a_minion_that_is_installed_again_joins_under_its_name(cluster, name, config):
    install_again(cluster, name, config, ADDRESSES[name])
    wait_for_logs(cluster, name)


def test_a_minion_that_was_off_until_its_certificate_ended_joins_at_another_address(cluster):
    master, node = cluster.bed.nodes["master-0"], cluster.bed.nodes[UNLISTED]
    ca = ("-CA", "/etc/kubekiln/pki/ca.pem", "-CAkey", "/etc/kubekiln/pki/ca-key.pem")
    dates = ("-not_before", "20200101000000Z", "-not_after", "20210101000000Z")
    key = node.run("openssl", "pkey", "-in", CURRENT).stdout
    ended = master.run("openssl", "x509", *ca, *dates, stdin=node.read(CURRENT)).stdout
    node.run("tee", CURRENT, stdin=ended + key)
    node.ip, node.dhcp_hostname = "10.77.0.23", UNLISTED
    node.reboot()
    wait_for_logs(cluster, UNLISTED)
    assert cluster.kubectl.get("pod/again")["status"]["hostIP"] == node.ip


def test_after_its_removal_neither_its_certificate_nor_its_config_lets_a_minion_in(cluster):
    node, kubectl = cluster.bed.nodes[UNLISTED], cluster.kubectl
    remove = ("remove", "--node", UNLISTED, "--skip", UNLISTED, "--drain", "never", "--yes")
    assert cluster.run(*remove).returncode == 0
    intruder = Intruder(node, UNLISTED)
    back = json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": UNLISTED}})
    assert "was removed" in intruder.kubectl("create", "-f-", stdin=back).stderr
    assert "was removed" in intruder.send(intruder.request(UNLISTED), CLIENT).stderr
    assert "Forbidden" in intruder.kubectl("get", "secret", "vault").stderr

    node.run("systemctl", "restart", "kubelet")
    assert "was removed" in node.read("/run/kubekiln/node-join.waiting")
    assert "NotFound" in kubectl("get", "node", UNLISTED, check=False).stderr
    assert (
        f"join as {UNLISTED}, and is refused: {UNLISTED} was removed"
        in cluster.run("status").stdout
    )

    assert cluster.run("remove", "--node", UNLISTED, "--free-name", "--yes").returncode == 0
    wait_for_logs(cluster, UNLISTED)
    records = ("configmap/kubekiln-nodes", "--namespace=kube-system")
    assert kubectl.get(*records)["data"][UNLISTED] == f"config:batch batch {node.ip}"


@pytest.mark.slow
def test_a_new_token_ends_the_old_configs_and_disturbs_no_node(cluster):
    def kubelets():
        started = ("systemctl", "show", "--property=InvocationID", "kubelet")
        return [cluster.bed.nodes[name].run(*started).stdout for name in ADDRESSES]

    before, old = kubelets(), Intruder(cluster.bed.nodes[UNLISTED], UNLISTED)
    cluster.kubekiln.run("secrets", "update", cluster.kubekiln.secrets(), "--token")
    result = cluster.run("apply", "--yes")
    assert result.returncode == 0, result.stdout + result.stderr
    assert kubelets() == before
    assert "Unauthorized" in old.kubectl("get", "csr", token=old.token).stderr
    old.token = Intruder(old.node, UNLISTED).token
    assert "ticket is not from" in old.join("newcomer", "10.77.0.24")

    configs = cluster.kubekiln.render(*cluster.layers, format="ignition")
    cluster.bed.boot("newcomer", configs / "batch.ign", "10.77.0.24", dhcp_hostname="newcomer")
    wait_for_logs(cluster, "newcomer")
