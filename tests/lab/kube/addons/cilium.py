"""Cilium: its agent's needs on Talos, its operator's kinds, and load balancer addresses that answer."""

import asyncio
import contextlib
import functools
import ipaddress
from typing import TYPE_CHECKING

from ...common import Json, dig
from ..control_plane import ApiError, ControlPlane
from ..shell import Process
from ..view import View, has_labels
from .controller import Controller

if TYPE_CHECKING:
    from ...guest import Guest
    from ..cluster import Cluster

KINDS = {
    "CiliumLoadBalancerIPPool": ("ciliumloadbalancerippools", "v2"),
    "CiliumL2AnnouncementPolicy": ("ciliuml2announcementpolicies", "v2alpha1"),
}


def is_agent(pod: Json) -> bool:
    return has_labels(pod, {"k8s-app": "cilium"})


class Cilium(Controller):
    def __init__(self, cluster: "Cluster", api: ControlPlane, processes: dict[str, Process]) -> None:
        super().__init__(cluster, api)
        self.processes = processes
        self.defined_kinds = False
        self.listeners: dict[tuple[str, int], asyncio.Server] = {}
        self.answers: dict[tuple[str, int], tuple[Guest, str]] = {}

    async def _settings(self) -> Json:
        with contextlib.suppress(ApiError):
            return dict(
                (await self.api.request("GET", "/api/v1/namespaces/kube-system/configmaps/cilium-config"))["data"]
            )
        return {}

    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        if not is_agent(pod) or self.api.setup.proxy_image:
            return None
        env = {item["name"]: item.get("value") for item in pod["spec"]["containers"][0].get("env", [])}
        direct = guest.reaches_api_at(env.get("KUBERNETES_SERVICE_HOST"), env.get("KUBERNETES_SERVICE_PORT"))
        if direct and (await self._settings()).get("kube-proxy-replacement") == "true":
            return None
        return "unable to contact the Kubernetes API: nothing implements its Service"

    async def _define_kinds(self) -> None:
        self.defined_kinds = True
        for kind, (plural, version) in KINDS.items():
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
            spec = {
                "group": "cilium.io",
                "scope": "Cluster",
                "names": {"kind": kind, "plural": plural},
                "versions": versions,
            }
            definition = {"metadata": {"name": f"{plural}.cilium.io"}, "spec": spec}
            with contextlib.suppress(ApiError):
                await self.api.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)

    async def _assign(self, service: Json, taken: set[str]) -> None:
        blocks = [
            block
            for pool in await self.items("/apis/cilium.io/v2/ciliumloadbalancerippools")
            for block in pool["spec"]["blocks"]
        ]
        numbers = (
            number
            for block in blocks
            for number in range(int(ipaddress.ip_address(block["start"])), int(ipaddress.ip_address(block["stop"])) + 1)
        )
        if address := next((text for text in map(str, map(ipaddress.ip_address, numbers)) if text not in taken), None):
            taken.add(address)
            path = (
                f"/api/v1/namespaces/{service['metadata']['namespace']}/services/{service['metadata']['name']}/status"
            )
            await self.api.request("PATCH", path, {"status": {"loadBalancer": {"ingress": [{"ip": address}]}}})

    async def _answer(self, key: tuple[str, int], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, KeyError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            guest, page = self.answers[key]
            if guest.admits(writer.get_extra_info("peername")[0], "tcp", key[1], destination=key[0]):
                writer.write(f"HTTP/1.0 200 OK\r\n\r\n{page}".encode())
        writer.close()

    async def _announces(self) -> bool:
        policies = await self.items("/apis/cilium.io/v2alpha1/ciliuml2announcementpolicies")
        enabled = (await self._settings()).get("enable-l2-announcements") == "true"
        return enabled and any(policy["spec"].get("loadBalancerIPs") for policy in policies)

    async def advance(self, view: View) -> None:
        if not any(has_labels(pod, {"name": "cilium-operator"}) for pod in view.serving()):
            return
        if not self.defined_kinds:
            await self._define_kinds()
        services = [item for item in await self.items("/api/v1/services") if item["spec"]["type"] == "LoadBalancer"]
        addresses = [dig(item, "status.loadBalancer.ingress", [{}])[0].get("ip") for item in services]
        taken, answers = {str(address) for address in addresses if address}, {}
        for service, address in zip(services, addresses, strict=True):
            if not address:
                await self._assign(service, taken)
                continue
            for pod in view.serving():
                pages = self.processes.get(pod["metadata"]["uid"], Process()).pages
                selected = pod["metadata"]["namespace"] == service["metadata"]["namespace"] and has_labels(
                    pod, service["spec"].get("selector", {})
                )
                for port in service["spec"]["ports"] if selected else ():
                    if port["targetPort"] in pages:
                        answers[address, port["port"]] = (view.guest_of(pod), pages[port["targetPort"]])
        self.answers = answers if answers and await self._announces() else {}
        for key in self.listeners.keys() - self.answers.keys():
            self.listeners.pop(key).close()
        for key in self.answers.keys() - self.listeners.keys():
            self.listeners[key] = await asyncio.start_server(functools.partial(self._answer, key), *key)
