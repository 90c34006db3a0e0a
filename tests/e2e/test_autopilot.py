"""Clusters that nobody touches: the autopilot scales, repairs and updates them, and says when it will not."""

import datetime

from harness import actions, definition, machines, pods_for, until


def autopilot(demo):
    return demo.api("GET", "/clusters/homelab/autopilot")


def notes(demo, held=False):
    return "\n".join(note["text"] for note in autopilot(demo)["notes"] if note["held"] == held)


class Deeds:
    """The autopilot's jobs, in the order in which it starts them."""

    def __init__(self, demo):
        self.demo, self.seen = demo, 0

    def started(self, kind, subject):
        deed = until(lambda: autopilot(self.demo)["deeds"][::-1][self.seen :], f"a job to {kind} {subject}")[0]
        assert (deed["kind"], deed["subject"]) == (kind, subject), deed
        self.seen += 1
        return deed["job"]

    def ended(self, kind, subject, status=0):
        return self.demo.json("job", "wait", self.started(kind, subject), status=status)

    def assert_no_more(self):
        assert len(autopilot(self.demo)["deeds"]) == self.seen


def window_from_now(**more):
    now = datetime.datetime.now(datetime.UTC)
    return {"day": now.strftime("%A").lower(), "at": now.strftime("%H:%M"), "minAge": "0s", "soak": "2s"} | more


def grow_a_pool_from_nothing_for_pods_that_fit_and_shrink_it_when_they_let_it(demo, deeds):
    spec = definition()
    spec["pools"]["batch"] = {
        "role": "worker",
        "autoscale": {"min": 0, "max": 3, "idleFor": "2s"},
        "labels": {"pool": "batch"},
        "taints": ["dedicated=batch:NoSchedule"],
    }
    demo.apply(spec)
    demo.create(pods_for("elsewhere", 1))
    until(lambda: "No node is added for a pod of default/elsewhere" in notes(demo, held=True), "its refusal")
    demo.create(pods_for("batch", 2))
    job = demo.kill_at(deeds.started("grow", "batch"), [("machine.start", "running")])
    assert (job["state"], job["actor"]) == ("succeeded", "autopilot:autoscale")
    assert actions(job) == {"batch-1": "create", "batch-2": "create"}
    demo.kubectl("rollout", "status", "deployment/batch")
    demo.assert_settled(spec)

    demo.kubectl("annotate", "node", "homelab-batch-2", "cluster-autoscaler.kubernetes.io/scale-down-disabled=true")
    demo.kubectl("delete", "deployment", "batch", "elsewhere")
    assert actions(deeds.ended("shrink", "batch-1")) == {"batch-1": "delete"}
    until(lambda: "batch-2 is not needed, but stays, since it is marked" in notes(demo), "the reason")
    demo.assert_settled(spec)
    demo.browse("autopilot")
    assert autopilot(demo)["pausedBy"] == "admin"
    demo.kubectl("annotate", "node", "homelab-batch-2", "cluster-autoscaler.kubernetes.io/scale-down-disabled-")
    demo.cli("autopilot", "resume", "homelab")
    deeds.ended("shrink", "batch-2")
    assert list(demo.vms()) == list(demo.kube_nodes()) == ["homelab-cp-1"]
    audited = {(entry["actor"], entry["action"]) for entry in demo.json("audit", "list")}
    assert {("autopilot:autoscale", "autopilot.hold"), ("admin", "autopilot.pause")} <= audited


def start_restart_and_replace_a_node_and_install_a_patch(demo, deeds):
    spec = definition(1, 2, repair={"after": "2s"}, autoUpdate=window_from_now(only=["os"]))
    spec["timeouts"] |= {"boot": "20s"}
    demo.apply(spec)
    before = demo.nodes()
    demo.by_hand("homelab-work-1", "POST", "/status/stop")
    assert deeds.ended("start", "work-1")["actor"] == "autopilot:repair"

    demo.lab("/guests/homelab-work-1", {"kubeletDown": True})
    deeds.ended("restart", "work-1")
    assert demo.nodes()["work-1"]["mac"] == before["work-1"]["mac"] and len(demo.ready_nodes()) == 3

    demo.delete_by_hand("homelab-work-2")
    assert actions(deeds.ended("replace", "work-2")) == {"work-2": "replace"}

    demo.cli("node", "drain", "homelab", "work-2", "--yes")
    demo.by_hand("homelab-work-2", "POST", "/status/stop")
    until(lambda: "work-2 is stopped, and is left alone" in notes(demo), "it to respect the drain")
    demo.lab("/world", {"talosReleases": ["1.12.7", "1.13.0"]})
    demo.cli("node", "start", "homelab", "work-2", "--yes")
    until(lambda: "since work-2 is cordoned" in notes(demo, held=True), "it to hold the patch back")
    deeds.assert_no_more()
    demo.cli("node", "uncordon", "homelab", "work-2", "--yes")

    job = demo.kill_at(deeds.started("patch", "os 1.12.7"), [("node.soak", "running")])
    assert (job["state"], job["actor"]) == ("succeeded", "autopilot:update")
    assert {node["osVersion"] for node in demo.nodes().values()} == {"1.12.7"}
    assert len(demo.json("snapshot", "list", "homelab")) == 1
    demo.assert_settled(spec)
    demo.apply(spec)
    deeds.assert_no_more()


def test_a_cluster_is_scaled_repaired_and_patched(demo):
    deeds = Deeds(demo)
    grow_a_pool_from_nothing_for_pods_that_fit_and_shrink_it_when_they_let_it(demo, deeds)
    start_restart_and_replace_a_node_and_install_a_patch(demo, deeds)


def test_packages_are_updated_once_in_a_window(demo):
    demo.lab("/guests/homelab-box-1", {"newKernel": True})
    demo.apply(machines({"box": {"count": 1}}, autoUpdate=window_from_now()))
    deeds = Deeds(demo)
    deeds.ended("packages", "packages")
    until(lambda: "package updates in a coming window" in notes(demo), "it to wait for the next week")
    deeds.assert_no_more()
    assert demo.vms()["homelab-box-1"]["boots"] == 2
