"""A cluster's real etcd, and a real API server for each version that its nodes are set to."""

import hashlib
import json
import secrets
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

from ..common import free_port, kubernetes_program, version_key
from ..guest import ServerSetup
from .daemon import Daemon
from .egress import egress_configuration
from .etcd import Etcd


def settings_of(version: str, setup: ServerSetup) -> str:
    """A digest of all that an API server reads only as it starts."""
    keys = setup.account_key, setup.account_public_key
    settings = version, keys, setup.issuer, setup.service_subnet, setup.admission, setup.runtime_config
    return hashlib.sha256(repr(settings).encode()).hexdigest()


@dataclass
class Server:
    settings: str
    port: int
    # None for a version that the lab does not have.
    daemon: Daemon | None = None
    ready: bool = False


class ApiServers:
    def __init__(self, folder: Path, lifeline: Path) -> None:
        self.folder, self.lifeline = folder, lifeline
        self.etcd = Etcd(folder, lifeline)
        self.by_version: dict[str, Server] = {}
        self.starts = 0
        self.client_roots = b""
        self.egress_name = f"lab-egress-{secrets.token_hex(16)}"
        # The lab's own way in. A client certificate would be verified anew at each request.
        self.token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{self.token},lab,lab,system:masters\n")

    def ready_versions(self) -> list[str]:
        return sorted((version for version, server in self.by_version.items() if server.ready), key=version_key)

    def _replace(self, name: str, content: bytes) -> None:
        """An API server reloads its certificate and its clients' authorities when their files change."""
        path = self.folder / name
        if not path.exists() or path.read_bytes() != content:
            path.with_suffix(".new").write_bytes(content)
            path.with_suffix(".new").replace(path)

    def accept(self, client_roots: bytes) -> None:
        self.client_roots = client_roots
        self._replace("clients.pem", client_roots)

    def serve(self, certificate_and_key: bytes) -> None:
        self._replace("serving.pem", certificate_and_key)

    def start(self, version: str, setup: ServerSetup) -> None:
        folder, program = self.folder, kubernetes_program("kube-apiserver", version)
        server = self.by_version[version] = Server(settings_of(version, setup), free_port())
        self.starts += 1
        if not program.exists():
            return
        (folder / "accounts.key").write_bytes(setup.account_key)
        (folder / "accounts.pub").write_bytes(setup.account_public_key)
        plugins = [{"name": plugin["name"], "configuration": plugin["configuration"]} for plugin in setup.admission]
        (folder / "admission.json").write_text(
            json.dumps(
                {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}
            )
        )
        (folder / "egress.json").write_text(json.dumps(egress_configuration(self.egress_name)))
        server.daemon = Daemon(
            self.lifeline,
            folder,
            program,
            etcd_servers=f"http://{self.etcd.address}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=server.port,
            endpoint_reconciler_type="none",
            tls_cert_file=folder / "serving.pem",
            tls_private_key_file=folder / "serving.pem",
            client_ca_file=folder / "clients.pem",
            token_auth_file=folder / "tokens.csv",
            service_account_key_file=folder / "accounts.pub",
            service_account_signing_key_file=folder / "accounts.key",
            service_account_issuer=setup.issuer,
            service_cluster_ip_range=setup.service_subnet,
            authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction",
            admission_control_config_file=folder / "admission.json",
            # No container runs, so no webhook could answer, and nothing may be sent to a Service's address.
            disable_admission_plugins="ValidatingAdmissionWebhook,MutatingAdmissionWebhook",
            egress_selector_config_file=folder / "egress.json",
            enable_aggregator_routing="true",
            allow_privileged="true",
            # These three only cost time here.
            watch_cache="false",
            enable_priority_and_fairness="false",
            profiling="false",
            runtime_config=setup.runtime_config,
        )

    def stop(self, version: str) -> None:
        if daemon := self.by_version.pop(version).daemon:
            daemon.kill()

    def stop_all(self) -> None:
        """etcd's data stays."""
        for version in list(self.by_version):
            self.stop(version)
        self.etcd.stop()

    def remove(self) -> None:
        self.stop_all()
        shutil.rmtree(self.etcd.data, ignore_errors=True)

    def _daemons(self) -> list[Daemon | None]:
        return [self.etcd.daemon, *(server.daemon for server in self.by_version.values())]

    def are_running(self) -> bool:
        return all(daemon and not daemon.has_ended() for daemon in self._daemons())

    def signal(self, number: signal.Signals) -> None:
        for daemon in filter(None, self._daemons()):
            daemon.signal(number)
