"""Resource mappings, and who has their devices: QemuServer/PCI.pm and QemuMigrate.pm in qemu-server."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .errors import PveError
from .settings import is_device, parse_properties


@dataclass
class Mapping:
    kind: str
    # VENDOR:PRODUCT
    id: str
    # By host, where its devices sit.
    paths: dict[str, list[str]]
    # How many of each mediated type one device makes.
    mediated: dict[str, int] = field(default_factory=dict)
    migrates_live: bool = False
    # The hosts whose hardware is no longer what the mapping says.
    stale: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Use:
    host: str
    path: str
    mediated_type: str | None


Mappings = dict[str, Mapping]


def usual_mappings() -> Mappings:
    return {
        "gpu": Mapping("pci", "8086:4680", {"pve2": ["0000:00:02.0"], "pve3": ["0000:00:02.0"]}),
        "zigbee": Mapping("usb", "10c4:ea60", {"pve1": ["1-2"]}),
    }


def devices_of(config: dict[str, str]) -> dict[str, dict[str, str]]:
    return {key: parse_properties(value, "host") for key, value in sorted(config.items()) if is_device(key)}


def kind_of(key: str) -> str:
    return "pci" if key.startswith("hostpci") else "usb"


def _paths(mappings: Mappings, key: str, device: dict[str, str], host: str) -> list[str]:
    if "mapping" not in device:
        return [device["host"]]
    mapping = mappings.get(device["mapping"])
    if not mapping or mapping.kind != kind_of(key) or host not in mapping.paths:
        raise PveError(f"{kind_of(key).upper()} device mapping not found for '{device['mapping']}'")
    if host in mapping.stale:
        raise PveError("device mapping invalid (hardware probably changed): 'id' does not match")
    return mapping.paths[host]


def take_devices(mappings: Mappings, config: dict[str, str], host: str, others: Iterable[tuple[int, Use]]) -> list[Use]:
    """At a VM's start. Nothing reserves a USB device, so a second VM starts and merely lacks it."""
    held = list(others)
    taken = []
    for key, device in devices_of(config).items():
        paths, share = _paths(mappings, key, device, host), device.get("mdev")
        if kind_of(key) == "usb":
            continue
        if device.get("pcie") == "1" and "q35" not in config.get("machine", "pc"):
            raise PveError("q35 machine model is not enabled")
        room = mappings[device["mapping"]].mediated.get(share, 0) if share and "mapping" in device else 1
        users = {path: [vmid for vmid, use in held if (use.host, use.path) == (host, path)] for path in paths}
        free = next((path for path in paths if len(users[path]) < room), None)
        if not free and len(paths) == 1 and not share:
            raise PveError(f"PCI device '{paths[0]}' already in use by VMID '{users[paths[0]][0]}'")
        if not free:
            raise PveError(f"could not find a free device for '{key}'")
        taken.append(Use(host, free, share))
        held.append((0, taken[-1]))
    return taken


def require_movable(mappings: Mappings, config: dict[str, str], target: str, *, running: bool) -> None:
    for key, device in devices_of(config).items():
        if "mapping" not in device:
            raise PveError(f"can't migrate VM which uses local devices: {key}")
        mapping = mappings.get(device["mapping"])
        if not mapping or target not in mapping.paths:
            raise PveError(f"can't migrate to '{target}': missing mapped devices {key}")
        if running and not mapping.migrates_live:
            raise PveError(
                f"can't live migrate running VM which uses following mapped devices: {key}:{device['mapping']}"
            )
