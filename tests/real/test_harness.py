"""The harness trusts only what Debian signed, and finds a mirror on other systems too."""

import dataclasses
import lzma
import shutil

import pytest

from harness import debian, machine
from harness.debian import archive, mirror


def test_a_package_that_differs_from_the_index_is_refused():
    package = archive.release(debian.SUITE)["base-files"]
    assert package.download().is_file()
    with pytest.raises(archive.Untrusted, match="differs"):
        dataclasses.replace(package, sha256="0" * 64).download()


@pytest.mark.parametrize("spoilt", ["InRelease", "Packages.xz"])
def test_an_index_that_debian_did_not_sign_is_refused(monkeypatch, spoilt):
    def get(path, honest=archive._get):
        content = honest(path)
        if not path.endswith(spoilt):
            return content
        if spoilt == "InRelease":
            return content.replace(b"Origin: Debian", b"Origin: Nobody")
        paragraphs = lzma.decompress(content).split(b"\n\n")
        name = f"Package: {archive.KEYRING}\n".encode()
        return lzma.compress(next(one for one in paragraphs if one.startswith(name)))

    monkeypatch.setattr(archive, "_get", get)
    with pytest.raises(archive.Untrusted, match="signed"):
        archive.Release(debian.SUITE)


def test_the_hosts_debootstrap_names_a_mirror():
    if not (shutil.which("apt-get") or shutil.which("dnf")):
        raise machine.Unavailable("needs apt or dnf")
    assert mirror.of_debootstrap().endswith("/debian")
