"""apt and dpkg. Any name installs; Kubernetes's packages need their minor version's repository and key."""

import asyncio
import re
from typing import TYPE_CHECKING

import aiohttp

from ..common import KUBERNETES_VERSIONS, version_key
from .command import Call, CommandError, command

if TYPE_CHECKING:
    from .guest import LinuxGuest

KUBERNETES = ("kubeadm", "kubelet", "kubectl")
OLD_KERNEL, NEW_KERNEL = "6.8.0-1-generic", "6.8.0-2-generic"


async def _signing_key(source: str) -> str:
    async with aiohttp.ClientSession() as session, session.get(f"{source}Release.key") as response:
        return await response.text()


async def _update(guest: "LinuxGuest") -> str:
    if guest.name in guest.guests.apt_busy:
        guest.guests.apt_busy.discard(guest.name)
        raise CommandError("E: Could not get lock /var/lib/apt/lists/lock. It is held by process 812 (apt-get)", 100)
    family, url = guest.image["distribution"].partition("-")[0], guest.guests.url
    if guest.disk.get("mirror") not in (None, f"{url}/packages/{family}"):
        raise CommandError(f"E: The repository '{guest.disk['mirror']}' does not have a Release file.", 100)
    offered = []
    for key, source in re.findall(
        r"^deb \[signed-by=(\S+)\] (\S+) /$", guest.box.read_all("/etc/apt/sources.list.d"), re.MULTILINE
    ):
        minor = re.fullmatch(rf"{url}/kubernetes-packages/v(1\.\d+)/deb/", source)
        if not minor or guest.box.read(key) != await _signing_key(source) or not key.endswith(".asc"):
            raise CommandError(f"E: The repository '{source} InRelease' is not signed.", 100)
        offered += [version for version in KUBERNETES_VERSIONS if version.startswith(f"{minor[1]}.")]
    guest.disk["offered"] = sorted(offered, key=version_key)
    return "Reading package lists...\n"


def _choose(call: Call, word: str) -> tuple[str, str]:
    disk = call.guest.disk
    name, _, wanted = word.partition("=")
    own_repository = name in (*KUBERNETES, "cri-tools")
    if (
        "offered" not in disk
        or (own_repository and not disk["offered"])
        or any(part in word for part in call.guest.guests.missing_images)
    ):
        raise CommandError(f"E: Unable to locate package {name}", 100)
    if name not in KUBERNETES:
        return name, "1"
    version, present = wanted.removesuffix("-*") or disk["offered"][-1], disk["packages"].get(name)
    if version not in disk["offered"] or (wanted and not wanted.endswith("-*")):
        raise CommandError(f"E: Version '{wanted}' for '{name}' was not found", 100)
    if name in disk["held"] and version != present and "--allow-change-held-packages" not in call.argv:
        raise CommandError("E: Held packages were changed and -y was used without --allow-change-held-packages.", 100)
    if present and version_key(version) < version_key(present) and "--allow-downgrades" not in call.argv:
        raise CommandError("E: Packages were downgraded and -y was used without --allow-downgrades.", 100)
    return name, version


def _install(guest: "LinuxGuest", chosen: dict[str, str]) -> str:
    new = {name: version for name, version in chosen.items() if guest.disk["packages"].get(name) != version}
    guest.disk["packages"] |= new
    guest.disk["held"] = [name for name in guest.disk["held"] if name not in new]
    if "containerd" in new:
        guest.start_service("containerd")
    return "".join(f"Setting up {name} ({version}) ...\n" for name, version in new.items())


def _upgrade(guest: "LinuxGuest", *, with_new: bool) -> str:
    for name in set(KUBERNETES) & guest.disk["packages"].keys() - set(guest.disk["held"]):
        guest.guests.dc.referee.record(f"{name} on {guest.name} was not held when the system was updated")
    if guest.name not in guest.guests.new_kernel or not with_new:
        return "0 upgraded, 0 newly installed, 0 to remove.\n"
    guest.box.write(f"/boot/vmlinuz-{NEW_KERNEL}", "")
    if "ubuntu" in guest.image["distribution"] and guest.kernel != NEW_KERNEL:
        guest.box.write("/run/reboot-required", "")
    return f"Setting up linux-image-{NEW_KERNEL} ...\n"


@command("apt-get")
async def apt_get(call: Call) -> str:
    verb, *names = call.words("-o")
    # methods/http.cc takes its own setting before the environment's.
    own = re.findall(r'^Acquire::https::Proxy "(.*)";', call.guest.box.read_all("/etc/apt/apt.conf.d"), re.MULTILINE)
    if call.guest.guests.way_out.blocks(own[-1] if own else call.proxy):
        raise CommandError("E: Failed to fetch InRelease: Could not connect, connection timed out", 100)
    if verb == "update":
        return await _update(call.guest)
    if verb not in ("install", "upgrade") or "-y" not in call.argv:
        raise call.unknown()
    chosen = dict(_choose(call, name) for name in names)
    await asyncio.sleep(call.guest.delays.packages)
    if verb == "upgrade":
        return _upgrade(call.guest, with_new="--with-new-pkgs" in call.argv)
    return "Download complete\n" if "--download-only" in call.argv else _install(call.guest, chosen)


@command("apt-mark")
async def apt_mark(call: Call) -> str:
    if call.argv[0] != "hold":
        raise call.unknown()
    call.guest.disk["held"] += call.argv[1:]
    return "".join(f"{name} set on hold.\n" for name in call.argv[1:])


@command("dpkg-query")
async def dpkg_query(call: Call) -> str:
    if (name := call.argv[-1]) not in call.guest.disk["packages"]:
        raise CommandError(f"dpkg-query: no packages found matching {name}")
    return f"{call.guest.disk['packages'][name]}-1.1"


@command("dpkg")
async def dpkg(call: Call) -> str:
    match call.argv:
        case ["--compare-versions", left, "lt", right]:
            if left and version_key(left) >= version_key(right):
                raise CommandError
        case [*_, "--configure", "-a"]:
            pass
        case _:
            raise call.unknown()
    return ""
