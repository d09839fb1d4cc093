"""The machines' operating system: the bed's, with a kernel, udev, NetworkManager and sshd.

`build-image` puts it together from the folders in `files`:

    common         is laid over the bed's root
    initramfs      is laid over what dracut collects
    flatcar        is on the root disk of that system alone, and so is
    fedora-coreos
"""

from pathlib import Path

from harness import cache, debian, openssh, tools
from harness.netns import Netns

BUILD_SCRIPT = Path(__file__).with_name("build-image")
FILES = Path(__file__).with_name("files")

KERNEL = "linux-image-cloud-amd64"
# These are unpacked without their dependencies, so the libraries that the bed lacks are named.
PACKAGES = (
    *("udev", "systemd-resolved", "systemd-zram-generator", "iputils-ping"),
    *("dracut-core", "dracut-install", "cpio", "ignition"),
    *("e2fsprogs", "libext2fs2t64", "libss2", "xfsprogs", "libinih1", "liburcu8t64"),
)


def packages() -> Path:
    """A layer to put over the node root."""

    def build(folder: Path) -> None:
        debian.unpack(folder, debian.SUITE, [KERNEL, *PACKAGES])
        # That package only depends on the current kernel, whose name this link gives away.
        current = (folder / "usr/share/doc" / KERNEL).readlink().name
        debian.unpack(folder, debian.SUITE, [current])

    return cache.entry("vm-packages", (debian.SUITE, KERNEL, PACKAGES), build)


def image() -> Path:
    """The folder of `kernel`, `initramfs`, `usr.img`, `flatcar.img` and `fedora-coreos.img`.

    `flatcar.qcow2` and `fedora-coreos.qcow2` are the same as whole disks that a BIOS boots.
    """
    # NetworkManager and GRUB come from the utility root.
    layers = [packages(), *openssh.layers(), tools.utility_root()]
    sources = [BUILD_SCRIPT, *sorted(path for path in FILES.rglob("*") if path.is_file())]
    recipe = (
        layers,
        [(str(path.relative_to(FILES.parent)), path.read_bytes()) for path in sources],
    )

    def build(folder: Path) -> None:
        folder.mkdir()
        with Netns(layers=layers, share=[folder, FILES.parent]) as builder:
            builder.run("bash", BUILD_SCRIPT, FILES, folder, timeout=tools.TIMEOUT)

    return cache.entry("vm-image", recipe, build)
