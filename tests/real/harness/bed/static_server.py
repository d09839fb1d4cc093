"""The read-only HTTP service that the registry and the mirror share."""

import abc
import base64
import contextlib
import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

TOKEN = "for-the-tests"


@functools.cache
def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Reply:
    body: bytes | Path
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    client: str
    path: str
    status: int


class StaticServer(abc.ABC):
    """Set `login` to "USER:PASSWORD", and it serves nobody else.

    With `token_url` too, it accepts that login only there, in exchange for a token.
    """

    def __init__(self) -> None:
        self.login: str | None = None
        self.token_url: str | None = None
        self.requests: list[Request] = []
        self.handler = functools.partial(_Handler, self)

    @abc.abstractmethod
    def find(self, path: str) -> Reply | None: ...


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, content: StaticServer, *args: Any) -> None:
        self._content = content
        # A node may be stopped in the middle of a download.
        with contextlib.suppress(ConnectionError):
            super().__init__(*args)

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        client = self.client_address[0].removeprefix("::ffff:")
        token_url = self._content.token_url
        wants_token = token_url is not None and path == urlsplit(token_url).path
        if not self._is_let_in(by_token=token_url is not None and not wants_token):
            self._content.requests.append(Request(client, path, 401))
            self.send_response(401)
            bearer = f'Bearer realm="{token_url}",service="site"'
            self.send_header("WWW-Authenticate", bearer if token_url else 'Basic realm="site"')
            self.end_headers()
            return
        token = Reply(json.dumps({"token": TOKEN}).encode())
        reply = token if wants_token else self._content.find(path)
        self._content.requests.append(Request(client, path, 200 if reply else 404))
        if not reply:
            self.send_error(404)
            return
        body = reply.body
        self.send_response(200)
        size = body.stat().st_size if isinstance(body, Path) else len(body)
        for name, value in {"Content-Length": str(size), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        if isinstance(body, Path):
            with body.open("rb") as file:
                self.connection.sendfile(file)
        else:
            self.wfile.write(body)

    do_HEAD = do_GET

    def _is_let_in(self, by_token: bool) -> bool:
        login = self._content.login
        if not login:
            return True
        basic = f"Basic {base64.b64encode(login.encode()).decode()}"
        return bool(self.headers["Authorization"] == (f"Bearer {TOKEN}" if by_token else basic))

    def log_message(self, format: str, *args: Any) -> None:
        pass
