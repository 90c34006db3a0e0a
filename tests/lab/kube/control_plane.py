"""A real etcd, controller manager and scheduler, and a real API server for each version that the nodes are set to."""

import asyncio
import contextlib
import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp

from .. import pki
from ..common import Json, Program, free_port, kubernetes_program, version_key
from ..guest import ServerSetup
from .egress import Egress
from .etcd import Etcd
from .manifests import bootstrap_manifests
from .objects import ApiError, Objects

CONTROLLERS = """daemonset deployment replicaset statefulset job disruption serviceaccount nodelifecycle podgc garbagecollector
namespace persistentvolume-binder pv-protection pvc-protection clusterrole-aggregation"""


@dataclass
class Server:
    program: Program
    port: int = field(default_factory=free_port)
    ready: bool = False


class ControlPlane:
    def __init__(self, folder: Path, setup: ServerSetup) -> None:
        self.folder, self.setup = folder, setup
        self.served = b""
        self.etcd = Etcd(folder)
        self.egress = Egress()
        self.servers: dict[str, Server] = {}
        self.managers, self.managed_version = Program(folder), ""
        self.names: set[str] = set()
        folder.mkdir(exist_ok=True)
        self.published_roots = b""
        self.take_keys(setup)
        # The lab's own way in. A client certificate would be verified anew at each request.
        self.token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{self.token},lab,lab,system:masters\n")
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=pki.trusting_anyone()),
            timeout=aiohttp.ClientTimeout(total=20),
            headers={"Authorization": f"Bearer {self.token}", "Accept-Encoding": "identity"},
        )
        self.objects = Objects(lambda path: self.request("GET", path))
        self.publishes = setup.publishes_roots

    def ready_versions(self) -> list[str]:
        return sorted((version for version, server in self.servers.items() if server.ready), key=version_key)

    def _replace(self, name: str, content: bytes) -> None:
        """The API server reloads its certificate and its clients' authorities when their files change."""
        (self.folder / f"{name}.new").write_bytes(content)
        (self.folder / f"{name}.new").replace(self.folder / name)

    def take_keys(self, setup: ServerSetup) -> None:
        self.authority, self.client_roots, self.pod_roots = setup.authority, setup.client_roots, setup.pod_roots
        self._replace("clients.pem", self.client_roots)
        self.names = set()

    def serve(self, certificate_and_key: bytes) -> None:
        if certificate_and_key != self.served:
            self.served = certificate_and_key
            self._replace("serving.pem", certificate_and_key)

    def certify(self, names: set[str]) -> None:
        names = names | self.names | {"127.0.0.1", "localhost", "kubernetes"}
        if names != self.names:
            self.names = names
            pair = pki.issue(self.authority, "kube-apiserver", names=sorted(names))
            self.serve(pair.certificate + pair.key)

    async def _start_server(self, version: str, setup: ServerSetup) -> None:
        folder, program = self.folder, kubernetes_program("kube-apiserver", version)
        server = self.servers[version] = Server(Program(folder))
        if not program.exists():
            return
        (folder / "accounts.key").write_bytes(setup.account_key)
        (folder / "accounts.pub").write_bytes(setup.account_public_key)
        plugins = [{"name": plugin["name"], "configuration": plugin["configuration"]} for plugin in setup.admission]
        (folder / "admission.json").write_text(
            json.dumps(
                {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}
            )
        )
        (folder / "egress.json").write_text(json.dumps(await self.egress.open()))
        await server.program.start(
            program,
            etcd_servers=f"http://{self.etcd.address}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=server.port,
            endpoint_reconciler_type="none",
            tls_cert_file=folder / "serving.pem",
            tls_private_key_file=folder / "serving.pem",
            client_ca_file=folder / "clients.pem",
            token_auth_file=folder / "tokens.csv",
            service_account_key_file=folder / "accounts.pub",
            service_account_signing_key_file=folder / "accounts.key",
            service_account_issuer=setup.issuer,
            service_cluster_ip_range=setup.service_subnet,
            authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction",
            admission_control_config_file=folder / "admission.json",
            # No container runs, so no webhook could answer, and nothing may be sent to a Service's address.
            disable_admission_plugins="ValidatingAdmissionWebhook,MutatingAdmissionWebhook",
            egress_selector_config_file=folder / "egress.json",
            enable_aggregator_routing="true",
            allow_privileged="true",
            # These three only cost time here.
            watch_cache="false",
            enable_priority_and_fairness="false",
            profiling="false",
            runtime_config=setup.runtime_config,
        )

    def _roots_to_publish(self) -> bytes:
        return self.pod_roots if self.publishes else b""

    async def _start_managers(self, version: str) -> None:
        await self.managers.stop()
        cluster = {"server": f"https://127.0.0.1:{self.servers[version].port}", "insecure-skip-tls-verify": True}
        self.published_roots = self._roots_to_publish()
        self._replace("pods.pem", self.pod_roots)
        access = {
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        (self.folder / "kubeconfig").write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "lab", **access})
        )
        common = {"kubeconfig": self.folder / "kubeconfig", "leader_elect": "false", "secure_port": 0}
        await self.managers.start(kubernetes_program("kube-scheduler", version), **common)
        await self.managers.start(
            kubernetes_program("kube-controller-manager", version),
            controllers=",".join(CONTROLLERS.split() + ["root-ca-cert-publisher"] * bool(self.published_roots)),
            # The kubelets' model marks silent nodes itself, at the lab's pace, so no leases are needed.
            node_monitor_grace_period="24h",
            kube_api_qps=200,
            root_ca_file=self.folder / "pods.pem",
            **common,
        )
        for path, manifest in bootstrap_manifests(self.setup.proxy_image).items() if not self.managed_version else ():
            with contextlib.suppress(ApiError):
                await self.request("POST", path, manifest)
        self.managed_version = version

    async def converge(self, wanted: dict[str, ServerSetup]) -> None:
        for version in self.servers.keys() - wanted.keys():
            await self.servers.pop(version).program.stop()
        for version in wanted.keys() - self.servers.keys():
            await self._start_server(version, wanted[version])
        for server in (server for server in self.servers.values() if not server.ready):
            with contextlib.suppress(ApiError):
                await self.request("GET", "/readyz", server=server)
                server.ready = True
        ready = self.ready_versions()
        if ready and (ready[0] != self.managed_version or self.published_roots != self._roots_to_publish()):
            await self._start_managers(ready[0])

    async def stop(self) -> None:
        programs = [self.managers, *(server.program for server in self.servers.values()), self.etcd.program]
        self.servers.clear()
        self.egress.close()
        await asyncio.gather(*(program.stop() for program in programs), self.session.close())

    async def follow_changes(self) -> None:
        async for key in self.etcd.changed_keys():
            self.objects.note_key(key)

    async def items(self, path: str) -> list[Json]:
        return list((await self.objects.read(path))["items"])

    async def request(
        self, method: str, path: str, body: Json | None = None, *, node: str | None = None, server: Server | None = None
    ) -> Any:
        """With `node`, under that kubelet's identity, so that NodeRestriction applies. MERGE is a plain merge patch."""
        kinds = {"PATCH": "application/strategic-merge-patch+json", "MERGE": "application/merge-patch+json"}
        headers, method = {"Content-Type": kinds.get(method, "application/json")}, method.replace("MERGE", "PATCH")
        if node:
            headers |= {"Impersonate-User": f"system:node:{node}", "Impersonate-Group": "system:nodes"}
        try:
            url = f"https://127.0.0.1:{(server or self.servers[self.ready_versions()[0]]).port}{path}"
            async with self.session.request(method, url, data=body and json.dumps(body), headers=headers) as response:
                if not response.ok:
                    raise ApiError(await response.text())
                return await response.json() if response.content_type == "application/json" else None
        except (aiohttp.ClientError, TimeoutError, RuntimeError, IndexError) as error:
            raise ApiError(str(error)) from error
        finally:
            if method != "GET":
                self.objects.note_write(path)
