"""The few `pveum` and `pvesm` commands that a site's set-up uses, as the API calls that they stand for."""

import shlex

from .errors import PveError

# The command's words, then its method, path and the names of its positional arguments.
COMMANDS = {
    "pveum role add": ("POST", "/access/roles", ["roleid"]),
    "pveum role modify": ("PUT", "/access/roles/{roleid}", ["roleid"]),
    "pveum user add": ("POST", "/access/users", ["userid"]),
    "pveum user token add": ("POST", "/access/users/{userid}/token/{tokenid}", ["userid", "tokenid"]),
    "pveum acl modify": ("PUT", "/access/acl", ["path"]),
    "pvesm add": ("POST", "/storage", ["type", "storage"]),
    "pvesm set": ("PUT", "/storage/{storage}", ["storage"]),
}


def translate(line: str) -> tuple[str, str, dict[str, str]]:
    for command, (method, template, names) in COMMANDS.items():
        if line.startswith(f"{command} "):
            words = shlex.split(line.removeprefix(command))
            positional, options = dict(zip(names, words, strict=False)), words[len(names) :]
            parameters = {name: value for name, value in positional.items() if f"{{{name}}}" not in template}
            parameters |= {
                name.removeprefix("--"): value for name, value in zip(options[::2], options[1::2], strict=True)
            }
            return method, template.format(**positional), parameters
    raise PveError(f"command not found: {line}")
