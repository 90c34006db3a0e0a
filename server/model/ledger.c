#include "slipway/model.h"

/* clang-format off */
static const Codec owned_codec = STRUCT_CODEC(Owned,
    MEMBER(Owned, pinned_vmid, "vmid"),
    MEMBER(Owned, tags, "tags"),
    MEMBER(Owned, labels, "labels"),
    MEMBER(Owned, taints, "taints"),
    MEMBER(Owned, protect, "protect"),
    MEMBER(Owned, start_order, "startOrder"),
    MEMBER(Owned, uefi, "uefi"),
    MEMBER(Owned, ha, "ha"),
    MEMBER(Owned, settings, "settings"),
    MEMBER(Owned, devices, "devices"),
    MEMBER(Owned, extensions, "extensions"),
    MEMBER(Owned, storage, "storage"),
    MEMBER(Owned, storage_by_host, "storageByHost"),
    MEMBER(Owned, data_disks, "dataDisks"),
    MEMBER_AS(Owned, mtus, "mtus", LIST_OF(&int_codec)));

const Codec node_record_codec = STRUCT_CODEC(NodeRecord,
    MEMBER(NodeRecord, name, "name", .required = true),
    MEMBER(NodeRecord, hostname, "hostname", .required = true),
    MEMBER(NodeRecord, pool, "pool", .required = true),
    MEMBER(NodeRecord, controlplane, "controlplane"),
    MEMBER(NodeRecord, uuid, "uuid", .required = true),
    MEMBER(NodeRecord, vmid, "vmid", .required = true),
    MEMBER_AS(NodeRecord, address, "address", &address_codec),
    MEMBER(NodeRecord, macs, "macs", .required = true),
    MEMBER(NodeRecord, host_key, "hostKey"),
    MEMBER(NodeRecord, seed_host, "seedHost"),
    MEMBER(NodeRecord, lost_host, "lostHost"),
    MEMBER(NodeRecord, home_host, "homeHost"),
    MEMBER(NodeRecord, parked_on, "parkedOn"),
    MEMBER(NodeRecord, successor, "successor"),
    MEMBER(NodeRecord, keeps_hostname, "keepsHostname"),
    MEMBER(NodeRecord, created, "created"),
    MEMBER(NodeRecord, joined, "joined"),
    MEMBER(NodeRecord, leaving, "leaving"),
    MEMBER(NodeRecord, firewalled, "firewalled"),
    MEMBER(NodeRecord, settings, "settings"),
    MEMBER_AS(NodeRecord, owned, "owned", &owned_codec),
    MEMBER(NodeRecord, adopted, "adopted"),
    MEMBER(NodeRecord, adopted_system_disk, "adopted.systemDisk"),
    MEMBER(NodeRecord, adopted_data_disks, "adopted.dataDisks"));

static const Codec release_codec = STRUCT_CODEC(AddonRelease,
    MEMBER(AddonRelease, path, "path", .required = true),
    MEMBER(AddonRelease, namespace, "namespace"));

const Codec installed_addon_codec = STRUCT_CODEC(InstalledAddon,
    MEMBER(InstalledAddon, summary, ""),
    MEMBER(InstalledAddon, version, "version"),
    MEMBER(InstalledAddon, disk, "disk"),
    MEMBER(InstalledAddon, managed_by, "managedBy"),
    MEMBER(InstalledAddon, is_default, "default"));

static const Codec objects_codec = STRUCT_CODEC(AppliedObjects,
    MEMBER(AppliedObjects, before, "before"),
    MEMBER(AppliedObjects, manifests, "manifests"));

const Codec addon_ledger_codec = STRUCT_CODEC(AddonLedger,
    MEMBER_AS(AddonLedger, releases, "releases", MAP_OF(&release_codec)),
    MEMBER_AS(AddonLedger, installed, "addons", MAP_OF(&installed_addon_codec)),
    MEMBER_AS(AddonLedger, objects, "manifests", MAP_OF(&objects_codec)));

const Codec system_upgrade_codec = STRUCT_CODEC(SystemUpgrade,
    MEMBER(SystemUpgrade, from, "os"),
    MEMBER(SystemUpgrade, to, "next"),
    MEMBER(SystemUpgrade, extensions, "extensions"));

static const Codec deletion_codec = STRUCT_CODEC(VmDeletion,
    MEMBER(VmDeletion, host, "host", .required = true),
    MEMBER(VmDeletion, volumes, "volumes"));

static const Codec renewal_codec = STRUCT_CODEC(StoreRenewal, MEMBER(StoreRenewal, lost, "lost"));
static const Codec issued_codec = STRUCT_CODEC(IssuedCredential, MEMBER(IssuedCredential, expires, ""));

static const Codec api_address_codec = STRUCT_CODEC(ApiAddress,
    MEMBER(ApiAddress, endpoint, "endpoint"),
    MEMBER_AS(ApiAddress, vip, "vip", &address_codec));

const Codec ledger_state_codec = STRUCT_CODEC(LedgerState,
    MEMBER(LedgerState, founder, "founder"),
    MEMBER(LedgerState, bootstrapped, "bootstrapped"),
    MEMBER(LedgerState, unverified, "unverified"),
    MEMBER(LedgerState, powered_off, "poweredOff"),
    MEMBER(LedgerState, dismantling, "dismantling"),
    MEMBER(LedgerState, restoring, "restoring"),
    MEMBER_AS(LedgerState, rotation, "rotation", &rotation_codec),
    MEMBER(LedgerState, endpoint, "endpoint"),
    MEMBER_AS(LedgerState, first_api, "firstApi", &api_address_codec),
    MEMBER_AS(LedgerState, former_api, "formerApi", &api_address_codec),
    MEMBER(LedgerState, past_endpoints, "pastEndpoints"),
    MEMBER(LedgerState, former_api_leaves, "formerApiLeaves"),
    MEMBER(LedgerState, flavor, "flavor"),
    MEMBER_AS(LedgerState, addons, "", &addon_ledger_codec),
    MEMBER(LedgerState, proxmox_pools, "proxmoxPools"),
    MEMBER_AS(LedgerState, snapshot_every, "snapshotEvery", &duration_codec),
    MEMBER(LedgerState, secret_versions, "secretVersions"),
    MEMBER(LedgerState, has_autopilot, "autopilot"),
    MEMBER(LedgerState, patched.os, "patched.os"),
    MEMBER(LedgerState, patched.kubelet, "patched.kubernetes"),
    MEMBER(LedgerState, snapshot_tried, "snapshotTried"),
    MEMBER_AS(LedgerState, issued, "issued", MAP_OF(&issued_codec)),
    MEMBER_AS(LedgerState, last_upgrades, "previous", MAP_OF(&system_upgrade_codec)),
    MEMBER(LedgerState, unconfirmed, "unconfirmed"),
    MEMBER_AS(LedgerState, restarts_due, "restartDue", &name_set_codec),
    MEMBER_AS(LedgerState, pools_to_grow, "poolsToGrow", &name_set_codec),
    MEMBER_AS(LedgerState, deleting, "deleting", MAP_OF(&deletion_codec)),
    MEMBER(LedgerState, abandoned, "abandoned"),
    MEMBER_AS(LedgerState, stores_to_renew, "storesToRenew", MAP_OF(&renewal_codec)));

const Codec exported_ledger_codec = STRUCT_CODEC(Ledger,
    MEMBER(Ledger, cluster, "cluster", .required = true),
    MEMBER_AS(Ledger, state, "state", &ledger_state_codec, .required = true),
    MEMBER_AS(Ledger, nodes, "nodes", LIST_OF(&node_record_codec), .required = true));
/* clang-format on */

static const char *setting_of(const NodeRecord *record, const char *path)
{
    return json_string_value(json_object_get(record->settings, path));
}

Versions record_versions(const NodeRecord *record)
{
    return (Versions){setting_of(record, SETTING_OS), setting_of(record, SETTING_CONTROL_PLANE),
                      setting_of(record, SETTING_KUBELET)};
}

const char *image_content_format(Arena *a, ImageContent content)
{
    return str_format(a, "%s%s%s", strings_join(a, content.extensions, ", "), content.kernel_args.count ? "; " : "",
                      strings_join(a, content.kernel_args, " "));
}

ImageContent image_content_parse(Arena *a, const char *text)
{
    text = str_or(text, "");
    size_t end = strcspn(text, ";");
    return (ImageContent){str_split(a, str_slice(a, text, end), ", "), str_split(a, text + end + !!text[end], " ")};
}

const char *record_extensions(const NodeRecord *record)
{
    return setting_of(record, SETTING_EXTENSIONS);
}

InstalledAddon installed_addon(Arena *a, const char *name, const json_t *summary)
{
    AUTO_ERROR error = {0};
    InstalledAddon addon = {.name = name};
    decode(a, &installed_addon_codec, summary, &addon, name, &error);
    return addon;
}

bool is_handed_over(const InstalledAddon *addon)
{
    return addon && str_eq(addon->managed_by, "argocd");
}

Ledger *ledger_new(Arena *a, const char *cluster, const char *site)
{
    Ledger *ledger = NEW(a, Ledger);
    *ledger = (Ledger){.cluster = cluster, .site = site};
    return ledger;
}

ApiAddress ledger_second_api(const Ledger *ledger)
{
    return ledger->state.former_api_leaves ? (ApiAddress){0} : ledger->state.former_api;
}

NodeRecord *ledger_find(const Ledger *ledger, const char *name)
{
    each(record, ledger->nodes)
        if (str_eq(record->name, name))
            return record;
    return NULL;
}

NodeRecord *ledger_find_uuid(const Ledger *ledger, const char *uuid)
{
    each(record, ledger->nodes)
        if (str_eq(record->uuid, uuid))
            return record;
    return NULL;
}

const Claim *claim_on(Claims claims, unsigned kind, Range range)
{
    each(claim, claims)
        if (claim->kind == kind && ranges_overlap(claim->range, range))
            return claim;
    return NULL;
}

const NodeRecord *ledger_find_known_as(const Ledger *ledger, const char *name)
{
    each(record, ledger->nodes)
        if (!ledger_find(ledger, name) && str_eq(record->hostname, name))
            return ledger_find(ledger, record->name);
    return ledger_find(ledger, name);
}
