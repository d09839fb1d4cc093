"""Creates Magnum's clusters from the Heat templates beside this file."""

import re
from pathlib import Path
from typing import Any, NoReturn

from magnum import objects
from magnum.common import cert_manager, exception
from magnum.drivers.heat import driver, k8s_template_def
from oslo_log import log

LOG = log.getLogger(__name__)
HERE = Path(__file__).parent

# Heat refuses a parameter that the stack does not declare, even a null one.
DECLARED = {
    "kube_certs_path",
    "host_certs_path",
    "fixed_network_cidr",
    "hyperkube_image_repo",
    "insecure_registry_url",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "magnum_url",
    "auth_url",
    "cluster_uuid",
    "trustee_user_id",
    "trustee_password",
    "trust_id",
    "openstack_ca",
    "kube_version",
    "number_of_masters",
    "number_of_minions",
    "minions_to_remove",
    "server_image",
    "master_flavor",
    "minion_flavor",
    "ssh_key_name",
    "availability_zone",
    "external_network",
    "fixed_network",
    "fixed_subnet",
    "dns_nameserver",
    "floating_ip_enabled",
    "master_lb_enabled",
    "master_lb_floating_ip_enabled",
    "octavia_provider",
    "api_allowed_cidr",
    "ssh_allowed_cidr",
    "node_port_allowed_cidr",
    "boot_volume_size",
    "boot_volume_type",
    "etcd_volume_size",
    "etcd_volume_type",
    "zonal_volumes",
    "nodes_affinity_policy",
    "config_drive",
    "create_timeout",
    "wait_condition_timeout",
    "node_name_prefix",
    "tls_disabled",
    "kubernetes_port",
    "kube_allow_priv",
    "admission_control_list",
    "system_pods_initial_delay",
    "system_pods_timeout",
    "portal_network_cidr",
    "flannel_network_cidr",
    "flannel_network_subnetlen",
    "network_driver",
    "flannel_backend",
    "dns_cluster_domain",
    "cloud_provider",
    "discovery_url",
    "is_cluster_stack",
}

# Labels that Magnum's own classes do not pass on, and the parameter that each sets.
LABELS = {
    "availability_zone": "availability_zone",
    "host_certs_path": "host_certs_path",
    "hyperkube_image_repo": "hyperkube_image_repo",
    "kube_certs_path": "kube_certs_path",
    "master_lb_allowed_cidrs": "api_allowed_cidr",
    "node_port_allowed_cidr": "node_port_allowed_cidr",
    "ssh_allowed_cidr": "ssh_allowed_cidr",
}
RENAMED_LABELS = {"fixed_subnet_cidr", "kube_tag", "service_cluster_ip_range"}

CERTIFICATE_REFS = ("ca_cert_ref", "etcd_ca_cert_ref", "front_proxy_ca_cert_ref", "magnum_cert_ref")
INDEX_OR_SERVER_ID = re.compile("0|[1-9][0-9]*|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def node_name_prefix(cluster: Any) -> str:
    name = re.sub("[^a-z0-9]+", "-", (cluster.name or "").lower())[:30].strip("-")
    return f"{name or 'cluster'}-{cluster.uuid[:8]}"


def group_member(cluster: Any, node: str) -> str:
    """Heat ignores any other spelling of a minion, and then deletes the one with the last index."""
    member = node.removeprefix(f"{node_name_prefix(cluster)}-minion-")
    if not INDEX_OR_SERVER_ID.fullmatch(member):
        message = f"{node} is not a minion's name, index or server ID"
        raise exception.InvalidParameterValue(message=message)
    return member


class TemplateDefinition(k8s_template_def.K8sTemplateDefinition):
    @property
    def driver_module_path(self) -> str:
        return __package__

    @property
    def template_path(self) -> str:
        return str(HERE / "templates" / "kubecluster.yaml")

    def get_discovery_url(self, cluster: Any) -> None:
        """The stack tells the etcd members of each other, so no public service is asked."""

    def get_params(
        self, context: Any, cluster_template: Any, cluster: Any, **kwargs: Any
    ) -> dict[str, Any]:
        params = super().get_params(context, cluster_template, cluster, **kwargs)
        labels = cluster.labels or {}
        params.update(
            node_name_prefix=node_name_prefix(cluster),
            server_image=params.get("master_image"),
            fixed_network_cidr=params.get("fixed_subnet_cidr"),
            master_lb_enabled=cluster.master_lb_enabled,
            floating_ip_enabled=cluster.floating_ip_enabled,
        )
        params.update({LABELS[label]: value for label, value in labels.items() if label in LABELS})
        # Labels are text. Heat would take "24" for a change from 24, and refuse every resize.
        if str(params.get("flannel_network_subnetlen")).isdecimal():
            params["flannel_network_subnetlen"] = int(params["flannel_network_subnetlen"])
        known = {label for label in labels if LABELS.get(label, label) in DECLARED & set(params)}
        unused = sorted(set(labels) - known - RENAMED_LABELS)
        if unused:
            LOG.warning("Cluster %s: these labels have no effect: %s", cluster.uuid, unused)
        return {name: params[name] for name in DECLARED if params.get(name) is not None}


class Driver(driver.KubernetesDriver):
    @property
    def provides(self) -> list[dict[str, str]]:
        return [{"server_type": "vm", "os": "coreos", "coe": "kubernetes"}]

    def get_template_definition(self) -> TemplateDefinition:
        return TemplateDefinition()

    def create_nodegroup(self, context: Any, cluster: Any, nodegroup: Any) -> NoReturn:
        raise exception.NotSupported(operation="An extra node group")

    def resize_cluster(
        self,
        context: Any,
        cluster: Any,
        resize_manager: Any,
        node_count: int,
        nodes_to_remove: list[str] | None,
        nodegroup: Any,
    ) -> None:
        # Magnum's own method would make any group's count the number of minions.
        if nodegroup.uuid != cluster.default_ng_worker.uuid:
            raise exception.NotSupported(operation=f"Resizing the node group {nodegroup.name}")
        members = [group_member(cluster, node) for node in nodes_to_remove or []]
        super().resize_cluster(context, cluster, resize_manager, node_count, members, nodegroup)

    def upgrade_cluster(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Any other exception makes Magnum mark the cluster as failed."""
        raise exception.NotSupported(operation="Upgrading a cluster")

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
        # A refused node group has no stack. Magnum would take Heat's "not found" for it
        # to mean that the whole cluster is gone, and leave the servers running.
        for nodegroup in cluster.nodegroups:
            if not nodegroup.is_default and not nodegroup.stack_id:
                nodegroup.destroy()
        super().delete_cluster(context, cluster)
