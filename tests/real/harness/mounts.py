"""Mounts for a process that is already in a mount namespace of its own."""

import ctypes
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from harness import machine

READ_ONLY, REMOUNT, BIND, RECURSIVE = 1, 1 << 5, 1 << 12, 1 << 14
PRIVATE, SHARED = 1 << 18, 1 << 20
RESTRICTIONS = os.ST_NOSUID | getattr(os, "ST_NODEV", 0) | getattr(os, "ST_NOEXEC", 0)
DETACH = 2
PIVOT_ROOT_SYSCALL = 155  # On x86-64. glibc has no wrapper for it.

# kmsg is a second null device: the kubelet must open it, and the machine's log is not ours.
DEVICES = {
    "null": (1, 3),
    "kmsg": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
    "net/tun": (10, 200),
}
# Machine-wide settings that the kubelet changes unless it finds these values.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}

_libc = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *args: int | str | Path) -> None:
    raw = (ctypes.c_long(arg) if isinstance(arg, int) else os.fsencode(arg) for arg in args)
    if getattr(_libc, function)(*raw) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}{args}: {os.strerror(number)}")


def mount(kind: str, target: Path, options: str = "", flags: int = 0) -> None:
    target.mkdir(parents=True, exist_ok=True)
    libc("mount", kind, target, kind, flags, options)


def change(target: Path, flags: int) -> None:
    libc("mount", "none", target, "", flags, "")


def bind(source: Path, target: Path, *, read_only: bool = False) -> None:
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    elif not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    libc("mount", source, target, "", BIND | RECURSIVE, "")
    if read_only:
        # A user namespace may not drop the restrictions of the mount that it copies.
        change(target, REMOUNT | BIND | READ_ONLY | os.statvfs(target).f_flag & RESTRICTIONS)


def make_opaque(folder: Path) -> None:
    """In an overlay, this folder hides what the layers below have in it."""
    owner = "trusted" if machine.is_real_root() else "user"
    os.setxattr(folder, f"{owner}.overlay.opaque", b"y")


def overlay(layers: Sequence[str | Path], storage: Path, target: Path) -> None:
    """The first layer is the topmost. Writes land in `storage/upper`."""
    upper, work = storage / "upper", storage / "work"
    upper.mkdir(parents=True, exist_ok=True)
    work.mkdir(exist_ok=True)
    lower = ":".join(map(str, layers))
    marks = "" if machine.is_real_root() else ",userxattr"
    mount("overlay", target, f"lowerdir={lower},upperdir={upper},workdir={work}{marks}")


def kernel_views(root: Path, scratch: Path) -> None:
    """/proc and /sys, in which only this network namespace's settings can be changed."""
    sysctls = root / "proc/sys"
    mount("proc", root / "proc")
    bind(sysctls / "net", sysctls / "net")
    bind(sysctls, sysctls, read_only=True)
    for name, value in KUBELET_SYSCTLS.items():
        stand_in = scratch / "sysctls" / name
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        stand_in.write_text(f"{value}\n")
        if (sysctls / name).exists():
            bind(stand_in, sysctls / name)
    mount("sysfs", root / "sys", flags=READ_ONLY)


def devices(root: Path) -> None:
    dev = root / "dev"
    # A user namespace cannot make devices. It takes the machine's, before /dev may be covered.
    sources = {name: Path("/dev/null" if name == "kmsg" else f"/dev/{name}") for name in DEVICES}
    borrowed = {name: os.open(path, os.O_PATH) for name, path in sources.items() if path.exists()}
    mount("tmpfs", dev, "mode=755")
    (dev / "net").mkdir()
    for name, numbers in DEVICES.items():
        if machine.is_real_root():
            os.mknod(dev / name, stat.S_IFCHR, os.makedev(*numbers))
            (dev / name).chmod(0o666)
        elif name in borrowed:
            (dev / name).touch()
            libc("mount", f"/proc/self/fd/{borrowed[name]}", dev / name, "", BIND, "")
            os.close(borrowed[name])
    mount("devpts", dev / "pts", "newinstance,ptmxmode=666")
    mount("tmpfs", dev / "shm")
    (dev / "ptmx").symlink_to("pts/ptmx")
    (dev / "fd").symlink_to("/proc/self/fd")
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        (dev / name).symlink_to(f"/proc/self/fd/{number}")


def system_root(layers: Sequence[str | Path], scratch: Path) -> Path:
    """Assembles a root file system with a read-only /usr, ready for `pivot`."""
    root = scratch / "root"
    overlay(layers, scratch, root)
    bind(root / "usr", root / "usr", read_only=True)
    mount("tmpfs", root / "run", "mode=755")
    mount("tmpfs", root / "tmp")
    devices(root)
    kernel_views(root, scratch)
    return root


def pivot(root: Path) -> None:
    os.chdir(root)
    libc("syscall", PIVOT_ROOT_SYSCALL, ".", ".")
    libc("umount2", ".", DETACH)
    os.chdir("/")
