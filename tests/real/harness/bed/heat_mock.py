"""What the nodes of a stack ask of Heat and Keystone."""

import json
from http.server import BaseHTTPRequestHandler

from harness.classic import openstack

ROSTER = "kubekiln-roster"


def heat_api(signals: list, roster: list[str], login: dict | None) -> type[BaseHTTPRequestHandler]:
    """Takes signals and lists the roster. As Keystone, it knows the user that Heat made.

    With no `login`, it lets in any.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not self.path.startswith("/identity/v3/auth/tokens"):
                signals.append((self.path, self.headers["X-Auth-Token"], body))
                return self.answer(True, {})
            project = {"project": {"id": openstack.PROJECT}}
            if login is None:
                return self.answer(True, {"token": project})
            user = {"id": login["user_id"], "password": login["password"]}
            identity = {"methods": ["password"], "password": {"user": user}}
            expected = {"identity": identity, "scope": {"project": {"id": login["project_id"]}}}
            return self.answer(body == {"auth": expected}, {"token": project})

        def do_GET(self) -> None:
            path = f"/v1/{openstack.PROJECT}/software_deployments/metadata/{ROSTER}"
            is_right = (self.path, self.headers["X-Auth-Token"]) == (path, openstack.TOKEN)
            self.answer(is_right, {"metadata": [{"name": name} for name in roster]})

        def answer(self, is_allowed: bool, body: object) -> None:
            self.send_response(200 if is_allowed else 401)
            self.send_header("X-Subject-Token", openstack.TOKEN)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args: object) -> None:
            pass

    return Handler
