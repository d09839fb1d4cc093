"""Asks a cluster's API how its nodes are, drains them, and removes those that have no server."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import requests
from magnum.conductor.handlers.common import cert_manager

from . import rendered
from .errors import NotYet, Unreachable

# To connect, and to read.
TIMEOUTS = (5, 10)
ATTEMPTS = 3
CORDONED = "kubekiln.io/drained-by-magnum"
RECORDS = "/api/v1/namespaces/kube-system/configmaps/kubekiln-nodes"
REMOVED = "removed - -"
EVICTIONS = "policy/v1beta1" if rendered.DISTRO == "coreos" else "policy/v1"
MOST_NAMED = 3


def unready(node: dict[str, Any] | None) -> str | None:
    if node is None:
        return "has no Node"
    ready = {it["type"]: it for it in node["status"].get("conditions", [])}.get("Ready", {})
    return None if ready.get("status") == "True" else f"is not Ready: {ready.get('message')}"


def owners(pod: dict[str, Any]) -> list[str]:
    return [owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])]


def must_move(pod: dict[str, Any]) -> bool:
    is_static = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    has_ended = pod["status"].get("phase") in ("Succeeded", "Failed")
    return not (is_static or has_ended or "DaemonSet" in owners(pod))


def name_of(pod: dict[str, Any]) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


class Kubernetes:
    """It lists the nodes once, so make one for each look at the cluster."""

    def __init__(self, context: Any, cluster: Any) -> None:
        self._context, self._cluster = context, cluster
        self._session = requests.Session()

    @cached_property
    def _files(self) -> tuple[Any, ...]:
        """They may be temporary, and then last as long as this does."""
        return tuple(cert_manager.create_client_files(self._cluster, self._context))

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """The response, unless the API is in trouble.

        A load balancer also leads to a master that has just left etcd. So this keeps a connection
        that works, and tries another after a failure.
        """
        for _ in range(ATTEMPTS):
            try:
                return self._attempt(method, path, body)
            except NotYet as error:
                failure = error
                self._session.close()
        raise failure

    def _attempt(self, method: str, path: str, body: Any) -> Any:
        url, (ca, key, certificate) = self._cluster.api_address, self._files
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            response = self._session.request(
                method,
                f"{url}{path}",
                json=body,
                headers={"Content-Type": media},
                verify=ca.name,
                cert=(certificate.name, key.name),
                timeout=TIMEOUTS,
            )
        except requests.exceptions.SSLError as error:
            raise NotYet(f"TLS fails with the cluster's API at {url}.") from error
        except requests.ConnectionError as error:
            raise Unreachable(f"Magnum cannot reach the cluster's API at {url}.") from error
        except requests.RequestException as error:
            raise NotYet(f"The cluster's API at {url} does not answer.") from error
        if not response.ok and response.status_code not in (404, 409, 429):
            raise NotYet(f"The cluster's API answers {response.status_code} for {path}.")
        return response

    def find(self, path: str) -> Any:
        response = self.request("GET", path)
        return None if response.status_code == 404 else self._checked(response).json()

    def _checked(self, response: Any) -> Any:
        if not response.ok:
            raise NotYet(f"The cluster's API answers {response.status_code}.")
        return response

    @cached_property
    def nodes(self) -> dict[str, Any]:
        listed = self._checked(self.request("GET", "/api/v1/nodes")).json()["items"]
        return {node["metadata"]["name"]: node for node in listed}

    def require_ready(self, names: Collection[str]) -> None:
        for name in names:
            if reason := unready(self.nodes.get(name)):
                raise NotYet(f"{name} {reason}")

    def _cordon(self, name: str, *, is_on: bool) -> None:
        mark = {"annotations": {CORDONED: "true" if is_on else None}}
        change = {"metadata": mark, "spec": {"unschedulable": is_on or None}}
        self._checked(self.request("PATCH", f"/api/v1/nodes/{name}", change))

    def drain(self, names: Collection[str], *, spares_bare_pods: bool) -> None:
        """Returns once they are empty. No pod can end on one that is not Ready."""
        live = [name for name in names if not unready(self.nodes.get(name))]
        # All at once, so that no pod moves to one that goes next.
        for name in live:
            if not self.nodes[name]["spec"].get("unschedulable"):
                self._cordon(name, is_on=True)
        lists = (self.find(f"/api/v1/pods?fieldSelector=spec.nodeName={name}") for name in live)
        pods = [pod for listed in lists for pod in listed["items"] if must_move(pod)]
        bare = [name_of(pod) for pod in pods if not owners(pod)]
        if bare and spares_bare_pods:
            raise NotYet(f"Nothing would make the pod {bare[0]} again. Delete it to go on.")
        states = [f"{name_of(pod)} {self._evict(pod)}" for pod in pods]
        if states:
            shown = "; ".join(states[:MOST_NAMED])
            raise NotYet(f"Draining {', '.join(live)}, with {len(states)} left: {shown}.")

    def _evict(self, pod: dict[str, Any]) -> str:
        namespace, name = name_of(pod).split("/")
        if "deletionTimestamp" not in pod["metadata"]:
            eviction = {"apiVersion": EVICTIONS, "kind": "Eviction", "metadata": {"name": name}}
            path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
            if self.request("POST", path, eviction).status_code == 429:
                return "is held by its disruption budget"
        return "is ending"

    def delete_node(self, name: str) -> None:
        if self.nodes.pop(name, None):
            self.request("DELETE", f"/api/v1/nodes/{name}")

    def keep_only(self, prefix: str, names: Collection[str]) -> None:
        """Removes the other nodes that are named like a group's servers, and bars such minions."""

        def is_gone(name: str) -> bool:
            return name not in names and bool(re.fullmatch(f"{re.escape(prefix)}[0-9]+", name))

        records = (self.find(RECORDS) or {}).get("data", {})
        barred = {name: REMOVED for name, it in records.items() if is_gone(name) and it != REMOVED}
        if barred:
            self._checked(self.request("PATCH", RECORDS, {"data": barred}))
        for name in [*filter(is_gone, self.nodes)]:
            self.delete_node(name)

    def uncordon(self, names: Collection[str]) -> None:
        """Those that a drain has cordoned, and that stay after all."""
        for name in set(names) & set(self.nodes):
            if CORDONED in self.nodes[name]["metadata"].get("annotations", {}):
                self._cordon(name, is_on=False)
