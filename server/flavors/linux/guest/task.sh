# shellcheck shell=bash
# Runs long work in a unit of its own, so that it outlives the connection and Slipway itself.
# shellcheck source=common.sh
. ./common.sh
id=$2
folder=$STATE/tasks/$id

case $1 in
poll) # ID OFFSET: prints `new`, `running` or `ended STATUS`, and then more of the log.
    state=new
    # In this order, because the status is written before the unit ends.
    if systemctl is-active --quiet "slipway-$id"; then state=running; fi
    if [ -e "$folder/status" ]; then state="ended $(<"$folder/status")"; fi
    echo "$state"
    if [ -e "$folder/log" ]; then dd if="$folder/log" iflag=skip_bytes skip="$3" bs=32K count=1 status=none; fi
    ;;
start) # ID SCRIPT [ARGUMENT]
    install -d -m 700 "$STATE" /run/slipway
    mkdir -p "$folder"
    find "$STATE/tasks" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} +
    work=$(mktemp -d /run/slipway/task.XXXXXX)
    cp -r . "$work"
    systemd-run --quiet --collect --unit="slipway-$id" --working-directory="$work" /bin/bash task.sh run "${@:2}"
    ;;
run)
    trap 'rm -rf "$PWD"' EXIT
    status=0
    # One at a time: a cancelled job may have left one running.
    HOME=/root flock --close /run/slipway/lock bash "$3.sh" "${@:4}" >>"$folder/log" 2>&1 </dev/null || status=$?
    # One that a shutdown ended is started again afterwards.
    if [ "$status" -lt 128 ]; then
        sync -f "$folder"
        put "$folder/status" <<<"$status"
    fi
    ;;
esac
