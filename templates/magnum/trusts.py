"""Brings forward the clusters of kubekiln 0.2.0 and before, whose nodes hold a trust."""

import re
from typing import Any
from urllib.parse import quote

from oslo_log import log

from .cloud import Cloud
from .errors import NotYet, Refused, refuse
from .heat import SERVICE, Heat, Stack
from .keys import key_from

LOG = log.getLogger(__name__)

# In a revision, where the digest of a server's files would be.
MARK = "trust"


def is_old(stack: Stack) -> bool:
    return "order" not in stack.parameters


def revisions(stack: Stack) -> dict[str, Any]:
    revision = f"{stack.parameters['kube_version']} {MARK}"
    return {"master": revision, "minion": revision, "outdated": {}}


def kind_of(stack: Stack) -> str:
    parameters = stack.parameters
    name = "cinder" if "csi_images" in parameters else "cloud-provider"
    name = name if parameters.get("cloud_provider") == "openstack" else "plain"
    return name if parameters.get("etcd_volume_size", "0") == "0" else f"{name}-etcd-volume"


def require_no_pools(stack: Stack) -> None:
    """Such a driver gave each pool servers that Magnum knew nothing of. An upgrade deletes them."""
    for name, count in stack.parameters.items():
        if re.fullmatch("pool_.+_count", name) and count != "0":
            fix = f"openstack stack update --existing --parameter {name}=0 {stack.name}"
            refuse(f"The stack has servers that are in no node group. Drain them, and run `{fix}`.")


def files_of(heat: Heat, stack: Stack) -> dict[str, str]:
    """The keys that such a stack made itself. The cluster's tokens and Secrets depend on them."""

    def value(resource: str) -> str:
        shown = heat.cloud.call(SERVICE, f"{stack.path}/resources/{resource}")
        return str(shown["resource"]["attributes"]["value"])

    return {
        "service-account.key": key_from(value("service_account_key")),
        "encryption.key": f"{value('encryption_key')}=",
    }


def has_trustee(cluster: Any, user: str | None) -> bool:
    """The ID is from the stack, where a tenant could have put any."""
    found = user and Cloud.of_magnum(cluster).find("identity", f"/users/{quote(user, safe='')}")
    return bool(found and found["user"]["name"] == f"{cluster.uuid}_{cluster.project_id}")


def delete_trustee(cluster: Any, user: str | None) -> None:
    """That ends its trust. Magnum 23 no longer knows of either."""
    try:
        if has_trustee(cluster, user):
            Cloud.of_magnum(cluster).delete("identity", f"/users/{user}")
    except (NotYet, Refused) as error:
        LOG.warning("Cluster %s: its trustee %s was not deleted: %s", cluster.uuid, user, error)
