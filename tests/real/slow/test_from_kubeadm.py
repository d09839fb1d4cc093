"""A cluster that real kubeadm has made becomes kubekiln's, by the steps of docs/start/import.md."""

import base64
import json
import re
import shlex
import shutil

import pytest
import yaml

from harness import kubeadm, openssh
from harness.bed import Bed, bed_parameters
from harness.bed.kubectl import BUSYBOX
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.process import wait_until
from harness.writer import Writer

pytestmark = pytest.mark.slow

VERSION, API, TOKEN = "v1.33.4", "10.77.0.5", "abcdef.0123456789abcdef"
OLD = {"cp": "10.77.0.30", "worker": "10.77.0.31"}
# The worker's successor has its name and address, and the master's its address.
NEW = {
    "master-0": "10.77.0.10",
    "master-1": "10.77.0.11",
    "master-2": OLD["cp"],
    "worker": OLD["worker"],
}
SYSTEM = "--namespace=kube-system"


def made_by_kubeadm(bed, folder):
    nodes = {name: {"role": "minion", "ip": ip} for name, ip in OLD.items()}
    blank = {"kube_version": VERSION, "api_address": "10.77.0.6", "nodes": nodes}
    configs = Kubekiln(folder / "blank").render(bed_parameters(), blank, format="ignition")
    master, worker = (bed.boot(name, configs / f"{name}.ign", ip) for name, ip in OLD.items())
    settings = kubeadm.settings("cp", OLD["cp"], VERSION, controlPlaneEndpoint=f"{API}:6443")
    settings[0]["bootstrapTokens"] = [{"token": TOKEN}]
    kubeadm.take_over(master, VERSION, "init", settings)
    found = {"token": TOKEN, "apiServerEndpoint": f"{API}:6443", "unsafeSkipCAVerification": True}
    registration = {"name": "worker", "ignorePreflightErrors": ["all"]}
    joining = kubeadm.document(
        "JoinConfiguration", discovery={"bootstrapToken": found}, nodeRegistration=registration
    )
    kubeadm.take_over(worker, VERSION, "join", [joining])
    for name in ("admin.conf", "super-admin.conf"):
        shutil.copy(master.path(f"/etc/kubernetes/{name}"), folder)
    shutil.copytree(master.path("/etc/kubernetes/pki"), folder / "pki")


def deploy(kubectl):
    """It serves its Secret, and may run on any node."""
    kubectl("create", "secret", "generic", "page", "--from-literal=index.html=web\n")
    container = {
        "name": "web",
        "image": BUSYBOX,
        "command": ["httpd", "-f", "-p", "8080", "-h", "/page"],
        "volumeMounts": [{"name": "page", "mountPath": "/page"}],
    }
    pod = {
        "terminationGracePeriodSeconds": 1,
        "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": "page", "secret": {"secretName": "page"}}],
    }
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    kubectl.apply({**head, "spec": spec})
    kubectl("expose", "deployment/web", "--port=80", "--target-port=8080")


def assert_serves(kubectl):
    kubectl("rollout", "status", "deployment/web", "--timeout=200s")
    kubectl.wait_for_page("deployment/web", "web.default.svc.cluster.local", "web")


def stored_secret(master, name):
    ssl = "/etc/kubernetes/ssl"
    login = ("--cacert", f"{ssl}/etcd-ca.pem", "--cert", f"{ssl}/etcd-client.pem")
    key = base64.b64encode(f"/registry/secrets/default/{name}".encode()).decode()
    ask = ("-d", json.dumps({"key": key}), "https://127.0.0.1:2379/v3/kv/range")
    answer = master.run("curl", "-fsS", *login, "--key", f"{ssl}/etcd-client-key.pem", *ask)
    return base64.b64decode(json.loads(answer.stdout)["kvs"][0]["value"])


class Operator:
    def __init__(self, bed, folder):
        self.bed, self.folder, self.kubekiln = bed, folder, Kubekiln(folder)
        self.ssh = openssh.Client(bed.site, folder / "ssh")
        self.kubectl = bed.kubectl(folder / "admin.conf")
        self.parameters = folder / "prod/cluster.yaml"
        site = {**bed_parameters(), "ssh_authorized_keys": [self.ssh.public_key]}
        self.layers = [self.parameters, *self.kubekiln.params(site)]

    def describe(self):
        page = (CHECKOUT / "docs/start/import.md").read_text()
        for arguments, file in re.findall(r"^\$ kubectl (.* get .*) > (\S+)$", page, re.M):
            (self.folder / file).write_text(self.kubectl(*shlex.split(arguments)).stdout)
        role = {name: "worker" if name == "worker" else "control-plane" for name in NEW}
        rows = "".join(f"{name};{role[name]};{ip}\r\n" for name, ip in NEW.items())
        (self.folder / "machines.csv").write_text(f"Host;Role;IP\r\n{rows}")
        self.kubekiln.run("import", "settings.yaml", "pods.yaml", "machines.csv", "--out", "prod")
        print(self.parameters.read_text())
        self.kubekiln.run("secrets", "init", "prod/secrets.yaml", "--kubeadm-pki", "pki")
        self.kubekiln.run("render", *self.layers, "--out", "prod/out")

    def install(self, name):
        if old := self.bed.nodes.pop(name, None):
            old.stop()
            shutil.rmtree(old.disk)
        self.ssh.trust(self.bed.boot(name, self.folder / f"prod/out/{name}.ign", NEW[name]))
        self.kubectl.wait_ready(f"node/{name}", timeout=400)

    def run(self, command, *options, status=0):
        argv = (self.kubekiln.binary, command, *self.layers, "--ssh", self.ssh.command, *options)
        result = self.bed.site.run(*argv, check=False, env=self.ssh.env, timeout=1200)
        said = result.stdout + result.stderr
        print(f"$ kubekiln {command} {options}\n{said}")
        assert result.returncode == status, said
        return said

    def edit_corefile(self, change):
        corefile = self.kubectl.get("configmap/coredns", SYSTEM)["data"]["Corefile"]
        patch = json.dumps({"data": {"Corefile": change(corefile)}})
        self.kubectl("patch", "configmap/coredns", SYSTEM, "--type=merge", "--patch", patch)


def test_it_moves_while_a_client_writes(tmp_path):
    with Bed(layers=openssh.layers()) as bed:
        bed.load_balancer([OLD["cp"], NEW["master-0"], NEW["master-1"]], API)
        made_by_kubeadm(bed, tmp_path)
        operator = Operator(bed, tmp_path)
        kubectl = operator.kubectl
        kubectl.wait_ready("node/cp", "node/worker")
        # The bed's CoreDNS is older than this setting of the cache.
        operator.edit_corefile(lambda text: re.sub(r" *disable .*\n", "", text))
        kubectl("delete", "pods", "--selector=k8s-app=kube-dns", "--wait=false", SYSTEM)
        deploy(kubectl)
        assert_serves(kubectl)
        old_token = kubectl("create", "token", "default", "--duration=2h").stdout.strip()

        def user_of(token, address):
            server = (f"--server=https://{address}:6443", f"--token={token}")
            trust = ("--kubeconfig=/dev/null", f"--certificate-authority={tmp_path}/pki/ca.crt")
            said = kubectl(*server, *trust, "auth", "whoami", "--output=json").stdout
            return json.loads(said)["status"]["userInfo"]["username"]

        # The bed's load balancer ignores /readyz, before which RBAC refuses everyone else.
        with Writer(bed.site, tmp_path / "super-admin.conf", kubectl) as writer:
            operator.describe()
            for name in ("master-0", "master-1"):
                operator.install(name)
                wait_until(f"the API of {name}", lambda it=name: user_of(old_token, NEW[it]), 200)

            # Each kind reads what the other writes.
            ours, theirs = (f"--server=https://{it}:6443" for it in (NEW["master-0"], OLD["cp"]))
            kubectl(ours, "create", "secret", "generic", "mixed", "--from-literal=a=b")
            assert kubectl.get(theirs, "secret/mixed")["data"] == {"a": "Yg=="}
            new_token = kubectl(ours, "create", "token", "default").stdout.strip()
            assert user_of(new_token, OLD["cp"]) == "system:serviceaccount:default:default"
            assert kubectl.get("daemonset/kube-proxy", SYSTEM)["metadata"]["generation"] == 1
            assert "it is kubeadm's" in operator.run("apply", "--yes", "--skip", "master-2")

            whole = operator.parameters.read_text()
            ended = yaml.safe_dump(
                {k: v for k, v in yaml.safe_load(whole).items() if k != "kubeadm"}
            )
            operator.parameters.write_text(ended)
            too_early = operator.run("apply", "--yes", "--skip", "worker", status=2)
            assert "master-2" in too_early and "nothing was changed" in too_early
            operator.parameters.write_text(whole)

            operator.run("remove", "--node", "worker", "--yes")
            assert not kubectl.get("poddisruptionbudgets", SYSTEM)["items"]
            operator.install("worker")
            assert_serves(kubectl)

            waited = operator.run("remove", "--node", "cp", "--yes", "--patience", "40", status=1)
            assert "it still answers" in waited
            bed.nodes["cp"].run("mv", "/etc/kubernetes/manifests/kube-apiserver.yaml", "/root/")
            operator.run("remove", "--node", "cp", "--yes")
            bed.nodes.pop("cp").stop()
            operator.install("master-2")
            wait_until("the API of master-2", lambda: user_of(old_token, NEW["master-2"]), 200)
            assert_serves(kubectl)
            assert b"web\n" in stored_secret(bed.nodes["master-0"], "page")

            operator.parameters.write_text(ended)
            own = "    log\n"
            operator.edit_corefile(lambda text: text.replace("    errors\n", f"    errors\n{own}"))
            assert "line 3 of the cluster's Corefile" in operator.run("apply", "--yes", status=1)
            operator.edit_corefile(lambda text: text.replace(own, ""))
            operator.run("apply", "--yes")
            writer.wait_for_a_write()

        writer.assert_none_lost()
        print(f"{len(writer.acknowledged)} writes, failures: {writer.failures}")
        # A request that is under way when an API server stops is cut off.
        assert len(writer.failures) <= 3, writer.failures
        for name in ("page", "mixed", next(iter(writer.acknowledged))):
            assert stored_secret(bed.nodes["master-1"], name).startswith(b"k8s:enc:secretbox:")
        assert user_of(old_token, API) == "system:serviceaccount:default:default"
        for workload in ("daemonset/kube-proxy", "deployment/coredns"):
            kubectl("rollout", "status", workload, SYSTEM, "--timeout=200s")
            volumes = kubectl.get(workload, SYSTEM)["spec"]["template"]["spec"]["volumes"]
            assert {volume["name"] for volume in volumes} <= {"config", "lock", "modules"}
        assert_serves(kubectl)
        assert "autoapprove-bootstrap" not in kubectl("get", "clusterrolebindings").stdout
        wait_until("`status` to find nothing", lambda: operator.run("status"), 200, interval=5)
        assert "nothing to do" in operator.run("apply", "--yes")
        operator.parameters.write_text(whole)
        assert "kubeadm cannot be added" in operator.run("apply", "--yes", status=2)
