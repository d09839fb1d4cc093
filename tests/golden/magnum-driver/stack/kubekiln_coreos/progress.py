"""How far the change of one stack is. It is kept in Magnum's records of the stack's node groups.

While a change is under way, a group's `version` has its phase, and `status_reason` its step.
"""

import re
from typing import Any

from oslo_utils import timeutils

# Its stack is to get new templates, and then new servers.
PENDING = "pending"
# Its outdated servers are being replaced.
ROLLING = "rolling"
# The change has stopped, and what it left unfinished is being deleted.
UNDOING = "undoing"
# Heat has been told to delete its stack.
DELETING = "deleting"

# How long a step may wait for the same thing.
PATIENCE_SECONDS = 15 * 60
MEANWHILE = " Meanwhile: "


class Progress:
    """Of the cluster's stack, `groups` are the masters and the default workers. Else it is one."""

    def __init__(self, cluster: Any, groups: list[Any]) -> None:
        self.groups, self.minions = groups, groups[-1]
        self.stack_id = cluster.stack_id if self.minions.is_default else self.minions.stack_id

    @classmethod
    def of_all(cls, cluster: Any) -> list["Progress"]:
        """In the order of an upgrade."""
        groups = sorted(cluster.nodegroups, key=lambda it: (it.role != "master", it.id))
        of_cluster = cls(cluster, [group for group in groups if group.is_default])
        return [of_cluster, *(cls(cluster, [it]) for it in groups if not it.is_default)]

    @classmethod
    def of(cls, cluster: Any, group: Any) -> "Progress":
        return next(
            progress
            for progress in cls.of_all(cluster)
            if any(it.uuid == group.uuid for it in progress.groups)
        )

    def _marked(self) -> tuple[str | None, int]:
        phases = "|".join((PENDING, ROLLING, UNDOING, DELETING))
        found = re.fullmatch(f"({phases}) ([0-9]+)", self.groups[0].version or "")
        return (found[1], int(found[2])) if found else (None, 0)

    @property
    def phase(self) -> str | None:
        return self._marked()[0]

    @property
    def batch(self) -> int:
        return self._marked()[1]

    @property
    def is_upgrading(self) -> bool:
        return self.phase in (PENDING, ROLLING)

    @property
    def action(self) -> str | None:
        """Such as UPDATE, while one is in progress."""
        statuses = [group.status for group in self.groups if group.status.endswith("_IN_PROGRESS")]
        return str(statuses[0].partition("_")[0]) if statuses else None

    @property
    def reason(self) -> str:
        return str(self.groups[0].status_reason or "")

    @property
    def failure(self) -> str:
        return self.reason.partition(MEANWHILE)[0]

    def save(self, **fields: Any) -> None:
        for group in self.groups:
            changed = {name: it for name, it in fields.items() if getattr(group, name) != it}
            for name, value in changed.items():
                setattr(group, name, value)
            if group.obj_what_changed():
                group.save()

    def mark(self, phase: str | None, batch: int = 0, **fields: Any) -> None:
        self.save(version=phase and f"{phase} {min(batch, 1000)}", **fields)

    def begin(self, action: str, phase: str | None = None, batch: int = 0) -> None:
        self.mark(phase, batch, status=f"{action}_IN_PROGRESS", status_reason=None)

    def has_said(self, text: str, seconds: int) -> bool:
        """Whether it has said just this, for that long."""
        since = self.groups[0].updated_at
        is_same = self.reason.rpartition(MEANWHILE)[2] == text
        return bool(is_same and since and timeutils.is_older_than(since, seconds))

    def tell(self, text: str) -> bool:
        """False once it has said just this for too long."""
        if self.has_said(text, PATIENCE_SECONDS):
            return False
        text = f"{self.failure}{MEANWHILE}{text}" if self.phase == UNDOING else text
        # The default workers' own reason may say why a request was refused meanwhile.
        if self.groups[0].status_reason != text:
            self.groups[0].status_reason = text
            self.groups[0].save()
        return True
