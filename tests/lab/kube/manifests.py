"""The objects that a cluster gets as it is founded."""

from ..common import Json

TOLERATED = ("node-role.kubernetes.io/control-plane", "node.cloudprovider.kubernetes.io/uninitialized")


def _workload(kind: str, name: str, image: str, pod: Json, **more: object) -> Json:
    labels = {"k8s-app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": image}], **pod}}
    spec = {"selector": {"matchLabels": labels}, "template": template, **more}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "kube-system"}, "spec": spec}


def bootstrap_manifests(proxy_image: str | None) -> dict[str, Json]:
    """By the path that each is posted to."""
    tolerations = [{"key": key, "operator": "Exists"} for key in TOLERATED]
    objects = [_workload("Deployment", "coredns", "coredns", {"tolerations": tolerations}, replicas=2)]
    if proxy_image:
        everywhere = {"hostNetwork": True, "tolerations": [{"operator": "Exists"}]}
        objects.append(_workload("DaemonSet", "kube-proxy", proxy_image, everywhere))
    return {f"/apis/apps/v1/namespaces/kube-system/{item['kind'].lower()}s": item for item in objects}
