/* Holds a definition to what an admin allows its cluster. What the cluster had before a limit was set only warns, so
   that it can still be repaired, upgraded and made smaller. */
#include "internal.h"

#include <inttypes.h>

typedef enum { USE_BRIDGE, USE_VLAN, USE_STORAGE, USE_DEVICE } UseKind;

/* One thing of the site that a node is attached to. */
typedef struct {
    UseKind kind;
    const char *value, *path;
    int64_t size; /* of a disk; 1 for a device */
} Use;
typedef LIST(Use) Uses;

static const char *vlan_name(Arena *a, int vlan)
{
    return vlan ? str_format(a, "%d", vlan) : "none";
}

static Uses uses_of(Arena *a, const NodeSpec *node)
{
    Uses uses = {0};
    each(nic, node->nics) {
        const char *extra = nic == node->nics.items ? NULL : node_key_path(a, node, "extraNics");
        push(a, uses,
             (Use){USE_BRIDGE, nic->bridge, str_or(extra, str_format(a, "%s.bridge", node->network->path)), 0});
        push(a, uses,
             (Use){USE_VLAN, vlan_name(a, nic->vlan), str_or(extra, str_format(a, "%s.vlan", node->network->path)), 0});
    }
    push(a, uses, (Use){USE_STORAGE, node->storage, node_key_path(a, node, "storage"), node->disk});
    each(storage, node->storages)
        if (!str_eq(*storage, node->storage))
            push(a, uses, (Use){USE_STORAGE, *storage, node_key_path(a, node, "storage"), node->disk});
    each(device, node->devices)
        push(a, uses, (Use){USE_DEVICE, device->mapping, node_key_path(a, node, "devices"), 1});
    each(disk, node->data_disks)
        push(a, uses,
             (Use){USE_STORAGE, disk->storage,
                   node_key_path(a, node, str_eq(disk->storage, node->storage) ? "storage" : "dataDisks"), disk->size});
    return uses;
}

static int64_t size_on(Uses uses, const Use *use)
{
    int64_t size = 0;
    each(other, uses)
        size += other->kind == use->kind && str_eq(other->value, use->value) ? other->size : 0;
    return size;
}

/* NULL when any will do. */
static const Strings *allowed_for(Arena *a, const ClusterLimits *limits, UseKind kind)
{
    if (kind == USE_DEVICE)
        return limits->devices;
    if (kind != USE_VLAN || !limits->vlans)
        return kind == USE_BRIDGE ? limits->bridges : kind == USE_STORAGE ? limits->storages : NULL;
    Strings *names = NEW(a, Strings);
    each(vlan, *limits->vlans)
        push(a, *names, vlan_name(a, *vlan));
    return names;
}

static void check_use(Planner *planner, const Strings *allowed, const char *noun, const Use *use, bool is_new)
{
    AUTO_ARENA a = arena_new();
    if (!allowed || !use->value || strings_have(*allowed, use->value))
        return;
    problem_add(planner->problems, is_new ? SEVERITY_ERROR : SEVERITY_WARNING, use->path,
                str_format(a, "Its limits allow: %s. An admin can change them.",
                           str_or(strings_join(a, *allowed, ", "), "none")),
                is_new ? "This cluster may not use %s." : "This cluster uses %s, which its limits no longer allow.",
                use->kind == USE_VLAN && str_eq(use->value, "none") ? "a network without a VLAN tag"
                                                                    : str_format(a, "the %s %s", noun, use->value));
}

/* A bridge and a tag are a network together, so one that was there may not be paired anew. */
static bool has_same_networks(const NodeSpec *before, const NodeSpec *node)
{
    each(nic, node->nics) {
        bool known = false;
        each(old, before->nics)
            known = known || (str_eq(old->bridge, nic->bridge) && old->vlan == nic->vlan);
        if (!known)
            return false;
    }
    return true;
}

static void check_uses(Planner *planner, const NodeSpec *node)
{
    static const char *const nouns[] = {
        [USE_BRIDGE] = "bridge", [USE_VLAN] = "VLAN", [USE_STORAGE] = "storage", [USE_DEVICE] = "device"};
    AUTO_ARENA a = arena_new();
    const Inputs *inputs = planner->inputs;
    const NodeSpec *before = inputs->previous ? spec_node(inputs->previous, node->name) : NULL;
    Uses wanted = uses_of(a, spec_node(planner->spec, node->name)), had = before ? uses_of(a, before) : (Uses){0};
    each(use, wanted)
        check_use(planner, allowed_for(a, &inputs->limits, use->kind), nouns[use->kind], use,
                  !before ||
                      (use->kind == USE_BRIDGE || use->kind == USE_VLAN ? !has_same_networks(before, node)
                                                                        : size_on(wanted, use) > size_on(had, use)));
    /* A linked clone's disk stays beside its template's. */
    if (planner->image.linked && !before)
        check_use(planner, inputs->limits.storages, "storage",
                  &(Use){USE_STORAGE, planner->world->template.disk.storage, "os.template", 0}, true);
}

/* One of cores, memory and disk, over all nodes. */
typedef struct {
    int64_t now, planned;
    const NodeSpec *growing; /* one that gets more, if any does */
} Total;

static void add_to(Total *total, const NodeSpec *node, int64_t now, int64_t planned)
{
    total->now += now;
    total->planned += planned;
    total->growing = planned > now ? node : total->growing;
}

/* A node whose VM is gone or unseen counts as it was defined, so that it can be made again. */
static Footprint footprint_now(Arena *a, const Inputs *inputs, const NodeAction *action)
{
    const NodeSpec *before =
        action->record && inputs->previous ? spec_node(inputs->previous, action->record->name) : NULL;
    if (action->facts->vm.presence == FACT_PRESENT && !action->facts->vm.creating &&
        inputs->operation != OPERATION_ADOPT)
        return machine_footprint(a, action->record, &action->facts->vm);
    return before && action->record->created ? machine_planned_footprint(a, before, NULL, NULL) : (Footprint){0};
}

static const char *amount_of(Arena *a, const char *key, int64_t amount)
{
    return str_eq(key, "cores") ? str_format(a, "%" PRId64 " core%s", amount, amount == 1 ? "" : "s")
                                : str_format(a, "%s of %s", size_format(a, amount), key);
}

static void check_total(Planner *planner, const char *key, Total total, int64_t quota)
{
    Arena *a = planner->arena;
    const char *path = total.growing ? node_key_path(a, total.growing, key) : "pools";
    if (!quota)
        return;
    if (total.planned > quota)
        problem_add(planner->problems, total.growing ? SEVERITY_ERROR : SEVERITY_WARNING, path,
                    "Use fewer or smaller nodes, or have an admin raise the quota.",
                    "The nodes come to %s, and this cluster's quota is %s.", amount_of(a, key, total.planned),
                    amount_of(a, key, quota));
    /* Nodes are added before others go, and the job could be cancelled in between. */
    else if (total.now > quota && total.growing)
        problem_error(planner->problems, path, "Make it smaller in an apply of its own first.",
                      "The cluster takes %s now, which is over its quota of %s.", amount_of(a, key, total.now),
                      amount_of(a, key, quota));
}

void check_limits(Planner *planner)
{
    const Inputs *inputs = planner->inputs;
    Total cores = {0}, memory = {0}, disk = {0};
    check_use(planner, inputs->limits.sites, "site", &(Use){.value = planner->spec->site, .path = "site"},
              !inputs->previous);
    each(action, planner->actions) {
        AUTO_ARENA a = arena_new();
        bool stays = action->kind == NODE_KEEP || (action->kind == NODE_FINISH && !action->facts->vm.creating);
        Footprint now = footprint_now(a, inputs, action), planned = {0};
        if (action->node) {
            check_uses(planner, action->node);
            planned = machine_planned_footprint(a, action->node, action->record, stays ? &action->facts->vm : NULL);
        }
        add_to(&cores, action->node, now.cores, planned.cores);
        add_to(&memory, action->node, now.memory, planned.memory);
        add_to(&disk, action->node, now.disk, planned.disk);
    }
    check_total(planner, "cores", cores, inputs->limits.quota.cores);
    check_total(planner, "memory", memory, inputs->limits.quota.memory);
    check_total(planner, "disk", disk, inputs->limits.quota.disk);
}
