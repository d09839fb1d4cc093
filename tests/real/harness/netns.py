"""A throwaway host with no route out, for running rendered scripts and real programs."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import machine, mounts, tls, tools
from harness.diagnostics import Diagnosable
from harness.netns_init import OVERLAID
from harness.process import Arg, Result, T, run, tail, wait_until
from harness.supervisor import NEW_NET, Namespaces

__all__ = ["Daemon", "Netns", "wait_until"]


class Daemon:
    """A background process, with its output in a file."""

    def __init__(self, name: str, argv: Sequence[str], log: Path) -> None:
        self.name, self._log = name, log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def wait(self, timeout: float = 60) -> int:
        return self._process.wait(timeout)

    def stop(self) -> None:
        """Kills it and its children, with no chance to clean up."""
        if self.running:
            os.killpg(self._process.pid, signal.SIGKILL)
            self.wait()

    def stop_and_free_ports(self) -> None:
        """`stop` waits only for nsenter. Here nsenter first waits for the program."""
        pid = self._process.pid
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if self.running:
                for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                    os.kill(int(child), signal.SIGKILL)
                self.wait()
        self.stop()


class Netns(Diagnosable):
    """Private network, mounts, processes and host name. `addresses` go on the loopback device.

    Commands see this machine's programs and temporary folders. Their writes to /etc, /opt,
    /srv, /var/lib, /var/log and /run stay inside, and `tree` is laid over those folders.

    With `layers` (topmost first) they see that root file system instead, and of this machine
    only the folders in `share`.
    """

    def __init__(
        self,
        *addresses: str,
        tree: Path | None = None,
        hostname: str = "localhost",
        layers: Sequence[Path] = (),
        share: Sequence[Path] = (),
    ) -> None:
        machine.need_namespaces()
        self._own_root = bool(layers)
        search_path = machine.SYSTEM_PATH if layers else tools.host_env()["PATH"]
        self._daemons: list[Daemon] = []
        with contextlib.ExitStack() as cleanup:
            self.scratch = Path(tempfile.mkdtemp(prefix="kubekiln-netns-"))
            cleanup.callback(shutil.rmtree, self.scratch)
            self.env = {"PATH": search_path, "HOME": "/run/home", **machine.THRIFTY_GO}
            spec = {"scratch": self.scratch, "hostname": hostname, "layers": layers, "share": share}
            self.namespaces = Namespaces("harness.netns_init", spec, self.scratch / "init.log")
            cleanup.callback(self.namespaces.close)
            self.path(self.env["HOME"]).mkdir()
            self.namespaces.ip("link set lo up", *(f"address add {a} dev lo" for a in addresses))
            if tree:
                self.install(tree)
            self._cleanup = cleanup.pop_all()

    def path(self, inside: str) -> Path:
        return self.namespaces.path(inside)

    def install(self, tree: Path) -> None:
        """Copies in a node's folder from `--format tree`, keeping modes."""
        for source in sorted(tree.rglob("*")):
            if source.is_dir() and not source.is_symlink():
                continue
            inside = f"/{source.relative_to(tree)}"
            private = any(Path(inside).is_relative_to(folder) for folder in (*OVERLAID, "/run"))
            if not (private or self._own_root):
                raise ValueError(f"{inside} would be written to this machine itself")
            # Copy from inside, where symbolic links such as /etc/resolv.conf cannot lead out.
            self.run("mkdir", "-p", Path(inside).parent)
            self.run("rm", "-f", inside)
            if source.is_symlink():
                self.run("ln", "-s", source.readlink(), inside)
                continue
            write = ["sh", "-ec", 'cat > "$1"; chmod "$2" "$1"', "sh", inside]
            mode = f"{source.stat().st_mode & 0o7777:o}"
            command = self.namespaces.command([*write, mode], self.env)
            subprocess.run(command, input=source.read_bytes(), check=True)

    def run(
        self,
        *argv: Arg,
        check: bool = True,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
    ) -> Result:
        command = self.namespaces.command(argv, {**self.env, **(env or {})})
        return run(command, check=check, stdin=stdin, timeout=timeout)

    def spawn(self, *argv: Arg, name: str = "", env: Mapping[str, str] | None = None) -> Daemon:
        command = self.namespaces.command(argv, {**self.env, **(env or {})})
        log = self.scratch / f"daemon-{len(self._daemons)}.log"
        self._daemons.append(Daemon(name or Path(argv[0]).name, command, log))
        return self._daemons[-1]

    def take_thread(self) -> None:
        """For good, because a user namespace cannot return to the host's network."""
        with open(f"/proc/{self.namespaces.pid}/ns/net") as network:
            mounts.libc("setns", network.fileno(), NEW_NET)

    def call(self, function: Callable[[], T]) -> T:
        """Sockets that `function` opens belong to the namespace, and stay there."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self.take_thread).result()
            return thread.submit(function).result()

    def serve(
        self,
        handler: Callable[..., BaseHTTPRequestHandler],
        port: int = 0,
        address: str = "",
        *,
        certificate: Path | None = None,
    ) -> ThreadingHTTPServer:
        """Runs a mock server inside, on a thread of the test process, until `close`."""
        server = self.call(lambda: _Server(address, port, handler))
        if certificate:
            server.socket = tls.server_context(certificate).wrap_socket(
                server.socket, server_side=True
            )
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._cleanup.callback(server.server_close)
        self._cleanup.callback(server.shutdown)
        return server

    def listening(self, address: str, port: int) -> bool:
        with contextlib.suppress(OSError):
            self.call(lambda: socket.create_connection((address, port), timeout=1)).close()
            return True
        return False

    def diagnostics(self) -> str:
        return "\n".join(
            f"--- {daemon.name} ({'running' if daemon.running else 'ended'})\n{tail(daemon.log())}"
            for daemon in self._daemons
        )

    def close(self) -> None:
        self._cleanup.close()
        for daemon in self._daemons:
            daemon.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(
        self, address: str, port: int, handler: Callable[..., BaseHTTPRequestHandler]
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), handler)

    def server_bind(self) -> None:
        # The inherited method looks up the address's name in DNS.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()
        self.server_name, self.server_port = "localhost", self.server_address[1]
