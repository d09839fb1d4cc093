"""Folders outside the checkout that are built once and shared by every run."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path


def root() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("KUBEKILN_TEST_CACHE") or user_cache / "kubekiln-tests")
    path.mkdir(parents=True, exist_ok=True)
    return path.resolve()


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    with open(root() / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write(file: Path, content: bytes) -> None:
    """Whoever reads the file meanwhile finds it whole or not at all."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
        partial.write(content)
    os.replace(partial.name, file)


def entry(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills. A changed `recipe` gets a new folder.

    Virtual environments cannot be moved, so the folder is built in place and a marker says
    that it is whole. One without a marker is left from an interrupted run.
    """
    key = f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    folder, marker = root() / key, root() / f"{key}.done"
    with locked(key):
        if not (marker.exists() and folder.exists()):
            started = time.monotonic()
            marker.unlink(missing_ok=True)
            if folder.exists():
                shutil.rmtree(folder)
            build(folder)
            marker.touch()
            print(f"installed {name} in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return folder
