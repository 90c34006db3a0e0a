"""The data centre's state: hosts, storages, VMs and tasks."""

import asyncio
import hashlib
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Protocol

from ..common import GIB, Background, Delays, Json, Referee
from .access import ADMINISTRATOR, Access
from .devices import Use, take_devices, usual_mappings
from .errors import PveError
from .settings import CPUS, is_drive, is_nic, parse_properties

HOST_MEMORY = 512 * GIB
HOST_CORES = 64


@dataclass
class Volume:
    content: str
    size: int
    maker: str
    owner: int | None = None
    data: bytes = b""
    # The template's disk, for a linked clone's.
    base: str | None = None
    # Something still has it open, so that it cannot be removed.
    busy: bool = False
    # What a guest has written to it.
    state: Json = field(default_factory=dict)


@dataclass
class Storage:
    name: str
    kind: str
    content: set[str]
    shared: bool = False
    total: int = 10 * 1024 * GIB
    hosts: set[str] | None = None
    volumes: dict[tuple[str, str], Volume] = field(default_factory=dict)

    @property
    def holds_files(self) -> bool:
        return self.kind in ("dir", "nfs", "cifs")

    @property
    def allows_io_uring(self) -> bool:
        """storage_allows_io_uring_default in qemu-server's Drive.pm."""
        return self.kind not in ("lvm", "cifs")

    def place(self, host: str) -> str:
        return "" if self.shared else host

    def on(self, host: str) -> dict[str, Volume]:
        return {name: volume for (place, name), volume in self.volumes.items() if place == self.place(host)}

    def used(self, host: str) -> int:
        return sum(volume.size for volume in self.on(host).values())


@dataclass
class HaResource:
    """As pve-ha-manager's Manager.pm keeps it."""

    requested: str
    state: str
    # What was filed last: ("stop", timeout) or ("migrate", host). A newer one replaces it.
    command: tuple[str, str] | None = None


@dataclass
class Vm:
    vmid: int
    host: str
    maker: str
    config: dict[str, str]
    # None marks a pending deletion.
    pending: dict[str, str | None] = field(default_factory=dict)
    pool: str | None = None
    started: float | None = None
    born: float = field(default_factory=time.monotonic)
    firewall: Json = field(default_factory=dict)
    rules: list[Json] = field(default_factory=list)
    paused: bool = False
    ha: HaResource | None = None
    # By name, the volumes that each holds.
    snapshots: dict[str, list[str]] = field(default_factory=dict)
    # By volume, the WWN that QEMU was given for it. Writing another is not pending, and yet shows only after a start.
    wwns: dict[str, str] = field(default_factory=dict)
    # The PCI devices that it got at its last start.
    devices: list[Use] = field(default_factory=list)

    @property
    def digest(self) -> str:
        return hashlib.sha1(repr((sorted(self.config.items()), sorted(self.pending.items()))).encode()).hexdigest()

    @property
    def sid(self) -> str:
        return f"vm:{self.vmid}"

    @property
    def memory(self) -> int:
        return int(parse_properties(self.config.get("memory", "512"), "current")["current"]) << 20

    @property
    def cores(self) -> int:
        return int(self.config.get("cores", 1)) * int(self.config.get("sockets", 1))

    def with_pending(self) -> dict[str, str]:
        return {key: value for key, value in (self.config | self.pending).items() if value is not None}

    def drives(self) -> dict[str, dict[str, str]]:
        return {key: parse_properties(value, "file") for key, value in self.config.items() if is_drive(key)}

    def disks(self) -> dict[str, str]:
        return {key: drive["file"] for key, drive in self.drives().items() if drive.get("media") != "cdrom"}

    def volumes(self) -> dict[str, str]:
        """Its disks, and its cloud-init drive."""
        return self.disks() | {
            key: drive["file"] for key, drive in self.drives().items() if "cloudinit" in drive["file"]
        }

    def plug(self, slot: str) -> None:
        drive = self.drives()[slot]
        self.wwns.setdefault(drive["file"], drive.get("wwn", ""))

    def is_in_snapshot(self, volid: str) -> bool:
        return any(volid in volumes for volumes in self.snapshots.values())

    def require_unlocked(self) -> None:
        if "lock" in self.config:
            raise PveError(f"VM is locked ({self.config['lock']})")


@dataclass
class Task:
    upid: str
    host: str
    kind: str
    subject: str
    user: str
    pid: int
    start: int
    log: list[str] = field(default_factory=list)
    status: str | None = None


class Machines(Protocol):
    """What runs inside the VMs."""

    async def power_on(self, vm: Vm) -> None: ...
    async def power_off(self, vm: Vm, *, by_slipway: bool) -> None: ...
    def obeys_power_button(self, vm: Vm) -> bool: ...


class Datacenter:
    machines: Machines

    def __init__(self, major: int, delays: Delays, referee: Referee, background: Background) -> None:
        self.major, self.delays, self.referee, self.background = major, delays, referee, background
        self.access = Access(major)
        self.online = dict.fromkeys(("pve1", "pve2", "pve3"), True)
        self.bridges = {host: {"vmbr0"} for host in self.online}
        self.bridge_mtu = dict.fromkeys(self.online, 1500)
        # The MTU of each SDN VNet, which has a zone of its own.
        self.vnets: dict[str, int] = {}
        self.zfs_cache = dict.fromkeys(self.online, 0)
        self.in_maintenance: set[str] = set()
        self.unpowered: set[str] = set()
        self.processors = dict.fromkeys(self.online, "AMD EPYC 7543P 32-Core Processor")
        self.ha_rules: dict[str, Json] = {}
        self.replications: list[Json] = []
        # One starts a while after the first resource is added.
        self.has_ha_manager = False
        # datacenter.cfg, and the names in cpu-models.conf.
        self.options: Json = {}
        self.custom_cpus = {"custom-lab"}
        self.mappings = usual_mappings()
        self.storages = {
            "local": Storage("local", "dir", {"iso", "vztmpl", "backup"}),
            "local-lvm": Storage("local-lvm", "lvmthin", {"images", "rootdir"}),
            "ceph": Storage("ceph", "rbd", {"images"}, shared=True),
        }
        self.vms: dict[int, Vm] = {}
        self.pools: dict[str, str] = {}
        self.firewall: Json = {}
        self.days_ahead = 0
        # Whether `pvecm create` has been run.
        self.clustered = True
        # Each host's certificate, and the cluster's authority under "".
        self.certificates: dict[str, bytes] = {}
        self.tasks: dict[str, Task] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._pids = itertools.count(0x1000)

    @property
    def quorate(self) -> bool:
        return sum(self.online.values()) * 2 > len(self.online)

    def vm(self, host: str, vmid: int) -> Vm:
        if vmid not in self.vms or self.vms[vmid].host != host:
            raise PveError(f"Configuration file 'nodes/{host}/qemu-server/{vmid}.conf' does not exist")
        return self.vms[vmid]

    def storage(self, host: str, name: str) -> Storage:
        if name not in self.storages:
            raise PveError(f"storage '{name}' does not exist")
        if host not in (self.storages[name].hosts or self.online):
            raise PveError(f"storage '{name}' is not available on node '{host}'")
        return self.storages[name]

    def volume(self, host: str, volid: str) -> Volume | None:
        storage, _, name = volid.partition(":")
        return self.storages[storage].on(host).get(name) if storage in self.storages else None

    def free_volume(self, host: str, volid: str, user: str) -> None:
        storage_name, _, name = volid.partition(":")
        storage = self.storages[storage_name]
        volume = storage.volumes.pop((storage.place(host), name))
        if user != ADMINISTRATOR and volume.maker == ADMINISTRATOR:
            self.referee.record(f"a foreign volume was deleted: {volid}")

    def devices_in_use(self) -> list[tuple[int, Use]]:
        return [(vm.vmid, use) for vm in self.vms.values() if vm.started for use in vm.devices]

    def note_write(self, vm: Vm, user: str) -> None:
        if user != ADMINISTRATOR and vm.maker == ADMINISTRATOR:
            self.referee.record(f"a foreign VM was touched: {vm.vmid}")

    @asynccontextmanager
    async def locked(self, name: str, complaint: str) -> AsyncIterator[None]:
        lock = self._locks.setdefault(name, asyncio.Lock())
        try:
            await asyncio.wait_for(lock.acquire(), self.delays.lock_timeout)
        except TimeoutError:
            raise PveError(complaint) from None
        try:
            yield
        finally:
            lock.release()

    async def allocate(
        self, host: str, storage_name: str, volume: Volume, name: str | None = None, image_format: str = "raw"
    ) -> str:
        storage = self.storage(host, storage_name)
        if image_format != "raw" and not storage.holds_files:
            raise PveError(f"unsupported format '{image_format}'")
        complaint = f"can't lock file '/var/lock/pve-manager/pve-storage-{storage_name}' - got timeout"
        if storage.shared:
            complaint = f"cfs-lock 'storage-{storage_name}' error: got lock request timeout"
        async with self.locked(f"{storage.place(host)}/{storage_name}", complaint):
            await asyncio.sleep(self.delays.allocate)
            if storage.used(host) + volume.size > storage.total:
                raise PveError(f"not enough space on storage '{storage_name}'")
            names = (f"vm-{volume.owner}-disk-{number}" for number in itertools.count())
            if storage.holds_files:
                names = (f"{volume.owner}/{name}.{image_format}" for name in names)
            name = name or next(name for name in names if name not in storage.on(host))
            storage.volumes[storage.place(host), name] = volume
        return f"{storage_name}:{name}"

    async def start(self, vm: Vm, task: Task) -> None:
        await asyncio.sleep(self.delays.start)
        if vm.config.get("lock") == "suspended":
            del vm.config["lock"]
        vm.require_unlocked()
        if vm.started:
            raise PveError(f"VM {vm.vmid} already running")
        if "template" in vm.config:
            raise PveError("you can't start a vm if it's a template")
        vm.config = vm.with_pending()
        vm.pending = {}
        if vm.cores > HOST_CORES:
            raise PveError(f"MAX {HOST_CORES} vcpus allowed per VM on this node")
        for drive in vm.drives().values():
            if drive["file"] != "none" and not self.volume(vm.host, drive["file"]):
                raise PveError(f"volume '{drive['file']}' does not exist")
        if (
            cpu := parse_properties(vm.config.get("cpu", "kvm64"), "cputype")["cputype"]
        ) not in CPUS | self.custom_cpus:
            raise PveError(f"Custom cputype '{cpu}' not found")
        for key in filter(is_nic, vm.config):
            self.check_nic(vm.host, key, vm.config[key])
        if "hugepages" in vm.config and vm.config.get("numa") != "1":
            raise PveError("NUMA needs to be enabled to use hugepages")
        vm.devices = take_devices(self.mappings, vm.config, vm.host, self.devices_in_use())
        if vm.config.get("bios") == "ovmf" and "efidisk0" not in vm.config:
            task.log.append("WARN: no efidisk configured! Using temporary efivars disk.")
        vm.started, vm.paused, vm.wwns = time.monotonic(), False, {}
        for slot in vm.disks():
            vm.plug(slot)
        await self.machines.power_on(vm)

    def check_nic(self, host: str, key: str, value: str) -> None:
        """As QEMU is given it: print_netdevice_full in QemuServer.pm."""
        nic = parse_properties(value, "model")
        limits = dict.fromkeys(self.bridges[host], self.bridge_mtu[host]) | self.vnets
        if nic.get("bridge") not in limits:
            raise PveError(f"bridge '{nic.get('bridge')}' does not exist")
        if int(nic.get("mtu", 1)) > limits[nic["bridge"]]:
            raise PveError(f"netdev {key}: MTU '{nic['mtu']}' is bigger than the bridge MTU '{limits[nic['bridge']]}'")

    def bridge_path(self, name: str) -> str:
        return f"/sdn/zones/{'z' + name if name in self.vnets else 'localnetwork'}/{name}"

    def fork(self, host: str, kind: str, subject: object, user: str, work: Callable[[Task], Awaitable[None]]) -> str:
        pid, start = next(self._pids), int(time.time())
        upid = f"UPID:{host}:{pid:08X}:{pid * 7:08X}:{start:08X}:{kind}:{subject}:{user}:"
        task = self.tasks[upid] = Task(upid, host, kind, str(subject), user, pid, start)

        async def run() -> None:
            try:
                await work(task)
            except PveError as error:
                task.status = str(error)
                task.log.append(f"TASK ERROR: {error}")
            else:
                warnings = sum(line.startswith("WARN") for line in task.log)
                task.status = f"WARNINGS: {warnings}" if warnings else "OK"
                task.log.append(f"TASK {task.status}")

        self.background.start(run())
        return upid
