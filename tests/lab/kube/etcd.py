"""The one real etcd that holds a cluster's data."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

import grpc

from ..common import Program, free_port
from ..talos.wire import Fields, Message, encode
from .daemon import Daemon

REGISTRY = {1: "/registry/", 2: "/registry0"}
MAX_TRANSACTION = 128


class Etcd:
    def __init__(self, folder: Path, lifeline: Path) -> None:
        self.folder, self.lifeline, self.data = folder, lifeline, folder / "etcd"
        self.address = ""
        self.daemon: Daemon | None = None

    async def start(self, snapshot: bytes | None) -> None:
        self.address, peer = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        members = {"data_dir": self.data, "initial_advertise_peer_urls": peer, "initial_cluster": f"default={peer}"}
        if snapshot is not None:
            (self.folder / "recover.db").write_bytes(snapshot)
            # It checks the snapshot's checksum, as Talos has it do.
            words = "snapshot", "restore", self.folder / "recover.db"
            if await (await Program(self.folder).start("etcdctl", *words, **members)).wait():
                await asyncio.Event().wait()
        url = f"http://{self.address}"
        self.daemon = Daemon(
            self.lifeline,
            self.folder,
            "etcd",
            listen_client_urls=url,
            advertise_client_urls=url,
            listen_peer_urls=peer,
            election_timeout=250,
            heartbeat_interval=50,
            unsafe_no_fsync="true",
            **members,
        )

    def stop(self) -> None:
        if self.daemon:
            self.daemon.kill()
        self.daemon = None

    def _channel(self) -> grpc.aio.Channel:
        options = {"enable_http_proxy": 0, "initial_reconnect_backoff_ms": 100, "max_reconnect_backoff_ms": 200}
        options["max_receive_message_length"] = -1
        return grpc.aio.insecure_channel(self.address, [(f"grpc.{name}", value) for name, value in options.items()])

    async def changed_keys(self) -> AsyncIterator[str]:
        """From when etcd answers. The messages are those of api/etcdserverpb/rpc.proto."""
        async with self._channel() as channel:
            watch = channel.stream_stream("/etcdserverpb.Watch/Watch")(wait_for_ready=True)
            await watch.write(encode({1: REGISTRY}))
            async for message in watch:
                for event in Fields(message).repeated[11]:
                    yield Fields(Fields(event).texts[2]).text(1)

    async def snapshot(self) -> AsyncIterator[bytes]:
        async with self._channel() as channel:
            async for message in channel.unary_stream("/etcdserverpb.Maintenance/Snapshot")(b""):
                yield Fields(message).texts[3]

    async def _call(self, method: str, request: Message) -> Fields:
        async with self._channel() as channel:
            return Fields(await channel.unary_unary(f"/etcdserverpb.{method}")(encode(request)))

    async def contents(self) -> dict[bytes, bytes]:
        pairs = map(Fields, (await self._call("KV/Range", REGISTRY)).repeated[2])
        return {pair.texts[1]: pair.texts.get(5, b"") for pair in pairs}

    async def revert_to(self, earlier: dict[bytes, bytes]) -> bool:
        """Whether anything was different. Watchers hear of each change, so the API server's own caches follow."""
        now = await self.contents()
        changes: list[Message] = [{3: {1: key}} for key in now.keys() - earlier.keys()]
        changes += [{2: {1: key, 2: value}} for key, value in earlier.items() if now.get(key) != value]
        for first in range(0, len(changes), MAX_TRANSACTION):
            await self._call("KV/Txn", {2: changes[first : first + MAX_TRANSACTION]})
        return bool(changes)

    async def drop_history(self) -> None:
        """It would be in each later snapshot."""
        header = Fields((await self._call("Maintenance/Status", {})).texts[1])
        await self._call("KV/Compact", {1: header.numbers[3], 2: True})
        await self._call("Maintenance/Defragment", {})
