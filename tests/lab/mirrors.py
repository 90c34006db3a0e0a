"""The Image Factory and a chart repository."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

import yaml
from aiohttp import web

from .common import TALOS_VERSIONS, Json, dig

QCOW2_MAGIC = b"QFI\xfb"
EXTENSIONS = [
    f"siderolabs/{name}" for name in ("drbd", "intel-ucode", "iscsi-tools", "qemu-guest-agent", "util-linux-tools")
]
CHARTS = Path(__file__).with_name("charts")


def _workload(name: str, kind: str) -> Json:
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, "image": name}]}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _load_charts() -> dict[str, dict[str, str]]:
    """Each chart's files: a folder as it is, or made from its line in workloads.yaml."""
    charts = {
        folder.name: {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.yaml")}
        for folder in CHARTS.iterdir()
        if folder.is_dir()
    }
    for name, chart in yaml.safe_load((CHARTS / "workloads.yaml").read_text()).items():
        charts[name] = {
            "Chart.yaml": yaml.safe_dump({"apiVersion": "v2", "name": name, "version": chart["version"]}),
            "templates/workloads.yaml": yaml.safe_dump_all([_workload(*item) for item in chart["workloads"].items()]),
        }
    return charts


class Mirrors:
    def __init__(self) -> None:
        self.schematics: dict[str, list[str]] = {}
        self.charts = _load_charts()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/factory/versions", self.versions),
            web.get("/factory/version/v{version}/extensions/official", self.extensions),
            web.post("/factory/schematics", self.add_schematic),
            web.get("/factory/image/{id}/v{version}/nocloud-amd64.qcow2", self.image),
            web.get("/charts/index.yaml", self.index),
            web.get("/charts/{file}", self.chart),
        ]

    async def versions(self, _: web.Request) -> web.Response:
        return web.json_response([f"v{version}" for version in TALOS_VERSIONS])

    async def extensions(self, request: web.Request) -> web.Response:
        if request.match_info["version"] not in TALOS_VERSIONS:
            raise web.HTTPNotFound
        return web.json_response([{"name": name} for name in EXTENSIONS])

    async def add_schematic(self, request: web.Request) -> web.Response:
        schematic = yaml.safe_load(await request.text())
        names = dig(schematic, "customization.systemExtensions.officialExtensions", [])
        if schematic != {"customization": {"systemExtensions": {"officialExtensions": names}}}:
            raise web.HTTPBadRequest(text="the schematic has unknown fields")
        canonical = "customization:\n    systemExtensions:\n        officialExtensions:\n"
        digest = hashlib.sha256((canonical + "".join(f"            - {name}\n" for name in names)).encode()).hexdigest()
        self.schematics[digest] = names
        return web.json_response({"id": digest}, status=201)

    async def image(self, request: web.Request) -> web.Response:
        """Says what it is instead of holding a system; a guest boots from that."""
        schematic, version = request.match_info["id"], request.match_info["version"]
        if schematic not in self.schematics or version not in TALOS_VERSIONS:
            raise web.HTTPNotFound
        if set(self.schematics[schematic]) - set(EXTENSIONS):
            raise web.HTTPBadRequest(text="official extension is not available")
        image = {"version": version, "schematic": schematic, "extensions": self.schematics[schematic]}
        return web.Response(body=QCOW2_MAGIC + json.dumps(image).encode())

    async def index(self, _: web.Request) -> web.Response:
        entries = {
            name: [yaml.safe_load(files["Chart.yaml"]) | {"urls": [f"{name}.tgz"]}]
            for name, files in self.charts.items()
        }
        return web.json_response({"apiVersion": "v1", "entries": entries})

    async def chart(self, request: web.Request) -> web.Response:
        name = request.match_info["file"].removesuffix(".tgz")
        if name not in self.charts:
            raise web.HTTPNotFound
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in self.charts[name].items():
                entry = tarfile.TarInfo(f"{name}/{path}")
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        return web.Response(body=packed.getvalue())
