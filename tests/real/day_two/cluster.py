"""What the tests of this folder get from the `cluster` fixture."""

import os
import shlex
import shutil

from harness import openssh, tools
from harness.bed import Bed
from harness.kubekiln import Kubekiln, Layer
from harness.netns import Daemon
from harness.process import Arg, Result, wait_until
from harness.writer import Writer

OLD, NEW = "v1.33.4", "v1.34.3"
# KUBEKILN_TEST_RELEASE=0.1.0 boots what that release rendered.
RELEASE = tools.TESTS / "frozen" / os.environ.get("KUBEKILN_TEST_RELEASE", "0.2.0")
# KUBEKILN_TEST_MASTERS=1 is quicker, for work on a test that does not need three.
SIZE = {"1": "one-master", "3": "three-masters"}[os.environ.get("KUBEKILN_TEST_MASTERS", "3")]
API = "10.77.0.5"
MASTERS = {f"master-{index}": f"10.77.0.1{index}" for index in range(1 if "one" in SIZE else 3)}
# It boots from the config `minion`, which has no address, and so it names itself.
MINION, MINION_IP = "minion-10-77-0-20", "10.77.0.20"
ADDRESSES = {**MASTERS, MINION: MINION_IP}


def config_of(name: str) -> str:
    """The entry of `nodes` that a machine has its config from."""
    return "minion" if name == MINION else name


class Cluster:
    """`layers` are the parameter files, and `bundle` is a copy that tests may change."""

    def __init__(self, bed: Bed, kubekiln: Kubekiln) -> None:
        self.bed, self.nodes, self.kubekiln = bed, bed.nodes, kubekiln
        self.layers = [RELEASE / f"cluster/{name}.yaml" for name in ("bed", "cluster", SIZE)]
        # The release's parameters name the bed's mirror, which is plain HTTP.
        self.layers += kubekiln.params({"allow": ["unverified-download"]})
        self.bundle = kubekiln.folder / "secrets.yaml"
        self.bundle.touch(0o600)
        shutil.copyfile(RELEASE / "params/secrets.yaml", self.bundle)
        self.ssh = openssh.Client(bed.site, kubekiln.folder / "ssh")
        self.kubeconfig = kubekiln.folder / "admin.conf"
        self.renew_kubeconfig()
        self.kubectl = bed.kubectl(self.kubeconfig)

    def change(self, layer: Layer) -> None:
        """Edits the parameters. `layers.pop()` undoes it."""
        self.layers += self.kubekiln.params(layer)

    def renew_kubeconfig(self) -> None:
        """Gives `kubectl` and every writer credentials from the bundle as it is now."""
        self.kubekiln.kubeconfig(*self.layers).replace(self.kubeconfig)

    def writer(self) -> Writer:
        """For a `with` block, in which it keeps writing."""
        return Writer(self.bed.site, self.kubeconfig, self.kubectl)

    def apply(
        self, *options: Arg, check: bool = True, secrets: bool = True, stdin: str = ""
    ) -> Result:
        """Runs `kubekiln apply` on the site's host. It adds no `--yes`."""
        command = self.apply_command(*options, secrets=secrets)
        return self.bed.site.run(*command, check=check, stdin=stdin, env=self.ssh.env, timeout=1800)

    def start_apply(self, *options: Arg) -> Daemon:
        """In the background. `log()` has its output, and `stop()` kills it with its ssh."""
        return self.bed.site.spawn(*self.apply_command(*options), env=self.ssh.env)

    def apply_command(self, *options: Arg, secrets: bool = True) -> list[Arg]:
        bundle: list[Arg] = ["--secrets", self.bundle] if secrets else []
        ssh = () if "--ssh" in options else ("--ssh", self.ssh.command)
        return [self.kubekiln.binary, "apply", *self.layers, *bundle, *ssh, *options]

    def script(self, name: str, *trial: Layer) -> str:
        """A machine's update script, with `trial` over the cluster's layers."""
        folder = self.kubekiln.render(*self.layers, *trial, format="script")
        return (folder / f"{config_of(name)}.sh").read_text()

    def run_script(self, name: str, script: str, *options: str, check: bool = True) -> Result:
        command = shlex.join(["sudo", "bash", "-s", "--", *options])
        return self.run(name, command, stdin=script, check=check)

    def run(self, name: str, command: str, *, stdin: str = "", check: bool = True) -> Result:
        """Runs a shell command over ssh, as core."""
        return self.ssh.run(ADDRESSES[name], command, stdin=stdin, check=check)

    def update(self) -> None:
        """Runs every machine's script in turn, masters first. Quick if nothing has changed."""
        for name in ADDRESSES:
            if "is up to date" not in self.run_script(name, self.script(name)).stdout:
                self.wait_until_healthy()

    def wait_until_healthy(self, timeout: float = 420) -> None:
        """Until each master's own API server is ready, and every node."""
        for name, ip in MASTERS.items():
            ready = ("get", "--raw=/readyz", f"--server=https://{ip}:6443")
            wait_until(f"the API of {name}", lambda ask=ready: self.kubectl(*ask), timeout, 2)
        self.kubectl.wait_ready(*(f"node/{name}" for name in ADDRESSES), timeout=timeout)
