"""The first process of a node: does an initramfs's work, then becomes systemd."""

import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

from harness import machine, mounts
from harness.bed import cgroups
from harness.supervisor import supervise

NETWORK_IS_UP = signal.SIGUSR1
# An overlay cannot hold a runtime's overlays, and the kubelet wants a real device.
PLAIN_FOLDERS = ("var/lib/containerd", "var/lib/docker", "var/lib/rkt", "var/lib/kubelet")
NETWORKD_UNITS = {
    "systemd-networkd.service": "multi-user.target",
    "systemd-networkd-wait-online.service": "network-online.target",
}


def prepare(spec: dict[str, Any], groups: dict[str, Path]) -> None:
    disk = Path(spec["disk"])
    socket.sethostname(spec["dhcp_hostname"] or "localhost")
    root = mounts.system_root(spec["layers"], disk)
    for name in PLAIN_FOLDERS:
        (disk / "plain" / name).mkdir(parents=True, exist_ok=True)
        mounts.bind(disk / "plain" / name, root / name)
    mounts.bind(disk / "console.log", root / "dev/console")
    # The kernel is shared, and its own would hide a node's reboot.
    (disk / "boot_id").write_text(f"{uuid.uuid4()}\n")
    mounts.bind(disk / "boot_id", root / "proc/sys/kernel/random/boot_id", read_only=True)
    cgroups.mount_all(groups, root)
    if spec["config_at"]:
        mounts.bind(disk / "config", root / spec["config_at"].lstrip("/"), read_only=True)
    if spec["networkd"]:
        for unit, target in NETWORKD_UNITS.items():
            wants = root / f"run/systemd/system/{target}.wants"
            wants.mkdir(parents=True)
            (wants / unit).symlink_to(f"/usr/lib/systemd/system/{unit}")
    mounts.pivot(root)
    mounts.change(Path("/"), mounts.SHARED | mounts.RECURSIVE)
    signal.pthread_sigmask(signal.SIG_BLOCK, [NETWORK_IS_UP])


def boot() -> None:
    signal.sigwait([NETWORK_IS_UP])
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [NETWORK_IS_UP])
    env = {"PATH": machine.SYSTEM_PATH, "container": "kubekiln"}
    if Path("/run/config.ign").exists():
        ignition = ["unshare", "--mount", "/usr/libexec/run-ignition", "/run/config.ign"]
        if subprocess.run(ignition, env=env).returncode != 0:
            return
    machine_wide = "-sys_time,-sys_module,-sys_rawio,-sys_boot,-syslog,-audit_control"
    systemd = ["/usr/lib/systemd/systemd"]
    if not cgroups.is_v2():
        # systemd 257 runs on cgroup v1 only when it is told to.
        systemd.append("SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1")
    os.execve("/usr/bin/setpriv", ["setpriv", f"--bounding-set={machine_wide}", *systemd], env)


def main() -> None:
    spec = json.loads(sys.argv[1])
    groups, name = cgroups.hierarchies(), f"kubekiln-{os.getpid()}-{os.urandom(4).hex()}"
    try:
        supervise(lambda: prepare(spec, groups), boot, before=lambda: cgroups.enter(groups, name))
    finally:
        cgroups.remove(groups, name)


if __name__ == "__main__":
    main()
