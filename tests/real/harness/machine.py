"""What this machine can run. Each check raises Unavailable, which skips the test."""

import functools
import os
import platform
import shutil
import subprocess
from pathlib import Path

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Dozens of Go programs share a few cores here. With one thread each, they idle a quarter cheaper.
# Collecting garbage as often as usual would nearly double the time of each start.
THRIFTY_GO = {"GOMAXPROCS": "1", "GOGC": "400", "GOMEMLIMIT": "500MiB"}


class Unavailable(Exception):
    """The machine lacks something that the tests cannot install."""


def need_program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path=SYSTEM_PATH)
    if not found:
        raise Unavailable(f"needs {name}: install it")
    return found


def need_linux_amd64() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise Unavailable("needs Linux on x86-64")


def release() -> dict[str, str]:
    return platform.freedesktop_os_release()


@functools.cache
def is_real_root() -> bool:
    """The root of a user namespace that has one user is still an ordinary user to the machine."""
    users = Path("/proc/self/uid_map")
    return os.geteuid() == 0 and users.exists() and users.read_text().split()[2:] != ["1"]


def need_root(purpose: str = "") -> None:
    need_linux_amd64()
    if not is_real_root():
        raise Unavailable(f"needs root{purpose and ' '}{purpose}: use tests/run --sudo")
    need_namespaces()


def need_tap_devices() -> None:
    """QEMU's network cards are made of them."""
    need_namespaces()
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise Unavailable("needs access to /dev/net/tun: use tests/run --sudo")


@functools.cache
def need_namespaces() -> None:
    need_linux_amd64()
    if os.geteuid() != 0:
        raise Unavailable("needs user namespaces, which are not allowed here: use tests/run --sudo")
    need_program("nsenter")
    kinds = ("--mount", "--net", "--pid", "--uts", "--fork", "--mount-proc")
    if subprocess.run([need_program("unshare"), *kinds, "true"], capture_output=True).returncode:
        raise Unavailable("needs permission to create namespaces: make the container privileged")
