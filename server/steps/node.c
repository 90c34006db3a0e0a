/* Steps that take a node from its seed to Ready, and down again. */
#include "internal.h"

bool record_settings(Scope *scope, bool with_system)
{
    json_t *settings =
        node_settings(scope->arena, scope->env->spec, scope->ledger, scope->node, scope->ledger->state.secret_versions);
    static const char *const system[] = {SETTING_OS, SETTING_EXTENSIONS, SETTING_BIRTH};
    for (size_t i = 0; !with_system && i < COUNT(system); i++)
        json_object_set(settings, system[i], json_object_get(scope->record->settings, system[i]));
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    edit.record.settings = settings;
    pairs_set(scope->arena, &edit.state.unconfirmed, scope->record->uuid, NULL);
    return ledger_commit(&edit);
}

static StepResult seed_node(Step *step)
{
    AUTO_SCOPE scope;
    const char *host = step_args(step)->host;
    if (!scope_open_alone(&scope, step, host ? NEEDS_RECORD : NEEDS_VM))
        return scope.result;
    const FlavorDriver *driver = scope_driver(&scope);
    NamedFiles files = {0};
    if (machine_seed_is_due(&scope)) {
        const Secret *config = driver->render(scope.arena, scope_guest(&scope), &scope.error);
        if (!config || !record_settings(&scope, true))
            return scope_error(&scope);
        files = driver->seed(scope.arena, scope_guest(&scope), config);
    }
    return host ? machine_store_seed(&scope, host, files) : machine_attach_seed(&scope, files);
}

static StepResult await_boot(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    const char *remarks;
    if (scope_driver(&scope)->probe(a, scope_guest(&scope), &remarks, &scope.error))
        return STEP_DONE;
    const Nic *nic = scope.node ? &scope.node->nics.items[0] : NULL;
    step_hint(
        step,
        "Open the console of VM %d in Proxmox. %s If it shows %s, check that %s%s carries the subnet %s, and that "
        "Slipway's own network reaches it. "
        "Then retry the job.",
        scope.record->vmid, scope_flavor(&scope)->boot_advice, address_format(a, scope.record->address),
        nic ? nic->bridge : "its bridge", nic && nic->vlan ? str_format(a, " with VLAN %d", nic->vlan) : "",
        cidr_format(a, (scope.node ? scope.node->network : scope.env->spec->network)->subnet));
    return step_wait(step, "%s to answer (tried %s)", scope.record->hostname, scope.error.message);
}

static StepResult configure_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    const FlavorDriver *driver = scope_driver(&scope);
    bool staged = scope.args->configure.staged, needs_restart;
    StepResult safe = confirm_nothing_hidden(&scope);
    if (safe != STEP_DONE)
        return safe;
    const Secret *config = driver->render(scope.arena, scope_guest(&scope), &scope.error);
    return scope_outcome(&scope, config &&
                                     driver->configure(scope.arena, scope_guest(&scope), config,
                                                       staged ? CONFIGURE_AT_NEXT_BOOT : CONFIGURE_LIVE, &needs_restart,
                                                       &scope.error) &&
                                     (staged || record_settings(&scope, false)));
}

/* The node's own word on why it is late, asked only once it is. */
static const char *own_word(Scope *scope)
{
    AUTO_ERROR error = {0};
    const char *remarks = NULL;
    if (step_elapsed(scope->step) < 5 * SECOND)
        return "";
    if (!scope_driver(scope)->probe(scope->arena, scope_guest(scope), &remarks, &error) && !remarks)
        remarks = error.message;
    return remarks ? str_format(scope->arena, " (%s)", remarks) : "";
}

const KubeNode *await_registration(Scope *scope, Kube **kube)
{
    *kube = scope_kube(scope);
    const KubeNode *node = *kube ? kube_get_node(scope->arena, *kube, scope->record->hostname, &scope->error) : NULL;
    step_hint(scope->step,
              "Look at the kubelet's log on the node. It needs working DNS and time, its container images, and the API "
              "at %s.",
              str_or(scope->ledger->state.endpoint, "its endpoint"));
    if (!node)
        scope->result =
            scope->error.kind == ERROR_NOT_FOUND
                ? step_wait(scope->step, "%s to register with Kubernetes%s", scope->record->hostname, own_word(scope))
                : scope_error(scope);
    return node;
}

static StepResult join_cluster(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_RECORD);
    return kube
               ? scope_outcome(&scope, scope_driver(&scope)->join(scope.arena, scope_guest(&scope), kube, &scope.error))
               : scope.result;
}

static StepResult label_node(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube;
    const KubeNode *node = scope_open_alone(&scope, step, NEEDS_RECORD) ? await_registration(&scope, &kube) : NULL;
    if (!node)
        return scope.result;
    /* A label may be what tells a storage to start writing. */
    StepResult mounted = scope.record->joined ? STEP_DONE : await_node_volumes(&scope);
    if (mounted != STEP_DONE)
        return mounted;
    Fields fields = {0};
    NodePatch patch;
    bool differs = labels_differ(scope.arena, scope.node, scope.record, node, &fields, &patch);
    if (scope.args->host && !by_key(node->labels, ZONE_LABEL))
        push(scope.arena, patch.labels, (Pair){ZONE_LABEL, scope.args->host});
    return scope_outcome(&scope, (!differs && !patch.labels.count) ||
                                     kube_patch_node(scope.arena, kube, node->name, patch, &scope.error));
}

static StepResult await_ready(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube;
    const KubeNode *node = scope_open_alone(&scope, step, NEEDS_RECORD) ? await_registration(&scope, &kube) : NULL;
    if (!node)
        return scope.result;
    const char *name = scope.record->hostname, *old_boot = scope.args->ready.after_boot;
    /* A restored Node describes the VM that the snapshot knew. */
    if ((old_boot && str_eq(old_boot, node->boot_id)) ||
        strcasecmp(str_or(node->system_uuid, scope.record->uuid), scope.record->uuid) != 0)
        return step_wait(step, "the kubelet of %s to report since its start%s", name, own_word(&scope));
    if (kube_node_is_ready(node))
        return await_node_volumes(&scope);
    step_hint(step, "Look at `kubectl describe node %s`, and at the pods of kube-system on it.", name);
    const KubeCondition *ready = by_key(node->conditions, "Ready");
    return step_wait(step, "%s to be Ready: %.300s", name,
                     str_or(ready ? ready->message : NULL, "it has not reported"));
}

static bool record_as_defined(Scope *scope)
{
    const NodeSpec *node = scope->node;
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    if (edit.record.joined)
        edit.record.host_key = node->host;
    edit.record.joined = true;
    edit.record.owned = machine_owned_after(scope->arena, node, &edit.record);
    if (edit.record.macs.count > node->nics.count && !strings_have(node->ignore, "extraNics"))
        edit.record.macs.count = node->nics.count;
    /* Plain machines have no etcd to found, so their first is what fixes the network. */
    edit.state.bootstrapped = edit.state.bootstrapped || !scope->env->spec->kubernetes;
    return ledger_commit(&edit);
}

static StepResult record_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    AUTO_TRANSACTION transaction = transaction_begin(scope.env->store);
    return scope_outcome(&scope, record_as_defined(&scope) &&
                                     (!scope.args->record_settings || record_settings(&scope, false)) &&
                                     transaction_commit(&transaction, &scope.error));
}

static StepResult escalate(Scope *scope, const char *method, const char *announcement)
{
    if (announcement)
        step_log(scope->step, "%s", announcement);
    if (!step_remember(scope->step, "method", jpack(scope->arena, "s", method), &scope->error))
        return scope_error(scope);
    return step_wait(scope->step, "the node to turn off");
}

/* Through the system, then by ACPI, then hard. The guest agent is never needed. */
static StepResult shut_down_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_SIGHT))
        return scope.result;
    if (scope.args->for_good && !scope.record->leaving && !scope_set(&scope, record.leaving, true))
        return scope_error(&scope);
    if (!scope.vm.running) {
        StepResult off = machine_power_off(&scope, false);
        bool ran = step_recall(step, "method") || step_recall(step, "task");
        return off == STEP_DONE && !ran ? step_conclude(step, false, "It does not run.") : off;
    }
    /* What paused it, such as a full storage, may be why it goes. */
    if (scope.vm.paused && scope.args->for_good)
        return scope.vm.hibernated ? step_conclude(step, false, "It is hibernated.") : machine_power_off(&scope, true);
    /* A guest that turns itself off breaks its backup off. */
    StepResult available = machine_make_available(&scope);
    if (available != STEP_DONE)
        return available;
    Arena *a = scope.arena;
    const char *method = json_string_value(step_recall(step, "method")),
               *patience = duration_format(a, scope.env->spec->shutdown_timeout);
    if (!method)
        return scope_driver(&scope)->shut_down(a, scope_guest(&scope), &scope.error)
                   ? escalate(&scope, "system", NULL)
                   : escalate(&scope, "acpi",
                              str_format(a, "The node did not take the request (%s). Pressing its power button.",
                                         scope.error.message));
    /* The HA manager would start it again unless told too, and stops it hard by itself. */
    if (scope.vm.ha_state)
        return machine_power_off(&scope, false);
    if (str_eq(method, "system"))
        return step_elapsed(step) < scope.env->spec->shutdown_timeout
                   ? step_wait(step, "the node to turn off")
                   : escalate(&scope, "acpi",
                              str_format(a, "It still runs after %s. Pressing its power button.", patience));
    if (str_eq(method, "acpi") && scope.task_failure)
        return escalate(&scope, "hard",
                        str_format(a, "It ignored the power button for %s. Stopping the VM hard.", patience));
    return machine_power_off(&scope, str_eq(method, "hard"));
}

static StepResult unregister_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube = scope_kube(&scope);
    return scope_outcome(&scope, kube && kube_delete_node(scope.arena, kube, scope.record->hostname, &scope.error));
}

static StepResult release_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_LEDGER))
        return scope.result;
    AUTO_TRANSACTION transaction = transaction_begin(scope.env->store);
    bool abandons = scope.record && scope.record->lost_host;
    return scope_outcome(
        &scope, (!abandons || machine_abandon(&scope)) &&
                    ledger_release_node(scope.env->store, scope.ledger->cluster, scope.args->uuid, &scope.error) &&
                    transaction_commit(&transaction, &scope.error));
}

const StepHandler node_steps[] = {
    {STEP_NODE_SEED, seed_node, 15 * MINUTE, 3 * SECOND, NULL},
    {STEP_NODE_BOOT, await_boot, 10 * MINUTE, 40 * SECOND, NULL},
    {STEP_NODE_CONFIGURE, configure_node, 5 * MINUTE, 2 * SECOND, NULL},
    {STEP_NODE_JOIN, join_cluster, 15 * MINUTE, 40 * SECOND, NULL},
    {STEP_NODE_LABEL, label_node, 15 * MINUTE, 20 * SECOND, NULL},
    {STEP_NODE_READY, await_ready, 15 * MINUTE, 40 * SECOND, NULL},
    {STEP_NODE_RECORD, record_node, 5 * MINUTE, 0, NULL},
    {STEP_NODE_SHUTDOWN, shut_down_node, 30 * MINUTE, 30 * SECOND, NULL},
    {STEP_NODE_UNREGISTER, unregister_node, 15 * MINUTE, SECOND, NULL},
    {STEP_NODE_RELEASE, release_node, 5 * MINUTE, 0, NULL},
    {0},
};
