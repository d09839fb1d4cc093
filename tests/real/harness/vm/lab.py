"""A site and its virtual machines."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness import machine
from harness.bed import Kubectl, addresses
from harness.bed.site import Site
from harness.diagnostics import Diagnosable
from harness.vm.hardware import Card, Hardware, utility
from harness.vm.image import image
from harness.vm.machine import Machine

UNRESERVED_ADDRESSES = "10.77.0.100,10.77.0.199"
# The site's address in a second subnet on the switch, where DHCP serves only reservations.
SECOND_SITE = "10.78.0.1"


class Lab(Diagnosable):
    """QEMU runs on the site's host, so it has no route out, and ends with the site."""

    def __init__(self) -> None:
        machine.need_tap_devices()
        image()
        self.machines: dict[str, Machine] = {}
        self._serial = itertools.count()
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="kubekiln-vm-"))
            cleanup.callback(shutil.rmtree, self.folder)
            site = Site(dual_stack=False)
            cleanup.callback(site.close)
            self._cleanup = cleanup.pop_all()
        self.site, self.mirror, self.registry = site.host, site.mirror, site.registry

    def card_on_switch(self, mac: str) -> Card:
        """The switch passes VLAN tags on, but does not speak 802.3ad."""
        port = f"tap{next(self._serial)}"
        self.site.namespaces.ip(f"tuntap add {port} mode tap", f"link set {port} master switch up")
        return Card(mac, f"tap,ifname={port},script=no,downscript=no")

    def cards_back_to_back(self, mac: str, other_mac: str) -> tuple[Card, Card]:
        """Two cards with one cable between them."""
        one, other = (self.folder / f"plug{next(self._serial)}" for _ in range(2))
        backend = "dgram,local.type=unix,local.path={},remote.type=unix,remote.path={}"
        return Card(mac, backend.format(one, other)), Card(other_mac, backend.format(other, one))

    def serve_dhcp(self, reservations: Mapping[str, str]) -> None:
        """`reservations` gives addresses by MAC address. Anyone else gets one from .100 up."""
        self.site.namespaces.ip(f"address add {SECOND_SITE}/24 dev switch")
        self.site.spawn(
            *utility("usr/sbin/dnsmasq"),
            *("--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--no-ping"),
            *("--user=root", "--group=root", "--interface=switch"),
            f"--dhcp-range={UNRESERVED_ADDRESSES}",
            f"--dhcp-range={SECOND_SITE},static",
            f"--dhcp-option=option:dns-server,{addresses.SITE}",
            *(f"--dhcp-host={mac},{ip}" for mac, ip in reservations.items()),
            name="dnsmasq",
        )

    def boot(self, name: str, system: str, config: Path, hardware: Hardware) -> Machine:
        """Powers on a new machine that has `system` on its disk. `config` is for Ignition."""
        folder = self.folder / name
        folder.mkdir()
        self.machines[name] = Machine(name, folder, self.site, system, config, hardware)
        self._cleanup.callback(self.machines[name].close)
        return self.machines[name]

    def kubectl(self, kubeconfig: Path, version: str) -> Kubectl:
        return Kubectl(self.site, kubeconfig, version)

    def diagnostics(self) -> str:
        sections = [one.diagnostics() for one in self.machines.values()]
        return "\n".join([*sections, self.site.diagnostics()])

    def close(self) -> None:
        self._cleanup.close()
