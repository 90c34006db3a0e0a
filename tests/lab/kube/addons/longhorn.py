"""Longhorn: what it needs of a node, its class and driver, and volumes that degrade while a replica is away."""

import contextlib
import time
from typing import TYPE_CHECKING

import yaml

from ...common import Json, dig
from ..control_plane import ApiError
from ..view import View, has_labels, runs_image
from .controller import Provisioner

if TYPE_CHECKING:
    from ...guest import Guest

NAMESPACE = "longhorn-system"
OBJECTS = f"/apis/longhorn.io/v1beta2/namespaces/{NAMESPACE}"
MANAGER = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/longhorn-manager"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"


class Longhorn(Provisioner):
    driver = "driver.longhorn.io"

    async def _file(self, name: str, key: str) -> Json:
        config = await self.api.request("GET", f"/api/v1/namespaces/{NAMESPACE}/configmaps/{name}")
        return dict(yaml.load(config["data"][key], yaml.CSafeLoader))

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
        self.cluster.replicas.clear()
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
        settings = await self._file("longhorn-default-setting", "default-setting.yaml")
        wanted = (
            {"node.longhorn.io/create-default-disk": "true"}
            if settings.get("create-default-disk-labeled-nodes")
            else {}
        )
        guests = (
            view.guest_of(pod)
            for pod in view.running("longhorn-manager")
            if has_labels(pod, {"app": "longhorn-manager"})
        )
        path = settings.get("default-data-path", "/var/lib/longhorn")
        holders = [
            guest.hostname
            for guest in guests
            if has_labels(view.nodes[guest.hostname], wanted) and guest.shares_folder(path)
        ]
        if len(holders) < int(parameters["numberOfReplicas"]):
            return False
        if name not in self.cluster.replicas:
            await self.api.request(
                "POST",
                f"{OBJECTS}/volumes",
                {"apiVersion": "longhorn.io/v1beta2", "kind": "Volume", "metadata": {"name": name}},
            )
            self.cluster.replicas[name] = dict.fromkeys(holders[: int(parameters["numberOfReplicas"])], 0.0)
        return True

    async def unmake(self, volume: Json) -> None:
        if self.cluster.replicas.pop(volume["metadata"]["name"], None):
            await self.api.request("DELETE", f"{OBJECTS}/volumes/{volume['metadata']['name']}")

    async def _report_volumes(self, view: View) -> None:
        for volume in await self.items(f"{OBJECTS}/volumes"):
            name = volume["metadata"]["name"]
            replicas = self.cluster.replicas.get(name, {})
            replicas |= {holder: time.monotonic() for holder in replicas if holder not in view.guests}
            state = "degraded" if self.cluster.stale_replicas(name) else "healthy"
            if dig(volume, "status.robustness") != state:
                await self.api.request("MERGE", f"{OBJECTS}/volumes/{name}/status", {"status": {"robustness": state}})

    async def _sync_class(self) -> None:
        wanted = await self._file("longhorn-storageclass", "storageclass.yaml")
        present = next((item for item in await self.items(CLASSES) if item["metadata"]["name"] == "longhorn"), None)
        if present and any(dig(present, key) != dig(wanted, key) for key in ("parameters", "metadata.annotations")):
            await self.api.request("DELETE", f"{CLASSES}/longhorn")
            present = None
        if not present:
            await self.api.request("POST", CLASSES, wanted)

    async def advance(self, view: View) -> None:
        if not any(has_labels(pod, {"app": "longhorn-manager"}) for pod in view.serving()):
            return
        manager = await self.api.request("GET", MANAGER)
        await self._report_volumes(view)
        await self._sync_class()
        await self.ensure_workload(NAMESPACE, "DaemonSet", "longhorn-csi-plugin", manager, privileged=True)
        if view.running("longhorn-csi-plugin"):
            await self.provision(view)
