"""The team's records say who did what, to which cluster, and what went wrong."""

import re
import sqlite3
import time

import pytest
from harness import PASSWORD, machines, until
from receivers import SLACK_PATH, Receivers

WINDOW = {"start": "2099-01-09T02:00:00Z", "length": "2h"}


def ask(demo, token, spec, **approval):
    with demo.using(token):
        plan = demo.api("POST", "/plans", {"definition": demo.text_of(spec)})
        demo.api("POST", f"/plans/{plan['id']}/approval", approval, 202)
    return plan["id"]


def test_a_change_is_found_with_its_author_and_approver_and_a_later_cluster_inherits_nothing(demo):
    spec = machines({"box": {"count": 1}}, approval="all")
    demo.apply(spec)
    ada, bob = (demo.person(name, homelab="operator")[1] for name in ("ada", "bob"))
    late = ask(demo, bob, spec | {"protect": True}, window=WINDOW)
    assert (
        "bob asks for it to start at 2099-01-09T02:00:00Z, in a window of 2h"
        in demo.cli("approval", "show", late).stdout
    )
    spec |= {"approval": "none", "nodes": {"box-1": {"memory": "6GiB"}}}
    overtaking = ask(demo, ada, spec)
    assert f"This overtakes plan {late} by bob" in demo.cli("approval", "approve", overtaking, "--yes").stderr

    assert [(plan["plan"], plan["overtakenBy"], plan["window"]) for plan in demo.json("approval", "list")] == [
        (late, 2, WINDOW)
    ]
    assert "Revision 2 of homelab was saved after" in demo.api("POST", f"/plans/{late}/approval", {}, 409)["detail"]
    revision = demo.json("revision", "list", "homelab")[0]
    assert (revision["author"], revision["approvedBy"]) == ("ada", "admin")
    [job] = demo.json("job", "list", "--search=Memory HOMELAB-BOX-1", "--actor=Ada")
    assert (job["author"], job["actor"], job["matches"]) == ("ada", "admin", ["box-1 restart: memory 4GiB → 6GiB"])
    [entry] = demo.json("audit", "list", "--search=homelab-BOX-1 memory 6GiB", "--target=Homelab")
    assert demo.json("audit", "list", "--search=box-1 approval") == [], "the words are those of one change"
    assert entry["details"]["author"] == "ada" and "cluster update: approval all → none" in entry["details"]["changes"]
    assert demo.json("job", "list", "--search=ubuntu") == [], "a viewer may search, and may not read definitions"

    with demo.using(ada):
        demo.cli("destroy", "homelab", "--confirm=homelab")
    assert demo.json("approval", "list") == [] and len(demo.json("job", "list", "--cluster=homelab")) == 3
    demo.cli("user", "set", "bob", "--grant=homelab=viewer")
    job = demo.start_stuck(spec)
    assert [job["id"] for job in demo.json("job", "list", "--cluster=homelab")] == [job]
    assert [job.get("former") for job in demo.json("job", "list", "--cluster=homelab", "--former")] == [
        None,
        True,
        True,
        True,
    ]
    assert [entry["details"]["job"] for entry in demo.json("audit", "list", "--target=homelab")] == [job]
    with demo.using(ada):
        demo.api("GET", f"/jobs/{job}", status=403)
    with demo.using(bob):
        assert [job["id"] for job in demo.json("job", "list")] == [job]
        demo.api("GET", "/jobs/1", status=403)
    demo.cancel(job)
    demo.cli("destroy", "homelab", "--confirm=homelab")


@pytest.mark.demo("--check-interval=1s")
def test_an_outage_is_told_while_a_job_is_paused_for_another_node(demo):
    with Receivers() as receivers:
        demo.api(
            "PUT",
            "/channels/ops",
            {"kind": "slack", "url": receivers.url + SLACK_PATH, "events": ["cluster.unhealthy"]},
        )
        demo.apply(machines({"box": {"count": 1}}))
        demo.lab("/guests/homelab-box-2", {"unplugged": True})
        job = demo.start(machines({"box": {"count": 2}}))
        demo.waits_for(job, "to answer")
        demo.cli("job", "pause", job)
        demo.by_hand("homelab-box-1", "POST", "/status/stop")
        [told] = until(lambda: receivers.taken.get("slack"), "the notification")
    # A check may fall between the machine's last answer and Proxmox's word.
    assert re.fullmatch("homelab: it is not healthy\nbox-1 is (stopped|not ready).", told["text"])
    demo.cli("cluster", "show", "homelab")
    cluster = demo.json("cluster", "list")[0]
    assert (cluster["health"], cluster["outage"], cluster["job"]["state"]) == (
        "degraded",
        "box-1 is stopped.",
        "paused",
    )
    demo.cancel(job)
    demo.cli("destroy", "homelab", "--confirm=homelab")


def test_the_last_cluster_in_pools_that_slipway_made_removes_them(demo):
    demo.admin("POST", "/pools", poolid="theirs")
    for subnet, (name, pool) in enumerate({"one": "theirs/k8s/one", "two": "theirs/k8s/two"}.items()):
        demo.apply(machines({"box": {"count": 1, "proxmoxPool": pool}}, name=name, subnet=subnet))
    for name, left in {"one": ["theirs", "theirs/k8s", "theirs/k8s/two"], "two": ["theirs"]}.items():
        demo.cli("destroy", name, f"--confirm={name}")
        assert sorted(pool["poolid"] for pool in demo.admin("GET", "/pools")) == left


def test_a_reset_ends_a_persons_tokens(demo):
    token = demo.person("ada", "viewer")[1]
    demo.cli("user", "reset", "ada")
    with demo.using(token):
        demo.api("GET", "/clusters", status=401)
    demo.cli("reset-admin", "admin", stdin=PASSWORD)
    demo.api("GET", "/clusters", status=401)


def test_the_migration_parts_a_cluster_from_the_history_of_an_earlier_one_of_its_name(demo):
    spec = machines({"box": {"count": 1}})
    for name in ("gone", "homelab"):
        demo.cancel(demo.start_stuck(spec | {"name": name}))
        demo.cli("destroy", name, f"--confirm={name}")
    time.sleep(1)  # Times are stored in whole seconds.
    demo.cancel(demo.start_stuck(spec))
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.executescript(
            "DROP TABLE ended_clusters; ALTER TABLE jobs DROP author; ALTER TABLE revisions DROP approver;"
            "DROP TABLE ipv6_claims; DROP TABLE job_clusters; DROP TABLE autopilots;"
            "ALTER TABLE revisions DROP rationale; PRAGMA user_version = 2"
        )
    demo.signal_server()
    assert [job["id"] for job in demo.json("job", "list") if not job.get("former")] == [5]
    assert {entry["details"]["job"] for entry in demo.json("audit", "list", "--target=homelab")} == {5}
    assert demo.json("job", "list")[0]["author"] == "admin"
    demo.cli("destroy", "homelab", "--confirm=homelab")


def test_a_backup_that_did_not_reach_s3_says_so(demo):
    demo.cli("secret", "set", "s3", stdin="key")
    s3 = {"endpoint": "http://127.0.0.1:1", "bucket": "b", "accessKey": "a", "secretKey": "s3"}
    demo.api("PUT", "/settings/backup", {"passphrase": PASSWORD, "s3": s3})
    demo.cli("backup", "create", status=1)
    [backup] = demo.json("backup", "list")
    assert backup["copy"] == "failed" and "127.0.0.1" in backup["copyError"]
    assert "slipway_backup_copy_failed 1" in demo.http("GET", "/api/v1/metrics").text


def test_changing_a_site_keeps_what_is_not_named(demo):
    site = demo.api("GET", "/sites/lab")
    endpoint = site["endpoints"][0]
    address = [f"--url={endpoint['url']}", f"--fingerprint={endpoint['fingerprint']}"]
    demo.cli("site", "add", "lab", "--replace", *address, "--charts=none")
    del site["mirrors"]["charts"]
    kept = demo.api("PUT", "/sites/lab", {key: site[key] for key in ("name", "endpoints", "tokenId")})
    assert kept["mirrors"] == site["mirrors"] != {}


@pytest.mark.shares_lab
def test_the_command_line_speaks_of_its_own_options_and_takes_its_own_time_zone(demo):
    assert "--days must be from 1 to 3650" in demo.cli("token", "create", "ci", "--days=9999", status=1).stderr
    assert "--role must be viewer" in demo.cli("user", "invite", "ada", "--role=boss", status=1).stderr
    assert (
        '"105-100" is neither'
        in demo.cli("adopt", "x", "--site=lab", "--talosconfig=-", "--vmid=105-100", status=1).stderr
    )
    # In UTC, that is still to come.
    demo.env["TZ"] = "EAST-12"
    assert demo.json("audit", "list", "--since", time.strftime("%F %R", time.gmtime(time.time() + 6 * 3600)))
