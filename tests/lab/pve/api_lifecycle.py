"""Starting, stopping, migrating, cloning and deleting VMs."""

import asyncio
import copy
import uuid

from .access import ADMINISTRATOR
from .api_config import reserve
from .errors import PveError, bad_parameter
from .model import Task
from .routing import Call, route
from .settings import is_nic, nic_mac, normalise, parse_properties, print_drive, random_mac


@route("POST", "/nodes/{node}/qemu/{vmid}/status/start", "timeout")
async def start(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")
    return call.fork("qmstart", vm.vmid, lambda task: call.dc.start(vm, task))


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

    async def work(_: Task) -> None:
        await asyncio.sleep(call.dc.delays.small_task)
        vm.require_unlocked()
        await call.dc.machines.power_off(vm, by_slipway=call.user != ADMINISTRATOR)

    return call.fork("qmstop", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/status/shutdown", "timeout forceStop")
async def shutdown(call: Call) -> str:
    vm = call.vm("VM.PowerMgmt")

    async def work(_: Task) -> None:
        vm.require_unlocked()
        obeys = not vm.started or call.dc.machines.obeys_power_button(vm)
        await asyncio.sleep(call.dc.delays.shutdown if obeys else int(call.parameters.get("timeout", 60)))
        if not obeys and not call.flag("forceStop"):
            raise PveError("VM quit/powerdown failed - got timeout")
        await call.dc.machines.power_off(vm, by_slipway=call.user != ADMINISTRATOR)

    return call.fork("qmshutdown", vm.vmid, work)


@route("POST", "/nodes/{node}/qemu/{vmid}/migrate", "target! online with-local-disks")
async def migrate(call: Call) -> str:
    dc, vm, target = call.dc, call.vm("VM.Migrate"), call.parameters["target"]
    if target == vm.host or not dc.online.get(target):
        raise bad_parameter("target", "target is the local node, unknown, or offline")
    vm.require_unlocked()
    if vm.started and not call.flag("online"):
        raise PveError("can't migrate running VM without --online")

    async def work(task: Task) -> None:
        local = []
        for drive in vm.drives().values():
            storage_name, _, name = drive["file"].partition(":")
            if drive["file"] == "none" or dc.storage(target, storage_name).shared:
                continue
            volume = dc.storages[storage_name].on(vm.host)[name]
            if volume.base:
                task.log.append(f"can't migrate '{drive['file']}' as it's a clone of '{volume.base}'")
                raise PveError("migration aborted")
            if (
                drive.get("media") == "cdrom"
                or volume.owner != vm.vmid
                or (vm.started and not call.flag("with-local-disks"))
            ):
                task.log.append(f"can't migrate local disk '{drive['file']}'")
                raise PveError("migration aborted")
            local.append((dc.storages[storage_name], name))
        vm.config["lock"] = "migrate"
        await asyncio.sleep(dc.delays.migrate)
        for storage, name in local:
            storage.volumes[target, name] = storage.volumes.pop((vm.host, name))
        vm.host = target
        del vm.config["lock"]
        task.log.append("migration finished successfully")

    return call.fork("qmigrate", vm.vmid, work)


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
    sources = [drive["file"].partition(":")[0] for drive in owned.values()]
    if target != source.host and not all(dc.storages[name].shared for name in [*sources, *places.values()]):
        raise PveError(f"can't clone VM to node '{target}' (VM uses local storage)")
    # It is made on its source's host, and moves at the end.
    vm = reserve(call, int(call.parameters["newid"]), source.host, "clone")

    async def work(_: Task) -> None:
        config = {
            key: value for key, value in source.config.items() if key != "template" and not key.startswith("unused")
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
    if vm.started:
        raise PveError(f"VM {vm.vmid} is running - destroy failed")
    vm.require_unlocked()

    async def work(_: Task) -> None:
        vm.config["lock"] = "destroyed"
        await asyncio.sleep(dc.delays.small_task)
        for volid in vm.volumes().values():
            if (volume := dc.volume(vm.host, volid)) and volume.owner == vm.vmid:
                dc.free_volume(vm.host, volid, call.user)
        dc.vms.pop(vm.vmid, None)

    return call.fork("qmdestroy", vm.vmid, work)
