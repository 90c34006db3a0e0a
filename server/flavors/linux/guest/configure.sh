# shellcheck shell=bash
# Brings a machine in line with its definition. Each part acts only when its input has changed.
# shellcheck source=common.sh
. ./common.sh

end_first_boot() {
    local status=0
    [ -e in/machine-id ] && [ ! -e /etc/cloud/cloud-init.disabled ] || return 0
    echo "Waiting for cloud-init"
    cloud-init status --wait >/dev/null || status=$?
    # 2 is done, with warnings.
    if [ "$status" != 0 ] && [ "$status" != 2 ]; then
        cloud-init status --long || true
        die "cloud-init failed. Correct the cloudConfig, or see /var/log/cloud-init-output.log."
    fi
    # A template's clones would all have its own.
    cat in/machine-id >/etc/machine-id
    # cloud-init grows the file system at each boot, so something else must from now on.
    put /usr/local/sbin/slipway-grow 755 <grow.sh
    put /etc/systemd/system/slipway-grow.service <slipway-grow.service
    systemctl enable --quiet slipway-grow.service
    # Without its seed it would take the next boot for a new machine's, and reset the network and the host keys.
    touch /etc/cloud/cloud-init.disabled
}

# Removes the keys that Slipway added before, and no others.
set_keys() {
    cat "$STATE/applied/keys" in/keys >managed 2>/dev/null || true
    rewrite_keys in/keys -xf managed
}

set_facts() {
    put /etc/ansible/facts.d/slipway.fact <in/facts
}

set_network() {
    [ -e /etc/netplan/50-cloud-init.yaml ] ||
        die "Slipway changes the network only through netplan, which this system does not use. Replace the node."
    put /etc/netplan/50-cloud-init.yaml 600 <in/network
    netplan apply
}

set_ntp() {
    if is_unused ntp; then return; fi
    printf '[Time]\nNTP=%s\n' "$(xargs <in/ntp)" | put /etc/systemd/timesyncd.conf.d/slipway.conf
    systemctl try-restart systemd-timesyncd.service ||
        die "network.ntp needs systemd-timesyncd. Set this system's time servers in its cloudConfig instead."
}

# It reads its environment and the trusted certificates only as it starts. Containers keep running.
restart_containerd() {
    if systemctl is-active --quiet containerd; then systemctl restart containerd.service; fi
}

set_proxy() {
    if is_unused proxy; then return; fi
    put "$PROXY" <in/proxy
    put /etc/apt/apt.conf.d/90slipway-proxy <in/apt-proxy
    printf '[Service]\nEnvironmentFile=%s\n' "$PROXY" | put /etc/systemd/system/containerd.service.d/slipway.conf
    systemctl daemon-reload
    restart_containerd
}

# A file for each, since the tools index only the first certificate of a file.
set_authorities() {
    local folder=/usr/local/share/ca-certificates update=(update-ca-certificates --fresh)
    if is_unused authorities; then return; fi
    if [ ! -e /etc/debian_version ]; then folder=/etc/pki/ca-trust/source/anchors update=(update-ca-trust); fi
    mkdir -p "$folder"
    rm -f "$folder"/slipway-*.crt
    if [ -s in/authorities ]; then csplit -s -z -f "$folder/slipway-" -b %02d.crt in/authorities '/BEGIN CERT/' '{*}'; fi
    "${update[@]}"
    restart_containerd
}

kernel_headers() {
    local release
    release=$(uname -r)
    # The second brings them along with each later kernel.
    echo "linux-headers-$release"
    sed -E 's/^[0-9][^-]*-([0-9]+-)?/linux-headers-/' <<<"$release"
}

set_packages() {
    local packages
    mapfile -t packages < <(sed '/^kernel-headers$/d' in/packages && if grep -qx kernel-headers in/packages; then kernel_headers; fi)
    if [ -e /etc/debian_version ]; then
        refresh_packages ""
        apt_get install --no-install-recommends "${packages[@]}"
    else
        proxied dnf -q -y install "${packages[@]}"
    fi
    # It starts when its device appears, which was before it was installed.
    if [ -e /dev/virtio-ports/org.qemu.guest_agent.0 ]; then systemctl start qemu-guest-agent.service; fi
}

set_modules() {
    put /etc/modules-load.d/slipway.conf <in/modules
    xargs -r modprobe -a <in/modules
}

set_services() {
    xargs -r systemctl enable --quiet --now <in/services
}

set_masked() {
    xargs -r systemctl mask --quiet --now <in/masked
}

mount_disk() {
    local device=/dev/disk/by-serial/$1 point=/var/mnt/$2 status=0
    udevadm wait --timeout=60 "$device" || die "The data disk $2 has not appeared."
    blkid -p "$device" >/dev/null || status=$?
    # 2 is a disk that holds nothing. No other is ever formatted.
    if [ "$status" = 2 ]; then mkfs.ext4 -q "$device"; fi
    mkdir -p "$point"
    grep -q " $point " /etc/fstab || echo "$device $point auto defaults,discard,nofail,x-systemd.growfs 0 2" >>/etc/fstab
    systemctl daemon-reload
    mountpoint -q "$point" && return
    # So that nothing can fill the system disk while this one is away. Not every file system knows the flag.
    chattr +i "$point" || true
    mount "$point"
}

set_mounts() {
    local serial name
    # The names under by-id differ between Proxmox 8 and 9, and with a WWN.
    put /etc/udev/rules.d/65-slipway.rules <slipway.rules
    udevadm control --reload
    udevadm trigger --subsystem-match=block
    while read -r serial name; do mount_disk "$serial" "$name" </dev/null; done <in/mounts
}

# A boot does not wait for data disks, so that one can log in without them. The kubelet must, and is tried again.
set_kubelet_mounts() {
    { echo '[Service]' && sed 's|.* |ExecStartPre=systemctl start /var/mnt/|' in/kubelet_mounts; } |
        put /etc/systemd/system/kubelet.service.d/20-slipway-mounts.conf
    systemctl daemon-reload
}

end_first_boot
for part in keys facts network ntp proxy authorities packages modules services masked mounts kubelet_mounts; do
    if is_due "$part"; then
        "set_$part"
        mark_applied "$part"
    fi
done
require_mounts
if [ -e in/kubelet-version ]; then exec bash kubernetes.sh; fi
