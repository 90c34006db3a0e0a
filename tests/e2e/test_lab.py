"""The lab must be able to say no, or the other tests prove nothing."""

import pytest
from by_hand import Builder
from harness import until

pytestmark = pytest.mark.both_versions


def console(demo, name):
    return until(lambda: demo.vms()[name].get("console"), f"the console of {name}")[0]


def test_guests_fail_as_talos_does(demo):
    builder = Builder(demo)
    config = builder.config("controlplane", "one", 51)
    builder.boot(200, "wrong-label", config, label="config")
    builder.boot(201, "cloud-config", "#cloud-config\n" + config)
    builder.boot(202, "misspelt", config.replace("    token:", "    tokn:"))
    builder.boot(203, "default-cpu", config, cpu=None)
    assert "No configuration was found" in console(demo, "wrong-label") and "No configuration was found" in console(
        demo, "cloud-config"
    )
    assert "not valid" in console(demo, "misspelt") and "microarchitecture level 2" in console(demo, "default-cpu")
    assert "connection refused" in builder.talosctl(51, "version", status=1).stderr

    builder.boot(204, "one", config)
    builder.boot(205, "two", builder.config("controlplane", "two", 52))
    assert "is up" in console(demo, "one") and "is up" in console(demo, "two")
    demo.lab("/delays", {"control_plane": 600, "time_sync": 600})
    assert "time is not in sync yet" in builder.talosctl(51, "bootstrap", status=1).stderr
    demo.lab("/delays", {"time_sync": 0})
    builder.talosctl(51, "bootstrap")
    assert "AlreadyExists" in builder.talosctl(51, "bootstrap", status=1).stderr
    assert demo.lab("/report")["violations"] == []
    builder.talosctl(52, "bootstrap")
    demo.expected_violations = ["a second bootstrap, on two, split the cluster"]


def test_proxmox_refuses_what_the_real_one_does(demo):
    token = f"slipway@pve!slipway={demo.details['siteSecret']}"

    def create(**settings):
        return demo.pve("POST", "/nodes/pve1/qemu", token=token, vmid=300, **settings)

    assert demo.pve("GET", "/version", token=token[:-1])[0] == 401
    assert create(startup="order=1") == (403, "Permission check failed (/, Sys.Modify) ")
    assert create(cors=2)[0] == 400 and create(tags="no spaces!")[0] == 400 and create(scsi0="local:8")[0] == 400
    assert "only root" in create(args="-x")[1]
    assert "does not exist" in create(scsi0="local-lvm:0,import-from=slipway:import/none.qcow2")[1] and demo.vms() == {}
    demo.set_privilege("Slipway", "SDN.Use", granted=False)
    assert create(net0="virtio,bridge=vmbr0") == (
        403,
        "Permission check failed (/sdn/zones/localnetwork/vmbr0, SDN.Use) ",
    )
    assert demo.pve("DELETE", "/nodes/pve1/storage/local/content/iso/x.iso", token=token)[0] == 403
    assert create(name="own", scsi0="local-lvm:8") == (200, "OK")
    assert demo.pve("GET", "/nodes/pve2/qemu/300/config") == (
        500,
        "Configuration file 'nodes/pve2/qemu-server/300.conf' does not exist ",
    )
    assert (
        demo.pve("PUT", "/nodes/pve1/qemu/300/resize", disk="scsi0", size="4G")[1] == "shrinking disks is not supported"
    )

    demo.admin("POST", "/nodes/pve1/qemu", vmid=301, name="foreign", scsi0="local-lvm:8")
    demo.pve("DELETE", "/nodes/pve1/qemu/301", token=token)
    demo.expected_violations = [
        "a foreign VM was touched: 301",
        "a foreign volume was deleted: local-lvm:vm-301-disk-0",
    ]
