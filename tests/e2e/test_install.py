"""The installer, and the commands that go with an installed appliance."""

import json
import re
import sqlite3
import sys
import tarfile

import pytest
from harness import BINARY, PASSWORD, ROOT, cookie_of, definition
from lab.common import free_port


def installer_on(demo):
    tools = demo.folder / "host"
    tools.mkdir()
    for name in ("pct", "qm", "pveum", "pvesm", "pvesh", "ha-manager"):
        (tools / name).write_text(f'#!/bin/sh\nexec {sys.executable} -m lab.host {name} "$@"\n')
        (tools / name).chmod(0o755)
    demo.env["PATH"] = f"{tools}:{demo.env['PATH']}"
    (demo.folder / "welcome").write_text("Slipway is at https://192.0.2.5\n")
    proxmox = demo.details["endpoints"][0]["url"].removeprefix("https://")

    (demo.folder / "root/etc/apt/apt.conf.d").mkdir(parents=True)
    (demo.folder / "root/etc/debian_version").write_text("13.2\n")
    packing = (
        'tar -C root -cf plain.tar.zst .; . "$0"; hide_point_release root; tar -C root -cf a.tar.zst .; touch a.qcow2'
    )
    demo.run("bash", "-ec", packing, ROOT / "packaging/debian-root.sh")

    def install(image, *options, status=0, failing="-"):
        demo.env["LAB_FAILING_COMMAND"] = failing
        return demo.run(ROOT / "packaging/install-on-proxmox.sh", "--proxmox", proxmox, *options, image, status=status)

    return install


@pytest.mark.demo("--first-run")
def test_the_installer_leaves_a_connected_appliance_or_nothing(demo):
    def world():
        guests = {path.stem: json.loads(path.read_text()) for path in demo.folder.glob("guest-*.json")}
        return guests, [
            demo.admin("GET", path) for path in ("/access/roles", "/access/users", "/access/acl", "/storage")
        ]

    install, before = installer_on(demo), world()
    assert "+ pct create 100" in install("a.tar.zst", "--connect", "home", "--dry-run").stderr and world() == before
    silent = install("a.tar.zst", "--connect", "home", "--proxmox", f"127.0.0.1:{free_port()}", status=1).stderr
    assert "Name it with --proxmox" in silent and world() == before
    assert "needs --gateway" in install("a.tar.zst", "--address", "192.0.2.5/24", status=1).stderr
    assert "without spaces or commas" in install("a.tar.zst", "--bridge", "vmbr0,firewall=1", status=1).stderr
    assert "unsupported debian version '13.2'" in install("plain.tar.zst", status=1).stderr and world() == before
    for image, failing in [
        ("a.tar.zst", "pct start"),
        ("a.tar.zst", "pct exec 100 -- slipway hand-over"),
        ("a.qcow2", "pveum user token add"),
    ]:
        assert (
            "is removed" in install(image, "--connect", "home", failing=failing, status=1).stderr and world() == before
        )
    # qm exits with 0 even when the command in the guest fails.
    assert "A site's name" in install("a.qcow2", "--connect", "Home", status=1).stderr and world() == before

    static = [
        "--vmid",
        "250",
        "--vlan",
        "30",
        "--address",
        "192.0.2.5/24",
        "--gateway",
        "192.0.2.1",
        "--storage",
        "ceph",
    ]
    assert "Name a shared one" in install("a.tar.zst", "--ha", status=1).stderr and world() == before
    said = install("a.tar.zst", *static, "--connect", "home", "--ha")
    install("a.qcow2", "--connect", "second")
    guests = world()[0]
    assert (
        "https://192.0.2.5" in said.stdout
        and guests["guest-100"]["running"]
        and guests["guest-250"]["unprivileged"] == "1"
    )
    assert guests["guest-250"]["ha"] == "started" and "ha" not in guests["guest-100"]
    assert guests["guest-250"]["net0"] == "name=eth0,bridge=vmbr0,tag=30,ip=192.0.2.5/24,gw=192.0.2.1"
    commands = (demo.folder / "commands").read_text()
    assert not re.search(r"\w{8}(-\w{4}){3}-\w{12}", commands + said.stdout + said.stderr)

    admin = {"code": demo.details["setupCode"], "username": "ada", "password": PASSWORD}
    session = cookie_of(demo.http("POST", "/api/v1/setup", admin, token=False))
    for site in ("home", "second"):
        assert demo.http("GET", f"/api/v1/sites/{site}/check", None, session, token=False).json["problems"] == []
    own = demo.http("GET", "/api/v1/site-setup", None, session, token=False).json["commands"]
    assert [step["command"] for step in own[:-1] if step["command"] not in commands] == []
    (demo.folder / "SHA256SUMS").write_text(f"{'0' * 64}  a.qcow2\n")
    assert "does not match" in install("a.qcow2", status=1).stderr


@pytest.mark.both_versions
def test_the_conformance_run_passes_on_the_lab_and_always_clears_up(demo):
    def conformance(*options, status=0):
        host = demo.details["endpoints"][0]
        found = demo.json(
            "conformance",
            "--url",
            host["url"],
            "--fingerprint",
            host["fingerprint"],
            *options,
            stdin=demo.details["siteSecret"],
            status=status,
        )
        assert demo.vms() == {} and demo.volumes("iso", "images", "import") == []
        return [finding for finding in found if finding["result"] != "passed"]

    (unchecked,) = conformance()
    assert unchecked["result"] == "skipped" and "VM.Snapshot" in str(unchecked)
    demo.set_privilege("Slipway", "VM.Snapshot", granted=True)
    assert (
        conformance(
            "--storage=ceph",
            f"--image-url={demo.details['mirrors']['cloudImages']}/debian-13/debian-13-generic-amd64.qcow2",
        )
        == []
    )
    demo.lab(
        "/faults",
        [{"match": "PUT .*/resize", "effect": "garbage"}, {"match": "POST .*/status/start", "effect": "lose"}],
    )
    assert [finding["result"] for finding in conformance(status=1)] == ["failed", "failed", *["skipped"] * 7]


def test_the_doctor_names_what_is_wrong_and_its_bundle_holds_no_secret(demo):
    spec = definition(timeouts={"boot": "1s"})
    spec["os"]["patches"] = [{"machine": {"env": {"TOKEN": "inline-s3cret"}}}]
    demo.lab("/guests/homelab-cp-1", {"unplugged": True})
    demo.apply(spec, status=1)
    assert {finding["check"] for finding in demo.json("doctor", "--bundle=support.tar")} == {
        "store",
        "key",
        "talosctl",
        "helm",
        "clock",
        "disk",
        "site lab",
    }
    with tarfile.open(demo.folder / "support.tar") as bundle:
        text = "".join(bundle.extractfile(member).read().decode() for member in bundle)
    assert "to answer" in text and "slipway@pve!slipway" in text
    for secret in (
        "s3cret",
        "PRIVATE KEY",
        "LS0tLS1CRUdJTi",
        demo.details["siteSecret"],
        *demo.details["addonSecrets"],
        (demo.folder / "data.key").read_text().strip(),
    ):
        assert secret not in text
    demo.cli("destroy", "homelab", "--confirm=homelab")

    def failures(*prefix):
        return {
            finding["check"]: finding["detail"]
            for finding in json.loads(demo.run(*prefix, BINARY, "doctor", "--json", status=1).stdout)
            if finding["result"] == "failed"
        }

    (demo.folder / "data.key").chmod(0o644)
    demo.admin("DELETE", "/access/users/slipway@pve/token/slipway")
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.execute("UPDATE jobs SET summary = x'00'")
    found = failures("env", "PATH=/nowhere")
    assert (
        found.keys() == {"store", "key", "talosctl", "helm", "site lab"}
        and "does not accept the token" in found["site lab"]
    )


@pytest.mark.shares_lab
def test_login_pins_the_certificate_and_keeps_no_token_in_the_clear(demo):
    url, token = demo.env.pop("SLIPWAY_URL"), demo.env.pop("SLIPWAY_TOKEN")
    demo.env = {key: value for key, value in demo.env.items() if not key.startswith("XDG_")}
    assert "slipway login" in demo.cli("site", "list", status=1).stderr
    fingerprint = re.search(r"(\w\w:){31}\w\w", demo.cli("login", url, stdin=token, status=1).stderr)[0]
    assert (
        "not the confirmed" in demo.cli("login", url, "--fingerprint", "00" + ":00" * 31, stdin=token, status=1).stderr
    )
    demo.cli("login", url, "--fingerprint", fingerprint, stdin="slipway_wrong", status=1)
    assert demo.json("login", f"{url}/clusters/x", "--fingerprint", fingerprint, stdin=f" {token} \r\n") == {
        "url": url,
        "user": "admin",
    }
    assert (
        demo.json("site", "list")[0]["name"] == "lab"
        and token.encode() not in (demo.folder / ".config/slipway/login").read_bytes()
    )
    assert "SLIPWAY_TOKEN is not set" in demo.run("env", f"SLIPWAY_URL={url}", BINARY, "site", "list", status=1).stderr
    demo.cli("logout")
    demo.cli("site", "list", status=1)

    script = '. "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); _slipway; echo "${COMPREPLY[*]}"'
    for typed, offered in {"job re": "resume retry", "apply -f x --al": "--allow-destroy", "doc": "doctor"}.items():
        assert (
            demo.run(
                "bash", "-c", script, "-", ROOT / "packaging/completions/slipway.bash", "slipway", *typed.split()
            ).stdout.strip()
            == offered
        )
