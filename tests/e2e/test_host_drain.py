"""Hosts are emptied, turned off and filled again under three clusters, while their workloads go on."""

import contextlib
import subprocess
import threading

from harness import actions, definition, machines, messages, until
from runbooks import Runbook

ZONE = "topology.kubernetes.io/zone"


def places(demo):
    return {name: (vm["host"], vm["running"]) for name, vm in demo.vms().items()}


def zones(demo):
    return {name: node["metadata"]["labels"].get(ZONE) for name, node in demo.kube_nodes().items()}


def build(demo, pve):
    """HA's rule holds homelab's control plane in place, and devices two of its workers. The rest can migrate."""
    homelab = definition(3, 3, addons={"longhorn": {}}, verify={"skip": ["dns", "network", "storage"]})
    homelab["pools"]["cp"] |= {"ha": True, "storage": "ceph"}
    homelab["nodes"] = {
        "work-1": {"host": "pve1", "devices": [{"usb": "zigbee"}]},
        "work-2": {"host": "pve2"},
        "work-3": {"host": "pve3", "cpuType": "host"},
    }
    edge = definition(1, 0, subnet=1, name="edge", nodes={"cp-1": {"host": "pve1"}})
    plain = machines({"web": {"count": 1, "host": "pve2"}}, subnet=2, name="plain")
    assert "Sys.Console" in messages(demo.plan(homelab, status=1))
    demo.set_privilege("Slipway", "Sys.Console", granted=True)
    demo.lab("/hosts/pve3", {"processor": "Intel(R) N100"})
    for job in [demo.start(spec) for spec in (edge, plain)]:
        demo.cli("job", "wait", job)
    kinds = ["machine.ha", "machine.haRule"] if pve == 9 else ["machine.ha"]
    demo.kill_at(demo.start(homelab), [(kind, "running") for kind in kinds])
    demo.admin("POST", "/nodes/pve2/qemu", vmid=900, name="pihole")
    demo.claim("data")
    demo.kubectl("create", "deployment", "web", "--image=web", "--replicas=2")
    demo.kubectl("create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=1")
    demo.kubectl("rollout", "status", "deployment/web")
    return homelab, edge, plain


@contextlib.contextmanager
def watching(demo, *argv):
    """Every value that Kubernetes reports. A watch ends with the API server that it is on, and is then begun anew."""
    seen, watchers, over = set(), [], threading.Event()

    def watch():
        while not over.wait(0.2):
            command = ["kubectl", "--kubeconfig", demo.kubeconfig(), "get", "--watch", *argv]
            with subprocess.Popen(command, env=demo.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
                watchers.append(watcher)
                seen.update(line.decode().strip() for line in watcher.stdout)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        over.set()
        while thread.is_alive():
            for watcher in watchers:
                watcher.kill()
            thread.join(0.2)


def plan_for(demo, operation, host):
    return demo.api("POST", "/plans", {"operation": operation, "site": "lab", "host": host})


def run(demo, verb, host, kill_points):
    job = demo.json("host", verb, "lab", host, "--yes", "--detach")["job"]
    ended = demo.kill_at(job, [(kind, "running") for kind in kill_points])
    assert (ended["state"], ended["cluster"], ended["site"]) == ("succeeded", "lab", "lab")


def reboot(demo, host, specs, drain_kills=(), restore_kills=()):
    before = places(demo)
    run(demo, "drain", host, drain_kills)
    assert (host, True) not in places(demo).values()
    assert zones(demo) == {name: place for name, (place, _) in places(demo).items() if name.startswith("homelab")}
    for spec in specs:
        demo.assert_settled(spec)
    assert demo.json("cluster", "show", "homelab")["outage"] is None
    demo.lab(f"/hosts/{host}", {"powered": False})
    assert "cannot be seen" in messages(plan_for(demo, "host-restore", host))
    demo.lab(f"/hosts/{host}", {"powered": True})
    run(demo, "restore", host, restore_kills)
    assert places(demo) == before and len(demo.ready_nodes()) == 6


def test_each_host_is_drained_turned_off_and_restored_while_workloads_go_on(demo, pve):
    specs = homelab, edge, _ = build(demo, pve)
    members = {node["host"]: name for name, node in demo.nodes().items() if node["role"] == "controlplane"}
    plan = plan_for(demo, "host-drain", "pve1")
    assert actions(plan) == {
        "hosts.pve1": "update",
        f"homelab/{members['pve1']}": "update" if pve == 9 else "move",
        "homelab/work-1": "update",
        "edge/cp-1": "move",
    }
    demo.admin("POST", "/cluster/replication", id=f"{demo.vms()['plain-web-1']['vmid']}-0", type="local", target="pve3")
    assert "Migrate the VM to pve3." in str(
        [change for change in plan_for(demo, "host-drain", "pve2")["changes"] if change["target"] == "plain/web-1"]
    )
    assert "With the device zigbee" in str(plan["changes"]) and (
        pve == 8 or "the HA rule slipway-homelab" in str(plan["changes"])
    )
    assert "stay on pve2: VM 900 (pihole, off)." in messages(plan_for(demo, "host-drain", "pve2"), "warning")
    assert "another processor" in demo.cli("host", "drain", "lab", "pve3", "--dry-run").stdout
    with demo.using(demo.person("ada", None, homelab="admin")[1]):
        assert "planner" in demo.cli("host", "drain", "lab", "pve1", "--yes", status=1).stderr

    budget = watching(demo, "pdb", "web", '-o=jsonpath={.status.currentHealthy}{"\\n"}')
    volume = watching(demo, "-n", "longhorn-system", "volumes", '-o=jsonpath={.status.robustness}{"\\n"}')
    with budget as healthy_pods, volume as robustness:
        reboot(
            demo, "pve1", specs, ["machine.migrate", "node.zone", "node.shutdown"], ["machine.start", "node.returned"]
        )
        reboot(demo, "pve2", ())
        runbook = Runbook(demo, "A host must reboot")
        runbook.step("--yes", host="pve3")
        grown = edge | {"pools": edge["pools"] | {"work": {"role": "worker", "hosts": ["pve3"]}}}
        assert "On pve3: it is drained." in messages(demo.plan(grown, status=1))
        assert [host["name"] for host in demo.json("host", "list", "lab") if host["drained"]] == ["pve3"]
        demo.lab("/hosts/pve3", {"powered": False})
        demo.lab("/hosts/pve3", {"powered": True})
        runbook.step("--yes", host="pve3")
    assert healthy_pods <= {"1", "2"} and "2" in healthy_pods and robustness == {"healthy", "degraded"}
    until(lambda: demo.json("cluster", "show", "homelab")["health"] == "healthy", "the cluster to be well")
    runbook.finish()
    demo.assert_settled(homelab)

    # Without the rule, a migration by hand can put the quorum on one host.
    homelab["pools"]["cp"]["ha"] = False
    demo.apply(homelab)
    assert demo.admin("GET", "/cluster/ha/resources") == []
    crowded = next(name for host, name in members.items() if host == "pve1")
    demo.by_hand(f"homelab-{crowded}", "POST", "/migrate", target="pve2", online=1)
    assert not demo.json("cluster", "show", "homelab")["hostLoss"][1]["survives"]
    demo.cli("cluster", "rebalance", "homelab", "--yes")
    assert all(loss["survives"] for loss in demo.json("cluster", "show", "homelab")["hostLoss"])
