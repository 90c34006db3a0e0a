"""Building Talos clusters, planning them again, and showing a large one."""

import json
import math

from harness import address, definition, pods_for, until
from lab.common import Delays

from .gauges import Process, against, median_seconds, most_during, running_demo, seconds

HOSTS = 3


def shortest_boot(delays, nodes):
    """From a host's having the image to the last of the nodes' being up. A host allocates one disk at a time."""
    made = math.ceil(nodes / HOSTS) * delays.allocate + delays.import_disk
    return made + delays.small_task + delays.start + delays.boot


def shortest_create(delays, nodes):
    """What the lab's delays and locks force on any client, up to the last node's being Ready.

    Each host fetches the image, and a seed can be uploaded meanwhile. etcd is founded once the first clock is set, and
    admits one member at a time. A node is Ready once its CNI pod has started.
    """
    founded = delays.download + shortest_boot(delays, 1) + delays.time_sync
    last_pod = max(founded + delays.control_plane, delays.download + shortest_boot(delays, nodes)) + delays.pod_start
    return max(last_pod, founded + 2 * delays.etcd_join)


def cluster_of(nodes):
    spec = definition(3, nodes - 3, timeouts={})
    spec["defaults"] |= {"memory": "2GiB", "disk": "10GiB"}
    spec["network"] |= {"subnet": f"{address(0)}/23", "nodeRange": f"{address(11)}-{address(199, 1)}"}
    return spec


def build(demo, nodes, target):
    took = seconds(lambda: demo.apply(cluster_of(nodes)))
    assert len(demo.ready_nodes()) == nodes
    return f"Create {nodes} Talos nodes", target, against(took, shortest_create(Delays(), nodes))


def replan(demo, nodes):
    return median_seconds(lambda: demo.plan(cluster_of(nodes), "--detailed-exitcode"))


def create():
    with running_demo(delays=Delays()) as demo:
        yield build(demo, 6, "1.05x")
        yield "Plan 6 nodes with no changes", "0.5 s", f"{replan(demo, 6):.2f} s"
    with running_demo(delays=Delays()) as demo:
        yield build(demo, 50, "1.10x")
        yield "Most memory during that", "64 MB", f"{Process.of(demo).megabytes('VmHWM'):.0f} MB"


def create_many():
    with running_demo(delays=Delays()) as demo:
        yield build(demo, 250, "1.20x")
        yield "The server's CPU time for that", "", f"{Process.of(demo).cpu_seconds():.0f} s"


def fleet():
    """The last three clusters are built together, while the monitor checks all the others."""
    specs = [definition(1, 24, subnet=number, name=f"fleet-{number}", timeouts={}) for number in range(20)]
    with running_demo("--check-interval=1m") as demo:
        for spec in specs:
            spec["defaults"] |= {"memory": "2GiB", "disk": "10GiB"}
        for spec in specs[:-3]:
            demo.apply(spec)
        server, jobs = Process.of(demo), [demo.start(spec) for spec in specs[-3:]]
        most = most_during(lambda: [demo.cli("job", "wait", job) for job in jobs], server.megabytes_with_children, 0.1)
        assert sum(vm["running"] for vm in demo.vms().values()) == 500
    yield "Memory with child programs, for 20 clusters, 500 nodes and three jobs", "400 MB", f"{most:.0f} MB"


def scale_up(nodes):
    """Seconds from pods that find no room to their job, and from there to its end."""
    with running_demo() as demo:
        spec = definition(1, HOSTS, timeouts={})  # so that each host has the image
        spec["pools"]["batch"] = {"role": "worker", "autoscale": {"max": 10}, "labels": {"pool": "batch"}}
        demo.apply(spec)
        demo.lab("/delays", vars(Delays()))
        demo.create(pods_for("batch", nodes))
        noticed = seconds(lambda: until(lambda: demo.api("GET", "/clusters/homelab/autopilot")["deeds"], "a job"))
        took = seconds(lambda: demo.cli("job", "wait", 2))
        assert len(demo.ready_nodes()) == 1 + HOSTS + nodes
        return noticed, took


def autoscale():
    (noticed_one, one), (noticed_ten, ten) = scale_up(1), scale_up(10)
    yield "From unschedulable pods to their job", "30 s", f"{noticed_one:.1f} s for one, {noticed_ten:.1f} s for ten"
    yield "Autoscale by 10 nodes, against one", "1.3x", f"{ten / one:.2f}x: {ten:.1f} s against {one:.1f} s"


def growth():
    costs, requests = [], []
    for nodes in (10, 100):
        with running_demo() as demo:
            server = Process.of(demo)
            took = seconds(lambda nodes=nodes: demo.apply(cluster_of(nodes)))
            costs.append((took, server.cpu_seconds(), server.megabytes("VmHWM"), replan(demo, nodes)))
            before = demo.lab("/report")["requests"]
            demo.nodes()
            requests.append(demo.lab("/report")["requests"] - before)
            if nodes == 100:
                shown = json.loads(demo.browse("smoothness", nodes=nodes))
    yield "Plan 100 nodes with no changes", "3 s", f"{costs[1][3]:.2f} s"
    each = (requests[1] - requests[0]) / 90
    yield (
        "Proxmox requests for a health check",
        "2 a node",
        f"{each:.1f} a node, and {requests[0] - 10 * each:.0f} for the site",
    )
    names = (("time to create, without delays", "s"), ("the server's CPU time", "s"), ("memory", "MB"), ("plan", "s"))
    for (name, unit), small, large in zip(names, *costs, strict=True):
        yield f"From 10 to 100 nodes: {name}", "10x", f"{large / small:.1f}x: {small:.3g} to {large:.3g} {unit}"
    yield "Dashboard: a cluster of 100 nodes", "", shown["cluster"]
    yield "Dashboard: the job that built it", "", shown["job"]
