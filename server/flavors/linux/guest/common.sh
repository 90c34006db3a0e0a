# shellcheck shell=bash
# Slipway sends these scripts with each call, and runs one as root in a folder in memory.
# All data comes as files in `in/`, so that no text of a user's is ever read as shell.
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l LC_ALL=C.UTF-8
STATE=/var/lib/slipway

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

apt_get() {
    # Unattended upgrades often hold the lock after a boot.
    apt-get -q -y -o DPkg::Lock::Timeout=1800 -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# The lock of the package lists has no timeout of its own.
refresh_packages() {
    local try
    for try in {1..60}; do
        apt_get -o APT::Update::Error-Mode=any update >refresh.log 2>&1 && break
        if [ "$try" = 60 ] || ! grep -q 'Could not get lock' refresh.log; then
            cat refresh.log
            die "The package lists cannot be fetched: $(grep -m1 '^E:' refresh.log)"
        fi
        sleep 5
    done
    # Finishes what a power cut interrupted. While another apt runs, that one does.
    dpkg --force-confdef --force-confold --configure -a 2>/dev/null || true
}
