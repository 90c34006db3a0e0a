# shellcheck shell=bash
# shellcheck source=common.sh
. ./common.sh

case $1 in
update)
    if [ -e /etc/debian_version ]; then
        refresh_packages ""
        # With new packages, because each kernel is one. Nothing is removed, and held packages stay.
        apt_get upgrade --with-new-pkgs
    else
        proxied dnf -y upgrade
    fi
    ;;
restart-reason) # Prints nothing when no restart is needed.
    newest=$(find /boot -maxdepth 1 -name 'vmlinuz-*' ! -name '*rescue*' -printf '%f\n' | sort -V | tail -n 1)
    if [ -n "$newest" ] && [ "$newest" != "vmlinuz-$(uname -r)" ]; then
        echo "the kernel ${newest#vmlinuz-} is installed"
    elif [ -e /run/reboot-required ]; then
        echo "a package asks for it"
    fi
    ;;
remarks) # Those of the named services that do not run. Without its data disks, a machine is not up at all.
    require_mounts
    for service in "${@:2}"; do
        systemctl is-active --quiet "$service" || echo "$service does not run"
    done
    ;;
services)
    systemctl list-units --type=service --state=running,failed,activating --output=json
    ;;
log)
    journalctl --unit="$(<in/service).service" --lines="$2" --output=short-iso --no-pager --quiet
    ;;
network)
    ip -json -4 address
    ip -json -4 route show default
    device=$(ip -4 route show default | sed -n -E '1s/.* dev (\S+).*/\1/p')
    if [ -n "$device" ]; then
        ip -json -6 address show dev "$device"
        ip -json -6 route show default dev "$device"
    fi
    ;;
power-off)
    systemctl --no-block poweroff
    ;;
esac
