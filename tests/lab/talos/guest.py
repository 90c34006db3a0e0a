"""A VM that runs Talos."""

import asyncio
import base64
import ipaddress
import time

from .. import pki, yamls
from ..common import Json, dig, version_key
from ..guest import Guest, ServerSetup, Setup, image_on, system_disk
from ..pve.model import Volume
from ..pve.settings import OLD_CPUS, parse_properties
from ..way_out import Puller
from . import disks
from .api import TalosApi
from .config import MachineConfig, validate

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def _server_setup(config: MachineConfig) -> ServerSetup:
    account_key = base64.b64decode(config.get("cluster.serviceAccount.key"))
    return ServerSetup(
        authority=pki.Pair.from_config(config.get("cluster.ca")),
        client_roots=config.roots("cluster"),
        # controllers/k8s/render_secrets_static_pod.go: --root-ca-file has only the authority that signs.
        pod_roots=pki.Pair.from_config(config.get("cluster.ca")).certificate,
        publishes_roots=not {"-root-ca-certificate-publisher-controller", "-root-ca-cert-publisher"}
        & set(config.get("cluster.controllerManager.extraArgs.controllers", "").split(",")),
        account_key=account_key,
        account_public_key=account_key,
        issuer=config.get(
            "cluster.apiServer.extraArgs.service-account-issuer", config.get("cluster.controlPlane.endpoint")
        ),
        service_subnet=",".join(config.get("cluster.network.serviceSubnets")),
        pod_subnet=",".join(config.get("cluster.network.podSubnets")),
        proxy_image=None if config.get("cluster.proxy.disabled") else config.get("cluster.proxy.image"),
        names=config.get("cluster.apiServer.certSANs", []),
        admission=config.get("cluster.apiServer.admissionControl", []),
        runtime_config=config.get("cluster.apiServer.extraArgs.runtime-config", ""),
        brings_network=config.get("cluster.network.cni.name", "flannel") == "flannel",
    )


def _puller(config: MachineConfig) -> Puller:
    roots = (document for document in config.documents if document.get("kind") == "TrustedRootsConfig")
    registries = config.get("machine.registries.config", {})
    return Puller(
        config.get("machine.env", {}).get("https_proxy", ""),
        "".join(document["certificates"] for document in roots),
        {host: "{username}:{password}".format_map(own["auth"]) for host, own in registries.items() if "auth" in own},
    )


class TalosGuest(Guest):
    config: MachineConfig
    immutable = True
    api: TalosApi | None = None
    # As it was at boot, which is the only time that Talos reads it.
    environment: Json
    # A snapshot that was uploaded for a recovery.
    upload: bytes | None = None
    _setup: tuple[MachineConfig, Setup] | None = None
    # Its API's certificate, the authorities whose clients that accepts, and the configuration's when it got those.
    identity: tuple[pki.Pair, bytes, bytes] | None = None

    @property
    def setup(self) -> Setup:
        config = self.config
        if self._setup and self._setup[0] is config:
            return self._setup[1]
        setup = Setup(
            endpoint=config.get("cluster.controlPlane.endpoint"),
            kubelet=config.version_of("machine.kubelet"),
            labels={f"extensions.talos.dev/{name.partition('/')[2]}": "v1" for name in self.image["extensions"]},
            taints=list(config.get("machine.kubelet.extraConfig.registerWithTaints", [])),
            external_cloud=config.get("cluster.externalCloudProvider.enabled", default=False),
            roots=config.roots("cluster"),
            join_token=config.get("cluster.token"),
        )
        # controllers/k8s/nodeip.go takes the first address of each family that validSubnets admits.
        valid = [
            ipaddress.ip_network(text) for text in config.get("machine.kubelet.nodeIP.validSubnets", []) if ":" in text
        ]
        own = (ipaddress.ip_interface(text).ip for text in self.link_addresses())
        setup.address6 = next((str(address) for address in own if any(address in subnet for subnet in valid)), None)
        if config.controlplane:
            setup.control, setup.server = _server_setup(config), config.version_of("cluster.apiServer")
            setup.vips = [link["vip"]["ip"] for link in config.interfaces(self.mac) if "vip" in link]
            # resources/network/network.go: an operator's ID has the address only from 1.12.
            setup.vips = setup.vips if version_key(self.image["version"]) >= (1, 12) else setup.vips[-1:]
            setup.labels |= {CONTROL_PLANE: "", **config.get("machine.nodeLabels", {})}
            if not config.get("cluster.allowSchedulingOnControlPlanes"):
                setup.taints.append({"key": CONTROL_PLANE, "effect": "NoSchedule"})
        self._setup = config, setup
        return setup

    @property
    def has_booted(self) -> bool:
        return hasattr(self, "config")

    @property
    def time_is_synced(self) -> bool:
        return self.up_since is not None and time.monotonic() - self.up_since > self.delays.time_sync

    def address_for(self, mac: str) -> str | None:
        return self.config.address(mac)

    def link_addresses(self) -> list[str]:
        return list(self.config.interface(self.mac).get("addresses", []))

    def os_image(self) -> str:
        return f"Talos (v{self.image['version']})"

    def reaches_api_at(self, host: str | None, port: str | None) -> bool:
        """internal/app/machined/pkg/controllers/k8s/kubeprism_config.go: KubePrism listens only where it is enabled."""
        prism = self.config.get("machine.features.kubePrism", {})
        local = prism.get("enabled") and host in ("localhost", "127.0.0.1") and port == str(prism.get("port") or 7445)
        return bool(local) or super().reaches_api_at(host, port)

    def _modules(self) -> dict[str, list[str]]:
        return {
            module["name"]: module.get("parameters", []) for module in self.config.get("machine.kernel.modules", [])
        }

    def _has_volume(self, kind: str, name: str) -> bool:
        return bool(disks.volumes(self).get(disks.PREFIXES[kind] + name))

    def gateway(self) -> str | None:
        """The seed's route is cached for good, and was there first. So only a lower metric takes over from it."""
        routes: list[tuple[int, str | None]] = [(1024, self.disk.get("seedGateway"))] + [
            (route.get("metric", 1024), route.get("gateway"))
            for route in self.config.interface(self.mac).get("routes", [])
            if route.get("network") == "0.0.0.0/0"
        ]
        return min((route for route in routes if route[1]), key=lambda route: route[0], default=(0, None))[1]

    def describe(self) -> Json:
        if not self.has_booted:
            return {}
        return {
            "gateway": self.gateway(),
            "mounts": sorted(disks.mounts(self)),
            "files": disks.files(self),
            "environment": self.environment,
            "routes": {
                route["network"]: route.get("gateway") for route in self.config.interface(self.mac).get("routes", [])
            },
            "searchDomains": self.config.get("machine.network.searchDomains", []),
        }

    def judge_mounts(self) -> None:
        for path in disks.hidden_files(self):
            self.guests.dc.referee.record(f"{self.hostname} mounted a disk over {path}")

    def has_driver(self, name: str) -> bool:
        """NVIDIA's modules are not loaded unasked, and its runtime must be of their branch."""
        has = {extension.partition("/")[2] for extension in self.image["extensions"]}
        if not name.startswith("nvidia"):
            return name in has
        return {"nvidia", "nvidia_uvm"} <= self._modules().keys() and any(
            {f"{modules}-{branch}", f"nvidia-container-toolkit-{branch}"} <= has
            for modules in ("nvidia-open-gpu-kernel-modules", "nonfree-kmod-nvidia")
            for branch in ("lts", "production")
        )

    def has_iscsi(self) -> bool:
        return {"siderolabs/iscsi-tools", "siderolabs/util-linux-tools"} <= set(self.image["extensions"])

    def mounted_at(self, path: str) -> Volume | None:
        return None if path.startswith("/var/mnt/") else disks.mounts(self).get(path)

    def shares_folder(self, path: str) -> bool:
        shared = any(
            mount["source"] == mount["destination"] == path and {"rshared", "rw"} <= set(mount["options"])
            for mount in self.config.get("machine.kubelet.extraMounts", [])
        )
        return shared and (
            not path.startswith("/var/mnt/") or self._has_volume("UserVolumeConfig", path.removeprefix("/var/mnt/"))
        )

    def has_drbd(self) -> bool:
        modules = self._modules()
        return (
            "siderolabs/drbd" in self.image["extensions"]
            and "drbd_transport_tcp" in modules
            and "usermode_helper=disabled" in modules.get("drbd", [])
        )

    def has_thin_pool_device(self, path: str) -> bool:
        return "dm-thin-pool" in self._modules() and self._has_volume(
            "RawVolumeConfig", path.removeprefix("/dev/disk/by-partlabel/r-")
        )

    def _load_system(self) -> str | None:
        vm, system = self.vm, system_disk(self.guests.dc, self.vm)
        if not system:
            return "No bootable device."
        if parse_properties(vm.config.get("cpu", "kvm64"), "cputype")["cputype"] in OLD_CPUS:
            return "x86_64 microarchitecture level 2 or higher is required, halting"
        if "pre-enrolled-keys=1" in vm.config.get("efidisk0", "") and vm.config.get("bios") == "ovmf":
            return "Access Denied: the image is not signed for Secure Boot."
        if system.size < 6 << 30 or vm.memory < 1 << 30:
            return "There is not enough disk space or memory for EPHEMERAL."
        self.disk, self.image = system.state, image_on(system)
        # pkg/imager/out.go gives a Secure Boot image no GRUB.
        return "No bootable device." if self.image.get("signed") and vm.config.get("bios") != "ovmf" else None

    def restart_into_other_system(self) -> None:
        """By kexec, which from 1.14 the kernel's lockdown no longer refuses (KexecPrepare in v1alpha1_sequencer_tasks.go)."""
        disabled = self.config.get("machine.sysctls", {}).get("kernel.kexec_load_disabled") == "1"
        self.disk["kexec"] = version_key(self.image["version"]) >= (1, 14) and not disabled
        self.power_off_soon(again=True)

    def _sealing_trouble(self) -> str | None:
        """internal/pkg/secureboot/tpm2/seal.go needs the PCR public key, which only uki.BuildSigned adds."""
        volumes = [*self.config.get("machine.systemDiskEncryption", {}).values()]
        volumes += [document.get("encryption", {}) for document in self.config.documents]
        if not any("tpm" in key for volume in volumes for key in volume.get("keys", [])):
            return None
        if self.disk.pop("kexec", False):
            return "open /.extra/tpm2-pcr-signature.json: no such file or directory"
        # internal/pkg/encryption/keys/tpm2.go. A disk image enrols its keys only from 1.14.
        if "checkSecurebootStatusOnEnroll: true" in self.config.text and version_key(self.image["version"]) < (1, 14):
            return "failed to enroll the TPM2 key, as SecureBoot is disabled"
        if "tpmstate0" not in self.vm.config:
            return "open /dev/tpmrm0: no such file or directory"
        return None if self.image.get("signed") else "open /.extra/tpm2-pcr-public-key.pem: no such file or directory"

    async def _load_config(self) -> str | None:
        if "config" not in self.disk:
            text = self.seed().get("user-data", "")
            if not text or text.startswith("#cloud-config"):
                return "No configuration was found; entering maintenance mode."
            if complaint := await validate(text, self.image["version"]):
                return f"The configuration is not valid; entering maintenance mode: {complaint}"
            if self.image["version"].startswith("1.11.") and "kind: HostnameConfig" in text:
                return 'The configuration is not valid: "HostnameConfig" is not registered.'
            links = dig(yamls.load(self.seed().get("network-config", "")), "ethernets", {}).values()
            self.disk |= {
                "config": text,
                "seeded": True,
                "seedGateway": next((link.get("gateway4") for link in links), None),
            }
        self.config = MachineConfig(self.disk["config"])
        self.hostname = self.config.hostname or f"talos-{self.boot_id[:3]}"
        encrypted = sorted(self.config.get("machine.systemDiskEncryption", {}))
        # controllers/block/internal/volumes/encrypt.go
        if self.disk.setdefault("encrypted", encrypted) != encrypted:
            return "block dev type mismatch: xfs != luks"
        self.environment, self.puller = self.config.get("machine.env", {}), _puller(self.config)
        self.judge_mounts()
        return self._sealing_trouble()

    def _trustd(self) -> "TalosGuest | None":
        """It is at an endpoint that depends on etcd, takes its own token alone, and must be trusted itself."""
        roots = pki.key_ids(self.config.roots("machine"))
        willing = (
            guest
            for guest in self.cluster.guests
            if isinstance(guest, TalosGuest)
            and guest.config.controlplane
            and guest.config.get("machine.token") == self.config.get("machine.token")
            and pki.key_ids(base64.b64decode(guest.config.get("machine.ca.crt"))) <= roots
        )
        return next(willing, None) if self.cluster.etcd.quorate else None

    def certify(self) -> bool:
        """controllers/secrets/api.go: a worker gets its certificate from trustd, and with it whom to accept. It asks
        again when its authorities change, and keeps what it has until it is answered."""
        wanted = self.config.roots("machine")
        if self.identity and self.identity[2] == wanted:
            return True
        if issuer := self if self.config.controlplane else self._trustd():
            authority = pki.Pair.from_config(issuer.config.get("machine.ca"))
            own = pki.issue(authority, self.hostname, names=[self.hostname, self.address])
            self.identity = own, issuer.config.roots("machine"), wanted
        return bool(issuer)

    async def live(self) -> None:
        await asyncio.sleep(self.delays.boot)
        if trouble := self._load_system() or await self._load_config():
            self.console.append(trouble)
            return
        self.cluster = self.guests.cluster_named(self.config.get("cluster.id"))
        while not self.take_address() or not self.certify():
            await asyncio.sleep(0.1)
        if self.address_is_taken():
            return
        self.api = TalosApi(self)
        await self.api.start()
        self.up_since = time.monotonic()
        self.console.append(f"Talos {self.image['version']} is up as {self.hostname} at {self.address}.")
        self.cluster.arrive(self)

    async def halt(self) -> None:
        await super().halt()
        if self.api:
            await self.api.stop()
