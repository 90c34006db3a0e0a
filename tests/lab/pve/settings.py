"""A VM's settings: their formats, the privilege that each needs, and the form in which Proxmox gives them back."""

import functools
import random
import re

from .errors import PveError, bad_parameter

NIC_MODELS = ("virtio", "e1000", "e1000e", "rtl8139", "vmxnet3")
OLD_CPUS = {"kvm64", "qemu64", "kvm32", "qemu32", "core2duo", "Conroe", "Penryn"}
CPUS = OLD_CPUS | {
    "host",
    "max",
    "x86-64-v2",
    "x86-64-v2-AES",
    "x86-64-v3",
    "x86-64-v4",
    "EPYC",
    "Haswell",
    "Nehalem",
    "Westmere",
}
FLAG = "[01]"
DNS_LABEL = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?"
TAG = "[a-zA-Z0-9_][a-zA-Z0-9_+.-]*"

# Each setting's pattern, privilege, and whether a running VM takes it only at its next start.
SETTINGS = {
    "name": (rf"({DNS_LABEL}\.)*{DNS_LABEL}", "Options", False),
    "description": (r"(?s).{0,8192}", "Options", False),
    "tags": (f"({TAG}([;, ]+{TAG})*)?", "Options", False),
    "onboot": (FLAG, "Options", False),
    "protection": (FLAG, "Options", False),
    "startup": (r"((order=)?\d+|up=\d+|down=\d+)(,(order|up|down)=\d+)*", "Options", False),
    "agent": (r"(enabled=)?[01](,[a-z_-]+=\w+)*", "Options", True),
    "bios": ("seabios|ovmf", "Options", True),
    "ostype": ("other|l24|l26|win10|win11", "Options", True),
    "cores": (r"[1-9]\d*", "CPU", True),
    "sockets": (r"[1-9]\d*", "CPU", True),
    "numa": (FLAG, "CPU", True),
    "cpulimit": (r"\d+(\.\d+)?", "CPU", False),
    "cpu": (r"(cputype=)?[\w.-]+(,[a-z-]+=[^,]+)*", "CPU", True),
    "memory": (r"(current=)?\d{2,}", "Memory", True),
    "balloon": (r"\d+", "Memory", True),
    "cpuunits": (r"[1-9]\d{0,5}", "CPU", False),
    "machine": (r"(type=)?(pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?)", "HWType", True),
    "scsihw": ("lsi|virtio-scsi-pci|virtio-scsi-single|pvscsi", "HWType", True),
    "smbios1": ("uuid=[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}", "HWType", True),
    "serial0": ("socket", "HWType", True),
    "vga": ("std|serial0|none|qxl|virtio", "HWType", True),
    "ciuser": (r"\w+", "Cloudinit", False),
    "ipconfig0": (r"ip=\S+", "Cloudinit", False),
    "boot": (r"order=\w+(;\w+)*", "Disk", True),
}
ROOT_ONLY = ("args", "hookscript", "hugepages", "lock", "skiplock")
CPU_FLAG = (
    "[+-](aes|amd-no-ssb|amd-ssbd|hv-evmcs|hv-tlbflush|ibpb|md-clear|nested-virt|pcid|pdpe1gb|spec-ctrl|ssbd|virt-ssbd)"
)
DRIVE_VALUES = {
    "discard": "on|ignore",
    "cache": "none|writethrough|writeback|unsafe|directsync",
    "aio": "native|threads|io_uring",
    "format": "raw|qcow2|vmdk",
    "version": r"v1\.2|v2\.0",
    **dict.fromkeys(("ssd", "iothread", "backup", "replicate"), FLAG),
}
# vmconfig_update_disk in QemuServer.pm leaves a change of these pending.
COLD_DRIVE_KEYS = ("aio", "cache", "discard", "iothread", "ssd")
DEVICE_KEYS = {"hostpci": {"host", "mapping", "mdev", "pcie", "rombar", "x-vga"}, "usb": {"host", "mapping", "usb3"}}
NUMERIC = {"cpuunits", "cores", "sockets", "numa", "onboot", "protection", "balloon", "template"}
DRIVE_KEYS = {
    "file",
    "media",
    "size",
    "import-from",
    "discard",
    "iothread",
    "ssd",
    "serial",
    "cache",
    "backup",
    "format",
    "efitype",
    "pre-enrolled-keys",
    "replicate",
    "wwn",
    "aio",
    "version",
}
NIC_KEYS = {"model", "macaddr", "bridge", "tag", "mtu", "firewall", "link_down", "queues", "rate", *NIC_MODELS}


@functools.cache
def is_drive(key: str) -> bool:
    return bool(
        re.fullmatch(r"scsi([12]?\d|30)|virtio(\d|1[0-5])|sata[0-5]|ide[0-3]|efidisk0|tpmstate0|unused\d+", key)
    )


def is_device(key: str) -> bool:
    return bool(re.fullmatch(r"hostpci(\d|1[0-5])|usb(\d|1[0-3])", key))


@functools.cache
def is_nic(key: str) -> bool:
    return bool(re.fullmatch(r"net([12]?\d|3[01])", key))


def parse_properties(text: str, default_key: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in text.split(",") if part)
    return {(key if equals else default_key): (value if equals else key) for key, equals, value in pairs}


def print_drive(drive: dict[str, str]) -> str:
    return ",".join([drive["file"], *(f"{key}={value}" for key, value in sorted(drive.items()) if key != "file")])


def print_size(size: int) -> str:
    return next(
        (
            f"{size >> shift}{unit}"
            for shift, unit in ((40, "T"), (30, "G"), (20, "M"), (10, "K"))
            if size % (1 << shift) == 0
        ),
        str(size),
    )


def random_mac() -> str:
    return "BC:24:11:" + random.randbytes(3).hex(":").upper()


def nic_mac(nic: dict[str, str]) -> str:
    return next(nic[model] for model in NIC_MODELS if model in nic)


def _check_keys(key: str, properties: dict[str, str], allowed: set[str]) -> None:
    for unknown in properties.keys() - allowed:
        raise bad_parameter(key, f"invalid format - format error\n{key}.{unknown}: property is not defined in schema")


def _normalise_nic(key: str, value: str) -> str:
    nic = parse_properties(value, "model")
    _check_keys(key, nic, NIC_KEYS)
    model = nic.pop("model", "") or next((model for model in NIC_MODELS if model in nic), "")
    # Without its MAC, a NIC gets a new one.
    mac = nic.pop(model, None) or nic.pop("macaddr", None) or random_mac()
    if (
        model not in NIC_MODELS
        or not re.fullmatch("[0-9a-f][02468ace](:[0-9a-f]{2}){5}", mac.lower())
        or not 1 <= int(nic.get("tag", 1)) <= 4094
    ):
        raise bad_parameter(key, "invalid format - format error")
    return ",".join([f"{model}={mac.upper()}", *(f"{name}={item}" for name, item in sorted(nic.items()))])


def normalise(key: str, value: str) -> str:
    if is_nic(key):
        return _normalise_nic(key, value)
    if is_device(key):
        _check_keys(key, parse_properties(value, "host"), DEVICE_KEYS[key.rstrip("0123456789")])
        return value
    if is_drive(key):
        drive = parse_properties(value, "file")
        _check_keys(key, drive, {"file", "size", "version"} if key == "tpmstate0" else DRIVE_KEYS - {"version"})
        if not all(re.fullmatch(form, drive[name]) for name, form in DRIVE_VALUES.items() if name in drive):
            raise bad_parameter(key, "invalid format - format error")
        if "file" not in drive or len(drive.get("serial", "")) > 20:
            raise bad_parameter(key, "invalid format - format error")
        if "wwn" in drive and (key.startswith("virtio") or not re.fullmatch("0x[0-9a-fA-F]{16}", drive["wwn"])):
            raise bad_parameter(key, "invalid format - format error")
        return print_drive(drive)
    if key in ROOT_ONLY:
        raise PveError(f"only root can set '{key}' config")
    if key not in SETTINGS:
        raise bad_parameter(
            key, "property is not defined in schema and the schema does not allow additional properties"
        )
    if not re.fullmatch(SETTINGS[key][0], value) or (
        key == "cpu"
        and (model := parse_properties(value, "cputype")["cputype"]) not in CPUS
        and not model.startswith("custom-")
    ):
        raise bad_parameter(key, "invalid format - format error")
    flags = parse_properties(value, "cputype").get("flags") if key == "cpu" else None
    if flags and not re.fullmatch(f"{CPU_FLAG}(;{CPU_FLAG})*", flags):
        raise PveError("VM-specific CPU flags must be a subset of those that Proxmox lists")
    if key == "tags":
        return ";".join(sorted(set(re.findall(TAG, value.lower()))))
    return value.rstrip("\n") + "\n" if key == "description" else value
