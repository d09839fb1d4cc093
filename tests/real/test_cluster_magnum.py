"""The servers of a cluster in Magnum 23 boot in the bed, from the user data of real Heat."""

import json

import pytest

from harness.magnum import PREFIX
from harness.magnum.tenant import NEW, OLD, in_magnum_23, template

MASTER, MINION = f"{PREFIX}-master-0", f"{PREFIX}-minion-0"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tenant(heat, tmp_path_factory):
    first = template(OLD, node_taints="team=a:PreferNoSchedule")
    with in_magnum_23(heat, tmp_path_factory.mktemp("magnum"), template=first) as tenant:
        yield tenant


def test_the_kubeconfig_from_magnums_signing_works(tenant):
    assert tenant.versions() == {MASTER: OLD, MINION: OLD}
    minion = tenant.kubectl.get(f"node/{MINION}")
    assert minion["metadata"]["labels"]["magnum.openstack.org/nodegroup"] == "default-worker"
    assert minion["spec"]["taints"] == [{"key": "team", "value": "a", "effect": "PreferNoSchedule"}]
    tenant.kubectl.start_web_pod("web", MINION)
    tenant.kubectl.wait_ready("pod/web")
    assert tenant.kubectl("exec", "web", "--", "hostname").stdout.strip() == "web"
    tenant.kubectl("delete", "pod", "web", "--grace-period=1")


def test_a_minion_holds_only_its_own_identity(tenant):
    node = tenant.bed.nodes[MINION]
    assert node.run("ls", "/etc/kubekiln/pki").stdout.split() == ["bootstrap-token", "ca.pem"]
    assert node.read("/etc/kubekiln/ticket").startswith(f"node:{MINION} - 10.77.0.")
    assert list(tenant.kubectl.get("cm/kubekiln-nodes", "-n", "kube-system")["data"]) == [MINION]
    (credential,) = tenant.conductor.openstack.credentials.values()
    assert credential["secret"] not in tenant.conductor.servers()["minion-0"].user_data


def test_an_upgrade_to_a_release_that_does_not_boot_is_undone(tenant):
    """The mirror lacks it."""
    cluster = tenant.conductor.run("upgrade", template=template("v1.34.99"))

    assert cluster["status"] == "UPDATE_FAILED" and "v1.34.99" in cluster["reason"]
    assert tenant.versions() == {MASTER: OLD, MINION: OLD}
    assert tenant.members() == [MASTER]
    tenant.conductor.succeeds("resize", count=1)


def test_an_upgrade_replaces_every_server_and_loses_nothing(tenant):
    conductor = tenant.conductor
    tenant.start_web()
    with tenant.writer() as writer:
        conductor.ask("upgrade", template=template(NEW))
        conductor.settle(until=lambda: MASTER not in tenant.bed.nodes)
        conductor.restart()
        conductor.succeeds("poll", pause=0)
        writer.wait_for_a_write()
        writer.assert_none_lost()

    assert tenant.versions() == {MASTER: NEW, f"{PREFIX}-minion-1": NEW}
    assert json.loads(tenant.kubectl("get", "--raw=/version").stdout)["minor"] == "34"
    assert tenant.members() == [MASTER]
    tenant.assert_web_runs()
