"""Two machines, one for each current system, with every kind of disk and cable that the tests need.

The cards:
    eno1, eno2   on the switch, for the main bond
    eno3, eno4   to the other machine, for a bond that speaks 802.3ad
    eno5         on the switch, with a reservation in the site's second subnet

The disks `ignition`, `blank` and `swap` are blank. `used` and `unfit` have ext4, with a file `old`.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.kubekiln import Kubekiln, Layer
from harness.vm.disks import blank_disk, disk_with
from harness.vm.hardware import Card, Hardware
from harness.vm.lab import Lab
from harness.vm.machine import Machine
from harness.vm.parameters import vm_parameters

NUMBERS = {"flatcar": 20, "fedora-coreos": 21}
OLD_DATA = "from an earlier life\n"


def device(disk: str) -> str:
    return f"/dev/disk/by-id/virtio-{disk}"


@dataclass(frozen=True)
class End:
    """One of the two. The last part of each of its addresses is its `number`."""

    lab: Lab
    kubekiln: Kubekiln
    os: str

    @property
    def number(self) -> int:
        return NUMBERS[self.os]

    @property
    def name(self) -> str:
        return f"minion-{self.number}"

    @property
    def ip(self) -> str:
        return f"10.77.0.{self.number}"

    @property
    def second_ip(self) -> str:
        return f"10.78.0.{self.number}"

    @property
    def machine(self) -> Machine:
        return self.lab.machines[self.os]

    @property
    def peer(self) -> "End":
        [other] = NUMBERS.keys() - {self.os}
        return End(self.lab, self.kubekiln, other)

    def mac(self, card: int) -> str:
        return f"52:54:00:77:{self.number}:0{card}"

    def disk(self, name: str) -> Path:
        return self.lab.folder / f"{self.os}-{name}"

    def render(self, *layers: Layer, format: str) -> Path:
        node = {
            "os": self.os,
            "kube_version": "v1.34.3",
            "api_address": "10.77.0.10",
            # The second card's, since a bond that is left alone may take the first one's.
            "nodes": {self.name: {"role": "minion", "ip": self.ip, "mac": self.mac(2)}},
            # Kubernetes takes minutes to emulate. The slow tests run it.
            "units": {f"{name}.service": {"mask": True} for name in ("kubelet", "containerd")},
        }
        folder = self.kubekiln.render(vm_parameters(), node, *layers, format=format)
        [file] = folder.glob(f"{self.name}.*")
        return file

    def power_on(self, direct: list[Card], *layers: Layer) -> None:
        old = self.lab.folder / "old"
        old.mkdir(exist_ok=True)
        (old / "old").write_text(OLD_DATA)
        disks = {
            "ignition": blank_disk(self.disk("ignition"), 32),
            "blank": blank_disk(self.disk("blank"), 512),
            "swap": blank_disk(self.disk("swap"), 32),
            **{name: disk_with(self.disk(name), 8, {"/": old}) for name in ("used", "unfit")},
        }
        one, two, five = (self.lab.card_on_switch(self.mac(card)) for card in (1, 2, 5))
        hardware = Hardware([one, two, *direct, five], disks)
        self.lab.boot(self.os, self.os, self.render(*layers, format="ignition"), hardware)

    def update(self, *layers: Layer, options: tuple[str, ...] = ()) -> str:
        """Runs the update script, and returns what it says."""
        script = self.render(*layers, format="script").read_text()
        return self.machine.run("bash", "-s", "--", *options, stdin=script).stdout


def wire(lab: Lab) -> dict[End, list[Card]]:
    """Starts DHCP, and lays the direct cables. Returns each end with its cards on them."""
    kubekiln = Kubekiln(lab.folder / "kubekiln")
    one, other = ends = [End(lab, kubekiln, os) for os in NUMBERS]
    lab.serve_dhcp(
        {end.mac(2): end.ip for end in ends} | {end.mac(5): end.second_ip for end in ends}
    )
    cables = [lab.cards_back_to_back(one.mac(card), other.mac(card)) for card in (3, 4)]
    return {end: [cable[side] for cable in cables] for side, end in enumerate(ends)}


def publish_extension(lab: Lab, name: str, program: str) -> dict[str, Any]:
    """Puts an image with /usr/bin/NAME on the mirror. Returns its entry in `system_extensions`."""
    usr = lab.folder / f"extension-{name}"
    files = {
        f"bin/{name}": program,
        f"lib/extension-release.d/extension-release.{name}": "ID=_any\n",
    }
    for path, content in files.items():
        (usr / path).parent.mkdir(parents=True)
        (usr / path).write_text(content)
        (usr / path).chmod(0o755)
    image = disk_with(lab.folder / f"{name}.raw", 1, {"/usr": usr})
    lab.mirror.extra[f"/files.example/{name}.raw"] = image
    digest = hashlib.sha256(image.read_bytes()).hexdigest()
    return {"url": f"https://files.example/{name}.raw", "sha256": digest}
