"""Plain machines, through a real sshd."""

import fcntl
import hashlib
import json
import urllib.request

from harness import actions, address, checks, machines, messages, notes_of, only_settings, until

AWKWARD = 'it\'s "$(touch /srv/pwned)" `touch /srv/pwned`\nsecond line; {{ 7 * 7 }} \\'


def test_ansible_reaches_four_machines_whose_text_stayed_text(demo):
    key = demo.key_pair()
    pools = {
        "web": {"count": 3, "packages": ["nginx"], "description": AWKWARD, "labels": {"note": AWKWARD}},
        "big-db": {
            "dataDisks": [{"name": "data", "size": "9GiB", "mount": True}],
            "cloudConfig": {"runcmd": [["touch", "/srv/own"]]},
        },
    }
    spec = machines(pools, ssh={"user": "admin", "port": 2222, "authorizedKeys": [f"{key} {AWKWARD}"]})
    spec["os"] |= {"packages": ["htop"], "cloudConfig": {"write_files": [{"path": "/srv/motd", "content": AWKWARD}]}}
    spec["network"] |= {"vlan": 30, "ntp": ["ntp.example.com"]}
    demo.apply(spec)
    demo.assert_settled(spec)
    assert demo.volumes("iso") == [] and demo.json("cluster", "show", "homelab")["summary"] == "All 4 machines answer."

    (demo.folder / "inventory.yaml").write_text(demo.cli("inventory", "homelab").stdout)
    demo.env |= {
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_SSH_ARGS": "-o ControlMaster=no",
        "ANSIBLE_PIPELINING": "1",
    }
    assert (
        demo.run("ansible", "-i", "inventory.yaml", "--private-key=id", "-m", "ping", "web:big_db").stdout.count(
            '"pong"'
        )
        == 4
    )

    facts = json.loads(demo.ssh("homelab-web-1", "cat /etc/ansible/facts.d/slipway.fact"))
    assert (facts["description"], facts["labels"]) == (AWKWARD, {"note": AWKWARD})
    assert (
        demo.ssh("homelab-web-1", "head -1 .ssh/authorized_keys; cat /srv/motd; ls /srv")
        == f"{key} {AWKWARD.replace(chr(10), ' ')}\n{AWKWARD}motd\n"
    )
    assert demo.ssh("homelab-big-db-1", "ls /srv; sudo id -u") == "motd\nown\n0\n"
    vms = demo.vms()
    assert (
        list(vms["homelab-web-1"]["packages"]) == ["qemu-guest-agent", "htop", "nginx"]
        and "tag=30" in vms["homelab-web-1"]["config"]["net0"]
    )
    assert "qemu-guest-agent" in vms["homelab-web-1"]["services"] and vms["homelab-big-db-1"]["mounted"] == [
        "/var/mnt/data"
    ]
    assert len({demo.guest_file(name, "/etc/machine-id").read_text() for name in vms}) == 4
    assert f"[{address(11)}]:2222 ssh-ed25519 " in demo.cli("known-hosts", "homelab").stdout
    assert "without Kubernetes" in demo.cli("kubeconfig", "homelab", status=1).stderr
    assert "Plain machines have no etcd" in demo.cli("snapshot", "take", "homelab", status=1).stderr

    # Keys and packages change in place, a key that a person added stays, and a restart without the seed changes nothing.
    other, theirs = demo.key_pair("other"), demo.key_pair("theirs")
    demo.ssh("homelab-web-1", f"echo {theirs} >> .ssh/authorized_keys")
    spec["ssh"]["authorizedKeys"] = [other]
    spec["network"]["dns"] = [address(2)]
    spec["pools"]["web"]["count"] = 2
    spec["pools"]["big-db"] |= {"cores": 4, "packages": ["jq"]}
    assert actions(demo.plan(spec)) == {"web-1": "update", "web-2": "update", "web-3": "delete", "big-db-1": "restart"}
    demo.apply(spec, "--allow-destroy")
    demo.ssh("homelab-web-1", "true", status=255)
    assert address(2) in demo.ssh("homelab-web-1", "sudo cat /etc/netplan/*", key="theirs")
    demo.ssh("homelab-big-db-1", "true", key="other")
    db = demo.vms()["homelab-big-db-1"]
    assert (db["boots"], db["mounted"], "jq" in db["packages"]) == (2, ["/var/mnt/data"], True)

    demo.lab("/guests/homelab-web-2", {"newKernel": True})
    said = demo.cli("cluster", "update", "homelab", "--yes").stdout
    assert (said.count("It needs no restart"), said.count("shut down"), said.count("booted")) == (2, 1, 1), said
    assert {name: vm["boots"] for name, vm in demo.vms().items()} == {
        "homelab-web-1": 1,
        "homelab-web-2": 2,
        "homelab-big-db-1": 2,
    }
    demo.cli("cluster", "stop", "homelab", "--yes")
    demo.cli("cluster", "start", "homelab", "--yes")
    assert checks(demo.json("verify", "homelab")) == {"machine": "passed"}

    # Without its data disk a machine is not up, and it is again once the disk is back.
    disk = demo.vms()["homelab-big-db-1"]["config"]["scsi1"]
    for setting, well in ((disk.replace("sw-data", "other"), False), (disk, True)):
        demo.by_hand("homelab-big-db-1", "POST", "/status/stop")
        demo.by_hand("homelab-big-db-1", "PUT", "/config", scsi1=setting)
        demo.by_hand("homelab-big-db-1", "POST", "/status/start")
        until(lambda: demo.ssh("homelab-big-db-1", "echo up", key="other", status=None), "the machine")
        verified = demo.cli("verify", "homelab", status=0 if well else 1)
        assert ("the data disk data is not mounted" in verified.stdout + verified.stderr) != well

    demo.ssh(
        "homelab-web-2",
        "sudo sh -c 'rm /etc/ssh/ssh_host_ed25519_key; ssh-keygen -q -t ed25519 -N \"\" -f /etc/ssh/ssh_host_ed25519_key'",
        key="other",
    )
    assert "shows another SSH host key" in messages(demo.plan(spec), "warning")
    assert "shows another SSH host key" in messages(demo.plan(spec | {"os": spec["os"] | {"packages": []}}, status=1))
    demo.cli("node", "replace", "homelab", "web-2", "--yes", "--allow-destroy")
    # However often Slipway looks, it tries a refused key too rarely for sshd to shut it out.
    demo.ssh("homelab-web-2", "sed -i '/ slipway$/d' .ssh/authorized_keys", key="other")
    for _ in range(6):
        assert "does not accept Slipway's key" in messages(demo.plan(spec), "warning")
    demo.cli("destroy", "homelab", "--confirm", "homelab")
    assert demo.vms() == {} and demo.volumes("images", "iso") == []


def test_long_work_outlives_its_connection_and_the_server_and_a_new_image_replaces_nothing(demo):
    spec = machines({"box": {}})
    demo.lab("/delays", {"packages": 2})
    demo.lab("/guests/homelab-box-1", {"aptBusy": True})
    # The distribution publishes a new image between the plan and the download.
    demo.lab("/faults", [{"match": "POST .*/download-url", "effect": "error", "times": 100}])
    job = demo.start(spec)
    demo.lab("/world", {"imageBuild": 2})
    demo.lab("/faults", [])
    demo.waits_for(job, "homelab-box-1 to set itself up")
    demo.signal_server()
    for _ in range(20):
        demo.lab("/guests/homelab-box-1", {"dropConnections": True})
    demo.cli("job", "wait", job)
    log = demo.cli("job", "logs", job).stdout
    assert demo.vms()["homelab-box-1"]["tasks"] == ["configure"]
    assert [log.count(line) for line in ("Waiting for cloud-init", "Setting up qemu-guest-agent")] == [1, 1]

    demo.lab("/delays", {"packages": 0})
    demo.lab("/world", {"missingImages": ["nonesuch"]})
    demo.assert_settled(spec)
    spec["pools"] |= {"more": {"packages": ["nonesuch"]}}
    assert (
        "homelab-more-1 failed to set itself up: E: Unable to locate package nonesuch"
        in demo.apply(spec, status=1).stderr
    )
    spec["pools"]["more"] = {}
    demo.apply(spec)
    assert [vm["image"]["build"] for vm in demo.vms().values()] == [1, 2]

    url = f"{demo.details['mirrors']['cloudImages']}/debian-12-cloud/debian-12-genericcloud-amd64.qcow2"
    spec["os"] = {"flavor": "linux", "imageUrl": url, "imageChecksum": "0" * 64}
    plan = demo.plan(spec)
    assert only_settings(plan) == ["os.image", "os.imageChecksum", "os.imageUrl"]
    assert "os.image has changed, which only new nodes take up" in messages(plan, "warning")
    spec["pools"]["own"] = {"cloudConfig": {"runcmd": ["false"]}}
    assert "does not serve the image that has this checksum" in demo.apply(spec, status=1).stderr
    with urllib.request.urlopen(url) as response:
        spec["os"]["imageChecksum"] = f"sha256:{hashlib.sha256(response.read()).hexdigest()}"
    assert "cloud-init failed" in demo.apply(spec, status=1).stderr
    spec["pools"]["own"] = {}
    demo.apply(spec, "--allow-destroy")
    assert demo.vms()["homelab-own-1"]["image"]["distribution"] == "debian-12-cloud"
    # This mirror has no folder for each build.
    assert actions(demo.plan(machines(spec["pools"] | {"old": {}}, os={"flavor": "linux", "image": "debian-12"}))) == {
        "cluster": "update",
        "old-1": "create",
    }
    assert "cannot change ssh.user" in messages(demo.plan(spec | {"ssh": {"user": "ada", "port": 2222}}, status=1))


def test_a_change_is_not_done_while_only_the_kept_connection_gets_in(demo):
    spec = machines({"box": {}})
    demo.apply(spec)
    spec["pools"]["box"]["packages"] = ["htop"]
    (keys,) = demo.guest_file("homelab-box-1", "/home").glob("*/.ssh/authorized_keys")
    tasks = demo.guest_file("homelab-box-1", "/var/lib/slipway/tasks")
    earlier = set(tasks.glob("*/log"))
    with demo.guest_file("homelab-box-1", "/run/slipway/lock").open() as lock:
        # The node's task waits for it.
        fcntl.flock(lock, fcntl.LOCK_EX)
        job = demo.start(spec)
        (log,) = until(lambda: set(tasks.glob("*/log")) - earlier, "the task")
        before = demo.lab("/report")["sshConnections"]
        for line in ("first poll", "second poll"):
            with log.open("a") as file:
                print(line, file=file)
            until(lambda line=line: line in demo.cli("job", "logs", job).stdout, f"the {line}")
        assert demo.lab("/report")["sshConnections"] == before
        keys.write_text("")
    demo.waits_for(job, "does not accept Slipway's key")
    demo.cancel(job)


def make_template(demo, vmid, storage, **more):
    url = f"{demo.details['mirrors']['cloudImages']}/debian-13/debian-13-generic-amd64.qcow2"
    demo.admin("POST", "/nodes/pve2/storage/slipway/download-url", content="import", filename=f"{vmid}.qcow2", url=url)
    hardware = {
        "scsi0": f"{storage}:0,import-from=slipway:import/{vmid}.qcow2",
        "ide0": f"{storage}:cloudinit",
        "net0": "virtio,bridge=vmbr0",
        "net1": "virtio,bridge=vmbr0",
        "ciuser": "debian",
        "ipconfig0": "ip=dhcp",
        "sockets": 2,
        "protection": 1,
        "tags": "golden",
    }
    demo.admin("POST", "/nodes/pve2/qemu", vmid=vmid, name=f"golden-{vmid}", **hardware | more)
    demo.admin("POST", f"/nodes/pve2/qemu/{vmid}/template")


def test_templates_are_cloned_onto_any_host_and_left_as_they_were(demo):
    make_template(demo, 9000, "local-lvm")
    make_template(demo, 9001, "ceph")
    make_template(demo, 9002, "ceph", scsi1="ceph:1", bios="ovmf")
    before, volumes = demo.vms(), demo.volumes("images")

    def cloned(template, clone):
        return machines(
            {"box": {"count": 3, "dataDisks": [{"size": "1GiB"}]}},
            os={"flavor": "linux", "template": template, "clone": clone},
        )

    assert "9000 (golden-9000)" in messages(demo.plan(cloned(9005, "full"), status=1))
    refusal = messages(demo.plan(cloned(9002, "linked"), status=1))
    assert "this has scsi1" in refusal and "Set `firmware: uefi`" in refusal
    assert "which only pve2 has" in messages(
        demo.plan(cloned(9000, "linked") | {"nodes": {"box-1": {"host": "pve1"}}}, status=1)
    )

    pid_file = str(demo.folder / "server.pid")
    demo.lab("/faults", [{"match": "POST .*/clone", "effect": "kill-after", "pid_file": pid_file}])
    for template, clone, hosts in ((9000, "full", 3), (9001, "linked", 3), (9000, "linked", 1)):
        spec = cloned(template, clone)
        demo.cli("job", "wait", demo.start(spec))
        demo.assert_settled(spec)
        made = [vm for name, vm in demo.vms().items() if name not in before]
        assert len(made) == 3 and len({vm["host"] for vm in made}) == hosts
        for vm in made:
            assert not {"net1", "ide0", "ciuser", "sockets", "protection"} & vm["config"].keys()
            assert notes_of(vm["config"]) == ""
            assert (
                vm["config"]["tags"] == "homelab;slipway"
                and "size=20G" in vm["config"]["scsi0"]
                and "sw-data1" in vm["config"]["scsi1"]
            )
        demo.cli("destroy", "homelab", "--confirm", "homelab")
        assert (demo.vms(), demo.volumes("images")) == (before, volumes)
    assert demo.lab("/state")["faultsLeft"] == 0
