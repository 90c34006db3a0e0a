"""A plain machine with real Debian, cloud-init, systemd, udev and apt, in QEMU."""

import functools
import json
import re

import pytest
from harness import machines
from real_guests import BUILT, NETWORK, kept_consoles, package_mirrors

TIMEOUTS = {"boot": "15m", "shutdown": "5m"}
AWKWARD = 'it\'s "$(touch /srv/pwned)"\nand more'


@pytest.fixture(autouse=True)
def real_image(monkeypatch):
    monkeypatch.setenv("LAB_QEMU_IMAGE", str(BUILT / "debian.qcow2"))


@pytest.fixture
def site(demo):
    with kept_consoles(demo), package_mirrors(demo):
        yield


@pytest.mark.both_versions
def test_a_real_guest_takes_its_seed_keeps_its_identity_and_finds_its_disks(demo, site):
    disks = [{"name": "data", "size": "1GiB", "mount": True}, {"name": "raw", "size": "3GiB"}]
    pool = {"memory": "2GiB", "disk": "10GiB", "dataDisks": disks, "packages": ["htop"], "description": AWKWARD}
    ssh = {"user": "ada", "port": 2222, "authorizedKeys": [f"{demo.key_pair()} {AWKWARD}"]}
    os_keys = {"image": "debian-13", "cloudConfig": {"runcmd": [["touch", "/srv/own"]]}}
    spec = machines({"box": pool}, ssh=ssh, os={"flavor": "linux", **os_keys}) | {
        "network": NETWORK,
        "timeouts": TIMEOUTS,
    }
    demo.apply(spec)
    run = functools.partial(demo.ssh, "homelab-box-1")
    assert "Valid schema" in run("sudo cloud-init schema -c /var/lib/cloud/instance/user-data.txt")
    assert "Valid schema" in run(
        "sudo cloud-init schema -t network-config -c /var/lib/cloud/instance/network-config.json"
    )
    assert json.loads(run("cat /etc/ansible/facts.d/slipway.fact"))["description"] == AWKWARD
    assert run("ls /srv; sudo passwd -S ada | cut -c1-5") == "own\nada L\n" and demo.volumes("iso") == []

    # ssh checks the host key each time.
    spec["pools"]["box"] |= {"disk": "12GiB", "dataDisks": [disks[0] | {"size": "2GiB"}, disks[1]]}
    spec["network"] = NETWORK | {"dns": ["10.213.0.2"], "ntp": ["10.213.0.1"]}
    demo.apply(spec)
    assert demo.vms()["homelab-box-1"]["boots"] == 2 and "10.213.0.2" in run("resolvectl dns eth0")
    assert (
        run("hostname; df -BG --output=size / /var/mnt/data | xargs; systemctl is-active qemu-guest-agent")
        == "homelab-box-1\n1G-blocks 12G 2G\nactive\n"
    )
    assert "It needs no restart" in demo.cli("cluster", "update", "homelab", "--yes").stdout
    demo.assert_settled(spec)

    # Slipway 0.1.0 gave disks a serial and no WWN.
    assert re.fullmatch(r"3G 0x5000\w{12}\n", run("lsblk -dno SIZE,WWN /dev/disk/by-serial/sw-raw | xargs"))
    config = demo.vms()["homelab-box-1"]["config"]
    run("sync")
    demo.by_hand("homelab-box-1", "POST", "/status/stop")
    demo.by_hand(
        "homelab-box-1",
        "PUT",
        "/config",
        **{slot: re.sub(",wwn=\\w+", "", config[slot]) for slot in ("scsi1", "scsi2")},
    )
    demo.cli("cluster", "start", "homelab", "--yes")
    # One at a time: lsblk sorts by the kernel's names, whose order differs from boot to boot.
    found = [run(f"lsblk -dno SIZE,WWN,MOUNTPOINT /dev/disk/by-serial/sw-{name}").split() for name in ("data", "raw")]
    assert found == [["2G", "/var/mnt/data"], ["3G"]]
    demo.assert_settled(spec)

    assert "Operation not permitted" in run("sudo umount /var/mnt/data; sudo touch /var/mnt/data/file 2>&1", status=1)
    verified = demo.cli("verify", "homelab", status=1)
    assert "the data disk data is not mounted" in verified.stdout + verified.stderr
    demo.cli("destroy", "homelab", "--confirm", "homelab")
