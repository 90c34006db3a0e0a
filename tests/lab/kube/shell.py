"""What a pod's `sh -c` does, for a few of BusyBox's commands. Nothing is executed: the network and files are models."""

import re
import shlex
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..common import Json, dig
from .view import View

VXLAN_PORT = 8472
SERVICES = ("kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local")


class CommandError(Exception):
    pass


@dataclass
class Process:
    files: dict[str, str] = field(default_factory=dict)
    # Port to the page that is served there.
    pages: dict[int, str] = field(default_factory=dict)


class Shell:
    def __init__(self, view: View, pod: Json, processes: dict[str, Process]) -> None:
        self.view, self.pod, self.processes = view, pod, processes
        self.own = processes.setdefault(pod["metadata"]["uid"], Process())

    def _reaches(self, other: Json) -> bool:
        here, there = self.view.guest_of(self.pod), self.view.guest_of(other)
        return here is there or all(
            to.admits(sender.address, "udp", VXLAN_PORT) for sender, to in ((here, there), (there, here))
        )

    def _write(self, path: str, text: str) -> None:
        mounts = self.pod["spec"]["containers"][0].get("volumeMounts", [])
        security = self.pod["spec"].get("securityContext", {})
        mounted = any(path.startswith(f"{mount['mountPath']}/") for mount in mounts)
        claimed = any("persistentVolumeClaim" in volume for volume in self.pod["spec"].get("volumes", []))
        if security.get("runAsUser") and (not mounted or (claimed and "fsGroup" not in security)):
            raise CommandError(f"sh: can't create {path}: Permission denied")
        self.own.files[path] = text

    def _connect(self, host: str) -> None:
        servers = [pod for pod in self.view.running("coredns") if self._reaches(pod)]
        if host not in SERVICES or not servers:
            raise CommandError(f"nc: bad address '{host}'")

    def _fetch(self, url: str) -> str:
        address = urlsplit(url)
        server = next(
            (pod for pod in self.view.serving if {"ip": address.hostname} in dig(pod, "status.podIPs", [])), None
        )
        lacks_family = ":" in str(address.hostname) and not self.view.guest_of(self.pod).setup.address6
        if not server or lacks_family or not self._reaches(server):
            raise CommandError("wget: download timed out")
        page = self.processes.get(server["metadata"]["uid"], Process()).pages.get(address.port or 80)
        if page is None:
            raise CommandError(f"wget: can't connect to remote host ({address.hostname}): Connection refused")
        return page

    def run(self, script: str) -> bool:
        """True when the script has ended, and False when it keeps running."""
        for line in re.split(r"\s*&&\s*", script):
            match shlex.split(line):
                case ["echo", text, ">", path]:
                    self._write(path, f"{text}\n")
                case ["grep", "-q", text, path]:
                    if text not in self.own.files.get(path, ""):
                        raise CommandError(f"grep: {path} has no match")
                case ["sync"]:
                    pass
                case ["nc", "-z", "-w", _, host, _]:
                    self._connect(host)
                case ["wget", "-q", "-T", _, "-O", path, url]:
                    self._write(path, self._fetch(url))
                case ["httpd", "-f", "-p", port, "-h", home]:
                    self.own.pages[int(port)] = self.own.files.get(f"{home}/index.html", "404 Not Found")
                    return False
                case _:
                    raise CommandError(f"sh: the lab has no model of: {line}")
        return True
