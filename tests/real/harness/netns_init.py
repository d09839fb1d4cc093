"""The first process of a Netns: makes its mounts, then idles."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness import cache, machine, mounts
from harness.supervisor import supervise

OVERLAID = ("/etc", "/opt", "/srv", "/var/lib", "/var/log")


def prepare(spec: dict[str, Any]) -> None:
    scratch = Path(spec["scratch"])
    socket.sethostname(spec["hostname"])
    if spec["layers"]:
        root = mounts.system_root(spec["layers"], scratch)
        for shared in spec["share"]:
            mounts.bind(Path(shared), root / shared.lstrip("/"))
        mounts.pivot(root)
        return
    mounts.kernel_views(Path("/"), scratch)
    mounts.devices(Path("/"))
    for folder in map(Path, OVERLAID):
        if folder.is_dir():
            cover(folder, scratch / "overlays" / folder.name)
    # Empty, so that nothing inside finds the machine's own sockets.
    mounts.mount("tmpfs", Path("/run"), "mode=755")


def cover(folder: Path, storage: Path) -> None:
    """Keeps writes to one of the machine's folders inside."""
    if machine.is_real_root():
        mounts.overlay([folder], storage, folder)
        return
    # In a user namespace, an overlay cannot copy up what belongs to the machine's root.
    storage.mkdir(parents=True)
    if folder == Path("/etc"):
        copy = ["cp", "--recursive", "--no-dereference", "--no-preserve=mode", "/etc/.", storage]
        subprocess.run(copy, capture_output=True)  # What is unreadable is left out.
    for needed in (sys.base_prefix, cache.root(), __file__, storage, os.environ.get("KUBEKILN")):
        if needed and Path(needed).is_relative_to(folder):
            top = Path(needed).relative_to(folder).parts[0]
            mounts.bind(folder / top, storage / top)
    mounts.bind(storage, folder)


def idle() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Reaps orphans.
    while True:
        signal.pause()


if __name__ == "__main__":
    supervise(lambda: prepare(json.loads(sys.argv[1])), idle)
