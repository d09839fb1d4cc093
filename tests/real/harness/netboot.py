"""Powers on a machine: real iPXE under QEMU, with dnsmasq for DHCP and nginx."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import tools
from harness.machine import need_tap_devices
from harness.netns import Netns
from harness.process import wait_until

SERVER = "10.78.0.1"
BASE_URL = f"http://{SERVER}"

NGINX_CONFIG = """\
daemon off;
master_process off;
user root root;
pid /run/nginx.pid;
events {{}}
http {{
  log_format short '$status $request_uri';
  access_log /run/access.log short;
  server {{
    listen {server}:80;
    root "{root}";
  }}
}}
"""
# The firmware says this when iPXE has given up.
GAVE_UP = "No bootable device"
TERMINAL_CODES = r"\x1b(c|\[[?\d;]*\w)|\x08 \x08"


@dataclass(frozen=True)
class Boot:
    requests: list[tuple[int, str]]  # The status and URI of each, in order.
    console: str

    @property
    def paths(self) -> list[str]:
        return [uri.partition("?")[0] for _, uri in self.requests]


def power_on(
    web_root: Path,
    entry: str,
    mac: str,
    until: str,
    timeout: float = 180,
    *,
    disk: bytes | None = None,
    idle_mac: str | None = None,
) -> Boot:
    """Serves `web_root` at BASE_URL, and boots the machine from the script `entry` in it.

    Ends when the machine requests a URI that matches the pattern `until`, or stops trying.
    No name resolves, so a kernel's URL has to be under BASE_URL. The file need not exist.
    `disk` is the start of its disk, and `idle_mac` is a second interface with no network.
    """
    web_root = web_root.resolve()
    need_tap_devices()
    with Netns(layers=[tools.utility_root()], share=[web_root]) as host:
        host.namespaces.ip(
            "tuntap add tap0 mode tap", f"address add {SERVER}/24 dev tap0", "link set tap0 up"
        )
        _serve(host, web_root, entry)
        more = ["-device", f"virtio-net-pci,mac={idle_mac},romfile="] if idle_mac else []
        if disk is not None:
            host.path("/run/disk").write_bytes(disk.ljust(1 << 20, b"\0"))
            more += ["-drive", "file=/run/disk,format=raw"]
        machine = host.spawn(
            "qemu-system-x86_64",
            *("-accel", "tcg", "-m", "256", "-nographic", "-no-reboot", "-boot", "n"),
            *("-device", "isa-debug-exit"),  # Lets a boot sector end the machine.
            *("-netdev", "tap,id=net,ifname=tap0,script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=net,mac={mac}"),
            *more,
        )

        def requests() -> list[tuple[int, str]]:
            lines = host.path("/run/access.log").read_text().splitlines()
            return [(int(status), uri) for status, uri in (line.split(" ", 1) for line in lines)]

        def finished() -> bool:
            reached = any(re.search(until, uri) for _, uri in requests())
            return reached or GAVE_UP in machine.log() or not machine.running

        wait_until(f"a request for {until}", finished, timeout, interval=0.2)
        assert requests(), "the machine asked for nothing"
        return Boot(requests(), re.sub(TERMINAL_CODES, "", machine.log()))


def _serve(host: Netns, web_root: Path, entry: str) -> None:
    # The root is only unpacked, so nothing has made these.
    host.path("/etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    host.path("/etc/group").write_text("root:x:0:\n")
    host.path("/run/nginx.conf").write_text(NGINX_CONFIG.format(server=SERVER, root=web_root))
    host.spawn("nginx", "-c", "/run/nginx.conf")
    host.spawn(
        "dnsmasq",
        *("--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--no-ping"),
        *("--user=root", "--group=root"),
        *("--interface=tap0", "--dhcp-range=10.78.0.100,10.78.0.200"),
        f"--dhcp-boot={BASE_URL}/{entry.lstrip('/')}",
    )
    wait_until("nginx", lambda: host.listening(SERVER, 80), 20, interval=0.1)
