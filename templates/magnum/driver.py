"""What Magnum calls. A request is checked and noted here, and the poller carries it out."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, NoReturn

from magnum import objects
from magnum.common import cert_manager, exception
from magnum.drivers.common import driver, k8s_monitor

from . import choices as chosen
from . import credential, deletion, labels, plan, rendered, stacks, trusts, upgrade
from .choices import Choices
from .cloud import Cloud
from .errors import NotYet, Refused, literally, refuse
from .heat import Heat, Server, Stack
from .kubernetes import Kubernetes
from .poller import Poller
from .progress import PENDING, ROLLING, UNDOING, Progress

CERTIFICATE_REFS = ("ca_cert_ref", "etcd_ca_cert_ref", "front_proxy_ca_cert_ref", "magnum_cert_ref")
# How often a request is tried while the poller changes the same stack.
ATTEMPTS = 3

# Magnum starts a poll every ten seconds, whether or not the last has ended.
POLLED: dict[str, int] = {}


def named(servers: list[Server], group: Any, nodes: list[str]) -> list[Server]:
    """Heat ignores a minion that it does not know, and then deletes the one with the last index."""
    known = {word: it for it in servers for word in (it.name, it.id, str(it.index))}
    for node in nodes:
        if not node or node not in known:
            refuse(f"{node} is not the name, index or server ID of a node in {group.name}.")
    return [known[node] for node in nodes]


def is_upgrading(cluster: Any) -> bool:
    return any(it.is_upgrading or it.phase == UNDOING for it in Progress.of_all(cluster))


@contextlib.contextmanager
def sparing_other_work(cluster: Any, group: Any, action: str, **undone: Any) -> Iterator[None]:
    """After an exception Magnum stops polling, which could leave a master without its server."""
    try:
        yield
    except (Refused, NotYet) as error:
        masters = cluster.default_ng_master
        are_masters_busy = masters.uuid != group.uuid and masters.status == "UPDATE_IN_PROGRESS"
        if not (are_masters_busy or is_upgrading(cluster)):
            raise
        group.update({**undone, "status_reason": str(error)})
        if not group.is_default and Progress.of(cluster, group).phase is None:
            group.status = f"{action}_FAILED"
        group.save()


def keep_polling(cluster: Any) -> None:
    """Magnum sets this before a node group has any work, so a poll may have taken it back."""
    cluster.status = "UPDATE_IN_PROGRESS"
    cluster.save()


def check_count_of_masters(count: int) -> None:
    if count > rendered.MOST_MASTERS:
        refuse(f"A cluster can have at most {rendered.MOST_MASTERS} masters.")


class Driver(driver.Driver):
    @property
    def provides(self) -> list[dict[str, str]]:
        return [{"server_type": "vm", "os": rendered.DISTRO, "coe": "kubernetes"}]

    def get_monitor(self, context: Any, cluster: Any) -> Any:
        return k8s_monitor.K8sMonitor(context, cluster)

    def create_cluster(self, context: Any, cluster: Any, cluster_create_timeout: int) -> None:
        choices, workers = Choices.of(cluster), cluster.default_ng_worker
        labels.check_cluster(cluster, choices.template, choices.labels)
        labels.set_bounds(workers, choices.labels)
        check_count_of_masters(cluster.default_ng_master.node_count)
        credential.create(context, cluster)
        # Heat makes a trust for a new stack, which an application credential cannot do.
        heat = Heat(Cloud.of_caller(context, cluster))
        request = stacks.Request(context, heat, cluster, workers, None)
        body = request.create(cluster_create_timeout)
        workers.flavor_id = body["parameters"].get("minion_flavor")
        workers.save()
        cluster.coe_version, cluster.stack_id = choices.version, heat.create(body)

    def create_nodegroup(self, context: Any, cluster: Any, nodegroup: Any) -> None:
        nodegroup.version = None
        with sparing_other_work(cluster, nodegroup, "CREATE"):
            labels.check_group(cluster, nodegroup)
            labels.set_bounds(nodegroup, labels.own_of(cluster, nodegroup))
            if is_upgrading(cluster):
                refuse("The cluster is being upgraded. Delete this group, and make it afterwards.")
            heat = Heat(Cloud.of_caller(context, cluster))
            of_masters = heat.examine(heat.get(cluster.stack_id))
            stacks.check_fits(of_masters, cluster.coe_version)
            credential.require(context, cluster)
            request = stacks.Request(context, heat, cluster, nodegroup, of_masters)
            body = request.create(cluster.create_timeout)
            nodegroup.flavor_id = body["parameters"].get("minion_flavor")
            nodegroup.image_id = body["parameters"]["server_image"]
            if nodegroup.image_id != cluster.cluster_template.image_id:
                chosen.check_image(heat.cloud, nodegroup.image_id)
            nodegroup.stack_id = heat.create(body)
            keep_polling(cluster)

    def update_nodegroup(self, context: Any, cluster: Any, nodegroup: Any) -> None:
        """A node gets labels and taints when it registers, so other ones take new servers."""
        with sparing_other_work(cluster, nodegroup, "UPDATE"):
            if nodegroup.role == "master" or not nodegroup.stack_id:
                return
            heat = Heat(credential.or_caller(context, cluster))
            stack = heat.examine(heat.get(nodegroup.stack_id))
            wanted = chosen.of_group(cluster, Choices.of(cluster), nodegroup)
            names = ("minion_labels", "taints_flag")
            if all(stack.parameters.get(name, "") == wanted[name] for name in names):
                return
            if trusts.is_old(stack) or is_upgrading(cluster):
                refuse("Its nodes get these labels and taints with the cluster's next upgrade.")
            of_masters = None if nodegroup.is_default else heat.get(cluster.stack_id)
            request = stacks.Request(context, heat, cluster, nodegroup, of_masters)
            heat.update(stack, request.update(stack, Choices.of(cluster), template=None))
            Progress.of(cluster, nodegroup).begin("UPDATE", ROLLING, 1)
            keep_polling(cluster)

    def delete_nodegroup(self, context: Any, cluster: Any, nodegroup: Any) -> None:
        credential.or_caller(context, cluster)
        Progress.of(cluster, nodegroup).begin("DELETE")
        keep_polling(cluster)

    def validate_master_resize(self, node_count: int) -> None:
        self.validate_master_size(node_count)
        check_count_of_masters(node_count)
        upgrade.require_learners("resize the masters")

    def update_cluster(
        self, context: Any, cluster: Any, scale_manager: Any = None, rollback: bool = False
    ) -> None:
        workers = cluster.default_ng_worker
        self.resize_cluster(context, cluster, None, workers.node_count, [], workers)

    def resize_cluster(
        self,
        context: Any,
        cluster: Any,
        resize_manager: Any,
        node_count: int,
        nodes_to_remove: list[str] | None,
        nodegroup: Any = None,
    ) -> None:
        group = nodegroup or cluster.default_ng_worker
        had = len(group.node_addresses or [])
        with sparing_other_work(cluster, group, "UPDATE", node_count=had):
            if not group.stack_id:
                refuse(f"The node group {group.name} was refused. Delete it.")
            heat = Heat(credential.or_caller(context, cluster))
            for attempt in range(1, ATTEMPTS + 1):
                try:
                    return self._resize(heat, cluster, group, node_count, nodes_to_remove or [])
                except NotYet:
                    if attempt == ATTEMPTS:
                        raise
        return None

    def _resize(self, heat: Heat, cluster: Any, group: Any, count: int, nodes: list[str]) -> None:
        progress = Progress.of(cluster, group)
        stack = heat.examine(heat.get(group.stack_id))
        is_masters = group.is_default and group.role == "master"
        goers = named(stack.masters if is_masters else stack.minions, group, nodes)
        parameters: dict[str, Any] = {}
        if is_masters:
            self._check_masters_resize(stack, count, goers)
        if trusts.is_old(stack):
            parameters = {**plan.without(stack, goers), "number_of_minions": count}
        else:
            order = stack.order
            # Those of an earlier request may still be draining.
            earlier = {it.id for it in (*stack.masters, *stack.minions)} & set(order["leaving"])
            order["leaving"] = sorted({*earlier, *(it.id for it in goers if it.id)})
            order["masters_before"] = order["masters"] if is_masters else None
            order["masters" if is_masters else "minions"] = count
            if stack.status == "CREATE_FAILED":
                parameters = plan.without(stack, plan.failed_minions(stack))
            parameters["order"] = order
        heat.update(stack, {"parameters": parameters})
        if progress.phase is None:
            progress.begin("UPDATE")

    def _check_masters_resize(self, stack: Stack, count: int, goers: list[Server]) -> None:
        self.validate_master_resize(count)
        if trusts.is_old(stack):
            refuse("The masters are of an earlier driver. Upgrade the cluster first.")
        if count > 1 and not stack.has_balancer:
            refuse("The cluster has no load balancer for its API, so it can have only one master.")
        if goers and not (len(goers) == 1 < count == stack.order["masters"]):
            refuse("To replace a master, name one of three or more, and keep their number.")
        if goers and any(it.id in stack.order["leaving"] for it in stack.masters):
            refuse("Another master is being replaced. Ask again when that is done.")

    def upgrade_cluster(
        self,
        context: Any,
        cluster: Any,
        cluster_template: Any,
        max_batch_size: int | None,
        nodegroup: Any,
        scale_manager: Any = None,
        rollback: bool = False,
    ) -> None:
        batch = max_batch_size if isinstance(max_batch_size, int) else 1
        try:
            heat = Heat(credential.require(context, cluster))
            stack = heat.examine(heat.get(cluster.stack_id))
            if nodegroup.is_default:
                self._upgrade_all(context, heat, cluster, stack, cluster_template, batch)
            else:
                self._upgrade_group(context, cluster, stack, nodegroup, batch)
        except (Refused, NotYet) as error:
            # After any other exception, Magnum marks the cluster as failed.
            raise exception.NotSupported(message=literally(str(error))) from error

    def _upgrade_all(
        self, context: Any, heat: Heat, cluster: Any, stack: Stack, template: Any, batch: int
    ) -> None:
        upgrade.require_learners("replace the masters")
        trusts.require_no_pools(stack)
        old = Choices.of(cluster)
        new = old.upgraded(template)
        kind = stack.order.get("kind") or trusts.kind_of(stack)
        upgrade.check_template(cluster, old, new, kind)
        upgrade.check_masters(Kubernetes(context, cluster), stack, new.version)
        of_cluster, *groups = [it for it in Progress.of_all(cluster) if it.stack_id]
        upgrade.check_minions(of_cluster.minions, stack, new.version)
        for it in groups:
            upgrade.check_minions(it.minions, heat.examine(heat.get(it.stack_id)), new.version)
        request = stacks.Request(context, heat, cluster, of_cluster.minions, None)
        heat.update(stack, request.update(stack, new, template=template.uuid))
        of_cluster.begin("UPDATE", PENDING if trusts.is_old(stack) else ROLLING, batch)
        for progress in groups:
            progress.begin("UPDATE", PENDING, batch)

    def _upgrade_group(
        self, context: Any, cluster: Any, of_masters: Stack, group: Any, batch: int
    ) -> None:
        """It gives up a `kube_tag` of its own."""
        stacks.check_fits(of_masters, cluster.coe_version)
        Kubernetes(context, cluster).require_ready([it.name for it in of_masters.masters])
        own = labels.own_of(cluster, group)
        own.pop("kube_tag", None)
        group.labels = {**(cluster.labels or {}), **own}
        group.save()
        Progress.of(cluster, group).begin("UPDATE", PENDING, batch)

    def rotate_ca_certificate(self, context: Any, cluster: Any) -> NoReturn:
        """Magnum has already put new CAs on `cluster`, and saves it even after a refusal."""
        stored = objects.Cluster.get_by_uuid(context, cluster.uuid)
        unused = [getattr(cluster, field) for field in CERTIFICATE_REFS]
        for field in CERTIFICATE_REFS:
            setattr(cluster, field, getattr(stored, field))
        store = cert_manager.get_backend().CertManager
        for ref in set(unused) - {getattr(stored, field) for field in CERTIFICATE_REFS}:
            store.delete_cert(ref, resource_ref=cluster.uuid, context=context)
        raise exception.NotSupported(operation="Rotating the CA")

    def delete_cluster(self, context: Any, cluster: Any) -> None:
        cluster.status = "DELETE_IN_PROGRESS"
        cluster.save()
        for progress in Progress.of_all(cluster):
            progress.begin("DELETE")
        if cluster.stack_id:
            with contextlib.suppress(NotYet):
                deletion.step(credential.or_caller(context, cluster), cluster)

    def _go_on_deleting(self, context: Any, cluster: Any) -> None:
        try:
            if cluster.stack_id:
                cloud = credential.log_in(context, cluster) or Cloud.of_magnum(cluster)
                deletion.step(cloud, cluster)
            if not cluster.stack_id:
                deletion.delete_keys(context, cluster)
                cluster.status, cluster.status_reason = "DELETE_COMPLETE", None
        except (Refused, NotYet) as error:
            cluster.status_reason = str(error)
            if isinstance(error, Refused) or not Progress.of_all(cluster)[0].tell(str(error)):
                cluster.status = "DELETE_FAILED"
        cluster.save()

    def update_cluster_status(
        self, context: Any, cluster: Any, use_admin_ctx: bool = False
    ) -> None:
        if POLLED.setdefault(cluster.uuid, threading.get_ident()) != threading.get_ident():
            return
        try:
            cluster.refresh()
            cluster.obj_reset_changes()
            if cluster.status == "DELETE_IN_PROGRESS":
                self._go_on_deleting(context, cluster)
            elif cluster.status.endswith("_IN_PROGRESS") and cluster.stack_id:
                Poller(context, cluster).poll()
        finally:
            del POLLED[cluster.uuid]

    def create_federation(self, context: Any, federation: Any) -> NoReturn:
        raise exception.NotSupported(operation="Federation")

    update_federation = delete_federation = create_federation
