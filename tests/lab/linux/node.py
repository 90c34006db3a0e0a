"""A Linux guest as a Kubernetes node. What it is set to is read from the files that the real kubeadm wrote."""

import base64
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from .. import pki, yamls
from ..common import Json, dig
from ..guest import ServerSetup, Setup

if TYPE_CHECKING:
    from .guest import LinuxGuest

KUBERNETES = "/etc/kubernetes"
ETCD_DATA = "/var/lib/etcd/member/snap/db"
KUBELET_DROP_INS = "/etc/systemd/system/kubelet.service.d"
CONTROL_PLANE_LABELS = {
    "node-role.kubernetes.io/control-plane": "",
    "node.kubernetes.io/exclude-from-external-load-balancers": "",
}


class Node:
    def __init__(self, guest: "LinuxGuest") -> None:
        self.guest = guest
        # As they were when the kubelet started.
        self.kubelet, self.flags, self.endpoint = "", "", ""
        self.access: tuple[bytes, bytes | None] = b"", None
        self._cached: tuple[object, Setup] | None = None

    def pod(self, name: str) -> Json:
        return dict(yamls.load(self.guest.box.read(f"{KUBERNETES}/manifests/{name}.yaml") or "{}").get("spec", {}))

    def _flags_of(self, name: str) -> dict[str, str]:
        if not (pod := self.pod(name)):
            raise FileNotFoundError(name)
        return dict(word.removeprefix("--").partition("=")[::2] for word in pod["containers"][0]["command"])

    def vip(self, name: str = "kube-vip", *, founding: bool = False) -> str | None:
        """kube-vip holds it only with a kubeconfig that exists and has rights, which admin.conf gets as init ends."""
        if not (pod := self.pod(name)):
            return None
        container, config = pod["containers"][0], pod["volumes"][0]["hostPath"]["path"]
        env = {item["name"]: item["value"] for item in container["env"]}
        works = (
            self.guest.box.read(config)
            and (not founding or config.endswith("/super-admin.conf"))
            and all(env.get(name) == "true" for name in ("vip_arp", "cp_enable", "vip_leaderelection"))
            and {"NET_ADMIN", "NET_RAW"} <= set(dig(container, "securityContext.capabilities.add", []))
            and pod.get("hostNetwork")
            and {"ip": "127.0.0.1", "hostnames": ["kubernetes"]} in pod.get("hostAliases", [])
        )
        leases = self.guest.cluster.vip_leases if self.guest.in_cluster else {}
        if leases.setdefault(env["vip_leasename"], env["address"]) != env["address"]:
            self.guest.guests.dc.referee.record(f"two VIPs share the lease {env['vip_leasename']}")
        return str(env["address"]) if works else None

    def _server_setup(self) -> ServerSetup:
        flags, box = self._flags_of("kube-apiserver"), self.guest.box
        manager = self._flags_of("kube-controller-manager")
        signer = pki.Pair(*(box.read(manager[f"cluster-signing-{part}-file"]).encode() for part in ("cert", "key")))
        # pkg/controller/certificates/signer/ca_provider.go: "expected 1 certificate".
        if len(pki.key_ids(signer.certificate)) > 1:
            self.guest.guests.dc.referee.record(f"the controller manager on {self.guest.hostname} has two signers")
        return ServerSetup(
            authority=signer,
            client_roots=box.read(flags["client-ca-file"]).encode(),
            pod_roots=box.read(manager["root-ca-file"]).encode(),
            account_key=box.read(flags["service-account-signing-key-file"]).encode(),
            account_public_key=box.read(flags["service-account-key-file"]).encode(),
            issuer=flags["service-account-issuer"],
            service_subnet=flags["service-cluster-ip-range"],
            pod_subnet=manager["cluster-cidr"],
            proxy_image=self.guest.disk["node"]["proxy"],
            runtime_config=flags.get("runtime-config", ""),
            # Whoever keeps kube-proxy is taken to have installed a network of their own.
            brings_network=bool(self.guest.disk["node"]["proxy"]),
        )

    def credentials(self, name: str) -> tuple[bytes, bytes | None]:
        """Whom one of kubeadm's kubeconfigs trusts, and who issued its certificate."""
        box = self.guest.box
        config = yamls.load(box.read(f"{KUBERNETES}/{name}.conf"))
        if not config:
            raise FileNotFoundError(name)
        user = config["users"][0]["user"]
        own = base64.b64decode(user.get("client-certificate-data", "")) or box.read(user["client-certificate"]).encode()
        return base64.b64decode(config["clusters"][0]["cluster"]["certificate-authority-data"]), pki.issuer_id(own)

    def _start_kubelet(self) -> None:
        self.access, self.guest.registered = self.credentials("kubelet"), False
        config = yamls.load(self.guest.box.read(f"{KUBERNETES}/kubelet.conf"))
        # The real kubeadm was shown the node's own address in another network.
        self.endpoint = config["clusters"][0]["cluster"]["server"].replace("//10.", "//127.")

    def _read_setup(self) -> Setup:
        joined = self.guest.disk["node"]
        setup = Setup(self.endpoint, self.kubelet, {}, joined["taints"], "--cloud-provider=external" in self.flags)
        setup.roots, setup.issuer = self.access
        # pkg/kubelet/nodestatus/setters.go takes a --node-ip only if an interface has it.
        second = re.findall(r"--node-ip=[\d.]+,(\S+)", self.flags)
        own = [text.partition("/")[0] for text in self.guest.link_addresses()] if second else []
        setup.address6 = next((address for address in second if address in own), None)
        if server := self.pod("kube-apiserver"):
            setup.server, setup.control = server["containers"][0]["image"].rpartition(":v")[2], self._server_setup()
            vips = (self.vip(path.stem) for path in self._manifests.glob("kube-vip*.yaml"))
            setup.labels, setup.vips = CONTROL_PLANE_LABELS, list(filter(None, vips))
        return setup

    @cached_property
    def _manifests(self) -> Path:
        return self.guest.box.path(f"{KUBERNETES}/manifests")

    @property
    def setup(self) -> Setup:
        try:
            return self._current_setup()
        except FileNotFoundError:
            # An upgrade moves each manifest away before it puts the new one there.
            if not self._cached:
                raise
            return self._cached[1]

    def _current_setup(self) -> Setup:
        stamp = (
            self.kubelet,
            self.flags,
            self.access,
            self.endpoint,
            [path.stat().st_mtime_ns for path in self._manifests.glob("*.yaml")],
        )
        # Containers run on while the kubelet is stopped, whatever becomes of their files.
        if not self._cached or (self._cached[0] != stamp and "kubelet" in self.guest.services):
            self._cached = stamp, self._read_setup()
        return self._cached[1]

    def complaint(self) -> str | None:
        """Why its kubelet cannot run."""
        guest = self.guest
        cri = guest.runtime.get("plugins", {}).get("io.containerd.grpc.v1.cri", {})
        if "containerd" not in guest.services:
            return "[ERROR CRI]: container runtime is not running"
        if guest.sysctl.get("net.ipv4.ip_forward") != "1":
            return "[ERROR FileContent--proc-sys-net-ipv4-ip_forward]: contents are not set to 1"
        if (
            set(re.findall(r"^ExecStartPre=systemctl start (/\S+)", guest.box.read_all(KUBELET_DROP_INS), re.MULTILINE))
            - guest.mounted
        ):
            return "kubelet.service: Control process exited, code=exited, status=1/FAILURE"
        if guest.swapping:
            return "The kubelet is not healthy: running with swap on is not supported"
        if not dig(cri, "containerd.runtimes.runc.options.SystemdCgroup") or "/pause:" not in cri.get(
            "sandbox_image", "/pause:"
        ):
            return "The kubelet is not healthy: containerd's cgroup driver is not systemd, or it has no pause image"
        return None

    def enter(self) -> None:
        guest = self.guest
        for point in set(re.findall(r" (/var/mnt/\S+) ", guest.box.read("/etc/fstab"))) - guest.mounted:
            guest.guests.dc.referee.record(f"pods on {guest.name} could write to the system disk under {point}")
        guest.start_service("kubelet")
        self.kubelet, self.flags, self._cached = (
            guest.disk["packages"]["kubelet"],
            guest.box.read("/etc/default/kubelet"),
            None,
        )
        self._start_kubelet()
        guest.cluster = guest.guests.cluster_named(guest.disk["node"]["cluster"])
        guest.cluster.arrive(guest)

    def boot(self) -> None:
        guest = self.guest
        if not guest.box.read(ETCD_DATA):
            guest.disk.pop("etcd", None)
        if "kubelet" in guest.services and guest.box.read(f"{KUBERNETES}/kubelet.conf"):
            # kubeadm's members never join by themselves.
            guest.left_etcd = True
            if complaint := self.complaint():
                guest.console.append(complaint)
            else:
                self.enter()

    async def restart_kubelet(self) -> None:
        guest = self.guest
        if guest.in_cluster:
            await guest.cluster.judge_kubelet_change(guest, guest.disk["packages"]["kubelet"])
            self.kubelet, self.flags = guest.disk["packages"]["kubelet"], guest.box.read("/etc/default/kubelet")
            self._start_kubelet()
            guest.cluster.check_versions()
            for name in ("admin", "controller-manager", "scheduler") if self.setup.controlplane else ():
                if self.credentials(name) != self.access:
                    guest.guests.dc.referee.record(f"{name}.conf on {guest.hostname} has other keys than its kubelet")
