#!/bin/bash
# runuser -u NAME -- COMMAND
grep -q "^$2:" /etc/passwd || exit 1
exec "${@:4}"
