"""Real etcd and Kubernetes, started with exactly what is rendered for Container Linux."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from harness import tools
from harness.classic import ClassicNode, connect, settings
from harness.kubekiln import Kubekiln

CERTS = "/srv/kube/tls"
MASTER, MINION = "10.0.0.10", "10.0.0.20"
CONTROLLERS = ("kube-controller-manager", "kube-scheduler")
PODS = ("kube-apiserver", *CONTROLLERS, "kube-proxy")
LEADER = "control-plane.alpha.kubernetes.io/leader"


def parameters(version, **more):
    return {
        "kube_version": f"v{version}",
        "kube_certs_path": CERTS,
        "kubernetes_port": 7443,
        "roles": {"minion": {"labels": {"tier": "web"}, "taints": ["gpu=true:NoSchedule"]}},
        "nodes": {"master-0": {"role": "master", "ip": MASTER}, "minion": {"role": "minion"}},
        **more,
    }


@pytest.fixture(
    scope="module",
    params=[
        ("1.9.6", True),
        ("1.16.4", True),
        ("1.18.8", True),
        ("1.9.6", False),
        ("1.18.8", False),
    ],
    ids=lambda case: case[0] + ("" if case[1] else "-tls_disabled"),
)
def cluster(request, tmp_path_factory):
    version, tls = request.param
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    trees = kubekiln.render(parameters(version, tls_disabled=not tls), format="tree", secrets=tls)
    with (
        ClassicNode(trees / "master-0", version, hostname="master-0") as master,
        ClassicNode(trees / "minion", version, share=[tools.coredns().parents[1]]) as minion,
    ):
        connect({MASTER: master, MINION: minion})
        master.prepare()
        minion.prepare()
        master.start_api()
        for name in CONTROLLERS:
            master.start_pod(name)
        yield SimpleNamespace(master=master, minion=minion, tls=tls, version=version)


def curl(node, url, *options):
    return node.run(
        "curl", "--silent", "--show-error", "--max-time", "30", *options, url, check=False
    )


def flags_of(command):
    return dict(word[2:].split("=", 1) for word in command if word.startswith("--"))


def etcd_credentials(node):
    """As flannel is told to use them."""
    flags = flags_of(settings.service(node, "flanneld.service").command)
    names = {"--cacert": "etcd-cafile", "--cert": "etcd-certfile", "--key": "etcd-keyfile"}
    pairs = [(option, flags[flag]) for option, flag in names.items() if flag in flags]
    return flags["etcd-endpoints"].split(","), [word for pair in pairs for word in pair]


def test_minion_reaches_the_api_and_a_stranger_does_not(cluster):
    assert (
        cluster.minion.get("service", "kubernetes", user="worker")["spec"]["clusterIP"]
        == "10.254.0.1"
    )
    if not cluster.tls:
        assert curl(cluster.minion, f"http://{MASTER}:7443/healthz").stdout == "ok"
        return
    kubeconfig = cluster.minion.path("/etc/kubernetes/config/worker-kubeconfig.yaml").read_text()
    assert yaml.safe_load(kubeconfig)["clusters"][0]["cluster"] == {
        "server": f"https://{MASTER}:7443",
        "certificate-authority": f"{CERTS}/ca.pem",
    }
    url, trust = f"https://{MASTER}:7443/api/v1/nodes", ("--cacert", f"{CERTS}/ca.pem")
    assert json.loads(curl(cluster.minion, url, *trust).stdout)["code"] == 401
    assert "certificate" in curl(cluster.minion, url, "--cacert", f"{CERTS}/etcd-ca.pem").stderr
    assert not cluster.master.listening("127.0.0.1", 8080)
    # Pods come by the service's address and names.
    for name in ("10.254.0.1", "kubernetes.default.svc.cluster.local"):
        detour = ("--connect-to", f"::{MASTER}:7443")
        assert curl(cluster.minion, f"https://{name}/", *trust, *detour).returncode == 0


def test_minion_reads_the_flannel_configuration_from_etcd(cluster):
    cluster.master.script("flannel-config")
    (endpoint,), credentials = etcd_credentials(cluster.minion)
    url = f"{endpoint}/v2/keys/coreos.com/network/config"
    stored = json.loads(curl(cluster.minion, url, *credentials).stdout)["node"]["value"]
    assert json.loads(stored)["Network"] == "10.100.0.0/16"
    assert json.loads(stored)["SubnetLen"] == 24
    if cluster.tls:
        assert curl(cluster.minion, url, *credentials[:2]).returncode != 0


def test_every_file_that_a_program_is_given_is_mounted(cluster):
    of_kubelet_wrapper = ["/etc/kubernetes", "/var/lib/kubelet"]
    for node, pods in ((cluster.master, PODS), (cluster.minion, ["kube-proxy"])):
        kubelet = settings.service(node, "kubelet.service")
        flannel = settings.service(node, "flanneld.service")
        programs = [
            *((pod.command, list(pod.mounts)) for pod in (settings.pod(node, n) for n in pods)),
            (kubelet.command, kubelet.rkt_mounts + of_kubelet_wrapper),
            (flannel.command, [flannel.env.get("ETCD_SSL_DIR", "/etc/ssl/etcd")]),
        ]
        for command, mounts in programs:
            for path in settings.files_named(node, command):
                assert any(Path(path).is_relative_to(mount) for mount in mounts), (path, command)
                assert node.path(path).exists() or path.startswith("/var/lib/kubelet/")


def test_kubelet_accepts_its_flags(cluster):
    for node, name in ((cluster.master, "master-0"), (cluster.minion, "minion-10-0-0-20")):
        _, *flags = settings.service(node, "kubelet.service").command
        assert f"--hostname-override={name}" in flags
        assert any(flag.startswith("--register-with-taints=") for flag in flags)
        # It checks its flags and loads its credentials before it looks for cgroups or Docker.
        said = node.run(node.programs / "kubelet", *flags, check=False).stderr
        assert "mountpoint for cpu not found" in said, said[-2000:]
    refused = node.run(node.programs / "kubelet", *flags, "--api-servers=x", check=False)
    assert "unknown flag: --api-servers" in refused.stdout + refused.stderr


def test_proxy_accepts_its_flags(cluster):
    pod = settings.pod(cluster.minion, "kube-proxy")
    # Run in earnest, it would tune the kernel's connection tracking.
    said = cluster.minion.run(*cluster.minion.in_pod(pod), "--write-config-to=/dev/stdout").stdout
    assert "clusterCIDR: 10.100.0.0/16" in said
    assert "mode: iptables" in said


def test_controller_manager_and_scheduler_lead_and_pass_their_probes(cluster):
    master = cluster.master
    for name in CONTROLLERS:

        def lease(name=name):
            found = master.get("endpoints", name, "--namespace=kube-system")
            return json.loads(found["metadata"]["annotations"][LEADER])

        assert master.wait(f"{name} to lead", lease)["holderIdentity"].startswith("master-0")
        probe = settings.pod(master, name).probe["httpGet"]
        assert curl(master, "http://{host}:{port}{path}".format(**probe)).stdout == "ok"


def test_api_accepts_the_static_pods(cluster):
    master = cluster.master
    master.wait("an account", lambda: master.get("serviceaccount", "default", "-n", "kube-system"))
    if cluster.tls:
        assert master.service_account_works("kube-system")
    # The minion's only pod is the same as the master's.
    master.kubectl("create", "--filename=/etc/kubernetes/manifests")
    made = master.get("pods", "--namespace=kube-system")["items"]
    assert {pod["metadata"]["name"] for pod in made} >= set(PODS)


def test_dns_is_applied_and_scheduled_on_a_new_minion_and_answers(cluster):
    master, minion = cluster.master, cluster.minion
    master.script("addons")
    assert (
        master.get("service", "kube-dns", "-n", "kube-system")["spec"]["clusterIP"] == "10.254.0.10"
    )
    room = {"cpu": "4", "memory": "4Gi", "pods": "10"}
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "minion-10-0-0-20"},
        "spec": {"externalID": "minion"},
        "status": {"capacity": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }
    minion.path("/run/node.json").write_text(json.dumps(node))
    minion.kubectl("create", "--validate=false", "--filename=/run/node.json", user="worker")

    def scheduled():
        pods = master.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")["items"]
        return [pod["spec"].get("nodeName") for pod in pods] == ["minion-10-0-0-20"] * 2

    master.wait("both DNS pods to be scheduled", scheduled)
    start_dns(cluster)
    name = "kube-dns.kube-system.svc.cluster.local"
    minion.wait("an answer from CoreDNS", lambda: last_address(minion, name) == "10.254.0.10")


def start_dns(cluster):
    """With the applied Corefile and account. It is a later CoreDNS than the rendered image has."""
    master, minion = cluster.master, cluster.minion
    files = master.get("configmap", "coredns", "-n", "kube-system")["data"]
    if cluster.tls:
        files |= master.service_account("kube-system", "coredns")
    folder = "/run/secrets/kubernetes.io/serviceaccount"
    minion.path(folder).mkdir(parents=True)
    for name, content in files.items():
        minion.path(f"{folder}/{name}").write_text(content)
    minion.run("sh", "-ec", "rm -f /etc/resolv.conf; echo nameserver 127.0.0.1 >/etc/resolv.conf")
    api = {"KUBERNETES_SERVICE_HOST": MASTER, "KUBERNETES_SERVICE_PORT": "7443"}
    minion.started["dns"] = minion.spawn(tools.coredns(), "-conf", f"{folder}/Corefile", env=api)


def last_address(node, name):
    """An answer to a query for an A record ends with the address."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    with node.call(lambda: socket.socket(type=socket.SOCK_DGRAM)) as server:
        server.settimeout(1)
        header = bytes.fromhex("0001 0100 0001 0000 0000 0000")
        server.sendto(header + labels + bytes.fromhex("00 0001 0001"), ("127.0.0.1", 1053))
        try:
            return socket.inet_ntoa(server.recv(512)[-4:])
        except TimeoutError:
            return None


def test_three_masters_form_one_etcd_cluster(kubekiln):
    addresses = {f"master-{n}": f"10.0.0.1{n}" for n in range(3)}
    nodes = {name: {"role": "master", "ip": ip} for name, ip in addresses.items()}
    trees = kubekiln.render(
        parameters("1.18.8", api_address="10.0.0.5", nodes=nodes), format="tree"
    )
    with (
        ClassicNode(trees / "master-0", "1.18.8") as first,
        ClassicNode(trees / "master-1", "1.18.8") as second,
        ClassicNode(trees / "master-2", "1.18.8") as third,
    ):
        masters = dict(zip(addresses.values(), (first, second, third), strict=True))
        connect(masters)
        for master in masters.values():
            master.prepare()
        # A blank master waits until it has heard from the others.
        with ThreadPoolExecutor() as threads:
            list(threads.map(ClassicNode.start_etcd, masters.values()))
        first.script("flannel-config", patience=180)
        endpoints, credentials = etcd_credentials(third)
        assert len(endpoints) == 3
        for endpoint in endpoints:
            url = f"{endpoint}/v2/keys/coreos.com/network/config?quorum=true"
            third.wait(
                endpoint, lambda url=url: "10.100.0.0" in curl(third, url, *credentials).stdout
            )
        members = json.loads(curl(third, f"{endpoints[0]}/v2/members", *credentials).stdout)
        assert {member["name"] for member in members["members"]} == set(addresses)


@pytest.fixture
def master(kubekiln):
    """With its certificates made, and nothing running."""
    tree = kubekiln.render(parameters("1.9.6"), format="tree") / "master-0"
    with ClassicNode(tree, "1.9.6") as node:
        node.prepare()
        yield node


def changed_by_certificates(node):
    before = node.snapshot(CERTS)
    node.script("certificates")
    return {name for name, state in node.snapshot(CERTS).items() if state != before.get(name)}


def test_only_certificates_that_need_it_are_made_again(kubekiln, master):
    assert changed_by_certificates(master) == set()
    for name, (_, mode, content) in master.snapshot(CERTS).items():
        assert mode & 0o777 == (0o600 if b"PRIVATE KEY" in content else 0o644), name

    for change, name in [
        ({"service_cidr": "10.96.0.0/16"}, "IP Address:10.96.0.1"),
        ({"api_public_address": "api.example"}, "DNS:api.example"),
    ]:
        master.install(kubekiln.render(parameters("1.9.6", **change), format="tree") / "master-0")
        assert changed_by_certificates(master) == {"apiserver.pem", "apiserver.request"}
        assert (
            name in master.run("openssl", "x509", "-text", "-in", f"{CERTS}/apiserver.pem").stdout
        )

    master.path(f"{CERTS}/scheduler.pem").write_text("")
    master.path(f"{CERTS}/admin-key.pem").unlink()
    assert changed_by_certificates(master) == {
        *("scheduler.pem", "scheduler-key.pem"),
        *("admin.pem", "admin-key.pem"),
    }


def test_certificate_near_its_end_is_renewed_with_the_same_key(master):
    pki = "/etc/kubekiln/pki"
    expiring = master.run(
        *("openssl", "x509", "-in", f"{CERTS}/admin.pem", "-days", "29", "-set_serial", "1"),
        *("-CA", f"{pki}/ca.pem", "-CAkey", f"{pki}/ca-key.pem"),
    )
    master.path(f"{CERTS}/admin.pem").write_text(expiring.stdout)
    assert changed_by_certificates(master) == {"admin.pem"}


def test_programs_are_restarted_once_after_a_renewal(master):
    folder = master.path("/run/stand-ins")
    folder.mkdir()
    for name, answer in (("systemctl", ""), ("docker", "container")):
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >>/run/asked\necho {answer}\n')
        (folder / name).chmod(0o755)
    master.env["PATH"] = f"/run/stand-ins:{master.env['PATH']}"
    master.path(f"{CERTS}/apiserver.pem").write_text("")
    for _ in range(2):
        master.script("certificates")
    asked = master.path("/run/asked").read_text()
    assert asked.count("docker stop container") == asked.count("try-restart kubelet.service") == 1


def test_longest_node_name_gets_its_certificate(kubekiln):
    name = "m" * 63
    nodes = {name: {"role": "master", "ip": MASTER}}
    tree = kubekiln.render(parameters("1.9.6", nodes=nodes), format="tree") / name
    with ClassicNode(tree, "1.9.6") as node:
        node.prepare()
        subject = node.run("openssl", "x509", "-noout", "-subject", "-in", f"{CERTS}/worker.pem")
        assert subject.stdout.endswith(f"/O=system:nodes/CN=system:node:{name[:52]}\n")
