"""Who accepts whose certificates: kubelets, API servers and pods. It matters while an authority is replaced."""

import contextlib
import datetime
import time
from typing import TYPE_CHECKING

from .. import pki
from .control_plane import ControlPlane
from .objects import ApiError
from .view import View, is_ready

if TYPE_CHECKING:
    from ..guest import Guest
    from .cluster import Cluster

SECRETS = "/api/v1/namespaces/kube-system/secrets"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


class Trust:
    def __init__(self, cluster: "Cluster", api: ControlPlane) -> None:
        self.cluster, self.api = cluster, api
        self.settings: dict[str, tuple[object, ...]] = {}
        self.tokens_made: set[tuple[str, str]] = set()
        # By a pod's UID and its node's boot ID. client-go reads the file only as a program starts.
        self.pod_roots: dict[str, bytes] = {}
        self.renewed = 0.0
        self.is_changing = False

    def follow_nodes(self) -> None:
        """The nodes share one API server, so it has the keys of the one that changed last."""
        if controls := [guest.setup.control for guest in self.cluster.guests if guest.setup.control]:
            # Any of them may lead.
            self.api.publishes = any(control.publishes_roots for control in controls)
        for guest in self.cluster.guests:
            if control := guest.setup.control:
                if control.issuer != self.api.setup.issuer:
                    self.cluster.dc.referee.record(f"{guest.hostname} refuses the tokens that pods have")
                setting = control.authority, control.client_roots, control.pod_roots
                if self.settings.setdefault(guest.hostname, setting) != setting:
                    self.settings[guest.hostname], self.is_changing = setting, True
                    self.api.take_keys(control)

    async def make_join_tokens(self) -> None:
        """Talos's manifest 00-kubelet-bootstrapping-token. It is made when it is missing, and never deleted."""
        for guest in self.cluster.guests:
            token = guest.setup.join_token
            if token and guest.setup.controlplane and (guest.boot_id, token) not in self.tokens_made:
                name, _, secret = token.partition(".")
                body = {"metadata": {"name": f"bootstrap-token-{name}"}, "type": "bootstrap.kubernetes.io/token"}
                try:
                    await self.api.request("POST", SECRETS, body | {"stringData": {"token-secret": secret}})
                except ApiError as error:
                    if "AlreadyExists" not in str(error):
                        raise
                self.tokens_made.add((guest.boot_id, token))

    async def admits(self, guest: "Guest") -> bool:
        """Talos discards a kubelet's certificate that none of the node's authorities has issued (refreshKubeletCerts
        in controllers/k8s/kubelet_service.go), and the kubelet then asks for another."""
        setup, (signer,) = guest.setup, pki.key_ids(self.api.authority.certificate)
        if setup.join_token and guest.disk.get("kubeletIssuer") not in pki.key_ids(setup.roots):
            try:
                await self.api.objects.read(f"{SECRETS}/bootstrap-token-{setup.join_token.partition('.')[0]}")
            except ApiError:
                return False
            guest.disk["kubeletIssuer"] = signer
        issuer = setup.issuer or guest.disk.get("kubeletIssuer")
        works = signer in pki.key_ids(setup.roots) and issuer in pki.key_ids(self.api.client_roots)
        if not works and self.is_changing:
            self.cluster.dc.referee.record(f"the kubelet of {guest.hostname} and the API do not trust each other")
        return works

    async def _roots_in(self, namespace: str) -> bytes:
        if not self.is_changing:
            return self.api.pod_roots
        maps = await self.api.items("/api/v1/configmaps?fieldSelector=metadata.name%3Dkube-root-ca.crt")
        return "".join(own["data"]["ca.crt"] for own in maps if own["metadata"]["namespace"] == namespace).encode()

    async def judge_pods(self, view: View) -> None:
        signer = pki.key_ids(self.api.authority.certificate)
        for pod in filter(is_ready, view.pods):
            if guest := view.guests.get(pod["spec"].get("nodeName")):
                if (run := pod["metadata"]["uid"] + guest.boot_id) not in self.pod_roots:
                    self.pod_roots[run] = await self._roots_in(pod["metadata"]["namespace"])
                if not signer <= pki.key_ids(self.pod_roots[run]):
                    self.cluster.dc.referee.record(f"a pod on {guest.hostname} does not trust the API's new authority")

    async def renew_leases(self, view: View) -> None:
        """Only once keys have changed: until then nothing reads them."""
        if not self.is_changing or time.monotonic() < self.renewed + 0.5:
            return
        self.renewed = time.monotonic()
        spec = {"renewTime": datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        for name in view.guests:
            try:
                await self.api.request("MERGE", f"{LEASES}/{name}", {"spec": spec}, node=name)
            except ApiError:
                with contextlib.suppress(ApiError):
                    await self.api.request("POST", LEASES, {"metadata": {"name": name}, "spec": spec}, node=name)
