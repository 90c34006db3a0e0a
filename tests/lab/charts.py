"""A Helm repository, and the same charts in an OCI registry.

They are the stand-ins in stand-ins/, and over those the archives and YAML files of the folder that LAB_CHARTS names."""

import hashlib
import io
import json
import os
import secrets
import tarfile
from pathlib import Path

from aiohttp import web

from . import yamls
from .common import Json

STAND_INS = Path(__file__).with_name("stand-ins")


def _pack(folder: Path, version: str) -> bytes:
    files = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.yaml")}
    files["templates/_shared.tpl"] = (STAND_INS / "shared.tpl").read_text()
    files["Chart.yaml"] = yamls.dump({"apiVersion": "v2", "name": folder.name, "version": version})
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"{folder.name}/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def _description(packed: bytes) -> Json:
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        member = next(item for item in archive if item.name.split("/")[1:] == ["Chart.yaml"])
        chart = yamls.load((archive.extractfile(member) or io.BytesIO()).read())
    return {key: chart[key] for key in ("apiVersion", "name", "version")}


def _all_files() -> dict[str, bytes]:
    versions = yamls.load((STAND_INS / "versions.yaml").read_text())
    files = {
        f"{name}-{version}.tgz": _pack(STAND_INS / name, version) for name in versions for version in versions[name]
    }
    for folder in filter(None, (str(STAND_INS / "files"), os.environ.get("LAB_CHARTS"))):
        files |= {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return files


# Once for all the labs that are forked from this process.
FILES = _all_files()
DESCRIPTIONS = {name: _description(data) for name, data in FILES.items() if name.endswith(".tgz")}


class Charts:
    def __init__(self) -> None:
        self.files, self.charts = dict(FILES), dict(DESCRIPTIONS)
        self.blobs: dict[str, bytes] = {}
        self.scopes: dict[str, str] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/charts/index.yaml", self.index),
            web.get("/charts/{file}", self.file),
            web.get("/v2/charts/{name}/manifests/{reference}", self.manifest),
            web.get("/v2/charts/{name}/blobs/{reference}", self.blob),
            web.get("/registry/token", self.token),
            web.get("/registry/storage/{reference}", self.stored_blob),
        ]

    async def index(self, _: web.Request) -> web.Response:
        entries: dict[str, list[Json]] = {}
        for file, chart in self.charts.items():
            entries.setdefault(chart["name"], []).append(chart | {"urls": [file]})
        return web.json_response({"apiVersion": "v1", "entries": entries})

    async def file(self, request: web.Request) -> web.Response:
        if request.match_info["file"] not in self.files:
            raise web.HTTPNotFound
        return web.Response(body=self.files[request.match_info["file"]])

    def _add_blob(self, data: bytes, media_type: str) -> Json:
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        self.blobs[digest] = data
        return {"mediaType": media_type, "digest": digest, "size": len(data)}

    def _admit(self, request: web.Request) -> None:
        """Public registries want a token even from strangers, and each is for one repository."""
        scope = f"repository:charts/{request.match_info['name']}:pull"
        if self.scopes.get(request.headers.get("Authorization", "").removeprefix("Bearer ")) != scope:
            challenge = f'Bearer realm="{request.url.origin()}/registry/token",service="lab",scope="{scope}"'
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": challenge})

    async def token(self, request: web.Request) -> web.Response:
        if request.query.get("service") != "lab":
            raise web.HTTPBadRequest
        token = secrets.token_urlsafe()
        self.scopes[token] = request.query.get("scope", "")
        return web.json_response({"token": token})

    async def manifest(self, request: web.Request) -> web.Response:
        self._admit(request)
        reference, media_type = request.match_info["reference"], "application/vnd.oci.image.manifest.v1+json"
        if (file := f"{request.match_info['name']}-{reference}.tgz") in self.charts:
            config = self._add_blob(json.dumps(self.charts[file]).encode(), "application/vnd.cncf.helm.config.v1+json")
            layer = self._add_blob(self.files[file], "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
            manifest = {"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [layer]}
            reference = self._add_blob(json.dumps(manifest).encode(), media_type)["digest"]
        if reference not in self.blobs or media_type not in ",".join(request.headers.getall("Accept", [])):
            raise web.HTTPNotFound
        return web.Response(
            body=self.blobs[reference], content_type=media_type, headers={"Docker-Content-Digest": reference}
        )

    async def blob(self, request: web.Request) -> web.Response:
        self._admit(request)
        raise web.HTTPTemporaryRedirect(f"/registry/storage/{request.match_info['reference']}")

    async def stored_blob(self, request: web.Request) -> web.Response:
        return web.Response(body=self.blobs[request.match_info["reference"]])
