"""The objects that Talos makes at bootstrap. It never updates them by itself."""

from ..common import Json
from .config import MachineConfig

TOLERATED = ("node-role.kubernetes.io/control-plane", "node.cloudprovider.kubernetes.io/uninitialized")


def _workload(kind: str, name: str, image: str, pod: Json, **more: object) -> Json:
    labels = {"k8s-app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": image}], **pod}}
    spec = {"selector": {"matchLabels": labels}, "template": template, **more}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "kube-system"}, "spec": spec}


def bootstrap_manifests(config: MachineConfig) -> dict[str, Json]:
    """By the path that each is posted to."""
    tolerations = [{"key": key, "operator": "Exists"} for key in TOLERATED]
    objects = [_workload("Deployment", "coredns", "coredns", {"tolerations": tolerations}, replicas=2)]
    if not config.get("cluster.proxy.disabled"):
        everywhere = {"hostNetwork": True, "tolerations": [{"operator": "Exists"}]}
        objects.append(_workload("DaemonSet", "kube-proxy", config.get("cluster.proxy.image"), everywhere))
    return {f"/apis/apps/v1/namespaces/kube-system/{item['kind'].lower()}s": item for item in objects}
