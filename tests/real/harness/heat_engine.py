"""Heat's engine and convergence worker on one thread, with an in-memory database."""

import base64
import gc
import uuid
from collections import deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import webob
from heat.api.middleware.fault import FaultWrapper
from heat.api.openstack import version_negotiation_filter
from heat.api.openstack.v1 import API
from heat.api.openstack.v1.stacks import InstantiationData
from heat.common import config, context, messaging  # noqa: F401 (config registers options)
from heat.db import api as database
from heat.db import models
from heat.engine import scheduler, service, worker
from heat.engine.clients.os.keystone import heat_keystoneclient  # noqa: F401 (likewise)
from heat.engine.clients.os.keystone.fake_keystoneclient import FakeKeystoneClient
from heat.objects.stack import Stack
from heat.rpc.client import EngineClient
from heat.rpc.worker_client import WorkerClient
from oslo_config import cfg
from oslo_db.sqlalchemy import engines
from oslo_log import log
from oslo_serialization import jsonutils

from harness.heat_cloud import FakeCloud
from harness.heat_faults import Faults

MAX_REQUEST_BYTES = 1048576  # The default of heat-api's max_json_body_size.
SETTINGS = {
    "plugin_dirs": [],
    "environment_dir": "/nonexistent",
    "template_dir": "/nonexistent",
    "keystone_backend": "heat.engine.clients.os.keystone.fake_keystoneclient.FakeKeystoneClient",
    "deferred_auth_method": "password",
    "action_retry_limit": 0,
    "auth_encryption_key": "0" * 32,
    "heat_metadata_server_url": "https://heat-cfn.invalid:8000",
    "heat_waitcondition_server_url": "https://heat-cfn.invalid:8000/v1/waitcondition",
}


class InlineThreads(service.ThreadGroupManager):
    def start(self, stack_id: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        function(*args, **kwargs)
        return SimpleNamespace(
            link=lambda callback, *args, **kwargs: callback(None, *args, **kwargs),
            wait=lambda: None,
        )


def over_the_wire(value: Any) -> Any:
    return jsonutils.loads(jsonutils.dumps(value))


def copy_of(caller: Any) -> Any:
    """A context caches stacks and owns a database session, so each message needs its own."""
    return context.RequestContext.from_dict(caller.to_dict())


def arguments(body: dict[str, Any], existing: bool = False) -> dict[str, Any]:
    """What heat-api makes of a request for the engine."""
    size = len(jsonutils.dumps(body))
    if size > MAX_REQUEST_BYTES:
        raise ValueError(f"the request has {size} bytes; Heat takes {MAX_REQUEST_BYTES}")
    request = InstantiationData(over_the_wire(body), patch=existing)
    return {
        "template": request.template(),
        "params": request.environment(),
        "files": request.files(),
        "environment_files": request.environment_files(),
        "args": {"existing": True} if existing else {},
    }


def keep_templates_in_use() -> None:
    """As MySQL's foreign key does. A check after a failed update tries to delete such a one."""
    delete = database.raw_template_delete

    def delete_if_unused(caller: Any, template_id: int) -> None:
        with database.context_manager.reader.using(caller) as session:
            user = (
                session.query(models.Resource.id).filter_by(current_template_id=template_id).first()
            )
        if user is None:
            delete(caller, template_id)

    database.raw_template_delete = delete_if_unused


def fail_stalled_stacks() -> None:
    """A nested stack's messages are all handled before its parent looks, so waiting cannot help."""
    status_of = Stack.get_status

    def final_status_of(caller: Any, stack_id: str) -> Any:
        status = status_of(caller, stack_id)
        if status[1] == "IN_PROGRESS":
            raise SystemExit(f"the nested stack {stack_id} has stalled: {status}")
        return status

    Stack.get_status = staticmethod(final_status_of)


class Engine:
    def __init__(self, ask_test: Callable[..., Any]) -> None:
        log.register_options(cfg.CONF)
        cfg.CONF([], project="heat", default_config_files=[], default_config_dirs=[])
        for name, value in SETTINGS.items():
            cfg.CONF.set_override(name, value)
        cfg.CONF.set_override("connection", "sqlite://", group="database")
        # After each query it would let other threads run. There are none, and that is slow.
        engines._thread_yield = lambda *_: None
        messaging.setup("fake://", optional=True)
        # SQLite would reuse a deleted resource's row number, and leave its data to the next one.
        for table in models.BASE.metadata.tables.values():
            table.dialect_options["sqlite"]["autoincrement"] = True
        models.BASE.metadata.create_all(database.get_engine())
        keep_templates_in_use()
        scheduler.ENABLE_SLEEP = False
        fail_stalled_stacks()

        threads = InlineThreads()
        self._service = service.EngineService("host", "engine")
        self._service.engine_id = "engine"
        self._service.thread_group_mgr = threads
        self._service.worker_service = worker.WorkerService("host", "worker", "engine", threads)

        # One queue of worker messages for each engine call that is under way.
        self._queues: list[deque[tuple[Any, str, dict[str, Any]]]] = []
        EngineClient.call = EngineClient.cast = staticmethod(self._call_engine)
        WorkerClient.cast = staticmethod(self._queue_for_worker)
        self._cloud = FakeCloud(ask_test)
        self._api = FaultWrapper(version_negotiation_filter(API(cfg.CONF), cfg.CONF))
        # Otherwise each full collection goes through all of Heat's modules.
        gc.freeze()
        gc.set_threshold(50_000)

    def _queue_for_worker(self, caller: Any, message: Any, **_options: Any) -> None:
        method, arguments = over_the_wire(message)
        self._queues[-1].append((copy_of(caller), method, arguments))

    def _call_engine(self, caller: Any, message: Any, *_more: Any, **_options: Any) -> Any:
        method, arguments = over_the_wire(message)
        self._queues.append(deque())
        try:
            result = getattr(self._service, method)(copy_of(caller), **arguments)
            # A nested stack has to be finished before its parent polls it.
            while self._queues[-1]:
                sender, job, arguments = self._queues[-1].popleft()
                getattr(self._service.worker_service, job)(sender, **arguments)
            return over_the_wire(result)
        except Exception as error:
            # oslo.messaging wraps the errors that it means to send back.
            wrapped = getattr(error, "exc_info", None)
            raise (wrapped[1] if wrapped else error) from None
        finally:
            self._queues.pop()

    def begin(self, name: str, cloud: dict[str, Any]) -> dict[str, Any]:
        """Begins a new project, whose first stack is going to have this name."""
        self._cloud.reset(name, cloud)
        self._cloud.ids.clear()
        url = f"{cloud['heat_url']}/v1/%(tenant_id)s"
        cfg.CONF.set_override("url", url, group="clients_heat")
        keystone = f"{cloud['heat_url']}/identity/v3"
        FakeKeystoneClient.server_keystone_endpoint_url = lambda *_, **__: keystone
        FakeKeystoneClient.create_stack_domain_project = lambda _, stack_id: f"users-of-{stack_id}"
        self._user = context.RequestContext(
            username="user",
            user_id="user-id",
            password="unused",
            # A project for each stack, so that names can be used again.
            project_id=uuid.uuid4().hex,
            project_name="project",
            roles=["member", "reader"],
            is_admin=False,
            auth_url="https://keystone.invalid:5000/v3",
            auth_token="token",
        )
        self._stacks = {}
        return {"result": self._user.project_id}

    def _identity(self) -> Any:
        name = self._cloud.first_stack
        return self._stacks.get(name) or EngineClient().identify_stack(copy_of(self._user), name)

    def add(self, name: str, body: dict[str, Any]) -> dict[str, Any]:
        self._cloud.calls.clear()
        user = copy_of(self._user)
        self._stacks[name] = EngineClient().create_stack(user, name, **arguments(body))
        return self._outcome(self._stacks[name])

    def update(self, body: dict[str, Any], existing: bool, ids: dict[str, str]) -> dict[str, Any]:
        self._cloud.calls.clear()
        self._cloud.ids.update(ids)
        stack = self._identity()
        EngineClient().update_stack(copy_of(self._user), stack, **arguments(body, existing))
        return self._outcome(stack)

    def delete(self) -> dict[str, Any]:
        self._cloud.calls.clear()
        stack = self._identity()
        EngineClient().delete_stack(copy_of(self._user), stack)
        return self._outcome(stack)

    def act(self, action: str) -> dict[str, Any]:
        """`action` is check, suspend or resume."""
        self._cloud.calls.clear()
        getattr(EngineClient(), f"stack_{action}")(copy_of(self._user), self._identity())
        return self._outcome(self._identity())

    def mark(self, path: str, is_unhealthy: bool) -> dict[str, Any]:
        user, stack = copy_of(self._user), self._identity()
        *above, name = path.split(".")
        for part in above:
            stack = EngineClient().describe_stack_resource(user, stack, part, [])["nested_stack_id"]
        EngineClient().resource_mark_unhealthy(user, stack, name, is_unhealthy)
        return {"result": None}

    def set_faults(self, faults: dict[str, Any]) -> dict[str, Any]:
        self._cloud.faults = Faults(**faults)
        return {"result": None}

    def set_status(self, status: str) -> dict[str, Any]:
        """Every action here ends before it returns, so none is ever seen under way."""
        Stack.update_by_id(copy_of(self._user), self._identity()["stack_id"], {"status": status})
        return {"result": None}

    def resources(self) -> dict[str, Any]:
        return {"result": self._cloud.resources}

    def servers(self) -> dict[str, Any]:
        return {"result": self._cloud.servers}

    def http(self, url: str, verb: str, headers: dict[str, str], body: str) -> dict[str, Any]:
        """Heat's own API, for a user whom Keystone has let in. Bodies are in base64."""
        request = webob.Request.blank(
            url, method=verb, headers=headers, body=base64.b64decode(body)
        )
        request.context = copy_of(self._user)
        response = request.get_response(self._api)
        body = base64.b64encode(response.body).decode()
        return {"result": [response.status_code, response.headerlist, body]}

    def attribute(self, path: str, name: str) -> dict[str, Any]:
        user, stack = copy_of(self._user), self._identity()
        for part in path.split("."):
            resource = EngineClient().describe_stack_resource(user, stack, part, [name])
            stack = resource.get("nested_stack_id")
        return {"result": resource["attributes"][name]}

    def deployments(self, server: str, project: str) -> dict[str, Any]:
        user = copy_of(self._user)
        user.project_id = project or user.project_id
        return {"result": EngineClient().metadata_software_deployments(user, server)}

    def _outcome(self, identity: dict[str, str]) -> dict[str, Any]:
        user = copy_of(self._user)
        user.show_deleted = True
        stack = EngineClient().show_stack(user, identity)[0]
        outputs = stack.get("outputs", [])
        calls = {"calls": self._cloud.calls}
        if stack["stack_status"] != "COMPLETE":
            return {"refused": stack["stack_status_reason"], **calls}
        # A broken output does not fail a stack.
        for output in outputs:
            if output.get("output_error"):
                reason = f"output {output['output_key']}: {output['output_error']}"
                return {"refused": reason, **calls}
        return {
            "servers": self._cloud.servers,
            "resources": self._cloud.resources,
            "outputs": {one["output_key"]: one["output_value"] for one in outputs},
            "parameters": stack["parameters"],
            **calls,
        }
