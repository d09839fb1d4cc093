"""How a master tells runs of `apply` whose turn it is."""

import time

import pytest

from harness import tools
from harness.netns import Netns, wait_until

PARTS = tools.TESTS.parent / "templates"
QUERIES = (PARTS / "script/common.sh").read_text() + (PARTS / "commands/queries.sh").read_text()
FREE, RESERVED, UPDATING = "", "#kubekiln reserved\n", "#kubekiln updating\n"


@pytest.fixture
def master():
    with Netns() as host:
        yield host


def ask(master, run, seconds, system="running"):
    bash = tools.container_linux_programs() / "bash"
    script = f"systemctl() {{ echo {system}; }}\n{QUERIES}\ntells_facts=yes turn {run} {seconds}"
    return master.run(bash, "-s", stdin=script).stdout


def test_a_reservation_holds_until_its_own_run_releases_it(master):
    assert ask(master, "1", "600") == FREE
    assert ask(master, "2", "600") == RESERVED
    assert ask(master, "1", "600") == FREE
    ask(master, "2", "0")
    assert ask(master, "2", "600") == RESERVED
    ask(master, "1", "0")
    assert ask(master, "2", "600") == FREE


def test_the_reservation_of_a_killed_run_ends_by_itself(master):
    assert ask(master, "1", "1") == FREE
    time.sleep(1.1)
    assert ask(master, "2", "600") == FREE


def test_a_running_script_or_a_reboot_keeps_every_run_waiting(master):
    master.run("mkdir", "-p", "/etc/kubekiln")
    assert ask(master, "1", "600", system="stopping") == UPDATING
    script = master.spawn("flock", "/etc/kubekiln", "sh", "-c", "echo locked; sleep 600")
    wait_until("the lock", lambda: "locked" in script.log())
    assert ask(master, "1", "600") == UPDATING
    script.stop()
    wait_until("the turn", lambda: ask(master, "1", "600") == FREE)
