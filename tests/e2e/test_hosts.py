"""What a cluster is told of its hosts, held against what happens when one dies."""

from harness import definition, messages, until


def fatal_hosts(demo):
    losses = demo.json("cluster", "show", "homelab")["hostLoss"]
    assert [loss["host"] for loss in losses] == ["pve1", "pve2", "pve3"]
    return {loss["host"]: " ".join(loss["reasons"]) for loss in losses if not loss["survives"]}


def hosts_of_pods(demo):
    return {pod["spec"].get("nodeName") for pod in demo.get("pods")["items"] if pod["status"]["phase"] == "Running"}


def test_a_drained_node_stays_cordoned_and_counts_when_a_host_could_die(demo):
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
