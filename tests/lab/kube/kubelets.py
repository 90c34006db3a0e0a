"""Plays a cluster's kubelets, which register and report their nodes, and turns the add-ons' stand-ins."""

import asyncio
import contextlib
import time
from typing import TYPE_CHECKING

from ..common import Json, dig
from .addons.argocd import ArgoCd
from .addons.cilium import Cilium, is_agent
from .addons.controller import Controller
from .addons.flux import Flux
from .addons.gpus import GpuPlugins
from .addons.longhorn import Longhorn
from .addons.piraeus import Piraeus
from .addons.proxmox import UNINITIALIZED, CloudController, ProxmoxCsi
from .control_plane import ControlPlane
from .objects import ApiError
from .pods import NO_NETWORK, Pods, condition
from .shell import Process
from .trust import Trust
from .view import View, is_ready, ready_condition

if TYPE_CHECKING:
    from ..guest import Guest
    from .cluster import Cluster


class Kubelets:
    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        self.cluster, self.api = cluster, api
        self.silent_since: dict[str, float] = {}
        self.trust = Trust(cluster, api)
        processes: dict[str, Process] = {}
        self.cilium = Cilium(cluster, api, processes)
        self.controllers: list[Controller] = [self.cilium]
        self.controllers += [
            kind(cluster, api) for kind in (CloudController, ProxmoxCsi, Longhorn, Piraeus, ArgoCd, Flux, GpuPlugins)
        ]
        self.pods = Pods(api, self.controllers, processes)

    async def _register(self, guest: "Guest") -> None:
        labels = {"kubernetes.io/hostname": guest.hostname, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        labels |= guest.setup.labels
        taints = list(guest.setup.taints)
        if guest.setup.external_cloud:
            taints.append({"key": UNINITIALIZED, "value": "true", "effect": "NoSchedule"})
        node = {"metadata": {"name": guest.hostname, "labels": labels}, "spec": {"taints": taints}}
        # On the control plane the system itself labels the node, with more rights than a kubelet has.
        await self.api.request("POST", "/api/v1/nodes", node, node=None if guest.setup.controlplane else guest.hostname)

    async def _report(self, guest: "Guest", node: Json, *, networked: bool) -> None:
        wanted = condition("True", "kubelet is posting ready status") if networked else condition("False", NO_NETWORK)
        version = f"v{guest.setup.kubelet}"
        reported = (
            ready_condition(node).get("status"),
            dig(node, "status.nodeInfo.bootID"),
            dig(node, "status.nodeInfo.kubeletVersion"),
        )
        if reported == (wanted["status"], guest.boot_id, version):
            return
        room = {"cpu": str(guest.vm.cores), "memory": str(guest.vm.memory), "pods": "110"}
        info = {
            "bootID": guest.boot_id,
            "systemUUID": guest.vm.config["smbios1"].removeprefix("uuid="),
            "osImage": guest.os_image(),
            "kubeletVersion": version,
        }
        metadata = {"annotations": {"extensions.talos.dev/schematic": guest.image.get("schematic") or None}}
        addresses = [{"type": "InternalIP", "address": guest.address}, {"type": "Hostname", "address": guest.hostname}]
        addresses += [{"type": "InternalIP", "address": guest.setup.address6}] if guest.setup.address6 else []
        status = {
            "conditions": [wanted],
            "capacity": room,
            "allocatable": room,
            "nodeInfo": info,
            # As a kubelet sends them, since a merge would keep one address of each type.
            "addresses": [*addresses, {"$patch": "replace"}],
        }
        await self.api.request(
            "PATCH",
            f"/api/v1/nodes/{guest.hostname}/status",
            {"metadata": metadata, "status": status},
            node=guest.hostname,
        )

    async def _tend(self, view: View, guest: "Guest") -> None:
        node = view.nodes.get(guest.hostname)
        # A kubelet registers once after it starts.
        if not node and not guest.registered:
            await self._register(guest)
        guest.registered = True
        own = [pod for pod in view.pods if pod["spec"].get("nodeName") == guest.hostname]
        if any(is_agent(pod) and is_ready(pod) for pod in own):
            guest.disk["cni"] = True
        networked = self.api.setup.brings_network or "cni" in guest.disk
        if node:
            await self._report(guest, node, networked=networked)
        for pod in own:
            with contextlib.suppress(ApiError):
                await self.pods.tend(view, pod, guest, networked=networked)

    async def _tend_patiently(self, view: View, guest: "Guest") -> None:
        with contextlib.suppress(ApiError):
            await self._tend(view, guest)

    async def advance(self) -> None:
        nodes = {node["metadata"]["name"]: node for node in await self.api.items("/api/v1/nodes")}
        pods = await self.api.items("/api/v1/pods")
        running = [guest for guest in self.cluster.guests if guest.name not in guest.guests.without_kubelet]
        await self.trust.make_join_tokens()
        heard = [guest for guest in running if self.cluster.reaches_api(guest) and await self.trust.admits(guest)]
        view = View(nodes, pods, {guest.hostname: guest for guest in heard})
        await self.trust.judge_pods(view)
        await self.trust.renew_leases(view)
        self.silent_since = {name: since for name, since in self.silent_since.items() if name not in view.guests}
        # Side by side, as real kubelets are.
        await asyncio.gather(*(self._tend_patiently(view, guest) for guest in view.guests.values()))
        for name in nodes.keys() - view.guests.keys():
            silence = time.monotonic() - self.silent_since.setdefault(name, time.monotonic())
            if silence > self.cluster.dc.delays.node_grace and ready_condition(nodes[name]).get("status") != "Unknown":
                lost = condition("Unknown", "Kubelet stopped posting node status.")
                await self.api.request("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": [lost]}})
        for controller in self.controllers:
            with contextlib.suppress(ApiError):
                await controller.advance(view)
