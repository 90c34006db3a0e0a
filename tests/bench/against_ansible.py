"""The same machines on the same lab, from Slipway and from Ansible's proxmox_kvm."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from by_hand import upload_seed
from harness import address, machines
from lab.common import Delays

from .clusters import shortest_boot
from .gauges import median_seconds, running_demo, seconds

RUNS = 3


def cache_the_image(demo):
    demo.apply(machines({"first": {"count": 3}}))
    demo.cli("destroy", "homelab", "--confirm=homelab")


def with_slipway(count):
    spec = machines({"box": {"count": count}})
    with running_demo() as demo:
        cache_the_image(demo)
        demo.lab("/delays", vars(Delays()))
        return seconds(lambda: demo.apply(spec)), median_seconds(lambda: demo.plan(spec, "--detailed-exitcode"))


def prepare_host(demo, number, key):
    host = {
        "vmid": 500 + number,
        "node": f"pve{number % 3 + 1}",
        "mac": f"bc:24:11:00:00:{number:02x}",
        "ansible_host": address(11 + number),
    }
    user = {"name": "ada", "shell": "/bin/bash", "sudo": "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys": [key]}
    config = {"users": [user], "write_files": [{"path": "/etc/ssh/sshd_config.d/port.conf", "content": "Port 2222\n"}]}
    link = {"match": {"macaddress": host["mac"]}, "addresses": [f"{host['ansible_host']}/24"]}
    files = {
        "user-data": f"#cloud-config\n{json.dumps(config)}",
        "meta-data": json.dumps({"instance-id": host["mac"], "local-hostname": f"box-{number}"}),
        "network-config": json.dumps({"version": 2, "ethernets": {"eth0": link}}),
    }
    upload_seed(demo, host["node"], f"box-{number}", files)
    return host


def with_ansible(count):
    with running_demo() as demo:
        cache_the_image(demo)
        key, (token, secret) = demo.key_pair(), demo.env["LAB_PVE_TOKEN"].split("=")
        login = dict(zip(("api_user", "api_token_id"), token.split("!"), strict=True))
        login |= {"api_host": urlsplit(demo.env["LAB_PVE_URL"]).netloc, "api_token_secret": secret}
        shared = {"login": login, "image": demo.volumes("import")[0], "ansible_user": "ada", "ansible_port": 2222}
        hosts = {f"box-{number}": prepare_host(demo, number, key) for number in range(count)}
        (demo.folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
        demo.env |= {
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            "ANSIBLE_SSH_ARGS": "-o ControlMaster=no -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=known",
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_STRATEGY": "free",
        }
        demo.lab("/delays", vars(Delays()))

        def play(first_run):
            argv = [
                "-i",
                "hosts.json",
                "--private-key=id",
                f"--forks={count}",
                "-e",
                json.dumps({"first_run": first_run}),
            ]
            return seconds(lambda: demo.run("ansible-playbook", *argv, Path(__file__).with_name("machines.yml")))

        took = play(True)
        assert sum("qemu-guest-agent" in vm["packages"] for vm in demo.vms().values()) == count
        return took, play(False)


def spread(values, digits):
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def compare():
    """Ansible has a fork for each machine, and the strategy `free`, under which no machine waits for another."""
    for count in (4, 20):
        own, plans, other, replays = zip(
            *((*with_slipway(count), *with_ansible(count)) for _ in range(RUNS)), strict=True
        )
        shortest = shortest_boot(Delays(), count) + Delays().packages
        ratios = [took / shortest for took in own]
        yield f"Create {count} machines", "1.05x", f"{spread(ratios, 2)}x: {spread(own, 1)} s against {shortest:.1f} s"
        leads = [theirs / ours for ours, theirs in zip(own, other, strict=True)]
        yield "The lead over Ansible in that", "Ahead", f"{spread(leads, 2)}x: it takes {spread(other, 1)} s"
        leads = [theirs / ours for ours, theirs in zip(plans, replays, strict=True)]
        yield (
            f"The lead of a plan of {count} machines over Ansible's second run",
            "",
            f"{spread(leads, 0)}x: {spread(plans, 2)} s against {spread(replays, 1)} s",
        )
