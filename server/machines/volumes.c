/* What only a storage knows of a VM's disks: their real sizes, and the format in which they take snapshots. */
#include "internal.h"

#include <inttypes.h>

json_t *list_volumes(Arena *a, Proxmox *proxmox, const char *host, const char *storage, int vmid, Error *error)
{
    return proxmox_get(a, proxmox, error, "/nodes/%s/storage/%s/content?vmid=%d", host, str_url_encode(a, storage),
                       vmid);
}

static void set_size(Arena *a, Pairs *config, const char *slot, int64_t size)
{
    Pairs drive = properties_parse(a, pairs_get(*config, slot), "file");
    pairs_set(a, &drive, "size", str_format(a, "%" PRId64, size));
    if (pairs_get(*config, slot))
        pairs_set(a, config, slot, properties_format(a, drive, "file"));
}

bool machine_measure_disks(Arena *a, Proxmox *proxmox, Vm *vm, Error *error)
{
    VmDisks disks = machine_disks(a, vm->config);
    Strings own = machine_volumes(a, vm);
    each(disk, disks) {
        if (!strings_have(own, disk->volume) || !str_matches(disk->slot, "^(scsi|virtio|sata|ide)"))
            continue;
        const json_t *volumes = list_volumes(a, proxmox, vm->host, disk->storage, vm->vmid, error);
        int64_t size = jint(jfind(volumes, "volid", disk->volume), "size");
        if (!volumes)
            return false;
        if (size < disk->size + DISK_ROUNDING)
            continue;
        set_size(a, &vm->config, disk->slot, size);
        set_size(a, &vm->current, disk->slot, size);
        push(a, vm->stale_sizes, disk->slot);
    }
    return true;
}

typedef struct {
    Proxmox *proxmox;
    const char *host;
} Place;

static const void *list_storages(Arena *a, const void *context, Error *error)
{
    const Place *place = context;
    return proxmox_get(a, place->proxmox, error, "/nodes/%s/storage?enabled=1", place->host);
}

bool storage_holds_files(const char *type)
{
    return str_matches(type, "^(dir|nfs|cifs|glusterfs)$");
}

bool storage_takes_format(const StorageFacts *storage, const char *format)
{
    return !str_eq(format, "qcow2") || storage_holds_files(storage->type);
}

static bool holds_files(const json_t *storages, const char *name)
{
    return storage_holds_files(jstr(jfind(storages, "storage", name), "type"));
}

/* Such a storage makes raw files unless told, and a VM with one cannot be snapshotted. */
bool choose_disk_formats(Scope *scope, const char *host, Pairs *parameters)
{
    Arena *a = scope->arena;
    const json_t *storages = cache_get(a, scope->env->cache, str_format(a, "storages %s", host), list_storages,
                                       &(Place){scope->env->proxmox, host}, &scope->error);
    Strings keys = pairs_keys(a, *parameters);
    each(key, keys) {
        const char *value = pairs_get(*parameters, *key);
        if (str_matches(*key, "^(scsi|efidisk)[0-9]+$") && str_matches(value, "^[^:]+:[0-9]+(,|$)") &&
            !str_has(value, ",format=") && holds_files(storages, str_slice(a, value, strcspn(value, ":"))))
            pairs_set(a, parameters, *key, str_format(a, "%s,format=qcow2", value));
    }
    if (pairs_get(*parameters, "storage") && !pairs_get(*parameters, "format") &&
        holds_files(storages, pairs_get(*parameters, "storage")))
        pairs_set(a, parameters, "format", "qcow2");
    return storages;
}
