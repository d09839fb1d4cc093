"""Deletes a cluster in the order that Neutron allows. Magnum's periodic task drives the steps."""

from collections.abc import Callable
from typing import Any

from cinderclient import exceptions as cinder_errors
from heatclient import exc
from keystoneauth1 import exceptions as keystone_errors
from magnum.common import cert_manager
from neutronclient.common import exceptions as neutron_errors
from oslo_log import log

from . import labels

LOG = log.getLogger(__name__)

GONE = "DELETE_COMPLETE"
VOLUME_MARK = "cinder.csi.openstack.org/cluster"


class StackNotDeleted(Exception):
    pass


def delete_stack(
    heat: Any, stack_id: str | None, *, again: bool, before: Callable[[], None] = lambda: None
) -> bool:
    """Starts the deletion, unless it has begun. True once the stack is gone.

    A deletion that has failed is tried `again` only when the tenant asks.
    """
    if not stack_id:
        return True
    try:
        stack = heat.stacks.get(stack_id, resolve_outputs=False)
        if stack.stack_status == "DELETE_FAILED" and not again:
            raise StackNotDeleted(stack.stack_status_reason)
        if stack.stack_status not in (GONE, "DELETE_IN_PROGRESS"):
            before()
            heat.stacks.delete(stack_id)
    except exc.HTTPNotFound:
        return True
    return bool(stack.stack_status == GONE)


def delete_security_groups(clients: Any, cluster: Any) -> None:
    """The cloud controller makes one for each load balancer, and puts the nodes' ports in it."""
    neutron = clients.neutron()
    for group in neutron.list_security_groups(project_id=cluster.project_id)["security_groups"]:
        is_ours = (group.get("description") or "").endswith(f" in cluster {cluster.uuid}")
        if is_ours and group["name"].startswith("lb-sg-"):
            try:
                neutron.delete_security_group(group["id"])
            except (neutron_errors.NotFound, neutron_errors.Conflict):
                # The tenant has deleted it, or has put a port of their own in it.
                continue


def delete_volumes(clients: Any, cluster: Any) -> bool:
    """False while one is still being detached. One that another server has now is left."""
    try:
        cinder = clients.cinder()
    except keystone_errors.EndpointNotFound:
        return True
    volumes = cinder.volumes.list(search_opts={"metadata": {VOLUME_MARK: cluster.uuid}})
    ours = [volume for volume in volumes if volume.metadata.get(VOLUME_MARK) == cluster.uuid]
    for volume in ours:
        if volume.status in ("available", "error"):
            try:
                cinder.volumes.delete(volume.id)
            except cinder_errors.NotFound:
                continue
    return all(volume.status not in ("creating", "detaching") for volume in ours)


def delete_authorities(context: Any, cluster: Any) -> None:
    """Magnum deletes the cluster's CA, and would leave these two in its store."""
    store = cert_manager.get_backend().CertManager
    for field in ("etcd_ca_cert_ref", "front_proxy_ca_cert_ref"):
        try:
            if ref := getattr(cluster, field):
                store.delete_cert(ref, resource_ref=cluster.uuid, context=context)
        except Exception:
            # As with Magnum's own, a CA that stays does not keep the cluster.
            LOG.warning("Cluster %s: its %s was not deleted", cluster.uuid, field)


def step(clients: Any, cluster: Any, delete_balancers: Callable[[], None], *, again: bool) -> bool:
    """Does what can be done now. True once nothing is left."""
    heat = clients.heat()
    # Their ports are on the network and in the security groups of the cluster's stack.
    for group in cluster.nodegroups:
        if not group.is_default and delete_stack(heat, group.stack_id, again=again):
            group.destroy()
    if any(not group.is_default for group in cluster.nodegroups):
        return False
    if not delete_stack(heat, cluster.stack_id, again=again, before=delete_balancers):
        return False
    if not cluster.stack_id:
        return True
    # On a network of the tenant's, nothing has shown that the controller made no more meanwhile.
    delete_balancers()
    delete_security_groups(clients, cluster)
    is_wanted = labels.is_on(cluster.labels or {}, "delete_volumes")
    return not is_wanted or delete_volumes(clients, cluster)
