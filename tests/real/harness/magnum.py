"""Asks Magnum's real classes what they would send to Heat for a cluster."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import tools
from harness.heat import python_env
from harness.process import run


@dataclass(frozen=True)
class Request:
    driver: str  # The class that Magnum chose, with its module.
    body: dict[str, Any]  # For Heat.create_from_request.


def install_driver(package: Path, folder: Path) -> Path:
    """Installs a setuptools project into `folder` with pip. Returns the `driver` for `request`.

    Its requirements are checked against Heat's environment, which is left as it is.
    """
    # pip builds inside the source tree.
    source = shutil.copytree(package, folder / "source")
    install = ["install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    run(
        [tools.heat_python(), "-m", "pip", *install, "--prefix", folder / "prefix", source],
        timeout=600,
    )
    return next(folder.glob("prefix/lib/*/site-packages"))


def request(
    os_distro: str,
    *,
    driver: Path | None = None,
    labels: Mapping[str, str] | None = None,
    template: Mapping[str, Any] | None = None,
    masters: int = 1,
    minions: int = 1,
    master_lb: bool = False,
    floating_ip: bool = True,
    trust: bool = True,
    keystone_url: str = "https://keystone.invalid:5000/v3",
    magnum_url: str = "https://magnum.invalid:9511/v1",
) -> Request:
    """`template` has cluster template attributes: insecure_registry, http_proxy, tls_disabled...

    `trust` is Magnum's cluster_user_trust setting. If Magnum refuses, CommandFailed says why.
    """
    question = {
        "template": {"cluster_distro": os_distro, **(template or {})},
        "labels": dict(labels or {}),
        "counts": {"master": masters, "worker": minions},
        "cluster": {"master_lb_enabled": master_lb, "floating_ip_enabled": floating_ip},
        "trust": trust,
        "keystone_url": keystone_url,
        "magnum_url": magnum_url,
    }
    # stevedore keeps the entry points that it has found in the user's cache.
    with tempfile.TemporaryDirectory() as user_cache:
        env = {**python_env(*([driver] if driver else [])), "XDG_CACHE_HOME": user_cache}
        # Magnum cannot share a process with Heat: both own oslo's global configuration.
        command = [str(tools.heat_python()), "-P", "-m", "harness.magnum_runner"]
        result = run(command, stdin=json.dumps(question), env=env, timeout=300)
    return Request(**json.loads(result.stdout.splitlines()[-1]))
