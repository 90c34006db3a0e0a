"""Records what this version stores and offers, for tests/e2e/test_compatibility.py to hold later versions to."""

import hashlib
import json
import shutil
import sqlite3
import sys
from pathlib import Path

from bench.gauges import running_demo
from harness import PASSWORD, ROOT, definition, machines

READ = """users all-tokens sites secrets settings channels jobs jobs/1 jobs/2 clusters/homelab?cached=true clusters/homelab/revisions/1
clusters/homelab/snapshots clusters/boxes/ssh clusters/boxes/inventory audit?before=10"""

with running_demo() as demo:
    version = Path(__file__).parent / demo.json("version")["version"]
    if version.exists():
        sys.exit(f"{version} is recorded already. What was released stays as it is.")
    demo.apply(definition())
    demo.apply(machines({"box": {}}, subnet=1, name="boxes"))
    demo.cli("snapshot", "take", "homelab")
    demo.cli("secret", "set", "deploy-key", stdin="not a real key")
    demo.api(
        "PUT",
        "/channels/hook",
        {"kind": "webhook", "url": "http://127.0.0.1:9/", "secret": PASSWORD, "events": ["job.failed"]},
    )
    demo.person("ada", "viewer", homelab="operator")
    demo.cli("snapshot", "download", "homelab", "--output=etcd.snapshot")
    demo.kubectl("version", "--client")
    demo.nodes()
    known = {
        "token": demo.env["SLIPWAY_TOKEN"],
        "snapshot": hashlib.sha256((demo.folder / "etcd.snapshot").read_bytes()).hexdigest(),
        "authority": demo.kubectl(
            "config", "view", "--raw", "-o=jsonpath={.clusters[0].cluster.certificate-authority-data}"
        ),
        "log": demo.cli("job", "logs", 1, "--json").stdout.splitlines()[:5],
        "answers": {path: demo.api("GET", f"/{path}") for path in READ.split()},
    }
    # It follows the address that the request went to.
    del known["answers"]["settings"]["oidcRedirect"]
    shutil.copytree(demo.folder / "data/snapshots", version / "data/snapshots")
    shutil.copy(demo.folder / "data.key", version)
    with sqlite3.connect(demo.folder / "data/slipway.db") as database:
        database.execute("VACUUM INTO ?", [str(version / "data/slipway.db")])
    demo.cli("backup", "create", f"--output={version}/slipway.backup", stdin=PASSWORD)
    shutil.copy(ROOT / "docs/cli.md", version)
    for name, content in {
        "known": known,
        "openapi": demo.api("GET", "/openapi.json"),
        "schema": demo.json("schema"),
    }.items():
        (version / f"{name}.json").write_text(json.dumps(content) + "\n")
