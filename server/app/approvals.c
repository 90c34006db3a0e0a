/* The second person. The rule is that of the revision in force, so that no plan can lift it for itself. */
#include "internal.h"

#include <inttypes.h>

static const Spec *spec_of(App *app, Arena *a, const char *definition)
{
    Problems problems;
    return definition ? cluster_parse(a, app->grammar, definition, &problems) : NULL;
}

static const Spec *spec_in_force(App *app, Arena *a, const json_t *view)
{
    AUTO_ERROR error = {0};
    return spec_of(app, a, jstr(revision_get(a, app->store, jstr(view, "cluster"), 0, &error), "definition"));
}

bool needs_second_person(App *app, Arena *a, const json_t *view)
{
    const Spec *before = spec_in_force(app, a, view), *after = spec_of(app, a, jstr(view, "definition"));
    const char *rule = before ? jstr(before->json, "approval") : "none";
    if (str_eq(rule, "none") || str_matches(jstr(view, "operation"), "^(verify|snapshot)$"))
        return false;
    return !str_eq(rule, "destructive") || jbool(view, "destructive") || !after ||
           !str_eq(rule, jstr(after->json, "approval"));
}

bool may_share_secrets(Call *call, const json_t *view)
{
    Arena *a = call->arena;
    const Spec *before = spec_in_force(call->app, a, view), *after = spec_of(call->app, a, jstr(view, "definition"));
    Strings had = before ? cluster_secret_names(a, before) : (Strings){0},
            wanted = after ? cluster_secret_names(a, after) : (Strings){0};
    each(name, wanted) {
        if (!strings_have(had, *name) && !call_may(call, ROLE_ADMIN, NULL)) {
            error_set(
                &call->error, ERROR_FORBIDDEN,
                "This plan gives the cluster the stored secret %s, which needs the admin role for all of Slipway.",
                *name);
            return fail_hint(&call->error, "An admin can approve it as plan %" PRId64 ".", call->id);
        }
    }
    return true;
}

static json_t *view_of(Arena *a, int64_t id, const json_t *saved)
{
    return jpack(a, "{sI sO sO sO sO sO sO}", "plan", (json_int_t)id, "cluster", jget(saved, "view.cluster"),
                 "operation", jget(saved, "view.operation"), "summary", jget(saved, "view.summary"), "destructive",
                 jget(saved, "view.destructive"), "by", jget(saved, "first.by"), "at", jget(saved, "first.at"));
}

json_t *await_second_person(Call *call, json_t *saved)
{
    Arena *a = call->arena;
    const char *cluster = jstr(saved, "view.cluster");
    jset(saved, "first",
         jpack(a, "{ss ss sO}", "by", call->caller.user, "at", time_format(a, time_now()), "approval", call->body));
    Notice notice = {"approval.waiting", cluster, str_format(a, "%s: a plan waits for a second approval", cluster),
                     str_format(a, "%s asks to %s: %s.", call->caller.user, jstr(saved, "view.operation"),
                                jstr(saved, "view.summary")),
                     str_format(a, "/plans/%" PRId64, call->id)};
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    call->action = "plan.request";
    return saved_plan_await_second(call->app->store, call->id, saved, &call->error) &&
                   notify(call->app, notice, &call->error)
               ? call_commit(call, &transaction, cluster,
                             jpack(a, "{sI sO}", "plan", (json_int_t)call->id, "summary", jget(saved, "view.summary")),
                             jpack(a, "{sn sO}", "job", "awaiting", view_of(a, call->id, saved)))
               : NULL;
}

json_t *list_approvals(Call *call)
{
    json_t *waiting = saved_plans_waiting(call->arena, call->app->store, &call->error),
           *shown = jpack(call->arena, "[]");
    each_json(plan, waiting)
        if (call_may(call, ROLE_VIEWER, jstr(plan, "content.view.cluster")))
            json_array_append(shown, view_of(call->arena, jint(plan, "id"), jget(plan, "content")));
    return waiting ? shown : NULL;
}

json_t *reject_plan(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const json_t *saved = saved_plan_get(call->arena, call->app->store, call->id, &call->error);
    return saved && saved_plan_delete(call->app->store, call->id, &call->error)
               ? call_commit(
                     call, &transaction, jstr(saved, "view.cluster"),
                     jpack(call->arena, "{sI sO*}", "plan", (json_int_t)call->id, "askedBy", jget(saved, "first.by")),
                     json_null())
               : NULL;
}
