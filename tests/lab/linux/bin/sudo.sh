#!/bin/bash
# The sandbox has one real user, who is root in a user namespace of their own.
if ! grep -qs "^$USER ALL=(ALL) NOPASSWD:ALL" /etc/sudoers.d/*; then
    echo "sudo: a password is required" >&2
    exit 1
fi
while [[ $1 == -* ]]; do
    if [ "$1" = -u ]; then shift; fi
    shift
done
exec unshare --map-root-user env -i HOME=/root USER=root PATH=/opt/lab/bin:/usr/local/sbin:/usr/sbin:/usr/bin "$@"
