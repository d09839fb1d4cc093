"""Checks, faults, repairs and scaling in real Heat, with plain `openstack stack` commands."""

import shutil
from functools import partial

import pytest

from harness.heat_faults import Faults
from harness.kubekiln import CHECKOUT
from harness.stack_life import MASTER, MINION, Life, refused, wander
from harness.stack_updates import review
from harness.stacks import environments

FROZEN = CHECKOUT / "tests" / "frozen"


@pytest.mark.slow
def test_new_templates_do_not_undo_scaling_and_a_stranger_removes_nobody(kubekiln, heat):
    life = Life(kubekiln, heat, {"pools": {"gpu": {"count": 1}}})
    heat.set({"number_of_minions": "3"})
    before = life.ids()

    assert "scaled to 3, and was rendered with 1" in refused(life.send)
    life.send({"ssh_allowed_cidr": "192.0.2.0/24"}, parameters={"number_of_minions": "3"})
    for stranger in ("7", before["pool_gpu.0.kube-minion"]):
        shrink = {"number_of_minions": "2", "minions_to_remove": stranger}
        assert f"has no minion {stranger}" in refused(partial(heat.set, shrink))
    assert life.ids() == before

    heat.set({"minions_to_remove": before[MINION]})
    assert life.lost(before) == {MINION}
    life.send({"number_of_minions": 2})
    life.send({"number_of_minions": 1})
    assert life.lost(before) == {MINION, "kube_minions.2.kube-minion"}


def test_no_check_or_mark_costs_a_server_or_a_volume(kubekiln, heat):
    life = Life(kubekiln, heat, {"etcd_volume_size": 10, "number_of_minions": 0})
    before = life.ids()
    heat.set_faults(Faults(states={MASTER: "SHUTOFF"}))
    assert "SHUTOFF" in refused(partial(heat.act, "check"))
    heat.set_faults(Faults())
    assert "replace is restricted" in refused(partial(heat.set, {}))
    heat.act("check")

    for path in ("kube_masters", "kube_masters.0", "kube_masters.0.etcd_volume", "master_ports.0"):
        heat.mark(path)
        assert "replace is restricted" in refused(partial(heat.set, {})), path
        heat.mark(path, is_unhealthy=False)
    heat.set({})
    heat.act("suspend")
    heat.act("resume")
    heat.set({"number_of_minions": "1"})
    assert life.lost(before) == set()

    life.renew("kubernetes-master-0")
    assert life.lost(before) == {MASTER}


def test_a_property_of_an_override_replaces_no_server(kubekiln, heat):
    life = Life(kubekiln, heat, {"number_of_minions": 0})
    before = life.ids()
    kubekiln.run("golden", "update", *kubekiln.params(*life.layers), "--dir=golden")
    (kubekiln.folder / "own/heat").mkdir(parents=True)
    (kubekiln.folder / "own/heat/kubenode.yaml").write_text(
        '{% extends "builtin/heat/kubenode.yaml" %}\n'
        "{% block server %}\n      diskConfig: AUTO\n{%- endblock %}\n"
    )
    assert review(kubekiln, "golden", [*life.layers, {"templates": "own"}])["verdict"] == "refused"
    assert "replace is restricted" in refused(partial(life.send, {"templates": "own"}))
    assert life.ids() == before


def test_a_node_that_signals_failure_is_recovered_in_one_update(kubekiln, heat):
    life = Life(kubekiln, heat, {"number_of_minions": 0})
    heat.set_faults(Faults(failing_nodes=[MINION]))
    assert "from the node" in refused(partial(heat.set, {"number_of_minions": "1"}))
    heat.set_faults(Faults())
    heat.set({"minions_to_remove": "0"})
    assert set(life.ids()) == {MASTER, "kube_minions.1.kube-minion"}


def test_the_servers_of_an_update_that_failed_are_guarded_and_can_be_named(kubekiln, heat):
    life = Life(kubekiln, heat, {"number_of_minions": 1})
    heat.set_faults(Faults(failing_nodes=["kube_minions.2.kube-minion"]))
    grown = {"number_of_minions": "2", "minions_to_remove": "0"}
    assert "from the node" in refused(partial(heat.set, grown))
    before = life.ids()

    assert "scaled to 2, and was rendered with 1" in refused(life.send)
    shrunk = {"number_of_minions": "1", "minions_to_remove": "7"}
    assert "has no minion 7" in refused(partial(heat.set, shrunk))
    assert life.ids() == before
    heat.set({**shrunk, "minions_to_remove": "2"})
    assert set(life.ids()) == {MASTER, "kube_minions.1.kube-minion"}


def test_masters_get_their_zones_in_turn_and_a_new_one_must_signal_itself(kubekiln, heat):
    zones = {"master_availability_zones": ["az1", "az2"], "availability_zone": "other"}
    life = Life(kubekiln, heat, {"number_of_masters": 3, "number_of_minions": 0, **zones})
    before, second = life.ids(), "kube_masters.1.kube-master"
    found = [heat.resources()[path].properties["availability_zone"] for path in sorted(before)]
    assert found == ["az1", "az2", "az1"]
    address = heat.resources()[second].attributes["first_address"]

    heat.set_faults(Faults(failing_nodes=[second]))
    assert "from the node" in refused(partial(life.renew, "kubernetes-master-1"))
    heat.set_faults(Faults())
    life.renew("kubernetes-master-1")
    assert life.lost(before) == {second}
    assert heat.resources()[second].attributes["first_address"] == address


@pytest.mark.parametrize(
    ("release", "name", "parameters"),
    [
        pytest.param("0.1.0", "flatcar", "heat.yaml", marks=pytest.mark.slow),
        ("0.2.0", "pools", "heat-pools.yaml"),
    ],
)
def test_a_stack_of_a_release_is_safe_after_one_update(kubekiln, heat, release, name, parameters):
    old = FROZEN / release / "stacks" / name
    shutil.copy(FROZEN / release / "params/secrets.yaml", kubekiln.folder)
    heat.create(old / "kubecluster.yaml", environments(old))
    life = Life(kubekiln, heat)
    life.layers, before = [FROZEN / release / "params" / parameters], life.ids()

    life.send()
    heat.mark(MASTER)
    assert "replace is restricted" in refused(partial(heat.set, {}))
    assert life.ids() == before


@pytest.mark.slow
def test_random_operations_delete_only_what_was_named_or_counted_out(kubekiln, heat):
    wander(kubekiln, heat, seed=1, steps=10)
