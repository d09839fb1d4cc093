"""Keeps the suites that run side by side from booting their clusters at the same time."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def turn_to_boot() -> Iterator[None]:
    """From the first boot until the nodes are Ready.

    A boot is all computing, so waiting loses nothing. A starved API server gives up on its etcd,
    and the kubelet's pauses before each new start then add up to many minutes.
    """
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
