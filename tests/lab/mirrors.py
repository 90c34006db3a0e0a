"""The Image Factory, the cloud images, and Kubernetes's lists of releases and its packages' keys."""

import hashlib
import json
import os

from aiohttp import web

from . import yamls
from .common import KUBERNETES_VERSIONS, Json, dig, talos_versions

QCOW2_MAGIC = b"QFI\xfb"
EXTENSIONS = [
    f"siderolabs/{name}"
    for name in (
        *("amdgpu", "drbd", "i915", "intel-ucode", "iscsi-tools", "qemu-guest-agent", "util-linux-tools", "xe"),
        *(
            f"{part}-{branch}"
            for part in ("nonfree-kmod-nvidia", "nvidia-container-toolkit", "nvidia-open-gpu-kernel-modules")
            for branch in ("lts", "production")
        ),
    )
]


# Each image's file, the algorithm of the sums beside it, how those mark a name, and what it calls itself.
CLOUD_IMAGES = {
    "ubuntu-24.04": ("ubuntu-24.04-server-cloudimg-amd64.img", "sha256", " *", "Ubuntu 24.04.3 LTS"),
    "debian-12": ("debian-12-generic-amd64.qcow2", "sha512", "  ", "Debian GNU/Linux 12 (bookworm)"),
    "debian-12-cloud": ("debian-12-genericcloud-amd64.qcow2", "sha512", "  ", "Debian GNU/Linux 12 (bookworm)"),
    "debian-13": ("debian-13-generic-amd64.qcow2", "sha512", "  ", "Debian GNU/Linux 13 (trixie)"),
}


def package_key(generation: int) -> str:
    return f"-----BEGIN PGP PUBLIC KEY BLOCK-----\nthe lab's, number {generation}\n-----END PGP PUBLIC KEY BLOCK-----\n"


class Mirrors:
    def __init__(self) -> None:
        # Raised as time passes: the distributions publish new images, and Kubernetes renews its expired package key.
        self.image_build = 1
        self.schematics: dict[str, Json] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/factory/versions", self.versions),
            web.get("/factory/version/v{version}/extensions/official", self.extensions),
            web.post("/factory/schematics", self.add_schematic),
            web.get("/factory/image/{id}/v{version}/nocloud-amd64{signed:(-secureboot)?}.qcow2", self.image),
            web.get("/kubernetes/stable{line:.*}.txt", self.stable),
            web.get("/images/{name}/{file:.+}", self.cloud_image),
            web.get("/kubernetes-packages/v{minor}/deb/Release.key", self.package_key),
        ]

    def _image_folder(self, name: str, build: int, *, dated: bool) -> dict[str, bytes]:
        """As on cloud-images.ubuntu.com and cloud.debian.org. Only Debian puts the build into the file's name."""
        file, algorithm, mark, title = CLOUD_IMAGES[name]
        real = {"qemu": os.environ["LAB_QEMU_IMAGE"]} if "LAB_QEMU_IMAGE" in os.environ else {}
        kernel = {"kernel": "6.1-cloud"} if "genericcloud" in file else {}
        image = (
            QCOW2_MAGIC + json.dumps({"distribution": name, "title": title, "build": build, **kernel, **real}).encode()
        )
        if "ubuntu" in name:
            folder, manifest = f"release-202601{build:02}/", {"unpacked/build-info.txt": f"serial=202601{build:02}\n"}
        else:
            version = f"202601{build:02}-2300"
            described = {"kind": "Build", "metadata": {"labels": {"cloud.debian.org/version": version}}}
            folder, manifest = f"{version}/", {file.replace(".qcow2", ".json"): json.dumps({"items": [described]})}
            file = file.replace(".qcow2", f"-{version}.qcow2") if dated else file
        sums = f"{hashlib.new(algorithm).hexdigest()}{mark}{file}.manifest\n{hashlib.new(algorithm, image).hexdigest()}{mark}{file}\n"
        files = {file: image} | {
            key: text.encode() for key, text in (manifest | {f"{algorithm.upper()}SUMS": sums}).items()
        }
        return {(folder if dated else "") + key: content for key, content in files.items()}

    async def cloud_image(self, request: web.Request) -> web.Response:
        name, wanted = request.match_info["name"], request.match_info["file"]
        if name not in CLOUD_IMAGES:
            raise web.HTTPNotFound
        files = self._image_folder(name, self.image_build, dated=False)
        # Debian 12 stands for a mirror that copies only the newest build.
        for build in range(1, self.image_build + 1) if name != "debian-12" else ():
            files |= self._image_folder(name, build, dated=True)
        if wanted not in files:
            raise web.HTTPNotFound
        return web.Response(body=files[wanted])

    async def package_key(self, request: web.Request) -> web.Response:
        if not any(version.startswith(f"{request.match_info['minor']}.") for version in KUBERNETES_VERSIONS):
            raise web.HTTPForbidden
        return web.Response(text=package_key(self.image_build))

    async def stable(self, request: web.Request) -> web.Response:
        versions = [item for item in KUBERNETES_VERSIONS if item.startswith(request.match_info["line"].lstrip("-"))]
        if not versions:
            raise web.HTTPNotFound
        return web.Response(text=f"v{versions[-1]}")

    async def versions(self, _: web.Request) -> web.Response:
        return web.json_response([f"v{version}" for version in talos_versions()])

    async def extensions(self, request: web.Request) -> web.Response:
        if request.match_info["version"] not in talos_versions():
            raise web.HTTPNotFound
        return web.json_response([{"name": name} for name in EXTENSIONS])

    async def add_schematic(self, request: web.Request) -> web.Response:
        schematic = yamls.load(await request.text())
        names = dig(schematic, "customization.systemExtensions.officialExtensions", [])
        arguments = schematic["customization"].pop("extraKernelArgs", [])
        loader = schematic["customization"].pop("bootloader", None)
        if loader not in (None, "grub", "sd-boot", "dual-boot") or schematic != {
            "customization": {"systemExtensions": {"officialExtensions": names}}
        }:
            raise web.HTTPBadRequest(text="the schematic has unknown fields")
        lines = ["customization:"]
        lines += ["    extraKernelArgs:", *(f"        - {item}" for item in arguments)] if arguments else []
        lines += ["    systemExtensions:", "        officialExtensions:", *(f"            - {name}" for name in names)]
        lines += [f"    bootloader: {loader}"] if loader else []
        text = "".join(f"{line}\n" for line in lines)
        digest = hashlib.sha256(text.encode()).hexdigest()
        # internal/artifacts/schematic.go puts the text into the image.
        self.schematics[digest] = {"extensions": names, "kernelArgs": arguments, "extraInfo": text}
        return web.json_response({"id": digest}, status=201)

    async def image(self, request: web.Request) -> web.Response:
        """Says what it is instead of holding a system; a guest boots from that."""
        schematic, version = request.match_info["id"], request.match_info["version"]
        if schematic not in self.schematics or version not in talos_versions():
            raise web.HTTPNotFound
        if set(self.schematics[schematic]["extensions"]) - set(EXTENSIONS):
            raise web.HTTPBadRequest(text="official extension is not available")
        image: Json = {"version": version, "schematic": schematic, **self.schematics[schematic]}
        image |= {"signed": bool(request.match_info["signed"])}
        return web.Response(body=QCOW2_MAGIC + json.dumps(image).encode())
