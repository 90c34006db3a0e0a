#include "slipway/model.h"

static const char *appointment_state_name(unsigned state)
{
    static const char *const names[] = {
        [APPOINTMENT_WAITING] = "waiting", [APPOINTMENT_STARTED] = "started", [APPOINTMENT_REFUSED] = "refused"};
    return state < COUNT(names) ? names[state] : NULL;
}

static const Codec appointment_state_codec = ENUM_CODEC(appointment_state_name);

/* clang-format off */
static const Codec adopt_codec = STRUCT_CODEC(AdoptRequest,
    MEMBER(AdoptRequest, access, ""),
    MEMBER(AdoptRequest, site, "site"),
    MEMBER(AdoptRequest, flavor, "flavor"),
    MEMBER_AS(AdoptRequest, vmids, "vmids", LIST_OF(&int_codec)),
    MEMBER(AdoptRequest, releases, "releases"),
    MEMBER(AdoptRequest, tag, "tag"),
    MEMBER(AdoptRequest, pool, "pool"));

const Codec rationale_codec = STRUCT_CODEC(Rationale,
    MEMBER(Rationale, message, "message"),
    MEMBER(Rationale, commit, "commit"));

static const Codec configuration_diff_codec = STRUCT_CODEC(ConfigurationDiff,
    MEMBER(ConfigurationDiff, nodes, "nodes", .required = true),
    MEMBER(ConfigurationDiff, diff, "diff", .required = true));

const Codec plan_request_codec = STRUCT_CODEC(PlanRequest,
    MEMBER_AS(PlanRequest, operation, "operation", &operation_codec),
    MEMBER(PlanRequest, cluster, "cluster"),
    MEMBER(PlanRequest, definition, "definition"),
    MEMBER(PlanRequest, site, "site"),
    MEMBER(PlanRequest, host, "host"),
    MEMBER(PlanRequest, revision, "revision"),
    MEMBER_AS(PlanRequest, base_revision, "baseRevision", POINTER_TO(&int64_codec)),
    MEMBER(PlanRequest, nodes, "nodes"),
    MEMBER(PlanRequest, snapshot, "snapshot"),
    MEMBER(PlanRequest, delete_foreign_volumes, "deleteForeignVolumes"),
    MEMBER(PlanRequest, surge, "surge"),
    MEMBER(PlanRequest, canary, "canary"),
    MEMBER(PlanRequest, scheduled, "scheduled"),
    MEMBER_AS(PlanRequest, adopt, "adopt", POINTER_TO(&adopt_codec)),
    MEMBER(PlanRequest, steering.added, "steering.added"),
    MEMBER(PlanRequest, steering.removed, "steering.removed"),
    MEMBER(PlanRequest, steering.os_version, "steering.os"),
    MEMBER(PlanRequest, steering.kubernetes_version, "steering.kubernetes"),
    MEMBER_AS(PlanRequest, steering.soak, "steering.soak", POINTER_TO(&int64_codec)),
    MEMBER(PlanRequest, author, "author"),
    MEMBER(PlanRequest, offered, "offered"),
    MEMBER_AS(PlanRequest, rationale, "", &rationale_codec),
    MEMBER(PlanRequest, seed, "seed"),
    MEMBER_AS(PlanRequest, uuids, "uuids", POINTER_TO(&strings_codec)),
    MEMBER_AS(PlanRequest, named_pods, "namedPods", POINTER_TO(&strings_codec)));

const Codec shown_plan_codec = STRUCT_CODEC(ShownPlan,
    MEMBER_AS(ShownPlan, id, "id", &id_codec, .always = true),
    SUBJECT_MEMBERS(ShownPlan, cluster, .always = true),
    MEMBER_AS(ShownPlan, operation, "operation", &operation_codec, .required = true),
    MEMBER(ShownPlan, base_revision, "baseRevision", .required = true),
    MEMBER(ShownPlan, definition_changed, "definitionChanged", .required = true),
    MEMBER(ShownPlan, definition, "definition", .required = true),
    MEMBER(ShownPlan, summary, "summary", .required = true),
    MEMBER(ShownPlan, destructive, "destructive", .required = true),
    MEMBER_AS(ShownPlan, changes, "changes", &changes_codec, .required = true),
    MEMBER_AS(ShownPlan, problems, "problems", &problem_list_codec, .required = true),
    MEMBER(ShownPlan, second_approval, "secondApproval", .always = true),
    MEMBER(ShownPlan, grants, "grants"),
    MEMBER_AS(ShownPlan, estimated_seconds, "estimatedSeconds", POINTER_TO(&int64_codec), .always = true),
    MEMBER_AS(ShownPlan, configurations, "configurations", LIST_OF(&configuration_diff_codec)),
    MEMBER_AS(ShownPlan, rationale, "", &rationale_codec),
    MEMBER(ShownPlan, unchanged_since, "unchangedSince"),
    MEMBER(ShownPlan, author, "author"),
    MEMBER(ShownPlan, approved_by, "approvedBy"),
    MEMBER(ShownPlan, asked.canary, "canary"),
    MEMBER(ShownPlan, asked.window_start, "window.start"),
    MEMBER(ShownPlan, asked.window_length, "window.length"),
    MEMBER(ShownPlan, overtaken_by, "overtakenBy"));

const Codec approval_codec = STRUCT_CODEC(Approval,
    MEMBER(Approval, confirm, "confirm"),
    MEMBER(Approval, allow_destroy, "allowDestroy"),
    MEMBER(Approval, canary, "canary"),
    MEMBER_AS(Approval, rationale, "", &rationale_codec),
    MEMBER(Approval, window_start, "window.start"),
    MEMBER(Approval, window_length, "window.length"));

const Codec saved_plan_codec = STRUCT_CODEC(SavedPlan,
    MEMBER_AS(SavedPlan, request, "request", &plan_request_codec, .required = true),
    MEMBER_AS(SavedPlan, shown, "view", &shown_plan_codec, .required = true),
    MEMBER(SavedPlan, first_by, "first.by"),
    MEMBER(SavedPlan, first_at, "first.at"),
    MEMBER_AS(SavedPlan, first_approval, "first.approval", &approval_codec));

const Codec waiting_plan_view_codec = STRUCT_CODEC(SavedPlan,
    MEMBER(SavedPlan, shown.id, "plan"),
    SUBJECT_MEMBERS(SavedPlan, shown.cluster, .always = true),
    MEMBER_AS(SavedPlan, shown.operation, "operation", &operation_codec),
    MEMBER(SavedPlan, shown.summary, "summary"),
    MEMBER(SavedPlan, shown.destructive, "destructive", .always = true),
    MEMBER(SavedPlan, first_approval.window_start, "window.start"),
    MEMBER(SavedPlan, first_approval.window_length, "window.length"),
    MEMBER(SavedPlan, shown.overtaken_by, "overtakenBy"),
    MEMBER(SavedPlan, first_by, "by"),
    MEMBER(SavedPlan, first_at, "at"));

const Codec appointment_codec = STRUCT_CODEC(Appointment,
    MEMBER_AS(Appointment, state, "state", &appointment_state_codec, .required = true),
    MEMBER(Appointment, start, "start", .required = true),
    MEMBER(Appointment, end, "end", .required = true),
    MEMBER(Appointment, by, "by", .required = true),
    MEMBER_AS(Appointment, plan, "plan", &saved_plan_codec, .required = true),
    MEMBER(Appointment, job, "job"),
    MEMBER(Appointment, reason, "reason"));

const Codec appointment_view_codec = STRUCT_CODEC(Appointment,
    MEMBER_AS(Appointment, state, "state", &appointment_state_codec),
    MEMBER_AS(Appointment, start, "start", &time_codec),
    MEMBER_AS(Appointment, end, "end", &time_codec),
    MEMBER(Appointment, by, "by"),
    MEMBER(Appointment, plan.request.author, "author"),
    MEMBER(Appointment, plan.shown.summary, "summary"),
    MEMBER(Appointment, plan.shown.overtaken_by, "overtakenBy"),
    MEMBER_AS(Appointment, job, "job", &id_codec, .always = true),
    MEMBER(Appointment, reason, "reason", .always = true));
/* clang-format on */
