"""The Piraeus operator: a LinstorCluster's workloads, satellites that start only as their system needs them, and pools."""

from typing import TYPE_CHECKING

from ...common import Json, dig
from ..view import View, has_labels, is_ending
from .controller import Provisioner

if TYPE_CHECKING:
    from ...guest import Guest

OBJECTS = "/apis/piraeus.io/v1"
# The satellite's parts that Talos cannot run, and its folders that are read-only there.
IMPOSSIBLE = {
    "drbd-shutdown-guard",
    "drbd-module-loader",
    "run-systemd-system",
    "run-drbd-shutdown-guard",
    "systemd-bus-socket",
    "lib-modules",
    "usr-src",
}
READ_ONLY = {"etc-lvm-backup", "etc-lvm-archive"}


def _starts(guest: "Guest", configurations: list[Json]) -> bool:
    parts = [
        part
        for item in configurations
        for key in ("initContainers", "volumes")
        for part in dig(item, f"spec.podTemplate.spec.{key}", [])
    ]
    deleted = {part["name"] for part in parts if part.get("$patch") == "delete"}
    moved = {part["name"] for part in parts if dig(part, "hostPath.path", "").startswith("/var/")}
    # Elsewhere it is the module loader that builds DRBD.
    return guest.has_drbd() and (
        deleted >= IMPOSSIBLE and moved >= READ_ONLY if guest.immutable else "drbd-module-loader" not in deleted
    )


def _works(guest: "Guest", pool: Json) -> bool:
    devices = dig(pool, "source.hostDevices", [])
    return dig(pool, "fileThinPool.directory", "").startswith("/var/") or (
        "lvmThinPool" in pool and bool(devices) and all(map(guest.has_thin_pool_device, devices))
    )


class Piraeus(Provisioner):
    driver = "linstor.csi.linbit.com"

    async def _satellites(self, view: View) -> dict[str, list[Json] | None]:
        """Each node's working pools, or None where the satellite does not start."""
        configurations, found = await self.items(f"{OBJECTS}/linstorsatelliteconfigurations"), {}
        for guest in map(view.guest_of, view.running("linstor-csi-node")):
            own = [
                item
                for item in configurations
                if has_labels(view.nodes[guest.hostname], item["spec"].get("nodeSelector", {}))
            ]
            pools = [pool for item in own for pool in item["spec"].get("storagePools", []) if _works(guest, pool)]
            found[guest.hostname] = pools if _starts(guest, own) else None
        return found

    async def make(self, view: View, name: str, parameters: Json, node: str | None) -> bool:
        pools = [pool["name"] for pools in (await self._satellites(view)).values() for pool in pools or []]
        return pools.count(parameters[f"{self.driver}/storagePool"]) >= int(parameters[f"{self.driver}/placementCount"])

    async def _report_satellites(self, view: View) -> None:
        known = {item["metadata"]["name"]: item for item in await self.items(f"{OBJECTS}/linstorsatellites")}
        satellites = await self._satellites(view)
        for name in satellites.keys() - known.keys():
            spec = {"clusterRef": {"name": "linstorcluster"}}
            await self.api.request(
                "POST",
                f"{OBJECTS}/linstorsatellites",
                {"apiVersion": "piraeus.io/v1", "kind": "LinstorSatellite", "metadata": {"name": name}, "spec": spec},
            )
        for name, item in known.items():
            status = str(satellites.get(name) is not None)
            if name not in view.nodes:
                await self.api.request("DELETE", f"{OBJECTS}/linstorsatellites/{name}")
            elif dig(item, "status.conditions", [{}])[0].get("status") != status:
                condition = {
                    "type": "Available",
                    "status": status,
                    "reason": "Lab",
                    "message": "",
                    "lastTransitionTime": item["metadata"]["creationTimestamp"],
                }
                await self.api.request(
                    "MERGE", f"{OBJECTS}/linstorsatellites/{name}/status", {"status": {"conditions": [condition]}}
                )

    async def advance(self, view: View) -> None:
        operators = view.running("piraeus-operator")
        for cluster in await self.items(f"{OBJECTS}/linstorclusters") if operators else ():
            finalizers = [] if is_ending(cluster) else ["piraeus.io/cluster-protection"]
            if cluster["metadata"].get("finalizers", []) != finalizers:
                await self.api.request(
                    "MERGE",
                    f"{OBJECTS}/linstorclusters/{cluster['metadata']['name']}",
                    {"metadata": {"finalizers": finalizers}},
                )
            if is_ending(cluster):
                continue
            namespace = operators[0]["metadata"]["namespace"]
            await self.ensure_workload(namespace, "Deployment", "linstor-controller", cluster)
            await self.ensure_workload(namespace, "Deployment", "linstor-csi-controller", cluster)
            await self.ensure_workload(namespace, "DaemonSet", "linstor-csi-node", cluster, privileged=True)
            await self._report_satellites(view)
            if view.running("linstor-csi-controller"):
                await self.provision(view)
