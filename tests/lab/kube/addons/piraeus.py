"""The Piraeus operator: a LinstorCluster's workloads, satellites that start only as their system needs them, and pools."""

import contextlib
import re
import time
from typing import TYPE_CHECKING

from ...common import Json, dig
from ..control_plane import ControlPlane
from ..objects import ApiError
from ..replicas import data_disk, store_at
from ..view import View, has_labels, is_ending, ready_condition, runs_image
from .controller import Provisioner
from .linstor import Node, Pool

if TYPE_CHECKING:
    from ...guest import Guest
    from ..cluster import Cluster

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
SATELLITE = {"app.kubernetes.io/component": "linstor-satellite"}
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


def _place(pool: Json) -> str:
    return str(dig(pool, "fileThinPool.directory") or pool["source"]["hostDevices"][0])


class Piraeus(Provisioner):
    driver = "linstor.csi.linbit.com"
    replicates = True

    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        super().__init__(cluster, api)
        # By boot and device. Talos grows a partition only as it boots.
        self.sizes: dict[tuple[str, str], int] = {}
        # When each host's satellite pod was last deleted.
        self.restarted: dict[str, float] = {}

    def _size(self, guest: "Guest", place: str) -> int:
        disk = data_disk(guest, place) if place.startswith("/dev/") else None
        size = disk.size if disk else 0
        return self.sizes.setdefault((guest.boot_id, place), size) if guest.immutable else size

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        """LVM's commands, in a pod with the satellite's image. The names are those of api/v1/storagepool.go."""
        container, node = pod["spec"]["containers"][0], self.cluster.linstor.nodes.get(guest.hostname)
        if not runs_image(pod, "piraeus-server") or "command" not in container:
            return None
        script, words = container["command"][2], container["command"][3:]
        script = re.sub(r"\$(\d)", lambda match: str(words[int(match[1])]), script).replace('"', "")
        found = re.search(r"^pvresize (\S+) &&.* lvextend -l \+100%FREE linstor_slipway/slipway\b", script)
        shared = {dig(volume, "hostPath.path") for volume in pod["spec"].get("volumes", [])}
        # The satellite takes its locks there (piraeusdatastore/piraeus-operator#728).
        if "/run/lock/lvm" not in shared:
            self.cluster.dc.referee.record(f"LVM ran on {guest.hostname} without the satellite's locks")
        if not found or "/dev" not in shared or not dig(container, "securityContext.privileged"):
            return f"the lab has no model of: {script}"
        if not node or not node.pool or store_at(guest, found[1])["id"] != node.pool.identity:
            return f"Failed to find physical volume {found[1]}."
        node.pool.size = self._size(guest, found[1])
        return None

    async def make(self, view: View, name: str, parameters: Json, node: str | None) -> bool:
        linstor = self.cluster.linstor
        return name in linstor.definitions or (
            parameters[f"{self.driver}/storagePool"] == "slipway"
            and linstor.spawn(name, int(parameters[f"{self.driver}/placementCount"]))
        )

    async def unmake(self, volume: Json) -> None:
        self.cluster.linstor.definitions.pop(volume["metadata"]["name"], None)

    def _register(self, guest: "Guest", pools: list[Json]) -> None:
        """reconcileStoragePools in internal/controller/linstorsatellite_controller.go makes a pool only where LINSTOR
        has none on record, never grows one, and deletes one that is no longer wanted once it is empty."""
        linstor = self.cluster.linstor
        node = linstor.nodes.setdefault(guest.hostname, Node())
        place = next((_place(pool) for pool in pools if _works(guest, pool)), None)
        store = store_at(guest, place) if place else None
        if place and store:
            size = self._size(guest, place)
            node.pool = node.pool or Pool(store["id"], size)
        if not pools and not any(guest.hostname in item.diskful for item in linstor.definitions.values()):
            node.pool = None
        if node.boot != guest.boot_id:
            linstor.restarted(guest.hostname)
        node.online, node.boot = True, guest.boot_id
        node.store = store if store and node.pool and node.pool.identity == store["id"] else None

    async def _sync_satellite(self, namespace: str, host: str, known: Json | None, pools: list[Json]) -> None:
        path, spec = f"{OBJECTS}/linstorsatellites", {"clusterRef": {"name": "linstorcluster"}, "storagePools": pools}
        if not known:
            body = {"apiVersion": "piraeus.io/v1", "kind": "LinstorSatellite", "metadata": {"name": host}, "spec": spec}
            known = dict(await self.api.request("POST", path, body))
        elif known["spec"].get("storagePools", []) != pools:
            await self.api.request("MERGE", f"{path}/{host}", {"spec": spec})
        pod = {"nodeName": host, "containers": [{"name": "linstor-satellite", "image": "piraeus-server"}]}
        await self.ensure_workload(
            namespace, "DaemonSet", f"linstor-satellite.{host}", known, pod=pod, labels=SATELLITE
        )
        node = self.cluster.linstor.nodes.get(host, Node())
        available = {"type": "Available", "status": str(node.online), "reason": "Lab", "message": ""}
        status = {
            "conditions": [available | {"lastTransitionTime": known["metadata"]["creationTimestamp"]}],
            "totalCapacityBytes": node.pool.size if node.pool else 0,
        }
        if known.get("status") != status:
            await self.api.request("MERGE", f"{path}/{host}/status", {"status": status})

    async def _sync_satellites(self, view: View, namespace: str) -> None:
        """Under the default deletion policy, Retain, LINSTOR keeps a node whose satellite is deleted."""
        known = {item["metadata"]["name"]: item for item in await self.items(f"{OBJECTS}/linstorsatellites")}
        configurations = await self.api.items(f"{OBJECTS}/linstorsatelliteconfigurations")
        guests = {guest.hostname: guest for guest in map(view.guest_of, view.running("linstor-csi-node"))}
        for pod in view.pods:
            if has_labels(pod, SATELLITE) and is_ending(pod) and pod["spec"]["nodeName"] in guests:
                self.restarted[pod["spec"]["nodeName"]] = time.monotonic()
        # A satellite's Java takes a while to start.
        guests = {host: guest for host, guest in guests.items() if time.monotonic() - self.restarted.get(host, 0) > 2}
        for host in self.cluster.linstor.nodes.keys() - guests.keys():
            self.cluster.linstor.nodes[host].online, self.cluster.linstor.nodes[host].store = False, None
        for host in known.keys() - view.nodes.keys():
            await self.api.request("DELETE", f"{OBJECTS}/linstorsatellites/{host}")
        for host in (known.keys() | guests.keys()) & view.nodes.keys():
            own = [
                item for item in configurations if has_labels(view.nodes[host], item["spec"].get("nodeSelector", {}))
            ]
            pools = [pool for item in own for pool in item["spec"].get("storagePools", [])]
            if host in guests and _starts(guests[host], own):
                self._register(guests[host], pools)
            await self._sync_satellite(namespace, host, known.get(host), pools)
        self.cluster.linstor.synchronise()

    async def _serve_api(self, view: View, namespace: str) -> None:
        """The Service of pkg/resources/cluster/controller/controller-service.yaml, and the pod behind it."""
        pod = next((pod for pod in view.running("linstor-controller") if not is_ending(pod)), None)
        handlers = {f"{pod['status']['podIP']}:3370": self.cluster.linstor.answer} if pod else {}
        if pod and handlers.keys() != self.api.egress.handlers.keys():
            metadata, ports = {"name": "linstor-controller"}, [{"name": "api", "port": 3370}]
            with contextlib.suppress(ApiError):
                service = {"metadata": metadata, "spec": {"ports": ports}}
                await self.api.request("POST", f"/api/v1/namespaces/{namespace}/services", service)
            target = {"kind": "Pod", "namespace": namespace, "name": pod["metadata"]["name"]}
            subsets = [{"addresses": [{"ip": pod["status"]["podIP"], "targetRef": target}], "ports": ports}]
            path = f"/api/v1/namespaces/{namespace}/endpoints/linstor-controller"
            await self.api.request("PUT", path, {"metadata": metadata, "subsets": subsets})
        self.api.egress.handlers = dict(handlers)

    async def _leave_dead_nodes(self, view: View) -> None:
        """Kubernetes does this once their toleration of a silent node has run out."""
        for pod in view.pods:
            silent = ready_condition(view.nodes.get(pod["spec"].get("nodeName"), {})).get("status") == "Unknown"
            if silent and any(
                runs_image(pod, name) for name in ("piraeus-operator", "linstor-controller", "linstor-csi-controller")
            ):
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
                await self.api.request("DELETE", path, {"gracePeriodSeconds": 0})

    async def advance(self, view: View) -> None:
        await self._leave_dead_nodes(view)
        operators = view.running("piraeus-operator")
        if not view.running("linstor-controller"):
            self.api.egress.handlers = {}
        for cluster in await self.items(f"{OBJECTS}/linstorclusters") if operators else ():
            finalizers = [] if is_ending(cluster) else ["piraeus.io/cluster-protection"]
            if cluster["metadata"].get("finalizers", []) != finalizers:
                await self.api.request(
                    "MERGE",
                    f"{OBJECTS}/linstorclusters/{cluster['metadata']['name']}",
                    {"metadata": {"finalizers": finalizers}},
                )
            if is_ending(cluster):
                for name in self.cluster.linstor.definitions:
                    self.cluster.replicas.volumes.pop(name, None)
                continue
            namespace = operators[0]["metadata"]["namespace"]
            await self.ensure_workload(namespace, "Deployment", "linstor-controller", cluster)
            await self.ensure_workload(namespace, "Deployment", "linstor-csi-controller", cluster)
            await self.ensure_workload(namespace, "DaemonSet", "linstor-csi-node", cluster, privileged=True)
            await self._sync_satellites(view, namespace)
            await self._serve_api(view, namespace)
            if view.running("linstor-csi-controller"):
                await self.provision(view)
