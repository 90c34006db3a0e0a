"""Names and addresses change under a running cluster, and nothing is rebuilt."""

import json
import re

from harness import actions, address, definition, effects, messages, until


def vmids(demo):
    return {name: vm["vmid"] for name, vm in demo.vms().items()}


def answers_at(demo, host):
    server = f"--server=https://{host}:6443"
    return demo.kubectl(server, "--request-timeout=3s", "get", "--raw=/readyz", status=None) == "ok"


def give_it_a_vip_and_a_wider_subnet(demo, spec):
    spec["network"] |= {"vip": address(10), "subnet": f"{address(0)}/23"}
    assert effects(demo.plan(spec), "api.address") == {"endpoint": "live", "vip": "live"}
    demo.apply(spec)
    assert f"https://{address(10)}:6443" in demo.cli("kubeconfig", "homelab").stdout and answers_at(demo, address(10))
    narrow = spec | {"network": spec["network"] | {"subnet": f"{address(0)}/24"}}
    assert "can widen network.subnet" in messages(demo.plan(narrow, status=1))


def move_the_vip(demo, spec):
    demo.cli("snapshot", "take", "homelab")
    demo.kubectl("create", "deployment", "direct", "--image=direct", "--replicas=0")
    demo.kubectl("set", "env", "deployment/direct", f"KUBERNETES_SERVICE_HOST={address(10)}")
    spec["network"]["vip"] = address(9)
    job = demo.start(spec, "--canary")
    until(lambda: demo.json("job", "show", job)["state"] in ("paused", "failed"), "the pause")
    assert answers_at(demo, address(9)) and answers_at(demo, address(10))
    demo.cancel(job)
    third = spec | {"network": spec["network"] | {"vip": address(8)}}
    assert "still moving" in messages(demo.plan(third, status=1))
    assert actions(demo.plan(spec)) == {"api.address": "update"}
    job = demo.start(spec)
    demo.waits_for(job, f"default/direct to stop using {address(10)}")
    demo.kubectl("delete", "deployment", "direct")
    demo.cli("job", "wait", job)
    (demo.folder / "homelab.kubeconfig").unlink()
    assert answers_at(demo, address(9)) and not answers_at(demo, address(10))
    demo.assert_settled(spec)


def restore_a_snapshot_from_before(demo, spec):
    demo.cli("restore", "homelab", "--confirm=homelab", "--allow-destroy")
    noted = demo.kubectl("get", "configmaps,daemonsets", "-A", "-o=yaml")
    assert re.findall(rf".*{address(10)}\b.*", noted) == []
    demo.apply(spec)


def rename_the_pool(demo, spec):
    spec["pools"]["apps"] = spec["pools"].pop("work")
    assert "add `renamedFrom: work`" in messages(demo.plan(spec), "warning")
    spec["pools"]["apps"]["renamedFrom"] = "work"
    assert actions(demo.plan(spec)) == {"apps-1": "update"}
    demo.apply(spec)
    del spec["pools"]["apps"]["renamedFrom"]
    demo.assert_settled(spec)
    assert demo.nodes()["apps-1"]["state"] == "ready"


def replace_all_with_the_new_one_first(demo, spec):
    spec["defaults"]["firmware"] = "uefi"
    assert "only control-plane node" in messages(demo.plan(spec, status=1))
    plan = demo.plan(spec, "--surge")
    assert actions(plan) == {"cp-1": "create", "apps-1": "create", "cp-1-old": "delete", "apps-1-old": "delete"}
    job = demo.start(spec, "--surge", "--allow-destroy")
    steps = demo.kill_at(job, [("node.drain", "running")])["steps"]
    order = [step["node"] for step in steps if step["kind"] in ("node.record", "machine.delete")]
    assert order == ["cp-1", "cp-1-old", "apps-1", "apps-1-old"], json.dumps(steps)
    assert demo.ready_nodes() == ["homelab-apps-1", "homelab-cp-1b"]
    demo.assert_settled(spec)


def test_a_cluster_outlives_its_names_and_addresses(demo, flavor):
    spec = definition(1, 1, flavor=flavor)
    del spec["network"]["vip"]
    demo.apply(spec)
    demo.kubectl("create", "configmap", "kept")
    before = vmids(demo)
    give_it_a_vip_and_a_wider_subnet(demo, spec)
    move_the_vip(demo, spec)
    rename_the_pool(demo, spec)
    assert vmids(demo) == before and demo.ready_nodes() == sorted(before)
    assert all(vm["boots"] == 1 for vm in demo.vms().values())
    restore_a_snapshot_from_before(demo, spec)
    replace_all_with_the_new_one_first(demo, spec)
    assert demo.get("configmap", "kept")
