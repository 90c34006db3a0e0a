"""Proxmox as people run it: with HA, backups, snapshots and policies. Plain machines show that at the least cost."""

import pytest
from by_hand import upload_seed
from harness import effects, machines, messages, only_settings, until

BOX = "homelab-box-1"


def box(**keys):
    return machines({"box": {"host": "pve1", **keys}})


def meddle(demo, **change):
    demo.lab(f"/vms/{demo.vms()[BOX]['vmid']}", change)


def tasks(demo, *kinds):
    return [task["type"] for task in demo.lab("/state")["tasks"] if task["type"] in kinds and "slipway" in task["user"]]


def test_an_ha_resource_is_asked_once_and_stays_off_while_it_is_changed(demo):
    demo.apply(box())
    assert demo.vms()[BOX]["pending"] == {}
    meddle(demo, ha=True)
    demo.lab("/delays", {"ha_round": 0.6})
    demo.apply(box(memory="3GiB", host="pve2"))
    vm = demo.vms()[BOX]
    assert (vm["host"], vm["config"]["memory"], vm["pending"], vm["boots"]) == ("pve2", "3072", {}, 2)
    assert tasks(demo, "hamigrate", "hastop", "hastart") == ["hamigrate", "hastop", "hastart"]

    # Snapshots that come after the plan make the manager's migration fail.
    demo.lab("/faults", [{"match": "POST .*/migrate", "effect": "hold"}])
    job = demo.start(box(memory="3GiB", host="pve3"))
    until(lambda: demo.lab("/state")["held"], "the request to migrate")
    demo.by_hand(BOX, "POST", "/snapshot", snapname="late")
    demo.lab("/faults", [])
    assert "HA manager did not migrate the VM to pve3" in demo.cli("job", "wait", job, status=1).stderr
    demo.cli("destroy", "homelab", "--confirm=homelab")
    assert demo.vms() == {} and tasks(demo, "hastop") == ["hastop"] * 2


def test_a_job_waits_for_a_backup_and_resumes_a_paused_vm(demo):
    demo.apply(box())
    meddle(demo, lock="backup")
    spec = box(cores=3) | {"timeouts": {"shutdown": "1s"}}
    assert "Proxmox has locked VM 100 of box-1 (backup)" in messages(demo.plan(spec), "warning")
    job = demo.start(spec)
    demo.waits_for(job, "the backup of VM 100 to end")
    assert demo.vms()[BOX]["running"] and demo.vms()[BOX]["boots"] == 1
    meddle(demo, lock=None)
    demo.cli("job", "wait", job)
    assert demo.vms()[BOX]["config"]["cores"] == "3"

    demo.by_hand(BOX, "POST", "/status/suspend")
    assert demo.nodes()["box-1"]["reason"] == "Its VM is paused in Proxmox."
    assert only_settings(demo.plan(spec | {"ignore": ["power"]})) == ["ignore"]
    demo.apply(spec)
    assert not demo.vms()[BOX]["paused"] and demo.vms()[BOX]["boots"] == 2
    demo.by_hand(BOX, "POST", "/status/suspend", todisk=1)
    demo.cli("cluster", "stop", "homelab", "--yes")
    assert not demo.vms()[BOX]["running"] and "lock" not in demo.vms()[BOX]["config"]


@pytest.mark.both_versions
def test_disks_take_snapshots_and_move_only_as_proxmox_can(demo, pve):
    demo.admin("POST", "/storage", storage="files", type="dir", path="/srv", content="images")
    demo.admin("POST", "/storage", storage="thick", type="lvm", content="images")
    keys = {"storage": "files", "firmware": "uefi", "dataDisks": [{"size": "1GiB"}]}
    demo.apply(box(**keys))
    demo.by_hand(BOX, "POST", "/snapshot", snapname="monday")
    moved = box(**keys | {"dataDisks": [{"size": "1GiB", "storage": "thick"}]})
    assert "while VM 100 has snapshots (monday)" in messages(demo.plan(moved, status=1))
    assert "snapshots (monday) on the local storage files" in messages(demo.plan(box(**keys, host="pve2"), status=1))
    assert "monday" in demo.cli("destroy", "homelab", status=1).stdout

    demo.by_hand(BOX, "DELETE", "/snapshot/monday")
    assert effects(demo.plan(moved), "box-1") == {"dataDisks.data1.storage": {8: "restart", 9: "live"}[pve]}
    demo.apply(moved)
    assert demo.vms()[BOX]["config"]["scsi1"].startswith("thick:")


def test_a_disk_grown_on_its_storage_is_not_resized_and_a_volume_that_stays_is_named(demo):
    demo.apply(box())
    meddle(demo, growOnStorage={"scsi0": 30})
    plan = demo.plan(box(disk="30GiB"))
    assert only_settings(plan) == ["pools.box.disk"] and "qm rescan --vmid 100" in messages(plan, "warning")
    assert "is 30GiB and cannot shrink to 25GiB" in messages(demo.plan(box(disk="25GiB"), status=1))

    meddle(demo, busyVolumes=True)
    for _ in range(2):
        failure = demo.cli("destroy", "homelab", "--confirm=homelab", status=1).stderr
        assert "pvesm free local-lvm:vm-100-disk-0" in failure and demo.vms() == {}
    demo.admin("DELETE", "/nodes/pve1/storage/local-lvm/content/vm-100-disk-0")
    demo.cli("destroy", "homelab", "--confirm=homelab")


def test_a_request_that_succeeds_and_changes_nothing_is_not_repeated(demo):
    demo.apply(box())
    demo.lab("/faults", [{"match": "POST .*/config", "effect": "ignore", "times": 50}])
    assert "reported success, but nothing changed" in demo.apply(box(tags=["blue"]), status=1).stderr
    assert demo.lab("/state")["faultsLeft"] == 48


@pytest.mark.both_versions
def test_what_proxmox_would_refuse_in_the_job_is_refused_in_the_plan(demo, pve):
    def refusal(spec):
        return messages(demo.plan(spec, status=1))

    jumbo = box()
    jumbo["network"]["mtu"] = 9000
    assert "network.mtu: On pve1: the bridge vmbr0 has an MTU of 1500, less than 9000" in refusal(jumbo)
    demo.lab("/hosts/pve1", {"mtu": 9000})
    demo.plan(jumbo)
    demo.lab("/world", {"vnets": {"tunnel": 1450}})
    jumbo["network"]["bridge"] = "tunnel"
    assert "network.mtu: On pve1: the VNet tunnel has an MTU of 1450, less than 9000" in refusal(jumbo)
    jumbo["network"]["mtu"] = 1450
    demo.plan(jumbo)

    assert "Did you mean x86-64-v2-AES?" in refusal(box(cpuType="x86-64-v2-aes"))
    if pve == 9:
        cure = refusal(box(cpuType="custom-lab")).split("`")[1]
        demo.lab("/shell", {"command": cure})
    demo.plan(box(cpuType="custom-lab"))

    demo.lab("/hosts/pve1", {"maintenance": True})
    assert "On pve1: it is in maintenance" in refusal(box())
    placed = demo.plan(machines({"box": {"count": 3}}))["changes"]
    assert {field["to"] for change in placed for field in change["fields"] if field["path"] == "host"} == {
        "pve2",
        "pve3",
    }
    demo.lab("/hosts/pve1", {"maintenance": False, "zfsCacheGiB": 400})
    demo.plan(box(memory="200GiB"))

    demo.admin("PUT", "/cluster/options", user_tag_access="user-allow=list,user-allow-list=slipway;blue")
    plan = demo.plan(box(tags=["blue"]), status=int(pve == 9))
    assert messages(plan, "error" if pve == 9 else "warning").count("set the tag") == 1
    demo.admin("PUT", "/cluster/options", user_tag_access="user-allow=free", registered_tags="prod")
    demo.apply(box(cpuType="custom-lab"))
    assert "does not let the token set the tag prod" in refusal(box(cpuType="custom-lab", tags=["prod"]))


def test_a_template_that_cannot_be_linked_is_refused_in_the_plan(demo):
    demo.admin("POST", "/storage", storage="thick", type="lvm", content="images")
    upload_seed(demo, "pve2", "tools", {"readme": "text"})

    def linked(vmid, storage, host="pve1", status=1, as_root=None, **hardware):
        demo.admin("POST", "/nodes/pve2/qemu", vmid=vmid, scsi0=f"{storage}:4", **hardware)
        demo.lab(f"/vms/{vmid}", {"setAsRoot": as_root or {}})
        demo.admin("POST", f"/nodes/pve2/qemu/{vmid}/template")
        spec = box(host=host, firmware="uefi" if "bios" in hardware else "bios")
        plan = demo.plan(spec | {"os": {"flavor": "linux", "template": vmid, "clone": "linked"}}, status=status)
        return messages(plan) + messages(plan, "warning")

    assert "the type lvm, which has no linked clones" in linked(9000, "thick", host="pve2")
    assert "has hostpci0" in linked(9001, "ceph", as_root={"hostpci0": "0000:01:00.0"})
    assert "ide2 (local:iso/tools.iso) is on a local storage" in linked(
        9002, "ceph", ide2="local:iso/tools.iso,media=cdrom"
    )
    assert "efidisk0 (local-lvm:" in linked(9003, "ceph", bios="ovmf", efidisk0="local-lvm:1")
    assert "os.clone" not in linked(9004, "ceph", status=0, ide2="none,media=cdrom")
