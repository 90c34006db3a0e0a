"""The Talos API over mutual TLS. Field numbers are those of Talos's machine.proto and COSI's state.proto."""

import asyncio
import difflib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any

import grpc
import yaml

from .. import pki
from ..common import TALOS_VERSIONS
from .config import MachineConfig, validate
from .wire import Fields, Message, encode

if TYPE_CHECKING:
    from .guest import Guest

AUTO, NO_REBOOT, STAGED = 1, 2, 3
Code = grpc.StatusCode
CONFIG_TYPE = "MachineConfigs.config.talos.dev"


class RpcError(Exception):
    def __init__(self, code: Any, message: str) -> None:
        super().__init__(message)
        self.code = code


def _resource(namespace: str, kind: str, name: str, spec: Message) -> Message:
    now = {1: int(time.time())}
    annotations: list[Message] = [{1: "talos.dev/yaml-spec", 2: "1"}] if kind == CONFIG_TYPE else []
    return {1: {1: namespace, 2: kind, 3: name, 4: "1", 6: "running", 7: now, 8: now, 11: annotations}, 2: spec}


class TalosApi:
    def __init__(self, guest: "Guest") -> None:
        self.guest = guest
        self.server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])

    async def start(self) -> None:
        guest, authority = self.guest, self.guest.cluster.authority
        if not authority:
            return
        machine = {
            "Version": self.version,
            "ServiceList": self.services,
            "Bootstrap": self.bootstrap,
            "ApplyConfiguration": self.apply,
            "Shutdown": self.shutdown,
            "Upgrade": self.upgrade,
            "EtcdMemberList": self.members,
            "EtcdLeaveCluster": self.leave,
            "EtcdRemoveMemberByID": self.remove_member,
        }
        state = {
            "Get": self._unary(self.get, wrap=False),
            "List": grpc.unary_stream_rpc_method_handler(self.list_definitions),
        }
        self.server.add_generic_rpc_handlers(
            [
                grpc.method_handlers_generic_handler(
                    "machine.MachineService", {name: self._unary(method) for name, method in machine.items()}
                ),
                grpc.method_handlers_generic_handler("cosi.resource.State", state),
            ]
        )
        own = pki.issue(authority, guest.hostname, names=[guest.hostname, guest.address])
        credentials = grpc.ssl_server_credentials(
            [(own.key, own.certificate)], authority.certificate, require_client_auth=True
        )
        self.server.add_secure_port(f"{guest.address}:50000", credentials)
        await self.server.start()

    async def stop(self) -> None:
        await self.server.stop(0.2)

    def _target(self, context: Any) -> "Guest":
        """An endpoint passes a request on to the node that it names."""
        if not self.guest.admits(context.peer().split(":")[1], "tcp", 50000):
            raise RpcError(Code.UNAVAILABLE, f"dial tcp {self.guest.address}:50000: i/o timeout")
        metadata = dict(context.invocation_metadata())
        wanted = metadata.get("node") or metadata.get("nodes") or self.guest.address
        target = next((guest for guest in self.guest.cluster.guests if wanted in (guest.address, guest.hostname)), None)
        if not target:
            raise RpcError(Code.UNAVAILABLE, f"dial tcp {wanted}:50000: connect: no route to host")
        if target is not self.guest and not self.guest.config.controlplane:
            raise RpcError(Code.PERMISSION_DENIED, "no request forwarding")
        if not pki.has_group(context.auth_context()["x509_pem_cert"][0], "os:admin"):
            raise RpcError(Code.PERMISSION_DENIED, "not authorized")
        return target

    def _unary(self, method: Callable[["Guest", Fields], Awaitable[Message]], *, wrap: bool = True) -> Any:
        async def handle(request: bytes, context: Any) -> bytes:
            try:
                target = self._target(context)
                answer = await method(target, Fields(request))
            except RpcError as error:
                await context.abort(error.code, str(error))
            return encode({1: {1: {1: target.address}, **answer}} if wrap else answer)

        return grpc.unary_unary_rpc_method_handler(handle)

    async def version(self, guest: "Guest", _: Fields) -> Message:
        return {
            2: {1: f"v{guest.image['version']}", 2: "lab", 5: "linux", 6: "amd64"},
            3: {1: "nocloud", 2: "cloud"},
            4: {1: True},
        }

    async def services(self, guest: "Guest", _: Fields) -> Message:
        states = dict.fromkeys(("apid", "containerd", "cri", "kubelet", "machined"), True)
        if guest.config.controlplane:
            states["etcd"] = guest.cluster.etcd.serves(guest)
        services: list[Message] = []
        for name, healthy in states.items():
            state, event = ("Running", "Health check successful") if healthy else ("Preparing", "Running pre state")
            services.append(
                {
                    1: name,
                    2: state,
                    3: {1: {1: event, 2: state, 3: {1: int(time.time())}}},
                    4: {1: not healthy, 2: healthy},
                }
            )
        return {2: services}

    @staticmethod
    def _require_controlplane(guest: "Guest", what: str, *, serving: bool = True) -> None:
        if not guest.config.controlplane:
            raise RpcError(Code.UNIMPLEMENTED, f"{what} is only available on control plane nodes")
        if serving and not guest.cluster.etcd.serves(guest):
            raise RpcError(Code.UNKNOWN, "etcdserver: no leader")

    async def bootstrap(self, guest: "Guest", _: Fields) -> Message:
        self._require_controlplane(guest, "bootstrap", serving=False)
        if not guest.time_is_synced:
            raise RpcError(Code.FAILED_PRECONDITION, "time is not in sync yet")
        if "etcd" in guest.disk:
            raise RpcError(Code.ALREADY_EXISTS, "etcd data directory is not empty")
        guest.cluster.etcd.bootstrap(guest)
        return {}

    async def apply(self, guest: "Guest", request: Fields) -> Message:
        text, mode = request.text(1), request.numbers.get(4, 0)
        if complaint := await validate(text):
            raise RpcError(Code.INVALID_ARGUMENT, complaint)
        config = MachineConfig(text)
        diff = "".join(
            difflib.unified_diff(
                *(yaml.dump_all(item.documents).splitlines(keepends=True) for item in (guest.config, config))
            )
        )
        reboots = mode != STAGED and (mode == 0 or guest.config.needs_reboot_for(config))
        if reboots and mode == NO_REBOOT:
            raise RpcError(
                Code.INVALID_ARGUMENT, f"this config change can't be applied in immediate mode\ndiff:\n{diff}"
            )
        details = f"Applied configuration {'with' if reboots else 'without'} a reboot"
        if mode == STAGED:
            details = "Staged configuration to be applied after the next reboot"
        if request.numbers.get(5):
            return {
                3: mode,
                4: f"Dry run summary:\n{details} (skipped in dry-run).\nConfig diff:\n\n{diff or 'No changes.'}",
            }
        guest.disk["config"] = text
        if reboots:
            guest.guests.dc.background.start(self._power_off(guest, again=True))
        elif mode != STAGED:
            guest.config = config
        return {3: mode, 4: details}

    @staticmethod
    async def _power_off(guest: "Guest", *, again: bool) -> None:
        await asyncio.sleep(guest.delays.shutdown)
        if guest.guests.running.get(guest.vm.vmid) is guest and guest.guests.obeys_power_button(guest.vm):
            started = guest.vm.started
            await guest.guests.power_off(guest.vm, by_slipway=True)
            if again:
                guest.vm.started = started
                await guest.guests.power_on(guest.vm)

    async def shutdown(self, guest: "Guest", _: Fields) -> Message:
        guest.guests.dc.background.start(self._power_off(guest, again=False))
        return {2: guest.boot_id}

    async def upgrade(self, guest: "Guest", request: Fields) -> Message:
        repository, _, version = request.text(1).rpartition(":v")
        if version not in TALOS_VERSIONS:
            raise RpcError(Code.UNKNOWN, f"error validating installer image {request.text(1)}: not found")
        if guest.config.controlplane and not all(map(guest.cluster.etcd.is_running, guest.cluster.etcd.members)):
            raise RpcError(Code.UNKNOWN, "error validating etcd for upgrade: a member is not healthy")
        # Any installer but a schematic's silently drops the extensions.
        schematic = repository.partition("/nocloud-installer/")[2]
        if guest.vm.config.get("name") not in guest.guests.falling_back:
            extensions = guest.guests.schematics.get(schematic, [])
            guest.disk["image"] = {"version": version, "schematic": schematic, "extensions": extensions}
        guest.guests.dc.background.start(self._power_off(guest, again=True))
        return {2: "Upgrade request received", 3: guest.boot_id}

    async def members(self, guest: "Guest", _: Fields) -> Message:
        self._require_controlplane(guest, "member list")
        return {
            3: [
                {
                    2: member_id,
                    3: member.hostname,
                    4: f"https://{member.address}:2380",
                    5: f"https://{member.address}:2379",
                    6: member.learner,
                }
                for member_id, member in guest.cluster.etcd.members.items()
            ]
        }

    async def leave(self, guest: "Guest", _: Fields) -> Message:
        self._require_controlplane(guest, "etcd leave")
        if complaint := guest.cluster.etcd.remove(guest.disk["etcd"]):
            raise RpcError(Code.UNKNOWN, f"failed to leave cluster: {complaint}")
        del guest.disk["etcd"]
        guest.left_etcd = True
        return {}

    async def remove_member(self, guest: "Guest", request: Fields) -> Message:
        self._require_controlplane(guest, "etcd remove member")
        if request.numbers.get(1) not in guest.cluster.etcd.members:
            raise RpcError(Code.NOT_FOUND, "etcdserver: member not found")
        if complaint := guest.cluster.etcd.remove(request.numbers[1]):
            raise RpcError(Code.UNKNOWN, f"failed to remove member: {complaint}")
        return {}

    async def list_definitions(self, request: bytes, _: Any) -> AsyncIterator[bytes]:
        if Fields(request).text(2) == "ResourceDefinitions.meta.cosi.dev":
            aliases = ["machineconfig", "mc"]
            spec = encode(
                {1: CONFIG_TYPE, 2: "MachineConfig", 3: "config", 4: aliases, 5: ["machineconfigs", *aliases], 7: 1}
            )
            yield encode({1: _resource("meta", "ResourceDefinitions.meta.cosi.dev", CONFIG_TYPE.lower(), {1: spec})})

    async def get(self, guest: "Guest", request: Fields) -> Message:
        if (request.text(2), request.text(3)) != (CONFIG_TYPE, "v1alpha1"):
            raise RpcError(Code.NOT_FOUND, "resource doesn't exist")
        spec: Message = {1: encode({1: guest.config.text}), 2: yaml.dump(guest.config.text, default_style="|")}
        return {1: _resource("config", CONFIG_TYPE, "v1alpha1", spec)}
