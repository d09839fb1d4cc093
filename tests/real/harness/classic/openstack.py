"""A mock Keystone and Magnum over TLS. Magnum's real code checks and signs the requests."""

import json
import ssl
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from harness import tools
from harness.netns import Netns
from harness.process import run

KEYSTONE, MAGNUM = 13000, 9511
TOKEN, PROJECT = "gAAAAAB-mock_token=", "mock-project"
PARAMETERS = {
    "auth_url": f"https://127.0.0.1:{KEYSTONE}/v3",
    "magnum_url": f"https://127.0.0.1:{MAGNUM}/v1",
    "cluster_uuid": "00000000-0000-4000-8000-000000000000",
    "trustee_user_id": "trustee",
    "trustee_password": """ a"b'c $HOME ${x} $(id) `id` %i %% \\n \\\\ \\" #; $private_ipv4 \\""",
    "trust_id": "mock-trust-id",
}


class Authorities:
    """The cluster's three CAs, and the certificate of the APIs themselves, at `address`."""

    def __init__(self, folder: Path, address: str = "127.0.0.1") -> None:
        self.address = address
        self._lock = threading.Lock()
        self._worker = subprocess.Popen(
            [tools.heat_python(), "-I", Path(__file__).with_name("magnum_ca.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        certificate, key = folder / "api.pem", folder / "api-key.pem"
        run(
            [
                *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cloud"),
                *("-addext", f"subjectAltName=IP:{address}", "-keyout", key, "-out", certificate),
            ]
        )
        self.openstack_ca = certificate.read_text()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)

    def pem(self, kind: str, csr: str = "", days_ahead: int = 0) -> str:
        """A CA's certificate, or with `csr` one that it signs."""
        assert self._worker.stdin and self._worker.stdout
        kind = kind if kind in ("etcd", "front-proxy") else "kubernetes"
        with self._lock:
            print(json.dumps([kind, csr, days_ahead]), file=self._worker.stdin, flush=True)
            return str(json.loads(self._worker.stdout.readline()))

    def close(self) -> None:
        self._worker.communicate()


class OpenStack:
    """Serves on `host`, at the address that `authorities` has a certificate for."""

    def __init__(self, host: Netns, authorities: Authorities) -> None:
        self._authorities = authorities
        # Such as "POST /v1/certificates".
        self.requests: list[str] = []
        # Given a request, may return a status to answer it with.
        self.interfere: Callable[[str], int | None] = lambda _: None
        self.days_ahead = 0
        self.password = PARAMETERS["trustee_password"]
        cloud = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self) -> None:
                self.request = authorities.tls.wrap_socket(self.request, server_side=True)
                super().setup()

            def do_GET(self) -> None:
                status, answer = cloud._answer(self)
                body = json.dumps(answer).encode()
                self.send_response(status)
                if "token" in answer:
                    self.send_header("x-subject-token", TOKEN)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

        for port in (KEYSTONE, MAGNUM):
            host.serve(Handler, port, authorities.address)

    def _answer(self, request: BaseHTTPRequestHandler) -> tuple[int, dict[str, Any]]:
        url, headers = urlsplit(request.path), request.headers
        body = json.loads(request.rfile.read(int(headers.get("Content-Length", 0))) or "{}")
        line, uuid = f"{request.command} {url.path}", PARAMETERS["cluster_uuid"]
        self.requests.append(line)
        if status := self.interfere(line):
            return status, {}
        if line == "POST /v3/auth/tokens":
            user = {"id": PARAMETERS["trustee_user_id"], "password": self.password}
            login = {
                "identity": {"methods": ["password"], "password": {"user": user}},
                "scope": {"OS-TRUST:trust": {"id": PARAMETERS["trust_id"]}},
            }
            token = {"project": {"id": PROJECT}}
            return (201, {"token": token}) if body == {"auth": login} else (401, {})
        if headers["X-Auth-Token"] != TOKEN:
            return 401, {}
        if headers["OpenStack-API-Version"] != "container-infra latest":
            return 406, {}
        if line == f"GET /v1/certificates/{uuid}":
            kind = parse_qs(url.query).get("ca_cert_type", [""])[0]
            return 200, {"pem": self._authorities.pem(kind)}
        if line == "POST /v1/certificates" and body["cluster_uuid"] == uuid:
            kind = body.get("ca_cert_type", "")
            return 201, {"pem": self._authorities.pem(kind, body["csr"], self.days_ahead)}
        return 404, {}
