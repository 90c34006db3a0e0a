#!/bin/sh
# Grows the root file system into a disk that has grown.
part=$(readlink -f "$(findmnt -no SOURCE /)")
number=$(cat "/sys/class/block/${part##*/}/partition") || exit 0
# It fails when there is nothing to do.
growpart "/dev/$(lsblk -no PKNAME "$part")" "$number" || true
exec /usr/lib/systemd/systemd-growfs /
