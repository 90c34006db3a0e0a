"""Whether a load balancer's address is announced: on the nodes' own network, or by BGP to the lab's routers.

Written from Cilium's definitions of these kinds (pkg/k8s/apis/cilium.io). Each subnet's router is at its first address,
has the AS number 64512 and the password below, if a session has one."""

import base64
import ipaddress
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...common import Json, dig
from ..view import View

ROUTER_ASN = 64512
ROUTER_PASSWORD = "the routers' password"
V2 = "/apis/cilium.io/v2"


def selects(selector: Json, item: Json) -> bool:
    labels = dig(item, "metadata.labels", {})
    tests: dict[str, Callable[[Json], bool]] = {
        "In": lambda rule: labels.get(rule["key"]) in rule["values"],
        "NotIn": lambda rule: labels.get(rule["key"]) not in rule["values"],
        "Exists": lambda rule: rule["key"] in labels,
        "DoesNotExist": lambda rule: rule["key"] not in labels,
    }
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        tests[rule["operator"]](rule) for rule in selector.get("matchExpressions", [])
    )


@dataclass
class Announcements:
    view: View
    settings: Json
    items: Callable[[str], Awaitable[list[Json]]]

    def _nodes(self, selector: Json) -> list[str]:
        return [name for name, node in self.view.nodes.items() if name in self.view.guests and selects(selector, node)]

    async def by_layer2(self, service: Json, address: str) -> bool:
        """Any selected node may win the Service's lease, so each of them must be on the address's network."""
        if self.settings.get("enable-l2-announcements") != "true":
            return False
        nodes = [
            name
            for policy in await self.items("/apis/cilium.io/v2alpha1/ciliuml2announcementpolicies")
            if policy["spec"].get("loadBalancerIPs") and selects(policy["spec"].get("serviceSelector", {}), service)
            for name in self._nodes(policy["spec"].get("nodeSelector", {}))
        ]
        return bool(nodes) and all(self.view.guests[name].is_on_link(address) for name in nodes)

    async def _password_fits(self, session: Json) -> bool:
        if "authSecretRef" not in session:
            return True
        secrets = await self.items(f"/api/v1/namespaces/{self.settings['bgp-secrets-namespace']}/secrets")
        return any(
            secret["metadata"]["name"] == session["authSecretRef"]
            and base64.b64decode(dig(secret, "data.password", "")).decode() == ROUTER_PASSWORD
            for secret in secrets
        )

    async def _advertises(self, session: Json, service: Json, family: str) -> bool:
        """Without `advertisements` a family sends nothing, and without a `selector` no Service is meant."""
        selectors = [
            own["advertisements"]
            for own in session.get("families", [])
            if (own["afi"], own["safi"]) == (family, "unicast") and "advertisements" in own
        ]
        return any(
            item["advertisementType"] == "Service"
            and "LoadBalancerIP" in item["service"]["addresses"]
            and "selector" in item
            and selects(item["selector"], service)
            for group in await self.items(f"{V2}/ciliumbgpadvertisements")
            if any(selects(selector, group) for selector in selectors)
            for item in group["spec"]["advertisements"]
        )

    async def by_bgp(self, service: Json, address: str) -> bool:
        if self.settings.get("enable-bgp-control-plane") != "true":
            return False
        version = ipaddress.ip_address(address).version
        sessions = {item["metadata"]["name"]: item["spec"] for item in await self.items(f"{V2}/ciliumbgppeerconfigs")}
        for config in await self.items(f"{V2}/ciliumbgpclusterconfigs"):
            guests = [self.view.guests[name] for name in self._nodes(config["spec"].get("nodeSelector", {}))]
            for peer in (peer for instance in config["spec"]["bgpInstances"] for peer in instance.get("peers", [])):
                router, session = (
                    ipaddress.ip_address(peer["peerAddress"]),
                    sessions.get(dig(peer, "peerConfigRef.name"), {}),
                )
                near = session.get("ebgpMultihop", 1) > 1 or any(guest.is_on_link(str(router)) for guest in guests)
                answers = router.packed[-1] == 1 and router.version == version and peer.get("peerASN") == ROUTER_ASN
                if (
                    near
                    and answers
                    and await self._password_fits(session)
                    and await self._advertises(session, service, f"ipv{version}")
                ):
                    return True
        return False
