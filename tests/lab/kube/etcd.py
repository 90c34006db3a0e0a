"""The one real etcd that holds a cluster's data."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

import grpc

from ..common import Program, free_port
from ..talos.wire import Fields, encode


class Etcd:
    def __init__(self, folder: Path) -> None:
        self.folder, self.data = folder, folder / "etcd"
        self.address, self.peer = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.program = Program(folder)

    async def start(self, snapshot: bytes | None) -> None:
        members = {
            "data_dir": self.data,
            "initial_advertise_peer_urls": self.peer,
            "initial_cluster": f"default={self.peer}",
        }
        if snapshot is not None:
            shutil.rmtree(self.data, ignore_errors=True)
            (self.folder / "recover.db").write_bytes(snapshot)
            # It checks the snapshot's checksum, as Talos has it do.
            restore = await self.program.start("etcdctl", "snapshot", "restore", self.folder / "recover.db", **members)
            if await restore.wait():
                await asyncio.Event().wait()
        url = f"http://{self.address}"
        await self.program.start(
            "etcd",
            listen_client_urls=url,
            advertise_client_urls=url,
            listen_peer_urls=self.peer,
            election_timeout=250,
            heartbeat_interval=50,
            unsafe_no_fsync="true",
            **members,
        )

    def _channel(self) -> grpc.aio.Channel:
        options = {"enable_http_proxy": 0, "initial_reconnect_backoff_ms": 100, "max_reconnect_backoff_ms": 200}
        return grpc.aio.insecure_channel(self.address, [(f"grpc.{name}", value) for name, value in options.items()])

    async def changed_keys(self) -> AsyncIterator[str]:
        """From when etcd answers. The messages are those of api/etcdserverpb/rpc.proto."""
        async with self._channel() as channel:
            watch = channel.stream_stream("/etcdserverpb.Watch/Watch")(wait_for_ready=True)
            await watch.write(encode({1: {1: "/registry/", 2: "/registry0"}}))
            async for message in watch:
                for event in Fields(message).repeated[11]:
                    yield Fields(Fields(event).texts[2]).text(1)

    async def snapshot(self) -> AsyncIterator[bytes]:
        async with self._channel() as channel:
            async for message in channel.unary_stream("/etcdserverpb.Maintenance/Snapshot")(b""):
                yield Fields(message).texts[3]
