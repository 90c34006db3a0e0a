"""Hosts, resources, tasks and pools."""

import itertools
import time

from ..common import GIB, Json
from .errors import PveError, bad_parameter
from .model import HOST_CORES, HOST_MEMORY, Task
from .routing import Call, route
from .settings import CPUS


@route("GET", "/version")
async def version(call: Call) -> Json:
    release = {8: "8.4", 9: "9.2"}[call.dc.major]
    return {"version": f"{release}.1", "release": release, "repoid": "0123456789abcdef"}


@route("GET", "/nodes")
async def hosts(call: Call) -> list[Json]:
    listing = []
    for host, online in reversed(call.dc.online.items()):
        entry: Json = {"node": host, "status": "online" if online else "offline"}
        if online and call.allows(f"/nodes/{host}", "Sys.Audit"):
            used = sum(vm.memory for vm in call.dc.vms.values() if vm.host == host and vm.started)
            entry |= {
                "maxcpu": HOST_CORES,
                "maxmem": HOST_MEMORY,
                "mem": used + 2 * GIB + call.dc.zfs_cache[host],
                "cpu": 0.02,
            }
        listing.append(entry)
    return listing


@route("GET", "/cluster/status")
async def cluster_status(call: Call) -> list[Json]:
    call.require("/", "Sys.Audit")
    nodes = [
        {"type": "node", "id": f"node/{host}", "name": host, "online": int(online)}
        for host, online in call.dc.online.items()
    ]
    # PVE/API2/Cluster.pm: without corosync there is only the host's own entry.
    if not call.dc.clustered:
        return nodes[:1]
    return [
        {"type": "cluster", "id": "cluster", "name": "lab", "nodes": len(nodes), "quorate": int(call.dc.quorate)},
        *nodes,
    ]


@route("GET", "/cluster/resources", "type")
async def resources(call: Call) -> list[Json]:
    listing = []
    for vm in call.dc.vms.values() if call.parameters.get("type", "vm") == "vm" else ():
        entry: Json = {"id": f"qemu/{vm.vmid}", "type": "qemu", "vmid": vm.vmid, "node": vm.host, "status": "unknown"}
        entry |= {key: vm.config[key] for key in ("tags", "lock") if key in vm.config}
        entry |= {"hastate": vm.ha.state} if vm.ha else {}
        if vm.pool and call.allows(f"/pool/{vm.pool}", "Pool.Audit"):
            entry["pool"] = vm.pool
        if call.dc.online.get(vm.host) and time.monotonic() - vm.born > call.dc.delays.statistics:
            status = "running" if vm.started else "stopped"
            entry |= {
                "status": status,
                "name": vm.config.get("name", f"VM {vm.vmid}"),
                "maxmem": vm.memory,
                "maxcpu": vm.cores,
                # Made up, but steady for each VM.
                "cpu": (vm.vmid * 7 % 30 + 4) / 100 if vm.started else 0,
                "mem": vm.memory * (vm.vmid * 13 % 40 + 25) // 100 if vm.started else 0,
                "template": int("template" in vm.config),
            }
        if call.allows(f"/vms/{vm.vmid}", "VM.Audit"):
            listing.append(entry)
    for host in await hosts(call) if call.parameters.get("type", "node") == "node" else ():
        host |= {"hastate": "maintenance"} if host["node"] in call.dc.in_maintenance else {}
        listing.append(host | {"id": f"node/{host['node']}", "type": "node"})
    return listing


@route("GET", "/cluster/nextid", "vmid")
async def next_id(call: Call) -> str:
    wanted = call.parameters.get("vmid")
    if wanted and int(wanted) in call.dc.vms:
        raise bad_parameter("vmid", f"VM {wanted} already exists")
    return wanted or str(next(vmid for vmid in itertools.count(100) if vmid not in call.dc.vms))


@route("GET", "/nodes/{node}/network", "type")
async def network(call: Call) -> list[Json]:
    address = {"cidr": f"127.10.0.{int(call.host[-1]) + 1}/16", "gateway": "127.10.0.1"}
    # /etc/network/interfaces, in which only the port has an MTU. Its bridge takes that over.
    mtu = call.dc.bridge_mtu[call.host]
    port: Json = {"iface": "eno1", "type": "eth", "active": 1} | ({"mtu": str(mtu)} if mtu != 1500 else {})
    bridges: list[Json] = [
        {"iface": name, "type": "bridge", "active": 1, "bridge_ports": "eno1"} | (address if name == "vmbr0" else {})
        for name in sorted(call.dc.bridges[call.host])
        if call.allows(f"/sdn/zones/localnetwork/{name}", "SDN.Audit", "SDN.Use")
    ]
    # get_local_vnets in pve-network's SDN.pm tells no MTU.
    vnets: list[Json] = [
        {"iface": name, "type": "vnet", "active": 1}
        for name in call.dc.vnets
        if call.allows(call.dc.bridge_path(name), "SDN.Audit", "SDN.Use")
    ]
    return bridges + vnets if "type" in call.parameters else [port, *bridges]


@route("GET", "/cluster/sdn/vnets")
async def sdn_vnets(call: Call) -> list[Json]:
    """This list and the next leave out what the caller may not see (API2/Network/SDN/Vnets.pm and Zones.pm)."""
    return [
        {"vnet": name, "type": "vnet", "zone": f"z{name}"}
        for name in call.dc.vnets
        if call.allows(call.dc.bridge_path(name), "SDN.Audit", "SDN.Allocate")
    ]


@route("GET", "/cluster/sdn/zones")
async def sdn_zones(call: Call) -> list[Json]:
    return [
        {"zone": f"z{name}", "type": "vxlan", "mtu": mtu}
        for name, mtu in call.dc.vnets.items()
        if call.allows(f"/sdn/zones/z{name}", "SDN.Audit", "SDN.Allocate")
    ]


@route("GET", "/nodes/{node}/capabilities/qemu/cpu")
async def cpu_models(call: Call) -> list[Json]:
    def is_shown(name: str) -> bool:
        if call.dc.major < 9:
            return call.allows("/nodes", "Sys.Audit")
        return call.allows(f"/mapping/cpu/{name.removeprefix('custom-')}", "Mapping.Use", "Mapping.Audit")

    names = sorted(CPUS | set(filter(is_shown, call.dc.custom_cpus)))
    return [{"name": name, "custom": int(name not in CPUS), "vendor": "default"} for name in names]


@route("GET", "/nodes/{node}/status")
async def host_status(call: Call) -> Json:
    call.require(f"/nodes/{call.host}", "Sys.Audit")
    processor = {"model": call.dc.processors[call.host], "cores": HOST_CORES // 2, "cpus": HOST_CORES, "sockets": 1}
    space = {"total": HOST_MEMORY, "used": 2 * GIB, "free": HOST_MEMORY - 2 * GIB}
    return {
        "cpuinfo": processor,
        "cpu": 0.02,
        "loadavg": ["0.10", "0.10", "0.10"],
        "memory": space | {"available": space["free"]},
        "rootfs": space | {"avail": space["free"]},
        "boot-info": {"mode": "efi"},
        "current-kernel": {"sysname": "Linux", "release": "6.14.8-2-pve", "version": "#1", "machine": "x86_64"},
        "pveversion": f"pve-manager/{(await version(call))['version']}",
    }


@route("GET", "/nodes/{node}/time")
async def clock(call: Call) -> Json:
    call.require(f"/nodes/{call.host}", "Sys.Audit")
    now = int(time.time()) + call.dc.days_ahead * 86400
    return {"time": now, "localtime": now, "timezone": "UTC"}


@route("GET", "/nodes/{node}/certificates/info")
async def certificates(call: Call) -> list[Json]:
    files = {"pve-root-ca.pem": "", "pve-ssl.pem": call.host}
    return [{"filename": name, "pem": call.dc.certificates[key].decode()} for name, key in files.items()]


def _describe(task: Task) -> Json:
    user, _, token = task.user.partition("!")
    return {
        "upid": task.upid,
        "node": task.host,
        "type": task.kind,
        "id": task.subject,
        "user": user,
        "tokenid": token,
        "pid": task.pid,
        "pstart": task.pid * 7,
        "starttime": task.start,
    }


def _task(call: Call) -> Task:
    task = call.dc.tasks.get(call.path["upid"])
    if not task or task.host != call.host:
        raise bad_parameter("upid", "no such task")
    if task.user != call.user:
        call.require(f"/nodes/{call.host}", "Sys.Audit")
    return task


@route("GET", "/nodes/{node}/tasks", "source vmid typefilter limit")
async def tasks(call: Call) -> list[Json]:
    wanted = call.parameters
    return [
        _describe(task) | ({"status": task.status} if task.status else {})
        for task in reversed(call.dc.tasks.values())
        if task.host == call.host
        and wanted.get("source", "archive") in ("all", "archive" if task.status else "active")
        and wanted.get("typefilter", task.kind) == task.kind
        and wanted.get("vmid", task.subject) == task.subject
        and (task.user == call.user or call.allows(f"/nodes/{call.host}", "Sys.Audit"))
    ][: int(wanted.get("limit", 50))]


@route("GET", "/nodes/{node}/tasks/{upid}/status")
async def task_status(call: Call) -> Json:
    task = _task(call)
    return _describe(task) | (
        {"status": "stopped", "exitstatus": task.status} if task.status else {"status": "running"}
    )


@route("GET", "/nodes/{node}/tasks/{upid}/log", "start limit")
async def task_log(call: Call) -> list[Json]:
    lines = [{"n": number, "t": text} for number, text in enumerate(_task(call).log or ["no content"], 1)]
    return lines[int(call.parameters.get("start", 0)) :][: int(call.parameters.get("limit", 50))]


@route("GET", "/pools")
async def pools(call: Call) -> list[Json]:
    return [
        {"poolid": name, "comment": comment}
        for name, comment in call.dc.pools.items()
        if call.allows(f"/pool/{name}", "Pool.Audit")
    ]


def _pool(call: Call, *, exists: bool) -> str:
    name = call.parameters["poolid"]
    call.require(f"/pool/{name}", "Pool.Allocate")
    if (name in call.dc.pools) != exists:
        raise PveError(f"pool '{name}' {'does not exist' if exists else 'already exists'}")
    return name


@route("POST", "/pools", "poolid! comment")
async def create_pool(call: Call) -> None:
    name = _pool(call, exists=False)
    if (parent := name.rpartition("/")[0]) and parent not in call.dc.pools:
        raise PveError(f"create pool failed: parent '{parent}' of pool '{name}' does not exist")
    call.dc.pools[name] = call.parameters.get("comment", "")


@route("PUT", "/pools", "poolid! vms allow-move delete")
async def update_pool(call: Call) -> None:
    name = _pool(call, exists=True)
    for vmid in call.items("vms"):
        call.require(f"/vms/{vmid}", "Permissions.Modify", "VM.Allocate")
        vm = call.dc.vms[int(vmid)]
        call.dc.note_write(vm, call.user)
        if vm.pool and not call.flag("allow-move") and not call.flag("delete"):
            raise PveError(f"VM {vmid} belongs already to pool '{vm.pool}' and 'allow-move' is not set")
        vm.pool = None if call.flag("delete") else name


@route("DELETE", "/pools", "poolid!")
async def delete_pool(call: Call) -> None:
    name = _pool(call, exists=True)
    for vm in call.dc.vms.values():
        if vm.pool == name:
            raise PveError(f"delete pool failed: pool '{name}' is not empty (contains VM {vm.vmid})")
    for inner in call.dc.pools:
        if inner.startswith(f"{name}/"):
            raise PveError(f"delete pool failed: pool '{name}' is not empty (contains pool '{inner}')")
    del call.dc.pools[name]


@route("GET", "/cluster/replication")
async def replications(call: Call) -> list[Json]:
    return call.dc.replications


@route("POST", "/cluster/replication", "id! type! target!")
async def add_replication(call: Call) -> None:
    call.require("/storage", "Datastore.Allocate")
    guest, _, number = call.parameters["id"].partition("-")
    call.dc.replications.append(call.parameters | {"guest": int(guest), "jobnum": int(number)})
