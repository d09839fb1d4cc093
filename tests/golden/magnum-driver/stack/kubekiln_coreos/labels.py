"""Turns what a tenant asks for into stack parameters, and refuses what the stack cannot give."""

import difflib
import fnmatch
import re
from collections.abc import Mapping
from typing import Any

from oslo_config import cfg
from oslo_utils import strutils

from . import rendered
from .errors import refuse

Labels = Mapping[str, str]

# Labels that set a parameter.
PARAMETERS = {
    "admission_control_list": "admission_control_list",
    "api_allowed_cidr": "api_allowed_cidr",
    "availability_zone": "availability_zone",
    "boot_volume_size": "boot_volume_size",
    "boot_volume_type": "boot_volume_type",
    "config_drive": "config_drive",
    "control_plane_availability_zones": "master_availability_zones",
    "etcd_volume_size": "etcd_volume_size",
    "etcd_volume_type": "etcd_volume_type",
    "fixed_subnet_cidr": "fixed_network_cidr",
    "flannel_backend": "flannel_backend",
    "flannel_network_cidr": "flannel_network_cidr",
    "flannel_network_subnetlen": "flannel_network_subnetlen",
    "host_certs_path": "host_certs_path",
    "hyperkube_image_repo": "hyperkube_image_repo",
    "kube_certs_path": "kube_certs_path",
    "master_lb_allowed_cidrs": "api_allowed_cidr",
    "master_lb_floating_ip_enabled": "master_lb_floating_ip_enabled",
    "node_port_allowed_cidr": "node_port_allowed_cidr",
    "nodes_affinity_policy": "nodes_affinity_policy",
    "octavia_provider": "octavia_provider",
    "service_cluster_ip_range": "portal_network_cidr",
    "ssh_allowed_cidr": "ssh_allowed_cidr",
    "system_pods_initial_delay": "system_pods_initial_delay",
    "system_pods_timeout": "system_pods_timeout",
    "zonal_volumes": "zonal_volumes",
}
# Parameters with commas, for which labels may also have semicolons or blanks.
LISTS = {
    *("api_allowed_cidr", "master_availability_zones"),
    *("node_port_allowed_cidr", "ssh_allowed_cidr"),
}
# Labels that this driver acts on in another way.
HONOURED = {
    *("cinder_csi_enabled", "cloud_provider_enabled", "container_infra_prefix", "delete_volumes"),
    *("hyperkube_prefix", "kube_tag", "max_node_count", "min_node_count", "node_labels"),
    *("node_taints", "octavia_lb_algorithm"),
}
# The labels in which a node group may differ from its cluster.
OF_A_GROUP = {
    *("availability_zone", "boot_volume_size", "boot_volume_type", "config_drive", "kube_tag"),
    *("container_infra_prefix", "max_node_count", "min_node_count", "node_labels"),
    *("node_taints", "nodes_affinity_policy", "zonal_volumes"),
}
# Labels of Magnum's other drivers that ask for something, unless they are empty or off.
# The settings of an add-on that is off ask for nothing, so `calico_tag` is not here.
NOT_OFFERED = [
    *("*_enabled", "kube*_options", "cert_manager_api", "cinder_csi_plugin_tag", "csi_*_tag"),
    *("cloud_provider_tag", "containerd_*", "coredns_tag", "etcd_tag", "flannel*_tag"),
    *("ingress_controller", "kube_image_digest", "ostree_*", "prometheus_monitoring"),
    *("selinux_mode", "calico_ipv4pool"),
]
# Labels that are fine with the one value that the nodes have anyway.
FIXED = {
    "cgroup_driver": "cgroupfs" if rendered.DISTRO == "coreos" else "systemd",
    "container_runtime": "host-docker" if rendered.DISTRO == "coreos" else "containerd",
    "octavia_lb_healthcheck": "true",
}
# What the operator may have set in magnum.conf, by section and option.
CONFIGURED = {
    "boot_volume_size": ("cinder", "default_boot_volume_size"),
    "boot_volume_type": ("cinder", "default_boot_volume_type"),
    "etcd_volume_type": ("cinder", "default_etcd_volume_type"),
    "nodes_affinity_policy": ("cluster", "nodes_affinity_policy"),
}


def switch(name: str, value: Any) -> bool:
    try:
        return bool(strutils.bool_from_string(value, strict=True))
    except ValueError:
        refuse(f"{name} must be true or false")


def number(name: str, value: Any) -> int:
    if not re.fullmatch("[0-9]+", str(value)):
        refuse(f"{name} must be a whole number")
    return int(value)


def is_on(labels: Labels, name: str) -> bool | None:
    return switch(name, labels[name]) if labels.get(name) else None


def is_not_offered(name: str, value: str) -> bool:
    if name in FIXED:
        return value.lower() not in ("", FIXED[name])
    is_off = value.lower() in ("", "disabled", *strutils.FALSE_STRINGS)
    return not is_off and any(fnmatch.fnmatchcase(name, pattern) for pattern in NOT_OFFERED)


def check_names(labels: Labels) -> None:
    """A label that is like none of Magnum's is the tenant's own note, and passes."""
    known = {*PARAMETERS, *HONOURED}
    others = {name: str(value or "") for name, value in labels.items() if name not in known}
    unmet = [f"{name}={value}" for name, value in others.items() if is_not_offered(name, value)]
    if unmet:
        refuse(f"This driver does not offer {', '.join(sorted(unmet))}. Remove those labels.")
    for name in others:
        if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.9):
            refuse(f"The label {name} has no effect. Did you mean {meant[0]}?")


def check_storage(docker_volume_size: int | None) -> None:
    if docker_volume_size:
        refuse("This driver has no docker_volume_size. Use the label boot_volume_size.")


def check_cluster(cluster: Any, template: Any, labels: Labels) -> None:
    check_names(labels)
    check_storage(cluster.docker_volume_size or template.docker_volume_size)
    is_on(labels, "delete_volumes")
    if template.registry_enabled:
        refuse("This driver runs no registry, so the template cannot have registry_enabled.")
    if template.volume_driver not in (None, "", "cinder"):
        refuse(f"This driver has no volume_driver {template.volume_driver}. Use cinder.")
    is_public = cluster.floating_ip_enabled and (
        cluster.master_lb_enabled or cluster.default_ng_master.node_count > 1
    )
    if is_public and is_on(labels, "master_lb_floating_ip_enabled") is False:
        refuse("master_lb_floating_ip_enabled=false needs a cluster without floating IPs.")
    algorithm = "SOURCE_IP_PORT" if labels.get("octavia_provider") == "ovn" else "ROUND_ROBIN"
    if (labels.get("octavia_lb_algorithm") or algorithm) != algorithm:
        refuse(f"With this octavia_provider, octavia_lb_algorithm can only be {algorithm}.")


def own_of(cluster: Any, group: Any) -> dict[str, str]:
    """Magnum copies the cluster's labels to a group, so only those that differ are its own."""
    of_cluster = cluster.labels or {}
    return {name: it for name, it in (group.labels or {}).items() if of_cluster.get(name) != it}


def set_bounds(group: Any, labels: Labels) -> None:
    """Magnum's API and the cluster autoscaler hold a resize to these fields."""
    for name in ("min_node_count", "max_node_count"):
        if labels.get(name):
            setattr(group, name, number(name, labels[name]))
    least, most = group.min_node_count, group.max_node_count
    if group.node_count < least or (most is not None and group.node_count > most):
        refuse(f"{group.node_count} nodes are not within min_node_count and max_node_count.")


def check_group(cluster: Any, group: Any) -> None:
    own = own_of(cluster, group)
    check_names(own)
    check_storage(group.docker_volume_size)
    if shared := sorted(set(own) & {*PARAMETERS, *HONOURED} - OF_A_GROUP):
        refuse(f"A node group cannot differ from its cluster in {', '.join(shared)}.")


def kind(template: Any, labels: Labels) -> str:
    """It decides which files the nodes get, so Heat cannot choose it."""
    provider, cinder = is_on(labels, "cloud_provider_enabled"), is_on(labels, "cinder_csi_enabled")
    if template.volume_driver == "cinder":
        if cinder is False:
            refuse("The volume_driver cinder cannot work with cinder_csi_enabled=false.")
        cinder = True
    if cinder and provider is False:
        refuse("Cinder volumes cannot work with cloud_provider_enabled=false.")
    provider = bool(cinder) or (rendered.CLOUD_PROVIDER if provider is None else provider)
    cinder = provider and (rendered.CINDER_CSI if cinder is None else cinder)
    name = "cinder" if cinder else "cloud-provider" if provider else "plain"

    size = labels.get("etcd_volume_size")
    if number("etcd_volume_size", size) if size else rendered.ETCD_VOLUME:
        name += "-etcd-volume"
    return name


def configured() -> dict[str, Any]:
    """Magnum's own defaults do not count, so that those of the rendered driver hold."""
    return {
        name: cfg.CONF[section][option]
        for name, (section, option) in CONFIGURED.items()
        if cfg.CONF.get_location(option, section).location != cfg.Locations.opt_default
    }


def parameters(labels: Labels) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if prefix := labels.get("container_infra_prefix", "").rstrip("/"):
        found.update(dict.fromkeys(rendered.IMAGE_SOURCES, prefix))
    if prefix := prefix or labels.get("hyperkube_prefix", "").rstrip("/"):
        found["hyperkube_image_repo"] = f"{prefix}/hyperkube"
    found.update({PARAMETERS[name]: labels[name] for name in PARAMETERS if labels.get(name)})
    for name in LISTS & set(found):
        found[name] = ",".join(re.split(r"[,;\s]+", found[name].strip()))
    return found
