#!/bin/bash
# Stands in for each command that the lab models. The answer's first line is its status.
{
    read -r status || status=125
    if [ "$status" = 0 ]; then cat; else cat >&2; fi
    exit "$status"
} < <(printf '%s\0' "$PWD" "${0##*/}" "$@" | /usr/bin/curl -s --unix-socket /opt/lab/socket/lab --data-binary @- http://lab/)
