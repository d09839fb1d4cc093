"""A user's own computer, for `kubekiln try`: QEMU, ssh, curl and gpg, no root and no route out."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness import machine, nodeos, openssh, tools
from harness.bed import addresses
from harness.bed.mirror import Mirror
from harness.bed.registry import Registry
from harness.kubekiln import Kubekiln, Layer
from harness.netns import Daemon, Netns
from harness.process import Arg, Result
from harness.vm import PATIENCE
from harness.vm.image import image

HOME = "/home/core"
FOLDER = f"{HOME}/.local/state/kubekiln/try"
SSH = f"ssh -F {FOLDER}/ssh_config"
SHARED = ("/tmp", "/var/tmp", "/dev/shm", HOME)
AS_USER = ("setpriv", f"--reuid={nodeos.CORE_ID}", f"--regid={nodeos.CORE_ID}", "--clear-groups")
# The same clock as in harness.vm.hardware, which a busy host cannot make miss a deadline.
QEMU = '#!/bin/sh\nexec /usr/bin/qemu-system-x86_64 -icount shift=0 "$@"\n'


class Laptop(Netns):
    """It also serves the site's registry and mirror. Its user is `core`."""

    def __init__(self, kubernetes: str | None = None) -> None:
        machine.need_root()
        self.folder = Path(tempfile.mkdtemp(prefix="kubekiln-laptop-"))
        self.folder.chmod(0o755)
        self._writer = Kubekiln(self.folder)
        programs = self.folder / "bin"
        programs.mkdir()
        shutil.copy(self._writer.binary, programs / "kubekiln")
        if kubernetes:
            shutil.copy(tools.kubernetes(kubernetes) / "kubectl", programs)
        (programs / "qemu-system-x86_64").write_text(QEMU)
        for program in programs.iterdir():
            program.chmod(0o755)
        layers = [*openssh.layers(), tools.utility_root()]
        super().__init__(addresses.SITE, layers=layers, share=[self.folder, image()])
        self._cleanup.callback(shutil.rmtree, self.folder)
        self.env["PATH"] = f"{programs}:{self.env['PATH']}"
        self.serve(Registry().handler, addresses.REGISTRY_PORT)
        self.serve(Mirror().handler, addresses.MIRROR_PORT)
        # The cache may be in root's home.
        self.run("mount", "--mkdir", "--bind", "--read-only", image(), "/mnt/images")

    def params(self, *layers: Layer) -> list[Path]:
        files = self._writer.params(*layers)
        for file in files:
            os.chmod(file, 0o644)
        return files

    def _command(self, *argv: Arg) -> tuple[Arg, ...]:
        return (*AS_USER, "env", f"--chdir={HOME}", f"HOME={HOME}", *argv)

    def user(
        self, *argv: Arg, check: bool = True, stdin: str = "", env: Mapping[str, str] | None = None
    ) -> Result:
        command = self._command(*argv)
        return self.run(*command, check=check, stdin=stdin, env=env, timeout=6 * PATIENCE)

    def start(self, *argv: Arg) -> Daemon:
        return self.spawn(*self._command(*argv), name=str(argv[0]))

    def ssh(self, node: str, command: str, *, check: bool = True) -> Result:
        return self.user(*shlex.split(SSH), node, command, check=check)

    def processes(self) -> dict[int, str]:
        """The user's, by ID."""
        listing = self.run("ps", "-U", "core", "-o", "pid=,stat=,comm=", check=False).stdout
        rows = [line.split() for line in listing.splitlines()]
        return {int(pid): name for pid, state, name, *_ in rows if not state.startswith("Z")}

    def files(self) -> list[str]:
        """All that the user has, wherever they can write."""
        found = self.run("find", *SHARED, "-mindepth", "1", "-user", "core").stdout
        return sorted(found.splitlines())

    def diagnostics(self) -> str:
        logs = f"tail -n 40 {FOLDER}/*/*.log {FOLDER}/machines/*/*.log"
        return super().diagnostics() + self.run("sh", "-c", logs, check=False).stdout


def system_image(os_name: str) -> str:
    return f"/mnt/images/{os_name}.qcow2"
