"""What a machine is made of, and QEMU's arguments for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import tools
from harness.process import Arg


@dataclass(frozen=True)
class Card:
    """A network card with its cable. `Lab` makes them."""

    mac: str
    backend: str  # The value of QEMU's -netdev.


@dataclass(frozen=True)
class Hardware:
    """The cards are eno1, eno2 and so on. The disk NAME is /dev/disk/by-id/virtio-NAME.

    `premounted` gives the names of disks that the system mounts by itself, by mount point.
    """

    cards: Sequence[Card] = ()
    disks: Mapping[str, Path] = field(default_factory=dict)
    premounted: Mapping[str, str] = field(default_factory=dict)
    memory_mib: int = 1024

    def kernel_arguments(self) -> list[str]:
        return [
            f"systemd.mount-extra=/dev/disk/by-id/virtio-{name}:{path}"
            for path, name in self.premounted.items()
        ]

    def qemu_arguments(self) -> list[str]:
        arguments = ["-m", str(self.memory_mib)]
        for number, card in enumerate(self.cards, 1):
            # The ACPI index gives the name. 802.3ad takes only links that have a speed.
            device = (
                f"virtio-net-pci,id=eno{number},netdev=cable{number},mac={card.mac},romfile=,"
                f"acpi-index={number},speed=1000,duplex=full"
            )
            arguments += ["-netdev", f"{card.backend},id=cable{number}", "-device", device]
        for name, file in self.disks.items():
            arguments += drive(name, file)
        return arguments


def drive(name: str, file: Path, *, read_only: bool = False) -> list[str]:
    access = "readonly=on" if read_only else "cache=unsafe"
    return [
        *("-drive", f"if=none,id={name},format=raw,file={file},{access}"),
        *("-device", f"virtio-blk-pci,drive={name},serial={name}"),
    ]


def utility(program: str) -> list[Arg]:
    """The command that runs a program of the utility root, with that root's libraries."""
    root = tools.utility_root()
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / program]


def qemu() -> list[Arg]:
    firmware = tools.utility_root() / "usr/share"
    return [
        *utility("usr/bin/qemu-system-x86_64"),
        *("-L", firmware / "qemu", "-L", firmware / "seabios"),
        *("-accel", "tcg,tb-size=1024", "-cpu", "Westmere", "-nodefaults", "-display", "none"),
        # The guest's clock counts a nanosecond for each instruction. It falls behind the host's,
        # but a busy host cannot make the guest miss its deadlines.
        *("-icount", "shift=0"),
        *("-device", "virtio-rng-pci"),
    ]
