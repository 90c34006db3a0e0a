"""Puts the lab together, and serves its control API."""

import contextlib
import os
import re
import ssl
from pathlib import Path

from aiohttp import web

from . import pki
from .charts import Charts
from .common import Background, Delays, Json, Referee, free_port, later_talos_versions
from .guests import Guests
from .linux.guest import LinuxGuest
from .mirrors import Mirrors
from .pve.access import ADMINISTRATOR, ROOT_PASSWORD
from .pve.devices import Mapping
from .pve.errors import PveError
from .pve.ha import set_managed
from .pve.model import Datacenter, Task
from .pve.routing import Call
from .pve.schema import Schema
from .pve.server import Fault, Proxy
from .pve.shell import translate
from .talos import disks
from .talos.guest import TalosGuest
from .way_out import WayOut


class Lab:
    def __init__(self, folder: Path, major: int, delays: Delays) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.referee = Referee()
        self.dc = Datacenter(major, delays, self.referee, Background(self.referee))
        self.mirrors = Mirrors()
        self.url = f"http://127.0.0.1:{free_port()}"
        self.guests = self.dc.machines = Guests(self.dc, folder, self.mirrors.schematics, self.url)
        schema = os.environ.get("LAB_PVE_SCHEMA")
        self.proxy = Proxy(self.dc, folder, Schema(schema) if schema else None)
        self.registry_port = free_port()
        authority = pki.issue(None, "lab registry")
        # What a client of the OCI registry must trust.
        self.authority_file, _ = authority.save(folder / "registry-ca")
        self.registry_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.registry_tls.load_cert_chain(
            *pki.issue(authority, "registry", names=["127.0.0.1"]).save(folder / "registry")
        )

    async def start(self) -> None:
        for host in self.dc.online:
            await self.proxy.set_online(host, online=True)
        app = web.Application()
        app.add_routes([*self.mirrors.routes(), *Charts().routes()])
        app.add_routes(
            [
                web.get("/report", self.report),
                web.get("/state", self.state),
                web.post("/hosts/{name}", self.change_host),
                web.post("/guests/{name}", self.change_guest),
                web.post("/vms/{vmid}", self.change_vm),
                web.post("/delays", self.change_delays),
                web.post("/faults", self.set_faults),
                web.post("/shell", self.shell),
                web.post("/world", self.change_world),
            ]
        )
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", int(self.url.rpartition(":")[2])).start()
        await web.TCPSite(runner, "127.0.0.1", self.registry_port, ssl_context=self.registry_tls).start()

    async def stop(self) -> None:
        for vm in list(self.dc.vms.values()):
            await self.guests.power_off(vm, by_slipway=False)
        for cluster in self.guests.clusters.values():
            await cluster.close()

    def describe(self) -> Json:
        endpoints = [
            {"url": f"https://127.0.0.1:{port}", "fingerprint": self.proxy.identities[host].fingerprint}
            for host, port in self.proxy.ports.items()
        ]
        return {
            "url": self.url,
            "endpoints": endpoints,
            "rootPassword": ROOT_PASSWORD,
            "registry": f"oci://127.0.0.1:{self.registry_port}/charts",
            "token": f"{ADMINISTRATOR}={self.dc.access.tokens[ADMINISTRATOR].secret}",
            "mirrors": {
                "imageFactory": f"{self.url}/factory",
                "charts": f"{self.url}/charts",
                "kubernetesReleases": f"{self.url}/kubernetes",
                "cloudImages": f"{self.url}/images",
                "packages": f"{self.url}/packages",
                "kubernetesPackages": f"{self.url}/kubernetes-packages",
            },
        }

    async def run_command(self, line: str) -> Json:
        method, path, parameters = translate(line)
        return await self.proxy.dispatch(Call(self.dc, ADMINISTRATOR, "pve1", {}, parameters), method, path) or {}

    def _secrets_left(self) -> list[str]:
        """A seed may stay for as long as its VM has yet to come up on it."""
        starting = {
            vm.config.get("smbios1", "")
            for vm in self.dc.vms.values()
            if not getattr(self.guests.running.get(vm.vmid), "disk", {}).get("seeded")
        }
        return [
            f"a secret is left on a storage: {storage.name}:{name}"
            for storage in self.dc.storages.values()
            for (_, name), volume in storage.volumes.items()
            if volume.maker != ADMINISTRATOR and re.search(rb"\n\s+(key|token|secret): \S|PRIVATE KEY", volume.data)
            if not any(uuid and uuid.removeprefix("uuid=").encode() in volume.data for uuid in starting)
        ]

    async def report(self, _: web.Request) -> web.Response:
        suspicions = [
            suspicion
            for cluster in self.guests.clusters.values()
            for suspicion in cluster.suspicions + cluster.wiped + cluster.replicas.violations()
        ]
        violations = list(dict.fromkeys(self.referee.violations + suspicions + self._secrets_left()))
        return web.json_response(
            {
                "requests": self.referee.requests,
                "writes": self.referee.writes,
                "sshConnections": self.referee.ssh_connections,
                "violations": violations,
            }
        )

    async def state(self, _: web.Request) -> web.Response:
        vms = []
        for vm in self.dc.vms.values():
            guest = self.guests.running.get(vm.vmid)
            seen = (
                {"console": guest.console, "machineConfig": guest.disk.get("config"), "image": guest.image}
                if guest
                else {}
            )
            seen |= guest.describe() if isinstance(guest, LinuxGuest | TalosGuest) else {}
            vms.append(
                {
                    "vmid": vm.vmid,
                    "host": vm.host,
                    "pool": vm.pool,
                    "running": bool(vm.started),
                    "paused": vm.paused,
                    "boots": self.guests.boots.get(vm.vmid, 0),
                    "config": vm.config,
                    "pending": vm.pending,
                    **seen,
                }
            )
        volumes = [
            {
                "volid": f"{storage.name}:{name}",
                "host": place,
                "content": volume.content,
                "data": volume.data.decode("latin-1"),
            }
            for storage in self.dc.storages.values()
            for (place, name), volume in storage.volumes.items()
        ]
        etcd = sorted(
            member.hostname
            for cluster in self.guests.clusters.values()
            if cluster.guests
            for member in cluster.etcd.members.values()
        )
        tasks = [
            {"type": task.kind, "id": task.subject, "host": task.host, "user": task.user, "status": task.status}
            for task in self.dc.tasks.values()
        ]
        faults = sum(fault.times for fault in self.proxy.faults)
        return web.json_response(
            {
                "vms": vms,
                "volumes": volumes,
                "etcd": etcd,
                "leaders": [
                    cluster.etcd.members[cluster.etcd.leader].hostname
                    for cluster in self.guests.clusters.values()
                    if cluster.etcd.quorate
                ],
                "tasks": tasks,
                "pools": list(self.dc.pools),
                "faultsLeft": faults,
                "struck": sum(len(fault.struck) for fault in self.proxy.faults),
                "held": sum(fault.held for fault in self.proxy.faults),
            }
        )

    async def _power_guests(self, host: str, *, powered: bool) -> None:
        """startall in pve-manager's Nodes.pm starts the guests with `onboot` and without HA, and goes on past a failure."""
        for vm in [vm for vm in self.dc.vms.values() if vm.host == host]:
            if not powered:
                await self.guests.power_off(vm, by_slipway=False)
            elif vm.with_pending().get("onboot") == "1" and not vm.ha:
                with contextlib.suppress(PveError):
                    await self.dc.start(vm, Task("", host, "startall", "", "root@pam", 0, 0))

    async def change_host(self, request: web.Request) -> web.Response:
        host, change = request.match_info["name"], await request.json()
        if host not in self.dc.online:
            raise web.HTTPNotFound
        self.dc.bridges[host] = set(change.get("bridges", self.dc.bridges[host]))
        self.dc.bridge_mtu[host] = change.get("mtu", self.dc.bridge_mtu[host])
        self.dc.zfs_cache[host] = change.get("zfsCacheGiB", self.dc.zfs_cache[host] >> 30) << 30
        self.dc.processors[host] = change.get("processor", self.dc.processors[host])
        if "maintenance" in change:
            (self.dc.in_maintenance.add if change["maintenance"] else self.dc.in_maintenance.discard)(host)
        if change.get("removed"):
            change["powered"] = False
        if "powered" in change:
            change["online"] = change["powered"]
            (self.dc.unpowered.discard if change["powered"] else self.dc.unpowered.add)(host)
            await self._power_guests(host, powered=change["powered"])
        if change.get("online", self.dc.online[host]) != self.dc.online[host] or change.get("newCertificate"):
            await self.proxy.set_online(
                host, online=change.get("online", True), new_certificate=bool(change.get("newCertificate"))
            )
        # `pvecm delnode` takes it out of corosync.conf, and leaves /etc/pve/nodes/HOST with its guests' files.
        if change.get("removed"):
            del self.dc.online[host]
        return web.json_response(self.describe())

    async def change_guest(self, request: web.Request) -> web.Response:
        change = await request.json()
        for key, names in (
            ("unplugged", self.guests.unplugged),
            ("hung", self.guests.hung),
            ("fallsBack", self.guests.falling_back),
            ("etcdDown", self.guests.without_etcd),
            ("kubeletDown", self.guests.without_kubelet),
            ("newKernel", self.guests.new_kernel),
            ("aptBusy", self.guests.apt_busy),
            ("apiHiccup", self.guests.api_hiccups),
        ):
            if key in change:
                (names.add if change[key] else names.discard)(request.match_info["name"])
        for guest in self.guests.running.values():
            if (
                (change.get("dropConnections") or change.get("unplugged"))
                and isinstance(guest, LinuxGuest)
                and guest.name == request.match_info["name"]
            ):
                guest.drop_connections()
            if isinstance(guest, TalosGuest) and guest.name == request.match_info["name"]:
                if "write" in change:
                    disks.write(guest, change["write"])
                if "move" in change:
                    guest.disk["files"] = [path.replace(*change["move"], 1) for path in guest.disk["files"]]
        return web.json_response({})

    async def change_vm(self, request: web.Request) -> web.Response:
        """What a backup job, an administrator's shell or the storage does to a VM."""
        vm, change = self.dc.vms[int(request.match_info["vmid"])], await request.json()
        volumes = list(filter(None, (self.dc.volume(vm.host, volid) for volid in vm.disks().values())))
        if "lock" in change:
            vm.config.pop("lock", None)
            vm.config |= {"lock": change["lock"]} if change["lock"] else {}
        if vm.started:
            vm.pending |= change.get("setAsRoot", {})
        else:
            vm.config |= change.get("setAsRoot", {})
        if "ha" in change:
            set_managed(self.dc, vm, managed=change["ha"])
        for volume in volumes:
            volume.busy = change.get("busyVolumes", volume.busy)
        for slot, gibibytes in change.get("growOnStorage", {}).items():
            if grown := self.dc.volume(vm.host, vm.disks()[slot]):
                grown.size = gibibytes << 30
        if change.get("handOver"):
            vm.maker = "adopted"
            for volume in volumes:
                volume.maker = "adopted"
        if vmid := change.get("restoreAs"):
            self.dc.vms[vmid] = self.dc.vms.pop(vm.vmid)
            vm.vmid = vmid
            for volume in volumes:
                volume.owner = vmid
        return web.json_response({})

    async def change_world(self, request: web.Request) -> web.Response:
        change = await request.json()
        self.guests.missing_images = change.get("missingImages", self.guests.missing_images)
        self.dc.mappings |= {name: Mapping(**mapping) for name, mapping in change.get("mappings", {}).items()}
        self.guests.way_out = WayOut(**change["wayOut"]) if "wayOut" in change else self.guests.way_out
        self.guests.segments = change.get("segments", self.guests.segments)
        for bridges in self.dc.bridges.values():
            bridges |= {segment.partition(".")[0] for segment in self.guests.segments.values()}
        later_talos_versions.extend(change.get("talosReleases", []))
        self.dc.vnets = change.get("vnets", self.dc.vnets)
        self.dc.clustered = change.get("clustered", self.dc.clustered)
        self.mirrors.image_build = change.get("imageBuild", self.mirrors.image_build)
        self.dc.access.root_code = change.get("rootCode", self.dc.access.root_code)
        self.dc.days_ahead = self.guests.days_ahead = change.get("daysAhead", self.guests.days_ahead)
        return web.json_response({})

    async def change_delays(self, request: web.Request) -> web.Response:
        vars(self.dc.delays).update(await request.json())
        return web.json_response(vars(self.dc.delays))

    async def set_faults(self, request: web.Request) -> web.Response:
        self.proxy.faults = [Fault(**fault) for fault in await request.json()]
        return web.json_response({})

    async def shell(self, request: web.Request) -> web.Response:
        try:
            return web.json_response(await self.run_command((await request.json())["command"]))
        except PveError as error:
            raise web.HTTPBadRequest(text=f"{error} {error.errors or ''}") from None
