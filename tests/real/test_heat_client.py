"""`apply --stack` and `replace` through the real `openstack` command and Heat's own API.

No node runs here, so ssh fails. The tests share a stack, and follow each other.
"""

import json

import pytest

from harness.heat_faults import Faults
from harness.kubekiln import Kubekiln
from harness.netns import Netns
from harness.openstack_api import OpenStackApi
from harness.stack_life import BASE, MASTER

VOLUME = "kube_masters.0.etcd_volume"
PASSWORD = "a-word-for-the-proxy"
SMALL = {
    "number_of_minions": 0,
    "etcd_volume_size": 10,
    "server_image": "old, with a comma",
    "http_proxy": f"http://user:{PASSWORD}@proxy.invalid",
}


@pytest.fixture(scope="module")
def api(heat):
    with Netns() as netns:
        heat.begin()
        api = OpenStackApi(heat, netns)
        api.netns = netns
        yield api


@pytest.fixture(scope="module")
def run(api, tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("client"))
    kubekiln.render(BASE, SMALL, format="heat")
    noted = kubekiln.folder / "arguments"
    # It notes each command line, and runs the real command.
    noting = f"""sh -c 'echo "$@" >>{noted}; exec {api.command} "$@"' -"""

    def run(command, *options, change=None, status=0, stack="demo"):
        files = kubekiln.params(BASE, SMALL, change or {})
        reach = ("--stack", stack, "--openstack", noting, "--ssh", "false")
        argv = (kubekiln.binary, command, *files, *reach, *options)
        result = api.netns.run(*argv, env=api.env, check=False, timeout=600)
        assert result.returncode == status, result.stdout + result.stderr
        assert PASSWORD not in result.stdout + result.stderr + noted.read_text()
        return result

    return run


def test_apply_creates_the_stack_also_after_a_failure(api, run, heat):
    heat.set_faults(Faults(over_quota=[VOLUME]))
    failed = run("apply", "--yes", status=1)
    assert "make the server kubernetes-master-0" in failed.stdout
    assert "Quota exceeded" in failed.stderr

    heat.set_faults(Faults())
    report = json.loads(run("apply", "--yes", "--report", "json").stdout)
    assert (report["stack"]["made"], report["stack"]["done"]) == (["kubernetes-master-0"], True)
    assert heat.resources()[MASTER].properties["image"] == SMALL["server_image"]


def test_a_login_a_busy_stack_and_another_cluster_change_nothing(api, run, heat):
    api.changes.clear()
    api.has_expired = True
    assert "login is wrong or has expired" in run("apply", "--yes", status=2).stderr
    api.has_expired = False

    heat.set_status("IN_PROGRESS")
    assert "is busy" in run("apply", "--yes", status=2).stderr
    heat.set_status("COMPLETE")

    other = run("apply", "--yes", change={"cluster_name": "other"}, status=2)
    assert "is of the cluster `kubernetes`" in other.stderr
    moved = run("apply", "--yes", change={"fixed_network_cidr": "10.0.8.0/24"}, status=2)
    assert "`fixed_network_cidr`: every server's port would be replaced" in moved.stderr
    assert "there is no stack `typo`" in run("status", stack="typo", status=2).stderr
    assert not api.changes


@pytest.mark.slow
def test_a_dead_master_keeps_its_volume_and_leaves_a_retired_image(api, run, heat):
    def openstack(*arguments):
        return api.netns.run(api.command, "stack", *arguments, "demo", env=api.env)

    openstack("update", "--existing", "--wait", "--tags=billing,ops")
    before = heat.resources()
    heat.mark("kube_masters.0")
    heat.set_faults(Faults(retired_images=[SMALL["server_image"]]))
    newer = {"server_image": "new", "master_flavor": "m1.large"}

    run("replace", "--node", "kubernetes-master-0", "--yes", change=newer)

    after = heat.resources()
    assert after[MASTER].id != before[MASTER].id and after[VOLUME].id == before[VOLUME].id
    assert [after[MASTER].properties[name] for name in ("image", "flavor")] == ["new", "m1.large"]
    assert set(json.loads(openstack("show", "--format=json").stdout)["tags"]) == {"billing", "ops"}

    # The stack keeps the templates that let `replace` do this, and they are safe too.
    calls = heat.set({"server_image": "newer", "master_flavor": "m1.tiny"}).calls
    assert not calls and heat.resources()[MASTER].properties["flavor"] == "m1.large"
