/* Whether a plan that has just been made may start, on the word of a person, a retry, a schedule or the autopilot. */
#include "slipway/policy.h"

#include <inttypes.h>

bool mandate_is_a_persons(const Mandate *mandate)
{
    return mandate->kind != MANDATE_SCHEDULE && mandate->kind != MANDATE_AUTOPILOT;
}

bool policy_may_operate(const Mandate *mandate, const char *cluster, Error *error)
{
    return !mandate_is_a_persons(mandate) || role_on(&mandate->rights, cluster) >= ROLE_OPERATOR ||
           fail(error, ERROR_FORBIDDEN, "%s may no longer operate this cluster.", mandate->user);
}

static const Problem *last_error(const ShownPlan *plan)
{
    const Problem *found = NULL;
    each(problem, plan->problems)
        found = problem->severity == SEVERITY_ERROR ? problem : found;
    return found;
}

static const Change *change_of(Changes changes, const char *target)
{
    each(change, changes)
        if (str_eq(change->target, target))
            return change;
    return NULL;
}

/* The same targets, no other VM or volume destroyed, and no restart or shutdown that was not announced. */
static bool is_within(Changes changes, Changes approved)
{
    AUTO_ARENA a = arena_new();
    each(change, changes) {
        const Change *before = change_of(approved, change->target);
        if (!before ||
            (change_is_destructive(change) &&
             (!change_is_destructive(before) || !str_eq(before->subject, change->subject))) ||
            ((change->action == ACTION_RESTART || change->action == ACTION_UPGRADE) &&
             before->action != change->action))
            return false;
        if (before->action == ACTION_MOVE && change->action == ACTION_UPDATE && by_key(change->fields, "power"))
            return false;
        Strings lost = change_lost_volumes(a, change), agreed = change_lost_volumes(a, before);
        each(volume, lost)
            if (!strings_have(agreed, *volume))
                return false;
    }
    return true;
}

/* Why the mandate does not cover the plan, or NULL. */
static const char *excess(const Mandate *mandate, Proposal proposal, const JobSummary *latest)
{
    const ShownPlan *plan = proposal.plan;
    const Problem *problem = last_error(plan);
    if (mandate->kind == MANDATE_SCHEDULE)
        return problem                                  ? problem->message
               : traits_of(plan->operation)->only_looks ? NULL
                                                        : "A schedule may start only what changes nothing.";
    if (mandate->kind != MANDATE_RETRY)
        return problem || !str_eq(plan->definition, mandate->approved->definition) ||
                       !changes_equal(plan->changes, mandate->approved->changes)
                   ? "Things have changed since this plan was made, and it would now do something else."
                   : NULL;
    if (problem)
        return "The job cannot be retried until these problems are solved.";
    /* An old job's approval must not outlast what has happened since. */
    bool overtaken = latest->id != mandate->job->id && policy_needs_second_person(proposal);
    return overtaken || plan->base_revision != mandate->job->revision || !is_within(plan->changes, mandate->job_changes)
               ? "A retry would now do more than was approved for this job."
               : NULL;
}

/* A plan that was made beside a job says nothing, whatever is in it. */
bool policy_is_idle(const JobSummary *job_then, const JobSummary *job_now, Error *error)
{
    if (!job_is_unfinished(job_then) && !job_is_unfinished(job_now) && job_then->id == job_now->id)
        return true;
    const JobSummary *job = job_is_unfinished(job_then) && !job_is_unfinished(job_now) ? job_then : job_now;
    error_set(error, ERROR_CONFLICT, "Job %" PRId64 " is at work on %s, and a cluster runs one job at a time.", job->id,
              job->cluster);
    return fail_hint(error, "Wait for it to end, or cancel it.");
}

StartRuling policy_judge_start(const Mandate *mandate, Proposal proposal, const JobSummary *job_then,
                               const JobSummary *job_now, Error *error)
{
    const char *cluster = proposal.plan->cluster;
    if (!policy_may_operate(mandate, cluster, error))
        return START_FORBIDDEN;
    if (!policy_is_idle(job_then, job_now, error))
        return START_BUSY;
    AUTO_ARENA a = arena_new();
    const char *reason = mandate->kind == MANDATE_AUTOPILOT ? policy_beyond_intent(a, mandate->intent, proposal.plan)
                                                            : excess(mandate, proposal, job_now);
    if (reason) {
        error_set(error, ERROR_CONFLICT, "%s", reason);
        return START_STALE;
    }
    if (mandate->kind != MANDATE_APPROVAL)
        return START_ALLOWED;
    ApprovalRuling ruling =
        policy_judge_approval(proposal, &mandate->approval, mandate->user, &mandate->rights, mandate->first_by, error);
    if (ruling == APPROVAL_NEEDS_SECOND_PERSON)
        error_set(error, ERROR_FORBIDDEN, "This plan needs a second person's approval.");
    return ruling == APPROVAL_STANDS ? START_ALLOWED : START_FORBIDDEN;
}
