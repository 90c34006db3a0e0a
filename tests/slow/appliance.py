"""What `./dev package` left in dist/, and the VM image among it as a running appliance."""

import contextlib
import json
import os
import re
import ssl
import subprocess
import urllib.request

from harness import ROOT, until

DIST = ROOT / "dist"
FINGERPRINT, CODE = r"(?:[0-9A-F]{2}:){31}[0-9A-F]{2}", r"\b[0-9a-f]{4}(?:-[0-9a-f]{4}){3}\r?\n"


def built(ending):
    return max(DIST.glob(f"slipway_*{ending}"), key=os.path.getmtime)


def shell(command, **options):
    result = subprocess.run(
        command, shell=isinstance(command, str), capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, f"{command}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


class Appliance:
    """The VM image, on the tap device, with a cloud-init drive like the one that Proxmox makes."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        folder.mkdir()
        shell(
            f"ssh-keygen -q -t ed25519 -N '' -f id && qemu-img create -f qcow2 -F qcow2 -b {built('.qcow2')} disk.qcow2 8G",
            cwd=folder,
        )
        user = {
            "hostname": "slipway",
            "manage_etc_hosts": True,
            "ssh_authorized_keys": [(folder / "id.pub").read_text()],
            "users": ["default"],
        }
        network = {
            "type": "physical",
            "name": "eth0",
            "mac_address": "bc:24:11:00:00:01",
            "subnets": [{"type": "static", "address": f"{address}/24", "gateway": "10.213.0.1"}],
        }
        for name, text in {
            "user-data": f"#cloud-config\n{json.dumps(user)}",
            "meta-data": f"instance-id: {address}",
            "network-config": json.dumps({"version": 1, "config": [network]}),
        }.items():
            (folder / name).write_text(text)
        shell(
            "bsdtar -cf seed.iso --format=iso9660 --options=volume-id=cidata user-data meta-data network-config",
            cwd=folder,
        )
        options = """-machine accel=tcg -cpu Westmere -m 1024 -display none -serial file:console -cdrom seed.iso -device virtio-scsi-pci
        -drive file=disk.qcow2,if=none,id=root,cache=unsafe -device scsi-hd,drive=root,bootindex=1 -device virtio-serial -chardev null,id=agent
        -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0 -netdev tap,id=net,ifname=appliance0,script=no,downscript=no
        -device virtio-net-pci,netdev=net,mac=bc:24:11:00:00:01"""
        self.qemu = subprocess.Popen(["qemu-system-x86_64", *options.split()], cwd=folder)
        self.options = [
            "-i",
            folder / "id",
            "-o",
            f"UserKnownHostsFile={folder}/known",
            "-o",
            "StrictHostKeyChecking=accept-new",
        ]

    def close(self):
        self.qemu.kill()
        self.qemu.wait()

    def is_healthy(self):
        with (
            contextlib.suppress(OSError),
            urllib.request.urlopen(
                f"https://{self.address}/healthz", context=ssl._create_unverified_context(), timeout=10
            ) as answer,
        ):
            return json.load(answer) == {"status": "ok"}

    def on_console(self, pattern):
        return until(
            lambda: re.search(pattern, (self.folder / "console").read_text(errors="replace")),
            f"{pattern} on the console",
            600,
        )[0].strip()

    def run(self, script):
        return shell(
            ["ssh", *self.options, f"debian@{self.address}", "sudo bash -euo pipefail"],
            input=f"{{\n{script}\n}} </dev/null",
        )

    def send(self, *paths):
        shell(["scp", "-q", *self.options, *paths, f"debian@{self.address}:/var/tmp/"])

    def identity(self):
        until(self.is_healthy, "/healthz", 600)
        self.on_console(f"is at https://{self.address}")
        self.on_console("Cloud-init.*finished")
        files = self.run(
            "sha256sum /etc/machine-id /etc/ssh/ssh_host_ed25519_key /var/lib/slipway/data.key"
        ).splitlines()
        return {self.on_console(FINGERPRINT), self.on_console(CODE), *files}

    @contextlib.contextmanager
    def reaching(self, *places):
        """The lab is on this side's loopback, and a tunnel puts those ADDRESS:PORT on the appliance's too."""
        forwards = [f"-R{place}:{place}" for place in places]
        argv = [
            "ssh",
            "-q",
            *self.options,
            "-oExitOnForwardFailure=yes",
            *forwards,
            f"debian@{self.address}",
            "echo; cat",
        ]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tunnel:
            try:
                assert tunnel.stdout.readline(), "no tunnel"
                yield
            finally:
                tunnel.terminate()
