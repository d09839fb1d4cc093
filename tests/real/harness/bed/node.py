"""One machine of the bed."""

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import consumers, machine
from harness.bed import addresses
from harness.bed.site import Site
from harness.process import Arg, Result, run, tail, wait_until
from harness.supervisor import Namespaces

# A new network namespace may inherit these. The config has to turn them on.
OFF_AT_BOOT = (
    "net.ipv4.ip_forward",
    "net.ipv6.conf.all.forwarding",
    "net.bridge.bridge-nf-call-iptables",
    "net.bridge.bridge-nf-call-ip6tables",
)
SHELL_ENV = {"PATH": f"{machine.SYSTEM_PATH}:/opt/bin", "HOME": "/root", **machine.THRIFTY_GO}


@dataclass
class Node:
    """Made by `Bed.boot`. `name` labels logs; the node itself never learns it."""

    name: str
    disk: Path
    site: Site
    ip: str | None
    mac: str
    dhcp_hostname: str | None
    layers: Sequence[Path]
    _provisioned: bool = field(default=False, init=False)
    _namespaces: Namespaces | None = field(default=None, init=False)
    _port: str | None = field(default=None, init=False)

    @property
    def running(self) -> bool:
        return self._namespaces is not None and self._namespaces.path("/usr").exists()

    @property
    def has_shut_down(self) -> bool:
        """By itself, as after `systemctl reboot`. It stays down until `reboot` is called."""
        namespaces = self._namespaces
        return self._provisioned and namespaces is not None and not namespaces.path("/usr").exists()

    def set_config(self, config: consumers.Config) -> None:
        """Replaces the user data. A cloud-config takes effect at the next boot."""
        (self.disk / "config").write_bytes(consumers.read(config))

    def start(self) -> None:
        """Returns once systemd answers, which is before the config's units have run."""
        assert self._namespaces is None, f"{self.name} has been started"
        config_at: str | None = "/run/user-data"
        if (self.disk / "config").read_bytes().lstrip().startswith(b"{"):
            config_at = None if self._provisioned else "/run/config.ign"
        spec = {
            "disk": self.disk,
            "layers": self.layers,
            "config_at": config_at,
            "dhcp_hostname": self.dhcp_hostname,
            "networkd": self.ip is None,
        }
        log = self.disk / "boot.log"
        (self.disk / "console.log").touch()
        self._namespaces = namespaces = Namespaces("harness.bed.node_init", spec, log)
        self._connect(namespaces)
        os.kill(namespaces.pid, signal.SIGUSR1)
        systemd = namespaces.path("/run/systemd/private")
        wait_until(f"{self.name} to boot", lambda: not self.running or systemd.exists(), 120, 0.1)
        assert self.running, f"{self.name} did not boot:\n{consumers.errors_in(log.read_text())}"
        self._provisioned = True

    def _connect(self, namespaces: Namespaces) -> None:
        self._port = self.site.plug_in(namespaces.pid, self.mac)
        namespaces.sysctl(dict.fromkeys(OFF_AT_BOOT, 0))
        commands = ["link set lo up"]
        if self.ip:
            commands += [
                f"address add {self.ip}/{addresses.PREFIX} dev eth0",
                "link set eth0 up",
                f"route add default via {addresses.SITE}",
            ]
        if self.ip and self.site.dual_stack:
            commands += [
                f"address add {addresses.ipv6_for(self.ip)}/{addresses.PREFIX6} dev eth0 nodad",
                f"route add default via {addresses.SITE6}",
            ]
        namespaces.ip(*commands)

    def stop(self) -> None:
        """Cuts the power. The disk keeps all that was written."""
        # From here on it has not shut down by itself, for which the firmware would start it again.
        namespaces, self._namespaces = self._namespaces, None
        if self._port:
            self.site.unplug(self._port)
            self._port = None
        if namespaces:
            namespaces.close()

    def reboot(self) -> None:
        self.stop()
        self.start()

    def run(self, *argv: Arg, check: bool = True, stdin: str = "", timeout: float = 120) -> Result:
        """Runs a command as root, as over SSH."""
        return run(self.command(*argv), check=check, stdin=stdin, timeout=timeout)

    def command(self, *argv: Arg) -> list[str]:
        """What runs a command on the node, for as long as it does not reboot."""
        assert self._namespaces, f"{self.name} is stopped"
        return self._namespaces.command(argv, SHELL_ENV)

    def path(self, inside: str) -> Path:
        """A file as the running node sees it."""
        assert self._namespaces, f"{self.name} is stopped"
        return self._namespaces.path(inside)

    def read(self, path: str) -> str:
        return self.run("cat", path).stdout

    def journal(self, unit: str) -> str:
        return self.run("journalctl", "--boot", "--output=cat", f"--unit={unit}").stdout

    def wait_for_unit(self, unit: str, state: str = "active", timeout: float = 120) -> None:
        def reached() -> bool:
            actual = self.run("systemctl", "is-active", unit, check=False).stdout.strip()
            assert actual == state, actual
            return True

        wait_until(f"{unit} on {self.name} to be {state}", reached, timeout)

    def assert_guards_metadata(self) -> None:
        """From before its kubelet started. The rule is only listed, and nothing is sent there."""
        rule = "-A PREROUTING -d 169.254.169.254/32 -p tcp -m tcp --dport 80 -j DROP"
        assert self.run("iptables", "-t", "raw", "-S").stdout.splitlines().count(rule) == 1
        lines = self.run("journalctl", "--boot", "--output=cat", "_PID=1").stdout
        assert 0 < lines.find("Finished kubekiln-metadata-guard") < lines.find("Started kubelet.")

    def diagnostics(self) -> str:
        sections = {}
        if self.running:
            try:
                sections.update(self._journals())
            except (AssertionError, subprocess.TimeoutExpired) as error:
                sections["journal"] = f"unreadable: {error}"
        elif self._namespaces:
            sections["died"] = consumers.errors_in((self.disk / "boot.log").read_text())
            sections["console"] = tail((self.disk / "console.log").read_text(errors="replace"))
        else:
            sections["stopped"] = ""
        for container in sorted(self.disk.glob("upper/var/log/pods/*/*")):
            # The last two runs: after a crash, the earlier one has the reason.
            for log in sorted(container.glob("*.log"), key=lambda log: int(log.stem))[-2:]:
                pod = container.parent.name.rpartition("_")[0]
                # Docker keeps the logs itself, and the kubelet links to them.
                file = Path(f"{self.disk}/plain{log.readlink()}") if log.is_symlink() else log
                text = file.read_text(errors="replace") if file.exists() else ""
                text = re.sub(r"(?m)^\S+ std\w+ \w ", "", text)
                sections[f"{pod}/{container.name}/{log.name}"] = tail(text, 12)
        return "\n".join(f"--- {self.name}: {title}\n{text}" for title, text in sections.items())

    def _journals(self) -> dict[str, str]:
        def output(*argv: str) -> str:
            return self.run(*argv, timeout=20).stdout

        # These two would drown out the scripts, whose few lines matter most.
        noisy = ("kubelet", "containerd")
        lines = output("journalctl", "--boot", "--no-hostname").splitlines()
        rest = [
            line
            for line in lines
            if not any(f" {name}[" in line for name in (*noisy, "kubelet-wrapper"))
            and ".mount: Deactivated" not in line
            and not any(word in line for word in ("kubepods", "cri-containerd", "run-containerd"))
        ]
        return {
            "failed units": output("systemctl", "--failed", "--no-legend"),
            "waiting jobs": output("systemctl", "list-jobs", "--no-legend"),
            "journal": tail("\n".join(rest), 60),
            **{name: tail(self.journal(f"{name}.service"), 20) for name in noisy},
        }
