"""Deletes a cluster in the order that Neutron allows. Magnum's periodic task drives the steps."""

import contextlib
import re
from typing import Any

from magnum.common import cert_manager
from magnum.conductor.handlers.common.cert_manager import delete_client_files
from oslo_log import log

from . import credential, labels, trusts
from .cloud import Cloud
from .errors import NotYet, refuse
from .heat import Heat
from .progress import DELETING, Progress

LOG = log.getLogger(__name__)

VOLUME_MARK = "cinder.csi.openstack.org/cluster"


def delete_stack(heat: Heat, progress: Progress) -> bool:
    """Starts the deletion, once each time that the tenant asks. True when the stack is gone."""
    stack = heat.find(progress.stack_id) if progress.stack_id else None
    if stack and progress.phase != DELETING:
        heat.delete(stack)
        progress.mark(DELETING, status_reason="Heat is deleting the stack.")
    elif stack and stack.status == "DELETE_FAILED":
        refuse(stack.reason)
    return stack is None


def delete_balancers(cloud: Cloud, cluster: Any) -> None:
    """Those of Services, with their floating IPs. Returns once they are gone."""
    if not cloud.url_of("load-balancer"):
        return
    mark, path = f"Kubernetes .+ from cluster {cluster.uuid}", "/lbaas/loadbalancers"
    found = cloud.each("load-balancer", path, "loadbalancers", project_id=cluster.project_id)
    ours = [it for it in found if re.fullmatch(mark, it.get("description") or "")]
    left = [it for it in ours if it["provisioning_status"] != "DELETED"]
    for balancer in (it for it in left if it["provisioning_status"] != "PENDING_DELETE"):
        port = balancer["vip_port_id"]
        for address in [*cloud.each("network", "/floatingips", "floatingips", port_id=port)]:
            if re.fullmatch(f"Floating IP for {mark}", address.get("description") or ""):
                cloud.delete("network", f"/floatingips/{address['id']}")
        cloud.delete("load-balancer", f"{path}/{balancer['id']}", cascade="true")
    if left:
        raise NotYet(f"Octavia is deleting the load balancers of {len(left)} Services.")


def delete_security_groups(cloud: Cloud, cluster: Any) -> None:
    """The cloud controller makes one for each load balancer, and puts the nodes' ports in it."""
    path = "/security-groups"
    for group in [*cloud.each("network", path, "security_groups", project_id=cluster.project_id)]:
        is_ours = (group.get("description") or "").endswith(f" in cluster {cluster.uuid}")
        if is_ours and group["name"].startswith("lb-sg-"):
            # The tenant may have put a port of their own in it.
            with contextlib.suppress(NotYet):
                cloud.delete("network", f"{path}/{group['id']}")


def delete_volumes(cloud: Cloud, cluster: Any) -> None:
    """One that another server has now is left."""
    if not cloud.url_of("block-storage"):
        return
    scope = {} if cloud.is_owner else {"all_tenants": 1, "project_id": cluster.project_id}
    volumes = cloud.each("block-storage", "/volumes/detail", "volumes", **scope)
    ours = [volume for volume in volumes if volume["metadata"].get(VOLUME_MARK) == cluster.uuid]
    for volume in ours:
        if volume["status"] in ("available", "error"):
            cloud.delete("block-storage", f"/volumes/{volume['id']}")
    if any(volume["status"] in ("creating", "detaching") for volume in ours):
        raise NotYet("Cinder is still detaching a claim's volume.")


def delete_keys(context: Any, cluster: Any) -> None:
    """Magnum deletes the cluster's CA, and would leave the rest."""
    credential.delete(cluster)
    delete_client_files(cluster, context)
    store = cert_manager.get_backend().CertManager
    for field in ("etcd_ca_cert_ref", "front_proxy_ca_cert_ref"):
        try:
            if ref := getattr(cluster, field):
                store.delete_cert(ref, resource_ref=cluster.uuid, context=context)
        except Exception:
            # As with Magnum's own, a CA that stays does not keep the cluster.
            LOG.warning("Cluster %s: its %s was not deleted", cluster.uuid, field)


def step(cloud: Cloud, cluster: Any) -> None:
    """Does what can be done now. Once the cloud has nothing left, the cluster has no `stack_id`."""
    heat, (of_cluster, *groups) = Heat(cloud), Progress.of_all(cluster)
    # Their ports are on the network and in the security groups of the cluster's stack.
    for group in groups:
        if delete_stack(heat, group):
            group.minions.destroy()
    if not cluster.stack_id or any(not group.is_default for group in cluster.nodegroups):
        return
    if of_cluster.phase != DELETING and (stack := heat.find(cluster.stack_id)):
        trustee = stack.order.get("trustee") or stack.parameters.get("trustee_user_id")
        trusts.delete_trustee(cluster, trustee)
        delete_balancers(cloud, cluster)
    if not delete_stack(heat, of_cluster):
        return
    # On a network of the tenant's, nothing has shown that the controller made no more meanwhile.
    delete_balancers(cloud, cluster)
    delete_security_groups(cloud, cluster)
    if labels.is_on(cluster.labels or {}, "delete_volumes"):
        delete_volumes(cloud, cluster)
    cluster.stack_id = None
    cluster.save()
