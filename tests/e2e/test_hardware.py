"""Devices and the VM's other hardware, on Proxmox."""

import pytest
from harness import actions, definition, effects, machines, messages


def test_the_lab_refuses_devices_as_proxmox_does(demo):
    assert "only root can set 'hostpci0'" in demo.pve("POST", "/nodes/pve2/qemu", vmid=900, hostpci0="0000:00:02.0")[1]
    assert "only root can set 'usb0'" in demo.pve("POST", "/nodes/pve1/qemu", vmid=900, usb0="host=10c4:ea60")[1]
    for vmid in (900, 901):
        demo.admin("POST", "/nodes/pve2/qemu", vmid=vmid, hostpci0="mapping=gpu")
    demo.admin("POST", "/nodes/pve2/qemu/900/status/start")
    assert "already in use by VMID '900'" in demo.pve("POST", "/nodes/pve2/qemu/901/status/start")[1]
    assert "can't live migrate" in demo.pve("POST", "/nodes/pve2/qemu/900/migrate", target="pve3", online=1)[1]
    assert "missing mapped devices" in demo.pve("POST", "/nodes/pve2/qemu/901/migrate", target="pve1")[1]

    # The plan counts both, and finds the one that is free.
    two = demo.plan(machines({"box": {"count": 2, "devices": [{"pci": "gpu"}]}}), status=1)
    assert "gpu is taken by VM 900" in messages(two)
    demo.lab(
        "/world",
        {
            "mappings": {
                "vgpu": {
                    "kind": "pci",
                    "id": "10de:1eb8",
                    "paths": {"pve1": ["0000:41:00.0"]},
                    "mediated": {"nvidia-222": 2},
                }
            }
        },
    )
    shares = machines({"box": {"count": 3, "devices": [{"pci": "vgpu", "mdev": "nvidia-222"}]}})
    [grant] = [mapping["grant"] for mapping in demo.json("site", "check", "lab")["mappings"] if mapping["grant"]]
    assert grant in messages(demo.plan(shares, status=1))
    demo.lab("/shell", {"command": grant})
    assert "vgpu has no nvidia-222 left" in messages(demo.plan(shares, status=1))


@pytest.mark.both_versions
def test_a_machine_gets_its_hardware_and_takes_it_to_another_host(demo):
    hardware = {
        "count": 1,
        "host": "pve2",
        "devices": [{"pci": "gpu"}],
        "storage": {"pve2": "local-lvm", "pve3": "ceph"},
        "diskOptions": {"ssd": True, "backup": False},
        "sockets": 2,
        "numa": True,
        "hugePages": "2MiB",
        "cpuFlags": ["+aes"],
        "cpuWeight": 50,
        "nicQueues": 2,
        "tpm": True,
    }
    spec = machines({"box": hardware}, placement={"overcommit": {"memory": 1.5, "storage": 2}})
    assert "--hugepages 2" in demo.apply(spec).stderr
    vm = demo.vms()["homelab-box-1"]
    assert vm["config"]["hostpci0"] == "mapping=gpu,pcie=1" and "version=v2.0" in vm["config"]["tpmstate0"]
    assert "backup=0" in vm["config"]["scsi0"] and "queues=2" in vm["config"]["net0"]
    demo.assert_settled(spec)

    demo.lab(f"/vms/{vm['vmid']}", {"setAsRoot": {"hugepages": "2"}})
    hardware |= {"host": "pve3", "diskOptions": {"cache": "writeback"}, "cpuLimit": 1.5}
    assert effects(demo.plan(spec), "box-1") == {
        "host": "restart",
        "hugePages": "restart",
        "cpuLimit": "live",
        "diskOptions.ssd": "restart",
        "diskOptions.cache": "restart",
        "diskOptions.backup": "live",
    }
    assert "from local-lvm to ceph on pve3" in demo.apply(spec).stdout
    assert demo.nodes()["box-1"]["devices"] == ["gpu", "TPM"]
    vm = demo.vms()["homelab-box-1"]
    assert vm["host"] == "pve3" and vm["config"]["scsi0"].startswith("ceph:") and vm["config"]["hugepages"] == "2"
    demo.assert_settled(spec)
    demo.cli("destroy", "homelab", "--confirm=homelab")
    assert demo.volumes("images") == []


def test_each_vendors_gpu_is_offered_to_pods_and_only_its_pool_gets_another_image(demo):
    for name, device, host in (("radeon", "1002:73df", "pve1"), ("tesla", "10de:1eb8", "pve1")):
        demo.lab(
            "/world",
            {
                "mappings": {
                    name: {"kind": "pci", "id": device, "paths": {host: [f"0000:{device[:2]}:0{device[3] == 'e':d}.0"]}}
                }
            },
        )
        demo.admin("PUT", "/access/acl", path=f"/mapping/pci/{name}", users="slipway@pve", roles="PVEMappingUser")
    spec = definition(os={"flavor": "talos", "version": "1.11.1"})
    spec["pools"]["work"] = {"role": "worker", "count": 1, "devices": [{"pci": name} for name in ("radeon", "tesla")]}
    spec["pools"]["video"] = {"role": "worker", "count": 1, "devices": [{"pci": "gpu"}], "taints": ["gpu:NoSchedule"]}
    spec["addons"] = {"amd-gpu": {"mapping": "radeon"}, "nvidia-gpu": {"mapping": "gpu"}}
    assert "gpu is the device 8086:4680" in messages(demo.plan(spec, status=1))
    spec["addons"] |= {"nvidia-gpu": {"mapping": "tesla"}, "intel-gpu": {"mapping": "gpu", "shares": 4}}
    job = demo.json("job", "wait", demo.start(spec))
    assert [check["result"] for check in job["checks"] if check["name"] == "gpu"] == ["passed"] * 3
    assert demo.kube_nodes()["homelab-video-1"]["status"]["allocatable"]["gpu.intel.com/i915"] == "4"
    assert [len(vm["image"]["extensions"]) for _, vm in sorted(demo.vms().items())] == [1, 2, 4]
    demo.assert_settled(spec)

    spec["pools"]["video"]["kernelArgs"] = ["i915.enable_guc=3"]
    del spec["addons"]["amd-gpu"]
    plan = demo.plan(spec)
    assert actions(plan) == {"cluster": "upgrade", "video-1": "upgrade", "work-1": "update", "addons.amd-gpu": "delete"}
    demo.apply(spec)
    assert {name: vm["image"]["kernelArgs"] for name, vm in demo.vms().items() if vm["boots"] > 1} == {
        "homelab-video-1": ["i915.enable_guc=3"]
    }
    demo.assert_settled(spec)

    # Before 1.12, Talos shows talosctl its configuration in another form.
    (demo.folder / "talosconfig").write_text(demo.cli("talosconfig", "homelab").stdout)
    demo.cli("forget", "homelab", "--confirm=homelab")
    plan = demo.json("adopt", "homelab", "--site=lab", "--tag=homelab", "--talosconfig=talosconfig", "--dry-run")
    assert list(actions(plan).values()) == ["adopt"] * 3 and "i915.enable_guc=3" in plan["definition"]
