"""etcd's membership. One real etcd holds the data; this decides when it may be reached."""

import random
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..guest import Guest
    from .cluster import Cluster


@dataclass
class Member:
    hostname: str
    address: str
    learner: bool
    since: float = field(default_factory=time.monotonic)


class Membership:
    def __init__(self, cluster: "Cluster") -> None:
        self.cluster = cluster
        self.members: dict[int, Member] = {}
        self._leader = 0

    def _voters(self) -> set[int]:
        return {member_id for member_id, member in self.members.items() if not member.learner}

    def is_running(self, member_id: int) -> bool:
        return any(
            guest.disk.get("etcd") == member_id and guest.vm.config.get("name") not in guest.guests.without_etcd
            for guest in self.cluster.guests
        )

    def _candidates(self) -> list[int]:
        return [member_id for member_id in self.members if member_id in self._voters() and self.is_running(member_id)]

    @property
    def leader(self) -> int:
        if self._leader not in self._candidates():
            self._leader = next(iter(self._candidates()), 0)
        return self._leader

    def pass_leadership(self) -> None:
        self._leader = next((other for other in self._candidates() if other != self.leader), self.leader)

    def _has_quorum(self, voters: set[int]) -> bool:
        return sum(map(self.is_running, voters)) * 2 > len(voters)

    @property
    def quorate(self) -> bool:
        return self._has_quorum(self._voters())

    def serves(self, guest: "Guest") -> bool:
        return self.quorate and guest.disk.get("etcd") in self._candidates()

    def _add(self, guest: "Guest", *, learner: bool) -> None:
        guest.disk["etcd"] = random.getrandbits(63)
        self.members[guest.disk["etcd"]] = Member(guest.hostname, guest.address, learner)

    def bootstrap(self, guest: "Guest") -> None:
        """Talos does not refuse a second one: that node founds a cluster of its own, and never joins the first."""
        if self.members:
            self.cluster.dc.referee.record(f"a second bootstrap, on {guest.hostname}, split the cluster")
            guest.disk["etcd"] = 0
        else:
            self._add(guest, learner=False)

    def forget_dead_members(self) -> None:
        if not any(map(self.is_running, self.members)):
            self.members.clear()

    def remove(self, member_id: int) -> str | None:
        if not self._has_quorum(self._voters() - {member_id}):
            return "etcdserver: re-configuration failed due to not enough started members"
        del self.members[member_id]
        return None

    def advance(self) -> None:
        """A control-plane node joins by itself, as a learner; etcd admits one learner at a time."""
        if not self.quorate:
            return
        for guest in self.cluster.guests:
            member = self.members.get(guest.disk.get("etcd", -1))
            if member and time.monotonic() - member.since > self.cluster.dc.delays.etcd_join:
                member.learner = False
            blocked = any(other.learner or other.address == guest.address for other in self.members.values())
            if guest.setup.controlplane and "etcd" not in guest.disk and not guest.left_etcd and not blocked:
                self._add(guest, learner=True)
