"""Watches a master through its API. It starts no kubectl, which would slow the master down."""

import base64
import http.client
import json
import ssl
import threading
import time
from typing import Any, Self

import yaml

from benches.masters import IP, NAME, Master
from harness.process import wait_until

INTERVAL = 0.1
NO_ANSWER = (OSError, http.client.HTTPException)


class Observer:
    """Samples the API's /livez during a block. `seconds` go from its start until it is ready."""

    def __init__(self, master: Master, version: str) -> None:
        self._master, self._version = master, version
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)
        self.began = self.ended = self.seconds = self.away = 0.0
        # By the wall clock, as the node's journal is.
        self.events: list[tuple[float, str]] = []

    def __enter__(self) -> Self:
        self.began = time.time()
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = time.time()
        self._done.set()
        self._sampler.join()

    def wait_until_ready(self) -> None:
        """Until the node is Ready, and both its kubelet and a ready kube-proxy have the version."""
        what = f"the node and kube-proxy to be ready at {self._version}"
        kubeconfig = self._master.node.path(self._master.admin_kubeconfig)
        wait_until("the API", lambda: self._master.bed.site.call(_is_live), 300, INTERVAL)
        context = self._credentials(yaml.safe_load(kubeconfig.read_text())["users"][0]["user"])
        wait_until(what, lambda: self._is_ready(context), 300, INTERVAL)
        self.seconds = time.time() - self.began
        self.events.append((time.time(), "the node and kube-proxy are ready"))

    def _sample(self) -> None:
        self._master.bed.site.take_thread()
        was_live = None
        while not self._done.is_set():
            began = time.time()
            is_live = _is_live()
            if is_live != was_live:
                self.events.append((time.time(), f"the API is {'live' if is_live else 'away'}"))
            was_live = is_live
            self._done.wait(INTERVAL)
            if not is_live:
                self.away += time.time() - began

    def _credentials(self, user: dict[str, str]) -> ssl.SSLContext:
        pair = self._master.folder / "admin.pem"
        parts = [
            self._master.node.read(user[key]).encode()
            if key in user
            else base64.b64decode(user[f"{key}-data"])
            for key in ("client-certificate", "client-key")
        ]
        pair.write_bytes(b"\n".join(parts))
        context = _context()
        context.load_cert_chain(pair)
        return context

    def _is_ready(self, context: ssl.SSLContext) -> bool:
        def read(path: str) -> Any:
            body = self._master.bed.site.call(lambda: _get(f"/api/v1/{path}", context))
            assert body, f"the API does not give {path}"
            return json.loads(body)

        if not self._master.bed.site.call(_is_live):
            return False
        node = read(f"nodes/{NAME}")["status"]
        if not (_says_ready(node) and node["nodeInfo"]["kubeletVersion"] == self._version):
            return False
        pods = read("namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-proxy")["items"]
        return any(
            pod["spec"]["containers"][0]["image"].endswith(f":{self._version}")
            and _says_ready(pod["status"])
            for pod in pods
        )


def _says_ready(status: dict[str, Any]) -> bool:
    conditions = status.get("conditions", [])
    return any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)


def _context() -> ssl.SSLContext:
    """It verifies no server: kubeadm's CA does not exist yet when the sampling begins."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _is_live() -> bool:
    return _get("/livez", _context()) is not None


def _get(path: str, context: ssl.SSLContext) -> bytes | None:
    """The calling thread must be in the site's network."""
    connection = http.client.HTTPSConnection(IP, 6443, timeout=2, context=context)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except NO_ANSWER:
        return None
    finally:
        connection.close()
