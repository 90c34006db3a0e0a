"""A VM that really runs, in QEMU, on the tap device `lab0`. Only the slow tests have an image for it."""

import asyncio
import contextlib
from pathlib import Path

from .common import Program
from .guest import Guest, image_on, system_disk
from .pve.model import Volume
from .pve.settings import nic_mac, parse_properties


class QemuGuest(Guest):
    @property
    def has_booted(self) -> bool:
        return False

    async def _file_of(self, program: Program, volume: Volume) -> str:
        if "file" not in volume.state:
            volume.state["file"] = str(program.folder / f"disk-{id(volume)}.qcow2")
            base = ["-F", "qcow2", "-b", image_on(volume)["qemu"]] if volume.data else []
            await (
                await program.start("qemu-img", "create", "-f", "qcow2", *base, volume.state["file"], str(volume.size))
            ).wait()
        await (await program.start("qemu-img", "resize", volume.state["file"], str(volume.size))).wait()
        return str(volume.state["file"])

    async def _drives(self, program: Program) -> list[str]:
        options = ["-device", "virtio-scsi-pci"]
        for slot, drive in self.vm.drives().items():
            volume = self.guests.dc.volume(self.vm.host, drive["file"])
            if volume and drive.get("media") == "cdrom":
                (program.folder / "seed.iso").write_bytes(volume.data)
                options += ["-cdrom", str(program.folder / "seed.iso")]
            elif volume:
                serial = f",serial={drive['serial']},device_id=drive-{slot}" if "serial" in drive else ",bootindex=1"
                options += ["-drive", f"file={await self._file_of(program, volume)},if=none,id={slot},cache=unsafe"]
                options += ["-device", f"scsi-hd,drive={slot}{serial}"]
        return options

    async def live(self) -> None:
        vm, system = self.vm, system_disk(self.guests.dc, self.vm)
        self.disk = system.state if system else {}
        program = Program(self.guests.folder / f"qemu-{vm.vmid}")
        program.folder.mkdir(exist_ok=True)
        options = [
            "-machine",
            "q35,accel=tcg",
            "-cpu",
            "Nehalem",
            "-smp",
            str(vm.cores),
            "-m",
            str(vm.memory >> 20),
            "-display",
            "none",
        ]
        options += ["-smbios", f"type=1,{vm.config['smbios1']}", "-serial", f"file:{Path(program.folder, 'console')}"]
        options += ["-netdev", "tap,id=net0,ifname=lab0,script=no,downscript=no"]
        options += [
            "-device",
            f"virtio-net-pci,netdev=net0,mac={nic_mac(parse_properties(vm.config['net0'], 'model'))}",
        ]
        options += [
            "-device",
            "virtio-serial",
            "-chardev",
            "null,id=agent",
            "-device",
            "virtserialport,chardev=agent,name=org.qemu.guest_agent.0",
        ]
        try:
            await (await program.start("qemu-system-x86_64", *options, *await self._drives(program))).wait()
            self.guests.running.pop(vm.vmid)
            vm.started = None
        finally:
            await program.stop()

    async def halt(self) -> None:
        await super().halt()
        with contextlib.suppress(asyncio.CancelledError):
            await self.life
