#!/bin/sh
# The real talosctl, which is spared what it has worked out before from the same input. No command that contacts a node
# is remembered, and no failure. conftest.py lays out the folder.
folder=${0%/*}
answers=$folder/answers
# Each worker has subnets of its own, which mean nothing to talosctl. Answers are kept with those replaced by marks.
marked() { sed -f "$folder/subnets-to-marks.sed" "$@"; }
case $* in
"gen secrets --output-file -")
    # Each bundle takes a second, for its RSA key. One test never gets the same one twice.
    number=1
    while ! mkdir "$folder/taken/$number" 2>/dev/null; do
        [ -d "$folder/taken/$number" ] || exit 1
        number=$((number + 1))
    done
    answer=$answers/secrets-$number
    # Workers that ask at once all get the first one's.
    [ -e "$answer" ] || { exec 9>"$answer.lock" && flock 9; }
    ;;
"gen config "*" --with-secrets /dev/fd/3 "*" --output - --with-docs=false --with-examples=false")
    answer=$answers/config-$(echo "$*" | marked - /dev/fd/3 | sha256sum | tr -dc 0-9a-f)
    ;;
"validate --mode cloud --config /dev/fd/"*)
    # No other argument is a part of the answer's name.
    [ $# = 5 ] || [ "$# $6" = "6 --strict" ] || exec "$folder/real-talosctl" "$@"
    # The first NIC's MAC and the port of the lab's mirror are drawn at random, and one is as valid as another.
    config=$(marked -e 's|127\.0\.0\.1:[0-9]\{5\}/factory/|MIRROR/|' \
        -e '0,/hardwareAddr:/ s/\(hardwareAddr: "\?02\)\(:[0-9a-f]\{2\}\)\{5\}/\1:RANDOM/' "$5") || exit
    valid=$answers/valid-$(printf %s "$config" | sha256sum | tr -dc 0-9a-f)
    answer=$valid${6:-}
    # What has passed with --strict passes without it.
    [ ! -e "$valid--strict" ] || answer=$valid--strict
    ;;
"gen secrets --talos-version v1.6 --output-file -" | "version --client --short")
    answer=$answers/$*
    ;;
*)
    exec "$folder/real-talosctl" "$@"
    ;;
esac
if [ ! -e "$answer" ]; then
    "$folder/real-talosctl" "$@" >"$answer.$$" || exit
    marked -i "$answer.$$" && mv "$answer.$$" "$answer"
fi
exec sed -f "$folder/marks-to-subnets.sed" "$answer"
