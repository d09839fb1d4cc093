"""A client that keeps creating Secrets through the load balancer, and remembers the answers."""

import base64
import http.client
import itertools
import json
import ssl
import threading
import uuid
from pathlib import Path
from typing import Self

import yaml

from harness.bed import Kubectl
from harness.netns import Netns
from harness.process import wait_until

SECONDS_BETWEEN_WRITES = 1


class Writer:
    """It reads `kubeconfig` for each write, so it follows a change of credentials.

    `acknowledged` has the value of each Secret that the API said it had stored, by name.
    `failures` has the reason of each write that got no such answer.
    """

    def __init__(self, host: Netns, kubeconfig: Path, kubectl: Kubectl) -> None:
        self._host, self._kubeconfig, self._kubectl = host, kubeconfig, kubectl
        self._id = uuid.uuid4().hex[:8]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        self.acknowledged: dict[str, str] = {}
        self.failures: list[str] = []

    def __enter__(self) -> Self:
        self._thread.start()
        self.wait_for_a_write()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def wait_for_a_write(self, timeout: float = 120) -> None:
        before = len(self.acknowledged)

        def written() -> bool:
            assert len(self.acknowledged) > before, self.failures[-3:]
            return True

        wait_until("a write to be acknowledged", written, timeout)

    def forget(self, but: set[str]) -> None:
        """For a restore, which goes back to before the other writes."""
        for name in set(self.acknowledged) - but:
            del self.acknowledged[name]

    def assert_none_lost(self) -> None:
        """Also inside the `with` block, for the writes so far."""
        expected = dict(self.acknowledged)
        listing = ("secrets", "--namespace=default", f"--selector=writer={self._id}")
        secrets = wait_until("the Secrets", lambda: self._kubectl.get(*listing), 120)["items"]
        stored = {
            secret["metadata"]["name"]: base64.b64decode(secret["data"]["value"]).decode()
            for secret in secrets
        }
        lost = [name for name, value in expected.items() if stored.get(name) != value]
        assert expected and not lost, f"of {len(expected)} acknowledged writes, lost: {lost}"

    def _keep_writing(self) -> None:
        self._host.take_thread()
        for number in itertools.count():
            name, value = f"written-{self._id}-{number}", uuid.uuid4().hex
            try:
                status = self._create(name, value)
            except (OSError, http.client.HTTPException) as error:
                self.failures.append(f"{name}: {error!r}")
            else:
                if status == 201:
                    self.acknowledged[name] = value
                else:
                    self.failures.append(f"{name}: status {status}")
            if self._stopping.wait(SECONDS_BETWEEN_WRITES):
                return

    def _create(self, name: str, value: str) -> int:
        secret = {
            "metadata": {"name": name, "labels": {"writer": self._id}},
            "stringData": {"value": value},
        }
        connection = self._connect()
        try:
            connection.connect()
        except OSError:
            # The bed's load balancer checks only the port, which an API server opens before it
            # serves. Nothing has been sent yet, and the request connects to the next master.
            connection.close()
        try:
            headers = {"Content-Type": "application/json"}
            path = "/api/v1/namespaces/default/secrets"
            connection.request("POST", path, json.dumps(secret), headers)
            return connection.getresponse().status
        finally:
            connection.close()

    def _connect(self) -> http.client.HTTPSConnection:
        config = yaml.safe_load(self._kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        context = ssl.create_default_context(cadata=authority)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # Python takes a client's certificate only from a file.
        login = self._kubeconfig.with_name(f"writer-{self._id}.pem")
        parts = (user["client-certificate-data"], user["client-key-data"])
        login.write_bytes(b"\n".join(map(base64.b64decode, parts)))
        context.load_cert_chain(login)
        address = cluster["server"].removeprefix("https://")
        return http.client.HTTPSConnection(address, context=context, timeout=10)
