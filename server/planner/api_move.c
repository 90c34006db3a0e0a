/* Moves the Kubernetes API to another VIP or endpoint. The control plane serves both until all else has followed. */
#include "internal.h"

static bool are_equal(ApiAddress left, ApiAddress right)
{
    return str_eq(left.endpoint, right.endpoint) && left.vip == right.vip;
}

static void check_control_plane(Planner *planner, const char *path, const char *endpoint)
{
    each(action, planner->actions)
        if (action->record && action->record->controlplane && action->kind != NODE_KEEP)
            problem_error(
                planner->problems, path,
                "Set network.vip or kubernetes.endpoint in an apply of its own, while the control plane is whole.",
                "The API would move from %s while %s is replaced, removed or not working.", endpoint,
                action->record->name);
}

bool begin_api_move(Planner *planner)
{
    Arena *a = planner->arena;
    const Inputs *inputs = planner->inputs;
    const LedgerState *before = &inputs->ledger->state;
    LedgerState *state = &planner->plan->ledger->state;
    if (inputs->operation != OPERATION_APPLY || !is_bootstrapped(inputs) || !planner->spec->kubernetes ||
        !inputs->previous)
        return false;
    /* During a move, the definition in force has the address that it was going to. */
    ApiAddress wanted = {state->endpoint, planner->spec->vip},
               last = {before->former_api.endpoint ? kubernetes_endpoint(a, inputs->previous, inputs->ledger)
                                                   : before->endpoint,
                       inputs->previous->vip};
    const char *path = wanted.vip != last.vip ? "network.vip" : "kubernetes.endpoint";
    bool changes = !are_equal(wanted, last);
    if (!changes && !before->former_api.endpoint)
        return false;
    if (changes && !before->former_api.endpoint)
        check_control_plane(planner, path, last.endpoint);
    else if (changes && !are_equal(wanted, before->former_api))
        problem_error(planner->problems, path, "Finish that move, or go back to where it began.",
                      "The API is still moving from %s to %s.", before->former_api.endpoint, last.endpoint);
    state->endpoint = before->endpoint;
    state->first_api = before->first_api.endpoint ? before->first_api : last;
    if (changes) {
        state->former_api = last;
        state->former_api_leaves = false;
    }
    ApiAddress former = state->former_api;
    if (former.vip != wanted.vip)
        claim_addresses(planner->plan, (Range){former.vip, former.vip}, NULL);
    if (former.vip && wanted.vip && former.vip != wanted.vip && planner->flavor->holds_two_vips &&
        !planner->flavor->holds_two_vips(planner->spec->os_version))
        problem_error(planner->problems, path, "Upgrade it first.", "%s %s cannot hold two VIPs at once.",
                      planner->flavor->title, planner->spec->os_version);
    Change change = {ACTION_UPDATE, TARGET_API_ADDRESS,
                     .summary = "Serve the API at both addresses until all nodes and add-ons use the new one. Then "
                                "give up the old one."};
    if (!str_eq(former.endpoint, wanted.endpoint))
        fields_add_text(a, &change.fields, "endpoint", former.endpoint, wanted.endpoint, EFFECT_LIVE,
                        "Kubeconfigs need the new one. With --canary, the job pauses before the old one goes.");
    if (former.vip != wanted.vip)
        fields_add_text(a, &change.fields, "vip", former.vip ? address_format(a, former.vip) : NULL,
                        wanted.vip ? address_format(a, wanted.vip) : NULL, EFFECT_LIVE, NULL);
    push(a, planner->plan->changes, change);
    return true;
}

StepId switch_api(Planner *planner, StepId after)
{
    Run run = run_for(planner, NULL, after);
    return run_step(&run, STEP_API_SWITCH, "Switch to the API's new address", NULL, planner->spec->ready_timeout);
}

StepId end_api_move(Planner *planner, StepIds after)
{
    const Spec *spec = planner->spec;
    Run all = run_for(planner, NULL, 0);
    run_await_all(&all, after);
    if (planner->inputs->canary)
        run_step(&all, STEP_JOB_PAUSE, "Pause while both addresses work", NULL, 0);
    StepId tail = run_step(&all, STEP_API_LEAVE, "Check that the old address can go", NULL, spec->ready_timeout);
    each(action, planner->actions) {
        if (!action->node || !action->node->controlplane)
            continue;
        Run run = run_for(planner, &action->next, tail);
        run_step(&run, STEP_NODE_CONFIGURE, "Give up the API's old address", NULL, spec->upgrade_timeout);
        tail = run_step(&run, STEP_NODE_SERVING, "Wait for its API server", NULL, spec->ready_timeout);
    }
    all = run_for(planner, NULL, tail);
    return run_step(&all, STEP_API_MOVED, "Release the old address", NULL, 0);
}
