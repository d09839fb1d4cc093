"""Plays Nova: a server that real Heat makes boots in the bed, and one that it deletes is gone."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import openssh
from harness.bed import Bed
from harness.heat import Heat
from harness.heat_faults import Faults
from harness.process import wait_until


class Nova:
    """`signals` grows by the body of each wait signal that a node sends."""

    def __init__(
        self, heat: Heat, bed: Bed, ssh: openssh.Client | None, signals: Sequence[Any]
    ) -> None:
        self._bed, self._ssh, self._signals = bed, ssh, signals
        self._earlier: dict[str, int] = {}
        # Heat calls on a thread that is in the site's namespace, and ends with the request.
        self._outside = ThreadPoolExecutor(1)
        self._outside.submit(int).result()
        heat.player = self
        heat.set_faults(Faults(are_played=True))

    def boot(self, name: str, hostname: str, ip: str, user_data: str, **_more: str) -> None:
        self._earlier[name] = len(self._signals)
        boot = self._outside.submit(self._bed.boot, name, user_data, ip, dhcp_hostname=hostname)
        boot.result()
        if self._ssh:
            self._outside.submit(self._ssh.trust, self._bed.nodes[name]).result()

    def signal(self, name: str) -> Any:
        def sent() -> Any:
            later = (body for *_, body in self._signals[self._earlier[name] :])
            return next((body for body in later if body["reason"].startswith(f"{name}:")), None)

        try:
            return wait_until(f"the signal of {name}", sent, 600)
        except Exception as error:
            return {"status": "FAILURE", "reason": str(error)}

    def delete(self, name: str) -> None:
        node = self._bed.nodes.pop(name)
        self._outside.submit(node.stop).result()
        shutil.rmtree(node.disk)
