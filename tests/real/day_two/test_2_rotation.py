"""All five keys are rotated together, in three applies, while a client keeps writing.

The tests are the steps of one rotation, so they run in order and only together.
"""

import base64
import json
import re
import shutil

import pytest
import yaml

from day_two.cluster import ADDRESSES, MASTERS, MINION
from harness.kubekiln import Kubekiln
from harness.process import wait_until

KEYS = ("ca", "etcd-ca", "front-proxy-ca", "service-account-key", "encryption-key")
CERTS = "/etc/kubernetes/ssl"
FIRST = "master-0"
# On the first master: its certificates and keys from before the rotation.
OLD = "/var/tmp/before-rotation"
TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token"
TOKEN_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "token", "annotations": {"kubernetes.io/service-account.name": "default"}},
}


def presenting(name, folder):
    return ["--cert", f"{folder}/{name}.pem", "--key", f"{folder}/{name}-key.pem"]


class Rotation:
    def __init__(self, cluster, writer):
        self.cluster, self.kubectl, self.writer = cluster, cluster.kubectl, writer
        self.master = cluster.nodes[FIRST]
        self.old_bundle = yaml.safe_load(cluster.bundle.read_text())
        self.master.run("cp", "-rT", CERTS, OLD)
        self.old_tokens = self.tokens()
        self.old_ciphertext = self.ciphertext()

    def rotate(self, *options):
        self.cluster.kubekiln.run("secrets", "rotate", self.cluster.bundle, *KEYS, *options)

    def apply(self, *nodes):
        result = self.cluster.apply("--yes", *(f"--node={name}" for name in nodes))
        self.writer.wait_for_a_write()
        return result.stdout + result.stderr

    def key_files(self):
        listing = ("sh", "-c", f"sha256sum /etc/kubekiln/pki/* {CERTS}/*")
        return {name: node.run(*listing).stdout for name, node in self.cluster.nodes.items()}

    def tokens(self):
        def stored():
            return self.kubectl.get("secret/token").get("data", {}).get("token")

        def of_pod():
            return self.kubectl("exec", "rotating", "--", "cat", TOKEN_FILE).stdout

        return {
            "a pod's token": wait_until("the pod's token", of_pod, 120),
            "a stored token": base64.b64decode(wait_until("the stored token", stored)).decode(),
        }

    def ciphertext(self):
        """What etcd holds of a Secret that nobody changes."""
        login = ("--cacert", f"{CERTS}/etcd-ca.pem", *presenting("etcd-client", CERTS))
        key = base64.b64encode(b"/registry/secrets/default/untouched").decode()
        request = ("--data", json.dumps({"key": key}), "https://127.0.0.1:2379/v3/kv/range")
        answer = self.master.run("curl", "-sS", *login, *request)
        return base64.b64decode(json.loads(answer.stdout)["kvs"][0]["value"])

    def answers(self, folder, tokens):
        """For each kind of credential, the HTTP statuses that the masters give it."""
        as_proxy = [*presenting("front-proxy-client", folder), "-H", "X-Remote-User: someone"]
        requests = {
            "ca": ("ca", "6443/api", presenting("admin", folder)),
            "ca, at a kubelet": ("ca", "10250/healthz", [*presenting("admin", folder), "-k"]),
            "etcd-ca": ("etcd-ca", "2379/version", presenting("etcd-client", folder)),
            "etcd-ca, as a peer": ("etcd-ca", "2380/version", presenting("etcd", folder)),
            "front-proxy-ca": ("ca", "6443/api", as_proxy),
            **{
                kind: ("ca", "6443/api", ["-H", f"Authorization: Bearer {token}"])
                for kind, token in tokens.items()
            },
        }

        def status(ip, ca, end, options):
            # etcd's peer port offers HTTP/2, and does not speak it.
            curl = ("curl", "--http1.1", "-so/dev/null", "-m20", "-w%{http_code}", "--cacert")
            url = f"https://{ip}:{end}"
            return self.master.run(*curl, f"{CERTS}/{ca}.pem", *options, url, check=False).stdout

        return {
            kind: {status(ip, *request) for ip in MASTERS.values()}
            for kind, request in requests.items()
        }

    def assert_accepted(self, folder, tokens):
        def accepted():
            answers = self.answers(folder, tokens)
            assert all(statuses == {"200"} for statuses in answers.values()), answers
            return True

        wait_until(f"the masters to accept {folder}", accepted, 60)

    def assert_add_ons_follow_the_api(self, service):
        """A new Service answers by name only if CoreDNS and kube-proxy both reach the API."""
        ports = ("--port=80", "--target-port=8080")
        self.kubectl("expose", "pod", "rotating", f"--name={service}", *ports)
        self.kubectl.wait_for_page("rotating", f"{service}.default.svc.cluster.local", "rotating")
        self.kubectl("delete", "service", service)


@pytest.fixture(scope="module")
def rotation(cluster):
    kubectl = cluster.kubectl
    kubectl.start_web_pod("rotating", MINION)
    kubectl.apply(TOKEN_SECRET)
    kubectl("create", "secret", "generic", "untouched", "--from-literal=word=swordfish")
    kubectl.wait_ready("pod/rotating")
    with cluster.writer() as writer:
        yield Rotation(cluster, writer)
    kubectl("delete", "pod/rotating", "secret/token", "secret/untouched", "--wait=false")


def test_a_node_that_missed_a_step_stops_the_next_before_it_begins(cluster, rotation):
    rotation.assert_accepted(OLD, rotation.old_tokens)
    rotation.rotate()
    rotation.apply(*MASTERS)

    rotation.rotate()
    before = rotation.key_files()
    result = cluster.apply("--yes", check=False)
    said = result.stdout + result.stderr
    assert result.returncode == 2 and re.search(rf"{MINION} .*:\n.* missed a step", said), said
    assert rotation.key_files() == before

    rotation.rotate("--back")
    rotation.apply()


def test_the_old_encryption_key_stays_while_another_master_writes_with_it(
    cluster, rotation, tmp_path
):
    rotation.rotate()
    cluster.renew_kubeconfig()
    assert "restart those that talk to the API: default/rotating" in rotation.apply(FIRST)
    if len(MASTERS) == 1:
        pytest.skip("needs a second master")

    hasty = Kubekiln(tmp_path)
    shutil.copy(cluster.bundle, tmp_path / "secrets.yaml")
    hasty.run("secrets", "rotate", "secrets.yaml", "encryption-key")
    before = rotation.key_files()
    kept, cluster.bundle = cluster.bundle, tmp_path / "secrets.yaml"
    try:
        assert cluster.apply("--yes", "--node", FIRST, check=False).returncode == 2
        others = [f"--skip={name}" for name in ADDRESSES if name != FIRST]
        result = cluster.apply("--yes", *others, check=False)
    finally:
        cluster.bundle = kept
    assert result.returncode == 1 and "encrypts with the other key" in result.stdout, result.stdout
    script = (hasty.render(*cluster.layers, format="script") / f"{FIRST}.sh").read_text()
    result = cluster.run_script(FIRST, script, check=False)
    assert (result.returncode, "apply --ssh" in result.stderr) == (2, True), result.stderr
    assert rotation.key_files() == before


def test_after_the_switch_old_and_new_credentials_work(cluster, rotation):
    rotation.apply()
    new_tokens = rotation.tokens()
    assert new_tokens["a pod's token"] != rotation.old_tokens["a pod's token"]
    rotation.assert_accepted(OLD, rotation.old_tokens)
    rotation.assert_accepted(CERTS, new_tokens)
    rotation.assert_add_ons_follow_the_api("switched")
    assert rotation.ciphertext() == rotation.old_ciphertext


def test_at_the_end_only_new_credentials_work(rotation):
    rotation.rotate()
    assert "Secrets rewritten" in rotation.apply()
    rotation.assert_accepted(CERTS, rotation.tokens())
    for kind, statuses in rotation.answers(OLD, rotation.old_tokens).items():
        # etcd ends the handshake. The API may take a client with no usable certificate for nobody.
        assert statuses <= ({"000"} if "etcd" in kind else {"401", "403"}), kind
    rotation.assert_add_ons_follow_the_api("dropped")


def test_no_write_is_lost_and_every_secret_is_under_the_new_key(rotation):
    # Listing them fails if any is under a key that the API servers no longer have.
    assert rotation.kubectl.get("secrets", "--all-namespaces")["items"]
    rotation.writer.assert_none_lost()
    ciphertext = rotation.ciphertext()
    assert ciphertext.startswith(b"k8s:enc:secretbox:") and ciphertext != rotation.old_ciphertext
    assert rotation.kubectl.get("secret/untouched")["data"]["word"] == "c3dvcmRmaXNo"


def test_nothing_old_is_left_on_a_node_or_trusted_through_the_cluster(cluster, rotation):
    old = rotation.old_bundle
    cas = [old[name] for name in ("ca", "etcd_ca", "front_proxy_ca")]
    leaf_keys = rotation.master.run("sh", "-c", f"cat {OLD}/*-key.pem").stdout.split("-----BEGIN")
    blocks = [*(ca[part] for ca in cas for part in ca), old["service_account_key"], *leaf_keys[1:]]
    # A line from the middle of each, since the first is alike in many.
    lines = [old["encryption_key"], *(block.splitlines()[-3] for block in blocks)]
    search = ("grep", "-rlFf-", "/etc/kubekiln", "/etc/kubernetes", "/var/lib/kubekiln")
    for name, node in cluster.nodes.items():
        assert node.run(*search, stdin="\n".join(lines), check=False).stdout == "", name

    def forgotten():
        published = str(rotation.kubectl.get("configmaps", "--all-namespaces"))
        return not any(line in published for line in lines)

    wait_until("the ConfigMaps to lose the old CAs", forgotten, 60)

    new_ca = yaml.safe_load(cluster.bundle.read_text())["ca"]["certificate"]
    client = "/var/lib/kubelet/pki/kubelet-client-current.pem"
    cluster.nodes[MINION].run("openssl", "verify", "-CAfile", "/dev/stdin", client, stdin=new_ca)
    cluster.wait_until_healthy()
    for name in ADDRESSES:
        assert "is up to date" in cluster.run_script(name, cluster.script(name)).stdout
