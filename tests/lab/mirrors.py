"""The Image Factory, and the lists of Kubernetes's releases."""

import hashlib
import json

import yaml
from aiohttp import web

from .common import KUBERNETES_VERSIONS, TALOS_VERSIONS, dig

QCOW2_MAGIC = b"QFI\xfb"
EXTENSIONS = [
    f"siderolabs/{name}" for name in ("drbd", "intel-ucode", "iscsi-tools", "qemu-guest-agent", "util-linux-tools")
]


class Mirrors:
    def __init__(self) -> None:
        self.schematics: dict[str, list[str]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/factory/versions", self.versions),
            web.get("/factory/version/v{version}/extensions/official", self.extensions),
            web.post("/factory/schematics", self.add_schematic),
            web.get("/factory/image/{id}/v{version}/nocloud-amd64.qcow2", self.image),
            web.get("/kubernetes/stable{line:.*}.txt", self.stable),
        ]

    async def stable(self, request: web.Request) -> web.Response:
        versions = [item for item in KUBERNETES_VERSIONS if item.startswith(request.match_info["line"].lstrip("-"))]
        if not versions:
            raise web.HTTPNotFound
        return web.Response(text=f"v{versions[-1]}")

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
