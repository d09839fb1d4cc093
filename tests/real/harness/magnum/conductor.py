"""Runs Magnum's conductor for one cluster, and answers the HTTP requests that it makes."""

import base64
import json
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import tools
from harness.diagnostics import Diagnosable
from harness.heat import Cloud, Heat, Server, python_env
from harness.magnum.kubernetes import FakeKubernetes
from harness.magnum.openstack import CLUSTER, KEYSTONE, FakeOpenStack
from harness.netns import Netns
from harness.process import run, tail

PREFIX = f"demo-{CLUSTER[:8]}"
MOST_POLLS = 80
SETTINGS = """
[database]
connection = sqlite:///{folder}/magnum.sqlite
[certificates]
cert_manager_type = x509keypair
[cluster]
temp_cache_dir = {folder}
[drivers]
openstack_ca_file = {folder}/openstack-ca.pem
[keystone_auth]
auth_type = v3password
auth_url = {keystone}
user_id = magnum
password = word
project_id = service
[keystone_authtoken]
www_authenticate_uri = {keystone}
[trust]
cluster_user_trust = true
"""


@dataclass(frozen=True)
class Driver:
    release: int  # Of Magnum.
    folder: Path


def install_driver(package: Path, release: int, folder: Path) -> Driver:
    """With pip, which checks its requirements against that Magnum, and leaves that as it is."""
    # pip builds inside the source tree.
    source = shutil.copytree(package, folder / "source")
    install = ["install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    pip = [tools.magnum_python(release), "-m", "pip"]
    run([*pip, *install, "--prefix", folder / "prefix", source], timeout=600)
    return Driver(release, next(folder.glob("prefix/lib/*/site-packages")))


class Conductor(Diagnosable):
    """With a `site`, it runs on that network, and reaches a real cluster in place of the fake."""

    def __init__(
        self,
        heat: Heat,
        driver: Driver,
        folder: Path,
        *,
        site: Netns | None = None,
        cloud: Cloud | None = None,
    ) -> None:
        heat.begin("", cloud)
        self.heat, self.openstack = heat, FakeOpenStack(heat)
        self.kubernetes = FakeKubernetes(heat)
        # Each new `status_reason` of the cluster.
        self.told: list[str] = []
        self.openstack_ca = folder / "openstack-ca.pem"
        self._folder, self._site, self._log = folder, site, folder / "conductor.log"
        self._runner: subprocess.Popen[str] | None = None
        self._turn = threading.Lock()
        self.openstack_ca.touch()
        (folder / "magnum.conf").write_text(SETTINGS.format(folder=folder, keystone=KEYSTONE))
        self.restart(driver)

    def restart(self, driver: Driver | None = None) -> None:
        """Kills it. For a later release, Magnum's own migration runs first."""
        self.close()
        self._driver = driver or self._driver
        command = [str(tools.magnum_python(self._driver.release)), "-P"]
        command += [str(Path(__file__).with_name("runner.py")), str(self._folder)]

        def start() -> subprocess.Popen[str]:
            with self._log.open("a") as log:
                return subprocess.Popen(
                    [*command, *(["--online"] if self._site else [])],
                    env={**python_env(self._driver.folder), "XDG_CACHE_HOME": str(self._folder)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )

        self._runner = self._site.call(start) if self._site else start()

    def ask(self, operation: str, *, caller: str = "tenant", **arguments: Any) -> dict[str, Any]:
        """Runs a method of `runner.Operations`. Returns `refusal`, `result` and `state()`."""
        login = self.openstack.log_in(caller)
        with self._turn:
            answer = self._exchange(
                {"operation": operation, "arguments": arguments, "login": login}
            )
            while "http" in answer:
                answer = self._exchange(self._serve(**answer["http"]))
        if not self._site:
            self.kubernetes.follow_the_cloud()
        if answer.get("reason") and [answer["reason"]] != self.told[-1:]:
            self.told.append(answer["reason"])
            print(answer["status"], answer["reason"])
        return answer

    def settle(self, until: Callable[[], object] = lambda: False, **poll: Any) -> dict[str, Any]:
        """Runs the periodic task while the cluster is in progress."""
        for _ in range(MOST_POLLS * (10 if self._site else 1)):
            cluster = self.ask("poll", pause=2 if self._site else 0, **poll)
            assert not cluster["refusal"], self.diagnostics()
            if until() or not cluster["status"].endswith("_IN_PROGRESS"):
                return cluster
        raise AssertionError(f"it does not end: {self.told[-3:]}")

    def run(self, operation: str, **arguments: Any) -> dict[str, Any]:
        refusal = self.ask(operation, **arguments)["refusal"]
        return {**self.settle(), "refusal": refusal}

    def succeeds(self, operation: str, **arguments: Any) -> dict[str, Any]:
        cluster = self.run(operation, **arguments)
        assert not cluster["refusal"], cluster
        assert cluster["status"].endswith(("_COMPLETE", "gone")), cluster
        assert not self.kubernetes.harm
        return cluster

    def pem(self, kind: str, csr: str = "") -> str:
        """A CA's certificate, or one that it signs."""
        return str(self.ask("pem", kind=kind or "kubernetes", csr=csr)["result"])

    def servers(self) -> dict[str, Server]:
        """By their names, without the cluster's part."""
        return {it.name.removeprefix(f"{PREFIX}-"): it for it in self.heat.servers().values()}

    def _serve(self, url: str, verb: str, headers: dict[str, str], body: str) -> Any:
        server = self.openstack if ".invalid" in url else self.kubernetes
        answer = server.answer(url, verb, headers, base64.b64decode(body))
        if answer is None:
            return None
        status, said, content = answer
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        return [status, said, base64.b64encode(content).decode()]

    def _exchange(self, message: Mapping[str, Any] | None) -> dict[str, Any]:
        assert self._runner and self._runner.stdin and self._runner.stdout
        print(json.dumps(message), file=self._runner.stdin, flush=True)
        line = self._runner.stdout.readline()
        if not line:
            raise RuntimeError(self.diagnostics())
        return dict(json.loads(line))

    def diagnostics(self) -> str:
        return f"--- Magnum's conductor\n{tail(self._log.read_text(), 60)}"

    def close(self) -> None:
        if self._runner:
            self._runner.kill()
            self._runner.communicate()
