"""The HA manager: pve-ha-manager's Manager.pm, which decides in rounds, and LRM.pm, which acts."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from .errors import PveError
from .model import Datacenter, HaResource, Task, Vm
from .power import migrate_vm, shut_down_vm
from .routing import Call


async def _act(dc: Datacenter, vm: Vm, kind: str, work: Callable[[Task], Awaitable[None]]) -> bool:
    """In a task of root's, like any other."""
    task = dc.tasks[dc.fork(vm.host, kind, vm.vmid, "root@pam", work)]
    while not task.status:
        await asyncio.sleep(0.05)
    return task.status == "OK" or task.status.startswith("WARNINGS")


def _other_hosts(dc: Datacenter, vm: Vm) -> list[str]:
    """queue_resource_motion and select_service_node: never to a resource in negative affinity."""
    apart = {sid for rule in dc.ha_rules.values() if vm.sid in rule["resources"] for sid in rule["resources"]}
    barred = {other.host for other in dc.vms.values() if other.sid in apart} | dc.in_maintenance | {vm.host}
    return [host for host, online in dc.online.items() if online and host not in barred]


async def _recover(dc: Datacenter, vm: Vm, ha: HaResource) -> None:
    """next_state_recovery moves the settings alone. A local disk stays behind, and the start then fails."""
    ha.state = "fence"
    await asyncio.sleep(12 * dc.delays.ha_round)
    ha.state = "recovery"
    if vm.host in dc.unpowered and dc.quorate and (hosts := _other_hosts(dc, vm)):
        vm.host, ha.state = hosts[0], ha.requested


async def _round(dc: Datacenter, vm: Vm, ha: HaResource) -> None:
    (command, argument), ha.command = ha.command or ("", "60"), None
    if vm.host in dc.unpowered:
        if ha.requested != "disabled":
            await _recover(dc, vm, ha)
    elif ha.state == "recovery":
        ha.state = ha.requested
    elif command == "migrate" and argument in _other_hosts(dc, vm):
        before, ha.state = ha.state, "migrate"
        await asyncio.sleep(dc.delays.ha_round)
        await _act(dc, vm, "qmigrate", lambda task: migrate_vm(dc, vm, argument, task, with_local_disks=True))
        ha.state = before
    elif command == "stop" and ha.state == "started":
        ha.requested, ha.state = "stopped", "request_stop"
        await asyncio.sleep(dc.delays.ha_round)
        stopped = await _act(
            dc, vm, "qmshutdown", lambda _: shut_down_vm(dc, vm, int(argument), force=True, judged=True)
        )
        ha.state = "stopped" if stopped else "error"
    elif ha.requested == "started":
        ha.state = "started"
        if not vm.started and not await _act(dc, vm, "qmstart", lambda task: dc.start(vm, task)):
            ha.state = "error"


async def _manage(dc: Datacenter, vm: Vm, ha: HaResource) -> None:
    while dc.vms.get(vm.vmid) is vm and vm.ha is ha and ha.state != "error":
        with contextlib.suppress(PveError):
            await _round(dc, vm, ha)
        await asyncio.sleep(max(dc.delays.ha_round, 0.5))
        dc.has_ha_manager = True


def set_managed(dc: Datacenter, vm: Vm, *, managed: bool, requested: str = "") -> None:
    state = "started" if vm.started else "stopped"
    vm.ha = HaResource(requested or state, state) if managed else None
    # delete_service_from_config in Config.pm.
    for rule in dc.ha_rules.values() if not managed else ():
        rule["resources"].discard(vm.sid)
    dc.ha_rules = {name: rule for name, rule in dc.ha_rules.items() if rule["resources"]}
    if vm.ha:
        dc.background.start(_manage(dc, vm, vm.ha))


def file_request(call: Call, vm: Vm, ha: HaResource, action: str, argument: str = "") -> str:
    """The task ends at once, before anything has happened."""

    async def work(task: Task) -> None:
        task.log.append(f"Requesting HA {action} for VM {vm.vmid}")
        if ha.state == "error":
            raise PveError(f"service 'vm:{vm.vmid}' in error state, must be disabled and fixed first")
        if action == "start":
            ha.requested = "started"
        else:
            ha.command = (action, argument)

    return call.fork(f"ha{action}", vm.vmid, work)
