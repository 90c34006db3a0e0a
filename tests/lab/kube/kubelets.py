"""Plays a cluster's kubelets: they register their nodes, and run or refuse the pods that the scheduler binds."""

import contextlib
import datetime
import time
from typing import TYPE_CHECKING

from ..common import Json, dig
from .control_plane import ApiError, ControlPlane

if TYPE_CHECKING:
    from ..talos.guest import Guest
    from .cluster import Cluster

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NO_NETWORK = "container runtime network not ready: NetworkPluginNotReady: cni plugin not initialized"
CILIUM_KINDS = {
    "CiliumLoadBalancerIPPool": ("ciliumloadbalancerippools", "v2"),
    "CiliumL2AnnouncementPolicy": ("ciliuml2announcementpolicies", "v2alpha1"),
}


def _ready(item: Json) -> Json:
    return next((condition for condition in dig(item, "status.conditions", []) if condition["type"] == "Ready"), {})


def _condition(status: str, message: str = "") -> Json:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"type": "Ready", "status": status, "message": message, "lastTransitionTime": now}


def _pod_path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _is_agent(pod: Json) -> bool:
    return bool(dig(pod, "metadata.labels.k8s-app") == "cilium")


def is_evictable(pod: Json) -> bool:
    owners = {owner["kind"] for owner in dig(pod, "metadata.ownerReferences", [])}
    return "DaemonSet" not in owners and dig(pod, "status.phase") not in ("Succeeded", "Failed")


class Kubelets:
    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        self.cluster, self.api = cluster, api
        self.registered: set[str] = set()
        self.first_seen: dict[str, float] = {}
        self.silent_since: dict[str, float] = {}
        self.defined_kinds = False

    def _refusal(self, pod: Json, *, networked: bool) -> str | None:
        """Why the pod would not run on a real Talos node."""
        containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
        if any("SYS_MODULE" in dig(container, "securityContext.capabilities.add", []) for container in containers):
            return "unable to apply caps: operation not permitted"
        env = {item["name"]: item.get("value") for item in containers[-1].get("env", [])}
        reaches_api = (env.get("KUBERNETES_SERVICE_HOST"), env.get("KUBERNETES_SERVICE_PORT")) == ("localhost", "7445")
        if (
            _is_agent(pod)
            and self.api.config.get("cluster.proxy.disabled")
            and not (reaches_api and env.get("KUBE_PROXY_REPLACEMENT") == "true")
        ):
            return "unable to contact the Kubernetes API: nothing implements its Service"
        return None if networked or pod["spec"].get("hostNetwork") else NO_NETWORK

    async def _run_pod(self, guest: "Guest", pod: Json, *, networked: bool) -> None:
        if "deletionTimestamp" in pod["metadata"]:
            await self.api.request("DELETE", _pod_path(pod), {"gracePeriodSeconds": 0}, node=guest.hostname)
            return
        age = time.monotonic() - self.first_seen.setdefault(pod["metadata"]["uid"] + guest.boot_id, time.monotonic())
        refusal = self._refusal(pod, networked=networked) or (
            None if age >= guest.delays.pod_start else "pulling the image"
        )
        wanted = _condition("False", refusal) if refusal else _condition("True")
        if (_ready(pod).get("status"), _ready(pod).get("message", "")) != (wanted["status"], wanted["message"]):
            status: Json = {"conditions": [wanted], **({} if refusal else {"phase": "Running"})}
            await self.api.request("PATCH", f"{_pod_path(pod)}/status", {"status": status}, node=guest.hostname)
        if not refusal and dig(pod, "metadata.labels.name") == "cilium-operator" and not self.defined_kinds:
            await self._define_cilium_kinds()

    async def _define_cilium_kinds(self) -> None:
        """Cilium's operator makes these, not its chart."""
        self.defined_kinds = True
        for kind, (plural, version) in CILIUM_KINDS.items():
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            spec = {
                "group": "cilium.io",
                "scope": "Cluster",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            }
            await self.api.request(
                "POST",
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                {"metadata": {"name": f"{plural}.cilium.io"}, "spec": spec},
            )

    async def _register(self, guest: "Guest") -> None:
        labels = {"kubernetes.io/hostname": guest.hostname, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        labels |= {f"extensions.talos.dev/{name.partition('/')[2]}": "v1" for name in guest.image["extensions"]}
        taints = list(guest.config.get("machine.kubelet.extraConfig.registerWithTaints", []))
        if guest.config.controlplane:
            labels |= {CONTROL_PLANE: "", **guest.config.get("machine.nodeLabels", {})}
            taints += (
                []
                if guest.config.get("cluster.allowSchedulingOnControlPlanes")
                else [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]
            )
        node = {"metadata": {"name": guest.hostname, "labels": labels}, "spec": {"taints": taints}}
        # On the control plane Talos itself labels the node, with more rights than a kubelet has.
        await self.api.request(
            "POST", "/api/v1/nodes", node, node=None if guest.config.controlplane else guest.hostname
        )

    async def _report(self, guest: "Guest", node: Json, *, networked: bool) -> None:
        wanted = _condition("True", "kubelet is posting ready status") if networked else _condition("False", NO_NETWORK)
        if _ready(node).get("status") == wanted["status"] and dig(node, "status.nodeInfo.bootID") == guest.boot_id:
            return
        room = {"cpu": str(guest.vm.cores), "memory": str(guest.vm.memory), "pods": "110"}
        info = {
            "bootID": guest.boot_id,
            "systemUUID": guest.vm.config["smbios1"].removeprefix("uuid="),
            "osImage": f"Talos (v{guest.image['version']})",
            "kubeletVersion": guest.config.get("machine.kubelet.image").rpartition(":")[2],
        }
        metadata = {"annotations": {"extensions.talos.dev/schematic": guest.image["schematic"] or None}}
        addresses = [{"type": "InternalIP", "address": guest.address}, {"type": "Hostname", "address": guest.hostname}]
        status = {
            "conditions": [wanted],
            "capacity": room,
            "allocatable": room,
            "nodeInfo": info,
            "addresses": addresses,
        }
        await self.api.request(
            "PATCH",
            f"/api/v1/nodes/{guest.hostname}/status",
            {"metadata": metadata, "status": status},
            node=guest.hostname,
        )

    async def _tend(self, guest: "Guest", node: Json | None, pods: list[Json]) -> None:
        # A kubelet registers once after it starts.
        if not node and guest.boot_id not in self.registered:
            await self._register(guest)
        self.registered.add(guest.boot_id)
        own = [pod for pod in pods if pod["spec"].get("nodeName") == guest.hostname]
        if any(_is_agent(pod) and _ready(pod).get("status") == "True" for pod in own):
            guest.disk["cni"] = True
        networked = self.api.config.get("cluster.network.cni.name", "flannel") == "flannel" or "cni" in guest.disk
        if node:
            await self._report(guest, node, networked=networked)
        for pod in own:
            with contextlib.suppress(ApiError):
                await self._run_pod(guest, pod, networked=networked)

    async def advance(self) -> None:
        nodes = {node["metadata"]["name"]: node for node in (await self.api.request("GET", "/api/v1/nodes"))["items"]}
        pods = (await self.api.request("GET", "/api/v1/pods"))["items"]
        for guest in list(self.cluster.guests):
            if self.cluster.reaches_api(guest):
                self.silent_since.pop(guest.hostname, None)
                await self._tend(guest, nodes.pop(guest.hostname, None), pods)
        for name, node in nodes.items():
            silence = time.monotonic() - self.silent_since.setdefault(name, time.monotonic())
            if silence > self.cluster.dc.delays.node_grace and _ready(node).get("status") != "Unknown":
                condition = _condition("Unknown", "Kubelet stopped posting node status.")
                await self.api.request("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": [condition]}})
