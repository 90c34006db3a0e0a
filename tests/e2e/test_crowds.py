"""No person, client or outside system takes what the others need."""

import pytest
from crowds import Site, half_sent, is_open, pollers, send_and_drop, silent_connections
from harness import address, definition, until

CLUSTER = "/clusters/homelab"


@pytest.mark.shares_lab
def test_connections_that_only_wait_keep_out_nobody_who_shares_their_address(demo):
    with pollers(demo, 192):
        assert demo.api("GET", "/clusters") == []
    with silent_connections(demo, 400) as connections:
        assert demo.api("GET", "/clusters") == []
        # It did not have to wait until their time ran out.
        assert sum(map(is_open, connections)) > 100


def test_people_who_send_slowly_keep_nobody_from_a_turn(demo):
    # On an open connection, the request could overtake those that it is meant to come after.
    demo.connections.reused = False
    tokens = [demo.person(name, "viewer")[1] for name in ("ada", "bob")]

    def open_after_a_turn(connections):
        assert demo.api("POST", "/validations", {"definition": "name: x"})["problems"]
        return sum(map(is_open, connections))

    # A small body is read before its turn. For a large one, a slow peer loses its turn to the next who has none.
    with half_sent(demo, "/validations", tokens, 100) as small:
        assert open_after_a_turn(small) == 2
    with half_sent(demo, "/validations", tokens, 500_000) as large:
        until(lambda: open_after_a_turn(large) < 2, "a turn to be taken back", 10)


def test_watchers_share_one_look_and_get_the_last_one_while_proxmox_hangs(demo, stuck):
    def requests_for(*paths):
        before = demo.lab("/report")["requests"]
        for path in paths:
            until(lambda path=path: not demo.api("GET", path)["stale"], "an answer")
        return demo.lab("/report")["requests"] - before

    demo.cancel(stuck)
    pages = [f"{CLUSTER}{part}?maxAge=600" for part in ("", "/usage", "/nodes/cp-1")]
    until(lambda: all(demo.http("GET", f"/api/v1{page}").json.get("stale") is False for page in pages), "first looks")
    assert requests_for(*pages * 30) == 0
    # A client of a release without maxAge is paced too.
    one = requests_for(f"{CLUSTER}/usage")
    assert 0 < requests_for(*[f"{CLUSTER}/usage"] * 60) <= 10 * one

    seen = demo.api("GET", pages[1])
    demo.lab("/faults", [{"match": "GET", "effect": "hold", "times": 10_000}])
    for _ in range(200):
        send_and_drop(demo, f"{CLUSTER}/usage?maxAge=0")
    demo.connections.close()
    assert demo.http("GET", "/healthz").status == 200
    assert demo.api("GET", f"{CLUSTER}/usage?maxAge=0") == seen | {"stale": True}
    page = demo.api("GET", f"{CLUSTER}?maxAge=0")
    assert page["stale"] and page["checked"] and [node["name"] for node in page["nodes"]] == ["cp-1"]
    assert 0 < demo.lab("/state")["held"] < 20
    demo.lab("/faults", [])
    assert not demo.json("cluster", "show", "homelab")["stale"]


def test_clusters_that_are_planned_at_once_all_start_as_planned(demo):
    plans = []
    for number, name in enumerate(("one", "two", "three")):
        spec = definition(workers=1, name=name)
        spec["network"]["vip"] = address(7 + number)
        demo.lab(f"/guests/{name}-cp-1", {"unplugged": True})
        plans.append(demo.api("POST", "/plans", {"definition": demo.text_of(spec)}))
    demo.lab("/faults", [{"match": "POST", "effect": "hold", "times": 10_000}])
    jobs = [demo.api("POST", f"/plans/{plan['id']}/approval", {}, 202)["job"] for plan in reversed(plans)]
    demo.lab("/faults", [])
    fields = [field for plan in plans for change in plan["changes"] for field in change["fields"]]
    nodes = [node for plan in plans for node in demo.nodes(plan["cluster"]).values()]
    for key in ("vmid", "address"):
        promised, kept = [field["to"] for field in fields if field["path"] == key], [node[key] for node in nodes]
        assert promised == kept and len(set(kept)) == 6
    # A job that is left halfway may have stored a seed, which the referee would find.
    for job in jobs:
        demo.cancel(job)
    for plan in plans:
        demo.cli("destroy", plan["cluster"], "--confirm", plan["cluster"])


def test_a_repository_can_neither_hold_up_other_clusters_nor_lead_slipway_to_its_own_machine(demo):
    def chart(url):
        return {"repository": url, "chart": "web", "version": "1.0.0"}

    with Site() as stalling:
        job = demo.start(definition(charts={f"web{n}": chart(f"{stalling.url}/{n}") for n in range(10)}))
        until(lambda: len(stalling.stalled) >= 8, "the repository to be asked")
        other = demo.start_stuck(definition(subnet=1, name="other"))
        demo.cancel(other)
        demo.cli("destroy", "other", "--confirm=other")
        assert len(stalling.stalled) == 8
        demo.cancel(job)
        until(lambda: not stalling.stalled, "the requests to end", 30)
        assert len(stalling.asked) == 8

    with Site() as inside, Site() as outside:
        index = f"entries: {{web: [{{version: 1.0.0, urls: ['{inside.url}/chart']}}]}}".encode()
        outside.files = {"/moved": f"{inside.url}/a", "/a/index.yaml": f"{inside.url}/b", "/b/index.yaml": index}
        spec = definition(
            charts={name: chart(f"{outside.url}/{name}") for name in "ab"},
            manifests={"moved": {"url": f"{outside.url}/moved"}},
        )
        with demo.using(demo.person("ada", homelab="operator")[1]):
            assert "a loopback or link-local address" in demo.apply(spec, "--allow-destroy", status=1).stderr
        assert outside.asked == []
        demo.apply(spec, "--allow-destroy", status=1)
        steps = demo.api("GET", f"/jobs/{demo.api('GET', '/jobs')[0]['id']}")["steps"]
        causes = [step["cause"] for step in steps if step["state"] == "failed"]
        assert len(causes) == 3 and all("127.0.0.1" in cause and "loopback" in cause for cause in causes), causes
        assert sorted(outside.asked) == sorted(outside.files) and inside.asked == []
