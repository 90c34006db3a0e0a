"""The far end of the API server's connections to pods. It sends them here, so that none leaves this machine."""

import asyncio
import contextlib
import json
import re
from collections.abc import Callable

from ..common import Json

Handler = Callable[[str, str, Json], tuple[int, object]]


def egress_configuration(name: str) -> Json:
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": f"@{name}"}}}
    return {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }


class Egress:
    def __init__(self, name: str) -> None:
        self.name = name
        # By `ADDRESS:PORT`: what answers there with JSON, given the method, the path and the body.
        self.handlers: dict[str, Handler] = {}
        self.server: asyncio.Server | None = None

    async def open(self) -> None:
        self.server = await asyncio.start_unix_server(self._serve, f"\0{self.name}")

    def close(self) -> None:
        if self.server:
            self.server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            handler = self.handlers.get((await reader.readuntil(b"\r\n\r\n")).decode().split()[1])
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n" if handler else b"HTTP/1.1 503 No route to host\r\n\r\n")
            if not handler:
                return
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            length = re.search(r"(?im)^content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1])) if length else b""
            while "chunked" in head and (size := int(await reader.readline(), 16)):
                body += (await reader.readexactly(size + 2))[:-2]
            status, answer = handler(head.split()[0], head.split()[1], json.loads(body or "{}"))
            text = json.dumps(answer)
            headers = f"Content-Type: application/json\r\nContent-Length: {len(text)}\r\nConnection: close"
            writer.write(f"HTTP/1.1 {status} LINSTOR\r\n{headers}\r\n\r\n{text}".encode())
