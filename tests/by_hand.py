"""Builds VMs in the lab the way a person does without Slipway."""

import base64
import json
import urllib.request

import yaml
from harness import address
from lab import pki

KERNEL_ARGS = ["own.token=hunter2", "quiet"]


def upload_seed(demo, host, name, files, label="cidata"):
    for file, text in files.items():
        (demo.folder / file).write_text(text)
    demo.run("bsdtar", "-cf", "seed.iso", "--format=iso9660", f"--options=volume-id={label},!pad", *files)
    head = f'--b\r\nContent-Disposition: form-data; name="content"\r\n\r\niso\r\n--b\r\nContent-Disposition: form-data; name="filename"; filename="{name}.iso"\r\n\r\n'
    body = head.encode() + (demo.folder / "seed.iso").read_bytes() + b"\r\n--b--\r\n"
    demo.admin("POST", f"/nodes/{host}/storage/local/upload", body=body, content_type="multipart/form-data; boundary=b")


class Builder:
    def __init__(self, demo, kubernetes="1.34.3", cluster=None):
        self.demo, self.kubernetes, self.cluster = demo, kubernetes, cluster or {}
        factory = demo.details["mirrors"]["imageFactory"]
        extensions = {"officialExtensions": ["siderolabs/iscsi-tools", "siderolabs/util-linux-tools"]}
        custom = {"systemExtensions": extensions, "extraKernelArgs": KERNEL_ARGS, "bootloader": "dual-boot"}
        schematic = {"customization": custom}
        with urllib.request.urlopen(f"{factory}/schematics", json.dumps(schematic).encode()) as response:
            url = f"{factory}/image/{json.load(response)['id']}/v1.12.6/nocloud-amd64.qcow2"
        demo.admin("POST", "/nodes/pve1/storage/slipway/download-url", content="import", filename="own.qcow2", url=url)
        demo.run("talosctl", "gen", "secrets")
        self.talosconfig = demo.folder / "own.talosconfig"
        self.talosconfig.write_text(self.generate("talosconfig"))
        demo.run("talosctl", "--talosconfig", self.talosconfig, "config", "endpoint", address(51))

    def generate(self, kind, *options):
        argv = [
            "gen",
            "config",
            "legacy",
            f"https://{address(50)}:6443",
            "--with-secrets=secrets.yaml",
            "--talos-version=v1.11",
            f"--kubernetes-version={self.kubernetes}",
        ]
        return self.demo.run("talosctl", *argv, "-t", kind, "-o", "-", *options).stdout

    def config(self, role, hostname, last, **machine):
        link = {
            "interface": "eth0",
            "addresses": [f"{address(last)}/24"],
            "routes": [{"network": "0.0.0.0/0", "gateway": address(1)}],
        }
        link |= {"vip": {"ip": address(50)}} if role == "controlplane" else {}
        patch = {
            "machine": {"network": {"hostname": hostname, "interfaces": [link]}, "sysctls": {"vm.swappiness": "7"}}
            | machine,
            "cluster": self.cluster,
        }
        return self.generate(role, "--config-patch", yaml.safe_dump(patch))

    def boot(self, vmid, name, user_data, label="cidata", **settings):
        demo = self.demo
        upload_seed(demo, "pve1", name, {"user-data": user_data}, label)
        hardware = {
            "cpu": "host",
            "cores": 4,
            "memory": 6144,
            "net0": "virtio,bridge=vmbr0",
            "tags": "legacy",
            "ide2": f"local:iso/{name}.iso,media=cdrom",
        }
        hardware = {key: value for key, value in (hardware | settings).items() if value}
        demo.admin(
            "POST",
            "/nodes/pve1/qemu",
            vmid=vmid,
            name=name,
            virtio0="local-lvm:0,import-from=slipway:import/own.qcow2",
            boot="order=virtio0",
            **hardware,
        )
        demo.by_hand(name, "PUT", "/resize", disk="virtio0", size="16G")
        demo.by_hand(name, "POST", "/status/start")

    def kubeconfig(self):
        """As `talosctl kubeconfig` makes it."""
        authority = pki.Pair.from_config(
            yaml.safe_load((self.demo.folder / "secrets.yaml").read_text())["certs"]["k8s"]
        )
        admin = pki.issue(authority, "admin", group="system:masters")
        roots, certificate, key = (
            base64.b64encode(pem).decode() for pem in (authority.certificate, admin.certificate, admin.key)
        )
        cluster = {"server": f"https://{address(50)}:6443", "certificate-authority-data": roots}
        return yaml.safe_dump(
            {
                "clusters": [{"name": "own", "cluster": cluster}],
                "users": [{"name": "own", "user": {"client-certificate-data": certificate, "client-key-data": key}}],
                "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
                "current-context": "own",
            }
        )

    def talosctl(self, last, *argv, status=0):
        return self.demo.run(
            "talosctl",
            "--talosconfig",
            self.talosconfig,
            "-e",
            address(last),
            "-n",
            address(last),
            *argv,
            status=status,
        )
