"""Container images made from packaged programs. Like the upstream ones, most have no shell."""

import re
import struct
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from harness import cache, tools
from harness.process import run

COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
# conda-forge's Go programs ask for the loader, and some for these, which the node root has too.
GLIBC = (
    "/lib64/ld-linux-x86-64.so.2",
    *(
        f"{LIBRARIES}/{name}"
        for name in ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2")
    ),
)
# cap_net_bind_service=+ep, as on the upstream CoreDNS binary.
MAY_BIND_LOW_PORTS = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0).decode("ascii")


@dataclass(frozen=True)
class Image:
    files: dict[str, Path]
    links: dict[str, str] = field(default_factory=dict)
    entrypoint: tuple[str, ...] = ()
    user: str = ""
    binds_low_ports: bool = False

    def layer(self) -> Path:
        """Its one layer, uncompressed to spare the nodes' processors."""
        return cache.entry("image", self, self._pack) / "layer.tar"

    def _pack(self, folder: Path) -> None:
        folder.mkdir()
        parents = {parent for name in (*self.files, *self.links) for parent in Path(name).parents}
        with tarfile.open(folder / "layer.tar", "w") as archive:
            for parent in sorted(parents - {Path("/")}):
                archive.addfile(_member(str(parent), tarfile.DIRTYPE))
            archive.addfile(_member("/tmp", tarfile.DIRTYPE, 0o1777))
            for name, source in self.files.items():
                member = _member(name, tarfile.REGTYPE)
                member.size = source.stat().st_size
                if self.binds_low_ports and name in self.entrypoint:
                    member.pax_headers = {"SCHILY.xattr.security.capability": MAY_BIND_LOW_PORTS}
                with source.open("rb") as content:
                    archive.addfile(member, content)
            for name, target in self.links.items():
                member = _member(name, tarfile.SYMTYPE)
                member.linkname = target
                archive.addfile(member)


def find(name: str, tag: str) -> Image | None:
    """Kubernetes's own images need a packaged version. The others come under any tag."""
    if name in (*COMPONENTS, "kubectl"):
        if not tag.startswith("v") or tag[1:] not in tools.KUBERNETES_VERSIONS:
            return None
        files = {f"/usr/local/bin/{name}": tools.kubernetes(tag) / name, **from_root(*GLIBC)}
        return with_iptables(files) if name == "kube-proxy" else Image(files)
    if name == "etcd":
        programs = ("/usr/bin/etcd", "/usr/bin/etcdctl", "/usr/bin/etcdutl")
        links = {f"/usr/local/bin/{Path(program).name}": program for program in programs}
        return Image(with_libraries(*programs), links)
    if name == "pause":
        files = with_libraries("/usr/bin/catatonit")
        return Image(files, entrypoint=("/usr/bin/catatonit", "-P"), user="65535:65535")
    if name == "coredns":
        files = {"/coredns": tools.coredns(), **from_root(*GLIBC)}
        return Image(files, entrypoint=("/coredns",), user="65532:65532", binds_low_ports=True)
    if name == "busybox":
        applets = run([tools.node_root() / "usr/bin/busybox", "--list"]).stdout.split()
        links = {f"/bin/{applet}": "/usr/bin/busybox" for applet in applets}
        return Image(from_root("/usr/bin/busybox"), links)
    return None


def with_iptables(files: dict[str, Path]) -> Image:
    iptables = "/usr/sbin/xtables-nft-multi"
    extensions = sorted((tools.node_root() / LIBRARIES.lstrip("/") / "xtables").iterdir())
    files = {
        **files,
        **with_libraries(iptables, "/usr/sbin/nft", "/usr/sbin/conntrack"),
        **from_root("/etc/protocols", *(f"{LIBRARIES}/xtables/{one.name}" for one in extensions)),
    }
    links = {
        f"/usr/sbin/{family}{action}": iptables
        for family in ("iptables", "ip6tables")
        for action in ("", "-save", "-restore")
    }
    return Image(files, links)


def from_root(*names: str) -> dict[str, Path]:
    root = tools.node_root()
    return {name: root / name.lstrip("/") for name in names}


def with_libraries(*programs: str) -> dict[str, Path]:
    names = list(programs)
    for program in programs:
        # It fails for a static program, which needs none.
        listing = run(["chroot", tools.node_root(), GLIBC[0], "--list", program], check=False)
        names += re.findall(r"(/\S+) \(0x", listing.stdout)
    return from_root(*names)


def _member(name: str, kind: bytes, mode: int = 0o755) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name.lstrip("/"))
    member.type, member.mode = kind, mode
    return member
