"""Flux's kustomize-controller: its finalizer, and what deleting a Kustomization does. It clones no repository."""

from ..view import View, is_ending
from .controller import Controller

FINALIZER = "finalizers.fluxcd.io"
GROUP = "/apis/kustomize.toolkit.fluxcd.io/v1"


class Flux(Controller):
    async def advance(self, view: View) -> None:
        if not view.running("kustomize-controller"):
            return
        for item in await self.items(f"{GROUP}/kustomizations"):
            metadata, spec = item["metadata"], item["spec"]
            policy = spec.get("deletionPolicy", "MirrorPrune")
            finalizers = [] if is_ending(item) else [FINALIZER]
            if is_ending(item) and (spec["prune"] if policy == "MirrorPrune" else policy != "Orphan"):
                self.cluster.dc.referee.record(f"Flux deleted the workloads of {metadata['name']}")
            if metadata.get("finalizers", []) != finalizers:
                path = f"{GROUP}/namespaces/{metadata['namespace']}/kustomizations/{metadata['name']}"
                await self.api.request("PUT", path, item | {"metadata": metadata | {"finalizers": finalizers}})
