"""Longhorn's nodes, volumes and replicas, after the controllers of longhorn-manager. Its objects are its whole memory.

A volume counts as written to and attached from the start, unless its claim has the annotation lab/detached."""

import datetime
import time
import uuid

from ...common import Json, dig
from ..replicas import store_at
from ..view import View, has_labels
from .controller import Controller

NAMESPACE = "longhorn-system"
OBJECTS = f"/apis/longhorn.io/v1beta2/namespaces/{NAMESPACE}"
BUDGETS = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets"
INSTANCE_MANAGER = {"longhorn.io/component": "instance-manager", "longhorn.io/instance-manager-type": "aio"}


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _is_healthy(replica: Json) -> bool:
    return bool(replica["spec"]["healthyAt"] and not replica["spec"]["failedAt"])


def _host(replica: Json) -> str:
    return str(replica["spec"]["nodeID"])


def _spread(view: View, candidates: list[str], holders: list[str]) -> list[str]:
    """getDiskCandidates in replica_scheduler.go prefers a zone that has no replica yet."""
    zones = {name: node["metadata"]["labels"].get("topology.kubernetes.io/zone") for name, node in view.nodes.items()}
    rank: dict[str, int] = {}
    for host in candidates:
        rank[host] = sum(zones.get(other) == zones[host] for other in [*holders, *rank])
    return sorted(candidates, key=rank.__getitem__)


class Volumes(Controller):
    nodes: dict[str, Json]
    # By host, for each node that is up and whose disk is the one on record.
    stores: dict[str, Json]

    async def _create(self, kind: str, name: str, spec: Json) -> Json:
        body = {"apiVersion": "longhorn.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec}
        return dict(await self.api.request("POST", f"{OBJECTS}/{kind.lower()}s", body))

    async def _set(self, item: Json, part: str, values: Json) -> None:
        if any(item.get(part, {}).get(key) != value for key, value in values.items()):
            path = f"{OBJECTS}/{item['kind'].lower()}s/{item['metadata']['name']}{'/status' * (part == 'status')}"
            item |= await self.api.request("MERGE", path, {part: values})

    async def sync_nodes(self, view: View, settings: Json, replicas: list[Json]) -> None:
        """controller/kubernetes_node_controller.go makes the default disk, and node_controller.go checks its UUID."""
        self.nodes = {item["metadata"]["name"]: item for item in await self.items(f"{OBJECTS}/nodes")}
        self.stores = {}
        pods = (pod for pod in view.running("longhorn-manager") if has_labels(pod, {"app": "longhorn-manager"}))
        managed = {pod["spec"]["nodeName"] for pod in pods} & view.nodes.keys()
        label = {"node.longhorn.io/create-default-disk": "true"}
        for host in managed - self.nodes.keys():
            self.nodes[host] = await self._create("Node", host, {"allowScheduling": True, "evictionRequested": False})
        for host, node in self.nodes.items():
            reason = "" if host in managed else "KubernetesNodeNotReady" if host in view.nodes else "KubernetesNodeGone"
            wanted = not settings.get("create-default-disk-labeled-nodes") or has_labels(
                view.nodes.get(host, {"metadata": {}}), label
            )
            status = dict(dig(node, "status.diskStatus.default-disk", {}))
            if not reason and wanted and not node["spec"].get("disks"):
                # The real one is named after its file system, so it inherits no status.
                status = {}
                disk = {"path": settings.get("default-data-path", "/var/lib/longhorn"), "allowScheduling": True}
                await self._set(node, "spec", {"disks": {"default-disk": disk}})
            path = dig(node, "spec.disks.default-disk.path")
            if path and not reason and view.guests[host].shares_folder("/var/lib/longhorn"):
                store = store_at(view.guests[host], path)
                same = status.setdefault("diskUUID", store["id"]) == store["id"]
                status["conditions"] = [
                    {"type": "Ready", "status": str(same), "reason": "" if same else "DiskFilesystemChanged"}
                ]
                self.stores |= {host: store} if same else {}
            status["storageScheduled"] = sum(_host(replica) == host for replica in replicas)
            ready = {"type": "Ready", "status": str(not reason), "reason": reason}
            await self._set(
                node, "status", {"conditions": [ready], "diskStatus": {"default-disk": status} if path else None}
            )

    def candidates(self, view: View, own: list[Json], spec: Json) -> list[str]:
        """scheduler/replica_scheduler.go: never a cordoned node, nor two replicas on one, and only with its tags."""
        return sorted(
            host
            for host in self.stores.keys() - set(map(_host, own))
            if self.nodes[host]["spec"]["allowScheduling"]
            and dig(self.nodes[host], "spec.disks.default-disk.allowScheduling")
            and not view.nodes[host]["spec"].get("unschedulable")
            and set(spec.get("nodeSelector", [])) <= set(self.nodes[host]["spec"].get("tags", []))
            and not (own and spec.get("dataLocality") == "strict-local")
        )

    async def _add_replica(self, view: View, volume: str, host: str, *, whole: bool) -> Json:
        since = _now() if whole else ""
        spec = {"volumeName": volume, "nodeID": host, "healthyAt": since, "lastHealthyAt": since, "failedAt": ""}
        self.stores[host]["volumes"] += [volume] * whole
        lab = {"boot": view.guests[host].boot_id, "began": time.monotonic()}
        return await self._create("Replica", f"{volume}-r-{uuid.uuid4().hex[:8]}", spec | {"lab": lab})

    async def add(self, view: View, name: str, count: int) -> bool:
        hosts = _spread(view, self.candidates(view, [], {}), [])[:count]
        if len(hosts) == count:
            await self._create("Volume", name, {"numberOfReplicas": count, "offlineRebuilding": "ignored"})
            for host in hosts:
                await self._add_replica(view, name, host, whole=True)
        return len(hosts) == count

    async def _tend_replica(self, view: View, replica: Json, own: list[Json]) -> None:
        """Of an attached volume: it fails when its node goes, and is rebuilt, or salvaged if it was the last."""
        spec, store = replica["spec"], self.stores.get(_host(replica))
        boot = view.guests[_host(replica)].boot_id if store else None
        source = any(_is_healthy(other) and _host(other) in self.stores for other in own)
        lab = {"boot": boot, "began": time.monotonic()}
        if not spec["failedAt"] and boot != spec["lab"]["boot"]:
            await self._set(replica, "spec", {"failedAt": _now()})
        elif spec["failedAt"] and store and source:
            await self._set(replica, "spec", {"failedAt": "", "healthyAt": "", "lab": lab})
        elif spec["failedAt"] and store and spec["volumeName"] in store["volumes"]:
            await self._set(replica, "spec", {"failedAt": "", "healthyAt": _now(), "lab": lab})
        elif (
            store
            and source
            and not spec["healthyAt"]
            and lab["began"] - spec["lab"]["began"] > max(self.cluster.dc.delays.rebuild, 1)
        ):
            store["volumes"].append(spec["volumeName"])
            await self._set(replica, "spec", {"healthyAt": _now(), "lastHealthyAt": _now()})

    async def sync_volume(self, view: View, volume: Json, own: list[Json], *, detached: bool) -> None:
        """controller/volume_controller.go, and the eviction and rebuilding controllers, which attach a volume."""
        name, wanted = volume["metadata"]["name"], volume["spec"]["numberOfReplicas"]
        staying = [replica for replica in own if not dig(self.nodes.get(_host(replica), {}), "spec.evictionRequested")]
        evicted = [replica for replica in own if replica not in staying and _host(replica) in self.stores]
        room, short = self.candidates(view, own, volume["spec"]), sum(map(_is_healthy, staying)) < wanted
        busy = any(not replica["spec"]["healthyAt"] for replica in own)
        attached = (
            not detached or busy or (evicted and room) or (short and volume["spec"]["offlineRebuilding"] == "enabled")
        )
        for replica in own:
            if attached:
                await self._tend_replica(view, replica, own)
            elif _host(replica) in self.stores:
                await self._set(
                    replica, "spec", {"lab": replica["spec"]["lab"] | {"boot": view.guests[_host(replica)].boot_id}}
                )
        healthy = [replica for replica in own if _is_healthy(replica)]
        if attached and healthy and room and len(staying) < wanted:
            own.append(await self._add_replica(view, name, _spread(view, room, list(map(_host, own)))[0], whole=False))
        for replica in evicted if not short else ():
            await self.api.request("DELETE", f"{OBJECTS}/replicas/{replica['metadata']['name']}")
        robustness = (
            "unknown"
            if not attached
            else "faulted"
            if not healthy
            else "degraded"
            if len(healthy) < wanted
            else "healthy"
        )
        await self._set(volume, "status", {"state": "attached" if attached else "detached", "robustness": robustness})
        if known := self.cluster.replicas.volumes.get(name):
            known.hosts = set(map(_host, own))
            known.stale = known.hosts - {_host(replica) for replica in healthy if _host(replica) in self.stores}

    def erase_deleted(self, replicas: list[Json]) -> None:
        for host, store in self.stores.items():
            kept = {replica["spec"]["volumeName"] for replica in replicas if _host(replica) == host}
            store["volumes"] = sorted(kept & set(store["volumes"]))

    async def guard_last_replicas(self, view: View, replicas: list[Json]) -> None:
        """controller/instance_manager_controller.go, under the default policy block-if-contains-last-replica."""
        budgets = {item["metadata"]["name"] for item in await self.items(BUDGETS)}
        open_hosts = {host for host in self.stores if not view.nodes[host]["spec"].get("unschedulable")}
        safe = {
            replica["spec"]["volumeName"]
            for replica in replicas
            if _is_healthy(replica) and _host(replica) in open_hosts
        }
        for host, node in self.nodes.items():
            name, labels = f"instance-manager-{host}", INSTANCE_MANAGER | {"longhorn.io/node": host}
            held = {replica["spec"]["volumeName"] for replica in replicas if _host(replica) == host}
            if held and host in open_hosts and not any(pod["metadata"]["name"] == name for pod in view.pods):
                owner = {key: node.get(key) or node["metadata"][key] for key in ("apiVersion", "kind", "name", "uid")}
                metadata = {"name": name, "labels": labels, "ownerReferences": [owner | {"controller": True}]}
                spec = {"nodeName": host, "containers": [{"name": "main", "image": "longhorn-instance-manager"}]}
                await self.api.request(
                    "POST", f"/api/v1/namespaces/{NAMESPACE}/pods", {"metadata": metadata, "spec": spec}
                )
            if held and host in open_hosts and name not in budgets:
                budget = {"minAvailable": 1, "selector": {"matchLabels": labels}}
                await self.api.request("POST", BUDGETS, {"metadata": {"name": name}, "spec": budget})
            elif name in budgets and host not in open_hosts and (held <= safe or host not in view.guests):
                await self.api.request("DELETE", f"{BUDGETS}/{name}")
