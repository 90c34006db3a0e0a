"""Drives a demo as a user would: through the CLI, kubectl, talosctl, the HTTP API and Proxmox's own API."""

import base64
import contextlib
import http.client
import json
import multiprocessing
import os
import re
import shutil
import signal
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from connections import Connections
from lab import pki, yamls
from lab.common import FRUGAL_GO
from lab.demo import run_forked
from lab.kube.view import is_ready

ROOT = Path(__file__).parents[1]
BINARY = Path(os.environ.get("SLIPWAY_BINARY", ROOT / "build/slipway"))
# Guests listen on fixed ports, so each parallel worker has subnets of its own.
FIRST_SUBNET = 100 + 4 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw30")[2:])
TRUSTING = pki.trusting_anyone()
LABS = multiprocessing.get_context("forkserver")
LABS.set_forkserver_preload(["lab.demo", "jsonschema", "cryptography.hazmat.backends.openssl"])


def until(condition, what, timeout=120):
    began = time.monotonic()
    while not (result := condition()):
        assert time.monotonic() < began + timeout, f"gave up waiting for {what}"
        time.sleep(min(0.1 + (time.monotonic() - began) / 10, 0.5))
    return result


PASSWORD = "correct horse battery"


def cookie_of(response):
    return {"Cookie": response.getheader("Set-Cookie").partition(";")[0]}


def serve(folder, *options, env=None):
    """A server on its own. It prints one line of JSON when it is ready."""
    argv = [BINARY, "serve", "--json", f"--data={folder}/data", "--listen=127.0.0.1:0", *options]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env)


@contextlib.contextmanager
def second_server(demo, folder):
    server = serve(folder, env=demo.env | {"SSL_CERT_FILE": demo.details["authority"]})
    try:
        with demo.using(url=json.loads(server.stdout.readline())["url"]):
            yield
    finally:
        server.terminate()
        assert server.wait(60) == 0, server.stderr.read()


def address(last, subnet=0):
    return f"127.10.{FIRST_SUBNET + subnet}.{last}"


def example(subnet=0):
    return (ROOT / "examples/homelab.yaml").read_text().replace("127.10.1.", address("", subnet))


def moved_to_the_lab(text):
    """Each private /24 of an example becomes one of this worker's, so that no test ever contacts it."""
    subnets = list(dict.fromkeys(re.findall(r"\b192\.168\.\d+\.", text)))
    assert len(subnets) <= 4
    return re.sub(r"\b192\.168\.\d+\.", lambda found: address("", subnets.index(found[0])), text)


def example_in(folder, name):
    shutil.copytree(ROOT / "examples/patches", folder / "patches", dirs_exist_ok=True)
    (folder / name).write_text(moved_to_the_lab((ROOT / "examples" / name).read_text()))
    return folder / name


def definition(controlplanes=1, workers=0, subnet=0, flavor="talos", **more):
    spec = yamls.load(example(subnet))
    if flavor != "talos":
        spec |= {"os": {"flavor": flavor, "image": "ubuntu-24.04"}, "ssh": {"port": 2222}}
    spec["pools"] = {
        "cp": {"role": "controlplane", "count": controlplanes},
        "work": {"role": "worker", "count": workers},
    }
    del spec["network"]["loadBalancerRange"]
    timeouts = {"boot": "90s", "ready": "150s", "drain": "90s", "verify": "90s"}
    # The checks that start pods take ten seconds, so only tests that are about them ask for them.
    return spec | {"nodes": {}, "timeouts": timeouts, "verify": {"skip": ["dns", "network"]}} | more


def machines(pools, **more):
    spec = definition(flavor="linux", pools=pools, timeouts={"boot": "60s"}, **more)
    del spec["kubernetes"], spec["verify"], spec["network"]["vip"]
    return spec


def balanced(**more):
    """With a load balancer range, and every check."""
    spec = definition(verify={}, **more)
    spec["network"]["loadBalancerRange"] = f"{address(200)}-{address(220)}"
    return spec


def checks(job):
    return {check["name"]: check["result"] for check in job["checks"]}


def actions(plan):
    return {change["target"]: change["action"] for change in plan["changes"]}


def effects(plan, target):
    return {
        field["path"]: field.get("effect")
        for change in plan["changes"]
        if change["target"] == target
        for field in change["fields"]
    }


def only_settings(plan):
    """The keys that change in a plan which touches no node and no add-on."""
    assert actions(plan) == {"cluster": "update"}
    return sorted(effects(plan, "cluster"))


def local_volume(name, host, folder="/var/mnt/x"):
    rule = {"key": "kubernetes.io/hostname", "operator": "In", "values": [host]}
    affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "storageClassName": "by-hand"}
    spec |= {"local": {"path": folder}, "nodeAffinity": affinity}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def pods_for(pool, replicas):
    """For nodes with the label `pool`, on each of which only one of them fits."""
    container = {"name": "work", "image": "work", "resources": {"requests": {"cpu": "1200m"}}}
    tolerations = [{"key": "dedicated", "operator": "Exists"}]
    pod = {"containers": [container], "nodeSelector": {"pool": pool}, "tolerations": tolerations}
    template = {"metadata": {"labels": {"app": pool}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": pool}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": pool}, "spec": spec}


def notes_of(config):
    """A VM's notes without the mark, which must be their last line."""
    notes, _, mark = config["description"].rstrip("\n").rpartition("\n")
    assert re.fullmatch(r"<!-- slipway appliance=\w+ cluster=\S+ node=\S+ uuid=\S+ vmid=\d+ addresses=\S+ -->", mark)
    return notes.removesuffix("\n")


def lost(plan):
    return [field["from"] for change in plan["changes"] for field in change["fields"] if field["path"] == "volume.lost"]


def messages(plan, severity="error"):
    return "\n".join(f"{p['path']}: {p['message']} {p['hint']}" for p in plan["problems"] if p["severity"] == severity)


class Demo:
    def __init__(self, folder, pve, options):
        self.folder = folder
        self.expected_violations = []
        self.patience = 400
        self.connections = Connections(reused=False)
        env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
        # These spare the kernel page faults. With fewer than two frames, leaks would go unreported.
        frugal = "quarantine_size_mb=8:malloc_context_size=2:allocator_release_to_os_interval_ms=-1"
        env["ASAN_OPTIONS"] = f"{frugal}:{os.environ.get('ASAN_OPTIONS', '')}"
        env |= FRUGAL_GO
        if schemas := os.environ.get("LAB_PVE_SCHEMAS"):
            env["LAB_PVE_SCHEMA"] = f"{schemas}/pve-{pve}-api-schema.json"
        argv = [
            "--fast",
            "--port=0",
            f"--dir={folder}",
            f"--pve={pve}",
            f"--binary={BINARY}",
            "--check-interval=0s",
        ]
        self.process = LABS.Process(target=run_forked, args=([*argv, *options], env, folder / "demo.log"))
        self.process.start()
        until(lambda: (folder / "env").exists() or not self.process.is_alive(), "the demo")
        assert self.process.is_alive(), (folder / "demo.log").read_text()
        self.details = json.loads((folder / "lab.json").read_text())
        self.env = env | self.details["env"] | {"HOME": str(folder)}
        self.trust = ssl.create_default_context(cafile=self.env["SLIPWAY_CACERT"])

    def stop(self):
        self.connections.close()
        self.process.terminate()
        self.process.join(60)
        assert not self.process.is_alive(), "the demo did not stop"
        return (self.folder / "server.log").read_text() + (self.folder / "demo.log").read_text()

    def run(self, *argv, status=0, stdin=""):
        result = subprocess.run(
            list(map(str, argv)),
            env=self.env,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=self.patience,
            check=False,
        )
        crashed = result.returncode < 0 or re.search("Sanitizer|runtime error", result.stderr)
        assert not crashed, f"{argv} ended with the status {result.returncode}\n{result.stderr}"
        assert status is None or result.returncode == status, (
            f"{argv}\n{result.stdout[-3000:]}\n{result.stderr[-5000:]}"
        )
        return result

    def cli(self, *argv, **options):
        return self.run(BINARY, *argv, **options)

    def json(self, *argv, **options):
        return json.loads(self.cli(*argv, "--json", **options).stdout)

    @staticmethod
    def text_of(spec):
        return spec if isinstance(spec, str) else yamls.dump(spec, sort_keys=False)

    def plan(self, spec, *argv, status=0):
        return self.json("plan", "-f", "-", *argv, stdin=self.text_of(spec), status=status)

    def apply(self, spec, *argv, status=0):
        return self.cli("apply", "-f", "-", "--yes", "--verbose", *argv, stdin=self.text_of(spec), status=status)

    def start(self, spec, *argv):
        return self.json("apply", "-f", "-", "--yes", "--detach", *argv, stdin=self.text_of(spec))["job"]

    def assert_settled(self, spec):
        writes, text = self.lab("/report")["writes"], self.text_of(spec)
        # The API is quicker to ask, but only the CLI attaches the files that a definition names.
        plan = self.plan(text) if "'@" in text else self.api("POST", "/plans", {"definition": text})
        assert plan.get("id") and plan["changes"] == [], plan
        assert self.lab("/report")["writes"] == writes

    def nodes(self, name="homelab"):
        # The API is quicker to ask, but only the CLI waits for a check that is slow.
        cluster = self.api("GET", f"/clusters/{name}?maxAge=0")
        cluster = self.json("cluster", "show", name) if cluster.get("stale") else cluster
        return {node["name"]: node for node in cluster["nodes"]}

    def kubeconfig(self, name="homelab"):
        config = self.folder / f"{name}.kubeconfig"
        if not config.exists():
            config.write_text(self.api("GET", f"/clusters/{name}/credentials/kubeconfig")["content"])
        return config

    def kubectl(self, *argv, name="homelab", **options):
        return self.run("kubectl", "--kubeconfig", self.kubeconfig(name), *argv, **options).stdout

    def get(self, *argv):
        return json.loads(self.kubectl("get", *argv, "-o", "json"))

    def create(self, *objects):
        self.kubectl("apply", "-f", "-", stdin=yamls.dump(*objects))

    def key_pair(self, name="id"):
        self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", name)
        return (self.folder / f"{name}.pub").read_text().strip()

    def ssh(self, host, command, key="id", cluster="homelab", **options):
        (self.folder / "ssh-config").write_text(self.cli("ssh-config", cluster).stdout)
        return self.run("ssh", "-F", "ssh-config", "-i", key, "-o", "BatchMode=yes", host, command, **options).stdout

    def guest_file(self, name, path):
        return Path(self.vms()[name]["root"], path.lstrip("/"))

    def helm(self, *argv):
        return self.run("helm", "--kubeconfig", self.kubeconfig(), *argv).stdout

    def releases(self):
        return {release["name"]: release["status"] for release in json.loads(self.helm("list", "-A", "-o", "json"))}

    def claim(self, name):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
        until(lambda: self.get("pvc", name)["status"]["phase"] == "Bound", "the claim")

    def kube_nodes(self, name="homelab"):
        """With the downloaded kubeconfig, but without kubectl, whose start is most of what asking costs."""
        config = yamls.load(self.kubeconfig(name).read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        identity = self.folder / f"{name}.client.pem"
        identity.write_bytes(
            b"\n".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        )
        trust.load_cert_chain(identity)
        response = Connections(reused=False).request(urlsplit(cluster["server"]).netloc, trust, "GET", "/api/v1/nodes")
        assert response.status == 200, response.text
        return {node["metadata"]["name"]: node for node in json.loads(response.text)["items"]}

    def ready_nodes(self, name="homelab"):
        """Not those that are cordoned."""
        nodes = self.kube_nodes(name).items()
        return sorted(host for host, node in nodes if is_ready(node) and not node["spec"].get("unschedulable"))

    def http(self, method, path, body=None, headers=None, token=True):
        own = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.env['SLIPWAY_TOKEN']}"} if token else {}
        )
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        address = urlsplit(self.env["SLIPWAY_URL"]).netloc
        response = self.connections.request(address, self.trust, method, path, content, own | (headers or {}))
        response.json = json.loads(response.text) if response.getheader("Content-Type", "").endswith("json") else None
        return response

    def api(self, method, path, body=None, status=200):
        response = self.http(method, f"/api/v1{path}", body)
        assert response.status == status, response.text
        return response.json

    def browse(self, script, **more):
        given = {
            "chromium": shutil.which("chromium-headless-shell"),
            "screenshots": os.environ.get("SLIPWAY_SCREENSHOTS"),
            "folder": str(self.folder),
        }
        return self.run(
            "node", ROOT / f"tests/browser/{script}.mjs", stdin=json.dumps(self.details | given | more)
        ).stdout

    def person(self, name, role=None, **clusters):
        """Invites them, and returns their browser's headers and a token of theirs."""
        link = self.api("POST", "/users", {"name": name, "role": role, "clusters": clusters}, 201)["link"]
        joined = self.http(
            "POST", "/api/v1/invitation", {"invitation": link.rpartition("/")[2], "password": PASSWORD}, token=False
        )
        browser = cookie_of(joined) | {"X-CSRF-Token": joined.json["csrfToken"]}
        return browser, self.http("POST", "/api/v1/tokens", {"name": "cli"}, browser, token=False).json["token"]

    @contextlib.contextmanager
    def using(self, token=None, url=None):
        before = self.env
        self.env = before | {
            "SLIPWAY_TOKEN": token or before["SLIPWAY_TOKEN"],
            "SLIPWAY_URL": url or before["SLIPWAY_URL"],
        }
        try:
            yield
        finally:
            self.env = before

    def start_stuck(self, spec):
        """A job that waits for a guest which never answers: a cluster on record, at next to no cost."""
        self.lab(f"/guests/{spec['name']}-{next(iter(spec['pools']))}-1", {"unplugged": True})
        job = self.start(spec)
        self.waits_for(job, "to answer")
        return job

    def cancel(self, job):
        self.api("POST", f"/jobs/{job}/cancel", {}, 202)
        assert self.json("job", "wait", job, status=1)["state"] == "cancelled"

    def signal_server(self, number=signal.SIGKILL):
        pid = (self.folder / "server.pid").read_text()
        os.kill(int(pid), number)
        until(lambda: (self.folder / "server.pid").read_text() != pid and self._answers(), "a new server")

    def _answers(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self.http("GET", "/api/v1/jobs?limit=1").status == 200

    def kill_at(self, job, points):
        """Kills the server as soon as a step of each (kind, state) is seen, and returns the finished job."""
        left, seen = set(points), 0
        while left:
            seen, step = next(
                (number, step) for number, step in self.step_events(job, seen) if (step["kind"], step["state"]) in left
            )
            left.remove((step["kind"], step["state"]))
            self.signal_server()
        return self.json("job", "wait", job)

    def step_events(self, job, after):
        connection = http.client.HTTPSConnection(
            urlsplit(self.env["SLIPWAY_URL"]).netloc, context=self.trust, timeout=200
        )
        with contextlib.closing(connection):
            connection.request(
                "GET",
                f"/api/v1/jobs/{job}/events?after={after}",
                headers={"Authorization": f"Bearer {self.env['SLIPWAY_TOKEN']}"},
            )
            event = {}
            for line in connection.getresponse():
                key, _, value = line.decode().strip().partition(": ")
                event[key] = value
                if key == "data" and event["event"] == "step":
                    yield int(event["id"]), json.loads(value)

    def waits_for(self, job, text):
        def waits():
            return any(text in step.get("waitingFor", "") for step in self.api("GET", f"/jobs/{job}")["steps"])

        until(waits, text)

    def lab(self, path, body=None):
        with urllib.request.urlopen(
            self.env["LAB_URL"] + path, None if body is None else json.dumps(body).encode()
        ) as response:
            return json.load(response)

    def vms(self):
        return {vm["config"].get("name"): vm for vm in sorted(self.lab("/state")["vms"], key=lambda vm: vm["vmid"])}

    def volumes(self, *contents):
        return sorted(volume["volid"] for volume in self.lab("/state")["volumes"] if volume["content"] in contents)

    def pve(
        self, method, path, /, token=None, body=None, content_type="application/x-www-form-urlencoded", **parameters
    ):
        """As Proxmox's administrator. Waits for the task, and returns (status, data or message)."""
        form, in_body = (
            urlencode({key.replace("_", "-"): value for key, value in parameters.items()}),
            method in ("POST", "PUT"),
        )
        headers = {"Authorization": f"PVEAPIToken={token or self.env['LAB_PVE_TOKEN']}", "Content-Type": content_type}
        target, content = f"/api2/json{path}{'' if in_body else '?' + form}", (body or form) if in_body else None
        address = urlsplit(self.env["LAB_PVE_URL"]).netloc
        response = self.connections.request(address, TRUSTING, method, target, content, headers)
        answer = json.loads(response.text)
        if response.status != 200:
            return response.status, f"{response.reason} {answer.get('errors', '')}"
        if not str(answer["data"]).startswith("UPID:"):
            return 200, answer["data"]
        path = f"/nodes/{answer['data'].split(':')[1]}/tasks/{quote(answer['data'])}/status"
        return 200, until(lambda: self.pve("GET", path)[1].get("exitstatus"), "a Proxmox task")

    def admin(self, method, path, /, **parameters):
        status, data = self.pve(method, path, **parameters)
        assert status == 200 and (method == "GET" or data in ("OK", None) or ":" in str(data).split()[0]), data
        return data

    def by_hand(self, name, method, suffix, /, **parameters):
        vm = self.vms()[name]
        return self.admin(method, f"/nodes/{vm['host']}/qemu/{vm['vmid']}{suffix}", **parameters)

    def delete_by_hand(self, name):
        self.by_hand(name, "POST", "/status/stop")
        self.by_hand(name, "DELETE", "")

    def set_privilege(self, role, privilege, granted):
        privileges = set(self.admin("GET", f"/access/roles/{role}"))
        self.admin(
            "PUT",
            f"/access/roles/{role}",
            privs=",".join(privileges | {privilege} if granted else privileges - {privilege}),
        )
