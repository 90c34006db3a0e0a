"""Backups of the appliance, its keys, and its migrations."""

import contextlib
import json
import os
import random
import signal
import sqlite3
import threading
import time

from harness import PASSWORD, actions, address, definition, messages, second_server, until
from runbooks import Runbook


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_is_restored_only_whole_and_only_on_an_empty_appliance(demo):
    invitation = demo.json("user", "invite", "late", "--role=admin")["link"].rpartition("/")[2]
    demo.cli("backup", "create", "--output=whole", stdin=PASSWORD)
    whole, fresh = (demo.folder / "whole").read_bytes(), demo.folder / "fresh"
    assert b"imageFactory" not in whole and b"admin" not in whole and b"SQLite" not in whole
    # As the package leaves it: started once, with no admin.
    with second_server(demo, fresh):
        assert (
            "is using"
            in demo.cli("backup", "restore", "whole", f"--data={fresh}/data", stdin=PASSWORD, status=1).stderr
        )

    before, middle = contents(fresh), len(whole) // 2
    for content, passphrase, refusal in [
        (whole, "another passphrase", "passphrase"),
        (whole[:-1], PASSWORD, "cut off"),
        (whole[:middle], PASSWORD, "cut off"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], PASSWORD, "cut off"),
        (b"name: homelab\n", PASSWORD, "not"),
    ]:
        (demo.folder / "bad").write_bytes(content)
        assert (
            refusal in demo.cli("backup", "restore", "bad", f"--data={fresh}/data", stdin=passphrase, status=1).stderr
        )
        assert {path: data for path, data in contents(fresh).items() if path in before} == before

    demo.cli("backup", "restore", "whole", f"--data={fresh}/data", stdin=PASSWORD)
    assert (
        "it has users"
        in demo.cli("backup", "restore", "whole", f"--data={fresh}/data", stdin=PASSWORD, status=1).stderr
    )
    with second_server(demo, fresh):
        joining = {"invitation": invitation, "password": PASSWORD}
        assert demo.http("POST", "/api/v1/invitation", joining, token=False).status == 403, (
            "it may have been used since"
        )


def test_an_old_backup_shows_what_it_lacks_waits_for_an_admin_and_takes_its_nodes_back(demo):
    then, now, other = definition(workers=1), definition(workers=3), definition(subnet=1, name="other")
    demo.apply(then)
    demo.cli("snapshot", "take", "homelab")
    demo.api("PUT", "/settings/backup", {"every": "1h", "passphrase": PASSWORD})
    demo.cli("backup", "create", "--output=slipway.backup", stdin=PASSWORD)
    demo.apply(now)
    demo.cancel(demo.start_stuck(other))
    demo.by_hand("other-cp-1", "POST", "/status/stop")
    # As a release without marks made it.
    demo.by_hand("homelab-work-3", "PUT", "/config", delete="description")
    machines = {name: (vm["vmid"], vm["boots"]) for name, vm in demo.vms().items()}
    twin, fresh = demo.env["SLIPWAY_URL"], demo.folder / "fresh"
    runbook = Runbook(demo, "The appliance is lost")
    # No systemd runs here, so the test starts the server itself.
    runbook.step(before=f"export SLIPWAY_DATA={fresh}/data; systemctl() {{ :; }}", stdin=PASSWORD)

    with second_server(demo, fresh):
        writes = demo.lab("/report")["writes"]
        assert "slipway backup accept" in demo.apply(now, status=1).stderr
        review = demo.cli("backup", "review").stdout
        assert f"still runs at {twin}" in review and "belong to the cluster other" in review
        assert all(f"(homelab-work-{number}) on " in review for number in (2, 3))
        assert [stray["kind"] for stray in demo.json("cluster", "show", "homelab")["strays"]] == ["lost", "lost"]
        demo.api("POST", "/restoration/acceptance", {"seen": "nothing"}, 409)
        assert demo.lab("/report")["writes"] == writes and demo.json("backup", "list") == []
        runbook.step("--yes")
        until(lambda: demo.json("backup", "list"), "the schedule to run again")

        assert "Slipway has no record of" in messages(demo.plan(other | {"name": "third"}, status=1))
        other["network"]["vip"] = address(9, 1)
        assert "A second other-cp-1 is not made" in messages(demo.plan(other, status=1))
        planned = json.dumps(demo.plan(other | {"name": "third"})["changes"])
        assert address(12, 1) in planned and address(11, 1) not in planned
        destroying = demo.api("POST", "/plans", {"cluster": "homelab", "operation": "destroy"})
        assert messages(destroying, "warning").count("It is not deleted.") == 2

        assert actions(demo.plan(now)) == {"work-2": "adopt", "work-3": "adopt"}
        (demo.folder / "homelab.yaml").write_text(demo.text_of(now))
        runbook.step("--yes")
        runbook.finish()
        demo.assert_settled(now)
        assert demo.json("cluster", "show", "homelab")["strays"] == []
        assert {name: (vm["vmid"], vm["boots"]) for name, vm in demo.vms().items()} == machines
        assert "cluster=homelab node=work-3" in demo.vms()["homelab-work-3"]["config"]["description"]
        demo.apply(definition(workers=2), "--allow-destroy")
        demo.cli("snapshot", "download", "homelab")
        assert demo.json("audit", "verify")["intact"] and "Job 1 succeeded" in demo.cli("job", "logs", 1).stdout
    assert demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1", "homelab-work-2"]
    demo.cli("destroy", "other", "--confirm=other")


def test_backups_are_made_on_a_schedule_and_thinned_out_and_old_jobs_expire(demo, stuck):
    assert "need a passphrase" in demo.api("PUT", "/settings/backup", {"every": "1h"}, 400)["detail"]
    shown = demo.api("PUT", "/settings/backup", {"every": "1h", "keep": 1, "passphrase": PASSWORD})
    [first] = until(lambda: demo.json("backup", "list"), "a backup")
    assert shown["backup"]["passphrase"] is True
    os.utime(demo.folder / "data/backups" / first["name"], (0, time.time() - 3601))

    demo.cancel(stuck)
    demo.cancel(demo.start(definition()))
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.execute("UPDATE jobs SET finished = finished - 3 * 86400000")
    demo.api("PUT", "/settings/general", {"jobRetentionDays": 2})
    until(
        lambda: [job["id"] for job in demo.json("job", "list", "--search=HOMELAB")] == [2], "all but the last job to go"
    )
    until(
        lambda: [backup["name"] != first["name"] for backup in demo.json("backup", "list")] == [True],
        "the next backup alone",
    )


def test_a_key_rotation_survives_being_killed(demo, stuck):
    demo.cancel(stuck)
    key, following = demo.folder / "data.key", demo.folder / "data.key.next"

    def everything():
        assert demo.json("audit", "verify")["intact"] and not following.exists()
        return [demo.cli(*words.split()).stdout for words in ("job logs 1", "revision show homelab", "site check lab")]

    def rotate_until_killed():
        with contextlib.suppress(OSError):
            while demo.http("POST", "/api/v1/key-rotations", {}).status == 200:
                pass

    before, old, dice = everything(), key.read_text(), random.Random(7)
    demo.cli("key", "rotate")
    # The two states that a kill can leave: the new key unused, and the new key not yet in its place.
    new = key.read_text()
    for in_place, beside in ((new, old), (old, new)):
        key.write_text(in_place)
        following.write_text(beside)
        demo.signal_server()
        assert everything() == before and key.read_text() == new != old
    for _ in range(6):
        rotating = threading.Thread(target=rotate_until_killed)
        rotating.start()
        time.sleep(dice.uniform(0.05, 0.3))
        demo.signal_server()
        rotating.join()
        assert everything() == before


def test_a_master_key_with_a_passphrase_waits_for_it_after_each_start(demo):
    demo.cli("key", "rotate", "--passphrase", stdin=PASSWORD)
    assert "has a passphrase" in demo.cli("key", "rotate", status=1).stderr
    os.kill(int((demo.folder / "server.pid").read_text()), signal.SIGTERM)
    until((demo.folder / "data/unlock").exists, "the locked server")
    demo.cli("site", "list", status=1)
    assert "not the master key's passphrase" in demo.cli("unlock", stdin="a guess", status=1).stderr
    demo.cli("unlock", stdin=PASSWORD)
    until(lambda: demo.cli("site", "check", "lab", status=None).returncode == 0, "the unlocked server")
    demo.cli("key", "rotate", "--no-passphrase")
    demo.signal_server()


def test_the_database_is_copied_before_a_migration(demo):
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.executescript(
            "DROP TABLE job_clusters; DROP TABLE autopilots; ALTER TABLE revisions DROP rationale;"
            "DROP TABLE outbox; DROP TABLE ended_clusters; DROP TABLE ipv6_claims; ALTER TABLE jobs DROP author;"
            "ALTER TABLE revisions DROP approver; PRAGMA user_version = 1"
        )
    demo.signal_server()
    with sqlite3.connect(demo.folder / "data/slipway-format-1.db") as copy:
        assert copy.execute("SELECT user_version, name FROM pragma_user_version, sites").fetchall() == [(1, "lab")]
    demo.cli("key", "rotate")
