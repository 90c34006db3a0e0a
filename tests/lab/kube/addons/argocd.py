"""Argo CD: its first password, and what deleting an Application does. It clones no repository."""

import secrets

from ..view import View, is_ending
from .controller import Controller

FINALIZER = "resources-finalizer.argocd.argoproj.io"


class ArgoCd(Controller):
    has_password = False

    async def advance(self, view: View) -> None:
        names = [pod["metadata"]["name"] for pod in view.running("argocd")]
        if not self.has_password and any(name.startswith("argocd-server") for name in names):
            self.has_password = True
            secret = {
                "metadata": {"name": "argocd-initial-admin-secret"},
                "stringData": {"password": secrets.token_hex(8)},
            }
            await self.api.request("POST", "/api/v1/namespaces/argocd/secrets", secret)
        if any(name.startswith("argocd-application-controller") for name in names):
            for item in await self.items("/apis/argoproj.io/v1alpha1/applications"):
                if is_ending(item) and FINALIZER in item["metadata"].get("finalizers", []):
                    self.cluster.dc.referee.record(f"Argo CD deleted the workloads of {item['metadata']['name']}")
