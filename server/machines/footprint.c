/* What a VM counts for against its cluster's quota. */
#include "internal.h"

static int64_t larger(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static int64_t size_of(Arena *a, VmDisks disks, const NodeRecord *record, const char *name)
{
    const VmDisk *disk = disks.count ? find_disk(a, disks, record, name) : NULL;
    return disk ? disk->size : 0;
}

Footprint machine_footprint(Arena *a, const NodeRecord *record, const Vm *vm)
{
    VmDisks disks = machine_disks(a, vm->current);
    Footprint footprint = {machine_cores(vm->current), machine_memory(a, vm->current), size_of(a, disks, record, NULL)};
    each(disk, record->owned.data_disks)
        footprint.disk += size_of(a, disks, record, disk->key);
    return footprint;
}

/* A disk never shrinks, and one that the definition has dropped stays. */
Footprint machine_planned_footprint(Arena *a, const NodeSpec *node, const NodeRecord *record, const Vm *vm)
{
    VmDisks disks = vm ? machine_disks(a, vm->current) : (VmDisks){0};
    Footprint planned = vm ? machine_footprint(a, record, vm) : (Footprint){0};
    planned.cores = strings_have(node->ignore, "cores") ? larger(planned.cores, node->cores) : node->cores;
    planned.memory = strings_have(node->ignore, "memory") ? larger(planned.memory, node->memory) : node->memory;
    planned.disk += larger(node->disk - size_of(a, disks, record, NULL), 0);
    each(disk, node->data_disks)
        planned.disk += larger(disk->size - size_of(a, disks, record, disk->name), 0);
    return planned;
}
