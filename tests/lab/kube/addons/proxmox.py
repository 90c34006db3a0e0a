"""The cloud controller and the CSI driver. They call the lab's Proxmox over TLS, with what their pods have mounted."""

import base64
import ssl
from typing import TYPE_CHECKING, Any

import aiohttp

from ... import yamls
from ...common import ADDON_AGENT, Json, dig
from ..control_plane import ControlPlane
from ..view import View, is_ready, runs_image
from .controller import Controller, Provisioner

if TYPE_CHECKING:
    from ...guest import Guest
    from ..cluster import Cluster

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
ZONE, REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
# Where Go looks for authorities, besides the image's own bundle.
TRUSTED_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")


class ProxmoxError(Exception):
    pass


async def _mounted_files(api: ControlPlane, pod: Json) -> dict[str, str]:
    files = {}
    sources = {volume["name"]: volume["secret"] for volume in pod["spec"]["volumes"] if "secret" in volume}
    for mount in (mount for container in pod["spec"]["containers"] for mount in container.get("volumeMounts", [])):
        if source := sources.get(mount["name"]):
            data = (
                await api.objects.read(
                    f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets/{source['secretName']}"
                )
            )["data"]
            for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                files[f"{mount['mountPath'].rstrip('/')}/{item['path']}"] = base64.b64decode(data[item["key"]]).decode()
    return files


async def call(api: ControlPlane, pod: Json, method: str, path: str, **parameters: object) -> tuple[Any, str]:
    """The answer's data, and the configured region."""
    files = await _mounted_files(api, pod)
    site = yamls.load(files["/etc/proxmox/config.yaml"])["clusters"][0]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name, text in files.items():
        if name.rpartition("/")[0] in TRUSTED_FOLDERS and text:
            context.load_verify_locations(cadata=text)
    headers = {"Authorization": f"PVEAPIToken={site['token_id']}={site['token_secret']}", "User-Agent": ADDON_AGENT}
    try:
        async with (
            aiohttp.ClientSession(headers=headers) as session,
            session.request(
                method, site["url"] + path, data=parameters or None, ssl=False if site.get("insecure") else context
            ) as response,
        ):
            if not response.ok:
                raise ProxmoxError(f"{response.status} {response.reason}")
            return (await response.json())["data"], site["region"]
    except aiohttp.ClientError as error:
        raise ProxmoxError(str(error)) from error


async def _startup_trouble(api: ControlPlane, pod: Json) -> str | None:
    try:
        await call(api, pod, "GET", "/version")
    except ProxmoxError as error:
        return f"failed to check proxmox cluster: {error}"
    return None


class CloudController(Controller):
    IMAGE = "proxmox-cloud-controller-manager"

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        return await _startup_trouble(self.api, pod) if runs_image(pod, self.IMAGE) and not is_ready(pod) else None

    async def _initialize(self, pod: Json, node: Json) -> None:
        name, taints = node["metadata"]["name"], node["spec"]["taints"]
        listing, region = await call(self.api, pod, "GET", "/cluster/resources?type=vm")
        for vm in (vm for vm in listing if vm.get("name", "").startswith(name)):
            config, _ = await call(self.api, pod, "GET", f"/nodes/{vm['node']}/qemu/{vm['vmid']}/config")
            if config["smbios1"] == f"uuid={dig(node, 'status.nodeInfo.systemUUID')}":
                spec = {
                    "providerID": f"proxmox://{region}/{vm['vmid']}",
                    "taints": [item for item in taints if item["key"] != UNINITIALIZED],
                }
                metadata = {
                    "resourceVersion": node["metadata"]["resourceVersion"],
                    "labels": {REGION: region, ZONE: vm["node"]},
                }
                await self.api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": metadata, "spec": spec})

    async def advance(self, view: View) -> None:
        for pod in view.running(self.IMAGE)[:1]:
            for name, node in view.nodes.items():
                tainted = any(taint["key"] == UNINITIALIZED for taint in node["spec"].get("taints", []))
                # It passes over a node whose kubelet lacks the flag.
                if tainted and name in view.guests and view.guests[name].setup.external_cloud:
                    try:
                        await self._initialize(pod, node)
                    except ProxmoxError:
                        continue


class ProxmoxCsi(Provisioner):
    driver = "csi.proxmox.sinextra.dev"

    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        super().__init__(cluster, api)
        self.pod: Json = {}
        self.paths: dict[str, str] = {}

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        if runs_image(pod, "proxmox-csi-node") and ZONE not in dig(
            view.nodes.get(guest.hostname), "metadata.labels", {}
        ):
            return "failed to get region or zone for the node"
        return (
            await _startup_trouble(self.api, pod)
            if runs_image(pod, "proxmox-csi-controller") and not is_ready(pod)
            else None
        )

    async def make(self, view: View, name: str, parameters: Json, node: str | None) -> bool:
        if node not in view.guests or view.guests[node].vm.config.get("scsihw") != "virtio-scsi-single":
            return False
        content = f"/nodes/{view.nodes[node]['metadata']['labels'][ZONE]}/storage/{parameters['storage']}/content"
        try:
            if name not in self.paths:
                await call(self.api, self.pod, "POST", content, vmid=9999, filename=f"vm-9999-{name}", size="1G")
        except ProxmoxError:
            return False
        self.paths[name] = f"{content}/vm-9999-{name}"
        return True

    async def unmake(self, volume: Json) -> None:
        if path := self.paths.pop(volume["metadata"]["name"], None):
            await call(self.api, self.pod, "DELETE", path)

    async def _publish_capacity(self) -> None:
        """The scheduler places a claim's pod only where the driver has said that there is room."""
        path = f"/apis/storage.k8s.io/v1/namespaces/{self.pod['metadata']['namespace']}/csistoragecapacities"
        published = {item["storageClassName"] for item in await self.items(path)}
        for kind in await self.items("/apis/storage.k8s.io/v1/storageclasses"):
            if kind["provisioner"] == self.driver and (name := kind["metadata"]["name"]) not in published:
                room = {"metadata": {"name": name}, "storageClassName": name, "nodeTopology": {}, "capacity": "1Ti"}
                await self.api.request("POST", path, room)

    async def advance(self, view: View) -> None:
        for self.pod in view.running("proxmox-csi-controller")[:1]:
            await self._publish_capacity()
            await self.provision(view)
