"""Asks the API as someone other than the administrator."""

import http.client
import json
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from production.cluster import MASTER_IP, Cluster


@dataclass
class Client:
    """Has a token, or a file with a certificate and its key."""

    cluster: Cluster
    token: str = ""
    certificate: Path | None = None

    def ask(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        context = ssl.create_default_context(cadata=self.cluster.ca)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self.certificate:
            context.load_cert_chain(self.certificate)
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        connection = http.client.HTTPSConnection(MASTER_IP, 6443, context=context, timeout=60)
        try:
            self.cluster.bed.site.call(connection.connect)
            connection.request(method, path, json.dumps(body) if body else None, headers)
            answer = connection.getresponse()
            return answer.status, json.load(answer)
        finally:
            connection.close()

    def do(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.ask(method, path, body)
        assert status < 300, answer
        return answer
