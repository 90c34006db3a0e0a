"""What the Talos API's calls share."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import grpc

from .wire import Fields, Message

if TYPE_CHECKING:
    from .guest import TalosGuest

Code = grpc.StatusCode
Method = Callable[["TalosGuest", Fields], Awaitable[Message]]


class RpcError(Exception):
    def __init__(self, code: Any, message: str) -> None:
        super().__init__(message)
        self.code = code
