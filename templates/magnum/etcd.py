"""Asks etcd through a pod on a master, since only masters can reach it."""

import hashlib
import json
import time
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from .errors import NotYet
from .kubernetes import Kubernetes

PODS = "/api/v1/namespaces/kube-system/pods"
# etcdctl's flag for each of the API server's.
FLAGS = {"cacert": "etcd-cafile", "cert": "etcd-certfile", "key": "etcd-keyfile"}
# A longer run is picked up at the next poll.
WAITED_SECONDS = 20


class Etcd:
    """`masters` are the ones that stay. `state` tells a pod from those of earlier steps."""

    def __init__(self, api: Kubernetes, masters: list[str], state: str) -> None:
        self._api, self._masters, self._state = api, masters, state
        # The newest, whose kubelet every API server trusts for its logs.
        self._host = masters[-1]

    def require_majority(self, leaving: str | None) -> None:
        """That these masters alone are one, once the member `leaving` is out.

        A Node is still Ready for a while after its master has died, so etcd itself is asked.
        """
        port = urlsplit(self._local).port
        urls = [f"https://{self._flags(it)['advertise-address']}:{port}" for it in self._masters]
        self._run(",".join(urls), "endpoint", "health")
        names = [it.get("name", leaving) for it in self._members if not it.get("isLearner")]
        voters = [name for name in names if not leaving or name != leaving]
        if 2 * len(set(self._masters) & set(voters)) <= len(voters):
            stay = ", ".join(self._masters)
            raise NotYet(f"etcd has {len(voters)} members, and {stay} would be no majority.")

    def remove(self, name: str) -> None:
        """A member that has never started has no name, and would keep others from joining."""
        for member in self._members:
            if member.get("name", name) == name:
                self._run(self._local, "member", "remove", f"{member['ID']:x}")

    @cached_property
    def _local(self) -> str:
        return self._flags(self._host)["etcd-servers"]

    @cached_property
    def _members(self) -> list[dict[str, Any]]:
        listed = self._run(self._local, "member", "list", "--write-out=json", has_output=True)
        return list(
            json.loads(next(it for it in listed.splitlines() if '"members"' in it))["members"]
        )

    def _container(self, component: str, master: str) -> dict[str, Any]:
        pod = self._api.find(f"{PODS}/{component}-{master}")
        if pod is None:
            raise NotYet(f"{master} has no pod for {component}.")
        return dict(pod["spec"]["containers"][0])

    def _flags(self, master: str) -> dict[str, str]:
        words = (word.lstrip("-") for word in self._container("kube-apiserver", master)["command"])
        return {word.partition("=")[0]: word.partition("=")[2] for word in words}

    def _pod(self, name: str, command: list[str]) -> dict[str, Any]:
        flags = self._flags(self._host)
        files = {flag: flags[of_api] for flag, of_api in FLAGS.items()}
        container = {
            "name": "etcdctl",
            "image": self._container("etcd", self._host)["image"],
            "imagePullPolicy": "IfNotPresent",
            "command": ["etcdctl", *(f"--{flag}=/tls/{flag}" for flag in files), *command],
            "securityContext": {"runAsUser": 0, "seLinuxOptions": {"type": "spc_t"}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [
                {"name": flag, "mountPath": f"/tls/{flag}", "readOnly": True} for flag in files
            ],
        }
        spec = {
            "nodeName": self._host,
            "hostNetwork": True,
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "priorityClassName": "system-node-critical",
            "tolerations": [{"operator": "Exists"}],
            "containers": [container],
            "volumes": [{"name": flag, "hostPath": {"path": it}} for flag, it in files.items()],
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

    def _run(self, endpoints: str, *arguments: str, has_output: bool = False) -> str:
        command = [f"--endpoints={endpoints}", *arguments]
        digest = hashlib.sha256(json.dumps([self._state, command]).encode()).hexdigest()
        name, what = f"kubekiln-etcdctl-{digest[:10]}", f"etcdctl {' '.join(arguments[:2])}"
        self._api.request("POST", PODS, self._pod(name, command))
        for _ in range(WAITED_SECONDS):
            status = (self._api.find(f"{PODS}/{name}") or {}).get("status", {})
            if status.get("phase") in ("Succeeded", "Failed"):
                break
            time.sleep(1)
        else:
            raise NotYet(f"The pod kube-system/{name}, which runs {what}, has not ended.")
        is_read = has_output and status["phase"] == "Succeeded"
        log = self._api.request("GET", f"{PODS}/{name}/log") if is_read else None
        self._api.request("DELETE", f"{PODS}/{name}")
        if status["phase"] == "Failed" or (log is not None and not log.ok):
            ended = status.get("containerStatuses", [{}])[0].get("state", {}).get("terminated", {})
            lines = ended.get("message", "").splitlines()
            sick = [line.split()[0] for line in lines if " is unhealthy" in line]
            said = f"{', '.join(sorted(sick))} is unhealthy" if sick else "".join(lines[-1:])
            raise NotYet(f"{what} fails on {self._host}: {said}")
        return str(log.text) if log is not None else ""
