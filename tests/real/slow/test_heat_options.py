"""The options of `openstack stack update` that make Heat go back to other values."""

import pytest

from harness.heat_faults import Faults
from harness.kubekiln import Kubekiln
from harness.netns import Netns
from harness.openstack_api import OpenStackApi
from harness.stack_life import MASTER, Life


@pytest.fixture
def scaled(heat, tmp_path):
    """A stack that was rendered with one minion and scaled to two, and a way to update it."""
    life = Life(Kubekiln(tmp_path / "kubekiln"), heat, {"etcd_volume_size": 5})
    heat.set({"number_of_minions": "2"})
    with Netns() as netns:
        api = OpenStackApi(heat, netns)

        def update(*options):
            argv = (api.command, "stack", "update", "--existing", "--wait", *options, "demo")
            return netns.run(*argv, env=api.env, check=False, timeout=600)

        yield life, update


def test_a_cleared_count_deletes_no_minion(scaled):
    life, update = scaled
    before = life.ids()
    result = update("--clear-parameter", "number_of_minions")
    assert result.returncode != 0 and "scaled to 2" in result.stdout + result.stderr
    assert life.ids() == before


def test_a_rollback_deletes_only_what_its_update_made(scaled, heat):
    life, update = scaled
    before = life.ids()
    heat.set_faults(Faults(failing_nodes=["kube_minions.2.kube-minion"]))
    result = update("--rollback", "enabled", "--parameter", "number_of_minions=3")
    assert "ROLLBACK_COMPLETE" in result.stdout + result.stderr
    assert life.ids() == before


def test_a_rollback_replaces_no_marked_server(scaled, heat):
    life, update = scaled
    before = life.ids()
    heat.mark(MASTER)
    assert update("--rollback", "enabled").returncode != 0
    assert life.ids() == before
