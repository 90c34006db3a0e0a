"""What the tests on real guests share. `./dev test slow` gives them a network namespace, in which the bridge lab0 is
10.213.0.1."""

import contextlib
import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

BUILT = Path(os.environ["LAB_TOOLS"], "real-guest")
HOST = "10.213.0.1"
NETWORK = {"subnet": "10.213.0.0/24", "gateway": HOST, "nodeRange": "10.213.0.11-10.213.0.19"}


class Mirror(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def kept_consoles(demo):
    """The lab's folder goes with the lab, and only its console says why a guest never answered."""
    yield
    for console in demo.folder.glob("lab/qemu-*/console"):
        shutil.copy(console, demo.folder / f"{console.parent.name}.console")


@contextlib.contextmanager
def package_mirrors(demo):
    server = http.server.ThreadingHTTPServer((HOST, 0), functools.partial(Mirror, directory=BUILT / "mirror"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stored = demo.json("site", "list")[0]
    mirrors = stored["mirrors"] | dict.fromkeys(
        ["packages", "kubernetesPackages"], f"http://{HOST}:{server.server_port}"
    )
    demo.api("PUT", "/sites/lab", {key: stored[key] for key in ("name", "endpoints", "tokenId")} | {"mirrors": mirrors})
    demo.patience = 3600
    yield
    server.shutdown()
