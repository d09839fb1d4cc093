"""Makes the Debian root stand for Flatcar: adds nodeos_files/, and hides what Flatcar lacks."""

import os
import shutil
import stat
from pathlib import Path

from harness import cache, mounts, tools

FILES = Path(__file__).with_name("nodeos_files")
UNITS = "usr/lib/systemd/system"

ENABLED = ("containerd.service", "user-configdrive.service")
# These would touch the machine's kernel, wait for a person, or waste time.
MASKED = (
    *("systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "systemd-pstore.service"),
    *("systemd-random-seed.service", "systemd-remount-fs.service", "systemd-journald-audit.socket"),
    *("sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount"),
    *("sys-fs-fuse-connections.mount", "dev-hugepages.mount", "kmod-static-nodes.service"),
    *("systemd-firstboot.service", "getty.target", "console-getty.service"),
    *("systemd-logind.service", "ldconfig.service", "systemd-journal-catalog-update.service"),
    "selinux-autorelabel-mark.service",
)
# The programs are in the root only to go into images. The rest are Debian's habits.
HIDDEN = (
    *("usr/bin/etcd", "usr/bin/etcdctl", "usr/bin/busybox"),
    *(f"{UNITS}/etcd.service", "etc/containerd", "etc/cni", "etc/init.d"),
    "usr/lib/systemd/system-generators/cloud-init-generator",
)
# Debian has enabled its own services here, and set machine-wide values there.
EMPTIED = ("etc/systemd/system", "usr/lib/sysctl.d", "etc/sysctl.d")
WRITTEN = {
    # Not empty: only this word makes systemd treat a boot as the first, and apply presets.
    "etc/machine-id": "uninitialized\n",
    "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    # Ignition insists on relabelling. This policy labels nothing.
    "etc/selinux/config": "SELINUX=disabled\nSELINUXTYPE=none\n",
    "etc/selinux/none/contexts/files/file_contexts": "/.* <<none>>\n",
}
CORE_ID = 500
ACCOUNTS = {
    "etc/passwd": f"core:x:{CORE_ID}:{CORE_ID}:CoreOS Admin:/home/core:/bin/bash\n",
    "etc/shadow": "core:*:15887:0:::::\n",
    "etc/group": f"core:x:{CORE_ID}:\ndocker:x:233:core\nwheel:x:234:core\n",
    "etc/gshadow": "core:*::\ndocker:*::core\nwheel:*::core\n",
}


def layers() -> list[Path]:
    """A node's root file system, topmost layer first."""
    root = tools.node_root()
    sources = [Path(__file__), *sorted(path for path in FILES.rglob("*") if path.is_file())]
    recipe = (root, [path.read_bytes() for path in sources])
    return [cache.entry("node-os", recipe, lambda folder: _build(folder, root)), root]


def _build(layer: Path, root: Path) -> None:
    def new(name: str) -> Path:
        (layer / name).parent.mkdir(parents=True, exist_ok=True)
        return layer / name

    shutil.copytree(FILES, layer)
    for name, content in WRITTEN.items():
        new(name).write_text(content)
    for name in EMPTIED:
        new(name).mkdir()
        mounts.make_opaque(layer / name)
    new("usr/lib/modules").mkdir()  # kube-proxy mounts it, and /usr is read-only.
    new("home/core").mkdir()
    os.chown(layer / "home/core", CORE_ID, CORE_ID)
    # The modes of a checkout depend on its owner's umask.
    for path in (layer, *layer.rglob("*")):
        path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
    for name, lines in ACCOUNTS.items():
        new(name).write_text((root / name).read_text() + lines)
        shutil.copymode(root / name, layer / name)
    for name in HIDDEN:
        os.mknod(new(name), stat.S_IFCHR, 0)  # An overlay's whiteout.
    # Debian has patched containerd to look here by default, in place of /opt/cni/bin.
    new("usr/lib/cni").symlink_to("/opt/cni/bin")
    for unit in MASKED:
        new(f"{UNITS}/{unit}").symlink_to("/dev/null")
    for unit in ENABLED:
        new(f"{UNITS}/multi-user.target.wants/{unit}").symlink_to(f"../{unit}")
