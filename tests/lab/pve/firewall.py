"""VM firewalls: their API, and which packets they let in."""

import functools
import hashlib
import ipaddress
import re

from ..common import Json
from .errors import PveError, bad_parameter
from .model import Datacenter, Vm
from .routing import Call, route
from .settings import is_nic, nic_mac, parse_properties

VM = "/nodes/{node}/qemu/{vmid}/firewall"
FLAGS = ("enable", "ipfilter", "macfilter", "dhcp", "ndp", "radv")


@functools.cache
def _ranges(text: str) -> list[tuple[int, int]]:
    """parse_address_list in pve-firewall's Firewall.pm."""
    if len({":" in item for item in re.split("[,-]", text)}) > 1:
        raise ValueError(f"detected mixed ipv4/ipv6 addresses in address list '{text}'")
    if "-" in text:
        first, last = (int(ipaddress.ip_address(end)) for end in text.split("-"))
        if "," in text or first >= last:
            raise ValueError("you can't use a range in a list, or one that is not rising")
        return [(first, last)]
    networks = (ipaddress.ip_network(item) for item in text.split(","))
    return [(int(network[0]), int(network[-1])) for network in networks]


@functools.cache
def _ports(text: str) -> list[tuple[int, int]]:
    found = [(int(item.split(":")[0]), int(item.split(":")[-1])) for item in text.split(",")]
    if not re.fullmatch(r"[\d,:]+", text) or not all(first <= last <= 65535 for first, last in found):
        raise ValueError("invalid port")
    return found


def _matches(rule: Json, slot: str, source: str, destination: str, protocol: str, port: int) -> bool:
    addresses = all(
        key not in rule
        or any(first <= int(ipaddress.ip_address(address)) <= last for first, last in _ranges(rule[key]))
        for key, address in (("source", source), ("dest", destination))
    )
    ports = "dport" not in rule or any(first <= port <= last for first, last in _ports(rule["dport"]))
    applies = rule["enable"] and rule["type"] == "in" and rule.get("iface", slot) == slot
    return bool(applies and addresses and ports and rule.get("proto", protocol) == protocol)


def admits(dc: Datacenter, vm: Vm, mac: str, source: str, destination: str, protocol: str, port: int) -> bool:
    if not (dc.firewall.get("enable") and vm.firewall.get("enable")):
        return True
    nics = {slot: parse_properties(value, "model") for slot, value in vm.config.items() if is_nic(slot)}
    if not (
        slot := next((slot for slot, nic in nics.items() if nic_mac(nic) == mac and nic.get("firewall") == "1"), None)
    ):
        return True
    actions = (rule["action"] for rule in vm.rules if _matches(rule, slot, source, destination, protocol, port))
    return bool(next(actions, vm.firewall.get("policy_in", "DROP")) == "ACCEPT")


def _digest(vm: Vm) -> str:
    return hashlib.sha1(repr(vm.rules).encode()).hexdigest()


def _options(call: Call) -> Json:
    return {
        key: int(call.flag(key)) if key in FLAGS else value for key, value in call.parameters.items() if key != "digest"
    }


@route("GET", "/cluster/firewall/options")
async def site_options(call: Call) -> Json:
    call.require("/", "Sys.Audit")
    return call.dc.firewall


@route("PUT", "/cluster/firewall/options", "enable policy_in")
async def set_site_options(call: Call) -> None:
    call.require("/", "Sys.Modify")
    if not call.user.startswith("root@pam!"):
        call.dc.referee.record("the data centre's firewall was changed")
    call.dc.firewall |= _options(call)


@route("GET", f"{VM}/options")
async def options(call: Call) -> Json:
    return call.vm("VM.Audit").firewall


@route("PUT", f"{VM}/options", " ".join([*FLAGS, "policy_in", "policy_out", "digest"]))
async def set_options(call: Call) -> None:
    call.vm("VM.Config.Network").firewall |= _options(call)


@route("GET", f"{VM}/rules")
async def rules(call: Call) -> list[Json]:
    vm = call.vm("VM.Audit")
    return [rule | {"pos": position, "digest": _digest(vm)} for position, rule in enumerate(vm.rules)]


@route("POST", f"{VM}/rules", "type! action! enable source dest proto dport iface comment")
async def add_rule(call: Call) -> None:
    """A new rule goes on top, and is off unless it says otherwise."""
    vm, rule = call.vm("VM.Config.Network"), {"enable": 0} | _options(call)
    for key, parse in (("source", _ranges), ("dest", _ranges), ("dport", _ports)):
        try:
            if key in call.parameters and (len(call.parameters[key]) > 512 or not parse(call.parameters[key])):
                raise ValueError("value may only be 512 characters long")
        except ValueError as error:
            raise bad_parameter(key, f"invalid format - {error}") from None
    if len({":" in str(rule[key]) for key in ("source", "dest") if key in rule}) > 1:
        raise bad_parameter("dest", "detected mixed ipv4/ipv6 addresses in rule")
    if "dport" in rule and rule.get("proto") not in ("tcp", "udp"):
        raise bad_parameter("proto", "missing property - 'dport' requires this property")
    vm.rules.insert(0, rule)


@route("DELETE", VM + "/rules/{pos}", "digest")
async def delete_rule(call: Call) -> None:
    vm, position = call.vm("VM.Config.Network"), int(call.path["pos"])
    if call.parameters.get("digest", _digest(vm)) != _digest(vm):
        raise PveError("detected modified configuration - file changed by other user? Try again.")
    if position >= len(vm.rules):
        raise PveError(f"no rule at position {position}")
    del vm.rules[position]
