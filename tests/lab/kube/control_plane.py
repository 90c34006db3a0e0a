"""A running cluster's real controller manager and scheduler, and the lab's own way to its API servers."""

import asyncio
import contextlib
import json
from pathlib import Path
from typing import Any

import aiohttp

from .. import pki
from ..common import Json, Program, kubernetes_program
from ..guest import ServerSetup
from .api_servers import ApiServers, Server, settings_of
from .egress import Egress
from .manifests import bootstrap_manifests
from .objects import ApiError, Objects

CONTROLLERS = """daemonset deployment replicaset statefulset job disruption serviceaccount nodelifecycle podgc garbagecollector
namespace persistentvolume-binder pv-protection pvc-protection clusterrole-aggregation"""


class ControlPlane:
    def __init__(self, folder: Path, setup: ServerSetup, servers: ApiServers) -> None:
        self.folder, self.setup, self.servers = folder, setup, servers
        self.etcd = servers.etcd
        self.egress = Egress(servers.egress_name)
        self.managers, self.managed_version = Program(folder), ""
        self.names: set[str] = set()
        folder.mkdir(exist_ok=True)
        self.published_roots = b""
        self.take_keys(setup)
        # One that ran before stands for a restarted one, unless it would start differently now.
        for version, server in list(servers.by_version.items()):
            server.ready = False
            if server.settings != settings_of(version, setup):
                servers.stop(version)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=pki.trusting_anyone()),
            timeout=aiohttp.ClientTimeout(total=20),
            headers={"Authorization": f"Bearer {servers.token}", "Accept-Encoding": "identity"},
        )
        self.objects = Objects(lambda path: self.request("GET", path))
        self.publishes = setup.publishes_roots

    def take_keys(self, setup: ServerSetup) -> None:
        self.authority, self.client_roots, self.pod_roots = setup.authority, setup.client_roots, setup.pod_roots
        self.servers.accept(self.client_roots)
        self.names = set()

    def certify(self, names: set[str]) -> None:
        names = names | self.names | {"127.0.0.1", "localhost", "kubernetes"}
        if names != self.names:
            self.names = names
            pair = pki.issue(self.authority, "kube-apiserver", names=sorted(names))
            self.servers.serve(pair.certificate + pair.key)

    def _roots_to_publish(self) -> bytes:
        return self.pod_roots if self.publishes else b""

    async def _start_managers(self, version: str) -> None:
        await self.managers.stop()
        cluster = {
            "server": f"https://127.0.0.1:{self.servers.by_version[version].port}",
            "insecure-skip-tls-verify": True,
        }
        self.published_roots = self._roots_to_publish()
        (self.folder / "pods.pem").write_bytes(self.pod_roots)
        access = {
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": self.servers.token}}],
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

    async def converge_servers(self, wanted: dict[str, ServerSetup]) -> None:
        for version in self.servers.by_version.keys() - wanted.keys():
            self.servers.stop(version)
        for version in wanted.keys() - self.servers.by_version.keys():
            self.servers.start(version, wanted[version])
        for server in [server for server in self.servers.by_version.values() if not server.ready]:
            with contextlib.suppress(ApiError):
                await self.request("GET", "/readyz", server=server)
                server.ready = True

    async def converge_managers(self) -> None:
        ready = self.servers.ready_versions()
        if ready and (ready[0] != self.managed_version or self.published_roots != self._roots_to_publish()):
            await self._start_managers(ready[0])

    async def stop(self) -> None:
        """All but the API servers and etcd."""
        self.egress.close()
        await asyncio.gather(self.managers.stop(), self.session.close())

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
            url = (
                f"https://127.0.0.1:{(server or self.servers.by_version[self.servers.ready_versions()[0]]).port}{path}"
            )
            async with self.session.request(method, url, data=body and json.dumps(body), headers=headers) as response:
                if not response.ok:
                    raise ApiError(await response.text())
                return await response.json() if response.content_type == "application/json" else None
        except (aiohttp.ClientError, TimeoutError, RuntimeError, IndexError) as error:
            raise ApiError(str(error)) from error
        finally:
            if method != "GET":
                self.objects.note_write(path)
