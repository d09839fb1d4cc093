"""What a cluster, its template and its node groups ask of their stacks, as parameters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from magnum.common import utils
from oslo_config import cfg

from . import authorities, labels, registration, rendered
from .cloud import Cloud, with_version
from .errors import refuse

# What the nodes and the cloud provider call.
SERVICES = ("identity", "orchestration", "compute", "network", "load-balancer", "block-storage")


def minor(version: str) -> int:
    found = re.match(r"v?1\.([0-9]+)", version) or refuse(f"{version} is no Kubernetes release.")
    return int(found[1])


def host_name(text: str | None, length: int) -> str:
    return re.sub("[^a-z0-9]+", "-", (text or "").lower())[:length].strip("-")


def node_name_prefix(cluster: Any) -> str:
    return f"{host_name(cluster.name, 30) or 'cluster'}-{cluster.uuid[:8]}"


def server_prefix(cluster: Any, group: Any) -> str:
    """The cloud controller needs each server's name to be unique."""
    return f"{node_name_prefix(cluster)}-{host_name(group.name, 12)}-{group.uuid[:4]}"


def pool_of(group: Any) -> str:
    return next((name for name in (group.name, group.role) if name in rendered.POOLS), "")


@dataclass(frozen=True)
class Choices:
    """What an upgrade can change. `image` and the flavors are those of the default groups."""

    template: Any
    labels: dict[str, str]
    version: str
    image: str
    master_flavor: str | None
    flavor: str | None

    @classmethod
    def of(cls, cluster: Any) -> "Choices":
        template, own = cluster.cluster_template, dict(cluster.labels or {})
        tag = own.get("kube_tag") or (template.labels or {}).get("kube_tag")
        masters = cluster.default_ng_master
        return cls(
            template,
            own,
            cluster.coe_version or tag or rendered.VERSION,
            masters.image_id,
            masters.flavor_id,
            cluster.flavor_id or template.flavor_id,
        )

    def upgraded(self, template: Any) -> "Choices":
        """A value follows the template unless the tenant chose it. The version always follows."""
        old = self.template
        if template.uuid == old.uuid:
            return self
        had, has = old.labels or {}, template.labels or {}
        followed = {name for name in {*had, *has} if self.labels.get(name) == had.get(name)}
        followed.add("kube_tag")
        own = {name: it for name, it in self.labels.items() if name not in followed}
        return replace(
            self,
            template=template,
            labels={**own, **{name: has[name] for name in sorted(followed & set(has))}},
            version=has.get("kube_tag") or rendered.VERSION,
            image=template.image_id,
            master_flavor=follow(
                self.master_flavor, old.master_flavor_id, template.master_flavor_id
            ),
            flavor=follow(self.flavor, old.flavor_id, template.flavor_id),
        )


def follow(value: str | None, old: str | None, new: str | None) -> str | None:
    return new or value if value == old else value


def of_cluster(cluster: Any, choices: Choices) -> dict[str, Any]:
    """More values than any stack declares."""
    template = choices.template
    return {
        **labels.configured(),
        "cluster_uuid": cluster.uuid,
        "node_name_prefix": node_name_prefix(cluster),
        "ssh_key_name": cluster.keypair,
        "floating_ip_enabled": cluster.floating_ip_enabled,
        "master_lb_enabled": cluster.master_lb_enabled or cluster.default_ng_master.node_count > 1,
        "external_network": template.external_network_id,
        "dns_nameserver": template.dns_nameserver,
        "http_proxy": template.http_proxy,
        "https_proxy": template.https_proxy,
        "no_proxy": template.no_proxy,
        "insecure_registry_url": template.insecure_registry,
        "tls_disabled": template.tls_disabled,
        "network_driver": None if rendered.BRINGS_NETWORK else template.network_driver,
        "kube_version": choices.version,
        "server_image": choices.image,
        "master_flavor": choices.master_flavor,
        **labels.parameters(choices.labels),
    }


def of_group(cluster: Any, choices: Choices, group: Any) -> dict[str, Any]:
    """The cluster's values, then the pool's, then the group's own."""
    values, pool = of_cluster(cluster, choices), rendered.POOLS[pool_of(group)]
    own = {name: it for name, it in labels.own_of(cluster, group).items() if not group.is_default}
    own = {name: it for name, it in own.items() if name in labels.OF_A_GROUP}
    if "kube_tag" in pool and own.get("kube_tag", pool["kube_tag"]) != pool["kube_tag"]:
        refuse(f"The nodes of this group's pool run {pool['kube_tag']}, so it takes no kube_tag.")
    all_labels = {**choices.labels, **own}
    flavor = choices.flavor if group.is_default else group.flavor_id
    values.update(
        minion_flavor=pool.get("flavor", flavor) if flavor == choices.flavor else flavor,
        minion_labels=registration.node_labels(group, all_labels),
        taints_flag=registration.taints_flag(group, all_labels, pool),
    )
    # The default workers share the masters' stack, and with it these settings.
    if not group.is_default:
        image = group.image_id or choices.image
        values.update(
            labels.parameters({**pool, **own}),
            kube_version={**pool, **own}.get("kube_tag", choices.version),
            server_image=pool.get("image", image) if image == choices.image else image,
            server_prefix=server_prefix(cluster, group),
        )
    return values


def of_networks(cloud: Cloud, cluster: Any) -> dict[str, Any]:
    """The cloud provider needs IDs, and the security groups a range."""
    name = cluster.cluster_template.external_network_id or "public"
    external = cloud.one("network", "networks", name, **{"router:external": "true"})
    values = {"external_network": external["id"], "fixed_network": cluster.fixed_network}
    if cluster.fixed_subnet:
        subnet = cloud.one("network", "subnets", cluster.fixed_subnet)
        values.update(fixed_subnet=subnet["id"], fixed_network_cidr=subnet["cidr"])
    return values


def of_cloud(cloud: Cloud) -> dict[str, Any]:
    region = cfg.CONF.cinder_client.region_name

    def urls() -> Iterator[str]:
        return filter(None, (cloud.endpoint(service, "public", region) for service in SERVICES))

    # One Keystone may serve all regions.
    keystone = next(
        filter(None, (cloud.endpoint("identity", None, it) for it in (region, None))), None
    )
    return {
        "auth_url": keystone and with_version(keystone, "/v3"),
        "openstack_region": region,
        "has_octavia": "true" if cloud.url_of("load-balancer") else "false",
        "openstack_ca": authorities.needed(utils.get_openstack_ca(), urls),
    }


def check_image(cloud: Cloud, name: str) -> None:
    if (cloud.one("image", "images", name).get("os_distro") or "").lower() != rendered.DISTRO:
        refuse(f"The image {name} needs os_distro={rendered.DISTRO}.")
