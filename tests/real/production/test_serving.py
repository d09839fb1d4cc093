"""Kubelets' serving certificates: who gets one, who does not, and turning it off and on."""

import base64
import contextlib
import itertools
import socketserver
import ssl
import threading
import time

import pytest

from harness.process import wait_until
from production.api import Client
from production.cluster import MASTER, MASTER_IP, MINION, MINION_IP

REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
SERVING, CLIENT = "kubelet-serving", "kube-apiserver-client-kubelet"
CURRENT = "/var/lib/kubelet/pki/kubelet-server-current.pem"
# Addresses of the site's host. A mock kubelet is at the first two.
SPARE_IP, OTHER_IP, SILENT_IP = "10.77.0.31", "10.77.0.32", "10.77.0.33"
SERIAL = itertools.count()


class MockKubelet(socketserver.ThreadingTCPServer):
    """Fails each handshake as a kubelet with no certificate does, until it is given one."""

    def __init__(self, address):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.sni_callback = lambda *_: ssl.ALERT_DESCRIPTION_INTERNAL_ERROR
        super().__init__((address, 10250), socketserver.BaseRequestHandler)

    def present(self, certificate):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate)

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError), self.context.wrap_socket(request, True) as secure:
            secure.recv(1)


class Applicant:
    """Does what a kubelet can: joins with the token, reports addresses, and asks."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.last_request = ""
        make_key = ("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout")
        self.key = cluster.bed.site.run(*make_key).stdout
        (folder / "key.pem").write_text(self.key)

    def as_minion(self):
        file = self.folder / "minion.pem"
        file.write_text(self.cluster.minion.read("/var/lib/kubelet/pki/kubelet-client-current.pem"))
        return Client(self.cluster, certificate=file)

    def with_token(self):
        token = self.cluster.minion.read("/etc/kubekiln/pki/bootstrap-token").strip()
        return Client(self.cluster, token)

    def join(self, name, address=None):
        holder = self.with_token()
        request = self.request(holder, name, signer=CLIENT)
        node = Client(self.cluster, certificate=self.issued(holder, request))
        if address:
            node.ask("POST", "/api/v1/nodes", {"metadata": {"name": name}})
            status = {"addresses": [{"type": "InternalIP", "address": address}]}
            node.do("PATCH", f"/api/v1/nodes/{name}/status", {"status": status})
        return node

    def request(self, client, name, alt_names="", signer=SERVING):
        command = ["openssl", "req", "-new", "-key", self.folder / "key.pem"]
        command += ["-subj", f"/O=system:nodes/CN=system:node:{name}"]
        command += ["-addext", f"subjectAltName={alt_names}"] if alt_names else []
        pem = self.cluster.bed.site.run(*command).stdout
        spec = {
            "signerName": f"kubernetes.io/{signer}",
            "usages": ["digital signature", "server auth" if signer == SERVING else "client auth"],
            "request": base64.b64encode(pem.encode()).decode(),
        }
        request = f"trial-{next(SERIAL)}"
        client.do("POST", REQUESTS, {"metadata": {"name": request}, "spec": spec})
        return request

    def issued(self, client, request):
        def certificate():
            return client.do("GET", f"{REQUESTS}/{request}")["status"].get("certificate")

        file = self.folder / f"{request}.pem"
        pem = base64.b64decode(wait_until(f"{request} to be signed", certificate, 120)).decode()
        file.write_text(pem + self.key)
        return file

    def verdict(self, client, name, alt_names):
        """What the master says of a request. Unless it is approved, it is seen to be pending."""
        request = self.request(client, name, alt_names)

        def said():
            self.cluster.master.run("systemctl", "start", "kubekiln-approver.service")
            journal = self.cluster.master.journal("kubekiln-approver.service")
            return journal.partition(f'"{request}" is ')[2].partition("\n")[0]

        verdict = wait_until(f"a verdict on {request}", said, 120)
        if verdict != "approved":
            assert not client.do("GET", f"{REQUESTS}/{request}")["status"]
            self.cluster.kubectl("delete", "csr", request)
        self.last_request = request
        return verdict


@pytest.fixture(scope="module")
def mocks(cluster):
    site = cluster.bed.site
    site.namespaces.ip(*(f"address add {ip} dev switch" for ip in (SPARE_IP, OTHER_IP, SILENT_IP)))
    kubelets = site.call(lambda: {ip: MockKubelet(ip) for ip in (SPARE_IP, OTHER_IP)})
    for kubelet in kubelets.values():
        threading.Thread(target=kubelet.serve_forever, daemon=True).start()
    yield kubelets
    for kubelet in kubelets.values():
        kubelet.shutdown()
        kubelet.server_close()


@pytest.fixture
def applicant(cluster, mocks, tmp_path):
    yield Applicant(cluster, tmp_path)
    real = f"metadata.name!={MASTER},metadata.name!={MINION}"
    cluster.kubectl("delete", "nodes", f"--field-selector={real}")


@pytest.fixture(scope="module", autouse=True)
def pods(cluster):
    for node in (MASTER, MINION):
        cluster.kubectl.start_web_pod(f"on-{node}", node)
    cluster.kubectl.wait_ready(f"pod/on-{MASTER}", f"pod/on-{MINION}")


def wait_for_logs(cluster):
    for pod in (f"on-{MASTER}", f"on-{MINION}"):
        wait_until(pod, lambda pod=pod: cluster.kubectl("logs", pod).stdout == f"{pod}\n", 240)


def served(cluster, address):
    """The kubelet's certificate, which must verify for its address with the cluster's CA."""
    verify = ("-CAfile", "/etc/kubernetes/ssl/ca.pem", "-verify_return_error")
    connect = ("openssl", "s_client", "-connect", f"{address}:10250", "-verify_ip", address)
    said = cluster.master.run(*connect, *verify).stdout
    return cluster.master.run("openssl", "x509", stdin=said).stdout


def test_logs_come_from_kubelets_that_the_clusters_ca_vouches_for(cluster):
    wait_for_logs(cluster)
    for name, address in ((MASTER, MASTER_IP), (MINION, MINION_IP)):
        show = ("openssl", "x509", "-noout", "-ext", "subjectAltName")
        names = cluster.master.run(*show, stdin=served(cluster, address)).stdout.splitlines()[1]
        assert set(names.strip().split(", ")) == {f"DNS:{name}", f"IP Address:{address}"}


@pytest.mark.parametrize(
    ("subject", "alt_names", "reason"),
    [
        # This API server itself refuses a subject with the name of another node.
        (f"{MINION}/OU=more", f"DNS:{MINION},IP:{MINION_IP}", "its subject is not"),
        (MINION, f"DNS:{MASTER},IP:{MINION_IP}", "does not ask for just"),
        (MINION, f"DNS:{MINION},IP:{MINION_IP},IP:{MASTER_IP}", "does not ask for just"),
    ],
)
def test_a_node_gets_nothing_besides_its_own_name_and_address(
    applicant, subject, alt_names, reason
):
    assert reason in applicant.verdict(applicant.as_minion(), subject, alt_names)


@pytest.mark.parametrize(
    ("name", "address", "reason"),
    [
        ("spare", MINION_IP, "another node holds"),
        ("spare", MASTER_IP, "a master's address, or the API's"),
        ("spare", "10.254.0.1", "a master's address, or the API's"),
        ("spare", "10.254.0.10", "is a Service's"),
        ("spare", SILENT_IP, "is not the one that asks"),
        ("kubernetes.default", SPARE_IP, "a master's name, or the API's"),
        ("kube-dns.kube-system", SPARE_IP, "taken for a Service"),
        ("webhook.later.svc", SPARE_IP, "taken for a Service"),
    ],
)
def test_a_node_gains_nothing_by_the_name_and_address_that_it_reports(
    applicant, name, address, reason
):
    node = applicant.join(name, address)
    assert reason in applicant.verdict(node, name, f"DNS:{name},IP:{address}")


def test_only_a_node_may_ask(applicant):
    verdict = applicant.verdict(applicant.with_token(), MINION, f"DNS:{MINION},IP:{MINION_IP}")
    assert "does not come from a registered node" in verdict


def test_the_token_gives_no_certificate_of_a_master(applicant):
    verdict = applicant.verdict(applicant.join(MASTER), MASTER, f"DNS:{MASTER},IP:{MASTER_IP}")
    assert "a master's name" in verdict


def test_the_token_gives_no_certificate_of_a_running_minion(applicant, mocks):
    def ask(node, address):
        return applicant.verdict(node, "spare", f"DNS:spare,IP:{address}")

    first = applicant.join("spare", SPARE_IP)
    assert ask(first, SPARE_IP) == "approved"
    mocks[SPARE_IP].present(applicant.issued(first, applicant.last_request))
    labels = {"kubekiln.node-restriction.kubernetes.io/addresses": OTHER_IP}
    assert first.ask("PATCH", "/api/v1/nodes/spare", {"metadata": {"labels": labels}})[0] == 403

    # The API counts time in whole seconds.
    time.sleep(1)
    assert "is not the one that asks" in ask(applicant.join("spare", SPARE_IP), SPARE_IP)
    second = applicant.join("spare", OTHER_IP)
    assert f"joined twice, and is still at {SPARE_IP}" in ask(second, OTHER_IP)

    # Once the first machine is gone, another may take its name.
    mocks[SPARE_IP].shutdown()
    mocks[SPARE_IP].server_close()
    assert ask(second, OTHER_IP) == "approved"


def test_a_minion_renews_a_certificate_near_its_end(cluster):
    master, minion = cluster.master, cluster.minion
    key = minion.run("openssl", "pkey", "-in", CURRENT).stdout
    ca = ("-CA", "/etc/kubekiln/pki/ca.pem", "-CAkey", "/etc/kubekiln/pki/ca-key.pem")
    ages = ("openssl", "x509", *ca, "-not_before", "20200101000000Z", "-days", "1")
    old = master.run(*ages, stdin=served(cluster, MINION_IP)).stdout
    minion.run("tee", CURRENT, stdin=old + key)
    minion.run("systemctl", "restart", "kubelet.service")
    wait_until("a new certificate", lambda: served(cluster, MINION_IP) != old, 180)
    lasts = ("openssl", "x509", "-noout", "-checkend", str(300 * 86400))
    master.run(*lasts, stdin=served(cluster, MINION_IP))


def test_a_master_renews_its_kubelets_certificate(cluster):
    before = served(cluster, MASTER_IP)
    cluster.master.run("rm", "/etc/kubernetes/ssl/kubelet-serving.request")
    cluster.master.run("systemctl", "start", "kubekiln-renew.service")
    wait_until("a new certificate", lambda: served(cluster, MASTER_IP) != before, 180)


def test_update_scripts_turn_it_off_and_on(cluster):
    off = {"hardening": "none"}
    for node in (cluster.master, cluster.minion):
        cluster.update(node, off)
    assert not cluster.master.path("/opt/kubekiln/bin/approver").exists()

    def api_verifies():
        command = cluster.master.run("pgrep", "--list-full", "-x", "kube-apiserver").stdout
        return "--kubelet-certificate-authority" in command

    wait_until("the API server to restart", lambda: not api_verifies(), 240)
    wait_for_logs(cluster)

    # As on a minion that never had one.
    cluster.minion.run("sh", "-c", "rm /var/lib/kubelet/pki/kubelet-server-*")
    # The bed's system comes with this folder, and with its owner.
    cluster.master.run("install", "-d", "-m", "0755", "-o", "root", "-g", "root", "/var/lib/etcd")
    cluster.update(cluster.master)
    access = cluster.master.run("stat", "--format=%a %U:%G", "/var/lib/etcd").stdout
    assert access == "700 etcd:etcd\n"

    def refuses_the_minions_own_certificate():
        return "x509" in cluster.kubectl("logs", f"on-{MINION}", check=False).stderr

    wait_until("the API server to verify", refuses_the_minions_own_certificate, 240)
    cluster.update(cluster.minion)
    wait_for_logs(cluster)
