"""Longhorn: what it needs of a node, and its class and driver."""

import contextlib
from typing import TYPE_CHECKING

from ... import yamls
from ...common import Json, dig
from ..objects import ApiError
from ..view import View, has_labels, runs_image
from .controller import Provisioner
from .longhorn_volumes import NAMESPACE, OBJECTS, Volumes

if TYPE_CHECKING:
    from ...guest import Guest

MANAGER = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/longhorn-manager"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"


class Longhorn(Provisioner, Volumes):
    driver = "driver.longhorn.io"
    replicates = True

    async def _file(self, name: str, key: str) -> Json:
        config = await self.api.objects.read(f"/api/v1/namespaces/{NAMESPACE}/configmaps/{name}")
        return dict(yamls.load(config["data"][key]))

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        if not runs_image(pod, "longhorn-manager"):
            return None
        if "uninstall" in pod["spec"]["containers"][0].get("command", []):
            flags = {item["metadata"]["name"]: item.get("value") for item in await self.items(f"{OBJECTS}/settings")}
            if flags.get("deleting-confirmation-flag") != "true":
                return "cannot uninstall Longhorn because deleting-confirmation-flag is set to `false`"
            await self._uninstall()
        elif not guest.has_iscsi():
            return "failed to check environment, please make sure you have iscsiadm/open-iscsi installed on the host"
        return None

    async def _uninstall(self) -> None:
        for volume in await self.items(f"{OBJECTS}/volumes"):
            self.cluster.replicas.volumes.pop(volume["metadata"]["name"], None)
        with contextlib.suppress(ApiError):
            await self.api.request("DELETE", MANAGER)
        for path, items in (
            (f"{OBJECTS}/volumes", await self.items(f"{OBJECTS}/volumes")),
            (CLASSES, await self.items(CLASSES)),
        ):
            for item in items:
                if item.get("provisioner", self.driver) == self.driver:
                    await self.api.request("DELETE", f"{path}/{item['metadata']['name']}")

    async def make(self, view: View, name: str, parameters: Json, node: str | None) -> bool:
        return name in self.cluster.replicas.volumes or await self.add(view, name, int(parameters["numberOfReplicas"]))

    async def unmake(self, volume: Json) -> None:
        with contextlib.suppress(ApiError):
            await self.api.request("DELETE", f"{OBJECTS}/volumes/{volume['metadata']['name']}")

    async def _sync_volumes(self, view: View) -> None:
        volumes = {item["metadata"]["name"]: item for item in await self.items(f"{OBJECTS}/volumes")}
        replicas = await self.api.items(f"{OBJECTS}/replicas")
        await self.sync_nodes(view, await self._file("longhorn-default-setting", "default-setting.yaml"), replicas)
        self.erase_deleted(replicas)
        claims = await self.items("/api/v1/persistentvolumeclaims") if volumes else []
        detached = {
            claim["spec"].get("volumeName")
            for claim in claims
            if "lab/detached" in dig(claim, "metadata.annotations", {})
        }
        for name, volume in volumes.items():
            own = [replica for replica in replicas if replica["spec"]["volumeName"] == name]
            await self.sync_volume(view, volume, own, detached=name in detached)
        for replica in replicas:
            if replica["spec"]["volumeName"] not in volumes:
                await self.api.request("DELETE", f"{OBJECTS}/replicas/{replica['metadata']['name']}")
        await self.guard_last_replicas(view, replicas)

    async def _sync_class(self) -> None:
        wanted = await self._file("longhorn-storageclass", "storageclass.yaml")
        present = next((item for item in await self.items(CLASSES) if item["metadata"]["name"] == "longhorn"), None)
        if present and any(dig(present, key) != dig(wanted, key) for key in ("parameters", "metadata.annotations")):
            await self.api.request("DELETE", f"{CLASSES}/longhorn")
            present = None
        if not present:
            await self.api.request("POST", CLASSES, wanted)

    async def advance(self, view: View) -> None:
        if not any(has_labels(pod, {"app": "longhorn-manager"}) for pod in view.serving):
            return
        manager = await self.api.objects.read(MANAGER)
        await self._sync_volumes(view)
        await self._sync_class()
        await self.ensure_workload(NAMESPACE, "DaemonSet", "longhorn-csi-plugin", manager, privileged=True)
        if view.running("longhorn-csi-plugin"):
            await self.provision(view)
