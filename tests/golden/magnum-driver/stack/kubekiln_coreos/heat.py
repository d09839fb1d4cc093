"""Reads and changes stacks through Heat's API."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .cloud import Cloud
from .errors import NotYet, refuse

SERVICE = "orchestration"
UNSIGNALLED = (None, "INIT_COMPLETE", "CREATE_IN_PROGRESS", "CREATE_FAILED")

Path = tuple[str, ...]


@dataclass(frozen=True)
class Server:
    name: str
    index: int
    # Empty if Nova has no server for it.
    id: str
    # It has told Heat that it is healthy, once.
    has_signalled: bool


@dataclass
class Stack:
    id: str
    name: str
    status: str
    reason: str
    changed_at: str
    parameters: dict[str, str]
    # Only `Heat.examine` fills these in.
    masters: list[Server] = field(default_factory=list)
    minions: list[Server] = field(default_factory=list)
    is_busy: bool = False
    # The paths in Heat's API of the resources that have failed a check.
    marked: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return f"/stacks/{self.name}/{self.id}"

    @property
    def order(self) -> dict[str, Any]:
        """What the tenant asked for last."""
        return dict(json.loads(self.parameters.get("order", "{}")))

    @property
    def revisions(self) -> dict[str, Any]:
        """That of a new server by its role, and under `outdated` those of others by their IDs."""
        return dict(json.loads(self.parameters.get("revisions", "{}")))

    @property
    def vacant(self) -> list[str]:
        return [name for name in self.parameters.get("vacant_servers", "").split(",") if name]

    @property
    def has_balancer(self) -> bool:
        switches = ("master_lb_enabled", "master_lb_floating_ip_enabled")
        return any(self.parameters.get(name) == "True" for name in switches)

    def prefix(self, role: str) -> str:
        """A server's name, up to its index."""
        of_group = self.parameters.get("server_prefix")
        return f"{of_group}-" if of_group else f"{self.parameters['node_name_prefix']}-{role}-"


def last_part(resource: Mapping[str, Any], relation: str) -> str | None:
    links = (link["href"] for link in resource["links"] if link["rel"] == relation)
    return next((str(link).rpartition("/")[2] for link in links), None)


def by_path(resources: list[dict[str, Any]]) -> dict[Path, dict[str, Any]]:
    parents = {last_part(resource, "nested"): resource for resource in resources}

    def path_of(resource: dict[str, Any]) -> Path:
        parent = parents.get(last_part(resource, "stack"))
        return (*(path_of(parent) if parent else ()), resource["resource_name"])

    return {path_of(resource): resource for resource in resources}


def server_at(stack: Stack, found: Mapping[Path, Any], role: str, index: int) -> Server:
    def part(name: str, key: str) -> Any:
        return found.get((f"kube_{role}s", str(index), name), {}).get(key)

    server = part(f"kube-{role}", "physical_resource_id") or ""
    has_signalled = bool(server) and part("wait_condition", "resource_status") not in UNSIGNALLED
    return Server(f"{stack.prefix(role)}{index}", index, server, has_signalled)


class Heat:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud

    def find(self, stack_id: str) -> Stack | None:
        """None once it is deleted."""
        answer = self.cloud.find(SERVICE, f"/stacks/{stack_id}?resolve_outputs=false")
        if answer is None and not self.cloud.is_owner:
            refuse("Heat hides the stack from Magnum. Ask again as a member of the project.")
        if answer is None or answer["stack"]["stack_status"] == "DELETE_COMPLETE":
            return None
        names = ("id", "stack_name", "stack_status", "stack_status_reason", "updated_time")
        stack_id, name, status, reason, changed_at = (answer["stack"][it] or "" for it in names)
        # A node's signal begins with its name, so Heat's path to it says nothing more.
        reason = (
            reason.rpartition("resources.wait_condition: ")[2] if "Failure" in reason else reason
        )
        return Stack(stack_id, name, status, reason, changed_at, answer["stack"]["parameters"])

    def get(self, stack_id: str) -> Stack:
        return self.find(stack_id) or refuse(f"Heat no longer has the stack {stack_id}.")

    def examine(self, stack: Stack) -> Stack:
        listed = self.cloud.call(SERVICE, f"{stack.path}/resources?nested_depth=2")["resources"]
        found = by_path(listed)
        indexes = [int(path[1]) for path in found if len(path) == 2 and path[0] == "kube_minions"]
        stack.minions = [server_at(stack, found, "minion", index) for index in sorted(indexes)]
        if "server_prefix" not in stack.parameters:
            count = int(stack.parameters["number_of_masters"])
            stack.masters = [server_at(stack, found, "master", index) for index in range(count)]
        wanted = int(stack.parameters["number_of_minions"])
        # Servers and Nodes are deleted by this list, so it must be whole.
        if stack.status.endswith("_COMPLETE") and len(indexes) != wanted:
            raise NotYet(f"Heat lists {len(indexes)} of the stack's {wanted} minions.")
        # A stack fails with its first resource, while others may still be at work.
        stack.is_busy = any(it["resource_status"].endswith("IN_PROGRESS") for it in listed)
        marked = (it for it in listed if it["resource_status"] == "CHECK_FAILED")
        links = (link["href"] for it in marked for link in it["links"] if link["rel"] == "self")
        stack.marked = [f"/stacks/{link.partition('/stacks/')[2]}" for link in links]
        return stack

    def outputs(self, stack: Stack) -> dict[str, Any]:
        outputs = self.cloud.call(SERVICE, stack.path)["stack"].get("outputs", [])
        return {output["output_key"]: output["output_value"] for output in outputs}

    def create(self, request: Mapping[str, Any]) -> str:
        self._require_owner()
        return str(self.cloud.call(SERVICE, "/stacks", "POST", json=request)["stack"]["id"])

    def update(self, stack: Stack, request: Mapping[str, Any]) -> None:
        """Changes only what the request names, and only the stack as it was read."""
        self._require_owner()
        # Every conductor polls, so another may have got further meanwhile.
        if self.get(stack.id).parameters != stack.parameters:
            raise NotYet("The stack has just changed.")
        # Heat would want to replace these, which it may not, and so fail every update.
        for path in stack.marked:
            self.cloud.call(SERVICE, path, "PATCH", json={"mark_unhealthy": False})
        self.cloud.call(SERVICE, stack.path, "PATCH", json=request)

    def delete(self, stack: Stack) -> None:
        self.cloud.delete(SERVICE, stack.path)

    def _require_owner(self) -> None:
        if not self.cloud.is_owner:
            refuse(
                "The cluster has no application credential that works."
                " It gets one when a member of its project resizes it."
            )
