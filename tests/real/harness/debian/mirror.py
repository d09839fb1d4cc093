"""Finds a Debian mirror: the user's, the host's own, or the one that debootstrap would use."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import cache, machine
from harness.process import run

VARIABLE = "KUBEKILN_DEBIAN_MIRROR"
# How a host downloads a package without root, and prints the files in it.
PACKAGE_MANAGERS = (
    (("apt-get", "-oAPT::Sandbox::User=root", "download"), ("dpkg-deb", "--fsys-tarfile")),
    (("dnf", "download"), ("rpm2cpio",)),
)


@functools.cache
def url() -> str:
    found = os.environ.get(VARIABLE) or of_host() or of_debootstrap()
    if not found:
        raise machine.Unavailable(f"needs a Debian mirror: set {VARIABLE} to its URL")
    return found.rstrip("/")


def of_host() -> str | None:
    if not (shutil.which("apt-get") and Path("/etc/debian_version").exists()):
        return None
    codename = machine.release().get("VERSION_CODENAME")
    sources = run(["apt-get", "update", "--print-uris"], check=False).stdout
    found = re.search(rf"^'(https?://\S+/debian)/dists/{codename}/InRelease'", sources, re.M)
    return found[1] if found and machine.release().get("ID") == "debian" else None


def of_debootstrap() -> str | None:
    """Ubuntu and Fedora both package it. It is only read, and the answer is kept."""
    kept = cache.root() / "debian-mirror"
    if kept.exists():
        return kept.read_text()
    for download, print_files in PACKAGE_MANAGERS:
        if not (shutil.which(download[0]) and shutil.which(print_files[0])):
            continue
        with tempfile.TemporaryDirectory() as folder:
            run([*download, "debootstrap"], check=False, cwd=Path(folder), timeout=600)
            for package in Path(folder).iterdir():
                files = subprocess.run([*print_files, package], capture_output=True).stdout
                if found := re.search(rb'^DEF_MIRROR="(\S+)"', files, re.M):
                    cache.write(kept, found[1])
                    return found[1].decode()
    return None
