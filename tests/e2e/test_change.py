"""Changing a cluster that runs. Building one is slow, so each test tells a longer story."""

import re
import subprocess

import pytest
from harness import BINARY, actions, address, definition, effects, messages, only_settings, until
from runbooks import Runbook


def attachment_on(host):
    spec = {"attacher": "csi", "nodeName": host, "source": {"persistentVolumeName": "pv-1"}}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "data"}, "spec": spec}


def test_the_control_plane_grows_shrinks_and_survives_a_dead_node(demo, flavor, everything):
    for count in (1, 3, 5, 3) if everything or flavor == "talos" else (4, 3):
        spec = definition(controlplanes=count, flavor=flavor)
        if len(demo.vms()) > count:
            assert "--allow-destroy" in demo.apply(spec, status=1).stderr
        demo.apply(spec, "--allow-destroy")
        names = [f"homelab-cp-{number}" for number in range(1, count + 1)]
        assert demo.lab("/state")["etcd"] == sorted(demo.vms()) == sorted(demo.kube_nodes()) == names

    demo.delete_by_hand("homelab-cp-1")
    assert (
        actions(demo.plan(spec)) == {"cp-1": "replace"}
        and demo.json("cluster", "show", "homelab")["health"] == "degraded"
    )
    demo.apply(spec, "--allow-destroy")
    demo.cli("node", "replace", "homelab", "cp-2", "--yes", "--allow-destroy")
    assert demo.lab("/state")["etcd"] == demo.ready_nodes() == names

    spec["defaults"]["memory"] = "5GiB"
    assert actions(demo.plan(spec)) == dict.fromkeys(["cp-1", "cp-2", "cp-3"], "restart")
    # Another member fails while cp-2 is drained, long after the gate has let it pass.
    demo.create(attachment_on("homelab-cp-2"))
    job = demo.start(spec)
    demo.waits_for(job, "to detach")
    demo.lab("/guests/homelab-cp-1", {"etcdDown": True})
    demo.kubectl("delete", "volumeattachment", "data")
    demo.waits_for(job, "the etcd member on homelab-cp-1 to be healthy")
    assert demo.vms()["homelab-cp-2"]["config"]["memory"] != "5120"
    demo.lab("/guests/homelab-cp-1", {"etcdDown": False})
    demo.cli("job", "wait", job)
    assert [(vm["config"]["memory"], vm["pending"]) for vm in demo.vms().values()] == [("5120", {})] * 3
    demo.assert_settled(spec)

    demo.cli("cluster", "stop", "homelab", "--yes")
    assert (
        not any(vm["running"] for vm in demo.vms().values())
        and demo.json("cluster", "show", "homelab")["health"] == "stopped"
    )
    demo.assert_settled(spec)
    demo.cli("cluster", "start", "homelab", "--yes")
    assert demo.ready_nodes() == names


def test_nodes_change_in_place(demo):
    spec = definition(workers=2)
    demo.apply(spec)
    demo.kubectl("create", "deployment", "web", "--image=web", "--replicas=4")
    before = demo.vms()
    live = {
        "tags": ["Blue"],
        "labels": {"rack": "a"},
        "taints": ["x=y:PreferNoSchedule"],
        "dataDisks": [{"size": "5GiB"}],
        "extraNics": [{"bridge": "vmbr0"}],
        "proxmoxPool": "k8s",
    }
    cold = {"cores": 4, "cpuType": "host", "disk": "30GiB", "patches": [{"machine": {"env": {"A": "b"}}}]}
    spec["nodes"] = {
        "work-1": live | {"patches": [{"machine": {"sysctls": {"vm.swappiness": "5"}}}]},
        "work-2": cold,
        "cp-1": {"host": "pve3", "storage": "ceph"},
    }
    demo.admin("POST", "/nodes/pve2/storage/local-lvm/content", vmid=9999, filename="vm-9999-pvc-1", size="1G")
    demo.by_hand("homelab-work-1", "PUT", "/config", scsi1="local-lvm:vm-9999-pvc-1")
    plan = demo.plan(spec)
    assert actions(plan) == {"cp-1": "move", "work-1": "update", "work-2": "restart"}
    assert set(effects(plan, "work-1").values()) == {"live"} and set(effects(plan, "work-2").values()) == {"restart"}
    demo.lab(f"/vms/{before['homelab-work-2']['vmid']}", {"lock": "backup"})
    job = demo.start(spec)
    demo.waits_for(job, "the backup of VM")
    assert len(demo.ready_nodes()) == 3
    demo.lab(f"/vms/{before['homelab-work-2']['vmid']}", {"lock": None})
    demo.cli("job", "wait", job)
    vms, nodes = demo.vms(), demo.kube_nodes()
    one, two = vms["homelab-work-1"], vms["homelab-work-2"]
    assert [vms[name]["boots"] for name in sorted(vms)] == [1, 1, 2] and vms["homelab-cp-1"]["host"] == "pve3"
    assert vms["homelab-cp-1"]["config"]["scsi0"].startswith("ceph:")
    assert (
        "pvc-1" in one["config"]["scsi1"]
        and "sw-data1" in one["config"]["scsi2"]
        and "net1" in one["config"]
        and one["pool"] == "k8s"
    )
    assert (
        one["config"]["net0"] == before["homelab-work-1"]["config"]["net0"] and "vm.swappiness" in one["machineConfig"]
    )
    assert (
        (two["config"]["cores"], two["config"]["cpu"]) == ("4", "host")
        and "size=30G" in two["config"]["scsi0"]
        and "A: b" in two["machineConfig"]
    )
    assert nodes["homelab-work-1"]["metadata"]["labels"]["rack"] == "a" and not nodes["homelab-work-2"]["spec"].get(
        "unschedulable"
    )
    demo.assert_settled(spec)

    spec["nodes"] = {"cp-1": spec["nodes"]["cp-1"]}
    assert "disk is 30GiB and cannot shrink to 20GiB" in messages(demo.plan(spec, status=1))
    spec["nodes"]["work-2"] = cold
    assert "keeps the data disk data1" in demo.apply(spec).stderr
    one, node = demo.vms()["homelab-work-1"], demo.kube_nodes()["homelab-work-1"]
    assert one["config"]["tags"] == "homelab;slipway" and "net1" not in one["config"] and "scsi2" in one["config"]
    assert "rack" not in node["metadata"]["labels"] and not node["spec"].get("taints")
    assert "cannot change network.podSubnet" in messages(
        demo.plan(spec | {"network": spec["network"] | {"podSubnet": "10.9.0.0/16"}}, status=1)
    )

    assert "-     proxmoxPool: k8s" in demo.json("revision", "diff", "homelab")["diff"]
    assert actions(demo.json("plan", "homelab", "--revision", 2)) == {"cluster": "update", "work-1": "update"}
    assert "admin saved revision 3" in demo.apply(spec, "--base-revision", 2, status=1).stderr

    demo.lab("/guests/homelab-work-1", {"hung": True})
    spec["timeouts"]["shutdown"] = "1s"
    spec["nodes"]["work-1"] = {"enabled": False}
    log = demo.apply(spec, "--allow-destroy").stdout
    assert "local-lvm:vm-9999-pvc-1" in log and log.index("Pressing its power button") < log.index(
        "Stopping the VM hard"
    )
    assert demo.ready_nodes() == ["homelab-cp-1", "homelab-work-2"] and "local-lvm:vm-9999-pvc-1" in demo.volumes(
        "images"
    )


@pytest.mark.demo("--check-interval=2s")
def test_what_people_do_in_proxmox_is_no_damage(demo):
    spec = definition(workers=2, nodes={"work-2": {"vmid": 412}})
    demo.apply(spec)
    demo.by_hand("homelab-cp-1", "POST", "/migrate", target="pve2", online=1, with_local_disks=1)
    demo.by_hand("homelab-work-1", "POST", "/clone", newid=700, name="copy", full=1)
    demo.by_hand(
        "homelab-work-1",
        "PUT",
        "/config",
        scsi5="local-lvm:3",
        net3="virtio,bridge=vmbr0",
        tags="slipway;homelab;Mine",
        description="notes",
    )
    # A backup that is restored beside its original has the same UUID.
    demo.by_hand("homelab-cp-1", "POST", "/clone", newid=701, name="restored", full=1)
    demo.by_hand("restored", "PUT", "/config", smbios1=demo.vms()["homelab-cp-1"]["config"]["smbios1"])
    demo.assert_settled(spec)
    assert demo.nodes()["cp-1"]["host"] == "pve2"

    demo.by_hand("homelab-work-2", "POST", "/status/stop")
    demo.lab(f"/vms/{demo.vms()['homelab-work-2']['vmid']}", {"restoreAs": 800})
    writes = demo.lab("/report")["writes"]
    until(
        lambda: actions({"changes": demo.json("cluster", "list")[0]["drift"]}) == {"work-2": "update"},
        "the scheduled check",
    )
    assert demo.lab("/report")["writes"] == writes
    assert only_settings(demo.plan(spec | {"ignore": ["power"]})) == ["ignore"]
    stale = demo.api("POST", "/plans", {"cluster": "homelab"})
    demo.by_hand("homelab-work-2", "PUT", "/config", memory=1024)
    assert effects(demo.api("POST", f"/plans/{stale['id']}/approval", {}, 409)["plan"], "work-2") == {
        "memory": "live",
        "power": "live",
    }
    demo.apply(spec)
    assert demo.nodes()["work-2"]["vmid"] == 800 and len(demo.ready_nodes()) == 3

    host = demo.vms()["homelab-work-2"]["host"]
    for offline in {"pve1", host}:
        demo.lab(f"/hosts/{offline}", {"online": False})
        plan = demo.plan(spec)
        assert plan["changes"] == [] and f"The host {offline} cannot be seen" in messages(plan, "warning")
        if offline == host:
            assert "work-2 cannot be removed" in messages(demo.plan(definition(workers=1), status=1))
            demo.cli("destroy", "homelab", "--confirm", "homelab", "--delete-foreign-volumes", status=1)
        demo.lab(f"/hosts/{offline}", {"online": True})
    demo.set_privilege("Slipway", "VM.Audit", granted=False)
    plan = demo.plan(spec, status=1)
    assert plan["changes"] == [] and "lacks VM.Audit" in messages(plan)
    demo.set_privilege("Slipway", "VM.Audit", granted=True)

    demo.apply(spec | {"protect": True})
    assert demo.vms()["homelab-cp-1"]["config"]["protection"] == "1"
    assert "The cluster is protected" in demo.cli("destroy", "homelab", "--confirm", "homelab", status=1).stderr
    assert "work-2 is protected" in messages(demo.plan(definition(workers=1), status=1))
    demo.apply(spec)
    assert "which Slipway did not make" in demo.cli("destroy", "homelab", "--confirm", "homelab", status=1).stderr
    demo.by_hand("homelab-work-1", "PUT", "/config", delete="scsi5")
    demo.by_hand("homelab-work-1", "PUT", "/config", delete="unused0")
    demo.cli("destroy", "homelab", "--confirm", "homelabb", status=1)
    demo.cli("destroy", "homelab", "--confirm", "homelab")
    assert (
        list(demo.vms()) == ["copy", "restored"]
        and demo.volumes("images", "iso") == ["local-lvm:vm-700-disk-0", "local-lvm:vm-701-disk-0"]
        and demo.json("cluster", "list") == []
    )


@pytest.mark.one_flavor("talos")
def test_a_blocked_drain_names_the_budget_and_cancelling_uncordons(demo, flavor):
    demo.apply(definition(workers=1, flavor=flavor, addons={"cilium": {"hubble": True}}))
    # Cilium's second operator and Hubble's only relay then fit nowhere, which must not hold up the restart.
    demo.cli("node", "drain", "homelab", "work-1", "--yes")
    demo.cli("node", "restart", "homelab", "work-1", "--yes")
    demo.cli("node", "uncordon", "homelab", "work-1", "--yes")

    demo.kubectl("create", "deployment", "postgres", "--image=postgres")
    demo.kubectl("rollout", "status", "deployment/postgres", "--timeout=90s")
    demo.kubectl("create", "poddisruptionbudget", "postgres", "--selector=app=postgres", "--min-available=1")
    job = demo.start(definition(flavor=flavor), "--allow-destroy")
    until(lambda: "disruption budget postgres" in demo.cli("job", "show", job).stdout, "the budget to be named")
    runbook = Runbook(demo, "A drain is stuck")
    assert runbook.is_named_in(runbook.step(job=job))
    demo.signal_server()
    assert demo.kube_nodes()["homelab-work-1"]["spec"]["unschedulable"]
    demo.cli("job", "cancel", job)
    demo.cli("job", "wait", job, status=1)
    assert demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1"] and "Running" in demo.kubectl("get", "pods")

    assert re.search(r"postgres +1 +N/A +0 ", runbook.kubectl())
    runbook.kubectl()
    demo.create(attachment_on("homelab-work-1"))
    job = runbook.start(job=job)
    until(lambda: "the volume pv-1 to detach" in demo.cli("job", "show", job).stdout, "the volume to be named")
    demo.kubectl("delete", "volumeattachment", "data")
    demo.cli("job", "wait", job)
    assert list(demo.vms()) == demo.ready_nodes() == ["homelab-cp-1"]
    runbook.finish()

    old_key = (demo.folder / "homelab.kubeconfig").rename(demo.folder / "old")
    demo.cli("recreate", "homelab", "--confirm", "homelab")
    assert "postgres" not in demo.kubectl("get", "deployments") and demo.ready_nodes() == ["homelab-cp-1"]
    demo.run("kubectl", "--kubeconfig", old_key, "get", "nodes", status=1)
    demo.cli("forget", "homelab", "--confirm", "homelab")
    assert demo.json("cluster", "list") == [] and demo.vms()["homelab-cp-1"]["running"]


def test_clusters_applied_at_once_share_nothing_and_queue_on_a_slow_storage(demo):
    demo.lab("/delays", {"allocate": 0.5, "lock_timeout": 0.3})
    applies = []
    for name, vip in (("left", 8), ("right", 9)):
        spec = definition(workers=2, name=name, defaults={"storage": "ceph"})
        spec["network"]["vip"] = address(vip)
        (demo.folder / f"{name}.yaml").write_text(demo.text_of(spec))
        applies.append(
            subprocess.Popen(
                [BINARY, "apply", "-f", f"{name}.yaml", "--yes", "--verbose"],
                env=demo.env,
                cwd=demo.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
    logs = [process.communicate()[0] for process in applies]
    assert [process.returncode for process in applies] == [0, 0], logs
    nodes = [*demo.nodes("left").values(), *demo.nodes("right").values()]
    assert (
        len({node["vmid"] for node in nodes})
        == len({node["address"] for node in nodes})
        == len(demo.volumes("images"))
        == 6
    )
    assert "got lock request timeout" in "".join(logs)
    assert "is held by the cluster right" in messages(demo.plan(spec | {"name": "third"}, status=1))
