"""Disks to give a machine."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness import nodeos, tools
from harness.bed import addresses
from harness.bed.registry import Registry
from harness.netns import Netns
from harness.process import wait_until
from harness.vm.image import packages


def blank_disk(file: Path, size_mib: int) -> Path:
    with file.open("wb") as disk:
        disk.truncate(size_mib << 20)
    return file


def disk_with(file: Path, size_mib: int, contents: Mapping[str, Path]) -> Path:
    """An ext4 file system. `contents` gives the folders to copy, by their paths on the disk."""
    blank_disk(file, size_mib)
    layers = [packages(), tools.node_root()]
    with Netns(layers=layers, share=[file, *contents.values()]) as builder:
        for inside, source in contents.items():
            builder.run("mount", "--mkdir", "--bind", source, f"/run/disk{inside}")
        options = ("-q", "-E", "assume_storage_prezeroed=1,nodiscard")
        builder.run("mkfs.ext4", *options, "-d", "/run/disk", file, timeout=tools.TIMEOUT)
    return file


def disk_with_images(file: Path, images: Iterable[str]) -> Path:
    """A /var/lib/containerd that has the site's `images`. Pulling them is slow in emulation."""
    with tempfile.TemporaryDirectory(dir=file.parent) as name:
        root = Path(name)
        with Netns(addresses.SITE, layers=nodeos.layers(), share=[root]) as node:
            node.serve(Registry().handler, addresses.REGISTRY_PORT)
            node.spawn("containerd", "--root", root)
            wait_until("containerd", lambda: node.run("ctr", "version"), 300)
            for image in images:
                pull = ("ctr", "--namespace=k8s.io", "images", "pull", "--plain-http", image)
                node.run(*pull, timeout=tools.TIMEOUT)
        return disk_with(file, 16 << 10, {"/": root})
