#!/usr/bin/env bash
# Creates the Slipway appliance on this Proxmox host. If anything fails, it removes what it made.
set -euo pipefail

usage() {
    cat <<'END'
Usage: install-on-proxmox.sh [OPTIONS] IMAGE

IMAGE is the .tar.zst for a container, or the .qcow2 for a VM.

  --vmid N             the next free one by default
  --storage ID         for its disk; local-lvm
  --bridge NAME        vmbr0
  --vlan N             none
  --address IP/PREFIX  with --gateway IP; DHCP by default
  --ssh-keys FILE      public keys that may log in to the VM, as debian
  --connect NAME       make Slipway's roles, user, storage and token, and hand it this site
  --proxmox HOST:PORT  where the appliance reaches Proxmox; this host's address by default
  --ha                 put it under Proxmox HA; its storage must be shared
  --dry-run            print the commands, and change nothing
END
}

die() {
    echo "install-on-proxmox.sh: $*" >&2
    exit 1
}

vmid='' storage=local-lvm bridge=vmbr0 vlan='' address=dhcp gateway='' ssh_keys='' connect='' proxmox='' ha='' dry_run='' image=''
while [ $# -gt 0 ]; do
    case $1 in
    --vmid | --storage | --bridge | --vlan | --address | --gateway | --ssh-keys | --connect | --proxmox)
        [[ ${2:-} =~ ^[A-Za-z0-9./_:-]+$ ]] || die "$1 needs a value without spaces or commas."
        name=${1#--}
        printf -v "${name/-/_}" %s "$2"
        shift
        ;;
    --ha) ha=yes ;;
    --dry-run) dry_run=yes ;;
    -h | --help) usage && exit ;;
    -*) die "There is no option $1. See --help." ;;
    *) image=$(readlink -f "$1") ;;
    esac
    shift
done
[[ -f $image && $image == *.@(tar.zst|qcow2) ]] || die "Name the .tar.zst or the .qcow2. See --help."
[[ $address == dhcp || ($address == */* && $gateway) ]] || die "--address takes a prefix, as in 192.0.2.5/24, and needs --gateway."
command -v pvesh >/dev/null || die "Run this as root on a Proxmox VE host."
if [ -e "${image%/*}/SHA256SUMS" ]; then
    (cd "${image%/*}" && grep -F " ${image##*/}" SHA256SUMS | sha256sum --check --quiet) || die "The image does not match SHA256SUMS. Copy it again."
fi
if [ "$ha" ] && ! grep -Eq '"shared": ?1' <<<"$(pvesh get "/storage/$storage" --output-format json)"; then
    die "HA cannot start the appliance on another host from the local storage $storage. Name a shared one with --storage."
fi
vmid=$(pvesh get /cluster/nextid ${vmid:+--vmid "$vmid"}) || die "That VMID is taken. Choose another."
network=ip=$address${gateway:+,gw=$gateway}

run() {
    echo "+ $*" >&2
    [ "$dry_run" ] || "$@"
}

# add UNDOING COMMAND...: runs the command, and remembers how to undo it.
undoings=()
add() {
    run "${@:2}"
    undoings=("$1" "${undoings[@]}")
}

undo() {
    [ $? != 0 ] || return 0
    echo "That failed, so all that was made is removed." >&2
    # shellcheck disable=SC2086
    for undoing in "${undoings[@]}"; do run $undoing || true; done
}
trap undo EXIT
trap 'exit 1' INT TERM HUP

create_container() {
    # systemd's sandboxes, Slipway's own among them, need nesting.
    add "pct destroy $vmid --purge 1" pct create "$vmid" "$image" --hostname slipway --ostype debian --unprivileged 1 --features nesting=1 \
        --cores 1 --memory 512 --swap 0 --rootfs "$storage:8" --onboot 1 --net0 "name=eth0,bridge=$bridge${vlan:+,tag=$vlan},$network"
    add "pct stop $vmid" pct start "$vmid"
}

create_vm() {
    add "qm destroy $vmid --purge 1" qm create "$vmid" --name slipway --ostype l26 --cpu x86-64-v2-AES --cores 1 --memory 1024 --onboot 1 \
        --agent 1 --serial0 socket --scsihw virtio-scsi-single --scsi0 "$storage:0,import-from=$image,discard=on" --boot order=scsi0 \
        --ide2 "$storage:cloudinit" --ciupgrade 0 --ipconfig0 "$network" --net0 "virtio,bridge=$bridge${vlan:+,tag=$vlan}" ${ssh_keys:+--sshkeys "$ssh_keys"}
    run qm disk resize "$vmid" scsi0 8G
    add "qm stop $vmid" qm start "$vmid"
}

# Runs slipway in the appliance, with this standard input.
inside() {
    if [[ $image == *.tar.zst ]]; then
        pct exec "$vmid" -- slipway "$@"
    else
        # qm reports the outcome as JSON, and exits with 0 whatever it was.
        qm guest exec "$vmid" --pass-stdin 1 --timeout 120 -- slipway "$@" |
            perl -MJSON::PP -0777 -ne '$r = decode_json $_; print $r->{"out-data"}; warn $r->{"err-data"} if $r->{"err-data"}; exit($r->{exitcode} // 1)'
    fi
}

await_appliance() {
    for _ in $(seq 150); do
        if inside welcome </dev/null 2>/dev/null | grep -v //localhost | grep 'is at' >/dev/null; then return; fi
        sleep 2
    done
    die "The appliance has no address after five minutes. Check the bridge, the VLAN and DHCP."
}

# role NAME PRIVILEGES
role() {
    if pvesh get "/access/roles/$1" &>/dev/null; then
        run pveum role modify "$1" --append 1 --privs "$2"
    else
        add "pveum role delete $1" pveum role add "$1" --privs "$2"
    fi
}

connect_site() {
    local token=slipway-$vmid secret handshake fingerprint
    proxmox=${proxmox:-$(hostname -I | cut -d' ' -f1):8006}
    role Slipway Datastore.AllocateSpace,Datastore.Audit,Mapping.Audit,Pool.Allocate,Pool.Audit,SDN.Audit,SDN.Use,Sys.AccessNetwork,Sys.Audit,VM.Allocate,VM.Audit,VM.Clone,VM.Config.CDROM,VM.Config.CPU,VM.Config.Cloudinit,VM.Config.Disk,VM.Config.HWType,VM.Config.Memory,VM.Config.Network,VM.Config.Options,VM.Migrate,VM.PowerMgmt
    role SlipwayFiles Datastore.Allocate,Datastore.AllocateSpace,Datastore.AllocateTemplate,Datastore.Audit
    pvesh get /storage/slipway &>/dev/null || add "pvesm remove slipway" pvesm add dir slipway --path /var/lib/slipway-files --content iso,import
    pvesh get /access/users/slipway@pve &>/dev/null || add "pveum user delete slipway@pve" pveum user add slipway@pve
    run pveum acl modify / --users slipway@pve --roles Slipway
    run pveum acl modify /storage/slipway --users slipway@pve --roles SlipwayFiles
    secret=$(run pveum user token add slipway@pve "$token" --privsep 0 --output-format json | sed -E 's/.*"value": ?"([^"]+)".*/\1/')
    undoings=("pveum user token remove slipway@pve $token" "${undoings[@]}")
    handshake=$(openssl s_client -connect "$proxmox" </dev/null 2>/dev/null) || die "Proxmox does not answer at $proxmox. Name it with --proxmox."
    fingerprint=$(openssl x509 -noout -fingerprint -sha256 <<<"$handshake" | cut -d= -f2)
    # Through a pipe, so that the secret is in no argument and no file. As a pipeline it would fail when nothing reads it.
    run inside hand-over "$connect" --url "$proxmox" --fingerprint "$fingerprint" --token-id "slipway@pve!$token" < <(printf '%s\n' "$secret")
}

if [[ $image == *.tar.zst ]]; then create_container; else create_vm; fi
run await_appliance
[ -z "$connect" ] || connect_site
run inside welcome </dev/null
# Last, since from here on the HA manager would undo a stop.
if [[ $image == *.tar.zst ]]; then kind=ct; else kind=vm; fi
[ -z "$ha" ] || run ha-manager add "$kind:$vmid" --state started
