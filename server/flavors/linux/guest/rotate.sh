# shellcheck shell=bash
# Gives a node the keys of one phase of a rotation. `trust` has the authority that signs, and then any other.
# shellcheck source=kubeadm.sh
. ./kubeadm.sh
PKI=$KUBERNETES/pki
KUBELET_PKI=/var/lib/kubelet/pki

# The controller manager does not start with a signer's file that has two certificates.
sign_with() {
    edit "$KUBERNETES/manifests/kube-controller-manager.yaml" "s#(--cluster-signing-(cert|key)-file=$PKI/)ca(-signer)?\\.#\\1$1.#"
}

set_signer() {
    put "$PKI/ca-signer.key" 600 <in/signer.key
    put "$PKI/ca-signer.crt" <in/signer.crt
    if ! cmp -s in/signer.crt in/trust; then sign_with ca-signer; fi
    put "$PKI/ca.key" 600 <in/signer.key
}

# The kubelet renews it from then on. It insists that the current one is a link.
set_kubelet_certificate() {
    local name
    name=kubelet-client-$(date +%F-%H-%M-%S).pem
    put "$KUBELET_PKI/$name" 600 <in/kubelet.pem
    ln -sfn "$name" "$KUBELET_PKI/kubelet-client-current.pem"
    rm -f "$KUBELET_PKI/kubelet-server-current.pem"
    edit "$KUBERNETES/kubelet.conf" "s#(client-(certificate|key))-data: .*#\\1: $KUBELET_PKI/kubelet-client-current.pem#"
}

set_trust() {
    local config
    if [ -e in/signer.key ]; then set_signer; fi
    put "$PKI/ca.crt" <in/trust
    if [ -e in/kubelet.pem ]; then
        if [ -e in/signer.key ]; then kubeadm certs renew all; fi
        set_kubelet_certificate
    fi
    # After the renewal, which writes the signer alone into these.
    for config in "$KUBERNETES"/{{,super-}admin,kubelet,controller-manager,scheduler}.conf; do
        if [ -e "$config" ]; then edit "$config" "s#(certificate-authority-data: ).*#\\1$(base64 -w 0 in/trust)#"; fi
    done
    if cmp -s in/signer.crt in/trust; then
        sign_with ca
        rm "$PKI"/ca-signer.{crt,key}
    fi
    restart_containers 'kube-apiserver|kube-controller-manager|kube-scheduler|kube-vip'
    systemctl restart kubelet.service
    if [ -e in/signer.key ]; then eventually kube get --raw /readyz; fi
}

rewrite_keys in/new-key -f in/dropped-keys
if is_due trust; then
    set_trust
    mark_applied trust
fi
