"""Runs in Heat's environment: Magnum's conductor for one cluster, driven by harness.conductor.

Real: the handlers, the driver, the poller, the certificate store and Magnum's objects on SQLite.
Requests to Heat go to the parent process. Every other client is fake.
"""

import json
import os
import sys
import warnings
from types import SimpleNamespace
from typing import Any
from unittest import mock

import magnum.conf
from heatclient import exc
from magnum import objects
from magnum.common import context, exception
from oslo_serialization import jsonutils

from harness.magnum_runner import CLUSTER, OWNER, configure, fake_clients, new_cluster
from harness.offline import forbid_network
from harness.tenant import Tenant

# Keep the answers apart from anything that Magnum prints.
PARENT = os.fdopen(os.dup(1), "w")
MOST_POLLS = 5


def exchange(message: dict[str, Any]) -> Any:
    print(jsonutils.dumps(message), file=PARENT, flush=True)
    return json.loads(sys.stdin.readline() or sys.exit())


def ask_heat(action: str, name: str, fields: dict[str, Any]) -> Any:
    answer = exchange({"heat": {"action": action, "name": name, "fields": fields}})
    if "refused" in answer:
        raise exc.HTTPBadRequest(answer["refused"])
    return answer


class Stacks:
    """heatclient's `stacks`. Each request is over by the time that it returns. An ID is a name."""

    def __init__(self) -> None:
        self._stacks: dict[str | None, SimpleNamespace] = {}

    def _change(self, action: str, name: str, fields: dict[str, Any]) -> None:
        answer = ask_heat(action, name, fields)
        outputs = [{"output_key": k, "output_value": v} for k, v in answer["outputs"].items()]
        self._stacks[name] = SimpleNamespace(
            id=name,
            stack_status=f"{action.upper()}_COMPLETE",
            stack_status_reason="",
            parameters=answer["parameters"],
            outputs=outputs,
            to_dict=lambda: {"outputs": outputs},
        )

    def create(self, **fields: Any) -> dict[str, Any]:
        self._change("create", fields["stack_name"], fields)
        return {"stack": {"id": fields["stack_name"]}}

    def get(self, stack_id: str | None, **_options: Any) -> SimpleNamespace:
        if stack_id not in self._stacks:
            raise exc.HTTPNotFound()
        return self._stacks[stack_id]

    def files(self, stack_id: str) -> Any:
        return ask_heat("files", self.get(stack_id).id, {})["result"]

    def update(self, stack_id: str | None, **fields: Any) -> None:
        self._change("update", self.get(stack_id).id, fields)

    def delete(self, stack_id: str | None) -> None:
        self._change("delete", self.get(stack_id).id, {})


class Operations:
    """Each does what Magnum's API would, and calls the conductor's handler."""

    def __init__(self, tenant: Tenant) -> None:
        from magnum.conductor.handlers import ca_conductor, cluster_conductor, nodegroup_conductor

        self._tenant = tenant
        self._user = context.RequestContext(user_name="user", is_admin=True, **OWNER)
        self._clusters = cluster_conductor.Handler()
        self._groups = nodegroup_conductor.Handler()
        self._authority = ca_conductor.Handler()

    def _cluster(self) -> Any:
        return objects.Cluster.get_by_uuid(self._user, CLUSTER["uuid"])

    def _group(self, name: str) -> Any:
        return objects.NodeGroup.get_by_name(self._user, CLUSTER["uuid"], name)

    def create(
        self, minions: int, labels: dict[str, str], template: dict[str, Any], **own: Any
    ) -> None:
        flavors = {"flavor_id": "m1.small", "master_flavor_id": "m1.small"}
        settings = {"master_lb_enabled": False, "floating_ip_enabled": True, **flavors}
        question = {"labels": labels, "template": template, "cluster": {**settings, **own}}
        cluster = new_cluster(self._user, question)
        self._clusters.cluster_create(self._user, cluster, 1, minions, CLUSTER["create_timeout"])

    def resize(self, count: int, remove: list[str], group: str = "default-worker") -> None:
        self._clusters.cluster_resize(
            self._user, self._cluster(), count, remove, self._group(group)
        )

    def create_group(self, name: str, labels: dict[str, str] | None = None, **own: Any) -> None:
        cluster = self._cluster()
        inherited = {
            "role": "worker",
            "node_count": 1,
            "flavor_id": cluster.flavor_id,
            "image_id": cluster.cluster_template.image_id,
            "docker_volume_size": None,
        }
        group = objects.NodeGroup(
            self._user,
            name=name,
            is_default=False,
            cluster_id=CLUSTER["uuid"],
            project_id=OWNER["project_id"],
            # As with --merge-labels.
            labels={**cluster.labels, **(labels or {})},
            **{**inherited, **own},
        )
        self._groups.nodegroup_create(self._user, cluster, group)

    def run_workloads(self) -> None:
        for cluster in (CLUSTER["uuid"], "another"):
            self._tenant.use(cluster)

    def delete_group(self, name: str) -> None:
        self._groups.nodegroup_delete(self._user, self._cluster(), self._group(name))

    def upgrade(self) -> None:
        cluster = self._cluster()
        self._clusters.cluster_upgrade(
            self._user, cluster, cluster.cluster_template, 1, cluster.default_ng_worker
        )

    def rotate_ca(self) -> None:
        self._authority.rotate_ca_certificate(self._user, self._cluster())

    def delete(self) -> None:
        self._clusters.cluster_delete(self._user, CLUSTER["uuid"])

    def state(self) -> dict[str, Any]:
        """The cluster, once Magnum's periodic task has polled its stack."""
        from magnum.drivers.common.driver import Driver

        try:
            cluster = self._cluster()
        except exception.ClusterNotFound:
            return {"status": "gone"}
        for _ in range(MOST_POLLS):
            if not cluster.status.endswith("_IN_PROGRESS"):
                break
            driver = Driver.get_driver_for_cluster(self._user, cluster)
            driver.update_cluster_status(self._user, cluster, use_admin_ctx=True)
        refs = ("ca_cert_ref", "etcd_ca_cert_ref", "front_proxy_ca_cert_ref", "magnum_cert_ref")
        return {
            "status": cluster.status,
            "reason": cluster.status_reason,
            "groups": {
                group.name: {"status": group.status, "reason": group.status_reason}
                for group in cluster.nodegroups
            },
            "outside_heat": self._tenant.left(),
            "api_address": cluster.api_address,
            "minions": cluster.default_ng_worker.node_count,
            "certificates": sorted(getattr(cluster, field) for field in refs),
            "stored_certificates": sorted(one.uuid for one in objects.X509KeyPair.list(self._user)),
        }


def main() -> None:
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    forbid_network()
    configure(trust=True)
    magnum.conf.CONF.set_override("cert_manager_type", "x509keypair", group="certificates")
    urls = {
        "keystone_url": "https://keystone.invalid/v3",
        "magnum_url": "https://magnum.invalid/v1",
    }
    clients = fake_clients(urls)
    clients.heat().stacks = Stacks()
    clients.keystone().create_trustee.return_value = SimpleNamespace(name="trustee", id="trustee")
    clients.keystone().create_trust.return_value = SimpleNamespace(id="trust-id")
    mock.patch("magnum.conductor.utils.notify_about_cluster_operation").start()

    operations = Operations(Tenant(clients))
    question = json.loads(sys.stdin.readline())
    while True:
        refusal = None
        try:
            getattr(operations, question["operation"])(**question["arguments"])
        except Exception as error:
            refusal = f"{type(error).__name__}: {error}"
        question = exchange({"refusal": refusal, **operations.state()})


if __name__ == "__main__":
    main()
