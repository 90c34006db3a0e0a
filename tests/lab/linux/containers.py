"""crictl and ctr, as far as they reach etcd's own tools and the control plane's containers."""

import hashlib
import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ..common import KUBERNETES_VERSIONS
from .command import Call, CommandError, command

if TYPE_CHECKING:
    from .guest import LinuxGuest

STATIC_PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-vip")


def _running(guest: "LinuxGuest") -> list[str]:
    """Their names serve as their IDs."""
    if not guest.in_cluster:
        return []
    etcd = guest.cluster.etcd
    is_member = guest.disk.get("etcd") in etcd.members and etcd.is_running(guest.disk["etcd"])
    return [
        name
        for name in STATIC_PODS
        if guest.box.read(f"/etc/kubernetes/manifests/{name}.yaml") and (name != "etcd" or is_member)
    ]


async def _save(guest: "LinuxGuest", path: str) -> None:
    if not guest.cluster.api or not path.startswith("/var/lib/etcd/"):
        raise CommandError(f"Error: could not open {path}.part")
    with guest.box.path(path).open("wb") as file:
        async for piece in guest.cluster.api.etcd.snapshot():
            file.write(piece)


async def _etcdctl(call: Call, words: list[str]) -> str:
    guest, etcd = call.guest, call.guest.cluster.etcd
    if not all(guest.box.read(call.option(name)) for name in ("--cacert", "--cert", "--key")) or not etcd.serves(guest):
        raise CommandError("https://127.0.0.1:2379 is unhealthy: failed to commit proposal: context deadline exceeded")
    match words, call.option("--write-out"):
        case ["endpoint", "health"], "":
            return "https://127.0.0.1:2379 is healthy\n"
        case ["endpoint", "status"], "fields":
            return (
                f'"ClusterID" : 1\n"MemberID" : {guest.disk["etcd"]}\n"Leader" : {etcd.leader}\n"IsLearner" : false\n'
            )
        case ["member", "list"], "simple":
            return "".join(
                f"{number:x}, started, {member.hostname}, https://{member.address}:2380, https://{member.address}:2379, {str(member.learner).lower()}\n"
                for number, member in etcd.members.items()
            )
        case ["member", "remove", number], "" if int(number, 16) in etcd.members:
            if complaint := etcd.remove(int(number, 16)):
                raise CommandError(f"Error: {complaint}")
        case ["move-leader", number], "" if etcd.leader == guest.disk["etcd"] and int(number, 16) in etcd.members:
            etcd.pass_leadership()
        case ["snapshot", "save", path], "":
            await _save(guest, path)
        case _:
            raise call.unknown()
    return ""


def _stop(guest: "LinuxGuest", names: list[str]) -> None:
    """The kubelet starts them again at once, but etcd is without that member meanwhile."""
    etcd = guest.cluster.etcd
    if (
        "etcd" in names
        and len(etcd.members) > 1
        and (sum(map(etcd.is_running, etcd.members)) - 1) * 2 <= len(etcd.members)
    ):
        guest.guests.dc.referee.record(f"etcd lost its quorum when its container on {guest.hostname} was stopped")
    guest.disk.setdefault("restartedContainers", []).extend(names)


def pull(guest: "LinuxGuest", image: str) -> None:
    if obstacle := guest.guests.way_out.obstacle(guest.puller):
        raise CommandError(obstacle)
    exists = "/kube-" not in image or image.rpartition(":v")[2] in KUBERNETES_VERSIONS
    if not exists or any(part in image for part in guest.guests.missing_images):
        raise CommandError(f'pulling image: failed to resolve reference "{image}": not found')
    guest.disk.setdefault("images", []).append(image)


@command("crictl", "cri-tools")
async def crictl(call: Call) -> str:
    guest = call.guest
    if "containerd" not in guest.services:
        raise CommandError("validate service connection: connection refused")
    match call.words("--name", "--label"):
        case ["stop" | "rmp", *_] if not call.option("--timeout"):
            # cri-tools's cmd/crictl/main.go gives a call 2 s, and the lab's nodes are busy ones.
            raise CommandError("rpc error: code = DeadlineExceeded desc = context deadline exceeded")
        case ["ps"]:
            return "".join(f"{name}\n" for name in _running(guest) if re.search(call.option("--name"), name))
        case ["exec", "etcd", "etcdctl", *words] if "etcd" in _running(guest):
            return await _etcdctl(call, words)
        case ["stop", *names]:
            _stop(guest, names)
        case ["pull", image]:
            pull(guest, image)
        case ["inspecti", image]:
            if image not in guest.disk.get("images", []):
                raise CommandError(f'no such image "{image}" present')
        case ["rmp"] if "kubelet" not in guest.services:
            if guest.in_cluster:
                guest.cluster.wiped.append(f"{guest.hostname} was wiped, and etcd was not recovered")
                await guest.cluster.depart(guest, by_slipway=False)
        case _:
            raise call.unknown()
    return ""


def _restoring_tool(image: str) -> str:
    """Kubernetes's cluster/images/etcd adds etcdutl only from 3.6, whose etcdctl no longer restores
    (etcdctl/ctlv3/command/snapshot_command.go)."""
    return "etcdctl" if "/etcd:3.5." in image else "etcdutl"


def _outside(call: Call, path: str) -> Path:
    """Where a path in the container is on the node."""
    for option, value in pairwise(call.argv):
        mount = dict(part.partition("=")[::2] for part in value.split(","))
        if option == "--mount" and path.startswith(f"{mount['dst']}/") and call.guest.box.path(mount["src"]).exists():
            return call.guest.box.path(path.replace(mount["dst"], mount["src"], 1))
    raise CommandError(f"Error: {path}: no such file or directory")


@command("ctr", "containerd")
async def ctr(call: Call) -> str:
    """The cluster's real etcd is restored from the file once kubeadm starts it."""
    guest = call.guest
    match call.words("-n", "--mount"):
        case ["run", image, *_] if image not in guest.disk.get("images", []):
            raise CommandError(f'ctr: image "{image}": not found')
        case ["run", image, _, tool, *_] if tool not in ("etcd", "etcdctl", _restoring_tool(image)):
            raise CommandError(f'ctr: failed to create shim task: exec: "{tool}": executable file not found in $PATH')
        case ["run", _, _, _, "version"]:
            return "version: 3\n"
        case ["run", image, _, tool, "snapshot", "restore", source] if tool == _restoring_tool(image):
            snapshot, folder = _outside(call, source), _outside(call, call.option("--data-dir"))
        case _:
            raise call.unknown()
    peer, data = f"https://{guest.address}:2380", snapshot.read_bytes()
    if (call.option("--name"), call.option("--initial-cluster")) != (
        guest.hostname,
        f"{guest.hostname}={peer}",
    ) or folder.exists():
        raise CommandError("Error: the data folder exists, or the member is not the one that kubeadm's manifest starts")
    if hashlib.sha256(data[:-32]).digest() != data[-32:]:
        raise CommandError("Error: expected sha256 does not match")
    (folder / "member").mkdir(parents=True)
    (folder / "member/restored").write_bytes(data)
    return ""
