"""What one party that misbehaves costs the others."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import yaml
from crowds import Site, pollers, send_and_drop, silent_connections
from harness import definition, machines, messages, until

from .gauges import Process, most_during, running_demo, seconds
from .load import fill

CLUSTER = "/clusters/homelab"
# As the dashboard asks, with the seconds between two requests.
PAGE = {CLUSTER: 8, f"{CLUSTER}/usage": 5}


def milliseconds(demo, path="/jobs"):
    return seconds(lambda: demo.api("GET", path)) * 1000


def validation(demo, kilobytes):
    config = {"runcmd": ["echo this line is fifty bytes long, more or less"] * (20 * kilobytes)}
    spec = machines({"all": {"count": 1000}}, defaults={"cloudConfig": config})
    spec["network"] = {"subnet": "10.0.0.0/16", "gateway": "10.0.0.1", "nodeRange": "10.0.1.0-10.0.9.0"}
    demo.signal_server(signal.SIGTERM)
    problems = messages(demo.api("POST", "/validations", {"definition": demo.text_of(spec)}))
    assert not problems or "Every node gets this" in problems, problems
    return f"{Process.of(demo).megabytes('VmHWM'):.0f} MB, and it is {'refused' if problems else 'valid'}"


def connections(demo):
    with pollers(demo, 192):
        yield "An answer beside 192 connections that poll", "", f"{max(milliseconds(demo) for _ in range(20)):.0f} ms"
    with silent_connections(demo, 400):
        yield "An answer beside 400 silent ones", "", f"{max(milliseconds(demo) for _ in range(20)):.0f} ms"


def requests_of_watchers(demo, count, duration=40):
    began, before = time.monotonic(), demo.lab("/report")["requests"]
    tokens = [demo.api("POST", "/tokens", {"name": f"{n} of {count}"}, 201)["token"] for n in range(count)]

    def watch(number, path, pause):
        time.sleep(pause * number / count)
        while time.monotonic() < began + duration:
            headers = {"Authorization": f"Bearer {tokens[number]}"}
            assert demo.http("GET", f"/api/v1{path}?maxAge={pause}", headers=headers).status == 200
            time.sleep(min(pause, max(0, began + duration - time.monotonic())))

    with ThreadPoolExecutor(count * len(PAGE)) as pool:
        for watcher in [pool.submit(watch, number, *part) for number in range(count) for part in PAGE.items()]:
            watcher.result()
    return (demo.lab("/report")["requests"] - before) * 60 / duration


def hung_proxmox(demo):
    demo.lab("/faults", [{"match": "GET", "effect": "hold", "times": 10_000}])
    for _ in range(200):
        send_and_drop(demo, f"{CLUSTER}/usage")
    health, page = seconds(lambda: demo.http("GET", "/healthz")), milliseconds(demo, CLUSTER)
    demo.lab("/faults", [])
    return f"`/healthz` {health * 1000:.0f} ms; the cluster {page:.0f} ms"


def small_chart(demo):
    folder = demo.folder / "web"
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
    (folder / "templates/note.yaml").write_text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\n")
    demo.run("helm", "package", folder)
    return (demo.folder / "web-1.0.0.tgz").read_bytes()


def large_index(demo, spec):
    files = {"/web.tgz": small_chart(demo)}
    others = [
        {"version": f"1.{n}.0", "urls": [f"other-1.{n}.0.tgz"], "digest": f"{n:064}", "keywords": list("abcdefgh")}
        for n in range(27_000)
    ]
    entries = {"other": others, "web": [{"version": "1.0.0", "urls": ["web.tgz"]}]}
    files["/index.yaml"] = yaml.dump({"apiVersion": "v1", "entries": entries}, Dumper=yaml.CSafeDumper).encode()
    assert len(files["/index.yaml"]) > 5e6
    with Site(files) as site:
        chart = {"repository": site.url, "chart": "web", "version": "1.0.0"}
        charts = {f"web{n}": chart | {"namespace": f"web{n}"} for n in range(4)}
        most = most_during(lambda: demo.apply(spec | {"charts": charts}), Process.of(demo).megabytes_with_children)
    return f"{most:.0f} MB"


def stalled_charts(demo, spec):
    with Site() as site:
        charts = {f"web{n}": {"repository": site.url, "chart": "web", "version": "1.0.0"} for n in range(10)}
        job = demo.start(spec | {"charts": charts}, "--allow-destroy")
        until(lambda: len(site.stalled) >= 8, "the repository to be asked")
        return f"{seconds(lambda: demo.cancel(job)):.1f} s"


def longest_read_during(demo, *words):
    began = time.monotonic()
    longest = most_during(lambda: demo.cli(*words), lambda: milliseconds(demo, "/sites/lab"))
    return f"{longest:.0f} ms, in its {time.monotonic() - began:.1f} s"


def figures():
    with running_demo() as demo:
        for kilobytes in (7, 45):
            what = f"The server's peak when it validates 1,000 nodes with a `cloudConfig` of {kilobytes} kB"
            yield what, "", validation(demo, kilobytes)
        yield from connections(demo)
        spec = definition(3, 2)
        demo.apply(spec)
        one, many = (requests_of_watchers(demo, count) for count in (1, 30))
        yield "Proxmox requests a minute while 30 people watch five nodes", "", f"{many:.0f}; {one:.0f} for one person"
        yield "Answers while Proxmox hangs, after 200 dropped requests", "", hung_proxmox(demo)
        yield "Memory with children, for four charts from an index of 5 MB", "400 MB", large_index(demo, spec)
        yield "Cancelling ten charts whose repository stalls", "", stalled_charts(demo, spec)
        demo.cli("cluster", "stop", "homelab", "--yes")
        fill(demo, "audit", 300_000)
        yield (
            "The longest read during `audit verify` of 300,000 entries",
            "",
            longest_read_during(demo, "audit", "verify"),
        )
        fill(demo, "log", 2, 650_000)
        size = (demo.folder / "data/slipway.db").stat().st_size / 1e6
        yield f"The longest read during a key rotation of {size:.0f} MB", "", longest_read_during(demo, "key", "rotate")
