"""A model of cloud-init's NoCloud boot. Each seed is checked against cloud-init's own JSON schema."""

import functools
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import yamls
from ..common import Json
from .command import Call, CommandError, command
from .sandbox import ADMIN_UID

if TYPE_CHECKING:
    from .guest import LinuxGuest

NETPLAN = "/etc/netplan/50-cloud-init.yaml"
HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"


@functools.cache
def _schema() -> Any:
    import jsonschema

    return jsonschema.Draft4Validator(
        json.loads(Path(os.environ["LAB_TOOLS"], "bin/schema-cloud-config-v1.json").read_text())
    )


def _add_user(guest: "LinuxGuest", user: Json) -> None:
    """The sandbox has one user ID, so only the first user can log in."""
    box, name = guest.box, user["name"]
    if name == "admin" and "ubuntu" in guest.image["distribution"] and not user.get("no_user_group"):
        guest.disk["cloudInit"] = "useradd: group admin exists"
        return
    uid = ADMIN_UID + box.read("/etc/passwd").count("/home/")
    box.write(
        "/etc/passwd", f"{box.read('/etc/passwd')}{name}:*:{uid}:{uid}::/home/{name}:{user.get('shell', '/bin/sh')}\n"
    )
    box.write(
        f"/home/{name}/.ssh/authorized_keys", "".join(f"{key}\n" for key in user.get("ssh_authorized_keys", [])), 0o600
    )
    box.write(f"/etc/sudoers.d/{name}", f"{name} {user.get('sudo', '')}\n")
    if user.get("lock_passwd") is False:
        guest.guests.dc.referee.record(f"the user {name} on {guest.name} has a password")


async def _new_host_key(guest: "LinuxGuest") -> None:
    guest.box.remove(HOST_KEY)
    await guest.box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", HOST_KEY)


async def begin(guest: "LinuxGuest") -> Json:
    """What comes before sshd starts. Gives the configuration, on an instance's first boot."""
    box = guest.box
    if box.path("/etc/cloud/cloud-init.disabled").exists():
        return {}
    # Proxmox's own drive has the same label, and is found first.
    seed = {} if any("cloudinit" in drive["file"] for drive in guest.vm.drives().values()) else guest.seed()
    identity = yamls.load(seed.get("meta-data", "")) or {"instance-id": "iid-datasource-none"}
    if identity["instance-id"] == guest.disk.get("instance"):
        return {}
    guest.disk |= {"instance": identity["instance-id"], "seeded": bool(seed), "cloudInit": "running"}
    text = seed.get("user-data", "")
    config: Json = yamls.load(text) if text.startswith("#cloud-config\n") else {}
    for error in _schema().iter_errors(config):
        guest.guests.dc.referee.record(f"the seed of {guest.name} fails cloud-init's schema at {list(error.path)}")
    box.write(NETPLAN, yamls.dump({"network": yamls.load(seed.get("network-config", "{}"))}), 0o600)
    box.write("/etc/hostname", str(config.get("hostname") or identity.get("local-hostname", "localhost")))
    for entry in config.get("write_files", []):
        box.write(entry["path"], entry.get("content", ""), int(entry.get("permissions", "0644"), 8))
    for user in config.get("users", []):
        if isinstance(user, dict):
            _add_user(guest, user)
    if key := config.get("ssh_keys", {}).get("ed25519_private"):
        box.write(HOST_KEY, key, 0o600)
    else:
        await _new_host_key(guest)
    guest.disk["mirror"] = next((mirror["uri"] for mirror in config.get("apt", {}).get("primary", [])), None)
    return config


async def finish(guest: "LinuxGuest", config: Json) -> None:
    guest.disk["packages"] |= dict.fromkeys(config.get("packages", []), "1")
    for line in config.get("runcmd", []):
        status, output = await guest.box.run(*(["sh", "-c", line] if isinstance(line, str) else map(str, line)))
        guest.console.append(output)
    if config.get("runcmd") and status:
        guest.disk["cloudInit"] = "Failed to run module scripts_user"
    if guest.disk["cloudInit"] == "running":
        guest.disk["cloudInit"] = "done"


@command("cloud-init")
async def status(call: Call) -> str:
    if call.words() != ["status"]:
        raise call.unknown()
    await call.guest.settled.wait()
    if call.guest.disk["cloudInit"] != "done":
        raise CommandError(f"status: error\n{call.guest.disk['cloudInit']}")
    # Newer releases end with 2 at the slightest warning.
    if "ubuntu" in call.guest.image["distribution"]:
        raise CommandError("status: done", 2)
    return "status: done\n"
