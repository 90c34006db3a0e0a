"""What a cluster is told of its hosts, held against what happens when one dies."""

from harness import actions, definition, machines, messages, until
from runbooks import Runbook


def fatal_hosts(demo):
    losses = demo.json("cluster", "show", "homelab")["hostLoss"]
    assert [loss["host"] for loss in losses] == ["pve1", "pve2", "pve3"]
    return {loss["host"]: " ".join(loss["reasons"]) for loss in losses if not loss["survives"]}


def hosts_of_pods(demo):
    return {pod["spec"].get("nodeName") for pod in demo.get("pods")["items"] if pod["status"]["phase"] == "Running"}


def drain_a_node_that_then_stays_cordoned_and_counts_when_a_host_could_die(demo):
    spec = definition(3, 2, nodes={"work-1": {"host": "pve1"}, "work-2": {"host": "pve2"}})
    demo.apply(spec)
    demo.kubectl("create", "deployment", "web", "--image=web", "--replicas=2")
    until(lambda: len(hosts_of_pods(demo)) == 2, "a pod on each worker")
    assert fatal_hosts(demo) == {} and "survives the loss of any one" in demo.cli("cluster", "show", "homelab").stdout
    crowded = spec | {"nodes": spec["nodes"] | {f"cp-{n}": {"host": "pve3"} for n in (1, 2)}}
    assert "does not survive the loss of pve3" in messages(demo.plan(crowded), "warning")

    demo.cli("node", "drain", "homelab", "work-1", "--yes")
    assert "homelab-work-1" not in hosts_of_pods(demo)
    until(lambda: hosts_of_pods(demo) == {"homelab-work-2"}, "the pods to run again")
    assert fatal_hosts(demo) == {"pve2": "These pods fit on no node that is left: default/web."}
    demo.cli("node", "restart", "homelab", "work-1", "--yes")
    demo.assert_settled(spec)

    demo.lab("/hosts/pve1", {"powered": False})
    until(lambda: len(demo.ready_nodes()) == 3, "the loss to show")
    assert demo.json("cluster", "show", "homelab")["hostLoss"] == [] and hosts_of_pods(demo) == {"homelab-work-2"}
    demo.lab("/hosts/pve1", {"powered": True})
    until(lambda: len(demo.ready_nodes()) == 4, "the host's nodes to come back")

    assert demo.nodes()["work-1"]["cordoned"]
    demo.cli("node", "uncordon", "homelab", "work-1", "--yes")
    until(lambda: len(demo.ready_nodes()) == 5 and fatal_hosts(demo) == {}, "all to be as it was")


def host_states(demo):
    return {host["name"]: host["state"] for host in demo.json("host", "list", "lab")}


def abandoned(demo):
    return sorted(vm["vmid"] for host in demo.json("host", "list", "lab") for vm in host["abandoned"])


def heal_when_a_host_is_lost_and_take_no_harm_from_its_return(demo):
    spec = definition(3, 3)
    demo.apply(spec)
    before = demo.nodes()
    victims = {name: node for name, node in before.items() if node["host"] == "pve2"}
    old = sorted(node["vmid"] for node in victims.values())
    assert sorted(node["role"] for node in victims.values()) == ["controlplane", "worker"]
    declare = ("host", "lost", "lab", "pve2", "--confirm", "pve2")
    assert "sees it online" in demo.cli(*declare, status=1).stderr

    # Cut off, with its guests alive.
    demo.lab("/hosts/pve2", {"online": False})
    assert "--confirm pve2" in demo.cli(*declare[:4], status=1).stderr
    demo.cli(*declare)
    plan = demo.plan(spec)
    assert plan["changes"] == [] and "still answers" in messages(plan, "warning")
    assert "which was declared lost" in demo.json("cluster", "show", "homelab")["summary"]
    demo.lab("/hosts/pve2", {"online": True})
    until(lambda: any(entry["action"] == "host.return" for entry in demo.json("audit", "list")), "the word to lapse")

    demo.lab("/hosts/pve2", {"powered": False})
    assert host_states(demo)["pve2"] == "offline" and demo.plan(spec)["changes"] == []
    runbook = Runbook(demo, "A host died")
    assert runbook.is_named_in(demo.cli("cluster", "show", "homelab").stdout) and "homelab" in runbook.step()
    runbook.step()
    assert host_states(demo) == {"pve1": "online", "pve2": "lost", "pve3": "online"}
    until(lambda: len(demo.ready_nodes()) == 4, "the loss to show")
    assert actions(demo.plan(spec)) == dict.fromkeys(victims, "replace")
    demo.kill_at(runbook.start("--yes"), [("etcd.leave", "running"), ("node.release", "done")])
    runbook.finish()
    demo.assert_settled(spec)
    after = demo.nodes()
    for name, node in victims.items():
        assert all(after[name][key] != node[key] for key in ("host", "vmid", "uuid", "mac", "address"))
    assert len(demo.ready_nodes()) == 6 and abandoned(demo) == old

    demo.lab("/hosts/pve2", {"powered": True})
    for vmid in old:
        path = f"/nodes/pve2/qemu/{vmid}"
        until(lambda path=path: not demo.admin("GET", f"{path}/config")["onboot"], "the VM to stay off")
        assert demo.admin("GET", f"{path}/status/current")["status"] == "stopped"
    assert actions(demo.plan(spec)) == {f"vm.{vmid}": "delete" for vmid in old}
    demo.kill_at(demo.start(spec, "--allow-destroy"), [("machine.discard", "running")])
    until(lambda: not abandoned(demo) and len(demo.ready_nodes()) == 6, "the old VMs to be forgotten")
    demo.assert_settled(spec)
    assert demo.json("cluster", "show", "homelab")["health"] == "healthy" and len(demo.vms()) == 6


def test_a_cluster_knows_which_hosts_it_can_lose_and_heals_when_it_loses_one(demo):
    drain_a_node_that_then_stays_cordoned_and_counts_when_a_host_could_die(demo)
    heal_when_a_host_is_lost_and_take_no_harm_from_its_return(demo)


def test_restore_and_destroy_do_without_a_lost_host_whose_vms_then_stay_off(demo):
    spec = definition(1, 1, nodes={"cp-1": {"host": "pve2", "vmid": 500}, "work-1": {"host": "pve3"}})
    del spec["network"]["vip"]
    demo.apply(spec)
    demo.cli("snapshot", "take", "homelab")
    vmid = demo.nodes()["work-1"]["vmid"]
    demo.lab("/hosts/pve2", {"powered": False})
    demo.cli("host", "lost", "lab", "pve2", "--confirm", "pve2")
    restored = demo.cli("restore", "homelab", "--confirm", "homelab")
    assert "as its old VM does" in restored.stdout + restored.stderr
    assert len(demo.ready_nodes()) == 2 and abandoned(demo) == [500]
    demo.lab("/hosts/pve2", {"online": True})
    until(lambda: not demo.admin("GET", "/nodes/pve2/qemu/500/config")["onboot"], "the VM not to start at boot")

    demo.lab("/hosts/pve3", {"powered": False})
    until(lambda: len(demo.ready_nodes()) == 1, "the loss to show")
    destroy = ("destroy", "homelab", "--confirm", "homelab")
    refusal = demo.cli(*destroy, status=1)
    assert "slipway host lost" in refusal.stdout + refusal.stderr
    demo.cli("host", "lost", "lab", "pve3", "--confirm", "pve3")
    demo.cli(*destroy)
    demo.lab("/hosts/pve3", {"powered": True})
    until(lambda: not demo.admin("GET", f"/nodes/pve3/qemu/{vmid}/config")["onboot"], "the VM to stay off")
    assert f"homelab/work-1 (VM {vmid})" in demo.cli("host", "list", "lab").stdout
    assert demo.admin("GET", f"/nodes/pve3/qemu/{vmid}/status/current")["status"] == "stopped"
    assert len(demo.vms()) == 1 and "delete" not in actions(demo.plan(definition())).values()


def test_a_host_that_was_removed_from_proxmox_is_unknown_until_it_is_declared_lost(demo):
    spec = machines({"box": {"count": 3}})
    demo.apply(spec)
    victim = next(name for name, node in demo.nodes().items() if node["host"] == "pve3")
    demo.lab("/hosts/pve3", {"removed": True})
    assert host_states(demo)["pve3"] == "removed" and demo.plan(spec)["changes"] == []
    demo.cli("host", "lost", "lab", "pve3", "--confirm", "pve3")
    assert actions(demo.plan(spec)) == {victim: "replace"}
    said = demo.cli("apply", "homelab", "--yes", "--allow-destroy").stdout
    assert "booted" in said and "shut down" not in said
    demo.assert_settled(spec)
    assert demo.json("cluster", "show", "homelab")["health"] == "healthy" and len(abandoned(demo)) == 1
    demo.cli("destroy", "homelab", "--confirm", "homelab")
