"""A cluster that is run with kubekiln's commands alone, over real ssh."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import openssh
from harness.bed import Bed, Node, bed_parameters, turn_to_boot
from harness.bed.firmware import firmware
from harness.kubekiln import Kubekiln
from harness.process import Arg, Result, wait_until
from harness.writer import Writer

API = "10.77.0.5"
ADDRESSES = {**{f"master-{n}": f"10.77.0.1{n}" for n in range(3)}, "minion-0": "10.77.0.20"}


def listing(*names: str) -> dict[str, Any]:
    """The parameter `nodes`."""
    return {name: {"role": name.split("-")[0], "ip": ADDRESSES[name]} for name in names}


class Operated:
    """`parameters` is what the operator has in git. A test edits it."""

    def __init__(self, bed: Bed, folder: Path, parameters: Mapping[str, Any]) -> None:
        self.bed, self.nodes, self.kubekiln = bed, bed.nodes, Kubekiln(folder)
        self.parameters = dict(parameters)
        self.ssh = openssh.Client(bed.site, folder / "ssh")
        self.kubeconfig = self.kubekiln.kubeconfig(*self.layers())
        self.kubectl = bed.kubectl(self.kubeconfig)

    def layers(self) -> list[Path]:
        keys = [self.ssh.public_key]
        site = {"kube_version": "v1.34.3", "api_address": API, "ssh_authorized_keys": keys}
        return self.kubekiln.params(bed_parameters(), site, self.parameters)

    def boot(self, *names: str, format: str = "ignition") -> list[Node]:
        """Installs machines with blank disks, from the parameters as they are now."""
        configs = self.kubekiln.render(*self.layers(), format=format)
        for name in names:
            if old := self.nodes.pop(name, None):
                old.stop()
                shutil.rmtree(old.disk)
            self.bed.boot(name, next(configs.glob(f"{name}.*")), ADDRESSES[name])
        for name in names:
            self.ssh.trust(self.nodes[name])
        return [self.nodes[name] for name in names]

    def run(self, command: str, *options: Arg, status: int | None = 0, keys: bool = True) -> Result:
        """Without `keys` there is no bundle."""
        layers = self.layers()
        if not keys:
            (self.kubekiln.folder / "keyless").mkdir(exist_ok=True)
            layers = [Path(shutil.copy(it, self.kubekiln.folder / "keyless")) for it in layers]
        argv = (self.kubekiln.binary, command, *layers, "--ssh", self.ssh.command, *options)
        result = self.bed.site.run(*argv, check=False, env=self.ssh.env, timeout=1800)
        if command != "status" or "json" not in options:
            print(f"$ kubekiln {command} {options}\n{result.stdout[:6000]}{result.stderr}")
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def status(self) -> Any:
        result = self.run("status", "--report", "json", status=None, keys=False)
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["healthy"] else 1)
        return report

    def wait_until_well(self, timeout: float = 420) -> None:
        def is_well() -> bool:
            assert not (problems := self.status()["problems"]), problems
            return True

        wait_until("`status` to find nothing", is_well, timeout, interval=3)

    def writer(self) -> Writer:
        return Writer(self.bed.site, self.kubeconfig, self.kubectl)


@contextlib.contextmanager
def operated(
    folder: Path,
    parameters: Mapping[str, Any],
    *,
    format: str = "ignition",
    served: Mapping[str, bytes] | None = None,
) -> Iterator[Operated]:
    """`served` is what the site's mirror has besides the programs, by path."""
    with Bed(layers=openssh.layers()) as bed:
        bed.mirror.extra.update(served or {})
        bed.load_balancer([ip for name, ip in ADDRESSES.items() if "master" in name], API)
        cluster = Operated(bed, folder, parameters)
        with turn_to_boot():
            cluster.boot(*parameters["nodes"], format=format)
            cluster.kubectl.wait_ready(*(f"node/{it}" for it in parameters["nodes"]), timeout=600)
        with firmware(bed):
            yield cluster
