"""One virtual machine."""

import contextlib
import json
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.netns import Netns
from harness.process import Arg, CommandFailed, Result, run, tail, wait_until
from harness.vm.agent import Agent
from harness.vm.hardware import Hardware, drive, qemu
from harness.vm.image import image

# Seconds for any one step. Emulation on a busy host is a hundred times slower than a server.
PATIENCE = 1200

KERNEL_ARGUMENTS = (
    *("root=LABEL=ROOT", "rw", "mount.usr=LABEL=USR", "mount.usrflags=ro", "fsck.mode=skip"),
    *("ignition.platform.id=qemu", "console=ttyS0", "quiet", "systemd.show_status=error"),
    # Whatever ends the boot also ends QEMU, so that no test waits for it.
    *("panic=-1", "rd.shell=0", "rd.emergency=poweroff"),
    # These only save time. The clock's rate follows from QEMU's -icount.
    *("mitigations=off", "cryptomgr.notests", "lsm=capability", "audit=0", "init_on_alloc=0"),
    *("no_timer_check", "tsc=reliable", "tsc_early_khz=1000000"),
)


class Machine:
    """Made by `Lab.boot`. `name` labels logs; the machine itself never learns it."""

    def __init__(
        self, name: str, folder: Path, site: Netns, os: str, config: Path, hardware: Hardware
    ) -> None:
        self.name = name
        self._folder, self._site, self._config, self._hardware = folder, site, config, hardware
        run(["cp", "--sparse=always", image() / f"{os}.img", folder / "root.img"])
        self._power_on(first_boot=True)

    def _power_on(self, *, first_boot: bool) -> None:
        folder, system = self._folder, image()
        kernel_arguments = [*KERNEL_ARGUMENTS, *self._hardware.kernel_arguments()]
        if first_boot:
            kernel_arguments.append("ignition.firstboot")
        (folder / "agent").unlink(missing_ok=True)
        self._qemu = self._site.spawn(
            *qemu(),
            *("-kernel", system / "kernel", "-initrd", system / "initramfs", "-no-reboot"),
            *("-append", " ".join(kernel_arguments)),
            *("-fw_cfg", f"name=opt/com.coreos/config,file={self._config}"),
            *drive("root", folder / "root.img"),
            *drive("usr", system / "usr.img", read_only=True),
            *self._hardware.qemu_arguments(),
            *("-serial", "stdio", "-qmp", f"unix:{folder}/monitor,server=on,wait=off"),
            *("-chardev", f"socket,id=agent,path={folder}/agent,server=on,wait=off"),
            *("-device", "virtio-serial-pci,max_ports=2"),
            *("-device", "virtserialport,chardev=agent"),
            name=f"{self.name}: console",
        )
        self._agent = wait_until(f"QEMU to start {self.name}", self._connect, PATIENCE, 0.1)

    def _connect(self) -> Agent | None:
        if not self._qemu.running:
            raise RuntimeError(f"QEMU has ended:\n{tail(self._qemu.log())}")
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return Agent(self._folder / "agent")
        return None

    def run(
        self, *argv: Arg, check: bool = True, stdin: str = "", timeout: float = PATIENCE
    ) -> Result:
        """Runs a command as root. During a boot, it first waits for the initramfs to end."""
        result = self._agent.run([str(arg) for arg in argv], stdin, timeout)
        if check and result.returncode != 0:
            raise CommandFailed(result)
        return result

    def read(self, path: str) -> str:
        return self.run("cat", path).stdout

    def ip(self, *args: str) -> Any:
        return json.loads(self.run("ip", "-json", "-details", *args).stdout)

    def failed_units(self) -> list[str]:
        listing = self.run("systemctl", "--failed", "--output=json").stdout
        return [one["unit"] for one in json.loads(listing)]

    def swaps(self) -> list[str]:
        return [line.split()[0] for line in self.read("/proc/swaps").splitlines()[1:]]

    def wait_for_boot(self) -> None:
        """Returns when every unit of the boot has started or failed."""

        def finished() -> bool:
            state = self.run("systemctl", "is-system-running", "--wait", check=False).stdout
            return state.strip() in ("running", "degraded")

        wait_until(f"{self.name} to boot", finished, PATIENCE, interval=5)

    def reboot(self) -> None:
        """Shuts down in order and starts again, as a boot loader would: with no first-boot flag."""
        with contextlib.suppress(ConnectionError):
            self.run("systemctl", "reboot")
        self.await_reboot()

    def await_reboot(self) -> None:
        """Starts it again once it has shut itself down."""
        self._qemu.wait(PATIENCE)
        assert "reboot: Restarting system" in self._qemu.log(), tail(self._qemu.log())
        self._agent.close()
        self._power_on(first_boot=False)

    def set_cable(self, card: str, *, plugged: bool) -> None:
        """`card` is a name such as eno1. The other end of the cable does not notice."""
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(PATIENCE)
            monitor.connect(str(self._folder / "monitor"))
            with monitor.makefile() as messages:
                replies = (one for one in map(json.loads, messages) if "id" in one)
                link = {"name": card, "up": plugged}
                for command, arguments in (("qmp_capabilities", {}), ("set_link", link)):
                    request = {"execute": command, "arguments": arguments, "id": command}
                    monitor.sendall(json.dumps(request).encode())
                    reply = next(replies)
                    assert "error" not in reply, reply

    def diagnostics(self) -> str:
        commands = {
            "failed units": "systemctl --failed --no-legend",
            "waiting jobs": "systemctl list-jobs --no-legend",
            "network": "ip -brief link; ip -brief address; ip route",
            "journal": "journalctl --boot --no-hostname --lines=80",
            "pods": "tail --lines=8 /var/log/pods/*/*/*.log",
        }
        sections = []
        for title, command in commands.items():
            try:
                text = self.run("sh", "-c", command, check=False, timeout=120).stdout
            except (OSError, subprocess.TimeoutExpired) as error:
                sections.append(f"--- {self.name}: does not answer: {error}")
                break
            sections.append(f"--- {self.name}: {title}\n{tail(text, 100)}")
        return "\n".join(sections)

    def close(self) -> None:
        """Cuts the power."""
        self._agent.close()
        self._qemu.stop()
