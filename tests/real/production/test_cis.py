"""Sections 1, 2 and 4 of the CIS Kubernetes Benchmark v1.12, on the running nodes.

Flags come from the processes, the kubelet's settings from the kubelet, and modes from the disks.
"""

import functools
import json
import re

import pytest
import yaml

from harness.kubekiln import CHECKOUT
from harness.process import wait_until
from production.cluster import MASTER, MINION

# How many checks each group has.
GROUPS = {"1.1": 21, "1.2": 30, "1.3": 7, "1.4": 2, "2": 7, "4.1": 10, "4.2": 14, "4.3": 1}
PODS, CONFIG = "/etc/kubernetes/manifests", "/etc/kubernetes/config"
CERTS, BUNDLE = "/etc/kubernetes/ssl", "/etc/kubekiln/pki"
API, MANAGER, SCHEDULER = "kube-apiserver", "kube-controller-manager", "kube-scheduler"


class Seen:
    """What one node shows."""

    def __init__(self, cluster, name):
        self.node, self.kubectl, self.name = cluster.bed.nodes[name], cluster.kubectl, name
        self._flags = {}

    def flags(self, program):
        if program not in self._flags:
            find = ("pgrep", "--list-full", "--full", f"^(/[^ ]*/)?{program} ")
            words = wait_until(program, lambda: self.node.run(*find).stdout, 240).split()
            flags = [word[2:].partition("=") for word in words if word.startswith("--")]
            self._flags[program] = {name: value for name, _, value in flags}
        return self._flags[program]

    @functools.cached_property
    def kubelet(self):
        ask = ("get", "--raw", f"/api/v1/nodes/{self.name}/proxy/configz")
        answer = wait_until("the kubelet's settings", lambda: self.kubectl(*ask).stdout, 240)
        return json.loads(answer)["kubeletconfig"]

    def find(self, paths, form):
        found = self.node.run("sh", "-c", f"stat --dereference --format '{form}' {paths}")
        return set(found.stdout.split())

    def path(self, path):
        return path(self) if callable(path) else path


def mode(path, most):
    return lambda seen: all(int(it, 8) & ~most == 0 for it in seen.find(seen.path(path), "%a"))


def owner(path, wanted="root:root"):
    return lambda seen: seen.find(seen.path(path), "%U:%G") == {wanted}


def given(program, *flags):
    return lambda seen: all(seen.flags(program).get(flag) for flag in flags)


def has(program, flag, item):
    return lambda seen: item in seen.flags(program).get(flag, "").split(",")


def lacks(program, flag, item):
    return lambda seen: not has(program, flag, item)(seen)


def at_least(flag, least):
    return lambda seen: int(seen.flags(API)[flag]) >= least


def are_strong(ciphers):
    strong = r"TLS_ECDHE_(ECDSA|RSA)_WITH_AES_(128_GCM_SHA256|256_GCM_SHA384)"
    return ciphers and all(re.fullmatch(strong, cipher) for cipher in ciphers)


def of_flag(program, flag):
    return lambda seen: seen.flags(program)[flag]


def encrypts_with_secretbox(seen):
    settings = yaml.safe_load(seen.node.read(seen.flags(API)["encryption-provider-config"]))
    return "secretbox" in settings["resources"][0]["providers"][0]


def etcd_has_its_own_ca(seen):
    files = (seen.flags("etcd")["trusted-ca-file"], seen.flags(API)["client-ca-file"])
    return len({seen.node.read(file) for file in files}) == 2


def rotation_is_not_turned_off(seen):
    settings = yaml.safe_load(seen.node.read(seen.flags("kubelet")["config"]))
    by_timer = seen.node.run("systemctl", "is-active", "kubekiln-renew.timer", check=False)
    is_renewed = seen.kubelet.get("rotateCertificates") or by_timer.returncode == 0
    return settings.get("rotateCertificates") is not False and is_renewed


def proxy_metrics_are_on_loopback(seen):
    def listeners():
        return seen.node.run("ss", "-Hltn", "sport", "=", ":10249").stdout.splitlines()

    return {line.split()[3] for line in wait_until("kube-proxy", listeners, 240)} == {
        "127.0.0.1:10249"
    }


def kubelets_ca(seen):
    return seen.kubelet["authentication"]["x509"]["clientCAFile"]


UNIT = "$(systemctl show --value --property=FragmentPath,DropInPaths kubelet.service)"
ENABLE, DISABLE = "enable-admission-plugins", "disable-admission-plugins"
ON_MASTERS = {
    "1.1.1": mode(f"{PODS}/{API}.yaml", 0o600),
    "1.1.2": owner(f"{PODS}/{API}.yaml"),
    "1.1.3": mode(f"{PODS}/{MANAGER}.yaml", 0o600),
    "1.1.4": owner(f"{PODS}/{MANAGER}.yaml"),
    "1.1.5": mode(f"{PODS}/{SCHEDULER}.yaml", 0o600),
    "1.1.6": owner(f"{PODS}/{SCHEDULER}.yaml"),
    "1.1.7": mode(f"{PODS}/etcd.yaml", 0o600),
    "1.1.8": owner(f"{PODS}/etcd.yaml"),
    "1.1.11": mode(of_flag("etcd", "data-dir"), 0o700),
    "1.1.12": owner(of_flag("etcd", "data-dir"), "etcd:etcd"),
    "1.1.13": mode(f"{CONFIG}/admin-kubeconfig.yaml {CERTS}/admin-key.pem", 0o600),
    "1.1.14": owner(f"{CONFIG}/admin-kubeconfig.yaml {CERTS}/admin-key.pem"),
    "1.1.15": mode(of_flag(SCHEDULER, "kubeconfig"), 0o600),
    "1.1.16": owner(of_flag(SCHEDULER, "kubeconfig")),
    "1.1.17": mode(of_flag(MANAGER, "kubeconfig"), 0o600),
    "1.1.18": owner(of_flag(MANAGER, "kubeconfig")),
    "1.1.19": owner(f"{CERTS} {CERTS}/* {BUNDLE} {BUNDLE}/*"),
    "1.1.20": mode(f"{CERTS}/*.pem {BUNDLE}/*.pem", 0o644),
    "1.1.21": mode(f"{CERTS}/*-key.pem {BUNDLE}/*key*", 0o600),
    "1.2.2": lambda seen: "token-auth-file" not in seen.flags(API),
    "1.2.4": given(API, "kubelet-client-certificate", "kubelet-client-key"),
    "1.2.5": given(API, "kubelet-certificate-authority"),
    "1.2.6": lacks(API, "authorization-mode", "AlwaysAllow"),
    "1.2.7": has(API, "authorization-mode", "Node"),
    "1.2.8": has(API, "authorization-mode", "RBAC"),
    "1.2.10": lacks(API, ENABLE, "AlwaysAdmit"),
    "1.2.12": lacks(API, DISABLE, "ServiceAccount"),
    "1.2.13": lacks(API, DISABLE, "NamespaceLifecycle"),
    "1.2.14": has(API, ENABLE, "NodeRestriction"),
    "1.2.15": has(API, "profiling", "false"),
    "1.2.16": given(API, "audit-log-path"),
    "1.2.17": at_least("audit-log-maxage", 30),
    "1.2.18": at_least("audit-log-maxbackup", 10),
    "1.2.19": at_least("audit-log-maxsize", 100),
    "1.2.21": lacks(API, "service-account-lookup", "false"),
    "1.2.22": given(API, "service-account-key-file"),
    "1.2.23": given(API, "etcd-certfile", "etcd-keyfile"),
    "1.2.24": given(API, "tls-cert-file", "tls-private-key-file"),
    "1.2.25": given(API, "client-ca-file"),
    "1.2.26": given(API, "etcd-cafile"),
    "1.2.27": given(API, "encryption-provider-config"),
    "1.2.28": encrypts_with_secretbox,
    "1.2.29": lambda seen: are_strong(seen.flags(API)["tls-cipher-suites"].split(",")),
    "1.2.30": has(API, "service-account-extend-token-expiration", "false"),
    "1.3.2": has(MANAGER, "profiling", "false"),
    "1.3.3": has(MANAGER, "use-service-account-credentials", "true"),
    "1.3.4": given(MANAGER, "service-account-private-key-file"),
    "1.3.5": given(MANAGER, "root-ca-file"),
    "1.3.6": lacks(MANAGER, "feature-gates", "RotateKubeletServerCertificate=false"),
    "1.3.7": has(MANAGER, "bind-address", "127.0.0.1"),
    "1.4.1": has(SCHEDULER, "profiling", "false"),
    "1.4.2": has(SCHEDULER, "bind-address", "127.0.0.1"),
    "2.1": given("etcd", "cert-file", "key-file"),
    "2.2": has("etcd", "client-cert-auth", "true"),
    "2.3": lacks("etcd", "auto-tls", "true"),
    "2.4": given("etcd", "peer-cert-file", "peer-key-file"),
    "2.5": has("etcd", "peer-client-cert-auth", "true"),
    "2.6": lacks("etcd", "peer-auto-tls", "true"),
    "2.7": etcd_has_its_own_ca,
}
ON_EVERY_NODE = {
    "4.1.1": mode(UNIT, 0o600),
    "4.1.2": owner(UNIT),
    "4.1.5": mode(of_flag("kubelet", "kubeconfig"), 0o600),
    "4.1.6": owner(of_flag("kubelet", "kubeconfig")),
    "4.1.7": mode(kubelets_ca, 0o644),
    "4.1.8": owner(kubelets_ca),
    "4.1.9": mode(of_flag("kubelet", "config"), 0o600),
    "4.1.10": owner(of_flag("kubelet", "config")),
    "4.2.1": lambda seen: seen.kubelet["authentication"]["anonymous"]["enabled"] is False,
    "4.2.2": lambda seen: seen.kubelet["authorization"]["mode"] == "Webhook",
    "4.2.3": kubelets_ca,
    "4.2.4": lambda seen: not seen.kubelet.get("readOnlyPort"),
    "4.2.5": lambda seen: seen.kubelet["streamingConnectionIdleTimeout"] != "0s",
    "4.2.6": lambda seen: seen.kubelet["makeIPTablesUtilChains"],
    "4.2.8": lambda seen: seen.kubelet["eventRecordQPS"] >= 0,
    "4.2.10": rotation_is_not_turned_off,
    "4.2.11": lambda seen: seen.kubelet.get("featureGates", {}).get(
        "RotateKubeletServerCertificate", True
    ),
    "4.2.12": lambda seen: are_strong(seen.kubelet["tlsCipherSuites"]),
    "4.3.1": proxy_metrics_are_on_loopback,
}


@pytest.fixture(scope="module")
def nodes(cluster):
    return {name: Seen(cluster, name) for name in (MASTER, MINION)}


@pytest.mark.parametrize("number", ON_MASTERS)
def test_the_master_meets(nodes, number):
    assert ON_MASTERS[number](nodes[MASTER])


@pytest.mark.parametrize("name", [MASTER, MINION])
@pytest.mark.parametrize("number", ON_EVERY_NODE)
def test_each_node_meets(nodes, number, name):
    assert ON_EVERY_NODE[number](nodes[name])


def test_the_docs_give_a_reason_for_every_other_check():
    page = (CHECKOUT / "docs/secure/hardening.md").read_text()
    table = page.partition("### Checks that are left to you")[2].partition("\n### ")[0]
    rows = [row.split("|") for row in table.splitlines() if re.match(r"\| \d", row)]
    excused = [number.strip() for row in rows if row[2].strip() for number in row[1].split(",")]
    every = [f"{group}.{at}" for group, count in GROUPS.items() for at in range(1, count + 1)]
    assert sorted([*ON_MASTERS, *ON_EVERY_NODE, *excused]) == sorted(every)
