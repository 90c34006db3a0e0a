"""The server alone: at rest, and with a large store under many requests and streams."""

import asyncio
import contextlib
import itertools
import json
import re
import signal
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from harness import BINARY, definition, serve

from .gauges import Process, running_demo, seconds

LINES, STREAMS = 100_000, 100
ROUTES = ("/clusters", "/clusters/homelab?cached=true", "/jobs", "/jobs/5000", "/audit?limit=50")
# No answer that the server keeps helps with this one.
ANY_JOB = 'request = function() return wrk.format(nil, "/api/v1/jobs/" .. math.random(10000)) end'


def time_to_answer(folder):
    began = time.monotonic()
    with serve(folder) as server:
        url = json.loads(server.stdout.readline())["url"]
        subprocess.run(
            ["curl", "-fsS", "--cacert", f"{folder}/data/tls.crt", "-o/dev/null", f"{url}/healthz"], check=True
        )
        took = time.monotonic() - began
        server.terminate()
    return took


def idle():
    with tempfile.TemporaryDirectory() as folder:
        first, *later = (time_to_answer(folder) for _ in range(6))
    yield "Start to first answer", "0.1 s", f"{statistics.median(later):.3f} s; {first:.3f} s the very first time"
    with running_demo("--check-interval=5m") as demo:
        demo.signal_server(signal.SIGTERM)
        server = Process.of(demo)
        before = server.cpu_seconds()
        time.sleep(30)
        yield "CPU at rest", "0.5%", f"{(server.cpu_seconds() - before) / 30:.2%}"
        yield (
            "Memory at rest",
            "10 MB of its own",
            f"{server.megabytes():.1f} MB, of which {server.megabytes('RssAnon'):.1f} are its own",
        )


def fill(demo, *words):
    """Beside the server, which then starts again."""
    demo.run(BINARY.parent / "tests/bench/fill", demo.folder / "data", demo.folder / "data.key", *words)
    demo.signal_server(signal.SIGTERM)


def hammer(demo, path, *options):
    """The 99th percentile in milliseconds, and the answers a second."""
    argv = ["wrk", "-t1", "-c32", "-d2s", "--latency", "-H", f"Authorization: Bearer {demo.env['SLIPWAY_TOKEN']}"]
    said = demo.run(*argv, "-H", "Accept-Encoding: gzip", *options, demo.env["SLIPWAY_URL"] + path).stdout
    assert "Non-2xx" not in said, said
    number, unit = re.search(r"99% +([\d.]+)(\w+)", said).groups()
    return float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit], float(
        re.search(r"Requests/sec: +([\d.]+)", said)[1]
    )


@contextlib.contextmanager
def writing_jobs(demo):
    """One job after another resizes and restarts each node of a cluster."""
    spec, over = definition(1, 5, subnet=2, name="busy"), threading.Event()
    demo.apply(spec)

    def resize():
        for cores in itertools.takewhile(lambda _: not over.is_set(), itertools.cycle((3, 4))):
            spec["pools"]["work"]["cores"] = cores
            demo.apply(spec)

    with ThreadPoolExecutor() as pool:
        resizing = pool.submit(resize)
        try:
            yield
        finally:
            over.set()
        resizing.result()


def latencies(demo):
    """The routes take turns, so that each meets the same jobs. Each figure is the median of five turns."""
    (demo.folder / "any.lua").write_text(ANY_JOB)
    asked = {"`GET /healthz`": ["/healthz"]} | {f"`GET {route}`": [f"/api/v1{route}"] for route in ROUTES}
    asked["a job that is not cached"] = ["/", "-s", "any.lua"]
    with writing_jobs(demo):
        turns = [[hammer(demo, *words) for words in asked.values()] for _ in range(5)]
    medians = [tuple(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]
    for name, target, (p99, rate) in zip(asked, ["", *["2x"] * len(ROUTES), "5x"], medians, strict=True):
        yield f"p99 of {name}", target, f"{p99 / medians[0][0]:.1f}x: {p99:.1f} ms, at {rate:.0f} answers a second"


async def fan_out(demo, job):
    """Pausing and resuming each log a line. The time runs from before that request to each reader's having it."""
    place, delays, answers, sent = urlsplit(demo.env["SLIPWAY_URL"]), [], [], []
    last = re.findall(r"^id: (\d+)", demo.http("GET", f"/api/v1/jobs/{job}/events?follow=false").text, re.M)[-1]

    def request(after):
        head = f"Host: x\r\nAuthorization: Bearer {demo.env['SLIPWAY_TOKEN']}"
        return f"GET /api/v1/jobs/{job}/events?after={after} HTTP/1.1\r\n{head}\r\n\r\n".encode()

    async def listen(reader):
        for number in range(50):
            await reader.readuntil(b"d the job.")
            delays.append(time.monotonic() - sent[number])

    readers = [await asyncio.open_connection(place.hostname, place.port, ssl=demo.trust) for _ in range(STREAMS - 1)]
    for reader, writer in readers:
        writer.write(request(last))
        await reader.readuntil(b"retry:")
    # This one asks for the whole log, and reads none of it.
    with demo.trust.wrap_socket(
        socket.create_connection((place.hostname, place.port)), server_hostname=place.hostname
    ) as stalled:
        stalled.sendall(request(0))
        await asyncio.sleep(1)
        listening = asyncio.gather(*(listen(reader) for reader, _ in readers))
        for number in range(50):
            sent.append(time.monotonic())
            await asyncio.to_thread(demo.api, "POST", f"/jobs/{job}/{'resume' if number % 2 else 'pause'}")
            answers.append(await asyncio.to_thread(seconds, lambda: demo.api("GET", f"/jobs/{job}")))
            await asyncio.sleep(0.1)
        await listening
    for _, writer in readers:
        writer.transport.abort()
    return (
        f"{statistics.quantiles(delays, n=100)[-1] * 1000:.0f} ms; the API answered within {max(answers) * 1000:.0f} ms"
    )


def long_log():
    with running_demo() as demo:
        logs = {}
        for subnet, (name, lines) in enumerate({"short": 100, "long": LINES}.items()):
            logs[name] = demo.start_stuck(definition(subnet=subnet, name=name, timeouts={"boot": "1h"})), lines
            fill(demo, "log", *logs[name])
        shown = json.loads(demo.browse("smoothness", logs=logs))
        for name, (job, _) in logs.items():
            demo.cancel(job)
            demo.cli("destroy", name, f"--confirm={name}")
    short, long = shown["short"], shown["long"]
    yield (
        f"Dashboard: the last screen of {LINES:,} lines, against 100",
        "2x",
        f"{long / short:.1f}x: {long} s against {short} s",
    )
    yield "Dashboard: the rest of that log", "", f"{shown['whole']} s later; {shown['scrolling']}"
    yield "Dashboard: searching it", "", shown["search"]


def under_load():
    with running_demo("--serve=--rate-limit=1000000") as demo:
        demo.apply(definition(3, 3))
        demo.nodes()
        demo.cli("cluster", "stop", "homelab", "--yes")
        job = demo.start_stuck(definition(subnet=1, name="stuck", timeouts={"boot": "1h"}))
        fill(demo, "history", 50, 10_000, 100)
        yield from latencies(demo)
        fill(demo, "log", job, LINES)
        yield f"p99 of a log line to {STREAMS} streams, one stalled", "100 ms", asyncio.run(fan_out(demo, job))
        demo.cancel(job)
        demo.cli("destroy", "stuck", "--confirm=stuck")
