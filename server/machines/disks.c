/* The table of VM settings' rows for disks. Ours are known by their serial, so that others' can sit in any slot. */
#include "settings.h"

typedef struct {
    const char *key, *size_path, *storage_path;
    int64_t size;
    const char *storage, *last_storage;
    bool grows_at_boot;
} WantedDisk;

void move_disk(Arena *a, Adjustment *change, const VmDisk *disk, const char *storage)
{
    pairs_set(a, &change->parameters, "disk", disk->slot);
    pairs_set(a, &change->parameters, "storage", storage);
    pairs_set(a, &change->parameters, "delete", "1");
    change->kind = ADJUST_MOVE_DISK;
    change->storage = storage;
    change->space = disk->size;
    change->field.why = "Proxmox copies the disk while the VM runs.";
}

/* What the definition last gave as the storage of a disk that was recorded on this one. */
static const char *last_storage(const Comparison *comparison, const char *recorded)
{
    const Owned *owned = &comparison->record->owned;
    return str_eq(recorded, owned->storage) ? str_or(pairs_get(owned->storage_by_host, comparison->vm->host), recorded)
                                            : recorded;
}

static void compare_disk(Comparison *comparison, const VmDisk *disk, WantedDisk wanted)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    /* A data disk is defined in whole GiB, which an adopted one need not be. */
    if (disk->size >= wanted.size + (str_eq(wanted.key, "disk") ? DISK_ROUNDING : GIB))
        problem_error(comparison->problems, node_key_path(a, node, wanted.key),
                      str_format(a, "Set it to %s or more, add `ignore: [%s]`, or replace the node.",
                                 size_format(a, disk->size), wanted.key),
                      "%s: %s is %s and cannot shrink to %s.", node->name, wanted.size_path, size_format(a, disk->size),
                      size_format(a, wanted.size));
    if (strings_have(comparison->vm->stale_sizes, disk->slot))
        problem_warning(comparison->problems, node_key_path(a, node, wanted.key),
                        str_format(a, "Run `qm rescan --vmid %d` on %s. The node sees the space once it is restarted.",
                                   comparison->vm->vmid, comparison->vm->host),
                        "%s: %s was grown to %s on its storage, and Proxmox still shows the old size.", node->name,
                        disk->volume, size_format(a, disk->size));
    if (disk->size < wanted.size) {
        Adjustment *change = adjust(comparison, wanted.size_path, size_format(a, disk->size),
                                    size_format(a, wanted.size), "disk", disk->slot);
        pairs_set(a, &change->parameters, "size", str_format(a, "%lldM", wanted.size / MIB));
        change->kind = ADJUST_RESIZE;
        change->storage = disk->storage;
        change->space = wanted.size - disk->size;
        if (wanted.grows_at_boot)
            needs_restart(comparison, change, "The file system grows into the new space when the node starts.");
    }
    /* Like a host: a disk that someone moved stays, and only a changed key moves it. */
    if (!str_eq(wanted.last_storage, wanted.storage) && !str_eq(disk->storage, wanted.storage))
        move_disk(a, adjust(comparison, wanted.storage_path, disk->storage, wanted.storage, "disk", disk->slot), disk,
                  wanted.storage);
}

/* A disk that 0.1.0 made has no WWN, and an adopted one may have neither that nor our serial. */
static void compare_disk_name(Comparison *comparison, const VmDisk *disk, const DataDisk *wanted)
{
    Arena *a = comparison->arena;
    const char *key = wanted->by_wwn ? "wwn" : "serial", *actual = wanted->by_wwn ? disk->wwn : disk->serial,
               *name = wanted->by_wwn ? str_format(a, "0x%s", disk_wwn(a, wanted->name))
                                      : data_disk_serial(a, wanted->name);
    if ((!wanted->by_wwn && !wanted->mount) || str_eq(str_lower(a, actual), name))
        return;
    if (by_key(comparison->record->adopted_data_disks, wanted->name)) {
        problem_error(
            comparison->problems, node_key_path(a, comparison->node, "dataDisks"),
            "Add another data disk for that, or replace the node.",
            "%s came with the data disk %s, which its own configuration may use. Slipway does not mount it or "
            "give it to an add-on.",
            comparison->node->name, wanted->name);
        return;
    }
    Pairs drive = properties_parse(a, pairs_get(comparison->vm->config, disk->slot), "file");
    pairs_set(a, &drive, key, name);
    Adjustment *change = adjust(comparison, str_format(a, "dataDisks.%s.%s", wanted->name, key), actual, name,
                                disk->slot, properties_format(a, drive, "file"));
    change->named_disk = wanted->name;
    /* Proxmox shows it as applied at once, so it is written only while the VM is off. */
    needs_restart(comparison, change, "The node finds the disk by this name, and sees it only after a start.");
    if (!comparison->record->joined && comparison->vm->running)
        change->field.effect = EFFECT_REPLACE;
}

static const char *data_disk_setting(Arena *a, const DataDisk *disk)
{
    return str_format(a, "%s:%lld%s,serial=%s,wwn=0x%s", disk->storage, disk->size / GIB,
                      new_disk_options(a, disk->options), data_disk_serial(a, disk->name), disk_wwn(a, disk->name));
}

static void compare_data_disk(Comparison *comparison, VmDisks disks, const DataDisk *wanted)
{
    Arena *a = comparison->arena;
    const char *path = str_format(a, "dataDisks.%s", wanted->name), *slot;
    const char *recorded = pairs_get(comparison->record->owned.data_disks, wanted->name);
    const VmDisk *disk = find_disk(a, disks, comparison->record, wanted->name);
    if (disk) {
        compare_disk(comparison, disk,
                     (WantedDisk){"dataDisks", str_format(a, "%s.size", path), str_format(a, "%s.storage", path),
                                  wanted->size, wanted->storage,
                                  wanted->own_storage ? recorded : last_storage(comparison, recorded),
                                  wanted->mount || wanted->by_wwn});
        compare_disk_name(comparison, disk, wanted);
    } else if ((slot = free_slot(comparison, "scsi", 1, 29))) {
        Adjustment *change =
            adjust(comparison, path, NULL, str_format(a, "%s on %s", size_format(a, wanted->size), wanted->storage),
                   slot, data_disk_setting(a, wanted));
        change->storage = wanted->storage;
        change->space = wanted->size;
        change->field.why = "A new, empty disk is plugged in while the VM runs.";
    }
}

void compare_system_disk(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    const VmDisk *system = find_disk(a, machine_disks(a, comparison->vm->config), comparison->record, NULL);
    const char *host = comparison->vm->host;
    if (node->storage_by_host.count && !node->host && host && !by_key(node->storage_by_host, host))
        problem_warning(comparison->problems, node_key_path(a, node, "storage"),
                        "Add that host to it, or set `host` to move the node.",
                        "%s is on %s, for which no storage is named. It stays as it is.", node->name, host);
    if (system)
        compare_disk(comparison, system,
                     (WantedDisk){"disk", "disk", "storage", node->disk, node->storage,
                                  last_storage(comparison, comparison->record->owned.storage), true});
}

void create_system_disk(Creation *creation)
{
    Arena *a = creation->arena;
    create_with(creation, SYSTEM_DISK,
                str_format(a, "%s:0,import-from=%s%s,wwn=0x%s", creation->node->storage, creation->image,
                           new_disk_options(a, creation->node->disk_options), disk_wwn(a, NULL)));
}

void create_data_disks(Creation *creation)
{
    Arena *a = creation->arena;
    for (size_t i = 0; i < creation->node->data_disks.count; i++)
        create_with(creation, str_format(a, "scsi%zu", i + 1),
                    data_disk_setting(a, &creation->node->data_disks.items[i]));
}

void compare_data_disks(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    const NodeRecord *record = comparison->record;
    VmDisks disks = machine_disks(a, comparison->vm->config);
    each(wanted, node->data_disks)
        compare_data_disk(comparison, disks, wanted);

    Strings known = pairs_keys(a, record->owned.data_disks);
    each(name, known) {
        const VmDisk *left = by_key(node->data_disks, *name) ? NULL : find_disk(a, disks, record, *name);
        if (left)
            problem_warning(
                comparison->problems, node_key_path(a, node, "dataDisks"),
                "List it again, or remove it in Proxmox once nothing uses it and its data can go.",
                "%s keeps the data disk %s (%s), which the definition no longer lists. Slipway will not delete it.",
                node->name, *name, left->volume);
    }
}
