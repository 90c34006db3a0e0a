#include "internal.h"

#include <inttypes.h>

enum { LONGEST_CREDENTIAL_DAYS = 365 };

bool visible_clusters(Call *call, const char *name, ClusterViews *views)
{
    Arena *a = call->arena;
    ClusterSummaries clusters;
    *views = (ClusterViews){0};
    if (!clusters_list(a, call->app->store, name, &clusters, &call->error))
        return false;
    each(cluster, clusters) {
        if (!call_may(call, ROLE_VIEWER, cluster->name))
            continue;
        const JobSummary *job = latest_job(a, call->app->store, cluster->name, &call->error);
        if (!job)
            return false;
        ClusterView view = {*cluster, {HEALTH_INCOMPLETE, .summary = "Not every node has joined yet."}, *job};
        if (cluster->status)
            view.status = *cluster->status;
        view.cluster.status = NULL;
        /* What a job has yet to do is not drift. */
        if (job_is_unfinished(job))
            view.status.drift.count = 0;
        if (job_is_unfinished(job) && (job->state != JOB_PAUSED || view.status.checked < job->created))
            view.status.problems.count = 0;
        push(a, *views, view);
    }
    return true;
}

static json_t *present(Call *call, const char *name)
{
    Arena *a = call->arena;
    ClusterViews views;
    Appointments appointments;
    if (!visible_clusters(call, name, &views) || !appointments_list(a, call->app->store, &appointments, &call->error))
        return NULL;
    json_t *list = jpack(a, "[]");
    each(view, views) {
        Appointment *appointment = by_key(appointments, view->cluster.name);
        if (appointment && appointment->state == APPOINTMENT_WAITING)
            note_overtaking(call, &appointment->plan.shown);
        json_t *shown = encode(a, &cluster_summary_codec, &view->cluster);
        json_object_update(shown, encode(a, &cluster_status_view_codec, &view->status));
        jset(shown, "job", view->job.id ? encode(a, &job_summary_codec, &view->job) : json_null());
        jset(shown, "scheduled", appointment ? encode(a, &appointment_view_codec, appointment) : json_null());
        json_array_append(list, shown);
    }
    return list;
}

json_t *list_clusters(Call *call)
{
    return present(call, NULL);
}

static json_t *look_at_cluster(Call *call)
{
    return check_cluster(call->app, call->name, &call->error) ? json_null() : NULL;
}

json_t *show_cluster(Call *call)
{
    if (!revision_get(call->arena, call->app->store, call->name, 0, &call->error))
        return NULL;
    error_clear(&call->error);
    bool cached = str_eq(jstr(call->query, "cached"), "true"),
         current = cached || look_shared(call, look_at_cluster).current;
    if (current && call->error.kind)
        return NULL;
    json_t *clusters = present(call, call->name);
    if (clusters && !json_array_size(clusters))
        error_set(&call->error, ERROR_NOT_FOUND, "There is no cluster named %s.", call->name);
    if (json_array_size(clusters) && !cached)
        jset(json_array_get(clusters, 0), "stale", json_boolean(!current));
    return json_array_get(clusters, 0);
}

static const char *name_snapshots(Arena *a, Snapshots snapshots)
{
    Strings names = {0};
    each(snapshot, snapshots)
        push(a, names, str_format(a, "%" PRId64 " (%s)", snapshot->id, snapshot->created));
    return names.count
               ? str_format(a, ", and its etcd snapshot%s %s", names.count > 1 ? "s" : "", strings_join(a, names, ", "))
               : "";
}

static json_t *drop_cluster(Call *call)
{
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    const Ledger *ledger = ledger_get(call->arena, store, call->name, &call->error);
    const JobSummary *job = ledger ? latest_job(call->arena, store, call->name, &call->error) : NULL;
    if (!job)
        return NULL;
    if (job_is_unfinished(job)) {
        error_set(&call->error, ERROR_CONFLICT, "Job %" PRId64 " is at work on %s. Wait for it to end, or cancel it.",
                  job->id, call->name);
        return NULL;
    }
    Snapshots snapshots;
    if (!snapshots_list(call->arena, store, call->name, &snapshots, &call->error))
        return NULL;
    if (!str_eq(jstr(call->body, "confirm"), call->name)) {
        error_set(&call->error, ERROR_CONFLICT, "Forgetting %s deletes Slipway's copy of its keys%s. Its VMs stay.",
                  call->name, name_snapshots(call->arena, snapshots));
        error_set_hint(&call->error, "Export it%s first, then confirm with its name (--confirm NAME).",
                       snapshots.count ? " and download the snapshots that you need" : "");
        return NULL;
    }
    json_t *vmids = jpack(call->arena, "[]"), *seeds = jpack(call->arena, "[]");
    each(record, ledger->nodes) {
        json_array_append_new(vmids, json_integer(record->vmid));
        if (record->seed_host)
            json_array_append(seeds, jpack(call->arena, "s", record->name));
    }
    json_t *left = jpack(call->arena, "{sO sO s[]}", "vmids", vmids, "nodesWithSeeds", seeds, "deletedSnapshots");
    each(snapshot, snapshots)
        json_array_append_new(jget(left, "deletedSnapshots"), json_integer(snapshot->id));
    json_t *details = jclone(call->arena, left);
    if (ledger->state.rotation.cutoff)
        jset_str(details, "keysSince", time_format(call->arena, ledger->state.rotation.cutoff));
    return cluster_delete(store, call->name, &call->error) && call_audit(call, call->name, details) &&
                   end_cluster(call->app, call->name, call->caller.user, &call->error) &&
                   transaction_commit(&transaction, &call->error)
               ? left
               : NULL;
}

json_t *forget_cluster(Call *call)
{
    json_t *left = drop_cluster(call);
    snapshots_sweep(call->app->store, false);
    return left;
}

static bool note_issue(Call *call, int64_t expires)
{
    AUTO_LEDGER_EDIT edit = ledger_edit(call->arena, call->app->store, call->name, NULL, &call->error);
    put_keyed(call->arena, edit.state.issued, {call->kind, expires});
    return ledger_commit(&edit);
}

json_t *read_credential(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    if (!ledger)
        return NULL;
    const FlavorDriver *driver = driver_find(env.spec->flavor);
    const Secret *content = NULL;
    int64_t days = jget(call->query, "days") ? jint(call->query, "days") : LONGEST_CREDENTIAL_DAYS;
    if (days < 1 || days > LONGEST_CREDENTIAL_DAYS) {
        error_set(&call->error, ERROR_INVALID, "A credential lasts from 1 to %d days.", LONGEST_CREDENTIAL_DAYS);
        return NULL;
    }
    int64_t credential_lifetime = days * DAY;
    if (str_eq(call->kind, "kubeconfig"))
        content = cluster_kubeconfig(a, &env, ledger, credential_lifetime, &call->error);
    else if (driver->client_config && str_eq(call->kind, driver->flavor->client_config_name))
        content = driver->client_config(a, ledger, credential_lifetime, &call->error);
    else
        error_set(&call->error, ERROR_NOT_FOUND, "A %s cluster has no %s.", driver->flavor->name, call->kind);
    int64_t expires = time_now() + credential_lifetime;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    if (!content || !note_issue(call, expires))
        return NULL;
    json_t *details = jpack(a, "{ss ss}", "kind", call->kind, "expires", time_format(a, expires)),
           *answer = jclone(a, details);
    jset_str(answer, "content", secret_reveal(content));
    return call_commit(call, &transaction, call->name, details, answer);
}

json_t *issue_kubeconfig(Call *call)
{
    enum { LONGEST_MINUTES = 8 * 60 };
    Arena *a = call->arena;
    int64_t minutes = jget(call->query, "minutes") ? jint(call->query, "minutes") : LONGEST_MINUTES;
    if (minutes < 1 || minutes > LONGEST_MINUTES) {
        error_set(&call->error, ERROR_INVALID, "A personal kubeconfig lasts from 1 to %d minutes.", LONGEST_MINUTES);
        return NULL;
    }
    int64_t lifetime = minutes * MINUTE;
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    /* Kubernetes has nothing to plan. */
    Role role = call_may(call, ROLE_OPERATOR, call->name) ? role_on(&call->rights, call->name) : ROLE_VIEWER;
    const Secret *content =
        ledger ? cluster_personal_kubeconfig(a, &env, ledger, call->caller.user, role, lifetime, &call->error) : NULL;
    json_t *answer = jpack(a, "{ss ss ss}", "kind", "personal kubeconfig", "role", role_name(role), "expires",
                           time_format(a, time_now() + lifetime));
    if (!content || !call_audit(call, call->name, answer))
        return NULL;
    jset_str(answer, "content", secret_reveal(content));
    return answer;
}

json_t *read_secret_output(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    const Secret *value = ledger ? cluster_secret_output(a, &env, ledger, call->kind, &call->error) : NULL;
    return value && call_audit(call, call->name, jpack(a, "{ss}", "kind", call->kind))
               ? jpack(a, "{ss ss}", "name", call->kind, "value", secret_reveal(value))
               : NULL;
}

json_t *show_application(Call *call)
{
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    if (!ledger)
        return NULL;
    const Addon *addon = addons_find(addons_wanted_on(call->arena, env.site, env.spec, ledger), call->kind);
    if (addon && addon->release.chart)
        return addon_application(call->arena, addon);
    error_set(&call->error, ERROR_NOT_FOUND, "The cluster has no add-on or chart named %s.", call->kind);
    return NULL;
}

json_t *export_cluster(Call *call)
{
    ClusterEnv env;
    const char *definition = definition_in_force(call->arena, call->app->store, call->name, &call->error);
    const Ledger *ledger = definition ? open_cluster_as(call, definition, &env) : NULL;
    json_t *files = ledger ? cluster_export(call->arena, &env, ledger, &call->error) : NULL;
    if (!files || !call_audit(call, call->name, NULL))
        return NULL;
    json_object_set(files, "definition.yaml", jpack(call->arena, "s", definition));
    return jpack(call->arena, "{sO}", "files", files);
}

json_t *show_ssh(Call *call)
{
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    return ledger ? cluster_ssh(call->arena, &env, ledger, &call->error) : NULL;
}

json_t *show_inventory(Call *call)
{
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    return ledger ? cluster_inventory(call->arena, &env, ledger) : NULL;
}

json_t *list_revisions(Call *call)
{
    return revisions_list(call->arena, call->app->store, call->name, &call->error);
}

json_t *show_revision(Call *call)
{
    Arena *a = call->arena;
    const Revision *revision = revision_get(a, call->app->store, call->name, call->id, &call->error);
    if (!revision)
        return NULL;
    int64_t against = jget(call->query, "against") ? jint(call->query, "against") : revision->number - 1;
    const Revision *other =
        against ? revision_get(a, call->app->store, call->name, against, &call->error) : &(Revision){.definition = ""};
    if (!other)
        return NULL;
    json_t *view = encode(a, &revision_codec, revision);
    jset(view, "diff", jarray_of(a, text_diff(a, other->definition, revision->definition)));
    return view;
}
