"""What only kubeadm clusters have. The life-cycle tests take both flavors."""

import datetime
import json
import re
import ssl

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from harness import actions, address, definition, messages, until
from runbooks import Runbook

KINDS = "upgrade.images node.kubernetes node.drain"
USERS_FILES = [
    "/etc/kubernetes/pki/encryption.yaml",
    "/etc/kubernetes/manifests/own.yaml",
    "/var/lib/kubelet/pods/1/file",
]


def served(last):
    return ssl.get_server_certificate((address(last), 6443))


def test_a_cluster_is_upgraded_updated_renewed_and_adopted_whenever_the_server_dies(demo):
    spec = definition(flavor="kubeadm", controlplanes=3, workers=1, firewall={"enabled": True})
    spec["os"]["image"], spec["kubernetes"]["version"] = "debian-13", "1.33.4"
    spec["ssh"]["authorizedKeys"] = [demo.key_pair()]
    demo.admin("PUT", "/cluster/firewall/options", enable=1)
    demo.lab("/guests/homelab-work-1", {"apiHiccup": True})
    job = demo.kill_at(
        demo.start(spec), [(kind, "running") for kind in ("node.configure", "etcd.bootstrap", "node.join")]
    )
    assert [vm["tasks"] for vm in demo.vms().values()] == [["configure", "node init", "node join"]] + [
        ["configure", "node join"]
    ] * 3
    assert "unable to fetch the kubeadm-config ConfigMap" in demo.cli("job", "logs", job["id"]).stdout
    assert (
        "kube-proxy" not in demo.kubectl("get", "daemonsets", "-A")
        and "super-admin" not in demo.guest_file("homelab-cp-1", "/etc/kubernetes/manifests/kube-vip.yaml").read_text()
    )
    assert served(10) in {
        demo.guest_file(f"homelab-cp-{n}", "/etc/kubernetes/pki/apiserver.crt").read_text() for n in (1, 2, 3)
    }
    assert not demo.guest_file("homelab-work-1", "/etc/kubernetes/pki/ca.key").exists()
    tokens = demo.kubectl(
        "get",
        "secrets",
        "-n",
        "kube-system",
        "-o",
        "go-template",
        "--template",
        '{{range .items}}{{with index .data "token-secret"}}{{base64decode .}} {{end}}{{end}}',
    ).split()
    assert len(tokens) == 3 and not any(token in demo.cli("job", "logs", job["id"]).stdout for token in tokens)

    spec["kubernetes"]["version"] = "1.34.3"
    demo.lab("/world", {"missingImages": ["kube-scheduler"]})
    assert "cannot pull" in demo.apply(spec, status=1).stderr
    demo.lab("/world", {"missingImages": []})
    demo.kill_at(demo.start(spec), [(kind, "running") for kind in KINDS.split()])
    assert {node["kubernetesVersion"] for node in demo.nodes().values()} == {"1.34.3"}
    assert json.loads(demo.kubectl("version", "-o", "json"))["serverVersion"]["gitVersion"] == "v1.34.3"
    assert all(vm["packages"]["kubeadm"] == "1.34.3" and vm["boots"] == 1 for vm in demo.vms().values())
    assert [path.name for path in demo.guest_file("homelab-work-1", "/etc/apt/sources.list.d").iterdir()] == [
        "kubernetes-1.34.list"
    ]

    # By now the packages' key has expired, and has been renewed.
    demo.lab("/world", {"imageBuild": 2})
    demo.lab("/guests/homelab-cp-2", {"newKernel": True})
    demo.cli("cluster", "update", "homelab", "--yes")
    assert [vm["boots"] for vm in demo.vms().values()] == [1, 2, 1, 1] and len(demo.ready_nodes()) == 4
    before = served(10)
    demo.cli("cluster", "renew", "homelab", "--yes")
    until(lambda: served(10) != before, "the new certificate")
    assert "etcd" in demo.vms()["homelab-cp-3"]["restartedContainers"]
    demo.assert_settled(spec)

    (demo.folder / "known_hosts").write_text(demo.cli("known-hosts", "homelab").stdout)
    demo.run("ssh-keygen", "-H", "-f", "known_hosts")
    (demo.folder / "wrong_hosts").write_text(f"[{address(11)}]:2222 {demo.key_pair('wrong')}\n")
    demo.cli("export", "homelab")
    demo.cli("forget", "homelab", "--confirm", "homelab")
    moved = demo.json("adopt", "homelab", "--site=lab", "--export=homelab-export", "--dry-run")
    assert yaml.safe_load(moved["definition"]) == spec and {change["action"] for change in moved["changes"]} == {
        "adopt"
    }
    # As 0.1.0 wrote it.
    (demo.folder / "homelab-export/ledger.json").unlink()
    exported = demo.json("adopt", "homelab", "--site=lab", "--export=homelab-export", "--vmid=100-103", "--dry-run")
    assert [change["action"] for change in exported["changes"]] == ["adopt"] * 4
    assert spec["network"]["nodeRange"] in exported["definition"]
    assert any(
        "of the export's: " in (text := problem["message"]) and "ssh." in text for problem in exported["problems"]
    )
    adopting = [
        "adopt",
        "homelab",
        "--site=lab",
        "--tag=homelab",
        "--ssh-key=id",
        "--ssh-user=ops",
        "--ssh-port=2222",
        "--address",
        address(11),
        "--yes",
    ]
    assert "another SSH host key" in demo.cli(*adopting, "--known-hosts=wrong_hosts", status=1).stderr
    before = demo.vms()
    demo.cli(*adopting, "--known-hosts=known_hosts")
    assert demo.vms() == before
    spec = yaml.safe_load(demo.cli("revision", "show", "homelab").stdout)
    assert (spec["os"]["image"], spec["network"]["vip"], spec["network"]["gateway"]) == (
        "debian-13",
        address(10),
        address(1),
    )
    demo.assert_settled(spec)

    demo.admin("PUT", "/cluster/firewall/options", enable=0)
    spec["network"]["nodeRange"], spec["pools"]["work"]["count"] = f"{address(60)}-{address(70)}", 2
    spec["kubernetes"] |= {"apiNames": ["k8s.example.com"], "scheduleOnControlPlane": True}
    updated = dict.fromkeys(["cluster", "cp-1", "cp-2", "cp-3"], "update")
    assert actions(demo.plan(spec)) == {"work-2": "create"} | updated
    demo.apply(spec)
    assert len(demo.ready_nodes()) == 5 and not demo.kube_nodes()["homelab-cp-1"]["spec"].get("taints")
    demo.kubectl("--tls-server-name=k8s.example.com", "get", "nodes")
    assert "keeps its own network" in messages(demo.plan(spec | {"network": spec["network"] | {"mtu": 1400}}, status=1))


def restore_only_once_proved_and_erase_only_what_is_kubeadms(demo):
    demo.cli("snapshot", "take", "homelab")
    demo.kubectl("create", "configmap", "later")

    def restore(status):
        return demo.cli("restore", "homelab", "--confirm", "homelab", status=status).stderr

    filler = demo.guest_file("homelab-cp-1", "/var/lib/filler")
    with filler.open("w") as file:
        file.truncate((20 << 30) - (100 << 20))
    assert "free in /var/lib" in restore(1)
    filler.unlink()
    demo.lab("/world", {"missingImages": ["etcd"]})
    assert "cannot pull registry.k8s.io/etcd:3.5." in restore(1)
    assert "later" in demo.kubectl("get", "configmaps") and demo.vms()["homelab-cp-1"]["boots"] == 1

    # An image that the node has need not be in the registry.
    demo.lab("/world", {"missingImages": ["kube-apiserver"]})
    restore(0)
    assert "later" not in demo.kubectl("get", "configmaps")
    assert [demo.guest_file("homelab-cp-1", path).read_text() for path in USERS_FILES] == ["{}"] * 3
    assert not demo.guest_file("homelab-cp-1", "/var/lib/slipway/restore.db").exists()
    drop_in = demo.guest_file("homelab-cp-1", "/etc/systemd/system/kubelet.service.d/20-slipway-mounts.conf")
    assert "/var/mnt/data" in drop_in.read_text()


def upgrade_without_coredns(demo, spec):
    """kubeadm does so only when told to leave its checks of that out."""
    config = demo.get("-n", "kube-system", "configmap", "kubeadm-config")
    changed = yaml.safe_load(config["data"]["ClusterConfiguration"]) | {"dns": {"disabled": True}}
    demo.create(config | {"data": {"ClusterConfiguration": yaml.safe_dump(changed)}})
    demo.lab("/world", {"missingImages": []})
    spec["kubernetes"]["version"] = "1.34.3"
    assert "failed to set itself up: [ERROR CoreDNSMigration]" in demo.apply(spec, status=1).stderr
    spec["kubernetes"]["clusterConfiguration"] = {"dns": {"disabled": True}}
    demo.apply(spec)
    assert demo.nodes()["cp-1"]["kubernetesVersion"] == "1.34.3"


def let_the_api_servers_certificate_expire(demo):
    def file(name):
        return demo.guest_file("homelab-cp-1", f"/etc/kubernetes/pki/{name}")

    old, authority = (x509.load_pem_x509_certificate(file(name).read_bytes()) for name in ("apiserver.crt", "ca.crt"))
    now = datetime.datetime.now(datetime.UTC)
    lifetime = [now.replace(tzinfo=None) - datetime.timedelta(days=days) for days in (366, 1)]
    expired = x509.CertificateBuilder(
        authority.subject, old.subject, old.public_key(), old.serial_number, *lifetime, list(old.extensions)
    ).sign(serialization.load_pem_private_key(file("ca.key").read_bytes(), None), hashes.SHA256())
    file("apiserver.crt").write_bytes(expired.public_bytes(serialization.Encoding.PEM))
    until(lambda: served(10) == file("apiserver.crt").read_text(), "the expired certificate")


def renew_certificates_that_have_expired(demo):
    let_the_api_servers_certificate_expire(demo)
    runbook = Runbook(demo, "A certificate expired")
    assert runbook.is_named_in(demo.cli("cluster", "show", "homelab").stdout)
    assert re.search("API server on cp-1 .* expired", runbook.step())
    runbook.step("--yes")
    runbook.step()
    assert "homelab-cp-1" in demo.run("kubectl", "get", "nodes").stdout
    runbook.finish()


def test_one_node_recovers_from_expired_certificates_a_bad_change_and_a_refused_upgrade(demo):
    # The image of its etcd has no etcdutl.
    spec = definition(flavor="kubeadm")
    spec["kubernetes"]["version"] = "1.33.4"
    spec["pools"]["cp"]["dataDisks"] = [{"name": "data", "size": "1GiB", "mount": True}]
    spec["os"]["cloudConfig"] = {"write_files": [{"path": path, "content": "{}"} for path in USERS_FILES]}
    demo.apply(spec)
    renew_certificates_that_have_expired(demo)
    restore_only_once_proved_and_erase_only_what_is_kubeadms(demo)
    upgrade_without_coredns(demo, spec)
