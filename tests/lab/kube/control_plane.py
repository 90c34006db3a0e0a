"""A real etcd, API server, controller manager and scheduler, started from a machine configuration."""

import asyncio
import base64
import contextlib
import ipaddress
import json
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from .. import pki
from ..common import Json, dying_with_parent, free_port, kubernetes_program
from ..talos.config import MachineConfig
from ..talos.manifests import bootstrap_manifests


class ApiError(Exception):
    pass


class ControlPlane:
    def __init__(self, folder: Path, config: MachineConfig) -> None:
        self.folder, self.config = folder, config
        self.version = config.get("cluster.apiServer.image").rpartition(":v")[2]
        self.authority = pki.Pair.from_config(config.get("cluster.ca"))
        self.port = free_port()
        self.processes: list[asyncio.subprocess.Process] = []
        self.names: set[str] = set()
        self.ready = False
        folder.mkdir(exist_ok=True)
        self.ca_file, _ = self.authority.save(folder / "ca")
        self.admin = pki.issue(self.authority, "lab", group="system:masters").save(folder / "admin")
        context = ssl.create_default_context(cafile=self.ca_file)
        context.load_cert_chain(*self.admin)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=context), timeout=aiohttp.ClientTimeout(total=20)
        )

    def certify(self, names: set[str]) -> None:
        """The API server reloads its certificate when the file changes."""
        endpoint = urlsplit(self.config.get("cluster.controlPlane.endpoint")).hostname
        names = names | self.names | {"127.0.0.1", "localhost", "kubernetes", endpoint}
        if names != self.names:
            self.names = names
            pair = pki.issue(self.authority, "kube-apiserver", names=sorted(names))
            (self.folder / "serving.new").write_bytes(pair.certificate + pair.key)
            (self.folder / "serving.new").replace(self.folder / "serving.pem")

    async def _spawn(self, program: str | Path, **flags: object) -> None:
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with (self.folder / f"{Path(program).name}.log").open("ab") as log:
            self.processes.append(
                await asyncio.create_subprocess_exec(
                    *dying_with_parent(program, *arguments), stdout=log, stderr=log, start_new_session=True
                )
            )

    async def start(self) -> None:
        folder, config, program = self.folder, self.config, kubernetes_program("kube-apiserver", self.version)
        if not program.exists():
            return
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        await self._spawn(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
            election_timeout=250,
            heartbeat_interval=50,
        )
        (folder / "accounts.key").write_bytes(base64.b64decode(config.get("cluster.serviceAccount.key")))
        services = ipaddress.ip_network(config.get("cluster.network.serviceSubnets")[0])
        plugins = [
            {"name": plugin["name"], "configuration": plugin["configuration"]}
            for plugin in config.get("cluster.apiServer.admissionControl", [])
        ]
        (folder / "admission.json").write_text(
            json.dumps(
                {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}
            )
        )
        await self._spawn(
            program,
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self.port,
            endpoint_reconciler_type="none",
            tls_cert_file=folder / "serving.pem",
            tls_private_key_file=folder / "serving.pem",
            client_ca_file=self.ca_file,
            service_account_key_file=folder / "accounts.key",
            service_account_signing_key_file=folder / "accounts.key",
            service_account_issuer=config.get("cluster.controlPlane.endpoint"),
            service_cluster_ip_range=services,
            authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction",
            admission_control_config_file=folder / "admission.json",
            # No container runs, so no webhook could answer, and nothing may be sent to a Service's address.
            disable_admission_plugins="ValidatingAdmissionWebhook,MutatingAdmissionWebhook",
            enable_aggregator_routing="true",
            allow_privileged="true",
        )
        while not self.ready:
            await asyncio.sleep(0.2)
            with contextlib.suppress(ApiError):
                await self.request("GET", "/readyz")
                self.ready = True
        access = {
            "clusters": [
                {
                    "name": "lab",
                    "cluster": {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": self.ca_file},
                }
            ],
            "users": [{"name": "lab", "user": {"client-certificate": self.admin[0], "client-key": self.admin[1]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        (folder / "kubeconfig").write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "lab", **access})
        )
        common = {"kubeconfig": folder / "kubeconfig", "leader_elect": "false", "secure_port": 0}
        await self._spawn(kubernetes_program("kube-scheduler", self.version), **common)
        await self._spawn(
            kubernetes_program("kube-controller-manager", self.version),
            controllers="daemonset,deployment,replicaset,statefulset,job,disruption,serviceaccount,nodelifecycle,podgc,garbagecollector,namespace,persistentvolume-binder,pv-protection,pvc-protection",
            # The kubelets' model marks silent nodes itself, at the lab's pace, so no leases are needed.
            node_monitor_grace_period="24h",
            kube_api_qps=200,
            **common,
        )
        for path, manifest in bootstrap_manifests(config).items():
            with contextlib.suppress(ApiError):
                await self.request("POST", path, manifest)

    async def stop(self) -> None:
        self.ready = False
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        await self.session.close()

    async def request(self, method: str, path: str, body: Json | None = None, *, node: str | None = None) -> Any:
        """With `node`, under that kubelet's identity, so that NodeRestriction applies. MERGE is a plain merge patch."""
        kinds = {"PATCH": "application/strategic-merge-patch+json", "MERGE": "application/merge-patch+json"}
        headers, method = {"Content-Type": kinds.get(method, "application/json")}, method.replace("MERGE", "PATCH")
        if node:
            headers |= {"Impersonate-User": f"system:node:{node}", "Impersonate-Group": "system:nodes"}
        try:
            async with self.session.request(
                method, f"https://127.0.0.1:{self.port}{path}", data=body and json.dumps(body), headers=headers
            ) as response:
                if not response.ok:
                    raise ApiError(await response.text())
                return await response.json() if response.content_type == "application/json" else None
        except (aiohttp.ClientError, TimeoutError, RuntimeError) as error:
            raise ApiError(str(error)) from error
