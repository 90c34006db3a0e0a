# shellcheck shell=bash
# Installs what ./dev needs: Debian packages on the system, and other programs under $LAB_TOOLS.

export LAB_TOOLS=${SLIPWAY_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/slipway/tools}
export PATH=$LAB_TOOLS/bin:$PATH
TALOS_VERSION=1.12.6
HELM_VERSION=4.2.0
RUFF_VERSION=0.16.9
SEAWEEDFS_VERSION=4.18
ACTIONLINT_VERSION=1.7.12
KUBERNETES_VERSIONS=(1.33.4 1.34.3)
ARCH=$(dpkg --print-architecture)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    local package missing=()
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# download URL CHECKSUM_URL FILE. The checksum file holds one sum, or a line for the URL's last part.
download() {
    local sums sum
    sums=$(curl -fsSL "$2")
    sum=$(awk -v name="${1##*/}" 'NF == 1 || $2 == name || $2 == "*" name { print $1 }' <<<"$sums")
    curl -fsSL -o "$3.part" "$1"
    echo "$sum  $3.part" | sha256sum --check --quiet
    chmod +x "$3.part"
    mv "$3.part" "$3"
}

# from_release PROGRAM VERSION FILE
from_release() {
    local url
    case $1 in
    talosctl)
        url=https://github.com/siderolabs/talos/releases/download/v$2
        download "$url/talosctl-linux-$ARCH" "$url/sha256sum.txt" "$3"
        ;;
    weed)
        # Its makers publish only an MD5 sum.
        url=https://github.com/seaweedfs/seaweedfs/releases/download/$2/linux_$ARCH.tar.gz
        curl -fsSL -o "$3.tar.gz" "$url"
        echo "$(curl -fsSL "$url.md5")  $3.tar.gz" | md5sum --check --quiet
        tar -xzf "$3.tar.gz" -C "${3%/*}" weed
        rm "$3.tar.gz"
        ;;
    actionlint)
        url=https://github.com/rhysd/actionlint/releases/download/v$2/actionlint_$2
        download "${url}_linux_$ARCH.tar.gz" "${url}_checksums.txt" "$3.tar.gz"
        tar -xzf "$3.tar.gz" -C "${3%/*}" actionlint
        rm "$3.tar.gz"
        ;;
    helm | ruff)
        url=https://github.com/astral-sh/ruff/releases/download/$2/ruff-$(uname -m)-unknown-linux-gnu.tar.gz
        [ "$1" = ruff ] || url=https://get.helm.sh/helm-v$2-linux-$ARCH.tar.gz
        download "$url" "$url.sha256" "$3.tar.gz"
        tar -xzf "$3.tar.gz" -C "${3%/*}" --strip-components=1 --wildcards "*/$1"
        rm "$3.tar.gz"
        ;;
    *)
        url=https://dl.k8s.io/release/v$2/bin/linux/$ARCH/$1
        download "$url" "$url.sha256" "$3"
        ;;
    esac
}

# provide PROGRAM CONDA_PACKAGE VERSION [FOLDER]: from PATH, else micromamba, else its makers' release.
provide() {
    local folder=${4:-$LAB_TOOLS/bin} prefix=$LAB_TOOLS/conda/$2-$3 found
    [ ! -x "$folder/$1" ] || return 0
    mkdir -p "$folder"
    found=$(command -v "$1" || true)
    # A program with a folder of its own is needed in exactly that version.
    if [ -n "$found" ] && { [ -z "${4:-}" ] || { "$found" --version || "$found" version; } 2>/dev/null | grep -qF "v$3"; }; then
        ln -sf "$found" "$folder/$1"
        return 0
    fi
    echo "Installing $1 $3" >&2
    if command -v micromamba >/dev/null; then
        [ -x "$prefix/bin/$1" ] || micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$2=$3" >&2
        ln -sf "$prefix/bin/$1" "$folder/$1"
    else
        from_release "$1" "$3" "$folder/$1"
    fi
}

# unpack PACKAGE FILE: puts one of its files into $LAB_TOOLS/bin. Installing it would start a system service.
unpack() {
    local folder
    [ ! -e "$LAB_TOOLS/bin/${2##*/}" ] || return 0
    folder=$(mktemp -d)
    mkdir -p "$LAB_TOOLS/bin"
    (cd "$folder" && { apt-get download -qq "$1" 2>/dev/null || { as_root apt-get update -qq && apt-get download -qq "$1"; }; } && dpkg-deb -x ./*.deb .) >&2
    cp "$folder/$2" "$LAB_TOOLS/bin"
    rm -r "$folder"
}

install_build_tools() {
    apt_install gcc libc6-dev meson ninja-build pkg-config python3 ca-certificates curl libcivetweb-dev libcurl4-openssl-dev \
        libjansson-dev libsqlite3-dev libssl-dev libyaml-dev libarchive-dev libargon2-dev libssh2-1-dev zlib1g-dev
    command -v npm >/dev/null || apt_install nodejs npm
}

install_web_packages() {
    if [ ! "$ROOT/web/node_modules/.package-lock.json" -nt "$ROOT/web/package-lock.json" ]; then
        (cd "$ROOT/web" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
    fi
}

install_runtime_tools() {
    provide talosctl talosctl "$TALOS_VERSION"
    provide helm kubernetes-helm "$HELM_VERSION"
}

install_lab_tools() {
    local version program
    apt_install curl ca-certificates python3-aiohttp python3-grpcio python3-cryptography python3-yaml libarchive-tools util-linux \
        python3-jsonschema bubblewrap openssh-client libwrap0
    install_runtime_tools
    provide kubectl kubernetes-client "${KUBERNETES_VERSIONS[-1]}"
    command -v etcd >/dev/null || unpack etcd-server usr/bin/etcd
    command -v etcdctl >/dev/null || unpack etcd-client usr/bin/etcdctl
    unpack openssh-server usr/sbin/sshd
    unpack cloud-init usr/lib/python3/dist-packages/cloudinit/config/schemas/schema-cloud-config-v1.json
    for version in "${KUBERNETES_VERSIONS[@]}"; do
        for program in kube-apiserver kube-controller-manager kube-scheduler kubeadm; do
            provide "$program" kubernetes-server "$version" "$LAB_TOOLS/kubernetes-$version"
        done
    done
}

install_test_tools() {
    install_lab_tools
    apt_install libcmocka-dev clang-format clang-tidy shellcheck mypy python3-typeshed python3-pytest python3-pytest-xdist \
        ansible-core chromium-headless-shell fonts-dejavu-core fonts-inter git libfaketime jq zsh fish lld
    provide actionlint actionlint "$ACTIONLINT_VERSION"
    provide weed seaweedfs "$SEAWEEDFS_VERSION"
    provide ruff ruff "$RUFF_VERSION"
}

install_bench_tools() {
    install_test_tools
    apt_install wrk ansible python3-proxmoxer python3-requests
}

install_image_tools() {
    apt_install mmdebstrap debian-archive-keyring apt-utils gpg gpg-agent fdisk e2fsprogs iproute2 qemu-system-x86 qemu-utils zstd
}

install_real_guest_tools() {
    local version program
    install_image_tools
    unpack docker-registry usr/bin/docker-registry
    for version in "${KUBERNETES_VERSIONS[@]}"; do
        for program in kubelet kube-proxy; do
            provide "$program" kubernetes-server "$version" "$LAB_TOOLS/kubernetes-$version"
        done
        provide kubectl kubernetes-client "$version" "$LAB_TOOLS/kubernetes-$version"
    done
}

install_package_tools() {
    apt_install debhelper build-essential lintian git
    provide talosctl talosctl "$TALOS_VERSION" "$LAB_TOOLS/pinned"
    provide helm kubernetes-helm "$HELM_VERSION" "$LAB_TOOLS/pinned"
}
