"""Carries out the next step of one stack, or reports the stack to Magnum if there is none."""

import contextlib
from dataclasses import dataclass
from typing import Any

from magnum import objects

from . import plan, stacks, trusts, upgrade
from .choices import Choices
from .errors import NotYet, Unreachable, refuse
from .etcd import Etcd
from .heat import Heat, Stack
from .kubernetes import Kubernetes
from .progress import MEANWHILE, PENDING, ROLLING, UNDOING, Progress

# The width of a node group's column.
VERSION_LENGTH = 20
# An API that gives no connection for this long counts as out of reach.
AWAY_SECONDS = 60
QUEUED = "Waiting for its turn in the upgrade."
UNDRAINED = "Magnum could not reach the cluster's API, so servers were deleted without a drain."


class Superseded(Exception):
    """The tenant has asked to delete the cluster since this poll began."""


def require_undeleted(context: Any, cluster: Any) -> None:
    if objects.Cluster.get_by_uuid(context, cluster.uuid).status.startswith("DELETE"):
        raise Superseded


@dataclass
class Change:
    """`stack` has been examined, and Heat is not at work on it."""

    context: Any
    cluster: Any
    heat: Heat
    api: Kubernetes
    progress: Progress
    stack: Stack

    def advance(self, *, has_turn: bool) -> None:
        progress, stack = self.progress, self.stack
        is_undoing, is_old = progress.phase == UNDOING, trusts.is_old(stack)
        has_failed = stack.status in ("CREATE_FAILED", "UPDATE_FAILED")
        if progress.action == "CREATE":
            self._report()
        if has_failed and not is_undoing:
            refuse(stack.reason)
        if progress.action == "CREATE":
            return progress.save(status="CREATE_COMPLETE", status_reason=None)
        if progress.phase == PENDING and has_turn:
            return self._send_templates()
        if not has_failed:
            self._forget_the_deleted()
        batch = progress.batch if progress.phase == ROLLING and has_turn else 0
        if step := None if is_old else plan.next_step(stack, batch, is_undoing=is_undoing):
            return self._take(step)
        if progress.is_upgrading and not has_turn:
            return progress.save(status_reason=progress.reason or QUEUED)
        if is_undoing and not is_old and self._go_back():
            return None
        return self._finish()

    def _template(self) -> Any:
        """The one that the stack is ordered to have."""
        uuid = self.stack.order.get("template") or self.cluster.cluster_template_id
        return objects.ClusterTemplate.get_by_uuid(self.context, uuid)

    def _of_masters(self) -> Stack:
        if self.stack.masters:
            return self.stack
        return self.heat.examine(self.heat.get(self.cluster.stack_id))

    def _send(self, choices: Choices, **order: Any) -> None:
        of_masters = None if self.stack.masters else self._of_masters()
        group = self.progress.minions
        request = stacks.Request(self.context, self.heat, self.cluster, group, of_masters)
        self._update(request.update(self.stack, choices, **order))

    def _update(self, request: dict[str, Any]) -> None:
        require_undeleted(self.context, self.cluster)
        self.heat.update(self.stack, request)

    def _send_templates(self) -> None:
        self._send(Choices.of(self.cluster).upgraded(self._template()))
        # An earlier driver's stack gets its new flavors and image in a second update.
        phase = PENDING if trusts.is_old(self.stack) else ROLLING
        reason = "Giving the stack its new templates."
        self.progress.mark(phase, self.progress.batch, status_reason=reason)

    def _go_back(self) -> bool:
        """An upgrade that has replaced no server leaves the cluster with its old template."""
        had, order = self.stack.order, plan.order_after_stop(self.stack)
        if had.get("template") not in (None, self.cluster.cluster_template_id):
            self._send(Choices.of(self.cluster), **order)
        elif any(value != had.get(name) for name, value in order.items()):
            self._update({"parameters": {"order": order}})
        else:
            return False
        self.progress.tell("Ending the change.")
        return True

    def _forget_the_deleted(self) -> None:
        stack = self.stack
        groups = {"minion": stack.minions, **({"master": stack.masters} if stack.masters else {})}
        try:
            for role, servers in groups.items():
                self.api.keep_only(stack.prefix(role), [it.name for it in servers if it.id])
        except NotYet:
            # A new master must not inherit the old one's Node. Any other can go later.
            if stack.vacant and not self._is_api_away():
                raise

    def _has_api_address(self, step: plan.Step) -> bool:
        """Whether the step deletes the master that does the work of a load balancer."""
        return (
            bool(step.goers)
            and step.goers == self.stack.masters[:1]
            and not self.stack.has_balancer
        )

    def _is_api_away(self) -> bool:
        masters = self.stack.masters
        return bool(masters) and not self.stack.has_balancer and not masters[0].has_signalled

    def _take(self, step: plan.Step) -> None:
        stack = self.stack
        was_tried = f"{MEANWHILE}{step.purpose}." in self.progress.reason
        if was_tried and stack.status == "UPDATE_FAILED":
            refuse(stack.reason)
        if step.adds_minions:
            stacks.check_fits(self._of_masters(), stack.revisions["minion"].split()[0])
        note = self._prepare(step)
        if step.replaces and stack.masters:
            upgrade.commit(self.cluster, self._template())
        self._update({"parameters": step.parameters})
        self.progress.tell(f"{step.purpose}.{note}")
        if self._has_api_address(step):
            # Its Node could not be deleted later, and the new server would inherit it.
            with contextlib.suppress(NotYet):
                self.api.delete_node(step.goers[0].name)

    def _prepare(self, step: plan.Step) -> str:
        """Returns a note for the tenant."""
        witnesses = [server.name for server in step.witnesses]
        touches_etcd = step.former_member or any(it in self.stack.masters for it in step.goers)
        if touches_etcd and not witnesses:
            refuse("No other master works, so this one's server is left as it is.")
        try:
            self.api.require_ready(witnesses)
            self.api.drain([it.name for it in step.goers], spares_bare_pods=step.replaces)
            if touches_etcd:
                etcd = Etcd(self.api, witnesses, f"{self.stack.changed_at} {step.purpose}")
                leaving = step.former_member.name if step.former_member else None
                etcd.require_majority(leaving)
                if leaving:
                    etcd.remove(leaving)
        except Unreachable as error:
            if self._is_api_away() and self._has_api_address(step) and len(witnesses) > 1:
                return ""
            if witnesses or step.replaces or not self.progress.has_said(str(error), AWAY_SECONDS):
                raise
            # Many conductors have no route to their clusters, and those must still shrink.
            return f" {UNDRAINED}"
        return ""

    def _finish(self) -> None:
        progress, stack = self.progress, self.stack
        require_undeleted(self.context, self.cluster)
        with contextlib.suppress(NotYet):
            self.api.uncordon([it.name for it in (*stack.masters, *stack.minions)])
        if progress.phase == ROLLING and stack.masters:
            upgrade.commit(self.cluster, self._template())
        if progress.phase == UNDOING:
            vacant = "".join(f" {it} has no server until the next resize." for it in stack.vacant)
            outcome = ("UPDATE_FAILED", f"{progress.failure}{vacant}")
        else:
            outcome = ("UPDATE_COMPLETE", UNDRAINED if progress.reason.endswith(UNDRAINED) else "")
        self._report()
        progress.save(status=outcome[0], status_reason=outcome[1] or None)

    def _report(self) -> None:
        """Puts what the stack has into Magnum's records. A group's version ends its phase."""
        cluster, stack, outputs = self.cluster, self.stack, self.heat.outputs(self.stack)
        for group in self.progress.groups:
            role, servers = "minion", stack.minions
            if group is not self.progress.minions:
                role, servers = "master", stack.masters[: stack.order.get("masters")]
            key = f"kube_{role}s" if cluster.floating_ip_enabled else f"kube_{role}s_private"
            group.node_addresses = [it for it in outputs.get(key) or [] if it]
            if self.progress.action != "CREATE":
                group.node_count = len(servers)
            revisions = {stacks.revision_of(stack, it) for it in servers if it.id}
            oldest = min(revisions, default=stacks.revisions_of(stack)[role])
            group.version = oldest.split()[0][:VERSION_LENGTH]
        if stack.masters and outputs.get("api_address"):
            is_plain = cluster.cluster_template.tls_disabled
            scheme, port = ("http", 8080) if is_plain else ("https", 6443)
            cluster.api_address = f"{scheme}://{outputs['api_address']}:{port}"
