import datetime
import json
import signal
from pathlib import Path

from harness import definition, messages, only_settings, until
from runbooks import Runbook

EXTENSIONS = ["siderolabs/iscsi-tools", "siderolabs/qemu-guest-agent"]
KINDS = "upgrade.check upgrade.images snapshot.take snapshot.thin node.gate node.drain etcd.spare node.upgrade etcd.await node.ready node.uncordon node.record node.kubernetes upgrade.manifests cluster.api"


def at(spec, talos, kubernetes):
    spec["os"] |= {"version": talos, "extensions": EXTENSIONS[:1]}
    spec["kubernetes"]["version"] = kubernetes
    return spec


def route(plan):
    return [
        (field["path"], field["from"], field["to"])
        for change in plan["changes"]
        if (change["target"], change["action"]) == ("cluster", "upgrade")
        for field in change["fields"]
    ]


def versions(demo):
    return {name: (node["osVersion"], node["kubernetesVersion"]) for name, node in demo.nodes().items()}


def server_version(demo):
    return json.loads(demo.kubectl("version", "-o", "json"))["serverVersion"]["gitVersion"]


def test_six_nodes_take_the_whole_route_in_one_apply_whenever_the_server_dies(demo):
    spec = at(
        definition(
            controlplanes=3, workers=3, upgrade={"maxUnavailable": 2}, addons={"cilium": {"version": "1.18.12"}}
        ),
        "1.11.1",
        "1.33.4",
    )
    demo.apply(spec)
    assert server_version(demo) == "v1.33.4"
    available = demo.json("cluster", "versions", "homelab")
    assert (available["os"]["furthest"], available["kubernetes"]["furthest"], available["kubernetes"]["newest"]) == (
        "1.12.6",
        "1.33.4",
        "1.34.3",
    )
    assert available["limit"] == "cilium 1.18.12 does not support Kubernetes 1.34."
    at(spec, "1.12.6", "1.34.3")["addons"] = {}
    assert route(demo.plan(spec)) == [
        ("1. Talos", "1.11.1", "1.12.6"),
        ("2. cilium", "1.18.12", "1.19.6"),
        ("3. Kubernetes", "1.33.4", "1.34.3"),
    ]
    leader = demo.lab("/state")["leaders"][0].removeprefix("homelab-")

    job = demo.kill_at(demo.start(spec), [(kind, "running") for kind in KINDS.split()])
    assert {step["kind"] for step in job["steps"]} == {*KINDS.split(), "addon.install", "addon.await"}
    upgrades = [step for step in job["steps"] if step["kind"] == "node.upgrade"]
    assert [step["node"] for step in upgrades][2:] == [leader, "work-1", "work-2", "work-3"] and leader != "cp-3"
    gates = {step["node"]: step for step in reversed(job["steps"]) if step["kind"] == "node.gate"}
    assert gates["work-2"]["started"] <= upgrades[3]["finished"] <= gates["work-3"]["started"]
    assert set(versions(demo).values()) == {("1.12.6", "1.34.3")} and server_version(demo) == "v1.34.3"
    assert all((vm["image"]["extensions"], vm["boots"]) == (EXTENSIONS, 2) for vm in demo.vms().values())
    assert len(demo.ready_nodes()) == 6 and [item["reason"] for item in demo.json("snapshot", "list", "homelab")] == [
        "upgrade"
    ]
    demo.assert_settled(spec)

    spec["pools"]["work"]["count"] = 4
    demo.apply(spec)
    assert versions(demo)["work-4"] == ("1.12.6", "1.34.3") and demo.vms()["homelab-work-4"]["boots"] == 1
    refusal = messages(demo.plan(at(spec, "1.11.1", "1.33.4"), status=1))
    assert "Use 1.12.6 or later" in refusal and "Use 1.34.3 or later" in refusal


def test_an_upgrade_stops_at_the_first_trouble_and_can_be_steered(demo):
    spec = at(definition(controlplanes=3, workers=1), "1.11.1", "1.33.4")
    demo.apply(spec)
    at(spec, "1.12.6", "1.33.4")["timeouts"]["upgrade"] = "10s"
    demo.lab("/guests/homelab-cp-3", {"etcdDown": True})
    assert "The etcd member on cp-3 is not healthy" in messages(demo.plan(spec, status=1))
    demo.lab("/guests/homelab-cp-3", {"etcdDown": False})
    demo.lab("/world", {"missingImages": ["nocloud-installer"]})
    assert "cannot pull 127.0.0.1" in demo.apply(spec, status=1).stderr
    assert all(vm["boots"] == 1 for vm in demo.vms().values()) and len(demo.ready_nodes()) == 4
    demo.lab("/world", {"missingImages": []})

    job = demo.start(spec, "--canary")
    until(lambda: demo.api("GET", f"/jobs/{job}")["state"] == "paused", "the canary")
    demo.signal_server()
    assert [name for name, (talos, _) in versions(demo).items() if talos == "1.12.6"] == ["cp-2"]
    demo.cli("job", "cancel", job)
    demo.cli("job", "wait", job, status=1)
    assert "no earlier system" in demo.cli("node", "rollback", "homelab", "cp-3", "--yes", status=1).stderr
    demo.cli("node", "rollback", "homelab", "cp-2", "--yes")
    assert set(versions(demo).values()) == {("1.11.1", "1.33.4")} and len(demo.ready_nodes()) == 4
    assert only_settings(demo.plan(at(spec, "1.11.1", "1.33.4"))) == ["os.version"]

    at(spec, "1.12.6", "1.33.4")
    demo.lab("/guests/homelab-cp-2", {"fallsBack": True})
    assert "homelab-cp-2 came back with 1.11.1" in demo.apply(spec, status=1).stderr
    runbook, job = Runbook(demo, "An upgrade stopped halfway"), demo.json("job", "list")[0]["id"]
    assert runbook.is_named_in(runbook.step(job=job))
    demo.lab("/guests/homelab-cp-2", {"fallsBack": False})
    demo.lab("/guests/homelab-cp-3", {"unplugged": True})
    failure = runbook.step(job=job, status=1)
    assert "waiting for homelab-cp-3 to come back" in failure and "replace it" in failure
    assert (
        demo.ready_nodes() == ["homelab-cp-1", "homelab-cp-2", "homelab-work-1"]
        and demo.vms()["homelab-work-1"]["boots"] == 1
    )
    demo.lab("/guests/homelab-cp-3", {"unplugged": False})
    until(lambda: versions(demo)["cp-3"][0] == "1.12.6" and demo.lab("/state")["leaders"], "the node's return")
    demo.delete_by_hand("homelab-cp-3")
    demo.apply(spec, "--allow-destroy")
    assert set(versions(demo).values()) == {("1.12.6", "1.33.4")}
    runbook.finish()
    demo.assert_settled(spec)


def test_the_roll_waits_for_a_degraded_volume_and_pauses_when_its_window_ends(demo):
    spec = at(
        definition(workers=2, addons={"longhorn": {}}, verify={"skip": ["dns", "network", "storage"]}),
        "1.11.1",
        "1.33.4",
    )
    demo.apply(spec)
    demo.claim("photos")
    at(spec, "1.12.6", "1.33.4")

    def in_hours(hours):
        return f"{datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"

    def open_window(plan, length):
        demo.api("POST", f"/plans/{plan['id']}/approval", {"window": {"start": in_hours(0), "length": length}}, 202)

    def scheduled():
        return demo.api("GET", "/clusters/homelab?cached=true")["scheduled"]

    demo.apply(spec, "--at", in_hours(1), "--window", "1h")
    assert scheduled()["state"] == "waiting" and len(demo.json("job", "list")) == 1
    demo.cli("cluster", "unschedule", "homelab")
    outdated = demo.plan(spec)
    demo.by_hand("homelab-work-1", "POST", "/config", onboot=0)
    open_window(outdated, "1h")
    assert "would now do something else" in until(lambda: scheduled()["reason"], "the refusal")

    demo.lab("/delays", {"rebuild": 600})
    open_window(demo.plan(spec), "10s")
    job = until(lambda: scheduled()["job"], "the window")
    until(lambda: demo.api("GET", f"/jobs/{job}")["state"] == "paused", "the window's end")
    demo.cli("job", "resume", job)
    demo.waits_for(job, "which is degraded")
    assert [demo.vms()[f"homelab-work-{number}"]["boots"] for number in (1, 2)] == [2, 1] and len(
        demo.ready_nodes()
    ) == 3
    demo.cli("job", "pause", job)
    demo.lab("/delays", {"rebuild": 0})
    until(
        lambda: demo.get("-n", "longhorn-system", "volumes")["items"][0]["status"]["robustness"] == "healthy",
        "the rebuild",
    )
    demo.signal_server()
    assert versions(demo)["work-2"][0] == "1.11.1" and len(demo.ready_nodes()) == 3
    demo.cli("job", "resume", job)
    demo.cli("job", "wait", job)
    demo.assert_settled(spec)


def test_one_node_goes_through_the_versions_between_and_works_400_days_later(demo):
    spec = at(definition(), "1.10.7", "1.33.4")
    spec["kubernetes"]["cni"] = "system"
    spec["os"]["patches"] = [
        {"cluster": {"apiServer": {"extraArgs": {"runtime-config": "admissionregistration.k8s.io/v1beta1=true"}}}}
    ]
    demo.apply(spec)
    old_config = demo.folder / "talosconfig"
    old_config.write_text(demo.cli("talosconfig", "homelab").stdout)
    demo.kubectl("get", "validatingadmissionpolicies.v1beta1.admissionregistration.k8s.io")
    assert demo.json("cluster", "show", "homelab")["problems"] == []

    faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    clock = {
        "LD_PRELOAD": str(faketime),
        "FAKETIME": "+400d",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": f"{demo.env['ASAN_OPTIONS']}:verify_asan_link_order=0",
    }
    (demo.folder / "server-env.json").write_text(json.dumps(clock))
    demo.lab("/world", {"daysAhead": 400})
    demo.signal_server(signal.SIGTERM)
    assert "expired certificate" in demo.run("talosctl", "--talosconfig", old_config, "version", status=1).stderr
    assert "The talosconfig that was last downloaded was valid until" in demo.cli("cluster", "show", "homelab").stdout
    states = {item["name"]: item["state"] for item in demo.json("cluster", "certificates", "homelab")}
    assert (states["etcd authority"], states["API server on cp-1"], states["kubeconfig that was last downloaded"]) == (
        "valid",
        "valid",
        "expired",
    )

    assert "The nearest is 1.34.3" in messages(demo.plan(at(spec, "1.12.6", "1.34.99"), status=1))
    at(spec, "1.12.6", "1.34.3")["defaults"]["cores"] = 3
    removed = "validatingadmissionpolicies.v1beta1.admissionregistration.k8s.io"
    assert f"The API {removed} is in use" in messages(demo.plan(spec, status=1))
    spec["upgrade"] = {"ignoreRemovedApis": [removed]}
    plan = demo.plan(spec)
    assert route(plan) == [
        ("1. Talos", "1.10.7", "1.11.1"),
        ("2. Talos", "1.11.1", "1.12.6"),
        ("3. Kubernetes", "1.33.4", "1.34.3"),
    ]
    assert sorted((change["target"], change["action"]) for change in plan["changes"]) == [
        ("cluster", "update"),
        ("cluster", "upgrade"),
        ("cp-1", "upgrade"),
    ]
    assert "the API and all workloads are down" in messages(plan, "warning")
    spec["network"]["proxy"] = {"url": "http://proxy.example.com:3128"}
    demo.lab("/world", {"wayOut": {"proxy": spec["network"]["proxy"]["url"]}})
    demo.apply(spec)
    vm = demo.vms()["homelab-cp-1"]
    assert versions(demo) == {"cp-1": ("1.12.6", "1.34.3")} and (
        vm["image"]["extensions"],
        vm["config"]["cores"],
        vm["pending"],
    ) == (EXTENSIONS, "3", {})
    assert "kube-proxy:v1.34.3" in demo.kubectl("-n", "kube-system", "get", "daemonset/kube-proxy", "-o", "yaml")
    demo.assert_settled(spec)
    old_config.write_text(demo.cli("talosconfig", "homelab").stdout)
    demo.run("talosctl", "--talosconfig", old_config, "version")

    site = demo.json("site", "list")[0]
    offline = dict.fromkeys(["imageFactory", "kubernetesReleases"], "http://127.0.0.1:9")
    demo.api(
        "PUT",
        "/sites/lab",
        {key: site[key] for key in ("name", "endpoints", "tokenId")} | {"mirrors": site["mirrors"] | offline},
    )
    assert "the newest is not known" in demo.cli("cluster", "versions", "homelab").stdout
    demo.assert_settled(spec)
