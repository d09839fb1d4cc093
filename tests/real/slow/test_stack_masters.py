"""A stack is run with kubekiln's commands alone. Its servers boot in the bed from Heat's user data.

The tests follow each other, while a client keeps writing.
"""

import json
from dataclasses import replace

import pytest

from harness import openssh
from harness.bed import Bed, bed_parameters
from harness.bed.firmware import firmware
from harness.bed.heat_mock import heat_api
from harness.bed.nova import Nova
from harness.heat import BED_CLOUD, HeatRefused
from harness.heat_faults import Faults
from harness.kubekiln import Kubekiln
from harness.openstack_api import OpenStackApi
from harness.process import wait_until
from harness.writer import Writer

MASTERS = [f"kubernetes-master-{index}" for index in range(3)]
MINIONS = [f"kubernetes-minion-{index}" for index in range(2)]
ADDRESSES = [f"10.77.0.{last}" for last in (30, 31, 32)]
PINNED = {f"master_ports.{index}.port": address for index, address in enumerate(ADDRESSES)}


class Stack:
    def __init__(self, heat, bed, folder):
        self.bed, self.kubekiln, signals = bed, Kubekiln(folder), []
        self.ssh = openssh.Client(bed.site, folder / "ssh")
        self.parameters = {
            "format": "heat",
            "kube_version": "v1.34.3",
            "fixed_network_cidr": "10.77.0.0/24",
            "ssh_authorized_keys": [self.ssh.public_key],
            "floating_ip_enabled": False,
            "master_lb_enabled": True,
            "number_of_minions": 0,
        }
        heat.begin(cloud=replace(BED_CLOUD, pinned=PINNED))
        bed.site.serve(heat_api(signals, MASTERS + MINIONS, None), 8004)
        bed.load_balancer(ADDRESSES, BED_CLOUD.first_vip)
        self.api = OpenStackApi(heat, bed.site)
        Nova(heat, bed, self.ssh, signals)
        access = {"kube_version": "v1.34.3", "api_address": BED_CLOUD.first_vip}
        self.kubeconfig = self.kubekiln.kubeconfig(access)
        self.kubectl = bed.kubectl(self.kubeconfig)

    def run(self, command, *options, status=0):
        files = self.kubekiln.params(bed_parameters(), self.parameters)
        reach = (*self.api.options, "--ssh", self.ssh.command)
        argv, env = (self.kubekiln.binary, command, *files, *reach, *options), self.ssh.env
        result = self.bed.site.run(*argv, env={**env, **self.api.env}, check=False, timeout=2400)
        print(f"$ kubekiln {command} {options}\n{result.stdout}{result.stderr}")
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def nodes(self):
        return sorted(it["metadata"]["name"] for it in self.kubectl.get("nodes")["items"])

    def wait_until_well(self):
        def is_well():
            return self.run("status", status=None).returncode == 0

        wait_until("`status` to find nothing", is_well, 300, interval=3)


@pytest.fixture(scope="module")
def stack(heat, tmp_path_factory):
    with Bed(layers=openssh.layers()) as bed, firmware(bed):
        stack = Stack(heat, bed, tmp_path_factory.mktemp("stack"))
        stack.run("apply", "--yes")
        yield stack


@pytest.fixture(scope="module")
def writer(stack):
    with Writer(stack.bed.site, stack.kubeconfig, stack.kubectl) as writer:
        yield writer


def test_one_master_becomes_three(stack, writer):
    stack.parameters["number_of_masters"] = 3
    stack.run("apply", "--yes")
    assert stack.nodes() == MASTERS
    stack.wait_until_well()
    stack.run("apply", "--dry-run")
    writer.assert_none_lost()


def test_one_of_three_masters_gets_another_flavor(stack, writer, heat):
    def masters():
        servers = [heat.resources()[f"kube_masters.{index}.kube-master"] for index in range(3)]
        return [(server.id, server.properties["flavor"]) for server in servers]

    before = masters()
    stack.parameters["master_flavor"] = "m1.large"
    stack.run("replace", "--node", MASTERS[0], "--yes")

    after = masters()
    assert after[1:] == before[1:] and after[0][0] != before[0][0] and after[0][1] == "m1.large"
    stack.wait_until_well()
    members = json.loads(stack.run("status", "--report=json").stdout)["etcd"]["members"]
    assert sorted(it["name"] for it in members if not it["learner"]) == MASTERS
    writer.wait_for_a_write()
    writer.assert_none_lost()


def test_a_minion_is_drained_once_its_successor_is_there(stack, heat):
    stack.parameters["number_of_minions"] = 1
    stack.run("apply", "--yes")
    stack.kubectl.start_web_pod("unmanaged", MINIONS[0])
    stack.parameters["minions_to_remove"] = ["0"]
    assert "unmanaged" in stack.run("apply", "--yes", status=1).stderr
    assert stack.nodes() == MASTERS + MINIONS
    assert "unschedulable" not in stack.kubectl.get(f"node/{MINIONS[0]}")["spec"]

    stack.run("apply", "--yes", "--drain", "force")
    assert stack.nodes() == MASTERS + MINIONS[1:]
    assert "kube_minions.0.kube-minion" not in heat.resources()


def test_a_node_that_works_is_kept_after_a_failed_check(stack, heat):
    before = heat.resources()
    heat.set_faults(Faults(states={"kube_masters.1.kube-master": "SHUTOFF"}, are_played=True))
    with pytest.raises(HeatRefused, match="SHUTOFF"):
        heat.act("check")
    assert "CHECK_FAILED" in stack.run("status", status=1).stdout
    assert "as healthy again" in stack.run("apply", "--yes").stdout
    assert heat.resources() == before


def test_reboot_backup_and_restore_find_the_nodes_by_the_stack(stack, writer):
    stack.run("reboot", "--node", MINIONS[1], "--yes")
    writer.assert_none_lost()
    snapshot = stack.kubekiln.folder / "etcd.db"
    stack.run("backup", "--out", snapshot)
    stack.kubectl("create", "secret", "generic", "too-late")
    stack.run("restore", "--snapshot", snapshot, "--yes")
    gone = ("get", "secret", "too-late")
    wait_until("the old data", lambda: "NotFound" in stack.kubectl(*gone, check=False).stderr, 120)
