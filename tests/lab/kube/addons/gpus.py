"""The GPUs' device plugins: each offers its vendor's devices, on a node whose system has their driver."""

from typing import TYPE_CHECKING

from ...common import Json, dig
from ..view import View
from .controller import Controller

if TYPE_CHECKING:
    from ...guest import Guest

# By a part of its image's name: the vendor, and each driver's resource.
PLUGINS = {
    "intel/intel-gpu-plugin": ("8086", {"i915": "gpu.intel.com/i915", "xe": "gpu.intel.com/xe"}),
    "rocm/k8s-device-plugin": ("1002", {"amdgpu": "amd.com/gpu"}),
    "nvidia/k8s-device-plugin": ("10de", {"nvidia": "nvidia.com/gpu"}),
}


def _offers(pod: Json, guest: "Guest") -> dict[str, int]:
    container, dc = pod["spec"]["containers"][0], guest.guests.dc
    vendor, resources = next((plugin for name, plugin in PLUGINS.items() if name in container["image"]), ("", {}))
    devices = sum(
        mapping.id.startswith(vendor) and use.path in mapping.paths.get(use.host, [])
        for use in guest.vm.devices
        for mapping in dc.mappings.values()
    )
    shares = next((int(word.partition("=")[2]) for word in container.get("args", []) if "shared-dev-num=" in word), 1)
    return {
        resource: devices * shares for driver, resource in resources.items() if devices and guest.has_driver(driver)
    }


class GpuPlugins(Controller):
    async def refusal(self, view: View, pod: Json, guest: "Guest") -> str | None:
        runtime = pod["spec"].get("runtimeClassName")
        if runtime and not guest.has_driver(f"{runtime}-runtime"):
            return f'no runtime for "{runtime}" is configured'
        if "nvidia/k8s-device-plugin" in pod["spec"]["containers"][0]["image"] and not (
            runtime and _offers(pod, guest)
        ):
            return "failed to initialize NVML: ERROR_LIBRARY_NOT_FOUND"
        return None

    async def advance(self, view: View) -> None:
        known = {resource for _, resources in PLUGINS.values() for resource in resources.values()}
        for name, guest in view.guests.items():
            present = dig(view.nodes.get(name, {}), "status.allocatable", {})
            wanted = {resource: "0" for resource in known if resource in present}
            for pod in view.serving if guest.vm.devices else ():
                if pod["spec"]["nodeName"] == name:
                    wanted |= {resource: str(count) for resource, count in _offers(pod, guest).items()}
            if not wanted.items() <= present.items():
                status = {"capacity": wanted, "allocatable": wanted}
                await self.api.request("PATCH", f"/api/v1/nodes/{name}/status", {"status": status}, node=name)
