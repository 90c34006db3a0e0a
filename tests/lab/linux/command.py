"""The table of the commands that the lab models, and what one is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .guest import LinuxGuest


class CommandError(Exception):
    def __init__(self, message: str = "", status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Call:
    guest: "LinuxGuest"
    folder: str
    argv: list[str]
    # From its environment.
    proxy: str

    def words(self, *valued: str) -> list[str]:
        """Those that are no options, nor the values of the `valued` ones."""
        return [
            word
            for before, word in zip(["", *self.argv], self.argv, strict=False)
            if not word.startswith("-") and before not in valued
        ]

    def option(self, name: str) -> str:
        for word, following in zip(self.argv, [*self.argv[1:], ""], strict=True):
            if word == name or word.startswith(f"{name}="):
                return word.partition("=")[2] or following
        return ""

    def file(self, option: str) -> str:
        return str(PurePosixPath(self.folder, self.option(option)))

    def unknown(self) -> CommandError:
        return CommandError(f"the lab has no model of that: {' '.join(self.argv)}", 64)


Handler = Callable[[Call], Awaitable[str]]
# Each command's handler, and the package that brings it.
COMMANDS: dict[str, tuple[Handler, str | None]] = {}


def command(name: str, package: str | None = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        COMMANDS[name] = handler, package
        return handler

    return register
