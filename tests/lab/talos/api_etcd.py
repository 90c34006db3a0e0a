"""The Talos API's calls about etcd."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from .rpc import Code, Method, RpcError
from .wire import Fields, Message

if TYPE_CHECKING:
    from .guest import TalosGuest


def _require_controlplane(guest: "TalosGuest", what: str, *, serving: bool = True) -> None:
    if not guest.config.controlplane:
        raise RpcError(Code.UNIMPLEMENTED, f"{what} is only available on control plane nodes")
    if serving and not guest.cluster.etcd.serves(guest):
        raise RpcError(Code.UNKNOWN, "etcdserver: no leader")


async def bootstrap(guest: "TalosGuest", request: Fields) -> Message:
    _require_controlplane(guest, "bootstrap", serving=False)
    if not guest.time_is_synced:
        raise RpcError(Code.FAILED_PRECONDITION, "time is not in sync yet")
    if "etcd" in guest.disk:
        raise RpcError(Code.ALREADY_EXISTS, "etcd data directory is not empty")
    if not request.numbers.get(1):
        guest.cluster.etcd.bootstrap(guest)
    elif guest.upload is None:
        raise RpcError(Code.UNKNOWN, "error recovering from the snapshot: no such file or directory")
    else:
        guest.cluster.recover(guest, guest.upload)
    return {}


async def members(guest: "TalosGuest", _: Fields) -> Message:
    _require_controlplane(guest, "member list")
    return {
        3: [
            {
                2: member_id,
                3: member.hostname,
                4: f"https://{member.address}:2380",
                5: f"https://{member.address}:2379",
                6: member.learner,
            }
            for member_id, member in guest.cluster.etcd.members.items()
        ]
    }


async def status(guest: "TalosGuest", _: Fields) -> Message:
    _require_controlplane(guest, "etcd status")
    return {
        2: {
            10: guest.disk["etcd"],
            1: "3.6.0",
            11: "3.6.0",
            2: 21_000_000,
            3: 6_000_000,
            4: guest.cluster.etcd.leader,
            5: 1,
            6: 1,
            7: 1,
        }
    }


async def forfeit_leadership(guest: "TalosGuest", _: Fields) -> Message:
    _require_controlplane(guest, "etcd forfeit leadership")
    if guest.cluster.etcd.leader == guest.disk["etcd"]:
        guest.cluster.etcd.pass_leadership()
    return {}


async def leave(guest: "TalosGuest", _: Fields) -> Message:
    _require_controlplane(guest, "etcd leave")
    if complaint := guest.cluster.etcd.remove(guest.disk["etcd"]):
        raise RpcError(Code.UNKNOWN, f"failed to leave cluster: {complaint}")
    del guest.disk["etcd"]
    guest.left_etcd = True
    return {}


async def remove_member(guest: "TalosGuest", request: Fields) -> Message:
    _require_controlplane(guest, "etcd remove member")
    if request.numbers.get(1) not in guest.cluster.etcd.members:
        raise RpcError(Code.NOT_FOUND, "etcdserver: member not found")
    if complaint := guest.cluster.etcd.remove(request.numbers[1]):
        raise RpcError(Code.UNKNOWN, f"failed to remove member: {complaint}")
    return {}


async def snapshot(guest: "TalosGuest", _: Fields) -> AsyncIterator[Message]:
    _require_controlplane(guest, "etcd snapshot")
    if not guest.cluster.api:
        raise RpcError(Code.UNAVAILABLE, "etcd is starting")
    async for piece in guest.cluster.api.etcd.snapshot():
        yield {1: {1: guest.address}, 2: piece}


async def recover(guest: "TalosGuest", pieces: AsyncIterator[bytes]) -> Message:
    _require_controlplane(guest, "etcd recover", serving=False)
    guest.upload = b"".join([Fields(piece).texts[2] async for piece in pieces])
    return {}


METHODS: dict[str, Method] = {
    "Bootstrap": bootstrap,
    "EtcdMemberList": members,
    "EtcdStatus": status,
    "EtcdForfeitLeadership": forfeit_leadership,
    "EtcdLeaveCluster": leave,
    "EtcdRemoveMemberByID": remove_member,
}
