"""With LAB_CHARTS, the first four tests install the real charts."""

import base64
import hashlib
import json
import os
import re
import urllib.request
from pathlib import Path

import pytest
import yaml
from harness import actions, address, balanced, checks, definition, messages, only_settings, until

ALL_PASSED = dict.fromkeys(["api", "etcd", "nodes", "addons", "dns", "network", "loadBalancer", "storage"], "passed")
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n-----END OPENSSH PRIVATE KEY-----\n"


def with_disks(spec):
    spec["pools"]["work"]["dataDisks"] = [{"size": "50GiB"}]
    return spec


def default_classes(demo):
    mark = "storageclass.kubernetes.io/is-default-class"
    return [
        item["metadata"]["name"]
        for item in demo.get("storageclasses")["items"]
        if item["metadata"]["annotations"][mark] == "true"
    ]


def assert_no_probe_is_left(demo):
    assert "slipway-verify" not in demo.kubectl("get", "namespaces,pv") and not any(
        "9999" in name for name in demo.volumes("images")
    )


def unknown_keys(given, known, path=""):
    """An empty mapping among a chart's defaults takes any key."""
    if not isinstance(given, dict) or not known:
        return []
    return [
        found
        for key in given
        for found in (unknown_keys(given[key], known[key], f"{path}{key}.") if key in known else [path + key])
    ]


def assert_real_charts_know_the_values(demo):
    for release in json.loads(demo.helm("list", "-A", "-o", "json")) if "LAB_CHARTS" in os.environ else ():
        given = json.loads(demo.helm("get", "values", release["name"], "-n", release["namespace"], "-o", "json"))
        known = yaml.safe_load(demo.helm("show", "values", Path(os.environ["LAB_CHARTS"], f"{release['chart']}.tgz")))
        assert given and unknown_keys(given, known) == [], release["chart"]


def assert_nowhere(demo, secrets, *texts):
    files = [*Path(demo.env["SLIPWAY_DATA"]).rglob("*"), demo.folder / "server.log"]
    places = [path.read_bytes() for path in files if path.is_file()]
    places += [
        text.encode()
        for text in (*texts, demo.cli("audit", "list", "--json").stdout, demo.cli("site", "list", "--json").stdout)
    ]
    assert [secret for secret in secrets for place in places if secret.encode() in place] == []


def test_one_apply_gives_a_cluster_with_a_cloud_controller_longhorn_and_argo_cd(demo, flavor):
    repository = "git@git.example.com:me/cluster.git"
    argocd = {
        "repository": repository,
        "path": "clusters/home",
        "revision": "main",
        "sshKey": "deploy-key",
        "knownHosts": "git.example.com ssh-ed25519 AAAA",
    }
    addons = {
        "cilium": {"ingress": True, "gatewayApi": True, "hubble": True},
        "proxmox-ccm": {},
        "longhorn": {},
        "argocd": argocd,
    }
    spec = with_disks(balanced(workers=2, addons=addons, flavor=flavor))
    assert "There is no stored secret named deploy-key" in messages(demo.plan(spec, status=1))
    demo.cli("secret", "set", "deploy-key", stdin=KEY)
    plan, log = demo.plan(spec), demo.apply(spec).stdout
    assert checks(demo.json("job", "show", 1)) == ALL_PASSED
    assert demo.releases() == dict.fromkeys(["argocd", "cilium", "longhorn", "proxmox-ccm"], "deployed")
    demo.assert_settled(spec)
    assert_real_charts_know_the_values(demo)
    assert_no_probe_is_left(demo)

    nodes, vms = demo.kube_nodes(), demo.vms()
    assert all(node["spec"]["providerID"] == f"proxmox://lab/{vms[name]['vmid']}" for name, node in nodes.items())
    assert default_classes(demo) == ["longhorn"] and demo.get("sc", "longhorn")["parameters"]["numberOfReplicas"] == "2"
    assert demo.get("gatewayclass", "cilium") and demo.get("-n", "kube-system", "deployment", "hubble-relay")
    source = demo.get("-n", "argocd", "application", "root")["spec"]["source"]
    assert source == {"repoURL": repository, "path": "clusters/home", "targetRevision": "main"}
    assert base64.b64decode(demo.get("-n", "argocd", "secret", "slipway-root")["data"]["sshPrivateKey"]).decode() == KEY
    token = yaml.safe_load(
        base64.b64decode(demo.get("-n", "kube-system", "secret", "proxmox-ccm")["data"]["config.yaml"])
    )["clusters"][0]
    assert (token["token_id"], token["insecure"]) == ("slipway-ccm@pve!kubernetes", False)

    outputs = demo.json("cluster", "show", "homelab")["outputs"]
    assert outputs["argocdUrl"].startswith(f"https://{address(20)}") and outputs["ingressAddress"] == address(200)
    password = demo.cli("output", "homelab", "argocdPassword").stdout.strip()
    assert (
        password
        == base64.b64decode(
            demo.get("-n", "argocd", "secret", "argocd-initial-admin-secret")["data"]["password"]
        ).decode()
    )
    assert demo.json("audit", "list")[0]["details"]["kind"] == "argocdPassword"
    assert_nowhere(
        demo, [KEY.split()[4], password, *demo.details["addonSecrets"]], log, json.dumps(plan), json.dumps(outputs)
    )
    assert "is used by homelab" in demo.cli("secret", "remove", "deploy-key", status=1).stderr

    destroyed = demo.json("destroy", "homelab", "--confirm", "homelab")["steps"]
    assert destroyed[0]["title"] == "Stop argocd" and all(
        step["started"] >= destroyed[0]["finished"] for step in destroyed[1:]
    )
    assert (
        "statefulsets/argocd-application-controller to stop" in demo.cli("job", "logs", 2).stdout
        or "deployments/argocd" in demo.cli("job", "logs", 2).stdout
    )
    demo.cli("secret", "remove", "deploy-key")


@pytest.mark.one_flavor("talos")
def test_one_apply_gives_piraeus_and_the_csi_driver_with_one_default_class(demo, flavor):
    spec = with_disks(balanced(workers=2, flavor=flavor, addons={"piraeus": {}, "proxmox-csi": {"storage": "ceph"}}))
    demo.lab("/world", {"clustered": False})
    unreleased = messages(demo.plan(spec | {"kubernetes": {"version": "1.34.33"}}, status=1))
    assert "proxmox-csi needs a Proxmox cluster" in unreleased and "1.34.33 has not been released" in unreleased
    demo.lab("/world", {"clustered": True})
    demo.set_privilege("SlipwayCSI", "VM.Config.Disk", granted=False)
    assert "slipway-csi@pve!kubernetes lacks VM.Config.Disk" in messages(demo.plan(spec, status=1))
    demo.set_privilege("SlipwayCSI", "VM.Config.Disk", granted=True)
    assert (
        "Slipway's own token"
        in demo.cli("site", "token", "lab", "proxmox-ccm", stdin=demo.details["siteSecret"], status=1).stderr
    )
    demo.cli("site", "token", "lab", "proxmox-ccm", "--remove")
    assert "never hands out its own" in messages(demo.plan(spec, status=1))
    demo.cli("site", "token", "lab", "proxmox-ccm", stdin=demo.details["addonSecrets"][0])

    demo.apply(spec)
    results = [check["result"] for check in demo.json("job", "show", 1)["checks"]]
    assert results == ["passed"] * 9 and default_classes(demo) == ["piraeus"]
    assert demo.releases() == dict.fromkeys(["cilium", "piraeus", "proxmox-ccm", "proxmox-csi"], "deployed")
    assert_real_charts_know_the_values(demo)
    demo.assert_settled(spec)
    assert_no_probe_is_left(demo)

    spec["addons"] = {"piraeus": {"replicas": 1}, "proxmox-csi": {"storage": "ceph", "default": True}}
    demo.apply(spec)
    assert default_classes(demo) == ["proxmox"] and "1" in demo.get("sc", "piraeus")["parameters"].values()
    del spec["addons"]["piraeus"]
    removal = next(change for change in demo.plan(spec)["changes"] if change["target"] == "addons.piraeus")
    assert (removal["action"], removal["destructive"]) == ("delete", False)


def test_addons_are_installed_changed_healed_handed_over_and_removed(demo):
    spec = definition(
        addons={"argocd": {"repository": "https://git.example.com/a.git", "password": "git"}, "cert-manager": None}
    )
    spec["network"]["loadBalancerRange"] = f"{address(200)}-{address(220)}"
    demo.cli("secret", "set", "git", stdin="hunter2\n")
    demo.apply(spec)
    assert demo.releases() == dict.fromkeys(["argocd", "cert-manager", "cilium"], "deployed")
    assert demo.get("-n", "argocd", "secret", "slipway-root")["data"]["password"] == "aHVudGVyMg=="
    demo.helm(
        "install", "metrics-server", "metrics-server", "-n", "kube-system", "--repo", demo.details["mirrors"]["charts"]
    )
    assert "already has a helm release" in messages(demo.plan(spec | {"addons": {"metrics-server": {}}}, status=1))
    demo.helm("uninstall", "metrics-server", "-n", "kube-system")

    # As a helm that was killed leaves it.
    demo.kubectl(
        "-n", "kube-system", "label", "secret", "sh.helm.release.v1.cilium.v1", "status=pending-install", "--overwrite"
    )
    # As Helm 3 applies a release. The revision inherits Slipway's labels, and its run is still under way.
    again = ["--reuse-values", "--server-side=false", "--repo", demo.details["mirrors"]["charts"]]
    demo.helm("upgrade", "argocd", "argo-cd", "-n", "argocd", "--version=10.1.1", *again)
    theirs = ["-n", "argocd", "label", "secret", "sh.helm.release.v1.argocd.v2", "--overwrite"]
    demo.kubectl(*theirs, "status=pending-upgrade")
    demo.cli("secret", "set", "git", stdin="hunter3")
    spec["addons"] |= {"metrics-server": {}, "cert-manager": {"managedBy": "argocd"}}
    del spec["network"]["loadBalancerRange"]
    assert actions(demo.plan(spec)) == {
        "cluster": "update",
        "addons.argocd": "update",
        "addons.cilium": "update",
        "addons.metrics-server": "create",
        "addons.cert-manager": "update",
    }
    job = demo.start(spec)
    demo.waits_for(job, "a helm run that Slipway did not start")
    demo.kubectl(*theirs, "status=deployed")
    assert checks(demo.json("job", "wait", job))["addons"] == "passed"
    assert "An interrupted helm run" in demo.cli("job", "logs", job).stdout
    demo.kubectl("-n", "argocd", "delete", "deployment", "argocd-repo-server")
    verdict = demo.cli("verify", "homelab", status=1)
    cluster = demo.json("cluster", "list")[0]
    assert [addon["name"] for addon in cluster["addons"] if addon["state"] == "missing"] == ["argocd"]
    assert "An add-on is not whole" in messages(cluster, "warning") and cluster["outputs"]["argocdUser"] == "admin"
    assert "deployments/argocd-repo-server of argocd has been deleted" in verdict.stdout + verdict.stderr
    demo.helm(*re.search(r"`helm (.*?)` makes it again", verdict.stdout + verdict.stderr)[1].split())
    assert demo.get("-n", "argocd", "deployment", "argocd-repo-server")
    assert demo.releases() == dict.fromkeys(["argocd", "cert-manager", "cilium", "metrics-server"], "deployed")
    assert_real_charts_know_the_values(demo)
    assert demo.get("-n", "argocd", "secret", "slipway-root")["data"]["password"] == "aHVudGVyMw=="
    assert demo.get("ciliumloadbalancerippools")["items"] == []

    demo.kubectl("apply", "-f", "-", stdin=demo.cli("addon", "application", "homelab", "cert-manager").stdout)
    demo.kubectl("-n", "cert-manager", "delete", "secrets", "-l", "owner=helm")
    spec["addons"]["cert-manager"]["values"] = {"replicaCount": 2}
    assert only_settings(demo.plan(spec)) == ["addons.cert-manager.values"]

    demo.kubectl(
        "-n",
        "argocd",
        "patch",
        "application",
        "root",
        "--type=merge",
        "-p",
        '{"metadata":{"finalizers":["resources-finalizer.argocd.argoproj.io"]}}',
    )
    spec["addons"] = {}
    demo.apply(spec)
    assert list(demo.releases()) == ["cilium"] and demo.get("-n", "cert-manager", "deployment", "cert-manager")
    assert [item["metadata"]["name"] for item in demo.get("applications", "-A")["items"]] == ["cert-manager"]
    demo.assert_settled(spec)
    if "LAB_CHARTS" not in os.environ:
        assert_stand_ins_refuse_what_the_real_add_ons_would(demo)


def test_storage_and_the_cloud_controller_roll_through_a_running_cluster_and_removal_needs_consent(demo):
    spec = with_disks(definition(workers=2))
    demo.apply(spec)
    spec["addons"] = {"longhorn": {}, "proxmox-ccm": {}}
    plan = demo.plan(spec)
    assert actions(plan) == dict.fromkeys(["cluster", "work-1", "work-2"], "upgrade") | {
        "cp-1": "update",
        "addons.proxmox-ccm": "create",
        "addons.longhorn": "create",
    }
    fields = {
        field["path"]: field["to"]
        for change in plan["changes"]
        if change["target"] == "work-1"
        for field in change["fields"]
    }
    assert (
        "siderolabs/iscsi-tools" in fields["os.extensions"]
        and "--cloud-provider=external" in fields["addons"]
        and fields["dataDisks.mounted"] == ["data1"]
    )
    demo.apply(spec)
    assert all("providerID" in node["spec"] for node in demo.kube_nodes().values())
    demo.assert_settled(spec)
    assert "keeps its data on the disk data1" in messages(
        demo.plan(spec | {"addons": {"longhorn": {"disk": "system"}}}, status=1)
    )

    demo.claim("photos")
    del spec["addons"]["longhorn"]
    removal = next(change for change in demo.plan(spec)["changes"] if change["target"] == "addons.longhorn")
    assert removal["destructive"] and removal["fields"][0]["from"] == ["default/photos"]
    assert "--allow-destroy" in demo.apply(spec, status=1).stderr and "longhorn" in demo.releases()
    demo.apply(spec, "--allow-destroy")
    assert sorted(demo.releases()) == ["cilium", "proxmox-ccm"] and demo.get("storageclasses")["items"] == []
    demo.assert_settled(spec)


def test_own_charts_and_manifests_take_stored_secrets_and_come_in_order(demo):
    url = f"{demo.details['mirrors']['charts']}/gateway-api-1.4.1.yaml"
    with urllib.request.urlopen(url) as response:
        checksum = hashlib.sha256(response.read()).hexdigest()
    greeting = {"apiVersion": "example.com/v1", "kind": "Greeting", "metadata": {"name": "hi", "namespace": "apps"}}
    note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}, "data": {"text": "$disk ${x} $(id)"}}
    chart = {
        "repository": demo.details["registry"],
        "chart": "web",
        "version": "1.0.0",
        "namespace": "apps",
        "values": {"greeting": {"$secret": "word"}},
    }
    spec = definition(
        charts={"shop": chart},
        manifests={
            "extras": {"objects": [greeting, note], "after": ["shop"]},
            "kinds": {"url": url, "sha256": "0" * 64},
        },
    )
    demo.cli("secret", "set", "word", stdin="refuse-me-and-say-so")
    failed = demo.apply(spec, status=1)
    assert "[secret] is no greeting" in failed.stderr and f"has the checksum {checksum}" in failed.stderr
    assert_nowhere(demo, ["refuse-me"], failed.stdout, failed.stderr)

    demo.cli("secret", "set", "word", stdin="howdy")
    spec["manifests"]["kinds"]["sha256"] = checksum
    demo.apply(spec)
    assert demo.get("-n", "apps", "deployment", "shop")["spec"]["template"]["spec"]["containers"][0]["args"] == [
        "howdy"
    ]
    assert demo.get("configmap", "note")["data"] == note["data"] and demo.get("-n", "apps", "greeting", "hi")
    demo.assert_settled(spec)

    chart["version"] = "1.1.0"
    spec["manifests"] = {"extras": {"objects": [greeting]}}
    assert actions(demo.plan(spec)) == {
        "charts.shop": "upgrade",
        "manifests.extras": "update",
        "manifests.kinds": "delete",
    }
    demo.apply(spec, "--allow-destroy")
    assert "note" not in demo.kubectl("get", "configmaps") and demo.get(
        "crd", "gatewayclasses.gateway.networking.k8s.io"
    )
    demo.assert_settled(spec)


def assert_stand_ins_refuse_what_the_real_add_ons_would(demo):
    """On one Talos node with no add-on but Cilium, which this leaves broken."""
    repository = ["--repo", demo.details["mirrors"]["charts"]]
    demo.helm("install", "longhorn", "longhorn", "-n", "longhorn-system", "--create-namespace", *repository)
    until(
        lambda: "violates PodSecurity" in demo.kubectl("-n", "longhorn-system", "get", "events"),
        "the refusal of a privileged pod",
    )
    demo.kubectl("label", "namespace", "longhorn-system", "pod-security.kubernetes.io/enforce=privileged")
    demo.kubectl("-n", "longhorn-system", "rollout", "restart", "daemonset/longhorn-manager")
    until(lambda: "iscsiadm" in json.dumps(demo.get("-n", "longhorn-system", "pods")), "the lack of the extensions")

    site = {
        "url": demo.env["LAB_PVE_URL"],
        "token_id": "slipway-ccm@pve!kubernetes",
        "token_secret": demo.details["addonSecrets"][0],
        "region": "lab",
    }
    demo.create(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "ccm"},
            "stringData": {"config.yaml": json.dumps({"clusters": [site]})},
        }
    )
    demo.helm(
        "install",
        "ccm",
        "proxmox-cloud-controller-manager",
        "--set=fullnameOverride=ccm,existingConfigSecret=ccm",
        *repository,
    )
    until(lambda: "CERTIFICATE_VERIFY_FAILED" in json.dumps(demo.get("pods")), "distrust of Proxmox's certificate")
    argv = [
        "helm",
        f"--kubeconfig={demo.kubeconfig()}",
        "upgrade",
        "cilium",
        "cilium",
        "-n",
        "kube-system",
        "--reuse-values",
        *repository,
    ]
    assert "ensure CRDs are installed first" in demo.run(*argv, "--set=gatewayAPI.enabled=true", status=1).stderr

    files = demo.json("export", "homelab")["files"]
    config = list(yaml.safe_load_all(files["node-cp-1.yaml"]))
    config[0]["machine"]["features"]["kubePrism"] = {"enabled": False}
    (demo.folder / "talosconfig").write_text(files["talosconfig"])
    (demo.folder / "config.yaml").write_text(yaml.safe_dump_all(config))
    node = demo.nodes()["cp-1"]["address"]
    demo.run("talosctl", "--talosconfig=talosconfig", "-e", node, "-n", node, "apply-config", "-f", "config.yaml")
    demo.kubectl("-n", "kube-system", "delete", "pods", "-l", "k8s-app=cilium")
    until(lambda: "unable to contact" in json.dumps(demo.get("-n", "kube-system", "pods")), "Cilium to miss KubePrism")
