"""A site from which images and packages come only through a proxy, or from a mirror with its own authority and login."""

from dataclasses import dataclass, field


@dataclass
class Puller:
    """What a container runtime knew as it started. Go reads the proxy variables and the system's roots once
    (net/http ProxyFromEnvironment, crypto/x509 systemRootsPool), and containerd its registries' `auth`."""

    proxy: str = ""
    authorities: str = ""
    # Host to USER:PASSWORD.
    logins: dict[str, str] = field(default_factory=dict)


@dataclass
class WayOut:
    proxy: str = ""
    mirror: str = ""
    login: str = ""
    authority: str = ""

    def blocks(self, proxy: str) -> bool:
        return bool(self.proxy) and proxy != self.proxy

    def obstacle(self, puller: Puller) -> str | None:
        if self.blocks(puller.proxy):
            return "failed to pull image: dial tcp: i/o timeout"
        if "".join(self.authority.split()) not in "".join(puller.authorities.split()):
            return "failed to pull image: x509: certificate signed by unknown authority"
        if self.login and puller.logins.get(self.mirror) != self.login:
            return "failed to pull image: 401 Unauthorized"
        return None
