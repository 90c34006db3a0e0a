# shellcheck shell=bash
# Slipway sends these scripts with each call, and runs one as root in a folder in memory.
# All data comes as files in `in/`, so that no text of a user's is ever read as shell.
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l LC_ALL=C.UTF-8
STATE=/var/lib/slipway
PROXY=/etc/default/slipway-proxy

die() {
    echo "$*" >&2
    exit 1
}

# Whether Slipway sent that input, and it differs from the one that last took effect.
is_due() {
    [ -e "in/$1" ] && ! cmp -s "in/$1" "$STATE/applied/$1"
}

mark_applied() {
    install -D -m 600 "in/$1" "$STATE/applied/$1"
}

# put FILE [MODE]: writes standard input there, all or nothing.
put() {
    mkdir -p "${1%/*}"
    (umask 077 && cat >"$1.slipway-new")
    chmod "${2:-644}" "$1.slipway-new"
    mv "$1.slipway-new" "$1"
}

# rewrite_keys ADDITIONS GREP_OPTIONS...: takes the lines that match out of the admin's authorized_keys.
rewrite_keys() {
    local file
    file=$(getent passwd "$(<in/user)" | cut -d: -f6)/.ssh/authorized_keys
    # As that user, so that a link in their folder leads nowhere that they could not write themselves.
    runuser -u "$(<in/user)" -- cat "$file" >present
    # shellcheck disable=SC2016
    { grep -vF "${@:2}" present || true; } | cat - "$1" |
        runuser -u "$(<in/user)" -- sh -c 'umask 077 && cat >"$1.new" && sync "$1.new" && mv "$1.new" "$1"' sh "$file"
}

# Whether that input is empty and always was, so that there is nothing to set or to take back.
is_unused() {
    [ ! -s "in/$1" ] && [ ! -s "$STATE/applied/$1" ]
}

# Only for what downloads. kubeadm would copy the variables into the control plane's pods.
proxied() {
    local variables=()
    if [ -e "$PROXY" ]; then mapfile -t variables <"$PROXY"; fi
    env "${variables[@]}" "$@"
}

apt_get() {
    # Unattended upgrades often hold the lock after a boot.
    proxied apt-get -q -y -o DPkg::Lock::Timeout=1800 -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# Its own limit for a call is 2 seconds, which a busy node misses.
crictl() {
    command crictl --timeout=2m "$@"
}

package_version() {
    dpkg-query -W -f '${Version}' "$1" 2>/dev/null | cut -d- -f1 || true
}

# Prints `MINOR URL` for each repository of Kubernetes that Slipway added.
own_repositories() {
    sed -n -E 's|^deb \[signed-by=/etc/apt/keyrings/kubernetes-([0-9.]+)\.asc\] (\S+) /$|\1 \2|p' \
        /etc/apt/sources.list.d/kubernetes-*.list 2>/dev/null || true
}

# fetch_key MINOR URL
fetch_key() {
    proxied curl -fsSL --retry 3 -o release.key "${2}Release.key" || die "Cannot fetch ${2}Release.key."
    put "/etc/apt/keyrings/kubernetes-$1.asc" <release.key
}

# The lock of the package lists has no timeout of its own.
fetch_lists() {
    for _ in {1..60}; do
        apt_get -o APT::Update::Error-Mode=any update >refresh.log 2>&1 && return
        grep -q 'Could not get lock' refresh.log || break
        sleep 5
    done
    return 1
}

# refresh_packages KUBERNETES_VERSION: empty for the installed one. Any repository that fails makes all of apt fail,
# so those of other minor versions go. The key of the one that stays expires, and is renewed at the same address.
refresh_packages() {
    local version=${1:-$(package_version kubeadm)} minor url kept=()
    own_repositories >repositories
    while read -r minor url; do
        if [ "$minor" = "${version%.*}" ]; then
            kept=("$minor" "$url")
        else
            rm -f "/etc/apt/sources.list.d/kubernetes-$minor.list" "/etc/apt/keyrings/kubernetes-$minor.asc"
        fi
    done <repositories
    if ! fetch_lists && ! { [ ${#kept[@]} != 0 ] && grep -qi sign refresh.log && fetch_key "${kept[@]}" && fetch_lists; }; then
        cat refresh.log
        die "The package lists cannot be fetched: $(grep -m1 '^E:' refresh.log)"
    fi
    # Finishes what a power cut interrupted. While another apt runs, that one does.
    dpkg --force-confdef --force-confold --configure -a 2>/dev/null || true
}

require_mounts() {
    local name
    [ -e "$STATE/applied/mounts" ] || return 0
    while read -r _ name; do
        mountpoint -q "/var/mnt/$name" ||
            die "the data disk $name is not mounted. Check that the VM has it, and run \`sudo mount /var/mnt/$name\` there"
    done <"$STATE/applied/mounts"
}
