/* What approving a plan takes: consent to what it destroys, the right to what it reaches for, and perhaps a second
 * person. */
#include "slipway/policy.h"

#include <inttypes.h>

bool policy_needs_second_person(Proposal proposal)
{
    /* Any of the site's clusters may have asked for that. */
    if (traits_of(proposal.plan->operation)->of_site)
        return proposal.plan->second_approval;
    ApprovalRule rule = proposal.in_force ? proposal.in_force->approval : APPROVAL_NONE;
    if (rule == APPROVAL_NONE || traits_of(proposal.plan->operation)->only_looks)
        return false;
    return rule == APPROVAL_ALL || proposal.plan->destructive || !proposal.next || proposal.next->approval != rule ||
           policy_autopilots_differ(proposal.in_force, proposal.next);
}

static const char *first_lost_volume(Arena *a, const ShownPlan *plan)
{
    each(change, plan->changes) {
        Strings lost = change_lost_volumes(a, change);
        if (lost.count)
            return lost.items[0];
    }
    return NULL;
}

static bool has_consent(Arena *a, const ShownPlan *plan, const Approval *approval, Error *error)
{
    const OperationTraits *traits = traits_of(plan->operation);
    if (!traits->peril) {
        if (!plan->destructive || approval->allow_destroy)
            return true;
        error_set(error, ERROR_CONFLICT, "This plan deletes or replaces nodes or data of %s.", plan->cluster);
        return fail_hint(error, "Agree to that separately (--allow-destroy).");
    }
    /* Who confirms a restore agrees to lose Kubernetes's objects, and not yet to lose what pods have stored. */
    const char *erased = traits->dismantles ? NULL : first_lost_volume(a, plan);
    if (erased && !approval->allow_destroy) {
        error_set(error, ERROR_CONFLICT, "This restore also erases data that pods have stored, such as %s.", erased);
        return fail_hint(error, "Copy it away first, or agree to that separately (--allow-destroy).");
    }
    if (str_eq(approval->confirm, plan->cluster))
        return true;
    error_set(error, ERROR_CONFLICT, "This %s %s.", traits->peril, plan->cluster);
    return fail_hint(error, "Confirm it with the cluster's name (--confirm NAME).");
}

Strings policy_new_grants(Arena *a, Proposal proposal)
{
    Strings had = proposal.in_force ? cluster_grants(a, proposal.in_force) : (Strings){0},
            wanted = proposal.next ? cluster_grants(a, proposal.next) : (Strings){0}, grants = {0};
    each(grant, wanted)
        if (!strings_have(had, *grant))
            strings_add_once(a, &grants, *grant);
    return grants;
}

static bool may_grant(Arena *a, Proposal proposal, const Rights *rights, Error *error)
{
    Strings grants = policy_new_grants(a, proposal);
    if (!grants.count || role_on(rights, NULL) == ROLE_ADMIN)
        return true;
    error_set(error, ERROR_FORBIDDEN, "This plan %s, which needs the admin role for all of Slipway.",
              strings_join(a, grants, ", and "));
    return fail_hint(error, "An admin can approve it as plan %" PRId64 ": `slipway approval approve %" PRId64 "`.",
                     proposal.plan->id, proposal.plan->id);
}

ApprovalRuling policy_judge_approval(Proposal proposal, const Approval *approval, const char *user,
                                     const Rights *rights, const char *first_by, Error *error)
{
    AUTO_ARENA a = arena_new();
    if (!has_consent(a, proposal.plan, approval, error))
        return APPROVAL_NEEDS_CONSENT;
    if (str_eq(first_by, user)) {
        error_set(error, ERROR_FORBIDDEN, "You have approved this plan already. It waits for another person.");
        return APPROVAL_FORBIDDEN;
    }
    if (first_by)
        return APPROVAL_STANDS;
    if (!may_grant(a, proposal, rights, error))
        return APPROVAL_FORBIDDEN;
    return policy_needs_second_person(proposal) ? APPROVAL_NEEDS_SECOND_PERSON : APPROVAL_STANDS;
}
