"""A kubeadm cluster on real Debian guests in QEMU, in which real containers run."""

import contextlib
import json
import time
import urllib.request

import pytest
import yaml
from harness import definition, until
from real_guests import BUILT, HOST, NETWORK, kept_consoles, package_mirrors
from registry import BUSYBOX, Registry

NODE_PORT = 30080
USERS_FILE = "/etc/kubernetes/pki/users-own.txt"


@pytest.fixture(autouse=True)
def real_image(monkeypatch):
    monkeypatch.setenv("LAB_QEMU_IMAGE", str(BUILT / "debian.qcow2"))


@pytest.fixture
def registry(demo, tmp_path):
    with (
        kept_consoles(demo),
        package_mirrors(demo),
        contextlib.closing(Registry(tmp_path / "registry", f"{HOST}:5000")) as running,
    ):
        yield running


@contextlib.contextmanager
def stage(name):
    began = time.monotonic()
    yield
    print(f"{name}: {time.monotonic() - began:.0f} s", flush=True)


def pod_network(number):
    """A bridge for each node. Only the worker runs pods that are not on its own network."""
    ipam = {"type": "host-local", "subnet": f"10.244.{number}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
    plugins = [{"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}]
    content = json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": plugins})
    return {"write_files": [{"path": "/etc/cni/net.d/10-pods.conflist", "content": content}]}


def cluster(demo, registry):
    spec = definition(
        flavor="kubeadm",
        network=NETWORK,
        ssh={"authorizedKeys": [demo.key_pair()]},
        timeouts={"boot": "20m", "ready": "40m", "shutdown": "5m"},
    )
    spec["os"] = {
        "flavor": "kubeadm",
        "image": "debian-13",
        "registryMirrors": {"*": [registry.url]},
        "cloudConfig": {"write_files": [{"path": USERS_FILE, "content": "mine"}]},
    }
    # Under emulation leaders and nodes miss their leases.
    alone = {"extraArgs": [{"name": "leader-elect", "value": "false"}]}
    patient = {"extraArgs": [*alone["extraArgs"], {"name": "node-monitor-grace-period", "value": "5m"}]}
    spec["kubernetes"] = {
        "version": "1.33.4",
        "cni": "system",
        "clusterConfiguration": {"dns": {"disabled": True}, "controllerManager": patient, "scheduler": alone},
    }
    disks = [{"name": "data", "size": "1GiB", "mount": True}]
    spec["pools"] = {
        "cp": {"role": "controlplane", "memory": "3GiB", "cloudConfig": pod_network(0)},
        "work": {"role": "worker", "memory": "2GiB", "cores": 1, "dataDisks": disks, "cloudConfig": pod_network(1)},
    }
    return spec


def web_server():
    """It serves a page that it wrote to the worker's data disk when it first started."""
    container = {
        "name": "web",
        "image": BUSYBOX,
        "command": ["sh", "-c", "[ -e /data/index.html ] || hostname >/data/index.html; exec httpd -f -h /data"],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    volumes = [{"name": "data", "hostPath": {"path": "/var/mnt/data"}}]
    labels = {"app": "web"}
    pod = {"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 1}
    deployment = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    service = {"type": "NodePort", "selector": labels, "ports": [{"port": 80, "nodePort": NODE_PORT}]}
    return (
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service},
    )


def page_at(address):
    with contextlib.suppress(OSError), urllib.request.urlopen(f"http://{address}:{NODE_PORT}", timeout=10) as answer:
        return answer.read().decode().strip()


def restore_after_a_change(demo, worker, page):
    """Takes a snapshot, deletes the web server, and has the restore bring it back."""
    demo.cli("snapshot", "take", "homelab")
    demo.kubectl("create", "configmap", "later")
    demo.kubectl("delete", "deployment,service", "web", "--cascade=foreground")
    until(lambda: not page_at(worker), "the web server to go", 300)
    demo.cli("restore", "homelab", "--confirm", "homelab")
    assert "later" not in demo.kubectl("get", "configmaps")
    assert until(lambda: page_at(worker), "the restored web server", 900) == page
    assert demo.ssh("homelab-cp-1", f"sudo cat {USERS_FILE}") == "mine"


def test_a_pod_answers_after_the_build_the_upgrade_and_each_restore(demo, registry):
    spec = cluster(demo, registry)
    with stage("build"):
        demo.apply(spec)
    assert demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1"]
    worker = demo.nodes()["work-1"]["address"]
    with stage("first answer"):
        demo.create(*web_server())
        page = until(lambda: page_at(worker), "the web server", 900)
    (pod,) = demo.get("pods")["items"]
    assert (page, pod["spec"]["nodeName"]) == (pod["metadata"]["name"], "homelab-work-1")
    assert demo.ssh("homelab-work-1", "apt-mark showhold | xargs") == "kubeadm kubectl kubelet\n"
    demo.assert_settled(spec)

    # The image of etcd 3.5 has no etcdutl, and the node has all images that it needs.
    registry.close()
    with stage("restore on 1.33, without the registry"):
        restore_after_a_change(demo, worker, page)
    registry.start()

    spec["kubernetes"]["version"] = "1.34.3"
    with stage("upgrade"):
        demo.apply(spec)
        assert until(lambda: page_at(worker), "the web server", 900) == page
    assert json.loads(demo.kubectl("version", "-o", "json"))["serverVersion"]["gitVersion"] == "v1.34.3"
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in demo.kube_nodes().values()} == {"v1.34.3"}
    assert demo.ssh("homelab-work-1", "cd /etc/apt/sources.list.d; ls kubernetes*") == "kubernetes-1.34.list\n"

    with stage("restore on 1.34"):
        restore_after_a_change(demo, worker, page)
    demo.assert_settled(spec)

    # The kubelet starts only with the data disk.
    restart = "sudo umount -l /var/mnt/data; sudo systemctl restart kubelet; cat /var/mnt/data/index.html"
    assert demo.ssh("homelab-work-1", restart).strip() == page
    demo.cli("destroy", "homelab", "--confirm", "homelab")


def test_a_rotation_locks_the_old_keys_out_and_an_earlier_snapshot_restores(demo, registry):
    spec = cluster(demo, registry)
    with stage("build"):
        demo.apply(spec)
    worker, vms = demo.nodes()["work-1"]["address"], {vm["vmid"] for vm in demo.vms().values()}
    demo.create(*web_server())
    page = until(lambda: page_at(worker), "the web server", 900)
    demo.cli("snapshot", "take", "homelab")
    demo.cli("export", "homelab", "--output=before")
    old_key = demo.folder / "old.key"
    old_key.write_text(yaml.safe_load((demo.folder / "before/secrets.yaml").read_text())["ssh"]["key"])
    old_key.chmod(0o600)
    assert demo.ssh("homelab-work-1", "echo in", key=old_key) == "in\n"

    with stage("rotation"):
        print(demo.cli("cluster", "rotate", "homelab", "--confirm=homelab", "--verbose").stdout)
    (demo.folder / "homelab.kubeconfig").unlink()
    old = ("kubectl", "--kubeconfig=before/kubeconfig", "--insecure-skip-tls-verify", "get", "--raw=/api/v1/nodes")
    assert "You must be logged in" in demo.run(*old, status=1).stderr
    assert [demo.ssh(f"homelab-{node}", "echo in", key=old_key, status=255) for node in ("cp-1", "work-1")] == ["", ""]
    assert demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1"]
    assert {vm["vmid"] for vm in demo.vms().values()} == vms
    # A new pod answers only if the controller manager, the scheduler, the kubelet and kube-proxy all reach the API.
    demo.kubectl("delete", "pods", "--all")
    assert until(lambda: page_at(worker), "a new web server", 900) == page
    assert demo.kubectl("logs", "deployment/web") == ""
    demo.assert_settled(spec)

    demo.kubectl("create", "configmap", "later")
    with stage("restore of the earlier snapshot"):
        demo.cli("restore", "homelab", "--snapshot=1", "--confirm=homelab")
    assert "later" not in demo.kubectl("get", "configmaps") and demo.ready_nodes() == ["homelab-cp-1", "homelab-work-1"]
    assert "You must be logged in" in demo.run(*old, status=1).stderr
    assert until(lambda: page_at(worker), "the restored web server", 900) == page
