"""All guests, and the clusters that their configurations make them members of."""

import os
from pathlib import Path

from .common import Json
from .guest import Guest, image_on, system_disk
from .kube.cluster import Cluster
from .kube.spares import Spares
from .linux.guest import LinuxGuest
from .pve.model import Datacenter, Vm
from .qemu import QemuGuest
from .talos.guest import TalosGuest
from .way_out import WayOut


class Guests:
    def __init__(self, dc: Datacenter, folder: Path, schematics: dict[str, Json], url: str) -> None:
        self.url = url
        self.dc, self.folder, self.schematics = dc, folder, schematics
        self.running: dict[int, Guest] = {}
        self.clusters: dict[str, Cluster] = {}
        self.spares = Spares(Path(os.environ.get("LAB_SPARES", folder)))
        self.boots: dict[int, int] = {}
        # Names of VMs whose cable is out as they boot, and of those that ignore every request to shut down.
        self.unplugged: set[str] = set()
        self.hung: set[str] = set()
        # And of those that cannot boot an upgrade, and so come back with the old system.
        self.falling_back: set[str] = set()
        # And of those whose etcd has crashed.
        self.without_etcd: set[str] = set()
        # And of those whose kubelet has crashed, until they boot again.
        self.without_kubelet: set[str] = set()
        # And of those for which a new kernel waits, and whose apt is busy when it is first asked.
        self.new_kernel: set[str] = set()
        self.apt_busy: set[str] = set()
        self.api_hiccups: set[str] = set()
        # Parts of the names of images and packages that no registry has.
        self.missing_images: list[str] = []
        # How far the guests' clocks are ahead, when they judge a client's certificate.
        self.days_ahead = 0
        self.way_out = WayOut()
        # Subnets that only one bridge and VLAN carry, as BRIDGE or BRIDGE.VLAN. All others are on vmbr0, in any VLAN.
        self.segments: dict[str, str] = {}

    def cluster_named(self, key: str) -> Cluster:
        if key not in self.clusters:
            self.clusters[key] = Cluster(self.dc, self.folder / f"cluster-{len(self.clusters) + 1}", self.spares)
        return self.clusters[key]

    async def power_on(self, vm: Vm) -> None:
        self.boots[vm.vmid] = self.boots.get(vm.vmid, 0) + 1
        self.without_kubelet.discard(vm.config.get("name", ""))
        system = system_disk(self.dc, vm)
        image = image_on(system) if system else {}
        self.running[vm.vmid] = (
            QemuGuest if "qemu" in image else LinuxGuest if "distribution" in image else TalosGuest
        )(self, vm)

    async def power_off(self, vm: Vm, *, by_slipway: bool) -> None:
        if guest := self.running.pop(vm.vmid, None):
            if guest.in_cluster:
                await guest.cluster.depart(guest, by_slipway=by_slipway)
            await guest.halt()
        vm.started = None

    def obeys_power_button(self, vm: Vm) -> bool:
        return (
            vm.vmid in self.running
            and self.running[vm.vmid].has_booted
            and not vm.paused
            and vm.config.get("name") not in self.hung
        )
