import base64
import csv
import hmac
import http.client
import io
import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from harness import PASSWORD, cookie_of, definition, messages, until

RANKS = ["none", "viewer", "planner", "operator", "admin"]
# Written out, so that a route that is opened to more people by mistake fails here too.
FOR_STRANGERS = "getOpenApi getInstance getSession createFirstAdmin signIn acceptInvitation beginOidc finishOidc"
FOR_STRANGERS += " awaitTerminalToken"
FOR_VIEWERS = """listSites getSite checkSite getSchema validate listApprovals listClusters getCluster issueKubeconfig getVersions
listCertificates listSnapshots getInventory getSsh listRevisions listJobs getJob streamJobEvents showMetrics getUsage getNode
getLimits listHosts getAutopilot"""
FOR_PLANNERS = "createPlan findPlan getPlan getRevision getOffers suggestAddresses"
FOR_OPERATORS = """approvePlan rejectPlan getApplication unschedule pauseJob resumeJob cancelJob retryJob getNodeLog
switchAutopilot"""


def sign_in(demo, name, password=PASSWORD, headers=None, **more):
    return demo.http("POST", "/api/v1/session", {"username": name, "password": password, **more}, headers, token=False)


def test_every_route_admits_exactly_the_roles_that_it_should(demo, stuck):
    job = stuck
    demo.cancel(job)
    people = {f"global-{role}": (role, None) for role in RANKS[1:]}
    people |= {f"own-{role}": (None, role) for role in RANKS[1:]} | {"neighbour": (None, None)}
    tokens = {
        name: demo.person(name, role, **({"homelab": own} if own else {} if role else {"other": "operator"}))[1]
        for name, (role, own) in people.items()
    }
    limits = {"narrow": {"role": "viewer"}, "scoped": {"role": "operator", "clusters": ["other"]}}
    tokens |= {
        name: demo.api("POST", "/tokens", {"name": name, **limit}, 201)["token"] for name, limit in limits.items()
    }
    people |= {"narrow": ("viewer", None), "scoped": (None, None)}

    operations = [
        (method.upper(), path, operation)
        for path, methods in demo.api("GET", "/openapi.json")["paths"].items()
        for method, operation in methods.items()
    ]
    assert len(operations) > 80
    for method, template, operation in operations:
        name, reach = operation["operationId"], operation["x-reach"]
        groups = {"none": FOR_STRANGERS, "viewer": FOR_VIEWERS, "planner": FOR_PLANNERS, "operator": FOR_OPERATORS}
        needed = next(
            (role for role, names in groups.items() if name in names.split()), "viewer" if reach == "self" else "admin"
        )
        assert operation["x-role"] == needed, name
        if needed == "none":
            continue
        assert (
            demo.http(method, template.format(name="homelab", id=1, kind="x", node="x", host="x"), token=False).status
            == 401
        ), name
        for who, (everywhere, own) in people.items():
            if reach == "plan" and (name == "rejectPlan" or who == "global-viewer"):
                plan = demo.api("POST", "/plans", {"cluster": "homelab"})["id"]
            number = plan if reach == "plan" else job if reach == "job" else 999
            elsewhere = "operator" if who in ("neighbour", "scoped") else None
            held = [
                everywhere,
                *{"everywhere": [], "any": [own, elsewhere], "self": [own, elsewhere]}.get(reach, [own]),
            ]
            allowed = max(RANKS.index(role or "none") for role in held) >= RANKS.index(needed)
            if reach == "self" and who in limits and method != "GET":
                allowed = False
            # These would really do it, and other tests do.
            if allowed and name in ("signOut", "retryJob"):
                continue
            path = template.format(name="homelab", id=number, kind="x", node="x", host="x")
            # A body that is no JSON gets as far as the role check and no further.
            answer = demo.http(
                method, path, b"{" if "requestBody" in operation else None, {"Authorization": f"Bearer {tokens[who]}"}
            )
            assert (answer.status not in (401, 403)) == allowed, (
                f"{who}: {method} {path}: {answer.status} {answer.text}"
            )

    # Routes that span clusters show and allow only one's own.
    for who in ("neighbour", "scoped"):
        with demo.using(tokens[who]):
            assert (
                demo.json("cluster", "list")
                == demo.json("job", "list")
                == demo.json("site", "list")[0]["clusters"]
                == []
            )
            assert "homelab" not in demo.http("GET", "/api/v1/metrics").text
            for body in (
                {"cluster": "homelab"},
                {"definition": demo.text_of(definition())},
                {"cluster": "other", "definition": demo.text_of(definition())},
            ):
                demo.api("POST", "/plans", body, 403)
    refusals = demo.json("audit", "list", "--actor=neighbour", "--outcome=refused", "--target=homelab")
    assert {"cluster.export", "job.cancel", "plan.approve"} <= {entry["action"] for entry in refusals}


def test_revoking_a_person_ends_their_streams_and_the_last_admin_stays(demo, stuck):
    job = stuck
    streams = {}
    for name in ("disabled", "removed", "demoted", "ousted"):
        browser, token = demo.person(name, "viewer")
        connection = http.client.HTTPSConnection(
            urlsplit(demo.env["SLIPWAY_URL"]).netloc, context=demo.trust, timeout=60
        )
        connection.request(
            "GET",
            f"/api/v1/jobs/{job}/events",
            headers=browser if name == "ousted" else {"Authorization": f"Bearer {token}"},
        )
        streams[name] = connection.getresponse()
        assert streams[name].status == 200
    demo.cli("user", "set", "disabled", "--disable")
    demo.cli("user", "remove", "removed")
    demo.cli("user", "set", "demoted", "--role=none", "--grant=other=admin")
    demo.cli(
        "session",
        "revoke",
        "--all",
        next(row["id"] for row in demo.json("session", "list", "--all") if row["user"] == "ousted"),
    )
    assert not any(b"event: end" in stream.read() for stream in streams.values())
    assert demo.json("job", "show", job)["state"] == "running"
    assert "is disabled" in sign_in(demo, "disabled").json["detail"]
    for change in (
        ["set", "admin", "--disable"],
        ["set", "admin", "--role=operator"],
        ["remove", "admin"],
        ["reset", "admin"],
    ):
        assert "would leave no admin" in demo.cli("user", *change, status=1).stderr


def totp(secret, steps=0):
    digest = hmac.digest(base64.b32decode(secret), (int(time.time()) // 30 + steps).to_bytes(8), "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


def test_invitations_and_codes_work_once_and_the_console_lets_an_admin_back_in(demo):
    acceptance = {
        "invitation": demo.json("user", "invite", "ada", "--role=operator")["link"].rpartition("/")[2],
        "password": PASSWORD,
    }
    assert sign_in(demo, "ada", "").status == 401
    joined = demo.http("POST", "/api/v1/invitation", acceptance, token=False)
    assert (
        joined.json["role"] == "operator"
        and demo.http("POST", "/api/v1/invitation", acceptance, token=False).status == 403
    )
    browser = cookie_of(joined) | {"X-CSRF-Token": joined.json["csrfToken"]}

    def own(path, **body):
        return demo.http("POST", f"/api/v1{path}", body, browser, token=False)

    assert own("/totp", password="wrong").status == 403
    secret = own("/totp", password=PASSWORD).json["secret"]
    assert own("/totp/confirmation", code=totp(secret, 5)).status == 400
    recovery = own("/totp/confirmation", code=totp(secret)).json["recoveryCodes"]
    assert sign_in(demo, "ada").json["code"] == "code-required"
    for code in (totp(secret, 1), recovery[0].upper()):
        assert [sign_in(demo, "ada", code=code).status for _ in range(2)] == [200, 401]

    stored = b"".join(path.read_bytes() for path in (demo.folder / "data").glob("slipway.db*"))
    trail = demo.cli("audit", "export").stdout
    for text in (secret, recovery[1], PASSWORD, acceptance["invitation"], demo.env["SLIPWAY_TOKEN"]):
        assert text.encode() not in stored and text not in trail
    demo.cli("reset-admin", "ada", stdin="another long password\n")
    assert (
        sign_in(demo, "ada", "another long password").json["role"] == "admin"
        and own("/totp", password=PASSWORD).status == 401
    )
    assert (
        demo.json("audit", "list", "--action=user.reset")[0]["actor"] == "console"
        and demo.json("audit", "verify")["intact"]
    )


@pytest.mark.demo("--serve=--trusted-proxy=127.0.0.1")
def test_guessing_blocks_the_guesser_alone_behind_a_trusted_proxy(demo):
    def attempt(password, hops):
        return sign_in(demo, "admin", password, {"X-Forwarded-For": hops}).status

    # What the client itself put first does not count.
    assert [attempt("guess", f"198.51.100.{n}, 192.0.2.7") for n in range(11)] == [401] * 10 + [429]
    assert (
        attempt(demo.details["password"], "192.0.2.7") == 429 and attempt(demo.details["password"], "192.0.2.8") == 200
    )
    entries = demo.json("audit", "list", "--action=session")
    assert {(entry["outcome"], entry["details"]["from"]) for entry in entries} == {
        ("refused", "192.0.2.7"),
        ("ok", "192.0.2.8"),
    }
    invitation = demo.http("POST", "/api/v1/users", {"name": "ada"}, {"X-Forwarded-Host": "slipway.example.com"})
    assert invitation.json["link"].startswith("https://slipway.example.com/join#")


def test_a_second_person_approves_and_no_plan_lifts_that_rule_for_itself(demo):
    spec = definition(approval="destructive")
    demo.cancel(demo.start_stuck(spec))
    _, ada = demo.person("ada", homelab="operator")
    demo.cli("secret", "set", "git", stdin="hunter2")
    with demo.using(ada):
        borrowing = spec | {"addons": {"argocd": {"repository": "https://git.example.com/a.git", "password": "git"}}}
        borrowing["manifests"] = {"near": {"url": "http://127.0.0.1:1/near.yaml"}}
        refused = demo.apply(borrowing, status=1)
        assert "Only an admin can approve it" in refused.stdout
        for told in (refused.stdout, refused.stderr):
            assert "stored secret git" in told and "127.0.0.1:1" in told
        demo.apply(spec | {"approval": "none"}, status=1)
        lifting = demo.json("approval", "list")[0]["plan"]
        assert "waits for another person" in demo.cli("approval", "approve", lifting, "--yes", status=1).stderr
        demo.cli("approval", "reject", lifting)
        demo.cancel(demo.start(spec))
        demo.cli("destroy", "homelab", "--confirm=homelab", status=1)
    assert len(demo.vms()) == 1
    [waiting] = demo.json("approval", "list")
    assert waiting["by"] == "ada" and "cp-1" in demo.cli("approval", "show", waiting["plan"]).stdout
    demo.cli("approval", "approve", waiting["plan"], "--confirm=homelab")
    entry = demo.json("audit", "list", "--action=plan.approve", "--outcome=ok")[0]
    assert (
        demo.vms() == {}
        and (entry["actor"], entry["details"]["askedBy"]) == ("admin", "ada")
        and demo.json("approval", "list") == []
    )


def test_what_changes_while_an_approval_is_under_way_still_stops_its_job(demo):
    ada = {"Authorization": f"Bearer {demo.person('ada', homelab='operator')[1]}"}
    for meanwhile, status in [
        (lambda plan: demo.api("DELETE", f"/plans/{plan}", status=204), 404),
        (lambda _: demo.cli("limits", "set", "homelab", "--cores=100"), 409),
        (lambda _: demo.cli("user", "set", "ada", "--grant=homelab=viewer"), 403),
    ]:
        plan = demo.api("POST", "/plans", {"definition": demo.text_of(definition())})["id"]
        demo.lab("/faults", [{"match": "GET /access/permissions", "effect": "hold"}])
        with ThreadPoolExecutor() as pool:
            approval = pool.submit(demo.http, "POST", f"/api/v1/plans/{plan}/approval", {}, ada)
            until(lambda: demo.lab("/state")["held"], "the approval to ask Proxmox")
            meanwhile(plan)
            demo.lab("/faults", [])
            assert approval.result().status == status, approval.result().text
    assert demo.api("GET", "/jobs") == [] and demo.api("GET", "/clusters") == []


def test_a_team_plans_within_the_limits_that_an_admin_sets(demo):
    _, ada = demo.person("ada", homelab="admin")
    demo.cli("limits", "set", "homelab", "--bridges=vmbr0", "--vlans=none,20", "--storages=ceph", "--memory=6 GB")
    assert "not a size" in demo.cli("limits", "set", "homelab", "--disk=plenty", status=1).stderr
    with demo.using(ada):
        limits = {"bridges": ["vmbr0"], "vlans": [0, 20], "storages": ["ceph"], "memory": "6GiB"}
        assert demo.json("limits", "show", "homelab") == limits
        refused = messages(demo.plan(definition(workers=1), status=1))
        assert "may not use the storage local-lvm" in refused and "quota is 6GiB of memory" in refused
        demo.plan(definition(defaults={"storage": "ceph"}))
        demo.cli("limits", "remove", "homelab", status=1)
    demo.cli("limits", "set", "homelab", "--storages=any")
    assert "local-lvm" not in messages(demo.plan(definition(workers=1), status=1))
    demo.cli("limits", "remove", "homelab")
    demo.plan(definition(workers=1))
    assert [entry["outcome"] for entry in demo.json("audit", "list", "--action=limits.remove")] == ["ok", "refused"]


def test_refusals_that_repeat_are_counted_and_not_listed(demo):
    _, eve = demo.person("eve", "viewer")
    with demo.using(eve):
        for name in ["same"] * 30 + [f"other-{number}" for number in range(150)]:
            demo.api("DELETE", f"/secrets/{name}", status=403)
    entries = [json.loads(line) for line in demo.cli("audit", "export", "--actor=eve").stdout.splitlines()]
    refusals = [entry for entry in entries if entry["outcome"] == "refused"]
    assert sum(entry["details"].get("repeats", 1) for entry in refusals) == 180 and len(refusals) < 110
    assert 2 <= [entry["target"] for entry in refusals].count("same") <= 3


def test_changing_removing_or_reordering_audit_entries_shows(demo):
    assert demo.json("audit", "verify") == {"intact": True, "entries": len(demo.json("audit", "list")), "problem": None}
    database = sqlite3.connect(demo.folder / "data/slipway.db", isolation_level=None)
    database.execute("CREATE TEMP TABLE original AS SELECT * FROM audit")
    for harm, verdict in {
        "UPDATE audit SET actor = 'eve' WHERE id = 2": "Entry 2 was changed",
        "UPDATE audit SET at = at - 1 WHERE id = 3": "Entry 3 was changed",
        "DELETE FROM audit WHERE id = 2": "Entry 2 was removed",
        "DELETE FROM audit WHERE id = (SELECT max(id) FROM audit)": "was removed",
        "UPDATE audit SET id = -id WHERE id IN (3, 4); UPDATE audit SET id = 7 + id WHERE id < 0": "Entry 3 was changed",
        "UPDATE audit SET details = (SELECT details FROM audit WHERE id = 3) WHERE id = 4": "Entry 4 was changed",
    }.items():
        database.executescript(harm)
        assert verdict in demo.cli("audit", "verify", status=1).stdout, harm
        database.executescript("DELETE FROM audit; INSERT INTO audit SELECT * FROM original")
        demo.cli("audit", "verify")


def test_the_audit_trail_exports_whole_and_safe_for_a_spreadsheet(demo):
    name = '=HYPERLINK("x","y"),ü'
    demo.api("POST", "/tokens", {"name": name}, 201)
    demo.http(
        "POST", "/api/v1/session", {"username": "=1+1", "password": "x"}, {"X-Forwarded-For": "192.0.2.7"}, token=False
    )
    for number in range(110):
        demo.api("PUT", "/settings/general", {"jobRetentionDays": 1 + number})
    entries = [json.loads(line) for line in demo.cli("audit", "export").stdout.splitlines()]
    assert [entry["id"] for entry in entries] == list(range(len(entries), 0, -1)) and len(entries) > 110
    assert {entry["details"]["from"] for entry in entries} == {"127.0.0.1"}
    rows = list(csv.DictReader(io.StringIO(demo.cli("audit", "export", "--format=csv").stdout.removeprefix("\ufeff"))))
    assert len(rows) == len(entries) + 1 and not any(
        re.match(r"\s*[=+@-].", cell) for row in rows for cell in row.values()
    )
    assert [
        entry["details"]["name"] for entry in demo.json("audit", "list", "--search=hyperlink", "--action=token")
    ] == [name]
    assert demo.json("audit", "list", "--until=2020-01-01T00:00Z") == []


def test_personal_kubeconfigs_follow_the_role_and_a_viewer_sees_no_secret(demo):
    demo.cli("secret", "set", "key", stdin="stored-s3cret")
    patch = {"machine": {"env": {"TOKEN": "inline-s3cret"}}}
    spec = definition()
    spec["defaults"]["patches"] = [patch]
    spec["charts"] = {
        "web": {
            "repository": demo.details["mirrors"]["charts"],
            "chart": "web",
            "version": "1.0.0",
            "values": {"a": {"$secret": "key"}, "b": "inline-s3cret"},
        }
    }
    demo.apply(spec)
    patch["machine"]["env"]["TOKEN"] = spec["charts"]["web"]["values"]["b"] = "changed-s3cret"
    demo.apply(spec)

    tokens = {role: demo.person(f"an-{role}", homelab=role)[1] for role in RANKS[1:]}
    for role, rights in {
        "viewer": "yes yes no no no",
        "operator": "yes yes yes yes no",
        "admin": "yes yes yes yes yes",
    }.items():
        with demo.using(tokens[role]):
            (demo.folder / f"{role}.kubeconfig").write_text(demo.cli("kubeconfig", "homelab", "--personal").stdout)
            demo.cli("kubeconfig", "homelab", status=int(role != "admin"))
        asked = ["list pods", "list nodes", "get secrets", "create deployments", "create clusterrolebindings"]
        assert (
            " ".join(demo.kubectl("auth", "can-i", *what.split(), name=role, status=None).strip() for what in asked)
            == rights
        )
        assert re.search(f"Username +an-{role}", demo.kubectl("auth", "whoami", name=role))

    with demo.using(tokens["viewer"]):
        paths = [path for path, methods in demo.api("GET", "/openapi.json")["paths"].items() if "get" in methods]
        seen = "".join(
            demo.http("GET", path.format(name=name, id=job, kind="kubeconfig", node="cp-1")).text
            for path in paths
            for name, job in (("homelab", 1), ("homelab", 2), ("lab", 1))
        )
    assert "Install web" in seen
    assert re.findall(f".{{40}}(?:s3cret|PRIVATE KEY|{demo.details['siteSecret']})", seen) == []
