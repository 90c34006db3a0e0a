# shellcheck shell=bash
# Makes a machine fit to be a Kubernetes node, and takes one that is to the versions that it was sent.
# shellcheck source=kubeadm.sh
. ./kubeadm.sh
kubelet=$(<in/kubelet-version)
joined=$(membership)

set_sysctl() {
    swapoff -a
    sed -i -E 's/^([^#]\S*\s+\S+\s+swap\s)/#\1/' /etc/fstab
    put /etc/sysctl.d/90-slipway.conf <in/sysctl
    sysctl -q -p /etc/sysctl.d/90-slipway.conf
}

# Each line has a registry and one of its mirrors. containerd reads these files at each pull.
set_mirrors() {
    local registry url
    if [ -e "$STATE/applied/mirrors" ]; then
        while read -r registry _; do rm -f "/etc/containerd/certs.d/$registry/hosts.toml"; done <"$STATE/applied/mirrors"
    fi
    while read -r registry url; do
        mkdir -p "/etc/containerd/certs.d/$registry"
        printf '[host."%s"]\ncapabilities = ["pull", "resolve"]\n' "$url" >>"/etc/containerd/certs.d/$registry/hosts.toml"
    done <in/mirrors
}

set_runtime() {
    local pause
    pause=$(kubeadm config images list --kubernetes-version "$(package_version kubeadm)" | grep /pause:)
    sed "s|@PAUSE@|$pause|" containerd.toml | cat - in/logins | put /etc/containerd/config.toml 600
    put /etc/crictl.yaml <<<"runtime-endpoint: $(<in/runtime)"
    systemctl enable --quiet containerd.service kubelet.service
    systemctl restart containerd.service
}

set_logins() {
    if [ -e "$STATE/applied/runtime" ] && ! is_unused logins; then set_runtime; fi
}

set_flags() {
    put /etc/default/kubelet <in/flags
    if [ "$joined" = joined ]; then systemctl restart kubelet.service; fi
}

server_version() {
    sed -n -E 's|^ *image: .*kube-apiserver:v([0-9.]+).*|\1|p' "$KUBERNETES/manifests/kube-apiserver.yaml"
}

upgrade_control_plane() {
    local target
    target=$(<in/server-version)
    # The marker stays when kubeadm is cut off with only the API server done.
    is_older "$(server_version)" "$target" || cmp -s in/server-version "$STATE/upgrading" || return 0
    cp in/server-version "$STATE/upgrading"
    pin "$target" kubeadm
    # The first node records the new version, and the others read it there.
    if kube -n kube-system get configmap kubeadm-config -o yaml | grep "kubernetesVersion: v$target\$" >/dev/null; then
        kubeadm upgrade node --config in/upgrade
    else
        kubeadm upgrade apply --config in/upgrade --yes "v$target"
    fi
    rm "$STATE/upgrading"
}

upgrade_kubelet() {
    is_older "$(package_version kubelet)" "$kubelet" || cmp -s in/kubelet-version "$STATE/upgrading-kubelet" || return 0
    cp in/kubelet-version "$STATE/upgrading-kubelet"
    if [ ! -e in/server-version ]; then
        pin "$kubelet" kubeadm
        kubeadm upgrade node
    fi
    pin "$kubelet" kubelet kubectl
    systemctl daemon-reload
    systemctl restart kubelet.service
    rm "$STATE/upgrading-kubelet"
}

reconfigure_control_plane() {
    [ "$(server_version)" = "$(<in/server-version)" ] ||
        die "The API server is at $(server_version), which is not what Slipway installed. Set kubernetes.version to that first."
    # Made aside, because kubeadm keeps a certificate that exists. The API server reloads it by itself.
    mkdir pki
    cp "$KUBERNETES"/pki/ca.{crt,key} pki
    sed -E "s|^certificatesDir: .*|certificatesDir: $PWD/pki|" in/init.yaml >aside.yaml
    kubeadm init phase certs apiserver --config aside.yaml
    put "$KUBERNETES/pki/apiserver.key" 600 <pki/apiserver.key
    put "$KUBERNETES/pki/apiserver.crt" <pki/apiserver.crt
    eventually kubeadm init phase upload-config kubeadm --config in/init.yaml
    kubeadm init phase control-plane all --config in/init.yaml
    eventually kube get --raw /readyz
}

# Only once the node reaches the new one. A file that names the node's own API server stays so.
follow_endpoint() {
    local config
    eventually kubectl --kubeconfig "$KUBERNETES/kubelet.conf" --server "$(<in/endpoint)" --request-timeout=20s get --raw /readyz
    for config in "$KUBERNETES"/{{,super-}admin,kubelet,controller-manager,scheduler}.conf; do
        if [ -e "$config" ]; then edit "$config" "s#(server: )$(<in/former-endpoint)\$#\\1$(<in/endpoint)#"; fi
    done
    systemctl restart kubelet.service
}

if [ "$joined" != joined ] && { [ "$(package_version kubelet)" != "$kubelet" ] || [ ! -e "$STATE/applied/runtime" ]; }; then
    pin "$kubelet" kubeadm kubelet kubectl
fi
for part in sysctl mirrors logins runtime flags; do
    if is_due "$part"; then
        "set_$part"
        mark_applied "$part"
    fi
done
[ "$joined" = joined ] || exit 0
if [ -e in/server-version ]; then
    upgrade_control_plane
    if is_due cluster; then
        reconfigure_control_plane
        mark_applied cluster
    fi
    settle_control_plane
fi
if is_due endpoint; then
    follow_endpoint
    mark_applied endpoint
fi
upgrade_kubelet
