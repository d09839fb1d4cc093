"""Which worker runs which tests, and when.

A cluster that only waits still uses a tenth of a core for each master. The more of them run side
by side, the longer each is up, and the more is wasted. So two workers boot clusters, and the
others fill the gaps with work that costs nothing while it waits.
"""

import fcntl
from pathlib import Path
from typing import IO, Any

from xdist.scheduler import LoadFileScheduling

from harness.tiers import TIERS, suite_of, tier_of

CLUSTER_TIERS = ("slow", "day-two", "clusters", "classic")
# Emulated clusters come last, since a starved one never gets Ready. This one needs two cores.
SOLITARY = "test_try_cluster.py"
EMULATED = ("test_vm_cluster.py", "test_bed_on_cgroup_v2.py", SOLITARY)


def unit_of(test: str) -> str:
    """What one worker runs whole."""
    suite = suite_of(test)
    return Path(test.partition("::")[0]).name if suite == "slow" else suite


def boots_a_cluster(test: str) -> bool:
    return tier_of(test).name in CLUSTER_TIERS and not unit_of(test).startswith("test_heat_")


def rank_of(test: str) -> tuple[int, int]:
    """In the last tier, the suites that it names are the long ones."""
    tier, unit = tier_of(test), unit_of(test)
    if unit in EMULATED:
        return len(TIERS), EMULATED.index(unit)
    return TIERS.index(tier), tier is TIERS[-1] and unit not in tier.suites


class Lanes(LoadFileScheduling):
    """Two workers prefer clusters. A third joins them when nothing else is left."""

    def _split_scope(self, nodeid: str) -> str:
        return unit_of(nodeid)

    def _assign_work_unit(self, node: Any) -> None:
        lane = self.nodes.index(node)
        kinds = {unit: boots_a_cluster(next(iter(it))) for unit, it in self.workqueue.items()}
        preferred = [unit for unit, boots in kinds.items() if boots == (lane < 2)]
        if preferred and preferred != [SOLITARY]:
            self.workqueue.move_to_end(preferred[0], last=False)
        elif lane > 2:
            node.shutdown()
            return
        super()._assign_work_unit(node)


class Room:
    """Lets the solitary unit begin only when every other worker has ended its own."""

    def __init__(self, lock_file: Path = Path(__file__)) -> None:
        self._lock_file = lock_file
        self._lock: IO[str] | None = None

    def enter(self, test: str) -> None:
        if not self._lock:
            self._lock = self._lock_file.open()
            fcntl.flock(self._lock, fcntl.LOCK_EX if unit_of(test) == SOLITARY else fcntl.LOCK_SH)

    def leave(self, test: str, following: str | None) -> None:
        if self._lock and (following is None or unit_of(following) != unit_of(test)):
            self._lock.close()
            self._lock = None
