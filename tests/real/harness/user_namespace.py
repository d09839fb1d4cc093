"""Runs a command as the root of a new user namespace: python -m harness.user_namespace COMMAND...

There it may make the other namespaces, and is still only its own user to the machine. Where the
machine allows none, the command runs as it is, and the tests that need one are skipped.
"""

import contextlib
import ctypes
import os
import struct
import sys
from pathlib import Path

from harness import machine, mounts
from harness.debian import mirror

NEW_USER = 0x10000000
SET_SECCOMP, FILTER_MODE = 22, 2
# On x86-64: the four forms of chown, then setuid, setgid and their kin.
OWNER_CALLS = (92, 93, 94, 260, 105, 106, 113, 114, 116, 117, 119)
LOAD_CALL_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, SUCCEED_AND_DO_NOTHING = 0x7FFF0000, 0x00050000


def _enter() -> None:
    user, group = os.getuid(), os.getgid()
    mounts.libc("unshare", NEW_USER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")


def _ignore_owners() -> None:
    """The namespace has one user, so nothing could become another, or give it a file."""
    last = len(OWNER_CALLS)
    steps = [
        (LOAD_CALL_NUMBER, 0, 0, 0),
        *((JUMP_IF_EQUAL, last - at, 0, call) for at, call in enumerate(OWNER_CALLS)),
        (RETURN, 0, 0, ALLOW),
        (RETURN, 0, 0, SUCCEED_AND_DO_NOTHING),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    mounts.libc("prctl", SET_SECCOMP, FILTER_MODE, ctypes.addressof(program), 0, 0)


def _is_allowed() -> bool:
    """Tried in a child, because there is no way back out."""
    child = os.fork()
    if child == 0:
        try:
            machine.need_linux_amd64()
            _enter()
            _ignore_owners()
            machine.need_namespaces()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    if os.geteuid() != 0 and _is_allowed():
        # pytest names its temporary folder by this, and would otherwise ask for the real root's.
        os.environ.setdefault("LOGNAME", str(os.getuid()))
        # Inside, dnf would take itself for root, and fail to write to the machine's folders.
        with contextlib.suppress(machine.Unavailable):
            mirror.url()
        _enter()
        _ignore_owners()
    os.execvp(sys.argv[1], sys.argv[1:])
