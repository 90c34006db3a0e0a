#include "internal.h"

const NodeFacts *facts_of(const World *world, const NodeRecord *record)
{
    static const NodeFacts nothing = {.vm = {.presence = FACT_ABSENT}};
    each(facts, world->nodes)
        if (record && str_eq(facts->uuid, record->uuid))
            return facts;
    return &nothing;
}

bool needs_new_machine(const NodeAction *action)
{
    return action->kind == NODE_CREATE || action->kind == NODE_REPLACE;
}

bool is_member(const NodeRecord *record, const NodeFacts *facts)
{
    return record && (record->joined || facts->kube || facts->in_etcd);
}

bool is_running(const NodeFacts *facts)
{
    return facts->vm.presence == FACT_PRESENT && facts->vm.running;
}

bool is_dead(const NodeAction *action)
{
    return action->record &&
           (!is_running(action->facts) || action->record->leaving || !is_member(action->record, action->facts) ||
            (action->record->controlplane ? !action->facts->etcd_healthy : !action->facts->answers));
}

bool is_bootstrapped(const Inputs *inputs)
{
    return inputs->ledger->state.bootstrapped && inputs->operation != OPERATION_RECREATE;
}

bool is_powered_off(const Inputs *inputs, const World *world)
{
    each(facts, world->nodes)
        if (is_running(facts))
            return false;
    return inputs->ledger->state.powered_off;
}

static void compare_identity(Arena *a, NodeAction *action)
{
    const NodeSpec *node = action->node;
    const NodeRecord *record = action->record;
    static const char why[] = "It is part of what the node is.";
    if (node->controlplane != record->controlplane)
        fields_add_text(a, &action->identity, "role", node_role(record->controlplane), node_role(node->controlplane),
                        EFFECT_REPLACE, why);
    if (!str_eq(node->hostname, record->hostname))
        fields_add_text(a, &action->identity, "hostname", record->hostname, node->hostname, EFFECT_REPLACE, why);
    if (node->address ? node->address != record->address
                      : node->network->subnet.last && !range_has(node->network->subnet, record->address))
        fields_add_text(a, &action->identity, "address", address_format(a, record->address),
                        node->address ? address_format(a, node->address) : "a new one", EFFECT_REPLACE, why);
    if (node->mac && !str_eq(node->mac, record->macs.items[0]))
        fields_add_text(a, &action->identity, "mac", record->macs.items[0], node->mac, EFFECT_REPLACE, why);
    /* Only a changed pin counts: a restore under another VMID is no reason to destroy the node. */
    if (node->vmid && node->vmid != record->owned.pinned_vmid && node->vmid != record->vmid &&
        node->vmid != action->facts->vm.vmid)
        push(a, action->identity,
             (Field){"vmid", jpack(a, "i", record->vmid), jpack(a, "i", node->vmid), EFFECT_REPLACE,
                     .why = "Proxmox cannot renumber a VM."});
}

/* The system and the kubelet as they are seen, since a node can fall back, or be upgraded or held back by hand. */
Versions versions_of(Arena *a, const Inputs *inputs, const NodeRecord *record, const NodeFacts *facts)
{
    const Flavor *flavor = flavor_find(inputs->spec->flavor);
    Versions recorded = record_versions(record);
    const char *seen = flavor_can(flavor, CAN_UPGRADE) ? flavor->os_version(a, facts->kube) : NULL,
               *kubelet = kube_node_version(facts->kube), *configured = recorded.kubelet;
    /* One that is ahead of its record belongs to an upgrade that was cut short, and that is still to be finished. */
    bool behind = version_minor(kubelet) >= 0 && version_compare(kubelet, configured) < 0;
    return (Versions){version_minor(seen) >= 0 ? seen : recorded.os, recorded.control_plane,
                      behind ? kubelet : configured};
}

Versions base_versions(Arena *a, const Inputs *inputs, const World *world)
{
    const char *os = NULL, *kubernetes = NULL;
    /* No part may be newer than the oldest API server. After a restore, no worker may be newer than the new ones. */
    int direction = inputs->operation == OPERATION_RESTORE ? 1 : -1;
    each(record, inputs->ledger->nodes) {
        if (!is_bootstrapped(inputs) || !record->joined)
            continue;
        Versions own = versions_of(a, inputs, record, facts_of(world, record));
        const char *server = direction > 0 && !record->controlplane ? own.kubelet : own.control_plane;
        if (version_compare(own.os, os) > 0)
            os = own.os;
        if (server && (!kubernetes || direction * version_compare(server, kubernetes) > 0))
            kubernetes = server;
    }
    kubernetes = str_or(kubernetes, inputs->spec->kubernetes_version);
    return (Versions){str_or(os, inputs->spec->os_version), kubernetes, kubernetes};
}

bool changes_image(const NodeAction *action)
{
    return version_change(action, SETTING_EXTENSIONS) || version_change(action, "kernelArgs");
}

const Field *version_change(const NodeAction *action, const char *setting)
{
    each(field, action->versions)
        if (str_eq(field->path, setting))
            return field;
    return NULL;
}

static const char *why_absent(const Vm *vm)
{
    return vm->lost_host ? vm->reason : "Its VM was deleted.";
}

/* A restore keeps every VM that still answers, or can be started, and compares nothing. */
static void decide_restored(NodeAction *action)
{
    const NodeFacts *facts = action->facts;
    bool usable = facts->answers || (facts->vm.presence == FACT_PRESENT && (!facts->vm.running || facts->vm.paused) &&
                                     action->record->joined);
    action->kind = usable || !action->record->controlplane ? NODE_KEEP : NODE_REPLACE;
    action->why = facts->vm.presence == FACT_ABSENT ? why_absent(&facts->vm) : "It does not answer.";
}

static void decide_existing(Arena *a, const Inputs *inputs, Versions base, NodeAction *action, Problems *problems)
{
    const NodeRecord *record = action->record;
    const NodeFacts *facts = action->facts;
    bool member = is_member(record, facts), present = facts->vm.presence == FACT_PRESENT;
    compare_identity(a, action);
    compare_settings(a, inputs, base, action, problems);
    action->why = inputs->operation == OPERATION_RECREATE ? "The whole cluster is made anew."
                  : strings_have(inputs->chosen, record->uuid) && inputs->operation == OPERATION_APPLY
                      ? "You asked for it."
                  : record->leaving        ? "Its removal had already begun."
                  : !present               ? why_absent(&facts->vm)
                  : action->identity.count ? "What changes cannot change on an existing node."
                  : !member && action->settings.count && !facts->answers
                      ? "It never came up, and may have kept its earlier configuration."
                      : NULL;
    fill_macs(a, inputs, action->node, &action->next);
    if (!action->why && !facts->vm.creating)
        action->adjustments = machine_compare(a, inputs->spec, action->node, &action->next, &facts->vm, problems);
    each(adjustment, action->adjustments) {
        if (adjustment->field.effect == EFFECT_REPLACE) {
            action->why = adjustment->field.why;
            push(a, action->identity, adjustment->field);
        }
    }
    action->kind = !present && !member && !facts->vm.lost_host ? NODE_CREATE
                   : action->why                               ? NODE_REPLACE
                   : record->joined                            ? NODE_KEEP
                                                               : NODE_FINISH;
    if (action->kind == NODE_KEEP)
        decide_volumes(a, action, problems);
}

const NodeSpec *without_lost_pins(Arena *a, const Inputs *inputs, const NodeSpec *node, const Vm *vm)
{
    if (inputs->operation != OPERATION_RESTORE || !vm->lost_host)
        return node;
    NodeSpec *freed = NEW(a, NodeSpec);
    *freed = *node;
    freed->host = str_eq(node->host, vm->lost_host) ? NULL : node->host;
    freed->vmid = 0;
    return freed;
}

bool is_endpoint(Arena *a, const Inputs *inputs, const NodeRecord *record)
{
    return record->controlplane && !inputs->spec->vip &&
           (inputs->spec->endpoint ||
            str_has(inputs->ledger->state.endpoint, str_format(a, "//%s:", address_format(a, record->address))));
}

NodeActions decide_node_actions(Arena *a, const Inputs *inputs, const World *world, Problems *problems)
{
    NodeActions actions = {0};
    Versions base = base_versions(a, inputs, world);
    bool restores = inputs->operation == OPERATION_RESTORE;
    /* The control plane first, so that it gets the lowest numbers and the first pick of hosts. */
    for (int controlplane = 1; controlplane >= 0; controlplane--) {
        each(node, inputs->spec->nodes) {
            if (node->controlplane != controlplane)
                continue;
            const NodeRecord *record = ledger_find(inputs->ledger, node->name);
            NodeAction action = {.kind = record ? NODE_UNSEEN : NODE_CREATE,
                                 .node = machine_settle_storage(a, node, record, &facts_of(world, record)->vm),
                                 .record = record,
                                 .facts = facts_of(world, record)};
            if (record)
                action.next = *record;
            action.node = without_lost_pins(a, inputs, action.node, &action.facts->vm);
            action.cedes_address = record && action.facts->vm.lost_host && !is_endpoint(a, inputs, record);
            if (record && action.facts->vm.presence != FACT_UNKNOWN)
                restores ? decide_restored(&action) : decide_existing(a, inputs, base, &action, problems);
            if (record || !restores)
                push(a, actions, action);
        }
    }
    /* A successor that still has its predecessor was never made, and is simply forgotten. */
    each(record, inputs->ledger->nodes)
        if (!spec_node(inputs->spec, record->name) && ledger_find(inputs->ledger, record->name) == record)
            push(
                a, actions,
                (NodeAction){.kind = NODE_REMOVE, .record = record, .facts = facts_of(world, record), .next = *record});
    return actions;
}
