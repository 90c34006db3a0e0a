"""The Talos API's calls about the machine. Field numbers are those of machine.proto."""

import asyncio
import difflib
import time
from typing import TYPE_CHECKING

from .. import yamls
from ..common import KUBERNETES_VERSIONS, talos_versions, version_key
from . import disks
from .config import MachineConfig, validate
from .rpc import Code, Method, RpcError
from .wire import Fields, Message

if TYPE_CHECKING:
    from .guest import TalosGuest

NO_REBOOT, STAGED = 2, 3


async def version(guest: "TalosGuest", _: Fields) -> Message:
    return {
        2: {1: f"v{guest.image['version']}", 2: "lab", 5: "linux", 6: "amd64"},
        3: {1: "nocloud", 2: "cloud"},
        4: {1: True},
    }


def service_states(guest: "TalosGuest") -> dict[str, bool]:
    states = dict.fromkeys(("apid", "containerd", "cri", "kubelet", "machined"), True)
    if guest.config.controlplane:
        states["etcd"] = guest.cluster.etcd.serves(guest)
    return states


async def services(guest: "TalosGuest", _: Fields) -> Message:
    listing: list[Message] = []
    for name, healthy in service_states(guest).items():
        state, event = ("Running", "Health check successful") if healthy else ("Preparing", "Running pre state")
        listing.append(
            {1: name, 2: state, 3: {1: {1: event, 2: state, 3: {1: int(time.time())}}}, 4: {1: not healthy, 2: healthy}}
        )
    return {2: listing}


async def restart_service(guest: "TalosGuest", request: Fields) -> Message:
    guest.registered = guest.registered and request.text(1) != "kubelet"
    return {2: f'Service "{request.text(1)}" restarted'}


async def apply(guest: "TalosGuest", request: Fields) -> Message:
    text, mode = request.text(1), request.numbers.get(4, 0)
    if complaint := await validate(text, guest.image["version"]):
        raise RpcError(Code.INVALID_ARGUMENT, complaint)
    config = MachineConfig(text)
    diff = "".join(
        difflib.unified_diff(
            yamls.dump(*guest.config.documents).splitlines(keepends=True),
            yamls.dump(*config.documents).splitlines(keepends=True),
        )
    )
    # From 1.14 Talos no longer asks whether a change can take effect: it accepts each, and never reboots for one.
    judges = version_key(guest.image["version"]) < (1, 14)
    reboots = mode != STAGED and judges and (mode == 0 or guest.config.needs_reboot_for(config))
    if reboots and mode == NO_REBOOT:
        raise RpcError(Code.INVALID_ARGUMENT, f"this config change can't be applied in immediate mode\ndiff:\n{diff}")
    details = f"Applied configuration {'with' if reboots else 'without'} a reboot"
    if mode == STAGED:
        details = "Staged configuration to be applied after the next reboot"
    if request.numbers.get(5):
        return {
            3: mode,
            4: f"Dry run summary:\n{details} (skipped in dry-run).\nConfig diff:\n\n{diff or 'No changes.'}",
        }
    await guest.cluster.judge_kubelet_change(guest, config.version_of("machine.kubelet"))
    guest.disk["config"] = text
    if reboots:
        guest.power_off_soon(again=True)
    elif mode != STAGED:
        guest.config = config
        guest.certify()
        guest.judge_mounts()
        guest.cluster.check_versions()
    return {3: mode, 4: details}


async def shutdown(guest: "TalosGuest", _: Fields) -> Message:
    guest.power_off_soon(again=False)
    return {2: guest.boot_id}


async def reset(guest: "TalosGuest", request: Fields) -> Message:
    if request.numbers.get(1) or Fields(request.texts.get(3, b"")).text(1) != "EPHEMERAL":
        raise RpcError(Code.UNIMPLEMENTED, "the lab has a model only of wiping EPHEMERAL, without grace")
    guest.cluster.wiped.append(f"{guest.hostname} was wiped, and etcd was not recovered")
    guest.left_etcd = True

    async def erase() -> None:
        """v1alpha1_sequencer.go stops all pods first, and a shutdown takes the sequence over."""
        await asyncio.sleep(2 * guest.delays.shutdown)
        if guest.up_since:
            for key in ("etcd", "kubeletIssuer", "cni", "files", "replicas"):
                guest.disk.pop(key, None)
            guest.power_off_soon(again=bool(request.numbers.get(2)), judged=False)

    guest.guests.dc.background.start(erase())
    return {2: guest.boot_id}


def _require_image(guest: "TalosGuest", image: str) -> None:
    versions = talos_versions() if "installer" in image else KUBERNETES_VERSIONS
    if image.rpartition(":v")[2] not in versions or any(part in image for part in guest.guests.missing_images):
        raise RpcError(Code.NOT_FOUND, f'failed to pull image "{image}": not found')
    # v1alpha1_server.go pulls with the configuration that runs, and not with one that is staged.
    if obstacle := guest.guests.way_out.obstacle(guest.puller):
        raise RpcError(Code.UNKNOWN, obstacle)


async def pull_image(guest: "TalosGuest", request: Fields) -> Message:
    _require_image(guest, request.text(2))
    return {}


async def upgrade(guest: "TalosGuest", request: Fields) -> Message:
    _require_image(guest, request.text(1))
    repository, _, target = request.text(1).rpartition(":v")
    if guest.config.controlplane and not all(map(guest.cluster.etcd.is_running, guest.cluster.etcd.members)):
        raise RpcError(Code.UNKNOWN, "error validating etcd for upgrade: a member is not healthy")
    if guest.restarting:
        raise RpcError(Code.FAILED_PRECONDITION, "upgrade failed: locked")
    if version_key(target)[1] - version_key(guest.image["version"])[1] not in (0, 1):
        guest.guests.dc.referee.record(f"{guest.hostname} went from Talos {guest.image['version']} to {target}")
    # Any installer but a schematic's silently drops the extensions.
    schematic = repository.replace("-secureboot/", "/").partition("/nocloud-installer/")[2]
    if guest.vm.config.get("name") not in guest.guests.falling_back:
        image = {
            "version": target,
            "schematic": schematic,
            "signed": "/nocloud-installer-secureboot/" in repository,
            **guest.guests.schematics.get(schematic, {"extensions": []}),
        }
        # cmd/installer: GRUB gets the image's arguments only when the configuration says so.
        if guest.vm.config.get("bios") != "ovmf" and not guest.config.get("machine.install.grubUseUKICmdline"):
            image["kernelArgs"] = guest.config.get("machine.install.extraKernelArgs", [])
        guest.disk |= {"image": image, "otherImage": guest.image}
    guest.restart_into_other_system()
    return {2: "Upgrade request received", 3: guest.boot_id}


async def roll_back(guest: "TalosGuest", _: Fields) -> Message:
    if "otherImage" not in guest.disk:
        raise RpcError(Code.UNKNOWN, "cannot rollback to the other boot entry: it does not exist")
    guest.disk |= {"image": guest.disk["otherImage"], "otherImage": guest.disk["image"]}
    guest.restart_into_other_system()
    return {}


async def list_mounts(guest: "TalosGuest", _: Fields) -> Message:
    others = [{1: f"/dev/vd{chr(ord('b') + n)}1", 4: folder} for n, folder in enumerate(disks.mounts(guest))]
    return {2: [{1: "/dev/vda6", 4: "/var"}, {1: "overlay", 4: "/opt"}, *others]}


def list_files(guest: "TalosGuest", request: Fields) -> list[Message]:
    """The root comes first, as ".". Without recursion it goes one level deep."""
    root, folders = request.text(1), disks.folders(guest)
    depth = request.numbers.get(3, 99) if request.numbers.get(2) else 1
    if root not in folders:
        raise RpcError(Code.UNKNOWN, f"lstat {root}: no such file or directory")
    below = sorted(path for path in {*folders, *disks.files(guest)} if path.startswith(f"{root}/"))
    entries = {root: "."} | {path: path.removeprefix(f"{root}/") for path in below}
    return [{2: path, 6: path in folders, 9: name} for path, name in entries.items() if name.count("/") < depth]


METHODS: dict[str, Method] = {
    "Version": version,
    "ServiceList": services,
    "ServiceRestart": restart_service,
    "ApplyConfiguration": apply,
    "Mounts": list_mounts,
    "Shutdown": shutdown,
    "Reset": reset,
    "ImagePull": pull_image,
    "Upgrade": upgrade,
    "Rollback": roll_back,
}
