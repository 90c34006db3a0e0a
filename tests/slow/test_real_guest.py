"""Real Debian, cloud-init, systemd, apt, containerd and kubeadm, in QEMU. `./dev test slow` gives this a network
namespace, in which the tap device lab0 is 10.213.0.1."""

import functools
import http.server
import json
import os
import threading
from pathlib import Path

import pytest
from harness import definition, machines

BUILT = Path(os.environ["LAB_TOOLS"], "real-guest")
NETWORK = {"subnet": "10.213.0.0/24", "gateway": "10.213.0.1", "nodeRange": "10.213.0.11-10.213.0.19"}
TIMEOUTS = {"boot": "15m", "shutdown": "5m"}
AWKWARD = 'it\'s "$(touch /srv/pwned)"\nand more'


@pytest.fixture(autouse=True)
def real_image(monkeypatch):
    monkeypatch.setenv("LAB_QEMU_IMAGE", str(BUILT / "debian.qcow2"))


@pytest.fixture
def site(demo):
    server = http.server.ThreadingHTTPServer(
        ("10.213.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=BUILT / "mirror")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stored = demo.json("site", "list")[0]
    mirrors = stored["mirrors"] | dict.fromkeys(
        ["packages", "kubernetesPackages"], f"http://10.213.0.1:{server.server_port}"
    )
    demo.api("PUT", "/sites/lab", {key: stored[key] for key in ("name", "endpoints", "tokenId")} | {"mirrors": mirrors})
    demo.patience = 1500
    yield
    server.shutdown()


def test_a_real_guest_takes_its_seed_keeps_its_identity_and_gets_as_far_as_pulling_images(demo, site):
    disks = [{"name": "data", "size": "1GiB", "mount": True}]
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
    spec["pools"]["box"] |= {"disk": "12GiB", "dataDisks": [disks[0] | {"size": "2GiB"}]}
    spec["network"] = NETWORK | {"dns": ["10.213.0.2"], "ntp": ["10.213.0.1"]}
    demo.apply(spec)
    assert demo.vms()["homelab-box-1"]["boots"] == 2 and "10.213.0.2" in run("resolvectl dns eth0")
    assert (
        run("hostname; df -BG --output=size / /var/mnt/data | xargs; systemctl is-active qemu-guest-agent")
        == "homelab-box-1\n1G-blocks 12G 2G\nactive\n"
    )
    assert "It needs no restart" in demo.cli("cluster", "update", "homelab", "--yes").stdout
    demo.assert_settled(spec)
    demo.cli("destroy", "homelab", "--confirm", "homelab")

    spec = definition(
        flavor="kubeadm",
        ssh=ssh,
        os={"flavor": "kubeadm", **os_keys},
        network=NETWORK | {"vip": "10.213.0.10"},
        timeouts=TIMEOUTS,
    )
    log = demo.apply(spec, status=1).stdout
    errors = {line.split("[ERROR ")[1].split("]")[0] for line in log.splitlines() if "[ERROR " in line}
    assert errors == {"ImagePull"}, log
    run = functools.partial(demo.ssh, "homelab-cp-1")
    assert "Valid schema" in run("sudo cloud-init schema -c /var/lib/cloud/instance/user-data.txt")
    assert run("apt-mark showhold | xargs") == "kubeadm kubectl kubelet\n" and "SystemdCgroup = true" in run(
        "sudo containerd config dump"
    )
    demo.cli("destroy", "homelab", "--confirm", "homelab")
