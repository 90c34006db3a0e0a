"""What every part of the lab shares: its delays, its referee, and its programs."""

import asyncio
import contextlib
import ipaddress
import os
import socket
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MIB = 1 << 20
GIB = 1 << 30

GUEST_NETWORK = ipaddress.ip_network("127.10.0.0/16")
KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")
# How the lab's add-ons introduce themselves to Proxmox, so that their requests are not counted as Slipway's.
ADDON_AGENT = "lab-addon"


# Less garbage collection and no spinning threads: the tests are bound by the CPU.
FRUGAL_GO = {"GOGC": "400", "GOMAXPROCS": "1"}


@dataclass
class Delays:
    """Seconds. A model, scaled so that a cluster takes about a minute; not measurements."""

    download: float = 6
    allocate: float = 0.6
    lock_timeout: float = 10
    import_disk: float = 4
    small_task: float = 0.4
    start: float = 1.5
    boot: float = 9
    time_sync: float = 2
    etcd_join: float = 3
    control_plane: float = 4
    pod_start: float = 6
    packages: float = 3
    shutdown: float = 3
    migrate: float = 6
    ha_round: float = 10
    node_grace: float = 10
    rebuild: float = 8
    statistics: float = 10
    bad_token: float = 3

    def times(self, factor: float) -> "Delays":
        return Delays(**{name: seconds * factor for name, seconds in vars(self).items()})


@dataclass
class Referee:
    """Counts what Slipway's tokens ask of Proxmox and each guest's SSH connections, and records each rule that is broken."""

    requests: int = 0
    writes: int = 0
    ssh_connections: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)

    def record(self, violation: str) -> None:
        if violation not in self.violations:
            self.violations.append(violation)


class Background:
    """Tasks that nobody awaits. A crash in one is a fault of the lab, which the referee reports."""

    def __init__(self, referee: Referee) -> None:
        self.referee = referee
        self.tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and task.exception():
            task.print_stack()
            self.referee.record(f"the lab itself failed: {task.exception()!r}")


def dying_with_parent(*argv: str | Path) -> list[str]:
    return ["setpriv", "--pdeathsig", "KILL", *map(str, argv)]


def as_options(flags: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]


class Program:
    """Real processes that are stopped together. Each logs to a file of its name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[asyncio.subprocess.Process] = []

    async def start(self, program: str | Path, *words: str | Path, **flags: object) -> asyncio.subprocess.Process:
        with (self.folder / f"{Path(program).name}.log").open("ab") as log:
            argv = dying_with_parent(program, *words, *as_options(flags))
            # Out of reach of Ctrl-C. A session of its own would also get a share of the CPU that `nice` cannot touch.
            self.processes.append(
                await asyncio.create_subprocess_exec(
                    *argv, stdout=log, stderr=log, process_group=0, env=os.environ | FRUGAL_GO
                )
            )
        return self.processes[-1]

    async def stop(self) -> None:
        while self.processes:
            process = self.processes.pop()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


# Those that a test has published since the lab started.
later_talos_versions: list[str] = []


def talos_versions() -> list[str]:
    return sorted(["1.10.7", "1.11.1", "1.12.6", *later_talos_versions], key=version_key)


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


_reserved_ports: list[socket.socket] = []


def free_port() -> int:
    """It stays bound, so that the kernel gives it to no other lab or connection. A server can still listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved_ports.append(holder)
    return int(holder.getsockname()[1])


def kubernetes_program(name: str, version: str) -> Path:
    return Path(os.environ["LAB_TOOLS"]) / f"kubernetes-{version}" / name


def dig(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value
