"""Boots rendered configs in QEMU, by software emulation, on the same site as the bed.

A machine has what a node of the bed lacks: a kernel of its own, an initramfs, udev, disks and
network cards. See harness.vm.image for its operating system.
"""

from harness.vm.disks import blank_disk, disk_with, disk_with_images
from harness.vm.hardware import Card, Hardware
from harness.vm.lab import Lab
from harness.vm.machine import PATIENCE, Machine
from harness.vm.parameters import images_of, vm_parameters

__all__ = [
    "PATIENCE",
    "Card",
    "Hardware",
    "Lab",
    "Machine",
    "blank_disk",
    "disk_with",
    "disk_with_images",
    "images_of",
    "vm_parameters",
]
