"""kubeadm. The real one checks each configuration and writes certificates, kubeconfigs and manifests; the phases that
need a kubelet or a cluster are modelled."""

import asyncio
import base64
import contextlib
import datetime
import hashlib
import ipaddress
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from .. import pki, yamls
from ..common import Json, dig, kubernetes_program, version_key
from ..kube.objects import ApiError
from .command import Call, CommandError, command
from .containers import pull
from .node import ETCD_DATA, KUBERNETES

if TYPE_CHECKING:
    from ..kube.cluster import Cluster
    from .guest import LinuxGuest

MODELLED = "preflight,kubelet-start,wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
PUBLIC_MAPS = "/api/v1/namespaces/kube-public/configmaps"
KUBELET_PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem"
DEFAULT_TAINTS = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]


async def _real(guest: "LinuxGuest", *argv: str, documents: list[Json] | None = None) -> str:
    """kubeadm advertises no loopback address, so it is shown another. The nodes share one API server, so each
    certificate also names all of their network."""
    if documents:
        network = ipaddress.ip_network(f"{guest.address}/24", strict=False)
        shown = yamls.load(yamls.dump(documents).replace("advertiseAddress: 127.", "advertiseAddress: 10."))
        for cluster in (document for document in shown if document.get("kind") == "ClusterConfiguration"):
            names = [*dig(cluster, "apiServer.certSANs", []), "127.0.0.1", *map(str, network.hosts())]
            cluster["apiServer"] = (cluster.get("apiServer") or {}) | {"certSANs": names}
        guest.box.write("/run/lab-kubeadm.yaml", yamls.dump(*shown))
        argv += ("--config=/run/lab-kubeadm.yaml",)
    program = kubernetes_program("kubeadm", guest.disk["packages"]["kubeadm"])
    status, output = await guest.box.run("/opt/lab/tools/kubeadm", *argv, tools=[program])
    if status:
        raise CommandError(output, status)
    return "".join(line for line in output.splitlines(keepends=True) if "and IPs [" not in line)


def _documents(call: Call) -> dict[str, Json]:
    return {document["kind"]: document for document in yamls.load_all(call.guest.box.read(call.file("--config")))}


async def _until(condition: Callable[[], object], complaint: str) -> None:
    for _ in range(1200):
        if condition():
            return
        await asyncio.sleep(0.1)
    raise CommandError(complaint)


async def _api(cluster: "Cluster", method: str, path: str, body: Json | None = None) -> Any:
    """apiclient/idempotency.go tries again after an error. GetConfigMapWithShortRetry, the least patient, for 350 ms."""
    for tries_left in reversed(range(8)):
        if not cluster.api or not cluster.doors:
            break
        try:
            return await cluster.api.request(method, path, body)
        except ApiError as error:
            if not error.__cause__ or not tries_left:
                raise CommandError(f"error: {error}") from None
        await asyncio.sleep(0.05)
    raise CommandError("error: the API server does not answer")


async def _put_config_map(cluster: "Cluster", path: str, name: str, data: Json) -> None:
    with contextlib.suppress(CommandError):
        await _api(cluster, "POST", path, {"metadata": {"name": name}})
    await _api(cluster, "MERGE", f"{path}/{name}", {"data": data})


async def _upload(cluster: "Cluster", config: Json) -> None:
    await _put_config_map(cluster, CONFIG_MAPS, "kubeadm-config", {"ClusterConfiguration": yamls.dump(config)})


async def _download(cluster: "Cluster") -> Json:
    return dict(
        yamls.load((await _api(cluster, "GET", f"{CONFIG_MAPS}/kubeadm-config"))["data"]["ClusterConfiguration"])
    )


def _own_init(guest: "LinuxGuest", config: Json) -> list[Json]:
    own = {"localAPIEndpoint": {"advertiseAddress": guest.address}, "nodeRegistration": {"name": guest.hostname}}
    return [{"apiVersion": config["apiVersion"], "kind": "InitConfiguration", **own}, config]


def _preflight(call: Call, version: str, *, controlplane: bool) -> None:
    guest = call.guest
    complaint = guest.node.complaint()
    if guest.box.read(f"{KUBERNETES}/kubelet.conf"):
        complaint = "[ERROR FileAvailable--etc-kubernetes-kubelet.conf]: it already exists"
    if controlplane and (guest.vm.cores < 2 or guest.vm.memory < 1700 << 20):
        complaint = "[ERROR NumCPU]: too few CPUs, or too little memory"
    if (
        controlplane
        and any(guest.box.path("/var/lib/etcd").glob("*"))
        and "DirAvailable--var-lib-etcd" not in call.option("--ignore-preflight-errors")
    ):
        complaint = "[ERROR DirAvailable--var-lib-etcd]: /var/lib/etcd is not empty"
    image = f"registry.k8s.io/kube-apiserver:{version}"
    if controlplane and image not in guest.disk.get("images", []):
        try:
            pull(guest, image)
        except CommandError:
            complaint = f"[ERROR ImagePull]: failed to pull image kube-apiserver:{version}"
    if any(
        version_key(guest.disk["packages"][name])[:2] != version_key(version[1:])[:2] for name in ("kubeadm", "kubelet")
    ):
        complaint = "[ERROR KubeletVersion]: the node's packages are of another minor version than the control plane"
    if complaint:
        raise CommandError(
            f"[preflight] Some fatal errors occurred:\n\t{complaint}\nTo see the stack trace of this error execute with --v=5 or higher"
        )


def _note_joining(guest: "LinuxGuest", cluster: str, config: Json, own: Json, *, controlplane: bool) -> None:
    registration = own.get("nodeRegistration", {})
    proxy = None if dig(config, "proxy.disabled") else f"kube-proxy:{config['kubernetesVersion']}"
    endpoint = f"https://{config.get('controlPlaneEndpoint') or f'{guest.address}:6443'}"
    guest.disk["node"] = {
        "cluster": cluster,
        "endpoint": endpoint,
        "proxy": proxy,
        "taints": registration.get("taints", DEFAULT_TAINTS if controlplane else []),
    }
    if registration.get("name", guest.hostname) != guest.hostname:
        raise CommandError("the lab has no model of a Node that is not named after its host")


def _kubeconfig(guest: "LinuxGuest", endpoint: str) -> Json:
    roots = base64.b64encode(guest.box.read(f"{KUBERNETES}/pki/ca.crt").encode()).decode()
    return {"clusters": [{"name": "", "cluster": {"server": endpoint, "certificate-authority-data": roots}}]}


def _bootstrap_kubelet(guest: "LinuxGuest", authority: pki.Pair) -> None:
    own = pki.issue(authority, f"system:node:{guest.hostname}", group="system:nodes")
    guest.box.write(KUBELET_PEM, (own.certificate + own.key).decode())
    user = {"client-certificate": KUBELET_PEM, "client-key": KUBELET_PEM}
    config = _kubeconfig(guest, guest.disk["node"]["endpoint"]) | {"users": [{"name": "default-auth", "user": user}]}
    guest.box.write(f"{KUBERNETES}/kubelet.conf", yamls.dump(config))


async def _init(call: Call) -> str:
    guest, documents = call.guest, _documents(call)
    config = documents["ClusterConfiguration"]
    await _real(guest, "config", "validate", documents=list(documents.values()))
    _preflight(call, config["kubernetesVersion"], controlplane=True)
    output = await _real(guest, "init", f"--skip-phases={MODELLED}", documents=list(documents.values()))
    accounts = guest.box.read(f"{KUBERNETES}/pki/sa.pub")
    _note_joining(guest, accounts, config, documents["InitConfiguration"], controlplane=True)
    endpoint = guest.disk["node"]["endpoint"]
    if endpoint not in (f"https://{guest.address}:6443", f"https://{guest.node.vip(founding=True)}:6443"):
        raise CommandError(f"{output}error: could not bootstrap the admin user: {endpoint} does not answer")
    guest.left_etcd = True
    guest.node.enter()
    snapshot = guest.box.path("/var/lib/etcd/member/restored")
    if snapshot.exists():
        guest.cluster.recover(guest, snapshot.read_bytes())
    else:
        guest.cluster.etcd.bootstrap(guest)
    guest.box.write(ETCD_DATA, "data")
    await _until(lambda: guest.cluster.reaches_api(guest) and guest.registered, "error: the API server is not healthy")
    await _upload(guest.cluster, config)
    info = yamls.dump(_kubeconfig(guest, endpoint))
    await _put_config_map(guest.cluster, PUBLIC_MAPS, "cluster-info", {"kubeconfig": info})
    return f"{output}Your Kubernetes control-plane has initialized successfully!\n"


async def _discover(guest: "LinuxGuest", discovery: Json) -> tuple[str, "Cluster"]:
    address = discovery["apiServerEndpoint"].rpartition(":")[0]
    found = ((key, cluster) for key, cluster in guest.guests.clusters.items() if address in cluster.doors)
    known_as, cluster = next(found, ("", None))
    holder = cluster and cluster.holder_of(address)
    if not cluster or not holder or not holder.admits(guest.address, "tcp", 6443, destination=address):
        raise CommandError(f"error: couldn't validate the identity of the API Server: {address} does not answer")
    info = yamls.load((await _api(cluster, "GET", f"{PUBLIC_MAPS}/cluster-info"))["data"]["kubeconfig"])
    authority = base64.b64decode(info["clusters"][0]["cluster"]["certificate-authority-data"]).decode()
    key = (
        x509.load_pem_x509_certificate(authority.encode())
        .public_key()
        .public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    )
    if f"sha256:{hashlib.sha256(key).hexdigest()}" not in discovery["caCertHashes"]:
        raise CommandError(
            "error: cluster CA found in cluster-info ConfigMap is invalid: none of the public keys are pinned"
        )
    name, _, secret = discovery["token"].partition(".")
    stored = await _api(cluster, "GET", f"/api/v1/namespaces/kube-system/secrets/bootstrap-token-{name}")
    data = {key: base64.b64decode(value).decode() for key, value in stored["data"].items()}
    wanted = {
        "token-id": name,
        "token-secret": secret,
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    if not wanted.items() <= data.items() or datetime.datetime.fromisoformat(
        data["expiration"]
    ) < datetime.datetime.now(datetime.UTC):
        raise CommandError(f"error: could not find a JWS signature in the cluster-info ConfigMap for token ID {name}")
    if not guest.box.read(f"{KUBERNETES}/pki/ca.crt"):
        guest.box.write(f"{KUBERNETES}/pki/ca.crt", authority)
    return known_as, cluster


async def _join_control_plane(guest: "LinuxGuest", cluster: "Cluster", config: Json) -> str:
    if not all(
        guest.box.read(f"{KUBERNETES}/pki/{name}")
        for name in ("ca.key", "sa.key", "sa.pub", "front-proxy-ca.key", "etcd/ca.key")
    ):
        raise CommandError("error: failure loading certificate for CA: couldn't load the certificate file")
    if not all(map(cluster.etcd.is_running, cluster.etcd.members)):
        raise CommandError("error execution phase check-etcd: etcd cluster is not healthy")
    if cluster.joining:
        guest.guests.dc.referee.record("two control-plane nodes joined at once")
    cluster.joining.add(guest.hostname)
    try:
        output = await _real(guest, "init", f"--skip-phases={MODELLED}", documents=_own_init(guest, config))
        guest.box.remove(f"{KUBERNETES}/super-admin.conf")
        guest.left_etcd = False
        guest.node.enter()
        await _until(
            lambda: cluster.etcd.serves(guest) and guest.registered, "error: the etcd member could not be added"
        )
        guest.left_etcd = True
        guest.box.write(ETCD_DATA, "data")
        return output
    finally:
        cluster.joining.discard(guest.hostname)


async def _join(call: Call) -> str:
    guest, own = call.guest, _documents(call)["JoinConfiguration"]
    await _real(guest, "config", "validate", documents=[own])
    known_as, cluster = await _discover(guest, own["discovery"]["bootstrapToken"])
    if guest.name in guest.guests.api_hiccups:
        # As kubeadm 1.33.4 answered on a real guest: it asks for the kubelet's configuration only once.
        guest.guests.api_hiccups.discard(guest.name)
        raise CommandError(
            "error execution phase preflight: unable to fetch the kubeadm-config ConfigMap: failed to get component "
            'configs: could not download the kubelet configuration from ConfigMap "kubelet-config": request canceled'
        )
    config, controlplane = await _download(cluster), "controlPlane" in own
    _preflight(call, config["kubernetesVersion"], controlplane=controlplane)
    for node in (await _api(cluster, "GET", "/api/v1/nodes"))["items"]:
        ready = any((item["type"], item["status"]) == ("Ready", "True") for item in dig(node, "status.conditions", []))
        if node["metadata"]["name"] == guest.hostname and ready:
            raise CommandError(
                f'error: a Node with name "{guest.hostname}" and status "Ready" already exists in the cluster'
            )
    _note_joining(guest, known_as, config, own, controlplane=controlplane)
    if controlplane:
        return await _join_control_plane(guest, cluster, config)
    assert cluster.api
    _bootstrap_kubelet(guest, cluster.api.authority)
    guest.node.enter()
    return "This node has joined the cluster.\n"


async def _upgrade(call: Call, target: str | None) -> str:
    guest = call.guest
    config = await _download(guest.cluster)
    own, present = (
        version_key(text.lstrip("v")) for text in (guest.disk["packages"]["kubeadm"], config["kubernetesVersion"])
    )
    wanted = version_key(target[1:]) if target else present
    if wanted > own or wanted[1] - present[1] not in (0, 1) or own[1] != wanted[1]:
        raise CommandError(
            f"[upgrade/version] FATAL: kubeadm {guest.disk['packages']['kubeadm']} cannot go from {config['kubernetesVersion']} to {target}"
        )
    if not guest.setup.controlplane:
        return "[upgrade] The kubelet configuration for this node was successfully upgraded!\n"
    if target and dig(config, "dns.disabled"):
        # As kubeadm 1.34.3 does on a real guest.
        ignored = dig(_documents(call)["UpgradeConfiguration"], "apply.ignorePreflightErrors", [])
        for check in sorted({"CoreDNSUnsupportedPlugins", "CoreDNSMigration"} - set(ignored)):
            raise CommandError(
                f"[preflight] Some fatal errors occurred:\n\t[ERROR {check}]: start version '' not supported\n"
                "error: error execution phase preflight: preflight checks failed"
            )
    config["kubernetesVersion"] = target or config["kubernetesVersion"]
    output = await _real(guest, "init", "phase", "control-plane", "all", documents=_own_init(guest, config))
    await _until(
        lambda: guest.cluster.holder_of(guest.address) and guest.address in guest.cluster.doors,
        "error: the API server is not healthy",
    )
    await _upload(guest.cluster, config)
    return f"{output}[upgrade] The control plane instance for this node was successfully upgraded!\n"


async def _reset(call: Call) -> str:
    """Its phase cleanup-node empties whole folders (cmd/kubeadm/app/cmd/phases/reset/cleanupnode.go)."""
    guest = call.guest
    if guest.in_cluster:
        members = guest.cluster.etcd.members
        if guest.disk.get("etcd") in members and (len(members) == 1 or guest.cluster.etcd.remove(guest.disk["etcd"])):
            members.clear()
        await guest.cluster.depart(guest, by_slipway=False)
    guest.disk.pop("etcd", None)
    guest.box.remove("/var/lib/etcd")
    if call.option("--skip-phases") != "cleanup-node":
        guest.box.remove(KUBERNETES)
    return "[reset] Deleting contents of directories\n"


@command("kubeadm", "kubeadm")
async def kubeadm(call: Call) -> str:
    guest, words = call.guest, call.words("--config", "--kubernetes-version")
    match words:
        case ["init"]:
            output = await _init(call)
        case ["join"]:
            output = await _join(call)
        case ["upgrade", "node"] | ["upgrade", "apply", _]:
            output = await _upgrade(call, words[2] if "apply" in words else None)
        case ["reset"]:
            output = await _reset(call)
        case ["init", "phase", "upload-config", "kubeadm"]:
            await _upload(guest.cluster, _documents(call)["ClusterConfiguration"])
            output = ""
        case ["init", "phase", "certs" | "control-plane", _] | ["config", "images", "list"] if call.option("--config"):
            output = await _real(guest, *words, documents=list(_documents(call).values()))
        case ["certs", "renew", "all"]:
            # It asks the cluster for its configuration first, which in the sandbox would only time out.
            output = await _real(guest, *words, documents=_own_init(guest, await _download(guest.cluster)))
        case ["config", "images", "list"]:
            version = {
                "apiVersion": "kubeadm.k8s.io/v1beta4",
                "kind": "ClusterConfiguration",
                "kubernetesVersion": call.option("--kubernetes-version"),
            }
            output = await _real(guest, *words, documents=_own_init(guest, version))
        case _:
            raise call.unknown()
    return output


@command("kubectl", "kubectl")
async def kubectl(call: Call) -> str:
    guest = call.guest
    if (
        not guest.in_cluster
        or urlsplit(call.option("--server")).hostname not in guest.cluster.doors
        or not guest.box.read(call.option("--kubeconfig"))
    ):
        raise CommandError("The connection to the server was refused")
    match call.words("--kubeconfig", "--server", "-n", "-o"):
        case ["get", "configmap", "kubeadm-config"]:
            return str(yamls.dump(await _download(guest.cluster)))
        case ["get", "/readyz"]:
            return "ok"
        case ["label", "node", name, label] if label.endswith("-"):
            await _api(guest.cluster, "MERGE", f"/api/v1/nodes/{name}", {"metadata": {"labels": {label[:-1]: None}}})
            return ""
    raise call.unknown()
