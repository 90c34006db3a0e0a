"""What the Talos API's calls share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import grpc

from .wire import Fields, Message

if TYPE_CHECKING:
    from .guest import Guest

Code = grpc.StatusCode
Method = Callable[["Guest", Fields], Awaitable[Message]]


class RpcError(Exception):
    def __init__(self, code: Any, message: str) -> None:
        super().__init__(message)
        self.code = code


def power_off_soon(guest: "Guest", *, again: bool, judged: bool = True) -> None:
    async def power_off() -> None:
        await asyncio.sleep(guest.delays.shutdown)
        if guest.guests.running.get(guest.vm.vmid) is guest and guest.guests.obeys_power_button(guest.vm):
            started = guest.vm.started
            await guest.guests.power_off(guest.vm, by_slipway=judged)
            if again:
                guest.vm.started = started
                await guest.guests.power_on(guest.vm)

    guest.restarting = True
    guest.guests.dc.background.start(power_off())
