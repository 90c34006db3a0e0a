"""What was stored with, or written against, each version in tests/compat still works."""

import copy
import hashlib
import json
import re
import shutil
import ssl

import pytest
from harness import PASSWORD, ROOT, serve

VERSIONS = sorted(path.parent for path in (ROOT / "tests/compat").glob("*/known.json"))
WORDS = {"description", "summary", "title", "examples", "example", "info", "markdownDescription"}
ROLES = ["none", "viewer", "planner", "operator", "admin"]
NAMED_BY_USERS = {"properties", "paths", "schemas"}


def lost(old, new, place=""):
    """The places at which `new` no longer says what `old` said. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in lost(old[key], new.get(key, "(gone)"), f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for index, item in enumerate(old) for found in lost(item, new[index], f"{place}/{index}")]
    return [] if old == new else [place]


def breaks(old, new, place=""):
    """The places at which a schema or an OpenAPI document takes back what it offered, or demands more."""
    key = place.rpartition("/")[2]
    if isinstance(old, dict) and isinstance(new, dict):
        named = key in NAMED_BY_USERS
        demands = (
            set()
            if named
            else {"required", "enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "maxItems"}
        )
        found = [f"{place}/{name}" for name in demands & new.keys() - old.keys()]
        for name in old.keys() - (set() if named else WORDS):
            found += breaks(old[name], new.get(name), f"{place}/{name}")
        return found
    if isinstance(old, list) and isinstance(new, list) and key != "required":
        return [place for item in old if all(breaks(item, other, f"{place}/*") for other in new)]
    if key == "x-role":
        return [] if ROLES.index(new) <= ROLES.index(old) else [place]
    if key.startswith(("max", "min")) and isinstance(old, int):
        return [place] if new is not None and (new < old if key.startswith("max") else new > old) else []
    return [] if old == new else [place]


def as_it_was_typed(old, new):
    """A definition's key may take further shapes, so of its types only those that it had count."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    widened = isinstance(new.get("type"), list) and old.get("type") in new["type"]
    return {key: old[key] if key == "type" and widened else as_it_was_typed(old.get(key), new[key]) for key in new}


def commands(page):
    rows = re.findall(r"^\| `([a-z -]+?)(?: [A-Z\[].*?)?` \| .*? \| (.*?) \|", page, re.M)
    return {(name, option) for name, options in rows for option in ["", *re.findall("--[a-z-]+", options)]}


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_its_store_and_its_backup_open_whole_and_its_interfaces_stand(demo, version):
    schema = as_it_was_typed(json.loads((version / "schema.json").read_text()), demo.json("schema"))
    for name, now in {"openapi": demo.api("GET", "/openapi.json"), "schema": schema}.items():
        assert breaks(json.loads((version / f"{name}.json").read_text()), now) == []
    offered = commands((version / "cli.md").read_text())
    assert len(offered) > 200 and offered <= commands(demo.cli("help", "--markdown").stdout)

    known = json.loads((version / "known.json").read_text())
    shutil.copytree(version, demo.folder / "stored")
    (demo.folder / "stored/data.key").chmod(0o600)
    (demo.folder / "restored").mkdir()
    demo.cli("backup", "restore", version / "slipway.backup", "--data=restored/data", stdin=PASSWORD)
    for folder in (demo.folder / "stored", demo.folder / "restored"):
        with serve(folder, "--check-interval=0s", env=demo.env) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                demo.env["SLIPWAY_CACERT"] = str(folder / "data/tls.crt")
                demo.trust = ssl.create_default_context(cafile=folder / "data/tls.crt")
                with demo.using(known["token"], url):
                    assert (
                        lost(known["answers"], {path: demo.api("GET", f"/{path}") for path in known["answers"]}) == []
                    )
                    assert demo.cli("job", "logs", 1, "--json").stdout.splitlines()[:5] == known["log"]
                    assert known["authority"] in demo.cli("kubeconfig", "homelab").stdout
                    demo.cli("snapshot", "download", "homelab", f"--output={folder}/etcd")
                    assert hashlib.sha256((folder / "etcd").read_bytes()).hexdigest() == known["snapshot"]
                    assert demo.json("audit", "verify")["intact"]
                    assert (
                        demo.http(
                            "POST", "/api/v1/session", {"username": "ada", "password": PASSWORD}, token=False
                        ).status
                        < 300
                    )
            finally:
                server.terminate()


def test_a_break_is_noticed_and_an_addition_is_none():
    old = json.loads((VERSIONS[0] / "openapi.json").read_text())

    def after(change):
        new = copy.deepcopy(old)
        change(new["paths"], new["components"]["schemas"]["SiteRequest"])
        return breaks(old, new)

    assert after(lambda paths, site: (paths.update({"/new": {}}), site["properties"].update(more={}))) == []
    assert after(lambda paths, site: paths.pop("/api/v1/jobs"))
    assert after(lambda paths, site: paths["/api/v1/jobs"]["get"]["parameters"].pop())
    assert after(lambda paths, site: site["properties"].pop("mirrors"))
    assert after(lambda paths, site: site["required"].append("mirrors"))
    assert after(lambda paths, site: site["properties"]["tokenId"].update(maxLength=20))
    text = {"type": "string"}
    assert not breaks(text, as_it_was_typed(text, {"type": ["string", "array"]}))
    assert breaks(text, as_it_was_typed(text, {"type": ["object", "array"]}))
