"""The one real etcd that holds a cluster's data."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

import grpc

from ..common import Program, free_port
from ..talos.wire import Fields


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

    async def snapshot(self) -> AsyncIterator[bytes]:
        async with grpc.aio.insecure_channel(self.address, options=[("grpc.enable_http_proxy", 0)]) as channel:
            async for message in channel.unary_stream("/etcdserverpb.Maintenance/Snapshot")(b""):
                yield Fields(message).texts[3]
