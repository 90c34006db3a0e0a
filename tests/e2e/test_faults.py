"""What can go wrong around the server: each gets a clear message, and nothing is lost."""

import json
import re
import signal
import socket
import sqlite3
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import BINARY, PASSWORD, definition, messages, serve, until

CAUSES = {
    "error": "Proxmox answered 596: Connection timed out",
    "drop": "Proxmox cannot be reached at",
    "lose": "Proxmox cannot be reached at",
    "garbage": "answered with something that is not Proxmox's JSON",
    "hang": "Proxmox left 3 requests unanswered",
}


def pytest_generate_tests(metafunc):
    if "effects" in metafunc.fixturenames:
        # Each hang takes Slipway's whole timeout of 40 s.
        everything = metafunc.config.getoption("everything")
        metafunc.parametrize(
            "effects", ["error", "drop", "lose", "garbage", "hang"] if everything else ["error drop lose garbage"]
        )


def test_each_proxmox_request_of_a_create_an_upgrade_and_a_destroy_fails_in_turn(demo, effects):
    demo.patience = 7200
    spec = definition(timeouts=dict.fromkeys(("boot", "ready", "drain", "shutdown"), "1h"))
    spec["os"]["version"] = "1.11.1"

    def finish(*argv):
        """A plan that meets a fault is refused with that fault as its reason. The one job that starts succeeds."""
        demo.lab("/faults", [{"match": "", "effect": effects, "each": True}])
        jobs, writes, struck = demo.api("GET", "/jobs"), demo.lab("/report")["writes"], 0
        while (result := demo.cli(*argv, stdin=demo.text_of(spec), status=None)).returncode:
            said = result.stdout + result.stderr
            before, struck = struck, demo.lab("/state")["struck"]
            assert struck > before and any(CAUSES[effect] in said for effect in effects.split()), said
            assert demo.api("GET", "/jobs") == jobs and demo.lab("/report")["writes"] == writes, said
        assert [job["state"] for job in demo.api("GET", "/jobs")] == ["succeeded"] * (len(jobs) + 1)
        assert demo.lab("/state")["struck"] > struck > 0

    finish("apply", "-f", "-", "--yes")
    assert demo.ready_nodes() == ["homelab-cp-1"] and len(demo.volumes("images", "iso")) == 1
    spec["os"]["version"] = "1.12.6"
    finish("apply", "-f", "-", "--yes")
    assert demo.vms()["homelab-cp-1"]["image"]["version"] == "1.12.6"
    finish("destroy", "homelab", "--confirm=homelab")
    tasks = [task["type"] for task in demo.lab("/state")["tasks"]]
    assert demo.vms() == {} and demo.volumes("images", "iso") == [] and tasks.count("qmcreate") == 1


def test_a_full_disk_refuses_changes_and_holds_a_job_until_there_is_room(demo):
    demo.cli("backup", "create", "--output=whole", stdin=PASSWORD)
    small = demo.folder / "small"
    small.mkdir()
    script = f"mount -t tmpfs -o size=24m none {small} && echo {PASSWORD} | $0 backup restore whole --data={small}/data >&2 && exec $0 serve --json --data={small}/data --listen=127.0.0.1:0"
    with (demo.folder / "small.log").open("w") as log:
        server = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, BINARY],
            cwd=demo.folder,
            env=demo.env,
            stdout=subprocess.PIPE,
            stderr=log,
        )
    try:
        with demo.using(url=json.loads(server.stdout.readline())["url"]):
            demo.cli("backup", "accept", "--yes")
            job, filler = demo.start_stuck(definition()), Path(f"/proc/{server.pid}/root{small}/filler")
            with pytest.raises(OSError, match="No space"):
                filler.write_bytes(bytes(24 << 20))
            # The write-ahead log has room of its own to use up first.
            refusal = until(
                lambda: demo.cli("secret", "set", "large", stdin="x" * 200_000, status=None).stderr, "a refusal"
            )
            assert "disk is full" in refusal and "free some space" in refusal
            until(lambda: demo.http("POST", "/api/v1/tokens", {"name": "small"}).status == 500, "the last room to go")
            demo.lab("/guests/homelab-cp-1", {"unplugged": False})
            until(lambda: "waits for the store" in (demo.folder / "small.log").read_text(), "the job to notice")
            assert demo.json("job", "show", job)["state"] == "running"
            filler.unlink()
            demo.cli("job", "wait", job)
            assert demo.ready_nodes() == ["homelab-cp-1"] and demo.json("audit", "verify")["intact"]
    finally:
        server.terminate()
        assert server.wait(60) == 0, (demo.folder / "small.log").read_text()


@pytest.mark.shares_lab
def test_a_damaged_database_is_named_and_left_as_it_is(demo):
    copy = demo.folder / "copy"
    (copy / "data").mkdir(parents=True)
    (copy / "data.key").write_bytes((demo.folder / "data.key").read_bytes())
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.execute("VACUUM INTO ?", [str(copy / "whole")])
    whole = (copy / "whole").read_bytes()
    for damaged in (b"not a database" * 100, whole[: len(whole) // 2], whole[:4096] + bytes(len(whole) - 4096)):
        (copy / "data/slipway.db").write_bytes(damaged)
        said = serve(copy).communicate(timeout=60)[1]
        assert "damaged" in said and "backup restore" in said and (copy / "data/slipway.db").read_bytes() == damaged


def test_missing_tools_a_wrong_clock_and_a_proxmox_in_trouble_are_named_and_a_job_outlasts_them(demo, stuck):
    def restart_with(**env):
        (demo.folder / "server-env.json").write_text(json.dumps(env))
        demo.signal_server(signal.SIGTERM)

    other = definition(subnet=1, name="other")
    bare = demo.folder / "bare"
    bare.mkdir()
    (bare / "setpriv").symlink_to("/usr/bin/setpriv")
    restart_with(PATH=str(bare))
    assert "talosctl is not installed" in messages(demo.plan(other, status=1))

    offset = demo.folder / "offset"
    offset.write_text("+0")
    faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    restart_with(
        LD_PRELOAD=str(faketime),
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
        ASAN_OPTIONS=f"{demo.env['ASAN_OPTIONS']}:verify_asan_link_order=0",
    )
    for jump in ("+3h", "-3h"):
        offset.write_text(jump)
        assert "are 180 minutes apart" in messages(demo.json("site", "check", "lab"), "warning")
        assert demo.json("job", "show", stuck)["state"] == "running"
    restart_with()

    for host in ("pve2", "pve3"):
        demo.lab(f"/hosts/{host}", {"online": False})
    assert "has no quorum" in messages(demo.plan(other, status=1))
    demo.lab("/hosts/pve2", {"online": True})
    changed = {"endpoints": demo.lab("/hosts/pve1", {"newCertificate": True})["endpoints"]}
    changed["endpoints"] = demo.lab("/hosts/pve2", {"newCertificate": True})["endpoints"]
    assert "not the confirmed" in messages(demo.plan(other, status=1))
    demo.lab("/hosts/pve3", {"online": True})
    site = {"name": "lab", "tokenId": "slipway@pve!slipway", "mirrors": demo.details["mirrors"], **changed}
    demo.api("PUT", "/sites/lab", site)

    demo.admin("DELETE", "/access/users/slipway@pve/token/slipway")
    assert "does not accept the token" in messages(demo.plan(other, status=1))
    assert demo.nodes()["cp-1"]["state"] == "unknown"
    demo.api(
        "PUT",
        "/sites/lab",
        site
        | {
            "tokenSecret": demo.lab("/shell", {"command": "pveum user token add slipway@pve slipway --privsep 0"})[
                "value"
            ]
        },
    )
    assert demo.nodes()["cp-1"]["state"] == "starting" and demo.json("audit", "verify")["intact"]


@pytest.mark.shares_lab
def test_slow_and_half_open_clients_hold_up_nobody_and_half_a_request_does_nothing(demo):
    place = urlsplit(demo.env["SLIPWAY_URL"])

    def connect(text=None):
        connection = socket.create_connection((place.hostname, place.port), timeout=90)
        if text is not None:
            connection = demo.trust.wrap_socket(connection, server_hostname=place.hostname)
            connection.sendall(text.encode())
        return connection

    head = f"POST /api/v1/key-rotations HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {demo.env['SLIPWAY_TOKEN']}\r\nContent-Type: application/json\r\n"
    key = (demo.folder / "data.key").read_text()
    silent = [connect(text) for text in (None, "", "GET /api/v1/clus") for _ in range(40)]
    halves = [connect(f"{head}Content-Length: 40\r\n\r\n"), connect(f"{head}Transfer-Encoding: chunked\r\n\r\n")]
    connect(f"{head}Content-Length: 40\r\n\r\n").close()
    assert demo.api("GET", "/clusters") == []
    for connection in halves:
        assert re.match(rb"HTTP/1.1 408.*did not arrive whole", connection.recv(9999), re.S)
    for connection in silent:
        while connection.recv(9999):
            pass
    assert (demo.folder / "data.key").read_text() == key
