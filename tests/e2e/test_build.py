import base64
import functools
import json
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from harness import actions, address, definition, example, notes_of, until
from runbooks import Runbook


def record_children(demo):
    """Restarts the server with a talosctl and a helm that first write down their arguments and environment."""
    spies, record = demo.folder / "spies", demo.folder / "children"
    spies.mkdir()
    for name in ("talosctl", "helm"):
        script = (
            f'#!/bin/sh\n{{ printf \'%s\\0\' {name} "$@"; export -p; }} >>{record}\nexec {shutil.which(name)} "$@"\n'
        )
        (spies / name).write_text(script)
        (spies / name).chmod(0o700)
    (demo.folder / "server-env.json").write_text(json.dumps({"PATH": f"{spies}:{demo.env['PATH']}"}))
    demo.signal_server(signal.SIGTERM)
    return record


def secrets_in(value):
    if isinstance(value, dict):
        return [found for key, item in value.items() if key not in ("crt", "id") for found in secrets_in(item)]
    pem = base64.b64decode(value).decode().splitlines()[1] if value.startswith("LS0t") else value
    return [value[-80:-16] if len(value) > 100 else value, pem]


@pytest.mark.both_versions
def test_the_example_builds_five_ready_nodes_and_leaves_no_secret_behind(demo):
    children = record_children(demo)
    text = example() + "# a remark that only the definition holds\n"
    plan = demo.plan(text, "--detailed-exitcode", status=2)
    assert actions(plan) == dict.fromkeys(["cp-1", "cp-2", "cp-3", "work-1", "work-2", "addons.cilium"], "create")
    assert demo.lab("/report")["writes"] == 0
    log = demo.apply(text).stdout
    assert "\x1b" not in log and "Job 1 succeeded." in log

    assert demo.ready_nodes() == [f"homelab-{name}" for name in ("cp-1", "cp-2", "cp-3", "work-1", "work-2")]
    assert f"server: https://{address(10)}:6443" in (demo.folder / "homelab.kubeconfig").read_text()
    (demo.folder / "talosconfig").write_text(demo.cli("talosconfig", "homelab").stdout)
    nodes, vms = demo.nodes(), demo.vms()
    for name, node in nodes.items():
        vm = vms[f"homelab-{name}"]
        assert (
            "v1.12.6"
            in demo.run(
                "talosctl", "--talosconfig=talosconfig", "-e", node["address"], "-n", node["address"], "version"
            ).stdout.partition("Server:")[2]
        )
        assert (node["host"], node["vmid"], node["state"], node["osVersion"], node["kubernetesVersion"]) == (
            vm["host"],
            vm["vmid"],
            "ready",
            "1.12.6",
            "1.34.3",
        )
        assert node["mac"] in vm["config"]["net0"] and "size=20G" in vm["config"]["scsi0"]
    assert {nodes[f"cp-{n}"]["host"] for n in (1, 2, 3)} == {"pve1", "pve2", "pve3"}
    assert (nodes["work-2"]["host"], nodes["work-2"]["vmid"], nodes["work-2"]["address"]) == ("pve3", 412, address(42))
    assert vms["homelab-work-2"]["config"]["tags"] == "gpu;homelab;slipway"
    assert (
        "size=100G" in vms["homelab-work-1"]["config"]["scsi1"] and vms["homelab-work-1"]["config"]["memory"] == "8192"
    )
    assert sorted(task["host"] for task in demo.lab("/state")["tasks"] if task["type"] == "download") == [
        "pve1",
        "pve2",
        "pve3",
    ]
    assert demo.volumes("iso") == []
    assert demo.kubectl(
        "get", "ciliumloadbalancerippool", "slipway", "-o", "jsonpath={.spec.blocks[0].stop}"
    ) == address(220)
    demo.assert_settled(text)
    assert demo.plan(text, "--detailed-exitcode")["changes"] == []
    demo.cli("verify", "homelab")
    assert [(job["kind"], job["state"], job["actor"]) for job in demo.json("job", "list")] == [
        ("verify", "succeeded", "admin"),
        ("apply", "succeeded", "admin"),
    ]
    assert [
        entry["details"]["kind"] for entry in demo.json("audit", "list") if entry["action"] == "credential.read"
    ] == ["talosconfig", "kubeconfig"]
    assert list(demo.json("inventory", "homelab")["all"]["children"]["work"]["hosts"]) == [
        "homelab-work-1",
        "homelab-work-2",
    ]

    files = demo.json("export", "homelab")["files"]
    assert yaml.safe_load(files["node-work-2.yaml"].split("---")[0]) == yaml.safe_load(
        vms["homelab-work-2"]["machineConfig"].split("---")[0]
    )
    secrets = [
        *secrets_in(yaml.safe_load(files["secrets.yaml"])),
        demo.details["siteSecret"],
        demo.details["password"],
        demo.env["SLIPWAY_TOKEN"][-40:],
    ]
    secrets += ["PRIVATE KEY", "a remark that only", "loadBalancerRange"]
    places = {
        str(path): path.read_bytes()
        for path in [*Path(demo.env["SLIPWAY_DATA"]).rglob("*"), demo.folder / "server.log"]
        if path.is_file()
    }
    places |= {
        "children": children.read_bytes(),
        "job log": demo.cli("job", "logs", 1).stdout.encode(),
        "audit": demo.cli("audit", "list", "--json").stdout.encode(),
    }
    places |= {"storages": "".join(volume["data"] for volume in demo.lab("/state")["volumes"]).encode()}
    assert (
        len(secrets) > 20
        and b"--with-secrets\0/dev/fd/" in places["children"]
        and b"helm\0upgrade" in places["children"]
    )
    assert [
        (place, secret) for place, content in places.items() for secret in secrets if secret.encode() in content
    ] == []


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: json.dumps(value)}
    return {leaf: text for key, inner in value.items() for leaf, text in leaves(inner, (*path, key)).items()}


def test_one_node_with_every_option_runs_workloads(demo):
    for host in ("pve1", "pve2", "pve3"):
        demo.lab(f"/hosts/{host}", {"mtu": 9000})
    demo.lab("/shell", {"command": "pveum role modify Slipway --append 1 --privs Sys.Modify"})
    demo.set_privilege("SlipwayFiles", "Datastore.Allocate", granted=False)
    demo.lab("/hosts/pve2", {"bridges": ["vmbr0", "vmbr1"]})
    spec = definition(
        os={
            "flavor": "talos",
            "version": "1.11.1",
            "extensions": ["siderolabs/iscsi-tools"],
            "registryMirrors": {"registry.example.com": ["https://mirror.example.com"]},
        }
    )
    spec["kubernetes"] = {"version": "1.33.4", "apiNames": ["k8s.example.com"]}
    spec["network"] |= {
        "vlan": 30,
        "mtu": 9000,
        "ntp": ["ntp.example.com"],
        "podSubnet": "10.32.0.0/16",
        "serviceSubnet": "10.33.0.0/16",
    }
    spec["nodes"]["cp-1"] = {
        "memory": "6 GB", "cpuType": "host", "firmware": "uefi", "description": "Rack <b>7</b> & \"more\"\nKüche", "tags": ["GPU"], "startOnBoot": False,
        "startOrder": 3, "startDelay": "1m", "proxmoxPool": "k8s", "mac": "bc-24-11-00-00-42", "storage": "ceph",
        "dataDisks": [{"name": "media", "size": "1T", "mount": True}], "extraNics": [{"bridge": "vmbr1", "vlan": 40, "address": "127.11.0.5/24"}],
        "labels": {"node-role.kubernetes.io/edge": "", "rack": 7}, "taints": ["slow=yes:PreferNoSchedule"], "patches": [{"machine": {"sysctls": {"vm.swappiness": "9"}}}],
    }  # fmt: skip
    demo.apply(spec)

    vm = demo.vms()["homelab-cp-1"]
    config, machine = vm["config"], next(yaml.safe_load_all(vm["machineConfig"]))
    assert (vm["host"], vm["pool"], vm["image"]["extensions"]) == (
        "pve2",
        "k8s",
        ["siderolabs/iscsi-tools", "siderolabs/qemu-guest-agent"],
    )
    assert [config[key] for key in ("memory", "cpu", "bios", "onboot", "startup", "tags")] == [
        "6144",
        "host",
        "ovmf",
        "0",
        "order=3,up=60",
        "gpu;homelab;slipway",
    ]
    assert notes_of(config) == spec["nodes"]["cp-1"]["description"]
    assert config["net0"] == "virtio=BC:24:11:00:00:42,bridge=vmbr0,mtu=9000,tag=30" and config["net1"].endswith(
        "bridge=vmbr1,tag=40"
    )
    assert re.fullmatch(r"ceph:.*serial=sw-media,size=1T,wwn=0x5000\w{12}", config["scsi1"])
    assert vm["mounts"] == ["/var/mnt/media"] and "disk" not in machine["machine"]["install"]
    assert config["scsi0"].endswith(machine["machine"]["install"]["diskSelector"]["wwid"].replace("naa.", "wwn=0x"))
    assert machine["machine"]["time"]["servers"] == ["ntp.example.com"] and machine["machine"]["sysctls"] == {
        "vm.swappiness": "9"
    }
    assert machine["machine"]["registries"]["mirrors"]["registry.example.com"]["endpoints"] == [
        "https://mirror.example.com"
    ]
    assert machine["machine"]["network"]["interfaces"][1]["addresses"] == ["127.11.0.5/24"]
    assert machine["machine"]["install"]["image"].endswith(f"/nocloud-installer/{vm['image']['schematic']}:v1.11.1")
    assert machine["cluster"]["network"]["podSubnets"] == ["10.32.0.0/16"]

    # No patch can take away what Slipway wrote without a word.
    plain = demo.run(
        "talosctl",
        "gen",
        "config",
        "homelab",
        "https://example.com",
        "--talos-version=v1.11",
        "-t",
        "controlplane",
        "-o",
        "-",
    )
    written = set(leaves(machine).items()) - set(leaves(next(yaml.safe_load_all(plain.stdout))).items())
    paths = sorted(path for path, _ in written if path[1] != "sysctls")
    patches = [
        functools.reduce(lambda inner, key: {key: inner}, reversed(path), {"$patch": "delete"}) for path in paths
    ]
    found = demo.json("validate", "-", stdin=demo.text_of(spec | {"os": spec["os"] | {"patches": patches}}), status=1)
    named = {problem["path"].partition("]")[0] for problem in found["problems"]}
    assert len(paths) > 25 and [path for index, path in enumerate(paths) if f"os.patches[{index}" not in named] == []

    node = demo.kube_nodes()["homelab-cp-1"]
    assert node["metadata"]["labels"]["rack"] == "7" and "node-role.kubernetes.io/edge" in node["metadata"]["labels"]
    assert {"key": "slow", "value": "yes", "effect": "PreferNoSchedule"} in node["spec"]["taints"]
    assert (
        json.loads(demo.kubectl("version", "-o", "json", "--tls-server-name=k8s.example.com"))["serverVersion"]["minor"]
        == "33"
    )
    assert demo.kubectl("get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}") == "10.33.0.1"
    demo.kubectl("create", "deployment", "web", "--image=web")
    demo.kubectl("rollout", "status", "deployment/web", "--timeout=90s")
    # The token may not delete, so the seed is still there, but empty.
    assert [
        "user-data" in volume["data"] for volume in demo.lab("/state")["volumes"] if volume["content"] == "iso"
    ] == [False]
    demo.assert_settled(spec)

    spec["nodes"]["cp-1"]["cores"] = 3
    assert "the API and all workloads are down" in demo.apply(spec).stderr
    assert demo.vms()["homelab-cp-1"]["boots"] == 2 and demo.ready_nodes() == ["homelab-cp-1"]
    demo.cli("destroy", "homelab", "--confirm", "homelab")
    assert demo.lab("/state")["pools"] == [] and demo.volumes("images") == []


def test_a_node_that_never_comes_up_explains_itself_and_retry_finishes(demo):
    spec = definition(workers=1, timeouts={"boot": "12s"})
    demo.lab("/guests/homelab-work-1", {"unplugged": True})
    failure = demo.apply(spec, status=1).stderr
    assert (
        f"Gave up after 12s of waiting for homelab-work-1 to answer (tried {address(12)}:50000: Connection refused)"
        in failure
    )
    assert "Open the console of VM 101" in failure and "vmbr0" in failure and "slipway job retry 1" in failure
    assert demo.ready_nodes() == ["homelab-cp-1"] and demo.json("cluster", "show", "homelab")["health"] == "incomplete"
    uuids = {name: vm["config"]["smbios1"] for name, vm in demo.vms().items()}

    runbook = Runbook(demo, "A node does not boot")
    assert runbook.is_named_in(failure) and "VM 101" in runbook.step(job=1)
    retry = runbook.start(job=1)
    # Any earlier, the node could join between the retry's plan and its restart.
    until(lambda: demo.vms()["homelab-work-1"]["boots"] == 2, "the VM to be started afresh")
    demo.lab("/guests/homelab-work-1", {"unplugged": False})
    demo.cli("job", "wait", retry)
    runbook.finish()
    until(lambda: demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1"], "both nodes")
    assert {name: vm["config"]["smbios1"] for name, vm in demo.vms().items()} == uuids
    assert demo.volumes("iso") == []
    demo.assert_settled(spec)
