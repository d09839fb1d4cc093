"""A node's control groups: children of the test's own, so that the machine's limits still hold."""

import contextlib
import errno
import fcntl
import os
import re
import time
from pathlib import Path

from harness import machine, mounts

ROOT = Path("/sys/fs/cgroup")
# On cgroup v2 the tests' own processes move into this group, beside those of the nodes.
LEAF = "kubekiln-tests"
KUBELET_CONTROLLERS = {"cpu", "memory", "pids"}
HOW_TO_DELEGATE = "run `systemd-run --scope --property=Delegate=yes tests/run` as root"


def is_v2() -> bool:
    """Whether the machine has cgroup v2 alone, with no v1 hierarchy beside it."""
    return (ROOT / "cgroup.controllers").exists()


def _folder(controllers: str) -> str:
    return controllers.removeprefix("name=") or "unified"


def hierarchies() -> dict[str, Path]:
    """This process's group in each hierarchy, by the hierarchy's controllers."""
    if is_v2():
        return {"": _delegated_group()}
    found = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        path = ROOT / _folder(controllers) / group.lstrip("/")
        if path.is_dir():
            found[controllers] = path
    if "name=systemd" not in found or not os.access(found["name=systemd"], os.W_OK):
        raise machine.Unavailable("needs writable cgroup v1 hierarchies")
    return found


def _delegated_group() -> Path:
    """The group that systemd gave the tests, made ready to have nodes in it."""
    own = re.search(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    group = ROOT / (own[1] if own else "")
    if group.name == LEAF:
        group = group.parent
    # Any other group is systemd's to arrange, and may hold processes that are not the tests'.
    is_delegated = {"trusted.delegate", "user.delegate"} & set(os.listxattr(group))
    if not is_delegated or not os.access(group / "cgroup.subtree_control", os.W_OK):
        raise machine.Unavailable(f"needs a delegated cgroup: {HOW_TO_DELEGATE}")
    controllers = set((group / "cgroup.controllers").read_text().split())
    if missing := sorted(KUBELET_CONTROLLERS - controllers):
        raise machine.Unavailable(f"needs the cgroup controllers {missing}: {HOW_TO_DELEGATE}")
    # Several workers of one run can get here at once.
    with (group / "cgroup.controllers").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _hand_down(group, controllers)
    return group


def _hand_down(group: Path, controllers: set[str]) -> None:
    """Only a group with no processes of its own can give controllers to its children."""
    (group / LEAF).mkdir(exist_ok=True)
    for _ in range(100):
        for pid in (group / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                (group / LEAF / "cgroup.procs").write_text(pid)
        try:
            (group / "cgroup.subtree_control").write_text(" ".join(f"+{c}" for c in controllers))
            return
        except OSError as error:
            # A process may have forked before it was moved, or still be ending.
            if error.errno != errno.EBUSY:
                raise
        time.sleep(0.1)
    raise RuntimeError(f"could not move every process out of {group}")


def enter(parents: dict[str, Path], name: str) -> None:
    for parent in parents.values():
        group = parent / name
        group.mkdir()
        # On v1, a new cpuset has no processors or memory, and takes no process until it does.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if not is_v2() and (group / setting).exists():
                (group / setting).write_text((parent / setting).read_text())
        (group / "cgroup.procs").write_text("0")


def mount_all(parents: dict[str, Path], root: Path) -> None:
    """In a new cgroup namespace, these mounts show only the node's own groups."""
    top = root / ROOT.relative_to("/")
    if is_v2():
        mounts.mount("cgroup2", top)
        return
    mounts.mount("tmpfs", top, "mode=755")
    for controllers in parents:
        target = top / _folder(controllers)
        if not controllers:
            mounts.mount("cgroup2", target)
        elif controllers.startswith("name="):
            mounts.mount("cgroup", target, f"none,{controllers}")
        else:
            mounts.mount("cgroup", target, controllers)
        if "," in controllers:
            for controller in controllers.split(","):
                (top / controller).symlink_to(target.name)


def remove(parents: dict[str, Path], name: str) -> None:
    """A group can stay busy for a moment after its last process has gone."""
    deadline = time.monotonic() + 10
    for parent in parents.values():
        while (parent / name).exists() and time.monotonic() < deadline:
            for folder, _, _ in os.walk(parent / name, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
            time.sleep(0.01)
