"""What happens inside a VM between power on and power off."""

import asyncio
import json
import time
import uuid
from typing import TYPE_CHECKING

from ..common import Delays, Json, dig
from ..mirrors import QCOW2_MAGIC
from ..pve.firewall import admits
from ..pve.model import Vm
from ..pve.settings import OLD_CPUS, is_nic, nic_mac, parse_properties
from .api import TalosApi
from .config import MachineConfig, read_seed, validate

if TYPE_CHECKING:
    from ..kube.cluster import Cluster
    from .guests import Guests


class Guest:
    config: MachineConfig
    cluster: "Cluster"
    guests: "Guests"
    vm: Vm
    delays: Delays
    boot_id: str
    address: str = ""
    hostname: str = ""
    mac: str = ""
    left_etcd: bool = False
    registered: bool = False
    restarting: bool = False
    # A snapshot that was uploaded for a recovery.
    upload: bytes | None = None

    def __init__(self, guests: "Guests", vm: Vm) -> None:
        self.guests, self.vm, self.delays = guests, vm, guests.dc.delays
        self.boot_id = str(uuid.uuid4())
        self.console: list[str] = []
        self.image: Json = {}
        self.disk: Json = {}
        self.up_since: float | None = None
        self.api: TalosApi | None = None
        self.life = guests.dc.background.start(self._live())

    @property
    def vip(self) -> str | None:
        address: str | None = self.config.interface(self.mac).get("vip", {}).get("ip")
        return address

    @property
    def time_is_synced(self) -> bool:
        return self.up_since is not None and time.monotonic() - self.up_since > self.delays.time_sync

    def admits(self, source: str, protocol: str, port: int, destination: str | None = None) -> bool:
        """Whether its VM's firewall lets that in. The IP filter drops answers from any address but its own."""
        filtered = (
            self.guests.dc.firewall.get("enable")
            and self.vm.firewall.get("enable")
            and self.vm.firewall.get("ipfilter")
        )
        allowed = admits(self.guests.dc, self.vm, self.mac, source, destination or self.address, protocol, port)
        return allowed and not (filtered and destination not in (None, self.address))

    def modules(self) -> dict[str, list[str]]:
        return {
            module["name"]: module.get("parameters", []) for module in self.config.get("machine.kernel.modules", [])
        }

    def has_volume(self, kind: str, name: str) -> bool:
        """Whether its configuration has that volume, and its VM a disk that the volume selects."""
        selectors = {f"disk.serial == '{drive.get('serial')}'" for drive in self.vm.drives().values()}
        return any(
            (item.get("kind"), item.get("name")) == (kind, name)
            and dig(item, "provisioning.diskSelector.match") in selectors
            for item in self.config.documents
        )

    def _load_system(self) -> str | None:
        vm, order = self.vm, parse_properties(self.vm.config.get("boot", ""), "legacy").get("order")
        volumes = (
            self.guests.dc.volume(vm.host, vm.disks().get(slot, ""))
            for slot in (order.split(";") if order else sorted(vm.disks()))
        )
        system = next((volume for volume in volumes if volume and volume.data.startswith(QCOW2_MAGIC)), None)
        if not system:
            return "No bootable device."
        if parse_properties(vm.config.get("cpu", "kvm64"), "cputype")["cputype"] in OLD_CPUS:
            return "This program can only be run on AMD64 processors with v2 microarchitecture support. Rebooting."
        if "pre-enrolled-keys=1" in vm.config.get("efidisk0", "") and vm.config.get("bios") == "ovmf":
            return "Access Denied: the image is not signed for Secure Boot."
        if system.size < 6 << 30 or vm.memory < 1 << 30:
            return "There is not enough disk space or memory for EPHEMERAL."
        self.disk = system.state
        self.image = self.disk.get("image") or json.loads(system.data.removeprefix(QCOW2_MAGIC))
        return None

    async def _load_config(self) -> str | None:
        if "config" not in self.disk:
            isos = (
                self.guests.dc.volume(self.vm.host, drive["file"])
                for drive in self.vm.drives().values()
                if drive.get("media") == "cdrom"
            )
            text = next(filter(None, (read_seed(iso.data).get("user-data") for iso in isos if iso)), "")
            if not text or text.startswith("#cloud-config"):
                return "No configuration was found; entering maintenance mode."
            if complaint := await validate(text):
                return f"The configuration is not valid; entering maintenance mode: {complaint}"
            if self.image["version"].startswith("1.11.") and "kind: HostnameConfig" in text:
                return 'The configuration is not valid: "HostnameConfig" is not registered.'
            self.disk["config"] = text
        self.config = MachineConfig(self.disk["config"])
        self.hostname = self.config.hostname or f"talos-{self.boot_id[:3]}"
        return None

    def _find_address(self) -> str | None:
        for key in sorted(filter(is_nic, self.vm.config)):
            nic = parse_properties(self.vm.config[key], "model")
            address = self.config.address(nic_mac(nic))
            if address and nic.get("bridge") == "vmbr0" and nic.get("link_down") != "1":
                self.address, self.mac = address, nic_mac(nic)
                return None
        return "No interface has an address on the lab's network."

    async def _live(self) -> None:
        await asyncio.sleep(self.delays.boot)
        if trouble := self._load_system() or await self._load_config():
            self.console.append(trouble)
            return
        self.cluster = self.guests.cluster_of(self.config)
        # A worker gets its certificate from the control plane's trustd, at an endpoint that depends on etcd.
        while (
            self.vm.config.get("name") in self.guests.unplugged
            or self._find_address()
            or not self.cluster.signs_for(self)
        ):
            await asyncio.sleep(0.1)
        if any(other.address == self.address and other.api for other in self.guests.running.values()):
            self.guests.dc.referee.record(f"two guests have the address {self.address}")
            return
        self.api = TalosApi(self)
        await self.api.start()
        self.up_since = time.monotonic()
        self.console.append(f"Talos {self.image['version']} is up as {self.hostname} at {self.address}.")
        self.cluster.arrive(self)

    async def halt(self) -> None:
        self.life.cancel()
        if self.api:
            await self.api.stop()
        self.up_since = None
