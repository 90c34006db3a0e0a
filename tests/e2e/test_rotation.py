"""A running cluster gets new keys, and those who had the old ones are out."""

import base64
import hashlib
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import yaml
from harness import BINARY, actions, definition, machines, messages
from runbooks import Runbook

PHASE_COUNT = 6


def identities(demo):
    return {name: (vm["vmid"], vm["config"]["smbios1"]) for name, vm in demo.vms().items()}


def save_ssh_key(demo, export):
    key = demo.folder / f"{export}.key"
    key.write_text(yaml.safe_load((demo.folder / export / "secrets.yaml").read_text())["ssh"]["key"])
    key.chmod(0o600)
    return key.name


def is_let_in(demo, flavor, export, node):
    """With the export's own credential, and trusting the node as it is now."""
    if flavor != "talos":
        key = save_ssh_key(demo, export)
        return demo.ssh(f"homelab-{node}", "echo in", key=key, status=None) == "in\n"
    config = yaml.safe_load((demo.folder / export / "talosconfig").read_text())
    now = yaml.safe_load(demo.cli("talosconfig", "homelab").stdout)
    config["contexts"]["homelab"]["ca"] = now["contexts"]["homelab"]["ca"]
    (demo.folder / "tried").write_text(yaml.safe_dump(config))
    own = demo.nodes()[node]["address"]
    return demo.run("talosctl", "--talosconfig=tried", "-e", own, "-n", own, "version", status=None).returncode == 0


def kubectl_with(demo, export):
    config = yaml.safe_load((demo.folder / export / "kubeconfig").read_text())
    config["clusters"] = yaml.safe_load(demo.cli("kubeconfig", "homelab").stdout)["clusters"]
    (demo.folder / "tried").write_text(yaml.safe_dump(config))
    return demo.run("kubectl", "--kubeconfig=tried", "get", "--raw=/api/v1/nodes", status=None)


def authority_in(kubeconfig):
    """The whole certificate, without white space: single lines of it recur in the next authority's."""
    encoded = yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]["certificate-authority-data"]
    return "".join(base64.b64decode(encoded).decode().split())


def assert_locked_out(demo, flavor, old_tokens):
    assert "You must be logged in" in kubectl_with(demo, "before").stderr
    assert not any(is_let_in(demo, flavor, "before", node) for node in ("cp-1", "work-1"))
    assert not old_tokens & join_tokens(demo)
    published = "".join(demo.kubectl("get", "configmaps", "-A", "-o=yaml").split())
    assert authority_in((demo.folder / "homelab.kubeconfig").read_text()) in published
    assert authority_in((demo.folder / "before/kubeconfig").read_text()) not in published


def join_tokens(demo):
    listed = demo.get("-n", "kube-system", "secrets", "--field-selector=type=bootstrap.kubernetes.io/token")
    return {item["metadata"]["name"] for item in listed["items"]}


def kill_in_each_phase(demo, job):
    seen, phases = 0, set()
    while len(phases) < PHASE_COUNT - 1:
        seen, step = next(
            (number, step)
            for number, step in demo.step_events(job, seen)
            if (step["kind"], step["state"]) == ("rotation.node", "running") and step["title"] not in phases
        )
        phases.add(step["title"])
        demo.signal_server()
    return demo.json("job", "wait", job)


def sign_a_terminal_in(demo, browser):
    """Returns the environment of a person who has only run `slipway login`."""
    env = {name: value for name, value in demo.env.items() if not name.startswith("SLIPWAY_")}
    url = demo.env["SLIPWAY_URL"]
    der = ssl.PEM_cert_to_DER_cert(Path(demo.env["SLIPWAY_CACERT"]).read_text())
    argv = [BINARY, "login", url, "--browser", "--fingerprint", hashlib.sha256(der).digest().hex(":")]
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as login:
        code = re.search(r"enter this code: (\S+)", login.stderr.readline())[1]
        assert demo.http("POST", "/api/v1/terminals", {"code": code}).status == 403
        assert demo.http("POST", "/api/v1/terminals", {"code": "0000-0000"}, browser, token=False).status == 400
        assert demo.http("POST", "/api/v1/terminals", {"code": code.upper()}, browser, token=False).status == 201
        assert login.stdout.read() == f"Signed in to {url} as ada.\n"
    return env | {"PATH": f"{BINARY.parent}:{env['PATH']}"}


def ada_works_and_leaves(demo, monkeypatch, runbook):
    browser, _ = demo.person("ada", homelab="admin")
    with monkeypatch.context() as hers:
        hers.setattr(demo, "env", sign_a_terminal_in(demo, browser))
        demo.cli("kubeconfig", "homelab", "--exec", "--merge")
        for _ in range(2):
            assert re.search("Username +ada", demo.run("kubectl", "auth", "whoami").stdout)
        assert "client-key" not in (demo.folder / ".kube/config").read_text()
        demo.cli("export", "homelab", "--output=before")
        demo.cli("kubeconfig", "homelab", "--days=30")
        env = demo.env
    assert len(demo.json("audit", "list", "--action=credential.issue")) == 1
    assert "An export, with all of the cluster's keys" in runbook.step()
    ends = {held["what"]: held["until"] for held in demo.json("user", "holdings", "ada")}
    assert len(ends) == 4 and ends["A personal kubeconfig"] < ends["An admin kubeconfig"]
    shutil.rmtree(demo.folder / ".cache/slipway")
    with monkeypatch.context() as hers:
        hers.setattr(demo, "env", env)
        assert "ada is disabled" in demo.run("kubectl", "get", "nodes", status=1).stderr


def test_a_rotation_locks_the_old_credentials_out(demo, flavor, everything, monkeypatch):
    spec = definition(3 if everything else 1, 1, flavor=flavor)
    demo.apply(spec)
    runbook = Runbook(demo, "A person left")
    ada_works_and_leaves(demo, monkeypatch, runbook)
    demo.kubectl("create", "configmap", "earlier")
    demo.cli("snapshot", "take", "homelab")
    before, old_tokens = identities(demo), join_tokens(demo)
    assert old_tokens and is_let_in(demo, flavor, "before", "work-1") and kubectl_with(demo, "before").returncode == 0

    plan = demo.json("cluster", "rotate", "homelab", "--dry-run")
    assert actions(plan).items() >= {"cluster": "update", "cp-1": "restart", "work-1": "restart"}.items()
    assert "does not replace the key that signs service accounts' tokens" in messages(plan, "warning")
    assert "--confirm" in demo.cli("cluster", "rotate", "homelab", "--yes", status=1).stderr
    assert kill_in_each_phase(demo, runbook.start())["state"] == "succeeded"
    runbook.step()
    assert re.search("Username +admin", demo.run("kubectl", "auth", "whoami").stdout)
    runbook.finish()

    (demo.folder / "homelab.kubeconfig").unlink()
    assert identities(demo) == before and demo.ready_nodes() == sorted(before)
    assert_locked_out(demo, flavor, old_tokens)
    held = [holding["what"] for holding in demo.json("user", "holdings", "ada")]
    assert len(held) == 2 and all("keys that a rotation does not replace" in what for what in held)
    demo.cli("export", "homelab", "--output=after")
    assert is_let_in(demo, flavor, "after", "work-1")
    demo.assert_settled(spec)

    demo.kubectl("delete", "configmap", "earlier")
    demo.cli("restore", "homelab", "--snapshot=1", "--confirm=homelab")
    assert demo.get("configmap", "earlier")
    spec["pools"]["work"]["count"] = 2
    demo.apply(spec)
    assert len(demo.ready_nodes()) == len(before) + 1
    assert_locked_out(demo, flavor, old_tokens)


def test_an_unfinished_rotation_is_finished_by_the_next(demo):
    spec = machines({"web": {"count": 2}})
    spec["ssh"]["authorizedKeys"] = [demo.key_pair()]
    demo.apply(spec)
    demo.cli("export", "homelab", "--output=before")
    job = demo.json("cluster", "rotate", "homelab", "--confirm=homelab", "--detach")["job"]
    demo.lab("/guests/homelab-web-2", {"unplugged": True})
    demo.waits_for(job, "another try")
    demo.cancel(job)
    demo.lab("/guests/homelab-web-2", {"unplugged": False})
    assert "in the middle of a rotation" in demo.json("cluster", "show", "homelab")["summary"]
    assert "not made or configured" in messages(demo.plan(machines({"web": {"count": 3}}, ssh=spec["ssh"]), status=1))

    demo.cli("job", "retry", job)
    assert not is_let_in(demo, "linux", "before", "web-2") and demo.ssh("homelab-web-2", "echo in") == "in\n"
    assert demo.json("cluster", "show", "homelab")["health"] == "healthy"
    demo.assert_settled(spec)
