#!/bin/sh
# The real talosctl, which is spared what it has worked out for an earlier test's server. Nothing that reaches a node
# is remembered, and no failure. conftest.py lays out the folder.
folder=${0%/*}
case $* in
"gen secrets --output-file -")
    # Each bundle takes a second, for its RSA key. One test never gets the same one twice.
    number=1
    while ! mkdir "$folder/taken/$number" 2>/dev/null; do
        [ -d "$folder/taken/$number" ] || exit 1
        number=$((number + 1))
    done
    answer=$folder/secrets-$number
    ;;
"gen config "*" --with-secrets /dev/fd/3 "*" --output - "* | "validate --mode cloud --config /dev/fd/3"*)
    answer=$folder/$(echo "$*" | sha256sum - /dev/fd/3 | tr -dc 0-9a-f)
    ;;
"gen secrets --talos-version v1.6 --output-file -" | "version --client --short")
    answer=$folder/$*
    ;;
*)
    exec "$folder/real-talosctl" "$@"
    ;;
esac
if [ ! -e "$answer" ]; then
    "$folder/real-talosctl" "$@" >"$answer.$$" || exit
    mv "$answer.$$" "$answer"
fi
exec cat "$answer"
