/* A node's storage where the definition leaves a choice, and how much of a thin one is given away. */
#include "internal.h"

const NodeSpec *machine_settle_storage(Arena *a, const NodeSpec *node, const NodeRecord *record, const Vm *vm)
{
    if (!node || !record || !node->storages.count)
        return node;
    const char *last = record->owned.storage;
    const VmDisk *disk = find_disk(a, machine_disks(a, vm->config), record, NULL);
    if (node->storage_by_host.count)
        return node_on_storage(a, node,
                               str_or(pairs_get(node->storage_by_host, vm->host), disk ? disk->storage : last));
    if (!strings_have(node->storages, last) && disk)
        last = disk->storage;
    return strings_have(node->storages, last) ? node_on_storage(a, node, last) : node;
}

const char *storage_after_move(const NodeSpec *node, const Vm *vm, const char *target, const char *storage)
{
    bool ours = str_eq(storage, pairs_get(node->storage_by_host, vm->host)) ||
                (!by_key(node->storage_by_host, vm->host) && str_eq(storage, node->storage));
    return ours ? str_or(pairs_get(node->storage_by_host, target), storage) : storage;
}

const char *machine_describe_copies(Arena *a, const SiteFacts *site, const NodeSpec *node, const Vm *vm,
                                    const char *target)
{
    Buffer text = {.arena = a};
    const HostFacts *host = by_key(site->hosts, vm->host);
    VmDisks disks = machine_disks(a, vm->current);
    for (size_t i = 0; host && i < host->storages.count; i++) {
        const StorageFacts *storage = &host->storages.items[i];
        int64_t size = 0;
        each(disk, disks)
            size += !storage->shared && str_eq(disk->storage, storage->name) ? disk->size : 0;
        if (size)
            buffer_printf(&text, " It copies %s from %s to %s on %s.", size_approximate(a, size), storage->name,
                          storage_after_move(node, vm, target, storage->name), target);
    }
    return buffer_text(&text);
}

static bool is_used(const Spec *spec, const char *storage)
{
    each(node, spec->nodes) {
        if (str_eq(node->storage, storage) || strings_have(node->storages, storage))
            return true;
        each(disk, node->data_disks)
            if (str_eq(disk->storage, storage))
                return true;
    }
    return false;
}

/* A storage that cannot be read counts as thick, and so in full. */
void observe_provisioning(Arena *a, Proxmox *proxmox, SiteFacts *facts, const Spec *spec)
{
    AUTO_ERROR unknown = {0};
    const json_t *configured = proxmox_get(a, proxmox, &unknown, "/storage");
    each(host, facts->hosts) {
        each(storage, host->storages) {
            bool thin = str_eq(storage->type, "zfspool")
                            ? jbool(jfind(configured, "storage", storage->name), "sparse")
                            : storage_holds_files(storage->type) || str_matches(storage->type, "^(lvmthin|rbd|btrfs)$");
            json_t *volumes = thin && storage->active && is_used(spec, storage->name)
                                  ? proxmox_get(a, proxmox, &unknown, "/nodes/%s/storage/%s/content", host->name,
                                                str_url_encode(a, storage->name))
                                  : NULL;
            storage->thin = volumes;
            each_json(volume, volumes)
                storage->provisioned += jint(volume, "size");
        }
    }
}
