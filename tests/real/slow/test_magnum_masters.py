"""A Magnum cluster's masters behind a load balancer, while a client keeps writing.

The tests follow each other.
"""

import pytest

from harness.magnum import PREFIX
from harness.magnum.tenant import NEW, OLD, in_magnum_23, template

MASTERS = [f"{PREFIX}-master-{index}" for index in range(3)]


@pytest.fixture(scope="module")
def tenant(heat, tmp_path_factory):
    cluster = {"template": template(OLD), "master_lb_enabled": True, "minions": 0}
    with in_magnum_23(heat, tmp_path_factory.mktemp("magnum"), **cluster) as tenant:
        yield tenant


@pytest.fixture(autouse=True)
def _writing(tenant):
    with tenant.writer() as writer:
        yield
        writer.wait_for_a_write()
        writer.assert_none_lost()
        print(f"{len(writer.failures)} writes failed, and {len(writer.acknowledged)} were stored")


def test_one_becomes_three(tenant):
    tenant.conductor.succeeds("resize", group="default-master", count=3)
    assert tenant.members() == MASTERS


def test_they_are_upgraded(tenant):
    tenant.conductor.succeeds("upgrade", template=template(NEW))
    assert tenant.versions() == dict.fromkeys(MASTERS, NEW)
    assert tenant.members() == MASTERS


def test_a_dead_one_is_replaced(tenant):
    tenant.bed.nodes[MASTERS[0]].stop()
    tenant.conductor.succeeds("resize", group="default-master", count=3, remove=MASTERS[:1])
    assert sorted(tenant.versions()) == tenant.members() == MASTERS


def test_three_become_one(tenant):
    tenant.conductor.succeeds("resize", group="default-master", count=1)
    assert list(tenant.versions()) == tenant.members() == MASTERS[:1]
