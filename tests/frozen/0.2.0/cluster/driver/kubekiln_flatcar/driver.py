"""Creates Magnum's clusters and node groups from the Heat templates beside this file."""

from collections.abc import Iterator
from typing import Any, NoReturn

from heatclient import exc
from keystoneauth1.exceptions import EndpointNotFound
from magnum import objects
from magnum.api import utils as api_utils
from magnum.common import cert_manager, clients, exception
from magnum.common.context import make_cluster_context
from magnum.drivers.heat import driver, k8s_template_def
from oslo_config import cfg
from oslo_log import log

from . import authorities, deletion, labels, rendered, stacks

LOG = log.getLogger(__name__)

CERTIFICATE_REFS = ("ca_cert_ref", "etcd_ca_cert_ref", "front_proxy_ca_cert_ref", "magnum_cert_ref")
# Besides Keystone and Magnum, what the nodes and the cloud provider call.
SERVICES = ("orchestration", "compute", "network", "load-balancer", "volumev3", "block-storage")


def endpoints(cloud: Any, params: dict[str, Any]) -> Iterator[str]:
    yield from (params["auth_url"], params["magnum_url"])
    for service in SERVICES:
        try:
            yield cloud.url_for(
                service_type=service, interface="public", region_name=params["openstack_region"]
            )
        except EndpointNotFound:
            continue


class TemplateDefinition(k8s_template_def.K8sTemplateDefinition):
    @property
    def driver_module_path(self) -> str:
        return __package__

    @property
    def template_path(self) -> str:
        return str(stacks.HERE / "templates" / "kubecluster.yaml")

    def get_discovery_url(self, cluster: Any) -> None:
        """The stack tells the etcd members of each other, so no public service is asked."""

    def of_cluster(self, context: Any, cluster: Any) -> dict[str, Any]:
        """More values than any stack declares."""
        params: dict[str, Any] = self.get_params(context, cluster.cluster_template, cluster)
        cloud = self.get_osc(context)
        params.update(
            labels.configured(),
            node_name_prefix=stacks.node_name_prefix(cluster),
            server_image=params.get("master_image"),
            fixed_network_cidr=params.get("fixed_subnet_cidr"),
            master_lb_enabled=cluster.master_lb_enabled,
            floating_ip_enabled=cluster.floating_ip_enabled,
            minion_labels=labels.node_labels(cluster.default_ng_worker),
            openstack_region=cfg.CONF.cinder_client.region_name,
            floating_network_id=params["external_network"],
            has_octavia=str(bool(params["octavia_enabled"])).lower(),
        )
        params.update(labels.parameters(cluster.labels or {}))
        bundle = params["openstack_ca"]
        params["openstack_ca"] = authorities.needed(bundle, lambda: endpoints(cloud, params))
        if rendered.BRINGS_NETWORK:
            params.pop("network_driver", None)
        return params


class Poller(driver.HeatPoller):
    def get_version_info(self, stack: Any) -> None:
        """Magnum's own method would give the cluster the version of its last node group."""
        if self.nodegroup.is_default:
            super().get_version_info(stack)

    def aggregate_nodegroup_statuses(self, ng_statuses: list[Any]) -> None:
        """Magnum's own method says only which groups have failed."""
        super().aggregate_nodegroup_statuses(ng_statuses)
        failed = [group for group in ng_statuses if group.status.endswith("_FAILED")]
        if failed and self.cluster.status.endswith("_FAILED"):
            names = {group.reason: group.name for group in failed}
            reasons = [f"{name} failed: {reason}" for reason, name in names.items()]
            self.cluster.status_reason = "; ".join(reasons)
            self.cluster.save()


class Driver(driver.KubernetesDriver):
    @property
    def provides(self) -> list[dict[str, str]]:
        return [{"server_type": "vm", "os": rendered.DISTRO, "coe": "kubernetes"}]

    def get_template_definition(self) -> TemplateDefinition:
        return TemplateDefinition()

    def create_cluster(self, context: Any, cluster: Any, cluster_create_timeout: int) -> None:
        labels.check_cluster(cluster)
        values = self.get_template_definition().of_cluster(context, cluster)
        request = stacks.of_cluster(cluster, values, cluster_create_timeout)
        created = clients.OpenStackClients(context).heat().stacks.create(**request)
        cluster.stack_id = created["stack"]["id"]

    def create_nodegroup(self, context: Any, cluster: Any, nodegroup: Any) -> None:
        cloud = clients.OpenStackClients(context)
        labels.check_group(cluster, nodegroup)
        template = cluster.cluster_template
        if nodegroup.image_id not in (None, template.image_id):
            image = api_utils.get_openstack_resource(
                cloud.glance().images, nodegroup.image_id, "images"
            )
            if (image.get("os_distro") or "").lower() != rendered.DISTRO:
                labels.refuse(f"The image {nodegroup.image_id} needs os_distro={rendered.DISTRO}.")
        secrets = {
            "trustee_password": cluster.trustee_password,
            "trust_id": cluster.trust_id,
            "http_proxy": template.http_proxy,
            "https_proxy": template.https_proxy,
        }
        request = stacks.of_group(cloud.heat(), cluster, nodegroup, secrets)
        nodegroup.stack_id = cloud.heat().stacks.create(**request)["stack"]["id"]

    def resize_cluster(
        self,
        context: Any,
        cluster: Any,
        resize_manager: Any,
        node_count: int,
        nodes_to_remove: list[str] | None,
        nodegroup: Any,
    ) -> None:
        # Magnum's own method would make the masters' count the number of minions.
        if nodegroup.role == "master":
            raise exception.NotSupported(operation=f"Resizing the node group {nodegroup.name}")
        if not nodegroup.stack_id:
            labels.refuse(f"The node group {nodegroup.name} was refused. Delete it.")
        heat = clients.OpenStackClients(context).heat()
        members = stacks.members(heat, cluster, nodegroup, nodes_to_remove or [])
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
        for nodegroup in cluster.nodegroups:
            nodegroup.status = "DELETE_IN_PROGRESS"
            nodegroup.save()
        if self._delete_further(context, cluster, again=True):
            # Magnum takes this to mean that only its own records are left to delete.
            raise exc.HTTPNotFound

    def _delete_further(self, context: Any, cluster: Any, *, again: bool) -> bool:
        cloud = clients.OpenStackClients(context)
        is_gone = deletion.step(
            cloud, cluster, lambda: self.pre_delete_cluster(context, cluster), again=again
        )
        if is_gone:
            deletion.delete_authorities(context, cluster)
        return is_gone

    def update_cluster_status(
        self, context: Any, cluster: Any, use_admin_ctx: bool = False
    ) -> None:
        if cluster.stack_id is None:
            return
        as_owner = context if use_admin_ctx else make_cluster_context(cluster)
        if "DELETE_IN_PROGRESS" in (cluster.status, cluster.default_ng_master.status):
            try:
                if not self._delete_further(as_owner, cluster, again=False):
                    return
            except exception.AuthorizationFailure:
                # If the trust is gone, Magnum asks again as the administrator.
                raise
            except Exception as error:
                LOG.exception("Cluster %s was not deleted", cluster.uuid)
                cluster.status, cluster.status_reason = "DELETE_FAILED", str(error)
                cluster.save()
                return
        Poller(clients.OpenStackClients(as_owner), context, cluster, self).poll_and_check()
