# shellcheck shell=bash
# A node's way into a cluster and out of it, and its upkeep.
# shellcheck source=kubeadm.sh
. ./kubeadm.sh
# shellcheck source=restore.sh
. ./restore.sh

# Its containers, its etcd, and the files that kubeadm and Slipway wrote, each by name. `kubeadm reset` would empty the
# folders, in which users keep static pods and the key that their Secrets are encrypted with.
erase_membership() {
    local folder
    folder=$(<in/etcd-folder)
    systemctl stop kubelet.service
    crictl rmp --all --force >/dev/null || true
    [ -z "$(crictl ps -q --name '^etcd$' --label io.kubernetes.pod.namespace=kube-system)" ] || die "etcd's container does not stop."
    # kubeadm wants the folder empty, and it may be a mount point.
    rm -rf "${folder:?}"/* /var/lib/kubelet/{pki,config.yaml}
    rm -f "$KUBERNETES"/manifests/{etcd,kube-{apiserver,controller-manager,scheduler,vip{,-former}}}.yaml \
        "$KUBERNETES"/{{,super-}admin,{,bootstrap-}kubelet,controller-manager,scheduler}.conf "$KUBERNETES"/pki/sa.{key,pub} \
        "$KUBERNETES"/pki/{ca,apiserver{,-etcd-client,-kubelet-client},front-proxy-{ca,client}}.{crt,key} \
        "$KUBERNETES"/pki/etcd/{ca,server,peer,healthcheck-client}.{crt,key}
}

# Ends well, and so ends the script, when the node has joined already.
begin_joining() {
    local file
    case $(membership) in
    joined) exit 0 ;;
    partial)
        echo "Undoing an earlier try"
        kubeadm reset --force --skip-phases=cleanup-node
        erase_membership
        ;;
    esac
    touch "$STATE/joining"
    rm -f "$STATE"/applied/{kube-vip{,-former},takes-pods,cluster,trust}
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
    if [ -s in/kube-vip ]; then
        sed -E 's|(path: "?/etc/kubernetes/)admin.conf|\1super-admin.conf|' in/kube-vip | put "$KUBERNETES/manifests/kube-vip.yaml" 600
    fi
    kubeadm init --config in/init.yaml --skip-token-print "$@"
    end_joining
}

# kubeadm gives up when the API server is late with one answer, as while the VIP moves. It has changed nothing by then.
join_cluster() {
    for _ in 1 2 3 4; do
        kubeadm join --config in/join.yaml 2>&1 | tee join.log && return
        grep -q 'unable to fetch the kubeadm-config ConfigMap' join.log || return
    done
    return 1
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
    join_cluster
    end_joining
    ;;
room) # In bytes, where a snapshot is received.
    df --block-size=1 --output=avail /var/lib | tail -n 1
    ;;
receive-snapshot)
    install -d -m 700 "$STATE"
    put "$SNAPSHOT" 600
    ;;
rehearse)
    trap forget_snapshot EXIT
    unpack_snapshot
    ;;
recover)
    trap forget_snapshot EXIT
    [ "$(membership)" != joined ] || die "The node still has its old etcd. Restore again."
    begin_joining
    unpack_snapshot
    folder=$(<in/etcd-folder)
    rm -rf "$folder/member"
    mv "$folder/restoring/member" "$folder"
    rmdir "$folder/restoring"
    found "--ignore-preflight-errors=DirAvailable-${folder//\//-}"
    ;;
wipe)
    # It does not ask etcd to drop the member, which needs a quorum.
    erase_membership
    rm -f "$STATE/joining"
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
