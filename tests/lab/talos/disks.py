"""A Talos guest's disks, volumes and files."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..common import Json, dig
from ..guest import system_disk
from ..pve.model import Volume

if TYPE_CHECKING:
    from .guest import TalosGuest

PREFIXES = {"UserVolumeConfig": "u-", "RawVolumeConfig": "r-"}
# Some of what Talos itself keeps on EPHEMERAL.
OWN_FILES = [
    "/var/lib/containerd/meta.db",
    "/var/lib/kubelet/pki/kubelet.crt",
    "/var/log/kubelet.log",
    "/opt/cni/bin/bridge",
]


@dataclass
class Disk:
    volume: Volume
    is_system: bool
    wwn: str

    def matches(self, selector: str) -> bool:
        """go-blockdevice reads both from sysfs, where a disk of QEMU's has no serial, and a wwid only with a WWN."""
        facts = {"serial": "", "wwid": self.wwn.lower().replace("0x", "naa.")}

        def holds(term: str) -> bool:
            if found := re.fullmatch(r"""disk\.(serial|wwid) == ['"](.*)['"]""", term):
                return facts[found[1]] == found[2]
            return {"system_disk": self.is_system, "!system_disk": not self.is_system}[term]

        return all(holds(term.strip()) for term in selector.split("&&"))


def disks(guest: "TalosGuest") -> list[Disk]:
    """In the order of their names. The kernel need not find them in that of their slots, and here it does not."""
    dc, vm = guest.guests.dc, guest.vm
    system = system_disk(dc, vm)
    found = (
        (dc.volume(vm.host, volid), vm.wwns.get(volid, ""))
        for slot, volid in sorted(vm.disks().items(), reverse=True)
        if slot != "tpmstate0"
    )
    return [Disk(volume, volume is system, wwn) for volume, wwn in found if volume]


def _provide(guest: "TalosGuest", label: str, selector: str) -> Volume | None:
    """controllers/block/internal/volumes/locate.go: by its partition's label, else on a disk that has room."""
    present = disks(guest)
    if located := next((disk for disk in present if disk.volume.state.get("label") == label), None):
        return located.volume
    free = (disk for disk in present if not disk.is_system and "label" not in disk.volume.state)
    if chosen := next((disk for disk in free if disk.matches(selector)), None):
        chosen.volume.state["label"] = label
    return chosen.volume if chosen else None


def volumes(guest: "TalosGuest") -> dict[str, Volume | None]:
    """Each that the configuration has, by its ID. One whose selector matches nothing stops nothing else."""
    return {
        (label := PREFIXES[item["kind"]] + item["name"]): _provide(
            guest, label, dig(item, "provisioning.diskSelector.match")
        )
        for item in guest.config.documents
        if item.get("kind") in PREFIXES
    }


def mounts(guest: "TalosGuest") -> dict[str, Volume]:
    mounted = {
        f"/var/mnt/{label[2:]}": volume for label, volume in volumes(guest).items() if volume and label[0] == "u"
    }
    for entry in guest.config.get("machine.disks", []):
        for number, disk in enumerate(disks(guest)):
            if entry["device"] in (f"/dev/sd{chr(ord('a') + number)}", f"/dev/disk/by-id/wwn-{disk.wwn}"):
                mounted |= {} if disk.is_system else {entry["partitions"][0]["mountpoint"]: disk.volume}
    return mounted


def _files_on(state: Json) -> list[str]:
    stores = state.get("replicas", {}).items()
    replicas = [f"{path}/replicas/{name}-1a2b3c4d/volume.meta" for path, store in stores for name in store["volumes"]]
    return [
        *state.get("files", []),
        *replicas,
        *(f"{path}/longhorn-disk.cfg" for path, _ in stores if "/dev/" not in path),
    ]


def write(guest: "TalosGuest", path: str) -> None:
    disk = next((volume for folder, volume in mounts(guest).items() if path.startswith(f"{folder}/")), None)
    (disk.state if disk else guest.disk).setdefault("files", []).append(path)


def hidden_files(guest: "TalosGuest") -> list[str]:
    """Those on the system disk over which another disk is mounted."""
    folders = tuple(f"{folder}/" for folder in mounts(guest))
    return [path for path in _files_on(guest.disk) if path.startswith(folders)]


def files(guest: "TalosGuest") -> list[str]:
    own = set(_files_on(guest.disk)) - set(hidden_files(guest))
    own |= {"/var/lib/etcd/member/snap/db"} if "etcd" in guest.disk else set()
    return sorted([*OWN_FILES, *own, *(path for volume in mounts(guest).values() for path in _files_on(volume.state))])


def folders(guest: "TalosGuest") -> set[str]:
    """Also the empty ones: services/kubelet.go makes the source of each extra mount."""
    made = [f"{mount['source']}/" for mount in guest.config.get("machine.kubelet.extraMounts", [])]
    paths = [*files(guest), *made, *(f"{folder}/" for folder in mounts(guest)), "/var/mnt/"]
    return {path[:end] for path in paths for end, letter in enumerate(path) if letter == "/" and end}
