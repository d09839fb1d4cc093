"""One release's index and packages, each checked against Debian's signature."""

import functools
import hashlib
import http.client
import io
import lzma
import re
import tarfile
import time
import urllib.request
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pysequoia

from harness import cache
from harness.debian import mirror

# The archive's keys for Debian 13 and 12. Nothing else about a mirror is trusted.
SIGNERS = ("04b54c3cdca79751b16bc6b5225629df75b188bd", "b8b80b5b623eab6ad8775c45b7c5d7d6350947f8")
KEYRING = "debian-archive-keyring"
INDEX = "main/binary-amd64/Packages.xz"
FIELD = re.compile(
    r"^(Package|Essential|Priority|Depends|Pre-Depends|Provides|Filename|SHA256): (.*)$", re.M
)


class Untrusted(Exception):
    """The mirror gave something that Debian did not sign."""


@dataclass(frozen=True)
class Package:
    name: str
    path: str
    sha256: str
    is_essential: bool
    is_required: bool
    # Each need is met by any one of its names.
    needs: tuple[tuple[str, ...], ...]
    provides: tuple[str, ...]

    @staticmethod
    def parse(paragraph: str) -> "Package":
        fields = dict(FIELD.findall(paragraph))

        def relations(*keys: str) -> tuple[tuple[str, ...], ...]:
            items = (item for key in keys if key in fields for item in fields[key].split(","))
            return tuple(tuple(re.findall(r"(?:^|\|)\s*([\w.+-]+)", item)) for item in items)

        return Package(
            name=fields["Package"],
            path=fields["Filename"],
            sha256=fields["SHA256"],
            is_essential=fields.get("Essential") == "yes",
            is_required=fields.get("Priority") == "required",
            needs=relations("Pre-Depends", "Depends"),
            provides=tuple(names[0] for names in relations("Provides")),
        )

    def download(self) -> Path:
        """Kept in the cache, because the roots have most of their packages in common."""
        file = cache.root() / "debs" / f"{self.name}_{self.sha256[:16]}.deb"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            cache.write(file, _checked(self.path, _get(self.path), self.sha256))
        return file


class Release:
    def __init__(self, suite: str) -> None:
        self.suite = suite
        statement, index = _get(f"dists/{suite}/InRelease"), _get(f"dists/{suite}/{INDEX}")
        paragraphs = lzma.decompress(index).decode().strip().split("\n\n")
        self._packages = {package.name: package for package in map(Package.parse, paragraphs)}
        # The keys come from the mirror too, but only those with the known fingerprints count.
        signed = signed_text(statement, _keys_in(self[KEYRING].download()))
        if not re.search(rf"^ {hashlib.sha256(index).hexdigest()} +\d+ {INDEX}$", signed, re.M):
            raise Untrusted(f"the index of {suite} is not the one that Debian signed")
        self._providers: dict[str, list[Package]] = {}
        for package in sorted(self._packages.values(), key=lambda one: not one.is_required):
            for name in package.provides:
                self._providers.setdefault(name, []).append(package)

    def __getitem__(self, name: str) -> Package:
        if name not in self._packages:
            raise LookupError(f"Debian {self.suite} has no package {name}")
        return self._packages[name]

    def essential(self) -> list[str]:
        return [package.name for package in self._packages.values() if package.is_essential]

    def with_needs(self, names: Iterable[str]) -> list[Package]:
        """Each package comes after those that it needs. Within one release, all versions fit."""
        asked = [self[name] for name in names]
        chosen, visited, ordered = {package.name for package in asked}, set(), []

        def visit(package: Package) -> None:
            if package.name in visited:
                return
            visited.add(package.name)
            chosen.add(package.name)
            for need in package.needs:
                candidates = list(self._meeting(need))
                visit(next((one for one in candidates if one.name in chosen), candidates[0]))
            ordered.append(package)

        for package in asked:
            visit(package)
        return ordered

    def _meeting(self, need: tuple[str, ...]) -> Iterator[Package]:
        for name in need:
            if name in self._packages:
                yield self._packages[name]
            yield from self._providers.get(name, [])


@functools.cache
def release(suite: str) -> Release:
    return Release(suite)


def files_of(deb: Path) -> tarfile.TarFile:
    """A package is an `ar` archive, whose last member holds the files."""
    content, at = deb.read_bytes(), len(b"!<arch>\n")
    while True:
        name, size = content[at : at + 16], int(content[at + 48 : at + 58])
        at += 60
        if name.startswith(b"data.tar"):
            return tarfile.open(fileobj=io.BytesIO(lzma.decompress(content[at : at + size])))
        at += size + size % 2


def signed_text(statement: bytes, keys: list[pysequoia.Cert]) -> str:
    trusted = [key for key in keys if key.fingerprint in SIGNERS]
    try:
        return (pysequoia.verify(statement, lambda _: trusted).bytes or b"").decode()
    except RuntimeError as error:
        raise Untrusted(f"the release's index is not signed by Debian: {error}") from error


def _keys_in(keyring: Path) -> list[pysequoia.Cert]:
    files = files_of(keyring)
    rings = (
        one for one in files if one.isfile() and "keyrings/debian-archive-keyring." in one.name
    )
    return [key for ring in rings for key in pysequoia.Cert.split_bytes(_read(files, ring))]


def _read(files: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    content = files.extractfile(member)
    return content.read() if content else b""


def _checked(path: str, content: bytes, sha256: str) -> bytes:
    if hashlib.sha256(content).hexdigest() != sha256:
        raise Untrusted(f"{path} differs from what the index says")
    return content


def _get(path: str, attempts: int = 4) -> bytes:
    try:
        with urllib.request.urlopen(f"{mirror.url()}/{path}", timeout=300) as reply:
            return reply.read()
    except (OSError, http.client.HTTPException) as error:
        if attempts == 1 or 400 <= getattr(error, "code", 0) < 500:
            raise RuntimeError(f"could not download {path} from the mirror: {error}") from error
    time.sleep(2)
    return _get(path, attempts - 1)
