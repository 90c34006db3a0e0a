"""What replicated volumes have on the VMs' disks, and the referee's two rules about them.

A disk's state holds, under "replicas", a store's identity and the names of the volumes of which it has a whole copy."""

import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..common import Json
from ..pve.model import Datacenter, Volume

if TYPE_CHECKING:
    from ..guest import Guest


def data_disk(guest: "Guest", path: str) -> Volume | None:
    """The one that a mount point or a device is named after."""
    drives = (drive for drive in guest.vm.drives().values() if drive.get("media") != "cdrom")
    named = (drive for drive in drives if drive.get("serial") and path.endswith(drive["serial"].rpartition("-")[2]))
    return next((guest.guests.dc.volume(guest.vm.host, drive["file"]) for drive in named), None)


def store_at(guest: "Guest", path: str) -> Json:
    """A folder under which no disk is mounted lies on the system disk."""
    separate = path.startswith("/dev/") or (path.startswith("/var/mnt/") and guest.shares_folder(path))
    disk = guest.mounted_at(path) or (data_disk(guest, path) if separate else None)
    stores = (disk.state if disk else guest.disk).setdefault("replicas", {})
    store: Json = stores.setdefault(path, {"id": str(uuid.uuid4()), "volumes": []})
    return store


@dataclass
class Replicated:
    claim: str
    # The hosts that have a replica, and those of them whose replica is away or behind.
    hosts: set[str] = field(default_factory=set)
    stale: set[str] = field(default_factory=set)


class Replicas:
    def __init__(self, dc: Datacenter) -> None:
        self.dc = dc
        # Until their PersistentVolume is released, or their storage uninstalled.
        self.volumes: dict[str, Replicated] = {}
        self.lost: set[str] = set()
        # Of the VMs that were ever the cluster's nodes.
        self.machines: set[str] = set()

    def is_degraded_without(self, host: str) -> bool:
        return any(host in volume.hosts - volume.stale and volume.stale for volume in self.volumes.values())

    def note_losses(self) -> None:
        disks = (disk for storage in self.dc.storages.values() for disk in storage.volumes.values())
        kept = {
            name for disk in disks for store in disk.state.get("replicas", {}).values() for name in store["volumes"]
        }
        self.lost |= {volume.claim for name, volume in self.volumes.items() if name not in kept}

    def violations(self) -> list[str]:
        """None once the whole cluster is destroyed."""
        self.note_losses()
        exists = any(vm.config.get("smbios1") in self.machines for vm in self.dc.vms.values())
        return [f"the volume {claim} lost its last replica" for claim in sorted(self.lost) if exists]
