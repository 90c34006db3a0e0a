"""What `./dev package` left in dist/: under lintian, on a bare Debian, and booted in QEMU."""

import contextlib
import re
import ssl
import time
from pathlib import Path
from urllib.parse import urlsplit

from appliance import CODE, DIST, Appliance, built, shell
from harness import PASSWORD, Demo, address, cookie_of, definition, until
from lab.host import check_template
from real_guests import BUILT


def test_the_package_is_clean_under_lintian():
    shell("sha256sum --check SHA256SUMS", cwd=DIST)
    assert shell(["lintian", "--allow-root", "--fail-on=error,warning", built(".deb")]) == ""


def test_an_old_proxmox_accepts_the_template_also_after_a_point_release(tmp_path):
    check_template(built(".tar.zst"))
    shell(
        f"""set -e; mkdir root; tar -C root -xf {built(".tar.zst")}; cd root
        dpkg-deb -R {BUILT}/programs/base-files.deb ../newer; echo 13.99 >../newer/etc/debian_version
        sed -i '/^Version/s/$/.1/' ../newer/DEBIAN/control; dpkg-deb -b ../newer tmp/newer.deb
        unshare --mount sh -c 'mount --rbind /dev dev; chroot . apt-get -y install /tmp/newer.deb </dev/null'
        tar -cf ../updated.tar ./etc""",
        cwd=tmp_path,
    )
    assert (tmp_path / "root/etc/debian_version.dpkg-dist").read_text() == "13.99\n"
    check_template(tmp_path / "updated.tar")


def memory_with_children(pid):
    """Proportional set size, in MB."""
    with contextlib.suppress(OSError, TypeError):
        own = int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1]) / 1000
        return own + sum(
            memory_with_children(child)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        )
    return 0


def test_the_template_has_no_identity_and_its_slipway_builds_six_nodes_on_one_core(tmp_path):
    root, folder, wrapper = tmp_path / "root", tmp_path / "demo", tmp_path / "slipway"
    shell(f"mkdir {root} {folder} && tar -C {root} -xf {built('.tar.zst')} && mkdir -p {root}{folder}")
    assert (root / "etc/machine-id").read_text() == "" and not list(root.glob("var/lib/slipway/*"))
    assert (
        shell(
            f"grep -rl 'PRIVATE KEY-----' {root}/etc {root}/var {root}/root; grep -v '^[^:]*:[*!]' {root}/etc/shadow; true"
        )
        == ""
    )
    assert not re.search(r"^Package: (.*-dev|gcc)$", (root / "var/lib/dpkg/status").read_text(), re.M)
    assert "trixie-security" in shell(f"cat {root}/etc/apt/sources.list")

    mounts = "; ".join(f"mount --rbind {path} {root}{path}" for path in ("/dev", "/proc", folder))
    wrapper.write_text(
        f"""#!/bin/sh\nexec unshare --mount sh -c '{mounts}; exec taskset -c 0 chroot {root} env PATH=/usr/bin slipway "$@"' - "$@"\n"""
    )
    wrapper.chmod(0o755)
    demo = Demo(folder, 9, [f"--binary={wrapper}"])
    try:
        job, peak, pid = demo.start(definition(3, 3)), 0, (folder / "server.pid").read_text().strip()
        while not demo.api("GET", f"/jobs/{job}")["finished"]:
            for _ in range(20):
                peak = max(peak, memory_with_children(pid))
                time.sleep(0.02)
        assert (
            len(demo.ready_nodes()) == 6 and demo.json("job", "wait", job) and demo.lab("/report")["violations"] == []
        )
        print(f"the server and its children took at most {peak:.0f} MB")
    finally:
        demo.stop()


CONTAINER = """
dpkg -i --skip-same-version /var/tmp/*.deb >/dev/null
echo root:100000:65536 | tee -a /etc/subuid >>/etc/subgid
mkdir -p /var/lib/lxc/slipway/rootfs && cd /var/lib/lxc/slipway && chown 100000:100000 . rootfs
lxc-usernsexec -m b:0:100000:65536 -- tar -C rootfs --zstd -x </var/tmp/*.tar.zst
printf 'auto lo eth0\\niface lo inet loopback\\niface eth0 inet static\\naddress 10.214.0.2/24\\n' >rootfs/etc/network/interfaces
ip link add ct0 type bridge && ip address add 10.214.0.1/24 dev ct0 && ip link set ct0 up
cat >config <<END
lxc.include = /usr/share/lxc/config/common.conf
lxc.include = /usr/share/lxc/config/userns.conf
lxc.idmap = u 0 100000 65536
lxc.idmap = g 0 100000 65536
lxc.apparmor.profile = generated
lxc.apparmor.allow_nesting = 1
lxc.cgroup2.memory.max = 536870912
lxc.rootfs.path = dir:$PWD/rootfs
lxc.console.logfile = $PWD/console
lxc.net.0.type = veth
lxc.net.0.link = ct0
END
lxc-start slipway
for _ in $(seq 90); do grep -q 'is at https://10.214.0.2' console && break; sleep 2; done
grep -A4 'is at https://10.214.0.2' console || { cat console; exit 1; }
python3 -c "import ssl, urllib.request as u; print(u.urlopen('https://10.214.0.2/healthz', context=ssl._create_unverified_context()).read())"
lxc-attach slipway -- sh -c 'cat /proc/self/uid_map; pid=$(systemctl show -P MainPID slipway); grep -E "^(NoNewPrivs|Seccomp|CapEff):" /proc/$pid/status; grep " / / " /proc/$pid/mountinfo; grep /rootfs./ /proc/$pid/mountinfo; systemctl --failed --no-legend; slipway doctor' | cat
lxc-stop -k slipway
"""


def go_back_to_the_first_release(demo, appliance):
    """And sets it up, so that the demo's commands go there."""
    appliance.send(BUILT.parent / "releases/0.1.0.package")
    appliance.run(
        """systemctl stop slipway; rm -r /var/lib/slipway/*; dpkg -i /var/tmp/0.1.0.package; systemctl start slipway
        echo GatewayPorts clientspecified >/etc/ssh/sshd_config.d/lab.conf; systemctl restart ssh"""
    )
    until(appliance.is_healthy, "/healthz", 600)
    assert appliance.run("slipway version").split() == ["slipway", "0.1.0"]
    certificate, code = appliance.folder / "tls.crt", re.search(CODE, appliance.run("slipway welcome"))[0].strip()
    certificate.write_text(appliance.run("cat /var/lib/slipway/data/tls.crt"))
    demo.trust = ssl.create_default_context(cafile=certificate)
    demo.env |= {"SLIPWAY_CACERT": str(certificate), "SLIPWAY_URL": f"https://{appliance.address}"}
    opened = demo.http("POST", "/api/v1/setup", {"code": code, "username": "ada", "password": PASSWORD}, token=False)
    session = cookie_of(opened) | {"X-CSRF-Token": opened.json["csrfToken"]}
    demo.env["SLIPWAY_TOKEN"] = demo.http("POST", "/api/v1/tokens", {"name": "test"}, session, token=False).json[
        "token"
    ]


def upgrade_during_a_job(demo, appliance):
    """Version 0.1.0 makes the VMs of a cluster, and this version finishes that job."""
    go_back_to_the_first_release(demo, appliance)
    host, spec = demo.details["endpoints"][0], definition(1, 1, timeouts={"boot": "30m"})
    site = {"name": "lab", "endpoints": [host], "mirrors": demo.details["mirrors"]}
    site |= {"tokenId": "slipway@pve!slipway", "tokenSecret": demo.details["siteSecret"]}
    demo.patience = 1800
    with appliance.reaching(*(urlsplit(url).netloc for url in (host["url"], demo.details["url"]))):
        demo.api("POST", "/sites", site, 201)
        plan = demo.api("POST", "/plans", {"definition": demo.text_of(spec)})
        job = demo.api("POST", f"/plans/{plan['id']}/approval", {}, 202)["job"]
        # It cannot reach the guests yet.
        until(lambda: sum(vm["running"] for vm in demo.vms().values()) == 2, "the VMs", 900)
        demo.waits_for(job, "to answer")
        appliance.send(built(".deb"))
        before, after = appliance.run(
            f"""systemctl show -P MainPID slipway; dpkg -i /var/tmp/{built(".deb").name} >&2
            systemctl show -P MainPID slipway; rm /var/tmp/*.deb"""
        ).split()
        assert before != after and demo.json("job", "show", job)["state"] == "running"
        assert appliance.run("slipway version") == demo.cli("version").stdout
        with appliance.reaching(*(f"{address(last)}:{port}" for last in (10, 11, 12) for port in (6443, 50000))):
            demo.cli("job", "wait", job)
            assert len(demo.ready_nodes()) == 2 and [vm["boots"] for vm in demo.vms().values()] == [1, 1]
            assert demo.plan(spec, "--detailed-exitcode")["changes"] == []
            demo.cli("destroy", "homelab", "--confirm=homelab")
        assert demo.vms() == {} and demo.json("audit", "verify")["intact"]


def test_the_image_boots_with_keys_of_its_own_upgrades_from_0_1_0_during_a_job_and_runs_the_template(demo, tmp_path):
    with contextlib.closing(Appliance(tmp_path / "first", "10.213.0.21")) as first:
        earlier = first.identity()
    with contextlib.closing(Appliance(tmp_path / "second", "10.213.0.22")) as appliance:
        assert not earlier & appliance.identity()
        assert appliance.run(
            "systemctl is-active slipway qemu-guest-agent; systemctl is-enabled unattended-upgrades"
        ).split() == ["active", "active", "enabled"]
        code = appliance.on_console(CODE)
        assert code not in appliance.run("journalctl -u slipway") and "ok       talosctl" in appliance.run(
            "slipway doctor"
        )

        upgrade_during_a_job(demo, appliance)
        assert appliance.run("dpkg --purge slipway >&2; ls /var/lib/slipway; pgrep -c slipway || true").split() == [
            "data",
            "data.key",
            "0",
        ]

        pool = BUILT / "mirror/debian/pool"
        appliance.send(
            built(".tar.zst"), *(path for path in pool.glob("*.deb") if not re.match("containerd|runc", path.name))
        )
        said = appliance.run(CONTAINER)
        print(said)
        assert (
            '"status":"ok"' in said
            and re.search(CODE, said)
            and re.search(r"0 +100000 +65536", said)
            and "ok       helm" in said
        )
        assert re.search(r"CapEff:\s0+400\nNoNewPrivs:\s1\nSeccomp:\s2", said) and re.search(r"rootfs / ro,", said)
