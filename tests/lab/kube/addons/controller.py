"""What the add-ons' stand-ins have in common."""

import contextlib
from typing import TYPE_CHECKING

from ...common import Json, dig
from ..control_plane import ControlPlane
from ..objects import ApiError
from ..replicas import Replicated
from ..view import View

if TYPE_CHECKING:
    from ...guest import Guest
    from ..cluster import Cluster


class Controller:
    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        self.cluster, self.api = cluster, api

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        """Why the pod's program would exit on that node."""
        return None

    async def advance(self, view: View) -> None:
        pass

    async def items(self, path: str) -> list[Json]:
        """None while the kind is unknown."""
        with contextlib.suppress(ApiError):
            return await self.api.items(path)
        return []

    async def ensure_workload(
        self,
        namespace: str,
        kind: str,
        name: str,
        owner: Json,
        *,
        privileged: bool = False,
        pod: Json | None = None,
        labels: Json | None = None,
    ) -> None:
        path = f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s"
        reference = {key: owner.get(key) or owner["metadata"][key] for key in ("apiVersion", "kind", "name", "uid")}
        if known := next((item for item in await self.items(path) if item["metadata"]["name"] == name), None):
            # An operator applies the owner each time (reconcileAppliedResource in Piraeus's). Left with an earlier one
            # of that name, the workload would go to the garbage collector, up to a minute later.
            if known["metadata"].get("ownerReferences") != [reference]:
                await self.api.request("MERGE", f"{path}/{name}", {"metadata": {"ownerReferences": [reference]}})
            return
        container = {"name": "main", "image": name, "securityContext": {"privileged": privileged}}
        template = {"metadata": {"labels": {"app": name, **(labels or {})}}, "spec": pod or {"containers": [container]}}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        await self.api.request("POST", path, {"metadata": {"name": name, "ownerReferences": [reference]}, "spec": spec})


class Provisioner(Controller):
    """A CSI driver's controller. Kubernetes itself binds the volumes that it makes."""

    driver: str
    replicates = False

    async def make(self, view: View, name: str, parameters: Json, node: str | None) -> bool:
        raise NotImplementedError

    async def unmake(self, volume: Json) -> None:
        pass

    async def provision(self, view: View) -> None:
        volumes = [
            item
            for item in await self.items("/api/v1/persistentvolumes")
            if dig(item, "spec.csi.driver") == self.driver
        ]
        for volume in volumes:
            if (dig(volume, "status.phase"), volume["spec"]["persistentVolumeReclaimPolicy"]) == ("Released", "Delete"):
                self.cluster.replicas.volumes.pop(volume["metadata"]["name"], None)
                await self.unmake(volume)
                await self.api.request("DELETE", f"/api/v1/persistentvolumes/{volume['metadata']['name']}")
        for claim in await self.items("/api/v1/persistentvolumeclaims"):
            name, notes = f"pvc-{claim['metadata']['uid']}", dig(claim, "metadata.annotations", {})
            made = claim["spec"].get("volumeName") or any(item["metadata"]["name"] == name for item in volumes)
            if made or notes.get("volume.kubernetes.io/storage-provisioner") != self.driver:
                continue
            kind = await self.api.request(
                "GET", f"/apis/storage.k8s.io/v1/storageclasses/{claim['spec']['storageClassName']}"
            )
            if not await self.make(view, name, kind["parameters"], notes.get("volume.kubernetes.io/selected-node")):
                continue
            if self.replicates:
                self.cluster.replicas.volumes[name] = Replicated("{namespace}/{name}".format_map(claim["metadata"]))
            spec = {
                "capacity": claim["spec"]["resources"]["requests"],
                "accessModes": claim["spec"]["accessModes"],
                "storageClassName": kind["metadata"]["name"],
                "persistentVolumeReclaimPolicy": kind["reclaimPolicy"],
                "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
                "csi": {"driver": self.driver, "volumeHandle": name},
            }
            metadata = {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": self.driver}}
            await self.api.request("POST", "/api/v1/persistentvolumes", {"metadata": metadata, "spec": spec})
