"""One look at a cluster's nodes and pods, which the kubelets and the add-ons' controllers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..common import Json, dig

if TYPE_CHECKING:
    from ..guest import Guest


def ready_condition(item: Json) -> Json:
    return next((condition for condition in dig(item, "status.conditions", []) if condition["type"] == "Ready"), {})


def is_ready(item: Json) -> bool:
    return ready_condition(item).get("status") == "True"


def runs_image(pod: Json, name: str) -> bool:
    return any(item["image"].rpartition("/")[2].split(":")[0] == name for item in pod["spec"]["containers"])


def is_job(pod: Json) -> bool:
    return any(owner["kind"] == "Job" for owner in dig(pod, "metadata.ownerReferences", []))


def is_ending(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def has_labels(item: Json, labels: Json) -> bool:
    return bool(labels.items() <= dig(item, "metadata.labels", {}).items())


@dataclass
class View:
    nodes: dict[str, Json]
    pods: list[Json]
    # Those that reach the API, by host name.
    guests: dict[str, "Guest"]

    @cached_property
    def serving(self) -> list[Json]:
        # Until a kubelet has reported its boot, the status of its pods is that of the boot before.
        hosts = {
            host
            for host, guest in self.guests.items()
            if dig(self.nodes.get(host), "status.nodeInfo.bootID") == guest.boot_id
        }
        return [pod for pod in self.pods if is_ready(pod) and pod["spec"].get("nodeName") in hosts and not is_job(pod)]

    def running(self, image: str) -> list[Json]:
        return [pod for pod in self.serving if runs_image(pod, image)]

    def guest_of(self, pod: Json) -> "Guest":
        return self.guests[pod["spec"]["nodeName"]]
