"""Does to a test cluster what root on one of its minions could, with only what is on that disk."""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import yaml

from harness.bed import BUSYBOX, Kubectl, Node
from harness.kubekiln import Kubekiln
from harness.process import Result, wait_until

CLIENT, SERVING = "kube-apiserver-client-kubelet", "kubelet-serving"
POOL = "node.kubernetes.io/pool"
CURRENT = "/var/lib/kubelet/pki/kubelet-client-current.pem"
KEY = "/run/intruder-key.pem"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class Intruder:
    def __init__(self, node: Node, name: str) -> None:
        self.node, self.name = node, name
        self.claim, self.ticket = node.read("/etc/kubekiln/ticket").splitlines()
        self.token = node.read("/etc/kubekiln/pki/bootstrap-token").strip()
        node.run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", KEY)

    def kubectl(self, *args: str, token: str = "", stdin: str = "") -> Result:
        """With the kubelet's certificate, unless it is given a token."""
        blank = "--kubeconfig=/etc/kubernetes/config/bootstrap-kubeconfig.yaml"
        login = [f"--client-certificate={CURRENT}", f"--client-key={CURRENT}"]
        login = [f"--token={token}"] if token else login
        return self.node.run("kubectl", blank, *login, *args, stdin=stdin, check=False)

    def patch(self, node: str, patch: Mapping[str, Any], token: str = "", query: str = "") -> str:
        """Through the status, which also carries labels. Returns the API's refusal, if any."""
        login = ("--header", f"Authorization: Bearer {token}") if token else ("--cert", CURRENT)
        server = self.node.run("sh", "-c", ". /etc/kubekiln/cluster.env; echo $API_SERVER").stdout
        answer = self.node.run(
            *("curl", "-sS", "--cacert", "/etc/kubernetes/ssl/ca.pem", *login, "-XPATCH"),
            *("--header", "Content-Type: application/merge-patch+json", "-d", json.dumps(patch)),
            f"{server.strip()}/api/v1/nodes/{node}/status{query}",
        )
        return json.loads(answer.stdout).get("message", "")

    def request(self, name: str, *options: str) -> str:
        subject = ("-subj", f"/O=system:nodes/CN=system:node:{name}")
        return encoded(
            self.node.run("openssl", "req", "-new", "-key", KEY, *subject, *options).stdout
        )

    def send(self, request: str, signer: str, token: str = "", join: str = "") -> Result:
        usage = "server auth" if signer == SERVING else "client auth"
        body = {
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {
                "generateName": "intruder-",
                "annotations": {"kubekiln.io/join": join} if join else {},
            },
            "spec": {
                "request": request,
                "signerName": f"kubernetes.io/{signer}",
                "usages": ["digital signature", usage],
            },
        }
        create = ("create", "--validate=false", "-oname", "-f-")
        return self.kubectl(*create, token=token, stdin=json.dumps(body))

    def status(self, sent: Result) -> Any:
        assert sent.returncode == 0, sent.stderr
        found = self.kubectl("get", sent.stdout.strip(), "-ojson", token=self.token)
        return json.loads(found.stdout)["status"]

    def verdict(self, sent: Result) -> str:
        """`Approved`, or the masters' reason."""
        (condition,) = wait_until("a verdict", lambda: self.status(sent).get("conditions"), 90)
        return condition.get("message") or condition["type"]

    def join(self, name: str, addresses: str, claim: str = "", subject: str = "") -> str:
        """As node-join would, and with the kubelet's certificate for a reference."""
        request = self.request(subject or name)
        signed = f"{name} {addresses} {request}"
        proof = hashlib.sha384(f"{self.ticket} {signed}\n".encode()).hexdigest()
        sign = f"openssl dgst -sha256 -sign {CURRENT} | base64 -w0"
        signature = self.node.run("sh", "-c", sign, stdin=f"{signed}\n").stdout
        earlier = encoded(self.node.run("openssl", "x509", "-in", CURRENT).stdout)
        join = f"{name} {claim or self.claim} {addresses} {proof} {earlier} {signature}"
        return self.verdict(self.send(request, CLIENT, self.token, join))

    def serve(self, alt_names: str) -> str:
        request = self.request(self.name, "-addext", f"subjectAltName={alt_names}")
        return self.verdict(self.send(request, SERVING))


def assert_is_only_itself(
    intruder: Intruder, admin: Kubectl, others: Mapping[str, str], pool: str
) -> None:
    """`others` are masters and minions, with their addresses. `pool` is not the intruder's."""

    def facts() -> Any:
        nodes = admin.get("nodes")["items"]
        records = admin.get("configmap/kubekiln-nodes", "--namespace=kube-system")["data"]
        pools = [it["metadata"]["labels"].get(POOL) for it in nodes]
        return records, pools, [it["status"]["addresses"] for it in nodes]

    before, name, ip = facts(), intruder.name, str(intruder.node.ip)
    owner, _, listed = intruder.claim.split()
    unanswered = []
    for other, address in others.items():
        unanswered.append(intruder.send(intruder.request(other), CLIENT, intruder.token))
        assert "can only create" in intruder.send(intruder.request(other), CLIENT).stderr
        verdicts = [
            intruder.join(other, ip),
            intruder.join(other, address),
            intruder.join(other, address, claim=f"node:{other} - {address}"),
            intruder.join(name, ip, subject=other),
            intruder.join(name, address),
            intruder.join("newcomer", address),
            intruder.serve(f"DNS:{name},IP:{address}"),
            intruder.serve(f"DNS:{other},IP:{ip}"),
        ]
        assert "Approved" not in verdicts, (other, verdicts)
        status = {"addresses": [{"type": "InternalIP", "address": address}]}
        assert "another address" in intruder.patch(name, {"status": status})
        label = {"kubernetes.io/hostname": other}
        assert "host name" in intruder.patch(name, {"metadata": {"labels": label}})

    assert "ticket is not from" in intruder.join(name, ip, claim=f"{owner} {pool} {listed}")
    for label in ({POOL: pool}, {"node.kubernetes.io/role": "master"}):
        assert "another pool, role" in intruder.patch(name, {"metadata": {"labels": label}})
    for role in ("control-plane", pool):
        label = {f"node-role.kubernetes.io/{role}": ""}
        assert "not allowed" in intruder.patch(name, {"metadata": {"labels": label}})
    record = ("patch", "configmap", "kubekiln-nodes", "--namespace=kube-system", "-p", "{}")
    for token in ("", intruder.token):
        assert "Forbidden" in intruder.kubectl(*record, token=token).stderr

    # These show that the requests above were sound in form.
    assert intruder.serve(f"DNS:{name},IP:{ip}") == "Approved"
    assert intruder.join(name, ip) == "Approved"
    assert [intruder.status(sent) for sent in unanswered] == [{}] * len(unanswered)
    assert facts() == before
    requests = admin.get("csr")["items"]
    admin(
        "delete", "csr", *(n for it in requests if (n := it["metadata"]["name"])[:8] == "intruder")
    )


def assert_flannel_changes_only_its_node(
    intruder: Intruder, admin: Kubectl, kubekiln: Kubekiln, other: str
) -> None:
    """flannel is not packaged, so another pod runs with the rights that kubekiln gives it."""
    version = admin.get(f"node/{intruder.name}")["status"]["nodeInfo"]["kubeletVersion"]
    tree = kubekiln.render({"kube_version": version, "api_address": "10.0.0.1"}, format="tree")
    for name in ("node-policy", "flannel"):
        text = (tree / f"master/etc/kubernetes/addons/{name}.yaml").read_text()
        for item in yaml.safe_load_all(text):
            if "flannel" in item["metadata"]["name"] and item["kind"] != "DaemonSet":
                admin.apply(item)
    spec = {"nodeName": intruder.name, "serviceAccountName": "flannel"}
    spec["terminationGracePeriodSeconds"] = 0
    spec["containers"] = [{"name": "flannel", "image": BUSYBOX, "command": ["sleep", "600"]}]
    metadata = {"name": "flannel", "namespace": "kube-system"}
    admin.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    uid = admin.get("pod/flannel", "--namespace=kube-system")["metadata"]["uid"]
    read = ("sh", "-c", f"cat /var/lib/kubelet/pods/{uid}/volumes/*projected/*/token")
    token = wait_until("the pod's token", lambda: intruder.node.run(*read).stdout)

    note = {"metadata": {"annotations": {"flannel.alpha.coreos.com/backend-type": "vxlan"}}}
    assert intruder.patch(intruder.name, note, token) == ""
    wait_until("the policy", lambda: intruder.patch(other, note, token, "?dryRun=All"))
    assert "only its own Node" in intruder.patch(other, note, token)
    for patch in ({"metadata": {"labels": {POOL: "other"}}}, {"status": {"addresses": []}}):
        assert "another pool, role or address" in intruder.patch(intruder.name, patch, token)
    admin("delete", "pod", "flannel", "--namespace=kube-system")
