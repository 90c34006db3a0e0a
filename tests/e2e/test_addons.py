import json

from harness import actions, address, definition, messages


def releases(demo):
    demo.kubectl("version")
    return {release["name"]: release["status"] for release in json.loads(helm(demo, "list", "-A", "-o", "json"))}


def helm(demo, *argv):
    return demo.run("helm", "--kubeconfig=homelab.kubeconfig", *argv).stdout


def test_addons_are_installed_changed_healed_and_removed(demo):
    spec = definition(addons={"argocd": {}, "cert-manager": None})
    spec["network"]["loadBalancerRange"] = f"{address(200)}-{address(220)}"
    demo.apply(spec)
    assert releases(demo) == dict.fromkeys(["argocd", "cert-manager", "cilium"], "deployed")
    assert demo.kubectl("-n", "argocd", "get", "statefulset", "-o", "jsonpath={.items[0].status.readyReplicas}") == "1"
    demo.assert_settled(spec)

    helm(
        demo,
        "install",
        "metrics-server",
        "metrics-server",
        "-n",
        "kube-system",
        "--repo",
        demo.details["mirrors"]["charts"],
    )
    assert "already has a helm release" in messages(demo.plan(spec | {"addons": {"metrics-server": {}}}, status=1))
    helm(demo, "uninstall", "metrics-server", "-n", "kube-system")

    # As a helm that was killed leaves it.
    demo.kubectl(
        "-n", "kube-system", "label", "secret", "sh.helm.release.v1.cilium.v1", "status=pending-install", "--overwrite"
    )
    spec["addons"] = {"argocd": {"values": {"token": "hunter2"}}, "metrics-server": {}}
    del spec["network"]["loadBalancerRange"]
    plan = demo.plan(spec)
    assert actions(plan) == {
        "addons.argocd": "update",
        "addons.cilium": "update",
        "addons.metrics-server": "create",
        "addons.cert-manager": "delete",
    }
    log = demo.apply(spec, "--allow-destroy").stdout
    assert "An interrupted helm run" in log and "hunter2" not in log + json.dumps(plan)
    assert releases(demo) == dict.fromkeys(["argocd", "cilium", "metrics-server"], "deployed")
    assert json.loads(helm(demo, "get", "values", "argocd", "-n", "argocd", "-o", "json")) == {
        "crds": {"keep": True},
        "token": "hunter2",
    }
    assert demo.kubectl("get", "ciliumloadbalancerippools", "-o", "name") == ""
    demo.assert_settled(spec)
