"""Runs the lab and a Slipway server that is connected to it: python3 -m lab.demo --help."""

import argparse
import asyncio
import contextlib
import gc
import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import ssl
import sys
from pathlib import Path
from typing import Any

import aiohttp

from .common import Delays, Json, dying_with_parent, free_port
from .lab import Lab

MARKER = ".slipway-demo"
ORDINARY_ENDS = (0, -signal.SIGKILL, -signal.SIGTERM)


class Demo:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder: Path = options.dir.resolve()
        self.binary: Path = options.binary.resolve()
        self.url = f"https://127.0.0.1:{options.port or free_port()}"
        self.data = self.folder / "data"
        self.server: asyncio.subprocess.Process | None = None
        # Written to lab.json, for tests.
        self.details: Json = {}
        self.announced: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    def clear_folder(self) -> None:
        """The lab keeps no state, so an earlier demo's clusters would be ghosts."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.data.exists() and not (self.folder / MARKER).exists():
            sys.exit(f"{self.data} was not made by the demo. Choose another --dir.")
        for name in ("data", "lab"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        for name in ("data.key", "env", "server.log", "server-env.json", "lab.json"):
            (self.folder / name).unlink(missing_ok=True)
        (self.folder / MARKER).touch()

    async def keep_server_running(self, lab: Lab) -> None:
        argv = dying_with_parent(
            self.binary,
            "serve",
            "--json",
            "--data",
            self.data,
            "--listen",
            self.url.removeprefix("https://"),
            "--check-interval",
            self.options.check_interval,
            *self.options.serve,
        )
        while True:
            # For tests that start the next server with another clock.
            more = self.folder / "server-env.json"
            env = (
                os.environ
                | {"SSL_CERT_FILE": lab.authority_file}
                | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # as the service's unit sets it
                | (json.loads(more.read_text()) if more.exists() else {})
            )
            with (self.folder / "server.log").open("ab") as log:
                server = self.server = await asyncio.create_subprocess_exec(
                    *argv, stdout=asyncio.subprocess.PIPE, stderr=log, process_group=0, env=env
                )
            (self.folder / "server.pid.new").write_text(f"{server.pid}\n")
            (self.folder / "server.pid.new").replace(self.folder / "server.pid")
            line = await server.stdout.readline() if server.stdout else b""
            if not self.announced.done():
                self.announced.set_result(json.loads(line or "{}"))
            if await server.wait() not in ORDINARY_ENDS:
                lab.referee.record(f"the server crashed with the status {server.returncode}")
            await asyncio.sleep(0.1)

    async def stop_server(self, server: asyncio.subprocess.Process) -> None:
        """CivetWeb's listener notices a stop only after two seconds, or when someone connects."""
        server.terminate()
        while server.returncode is None:
            await asyncio.sleep(0.1)
            with contextlib.suppress(OSError), socket.socket() as knock:
                knock.setblocking(False)
                knock.connect(("127.0.0.1", int(self.url.rpartition(":")[2])))
        if server.returncode not in ORDINARY_ENDS:
            print(f"The server crashed with the status {server.returncode}", file=sys.stderr, flush=True)

    async def connect(self, lab: Lab, code: str, password: str) -> str:
        """Does what a user does on the first run, and returns an API token."""
        context = ssl.create_default_context(cafile=self.data / "tls.crt")
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=context),
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            raise_for_status=True,
        ) as session:

            async def call(method: str, path: str, body: Json | None = None) -> Any:
                async with session.request(method, f"{self.url}/api/v1{path}", json=body) as response:
                    return await response.json()

            opened = await call("POST", "/setup", {"code": code, "username": "admin", "password": password})
            session.headers["X-CSRF-Token"] = opened["csrfToken"]

            async def make_token(commands: list[Json]) -> Json:
                return [await lab.run_command(step["command"]) for step in commands][-1]

            setup = await call("GET", "/site-setup")
            token = await make_token(setup["commands"])
            for name, mapping in lab.dc.mappings.items():
                await lab.run_command(
                    f"pveum acl modify /mapping/{mapping.kind}/{name} --users slipway@pve --roles PVEMappingUser"
                )
            site = {key: lab.describe()[key] for key in ("endpoints", "mirrors")}
            await call(
                "POST",
                "/sites",
                {"name": "lab", "tokenId": token["full-tokenid"], "tokenSecret": token["value"], **site},
            )
            self.details |= {"siteSecret": token["value"], "addonSecrets": []}
            for offer in setup["addonTokens"]:
                secret = (await make_token(offer["commands"]))["value"]
                await call("PUT", f"/sites/lab/addon-tokens/{offer['addon']}", {"tokenSecret": secret})
                self.details["addonSecrets"].append(secret)
            return str((await call("POST", "/tokens", {"name": "demo"}))["token"])

    def write_env(self, lab: Lab, token: str) -> None:
        values = {
            "SLIPWAY_URL": self.url,
            "SLIPWAY_TOKEN": token,
            "SLIPWAY_CACERT": str(self.data / "tls.crt"),
            "SLIPWAY_DATA": str(self.data),
            "LAB_PVE_URL": f"{lab.describe()['endpoints'][0]['url']}/api2/json",
            "LAB_PVE_TOKEN": lab.describe()["token"],
            "LAB_URL": lab.url,
            "PATH": f"{self.binary.parent}:{os.environ['PATH']}",
        }
        (self.folder / "lab.json").write_text(json.dumps({**lab.describe(), **self.details, "env": values}))
        (self.folder / "env.new").write_text(
            "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
        )
        (self.folder / "env.new").replace(self.folder / "env")

    async def prepare(self, lab: Lab) -> None:
        code, password = (await self.announced).get("setupCode"), secrets.token_hex(8)
        if not code:
            sys.exit(f"The server did not start:\n{(self.folder / 'server.log').read_text()}")
        self.details |= {"setupCode": code, "password": password, "authority": lab.authority_file}
        self.write_env(lab, "" if self.options.first_run else await self.connect(lab, code, password))
        sign_in = (
            f"Set-up code: {code}\nProxmox is at {lab.describe()['endpoints'][0]['url']}, and root's password is {lab.describe()['rootPassword']}"
            if self.options.first_run
            else f"Sign in as admin with the password {password}"
        )
        print(
            f"Slipway is at {self.url} (its certificate is self-signed)\n{sign_in}\nFor the command line: . {self.folder / 'env'}\nCtrl-C ends the demo.",
            flush=True,
        )

    async def run(self) -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        self.clear_folder()
        lab = Lab(self.folder / "lab", self.options.pve, Delays().times(0.01 if self.options.fast else 1))
        await lab.start()
        keeper = asyncio.create_task(self.keep_server_running(lab))
        try:
            await self.prepare(lab)
            await stopping.wait()
        finally:
            keeper.cancel()
            if self.server and self.server.returncode is None:
                await self.stop_server(self.server)
            await lab.stop()
            shutil.rmtree(self.folder / "lab", ignore_errors=True)


async def main(argv: list[str]) -> None:
    root = Path(__file__).parents[2]
    parser = argparse.ArgumentParser(
        prog="./dev demo", description="Starts the lab, and a Slipway server that is connected to it."
    )
    parser.add_argument("--dir", type=Path, default=root / ".dev/demo", help="for the server's data and the env file")
    parser.add_argument("--port", type=int, default=8443, help="the server's port; 0 for any free one")
    parser.add_argument("--fast", action="store_true", help="make the lab's delays near zero")
    parser.add_argument(
        "--pve",
        type=int,
        choices=(8, 9),
        default=8 if "pve-8" in os.environ.get("LAB_PVE_SCHEMA", "") else 9,
        help="the Proxmox version to play",
    )
    parser.add_argument("--first-run", action="store_true", help="leave making the admin and the site to you")
    parser.add_argument("--check-interval", default="1m", help="how often the server checks each cluster")
    parser.add_argument("--serve", action="append", default=[], help="one more option for `slipway serve`")
    parser.add_argument("--binary", type=Path, default=root / "build/slipway", help=argparse.SUPPRESS)
    os.umask(0o077)
    await Demo(parser.parse_args(argv)).run()


def run_forked(argv: list[str], env: dict[str, str], log: Path) -> None:
    """For tests, which fork their labs from one process and so import them once."""
    os.environ.clear()
    os.environ.update(env)
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    # Collecting would touch, and so copy, each page that the labs share.
    gc.freeze()
    asyncio.run(main(argv))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
