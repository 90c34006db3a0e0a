"""A guest's files, and the processes that run among them. They see this machine's programs read-only, none of its
other files, and no network."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ADMIN_UID = 1000
ROOT_PATH = "/opt/lab/bin:/usr/local/sbin:/usr/sbin:/usr/bin"
HELPERS = Path(__file__).with_name("bin")
FOLDERS = """boot dev etc/apt/sources.list.d etc/cloud etc/modules-load.d etc/ssh/sshd_config.d etc/sudoers.d home opt/lab/bin
opt/lab/helpers opt/lab/socket opt/lab/tools proc root srv usr .usr-local/bin var/lib var/log"""


class Sandbox:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.hostname = "localhost"
        # Apart from the root, because a socket's path must be short.
        self.socket_folder = Path(tempfile.mkdtemp(prefix="slipway-lab-"))
        self.processes: set[asyncio.subprocess.Process] = set()
        self.devices: list[str] = []

    def lay_out(self, commands: Iterable[str]) -> None:
        for folder in FOLDERS.split():
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / name).symlink_to(f"usr/{name}")
        for command in commands:
            (self.root / "opt/lab/bin" / command).symlink_to("../helpers/ask-lab.sh")
        (self.root / "opt/lab/bin/runuser").symlink_to("../helpers/runuser.sh")
        (self.root / ".usr-local/bin/sudo").symlink_to("/opt/lab/helpers/sudo.sh")

    def forget_memory(self) -> None:
        for name in ("run", "tmp"):
            shutil.rmtree(self.root / name, ignore_errors=True)
            (self.root / name).mkdir()

    def path(self, name: str) -> Path:
        """Never outside the guest, wherever its links lead."""
        path = os.path.realpath(f"{self.root}/{name.replace('/usr/local/', '/.usr-local/', 1)}")
        if not f"{path}/".startswith(f"{self.root}/"):
            raise PermissionError(name)
        return Path(path)

    def read(self, name: str) -> str:
        """Empty when it does not exist."""
        path = self.path(name)
        return path.read_text() if path.is_file() else ""

    def read_all(self, folder: str) -> str:
        return "".join(self.read(f"{folder}/{path.name}") for path in sorted(self.path(folder).glob("*")))

    def write(self, name: str, content: str, mode: int = 0o644) -> None:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        path.chmod(mode)

    def remove(self, name: str) -> None:
        if self.path(name).is_dir():
            shutil.rmtree(self.path(name))
        self.path(name).unlink(missing_ok=True)

    async def start(
        self, *argv: str, uid: int = 0, folder: str = "/", tools: Iterable[Path] = (), **streams: Any
    ) -> asyncio.subprocess.Process:
        """All that it starts ends with it."""
        options = [
            "--unshare-all",
            "--unshare-user",
            "--die-with-parent",
            "--new-session",
            "--clearenv",
            "--cap-drop",
            "ALL",
        ]
        options += ["--uid", str(uid), "--gid", str(uid), "--hostname", self.hostname, "--setenv", "PATH", ROOT_PATH]
        options += [
            "--bind",
            str(self.root),
            "/",
            "--ro-bind",
            "/usr",
            "/usr",
            "--bind",
            str(self.root / ".usr-local"),
            "/usr/local",
        ]
        options += [
            "--ro-bind",
            str(HELPERS),
            "/opt/lab/helpers",
            "--ro-bind",
            str(self.socket_folder),
            "/opt/lab/socket",
        ]
        options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/opt/lab/tools", "--chdir", folder]
        for tool in tools:
            options += ["--ro-bind", os.path.realpath(tool), f"/opt/lab/tools/{tool.name}"]
        for device in self.devices:
            options += ["--symlink", "/dev/null", device]
        streams.setdefault("stdin", asyncio.subprocess.DEVNULL)
        process = await asyncio.create_subprocess_exec("bwrap", *options, "--", *argv, **streams)
        self.processes = {other for other in self.processes if other.returncode is None} | {process}
        return process

    async def run(self, *argv: str, folder: str = "/", tools: Iterable[Path] = ()) -> tuple[int, str]:
        process = await self.start(
            *argv, folder=folder, tools=tools, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
        )
        output, _ = await process.communicate()
        return await process.wait(), output.decode(errors="replace")

    async def stop(self) -> None:
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        await asyncio.gather(*(process.wait() for process in self.processes))
        shutil.rmtree(self.socket_folder, ignore_errors=True)
