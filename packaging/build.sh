#!/usr/bin/env bash
# build.sh BUILD_FOLDER [deb|lxc|vm]: packs a finished build into dist/. The images need root.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=debian-root.sh
. "$here/debian-root.sh"
build=$1 wanted=${2:-all} source=$here/.. dist=$here/../dist
version=${SLIPWAY_PACKAGE_VERSION:-$("$build/slipway" version | cut -d' ' -f2)}
stem=slipway_${version}_$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
umask 022
mkdir -p "$dist"

third_party_notices() {
    local tool file unpacked
    (cd "$source/web" && npm ls --omit=dev --all --parseable) | tail -n +2 | while read -r file; do
        printf '\n==== %s ====\n' "${file##*node_modules/}"
        cat "$file"/LICENSE*
    done
    for tool in talosctl helm; do
        unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$(dirname "$(readlink -f "$LAB_TOOLS/pinned/$tool")")"/../conda-meta/*"$tool"*.json 2>/dev/null) || continue
        [ ! -d "$unpacked/info/licenses" ] || (cd "$unpacked/info/licenses" && find . -type f -iregex '.*/\(licen[cs]e\|notice\|copying\)[^/]*' -print0 | sort -z | xargs -0 tail -v -n +1)
    done
}

make_deb() {
    local staged=$work/package/staged maintainer
    maintainer=${SLIPWAY_MAINTAINER:-$(git -c safe.directory='*' -C "$source" log -1 --format='%an <%ae>')}
    meson install -C "$build" --quiet --no-rebuild --destdir "$staged"
    install -D -t "$staged/usr/libexec/slipway" "$LAB_TOOLS"/pinned/{talosctl,helm}
    install -D -m 644 -t "$staged/usr/share/doc/slipway/manual" "$source"/docs/*.md
    install -D -m 644 -t "$staged/usr/share/doc/slipway/examples" "$source"/examples/*.yaml
    install -D -m 644 -t "$staged/usr/share/doc/slipway/examples/patches" "$source"/examples/patches/*
    third_party_notices >"$staged/usr/share/doc/slipway/third-party-notices"
    cp -r "$here/debian" "$work/package"
    cd "$work/package"
    sed -i "s|@MAINTAINER@|$maintainer|" debian/control
    printf 'slipway (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" "$version" "$maintainer" "$(date -R)" >debian/changelog
    dpkg-buildpackage --build=binary --no-sign --no-pre-clean >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
    mv "$work/$stem.deb" "$dist"
}

# make_appliance FOLDER PACKAGES
make_appliance() {
    cp "$dist/$stem.deb" "$work"
    # shellcheck disable=SC2016
    make_root "$1" "unattended-upgrades,less,nano,$2" \
        --customize-hook="copy-in $work/$stem.deb /tmp" \
        --customize-hook='chroot "$1" sh -c "apt-get -qq -y --no-install-recommends install /tmp/*.deb >/dev/null && rm /tmp/*.deb"'
    cp -r --no-preserve=mode,ownership "$here/appliance/." "$1"
    mkdir -p "$1/etc/issue.d"
    ln -s /run/slipway/welcome "$1/etc/issue.d/slipway.issue"
    chroot "$1" systemctl --quiet enable slipway.service slipway-console.path
    forget_identity "$1"
}

make_lxc() {
    # Proxmox writes a container's network for ifupdown.
    make_appliance "$work/lxc" ifupdown,dhcpcd-base
    # They need the host's kernel, and would leave systemd's state degraded.
    chroot "$work/lxc" systemctl --quiet mask sys-kernel-config.mount sys-kernel-debug.mount systemd-modules-load.service
    hide_point_release "$work/lxc"
    tar -C "$work/lxc" --numeric-owner --xattrs --exclude='./dev/*' -c . | zstd -q -f -T0 -12 -o "$dist/$stem.tar.zst"
}

make_vm() {
    make_appliance "$work/vm" "$BOOTABLE_PACKAGES,qemu-guest-agent"
    # For a VM without a cloud-init drive. What cloud-init writes comes before it.
    printf '[Match]\nName=e*\n\n[Network]\nDHCP=yes\n' >"$work/vm/etc/systemd/network/99-dhcp.network"
    chroot "$work/vm" systemctl --quiet enable systemd-networkd.service
    make_disk "$work/vm" "$dist/$stem.qcow2" 4G -c -o compression_type=zstd
}

make_deb
[[ $wanted != @(lxc|all) ]] || make_lxc
[[ $wanted != @(vm|all) ]] || make_vm
install "$here/install-on-proxmox.sh" "$dist"
cd "$dist"
sha256sum install-on-proxmox.sh slipway_* >SHA256SUMS
du -m install-on-proxmox.sh slipway_* | awk '{ print "dist/" $2 ", " $1 " MiB" }'
