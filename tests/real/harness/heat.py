"""Creates, updates and deletes stacks in the real Heat engine, with no cloud behind it.

Real: the client's gathering of files, nested stacks, every function, and every parameter's and
property's schema. Fake: Keystone, and what Nova, Neutron, Octavia and Cinder would answer.
A server signals success at once, unless `Faults` says otherwise.
"""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness import cache, tools
from harness.diagnostics import Diagnosable
from harness.heat_faults import Faults
from harness.process import tail


@dataclass(frozen=True)
class Call:
    """What Heat asked of the cloud: create, update or delete, or Nova's rebuild or resize."""

    action: str
    path: str
    type: str
    changed: list[str]  # The properties that an update changes.


class HeatRefused(Exception):
    """Heat would not take the request, or the stack failed. The message is Heat's reason."""

    def __init__(self, reason: str, calls: list[Call]) -> None:
        super().__init__(reason)
        self.calls = calls


@dataclass(frozen=True)
class Cloud:
    """What the fake cloud hands out. Each kind of address counts up from the one given."""

    first_port: str = "10.0.0.10"
    first_vip: str = "10.0.0.200"
    first_floating_ip: str = "203.0.113.10"
    # Heat creates resources in no fixed order. This pins an address by a resource's path.
    pinned: Mapping[str, str] = field(default_factory=dict)
    heat_url: str = "https://heat.invalid:8004"


# Addresses that work in the bed, where a mock on port 8004 can take the wait signal.
BED_CLOUD = Cloud("10.77.0.10", "10.77.0.200", "10.77.0.220", heat_url="http://10.77.0.1:8004")


@dataclass(frozen=True)
class Server:
    path: str
    name: str
    hostname: str  # What Nova makes of the name, and DHCP hands out.
    ip: str | None
    id: str
    user_data: str


@dataclass(frozen=True)
class Resource:
    path: str
    type: str
    id: str
    properties: dict[str, Any]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Stack:
    """Servers and resources are keyed by path, such as kube_masters.0.kube-master."""

    servers: dict[str, Server]
    resources: dict[str, Resource]
    outputs: dict[str, Any]
    parameters: dict[str, str]
    calls: list[Call]  # Those of the latest request.

    def of_type(self, resource_type: str) -> list[Resource]:
        return [found for found in self.resources.values() if found.type == resource_type]


def python_env(*extra_paths: Path) -> dict[str, str]:
    """For running a harness module in Heat's virtual environment."""
    paths = (tools.TESTS / "real", *extra_paths)
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "XDG_CACHE_HOME": str(cache.root()),
    }


def _files(
    template: Path, environments: Sequence[Path], parameters: Mapping[str, Any] | None
) -> dict[str, Any]:
    return {
        "template": str(template.resolve()),
        "environments": [str(path.resolve()) for path in environments],
        "parameters": dict(parameters or {}),
    }


class Heat(Diagnosable):
    """One engine, which is slow to start. Share it through the `heat` fixture.

    Each `create` begins a new project. A request goes to that project's first stack.
    """

    def __init__(self) -> None:
        command = [str(tools.heat_python()), "-P", "-m", "harness.heat_worker"]
        # While servers are played, it has the methods `boot`, `signal` and `delete`.
        self.player: Any = None
        self._turn = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in close)
        self._worker = subprocess.Popen(
            command,
            env=python_env(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def begin(self, name: str = "demo", cloud: Cloud | None = None) -> None:
        """Begins a new project, whose first stack is going to have this name, or else any."""
        self.project = self._read("begin", name=name, cloud=asdict(cloud or Cloud()))

    def create(
        self,
        template: Path,
        environments: Sequence[Path] = (),
        parameters: Mapping[str, Any] | None = None,
        *,
        name: str = "demo",
        cloud: Cloud | None = None,
        faults: Faults | None = None,
    ) -> Stack:
        """As in real Heat, an environment file's `parameters:` win over `parameters`."""
        self.begin(name, cloud)
        self.set_faults(faults or Faults())
        return self._ask("add", files=_files(template, environments, parameters), name=name)

    def update(
        self,
        template: Path,
        environments: Sequence[Path] = (),
        parameters: Mapping[str, Any] | None = None,
    ) -> Stack:
        """As `openstack stack update -t TEMPLATE -e ENVIRONMENT` does."""
        files = _files(template, environments, parameters)
        return self._ask("update", files=files, existing=False, ids={})

    def set(self, parameters: Mapping[str, Any], *, ids: Mapping[str, str] | None = None) -> Stack:
        """As `openstack stack update --existing --parameter` does.

        From now on, the images and flavors that `ids` names have those IDs.
        """
        body = {"parameters": parameters}
        return self._ask("update", body=body, existing=True, ids=ids or {})

    def delete(self) -> Stack:
        return self._ask("delete")

    def act(self, action: str) -> Stack:
        """As `openstack stack check`, `suspend` or `resume` does."""
        return self._ask("act", action=action)

    def mark(self, path: str, *, is_unhealthy: bool = True) -> None:
        self._read("mark", path=path, is_unhealthy=is_unhealthy)

    def set_faults(self, faults: Faults) -> None:
        """In place of the earlier ones."""
        self._read("set_faults", faults=asdict(faults))

    def set_status(self, status: str) -> None:
        self._read("set_status", status=status)

    def resources(self) -> dict[str, Resource]:
        """What the cloud has, whatever the stack's status."""
        return {path: Resource(path, **one) for path, one in self._read("resources").items()}

    def servers(self) -> dict[str, Server]:
        return {path: Server(path, **one) for path, one in sorted(self._read("servers").items())}

    def http(self, **request: Any) -> Any:
        return self._read("http", **request)

    def attribute(self, path: str, name: str) -> Any:
        """Of a resource in the first stack, which may be in a nested one."""
        return self._read("attribute", path=path, name=name)

    def deployments(self, server: str, project: str = "") -> list[dict[str, Any]]:
        """A server's software deployments, as a user of `project` or else the owner sees them."""
        return list(self._read("deployments", server=server, project=project))

    def _exchange(self, method: str, **arguments: Any) -> dict[str, Any]:
        with self._turn:
            answer = self._send({"method": method, **arguments})
            while "event" in answer:
                answer = self._send(getattr(self.player, answer["event"])(**answer["details"]))
            return answer

    def _send(self, message: Any) -> dict[str, Any]:
        assert self._worker.stdin and self._worker.stdout
        print(json.dumps(message), file=self._worker.stdin, flush=True)
        line = self._worker.stdout.readline()
        if not line:
            self._worker.wait()
            raise RuntimeError(self.diagnostics())
        return dict(json.loads(line))

    def _read(self, method: str, **arguments: Any) -> Any:
        answer = self._exchange(method, **arguments)
        if "refused" in answer:
            raise HeatRefused(answer["refused"], [])
        return answer["result"]

    def _ask(self, method: str, **arguments: Any) -> Stack:
        answer = self._exchange(method, **arguments)
        calls = [Call(**one) for one in answer["calls"]]
        if "refused" in answer:
            raise HeatRefused(answer["refused"], calls)
        return Stack(
            {path: Server(path, **one) for path, one in sorted(answer["servers"].items())},
            {path: Resource(path, **one) for path, one in sorted(answer["resources"].items())},
            answer["outputs"],
            answer["parameters"],
            calls,
        )

    def diagnostics(self) -> str:
        if self._worker.poll() is None:
            return ""
        self._log.seek(0)
        return f"--- the Heat worker ended\n{tail(self._log.read().decode(errors='replace'))}"

    def close(self) -> None:
        self._worker.kill()
        self._worker.communicate()
        self._log.close()
