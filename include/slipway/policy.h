/* Who may do what, and which plans need whose consent. It calls no client, store or clock.
   A function that refuses sets the error that the person sees. */
#pragma once

#include "slipway/planner.h"

/* ---- Roles ---- */

Rights rights_within(Arena *a, Rights user, TokenLimits limits);
/* With NULL, the one that holds for all of Slipway. */
Role role_on(const Rights *rights, const char *cluster);
Role highest_role(const Rights *rights);
bool policy_require_role(const Rights *rights, Role role, const char *cluster, Error *error);

/* ---- Approving a plan ---- */

/* A plan, with the definitions that the rules read. Either may be NULL. */
typedef struct {
    const ShownPlan *plan;
    const Spec *in_force, *next;
} Proposal;

/* By the rule of the revision in force, so that no plan can lift it for itself. */
bool policy_needs_second_person(Proposal proposal);

/* What the next definition has and the one in force has not: a secret for a new use, a site's token, a local address.
 */
Strings policy_new_grants(Arena *a, Proposal proposal);

typedef enum {
    APPROVAL_STANDS,
    APPROVAL_NEEDS_SECOND_PERSON,
    APPROVAL_NEEDS_CONSENT, /* to what the plan destroys */
    APPROVAL_FORBIDDEN,
} ApprovalRuling;

/* `first_by` has approved the plan before, or is NULL. */
ApprovalRuling policy_judge_approval(Proposal proposal, const Approval *approval, const char *user,
                                     const Rights *rights, const char *first_by, Error *error);

/* ---- The autopilot ---- */

/* A sentence on what the plan holds that its controller may not do alone; or NULL. */
const char *policy_beyond_intent(Arena *a, const Intent *intent, const ShownPlan *plan);
/* In what they let it delete. */
bool policy_autopilots_differ(const Spec *one, const Spec *other);

/* ---- Starting a job ---- */

/* On whose word a job starts, and what that word covers. */
typedef struct {
    enum {
        MANDATE_APPROVAL,    /* a person's, of one plan, given now */
        MANDATE_APPOINTMENT, /* the same, given and judged when the plan was scheduled */
        MANDATE_RETRY,       /* a person's, for what was approved for an earlier job */
        MANDATE_SCHEDULE,    /* the definition's, for what changes nothing */
        MANDATE_AUTOPILOT,   /* the definition's, for the one kind of change that its key is about */
    } kind;
    const char *user;
    Rights rights;             /* that person's, as they are now */
    const ShownPlan *approved; /* for the first two */
    Approval approval;         /* what the person says now, */
    const char *first_by;      /* and who has approved before them, if anyone */
    const JobSummary *job;     /* for a retry, */
    Changes job_changes;       /* with what was approved for it */
    const Intent *intent;      /* the autopilot's */
} Mandate;

bool mandate_is_a_persons(const Mandate *mandate);

typedef enum {
    START_ALLOWED,
    START_FORBIDDEN,
    START_BUSY,  /* another job is at work, or was while the plan was made */
    START_STALE, /* the plan has problems, or does what the mandate does not cover */
} StartRuling;

bool policy_may_operate(const Mandate *mandate, const char *cluster, Error *error);
bool policy_is_idle(const JobSummary *job_then, const JobSummary *job_now, Error *error);
/* `proposal` has just been planned. The two jobs are the cluster's latest before that, and now. */
StartRuling policy_judge_start(const Mandate *mandate, Proposal proposal, const JobSummary *job_then,
                               const JobSummary *job_now, Error *error);
