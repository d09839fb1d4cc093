"""The classic stack's images, laid out like the upstream ones."""

import dataclasses
from pathlib import Path

from harness import cache, tools
from harness.bed.images import COMPONENTS, GLIBC, Image, from_root, with_iptables, with_libraries
from harness.classic.node import ETCD

FLANNEL = Path(__file__).with_name("flannel")
# What the kubelet runs, besides iptables.
KUBELET_TOOLS = ("sh", "mount", "umount", "findmnt", "nsenter", "du", "find", "nice", "ionice")
FLANNEL_TOOLS = ("bash", "curl", "jq", "ip", "sleep", "systemd-notify")
# From 1.17 on, the image has a script in front of separate programs.
SPLIT_HYPERKUBE = '#!/bin/sh\nprogram=$1\nshift\nexec "/usr/local/bin/$program" "$@"\n'


def of_release(version: str) -> dict[str, Image]:
    etcd = {f"/usr/local/bin/{name}": tools.etcd(ETCD) / name for name in ("etcd", "etcdctl")}
    return {
        "hyperkube": _hyperkube(version),
        "etcd": Image(etcd, entrypoint=("/usr/local/bin/etcd",)),
        "flannel": _flannel(),
    }


def _hyperkube(version: str) -> Image:
    programs = tools.kubernetes(version)
    links = {"/var/run": "../run"}
    if version in tools.HYPERKUBE_VERSIONS:
        files = {"/hyperkube": programs / "hyperkube"}
        links["/kubelet"] = "hyperkube"
    else:
        names = (*COMPONENTS, "kubelet", "kubectl")
        files = {f"/usr/local/bin/{name}": programs / name for name in names}
        files["/hyperkube"] = _script(SPLIT_HYPERKUBE)
    return _with_tools(files | from_root(*GLIBC), KUBELET_TOOLS, links)


def _flannel() -> Image:
    files = {
        f"/opt/bin/{path.name}": _script(path.read_text()) for path in sorted(FLANNEL.iterdir())
    }
    image = _with_tools(files, FLANNEL_TOOLS, {})
    return dataclasses.replace(image, entrypoint=("/opt/bin/flanneld",))


def _with_tools(files: dict[str, Path], names: tuple[str, ...], links: dict[str, str]) -> Image:
    image = with_iptables(files | with_libraries(*(f"/usr/bin/{name}" for name in names)))
    return Image(image.files, {**image.links, **links, "/bin": "usr/bin"})


def _script(text: str) -> Path:
    """An image is cached by its files' paths, so each text needs a path of its own."""

    def build(folder: Path) -> None:
        folder.mkdir()
        (folder / "script").write_text(text)

    return cache.entry("script", text, build) / "script"
