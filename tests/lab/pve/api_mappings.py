"""Listing resource mappings: API2/Cluster/Mapping and API2/Hardware/PCI.pm in pve-manager."""

from ..common import Json
from .errors import PveError
from .routing import Call, route


def _listing(call: Call, kind: str) -> list[Json]:
    checked = call.parameters.get("check-node")
    if checked and not call.dc.online.get(checked):
        raise PveError("No route to host", 595)
    listing = []
    for name, mapping in reversed(call.dc.mappings.items()):
        if mapping.kind != kind or not call.allows(
            f"/mapping/{kind}/{name}", "Mapping.Modify", "Mapping.Use", "Mapping.Audit"
        ):
            continue
        entries = [
            f"id={mapping.id},node={host},path={path}" for host, paths in mapping.paths.items() for path in paths
        ]
        entry: Json = {"id": name, "map": entries, "description": "", "digest": "0" * 40}
        entry |= {"mdev": 1} if mapping.mediated else {}
        entry |= {"live-migration-capable": 1} if mapping.migrates_live else {}
        if checked:
            findings = []
            if checked not in mapping.paths:
                findings.append({"severity": "warning", "message": f"No mapping for node {checked}."})
            if checked in mapping.stale:
                findings.append({"severity": "error", "message": "Invalid configuration: 'id' does not match\n"})
            entry["checks" if kind == "pci" else "errors"] = findings
        listing.append(entry)
    return listing


@route("GET", "/cluster/mapping/pci", "check-node")
async def pci_mappings(call: Call) -> list[Json]:
    return _listing(call, "pci")


@route("GET", "/cluster/mapping/usb", "check-node")
async def usb_mappings(call: Call) -> list[Json]:
    return _listing(call, "usb")


@route("GET", "/nodes/{node}/hardware/pci/{pci-id-or-mapping}/mdev")
async def mediated_types(call: Call) -> list[Json]:
    """It tells of the mapping's first device alone."""
    call.require("/", "Sys.Audit", "Sys.Modify")
    mapping = call.dc.mappings[call.path["pci-id-or-mapping"]]
    first = (call.host, mapping.paths[call.host][0])
    used = sum((use.host, use.path) == first for _, use in call.dc.devices_in_use())
    return [
        {"type": name, "available": max(most - used, 0), "description": ""}
        for name, most in sorted(mapping.mediated.items())
    ]
