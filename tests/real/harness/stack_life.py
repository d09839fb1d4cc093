"""A stack that is operated with plain Heat, and a random walk through such operations."""

import contextlib
import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pytest

from harness.heat import Heat, HeatRefused
from harness.heat_faults import Faults
from harness.kubekiln import Kubekiln, Layer
from harness.stacks import environments

BASE = {"format": "heat", "kube_version": "v1.34.3"}
MASTER, MINION = "kube_masters.0.kube-master", "kube_minions.0.kube-minion"
KEPT = ("OS::Nova::Server", "OS::Cinder::Volume")


def refused(request: Callable[[], Any]) -> str:
    with pytest.raises(HeatRefused) as refusal:
        request()
    return str(refusal.value)


class Life:
    """With a `layer`, it creates the stack."""

    def __init__(self, kubekiln: Kubekiln, heat: Heat, layer: Layer | None = None) -> None:
        self._kubekiln, self._heat = kubekiln, heat
        self.layers: list[Layer] = [BASE, layer or {}]
        if layer:
            out = kubekiln.render(*self.layers, format="heat")
            heat.create(out / "kubecluster.yaml", environments(out))

    def send(self, layer: Layer | None = None, parameters: Mapping[str, str] | None = None) -> None:
        """Renders again, with the layer from now on, and updates the stack to that."""
        self.layers.append(layer or {})
        out = self._kubekiln.render(*self.layers, format="heat")
        self._heat.update(out / "kubecluster.yaml", environments(out), parameters)

    def renew(self, name: str) -> None:
        self._heat.set({"vacant_servers": name})
        self._heat.set({"vacant_servers": ""})

    def ids(self) -> dict[str, str]:
        """Of the servers and volumes, by path."""
        return {path: it.id for path, it in self._heat.resources().items() if it.type in KEPT}

    def lost(self, before: Mapping[str, str]) -> set[str]:
        now = self.ids()
        return {path for path, identifier in before.items() if now.get(path) != identifier}


def wander(kubekiln: Kubekiln, heat: Heat, seed: int, steps: int) -> None:
    """Whether Heat accepts a step does not matter. What it deletes does."""
    dice = random.Random(seed)
    life = Life(kubekiln, heat, {"etcd_volume_size": 5, "number_of_minions": 2})
    # The count that the user gave last, and the indexes that they have named.
    count, rendered, named, marked = 2, 2, set(), []
    for step in range(steps):
        before = life.ids()
        minions = sorted(int(path.split(".")[1]) for path in before if "minion" in path)
        # One whose server the cloud has refused counts too.
        paths = (path.split(".") for path in heat.resources())
        members = sorted({int(path[1]) for path in paths if path[0] == "kube_minions"})
        victim, index = dice.choice(sorted(before)), dice.choice([*minions, 9])
        faults, requests = Faults(), []
        match kind := dice.choice(
            ["scale", "remove", "render", "resend", "check", "mark", "quota", "fail", "repair"]
        ):
            case "scale" | "quota" | "fail":
                count = dice.randrange(4) if kind == "scale" else count + 1
                new = [f"kube_minions.{n}.kube-minion" for n in range(20) if n not in minions]
                faults.over_quota = new if kind == "quota" else []
                faults.failing_nodes = new if kind == "fail" else []
                requests = [partial(heat.set, {"number_of_minions": str(count)})]
            case "remove":
                named.add(index)
                requests = [partial(heat.set, {"minions_to_remove": str(index)})]
            case "render":
                count = rendered = dice.choice([n for n in range(4) if n != rendered])
                requests = [partial(life.send, {"number_of_minions": rendered})]
            case "resend":
                requests = [partial(life.send, {"files": {"/etc/motd": str(step)}})]
            case "check":
                faults.states = {victim: dice.choice(["SHUTOFF", "ERROR"])}
                requests = [partial(heat.act, "check"), partial(heat.set, {})]
            case "mark":
                marked.append(victim.rsplit(".", dice.randrange(3))[0])
                requests = [partial(heat.mark, marked[-1]), partial(heat.set, {})]
            case "repair":
                requests = [partial(heat.mark, path, is_unhealthy=False) for path in marked]
                requests += [partial(heat.act, "check"), partial(heat.set, {})]
        heat.set_faults(faults)
        for request in requests:
            with contextlib.suppress(HeatRefused):
                request()
        staying = [n for n in members if n not in named][:count]
        may_go = {f"kube_minions.{n}.kube-minion" for n in minions if n not in staying}
        print(step, kind, count, sorted(named), sorted(life.ids()))
        assert life.lost(before) <= may_go, (seed, step, kind)
