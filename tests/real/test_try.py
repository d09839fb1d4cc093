"""`kubekiln try` on the tests' own image, as an ordinary user: its machines, and what it leaves.

Kubernetes takes too long to emulate here. slow/test_try_cluster.py runs it.
"""

import signal

import pytest

from harness.laptop import FOLDER, HOME, SSH, Laptop, system_image
from harness.process import wait_until
from harness.vm import PATIENCE, vm_parameters

UP, DOWN = ("kubekiln", "try", "up"), ("kubekiln", "try", "down")
SMALL = ("--memory", "1024", "--cpus", "1")
MASKED = ("kubelet", "containerd", "kubekiln-download", "kubekiln-pull")
PRODUCTION = {
    "kube_version": "v1.34.3",
    "api_address": "10.77.0.5",
    "network": {"bond": {"interfaces": ["eno1", "eno2"]}, "vlan": 100},
    "files": {"/etc/motd": "ours\n", "/etc/agent/token": {"content": {"env": "NOT_SET"}}},
    "nodes": {"master-0": {"role": "master", "ip": "10.77.0.10", "mac": "52:54:00:00:00:10"}},
    "pools": {"storage": {"mounts": {"/var/lib/data": "/dev/sdb"}}},
    "units": {f"{name}.service": {"mask": True} for name in MASKED},
}
QEMU = "qemu-system-x86"


@pytest.fixture
def laptop():
    with Laptop() as laptop:
        laptop.user("qemu-img", "create", "-q", "-f", "qcow2", "blank.img", "1M")
        yield laptop


def up(laptop, *options, image="blank.img"):
    """The command. Machines with the blank image run, and never boot."""
    return (*UP, *laptop.params(vm_parameters(), PRODUCTION), "--image", image, *SMALL, *options)


def assert_nothing_is_left(laptop):
    wait_until("the last process to end", lambda: laptop.processes() == {}, 30)
    assert laptop.files() == [f"{HOME}/blank.img"]


def machines(laptop):
    return sorted(pid for pid, name in laptop.processes().items() if name == QEMU)


@pytest.mark.parametrize(
    ("os", "waits"),
    [("flatcar", False), pytest.param("fedora-coreos", True, marks=pytest.mark.slow)],
)
def test_it_boots_the_nodes_own_files_and_says_why_they_are_not_ready(laptop, os, waits):
    command = up(laptop, "--set", f"os={os}", image=system_image(os))
    said = laptop.user(*command, "--no-wait")
    assert "name hardware: network, pools.storage.mounts./var/lib/data.device" in said.stderr
    assert f"--ssh '{SSH}'" in said.stdout
    for node in ("master-0", "storage"):
        wait_until(node, lambda node=node: laptop.ssh(node, "true"), PATIENCE, interval=5)
        assert laptop.ssh(node, "cat /etc/motd /etc/hostname").stdout == f"ours\n{node}\n"
        assert laptop.ssh(node, "test -e /etc/agent/token", check=False).returncode == 1

    mounted = "findmnt -no SOURCE /var/lib/data"
    assert (
        wait_until("the disk", lambda: laptop.ssh("storage", mounted), PATIENCE, 5).stdout
        == "/dev/vdb\n"
    )
    # The master, the load balancer that it stands in for, and the registry in their subnet.
    for address in ("10.77.0.10", "10.77.0.5"):
        laptop.ssh("storage", f"sudo ping -c1 -w60 {address}")
    laptop.ssh("storage", "curl -sS http://10.77.0.1:5000/v2/")
    assert "no such machine" in laptop.ssh("10.77.0.1", "true", check=False).stderr
    ours = [it for it in laptop.run("ss", "-Htlnp").stdout.splitlines() if QEMU in it]
    assert [line.split()[3].rpartition(":")[0] for line in ours] == ["127.0.0.1"] * 3

    if waits:
        running = machines(laptop)
        failed = laptop.user(*command, "--patience", "0", check=False)
        assert (failed.returncode, machines(laptop)) == (1, running)
        assert "the API does not answer" in failed.stderr
        assert "cannot be reached" not in failed.stderr
        assert "master-0/console.log:" in failed.stderr
        assert "storage has booted, and has not joined the cluster" in failed.stderr

    laptop.user(*DOWN)
    assert_nothing_is_left(laptop)


def interrupt(laptop, number):
    process = laptop.start(*up(laptop))
    wait_until("the machines", lambda: "started" in process.log(), 120)
    [pid] = [pid for pid, name in laptop.processes().items() if name == "kubekiln"]
    assert "another `kubekiln try` is at work" in laptop.user(*up(laptop), check=False).stderr
    laptop.user("kill", f"-{number}", str(pid))
    return process.wait(), process.log()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_removes_a_new_rehearsal(laptop, number):
    status, said = interrupt(laptop, number.value)
    assert status == 2 and "interrupted, so the rehearsal was removed" in said
    assert_nothing_is_left(laptop)


def test_after_a_kill_a_second_run_goes_on_with_the_same_machines(laptop):
    interrupt(laptop, signal.SIGKILL.value)
    first = machines(laptop)
    assert len(first) == 3
    assert "started" not in laptop.user(*up(laptop, "--no-wait")).stderr
    assert machines(laptop) == first

    refused = laptop.user(*up(laptop, "--no-wait", "--masters", "3"), check=False)
    assert "has other machines" in refused.stderr and machines(laptop) == first

    # As after a reboot of the laptop.
    kubeconfig = ("grep", "server:", f"{FOLDER}/kubeconfig")
    server = laptop.user(*kubeconfig).stdout
    laptop.user("kill", "-KILL", *map(str, first))
    wait_until("QEMU to end", lambda: not machines(laptop), 30)
    assert "started master-0, storage " in laptop.user(*up(laptop, "--no-wait")).stderr
    assert (len(machines(laptop)), laptop.user(*kubeconfig).stdout) == (3, server)
    laptop.user(*DOWN)
    assert_nothing_is_left(laptop)


@pytest.mark.parametrize("program", ["ssh-keygen", "qemu-img", "qemu-system-x86_64"])
@pytest.mark.parametrize("then", ["down", "up"])
def test_a_kill_at_any_step_is_cleared_up(laptop, program, then):
    killer = laptop.folder / "killer" / program
    killer.parent.mkdir(mode=0o755)
    kill = '[ "$1" = --version ] || kill -KILL $PPID'
    # On a busy computer, QEMU has not begun when the next command looks for it.
    delay = "sleep 2" if program.startswith(QEMU) else ":"
    killer.write_text(f'#!/bin/sh\n{kill}\n{delay}\nexec /usr/bin/{program} "$@"\n')
    killer.chmod(0o755)
    path = {"PATH": f"{killer.parent}:{laptop.env['PATH']}"}
    assert laptop.user(*up(laptop), env=path, check=False).returncode not in (0, 1, 2)
    if then == "up":
        laptop.user(*up(laptop, "--no-wait"))
        wait_until("three machines", lambda: len(machines(laptop)) == 3, 30)
    laptop.user(*DOWN)
    assert_nothing_is_left(laptop)


def test_a_machine_that_cannot_start_leaves_nothing(laptop):
    result = laptop.user("prlimit", f"--as={1 << 30}", *up(laptop), check=False)
    assert result.returncode == 2 and "QEMU did not start" in result.stderr
    assert_nothing_is_left(laptop)


def test_down_spares_other_files_and_a_process_with_an_old_number(laptop):
    laptop.user(*up(laptop, "--no-wait", "--per-pool", "0"))
    laptop.user("kill", "-KILL", *map(str, machines(laptop)))
    bystander = laptop.start("sleep", "600")
    [pid] = wait_until("it", lambda: [k for k, v in laptop.processes().items() if v == "sleep"], 30)
    laptop.user("tee", f"{FOLDER}/switch/qemu.pid", f"{FOLDER}/notes", stdin=f"{pid}\n")
    laptop.user(*DOWN)
    assert bystander.running
    assert laptop.user("ls", "-A", FOLDER).stdout == "notes\n"
