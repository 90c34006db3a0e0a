#!/usr/bin/env bash
# run.sh BUILD_FOLDER [SECONDS [PARSER...]]: what it finds lands among the parser's inputs, which the unit tests run.
set -euo pipefail
inputs=$(dirname "$(readlink -f "$0")")/inputs build=$1 seconds=${2:-60} status=0
shift $(($# > 1 ? 2 : 1))
[ $# -gt 0 ] || set -- "$inputs"/*
for parser in "${@##*/}"; do
    mkdir -p "$build/corpus/$parser"
    if PARSER=$parser "$build/tests/fuzz/fuzz" -max_total_time="$seconds" -timeout=20 -artifact_prefix="$inputs/$parser/" \
        "$build/corpus/$parser" "$inputs/$parser" 2>"$build/$parser.log"; then
        echo "$parser: $(tail -n 1 "$build/$parser.log")"
    else
        grep -v '^#[0-9]*\s*\(NEW\|REDUCE\|pulse\)\|NEW_FUNC' "$build/$parser.log" | tail -n 40
        status=1
    fi
done
exit $status
