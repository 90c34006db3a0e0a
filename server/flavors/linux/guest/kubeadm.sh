# shellcheck shell=bash
# What the scripts of Kubernetes nodes share.
# shellcheck source=common.sh
. ./common.sh
KUBERNETES=/etc/kubernetes

# `partial` after a join that did not end well.
membership() {
    if [ -e "$STATE/joining" ]; then
        echo partial
    elif [ -e "$KUBERNETES/kubelet.conf" ]; then
        echo joined
    else
        echo new
    fi
}

# Through this node's own API server, because the VIP may be moving.
kube() {
    kubectl --kubeconfig "$KUBERNETES/admin.conf" --server "https://$(<in/address):6443" --request-timeout=20s "$@"
}

# Tries for five minutes.
eventually() {
    local end=$((SECONDS + 300))
    until "$@" >attempt.log 2>&1; do
        [ "$SECONDS" -lt "$end" ] || die "Gave up on $*: $(tail -n 1 attempt.log)"
        sleep 2
    done
}

# edit FILE SED_SCRIPT
edit() {
    sed -E "$2" "$1" >edited
    cmp -s edited "$1" || put "$1" 600 <edited
}

is_older() {
    dpkg --compare-versions "$1" lt "$2"
}

# Each minor version has a repository of its own.
use_repository() {
    local minor=${1%.*} url
    url=$(<in/repository)/v$minor/deb/
    if ! grep -rqsF "${url%/}" /etc/apt/sources.list /etc/apt/sources.list.d; then
        fetch_key "$minor" "$url"
        put "/etc/apt/sources.list.d/kubernetes-$minor.list" <<<"deb [signed-by=/etc/apt/keyrings/kubernetes-$minor.asc] $url /"
    fi
    refresh_packages "$1"
}

# pin VERSION PACKAGE...: held, so that no other update moves them.
pin() {
    local packages=("${@:2}")
    use_repository "$1"
    apt_get install --no-install-recommends --allow-change-held-packages --allow-downgrades "${packages[@]/%/=$1-*}" cri-tools
    apt-mark hold "${packages[@]}"
}

# The kubelet starts them again.
restart_containers() {
    local containers container
    containers=$(crictl ps -q --name "^($1)\$")
    for container in $containers; do crictl stop "$container" >/dev/null; done
}

settle_control_plane() {
    local pod
    for pod in kube-vip-former kube-vip; do
        is_due "$pod" || continue
        if [ -s "in/$pod" ]; then put "$KUBERNETES/manifests/$pod.yaml" 600 <"in/$pod"; else rm -f "$KUBERNETES/manifests/$pod.yaml"; fi
        mark_applied "$pod"
    done
    if is_due takes-pods; then
        if [ -s in/takes-pods ]; then
            eventually kube label node "$(<in/hostname)" node.kubernetes.io/exclude-from-external-load-balancers-
        fi
        mark_applied takes-pods
    fi
}
