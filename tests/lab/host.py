"""Stands in for a Proxmox host's commands: host.py pct|qm|pveum|pvesm|pvesh|ha-manager ARGUMENTS.

Access and storage commands go to the lab. The appliance is a record in the current folder, and what is run in it is the
local slipway. Options are checked against the API description that LAB_PVE_SCHEMA names.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from .pve.shell import parse


def execute(record: Path, argv: list[str]) -> int:
    if not record.exists() or not json.loads(record.read_text())["running"]:
        sys.exit(f"{record.stem} is not running")
    command = argv[argv.index("--") + 1 :]
    command += ["--welcome-file=welcome"] if command[1] == "welcome" else []
    if argv[0] == "pct":
        return subprocess.call(command)
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        stdin=None if "--pass-stdin" in argv else subprocess.DEVNULL,
        check=False,
    )
    print(
        json.dumps(
            {"exited": 1, "exitcode": result.returncode, "out-data": result.stdout, "err-data": result.stderr}, indent=3
        )
    )
    return 0


def check_template(path: str) -> None:
    """PVE::LXC::Setup::Debian, as in the oldest supported pve-container: before 5.3.1 and 6.0.10, 13.1 is above 13."""
    text = subprocess.check_output(["bsdtar", "-xOf", path, "./etc/debian_version"], text=True)
    version = re.match(r"\d+(\.\d+)?", text)
    if not version or not 4 <= float(version[0]) <= 13:
        sys.exit(f"unsupported debian version '{text.strip()}'")


def change_guest(line: str) -> None:
    # It imports asyncio, which takes a while, and most commands do without it.
    from .pve.schema import Schema

    method, template, values = parse(line)
    if (schema := os.environ.get("LAB_PVE_SCHEMA")) and (
        found := Schema(schema).check_request(f"{method} {template}", values | {"node": "pve1"})
    ):
        sys.exit(f"400 Parameter verification failed: {found}")
    record, verb = Path(f"guest-{values['vmid']}.json"), line.split()[1]
    if record.exists() == (verb == "create"):
        sys.exit(f"guest {values['vmid']} {'already exists' if verb == 'create' else 'does not exist'}")
    if "ostemplate" in values:
        check_template(values["ostemplate"])
    guest = json.loads(record.read_text()) if record.exists() else values | {"running": False}
    if verb == "destroy" and guest["running"]:
        sys.exit("it is running - destroy failed")
    record.write_text(json.dumps(guest | {"running": {"start": True, "stop": False}.get(verb, guest["running"])}))
    if verb == "destroy":
        record.unlink()


def add_to_ha(line: str) -> None:
    values = parse(line)[2]
    kind, _, vmid = values["sid"].partition(":")
    record = Path(f"guest-{vmid}.json")
    if not record.exists() or kind != ("ct" if "ostemplate" in record.read_text() else "vm"):
        sys.exit(f"unable to find configuration file for {values['sid']}")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"ha": values["state"]}))


def main(argv: list[str]) -> int:
    line = shlex.join(argv)
    with Path("commands").open("a") as log:
        print(line, file=log)
    if line.startswith(os.environ.get("LAB_FAILING_COMMAND", "-")):
        sys.exit("it failed, as the test asked")
    if line.startswith(("pct exec ", "qm guest exec ")):
        return execute(Path(f"guest-{argv[argv.index('exec') + 1]}.json"), argv)
    if argv[0] in ("pct", "qm", "ha-manager"):
        (add_to_ha if argv[0] == "ha-manager" else change_guest)(line)
        return 0
    try:
        with urllib.request.urlopen(
            f"{os.environ['LAB_URL']}/shell", json.dumps({"command": line}).encode()
        ) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        sys.exit(error.read().decode())
    if answer:
        print(answer if isinstance(answer, str) else json.dumps(answer, separators=(",", ":")))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
