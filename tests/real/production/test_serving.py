"""Kubelets' serving certificates: their renewal, and turning them off and on."""

import pytest

from harness.process import wait_until
from production.cluster import MASTER, MASTER_IP, MINION, MINION_IP

CURRENT = "/var/lib/kubelet/pki/kubelet-server-current.pem"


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


@pytest.mark.slow
def test_update_scripts_turn_it_off_and_on(cluster):
    off = {"hardening": "none", "kubelet_serving_certificates": False}
    for node in (cluster.master, cluster.minion):
        cluster.update(node, off)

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
