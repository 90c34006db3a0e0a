"""What is the same inside every VM between power on and power off, whichever system it runs."""

import asyncio
import ipaddress
import json
import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import pki
from .common import Delays, Json
from .mirrors import QCOW2_MAGIC
from .pve.firewall import admits
from .pve.model import Datacenter, Vm, Volume
from .pve.settings import is_nic, nic_mac, parse_properties
from .seed import read_seed
from .way_out import Puller

if TYPE_CHECKING:
    from .guests import Guests
    from .kube.cluster import Cluster


@dataclass
class ServerSetup:
    """What a control-plane node runs its part of Kubernetes with."""

    authority: pki.Pair
    # The authorities whose clients it accepts, and those that it hands to pods.
    client_roots: bytes
    pod_roots: bytes
    account_key: bytes
    account_public_key: bytes
    issuer: str
    service_subnet: str
    pod_subnet: str
    proxy_image: str | None
    names: list[str] = field(default_factory=list)
    admission: list[Json] = field(default_factory=list)
    runtime_config: str = ""
    brings_network: bool = False
    # Whether its controller manager keeps the ConfigMaps `kube-root-ca.crt`.
    publishes_roots: bool = True


@dataclass
class Setup:
    """What a node's Kubernetes is set to."""

    endpoint: str
    kubelet: str
    labels: dict[str, str]
    taints: list[Json]
    external_cloud: bool
    server: str = ""
    vips: list[str] = field(default_factory=list)
    control: ServerSetup | None = None
    # The kubelet's second address.
    address6: str | None = None
    # The authorities that the kubelet trusts; and who issued its certificate, or else the token that it asks for one with.
    roots: bytes = b""
    issuer: bytes | None = None
    join_token: str | None = None

    @property
    def controlplane(self) -> bool:
        return self.control is not None


def system_disk(dc: Datacenter, vm: Vm) -> Volume | None:
    order = parse_properties(vm.config.get("boot", ""), "legacy").get("order")
    disks = vm.disks()
    volumes = (dc.volume(vm.host, disks.get(slot, "")) for slot in (order.split(";") if order else sorted(disks)))
    return next((volume for volume in volumes if volume and volume.data.startswith(QCOW2_MAGIC)), None)


def image_on(volume: Volume) -> Json:
    return dict(volume.state.get("image") or json.loads(volume.data.removeprefix(QCOW2_MAGIC)))


class Guest:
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
    # No shell, no systemd, a read-only /etc, and no container may load a module.
    immutable: bool = False

    def __init__(self, guests: "Guests", vm: Vm) -> None:
        self.guests, self.vm, self.delays = guests, vm, guests.dc.delays
        self.boot_id = str(uuid.uuid4())
        self.console: list[str] = []
        self.puller = Puller()
        self.image: Json = {}
        self.disk: Json = {}
        self.up_since: float | None = None
        self.life = guests.dc.background.start(self.live())

    @property
    def in_cluster(self) -> bool:
        return hasattr(self, "cluster") and self in self.cluster.guests

    @property
    def name(self) -> str:
        """By which the lab's controls know it."""
        return self.vm.config.get("name", "")

    def admits(self, source: str, protocol: str, port: int, destination: str | None = None) -> bool:
        """Whether its VM's firewall lets that in. The IP filter drops answers from any address but its own."""
        filtered = (
            self.guests.dc.firewall.get("enable")
            and self.vm.firewall.get("enable")
            and self.vm.firewall.get("ipfilter")
        )
        allowed = admits(self.guests.dc, self.vm, self.mac, source, destination or self.address, protocol, port)
        return allowed and not self.vm.paused and not (filtered and destination not in (None, self.address))

    def seed(self) -> dict[str, str]:
        drives = (drive for drive in self.vm.drives().values() if drive.get("media") == "cdrom")
        isos = (self.guests.dc.volume(self.vm.host, drive["file"]) for drive in drives)
        return next(filter(None, (read_seed(iso.data) for iso in isos if iso)), {})

    def _carries(self, nic: dict[str, str], address: str) -> bool:
        for subnet, segment in self.guests.segments.items():
            if ipaddress.ip_address(address) in ipaddress.ip_network(subnet):
                return segment == ".".join(filter(None, (nic.get("bridge"), nic.get("tag"))))
        return nic.get("bridge") == "vmbr0"

    def is_on_link(self, address: str) -> bool:
        return any(
            ipaddress.ip_address(address) in ipaddress.ip_interface(own).network for own in self.link_addresses()
        )

    def take_address(self) -> bool:
        """The lab has no DHCP server."""
        for key in sorted(filter(is_nic, self.vm.config)) if self.name not in self.guests.unplugged else ():
            nic = parse_properties(self.vm.config[key], "model")
            address = self.address_for(nic_mac(nic))
            if address and self._carries(nic, address) and nic.get("link_down") != "1":
                self.address, self.mac = address, nic_mac(nic)
                return True
        return False

    def address_is_taken(self) -> bool:
        taken = any(other.address == self.address and other.up_since for other in self.guests.running.values())
        if taken:
            self.guests.dc.referee.record(f"two guests have the address {self.address}")
        return taken

    def power_off_soon(self, *, again: bool, judged: bool = True) -> None:
        """As the system itself does it. A restart is no new start of the VM, so Proxmox's pending changes stay so."""

        async def work() -> None:
            await asyncio.sleep(self.delays.shutdown)
            started = self.vm.started
            if self.guests.running.get(self.vm.vmid) is self:
                await self.guests.power_off(self.vm, by_slipway=judged)
                if again:
                    self.vm.started = started
                    await self.guests.power_on(self.vm)

        if self.name not in self.guests.hung and not self.restarting:
            if judged and not again and self.vm.config.get("lock") == "backup":
                self.guests.dc.referee.record(f"{self.name} was shut down during its backup")
            self.restarting = True
            self.guests.dc.background.start(work())

    async def halt(self) -> None:
        self.life.cancel()
        self.up_since = None

    # What each system answers in its own way.

    async def live(self) -> None:
        raise NotImplementedError

    @property
    def has_booted(self) -> bool:
        raise NotImplementedError

    @property
    def setup(self) -> Setup:
        raise NotImplementedError

    def address_for(self, mac: str) -> str | None:
        raise NotImplementedError

    def link_addresses(self) -> list[str]:
        """Of its first NIC, with their prefixes."""
        return [f"{self.address}/24"]

    def os_image(self) -> str:
        raise NotImplementedError

    def serving_certificate(self) -> tuple[float, bytes] | None:
        """When its system made the API server's certificate, and that with its key. Without one the lab makes it."""
        return None

    def reaches_api_at(self, host: str | None, port: str | None) -> bool:
        """Before anything implements Services."""
        return f"https://{host}:{port}" == self.setup.endpoint or (port == "6443" and host in self.cluster.doors)

    def has_driver(self, name: str) -> bool:
        """A GPU's, or as NAME-runtime its container runtime."""
        return False

    def has_iscsi(self) -> bool:
        raise NotImplementedError

    def shares_folder(self, path: str) -> bool:
        """With pods, and on the data disk that its name suggests."""
        raise NotImplementedError

    def mounted_at(self, path: str) -> Volume | None:
        """A disk that someone mounted there by its device's name."""
        return None

    def has_drbd(self) -> bool:
        raise NotImplementedError

    def has_thin_pool_device(self, path: str) -> bool:
        raise NotImplementedError
