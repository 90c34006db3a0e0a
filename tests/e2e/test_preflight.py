import json
import socket

import pytest
from harness import address, definition, example, messages


def fields(plan, target):
    return {
        field["path"]: field["to"]
        for change in plan["changes"]
        if change["target"] == target
        for field in change["fields"]
    }


@pytest.mark.both_versions
def test_every_problem_is_reported_at_once_with_its_line(demo):
    demo.admin("POST", "/nodes/pve2/qemu", vmid=412, name="nas")
    text = (
        example()
        .replace("cores: 2,", "coers: 2,")
        .replace("count: 3", "count: 2, storage: nvme")
        .replace("memory: 8GiB", "memory: 900GiB")
    )
    text = (
        text.replace("site: lab", "site: lab\nsite: lab")
        .replace("1.34.3", "1.28.0")
        .replace("tags: [gpu]", "extraNics: [{bridge: vmbr9}]")
    )
    with socket.create_server((address(42), 50000)), socket.create_server((address(10), 6443)):
        plan = demo.plan(text, status=1)
    lines = text.splitlines()
    found = {
        problem["path"]: (lines[problem["line"] - 1], f"{problem['message']} {problem['hint']}")
        for problem in plan["problems"]
    }
    for path, on_line, says in [
        ("site", "site: lab", "repeated"),
        ("defaults.coers", "coers", "Did you mean cores?"),
        ("kubernetes.version", "1.28.0", "runs Kubernetes 1.30 to 1.35"),
        ("pools.cp.count", "count: 2", "even control plane"),
        ("pools.cp.storage", "nvme", "On pve1, pve2, pve3: no active storage named nvme"),
        ("pools.work.memory", "900GiB", "too little free memory"),
        ("nodes.work-2.vmid", "vmid: 412", "VMID 412 is taken by"),
        ("nodes.work-2.address", "address:", "already answers"),
        ("nodes.work-2.extraNics", "vmbr9", "On pve3: no bridge named vmbr9"),
        ("network.vip", "vip:", "already answers"),
    ]:
        assert on_line in found[path][0] and says in found[path][1], path
    assert (
        'stdin:15:12: defaults.coers: Unknown key "coers".\n  Did you mean cores?' in demo.apply(text, status=1).stderr
    )
    assert demo.lab("/report")["writes"] == 0 and demo.json("cluster", "list") == []


def test_what_only_the_site_or_talos_can_tell(demo):
    for change, says in [
        ({"defaults": {"storage": "local"}}, "does not accept images content"),
        ({"defaults": {"dataDisks": [{"size": "11TiB"}]}}, "too little disk space on local-lvm"),
        ({"defaults": {"cores": 65}}, "fewer than 65 cores"),
        ({"defaults": {"host": "pve9"}}, "Its hosts are: pve1, pve2, pve3"),
        ({"defaults": {"cpuType": "kvm64"}}, "restarts forever on kvm64"),
        ({"site": "elsewhere"}, "The sites are: lab"),
        ({"os": {"flavor": "talos", "version": "1.12.99"}}, "has no Talos 1.12.99"),
        (
            {"os": {"flavor": "talos", "version": "1.12.6", "extensions": ["siderolabs/iscsi-tool"]}},
            "Did you mean siderolabs/iscsi-tools?",
        ),
        (
            {"defaults": {"patches": [{"machine": {"pasword": "hunter2"}}]}},
            "defaults.patches: The configuration of a controlplane node is not valid",
        ),
    ]:
        plan = demo.plan(definition(**change), status=1)
        assert says in messages(plan) and "hunter2" not in json.dumps(plan)
    assert "Sys.Modify" in messages(demo.plan(definition(defaults={"startOrder": 1})), "warning")


@pytest.mark.both_versions
def test_each_missing_privilege_is_named_with_a_cure_that_works(demo):
    assert demo.json("site", "check", "lab")["problems"] == []
    needed_to_build = set(demo.admin("GET", "/access/roles/Slipway")) - {
        "Mapping.Audit",
        "Pool.Allocate",
        "Pool.Audit",
        "VM.Clone",
        "VM.Config.Cloudinit",
        "VM.Migrate",
        "Datastore.Audit",
        "SDN.Audit",
    }
    for role in ("Slipway", "SlipwayFiles"):
        for privilege in demo.admin("GET", f"/access/roles/{role}"):
            demo.set_privilege(role, privilege, granted=False)
            problem = next(
                p for p in demo.api("GET", "/sites/lab/check")["problems"] if f"lacks {privilege} " in p["message"]
            )
            if role == "Slipway" and privilege in needed_to_build:
                assert privilege in messages(demo.api("POST", "/plans", {"definition": demo.text_of(definition())}))
            demo.lab("/shell", {"command": problem["hint"].split("`")[1]})
            assert demo.api("GET", "/sites/lab/check")["problems"] == [], privilege


def test_placement_and_allocation_go_around_what_is_taken(demo):
    demo.admin("POST", "/storage", storage="fast", type="lvmthin", content="images", nodes="pve2,pve3")
    demo.admin("POST", "/nodes/pve1/qemu", vmid=101, name="hidden")
    demo.admin("PUT", "/access/acl", path="/vms/101", users="slipway@pve", roles="NoAccess")
    spec = definition(controlplanes=3, workers=2)
    spec["pools"]["work"] |= {"storage": "fast", "memory": "300GiB"}
    spec["nodes"] = {"cp-3": {"host": "pve1"}}
    with socket.create_server((address(12), 2222)):
        plan = demo.plan(spec)
    placed = [fields(plan, name) for name in ("cp-1", "cp-2", "cp-3", "work-1", "work-2")]
    assert [node["host"] for node in placed] == ["pve2", "pve3", "pve1", "pve2", "pve3"]
    assert [node["vmid"] for node in placed] == [100, 102, 103, 104, 105]
    assert [node["address"] for node in placed] == [address(last) for last in (11, 13, 14, 15, 16)]


def test_a_site_is_reached_only_with_its_confirmed_certificate(demo):
    endpoint, secret = demo.details["endpoints"][1], demo.details["siteSecret"]
    assert endpoint["fingerprint"] in demo.cli("site", "add", "second", "--url", endpoint["url"], status=1).stderr
    adding = ["site", "add", "second", "--url", endpoint["url"], "--fingerprint", endpoint["fingerprint"]]
    assert "does not accept the token" in demo.cli(*adding, stdin="wrong-secret", status=1).stdout
    assert "The site is ready" in demo.cli(*adding, stdin=secret).stdout
    assert secret not in demo.cli("site", "list", "--json").stdout

    changed = demo.lab("/hosts/pve2", {"newCertificate": True})["endpoints"][1]["fingerprint"]
    requests = demo.lab("/report")["requests"]
    assert f"has the fingerprint {changed}" in demo.cli("site", "check", "second", status=1).stdout
    unpinned = {
        "name": "x",
        "endpoints": [{"url": endpoint["url"]}],
        "tokenId": "slipway@pve!slipway",
        "tokenSecret": secret,
    }
    assert not demo.api("POST", "/site-checks", unpinned)["ok"]
    assert demo.lab("/report")["requests"] == requests
    demo.cli(*adding[:-1], changed, "--replace")

    demo.admin("PUT", "/storage/slipway", content="iso")
    assert "pvesm set slipway --content iso,import" in demo.cli("site", "check", "second", status=1).stdout
    demo.cli("site", "remove", "second")
    assert [site["name"] for site in demo.json("site", "list")] == ["lab"]
