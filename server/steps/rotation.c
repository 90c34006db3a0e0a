/* The steps that replace a running cluster's keys. The ledger says which phase is in force, and who is through it. */
#include "internal.h"

#define SYSTEM_API "/api/v1/namespaces/kube-system"

static const Ledger *ledger_in_phase(const Scope *scope, RotationPhase phase)
{
    Ledger *ledger = NEW(scope->arena, Ledger);
    *ledger = *scope->ledger;
    ledger->secrets = secrets_in_phase(scope->arena, scope_flavor(scope), ledger->secrets, phase);
    return ledger;
}

/* ---- What Kubernetes itself holds of the old keys ---- */

static bool delete_join_tokens(Scope *scope, Kube *kube)
{
    Arena *a = scope->arena;
    const FlavorDriver *driver = scope_driver(scope);
    const char *own = driver->join_token ? driver->join_token(a, scope->ledger->secrets) : "",
               *kept = str_format(a, "bootstrap-token-%.*s", (int)strcspn(own, "."), own);
    const json_t *tokens =
        kube_get(a, kube, &scope->error, SYSTEM_API "/secrets?fieldSelector=type%%3Dbootstrap.kubernetes.io/token");
    each_json(token, jget(tokens, "items"))
        if (!str_eq(jstr(token, "metadata.name"), kept) &&
            !kube_delete(a, kube, str_format(a, SYSTEM_API "/secrets/%s", jstr(token, "metadata.name")), &scope->error))
            return false;
    return tokens;
}

/* kubeadm's joining nodes take the authority from here. */
static bool update_cluster_info(Scope *scope, Kube *kube)
{
    static const char path[] = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
    Arena *a = scope->arena;
    Identity authority;
    const json_t *info = kube_get(a, kube, &scope->error, "%s", path);
    if (!info)
        return scope->error.kind == ERROR_NOT_FOUND;
    json_t *config = yaml_load(a, str_or(jstr(info, "data.kubeconfig"), "{}"), &scope->error);
    if (!config || !scope_driver(scope)->kubernetes_authority(a, scope->ledger->secrets, &authority, &scope->error))
        return false;
    each_json(cluster, jget(config, "clusters"))
        jset_str(cluster, "cluster.certificate-authority-data", base64_encode(a, authority.certificate));
    return kube_merge(a, kube, path, jpack(a, "{s{ss}}", "data", "kubeconfig", yaml_dump(a, config)), &scope->error);
}

/* The API server only ever adds authorities to that ConfigMap, which aggregated APIs go by. It makes a new one. */
bool retire_old_trust(Scope *scope, Kube *kube)
{
    return delete_join_tokens(scope, kube) && update_cluster_info(scope, kube) &&
           kube_delete(scope->arena, kube, SYSTEM_API "/configmaps/extension-apiserver-authentication", &scope->error);
}

static bool has_all(Arena *a, const char *roots, const char *wanted)
{
    static const char end[] = "-----END CERTIFICATE-----";
    for (const char *next; (next = strstr(wanted, end)); wanted = next + strlen(end))
        if (!str_has(roots, str_trim(a, str_slice(a, wanted, (size_t)(next - wanted)))))
            return false;
    return true;
}

bool pods_need_both_authorities(RotationPhase phase)
{
    return phase == ROTATION_RESTART || phase == ROTATION_SWITCH;
}

/* It holds only once a look finds nothing to write, since a controller that still runs would write the old back. */
bool pods_get_both_authorities(Scope *scope, Kube *kube)
{
    Arena *a = scope->arena;
    Identity both;
    const json_t *namespaces = kube_get(a, kube, &scope->error, "/api/v1/namespaces"),
                 *maps = namespaces ? kube_get(a, kube, &scope->error,
                                               "/api/v1/configmaps?fieldSelector=metadata.name%%3Dkube-root-ca.crt")
                                    : NULL;
    if (!maps || !scope_driver(scope)->kubernetes_authority(a, scope->ledger->secrets, &both, &scope->error))
        return false;
    const char *lacking = NULL;
    each_json(item, jget(namespaces, "items")) {
        const char *namespace = jstr(item, "metadata.name");
        const json_t *map = jfind(jget(maps, "items"), "metadata.namespace", namespace);
        if (jget(item, "metadata.deletionTimestamp") ||
            has_all(a, json_string_value(json_object_get(jget(map, "data"), "ca.crt")), both.certificate))
            continue;
        lacking = namespace;
        if (scope_flavor(scope)->publishes_one_authority &&
            !kube_apply(a, kube,
                        jpack(a, "{ss ss s{ss ss?} s{ss}}", "apiVersion", "v1", "kind", "ConfigMap", "metadata", "name",
                              "kube-root-ca.crt", "namespace", namespace, "data", "ca.crt", both.certificate),
                        &scope->error))
            return false;
    }
    return !lacking || fail(&scope->error, ERROR_PENDING, "pods in %s to be given both authorities", lacking);
}

/* ---- Phases ---- */

static bool clear_the_way(Scope *scope, RotationPhase phase)
{
    if (!scope->env->spec->kubernetes)
        return true;
    Kube *kube = scope_kube(scope);
    if (!kube || (pods_need_both_authorities(phase) && !pods_get_both_authorities(scope, kube)))
        return false;
    /* An old token would get a certificate from the new authority. */
    return phase == ROTATION_SWITCH ? delete_join_tokens(scope, kube)
                                    : phase != ROTATION_NONE || retire_old_trust(scope, kube);
}

static const Secret *with_successors(Scope *scope)
{
    Arena *a = scope->arena;
    const Secret *fresh = scope_driver(scope)->make_secrets(a, scope->env->tools, &scope->error),
                 *secrets = scope->ledger->secrets;
    if (fresh && scope->env->spec->kubernetes)
        secrets = snapshot_keep_key(a, secrets, &scope->error);
    return fresh && secrets ? secrets_with_successors(a, scope_flavor(scope), secrets, fresh) : NULL;
}

static StepResult enter_phase(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    RotationPhase phase = scope.args->phase;
    if (scope.ledger->state.rotation.phase == phase)
        return STEP_DONE;
    const Secret *secrets = phase == ROTATION_TRUST ? with_successors(&scope) : scope.ledger->secrets;
    if (!secrets || !clear_the_way(&scope, phase))
        return scope_error(&scope);
    secrets = secrets_in_phase(scope.arena, scope_flavor(&scope), secrets, phase);
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    const Rotation last = edit.state.rotation;
    edit.state.rotation =
        (Rotation){phase, .began = last.phase ? last.began : time_now(), .ended = last.ended, .cutoff = last.cutoff};
    if (!phase) {
        edit.state.rotation = (Rotation){.ended = time_now(), .cutoff = last.began};
        edit.state.issued.count = 0;
        step_log(step,
                 "The old keys no longer work. Download new credentials, and make a new backup and a new export.");
    }
    return scope_outcome(&scope, ledger_set_secrets(scope.env->store, scope.ledger->cluster, secrets, &scope.error) &&
                                     ledger_commit(&edit));
}

/* ---- Nodes ---- */

/* Only a handshake shows which keys a node takes, and a kept connection makes none. */
static const ClusterEnv *connecting_anew(const Scope *scope)
{
    ClusterEnv *env = NEW(scope->arena, ClusterEnv);
    *env = *scope->env;
    env->connections = NULL;
    return env;
}

static bool reaches_system(Scope *scope, const Ledger *ledger)
{
    const char *remarks;
    Guest guest = {connecting_anew(scope), ledger, scope->record, scope->node, NULL};
    return scope_driver(scope)->probe(scope->arena, guest, &remarks, &scope->error);
}

static bool reaches_api(Scope *scope, const Ledger *ledger)
{
    Kube *kube = kube_at_node(scope->arena, connecting_anew(scope), ledger, scope->record, &scope->error);
    return kube && kube_get(scope->arena, kube, &scope->error, SYSTEM_API);
}

static bool is_reached_with(Scope *scope, const Ledger *ledger)
{
    return reaches_system(scope, ledger) && (!scope->record->controlplane || reaches_api(scope, ledger));
}

/* No login with the old SSH key is tried, since servers shut out addresses whose logins fail. */
static bool refuses_old_keys(Scope *scope, RotationPhase phase)
{
    const Ledger *old = ledger_in_phase(scope, ROTATION_TRUST);
    if (phase == ROTATION_DROP_SYSTEM)
        return scope_driver(scope)->login || !reaches_system(scope, old);
    return phase != ROTATION_DROP_KUBERNETES || !scope->record->controlplane ||
           (!reaches_api(scope, old) && str_starts(scope->error.message, "Kubernetes answered 401"));
}

/* A Node stays Ready for a while without its kubelet. The first renewal may be the last of the kubelet before. */
static StepResult await_kubelet(Scope *scope)
{
    enum { RENEWALS = 2 };
    Arena *a = scope->arena;
    Kube *kube = scope_kube(scope);
    const json_t *lease =
        kube ? kube_get(a, kube, &scope->error, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/%s",
                        scope->record->hostname)
             : NULL;
    Strings seen = jstrings(a, step_recall(scope->step, "renewals"));
    if (jstr(lease, "spec.renewTime") && !strings_have(seen, jstr(lease, "spec.renewTime"))) {
        push(a, seen, jstr(lease, "spec.renewTime"));
        if (!step_remember(scope->step, "renewals", jarray_of(a, seen), &scope->error))
            return scope_error(scope);
    }
    return seen.count > RENEWALS ? STEP_DONE
                                 : step_wait(scope->step, "the kubelet of %s to report", scope->record->hostname);
}

static StepResult stage_keys(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    if (!scope_driver(&scope)->take_keys(scope.arena, scope_guest(&scope), CONFIGURE_AT_NEXT_BOOT, &scope.error))
        return scope_error(&scope);
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    put_keyed(scope.arena, edit.state.rotation.staged, scope.record->uuid);
    return scope_outcome(&scope, ledger_commit(&edit));
}

/* The next phase begins only once it is proven that Slipway can reach every node in it. */
static StepResult rotate_node(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    RotationPhase phase = scope.ledger->state.rotation.phase;
    const char *name = scope.record->hostname;
    step_hint(step, "The cluster keeps working as it is. Look at that node's logs, and then retry the job.");
    if (!step_recall(step, "taken") &&
        (!scope_driver(&scope)->take_keys(scope.arena, scope_guest(&scope), CONFIGURE_LIVE, &scope.error) ||
         !step_remember(step, "taken", json_true(), &scope.error)))
        return scope_error(&scope);
    if (!step_recall(step, "proven")) {
        if (!refuses_old_keys(&scope, phase))
            return step_wait(step, "%s to refuse the old keys", name);
        if (!is_reached_with(&scope,
                             ledger_in_phase(&scope, phase < ROTATION_SWITCH ? ROTATION_SWITCH : ROTATION_NONE)))
            return step_wait(step, "%s to accept the new keys (%s)", name, scope.error.message);
        if (!step_remember(step, "proven", json_true(), &scope.error))
            return scope_error(&scope);
    }
    StepResult reported = scope.env->spec->kubernetes && phase != ROTATION_RESTART ? await_kubelet(&scope) : STEP_DONE;
    if (reported != STEP_DONE)
        return reported;
    /* For namespaces that are new. */
    if (scope.env->spec->kubernetes && pods_need_both_authorities(phase)) {
        Kube *kube = scope_kube(&scope);
        if (!kube || !pods_get_both_authorities(&scope, kube))
            return scope_error(&scope);
    }
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    put_keyed(scope.arena, edit.state.rotation.done, scope.record->uuid);
    return scope_outcome(&scope, ledger_commit(&edit));
}

const StepHandler rotation_steps[] = {
    {STEP_ROTATION_ENTER, enter_phase, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_ROTATION_STAGE, stage_keys, 15 * MINUTE, 3 * SECOND, NULL},
    {STEP_ROTATION_NODE, rotate_node, 15 * MINUTE, 40 * SECOND, NULL},
    {0},
};
