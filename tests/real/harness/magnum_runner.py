"""Runs in Heat's environment: has Magnum create a cluster, and prints its request to Heat.

Real: the choice of driver, Magnum's objects on SQLite, and create_cluster. Fake: every client.
"""

import json
import sys
import warnings
from typing import Any
from unittest import mock

import magnum.conf
from magnum import objects
from magnum.common import context
from oslo_serialization import jsonutils

from harness.offline import forbid_network

OWNER = {"project_id": "project-id", "user_id": "user-id"}
TEMPLATE = {
    "name": "template",
    "coe": "kubernetes",
    "server_type": "vm",
    "image_id": "image",
    "external_network_id": "public",
    "dns_nameserver": "192.0.2.53",
    "network_driver": "flannel",
    "docker_storage_driver": "overlay2",
    "tls_disabled": False,
    "registry_enabled": False,
}
CLUSTER = {
    "name": "demo",
    "uuid": "5d12f6fd-a196-4bf0-ae4c-1f639a523a52",
    "keypair": "key",
    "trust_id": "trust-id",
    "trustee_user_id": "trustee-id",
    "trustee_username": "trustee",
    "trustee_password": "trustee-password",
    "create_timeout": 60,
}
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43 + " test"
LOOKUPS = {
    "magnum.common.keystone.is_octavia_enabled": True,
    "magnum.common.nova.get_ssh_key": SSH_KEY,
    "magnum.common.neutron.get_external_network_id": "external-network-id",
    # The real one calls a public service.
    "magnum.drivers.heat.template_def.BaseTemplateDefinition.get_discovery_url": (
        "https://discovery.invalid/token"
    ),
}


def configure(trust: bool) -> None:
    from oslo_db import options

    conf = magnum.conf.CONF
    options.set_defaults(conf, connection="sqlite://")
    conf([], project="magnum", default_config_files=[], default_config_dirs=[])
    conf.set_override("connection", "sqlite://", group="database")
    conf.set_override("trustee_domain_id", "trustee-domain", group="trust")
    conf.set_override("cluster_user_trust", trust, group="trust")
    conf.set_override("keystone_auth_default_policy", "/nonexistent", group="kubernetes")

    from magnum.db.sqlalchemy import models
    from oslo_db.sqlalchemy import enginefacade

    models.Base.metadata.create_all(enginefacade.writer.get_engine())


def fake_clients(question: dict[str, Any]) -> Any:
    clients = mock.MagicMock()
    clients.keystone().trustee_domain_id = "trustee-domain"
    clients.url_for.return_value = question["keystone_url"]
    clients.magnum_url.return_value = question["magnum_url"]
    clients.cinder_region_name.return_value = "RegionOne"
    clients.heat().stacks.create.return_value = {"stack": {"id": "stack-id"}}
    mock.patch("magnum.common.clients.OpenStackClients", return_value=clients).start()
    for target, value in LOOKUPS.items():
        mock.patch(target, return_value=value).start()
    # A network's or subnet's id is its name.
    for lookup in ("get_fixed_network_name", "get_fixed_subnet_id"):
        mock.patch(f"magnum.common.neutron.{lookup}", side_effect=lambda _, name: name).start()
    return clients


def new_cluster(user: Any, question: dict[str, Any]) -> Any:
    """What Magnum's API hands to the conductor. Its template is stored, and it is not."""
    labels = question["labels"]
    attributes = {**TEMPLATE, **question["template"]}
    template = objects.ClusterTemplate(user, labels=labels, **OWNER, **attributes)
    template.create()
    # Magnum's API copies these from the template to the cluster.
    inherited = {
        name: attributes.get(name)
        for name in ("fixed_network", "fixed_subnet", "docker_volume_size")
    }
    fields = {**OWNER, **CLUSTER, **inherited, **question["cluster"]}
    return objects.Cluster(user, cluster_template_id=template.uuid, labels=labels, **fields)


def make_cluster(user: Any, question: dict[str, Any]) -> Any:
    labels = question["labels"]
    attributes = {**TEMPLATE, **question["template"]}
    cluster = new_cluster(user, question)
    cluster.create()
    for role, count in question["counts"].items():
        flavor = attributes.get("master_flavor_id" if role == "master" else "flavor_id")
        objects.NodeGroup(
            user,
            name=f"default-{role}",
            role=role,
            is_default=True,
            cluster_id=cluster.uuid,
            project_id=OWNER["project_id"],
            node_count=count,
            min_node_count=0,
            flavor_id=flavor or "m1.small",
            image_id=attributes["image_id"],
            labels=labels,
        ).create()
    return cluster


def main() -> None:
    warnings.simplefilter("ignore")
    forbid_network()
    question = json.load(sys.stdin)
    configure(question["trust"])
    clients = fake_clients(question)

    from magnum.drivers.common.driver import Driver

    user = context.RequestContext(user_name="user", is_admin=True, all_tenants=True, **OWNER)
    cluster = make_cluster(user, question)
    driver = Driver.get_driver_for_cluster(user, cluster)
    driver.create_cluster(user, cluster, CLUSTER["create_timeout"])
    name = f"{type(driver).__module__}.{type(driver).__name__}"
    print(jsonutils.dumps({"driver": name, "body": clients.heat().stacks.create.call_args.kwargs}))


if __name__ == "__main__":
    main()
