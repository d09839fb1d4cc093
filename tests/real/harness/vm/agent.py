"""The tests' end of the serial port on which files/common/usr/libexec/test-agent listens."""

import base64
import itertools
import shlex
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.process import Result


class Agent:
    """QEMU holds a request back until the guest has opened the port."""

    def __init__(self, port: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(str(port))
        except OSError:
            self._socket.close()
            raise
        self._ids = itertools.count()
        self._received = b""

    def run(self, argv: Sequence[str], stdin: str, timeout: float) -> Result:
        request = str(next(self._ids)).encode()
        command, data = (base64.b64encode(text.encode()) for text in (shlex.join(argv), stdin))
        self._socket.settimeout(timeout)
        try:
            # The input ends with a new line, because bash would wait to read no bytes at all.
            self._socket.sendall(b"%s %s %d\n%s\n" % (request, command, len(data) + 1, data))
            # Replies to requests that were given up come first.
            while (reply := self._read_line().split(b" "))[0] != request:
                pass
        except TimeoutError:
            raise subprocess.TimeoutExpired(argv, timeout) from None
        output, errors = (base64.b64decode(part).decode(errors="replace") for part in reply[2:])
        return subprocess.CompletedProcess(argv, int(reply[1]), output, errors)

    def _read_line(self) -> bytes:
        while b"\n" not in self._received:
            chunk = self._socket.recv(1 << 16)
            if not chunk:
                raise ConnectionError("the machine has stopped")
            self._received += chunk
        line, _, self._received = self._received.partition(b"\n")
        return line

    def close(self) -> None:
        self._socket.close()
