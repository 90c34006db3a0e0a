#!/usr/bin/env bash
# Runs the slow tests as root, in a network namespace from which nothing else can be reached.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
if [ "${1:-}" != --inside ]; then
    "$here/build-guest.sh" "$LAB_TOOLS/real-guest"
    exec unshare --net "$0" --inside "$@"
fi
ip link set lo up
ip tuntap add lab0 mode tap
ip address add 10.213.0.1/24 dev lab0
ip link set lab0 up
exec /usr/bin/python3 -m pytest -q -rP --tb=short --durations=5 "$here" "${@:2}"
