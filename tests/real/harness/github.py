"""A mock of the parts of GitHub's API that the action uses, and a runner for its steps."""

import json
import os
import re
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import yaml

from harness.kubekiln import CHECKOUT
from harness.process import run

ACTION = CHECKOUT / ".github/actions/review"
TOKEN = "the-token-of-the-job"
# The repositories of the action, and of the cluster that uses it.
TOOL, SITE = "example/tool", "example/site"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
LONGEST_COMMENT = 65536


class Api(HTTPServer):
    def __init__(self, tag: str, assets: Mapping[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tag = tag
        self.assets = dict(assets)
        self.comments: list[dict[str, Any]] = []
        self.is_read_only = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, method: str, target: str, accept: str, body: bytes) -> tuple[int, Any]:
        url = urlsplit(target)
        folder, _, last = url.path.rpartition("/")
        thread = f"/repos/{SITE}/issues/7/comments"
        if url.path == f"/repos/{TOOL}/releases/tags/{self.tag}":
            return 200, {"assets": [{"id": n, "name": name} for n, name in enumerate(self.assets)]}
        if folder == f"/repos/{TOOL}/releases/assets" and accept == "application/octet-stream":
            return 200, list(self.assets.values())[int(last)]
        if (method, url.path) == ("GET", thread):
            query = {key: int(values[0]) for key, values in parse_qs(url.query).items()}
            start = (query["page"] - 1) * query["per_page"]
            return 200, self.comments[start : start + query["per_page"]]
        if method == "GET":
            return (403 if url.path == "/user" else 404), {}
        if self.is_read_only:
            return 403, {}
        text = json.loads(body)["body"]
        if len(text) > LONGEST_COMMENT:
            return 422, {}
        if (method, url.path) == ("POST", thread):
            self.comments.append({"id": len(self.comments), "user": BOT, "body": text})
            return 201, {}
        if (method, folder) == ("PATCH", f"/repos/{SITE}/issues/comments"):
            self.comments[int(last)]["body"] = text
            return 200, {}
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    server: Api

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = 401, {}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            accept = self.headers["Accept"]
            status, answer = self.server.answer(self.command, self.path, accept, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_: Any) -> None:
        pass


@dataclass
class Job:
    passed: bool = True
    log: str = ""
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)


def run_action(
    api: Api, workspace: Path, event_name: str, event: object, inputs: Mapping[str, str]
) -> Job:
    """Runs the steps of action.yml in turn, as GitHub's runner does, until one fails."""
    action = yaml.safe_load((ACTION / "action.yml").read_text())
    assert set(inputs) <= set(action["inputs"])
    context = {"github.token": TOKEN, "github.action_repository": TOOL, "github.repository": SITE}

    def expanded(text: str) -> str:
        def first_set(match: re.Match[str]) -> str:
            return next(filter(None, map(context.get, match[1].split(" || "))), "")

        return re.sub(r"\$\{\{ (.*?) \}\}", first_set, text)

    for name, declared in action["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, expanded(declared["default"]))
    temp = Path(tempfile.mkdtemp(dir=workspace.parent))
    files = {name: temp / name for name in ("OUTPUT", "PATH", "STEP_SUMMARY", "EVENT_PATH")}
    for file in files.values():
        file.touch()
    files["EVENT_PATH"].write_text(json.dumps(event))
    server = f"http://127.0.0.1:{api.server_port}"
    variables = {
        **{f"GITHUB_{name}": str(file) for name, file in files.items()},
        **{"GITHUB_API_URL": server, "GITHUB_SERVER_URL": server, "GITHUB_REPOSITORY": SITE},
        **{"GITHUB_ACTION_PATH": str(ACTION), "GITHUB_EVENT_NAME": event_name},
        **{"RUNNER_TEMP": str(temp), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"},
    }
    job = Job()
    for step in action["runs"]["steps"]:
        files["OUTPUT"].write_text("")
        path = ":".join([*files["PATH"].read_text().splitlines(), os.environ["PATH"]])
        own = {name: expanded(value) for name, value in step["env"].items()}
        result = run(
            ["bash", "-eo", "pipefail", "-c", expanded(step["run"])],
            env={**variables, **own, "PATH": path},
            cwd=workspace / expanded(step.get("working-directory", ".")),
            check=False,
        )
        job.log += result.stdout + result.stderr
        for line in files["OUTPUT"].read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
        if result.returncode != 0:
            job.passed = False
            break
    job.summary = files["STEP_SUMMARY"].read_text()
    job.outputs = {name: expanded(output["value"]) for name, output in action["outputs"].items()}
    return job
