"""Answers for Nova, Neutron, Octavia and Cinder inside the Heat worker.

The resource classes stay Heat's own, with their schemas, so a misspelt property is refused.
Only the methods that would call a service are replaced.
"""

import base64
import ipaddress
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from heat.common.exception import EntityNotFound
from heat.engine import constraints, resources, translation
from heat.engine.clients.os.nova import NovaClientPlugin
from heat.engine.resource import Resource
from heat.engine.resources.openstack.heat.software_deployment import SoftwareDeployment
from heat.engine.resources.openstack.heat.wait_condition import HeatWaitCondition
from heat.engine.resources.openstack.nova.server import Server
from heat.engine.resources.wait_condition import WaitConditionTimeout
from heat.objects.stack import Stack
from oslo_serialization import jsonutils

from harness import heat_refusals
from harness.heat_faults import Faults

SERVICES = ("OS::Nova::", "OS::Neutron::", "OS::Octavia::", "OS::Cinder::")
MAX_USER_DATA = 65535  # Characters of base64.


def nova_hostname(name: str) -> str:
    return re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", name[:63].lower())).strip("-")


class FakeCloud:
    """`ask_test` puts a question to the test that plays the servers, while `faults.are_played`."""

    def __init__(self, ask_test: Callable[..., Any]) -> None:
        self._ask_test = ask_test
        self.reset("", {})
        self._type_names: dict[type, str] = {}
        self.ids: dict[str, str] = {}
        _accept_any_name(self.ids, lambda name: name in self.faults.retired_images)
        Resource.is_service_available = classmethod(lambda cls, context: (True, None))
        for info in resources.global_env().registry._registry.values():
            kind = getattr(info, "value", None)
            if isinstance(kind, type) and info.name.startswith(SERVICES):
                self._take_over(info.name, kind)
        self._take_over_nova()
        self._take_over_signals()
        SoftwareDeployment.check_create_complete = lambda *_: True

    def reset(self, first_stack: str, settings: dict[str, Any]) -> None:
        self.first_stack, self._settings = first_stack, settings
        self._handed_out: Counter[str] = Counter()
        self._by_id: dict[str, dict[str, Any]] = {}
        self.servers: dict[str, dict[str, Any]] = {}
        self.resources: dict[str, dict[str, Any]] = {}
        self.calls: list[dict[str, Any]] = []
        self._made: Counter[str] = Counter()
        self.faults = Faults()
        # The path of the server that has yet to signal, by the ID of its stack.
        self._booted: dict[str, str] = {}

    def _path_of(self, resource: Any) -> str:
        """The names from the top stack down. Unlike Heat's ids, it is the same on every run.

        In any stack but the project's first, it begins with that stack's name.
        """
        names = [resource.name]
        stack = Stack.get_by_id(resource.context, resource.stack.id)
        while stack.owner_id:
            names.insert(0, stack.parent_resource_name)
            stack = Stack.get_by_id(resource.context, stack.owner_id)
        self.first_stack = self.first_stack or stack.name
        return ".".join(names if stack.name == self.first_stack else [stack.name, *names])

    def _take_over(self, type_name: str, kind: Any) -> None:
        self._type_names[kind] = type_name
        # A server keeps its own handle_create, which builds the user data.
        if kind is not Server:
            kind.handle_create = lambda resource: self._create(resource)
            kind.handle_update = lambda resource, _new, _diff, changed: self._update(
                resource, changed
            )
        kind.handle_delete = lambda resource: self._delete(resource)
        kind.check_create_complete = lambda *_: True
        kind.check_update_complete = kind.check_delete_complete = lambda *_: True
        kind.prepare_for_replace = lambda *_: None
        kind.handle_check = lambda resource: resource._verify_check_conditions(
            [{"attr": "status", "expected": "ACTIVE", "current": self._status(resource)}]
        )
        kind.needs_replace_failed = lambda resource: self._status(resource) in ("ERROR", "DELETED")
        kind.handle_suspend = kind.handle_resume = lambda *_: None
        kind.check_suspend_complete = kind.check_resume_complete = lambda *_: True
        kind._show_resource = lambda resource: self._attributes(resource.resource_id)
        kind._resolve_attribute = lambda resource, name: resource._show_resource().get(name)
        # Their own versions ask Neutron about subnets and routers.
        kind.add_dependencies = Resource.add_dependencies

    def _take_over_nova(self) -> None:
        def client(server: Any, name: str | None = None, version: str | None = None) -> Any:
            if name not in (None, "nova"):
                return Resource.client(server, name, version)
            servers = SimpleNamespace(create=lambda **request: self._boot(server, request))
            return SimpleNamespace(servers=servers)

        real_update = Server.handle_update

        def update(server: Any, new: Any, diff: Any, changed: dict[str, Any]) -> None:
            # Heat's own method decides what Nova must do, such as `rebuild` or `resize`.
            for step in real_update(server, new, diff, changed):
                self._log(step.handler, server)
            self._update(server, changed)

        Server.client = client
        Server.handle_update = update
        Server._build_nics = Server._validate_image_flavor = lambda *_, **__: None
        NovaClientPlugin.is_version_supported = lambda *_: True
        NovaClientPlugin.get_max_microversion = lambda *_: "2.96"
        NovaClientPlugin.absolute_limits = lambda *_: {"maxServerMeta": 128}

    def _take_over_signals(self) -> None:
        """A server of kubekiln's signals once, after its boot. Heat's own code judges that."""
        real_check, real_delete = HeatWaitCondition._wait, HeatWaitCondition.handle_delete

        def wait(condition: Any, handle: Any, *times: Any) -> bool:
            if path := self._booted.pop(condition.stack.id, None):
                handle.handle_signal(self._signal(path))
            is_of_kubekiln = any(name.startswith("kube-") for name in condition.stack)
            if is_of_kubekiln and not real_check(condition, handle, *times):
                raise WaitConditionTimeout(condition, handle)
            return condition.action != condition.CREATE or bool(self._record(condition))

        def delete(condition: Any) -> None:
            real_delete(condition)
            self._delete(condition)

        self._type_names[HeatWaitCondition] = "OS::Heat::WaitCondition"
        HeatWaitCondition._wait, HeatWaitCondition.handle_delete = wait, delete

    def _signal(self, path: str) -> dict[str, str]:
        if self.faults.are_played:
            return dict(self._ask_test("signal", name=self.servers[path]["name"]))
        status = "FAILURE" if path in self.faults.failing_nodes else "SUCCESS"
        return {"status": status, "reason": "from the node"}

    def _status(self, resource: Any) -> str:
        if resource.resource_id not in self._by_id:
            return "DELETED"
        return self.faults.states.get(self._path_of(resource), "ACTIVE")

    def _attributes(self, resource_id: str | None) -> dict[str, Any]:
        found = self._by_id.get(resource_id or "")
        # Many attributes, such as a subnet's cidr, repeat a property.
        return {**found["properties"], **found["attributes"]} if found else {}

    def _record(self, resource: Any) -> dict[str, Any]:
        path = self._path_of(resource)
        if path in self.faults.over_quota:
            raise ValueError(f"Quota exceeded for {path}")
        self.faults.states.pop(path, None)
        identifier = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{path}#{self._made[path]}"))
        self._made[path] += 1
        self._log("create", resource)
        properties = jsonutils.to_primitive(dict(resource.properties), max_depth=20)
        self.resources[path] = self._by_id[identifier] = {
            "type": self._type_names[type(resource)],
            "id": identifier,
            "properties": properties,
            "attributes": {"id": identifier, "name": properties.get("name") or resource.name},
        }
        return self.resources[path]

    def _log(self, action: str, resource: Any, changed: Iterable[str] = ()) -> None:
        kind = self._type_names[type(resource)]
        call = {"action": action, "path": self._path_of(resource), "type": kind}
        self.calls.append({**call, "changed": sorted(changed)})

    def _update(self, resource: Any, changed: dict[str, Any]) -> None:
        if changed:
            self._log("update", resource, changed)
            properties = self._by_id[resource.resource_id]["properties"]
            properties.update(jsonutils.to_primitive(changed, max_depth=20))
            heat_refusals.check_load_balancers(self._by_id)

    def _delete(self, resource: Any) -> None:
        heat_refusals.check_delete(resource.resource_id, self._by_id)
        self._by_id.pop(resource.resource_id, None)
        self._log("delete", resource)
        path = self._path_of(resource)
        # If the resource was replaced, its path belongs to the new one by now.
        is_present = resource.resource_id == self.resources.get(path, {}).get("id")
        if is_present or isinstance(resource, HeatWaitCondition):
            self.resources.pop(path, None)
            if (server := self.servers.pop(path, None)) and self.faults.are_played:
                self._ask_test("delete", name=server["name"])

    def _address(self, resource: Any, first: str, requested: str | None = None) -> str:
        address = requested or self._settings["pinned"].get(self._path_of(resource))
        while not address:
            candidate = str(ipaddress.ip_address(self._settings[first]) + self._handed_out[first])
            self._handed_out[first] += 1
            address = None if candidate in self._settings["pinned"].values() else candidate
        return address

    def _create(self, resource: Any) -> None:
        record = self._record(resource)
        properties, attributes = record["properties"], record["attributes"]
        if record["type"] == "OS::Neutron::Port":
            attributes["fixed_ips"] = [
                {
                    "ip_address": self._address(resource, "first_port", wanted.get("ip_address")),
                    "subnet_id": wanted.get("subnet"),
                }
                for wanted in properties.get("fixed_ips") or [{}]
            ]
        elif record["type"] == "OS::Neutron::FloatingIP":
            wanted = properties.get("floating_ip_address")
            attributes["floating_ip_address"] = self._address(resource, "first_floating_ip", wanted)
        elif record["type"] == "OS::Octavia::LoadBalancer":
            wanted = properties.get("vip_address")
            attributes["vip_address"] = self._address(resource, "first_vip", wanted)
            attributes["vip_port_id"] = f"vip-port-{record['id']}"
        heat_refusals.check_load_balancers(self._by_id)
        resource.resource_id_set(record["id"])

    def _boot(self, server: Any, request: dict[str, Any]) -> Any:
        user_data = request["userdata"] or ""
        size = len(base64.b64encode(user_data.encode()))
        if size > MAX_USER_DATA:
            raise ValueError(f"user_data has {size} bytes in base64; Nova takes {MAX_USER_DATA}")
        heat_refusals.check_boot(request, self._by_id)
        record = self._record(server)
        ips = [self._address_on(server, one) for one in record["properties"]["networks"] or []]
        ip = ips[0] if ips else None
        record["attributes"].update(name=request["name"], first_address=ip)
        self.servers[self._path_of(server)] = {
            "name": request["name"],
            "hostname": nova_hostname(request["name"]),
            "ip": ip,
            "id": record["id"],
            "user_data": user_data,
        }
        path = self._booted[server.stack.id] = self._path_of(server)
        if self.faults.are_played:
            self._ask_test("boot", path=path, **self.servers[path])
        return SimpleNamespace(id=record["id"])

    def _address_on(self, server: Any, network: dict[str, Any]) -> str:
        if fixed_ips := self._attributes(network.get("port")).get("fixed_ips"):
            return str(fixed_ips[0]["ip_address"])
        return self._address(server, "first_port", network.get("fixed_ip"))


def _accept_any_name(ids: Mapping[str, str], is_retired: Callable[[str], bool]) -> None:
    """Every flavor, image and network exists, unless it is retired.

    Its id is its name, unless `ids` has another. Constraints that need no service, such as
    ip_addr and net_cidr, stay real.
    """
    real_validate = constraints.BaseCustomConstraint.validate
    real_init = translation.TranslationRule.__init__

    def validate(constraint: Any, *args: Any, **kwargs: Any) -> bool:
        asks_a_service = type(constraint).__module__.startswith("heat.engine.clients")
        return asks_a_service or bool(real_validate(constraint, *args, **kwargs))

    def find(*args: str, **_options: Any) -> str:
        if is_retired(args[-1]):
            raise EntityNotFound(entity="Image", name=args[-1])
        return ids.get(args[-1], args[-1])

    def init(rule: Any, *args: Any, **kwargs: Any) -> None:
        real_init(rule, *args, **kwargs)
        if rule.rule == rule.RESOLVE:
            rule.client_plugin = SimpleNamespace(**{rule.finder: find})

    constraints.BaseCustomConstraint.validate = validate
    translation.TranslationRule.__init__ = init
