"""Says what an update did to a stack, from the calls that Heat made to the cloud."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from harness.heat import Call, Heat, HeatRefused, Stack
from harness.kubekiln import Kubekiln, Layer
from harness.stacks import environments

# The only changes to an existing resource that disturb no running node.
HARMLESS = {
    ("OS::Nova::Server", "user_data"),
    ("OS::Nova::Server", "image_update_policy"),
    ("OS::Neutron::SecurityGroup", "rules"),
    ("OS::Neutron::Subnet", "dns_nameservers"),
    ("OS::Octavia::Listener", "allowed_cidrs"),
}
REFUSALS = ("immutable", "is invalid")


def is_harmless(call: Call) -> bool:
    return call.action == "update" and {(call.type, name) for name in call.changed} <= HARMLESS


def minion_of(call: Call) -> str | None:
    """`3` for one of the default minions, and `gpu-3` for one of a pool."""
    found = re.match(r"(?:kube_minions|pool_(\w+))\.(\d+)\.", call.path)
    return "-".join(filter(None, found.groups())) if found else None


def minions(calls: list[Call], action: str) -> set[str]:
    return {name for call in calls if call.action == action and (name := minion_of(call))}


def outcome(update: Callable[[], Stack]) -> str:
    """The verdict in the words of the JSON report, with the indexes of minions that came or went.

    Fails if the update did anything else to a server, a port, an address or a network.
    """
    try:
        calls = update().calls
    except HeatRefused as refusal:
        assert any(words in str(refusal) for words in REFUSALS), refusal
        assert all(map(is_harmless, refusal.calls)), refusal.calls
        return "refused"
    added = minions(calls, "create")
    removed = minions(calls, "delete")
    assert not added & removed, calls
    for call in calls:
        may_pass = minion_of(call) or call.path.startswith("server_group_of_pool_")
        comes_or_goes = call.action in ("create", "delete") and may_pass
        assert is_harmless(call) or comes_or_goes, call
    if removed:
        instead = f", added {' '.join(sorted(added))}" if added else ""
        return f"minions-removed {' '.join(sorted(removed))}{instead}"
    if added:
        return f"minions-added {' '.join(sorted(added))}"
    if any(call.type != "OS::Nova::Server" for call in calls):
        return "changed-in-place"
    # Heat notes the new user data, and asks nothing of Nova.
    return "new-servers-only" if calls else "nothing"


def apply(heat: Heat, out: Path) -> Stack:
    """Updates the stack to the templates and environments in `out`."""
    return heat.update(out / "kubecluster.yaml", environments(out))


def immutable(update: Callable[[], Stack]) -> set[str]:
    """The parameters for which Heat refuses the update, before it does anything."""
    with pytest.raises(HeatRefused, match="immutable and may not be updated: ") as refusal:
        update()
    assert not refusal.value.calls
    return set(str(refusal.value).rsplit(": ", 1)[1].split(", "))


def review(kubekiln: Kubekiln, golden: Path | str, layers: Sequence[Layer]) -> dict[str, Any]:
    """What `golden check` says of an existing stack."""
    check = ("golden", "check", *kubekiln.params(*layers), "--dir", golden, "--report", "json")
    report = json.loads(kubekiln.run(*check, check=False).stdout)
    return report["existing_stack"] or {"verdict": "nothing", "changes": []}


def refused_in(said: Mapping[str, Any]) -> set[str]:
    changes = said["changes"]
    return {change["heat_parameter"] for change in changes if change["verdict"] == "refused"}


class ReviewedStack:
    """A stack with its golden tree. Each change is reviewed, and then tried in Heat."""

    def __init__(self, kubekiln: Kubekiln, heat: Heat, *layers: Layer) -> None:
        self._kubekiln, self._heat = kubekiln, heat
        self.layers = list(layers)
        self.out = kubekiln.render(*layers, format="heat")
        self.now = heat.create(self.out / "kubecluster.yaml", environments(self.out))
        self._record()

    def _record(self) -> None:
        self._kubekiln.run("golden", "update", *self._kubekiln.params(*self.layers), "--dir=golden")

    def _update(self, layer: Layer) -> Stack:
        self.out = self._kubekiln.render(*self.layers, layer, format="heat")
        self.now = apply(self._heat, self.out)
        return self.now

    def change(self, layer: Layer) -> str:
        """Returns the `outcome`, which must begin with the review's verdict."""
        said = review(self._kubekiln, "golden", [*self.layers, layer])
        done = outcome(lambda: self._update(layer))
        assert done.split()[0] == said["verdict"], (layer, done, said)
        if done != "refused":
            self.layers.append(layer)
            self._record()
        return done

    def refuses(self, layer: Layer) -> set[str]:
        """Returns the parameters that both Heat and the review name."""
        refused = immutable(lambda: self._update(layer))
        assert refused_in(review(self._kubekiln, "golden", [*self.layers, layer])) == refused
        return refused
