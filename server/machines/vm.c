/* A VM's settings as parsed values, and which of its parts are Slipway's. */
#include "internal.h"

#include <ctype.h>

Strings tags_parse(Arena *a, const char *text)
{
    return str_split(a, str_lower(a, text), ";, ");
}

Strings machine_tags(Arena *a, Pairs config)
{
    return tags_parse(a, pairs_get(config, "tags"));
}

int machine_cores(Pairs config)
{
    return (int)((pairs_get(config, "cores") ? pairs_int(config, "cores") : 1) *
                 (pairs_get(config, "sockets") ? pairs_int(config, "sockets") : 1));
}

/* A VM that 0.1.0 made has it on ide2. */
const char *seed_drive(const Vm *vm)
{
    return pairs_get(vm->current, "ide2") && !str_has(pairs_get(vm->current, SEED_DRIVE), "media=cdrom") ? "ide2"
                                                                                                         : SEED_DRIVE;
}

bool machine_has_seed(const Vm *vm)
{
    return str_has(pairs_get(vm->current, seed_drive(vm)), ":iso/slipway-seed-");
}

static bool is_slot(const char *key, const char *bus)
{
    return str_starts(key, bus) && isdigit((unsigned char)key[strlen(bus)]);
}

VmDisks machine_disks(Arena *a, Pairs config)
{
    static const char *const buses[] = {"scsi", "virtio", "sata", "ide", "efidisk", "tpmstate", "unused"};
    VmDisks disks = {0};
    Strings slots = pairs_keys(a, config);
    strings_sort(&slots);
    each(slot, slots) {
        bool is_drive = false;
        for (size_t i = 0; i < COUNT(buses); i++)
            is_drive = is_drive || is_slot(*slot, buses[i]);
        Pairs drive = properties_parse(a, is_drive ? pairs_get(config, *slot) : NULL, "file");
        const char *volume = str_or(pairs_get(drive, "file"), pairs_get(drive, "volume"));
        if (!volume || str_eq(pairs_get(drive, "media"), "cdrom"))
            continue;
        VmDisk disk = {*slot,
                       volume,
                       str_slice(a, volume, strcspn(volume, ":")),
                       pairs_get(drive, "serial"),
                       pairs_get(drive, "wwn"),
                       pairs_get(drive, "aio"),
                       pairs_int(drive, "size")};
        size_parse(pairs_get(drive, "size"), &disk.size);
        push(a, disks, disk);
    }
    return disks;
}

VmNics machine_nics(Arena *a, Pairs config)
{
    VmNics nics = {0};
    Strings slots = pairs_keys(a, config);
    strings_sort(&slots);
    each(slot, slots) {
        if (!is_slot(*slot, "net"))
            continue;
        VmNic nic = {*slot, "", properties_parse(a, pairs_get(config, *slot), "model")};

        /* The MAC is the value of the model's name, or of `macaddr`. */
        each(property, nic.properties)
            if (strlen(property->value) == strlen("00:00:00:00:00:00") && property->value[2] == ':')
                nic.mac = property->value;
        push(a, nics, nic);
    }
    return nics;
}

const char *data_disk_serial(Arena *a, const char *name)
{
    return str_format(a, "sw-%s", name);
}

/* The same on every node, so that one selector serves them all. 5 is the format, NAA IEEE Registered. */
const char *disk_wwn(Arena *a, const char *name)
{
    return str_format(a, "5000%.12s", text_digest(a, name ? data_disk_serial(a, name) : "system"));
}

const VmDisk *find_disk(Arena *a, VmDisks disks, const NodeRecord *record, const char *name)
{
    const char *adopted = name ? pairs_get(record->adopted_data_disks, name) : record->adopted_system_disk;
    const char *slot = name ? adopted : str_or(adopted, SYSTEM_DISK);
    each(disk, disks)
        if (slot ? str_eq(disk->slot, slot) : str_eq(disk->serial, data_disk_serial(a, name)))
            return disk;
    return NULL;
}

Strings machine_volumes(Arena *a, const Vm *vm)
{
    const char *owned_by_vm = str_format(a, "[:/](vm|base)-%d-[^/]*$|:%d/[^/]*$", vm->vmid, vm->vmid);
    VmDisks disks = machine_disks(a, vm->current);
    Strings volumes = {0};
    each(disk, disks)
        if (str_matches(disk->volume, owned_by_vm))
            push(a, volumes, disk->volume);
    return volumes;
}

Strings machine_foreign_volumes(Arena *a, const NodeRecord *record, const Vm *vm, bool doomed)
{
    VmDisks disks = machine_disks(a, vm->current);
    const VmDisk *system = find_disk(a, disks, record, NULL);
    Strings volumes = {0}, data_disks = pairs_keys(a, record->owned.data_disks);
    Strings owned = machine_volumes(a, vm);
    each(disk, disks) {
        bool ours =
            disk == system || is_slot(disk->slot, "efidisk") ||
            (is_slot(disk->slot, "tpmstate") && (record->adopted || strings_have(record->owned.settings, "tpm")));
        each(name, data_disks)
            ours = ours || disk == find_disk(a, disks, record, *name);
        if (!ours && strings_have(owned, disk->volume) == doomed)
            push(a, volumes, disk->volume);
    }
    return volumes;
}

Owned machine_owned(Arena *a, const NodeSpec *node)
{
    Owned owned = {.pinned_vmid = node->vmid,
                   .tags = node->tags,
                   .labels = pairs_keys(a, node->labels),
                   .taints = node->taints,
                   .protect = node->protect,
                   .start_order = node->start_order >= 0 || node->start_delay >= 0,
                   .uefi = node->uefi,
                   .ha = node->ha,
                   .settings = optional_settings_of(a, node),
                   .extensions = node->extensions,
                   .storage = node->storage,
                   .storage_by_host = node->storage_by_host};
    each(device, node->devices)
        strings_add_once(a, &owned.devices, device_identity(a, device));
    each(disk, node->data_disks)
        pairs_set(a, &owned.data_disks, disk->name, disk->storage);
    each(nic, node->nics)
        push(a, owned.mtus, nic->mtu);
    return owned;
}

Owned machine_owned_after(Arena *a, const NodeSpec *node, const NodeRecord *record)
{
    Owned owned = machine_owned(a, node);
    each(disk, record->owned.data_disks)
        if (!by_key(owned.data_disks, disk->key))
            push(a, owned.data_disks, *disk);
    if (strings_have(record->owned.settings, "tpm"))
        strings_add_once(a, &owned.settings, "tpm");
    return owned;
}
