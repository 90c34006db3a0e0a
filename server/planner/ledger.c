/* What the ledger is to hold once the plan is approved. */
#include "internal.h"

void claim_addresses(Plan *plan, Range range, const char *uuid)
{
    if (range.last)
        push(plan->arena, plan->claims, (Claim){CLAIM_ADDRESS, range, plan->ledger->cluster, uuid});
}

/* With the VMID that its VM has now, which is the one that steps act on. */
static void add_record(Planner *planner, const NodeRecord *given, bool goes)
{
    Plan *plan = planner->plan;
    const Vm *vm = &facts_of(planner->world, given)->vm;
    push(plan->arena, plan->ledger->nodes, *given);
    NodeRecord *record = &plan->ledger->nodes.items[plan->ledger->nodes.count - 1];
    if (vm->presence == FACT_PRESENT)
        record->vmid = vm->vmid;
    record->lost_host = goes ? vm->lost_host : NULL;
    push(plan->arena, plan->claims,
         (Claim){CLAIM_VMID, {(Address)record->vmid, (Address)record->vmid}, plan->ledger->cluster, record->uuid});
    claim_addresses(plan, (Range){record->address, record->address}, record->uuid);
}

static Strings union_of(Arena *a, Strings first, Strings second)
{
    each(text, second)
        put_keyed(a, first, *text);
    return first;
}

/* Until the job has removed them, what the definition dropped is still ours; what it adds is ours from now. */
static Owned widen_owned(Arena *a, Owned owned, const NodeSpec *node)
{
    Owned wanted = machine_owned(a, node);
    owned.tags = union_of(a, owned.tags, wanted.tags);
    owned.labels = union_of(a, owned.labels, wanted.labels);
    owned.taints = union_of(a, owned.taints, wanted.taints);
    owned.settings = union_of(a, owned.settings, wanted.settings);
    owned.devices = union_of(a, owned.devices, wanted.devices);
    owned.extensions = union_of(a, owned.extensions, wanted.extensions);
    owned.protect = owned.protect || wanted.protect;
    owned.ha = owned.ha || wanted.ha;
    owned.start_order = owned.start_order || wanted.start_order;
    each(disk, wanted.data_disks)
        if (!by_key(owned.data_disks, disk->key))
            put_keyed(a, owned.data_disks, *disk);
    return owned;
}

static void update_record(Planner *planner, NodeAction *action)
{
    NodeRecord *next = &action->next;
    next->created = next->created || !action->facts->vm.creating;
    if (!str_eq(action->node->host, next->host_key) && action->node->host)
        next->home_host = NULL;
    if (action->kind == NODE_KEEP && !upkeep_of(planner, action).fields.count && !planner->world->kube_trouble) {
        next->owned = machine_owned_after(planner->arena, action->node, next);
        next->host_key = action->node->host;
    } else {
        next->owned.extensions = extensions_asked_before(planner->arena, planner->inputs, next);
        next->owned = widen_owned(planner->arena, next->owned, action->node);
    }
}

/* A record from 0.1.0 has none, so the revision in force counts too. */
Strings extensions_asked_before(Arena *a, const Inputs *inputs, const NodeRecord *record)
{
    const NodeSpec *before = inputs->previous ? spec_node(inputs->previous, record->name) : NULL;
    return union_of(a, record->owned.extensions, before ? before->extensions : (Strings){0});
}

void write_ledger(Planner *planner)
{
    Plan *plan = planner->plan;
    const Inputs *inputs = planner->inputs;
    const OperationTraits *traits = traits_of(inputs->operation);
    bool applies = traits->applies;
    each(action, planner->actions) {
        if (applies && (action->kind == NODE_KEEP || action->kind == NODE_FINISH))
            update_record(planner, action);
        bool goes = traits->dismantles || (traits->builds && action->kind == NODE_REPLACE) ||
                    (applies && action->kind == NODE_REMOVE);
        if (action->record && (!applies || action->kind == NODE_REPLACE))
            add_record(planner, action->record, goes);
        if (applies || (inputs->operation == OPERATION_RESTORE && action->kind == NODE_REPLACE))
            add_record(planner, &action->next, goes);
    }
    claim_addresses(plan, (Range){planner->spec->vip, planner->spec->vip}, NULL);
    each(range, planner->spec->load_balancer_ranges)
        claim_addresses(plan, *range, NULL);

    LedgerState *state = &plan->ledger->state;
    if (!traits->only_looks && !traits->migrates) {
        state->dismantling = traits->dismantles;
        state->secret_versions = node_secret_versions(planner->arena, inputs);
        state->powered_off = inputs->operation == OPERATION_STOP ||
                             (inputs->operation == OPERATION_APPLY && is_powered_off(inputs, planner->world));
    }
    if (applies) {
        state->snapshot_every = planner->spec->snapshots.every;
        state->has_autopilot = spec_has_autopilot(planner->spec);
        state->patched.os = str_or(inputs->steering.os_version, state->patched.os);
        state->patched.kubelet = str_or(inputs->steering.kubernetes_version, state->patched.kubelet);
    }
    /* A cluster that is made anew gets these once the old one is gone. */
    if (traits->builds && !traits->dismantles) {
        state->flavor = planner->world->flavor_state;
        state->endpoint = kubernetes_endpoint(planner->arena, planner->spec, plan->ledger);
    }
}
