"""Hands an etcd and its API server from one lab to the next, since their start costs more than most clusters' use.

Only a cluster with the same settings gets them, and only after they have been put back as they were before their first.
"""

import asyncio
import contextlib
import fcntl
import pickle
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import grpc

from .. import pki
from ..common import Json
from .api_servers import ApiServers

SETTLING_SECONDS = 10


async def _served_groups(servers: ApiServers) -> list[Json]:
    (server,) = servers.by_version.values()
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {servers.token}"}, raise_for_status=True) as session,
        session.get(f"https://127.0.0.1:{server.port}/apis", ssl=pki.trusting_anyone()) as response,
    ):
        return list((await response.json())["groups"])


@dataclass
class Spare:
    servers: ApiServers
    # As they were before the first cluster wrote anything.
    stored: dict[bytes, bytes]
    groups: list[Json]
    client_roots: bytes
    clusters_served: int = 1

    @property
    def settings(self) -> list[str]:
        return [server.settings for server in self.servers.by_version.values()]

    @property
    def is_as_it_started(self) -> bool:
        """An API server writes its clients' authorities into etcd, and would do so again after each emptying."""
        servers = self.servers
        return servers.starts == 1 and servers.are_running() and servers.client_roots == self.client_roots

    async def empty(self) -> None:
        """Until nothing is written again, and the API server has forgotten the cluster's kinds."""
        while await self.servers.etcd.revert_to(self.stored) or await _served_groups(self.servers) != self.groups:
            await asyncio.sleep(0.05)
        await self.servers.etcd.drop_history()


class Spares:
    """The first to open a folder owns it, and all that was started there ends with them. Others share one spare."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.lifeline, self.shelf = folder, folder / "lifeline", folder / "spare.pickle"
        self.in_use: dict[ApiServers, Spare] = {}
        self.lock = self.lifeline.open("a")
        self.is_shared = True
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.is_shared = False

    def _unshelve(self) -> Spare | None:
        taken = Path(tempfile.mktemp(dir=self.folder))
        try:
            self.shelf.rename(taken)
        except FileNotFoundError:
            return None
        spare: Spare = pickle.loads(taken.read_bytes())
        taken.unlink()
        return spare

    def new(self) -> ApiServers:
        return ApiServers(Path(tempfile.mkdtemp(prefix="servers-", dir=self.folder)), self.lifeline)

    def take(self, settings: str) -> ApiServers:
        spare = self._unshelve()
        if spare and not spare.servers.are_running():
            spare.servers.remove()
            return self.new()
        if spare and spare.settings == [settings]:
            spare.clusters_served += 1
            spare.servers.signal(signal.SIGCONT)
            self.in_use[spare.servers] = spare
            return spare.servers
        if spare:
            self.shelf.write_bytes(pickle.dumps(spare))
        return self.new()

    async def note_unused(self, servers: ApiServers) -> None:
        """Call it when the first API server is ready, before anything else writes to it."""
        if self.is_shared and servers not in self.in_use:
            self.in_use[servers] = Spare(
                servers, await servers.etcd.contents(), await _served_groups(servers), servers.client_roots
            )

    async def give_back(self, servers: ApiServers) -> None:
        spare = self.in_use.pop(servers, None)
        if not spare or not spare.is_as_it_started:
            servers.remove()
            return
        try:
            await asyncio.wait_for(spare.empty(), SETTLING_SECONDS)
        except (TimeoutError, aiohttp.ClientError, grpc.RpcError):
            servers.remove()
            return
        servers.signal(signal.SIGSTOP)
        # Each holds half a gigabyte, so only the one whose settings seem to be the most common stays.
        kept, *others = sorted(filter(None, (spare, self._unshelve())), key=lambda own: -own.clusters_served)
        self.shelf.write_bytes(pickle.dumps(kept))
        for other in others:
            other.servers.remove()
