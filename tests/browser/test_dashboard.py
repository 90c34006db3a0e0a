import json
import os
import shutil
from pathlib import Path

import pytest
from harness import example


@pytest.mark.demo("--first-run")
def test_a_new_user_gets_from_the_printed_code_to_a_running_cluster(demo):
    shots = os.environ.get("SLIPWAY_SCREENSHOTS")
    given = demo.details | {
        "definition": example(),
        "chromium": shutil.which("chromium"),
        "screenshots": shots,
        "folder": str(demo.folder),
    }
    demo.run("node", Path(__file__).with_name("journey.mjs"), stdin=json.dumps(given))

    assert len(demo.ready_nodes()) == 5
    for name, vm in demo.vms().items():
        config = next(
            line
            for line in vm["machineConfig"].splitlines()
            if "127.10." in line and line.endswith("/24") and ".0/24" not in line
        )
        address = config.split()[-1].removesuffix("/24")
        assert (
            "v1.12.6"
            in demo.run("talosctl", "--talosconfig=homelab.talosconfig", "-n", address, "version").stdout.partition(
                "Server:"
            )[2]
        ), name
