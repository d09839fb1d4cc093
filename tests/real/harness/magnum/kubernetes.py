"""A model of the cluster on the fake cloud's servers: its Nodes, some pods, and etcd's members."""

import json
import re
from typing import Any
from urllib.parse import unquote, urlsplit

from harness.heat import Heat, Server

PODS = "/api/v1/namespaces/kube-system/pods"
FILES = [f"--etcd-{name}file=/{name}" for name in ("ca", "cert", "key")]


class FakeKubernetes:
    """`harm` lists what the driver should never have done."""

    def __init__(self, heat: Heat) -> None:
        self._heat = heat
        self._servers: dict[str, Server] = {}
        self._ids: dict[str, str] = {}
        self._runs: dict[str, tuple[str, str]] = {}
        self.is_reachable = True
        self.nodes: dict[str, dict[str, Any]] = {}
        self.records: dict[str, str] = {}
        # The node of each pod, and the pods that a disruption budget holds.
        self.pods: dict[str, str] = {}
        self.held: set[str] = set()
        self.unready: set[str] = set()
        self.members: list[str] = []
        # Such as "+NAME" and "-NAME", for each server that came or went.
        self.events: list[str] = []
        self.harm: list[str] = []

    def _living_members(self) -> list[str]:
        return [name for name in self.members if name in self._servers and name not in self.unready]

    def follow_the_cloud(self) -> None:
        now = {server.name: server for server in self._heat.servers().values()}
        ids = {name: server.id for name, server in now.items()}
        for name in [name for name in self._servers if ids.get(name) != self._ids[name]]:
            del self._servers[name]
            self.events.append(f"-{name}")
            if now and name in self.pods.values() and self.is_reachable:
                self.harm.append(f"{name} was not drained")
            if now and 2 * len(self._living_members()) <= len(self.members):
                self.harm.append(f"etcd lost its majority with {name}")
        for name in sorted(set(now) - set(self._servers)):
            self._servers[name], self._ids[name] = now[name], ids[name]
            self.events.append(f"+{name}")
            self.nodes.setdefault(name, {"metadata": {"name": name}, "spec": {}})
            if "-master-" not in name:
                self.records[name] = f"node:{name} - {now[name].ip}"
            elif name not in self.members:
                self.members.append(name)

    def answer(self, url: str, verb: str, _headers: Any, body: bytes) -> Any:
        self.follow_the_cloud()
        has_balancer = any("Octavia" in it.type for it in self._heat.resources().values())
        has_first = any(name.endswith("-master-0") for name in self._servers)
        if not self.is_reachable or not (has_balancer or has_first):
            return None
        parts = urlsplit(url)
        found = self._route(verb, parts.path, unquote(parts.query), json.loads(body or "{}"))
        return (found, [], {}) if isinstance(found, int) else (200, [], found)

    def _route(self, verb: str, path: str, query: str, body: Any) -> Any:
        name = path.rpartition("/")[2]
        if path == "/api/v1/nodes":
            return {"items": [self._node(name) for name in self.nodes]}
        if path.startswith("/api/v1/nodes/"):
            return self._change_node(verb, name, body)
        if name == "kubekiln-nodes":
            self.records.update(body.get("data", {}))
            return {"data": self.records}
        if path == "/api/v1/pods":
            node = query.rpartition("=")[2]
            return {"items": [self._pod(pod) for pod, on in self.pods.items() if on == node]}
        if name == "eviction":
            return self._evict(body["metadata"]["name"])
        if static := re.fullmatch(f"{PODS}/(?:etcd|kube-apiserver)-(.*)", path):
            address = f"--advertise-address={self._servers[static[1]].ip}"
            command = ["kube-apiserver", "--etcd-servers=https://127.0.0.1:2379", address, *FILES]
            return {"spec": {"containers": [{"image": "etcd", "command": command}]}}
        if verb == "POST":
            command = body["spec"]["containers"][0]["command"]
            self._runs[body["metadata"]["name"]] = self._etcdctl(*command[4:])
            return 201
        phase, output = self._runs[path.split("/")[6]]
        return output.encode() if name == "log" else {"status": {"phase": phase}}

    def _node(self, name: str) -> dict[str, Any]:
        is_ready = name in self._servers and name not in self.unready
        ready = {"type": "Ready", "status": str(is_ready), "message": "the kubelet is silent"}
        user_data = self._servers[name].user_data if is_ready else ""
        about = {"kubeletVersion": min(re.findall(r"v1\.3[0-9]\.[0-9]+", user_data), default="")}
        return {**self.nodes[name], "status": {"conditions": [ready], "nodeInfo": about}}

    def _change_node(self, verb: str, name: str, body: Any) -> int:
        if verb == "DELETE":
            if name in self._servers:
                self.harm.append(f"the Node of the running {name} was deleted")
            del self.nodes[name]
        else:
            marks = {key: it for key, it in body["metadata"]["annotations"].items() if it}
            self.nodes[name] = {**body, "metadata": {"name": name, "annotations": marks}}
        return 200

    def _pod(self, name: str) -> dict[str, Any]:
        owners = [] if name.startswith("bare") else [{"kind": "ReplicaSet"}]
        metadata = {"namespace": "default", "name": name, "ownerReferences": owners}
        return {"metadata": metadata, "status": {"phase": "Running"}}

    def _evict(self, pod: str) -> int:
        if pod in self.held:
            return 429
        free = (it for it in self.records if it in self._servers and it in self.nodes)
        self.pods[pod] = next(
            (it for it in free if not self.nodes[it]["spec"].get("unschedulable")), ""
        )
        return 201

    def _etcdctl(self, endpoints: str, _noun: str, verb: str, *more: str) -> tuple[str, str]:
        if verb == "health":
            living = [self._servers[name].ip for name in self._living_members()]
            is_well = set(re.findall(r"//([0-9.]+)", endpoints)) <= set(living)
            return ("Succeeded" if is_well else "Failed"), ""
        ids = {int(name.rpartition("-")[2]) + 100: name for name in self.members}
        if verb == "remove":
            self.members.remove(ids[int(more[0], 16)])
        return "Succeeded", json.dumps({"members": [{"ID": k, "name": v} for k, v in ids.items()]})
