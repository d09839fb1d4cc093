"""Makes the bed's nodes stand for Container Linux: real Docker, under the files in system/."""

import shutil
import stat
import tempfile
from pathlib import Path
from typing import Any

from harness import cache, debian, machine, nodeos
from harness.bed import Bed, addresses, cgroups
from harness.classic import images

SYSTEM = Path(__file__).with_name("system")
# Its Docker, 20.10, is the packaged one nearest to Container Linux's 18.06.
DOCKER_SUITE = "bookworm"
DOCKER_PACKAGES = ("docker.io", "libdevmapper1.02.1")
DOCKER_FILES = (
    *("usr/bin/docker", "usr/sbin/dockerd", "usr/sbin/docker-proxy"),
    "lib/x86_64-linux-gnu/libdevmapper.so.1.02.1",
)

# What a shared kernel needs, as in harness.bed.parameters. The pod network stays flannel.
BED_PARAMETERS: dict[str, Any] = {
    "image_repository": addresses.IMAGE_REPOSITORY,
    "insecure_registry_url": addresses.REGISTRY,
    "extra_args": {
        "proxy": {"conntrack-max-per-core": 0},
        "kubelet": {
            "fail-swap-on": False,
            "eviction-hard": "nodefs.available<100Mi,imagefs.available<100Mi",
            "image-gc-high-threshold": 100,
        },
    },
}


def bed(version: str) -> Bed:
    """A site whose registry has the classic stack's images, with this release as hyperkube."""
    if cgroups.is_v2():
        raise machine.Unavailable(
            "needs cgroup v1, as these kubelets do: boot with systemd.unified_cgroup_hierarchy=0"
        )
    offered = images.of_release(version)
    site = Bed([version], layers=[_system(), docker(), *nodeos.layers()])
    site.registry.extra.update(offered)
    return site


def docker() -> Path:
    """A layer with Docker's programs, which use the node root's containerd and runc."""

    def build(layer: Path) -> None:
        with tempfile.TemporaryDirectory() as unpacked:
            debian.unpack(Path(unpacked), DOCKER_SUITE, DOCKER_PACKAGES)
            for name in DOCKER_FILES:
                # In the node root, /lib is a link that a folder would hide.
                target = layer / "usr" / name.removeprefix("usr/")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(Path(unpacked) / name, target)
        _open_to_all(layer)

    return cache.entry("docker", (DOCKER_SUITE, DOCKER_PACKAGES, DOCKER_FILES), build)


def _system() -> Path:
    def build(layer: Path) -> None:
        shutil.copytree(SYSTEM, layer)
        wants = layer / nodeos.UNITS / "sockets.target.wants"
        wants.mkdir()
        _open_to_all(layer)
        (wants / "docker.socket").symlink_to("../docker.socket")
        (layer / "usr/bin/docker-init").symlink_to("catatonit")

    files = sorted(path for path in SYSTEM.rglob("*") if path.is_file())
    recipe = [path.read_bytes() for path in (Path(__file__), *files)]
    return cache.entry("container-linux-system", recipe, build)


def _open_to_all(layer: Path) -> None:
    """The modes of a checkout depend on its owner's umask."""
    for path in (layer, *layer.rglob("*")):
        path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
