"""Takes each of a cluster's stacks one step further, whenever Magnum's periodic task asks."""

import contextlib
from typing import Any

from magnum.common import exception
from oslo_log import log

from . import credential, deletion, stacks, trusts
from .change import QUEUED, Change, Superseded, require_undeleted
from .choices import server_prefix
from .cloud import Cloud
from .errors import NotYet, Refused
from .heat import Heat, Stack
from .kubernetes import Kubernetes
from .progress import UNDOING, Progress

LOG = log.getLogger(__name__)


class Poller:
    def __init__(self, context: Any, cluster: Any) -> None:
        self._context, self._cluster = context, cluster
        self._heat = Heat(credential.log_in(context, cluster) or Cloud.of_magnum(cluster))
        self._api = Kubernetes(context, cluster)
        self._all = Progress.of_all(cluster)
        # The stacks whose work was found to be done, as they were then.
        self._finished: list[tuple[Progress, Stack]] = []

    def poll(self) -> None:
        with contextlib.suppress(Superseded):
            has_turn = True
            for progress in [it for it in self._all if it.action]:
                was_upgrading = progress.is_upgrading
                self._attend(progress, has_turn=has_turn)
                has_turn = has_turn and not was_upgrading
            self._conclude()

    def _attend(self, progress: Progress, *, has_turn: bool) -> None:
        try:
            if progress.action == "DELETE":
                self._delete_group(progress)
            elif progress.stack_id:
                self._advance(progress, has_turn=has_turn)
        except NotYet as error:
            if not progress.tell(str(error)):
                self._stop(progress, f"It waited too long. {error}")
        except (Refused, exception.ClusterTemplateNotFound) as error:
            self._stop(progress, str(error))

    def _advance(self, progress: Progress, *, has_turn: bool) -> None:
        stack = self._heat.get(progress.stack_id)
        if stack.status.endswith("_IN_PROGRESS"):
            return
        if self._heat.examine(stack).is_busy:
            raise NotYet("Heat is still at work on a part of the stack.")
        change = Change(self._context, self._cluster, self._heat, self._api, progress, stack)
        change.advance(has_turn=has_turn)
        if not progress.action:
            self._finished.append((progress, stack))

    def _delete_group(self, progress: Progress) -> None:
        if deletion.delete_stack(self._heat, progress):
            with contextlib.suppress(NotYet):
                self._api.keep_only(f"{server_prefix(self._cluster, progress.minions)}-", ())
            progress.minions.destroy()
            self._all.remove(progress)

    def _stop(self, progress: Progress, reason: str) -> None:
        require_undeleted(self._context, self._cluster)
        LOG.warning("Cluster %s, %s: %s", self._cluster.uuid, progress.minions.name, reason)
        for other in self._all if progress.is_upgrading else ():
            if other is not progress and other.is_upgrading:
                other.mark(None, status_reason=None)
        reason = reason if reason.endswith(".") else f"{reason}."
        if progress.action == "UPDATE" and progress.phase != UNDOING:
            progress.mark(UNDOING, status_reason=reason)
            return
        if progress.phase == UNDOING and reason != progress.failure:
            reason = f"{progress.failure} It could not be undone: {reason}"
        progress.mark(None, status=f"{progress.action}_FAILED", status_reason=reason)

    def _conclude(self) -> None:
        cluster = self._cluster
        require_undeleted(self._context, cluster)
        busy = [it for it in self._all if it.action]
        failed = [it for it in self._all if it.minions.status.endswith("_FAILED")]
        action = "CREATE" if cluster.status == "CREATE_IN_PROGRESS" else "UPDATE"
        cluster.status = f"{action}_{'IN_PROGRESS' if busy else 'FAILED' if failed else 'COMPLETE'}"
        told = busy or failed or [it for it, _ in self._finished]
        reasons = [
            it.reason if it is self._all[0] else f"{it.minions.name}: {it.reason}"
            for it in told
            if it.reason not in ("", QUEUED)
        ]
        cluster.status_reason = " ".join(reasons) or None
        cluster.save()
        with contextlib.suppress(NotYet, Refused):
            self._resume_for_new_orders()
            if cluster.status.endswith("_COMPLETE"):
                self._end_trust()

    def _resume_for_new_orders(self) -> None:
        """One that came during this poll would otherwise never be carried out."""
        for progress, stack in self._finished:
            if self._heat.get(stack.id).parameters != stack.parameters:
                progress.begin("UPDATE")
                self._cluster.status = "UPDATE_IN_PROGRESS"
                self._cluster.save()

    def _end_trust(self) -> None:
        """Once no server holds it."""
        trustee = self._heat.get(self._cluster.stack_id).order.get("trustee")
        if not trusts.has_trustee(self._cluster, trustee):
            return
        for stack in (self._heat.get(it.stack_id) for it in self._all if it.stack_id):
            servers = (*self._heat.examine(stack).masters, *stack.minions)
            if trusts.is_old(stack) or any(stacks.holds_trust(stack, it) for it in servers):
                return
        trusts.delete_trustee(self._cluster, trustee)
