/* The health gate before a disruption, and the steps that take pods and replicas off a node. */
#include "internal.h"

static const char unhealthy_hint[] =
    "Slipway disrupts a node only while the rest is healthy. Repair that first, then retry the job.";
static const char rebuild_hint[] =
    "A rebuild can take long, and needs room on the storage nodes; `timeouts.drain` bounds the wait.";

StepResult await_health(Scope *scope, const char *objection)
{
    int64_t patience = scope->env->spec->ready_timeout;
    return step_elapsed(scope->step) < patience ? step_wait(scope->step, "%s", objection)
                                                : step_fail(scope->step, "Gave up after %s of waiting for %s.",
                                                            duration_format(scope->arena, patience), objection);
}

static StepResult pass_gate(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    const char *hostname = scope.record->hostname;
    /* A member that keeps running is judged like a worker. */
    bool stops = !scope.args->gate.keeps_running;
    /* Or it would stand drained for as long as its backup takes. */
    if (stops && (scope.vm = machine_locate(a, scope.env, scope.record, NULL)).lock)
        return machine_await_unlock(&scope);
    step_hint(step, "%s", unhealthy_hint);
    EtcdView view = etcd_survey(a, scope.env, scope.ledger, scope.ledger->nodes);
    const char *objection =
        etcd_objection(a, view.members, view.healthy, stops ? hostname : "", scope.args->gate.leaving);
    each(member, view.members)
        if (!objection && scope.args->gate.whole_etcd && !strings_have(view.healthy, member->hostname))
            objection = str_format(a, "the etcd member on %s to be healthy", member->hostname);
    if (objection)
        return await_health(&scope, objection);
    Kube *kube = scope_kube(&scope);
    KubeNodes nodes;
    if (!kube || !kube_list_nodes(a, kube, &nodes, &scope.error))
        return scope_error(&scope);
    Strings excused = scope.args->gate.excused;
    each(record, scope.ledger->nodes) {
        const KubeNode *node = by_key(nodes, record->hostname);
        if (node && !kube_node_is_ready(node) && !str_eq(record->hostname, hostname) &&
            !strings_have(excused, record->hostname))
            return await_health(&scope, str_format(a, "%s to be Ready", record->hostname));
    }
    /* A node that is down holds no replica that could be lost, and storage may heal only once it is replaced. */
    if (!kube_node_is_ready(by_key(nodes, hostname)))
        return STEP_DONE;
    objection = addons_objection(a, kube, addons_wanted(a, scope.env->site, scope.env->spec), scope.ledger,
                                 scope.args->gate.leaving ? hostname : NULL, scope.args->gate.resting);
    step_hint(step, "%s", rebuild_hint);
    if (objection)
        return step_wait(step, "%s", objection);
    /* Spares the cluster an election. If it fails, that is all that is lost. */
    const FlavorDriver *driver = scope_driver(&scope);
    if (stops && scope.record->controlplane && view.healthy.count > 1 && driver->leads(a, scope_guest(&scope)) &&
        driver->step_down(a, scope_guest(&scope), &scope.error))
        step_log(step, "It led etcd, and has passed that on.");
    return STEP_DONE;
}

/* The drain may have been long, so the gate's rule for etcd is asked again. */
static StepResult spare_member(Step *step)
{
    AUTO_SCOPE scope;
    /* A shutdown would wait for sight of the VM and for its backup too, but without asking etcd afterwards. */
    bool shuts_down = step_args(step)->before_shutdown;
    if (!scope_open(&scope, step, shuts_down ? NEEDS_SIGHT : NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    if (shuts_down && scope.vm.lock)
        return machine_await_unlock(&scope);
    step_hint(step, "%s", unhealthy_hint);
    EtcdView view = etcd_survey(a, scope.env, scope.ledger, scope.ledger->nodes);
    const char *objection = etcd_objection(a, view.members, view.healthy, scope.record->hostname, false);
    return objection ? await_health(&scope, objection) : STEP_DONE;
}

/* Without a mark, it is lifted. */
static bool set_cordon(Scope *scope, Kube *kube, const char *mark)
{
    bool on = mark;
    NodePatch patch = {.unschedulable = &on};
    push(scope->arena, patch.annotations, (Pair){CORDON_MARK, mark});
    return kube_patch_node(scope->arena, kube, scope->record->hostname, patch, &scope->error);
}

/* `node` is NULL when Kubernetes has none. */
static bool read_node(Scope *scope, Kube **kube, const KubeNode **node)
{
    *kube = scope_kube(scope);
    *node = *kube ? kube_get_node(scope->arena, *kube, scope->record->hostname, &scope->error) : NULL;
    return *node || scope->error.kind == ERROR_NOT_FOUND;
}

static StepResult lift_cordon(Step *step, bool any)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube;
    const KubeNode *node;
    if (!read_node(&scope, &kube, &node))
        return scope_error(&scope);
    StepResult readmitted = replicas_readmit(&scope, kube, node);
    bool lifts = any ? node && node->unschedulable : cordoned_by_us(node);
    return readmitted != STEP_DONE ? readmitted : scope_outcome(&scope, !lifts || set_cordon(&scope, kube, NULL));
}

static StepResult uncordon_node(Step *step)
{
    return lift_cordon(step, step_args(step)->for_good);
}

static StepResult take_cordon_back(Step *step)
{
    return lift_cordon(step, false);
}

static bool has_any_label(const KubePod *pod, Strings labels)
{
    each(label, labels)
        if (by_key(pod->labels, *label))
            return true;
    return false;
}

static StepResult await_stranger(Scope *scope, const char *pod)
{
    step_hint(scope->step, "Delete that pod yourself, or cancel the job and plan again: the new plan names it.");
    return step_wait(scope->step, "the pod %s to go: it has no controller, and the plan did not name it", pod);
}

/* Through the eviction API alone, so that disruption budgets hold. STEP_DONE when no pod is left. */
static StepResult evict_pods(Scope *scope, Kube *kube, bool kubelet_alive)
{
    Arena *a = scope->arena;
    KubePods pods = {0}, page;
    for (const char *next = ""; next;) {
        if (!kube_list_pods(a, kube, scope->record->hostname, &next, &page, &scope->error))
            return scope_error(scope);
        each(pod, page)
            push(a, pods, *pod);
    }
    const char *blocked = NULL, *leaving = NULL, *stranger = NULL;
    Strings named = scope->args->pods, guarded = replicas_guarded_pods(a, kube, scope->record->hostname);
    each(pod, pods) {
        const char *namespace = pod->namespace, *name = pod->name;
        bool ending = pod->ending, bare = !pod_controller(pod);
        /* Only a kubelet can finish a pod's deletion. */
        if (pod_stays_on_node(pod) || has_any_label(pod, guarded) || (ending && !kubelet_alive))
            continue;
        if (!ending && bare && !strings_have(named, pod->uid)) {
            stranger = str_format(a, "%s/%s", namespace, name);
            continue;
        }
        leaving = str_or(leaving, str_format(a, "%s/%s", namespace, name));
        json_t *eviction = jpack(a, "{ss ss s{ss ss}}", "apiVersion", "policy/v1", "kind", "Eviction", "metadata",
                                 "namespace", namespace, "name", name);
        const char *path = str_format(a, "/api/v1/namespaces/%s/pods/%s/eviction", namespace, name);
        if (ending)
            continue;
        if (kube_call(a, kube, (KubeRequest){.method = "POST", .path = path, .body = eviction}, &scope->error)) {
            if (bare || pod_has_empty_dir(pod))
                step_log(scope->step, "Evicted the pod %s/%s, %s.", namespace, name,
                         bare ? "which no controller makes anew" : "and with it its emptyDir data");
        } else if (scope->error.kind == ERROR_THROTTLED)
            blocked = str_or(blocked, str_format(a, "the pod %s/%s may not be evicted. In the namespace %s: %s",
                                                 namespace, name, namespace, scope->error.message));
        else if (scope->error.kind != ERROR_NOT_FOUND)
            return scope_error(scope);
    }
    if (stranger)
        return await_stranger(scope, stranger);
    if (blocked) {
        step_hint(scope->step, "Give that workload another replica, or change its PodDisruptionBudget. If the job "
                               "fails here or is cancelled, the node takes pods again.");
        return step_wait(scope->step, "the drain: %s", blocked);
    }
    step_hint(scope->step, "Look at the pod's finalizers and its grace period.");
    return leaving ? step_wait(scope->step, "the drain: the pod %s has yet to end", leaving) : STEP_DONE;
}

static StepResult await_volumes(Scope *scope, Kube *kube)
{
    KubeAttachments attachments;
    bool listed = kube_list_attachments(scope->arena, kube, &attachments, &scope->error);
    const KubeAttachment *attachment = by_key(attachments, scope->record->hostname);
    if (!attachment)
        return scope_outcome(scope, listed);
    step_hint(scope->step, "Look at the CSI driver's log, and at `kubectl get volumeattachments`.");
    return step_wait(scope->step, "the volume %s to detach", str_or(attachment->volume, attachment->name));
}

static StepResult drain_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube;
    const KubeNode *node;
    if (!read_node(&scope, &kube, &node))
        return scope_error(&scope);
    if (!node)
        return STEP_DONE;
    if (!node->unschedulable && !set_cordon(&scope, kube, "true"))
        return scope_error(&scope);
    bool alone = scope.ledger->nodes.count == 1, alive = kube_node_is_ready(node);
    if (alone)
        step_log(step, "This is the only node, so its pods have nowhere to go and stay.");
    StepResult result = alone ? STEP_DONE : evict_pods(&scope, kube, alive);
    if (result == STEP_DONE && alive && !alone)
        result = await_volumes(&scope, kube);
    /* Only now, so that a drain which is cancelled is taken back. */
    return result == STEP_DONE && scope.args->for_good ? scope_outcome(&scope, set_cordon(&scope, kube, "held"))
                                                       : result;
}

static StepResult check_local_volumes(Scope *scope, Kube *kube)
{
    Residents residents = {0};
    if (!residents_read(scope->arena, kube, scope->record->hostname, &residents, &scope->error))
        return scope_error(scope);
    Strings lost = scope->args->lost;
    each(resident, residents) {
        if (resident->kind == RESIDENT_VOLUME && !strings_have(lost, resident->name)) {
            step_hint(scope->step, "Move its data, or plan again and agree to its loss.");
            return step_fail(scope->step, "The node now has the local volume %s, which the plan did not name.",
                             resident->name);
        }
    }
    return STEP_DONE;
}

/* Cordoned first, so that no new volume comes to it, and so that a later plan sees a job that stopped halfway. */
static StepResult evacuate_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube;
    const KubeNode *node;
    if (!read_node(&scope, &kube, &node))
        return scope_error(&scope);
    StepResult result = check_local_volumes(&scope, kube);
    if (result != STEP_DONE)
        return result;
    if (node && !node->unschedulable && !set_cordon(&scope, kube, "true"))
        return scope_error(&scope);
    return replicas_evacuate(&scope, kube);
}

static StepResult retire_node(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_RECORD);
    return kube ? replicas_retire(&scope, kube) : scope.result;
}

static StepResult forget_node(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_RECORD);
    return kube ? replicas_forget(&scope, kube) : scope.result;
}

static StepResult defer_forgetting(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    put_keyed(scope.arena, edit.state.stores_to_renew, {scope.record->hostname, scope.args->lost});
    return scope_outcome(&scope, ledger_commit(&edit));
}

static StepResult renew_node(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_RECORD);
    return kube ? replicas_renew(&scope, kube) : scope.result;
}

static StepResult await_replicas(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    const char *shortage = replicas_heal(scope.arena, kube, NULL, (Strings){0});
    step_hint(step, "%s", rebuild_hint);
    return shortage ? step_wait(step, "%s", shortage) : STEP_DONE;
}

const StepHandler drain_steps[] = {
    {STEP_NODE_GATE, pass_gate, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_NODE_EVACUATE, evacuate_node, 2 * HOUR, MINUTE, take_cordon_back},
    {STEP_NODE_DRAIN, drain_node, 2 * HOUR, MINUTE, take_cordon_back},
    {STEP_ETCD_SPARE, spare_member, 15 * MINUTE, SECOND, take_cordon_back},
    {STEP_NODE_UNCORDON, uncordon_node, 15 * MINUTE, SECOND, NULL},
    {STEP_STORAGE_RETIRE, retire_node, 2 * HOUR, MINUTE, take_cordon_back},
    {STEP_STORAGE_FORGET, forget_node, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_STORAGE_DEFER, defer_forgetting, 5 * MINUTE, 0, NULL},
    {STEP_STORAGE_RENEW, renew_node, 15 * MINUTE, 10 * SECOND, NULL},
    {STEP_STORAGE_HEAL, await_replicas, 2 * HOUR, MINUTE, NULL},
    {0},
};
