"""Runs inside the machine of test_bed_on_cgroup_v2.py: boots a master in the bed, and closes it.

Usage: bed_in_guest.py CONFIG KUBECONFIG CONTAINERD_ROOT. It prints what it saw, as JSON.
"""

import contextlib
import json
import sys
from pathlib import Path

from harness.bed import Bed, cgroups
from harness.process import wait_until

IP = "10.77.0.10"
TIMEOUT = 900


def main(config: Path, kubeconfig: Path, containerd_root: Path) -> None:
    [delegated] = cgroups.hierarchies().values()

    def groups() -> list[str]:
        return sorted(path.name for path in delegated.iterdir() if path.is_dir())

    with contextlib.redirect_stdout(sys.stderr), Bed() as bed:
        node = bed.boot("master-0", config, IP, containerd_root=containerd_root)
        wait_until("the API's port", lambda: bed.site.listening(IP, 6443), TIMEOUT, interval=2)
        ready = ("wait", "--for=condition=Ready", "--timeout=25s", "node/master-0")
        wait_until("the node", lambda: bed.kubectl(kubeconfig)(*ready), TIMEOUT, interval=5)
        seen = {
            "node's file system": node.run("stat", "-fc", "%T", "/sys/fs/cgroup").stdout.strip(),
            "pods' controllers": node.read("/sys/fs/cgroup/kubepods.slice/cgroup.controllers"),
            "groups while open": groups(),
        }
    json.dump({**seen, "groups when closed": groups()}, sys.stdout)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
