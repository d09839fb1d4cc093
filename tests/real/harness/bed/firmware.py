"""Starts a node again when it has shut itself down to reboot."""

import contextlib
import threading
from collections.abc import Iterator

from harness.bed.bed import Bed


@contextlib.contextmanager
def firmware(bed: Bed) -> Iterator[None]:
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(1):
            for node in list(bed.nodes.values()):
                if node.has_shut_down:
                    node.reboot()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
