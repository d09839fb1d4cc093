"""Serves Heat's own API and a mock of Keystone in a namespace, for the real `openstack` command."""

import base64
import json
import os
from http.server import BaseHTTPRequestHandler
from typing import Any

from harness import cache, tools
from harness.heat import Heat
from harness.netns import Netns

PORT = 8005
TOKEN = "the-operators-token"
FOREVER = "2999-01-01T00:00:00Z"


class OpenStackApi:
    """`options` and `env` let a kubekiln in the namespace reach the stack."""

    def __init__(self, heat: Heat, netns: Netns, stack: str = "demo") -> None:
        self.heat, self.has_expired = heat, False
        # The verb of each request to Heat that could change something.
        self.changes: list[str] = []
        self._url = f"http://127.0.0.1:{PORT}"
        self.command = tools.heat_python().with_name("openstack")
        self.options = ("--stack", stack, "--openstack", str(self.command))
        self.env = {
            "OS_AUTH_URL": f"{self._url}/identity/v3",
            "OS_AUTH_TYPE": "v3applicationcredential",
            "OS_APPLICATION_CREDENTIAL_ID": "operator",
            "OS_APPLICATION_CREDENTIAL_SECRET": "word",
            "XDG_CACHE_HOME": str(cache.root()),
            "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", ""),
        }
        netns.serve(self._handler(), PORT)

    def _token(self) -> dict[str, Any]:
        endpoint = {"interface": "public", "url": f"{self._url}/v1/{self.heat.project}"}
        return {
            "expires_at": FOREVER,
            "user": {"id": "user-id", "name": "user", "domain": {"id": "default"}},
            "project": {"id": self.heat.project, "name": "project", "domain": {"id": "default"}},
            "catalog": [{"type": "orchestration", "name": "heat", "endpoints": [endpoint]}],
        }

    def _answer(self, verb: str, path: str, headers: dict[str, str], body: bytes) -> Any:
        if self.has_expired:
            message = "The request you have made requires authentication."
            return 401, [], json.dumps({"error": {"code": 401, "message": message}}).encode()
        if path.startswith("/identity/"):
            return 201, [("X-Subject-Token", TOKEN)], json.dumps({"token": self._token()}).encode()
        assert headers["X-Auth-Token"] == TOKEN
        if verb != "GET" and "/preview" not in path:
            self.changes.append(verb)
        encoded = base64.b64encode(body).decode()
        status, said, content = self.heat.http(
            url=f"{self._url}{path}", verb=verb, headers=headers, body=encoded
        )
        return status, said, base64.b64decode(content)

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = api._answer(
                    self.command, self.path, dict(self.headers), body
                )
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_PUT = do_PATCH = do_GET

            def log_message(self, *args: Any) -> None:
                pass

        return Handler
