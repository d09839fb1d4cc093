"""Disks for nodes that share this machine's kernel, on which no test may attach or swap to one.

A disk is an image file, which the real mkfs and wipefs write and read. Its files are in a folder
named after its filesystem's UUID, which a stand-in for `mount` binds.
"""

import shutil
from pathlib import Path

from harness import cache, debian, nodeos, tools

PACKAGES = ("e2fsprogs", "libext2fs2t64", "libcom-err2", "systemd-zram-generator")
NAMES = ("a", "b", "c")
FILES = {
    "usr/bin/mount": """\
#!/bin/bash
[[ $* != *.img* ]] || exit 32
device=$(printf '%s\\n' "$@" | grep '^/dev/test-') || exec /usr/bin/mount.real "$@"
folder=$(printf '%s\\n' "$@" | grep -A1 '^/dev/test-' | tail -n 1)
uuid=$(wipefs --noheadings --output UUID "$device" | grep .) || exit 32
mkdir -p "/disks/$uuid"
exec /usr/bin/mount.real --bind "/disks/$uuid" "$folder"
""",
    **{
        f"usr/sbin/{name}": f'#!/bin/sh\necho {name} "$@" >>/run/swap-calls\n'
        for name in ("swapon", "swapoff", "zramctl")
    },
    "usr/lib/tmpfiles.d/test-disks.conf": "".join(
        f"L /dev/test-{name} - - - - /disks/{name}.img\n" for name in NAMES
    ),
    # The real one would attach each image to a loop device.
    "usr/lib/systemd/system/systemd-sysext.service": """\
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'cat /run/extensions/*.raw >/run/merged'
""",
    "usr/lib/extension-release.d/extension-release.tool": "ID=_any\n",
}
BLANK_BYTES = 8 << 20


def layer() -> Path:
    root = tools.node_root()

    def build(folder: Path) -> None:
        debian.unpack(folder, debian.SUITE, PACKAGES)
        # Of the units and generators, a test runs only this one, by hand.
        (folder / "usr/lib/systemd/system-generators/zram-generator").rename(
            folder / "usr/bin/zram-generator"
        )
        for unwanted in ("usr/lib/systemd", "usr/lib/modules-load.d", "usr/lib/udev"):
            shutil.rmtree(folder / unwanted, ignore_errors=True)
        shutil.copy(root / "usr/bin/mount", folder / "usr/bin/mount.real")
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
        (folder / "disks").mkdir()
        for name in NAMES:
            (folder / f"disks/{name}.img").write_bytes(bytes(BLANK_BYTES))

    return cache.entry("storage", (root, PACKAGES, FILES), build)


def layers() -> list[Path]:
    """A node's root with three blank disks: /dev/test-a, -b and -c."""
    return [layer(), *nodeos.layers()]
