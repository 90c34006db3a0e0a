"""One cluster: its running guests, the addresses at which its API answers, and the rules for stopping a node."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..common import version_key
from ..pve.model import Datacenter
from .addons.linstor import Linstor
from .api_servers import ApiServers, settings_of
from .control_plane import ControlPlane
from .kubelets import Kubelets
from .membership import Membership
from .objects import ApiError
from .pods import is_evictable
from .replicas import Replicas
from .spares import Spares
from .view import is_ending

if TYPE_CHECKING:
    from ..guest import Guest, ServerSetup


# How long a cluster's API servers wait for one of its nodes to come back, which spares their start.
LINGERING_SECONDS = 60


class Door:
    """Port 6443 of one address, passed through to the real API server."""

    def __init__(self, cluster: "Cluster", address: str) -> None:
        self.cluster, self.address = cluster, address
        self.writers: set[asyncio.StreamWriter] = set()
        self.server: asyncio.Server | None = None
        self.opened_to = self._behind()

    def _behind(self) -> tuple[str, str] | None:
        guest = self.cluster.holder_of(self.address)
        return (guest.boot_id, guest.setup.server) if guest else None

    @property
    def is_outdated(self) -> bool:
        """Connections end when their API server is replaced, and do not follow a VIP to another node."""
        return self.opened_to != self._behind()

    async def open(self) -> None:
        self.server = await asyncio.start_server(self._serve, self.address, 6443)

    def close(self) -> None:
        if self.server:
            self.server.close()
        for writer in self.writers:
            writer.transport.abort()

    async def _pass(self, guest: "Guest", reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.writers.add(writer)
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                # A connection from before a pause stays open, and silent.
                while guest.vm.paused:
                    await asyncio.sleep(0.1)
                writer.write(data)
                await writer.drain()
        self.writers.discard(writer)
        writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.CancelledError):
            guest, api = self.cluster.holder_of(self.address), self.cluster.api
            server = guest and api and api.servers.by_version.get(guest.setup.server)
            if (
                guest
                and server
                and guest.admits(writer.get_extra_info("peername")[0], "tcp", 6443, destination=self.address)
            ):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
                await asyncio.gather(self._pass(guest, reader, far_writer), self._pass(guest, far_reader, writer))
        writer.close()


class Cluster:
    def __init__(self, dc: Datacenter, folder: Path, spares: Spares) -> None:
        self.dc, self.folder, self.spares = dc, folder, spares
        # Names of the control-plane nodes on which kubeadm is changing etcd's members.
        self.joining: set[str] = set()
        # The address that each of kube-vip's leases stands for.
        self.vip_leases: dict[str, str] = {}
        self.guests: list[Guest] = []
        self.etcd = Membership(self)
        self.api: ControlPlane | None = None
        self.servers: ApiServers | None = None
        self._lingering: asyncio.TimerHandle | None = None
        self.doors: dict[str, Door] = {}
        # Broken rules that stand unless the whole cluster goes down, as it does when it is shut down or destroyed.
        self.suspicions: list[str] = []
        # And those that stand until etcd is recovered.
        self.wiped: list[str] = []
        self.replicas = Replicas(dc)
        self.linstor = Linstor(self.replicas)
        self._life: asyncio.Task[None] | None = None

    def holder_of(self, address: str | None) -> "Guest | None":
        return next((guest for guest in self._serving() if address in (guest.address, *guest.setup.vips)), None)

    def reaches_api(self, guest: "Guest") -> bool:
        address = urlsplit(guest.setup.endpoint).hostname
        holder = self.holder_of(address) if address in self.doors else None
        return bool(holder and (holder is guest or holder.admits(guest.address, "tcp", 6443, destination=address)))

    def arrive(self, guest: "Guest") -> None:
        self.guests.append(guest)
        self.replicas.machines.add(guest.vm.config.get("smbios1", ""))
        for suspicion in self.suspicions:
            self.dc.referee.record(suspicion)
        if self._lingering:
            self._lingering.cancel()
        self._life = self._life or self.dc.background.start(self._live())

    def recover(self, guest: "Guest", snapshot: bytes) -> None:
        """In one go: a guest that arrived halfway would start a second control plane."""
        self.etcd.forget_dead_members()
        former = self._end_life()
        self.etcd.bootstrap(guest)
        self.wiped.clear()
        self._life = self.dc.background.start(self._live(snapshot, former))

    def check_versions(self) -> None:
        """The rules of Kubernetes's version skew, and of Talos's support."""
        servers = [version_key(guest.setup.server)[1] for guest in self.guests if guest.setup.controlplane]
        if servers and max(servers) - min(servers) > 1:
            self.dc.referee.record("API servers are more than one minor version apart")
        for guest in self.guests:
            kubelet = version_key(guest.setup.kubelet)[1]
            talos = version_key(guest.image["version"])[1] if guest.immutable else None
            if servers and kubelet > min(servers):
                self.dc.referee.record(f"the kubelet of {guest.hostname} is newer than an API server")
            if talos and not talos + 18 <= kubelet <= talos + 23:
                self.dc.referee.record(f"Talos 1.{talos} on {guest.hostname} was given Kubernetes 1.{kubelet}")

    async def is_undrained(self, guest: "Guest") -> bool:
        if not self.api or not self.etcd.quorate:
            return False
        nodes = {node["metadata"]["name"]: node for node in (await self.api.request("GET", "/api/v1/nodes"))["items"]}
        pods = (await self.api.request("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={guest.hostname}"))["items"]
        # Only a kubelet ends a pod that was evicted.
        pods = [pod for pod in pods if not (is_ending(pod) and guest.name in guest.guests.without_kubelet)]
        return guest.hostname in nodes and (
            not nodes[guest.hostname]["spec"].get("unschedulable") or any(map(is_evictable, pods))
        )

    async def judge_kubelet_change(self, guest: "Guest", version: str) -> None:
        with contextlib.suppress(ApiError):
            other_minor = version_key(version)[1] != version_key(guest.setup.kubelet)[1]
            if other_minor and len(self.guests) > 1 and await self.is_undrained(guest):
                self.dc.referee.record(f"the kubelet of {guest.hostname} went to another minor version undrained")

    def _is_superseded(self, guest: "Guest") -> bool:
        """A newer machine runs under its name, so the Node and its pods are that one's."""
        return any(other.hostname == guest.hostname and other.vm.born > guest.vm.born for other in self.guests)

    async def depart(self, guest: "Guest", *, by_slipway: bool) -> None:
        with contextlib.suppress(ApiError):
            if by_slipway and not self._is_superseded(guest) and await self.is_undrained(guest):
                self.suspicions.append(f"{guest.hostname} was stopped undrained")
        if by_slipway and self.replicas.is_degraded_without(guest.hostname):
            self.suspicions.append(f"{guest.hostname} was stopped while a volume of its was degraded")
        was_quorate = self.etcd.quorate
        self.guests.remove(guest)
        if by_slipway and was_quorate and not self.etcd.quorate and len(self.etcd.members) > 1:
            self.suspicions.append(f"etcd lost its quorum when {guest.hostname} was stopped")
        self._close_doors(self._wanted_doors())
        if not self.guests:
            self.suspicions.clear()
            self.wiped.clear()
            if self.servers:
                self._lingering = asyncio.get_running_loop().call_later(LINGERING_SECONDS, self.servers.stop_all)
            if api := self._end_life():
                await api.stop()

    def _end_life(self) -> ControlPlane | None:
        """Returns the programs, which are still to be stopped."""
        life, api = self._life, self.api
        self._life = self.api = None
        self._close_doors(set())
        if life:
            life.cancel()
        return api

    async def close(self) -> None:
        """For good, once its guests are off."""
        if self._lingering:
            self._lingering.cancel()
        if self.servers:
            await self.spares.give_back(self.servers)

    def _serving(self) -> list["Guest"]:
        ready = self.api.servers.ready_versions() if self.api else []
        return [guest for guest in self.guests if guest.setup.server in ready and self.etcd.serves(guest)]

    def _wanted_doors(self) -> set[str]:
        return {address for guest in self._serving() for address in (guest.address, *guest.setup.vips) if address}

    def _close_doors(self, kept: set[str]) -> None:
        for address in [address for address, door in self.doors.items() if address not in kept or door.is_outdated]:
            self.doors.pop(address).close()

    def _certify(self, api: ControlPlane) -> None:
        """The nodes share one API server, so it shows the newest certificate that any of them has."""
        controls = [(guest, guest.setup.control) for guest in self.guests if guest.setup.control]
        if made := [certificate for guest, _ in controls if (certificate := guest.serving_certificate())]:
            api.servers.serve(max(made)[1])
        elif controls:
            api.certify(
                {
                    name
                    for guest, control in controls
                    for name in (guest.address, urlsplit(guest.setup.endpoint).hostname or "", *control.names)
                }
            )

    async def _live(self, snapshot: bytes | None = None, former: ControlPlane | None = None) -> None:
        if former:
            await former.stop()
        while not self.etcd.quorate:
            await asyncio.sleep(0.05)
        # The real programs start within the modelled delay, where they can.
        opening = time.monotonic() + self.dc.delays.control_plane
        first, setup = next((guest, guest.setup.control) for guest in self.guests if guest.setup.control)
        if snapshot is not None and self.servers:
            self.servers.remove()
            self.servers = None
        # Only Talos clusters come with the keys of an earlier one. Metrics tell for good of deprecated APIs' use.
        shareable = not self.servers and snapshot is None and first.immutable and not setup.runtime_config
        self.servers = self.servers or (
            self.spares.take(settings_of(first.setup.server, setup)) if shareable else self.spares.new()
        )
        api = self.api = ControlPlane(self.folder, setup, self.servers)
        self._certify(api)
        await api.egress.open()
        if not api.etcd.daemon:
            await api.etcd.start(snapshot)
        wanted: dict[str, ServerSetup] = {}
        kubelets = Kubelets(self, api)
        watch = self.dc.background.start(api.follow_changes())
        try:
            while True:
                began = time.monotonic()
                is_open = began >= opening
                if is_open:
                    self.etcd.advance()
                kubelets.trust.follow_nodes()
                self._certify(api)
                self.check_versions()
                self.replicas.note_losses()
                # While every node is down the programs stay, which spares their start; the doors are shut.
                wanted = {
                    guest.setup.server: guest.setup.control for guest in self.guests if guest.setup.control
                } or wanted
                await api.converge_servers(wanted)
                if shareable and api.servers.ready_versions():
                    await self.spares.note_unused(api.servers)
                await api.converge_managers()
                self._close_doors(self._wanted_doors())
                for address in self._wanted_doors() - self.doors.keys() if is_open else ():
                    door = self.doors[address] = Door(self, address)
                    await door.open()
                with contextlib.suppress(ApiError):
                    if self.doors:
                        await kubelets.advance()
                # Tests run side by side without delays, and need the CPU more than a prompt kubelet.
                await asyncio.sleep(0.1 if self.dc.delays.pod_start >= 1 else max(0.2, time.monotonic() - began))
        finally:
            watch.cancel()
            for listener in kubelets.cilium.listeners.values():
                listener.close()
