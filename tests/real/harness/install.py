"""Installs every tool ahead of the tests. With `--path NAME`, installs one and prints its path."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import machine, openssh, storage, tools
from harness.classic import container_linux
from harness.vm.image import image as vm_image

# The lanes run side by side, and the tools of a lane in turn.
LANES: list[list[Callable[[], Path]]] = [
    [tools.node_root, storage.layer, openssh.layer, vm_image],
    [
        tools.heat_python,
        partial(tools.magnum_python, 23),
        tools.utility_root,
        tools.containerd_2_layer,
        container_linux.docker,
    ],
    [
        tools.shellcheck,
        tools.actionlint,
        *(partial(tools.kubernetes, version) for version in tools.KUBERNETES_VERSIONS),
        *(partial(tools.etcd, version) for version in tools.ETCD_VERSIONS),
        tools.container_linux_programs,
        tools.oc,
        tools.coredns,
        tools.strace,
        tools.report_readers,
    ],
]


def install(lane: list[Callable[[], Path]]) -> bool:
    succeeded = True
    for tool in lane:
        try:
            tool()
        except machine.Unavailable:
            pass  # The tests that need it are named as skipped.
        except Exception as error:
            print(f"could not install a tool: {error}", file=sys.stderr)
            succeeded = False
    return succeeded


def stop_installers(_signal: int, _frame: object) -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--path", metavar="NAME", choices=("shellcheck",))
    if name := parser.parse_args().path:
        print(getattr(tools, name)())
        return 0
    # Lead a process group, so that no installer lives on to write into a folder that the next
    # run is rebuilding.
    if os.getpgrp() != os.getpid():
        os.setpgrp()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop_installers)
    with ThreadPoolExecutor() as pool:
        return 0 if all(list(pool.map(install, LANES))) else 1


if __name__ == "__main__":
    sys.exit(main())
