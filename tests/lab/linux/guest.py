"""A VM that runs a cloud image. Each connection gets a real sshd of its own, so what is not detached dies with it."""

import asyncio
import base64
import contextlib
import ipaddress
import os
import re
import shutil
import socket
import time
import tomllib
import uuid
from pathlib import Path

from aiohttp import web

from .. import yamls
from ..common import GUEST_NETWORK, Json, dig
from ..guest import Guest, Setup, image_on, system_disk
from ..pve.model import Volume
from ..way_out import Puller
from . import cloud_init, containers, kubeadm, packages, system  # noqa: F401 (they fill the table of commands)
from .command import COMMANDS, Call, CommandError
from .node import KUBERNETES, Node
from .sandbox import ADMIN_UID, Sandbox

IMAGE_FILES = {
    "/etc/passwd": "root:*:0:0::/root:/bin/bash\n",
    "/etc/group": f"root:x:0:\nusers:x:{ADMIN_UID}:\n",
    "/etc/debian_version": "13\n",
    "/etc/machine-id": "the same in every clone\n",
    "/etc/fstab": "LABEL=root / ext4 defaults 0 1\n/swap.img none swap sw 0 0\n",
    "/etc/ssh/sshd_config": f"Include /etc/ssh/sshd_config.d/*.conf\nHostKey {cloud_init.HOST_KEY}\nKbdInteractiveAuthentication no\n"
    "PasswordAuthentication no\nUsePAM no\nSubsystem sftp internal-sftp\n",
    f"/boot/vmlinuz-{packages.OLD_KERNEL}": "",
}


class LinuxGuest(Guest):
    box: Sandbox
    node: Node
    kernel: str
    swapping: bool
    settled: asyncio.Event
    # What is lost at a restart.
    services: set[str]
    modules: set[str]
    mounted: set[str]
    sysctl: dict[str, str]
    runtime: Json
    units: dict[str, asyncio.subprocess.Process]
    sessions: list[asyncio.subprocess.Process]
    penalty_until = 0.0

    @property
    def has_booted(self) -> bool:
        return hasattr(self, "node")

    @property
    def setup(self) -> Setup:
        return self.node.setup

    def describe(self) -> Json:
        if not self.has_booted:
            return {}
        kept = {key: self.disk.get(key) for key in ("packages", "held", "tasks", "restartedContainers")}
        return kept | {
            "root": str(self.box.root),
            "kernel": self.kernel,
            "services": sorted(self.services),
            "mounted": sorted(self.mounted),
            "routes": {route["to"]: route["via"] for route in self.link_for(self.mac).get("routes", [])},
            "searchDomains": dig(self.link_for(self.mac), "nameservers.search", []),
        }

    def seed(self) -> dict[str, str]:
        """A q35 machine's IDE and SATA drives hang on AHCI. Debian 12's cloud kernel, which is that of its `genericcloud`
        image, is built without that driver (CONFIG_SATA_AHCI); Debian 13's has it."""
        blind = self.image.get("kernel") == "6.1-cloud" and "q35" in self.vm.config.get("machine", "")
        on_scsi = any(
            slot.startswith("scsi") and drive.get("media") == "cdrom" and drive["file"] != "none"
            for slot, drive in self.vm.drives().items()
        )
        return {} if blind and not on_scsi else super().seed()

    def link_for(self, mac: str) -> Json:
        links = dig(yamls.load(self.box.read(cloud_init.NETPLAN)), "network.ethernets", {})
        return next((link for link in links.values() if dig(link, "match.macaddress") == mac.lower()), {})

    def address_for(self, mac: str) -> str | None:
        addresses = (ipaddress.ip_interface(text).ip for text in self.link_for(mac).get("addresses", []))
        return next((str(address) for address in addresses if address in GUEST_NETWORK), None)

    def link_addresses(self) -> list[str]:
        return list(self.link_for(self.mac).get("addresses", []))

    def os_image(self) -> str:
        return str(self.image["title"])

    def serving_certificate(self) -> tuple[float, bytes] | None:
        certificate, key = (self.box.path(f"{KUBERNETES}/pki/apiserver.{ending}") for ending in ("crt", "key"))
        return (
            (certificate.stat().st_mtime, certificate.read_bytes() + key.read_bytes()) if certificate.exists() else None
        )

    def has_iscsi(self) -> bool:
        unhindered = "ubuntu" not in self.image["distribution"] or "multipathd" in self.disk["masked"]
        return (
            "iscsid" in self.services
            and "iscsi_tcp" in self.modules
            and "nfs-common" in self.disk["packages"]
            and unhindered
        )

    def shares_folder(self, path: str) -> bool:
        return not path.startswith("/var/mnt/") or path in self.mounted

    def has_drbd(self) -> bool:
        return {f"linux-headers-{packages.OLD_KERNEL}", "linux-headers-generic"} <= set(self.disk["packages"])

    def has_thin_pool_device(self, path: str) -> bool:
        volume = self.data_disk(path)
        return "dm-thin-pool" in self.modules and volume is not None and "filesystem" not in volume.state

    def data_disk(self, path: str) -> Volume | None:
        """Under the name that a udev rule gives it. The serial is in no name that the system makes by itself on both
        Proxmox 8 and 9, but ID_SCSI_SERIAL has it on both, with a WWN or without."""
        if 'SYMLINK+="disk/by-serial/$env{ID_SCSI_SERIAL}"' not in self.box.read_all("/etc/udev/rules.d"):
            return None
        drives = (drive for drive in self.vm.drives().values() if path == f"/dev/disk/by-serial/{drive.get('serial')}")
        return next((self.guests.dc.volume(self.vm.host, drive["file"]) for drive in drives), None)

    def mountable(self) -> set[str]:
        lines = (line.split() for line in self.box.read("/etc/fstab").splitlines())
        return {words[1] for words in lines if (volume := self.data_disk(words[0])) and "filesystem" in volume.state}

    def load_sysctl(self, text: str) -> None:
        self.sysctl |= dict(re.findall(r"^(\S+) *= *(\S+)", text, re.MULTILINE))

    def start_service(self, name: str) -> None:
        self.services.add(name)
        if name == "containerd":
            self.runtime = tomllib.loads(self.box.read("/etc/containerd/config.toml"))
            self.puller = self._containerd_puller()

    def _containerd_puller(self) -> Puller:
        """pkg/cri/server/image_pull.go looks a login up by the host that it is about to ask."""
        unit = self.box.read_all("/etc/systemd/system/containerd.service.d")
        variables = "".join(self.box.read(file) for file in re.findall(r"^EnvironmentFile=-?(\S+)", unit, re.MULTILINE))
        hosts = dig(self.runtime.get("plugins", {}).get("io.containerd.grpc.v1.cri", {}), "registry.configs", {})
        return Puller(
            next(iter(re.findall(r"^https_proxy=(.*)", variables, re.MULTILINE)), ""),
            self.disk.get("authorities", ""),
            {host: base64.b64decode(own["auth"]["auth"]).decode() for host, own in hosts.items()},
        )

    def drop_connections(self) -> None:
        for session in self.sessions:
            with contextlib.suppress(ProcessLookupError):
                session.kill()

    def _open_disk(self) -> None:
        """A clone's disk starts as a copy of its source's files."""
        owner, source = self.vm.config["smbios1"], self.disk.get("root")
        if self.disk.get("owner") != owner:
            self.disk |= {"owner": owner, "root": str(self.guests.folder / f"guest-{uuid.uuid4().hex[:8]}")}
        self.box = Sandbox(Path(self.disk["root"]))
        if source and source != self.disk["root"]:
            shutil.copytree(source, self.box.root, symlinks=True)
        elif not source:
            self.box.lay_out(COMMANDS)
            for name, content in IMAGE_FILES.items():
                self.box.write(name, content)
            self.disk |= {"packages": {}, "held": [], "enabled": [], "masked": [], "tasks": []}
        self.box.forget_memory()

    def _start_system(self) -> None:
        box = self.box
        self.services, self.sysctl, self.runtime, self.units, self.sessions = set(), {}, {}, {}, []
        self.settled, self.node = asyncio.Event(), Node(self)
        self.kernel = max(path.name for path in box.path("/boot").iterdir()).removeprefix("vmlinuz-")
        self.swapping = bool(re.search(r"^[^#]\S* \S+ swap ", box.read("/etc/fstab"), re.MULTILINE))
        self.modules, self.mounted = set(box.read_all("/etc/modules-load.d").split()), self.mountable()
        self.load_sysctl(box.read_all("/etc/sysctl.d"))
        agent = ["qemu-guest-agent"] if self.vm.config.get("agent", "0")[0] == "1" else []
        box.devices = ["/dev/virtio-ports/org.qemu.guest_agent.0"] if agent else []
        for name in self.disk["enabled"] + [name for name in agent if name in self.disk["packages"]]:
            self.start_service(name)

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        folder, proxy, name, *argv = (await request.text()).split("\0")[:-1]
        handler, package = COMMANDS[name]
        try:
            if package and package not in self.disk["packages"]:
                raise CommandError(f"{name}: command not found", 127)
            return web.Response(text=f"0\n{await handler(Call(self, folder, argv, proxy))}")
        except CommandError as error:
            return web.Response(text=f"{error.status}\n{error}{os.linesep if str(error) else ''}")

    async def _serve_ssh(self, listener: socket.socket, port: int) -> None:
        sshd = Path(os.environ["LAB_TOOLS"], "bin/sshd")
        while True:
            connection, (peer, _) = await asyncio.get_running_loop().sock_accept(listener)
            with connection:
                connection.setblocking(True)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self.admits(peer, "tcp", port) and self.name not in self.guests.unplugged:
                    self.guests.dc.referee.ssh_connections[self.name] += 1
                    # Not a pipe, which a session that outlives the lab's loop would leave open.
                    log = self.box.socket_folder / f"sshd-{uuid.uuid4().hex}"
                    with log.open("w") as file:
                        streams = {"stdin": connection.fileno(), "stdout": connection.fileno(), "stderr": file}
                        session = await self.box.start(
                            "/opt/lab/tools/sshd", "-i", "-e", uid=ADMIN_UID, folder="/", tools=[sshd], **streams
                        )
                    self.sessions = [other for other in self.sessions if other.returncode is None] + [session]
                    self.guests.dc.background.start(self._charge_for(session, log))

    async def _charge_for(self, session: asyncio.subprocess.Process, file: Path) -> None:
        """PerSourcePenalties, with the defaults of OpenSSH 9.8 and later (srclimit.c), which the lab's sshd predates."""
        await session.wait()
        log = file.read_text(errors="replace") if file.exists() else ""
        file.unlink(missing_ok=True)
        if "[preauth]" in log and "Accepted publickey" not in log:
            now = time.monotonic()
            refused = "authenticating user" in log or "invalid user" in log
            self.penalty_until = max(self.penalty_until, now) + (5 if refused else 1)
            if self.penalty_until > now + 15:
                self.guests.dc.referee.record(f"sshd on {self.name} would shut Slipway out for its failed logins")

    async def _boot(self) -> None:
        config = await cloud_init.begin(self)
        self.box.hostname = self.hostname = self.box.read("/etc/hostname").strip()
        while not self.take_address():
            await asyncio.sleep(0.1)
        if self.address_is_taken():
            return
        port = int(
            next(iter(re.findall(r"^Port (\d+)", self.box.read_all("/etc/ssh/sshd_config.d"), re.MULTILINE)), 22)
        )
        try:
            listener = socket.create_server((self.address, port))
        except OSError as error:
            self.console.append(f"The lab cannot serve SSH on port {port}: {error.strerror}. Use 2222.")
            return
        with listener:
            listener.setblocking(False)
            self.up_since = time.monotonic()
            self.console.append(f"{self.os_image()} is up as {self.hostname} at {self.address}.")
            self.node.boot()

            async def finish() -> None:
                await asyncio.sleep(self.delays.packages if config else 0)
                await cloud_init.finish(self, config)
                self.settled.set()

            await asyncio.gather(self._serve_ssh(listener, port), finish())

    async def live(self) -> None:
        await asyncio.sleep(self.delays.boot)
        if not (volume := system_disk(self.guests.dc, self.vm)):
            return
        self.disk, self.image = volume.state, image_on(volume)
        if "serial0" not in self.vm.config:
            self.console.append("Kernel panic: the image's console is a serial port, which the VM lacks.")
            return
        self._open_disk()
        self._start_system()
        # A command ends with its caller, as a real one does at a power cut.
        runner = web.ServerRunner(web.Server(self._answer, access_log=None))
        await runner.setup()
        await web.UnixSite(runner, str(self.box.socket_folder / "lab"), shutdown_timeout=0.1).start()
        try:
            await self._boot()
            await asyncio.Event().wait()
        finally:
            await self.box.stop()
            await runner.cleanup()

    async def halt(self) -> None:
        await super().halt()
        await asyncio.wait([self.life])
