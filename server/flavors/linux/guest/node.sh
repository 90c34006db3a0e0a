# shellcheck shell=bash
# A node's way into a cluster and out of it, and its upkeep.
# shellcheck source=kubeadm.sh
. ./kubeadm.sh
SNAPSHOT=$STATE/restore.db

# Ends well, and so ends the script, when the node has joined already.
begin_joining() {
    local file
    case $(membership) in
    joined) exit 0 ;;
    partial)
        echo "Undoing an earlier try"
        kubeadm reset --force
        ;;
    esac
    touch "$STATE/joining"
    rm -f "$STATE"/applied/{kube-vip,takes-pods,cluster}
    if [ -d in/pki ]; then
        for file in $(cd in && find pki -type f); do put "$KUBERNETES/$file" 600 <"in/$file"; done
    fi
}

end_joining() {
    if [ -e in/server-version ]; then
        settle_control_plane
        if [ -e in/cluster ]; then mark_applied cluster; fi
    fi
    rm "$STATE/joining"
}

found() {
    # admin.conf has no rights until init ends, and init cannot end without the VIP.
    if [ -e in/kube-vip ]; then
        sed -E 's|(path: "?/etc/kubernetes/)admin.conf|\1super-admin.conf|' in/kube-vip | put "$KUBERNETES/manifests/kube-vip.yaml" 600
    fi
    kubeadm init --config in/init.yaml --skip-token-print "$@"
    end_joining
}

restore_etcd() {
    local image name peer
    name=$(<in/hostname)
    peer=https://$(<in/address):2380
    image=$(kubeadm config images list --config in/init.yaml | grep /etcd:)
    crictl pull "$image"
    rm -rf /var/lib/etcd
    # With a higher revision, so that no watcher takes old objects for news.
    ctr -n k8s.io run --rm --mount type=bind,src=/var/lib,dst=/host,options=rbind:rw "$image" "slipway-$RANDOM" \
        etcdutl snapshot restore "/host/${SNAPSHOT#/var/lib/}" --data-dir=/host/etcd --name="$name" \
        --initial-cluster="$name=$peer" --initial-advertise-peer-urls="$peer" --bump-revision=1000000000 --mark-compacted
}

case $1 in
membership)
    membership
    ;;
init)
    begin_joining
    found
    ;;
join)
    begin_joining
    kubeadm join --config in/join.yaml
    end_joining
    ;;
receive-snapshot)
    install -d -m 700 "$STATE"
    put "$SNAPSHOT" 600
    ;;
recover)
    trap 'rm -f "$SNAPSHOT"' EXIT
    [ "$(membership)" != joined ] || die "The node still has its old etcd. Restore again."
    begin_joining
    restore_etcd
    found --ignore-preflight-errors=DirAvailable--var-lib-etcd
    ;;
wipe)
    # Neither asks etcd to drop the member, which needs a quorum, nor touches the data disks.
    systemctl stop kubelet.service
    crictl rmp --all --force >/dev/null || true
    rm -rf /var/lib/etcd "${KUBERNETES:?}"/{manifests/*,pki,*.conf} /var/lib/kubelet/{pki,config.yaml} "$STATE/joining"
    systemctl --no-block poweroff
    ;;
restart-kubelet)
    systemctl restart kubelet.service
    ;;
fetch)
    version=$(<in/server-version)
    use_repository "$version"
    apt_get install --download-only --no-install-recommends --allow-change-held-packages {kubeadm,kubelet,kubectl}"=$version-*"
    for part in apiserver controller-manager scheduler; do
        image=$(sed -n -E 's|^ *image: (.*):v[0-9].*|\1|p' "$KUBERNETES/manifests/kube-$part.yaml"):v$version
        crictl pull "$image" || die "$(<in/hostname) cannot pull $image."
    done
    ;;
renew)
    kubeadm certs renew all
    restart_containers 'etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-vip'
    ;;
show) # One of the files that adoption reads, or nothing.
    if [ -e "$2" ]; then cat "$2"; fi
    ;;
esac
