"""HA resources and rules: API2/HA/Resources.pm and Rules.pm in pve-ha-manager."""

from ..common import Json
from .errors import PveError
from .ha import set_managed
from .model import Vm
from .routing import Call, route


def _vm(call: Call, sid: str) -> Vm:
    call.require("/", "Sys.Console")
    vm = call.dc.vms.get(int(sid.removeprefix("vm:")))
    if not vm:
        raise PveError(f"unable to find configuration file for VM {sid.removeprefix('vm:')}")
    call.dc.note_write(vm, call.user)
    return vm


@route("GET", "/cluster/ha/resources")
async def resources(call: Call) -> list[Json]:
    call.require("/", "Sys.Audit")
    return [{"sid": vm.sid, "type": "vm", "state": vm.ha.requested} for vm in call.dc.vms.values() if vm.ha]


@route("POST", "/cluster/ha/resources", "sid! state")
async def add_resource(call: Call) -> None:
    vm = _vm(call, call.parameters["sid"])
    if vm.ha:
        raise PveError(f"create resource failed: resource ID '{vm.sid}' already defined")
    set_managed(call.dc, vm, managed=True, requested=call.parameters.get("state", "started"))


@route("PUT", "/cluster/ha/resources/{sid}", "state!")
async def update_resource(call: Call) -> None:
    vm = _vm(call, call.path["sid"])
    if not vm.ha:
        raise PveError(f"update resource failed: no such resource '{vm.sid}'")
    if vm.started and call.parameters["state"] != "started":
        raise PveError("the lab knows no change of state that stops a VM")
    vm.ha.requested = call.parameters["state"]


@route("DELETE", "/cluster/ha/resources/{sid}")
async def delete_resource(call: Call) -> None:
    vm = _vm(call, call.path["sid"])
    if not vm.ha:
        raise PveError(f"cannot delete service '{vm.sid}', not HA managed!")
    set_managed(call.dc, vm, managed=False)


def _require_rules(call: Call, privilege: str) -> dict[str, Json]:
    if call.dc.major < 9:
        raise PveError("Method '/cluster/ha/rules' not implemented", 501)
    call.require("/", privilege)
    return call.dc.ha_rules


@route("GET", "/cluster/ha/rules")
async def rules(call: Call) -> list[Json]:
    return [
        rule | {"rule": name, "resources": ",".join(sorted(rule["resources"]))}
        for name, rule in _require_rules(call, "Sys.Audit").items()
    ]


def _checked(call: Call, name: str) -> Json:
    """The checks in Rules/ResourceAffinity.pm count the hosts that the manager has seen."""
    if (call.parameters["type"], call.parameters.get("affinity")) != ("resource-affinity", "negative"):
        raise PveError("the lab knows only negative resource affinity")
    members = set(call.items("resources"))
    if unmanaged := members - {vm.sid for vm in call.dc.vms.values() if vm.ha}:
        raise PveError(f"cannot use unmanaged resource(s) {', '.join(sorted(unmanaged))}.")
    if len(members) < 2:
        raise PveError(
            f"Rule '{name}' is invalid.", 400, {"resources": "rule is ineffective as there are less than two resources"}
        )
    if len(members) > len(call.dc.online) * call.dc.has_ha_manager:
        raise PveError(
            f"Rule '{name}' is invalid.", 400, {"resources": "rule defines more resources than available nodes"}
        )
    return {"type": "resource-affinity", "affinity": "negative", "resources": members}


@route("POST", "/cluster/ha/rules", "rule! type! resources! affinity")
async def add_rule(call: Call) -> None:
    name = call.parameters["rule"]
    if name in _require_rules(call, "Sys.Console"):
        raise PveError(f"create ha rule failed: HA rule '{name}' already defined")
    call.dc.ha_rules[name] = _checked(call, name)


@route("PUT", "/cluster/ha/rules/{rule}", "type! resources! affinity")
async def update_rule(call: Call) -> None:
    name = call.path["rule"]
    if name not in _require_rules(call, "Sys.Console"):
        raise PveError(f"update HA rules failed: HA rule '{name}' does not exist")
    call.dc.ha_rules[name] = _checked(call, name)


@route("DELETE", "/cluster/ha/rules/{rule}")
async def delete_rule(call: Call) -> None:
    _require_rules(call, "Sys.Console").pop(call.path["rule"], None)
