"""systemd, the kernel's settings, the network and the data disks."""

import asyncio
import json
from urllib.parse import urlsplit

import aiohttp

from ..guest import system_disk
from ..pve.model import Volume
from .command import Call, CommandError, command

# The package that each service needs; the images have the others.
SERVICES = {
    "containerd": "containerd",
    "kubelet": "kubelet",
    "iscsid": "open-iscsi",
    "qemu-guest-agent": "qemu-guest-agent",
}


def _unit(call: Call, word: str) -> str:
    name = word.removesuffix(".service")
    known = (
        SERVICES[name] in call.guest.disk["packages"]
        if name in SERVICES
        else call.guest.box.read(f"/etc/systemd/system/{name}.service")
    )
    if not known and name != "systemd-timesyncd":
        raise CommandError(f"Unit {name}.service not found.", 5)
    return name


@command("systemctl")
async def systemctl(call: Call) -> str:
    guest = call.guest
    match call.words():
        case ["is-active", unit]:
            task = guest.units.get(unit)
            if unit not in guest.services and (not task or task.returncode is not None):
                raise CommandError(status=3)
        case ["enable", *units]:
            for name in (_unit(call, unit) for unit in units):
                guest.disk["enabled"].append(name)
                if "--now" in call.argv:
                    guest.start_service(name)
        case ["mask", *units]:
            guest.disk["masked"] += [unit.removesuffix(".service") for unit in units]
        case ["start" | "restart" | "try-restart", unit]:
            guest.start_service(_unit(call, unit))
            if unit == "kubelet.service":
                await guest.node.restart_kubelet()
        case ["stop", unit]:
            guest.services.discard(_unit(call, unit))
        case ["poweroff" | "reboot" as verb]:
            guest.power_off_soon(again=verb == "reboot")
        case ["list-units"] if call.option("--output") == "json":
            running = {"load": "loaded", "active": "active", "sub": "running"}
            return json.dumps(
                [
                    {"unit": f"{name}.service", **running, "description": name}
                    for name in sorted({"ssh", *guest.services})
                ]
            )
        case ["daemon-reload"]:
            pass
        case _:
            raise call.unknown()
    return ""


@command("journalctl")
async def journalctl(call: Call) -> str:
    unit = call.option("--unit")
    known = unit.removesuffix(".service") in {"ssh", *call.guest.services}
    return f"2026-01-01T00:00:00+00:00 {call.guest.name} systemd[1]: Started {unit}.\n" if known else ""


@command("systemd-run")
async def systemd_run(call: Call) -> str:
    guest, name = call.guest, call.option("--unit")
    if name in guest.units and guest.units[name].returncode is None:
        raise CommandError(f"Failed to start transient service unit: Unit {name}.service already exists.")
    guest.units[name] = await guest.box.start(
        *call.words(), folder=call.option("--working-directory"), stdout=asyncio.subprocess.DEVNULL
    )
    guest.disk["tasks"].append(" ".join(call.words()[4:]))
    return ""


@command("uname")
async def uname(call: Call) -> str:
    return f"{call.guest.kernel if '-r' in call.argv else 'Linux'}\n"


@command("modprobe")
async def modprobe(call: Call) -> str:
    call.guest.modules |= set(call.words())
    return ""


@command("sysctl")
async def sysctl(call: Call) -> str:
    call.guest.load_sysctl(call.guest.box.read(call.file("-p")))
    if "net.bridge." in call.guest.box.read(call.file("-p")) and "br_netfilter" not in call.guest.modules:
        raise CommandError(
            "sysctl: cannot stat /proc/sys/net/bridge/bridge-nf-call-iptables: No such file or directory", 255
        )
    return ""


@command("swapoff")
async def swapoff(call: Call) -> str:
    call.guest.swapping = False
    return ""


@command("netplan")
async def netplan(call: Call) -> str:
    if call.guest.address_for(call.guest.mac) != call.guest.address:
        call.guest.guests.dc.referee.record(f"{call.guest.name} lost its address to netplan")
    return ""


@command("ip")
async def ip(call: Call) -> str:
    link, ipv6 = call.guest.link_for(call.guest.mac), "-6" in call.argv
    if "route" in call.argv:
        gateways = [route["via"] for route in link["routes"] if route["to"] == ("::/0" if ipv6 else "0.0.0.0/0")]
        if "-json" not in call.argv:
            return "".join(f"default via {gateway} dev eth0 proto static\n" for gateway in gateways)
        return json.dumps([{"dst": "default", "gateway": gateway} for gateway in gateways]) + "\n"
    addresses = [text for text in ("127.0.0.1/8", "fe80::1/64", *link["addresses"]) if (":" in text) == ipv6]
    return (
        json.dumps(
            [{"addr_info": [{"local": text.split("/")[0], "prefixlen": int(text.split("/")[1])}]} for text in addresses]
        )
        + "\n"
    )


@command("curl", "curl")
async def curl(call: Call) -> str:
    url = call.argv[-1]
    if call.guest.guests.way_out.blocks(call.proxy):
        raise CommandError("curl: (28) Failed to connect: Connection timed out", 28)
    if not url.startswith(f"{call.guest.guests.url}/"):
        raise CommandError(f"curl: (6) Could not resolve host: {urlsplit(url).hostname}", 6)
    async with aiohttp.ClientSession() as session, session.get(url) as response:
        if not response.ok:
            raise CommandError(f"curl: (22) The requested URL returned error: {response.status}", 22)
        call.guest.box.write(call.file("-o"), await response.text())
    return ""


@command("update-ca-certificates")
async def update_ca_certificates(call: Call) -> str:
    """It takes only files whose names end in .crt."""
    files = sorted(call.guest.box.path("/usr/local/share/ca-certificates").glob("*.crt"))
    call.guest.disk["authorities"] = "".join(file.read_text() for file in files)
    return f"{len(files)} added, 0 removed; done.\n"


def _disk(call: Call) -> Volume:
    if not (volume := call.guest.data_disk(call.argv[-1])):
        raise CommandError(f"{call.argv[-1]}: No such file or directory")
    return volume


@command("udevadm")
async def udevadm(call: Call) -> str:
    if call.argv[0] == "wait":
        _disk(call)
    return ""


@command("blkid")
async def blkid(call: Call) -> str:
    if "filesystem" not in _disk(call).state:
        raise CommandError(status=2)
    return 'TYPE="ext4"\n'


@command("mkfs.ext4")
async def mkfs(call: Call) -> str:
    if "filesystem" in _disk(call).state:
        call.guest.guests.dc.referee.record(f"a file system on {call.guest.name} was formatted again")
    _disk(call).state["filesystem"] = "ext4"
    return ""


@command("mountpoint")
async def mountpoint(call: Call) -> str:
    if call.argv[-1] not in call.guest.mounted:
        raise CommandError(status=32)
    return ""


@command("mount")
async def mount(call: Call) -> str:
    if call.argv[-1] not in call.guest.mountable():
        raise CommandError(f"mount: {call.argv[-1]}: can't find in /etc/fstab, or it has no file system.", 32)
    call.guest.mounted.add(call.argv[-1])
    return ""


@command("chattr")
async def chattr(call: Call) -> str:
    if call.argv[0] != "+i" or call.argv[-1] in call.guest.mounted:
        raise call.unknown()
    return ""


@command("df")
async def df(call: Call) -> str:
    """Of the system disk. A sparse file counts in full."""
    volume = system_disk(call.guest.guests.dc, call.guest.vm)
    if not volume or call.argv[:2] != ["--block-size=1", "--output=avail"]:
        raise call.unknown()
    used = sum(path.lstat().st_size for path in call.guest.box.path("/var").rglob("*"))
    return f"Avail\n {max(0, volume.size - used)}\n"
