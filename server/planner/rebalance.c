/* Plans the migrations after which a cluster loses less with any one host. */
#include "losses.h"

typedef struct {
    NodeAction *action;
    const char *host;
    int64_t gain;
} Move;

static bool may_move(const Planner *planner, const NodeAction *action)
{
    return action->kind == NODE_KEEP && !action->host && is_running(action->facts) &&
           !str_eq(action->node->host, action->facts->vm.host) && !is_parked(planner->world, action->record) &&
           !why_immobile(planner, action);
}

static bool holds_replicas(const Planner *planner, const NodeAction *action)
{
    each(volume, planner->world->addons.replicated)
        if (strings_have(volume->holders, action->record->hostname))
            return true;
    return false;
}

static void consider(Planner *planner, Placer *placer, NodeAction *action, Move *best)
{
    const char *from = action->facts->vm.host;
    int64_t here = host_risk(planner, from);
    each(host, planner->world->site.hosts) {
        if (!here || str_eq(host->name, from) || placer_refusal(placer, action->node, &action->facts->vm, host->name))
            continue;
        int64_t before = here + host_risk(planner, host->name);
        action->host = host->name;
        int64_t gain = before - host_risk(planner, from) - host_risk(planner, host->name);
        action->host = NULL;
        if (gain > best->gain)
            *best = (Move){action, host->name, gain};
    }
}

static Move best_move(Planner *planner, Placer *placer)
{
    Move best = {0};
    Strings tried = {0};
    each(action, planner->actions) {
        if (!may_move(planner, action))
            continue;
        /* In a large cluster, one node stands for the like ones beside it. */
        const char *likeness = holds_replicas(planner, action)
                                   ? action->record->name
                                   : str_format(planner->arena, "%s %s", action->record->pool, action->facts->vm.host);
        if (!strings_have(tried, likeness))
            consider(planner, placer, action, &best);
        push(planner->arena, tried, likeness);
    }
    return best;
}

void plan_rebalance(Planner *planner)
{
    write_ledger(planner);
    if (!planner->spec->kubernetes) {
        problem_error(planner->problems, "os.flavor", "Give each its `host`.",
                      "Slipway does not know which plain machines stand in for each other.");
        return;
    }
    if (!judge_host_losses(planner->arena, planner->inputs, planner->world).count) {
        problem_error(planner->problems, "kubernetes", "`slipway cluster show` says what is missing.",
                      "A rebalance needs to see Kubernetes, its volumes and every VM.");
        return;
    }
    Placer *placer = placer_for_moves(planner, NULL);
    StepId tail = 0;
    /* In turn, since each was judged with those before it done. */
    for (Move move; (move = best_move(planner, placer)).action;) {
        StepId first = planner->plan->steps.count + 1;
        const char *purpose = str_format(planner->arena, ", so that less is lost with %s", move.action->facts->vm.host);
        StepId last = run_move(planner, placer, move.action, move.host, purpose).last;
        plan_order(planner->plan, tail, first);
        ledger_find_uuid(planner->plan->ledger, move.action->record->uuid)->home_host = NULL;
        tail = last;
    }
    correct_zones(planner, true);
    warn_of_remaining_host_losses(planner);
}
