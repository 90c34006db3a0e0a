"""The Talos API over mutual TLS, and its resources. Field numbers are those of COSI's state.proto."""

import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

import grpc

from .. import pki, yamls
from ..common import version_key
from ..kube.manifests import bootstrap_manifests
from . import api_etcd, api_machine, disks
from .rpc import Code, Method, RpcError
from .wire import Fields, Message, encode

if TYPE_CHECKING:
    from .guest import TalosGuest

CONFIG_TYPE, MANIFEST_TYPE = "MachineConfigs.config.talos.dev", "Manifests.kubernetes.talos.dev"
VOLUME_TYPE, FAILED, READY = "VolumeStatuses.block.talos.dev", 1, 6
EXTENSION_TYPE = "ExtensionStatuses.runtime.talos.dev"
DEFINITIONS = {
    EXTENSION_TYPE: ("runtime", ["extensions"]),
    CONFIG_TYPE: ("config", ["machineconfig", "machineconfigs", "mc"]),
    MANIFEST_TYPE: ("controlplane", ["manifest", "manifests"]),
}


def _resource(namespace: str, kind: str, name: str, spec: Message, *annotations: Message) -> Message:
    now = {1: int(time.time())}
    return {1: {1: namespace, 2: kind, 3: name, 4: "1", 6: "running", 7: now, 8: now, 11: list(annotations)}, 2: spec}


class TalosApi:
    def __init__(self, guest: "TalosGuest") -> None:
        self.guest = guest
        self.served: object = None
        self.server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])

    async def start(self) -> None:
        machine = {name: self._unary(method) for name, method in (api_machine.METHODS | api_etcd.METHODS).items()}
        machine["EtcdSnapshot"] = grpc.unary_stream_rpc_method_handler(self.snapshot)
        machine["Logs"] = grpc.unary_stream_rpc_method_handler(self.logs)
        machine["List"] = grpc.unary_stream_rpc_method_handler(self.list_files)
        machine["EtcdRecover"] = grpc.stream_unary_rpc_method_handler(self.recover)
        state = {
            "Get": self._unary(self.get, wrap=False),
            "List": grpc.unary_stream_rpc_method_handler(self.list_resources),
        }
        self.server.add_generic_rpc_handlers(
            [
                grpc.method_handlers_generic_handler("machine.MachineService", machine),
                grpc.method_handlers_generic_handler("cosi.resource.State", state),
            ]
        )
        credentials = grpc.dynamic_ssl_server_credentials(
            self._certificates(), self._certificates, require_client_authentication=True
        )
        self.server.add_secure_port(f"{self.guest.address}:50000", credentials)
        await self.server.start()

    def _certificates(self) -> Any:
        """At each handshake. None keeps them as they are."""
        identity = self.guest.identity
        if not identity or identity is self.served:
            return None
        self.served = identity
        return grpc.ssl_server_certificate_configuration([(identity[0].key, identity[0].certificate)], identity[1])

    async def stop(self) -> None:
        await self.server.stop(0.2)

    def _target(self, context: Any) -> "TalosGuest":
        """An endpoint passes a request on to the node that it names."""
        if not self.guest.admits(context.peer().split(":")[1], "tcp", 50000):
            raise RpcError(Code.UNAVAILABLE, f"dial tcp {self.guest.address}:50000: i/o timeout")
        metadata = dict(context.invocation_metadata())
        wanted = metadata.get("node") or metadata.get("nodes") or self.guest.address
        found = (guest for guest in self.guest.cluster.guests if wanted in (guest.address, guest.hostname))
        target = next((guest for guest in found if isinstance(guest, type(self.guest))), None)
        if not target:
            raise RpcError(Code.UNAVAILABLE, f"dial tcp {wanted}:50000: connect: no route to host")
        if target is not self.guest and not self.guest.config.controlplane:
            raise RpcError(Code.PERMISSION_DENIED, "no request forwarding")
        certificate = context.auth_context()["x509_pem_cert"][0]
        if pki.days_left(certificate) < self.guest.guests.days_ahead:
            raise RpcError(Code.UNAVAILABLE, "tls: expired certificate")
        if not pki.has_group(certificate, "os:admin"):
            raise RpcError(Code.PERMISSION_DENIED, "not authorized")
        return target

    def _unary(self, method: Method, *, wrap: bool = True) -> Any:
        async def handle(request: bytes, context: Any) -> bytes:
            try:
                target = self._target(context)
                answer = await method(target, Fields(request))
            except RpcError as error:
                await context.abort(error.code, str(error))
            return encode({1: {1: {1: target.address}, **answer}} if wrap else answer)

        return grpc.unary_unary_rpc_method_handler(handle)

    async def snapshot(self, request: bytes, context: Any) -> AsyncIterator[bytes]:
        try:
            async for message in api_etcd.snapshot(self._target(context), Fields(request)):
                yield encode(message)
        except RpcError as error:
            await context.abort(error.code, str(error))

    async def logs(self, request: bytes, context: Any) -> AsyncIterator[bytes]:
        try:
            target, asked = self._target(context), Fields(request)
            if asked.text(2) not in api_machine.service_states(target):
                raise RpcError(Code.UNKNOWN, f'log "{asked.text(2)}" was not registered')
        except RpcError as error:
            await context.abort(error.code, str(error))
        lines = [f"{asked.text(2)} starts on {target.hostname}", f"{asked.text(2)} is <b>up</b>"]
        for line in lines[-asked.numbers.get(5, 0) :]:
            yield encode({1: {1: target.address}, 2: f"{line}\n"})

    async def list_files(self, request: bytes, context: Any) -> AsyncIterator[bytes]:
        try:
            for entry in api_machine.list_files(self._target(context), Fields(request)):
                yield encode(entry)
        except RpcError as error:
            await context.abort(error.code, str(error))

    async def recover(self, pieces: AsyncIterator[bytes], context: Any) -> bytes:
        try:
            answer = await api_etcd.recover(self._target(context), pieces)
        except RpcError as error:
            await context.abort(error.code, str(error))
        return encode({1: answer})

    async def list_resources(self, request: bytes, context: Any) -> AsyncIterator[bytes]:
        wanted = Fields(request).text(2)
        if wanted == "ResourceDefinitions.meta.cosi.dev":
            for kind, (namespace, aliases) in DEFINITIONS.items():
                spec = encode(
                    {
                        1: kind,
                        2: kind.partition("s.")[0],
                        3: namespace,
                        4: aliases,
                        5: aliases,
                        7: int(kind == CONFIG_TYPE),
                    }
                )
                yield encode({1: _resource("meta", wanted, kind.lower(), {1: spec})})
        elif wanted == EXTENSION_TYPE:
            image = self._target(context).image
            layers = [{"name": name.partition("/")[2]} for name in image["extensions"]]
            layers += [{"name": "schematic", "extraInfo": image["extraInfo"]}] if "extraInfo" in image else []
            for number, layer in enumerate(layers):
                text = yamls.dump({"image": f"{number}.sqsh", "metadata": layer})
                yield encode({1: _resource("runtime", wanted, str(number), {2: text})})
        elif wanted == MANIFEST_TYPE:
            control = self._target(context).setup.control
            for item in bootstrap_manifests(control.proxy_image if control else None).values():
                yield encode(
                    {1: _resource("controlplane", wanted, f"10-{item['metadata']['name']}", {2: yamls.dump([item])})}
                )

    async def get(self, guest: "TalosGuest", request: Fields) -> Message:
        volumes, name = disks.volumes(guest), request.text(3)
        # AccessPolicy, in internal/app/resources/access.go.
        if request.text(1) not in ("runtime", "config") or request.text(2) not in (VOLUME_TYPE, CONFIG_TYPE):
            raise RpcError(Code.PERMISSION_DENIED, "the resource type or its namespace is not supported")
        if (request.text(1), request.text(2)) == ("runtime", VOLUME_TYPE) and name in volumes:
            status: Message = {1: READY} if volumes[name] else {1: FAILED, 3: "no disks matched selector for volume"}
            return {1: _resource("runtime", VOLUME_TYPE, name, {1: status})}
        if (request.text(1), request.text(2), name) != ("config", CONFIG_TYPE, "v1alpha1"):
            raise RpcError(Code.NOT_FOUND, "resource doesn't exist")
        # MachineConfigSpec, in api/resource/config/config.proto. Its YAML form was the documents themselves, and from
        # 1.12 is a string that holds them (pkg/machinery/resources/config/machine_config.go).
        text = guest.config.text
        if version_key(guest.image["version"]) < (1, 12):
            return {1: _resource("config", CONFIG_TYPE, name, {1: encode({1: text}), 2: text})}
        spec: Message = {1: encode({1: text}), 2: yamls.dump(text, default_style="|")}
        return {1: _resource("config", CONFIG_TYPE, name, spec, {1: "talos.dev/yaml-spec", 2: "1"})}
