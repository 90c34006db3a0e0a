"""pveproxy: one HTTPS listener per host, with its wire behaviour."""

import asyncio
import contextlib
import json
import os
import re
import signal
import ssl
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web

from .. import pki
from ..common import ADDON_AGENT, free_port
from . import (
    api_access,
    api_cluster,
    api_config,
    api_ha,
    api_lifecycle,
    api_mappings,
    api_snapshots,
    api_storage,
    firewall,
)
from .access import ADMINISTRATOR
from .errors import PveError
from .model import Datacenter
from .routing import Call, route_for
from .schema import Schema

__all__ = [
    "Fault",
    "Proxy",
    "api_access",
    "api_cluster",
    "api_config",
    "api_ha",
    "api_lifecycle",
    "api_mappings",
    "api_snapshots",
    "api_storage",
    "firewall",
]

MAX_BODY = 512 * 1024


@dataclass
class Fault:
    """Strikes the next `times` requests of Slipway's whose "METHOD /path" matches, after `skip` of them."""

    match: str
    # error, garbage, ignore (and report success), hang, hold (until the faults are set anew), drop (before acting), lose (the
    # answer, after acting), kill-before or kill-after (a process). With `each`, several that take turns.
    effect: str
    times: int = 1
    skip: int = 0
    pid_file: str = ""
    # Strikes every request in turn instead: each one once, and once again after each write that went through.
    each: bool = False
    struck: set[tuple[str, int]] = field(default_factory=set)
    writes: int = 0
    held: int = 0

    def strikes(self, line: str, query: str) -> str | None:
        if self.each:
            # An answer that was lost leads to no second request, so a write is known by itself alone.
            key = (line + query, self.writes if line.startswith("GET") else -1)
            effects = self.effect.split()
            effect = None if key in self.struck else effects[len(self.struck) % len(effects)]
            self.struck.add(key)
            self.writes += not line.startswith("GET") and effect in (None, "lose")
            return effect
        if not self.times or not re.search(self.match, line):
            return None
        self.skip -= 1
        self.times -= self.skip < 0
        self.held += self.skip < 0 and self.effect == "hold"
        return self.effect if self.skip < 0 else None


def _parse_upload(body: bytes, content_type: str) -> tuple[dict[str, str], bytes]:
    """Proxmox reads the fields in one order only."""
    parameters, data = {}, b""
    for part in body.split(b"--" + content_type.partition("boundary=")[2].encode())[1:-1]:
        head, _, data = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
        names = re.findall(r'name="([^"]*)"', head.decode())
        parameters[names[0]] = names[1] if len(names) > 1 else data.decode()
    if list(parameters) not in (["content", "filename"], ["content", "checksum-algorithm", "checksum", "filename"]):
        raise PveError("wrong field order in the upload", 501)
    return parameters, data


class Proxy:
    def __init__(self, dc: Datacenter, folder: Path, schema: Schema | None) -> None:
        self.dc, self.folder, self.schema = dc, folder, schema
        self.authority = pki.issue(None, "Proxmox Virtual Environment")
        self.ports = {host: free_port() for host in dc.online}
        self.identities: dict[str, pki.Pair] = {}
        self.runners: dict[str, web.ServerRunner] = {}
        self.faults: list[Fault] = []
        self.served: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()

    async def set_online(self, host: str, *, online: bool, new_certificate: bool = False) -> None:
        self.dc.online[host] = online
        if runner := self.runners.pop(host, None):
            await runner.cleanup()
        if new_certificate or host not in self.identities:
            self.identities[host] = pki.issue(self.authority, host, names=[host, "127.0.0.1"])
        self.dc.certificates |= {"": self.authority.certificate, host: self.identities[host].certificate}
        if not online:
            return

        async def handle(request: web.BaseRequest) -> web.Response:
            return await self._handle(host, request)

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.identities[host].save(self.folder / host))
        runner = self.runners[host] = web.ServerRunner(web.Server(handle, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.ports[host], ssl_context=context, shutdown_timeout=0.1).start()

    async def dispatch(self, call: Call, method: str, path: str) -> Any:
        route = route_for(method, path)
        if not route:
            raise PveError(f"Method '{method} {path}' not implemented", 501)
        variables = call.path = route.match(method, path) or {}
        name = f"{method} {route.template}"
        route.check(call.parameters)
        if self.schema and (
            found := self.schema.check_request(name, call.parameters | variables, by_token="!" in call.user)
        ):
            raise PveError(
                "Parameter verification failed.", 400, {complaint.split()[0]: complaint for complaint in found}
            )
        if "node" in variables and call.host not in self.dc.online:
            raise PveError(f"hostname lookup '{call.host}' failed - failed to get address info")
        if "node" in variables and not self.dc.online[call.host]:
            raise PveError("No route to host", 595)
        if method != "GET" and not self.dc.quorate:
            raise PveError("cluster not ready - no quorum?")
        answer = await route.handler(call)
        for complaint in self.schema.check_answer(name, answer) if self.schema else ():
            self.dc.referee.record(f"the lab's answer to {name} breaks the schema: {complaint}")
        return answer

    async def _read(self, host: str, user: str, request: web.BaseRequest) -> Call:
        if "Transfer-Encoding" in request.headers or (request.content_length and request.method in ("GET", "DELETE")):
            raise PveError("chunked transfer encoding and unexpected content are not supported", 501)
        call, body = Call(self.dc, user, host, {}, dict(request.query)), await request.content.read()
        if request.content_type == "multipart/form-data":
            call.parameters, call.upload = _parse_upload(body, request.headers["Content-Type"])
        elif len(body) > MAX_BODY:
            raise PveError("for data too large", 501)
        elif request.content_type == "application/json" and body:
            call.parameters |= {
                key: str(int(value) if isinstance(value, bool) else value) for key, value in json.loads(body).items()
            }
        else:
            call.parameters |= dict(parse_qsl(body.decode(), keep_blank_values=True))
        return call

    async def _answer(self, host: str, request: web.BaseRequest) -> web.Response:
        open_to_all = request.path == "/api2/json/access/ticket" and "Authorization" not in request.headers
        user = "nobody" if open_to_all else self.dc.access.authenticate(request.headers, request.method)
        if not user:
            await asyncio.sleep(self.dc.delays.bad_token)
            raise PveError("Authentication failed!", 401)
        call, path, fault = await self._read(host, user, request), request.path.removeprefix("/api2/json"), None
        effect: str | None = None
        if user != ADMINISTRATOR and request.headers.get("User-Agent") != ADDON_AGENT:
            self.dc.referee.requests += 1
            self.dc.referee.writes += request.method != "GET"
            line, query = f"{request.method} {path}", str(call.parameters.keys() if call.upload else call.parameters)
            fault, effect = next(
                ((fault, effect) for fault in self.faults if (effect := fault.strikes(line, query))), (None, "")
            )
        while effect == "hold" and fault in self.faults:
            await asyncio.sleep(0.02)
        # A client that goes away does not stop what Proxmox has begun.
        if not fault or effect == "hold":
            return web.json_response({"data": await asyncio.shield(self.dispatch(call, request.method, path))})
        if effect == "ignore":
            return web.json_response({"data": None})
        if effect == "error":
            raise PveError("Connection timed out", 596)
        if effect in ("lose", "kill-after"):
            with contextlib.suppress(PveError):
                await self.dispatch(call, request.method, path)
        while effect == "hang" and request.transport:
            await asyncio.sleep(0.5)
        if fault.pid_file:
            os.kill(int(Path(fault.pid_file).read_text()), signal.SIGKILL)
        if effect != "garbage" and request.transport:
            request.transport.close()
        return web.Response(text="<html>not JSON</html>")

    async def _handle(self, host: str, request: web.BaseRequest) -> web.Response:
        try:
            response = await self._answer(host, request)
        except ConnectionResetError:
            # The client was killed while it sent its body.
            return web.Response(status=400)
        except PveError as error:
            body: dict[str, object] = {
                "data": None,
                **({"errors": error.errors} if error.errors else {}),
                **({"message": f"{error}\n"} if self.dc.major >= 9 else {}),
            }
            response = web.json_response(body, status=error.status, reason=str(error))
        served = self.served[request.task] = self.served.get(request.task, 0) + 1
        if response.status >= 400 or served >= 100:
            response.force_close()
        return response
