"""Starting, stopping, migrating, cloning and deleting VMs."""

import asyncio
import copy
import uuid

from .access import ADMINISTRATOR
from .api_config import require_cpu_access, require_device_access, reserve
from .errors import PveError, bad_parameter
from .ha import file_request, set_managed
from .model import Task
from .power import migrate_vm, shut_down_vm
from .routing import Call, route
from .settings import is_device, is_nic, nic_mac, normalise, parse_properties, print_drive, random_mac


@route("POST", "/nodes/{node}/qemu/{vmid}/status/start", "timeout")
async def start(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    if vm.ha:
        return file_request(call, vm, vm.ha, "start")
    return call.fork("qmstart", vm.vmid, lambda task: call.dc.start(vm, task))


@route("POST", "/nodes/{node}/qemu/{vmid}/status/suspend", "todisk")
async def suspend(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    if not vm.started:
        raise PveError(f"VM {vm.vmid} not running")

    async def work(_: Task) -> None:
        vm.require_unlocked()
        vm.paused = True
        if call.flag("todisk"):
            await call.dc.machines.power_off(vm, by_slipway=False)
            vm.config["lock"] = "suspended"

    return call.fork("qmsuspend" if call.flag("todisk") else "qmpause", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/status/resume")
async def resume(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    if not vm.started and vm.config.get("lock") != "suspended":
        raise PveError(f"VM {vm.vmid} not running")

    async def work(task: Task) -> None:
        if not vm.started:
            await call.dc.start(vm, task)
        vm.paused = False

    return call.fork("qmresume", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/status/reboot", "timeout")
async def reboot(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    if not vm.started:
        raise PveError(f"VM {vm.vmid} not running")

    async def work(task: Task) -> None:
        await call.dc.machines.power_off(vm, by_slipway=call.user != ADMINISTRATOR)
        await call.dc.start(vm, task)

    return call.fork("qmreboot", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/status/stop", "timeout overrule-shutdown")
async def stop(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    if vm.ha:
        return file_request(call, vm, vm.ha, "stop", "0")

    async def work(_: Task) -> None:
        await asyncio.sleep(call.dc.delays.small_task)
        vm.require_unlocked()
        await call.dc.machines.power_off(vm, by_slipway=call.user != ADMINISTRATOR)

    return call.fork("qmstop", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/status/shutdown", "timeout forceStop")
async def shutdown(call: Call) -> str:
    vm, timeout, force = call.vm("VM.PowerMgmt"), call.parameters.get("timeout", "60"), call.flag("forceStop")
    if vm.started and vm.paused and not force:
        raise PveError("VM is paused - cannot shutdown")
    if vm.ha:
        return file_request(call, vm, vm.ha, "stop", timeout)
    judged = call.user != ADMINISTRATOR
    return call.fork(
        "qmshutdown", vm.vmid, lambda _: shut_down_vm(call.dc, vm, int(timeout), force=force, judged=judged)
    )


@route("POST", "/nodes/{node}/qemu/{vmid}/migrate", "target! online with-local-disks targetstorage")
async def migrate(call: Call) -> str:
    dc, vm, target = call.dc, call.vm("VM.Migrate"), call.parameters["target"]
    if target == vm.host or not dc.online.get(target):
        raise bad_parameter("target", "target is the local node, unknown, or offline")
    vm.require_unlocked()
    if vm.started and not call.flag("online"):
        raise PveError("can't migrate running VM without --online")
    replicas = {job["target"] for job in dc.replications if job["guest"] == vm.vmid}
    if vm.started and replicas and target not in replicas:
        raise PveError(f"Cannot live-migrate replicated VM to node '{target}' - not a replication target.")
    if vm.ha:
        return file_request(call, vm, vm.ha, "migrate", target)
    with_disks = call.flag("with-local-disks")
    storages = {pair.partition(":")[0]: pair.partition(":")[2] for pair in call.items("targetstorage")}
    for name in storages.values():
        call.require(f"/storage/{name}", "Datastore.AllocateSpace")
    return call.fork(
        "qmigrate",
        vm.vmid,
        lambda task: migrate_vm(dc, vm, target, task, with_local_disks=with_disks, storages=storages),
    )


@route("POST", "/nodes/{node}/qemu/{vmid}/clone", "newid! name description pool full storage target")
async def clone(call: Call) -> str:
    dc, source = call.dc, call.vm("VM.Clone")
    target, storage = call.parameters.get("target", source.host), call.parameters.get("storage")
    full = call.flag("full", default="template" not in source.config)
    source.require_unlocked()
    if not full and (storage or "template" not in source.config):
        raise PveError(
            "parameter 'storage' not allowed for linked clones" if storage else "Linked clone feature is not supported"
        )
    owned = {
        key: drive
        for key, drive in source.drives().items()
        if not key.startswith("unused") and (drive.get("media") != "cdrom" or "cloudinit" in drive["file"])
    }
    places = {key: storage or drive["file"].partition(":")[0] for key, drive in owned.items()}
    for name in places.values():
        call.require(f"/storage/{name}", "Datastore.AllocateSpace")
    # clone_vm in qemu-server's API2/Qemu.pm, and check_mapping_access in QemuServer.pm.
    for key in filter(is_device, source.config):
        require_device_access(call, key, source.config[key])
    require_cpu_access(call, source.config.get("cpu"))
    for key, drive in owned.items():
        if not full and "cloudinit" not in drive["file"] and dc.storages[places[key]].kind == "lvm":
            raise PveError(f"Linked clone feature is not supported for '{drive['file']}' ({key})")
    sources = [drive["file"].partition(":")[0] for drive in source.drives().values() if drive["file"] != "none"]
    if target != source.host and not all(dc.storages[name].shared for name in [*sources, *places.values()]):
        raise PveError(f"can't clone VM to node '{target}' (VM uses local storage)")
    # It is made on its source's host, and moves at the end.
    vm = reserve(call, int(call.parameters["newid"]), source.host, "clone")

    async def work(_: Task) -> None:
        config = {
            key: value
            for key, value in source.config.items()
            if key not in ("template", "parent") and not key.startswith("unused")
        }
        config |= {
            "smbios1": f"uuid={uuid.uuid4()}",
            "name": call.parameters.get("name", f"Copy-of-VM-{source.config.get('name')}"),
        }
        config |= {key: normalise(key, value) for key, value in call.parameters.items() if key == "description"}
        for key in filter(is_nic, source.config):
            config[key] = config[key].replace(nic_mac(parse_properties(config[key], "model")), random_mac())
        for key, drive in owned.items():
            if volume := copy.deepcopy(dc.volume(source.host, drive["file"])):
                seeds = "cloudinit" in drive["file"]
                volume.owner, volume.maker, volume.base = vm.vmid, call.user, None if full or seeds else drive["file"]
                made = await dc.allocate(vm.host, places[key], volume, f"vm-{vm.vmid}-cloudinit" if seeds else None)
                config[key] = print_drive(drive | {"file": made})
                vm.config = config | {"lock": "clone"}
        vm.config, vm.host, vm.pool = config, target, call.parameters.get("pool")

    return call.fork("qmclone", source.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/template")
async def make_template(call: Call) -> str:
    vm = call.vm("VM.Allocate")
    if vm.started:
        raise PveError("you can't convert a running VM to a template")

    async def work(_: Task) -> None:
        vm.config["template"] = "1"

    return call.fork("qmtemplate", vm.vmid, work)


@route("DELETE", "/nodes/{node}/qemu/{vmid}", "purge destroy-unreferenced-disks")
async def destroy(call: Call) -> str:
    dc, vm = call.dc, call.vm("VM.Allocate")
    if vm.config.get("protection") == "1":
        raise PveError(f"can't remove VM {vm.vmid} - protection mode enabled")
    if vm.ha and not call.flag("purge"):
        raise PveError(f"unable to remove VM {vm.vmid} - used in HA resources and purge parameter not set.")
    if vm.started:
        raise PveError(f"VM {vm.vmid} is running - destroy failed")

    async def work(task: Task) -> None:
        if vm.config.get("lock") != "suspended":
            vm.require_unlocked()
        vm.config["lock"] = "destroyed"
        await asyncio.sleep(dc.delays.small_task)
        for volid in vm.volumes().values():
            volume = dc.volume(vm.host, volid)
            # destroy_vm in QemuServer.pm only warns.
            if volume and volume.busy:
                task.log.append(f"WARN: Could not remove disk '{volid}', check manually: it is in use")
            elif volume and volume.owner == vm.vmid:
                dc.free_volume(vm.host, volid, call.user)
        set_managed(dc, vm, managed=False)
        dc.vms.pop(vm.vmid, None)

    return call.fork("qmdestroy", vm.vmid, work)
