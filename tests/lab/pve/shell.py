"""The commands of a Proxmox host that the set-up and the installer use, as the API calls that they stand for."""

import shlex

from .errors import PveError

# The command's words, then its method, path and the names of its positional arguments.
COMMANDS = {
    "pveum role add": ("POST", "/access/roles", ["roleid"]),
    "pveum role modify": ("PUT", "/access/roles/{roleid}", ["roleid"]),
    "pveum role delete": ("DELETE", "/access/roles/{roleid}", ["roleid"]),
    "pveum user add": ("POST", "/access/users", ["userid"]),
    "pveum user delete": ("DELETE", "/access/users/{userid}", ["userid"]),
    "pveum user token add": ("POST", "/access/users/{userid}/token/{tokenid}", ["userid", "tokenid"]),
    "pveum user token remove": ("DELETE", "/access/users/{userid}/token/{tokenid}", ["userid", "tokenid"]),
    "pveum acl modify": ("PUT", "/access/acl", ["path"]),
    "pvesm add": ("POST", "/storage", ["type", "storage"]),
    "pvesm set": ("PUT", "/storage/{storage}", ["storage"]),
    "pvesm remove": ("DELETE", "/storage/{storage}", ["storage"]),
    "pvesh get": ("GET", "{path}", ["path"]),
    "ha-manager add": ("POST", "/cluster/ha/resources", ["sid"]),
    "pct create": ("POST", "/nodes/{node}/lxc", ["vmid", "ostemplate"]),
    "pct start": ("POST", "/nodes/{node}/lxc/{vmid}/status/start", ["vmid"]),
    "pct stop": ("POST", "/nodes/{node}/lxc/{vmid}/status/stop", ["vmid"]),
    "pct destroy": ("DELETE", "/nodes/{node}/lxc/{vmid}", ["vmid"]),
    "qm create": ("POST", "/nodes/{node}/qemu", ["vmid"]),
    "qm disk resize": ("PUT", "/nodes/{node}/qemu/{vmid}/resize", ["vmid", "disk", "size"]),
    "qm start": ("POST", "/nodes/{node}/qemu/{vmid}/status/start", ["vmid"]),
    "qm stop": ("POST", "/nodes/{node}/qemu/{vmid}/status/stop", ["vmid"]),
    "qm destroy": ("DELETE", "/nodes/{node}/qemu/{vmid}", ["vmid"]),
}


def parse(line: str) -> tuple[str, str, dict[str, str]]:
    """The method, the path's template, and every value."""
    for command, (method, template, names) in COMMANDS.items():
        if line.startswith(f"{command} "):
            words = shlex.split(line.removeprefix(command))
            options = words[len(names) :]
            named = {name.removeprefix("--"): value for name, value in zip(options[::2], options[1::2], strict=True)}
            named.pop("output-format", None)
            return method, template, dict(zip(names, words, strict=False)) | named
    raise PveError(f"command not found: {line}")


def translate(line: str) -> tuple[str, str, dict[str, str]]:
    method, template, values = parse(line)
    return (
        method,
        template.format(node="pve1", **values),
        {name: value for name, value in values.items() if f"{{{name}}}" not in template},
    )
