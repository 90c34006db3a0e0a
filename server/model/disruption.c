/* Tells the downtime that a job causes from an outage. */
#include "slipway/model.h"

static bool takes_node_down(StepKind kind)
{
    switch (kind) {
    case STEP_ETCD_LEAVE:
    case STEP_MACHINE_DELETE:
    case STEP_MACHINE_STOP:
    case STEP_NODE_CONFIGURE:
    case STEP_NODE_KUBERNETES:
    case STEP_NODE_RENEW:
    case STEP_NODE_ROLL_BACK:
    case STEP_NODE_SHUTDOWN:
    case STEP_NODE_UPDATE:
    case STEP_NODE_UPGRADE:
        return true;
    default:
        return false;
    }
}

/* Whether the node is in service once this step is done. A gate begins its next turn. */
static bool ends_turn(StoredSteps steps, const StoredStep *step)
{
    if (step->plan.kind == STEP_NODE_READY)
        return true;
    for (const StoredStep *next = step + 1; next < steps.items + steps.count; next++)
        if (str_eq(next->plan.args.uuid, step->plan.args.uuid))
            return next->plan.kind == STEP_NODE_GATE || next->plan.kind == STEP_JOB_TURN;
    return true;
}

/* Times are stored in whole seconds. */
static bool is_before(int64_t finished, int64_t since)
{
    return finished && finished + SECOND <= since;
}

Disruption job_disruption(Arena *a, const JobSummary *job, StoredSteps steps, int64_t since)
{
    Disruption disruption = {0};
    if (!job->id || is_before(job->finished, since))
        return disruption;
    each(step, steps) {
        disruption.cluster = disruption.cluster || (step->progress.started && traits_of(job->operation)->stops_all);
        const char *uuid = step->plan.args.uuid;
        if (uuid && step->progress.started && takes_node_down(step->plan.kind))
            put_keyed(a, disruption.nodes, uuid);
        if (strings_have(disruption.nodes, uuid) &&
            (step->progress.state == STATE_FAILED ||
             (is_before(step->progress.finished, since) && ends_turn(steps, step))))
            drop_keyed(a, disruption.nodes, uuid);
    }
    return disruption;
}
