"""A master and a minion boot from the user data that real Heat resolved, with each signer."""

import base64
import contextlib
import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

import pytest

from harness.bed import Bed, Kubectl, addresses, bed_parameters
from harness.classic import openstack
from harness.heat import BED_CLOUD, Server
from harness.kubekiln import Kubekiln
from harness.process import run, wait_until
from harness.stacks import environments

NOVA_LIMIT = 65535  # Of the user data in base64.
HANDLE_TOKEN = "adomainusertoken"  # What the fake Keystone issues.
# A stack refuses the one word that coreos-cloudinit would replace.
PASSWORD = openstack.PARAMETERS["trustee_password"].replace("$private_ipv4", "")
# The bed has no such release, so a node that kept this version would not boot.
RENDERED = {"kube_version": "v1.34.0", "fixed_network_cidr": "10.77.0.0/24"}
AT_CREATION = {"kube_version": "v1.34.3", "kube_certs_path": "/srv/cluster/certs"}


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    servers: list[Server]
    # What the mock of Heat's API was sent: the path, the token and the body.
    signals: list[tuple[str, str, dict]]


def signal_handler(signals):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            signals.append((self.path, self.headers["X-Auth-Token"], body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *args):
            pass

    return Handler


def magnums_values(authorities):
    moved = {
        name: openstack.PARAMETERS[name].replace("127.0.0.1", authorities.address)
        for name in ("auth_url", "magnum_url")
    }
    return {**openstack.PARAMETERS, **moved, "openstack_ca": authorities.openstack_ca}


def magnums_kubeconfig(kubekiln, authorities, address):
    """What the cluster's owner gets from `openstack coe cluster config`."""
    key, certificate, ca = (kubekiln.folder / name for name in ("key", "certificate", "ca"))
    new = ("-new", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=admin")
    request = run(["openssl", "req", *new, "-keyout", key]).stdout
    certificate.write_text(authorities.pem("kubernetes", request))
    ca.write_text(authorities.pem("kubernetes"))
    server = {"server": f"https://{address}:6443", "certificate-authority": str(ca)}
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    config = {
        "clusters": [{"name": "a", "cluster": server}],
        "users": [{"name": "a", "user": user}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
    return kubekiln.params(config)[0]


@pytest.fixture(scope="module", params=["local", "magnum"])
def cluster(request, tmp_path_factory, heat):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    signer = {"certificates": request.param, "kubelet_serving_certificates": True}
    if request.param == "local":
        # With this signer, verified kubelets pin the folder.
        signer["kube_certs_path"] = AT_CREATION["kube_certs_path"]
    layers = (bed_parameters(), RENDERED, signer)
    out = kubekiln.render(*layers, format="heat")
    authorities, values, signals = None, AT_CREATION, []
    with Bed() as bed, contextlib.ExitStack() as cleanup:
        bed.site.serve(signal_handler(signals), 8004)
        if request.param == "magnum":
            authorities = openstack.Authorities(kubekiln.folder, addresses.SITE)
            cleanup.callback(authorities.close)
            openstack.OpenStack(bed.site, authorities).password = PASSWORD
            values = {**values, **magnums_values(authorities), "trustee_password": PASSWORD}
        files = environments(out) + kubekiln.params({"parameters": values})
        stack = heat.create(out / "kubecluster.yaml", files, cloud=BED_CLOUD)
        master, minion = servers = sorted(stack.servers.values(), key=lambda server: server.name)
        for server in servers:
            bed.boot(server.name, server.user_data, server.ip, dhcp_hostname=server.hostname)
        if authorities:
            kubectl = bed.kubectl(magnums_kubeconfig(kubekiln, authorities, master.ip))
        else:
            kubectl = bed.kubectl(kubekiln.kubeconfig(RENDERED, {"api_address": master.ip}))
        kubectl.wait_ready(f"node/{master.name}", f"node/{minion.name}", timeout=300)
        yield Cluster(bed, kubectl, servers, signals)


def test_the_user_data_fits_novas_limit(cluster):
    for server in cluster.servers:
        assert len(base64.b64encode(server.user_data.encode())) <= NOVA_LIMIT


def test_values_changed_at_creation_reach_the_nodes(cluster):
    assert cluster.kubectl("get", "--raw=/version").stdout.count('"v1.34.3') == 1
    for server in cluster.servers:
        status = cluster.kubectl.get(f"node/{server.name}")["status"]
        assert status["nodeInfo"]["kubeletVersion"].startswith("v1.34.3")
        node = cluster.bed.nodes[server.name]
        assert "BEGIN CERTIFICATE" in node.read("/srv/cluster/certs/ca.pem")
        assert node.run("test", "-e", "/etc/kubernetes/ssl", check=False).returncode == 1


def test_each_node_signals_success_to_its_own_handle(cluster):
    wait_until("two signals", lambda: len(cluster.signals) >= 2, 180)
    signals = sorted(cluster.signals, key=lambda signal: signal[0])
    for (path, token, body), server in zip(signals, cluster.servers, strict=True):
        group = server.path.partition(".")[0]
        assert f"-{group}-" in path and path.endswith("/resources/wait_handle/signal")
        assert token == HANDLE_TOKEN
        assert body == {"status": "SUCCESS", "reason": f"{server.name}: healthy"}


def test_a_pod_reaches_a_service_by_name(cluster):
    kubectl, (master, minion) = cluster.kubectl, cluster.servers
    kubectl.start_web_pod("near", minion.name)
    kubectl.start_web_pod("far", master.name)
    kubectl("expose", "pod", "far", "--port=80", "--target-port=8080")
    kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_a_rule_keeps_pods_from_the_metadata_service(cluster):
    # The rule is only listed. No test sends anything to that address.
    rule = "-A PREROUTING -d 169.254.169.254/32 -p tcp -m tcp --dport 80 -j DROP"
    for node in cluster.bed.nodes.values():
        assert rule in node.run("iptables", "-t", "raw", "-S", "PREROUTING").stdout.splitlines()
