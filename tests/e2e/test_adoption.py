"""A cluster that someone built with talosctl and helm becomes Slipway's, and moves on to another appliance."""

import json
import re

import yaml
from by_hand import KERNEL_ARGS, Builder
from harness import actions, address, messages, notes_of, until

CILIUM = {
    "k8sServiceHost": "localhost",
    "k8sServicePort": 7445,
    "kubeProxyReplacement": True,
    "cgroup": {"autoMount": {"enabled": False}},
    "securityContext": {"capabilities": {"ciliumAgent": ["NET_ADMIN"], "cleanCiliumState": ["NET_ADMIN"]}},
}
LONGHORN = {"persistence": {"defaultClassReplicaCount": 1}}
FOLDER = "/var/lib/longhorn"


def build_by_hand(demo):
    builder = Builder(demo, "1.33.4", {"network": {"cni": {"name": "none"}}, "proxy": {"disabled": True}})
    builder.boot(900, "master-vm", builder.config("controlplane", "alpha", 51))
    disks = [{"device": "/dev/sdb", "partitions": [{"mountpoint": FOLDER}]}]
    mount = {"source": FOLDER, "destination": FOLDER, "type": "bind", "options": ["bind", "rshared", "rw"]}
    worker = builder.config("worker", "beta", 52, disks=disks, kubelet={"extraMounts": [mount]})
    builder.boot(901, "beta", worker, memory=3072, scsi1="ceph:5.5")
    until(lambda: builder.talosctl(51, "bootstrap", status=None).returncode == 0, "the bootstrap")
    (demo.folder / "homelab.kubeconfig").write_text(builder.kubeconfig())
    until(lambda: "beta" in demo.kubectl("get", "nodes", status=None), "the nodes")
    demo.kubectl("create", "namespace", "longhorn-system")
    demo.kubectl("label", "namespace", "longhorn-system", "pod-security.kubernetes.io/enforce=privileged")
    for name, chart, namespace, values in (
        ("cilium", "cilium-1.19.6", "kube-system", CILIUM),
        ("longhorn", "longhorn-1.11.2", "longhorn-system", LONGHORN),
        ("shop", "web-1.0.0", "default", {"replicas": 1, "password": "hunter2"}),
    ):
        (demo.folder / "values.json").write_text(json.dumps(values))
        demo.helm(
            "install", name, f"{demo.details['mirrors']['charts']}/{chart}.tgz", "-n", namespace, "-f=values.json"
        )
    until(lambda: "longhorn" in demo.kubectl("get", "storageclasses"), "Longhorn")
    demo.claim("data")
    return builder


def revisions(demo):
    return {release["name"]: release["revision"] for release in json.loads(demo.helm("list", "-A", "-o", "json"))}


def adopt(demo, builder):
    adopting = ["adopt", "legacy", "--site", "lab", "--tag", "legacy", "--talosconfig", builder.talosconfig]
    assert "seem to hold secrets (password)" in demo.cli(*adopting, "--release=shop", "--dry-run", status=1).stderr
    adopting += ["--release=cilium", "--release=longhorn"]
    plan = demo.json(*adopting, "--dry-run")
    assert set(actions(plan).values()) == {"adopt"} and "not taken over: shop." in plan["definition"]
    (cilium,) = (change for change in plan["changes"] if change["target"] == "addons.cilium")
    assert "-ipam:\n-  mode: kubernetes\n" in cilium["fields"][-1]["diff"]
    assert demo.lab("/report")["writes"] == 0 and "hunter2" not in json.dumps(plan)
    before = demo.vms()
    for vmid in (900, 901):
        demo.lab(f"/vms/{vmid}", {"handOver": True})
    demo.cli(*adopting, "--yes")
    for name, vm in demo.vms().items():
        assert (vm["boots"], vm["machineConfig"]) == (1, before[name]["machineConfig"])
        marked = {"tags": "legacy;slipway", "description": vm["config"]["description"]}
        assert vm["config"] == before[name]["config"] | marked and notes_of(vm["config"]) == ""
    spec = yaml.safe_load(demo.cli("revision", "show", "legacy").stdout)
    demo.assert_settled(spec)
    assert set(revisions(demo).values()) == {"1"} and spec["addons"]["cilium"]["values"] == CILIUM
    assert spec["os"]["patches"] == [{"machine": {"sysctls": {"vm.swappiness": "7"}}}]
    assert spec["pools"]["work"]["kernelArgs"] == ["quiet"] and FOLDER in str(spec["pools"]["work"]["patches"])
    return spec


def upgrade_and_scale(demo, spec):
    shop = {"repository": demo.details["mirrors"]["charts"], "chart": "web", "version": "1.0.0", "namespace": "default"}
    spec["charts"] = {"shop": shop | {"values": {"replicas": 2}}}
    assert "`takenOver: true`" in messages(demo.plan(spec, status=1))
    spec["charts"]["shop"]["takenOver"] = True
    difference = demo.plan(spec)["changes"][0]["fields"][-1]["diff"]
    assert "-replicas: 1\n" in difference and "+replicas: 2\n" in difference and "hunter2" not in difference

    spec["network"] |= {"nodeRange": f"{address(60)}-{address(70)}", "ntp": ["ntp.example.com"]}
    spec["kubernetes"]["version"] = "1.34.3"
    spec["addons"]["cilium"]["version"], spec["addons"]["longhorn"]["version"] = "1.20.0", "1.11.3"
    spec["pools"]["work"]["count"], spec["pools"]["cp"]["count"] = 2, 3
    spec["verify"] = {"skip": ["dns", "network"]}
    demo.apply(spec)
    assert demo.ready_nodes() == ["alpha", "beta", "legacy-cp-2", "legacy-cp-3", "legacy-work-2"]
    assert {node["kubernetesVersion"] for node in demo.nodes("legacy").values()} == {"1.34.3"}
    assert revisions(demo) == {"cilium": "2", "longhorn": "2", "shop": "2"}
    assert json.loads(demo.helm("get", "values", "cilium", "-n", "kube-system", "-o", "json")) == CILIUM
    for vm in demo.vms().values():
        assert vm["boots"] == 1 and "vm.swappiness" in vm["machineConfig"] and "ntp.example.com" in vm["machineConfig"]
        assert "siderolabs/iscsi-tools" in vm["image"]["extensions"] and vm["image"]["kernelArgs"] == KERNEL_ARGS
        assert "bootloader: dual-boot" in vm["image"]["extraInfo"]
        assert vm["machineConfig"].count(f"destination: {FOLDER}") <= 1


def move_with_an_export(demo, spec):
    demo.cli("export", "legacy")
    demo.cli("forget", "legacy", "--confirm=legacy")
    moving = ["adopt", "legacy", "--site=lab", "--export=legacy-export", "--yes"]
    ledger = demo.folder / "legacy-export/ledger.json"
    text = ledger.read_text()
    ledger.write_text(text.replace(address(52), address(53)))
    assert "no VM that is marked as the export's node work-1" in demo.cli(*moving, status=1).stderr
    ledger.write_text(text)
    assert "must no longer manage" in demo.cli(*moving).stderr
    assert yaml.safe_load(demo.cli("revision", "show", "legacy").stdout) == spec
    demo.assert_settled(spec)


def test_a_cluster_built_by_hand_is_adopted_without_a_restart_and_then_upgraded_and_scaled(demo):
    spec = adopt(demo, build_by_hand(demo))
    upgrade_and_scale(demo, spec)
    move_with_an_export(demo, spec)

    demo.kubectl("delete", "pvc", "data")
    until(lambda: demo.get("persistentvolumes")["items"] == [], "the volume to be deleted")
    demo.delete_by_hand("beta")
    demo.apply(spec, "--allow-destroy")
    for name in ("beta", "legacy-work-2"):
        vm = demo.vms()[name]
        assert re.match("ceph:.*size=5G", vm["config"]["scsi1"]) and vm["mounts"] == [FOLDER]
