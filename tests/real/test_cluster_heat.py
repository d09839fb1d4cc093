"""A master and a minion boot from the user data that real Heat resolved, with each signer.

With the local signer the minion is a pool's, `apply --stack` takes both nodes and the
stack to the next minor, and the minion is replaced and removed.
With Magnum the minion is from a stack of 0.1.0, and `apply` brings it to today's files.
"""

import base64
import contextlib
import json
import random
from dataclasses import dataclass

import pytest

from harness import openssh, tools
from harness.bed import Bed, Kubectl, addresses, bed_parameters
from harness.bed.heat_mock import ROSTER, heat_api
from harness.bed.nova import Nova
from harness.classic import openstack
from harness.heat import BED_CLOUD, Server
from harness.kubekiln import Kubekiln, Layer
from harness.openstack_api import OpenStackApi
from harness.process import Result, wait_until
from harness.stacks import environments

NOVA_LIMIT = 65535  # Of the user data in base64.
HANDLE_TOKEN = "adomainusertoken"  # What the fake Keystone issues.
# A stack refuses the one word that coreos-cloudinit would replace.
PASSWORD = openstack.PARAMETERS["trustee_password"].replace("$private_ipv4", "")
OLD, NEW = "v1.33.4", "v1.34.3"
CERTS = "/srv/cluster/certs"
READER = "kube_masters.0.roster_reader"
RELEASED_STACK = tools.TESTS / "frozen/0.1.0/cluster/stack"
# Heat made these, or was given them when the stack was created.
SECRET_FILES = (
    "/etc/kubekiln/signal.env",
    "/etc/sysconfig/heat-params",
    "/etc/kubekiln/pki/service-account.key",
    "/etc/kubekiln/pki/encryption.key",
)


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    servers: list[Server]
    # What the mock of Heat's API was sent: the path, the token and the body.
    signals: list[tuple[str, str, dict]]
    kubekiln: Kubekiln
    layers: list[Layer]
    ssh: openssh.Client
    version: str
    # The servers that today's templates made.
    fresh: list[Server]
    # The names that the mock of Heat's API lists, as real Heat gave them.
    roster: list[str]
    # With Magnum, each node is of another stack.
    api: OpenStackApi | None

    def run(self, command: str, *options: str, check: bool = True) -> Result:
        files = self.kubekiln.params(*self.layers)
        argv = (self.kubekiln.binary, command, *files, "--ssh", self.ssh.command, *options)
        env = {**self.ssh.env, **(self.api.env if self.api else {})}
        return self.bed.site.run(*argv, check=check, env=env, timeout=1200)

    def apply(self, *options: str, check: bool = True) -> Result:
        is_whole = self.api and "--node" not in options
        reach = self.api.options if is_whole else ("--master", self.servers[0].ip)
        return self.run("apply", *reach, *options, check=check)

    def secrets(self) -> dict[tuple[str, str], str]:
        return {
            (name, path): node.read(path)
            for name, node in self.bed.nodes.items()
            for path in SECRET_FILES
            if node.path(path).exists()
        }


def magnums_values(authorities):
    moved = {
        name: openstack.PARAMETERS[name].replace("127.0.0.1", authorities.address)
        for name in ("auth_url", "magnum_url")
    }
    return {**openstack.PARAMETERS, **moved, "openstack_ca": authorities.openstack_ca}


def of_signer(signer, folder):
    """The version at stack creation, and the parameters. The bed lacks the rendered versions."""
    if signer == "magnum":
        return NEW, {"kube_version": "v1.34.0"}
    # This makes the master's user data packed.
    (folder / "blob").write_bytes(random.Random(1).randbytes(6 * 1024))
    return OLD, {
        "kube_version": "v1.33.0",
        "number_of_minions": 0,
        "floating_ip_enabled": False,
        "pools": {"web": {"count": 1}},
        "roles": {"master": {"files": {"/opt/blob": {"source": str(folder / "blob")}}}},
    }


def create(heat, kubekiln, out, values):
    files = environments(out) + kubekiln.params({"parameters": values})
    stack = heat.create(out / "kubecluster.yaml", files, cloud=BED_CLOUD)
    return sorted(stack.servers.values(), key=lambda server: server.name)


@pytest.fixture(scope="module", params=["local", pytest.param("magnum", marks=pytest.mark.slow)])
def cluster(request, tmp_path_factory, heat):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    version, own = of_signer(request.param, kubekiln.folder)
    authorities, values, signals = None, {"kube_version": version, "kube_certs_path": CERTS}, []
    with Bed([OLD, NEW], layers=openssh.layers()) as bed, contextlib.ExitStack() as cleanup:
        ssh = openssh.Client(bed.site, kubekiln.folder / "ssh")
        shared = {
            "format": "heat",
            "certificates": request.param,
            "fixed_network_cidr": "10.77.0.0/24",
            "ssh_authorized_keys": [ssh.public_key],
        }
        layers = [bed_parameters(), shared, own]
        out = kubekiln.render(*layers, format="heat")
        if request.param == "magnum":
            authorities = openstack.Authorities(kubekiln.folder, addresses.SITE)
            cleanup.callback(authorities.close)
            openstack.OpenStack(bed.site, authorities).password = PASSWORD
            values = {**values, **magnums_values(authorities), "trustee_password": PASSWORD}
        master, minion = fresh = create(heat, kubekiln, out, values)
        login = {} if authorities else json.loads(heat.attribute(READER, "signal"))
        roster = [entry["name"] for entry in heat.deployments(ROSTER, login.get("project_id", ""))]
        bed.site.serve(heat_api(signals, roster, login), 8004)
        if request.param == "magnum":
            fresh, (_, minion) = [master], create(heat, kubekiln, RELEASED_STACK, values)
        else:
            assert (out / "fragments/master/packed.ign").exists()
        servers = [master, minion]
        for server in servers:
            bed.boot(server.name, server.user_data, server.ip, dhcp_hostname=server.hostname)
        if authorities:
            url = f"https://{master.ip}:6443"
            kubectl = bed.kubectl(kubekiln.signed_kubeconfig(authorities.pem, url))
        else:
            access = {"kube_version": version, "api_address": master.ip}
            kubectl = bed.kubectl(kubekiln.kubeconfig(access))
        kubectl.wait_ready(f"node/{master.name}", f"node/{minion.name}", timeout=300)
        for node in bed.nodes.values():
            ssh.trust(node)
        api = None if authorities else OpenStackApi(heat, bed.site)
        yield Cluster(
            bed, kubectl, servers, signals, kubekiln, layers, ssh, version, fresh, roster, api
        )


def assert_runs(cluster, version):
    assert cluster.kubectl("get", "--raw=/version").stdout.count(f'"{version}') == 1
    for server in cluster.servers:
        status = cluster.kubectl.get(f"node/{server.name}")["status"]
        assert status["nodeInfo"]["kubeletVersion"].startswith(version)
        node = cluster.bed.nodes[server.name]
        assert "BEGIN CERTIFICATE" in node.read(f"{CERTS}/ca.pem")
        assert node.run("test", "-e", "/etc/kubernetes/ssl", check=False).returncode == 1


def test_the_user_data_fits_novas_limit(cluster):
    for server in cluster.servers:
        assert len(base64.b64encode(server.user_data.encode())) <= NOVA_LIMIT


def test_values_changed_at_creation_reach_the_nodes(cluster):
    assert_runs(cluster, cluster.version)


def test_each_node_signals_success_to_its_own_handle(cluster):
    wait_until("two signals", lambda: len(cluster.signals) >= 2, 180)
    signals = sorted(cluster.signals, key=lambda signal: signal[0].partition("/stacks/")[2])
    for (path, token, body), server in zip(signals, cluster.servers, strict=True):
        group = server.path.partition(".")[0]
        assert f"-{group}-" in path and path.endswith("/resources/wait_handle/signal")
        assert token == HANDLE_TOKEN
        assert body == {"status": "SUCCESS", "reason": f"{server.name}: healthy"}


def test_a_fresh_node_has_no_drift_until_a_file_is_changed(cluster):
    chosen = [option for server in cluster.fresh for option in ("--node", server.name)]
    for secrets in ([], ["--without-secrets"]):
        result = cluster.apply("--dry-run", *chosen, *secrets)
        assert f"no drift on {len(cluster.fresh)} node" in result.stderr

    cluster.bed.nodes[cluster.servers[0].name].run("rm", "/etc/bed/proxy-arp.conf")
    result = cluster.apply("--dry-run", *chosen, check=False)
    assert result.returncode == 1 and "/etc/bed/proxy-arp.conf" in result.stdout


@pytest.mark.slow
def test_apply_updates_the_nodes_and_keeps_what_heat_gave_them(cluster):
    before = cluster.secrets()
    cluster.layers.append({"kube_version": NEW})

    result = cluster.apply("--yes")

    assert_runs(cluster, NEW)
    assert "no drift on 2 nodes" in cluster.apply("--dry-run").stderr
    assert not cluster.kubectl.get(f"node/{cluster.servers[1].name}")["spec"].get("unschedulable")
    assert cluster.secrets() == before
    keys = [text.strip().splitlines() for (_, path), text in before.items() if "/pki/" in path]
    for secret in (HANDLE_TOKEN, PASSWORD, *(lines[len(lines) // 2] for lines in keys)):
        assert secret not in result.stdout + result.stderr
    for node in cluster.bed.nodes.values():
        assert node.run("systemctl", "is-active", "kubekiln-signal", check=False).returncode != 0
    assert len(cluster.signals) == 2


def test_the_node_of_a_deleted_server_goes_and_no_other(cluster):
    kubectl, master = cluster.kubectl, cluster.bed.nodes[cluster.servers[0].name]
    names = [server.name for server in cluster.servers]
    assert sorted(cluster.roster) == names
    silent = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    for name in ("deleted", "only-down", "from-elsewhere"):
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": silent}
        kubectl("create", "--filename=-", stdin=json.dumps(node))

    def nodes_after_a_look():
        master.run("systemctl", "start", "kubekiln-roster.service")
        return {node["metadata"]["name"] for node in kubectl.get("nodes")["items"]}

    cluster.roster += ["deleted", "only-down"]
    master.run("systemctl", "stop", "kubekiln-roster.timer", "kubekiln-roster.service")
    assert nodes_after_a_look() == {*names, "deleted", "only-down", "from-elsewhere"}
    # The minion that still reports stays too.
    cluster.roster[:] = [names[0], "only-down"]
    assert nodes_after_a_look() == {*names, "only-down", "from-elsewhere"}
    kubectl("delete", "nodes", "only-down", "from-elsewhere")


def test_a_pod_reaches_a_service_by_name(cluster):
    kubectl, (master, minion) = cluster.kubectl, cluster.servers
    kubectl.start_web_pod("near", minion.name)
    kubectl.start_web_pod("far", master.name)
    kubectl("expose", "pod", "far", "--port=80", "--target-port=8080")
    kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_a_rule_keeps_pods_from_the_metadata_service(cluster):
    for node in cluster.bed.nodes.values():
        node.assert_guards_metadata()


@pytest.mark.parametrize("cluster", ["local"], indirect=True)
@pytest.mark.slow
def test_a_minion_gets_a_new_server_and_then_leaves_the_stack(cluster, heat):
    stack, (master, minion) = cluster.api.options, cluster.servers
    Nova(heat, cluster.bed, cluster.ssh, cluster.signals)
    cluster.kubectl("delete", "pod", "near", "--ignore-not-found", "--grace-period=1")
    cluster.layers.append({"kube_version": NEW, "pools": {"web": {"flavor": "m1.large"}}})
    old = cluster.kubectl.get(f"node/{minion.name}")["metadata"]["uid"]

    refusal = cluster.run("replace", *stack, "--node", master.name, "--yes", check=False)
    assert refusal.returncode == 2 and "its data is on the server's own disk" in refusal.stderr
    cluster.run("replace", *stack, "--node", minion.name, "--yes")

    node = cluster.kubectl.get(f"node/{minion.name}")
    assert node["metadata"]["uid"] != old and not node["spec"].get("unschedulable")
    assert heat.resources()[minion.path].properties["flavor"] == "m1.large"
    report = json.loads(cluster.run("status", *stack, "--report=json", check=False).stdout)
    assert {it["name"]: it["ready"] for it in report["nodes"]} == {
        master.name: True,
        minion.name: True,
    }

    cluster.run("remove", *stack, "--node", minion.name, "--yes")
    assert minion.path not in heat.resources()
    assert [it["metadata"]["name"] for it in cluster.kubectl.get("nodes")["items"]] == [master.name]
