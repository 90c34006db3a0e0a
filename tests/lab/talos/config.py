"""Machine configurations, as a node reads them."""

import asyncio
import base64
import copy
import ipaddress
import os
from asyncio.subprocess import PIPE
from typing import Any

from .. import yamls
from ..common import GUEST_NETWORK, Json, dig, version_key

# What Talos 1.12 changes without a reboot, besides all of `cluster` and every other document.
LIVE_MACHINE_KEYS = """ca acceptedCAs time certSANs install network sysfs sysctls logging controlPlane kubelet kernel registries pods
seccompProfiles nodeAnnotations nodeLabels nodeTaints"""
LIVE_FEATURES = ("kubernetesTalosAPIAccess", "kubePrism", "hostDNS", "imageCache", "nodeAddressSortAlgorithm")
# A kind of document that came after the talosctl that checks the rest, from pkg/machinery/config/types/runtime.
SINCE_1_13 = "EnvironmentConfig"
_valid: set[str] = set()


async def validate(text: str, version: str) -> str | None:
    """The real talosctl's complaint, if it has one."""
    if version_key(version) >= (1, 13):
        text = "\n---\n".join(part for part in text.split("\n---\n") if f"kind: {SINCE_1_13}" not in part)
    if text in _valid:
        return None
    with os.fdopen(os.memfd_create("config"), "w") as file:
        file.write(text)
        file.flush()
        argv = ["talosctl", "validate", "--mode", "cloud", "--config", f"/dev/fd/{file.fileno()}"]
        process = await asyncio.create_subprocess_exec(*argv, pass_fds=[file.fileno()], stdout=PIPE, stderr=PIPE)
    _, complaint = await process.communicate()
    if process.returncode:
        return complaint.decode().strip()
    _valid.add(text)
    return None


class MachineConfig:
    def __init__(self, text: str) -> None:
        self.text = text
        self.documents: list[Json] = [document for document in yamls.load_all(text) if document]
        self.main = next(document for document in self.documents if "kind" not in document)

    def get(self, path: str, default: Any = None) -> Any:
        return dig(self.main, path, default)

    def roots(self, section: str) -> bytes:
        """Of `machine` or `cluster`: the authority that issues, and those that are accepted besides."""
        authorities = [*self.get(f"{section}.acceptedCAs", []), self.get(f"{section}.ca")]
        return b"".join(base64.b64decode(authority["crt"]) for authority in authorities)

    @property
    def controlplane(self) -> bool:
        return self.get("machine.type") in ("controlplane", "init")

    def version_of(self, part: str) -> str:
        return str(self.get(f"{part}.image", "").rpartition(":v")[2])

    @property
    def hostname(self) -> str | None:
        names = [document.get("hostname") for document in self.documents if document.get("kind") == "HostnameConfig"]
        return next(filter(None, [self.get("machine.network.hostname"), *names]), None)

    def interfaces(self, mac: str) -> list[Json]:
        """Talos compares the selector with the MAC in lower case."""
        return [
            link
            for link in self.get("machine.network.interfaces", [])
            if dig(link, "deviceSelector.hardwareAddr") == mac.lower() or link.get("interface") == "eth0"
        ]

    def interface(self, mac: str) -> Json:
        return next(iter(self.interfaces(mac)), {})

    def address(self, mac: str) -> str | None:
        """The lab has no DHCP server, and carries one network."""
        addresses = (ipaddress.ip_interface(text).ip for text in self.interface(mac).get("addresses", []))
        return next((str(address) for address in addresses if address in GUEST_NETWORK), None)

    def needs_reboot_for(self, other: "MachineConfig") -> bool:
        def cold(config: MachineConfig) -> Json:
            machine: Json = copy.deepcopy(config.main["machine"])
            for key in LIVE_FEATURES:
                machine.get("features", {}).pop(key, None)
            return {key: value for key, value in machine.items() if key not in LIVE_MACHINE_KEYS.split() and value}

        return cold(self) != cold(other)
