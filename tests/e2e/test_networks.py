"""BGP, dual stack, a pool's own network, a site behind a proxy, and patches from files."""

import ipaddress

import yaml
from harness import actions, address, checks, definition, effects, example_in, messages, until
from lab import pki
from lab.kube.addons.announcements import ROUTER_PASSWORD


def of_both_families(ipv4, subnet):
    return [ipv4, str(ipaddress.ip_address(subnet) + int(ipaddress.ip_address(ipv4)))]


def verified(demo, name, status=0):
    return checks(demo.json("verify", name, status=status))


def test_the_routed_example_is_built_verified_and_adopted(demo):
    spec = yaml.safe_load(example_in(demo.folder, "bgp-dual-stack.yaml").read_text())
    spec["pools"]["cp"]["count"], spec["pools"]["work"]["count"] = 1, 0
    spec |= {"timeouts": definition()["timeouts"], "verify": {"skip": ["dns"]}}
    spec["network"]["bgp"]["password"] = {"$secret": "bgp"}
    spec["pools"]["dmz"]["kernelArgs"] = ["quiet"]
    demo.cli("secret", "set", "bgp", stdin=ROUTER_PASSWORD)
    demo.lab("/world", {"segments": {f"{address(0, 2)}/24": "vmbr0.50"}})
    demo.admin("PUT", "/cluster/firewall/options", enable=1)
    assert "operator: {replicas: 1}" in messages(demo.plan(spec), "warning")
    spec["addons"] = {"cilium": {"values": {"operator": {"replicas": 1}}}}
    built = demo.apply(spec).stdout
    assert "by IPv4 and by IPv6" in built and f"The pod answered at {address(0, 1)}." in built
    demo.assert_settled(spec)

    seen = {
        name: [item["address"] for item in node["status"]["addresses"] if item["type"] == "InternalIP"]
        for name, node in demo.kube_nodes("routed").items()
    }
    assert seen == {
        "routed-cp-1": of_both_families(address(11), "fd00:40::"),
        "routed-dmz-1": of_both_families(address(11, 2), "fd00:50::"),
    }
    assert demo.vms()["routed-dmz-1"]["routes"] == {"0.0.0.0/0": address(1, 2), "::/0": "fd00:50::1"}
    service = {"type": "LoadBalancer", "ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80}]}
    manifest = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service}
    demo.kubectl("apply", "-f", "-", name="routed", stdin=yaml.safe_dump(manifest))
    path = "jsonpath={.spec.clusterIPs[1]} {.status.loadBalancer.ingress[1].ip}"
    until(lambda: "fd00:41::" in demo.kubectl("get", "service", "web", "-o", path, name="routed"), "an IPv6 address")
    assert demo.kubectl("get", "service", "web", "-o", path, name="routed").startswith("fd00:10:96::")

    # Its ranges are its own, of either family.
    other = definition(subnet=3, name="other")
    other["network"] |= {"ipv6": {"subnet": "fd00:41::/64"}, "loadBalancerRange": "fd00:41::100/120"}
    assert "is held by the cluster routed" in messages(demo.plan(other, status=1))

    # From BGP to layer 2, where the node in the DMZ must not answer.
    del spec["network"]["bgp"]
    spec["network"]["loadBalancerRange"] = f"{address(200)}-220"
    demo.apply(spec)
    assert demo.kubectl("get", "ciliumbgpclusterconfigs", "-o", "name", name="routed") == ""
    assert verified(demo, "routed")["loadBalancer"] == "passed"

    demo.cli("export", "routed", "--output=export")
    # As 0.1.0 wrote it.
    (demo.folder / "export/ledger.json").unlink()
    demo.cli("forget", "routed", "--confirm", "routed")
    demo.cli("adopt", "routed", "--site=lab", "--export=export", "--yes")
    adopted = yaml.safe_load(demo.cli("revision", "show", "routed").stdout)
    assert adopted["network"]["ipv6"]["podSubnet"] == "fd00:10:244::/56"
    assert adopted["pools"]["work"]["kernelArgs"] == ["quiet"]
    assert adopted["pools"]["work"]["network"] == spec["pools"]["dmz"]["network"] | {
        "bridge": "vmbr0",
        "dns": [address(1, 2)],
        "nodeRange": f"{address(11, 2)}-{address(19, 2)}",
    }
    demo.assert_settled(adopted)


def behind_a_proxy(demo, flavor, password):
    authority = pki.issue(None, "home").certificate.decode()
    (demo.folder / "home-ca.pem").write_bytes(b"\xef\xbb\xbf# Our own\r\n" + authority.replace("\n", "\r\n").encode())
    way_out = {"proxy": "http://proxy.example.com:3128", "mirror": "mirror.example.com", "authority": authority}
    demo.lab("/world", {"wayOut": way_out | {"login": f"pull:{password}"}})
    spec = definition(flavor=flavor)
    spec["os"] |= {
        "registryMirrors": {"*": ["https://mirror.example.com"]},
        "registryCredentials": {"mirror.example.com": {"username": "pull", "password": {"$secret": "mirror"}}},
        "trustedCertificates": ["@home-ca.pem"],
    }
    spec["network"] |= {
        "proxy": {"url": way_out["proxy"]},
        "searchDomains": ["lan.example.com"],
        "routes": [{"to": "198.51.100.0/24", "via": address(2)}],
        "ipv6": {"subnet": "fd00:1::/64", "gateway": "fe80::1"},
    }
    return spec, way_out


def assert_pulls_with_a_new_password(demo, spec, way_out, effect):
    node = demo.vms()["homelab-cp-1"]
    assert node["routes"] == {"0.0.0.0/0": address(1), "::/0": "fe80::1", "198.51.100.0/24": address(2)}
    assert node["searchDomains"] == ["lan.example.com"]
    assert of_both_families(address(11), "fd00:1::")[1] in str(demo.kube_nodes()["homelab-cp-1"]["status"])
    demo.assert_settled(spec)

    demo.cli("secret", "set", "mirror", stdin="second-password")
    plan = demo.plan(spec)
    assert effects(plan, "cp-1") == {"secrets": effect}
    log = demo.apply(spec).stdout
    demo.lab("/world", {"wayOut": way_out | {"login": "pull:second-password"}})
    demo.kubectl("run", "new", "--image=new")
    until(lambda: demo.get("pod", "new")["status"]["phase"] == "Running", "a pod with a new image")
    assert "second-password" not in log + str(plan) + demo.cli("audit", "list", "--json").stdout


def test_a_talos_node_with_a_sealed_disk_pulls_through_a_proxy_from_a_private_mirror(demo):
    password = "first \"pass' $word"
    spec, way_out = behind_a_proxy(demo, "talos", password)
    sealed = "machine:\n  systemDiskEncryption:\n    state: {provider: luks2, keys: [{slot: 0, tpm: {}}]}\n"
    (demo.folder / "sealed.yaml").write_text(f"{sealed}---\nmachine:\n  env:\n    TOKEN: {{$secret: token}}\n")
    spec["os"]["patches"] = ["@sealed.yaml"]
    spec["defaults"] |= {"tpm": True, "firmware": "uefi"}
    assert "There is no stored secret named mirror" in messages(demo.plan(spec, status=1))
    demo.cli("secret", "set", "mirror", stdin=password)
    demo.cli("secret", "set", "token", stdin="a-long-token")
    assert "uses the stored secret token in a Talos patch" in demo.plan(spec)["grants"]
    demo.apply(spec)
    environment = demo.vms()["homelab-cp-1"]["environment"]
    assert "kernel.kexec_load_disabled" in demo.vms()["homelab-cp-1"]["machineConfig"]
    assert environment["TOKEN"] == "a-long-token" and f"{address(0)}/24" in environment["no_proxy"].split(",")
    assert_pulls_with_a_new_password(demo, spec, way_out, "restart")

    # The revision holds the files, and an error never the secret.
    (demo.folder / "sealed.yaml").unlink()
    assert actions(demo.json("plan", "homelab")) == {}
    spec["os"]["patches"] = [sealed, "machine: {kubelet: {disableManifestsDirectory: {$secret: token}}}"]
    refusal = messages(demo.plan(spec, status=1))
    assert "[secret]" in refusal and "a-long" not in refusal


def test_a_kubeadm_node_pulls_through_a_proxy_from_a_private_mirror(demo):
    password = "first \"pass' $word"
    spec, way_out = behind_a_proxy(demo, "kubeadm", password)
    demo.cli("secret", "set", "mirror", stdin=password)
    demo.apply(spec)
    assert (
        way_out["proxy"]
        not in demo.guest_file("homelab-cp-1", "/etc/kubernetes/manifests/kube-apiserver.yaml").read_text()
    )
    assert demo.guest_file("homelab-cp-1", "/etc/containerd/config.toml").stat().st_mode & 0o077 == 0
    assert_pulls_with_a_new_password(demo, spec, way_out, "live")
