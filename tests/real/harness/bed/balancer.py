"""A TCP load balancer with health checks."""

import asyncio
import contextlib
import itertools
import threading
from collections.abc import Sequence
from concurrent.futures import Future

from harness.netns import Netns

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
CONNECT_TIMEOUT = 2


class LoadBalancer:
    def __init__(self, host: Netns, address: str, port: int, backends: Sequence[str]) -> None:
        self._address, self._port = address, port
        self._clients: dict[str, set[asyncio.StreamWriter]] = {name: set() for name in backends}
        self._down: set[str] = set()
        self._turn = itertools.count()
        self._closing = threading.Event()
        listening: Future[None] = Future()

        def work() -> None:
            try:
                host.take_thread()
                asyncio.run(self._serve(listening))
            except Exception as error:
                listening.set_exception(error)

        self._thread = threading.Thread(target=work, daemon=True)
        self._thread.start()
        listening.result()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    async def _serve(self, listening: Future[None]) -> None:
        server = await asyncio.start_server(self._relay, self._address, self._port)
        listening.set_result(None)
        checks = [asyncio.create_task(self._watch(backend)) for backend in self._clients]
        while not self._closing.is_set():
            await asyncio.sleep(0.1)
        server.close()
        for check in checks:
            check.cancel()

    async def _connect(self, backend: str) -> Stream | None:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                return await asyncio.open_connection(backend, self._port)
        except OSError:
            return None

    async def _watch(self, backend: str) -> None:
        while True:
            if stream := await self._connect(backend):
                stream[1].close()
                self._down.discard(backend)
            else:
                # A machine that loses power closes nothing, so its clients would wait on.
                self._down.add(backend)
                for client in list(self._clients[backend]):
                    client.transport.abort()
            await asyncio.sleep(1)

    async def _relay(self, reader: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        backends = list(self._clients)
        first = next(self._turn) % len(backends)
        in_turn = backends[first:] + backends[:first]
        with contextlib.closing(client), contextlib.suppress(asyncio.CancelledError):
            for backend in sorted(in_turn, key=lambda name: name in self._down):
                if stream := await self._connect(backend):
                    self._clients[backend].add(client)
                    await asyncio.gather(_copy(reader, stream[1]), _copy(stream[0], client))
                    self._clients[backend].discard(client)
                    return


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
