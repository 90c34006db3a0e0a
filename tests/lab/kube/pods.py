"""Plays a kubelet's care for its pods: each waits, is refused, runs or ends as it would on its node."""

import datetime
import ipaddress
import itertools
import time
from typing import TYPE_CHECKING

from ..common import Json, dig
from .addons.cilium import has_ipv6
from .addons.controller import Controller
from .control_plane import ControlPlane
from .objects import ApiError
from .shell import CommandError, Process, Shell
from .view import View, is_ending, is_job, is_ready, ready_condition, runs_image

if TYPE_CHECKING:
    from ..guest import Guest

NO_NETWORK = "container runtime network not ready: NetworkPluginNotReady: cni plugin not initialized"


def condition(status: str, message: str = "") -> Json:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"type": "Ready", "status": status, "message": message, "lastTransitionTime": now}


def has_ended(pod: Json) -> bool:
    return dig(pod, "status.phase") in ("Succeeded", "Failed")


def is_evictable(pod: Json) -> bool:
    """Longhorn's instance manager is part of its node, and its own budget decides whether it may go."""
    owners = {owner["kind"] for owner in dig(pod, "metadata.ownerReferences", [])}
    return "DaemonSet" not in owners and not has_ended(pod) and not runs_image(pod, "longhorn-instance-manager")


class Pods:
    def __init__(self, api: ControlPlane, controllers: list[Controller], processes: dict[str, Process]) -> None:
        self.api, self.controllers, self.processes = api, controllers, processes
        self.first_seen: dict[str, float] = {}
        network, *self.other_networks = map(ipaddress.ip_network, api.setup.pod_subnet.split(","))
        self.addresses = (str(network[number]) for number in itertools.count(2))

    def _free_address(self, view: View) -> str:
        """After a restore, pods have addresses that this count did not give out."""
        taken = {dig(pod, "status.podIP") for pod in view.pods}
        return next(address for address in self.addresses if address not in taken)

    async def _second_addresses(self, first: str, guest: "Guest") -> list[str]:
        """A node's share of the IPv6 pod subnet is used only by a network that is set to, on a node with IPv6."""
        offered = self.other_networks and guest.setup.address6
        if not offered or not (self.api.setup.brings_network or await has_ipv6(self.api)):
            return []
        return [str(network[int(ipaddress.ip_address(first))]) for network in self.other_networks]

    async def _obstacle(self, pod: Json, guest: "Guest", *, networked: bool) -> str | None:
        """Why its containers cannot be started."""
        containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
        if guest.immutable and any(
            "SYS_MODULE" in dig(container, "securityContext.capabilities.add", []) for container in containers
        ):
            return "unable to apply caps: operation not permitted"
        # The kubelet keeps what it has pulled, and the lab takes each pod for one with an image of its own.
        if not dig(pod, "status.podIP") and (obstacle := guest.guests.way_out.obstacle(guest.puller)):
            return obstacle
        if not networked and not pod["spec"].get("hostNetwork"):
            return NO_NETWORK
        for source in (volume["secret"] for volume in pod["spec"].get("volumes", []) if "secret" in volume):
            try:
                if not source.get("optional"):
                    await self.api.objects.read(
                        f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets/{source['secretName']}"
                    )
            except ApiError:
                return f'MountVolume.SetUp failed: secret "{source["secretName"]}" not found'
        return None

    async def _outcome(self, view: View, pod: Json, guest: "Guest") -> tuple[str, str]:
        """The phase of a pod that has started, and what its program failed with."""
        failed = "Failed" if pod["spec"]["restartPolicy"] == "Never" else "Running"
        for controller in self.controllers:
            if refusal := await controller.refusal(view, pod, guest):
                return failed, refusal
        container = pod["spec"]["containers"][0]
        if container["image"].rpartition("/")[2].startswith("busybox") and container.get("command", [])[:2] == [
            "sh",
            "-c",
        ]:
            try:
                return "Succeeded" if Shell(view, pod, self.processes).run(container["command"][2]) else "Running", ""
            except CommandError as error:
                return failed, str(error)
        once = is_job(pod) or (runs_image(pod, "piraeus-server") and "command" in container)
        return "Succeeded" if once else "Running", ""

    async def tend(self, view: View, pod: Json, guest: "Guest", *, networked: bool) -> None:
        path, life = (
            f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}",
            pod["metadata"]["uid"] + guest.boot_id,
        )
        if is_ending(pod):
            await self.api.request("DELETE", path, {"gracePeriodSeconds": 0}, node=guest.hostname)
            return
        if has_ended(pod) or (is_ready(pod) and life in self.first_seen):
            return
        age = time.monotonic() - self.first_seen.setdefault(life, time.monotonic())
        waiting = await self._obstacle(pod, guest, networked=networked) or (
            "pulling the image" if age < guest.delays.pod_start else ""
        )
        phase, failure = (dig(pod, "status.phase"), "") if waiting else await self._outcome(view, pod, guest)
        ready = phase == "Running" and not waiting and not failure
        wanted = condition(str(ready), waiting or failure)
        if (dig(pod, "status.phase"), *(ready_condition(pod).get(key, "") for key in ("status", "message"))) == (
            phase,
            wanted["status"],
            wanted["message"],
        ):
            return
        container = pod["spec"]["containers"][0]
        # A program's output reaches the status only when the pod asks for that.
        output = failure if container["terminationMessagePolicy"] == "FallbackToLogsOnError" else ""
        state: Json = (
            {"running": {}}
            if ready
            else {"waiting": {"message": waiting or f"back-off restarting failed container={container['name']}"}}
        )
        if phase in ("Succeeded", "Failed"):
            state = {"terminated": {"exitCode": int(bool(failure)), "message": output}}
        own = {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": ready,
            "restartCount": 0,
            "state": state,
        }
        own |= (
            {"lastState": {"terminated": {"exitCode": 1, "message": output}}} if failure and phase == "Running" else {}
        )
        status: Json = {"phase": phase, "conditions": [wanted], "containerStatuses": [own]}
        if not waiting and not dig(pod, "status.podIP"):
            status["podIP"] = guest.address if pod["spec"].get("hostNetwork") else self._free_address(view)
            others = [] if pod["spec"].get("hostNetwork") else await self._second_addresses(status["podIP"], guest)
            status["podIPs"] = [{"ip": address} for address in (status["podIP"], *others)]
        await self.api.request("PATCH", f"{path}/status", {"status": status}, node=guest.hostname)
