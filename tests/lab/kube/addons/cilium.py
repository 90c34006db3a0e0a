"""Cilium: its agent's needs on Talos, its operator's kinds, and load balancer addresses that answer."""

import asyncio
import contextlib
import functools
import ipaddress
import os
from pathlib import Path
from typing import TYPE_CHECKING

from ... import yamls
from ...common import Json, dig
from ..control_plane import ControlPlane
from ..objects import ApiError
from ..shell import Process
from ..view import View, has_labels
from .announcements import Announcements
from .controller import Controller

if TYPE_CHECKING:
    from ...guest import Guest
    from ..cluster import Cluster

KINDS = {
    "CiliumLoadBalancerIPPool": ("ciliumloadbalancerippools", "v2"),
    "CiliumL2AnnouncementPolicy": ("ciliuml2announcementpolicies", "v2alpha1"),
}


# pkg/k8s/synced/crd.go: the operator defines these only while BGP is on.
BGP_KINDS = {
    f"CiliumBGP{name}": (f"ciliumbgp{name.lower()}s", "v2") for name in ("ClusterConfig", "PeerConfig", "Advertisement")
}


async def settings_of(api: ControlPlane) -> Json:
    with contextlib.suppress(ApiError):
        for item in await api.items(
            "/api/v1/namespaces/kube-system/configmaps?fieldSelector=metadata.name=cilium-config"
        ):
            return dict(item["data"])
    return {}


async def has_ipv6(api: ControlPlane) -> bool:
    return (await settings_of(api)).get("enable-ipv6") == "true"


def _definition(kind: str, plural: str, version: str) -> Json:
    """The real one, if the folder that LAB_CHARTS names has it as PLURAL.yaml."""
    if "LAB_CHARTS" in os.environ and (real := Path(os.environ["LAB_CHARTS"], f"{plural}.yaml")).exists():
        return dict(yamls.load(real.read_text()))
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": "cilium.io", "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": versions}
    return {"metadata": {"name": f"{plural}.cilium.io"}, "spec": spec}


def is_agent(pod: Json) -> bool:
    return has_labels(pod, {"k8s-app": "cilium"})


class Cilium(Controller):
    def __init__(self, cluster: "Cluster", api: ControlPlane, processes: dict[str, Process]) -> None:
        super().__init__(cluster, api)
        self.processes = processes
        self.defined_kinds: set[str] = set()
        self.listeners: dict[tuple[str, int], asyncio.Server] = {}
        self.answers: dict[tuple[str, int], tuple[Guest, str]] = {}

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        if is_agent(pod) and await has_ipv6(self.api) and ":" not in self.api.setup.pod_subnet:
            return "required IPv6 PodCIDR not available"
        if not is_agent(pod) or self.api.setup.proxy_image:
            return None
        env = {item["name"]: item.get("value") for item in pod["spec"]["containers"][0].get("env", [])}
        direct = guest.reaches_api_at(env.get("KUBERNETES_SERVICE_HOST"), env.get("KUBERNETES_SERVICE_PORT"))
        if direct and (await settings_of(self.api)).get("kube-proxy-replacement") == "true":
            return None
        return "unable to contact the Kubernetes API: nothing implements its Service"

    async def _define_kinds(self, settings: Json) -> None:
        kinds = KINDS | (BGP_KINDS if settings.get("enable-bgp-control-plane") == "true" else {})
        for kind in kinds.keys() - self.defined_kinds:
            self.defined_kinds.add(kind)
            with contextlib.suppress(ApiError):
                path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
                await self.api.request("POST", path, _definition(kind, *kinds[kind]))

    async def _assign(self, service: Json, taken: set[str]) -> None:
        blocks = [
            (ipaddress.ip_address(block["start"]), ipaddress.ip_address(block["stop"]))
            for pool in await self.items("/apis/cilium.io/v2/ciliumloadbalancerippools")
            for block in pool["spec"]["blocks"]
        ]
        ingress = []
        for family in service["spec"]["ipFamilies"]:
            offered = (
                str(start + number)
                for start, stop in blocks
                if f"IPv{start.version}" == family
                for number in range(int(stop) - int(start) + 1)
            )
            if address := next((text for text in offered if text not in taken), None):
                taken.add(address)
                ingress.append({"ip": address})
        if ingress:
            path = (
                f"/api/v1/namespaces/{service['metadata']['namespace']}/services/{service['metadata']['name']}/status"
            )
            await self.api.request("PATCH", path, {"status": {"loadBalancer": {"ingress": ingress}}})

    async def _answer(self, key: tuple[str, int], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, KeyError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            guest, page = self.answers[key]
            if guest.admits(writer.get_extra_info("peername")[0], "tcp", key[1], destination=key[0]):
                writer.write(f"HTTP/1.0 200 OK\r\n\r\n{page}".encode())
        writer.close()

    async def advance(self, view: View) -> None:
        if not any(has_labels(pod, {"name": "cilium-operator"}) for pod in view.serving):
            return
        settings = await settings_of(self.api)
        await self._define_kinds(settings)
        announced = Announcements(view, settings, self.items)
        services = [item for item in await self.items("/api/v1/services") if item["spec"]["type"] == "LoadBalancer"]
        addresses = [dig(item, "status.loadBalancer.ingress", [{}])[0].get("ip") for item in services]
        taken = {entry["ip"] for item in services for entry in dig(item, "status.loadBalancer.ingress", [])}
        answers = {}
        for service, address in zip(services, addresses, strict=True):
            if not address:
                await self._assign(service, taken)
                continue
            # The lab listens on IPv4's loopback alone.
            if not ipaddress.ip_address(address).is_loopback or not (
                await announced.by_layer2(service, address) or await announced.by_bgp(service, address)
            ):
                continue
            for pod in view.serving:
                pages = self.processes.get(pod["metadata"]["uid"], Process()).pages
                selected = pod["metadata"]["namespace"] == service["metadata"]["namespace"] and has_labels(
                    pod, service["spec"].get("selector", {})
                )
                for port in service["spec"]["ports"] if selected else ():
                    if port["targetPort"] in pages:
                        answers[address, port["port"]] = (view.guest_of(pod), pages[port["targetPort"]])
        self.answers = answers
        for key in self.listeners.keys() - self.answers.keys():
            self.listeners.pop(key).close()
        for key in self.answers.keys() - self.listeners.keys():
            self.listeners[key] = await asyncio.start_server(functools.partial(self._answer, key), *key)
