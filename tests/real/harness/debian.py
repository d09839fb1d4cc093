"""Builds Debian root file systems from this machine's mirror, installing nothing on the host."""

import os
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import cache, machine
from harness.process import run

# A mirror keeps one version of each package, so the release is the pin. A later one would not
# do: systemd 258 drops cgroup v1.
SUITE = "trixie"
TIMEOUT = 1200


def _host_suite() -> str:
    release = platform.freedesktop_os_release()
    if release.get("ID") != "debian" or "VERSION_CODENAME" not in release:
        raise machine.Unavailable("needs a Debian host, for its apt mirror")
    return release["VERSION_CODENAME"]


def _mirror() -> str:
    sources = run([machine.need_program("apt-get"), "update", "--print-uris"]).stdout
    found = re.search(rf"^'(\S+/debian)/dists/{_host_suite()}/InRelease'", sources, re.M)
    if not found:
        raise machine.Unavailable("needs a Debian mirror among the apt sources")
    return found[1]


def unpack(folder: Path, suite: str, packages: Sequence[str], keyring: Path | None = None) -> None:
    """Just these packages, without what they depend on. With no `keyring`, the host's is used."""
    signer = f"[signed-by={keyring}] " if keyring else ""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(f"deb {signer}{_mirror()} {suite} main\n")
        apt = [
            "apt-get",
            f"-oDir::State::Lists={work}/lists",
            f"-oDir::Cache={work}",
            f"-oDir::Etc::SourceList={work}/sources.list",
            "-oDir::Etc::SourceParts=-",
            "-oAcquire::Retries=3",
        ]
        run([*apt, "update", "--error-on=any"], timeout=TIMEOUT)
        run([*apt, "download", *packages], cwd=work, timeout=TIMEOUT)
        for package in work.glob("*.deb"):
            run(["dpkg", "--extract", package, folder])


def _unpack_bootstrapper(folder: Path) -> None:
    unpack(folder, _host_suite(), ["mmdebstrap", "debian-archive-keyring"])


def bootstrap(folder: Path, variant: str, packages: Sequence[str], hook: str = "") -> None:
    """`hook` is shell that mmdebstrap runs last, with the new root as $1."""
    machine.need_namespaces()
    machine.need_program("apt-get")
    tools = cache.entry("mmdebstrap", _host_suite(), _unpack_bootstrapper)
    unwanted = ("doc", "man", "locale", "info")
    run(
        [
            # Its mounts and processes vanish with these namespaces, even if it is killed.
            *("unshare", "--mount", "--pid", "--kill-child", "--mount-proc"),
            tools / "usr/bin/mmdebstrap",
            "--mode=root",
            f"--variant={variant}",
            f"--keyring={tools}/usr/share/keyrings/debian-archive-keyring.gpg",
            '--aptopt=Acquire::Languages "none"',
            '--aptopt=Acquire::Retries "3"',
            "--dpkgopt=force-unsafe-io",
            *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in unwanted),
            f"--include={','.join(packages)}",
            *([f"--customize-hook={hook}"] if hook else []),
            SUITE,
            folder,
            f"deb {_mirror()} {SUITE} main",
        ],
        env={**os.environ, "PATH": f"{tools}/usr/bin:{machine.SYSTEM_PATH}"},
        timeout=TIMEOUT,
    )
    # mmdebstrap copies these from the host.
    for name in ("etc/resolv.conf", "etc/hostname"):
        (folder / name).unlink(missing_ok=True)
