/* A plan on its way from a request to a job. */
#pragma once

#include "slipway/model/operation.h"
#include "slipway/model/world.h"

typedef struct {
    json_t *access; /* all that the user gave, from which the flavor takes what it needs to reach the nodes */
    const char *site, *flavor;
    /* One of these three chooses the VMs. */
    Vmids vmids;
    const char *tag, *pool;
    Strings releases; /* helm's that are taken over, as addons_take_over has them */
    /* From an export; not stored: */
    json_t *exported;     /* its definition, as it was written */
    const Ledger *ledger; /* NULL in one of 0.1.0 */
    const char *definition;
} AdoptRequest;

/* What the autopilot wants otherwise than the cluster has it. */
typedef struct {
    Strings added; /* nodes of an autoscaled pool */
    const char *removed;
    const char *os_version, *kubernetes_version;
    const int64_t *soak; /* how long the first node of an update must stay well */
} Steering;

typedef struct {
    Operation operation;
    const char *cluster, *definition;
    const char *site, *host;      /* in their place, for an operation of a site */
    int64_t revision;             /* a stored one, in the place of a definition */
    const int64_t *base_revision; /* the one that must be in force */
    Strings nodes;
    int64_t snapshot;
    bool delete_foreign_volumes, canary, scheduled;
    bool surge; /* a node's successor is made before the node goes */
    Steering steering;
    const AdoptRequest *adopt;
    const char *author; /* who asked for the plan */
    bool offered;       /* in the place of a stale one: its author has not asked for it, and nobody has read it */
    Rationale rationale;
    bool for_status; /* it is a check of the cluster, which looks closer than a plan needs to; not stored */
    bool routine;    /* a check by the clock, whose connections would stay open for nothing; not stored */
    /* Filled in by planning, so that planning it again means the same: */
    const char *seed;
    const Strings *uuids;      /* of the nodes */
    const Strings *named_pods; /* the UIDs of the pods without a controller that a person was shown */
    Allotments allotted;       /* by the plan that is being approved; not stored */
} PlanRequest;

/* What a person says in approving a plan. */
typedef struct {
    const char *confirm;
    bool allow_destroy, canary;
    const char *window_start, *window_length; /* as typed; NULL to start at once */
    Rationale rationale;                      /* what it has takes the place of the plan's */
} Approval;

/* A plan as people see it. */
typedef struct {
    int64_t id; /* 0 unless it is saved */
    const char *cluster;
    Operation operation;
    int64_t base_revision;
    bool definition_changed, destructive, second_approval;
    const char *definition, *summary;
    Changes changes;
    ProblemList problems;
    Strings grants; /* what in it needs an admin */
    const int64_t *estimated_seconds;
    ConfigurationDiffs configurations;
    Rationale rationale;
    int64_t unchanged_since; /* the cluster's latest job, when another would have nothing to do; else 0 */
    /* Added when a saved one is shown: */
    const char *author, *approved_by;
    Approval asked;       /* by the first to approve it */
    int64_t overtaken_by; /* the revision that was saved since, or 0 */
} ShownPlan;

typedef struct {
    PlanRequest request;
    ShownPlan shown;
    /* While it waits for a second person: */
    const char *first_by, *first_at;
    Approval first_approval;
} SavedPlan;
typedef LIST(SavedPlan) SavedPlans;

typedef enum { APPOINTMENT_WAITING, APPOINTMENT_STARTED, APPOINTMENT_REFUSED } AppointmentState;

/* An approved plan and its maintenance window. */
typedef struct {
    const char *cluster;
    AppointmentState state;
    int64_t start, end;
    const char *by;
    SavedPlan plan;
    int64_t job;        /* once started */
    const char *reason; /* once refused */
} Appointment;
typedef LIST(Appointment) Appointments;

extern const Codec plan_request_codec, shown_plan_codec, approval_codec, saved_plan_codec, waiting_plan_view_codec,
    appointment_codec, appointment_view_codec;
