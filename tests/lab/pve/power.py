"""What a task does to shut a VM down or to migrate it, whether a user or the HA manager asks."""

import asyncio
import time

from .devices import require_movable
from .errors import PveError
from .model import Datacenter, Storage, Task, Vm
from .settings import print_drive


async def shut_down_vm(dc: Datacenter, vm: Vm, timeout: int, *, force: bool, judged: bool) -> None:
    vm.require_unlocked()
    obeys = not vm.started or dc.machines.obeys_power_button(vm)
    end = time.monotonic() + (min(dc.delays.shutdown, timeout) if obeys else timeout)
    # _do_vm_stop in QemuServer.pm waits only while QEMU runs, and a guest may be turning itself off already.
    while vm.started and (left := end - time.monotonic()) > 0:
        await asyncio.sleep(min(left, 0.2))
    if vm.started and not obeys and not force:
        raise PveError("VM quit/powerdown failed - got timeout")
    await dc.machines.power_off(vm, by_slipway=judged)


def _streams(storage: Storage, volume: str = "") -> set[str]:
    """volume_export_formats of a volume, or volume_import_formats, in pve-storage's plugins."""
    if storage.kind == "zfspool":
        return {"zfs"}
    if volume:
        return {"qcow2+size" if volume.endswith(".qcow2") else "raw+size"}
    return {"raw+size", "qcow2+size"} if storage.holds_files else {"raw+size"}


async def migrate_vm(
    dc: Datacenter, vm: Vm, target: str, task: Task, *, with_local_disks: bool, storages: dict[str, str] | None = None
) -> None:
    """scan_local_volumes in qemu-server's QemuMigrate.pm."""
    vm.require_unlocked()
    require_movable(dc.mappings, vm.config, target, running=bool(vm.started))
    local = []
    for key, drive in vm.drives().items():
        storage_name, _, name = drive["file"].partition(":")
        if drive["file"] == "none" or (storage := dc.storage(vm.host, storage_name)).shared:
            continue
        destination = dc.storage(target, (storages or {}).get(storage_name, storage_name))
        volume, complaint = storage.on(vm.host)[name], None
        if volume.base:
            complaint = f"it's a clone of '{volume.base}'"
        elif drive.get("media") == "cdrom" or volume.owner != vm.vmid or (vm.started and not with_local_disks):
            complaint = "it is local"
        elif vm.is_in_snapshot(drive["file"]) and vm.started:
            complaint = "online storage migration not possible if non-replicated snapshot exists"
        elif vm.is_in_snapshot(drive["file"]) and storage.kind != "zfspool" and not name.endswith(".qcow2"):
            complaint = "non-migratable snapshot exists"
        elif (not vm.started or key == "tpmstate0") and not _streams(storage, name) & _streams(destination):
            complaint = f"cannot migrate from storage type '{storage.kind}' to '{destination.kind}'"
        if complaint:
            task.log.append(f"can't migrate local disk '{drive['file']}': {complaint}")
            raise PveError("migration aborted")
        local.append((key, storage, destination, name))
    vm.config["lock"] = "migrate"
    await asyncio.sleep(dc.delays.migrate)
    for key, storage, destination, name in local:
        destination.volumes[destination.place(target), name] = storage.volumes.pop((vm.host, name))
        vm.wwns[f"{destination.name}:{name}"] = vm.wwns.pop(f"{storage.name}:{name}", "")
        vm.config[key] = print_drive(vm.drives()[key] | {"file": f"{destination.name}:{name}"})
        # update_volume_ids in pve-guest-common's AbstractConfig.pm.
        if pending := vm.pending.get(key):
            vm.pending[key] = pending.replace(f"{storage.name}:{name}", f"{destination.name}:{name}")
    # switch_replication_job_target in pve-guest-common's ReplicationConfig.pm.
    for job in dc.replications:
        if (job["guest"], job["target"]) == (vm.vmid, target):
            job["target"] = vm.host
    vm.host = target
    del vm.config["lock"]
    task.log.append("migration finished successfully")
