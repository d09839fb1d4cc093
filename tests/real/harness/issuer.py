"""A mock OpenID Connect provider with a private CA."""

import base64
import json
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from harness.netns import Netns
from harness.process import Arg

PORT = 8443
CLIENT_ID = "kubernetes"


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Issuer:
    """Keeps its keys in `folder`, which `host` must see. It answers once `serve` is called."""

    def __init__(self, host: Netns, address: str, folder: Path) -> None:
        # The slash is part of the name, so it must reach the API server.
        self.url = f"https://{address}:{PORT}/"
        self._host, self._folder = host, folder
        folder.mkdir()
        new = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2")
        self._openssl(*new, "-subj", "/CN=issuer-ca", "-keyout", "ca.key", "-out", "ca.pem")
        self._openssl(
            *(*new, "-subj", "/CN=issuer", "-keyout", "issuer.key", "-out", "issuer.pem"),
            *("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=IP:{address}"),
        )

    def _openssl(self, *args: Arg, stdin: str = "") -> str:
        return self._host.run("env", "-C", self._folder, "openssl", *args, stdin=stdin).stdout

    def parameters(self, **more: Any) -> dict[str, Any]:
        """The value of `oidc` under which `token` logs in as oidc:ada, of the group oidc:ops."""
        return {
            "issuer_url": self.url,
            "client_id": CLIENT_ID,
            "ca": (self._folder / "ca.pem").read_text(),
            "username_claim": "name",
            "username_prefix": "oidc:",
            "groups_claim": "groups",
            "groups_prefix": "oidc:",
            **more,
        }

    def token(self, key: str = "issuer.key", **changes: Any) -> str:
        """With `key="ca.key"`, a key signs it that the provider does not publish."""
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 3600, "sub": "1"}
        claims |= {"name": "ada", "groups": ["ops"], "site": "hall-2", **changes}
        parts = ({"alg": "RS256", "kid": "one"}, claims)
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        signature = self._openssl("dgst", "-sha256", "-sign", key, "-hex", stdin=signed).split()[-1]
        return f"{signed}.{_encoded(bytes.fromhex(signature))}"

    def serve(self) -> None:
        modulus = self._openssl("rsa", "-in", "issuer.key", "-noout", "-modulus").partition("=")[2]
        key = {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": "one", "e": "AQAB"}
        documents = {
            "/keys": {"keys": [{**key, "n": _encoded(bytes.fromhex(modulus))}]},
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "jwks_uri": f"{self.url}keys",
                "authorization_endpoint": f"{self.url}login",
                "token_endpoint": f"{self.url}token",
                "response_types_supported": ["id_token"],
                "subject_types_supported": ["public"],
                "id_token_signing_alg_values_supported": ["RS256"],
            },
        }

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = json.dumps(documents.get(self.path, {})).encode()
                self.send_response(200 if self.path in documents else 404)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._host.serve(Handler, PORT, certificate=self._folder / "issuer.pem")
