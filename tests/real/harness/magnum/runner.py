"""Runs in Magnum's environment, of either release. Its parent is `conductor.Conductor`.

Real: the handlers, the periodic task, the driver, the certificate store, keystoneauth, and Magnum's
objects and migrations on SQLite. Each HTTP request goes to the parent.
"""

import base64
import contextlib
import datetime
import io
import json
import logging
import os
import sys
import time
import traceback
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import magnum.conf
import requests
import urllib3
from magnum import objects
from magnum.common import context, exception
from oslo_service import loopingcall
from oslo_utils import timeutils

from harness.offline import forbid_network

# Keep the answers apart from anything that Magnum prints.
PARENT = os.fdopen(os.dup(1), "w")
CLUSTER = "00000000-0000-4000-8000-000000000000"
CERTIFICATE_REFS = ("ca_cert_ref", "etcd_ca_cert_ref", "front_proxy_ca_cert_ref", "magnum_cert_ref")
GROUP_FIELDS = (
    *("status", "status_reason", "node_count", "min_node_count", "max_node_count"),
    *("flavor_id", "image_id", "version", "node_addresses"),
)
TEMPLATE = {
    "coe": "kubernetes",
    "server_type": "vm",
    "cluster_distro": "flatcar",
    "image_id": "image",
    "flavor_id": "m1.small",
    "master_flavor_id": "m1.small",
    "external_network_id": "public",
    "dns_nameserver": "192.0.2.53",
    "network_driver": "flannel",
    "tls_disabled": False,
    "registry_enabled": False,
    "labels": {},
}


def exchange(message: dict[str, Any]) -> Any:
    print(json.dumps(message), file=PARENT, flush=True)
    return json.loads(sys.stdin.readline() or sys.exit())


def send_through_parent(*, is_online: bool) -> None:
    real_send = requests.adapters.HTTPAdapter.send

    def send(adapter: Any, request: Any, **options: Any) -> Any:
        if is_online and ".invalid" not in request.url:
            return real_send(adapter, request, **options)
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        headers = {name: str(value) for name, value in request.headers.items()}
        question = {"url": request.url, "verb": request.method, "headers": headers}
        answer = exchange({"http": {**question, "body": base64.b64encode(body).decode()}})
        if answer is None:
            raise requests.ConnectionError("no route")
        response = requests.Response()
        response.status_code, response.url, response.request = answer[0], request.url, request
        response.headers.update({"Content-Type": "application/json", **dict(answer[1])})
        content = io.BytesIO(base64.b64decode(answer[2]))
        response.raw = urllib3.HTTPResponse(content, preload_content=False)
        return response

    requests.adapters.HTTPAdapter.send = send


def open_database(folder: Path) -> None:
    from magnum.db.sqlalchemy import migration, models
    from oslo_db.sqlalchemy import enginefacade

    if (folder / "magnum.sqlite").exists():
        return migration.upgrade("head")
    # Its earliest migrations need MySQL.
    models.Base.metadata.create_all(enginefacade.writer.get_engine())
    return migration.stamp("head")


def fake_trusts() -> None:
    """Magnum 22 makes one for each cluster, and looks up a few things for the driver of 0.2.0."""
    # It registers the option that says where a trustee logs in.
    import keystonemiddleware.auth_token  # noqa: F401

    trustee = "magnum.common.keystone.KeystoneClientV3"
    for target, value in {
        f"{trustee}.create_trust": SimpleNamespace(id="mock-trust-id"),
        f"{trustee}.delete_trust": None,
        f"{trustee}.delete_trustee": None,
        "magnum.common.keystone.is_octavia_enabled": True,
        "magnum.common.nova.get_ssh_key": "",
        "magnum.common.neutron.get_external_network_id": "external-network-id",
    }.items():
        mock.patch(target, return_value=value).start()

    def create_trustee(client: Any, name: str, password: str) -> Any:
        user = {"id": "trustee", "name": name, "password": password}
        client.session.post(f"{client.auth_url}/users", json={"user": user})
        return SimpleNamespace(**user)

    mock.patch(f"{trustee}.create_trustee", create_trustee).start()
    mock.patch(f"{trustee}.trustee_domain_id", "trustees").start()


class Operations:
    """Each does what Magnum's API would, and calls the conductor's handler."""

    def __init__(self) -> None:
        from magnum.conductor.handlers import ca_conductor, cluster_conductor, nodegroup_conductor
        from magnum.service import periodic

        self._clusters = cluster_conductor.Handler()
        self._groups = nodegroup_conductor.Handler()
        self._authority = ca_conductor.Handler()
        self._tasks = periodic.MagnumPeriodicTasks(magnum.conf.CONF)
        self._ahead = datetime.timedelta()

    def log_in(self, token: str, body: dict[str, Any]) -> None:
        about = body["token"]
        self._owner = {"project_id": about["project"]["id"], "user_id": about["user"]["id"]}
        roles = [role["name"] for role in about["roles"]]
        self._user = context.RequestContext(
            token, auth_token_info=body, roles=roles, is_admin=False, **self._owner
        )
        if self._owner["project_id"] == "service":
            self._user.is_admin = self._user.all_tenants = True

    def _cluster(self) -> Any:
        return objects.Cluster.get_by_uuid(self._user, CLUSTER)

    def _group(self, name: str) -> Any:
        return objects.NodeGroup.get_by_name(self._user, CLUSTER, name)

    def _template(self, own: dict[str, Any]) -> Any:
        template = objects.ClusterTemplate(self._user, **self._owner, **{**TEMPLATE, **own})
        template.name = "template"
        template.create()
        return template

    def create(self, masters: int = 1, minions: int = 1, template: Any = None, **own: Any) -> None:
        made = self._template(template or {})
        copied = ("flavor_id", "master_flavor_id", "docker_volume_size", "labels")
        fields = {
            **{name: getattr(made, name) for name in (*copied, "fixed_network", "fixed_subnet")},
            **{"name": "demo", "uuid": CLUSTER, "keypair": "key", "create_timeout": 60},
            **{"master_lb_enabled": masters > 1, "floating_ip_enabled": True},
        }
        cluster = objects.Cluster(
            self._user, cluster_template_id=made.uuid, **self._owner, **{**fields, **own}
        )
        self._clusters.cluster_create(self._user, cluster, masters, minions, 60)

    def resize(self, count: int, remove: Any = (), group: str = "default-worker") -> None:
        self._clusters.cluster_resize(
            self._user, self._cluster(), count, list(remove), self._group(group)
        )

    def create_group(self, name: str, labels: dict[str, str] | None = None, **own: Any) -> None:
        cluster = self._cluster()
        inherited = {
            "role": "worker",
            "node_count": 1,
            "flavor_id": cluster.flavor_id,
            "image_id": cluster.cluster_template.image_id,
            "docker_volume_size": None,
            # As with --merge-labels.
            "labels": {**cluster.labels, **(labels or {})},
        }
        place = {"cluster_id": CLUSTER, "project_id": cluster.project_id, "is_default": False}
        group = objects.NodeGroup(self._user, name=name, **place, **{**inherited, **own})
        self._groups.nodegroup_create(self._user, cluster, group)

    def update_group(self, name: str, **fields: Any) -> None:
        group = self._group(name)
        group.update(fields)
        self._groups.nodegroup_update(self._user, self._cluster(), group)

    def delete_group(self, name: str) -> None:
        self._groups.nodegroup_delete(self._user, self._cluster(), self._group(name))

    def upgrade(self, template: Any = None, group: str = "default-worker", batch: int = 1) -> None:
        cluster = self._cluster()
        new = cluster.cluster_template if template is None else self._template(template)
        self._clusters.cluster_upgrade(self._user, cluster, new, batch, self._group(group))

    def rotate_ca(self) -> None:
        self._authority.rotate_ca_certificate(self._user, self._cluster())

    def pem(self, kind: str, csr: str = "") -> str:
        """A CA's certificate, or one that it signs."""
        if not csr:
            return self._authority.get_ca_certificate(self._user, self._cluster(), kind).pem
        request = objects.Certificate(self._user, csr=csr, ca_cert_type=kind)
        return self._authority.sign_certificate(self._user, self._cluster(), request).pem

    def delete(self) -> None:
        self._clusters.cluster_delete(self._user, CLUSTER)

    def poll(self, pause: float, minutes_later: int = 0) -> None:
        time.sleep(pause)
        self._ahead += datetime.timedelta(minutes=minutes_later)
        timeutils.clear_time_override()
        timeutils.set_time_override(timeutils.utcnow() + self._ahead)
        jobs: list[Any] = []

        def later(f: Any) -> Any:
            return SimpleNamespace(start=lambda *_, **__: jobs.append(f))

        with mock.patch.object(loopingcall, "FixedIntervalLoopingCall", later):
            self._tasks.sync_cluster_status(None)
        for job in jobs:
            with contextlib.suppress(loopingcall.LoopingCallDone):
                job()

    def state(self) -> dict[str, Any]:
        stored = sorted(one.uuid for one in objects.X509KeyPair.list(self._user))
        try:
            cluster = self._cluster()
        except exception.ClusterNotFound:
            return {"status": "gone", "stored_certificates": stored}
        return {
            "status": cluster.status,
            "reason": cluster.status_reason,
            "version": cluster.coe_version,
            "labels": cluster.labels,
            "template": cluster.cluster_template_id,
            "api_address": cluster.api_address,
            "groups": {
                group.name: {field: getattr(group, field) for field in GROUP_FIELDS}
                for group in cluster.nodegroups
            },
            "certificates": sorted(getattr(cluster, field) for field in CERTIFICATE_REFS),
            "stored_certificates": stored,
        }


def main() -> None:
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    logging.basicConfig(level=logging.WARNING)
    folder, is_online = Path(sys.argv[1]), "--online" in sys.argv
    if not is_online:
        forbid_network()
    send_through_parent(is_online=is_online)
    settings = magnum.conf.CONF
    settings([], project="magnum", default_config_files=[str(folder / "magnum.conf")])
    open_database(folder)
    if "trust_id" in objects.Cluster.fields:
        fake_trusts()
    mock.patch("magnum.conductor.utils.notify_about_cluster_operation").start()
    mock.patch("magnum.common.rpc.get_notifier").start()

    operations, question = Operations(), json.loads(sys.stdin.readline())
    while True:
        operations.log_in(*question["login"])
        outcome = {"refusal": None, "result": None}
        try:
            outcome["result"] = getattr(operations, question["operation"])(**question["arguments"])
        except Exception as error:
            traceback.print_exc()
            outcome["refusal"] = f"{type(error).__name__}: {error}"
        question = exchange({**outcome, **operations.state()})


if __name__ == "__main__":
    main()
