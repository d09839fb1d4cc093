"""What a cluster that has just booted does, and keeps to itself."""

import base64
import json
import re
from pathlib import Path

from five_nodes.cluster import (
    ADDRESSES,
    CERTS,
    MASTERS,
    MINION,
    PRIVATE,
    ROLE,
    UNLISTED,
)
from harness.intruder import (
    Intruder,
)
from harness.process import wait_until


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


def test_every_node_guards_the_metadata_address_before_its_kubelet_starts(cluster):
    for name in ADDRESSES:
        cluster.bed.nodes[name].assert_guards_metadata()


def test_no_unit_has_failed(cluster):
    def failed(name):
        return cluster.bed.nodes[name].run("systemctl", "--failed", "--no-legend").stdout

    # The role labeller fails while the API is busy, and its timer runs it again.
    wait_until("no failed unit", lambda: not any(map(failed, ADDRESSES)), 120, interval=2)
