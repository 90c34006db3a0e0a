#!/usr/bin/env bash
# build-guest.sh FOLDER: a Debian 13 cloud image, and signed package mirrors with what Slipway installs on it.
# Kubernetes's packages are made from the lab's real programs. There is no crictl among them.
set -euo pipefail
# shellcheck source=../../packaging/debian-root.sh
. "$(dirname "$0")/../../packaging/debian-root.sh"
out=$1 root=$1/root version=1.34.3
[ ! -e "$out/debian.qcow2" ] || exit 0
rm -rf "$out"
mkdir -p "$out"/{mirror/debian/pool,mirror/debian-security,"mirror/v${version%.*}/deb"}
export GNUPGHOME=$out/gnupg
install -d -m 700 "$GNUPGHOME"
trap 'gpgconf --kill all' EXIT
gpg --quiet --batch --passphrase '' --quick-generate-key lab ed25519 sign never

# sign FOLDER [APT-FTPARCHIVE OPTIONS]
sign() {
    apt-ftparchive "${@:2}" release "$1" | gpg --clearsign >"$out/InRelease"
    mv "$out/InRelease" "$1"
}

# package NAME: from $out/NAME.
package() {
    mkdir -p "$out/$1/DEBIAN"
    printf 'Package: %s\nVersion: %s-1.1\nArchitecture: amd64\nMaintainer: lab\nDescription: %s\n' "$1" "$version" "$1" >"$out/$1/DEBIAN/control"
    dpkg-deb -Znone --root-owner-group --build "$out/$1" "$out/mirror/v${version%.*}/deb" >/dev/null
    rm -r "${out:?}/$1"
}

# shellcheck disable=SC2016
make_root "$root" "$BOOTABLE_PACKAGES" \
    --customize-hook='chroot "$1" apt-get -qq -y --download-only --no-install-recommends install qemu-guest-agent containerd curl conntrack htop lxc uidmap apparmor zstd' \
    --customize-hook="sync-out /var/cache/apt/archives $out/mirror/debian/pool"
forget_identity "$root"
# cloud-init's sources trust Debian's keyring alone.
gpg --export >>"$root/usr/share/keyrings/debian-archive-keyring.gpg"
gpg --armor --export >"$out/mirror/v${version%.*}/deb/Release.key"

for suite in debian/dists/trixie{,-updates,-backports} debian-security/dists/trixie-security; do
    mkdir -p "$out/mirror/$suite"/main/{binary-amd64,source}
    touch "$out/mirror/$suite"/main/{binary-amd64/Packages,source/Sources}
    if [ "$suite" = debian/dists/trixie ]; then (cd "$out/mirror/debian" && apt-ftparchive packages pool >dists/trixie/main/binary-amd64/Packages); fi
    sign "$out/mirror/$suite" -o "APT::FTPArchive::Release::Suite=${suite##*/}"
done

programs=$(dirname "$(readlink -f "$LAB_TOOLS/kubernetes-$version/kubeadm")")
install -D "$programs/kubeadm" "$out/kubeadm/usr/bin/kubeadm"
install -D "$programs/kubelet" "$out/kubelet/usr/bin/kubelet"
install -D "$LAB_TOOLS/bin/kubectl" "$out/kubectl/usr/bin/kubectl"
install -D -m 644 "$(dirname "$0")/kubelet.service" "$out/kubelet/usr/lib/systemd/system/kubelet.service"
for name in kubeadm kubelet kubectl cri-tools; do package "$name"; done
(cd "$out/mirror/v${version%.*}/deb" && apt-ftparchive packages . >Packages && sign .)

make_disk "$root" "$out/debian.qcow2" 3G
rm -r "$root"
