"""Builds Debian root file systems in a folder, installing nothing on the host."""

import os
import re
import shutil
import tarfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from harness import machine
from harness.debian.archive import Package, files_of, release
from harness.process import run

# A mirror keeps one version of each package, so the release is the pin. A later one would not
# do: systemd 258 drops cgroup v1.
SUITE = "trixie"
UNWANTED = tuple(f"/usr/share/{name}/" for name in ("doc", "man", "locale", "info"))
DEVICES = ("null", "zero", "random", "urandom")

# Runs in namespaces of its own, with the root as $1. The accounts come first, since files have
# owners, and the other essential packages before the rest, whose scripts take them for granted.
INSTALL = f"""set -e
for device in {" ".join(DEVICES)}; do mount --bind "/dev/$device" "$1/dev/$device"; done
mount -t proc proc "$1/proc"
exec chroot "$1" /bin/sh -ec '
dpkg="dpkg --force-depends --force-unsafe-io --force-confold"
$dpkg --install /tmp/essential/*base-passwd_*
for stage in essential other; do
  $dpkg --unpack /tmp/$stage/*
  $dpkg --configure --pending
done'
"""


def unpack(folder: Path, suite: str, packages: Sequence[str]) -> None:
    """Just these packages, without what they depend on."""
    _extract(folder, [release(suite)[name] for name in packages])


def unpack_layer(folder: Path, root: Path, packages: Sequence[str]) -> None:
    """These packages, and what they need that `root` has not installed."""
    installed = re.findall(r"^Package: (.*)$", (root / "var/lib/dpkg/status").read_text(), re.M)
    needed = release(SUITE).with_needs(packages)
    _extract(folder, [package for package in needed if package.name not in installed])


def bootstrap(
    folder: Path, variant: Literal["essential", "extract"], packages: Sequence[str]
) -> None:
    """`extract` only unpacks the packages and what they need. `essential` installs a system."""
    machine.need_linux_amd64()
    debian = release(SUITE)
    if variant == "extract":
        _extract(folder, debian.with_needs(packages))
        return
    machine.need_namespaces()
    essential = debian.with_needs(debian.essential())
    everything = debian.with_needs([*(package.name for package in essential), *packages])
    _extract(folder, essential)
    _install(folder, essential, [package for package in everything if package not in essential])


def _download(packages: Sequence[Package]) -> list[Path]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(Package.download, packages))


def _extract(folder: Path, packages: Sequence[Package]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for deb in _download(packages):
        with files_of(deb) as files:
            # Debian signed them, and they have absolute links, which Python would refuse.
            files.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
            files.extractall(folder, numeric_owner=True)


def _install(root: Path, essential: Sequence[Package], other: Sequence[Package]) -> None:
    for stage, packages in (("essential", essential), ("other", other)):
        (root / "tmp" / stage).mkdir()
        for number, deb in enumerate(_download(packages)):
            shutil.copy(deb, root / "tmp" / stage / f"{number:04}-{deb.name}")
    temporary = {
        **{f"dev/{name}": "" for name in DEVICES},
        "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n",  # Start no service.
        "etc/dpkg/dpkg.cfg.d/lean": "".join(f"path-exclude={path}*\n" for path in UNWANTED),
    }
    for name, content in temporary.items():
        (root / name).write_text(content)
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    (root / "var/lib/dpkg/status").touch()
    run(
        [
            # Its mounts and processes vanish with these namespaces, even if it is killed.
            *("unshare", "--mount", "--net", "--uts", "--pid", "--kill-child"),
            *("sh", "-c", f"umask 022; {INSTALL}", "sh", root),
        ],
        env={"PATH": machine.SYSTEM_PATH, "DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C"},
        timeout=1800,
    )
    for name in temporary:
        os.unlink(root / name)
    for stage in ("essential", "other"):
        shutil.rmtree(root / "tmp" / stage)
