"""Installs packages from conda-forge: python -m harness.conda PREFIX CACHE SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, downloads: Path, specs: list[str]) -> None:
    gateway = rattler.Gateway(cache_dir=downloads / "repodata")
    host = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=host)
    await rattler.install(
        records, prefix, downloads / "packages", execute_link_scripts=False, show_progress=False
    )


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # rattler's threads may still call into an interpreter that is shutting down.
    os._exit(0)
