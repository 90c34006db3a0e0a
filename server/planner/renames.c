/* Nodes that get another name in the ledger: with their pool, or to make way for a successor. Their VMs and host names
   stay. */
#include "internal.h"

static Ledger *copy_of(Arena *a, const Ledger *ledger)
{
    Ledger *copy = NEW(a, Ledger);
    *copy = *ledger;
    copy->nodes = (NodeRecords){0};
    each(record, ledger->nodes)
        push(a, copy->nodes, *record);
    return copy;
}

void follow_renamed_pools(Arena *a, Inputs *inputs, Problems *problems)
{
    Ledger *ledger = copy_of(a, inputs->ledger);
    each(record, ledger->nodes) {
        const char *pool = pairs_get(inputs->spec->renamed_pools, record->pool);
        if (!pool || !str_starts(record->name, record->pool))
            continue;
        size_t prefix = strlen(record->pool);
        const char *name = str_format(a, "%s%s", pool, record->name + prefix);
        if (ledger_find(inputs->ledger, name)) {
            problem_error(problems, str_format(a, "pools.%s.renamedFrom", pool), "Two pools cannot be merged.",
                          "%s cannot become %s, which exists.", record->name, name);
            continue;
        }
        record->successor = record->successor ? str_format(a, "%s%s", pool, record->successor + prefix) : NULL;
        record->former_name = record->name;
        record->name = name;
        record->pool = pool;
        record->keeps_hostname = !str_eq(record->hostname, default_hostname(a, ledger->cluster, name));
    }
    inputs->ledger = ledger;
}

static bool is_new_pool(const Planner *planner, const char *pool)
{
    each(record, planner->inputs->ledger->nodes)
        if (str_eq(record->pool, pool))
            return false;
    return true;
}

static bool pool_stays(const Planner *planner, const char *pool)
{
    each(node, planner->spec->nodes)
        if (str_eq(node->pool, pool))
            return true;
    return false;
}

static const char *renaming_hint(const Planner *planner, const char *pool, const char *former)
{
    each(renamed, planner->spec->renamed_pools)
        if (str_eq(renamed->value, pool))
            return str_format(planner->arena, "The cluster has no pool %s. To keep the VMs, write `renamedFrom: %s`.",
                              renamed->key, former);
    return str_format(planner->arena, "To keep its VMs, add `renamedFrom: %s` here.", former);
}

void suggest_renames(Planner *planner)
{
    Arena *a = planner->arena;
    each(gone, planner->actions) {
        if (gone->kind != NODE_REMOVE || pool_stays(planner, gone->record->pool))
            continue;
        each(made, planner->actions)
            if (made->kind == NODE_CREATE && made->node->controlplane == gone->record->controlplane &&
                is_new_pool(planner, made->node->pool))
                problem_warning(planner->problems, str_format(a, "pools.%s", made->node->pool),
                                renaming_hint(planner, made->node->pool, gone->record->pool),
                                "This looks like a new name for the pool %s, whose nodes would be deleted.",
                                gone->record->pool);
    }
}

/* What the two cannot have at the same time, or NULL. */
static const char *pin_of(Arena *a, const Inputs *inputs, const NodeAction *action)
{
    const NodeSpec *node = action->node;
    const NodeRecord *record = action->record;
    bool named = !node->keeps_hostname && !str_eq(node->hostname, default_hostname(a, inputs->spec->name, node->name));
    return node->address == record->address || is_endpoint(a, inputs, record) ? "address"
           : node->vmid == record->vmid                                       ? "vmid"
           : str_eq(node->mac, record->macs.items[0])                         ? "mac"
           : named && str_eq(node->hostname, record->hostname)                ? "hostname"
                                                                              : NULL;
}

bool make_way_for_successors(Arena *a, Inputs *inputs, const World *world, Problems *problems)
{
    Ledger *ledger = copy_of(a, inputs->ledger);
    NodeActions actions = decide_node_actions(a, inputs, world, NULL);
    bool any = false;
    each(action, actions) {
        if (action->kind != NODE_REPLACE || is_dead(action))
            continue;
        const char *name = action->node->name, *aside = str_format(a, "%s-old", name), *pin = pin_of(a, inputs, action);
        if (pin || ledger_find(ledger, aside)) {
            problem_error(problems, str_format(a, "nodes.%s", name),
                          pin ? "Give the new one another, or replace it without --surge."
                              : "Apply the definition first.",
                          pin ? "%s cannot be replaced with the new one first, because both would have the same %s."
                              : "The last replacement of %s is not finished.",
                          name, pin);
            continue;
        }
        NodeRecord *record = ledger_find_uuid(ledger, action->record->uuid);
        record->successor = name;
        record->name = aside;
        /* That of an earlier replacement, which never began. */
        drop_keyed(a, ledger->nodes, name);
        any = true;
    }
    inputs->ledger = ledger;
    return any;
}

const NodeAction *predecessor_of(const Planner *planner, const NodeAction *action)
{
    each(other, planner->actions)
        if (other->kind == NODE_REMOVE && action->node && str_eq(other->record->successor, action->node->name) &&
            !is_dead(other))
            return other;
    return NULL;
}
