"""Half an hour of ordinary use, after which the server may hold no more than it did: ./dev soak [MINUTES]."""

import contextlib
import http.client
import statistics
import sys
import time
from urllib.parse import urlsplit

from harness import definition, machines

from .gauges import Process, running_demo

# The allocator's own swings.
SLACK_MB = 1.5


def use(demo, number):
    spec = definition(defaults={"labels": {"round": f"r{number}"}})
    job = demo.start(spec)
    with contextlib.closing(
        http.client.HTTPSConnection(urlsplit(demo.env["SLIPWAY_URL"]).netloc, context=demo.trust)
    ) as left:
        left.request(
            "GET", f"/api/v1/jobs/{job}/events", headers={"Authorization": f"Bearer {demo.env['SLIPWAY_TOKEN']}"}
        )
        left.getresponse().read(100)
    demo.cli("job", "wait", job)
    demo.plan(spec | {"pools": {"cp": {"role": "controlplane", "count": 3}}})
    demo.plan("name: [", status=1)
    demo.cli("snapshot", "take", "homelab")
    demo.cli("snapshot", "delete", "homelab", demo.json("snapshot", "list", "homelab")[0]["id"])
    demo.apply(machines({"box": {}}, subnet=1, name="boxes"))
    demo.cli("destroy", "boxes", "--confirm=boxes")
    demo.http("POST", "/api/v1/session", {"username": "admin", "password": demo.details["password"]}, token=False)
    for path in (
        "clusters",
        "clusters/homelab/nodes/cp-1",
        "jobs",
        f"jobs/{job}",
        "audit",
        "metrics",
        "openapi.json",
        "nothing",
    ) * 10:
        demo.http("GET", f"/api/v1/{path}")


def main():
    minutes, samples = float(sys.argv[1]) if sys.argv[1:] else 30, []
    with running_demo("--check-interval=10s") as demo:
        demo.apply(definition())
        server, end = Process.of(demo), time.monotonic() + minutes * 60
        while time.monotonic() < end:
            use(demo, len(samples))
            time.sleep(12)
            samples.append((server.megabytes("RssAnon"), server.descriptors(), len(server.children())))
            print(
                "round {}: {:.1f} MB of its own, {} descriptors, {} children".format(len(samples), *samples[-1]),
                flush=True,
            )
        assert server.folder.exists(), "the server was restarted"

    # The first sixth warms the caches up.
    sixth = max(len(samples) // 6, 1)
    early, late = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in (samples[sixth : 2 * sixth], samples[-sixth:])
    )
    print(
        f"After {len(samples)} rounds: {early[0]:.1f} to {late[0]:.1f} MB, {early[1]} to {late[1]} descriptors, {early[2]} to {late[2]} children"
    )
    sys.exit("That is growth." if late[0] > early[0] + SLACK_MB or late[1] > early[1] or late[2] > early[2] else 0)


if __name__ == "__main__":
    main()
