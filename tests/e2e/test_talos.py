"""What a Talos node makes of its disks and its configuration. One node with Talos's own network shows that."""

import re

from harness import address, definition, effects, local_volume, lost, messages, until

NODE = "homelab-cp-1"


def lone_node(version="1.12.6", **keys):
    spec = definition(os={"flavor": "talos", "version": version}, kubernetes={"version": "1.34.3", "cni": "system"})
    spec["pools"]["cp"] |= keys
    return spec


def volume(name, selector):
    provisioning = {"diskSelector": {"match": selector}, "minSize": "512MiB"}
    return {"apiVersion": "v1alpha1", "kind": "UserVolumeConfig", "name": name, "provisioning": provisioning}


def talosctl(demo, *argv):
    (demo.folder / "talosconfig").write_text(demo.cli("talosconfig", "homelab").stdout)
    return demo.run("talosctl", "--talosconfig=talosconfig", "-n", demo.nodes()["cp-1"]["address"], *argv)


def test_a_disk_without_a_wwn_is_mended_without_hiding_files_and_a_restore_names_what_it_erases(demo):
    spec = lone_node(dataDisks=[{"name": "media", "size": "2GiB"}])
    demo.apply(spec)
    # As 0.1.0 made it.
    demo.by_hand(NODE, "PUT", "/config", scsi1=re.sub(",wwn=.*", "", demo.vms()[NODE]["config"]["scsi1"]))
    demo.by_hand(NODE, "POST", "/status/reboot")
    until(lambda: demo.vms()[NODE].get("console") and demo.nodes()["cp-1"]["state"] == "ready", "the node")
    demo.assert_settled(spec)
    demo.lab(f"/guests/{NODE}", {"write": "/var/mnt/media/film"})
    spec["pools"]["cp"]["dataDisks"][0]["mount"] = True
    assert "mounting the data disk media there would hide them" in messages(demo.plan(spec, status=1))

    old = demo.text_of(volume("media", "disk.serial == 'sw-media'"))
    (demo.folder / "old.yaml").write_text(f"{demo.vms()[NODE]['machineConfig']}---\n{old}")
    talosctl(demo, "apply-config", "--file=old.yaml")
    log = demo.apply(spec)
    assert "has never found the data disk media, and writes /var/mnt/media to its system disk" in log.stderr
    assert demo.vms()[NODE]["mounts"] == [] and demo.plan(spec)["changes"] == []
    shown = demo.json("cluster", "show", "homelab")
    assert shown["health"] == "degraded" and "media is not in use (no disks matched" in shown["summary"]
    assert "files.lost" in demo.cli("destroy", "homelab", status=1).stdout

    demo.lab(f"/guests/{NODE}", {"move": ["/var/mnt/media", "/var/mnt/saved"]})
    assert effects(demo.plan(spec), "cp-1") == {"dataDisks.media.wwn": "restart", "dataDisks.media.foundBy": "restart"}
    demo.apply(spec)
    assert demo.vms()[NODE]["mounts"] == ["/var/mnt/media"] and "/var/mnt/saved/film" in demo.vms()[NODE]["files"]
    assert demo.json("cluster", "show", "homelab")["health"] == "healthy"

    unmounted = lone_node(dataDisks=[{"name": "media", "size": "2GiB"}])
    assert "will no longer mount the data disk media" in messages(demo.plan(unmounted), "warning")
    demo.create(local_volume("films", NODE, "/var/mnt/media/films"))
    assert "which holds these volumes: films." in messages(demo.plan(unmounted, status=1))

    name = "pvc-11111111-2222-3333-4444-555555555555"
    for path in ("/var/mnt/media/song", f"/opt/local-path-provisioner/{name}_default_db/table"):
        demo.lab(f"/guests/{NODE}", {"write": path})
    claimed = local_volume(name, NODE, f"/opt/local-path-provisioner/{name}_default_db")
    claimed["spec"]["claimRef"] = {"namespace": "default", "name": "db"}
    demo.create(claimed)
    demo.cli("snapshot", "take", "homelab")
    plan = demo.json("restore", "homelab", "--dry-run")
    assert lost(plan) == ["/opt/local-path-provisioner (default/db)", "/var/mnt/saved"]
    assert all(change["destructive"] for change in plan["changes"])
    assert "--allow-destroy" in demo.cli("restore", "homelab", "--confirm=homelab", status=1).stderr
    # The HA manager must not stop the node before it has erased its etcd.
    demo.lab("/vms/100", {"ha": True})
    demo.lab("/delays", {"shutdown": 1})
    demo.cli("restore", "homelab", "--confirm=homelab", "--allow-destroy")
    assert [path for path in demo.vms()[NODE]["files"] if "/mnt/" in path] == ["/var/mnt/media/song"]
    for command in ("destroy", "recreate"):
        assert "snapshot.lost" in demo.cli(command, "homelab", status=1).stdout


def test_changes_take_effect_on_a_talos_that_is_newer_than_talosctl(demo):
    demo.lab("/world", {"talosReleases": ["1.14.0"]})
    spec = lone_node("1.14.0")
    demo.apply(spec)
    spec["network"]["gateway"] = address(2)
    spec["os"]["patches"] = [{"apiVersion": "v1alpha1", "kind": "EnvironmentConfig", "variables": {"C": "d"}}]
    demo.apply(spec)
    vm = demo.vms()[NODE]
    assert (vm["gateway"], vm["boots"]) == (address(2), 1) and "EnvironmentConfig" in vm["machineConfig"]

    # Talos 1.14 calls this applied, and reads it only when it boots.
    spec["os"]["patches"].append({"machine": {"env": {"A": "b"}}})
    demo.apply(spec)
    assert demo.vms()[NODE]["environment"] == {"A": "b"}

    spec["os"]["patches"].append(volume("extra", "!system_disk"))
    job = demo.start(spec)
    demo.waits_for(job, "the volume /var/mnt/extra on homelab-cp-1: no disks matched")
    assert demo.nodes()["cp-1"]["state"] == "not-ready"
    demo.by_hand(NODE, "PUT", "/config", scsi5="local-lvm:1")
    demo.cli("job", "wait", job)

    encryption = {"provider": "luks2", "keys": [{"nodeID": {}, "slot": 0}]}
    spec["os"]["patches"][-1]["encryption"] = encryption
    refusal = messages(demo.plan(spec, status=1))
    assert "turn the encryption of the volume extra on" in refusal and "Add a second volume" in refusal
    spec["os"]["patches"][-1] = {"machine": {"systemDiskEncryption": {"ephemeral": encryption}}}
    assert effects(demo.plan(spec, status=1), "cp-1")["os.diskEncryption"] == "replace"
