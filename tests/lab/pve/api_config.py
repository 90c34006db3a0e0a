"""Creating VMs, and reading and changing their settings."""

import asyncio
import copy
import re
import time
import uuid

from ..common import GIB, MIB, Json
from .devices import kind_of
from .errors import PveError, bad_parameter
from .model import Task, Vm, Volume
from .routing import Call, route
from .settings import (
    COLD_DRIVE_KEYS,
    NUMERIC,
    SETTINGS,
    is_device,
    is_drive,
    is_nic,
    normalise,
    parse_properties,
    print_drive,
    print_size,
)
from .tags import require_tag_change

NEW_DISK = re.compile(r"([\w.-]+):(\d+(?:\.\d+)?)")
IMAGE_SIZE, CLOUD_IMAGE_SIZE = 4248 * MIB, 3584 * MIB
CONFIG_PRIVILEGES = [
    f"VM.Config.{name}" for name in ("Disk", "CDROM", "CPU", "Memory", "Network", "HWType", "Options", "Cloudinit")
]


def _authorise_drive(call: Call, key: str, drive: dict[str, str]) -> None:
    if drive["file"].endswith(":cloudinit"):
        return
    if new := NEW_DISK.fullmatch(drive["file"]):
        call.require(f"/storage/{new[1]}", "Datastore.AllocateSpace")
        if "images" not in call.dc.storage(call.host, new[1]).content:
            raise bad_parameter("storage", f"storage '{new[1]}' does not support vm images")
    elif drive["file"] != "none":
        call.require(
            f"/storage/{drive['file'].partition(':')[0]}",
            "Datastore.AllocateSpace",
            "Datastore.Audit",
            "Datastore.Allocate",
        )
    if source := drive.get("import-from"):
        if ":" not in source:
            raise PveError("Only root can pass arbitrary filesystem paths.")
        if ":iso/" in source or not new or new[2] != "0":
            raise bad_parameter(key, "'import-from' needs an 'images' or 'import' volume, and the form <storage ID>:0")
        volume = call.dc.volume(call.host, source)
        if volume and volume.owner:
            call.require(f"/vms/{volume.owner}", "VM.Clone")
        else:
            call.require(
                f"/storage/{source.partition(':')[0]}",
                "Datastore.AllocateSpace",
                "Datastore.Audit",
                "Datastore.Allocate",
            )


def require_cpu_access(call: Call, value: str | None) -> None:
    """check_cpu_model_access in qemu-server's API2/Qemu.pm."""
    model = parse_properties(value or "kvm64", "cputype")["cputype"]
    if model.startswith("custom-") and call.dc.major >= 9:
        call.require(f"/mapping/cpu/{model.removeprefix('custom-')}", "Mapping.Use")
    elif model.startswith("custom-"):
        call.require("/nodes", "Sys.Audit")


def require_device_access(call: Call, key: str, value: str) -> None:
    """check_hostpci_perm and check_usb_perm in qemu-server's API2/Qemu.pm. Not even root's tokens count as root."""
    device = parse_properties(value, "host")
    if "host" in device:
        raise PveError(
            f"only root can set '{key}' config for {'non-mapped' if kind_of(key) == 'pci' else 'real'} devices"
        )
    if "mapping" not in device:
        raise PveError("either 'host' or 'mapping' must be set.")
    call.require(f"/mapping/{kind_of(key)}/{device['mapping']}", "Mapping.Use")


def _authorise(call: Call, vmid: int, key: str, value: str | None) -> None:
    if is_device(key):
        call.require(f"/vms/{vmid}", "VM.Config.HWType")
        for device in filter(None, (call.dc.vms[vmid].config.get(key) if vmid in call.dc.vms else None, value)):
            require_device_access(call, key, device)
    elif is_drive(key):
        call.require(f"/vms/{vmid}", "VM.Config.CDROM" if "media=cdrom" in (value or "") else "VM.Config.Disk")
        present = call.dc.vms[vmid].config.get(key, "") if vmid in call.dc.vms else ""
        if "cloudinit" in f"{value} {present}":
            call.require(f"/vms/{vmid}", "VM.Config.Cloudinit")
        if value:
            _authorise_drive(call, key, parse_properties(value, "file"))
    elif is_nic(key):
        call.require(f"/vms/{vmid}", "VM.Config.Network")
        if bridge := parse_properties(value or "", "model").get("bridge"):
            call.require(call.dc.bridge_path(bridge), "SDN.Use")
    elif key in SETTINGS:
        call.require(f"/vms/{vmid}", f"VM.Config.{SETTINGS[key][1]}")
        if key == "startup":
            call.require("/", "Sys.Modify")
        if key == "cpu":
            require_cpu_access(call, value)
        if key == "tags" and vmid in call.dc.vms:
            require_tag_change(call, call.dc.vms[vmid].config.get("tags", ""), value or "")


def _settings(call: Call, vmid: int, *others: str) -> dict[str, str]:
    settings = {key: normalise(key, value) for key, value in call.parameters.items() if key not in others}
    for key, value in settings.items():
        _authorise(call, vmid, key, value)
    sizes = (call.dc.vms[vmid].with_pending() if vmid in call.dc.vms else {}) | settings
    if int(sizes.get("balloon", 0)) > int(sizes.get("memory", "512").removeprefix("current=")):
        raise PveError("balloon value too large (must be smaller than assigned memory)")
    return settings


async def _realise_drive(call: Call, vm: Vm, key: str, value: str, log: list[str]) -> str:
    drive = parse_properties(value, "file")
    if drive["file"].endswith(":cloudinit"):
        made = await call.dc.allocate(
            vm.host,
            drive["file"].partition(":")[0],
            Volume("images", 4 * MIB, call.user, vm.vmid),
            f"vm-{vm.vmid}-cloudinit",
        )
        return f"{made},media=cdrom"
    source_id, new = drive.pop("import-from", None), NEW_DISK.fullmatch(drive["file"])
    needed = source_id or (None if new or drive["file"] == "none" else drive["file"])
    volume = call.dc.volume(vm.host, needed) if needed else None
    if needed and not volume:
        raise PveError(f"volume '{needed}' does not exist")
    if new:
        size = 4 * MIB if key in ("efidisk0", "tpmstate0") else int(float(new[2]) * GIB)
        if volume:
            size = volume.size if volume.owner else CLOUD_IMAGE_SIZE if b'"distribution"' in volume.data else IMAGE_SIZE
        volume = Volume(
            "images",
            size,
            call.user,
            vm.vmid,
            volume.data if volume else b"",
            state=copy.deepcopy(volume.state) if volume else {},
        )
        drive["file"] = await call.dc.allocate(vm.host, new[1], volume, image_format=drive.pop("format", "raw"))
        for percent in (50, 100) if source_id else ():
            await asyncio.sleep(call.dc.delays.import_disk / 2)
            log.append(f"transferred {percent}% of {print_size(size)}")
        log.append(f"{key}: successfully created disk '{drive['file']}'")
    return print_drive(drive | ({"size": print_size(volume.size)} if volume else {}))


def reserve(call: Call, vmid: int, host: str, lock: str) -> Vm:
    call.require(f"/vms/{vmid}", "VM.Allocate")
    if vmid in call.dc.vms:
        raise PveError(f"unable to create VM {vmid} - VM {vmid} already exists on node '{call.dc.vms[vmid].host}'")
    vm = call.dc.vms[vmid] = Vm(vmid, host, call.user, {"lock": lock})
    return vm


@route("POST", "/nodes/{node}/qemu", "vmid! *")
async def create(call: Call) -> str:
    vmid, pool = int(call.parameters["vmid"]), call.parameters.get("pool")
    if pool and pool not in call.dc.pools:
        raise PveError(f"pool '{pool}' does not exist")
    settings = _settings(call, vmid, "vmid", "pool", "start")
    vm = reserve(call, vmid, call.host, "create")

    async def work(task: Task) -> None:
        made = []
        try:
            for key in sorted(filter(is_drive, settings)):
                is_new = NEW_DISK.fullmatch(parse_properties(settings[key], "file")["file"])
                settings[key] = await _realise_drive(call, vm, key, settings[key], task.log)
                made += [parse_properties(settings[key], "file")["file"]] if is_new else []
            if call.dc.major >= 9:
                require_tag_change(call, "", settings.get("tags", ""))
        except PveError as error:
            for volid in made:
                call.dc.free_volume(vm.host, volid, call.user)
            del call.dc.vms[vmid]
            raise PveError(f"unable to create VM {vmid} - {error}") from None
        vm.config = {"smbios1": f"uuid={uuid.uuid4()}", "vmgenid": str(uuid.uuid4())} | settings
        vm.pool = pool
        try:
            if call.flag("start"):
                await call.dc.start(vm, task)
        except PveError as error:
            # A failed start does not fail the create.
            task.log.append(str(error))

    return call.fork("qmcreate", vmid, work)


def _typed(key: str, value: str) -> int | str:
    return int(value) if key in NUMERIC else value


@route("GET", "/nodes/{node}/qemu/{vmid}/config", "current")
async def config(call: Call) -> Json:
    vm = call.vm("VM.Audit")
    settings = vm.config if call.flag("current") else vm.with_pending()
    return {key: _typed(key, value) for key, value in settings.items()} | {"digest": vm.digest}


@route("GET", "/nodes/{node}/qemu/{vmid}/pending")
async def pending(call: Call) -> list[Json]:
    vm = call.vm("VM.Audit")
    entries: dict[str, Json] = {
        key: {"key": key, "value": _typed(key, value)} for key, value in (vm.config | {"digest": vm.digest}).items()
    }
    for key, value in vm.pending.items():
        change: Json = {"delete": 1} if value is None else {"pending": _typed(key, value)}
        entries.setdefault(key, {"key": key}).update(change)
    return list(entries.values())


def require_unchanged(call: Call, vm: Vm) -> None:
    vm.require_unlocked()
    if call.parameters.get("digest", vm.digest) != vm.digest:
        raise PveError("checksum mismatch (file change by other user?)")


def _release_drive(call: Call, vm: Vm, key: str) -> None:
    """A detached disk of the VM's own becomes unused; deleting an unused one destroys it."""
    volid = vm.volumes().get(key, "")
    volume = call.dc.volume(vm.host, volid)
    if volume and volume.owner == vm.vmid and (key.startswith("unused") or "cloudinit" in volid):
        call.dc.free_volume(vm.host, volid, call.user)
    elif volume and volume.owner == vm.vmid:
        vm.config[next(f"unused{n}" for n in range(256) if f"unused{n}" not in vm.config)] = volid
    elif volume and call.user != volume.maker:
        call.dc.referee.record(f"a foreign volume was detached: {volid}")


def _is_cold(vm: Vm, key: str, value: str | None) -> bool:
    """Whether a running VM leaves it pending: vmconfig_hotplug_pending in QemuServer.pm."""
    before = vm.config.get(key)
    if key == "balloon":
        return value is None or (before == "0") != (value == "0")
    if key in SETTINGS:
        return SETTINGS[key][2]
    if is_drive(key) and value and before:
        old, new = parse_properties(before, "file"), parse_properties(value, "file")
        return old["file"] == new["file"] and any(old.get(name) != new.get(name) for name in COLD_DRIVE_KEYS)
    return key.startswith(("ide", "sata", "efidisk", "tpmstate", "hostpci"))


async def _update(call: Call, vm: Vm, changes: dict[str, str | None], log: list[str]) -> None:
    async with call.dc.locked(
        f"vm/{vm.vmid}", f"can't lock file '/var/lock/qemu-server/lock-{vm.vmid}.conf' - got timeout"
    ):
        require_unchanged(call, vm)
        # update_vm_api makes each CD-ROM that is written bootable.
        order = vm.with_pending().get("boot", "").removeprefix("order=").split(";")
        added = [key for key, value in changes.items() if "media=cdrom" in (value or "") and key not in order]
        if added and "boot" in vm.config and "boot" not in changes:
            changes = changes | {"boot": "order=" + ";".join(order + added)}
        for key, wanted in changes.items():
            if wanted and is_nic(key) and vm.started:
                call.dc.check_nic(vm.host, key, wanted)
            if wanted is None and is_drive(key) and vm.config.get("protection") == "1":
                raise PveError(f"can't remove drive '{key}' - protection mode enabled")
            value = await _realise_drive(call, vm, key, wanted, log) if wanted and is_drive(key) else wanted
            if is_drive(key) and vm.volumes().get(key) != parse_properties(value or "", "file").get("file"):
                _release_drive(call, vm, key)
            cold = _is_cold(vm, key, value)
            vm.pending.pop(key, None)
            if vm.started and cold and vm.config.get(key) != value:
                vm.pending[key] = value
            elif value:
                vm.config[key] = value
                if vm.started and key in vm.disks():
                    vm.plug(key)
            else:
                vm.config.pop(key, None)


def _changes(call: Call, vm: Vm) -> dict[str, str | None]:
    for key in call.items("delete"):
        _authorise(call, vm.vmid, key, None)
    changes = {**dict.fromkeys(call.items("delete")), **_settings(call, vm.vmid, "delete", "digest")}
    if not changes:
        raise PveError("no options specified")
    require_unchanged(call, vm)
    return changes


@route("PUT", "/nodes/{node}/qemu/{vmid}/config", "*")
async def update_now(call: Call) -> None:
    vm = call.vm(*CONFIG_PRIVILEGES)
    await _update(call, vm, _changes(call, vm), [])


@route("POST", "/nodes/{node}/qemu/{vmid}/config", "*")
async def update(call: Call) -> str:
    vm = call.vm(*CONFIG_PRIVILEGES)
    changes = _changes(call, vm)

    async def work(task: Task) -> None:
        await asyncio.sleep(call.dc.delays.small_task)
        await _update(call, vm, changes, task.log)

    return call.fork("qmconfig", vm.vmid, work)


def _disk(call: Call, vm: Vm) -> tuple[dict[str, str], Volume]:
    require_unchanged(call, vm)
    volume = call.dc.volume(vm.host, vm.disks().get(call.parameters["disk"], ""))
    if not volume:
        raise PveError(f"disk '{call.parameters['disk']}' does not exist")
    return vm.drives()[call.parameters["disk"]], volume


@route("PUT", "/nodes/{node}/qemu/{vmid}/resize", "disk! size! digest")
async def resize(call: Call) -> str:
    vm = call.vm("VM.Config.Disk")
    if not (size := re.fullmatch(r"(\+?)(\d+(?:\.\d+)?)([KMGT]?)", call.parameters["size"])):
        raise bad_parameter("size", "value does not match the regex pattern")
    relative, number, unit = size.groups()

    async def work(_: Task) -> None:
        await asyncio.sleep(call.dc.delays.small_task)
        drive, volume = _disk(call, vm)
        call.require(f"/storage/{drive['file'].partition(':')[0]}", "Datastore.AllocateSpace")
        wanted = int(float(number) * 1024 ** " KMGT".index(unit or " ")) + (volume.size if relative else 0)
        if wanted < volume.size:
            raise PveError("shrinking disks is not supported")
        if wanted == volume.size:
            return
        volume.size = wanted
        vm.config[call.parameters["disk"]] = print_drive(drive | {"size": print_size(wanted)})

    return call.fork("resize", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/move_disk", "disk! storage! delete digest format")
async def move_disk(call: Call) -> str:
    vm, key = call.vm("VM.Config.Disk"), call.parameters["disk"]
    call.require(f"/storage/{call.parameters['storage']}", "Datastore.AllocateSpace")
    drive, volume = _disk(call, vm)
    source, target = (
        call.dc.storage(vm.host, name) for name in (drive["file"].partition(":")[0], call.parameters["storage"])
    )
    if source is target and call.parameters.get("format", "raw") == (
        "qcow2" if drive["file"].endswith(".qcow2") else "raw"
    ):
        raise PveError("you can't move to the same storage with same format")
    if call.flag("delete") and vm.is_in_snapshot(drive["file"]):
        raise PveError("you can't move a disk with snapshots and delete the source")

    async def work(_: Task) -> None:
        # clone_disk_check_io_uring in QemuServer.pm. From machine version 10 the default is changed on the fly.
        by_default = call.dc.major < 9 and source.allows_io_uring
        if (
            vm.started
            and not target.allows_io_uring
            and drive.get("aio", "io_uring" if by_default else "") == "io_uring"
        ):
            raise PveError("target storage is known to cause issues with aio=io_uring (used by current drive)")
        volid = await call.dc.allocate(vm.host, target.name, volume, image_format=call.parameters.get("format", "raw"))
        vm.wwns[volid] = vm.wwns.pop(drive["file"], "")
        if call.flag("delete"):
            call.dc.free_volume(vm.host, drive["file"], call.user)
        else:
            _release_drive(call, vm, key)
        vm.config[key] = print_drive(drive | {"file": volid})

    return call.fork("qmmove", vm.vmid, work)


@route("GET", "/nodes/{node}/qemu/{vmid}/status/current")
async def status(call: Call) -> Json:
    vm = call.vm("VM.Audit")
    uptime = int(time.monotonic() - vm.started) if vm.started else 0
    state: Json = {
        "vmid": vm.vmid,
        "status": "running" if vm.started else "stopped",
        "uptime": uptime,
        "maxmem": vm.memory,
        "cpus": vm.cores,
    }
    state["qmpstatus"] = "paused" if vm.started and vm.paused else state["status"]
    if vm.started:
        state["running-machine"] = {8: "pc-q35-9.2+pve1", 9: "pc-q35-10.1+pve0"}[call.dc.major]
    elif vm.config.get("lock") == "backup":
        # To back up a VM that is off, vzdump starts QEMU without starting the guest.
        state |= {"status": "running", "qmpstatus": "prelaunch"}
    state["ha"] = {"managed": 1, "state": vm.ha.state} if vm.ha else {"managed": 0}
    return state | {key: vm.config[key] for key in ("name", "lock", "tags") if key in vm.config}


@route("GET", "/nodes/{node}/qemu")
async def listing(call: Call) -> list[Json]:
    return [
        {
            "vmid": vm.vmid,
            "status": "running" if vm.started else "stopped",
            "name": vm.config.get("name", f"VM {vm.vmid}"),
        }
        for vm in call.dc.vms.values()
        if vm.host == call.host and call.allows(f"/vms/{vm.vmid}", "VM.Audit")
    ]
