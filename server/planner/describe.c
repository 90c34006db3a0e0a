/* Nodes that come and go, as changes for people. */
#include "internal.h"

#include <inttypes.h>

static void add(Arena *a, Fields *fields, const char *path, const char *text)
{
    if (text)
        fields_add_text(a, fields, path, NULL, text, EFFECT_NONE, NULL);
}

static void add_losses(Planner *planner, const NodeAction *action, Fields *fields)
{
    Arena *a = planner->arena;
    const Vm *vm = &action->facts->vm;
    Strings doomed = machine_foreign_volumes(a, action->record, vm, true),
            kept = machine_foreign_volumes(a, action->record, vm, false);
    Strings data = pairs_keys(a, action->record->owned.data_disks);
    if ((vm->presence == FACT_PRESENT || vm->lost_host) && data.count)
        fields_add_text(a, fields, "dataDisks.lost", strings_join(a, data, ", "), NULL, EFFECT_NONE,
                        vm->lost_host ? "Data disks stay with the old VM." : "Data disks are deleted with their VM.");
    each(volume, action->facts->volumes)
        if (volume->would_hide)
            fields_add_text(a, fields, "files.lost", volume->folder, NULL, EFFECT_NONE,
                            "This folder is on the system disk, not on a data disk, and is deleted with the VM.");
    if (vm->snapshots.count)
        fields_add_text(a, fields, "vmSnapshots", strings_join(a, vm->snapshots, ", "), NULL, EFFECT_NONE,
                        "Proxmox deletes a VM's snapshots with it.");
    each(volume, doomed)
        fields_add_text(a, fields, "foreignVolume", *volume, NULL, EFFECT_NONE,
                        "Slipway did not make it, and it is deleted with the VM.");
    each(volume, kept)
        fields_add_text(a, fields, "foreignVolume", *volume, *volume, EFFECT_NONE,
                        "It belongs to someone else, and stays on its storage.");
}

void describe_creation(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeSpec *node = action->node;
    const NodeRecord *next = &action->next;
    const char *noun = planner->spec->kubernetes ? str_format(a, "%s node", node_role(node->controlplane)) : "machine";
    const char *host = action->kind == NODE_FINISH ? action->facts->vm.host : action->host;
    Change change = {.action = action->kind == NODE_REPLACE ? ACTION_REPLACE : ACTION_CREATE, .target = node->name};
    if (action->kind == NODE_REPLACE) {
        change.summary =
            str_format(a, "%s VM %d and make a new %s. %s", action->facts->vm.lost_host ? "Give up" : "Delete",
                       action->record->vmid, noun, action->why);
        change.subject = action->record->uuid;
        each(field, action->identity)
            push(a, change.fields, *field);
        add_losses(planner, action, &change.fields);
        check_lost_volumes(planner, action);
    } else {
        change.summary =
            str_format(a,
                       restarts_once_built(planner, action) ? "Finish the %s %s, and restart it with the changes."
                       : action->kind == NODE_FINISH        ? "Finish the %s %s, whose VM exists."
                                                            : "Create the %s %s.",
                       noun, node->hostname);
        for (size_t i = 0; action->kind == NODE_FINISH && i < action->adjustments.count; i++)
            push(a, change.fields, action->adjustments.items[i].field);
        add(a, &change.fields, "role", planner->spec->kubernetes ? node_role(node->controlplane) : NULL);
    }
    Fields fields = {0};
    add(a, &fields, "host", host);
    if (next->vmid)
        push(a, fields, (Field){.path = "vmid", .to = jpack(a, "i", next->vmid)});
    add(a, &fields, "address", next->address ? address_format(a, next->address) : NULL);
    Address second = network_address6(node->network, next->address);
    add(a, &fields, "ipv6Address", second ? address_format(a, second) : NULL);
    add(a, &fields, "storage", node->storages.count ? node->storage : NULL);
    describe_defined_values(a, node, &fields);
    const char *device = device_in_the_way(&planner->world->site, node->devices);
    each(field, fields)
        if (device && str_eq(field->path, "devices"))
            field->why =
                str_format(a, "With %s it cannot migrate while it runs, and only to a host that has one.", device);
    each(field, fields) {
        bool named = false;
        each(other, change.fields)
            named = named || str_eq(other->path, field->path);
        if (!named)
            push(a, change.fields, *field);
    }
    push(a, planner->plan->changes, change);
}

void describe_removal(Planner *planner, const NodeAction *action, const char *why)
{
    Arena *a = planner->arena;
    const NodeRecord *record = action->record;
    Change change = {ACTION_DELETE, record->name, why, .subject = record->uuid};
    if (action->facts->vm.lost_host)
        change.summary = str_format(a, "Give up its VM, and release its address. %s", action->facts->vm.reason);
    else if (action->facts->vm.presence == FACT_ABSENT)
        change.summary = "Its VM does not exist; release its address and VMID.";
    push(
        a, change.fields,
        (Field){.path = "vmid", .from = jpack(a, "i", action->facts->vm.vmid ? action->facts->vm.vmid : record->vmid)});
    fields_add_text(a, &change.fields, "address", address_format(a, record->address), NULL, EFFECT_NONE, NULL);
    add_losses(planner, action, &change.fields);
    push(a, planner->plan->changes, change);
}

void describe_lost_snapshots(const Planner *planner, Fields *fields)
{
    Arena *a = planner->arena;
    each(snapshot, planner->world->snapshots)
        fields_add_text(a, fields, "snapshot.lost", str_format(a, "%" PRId64 " of %s", snapshot->id, snapshot->created),
                        NULL, EFFECT_NONE,
                        snapshot->copy
                            ? "This etcd snapshot is deleted. Its copy in S3 stays, and opens only with "
                              "the keys from `slipway export`."
                            : "This etcd snapshot is deleted. To keep it, run `slipway snapshot download` first.");
}
