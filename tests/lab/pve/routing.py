"""The route table, and what a handler is given."""

import functools
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .errors import bad_parameter
from .model import Datacenter, Task, Vm


@dataclass
class Call:
    dc: Datacenter
    user: str
    # The host that received the request.
    receiver: str
    path: dict[str, str]
    parameters: dict[str, str]
    upload: bytes = b""

    @property
    def host(self) -> str:
        return self.path["node"]

    def require(self, path: str, *any_of: str) -> None:
        self.dc.access.require(self.user, path, *any_of)

    def allows(self, path: str, *any_of: str) -> bool:
        return self.dc.access.allows(self.user, path, *any_of)

    def flag(self, name: str, *, default: bool = False) -> bool:
        if self.parameters.get(name, "0") not in ("0", "1"):
            raise bad_parameter(name, "type check ('boolean') failed")
        return self.parameters.get(name, str(int(default))) == "1"

    def items(self, name: str) -> list[str]:
        return re.findall(r"[^,; ]+", self.parameters.get(name, ""))

    def vm(self, *any_of: str) -> Vm:
        self.require(f"/vms/{self.path['vmid']}", *any_of)
        vm = self.dc.vm(self.host, int(self.path["vmid"]))
        if any_of not in (("VM.Audit",), ("VM.Clone",)):
            self.dc.note_write(vm, self.user)
        return vm

    def fork(self, kind: str, subject: object, work: Callable[[Task], Awaitable[None]]) -> str:
        return self.dc.fork(self.host, kind, subject, self.user, work)


Handler = Callable[[Call], Awaitable[Any]]


@dataclass
class Route:
    method: str
    template: str
    # A trailing ! marks a required one; * admits a VM's settings.
    parameters: list[str]
    handler: Handler

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        template = self.template.replace("{volume}", "(?P<volume>.+)").replace("{vmid}", r"(?P<vmid>\d+)")
        return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"-(?=[\w-]*\})", "_", template)))

    def match(self, method: str, path: str) -> dict[str, str] | None:
        found = self.pattern.fullmatch(path) if method == self.method else None
        return {name.replace("_", "-"): value for name, value in found.groupdict().items()} if found else None

    def check(self, given: dict[str, str]) -> None:
        for name in self.parameters:
            if name.endswith("!") and name[:-1] not in given:
                raise bad_parameter(name[:-1], "property is missing and it is not optional")
        for name in given:
            if not {name, f"{name}!", "*"} & set(self.parameters):
                raise bad_parameter(
                    name, "property is not defined in schema and the schema does not allow additional properties"
                )


ROUTES: list[Route] = []


@functools.cache
def route_for(method: str, path: str) -> Route | None:
    return next((route for route in ROUTES if route.match(method, path) is not None), None)


def route(method: str, template: str, parameters: str = "") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ROUTES.append(Route(method, template, parameters.split(), handler))
        return handler

    return register
