/* Turns a draft into the plan that people read, and keeps it for their approval. */
#include "internal.h"

typedef struct {
    Call *call;
    const Draft *draft;
    LIST(const Spec *) read;
} History;

static const Spec *earlier_spec(void *context, size_t age)
{
    History *history = context;
    Arena *a = history->call->arena;
    App *app = history->call->app;
    const Draft *draft = history->draft;
    AUTO_ERROR error = {0};
    while (history->read.count <= age) {
        int64_t number = draft->revision - (int64_t)history->read.count;
        const Revision *revision = number > 0 ? revision_get(a, app->store, draft->cluster, number, &error) : NULL;
        if (!revision)
            return NULL;
        Problems ignored;
        const Spec *spec = history->read.count
                               ? cluster_parse_tuned(a, app->grammar, revision->definition, draft->tuning, &ignored)
                               : draft->inputs.previous;
        push(a, history->read, spec);
    }
    return history->read.items[age];
}

static ConfigurationDiffs spell_out(Call *call, const Draft *draft)
{
    AUTO_ERROR error = {0};
    ClusterEnv env;
    if (!draft->world || !draft->plan.changes.count || !traits_of(draft->request.operation)->applies ||
        !env_open(call->app, call->arena, draft->inputs.spec->site, &env, &error))
        return (ConfigurationDiffs){0};
    History history = {call, .draft = draft};
    Comparison comparison = {call->arena, &env, &draft->inputs, draft->world, earlier_spec, &history};
    add_document_diffs(&comparison, draft->plan.changes);
    return problems_block(&draft->plan.problems) ? (ConfigurationDiffs){0} : configuration_diffs(&comparison);
}

static bool ledgers_equal(Arena *a, const Ledger *left, const Ledger *right)
{
    return json_equal(encode(a, &ledger_state_codec, &left->state), encode(a, &ledger_state_codec, &right->state)) &&
           json_equal(encode(a, LIST_OF(&node_record_codec), &left->nodes),
                      encode(a, LIST_OF(&node_record_codec), &right->nodes));
}

/* An apply that succeeds also ends a failure, and has the autopilot go on. */
static bool has_nothing_to_do(Call *call, const Draft *draft)
{
    AUTO_ERROR error = {0};
    AutopilotSwitch lever;
    Logbook logbook;
    const Plan *plan = &draft->plan;
    return draft->request.operation == OPERATION_APPLY && plan->ledger && !problems_block(&plan->problems) &&
           !draft->definition_changed && !plan->changes.count && !plan->steps.count &&
           draft->latest_job.state == JOB_SUCCEEDED && str_eq(draft->latest_job.cluster, draft->cluster) &&
           ledgers_equal(call->arena, plan->ledger, draft->inputs.ledger) &&
           autopilot_get(call->arena, call->app->store, draft->cluster, &lever, &logbook, &error) &&
           !logbook.setbacks.count;
}

json_t *draft_save(Call *call, const Draft *draft)
{
    Arena *a = call->arena;
    SavedPlan saved = {draft->request, .shown = draft_show(a, draft)};
    StoredSteps steps = {0};
    each(step, draft->plan.steps)
        push(a, steps, (StoredStep){(StepId)(step - draft->plan.steps.items) + 1, .plan = *step});
    saved.shown.estimated_seconds = estimate_seconds(call->app, a, steps);
    saved.shown.configurations = spell_out(call, draft);
    saved.shown.unchanged_since = has_nothing_to_do(call, draft) ? draft->latest_job.id : 0;
    /* Approval plans again, and must not take a pod that has appeared since for one that this plan showed. */
    Strings pods = draft->world ? cluster_bare_pods(a, draft->world) : (Strings){0};
    saved.request.named_pods = &pods;
    return problems_block(&draft->plan.problems) || saved_plan_add(call->app->store, &saved, &call->error)
               ? encode(a, &shown_plan_codec, &saved.shown)
               : NULL;
}
