"""The long operations on 3+9 Talos nodes, each against the shortest that the lab's delays allow and that is safe."""

import math

from harness import definition
from lab.common import Delays

from .gauges import against, running_demo, seconds

CONTROL_PLANE, WORKERS, UNAVAILABLE = 3, 9, 3


def shortest_upgrade(delays):
    """Each node restarts once, etcd's members one at a time. It is back once its network's pod runs."""
    turns = CONTROL_PLANE + math.ceil(WORKERS / UNAVAILABLE)
    return turns * (delays.shutdown + delays.boot + delays.pod_start)


def shortest_restore(delays):
    """All members stop their pods, wipe and restart together. One founds etcd, and the others join in turn."""
    founded = 3 * delays.shutdown + delays.boot + delays.time_sync
    return founded + max(delays.control_plane + delays.pod_start, (CONTROL_PLANE - 1) * delays.etcd_join)


def figures():
    delays = Delays()
    spec = definition(CONTROL_PLANE, WORKERS, timeouts={}, upgrade={"maxUnavailable": UNAVAILABLE})
    spec["os"]["version"], spec["kubernetes"]["version"] = "1.11.1", "1.33.4"
    with running_demo() as demo:
        demo.apply(spec)
        demo.lab("/delays", vars(delays))

        spec["os"]["version"], spec["kubernetes"]["version"] = "1.12.6", "1.34.3"
        took = seconds(lambda: demo.apply(spec))
        assert {vm["boots"] for vm in demo.vms().values()} == {2}
        yield "Upgrade Talos and Kubernetes on 3+9 nodes", "1.15x", against(took, shortest_upgrade(delays))

        guests = sum(vm["host"] == "pve1" for vm in demo.vms().values())
        took = seconds(lambda: demo.cli("host", "drain", "lab", "pve1", "--yes"))
        assert all(vm["host"] != "pve1" and vm["running"] for vm in demo.vms().values())
        yield f"Drain a host of {guests} VMs, against migrating all at once", "1.15x", against(took, delays.migrate)
        yield "The same, against two at a time", "", against(took, math.ceil(guests / 2) * delays.migrate)

        demo.cli("snapshot", "take", "homelab")
        took = seconds(lambda: demo.cli("restore", "homelab", "--confirm=homelab"))
        assert len(demo.ready_nodes()) == CONTROL_PLANE + WORKERS
        yield "Restore 3+9 nodes from a snapshot", "1.15x", against(took, shortest_restore(delays))
