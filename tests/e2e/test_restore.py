import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import actions, definition, until
from lab.common import dying_with_parent, free_port
from runbooks import Runbook

KINDS = "restore.begin machine.delete restore.cleared restore.etcd restore.settle restore.kubelet"


def write(demo, name):
    demo.kubectl("create", "configmap", name, f"--from-literal=text={name} is what the cluster knows")


def notes(demo):
    return [
        item["metadata"]["name"]
        for item in demo.get("configmaps", "--field-selector=metadata.name!=kube-root-ca.crt")["items"]
    ]


def snapshots(demo):
    return demo.json("snapshot", "list", "homelab")


@pytest.mark.one_flavor("talos")
def test_a_snapshot_brings_back_a_cluster_whose_control_plane_is_gone(demo, flavor):
    spec = definition(controlplanes=3, workers=2, flavor=flavor)
    demo.apply(spec)
    assert "`slipway snapshot take homelab` takes one" in demo.cli("restore", "homelab", "--dry-run", status=1).stderr
    demo.cli("snapshot", "take", "homelab")
    write(demo, "before")
    demo.cli("snapshot", "take", "homelab")
    write(demo, "after")
    spec["nodes"] = {"work-2": {"enabled": False}}
    spec["pools"]["work"]["count"] = 3
    demo.apply(spec, "--allow-destroy")
    files = Path(demo.env["SLIPWAY_DATA"], "snapshots")
    whole = (files / "2").read_bytes()
    assert b"what the cluster knows" not in whole and b"registry/" not in whole

    for number in (1, 2, 3):
        demo.delete_by_hand(f"homelab-cp-{number}")
    refusal = demo.apply(spec, "--allow-destroy", status=1).stderr
    assert "warning:" in refusal and "slipway restore" in refusal.rpartition("warning:")[2]
    writes = demo.lab("/report")["writes"]
    flipped = whole[:70000] + bytes([whole[70000] ^ 1]) + whole[70001:]
    for damaged, cause in (
        (flipped, "damaged"),
        (whole[: 50 + 65565], "cut off"),
        ((files / "1").read_bytes(), "another snapshot"),
    ):
        (files / "2").write_bytes(damaged)
        assert cause in demo.cli("restore", "homelab", "--confirm", "homelab", status=1).stderr
        assert cause in demo.cli("snapshot", "download", "homelab", status=1).stderr
    assert demo.lab("/report")["writes"] == writes and not (demo.folder / "etcd.snapshot").exists()
    (files / "2").write_bytes(whole)

    assert "--confirm" in demo.cli("restore", "homelab", "--yes", status=1).stderr
    runbook = Runbook(demo, "Kubernetes is down, or etcd lost its quorum")
    status, snapshots, plan = runbook.step(), runbook.step(), runbook.step()
    assert runbook.is_named_in(status) and len(re.findall(r"^cp-\d .* missing", status, re.M)) == 3
    assert re.search("^2 ", snapshots, re.M) and "cp-3" in plan
    demo.kill_at(runbook.start(), [(kind, "running") for kind in KINDS.split()])
    runbook.step("--yes")
    runbook.finish()
    assert (
        notes(demo) == ["before"]
        and demo.get("configmap", "before")["data"]["text"] == "before is what the cluster knows"
    )
    assert (
        list(demo.kube_nodes())
        == demo.ready_nodes()
        == [f"homelab-{name}" for name in ("cp-1", "cp-2", "cp-3", "work-1", "work-3")]
    )
    assert len(demo.lab("/state")["etcd"]) == 3 and demo.vms()["homelab-work-1"]["boots"] == 1
    demo.assert_settled(spec)


@pytest.fixture
def s3(tmp_path_factory):
    """A real SeaweedFS, with the bucket `backups`. Gives its address, and a way to call it."""
    folder = tmp_path_factory.mktemp("s3")
    identity = {
        "name": "me",
        "credentials": [{"accessKey": "me", "secretKey": "s3-secret-key"}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3.ip.bind=127.0.0.1",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-volume.max=20",
        "-master.volumeSizeLimitMB=64",
    ]
    argv = dying_with_parent("weed", "server", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json", *options)
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(argv, cwd=folder, stdout=log, stderr=log)
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def call(method, path):
        signing = [
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "me:s3-secret-key",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ]
        result = subprocess.run(
            ["curl", "-sf", "--noproxy", "*", "-X", method, *signing, url + path], capture_output=True, check=False
        )
        return None if result.returncode else result.stdout or b"done"

    yield url, call
    server.kill()
    server.wait()


@pytest.mark.one_flavor("kubeadm")
def test_snapshots_are_scheduled_copied_thinned_out_and_restored_in_place(demo, s3, flavor):
    url, call = s3
    bucket = {"endpoint": url, "bucket": "backups", "accessKey": "me", "secretKey": "s3"}
    spec = definition(flavor=flavor, snapshots={"keep": 1, "s3": bucket})
    spec["pools"]["cp"]["dataDisks"] = [{"size": "5GiB"}]
    demo.cli("secret", "set", "s3", stdin="wrong-secret")
    demo.apply(spec)
    until(lambda: call("PUT", "/backups"), "SeaweedFS")
    write(demo, "before")
    assert (
        "403: SignatureDoesNotMatch: The request signature" in demo.cli("snapshot", "take", "homelab", status=1).stderr
    )
    demo.cli("secret", "set", "s3", stdin="s3-secret-key")

    spec["snapshots"]["every"] = "10s"
    demo.apply(spec)
    until(lambda: snapshots(demo)[0]["id"] >= 3 and snapshots(demo)[0]["copy"], "two scheduled snapshots")
    del spec["snapshots"]["every"]
    until(lambda: demo.apply(spec, status=None).returncode == 0, "a moment between snapshots")
    newest, first = snapshots(demo)
    assert f"etcd snapshots {newest['id']} ({newest['created']}), 1 (" in demo.cli("forget", "homelab", status=1).stderr
    assert (newest["reason"], first["reason"], first["copy"]) == ("scheduled", "manual", None)
    assert [f"{url}/backups/{key}" for key in re.findall("<Key>(.*?)</Key>", call("GET", "/backups").decode())] == [
        newest["copy"]
    ]
    assert sorted(path.name for path in Path(demo.env["SLIPWAY_DATA"], "snapshots").iterdir()) == [
        "1",
        str(newest["id"]),
    ]

    (demo.folder / "copy").write_bytes(call("GET", newest["copy"].removeprefix(url)))
    demo.cli("export", "homelab")
    demo.cli("snapshot", "decrypt", "copy", "homelab-export/secrets.yaml", "--output", "opened")
    demo.cli("snapshot", "download", "homelab")
    plain = (demo.folder / "etcd.snapshot").read_bytes()
    assert plain == (demo.folder / "opened").read_bytes() and b"/registry/configmaps/default/before" in plain
    assert json.loads(demo.run("etcdctl", "snapshot", "status", "etcd.snapshot", "-w", "json").stdout)["totalKey"] > 100
    assert (
        demo.json("audit", "list")[0]["action"] == "snapshot.read"
        and b"/registry/" not in (demo.folder / "copy").read_bytes()
    )

    write(demo, "after")
    spec["addons"] = {"metrics-server": {}}
    demo.apply(spec)
    volumes = demo.volumes("images")
    demo.kill_at(
        demo.json("restore", "homelab", "--snapshot", 1, "--confirm", "homelab", "--detach")["job"],
        [("restore.wipe", "running")],
    )
    assert notes(demo) == ["before"] and demo.volumes("images") == volumes
    assert actions(demo.plan(spec)) == {"addons.metrics-server": "create"}
    demo.cli("snapshot", "delete", "homelab", 1)
    demo.cli("destroy", "homelab", "--confirm", "homelab")
    assert list(Path(demo.env["SLIPWAY_DATA"], "snapshots").iterdir()) == [] and call(
        "GET", newest["copy"].removeprefix(url)
    )
