"""What is wrong in the fake cloud. Resources go by path, such as kube_masters.0.kube-master."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Faults:
    # Such as SHUTOFF or ERROR. All others are ACTIVE.
    states: dict[str, str] = field(default_factory=dict)
    # Their creation fails.
    over_quota: Sequence[str] = ()
    # Servers that signal FAILURE.
    failing_nodes: Sequence[str] = ()
    retired_images: Sequence[str] = ()
    # The test boots and deletes the servers, and gives their signals.
    are_played: bool = False
