#include "slipway/model.h"

static const char *name_of_job_state(unsigned state)
{
    static const char *const names[] = {
        [JOB_RUNNING] = "running",     [JOB_PAUSED] = "paused", [JOB_CANCELLING] = "cancelling",
        [JOB_SUCCEEDED] = "succeeded", [JOB_FAILED] = "failed", [JOB_CANCELLED] = "cancelled"};
    return state < COUNT(names) ? names[state] : NULL;
}

static const char *name_of_step_state(unsigned state)
{
    static const char *const names[] = {
        [STATE_PENDING] = "pending", [STATE_RUNNING] = "running", [STATE_DONE] = "done",
        [STATE_FAILED] = "failed",   [STATE_SKIPPED] = "skipped", [STATE_CANCELLED] = "cancelled"};
    return state < COUNT(names) ? names[state] : NULL;
}

const char *job_state_name(JobState state)
{
    return name_of_job_state(state);
}

bool job_state_is_final(JobState state)
{
    return state == JOB_SUCCEEDED || state == JOB_FAILED || state == JOB_CANCELLED;
}

bool job_is_unfinished(const JobSummary *job)
{
    return job && job->id && !job_state_is_final(job->state);
}

bool step_state_is_final(StepState state)
{
    return state != STATE_PENDING && state != STATE_RUNNING;
}

#define SITE_PREFIX "site:"

const char *site_subject(Arena *a, const char *site)
{
    return str_format(a, SITE_PREFIX "%s", site);
}

static const char *site_in(const void *subject)
{
    const char *text = *(const char *const *)subject;
    return str_starts(text, SITE_PREFIX) ? text + strlen(SITE_PREFIX) : NULL;
}

static bool read_subject(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    const char **subject = value;
    if (!text_codec.read(a, &text_codec, json, value, error))
        return false;
    *subject = codec == &subject_site_codec ? site_subject(a, *subject) : *subject;
    return true;
}

static json_t *write_subject(Arena *a, const Codec *codec, const void *value, bool always)
{
    const char *site = site_in(value);
    return text_codec.write(a, &text_codec, site || codec == &subject_site_codec ? &site : value, always);
}

const Codec subject_name_codec = {read_subject, write_subject, .size = sizeof(char *)},
            subject_site_codec = {read_subject, write_subject, .size = sizeof(char *)};
const Codec job_state_codec = ENUM_CODEC(name_of_job_state);
static const Codec step_state_codec = ENUM_CODEC(name_of_step_state);

/* clang-format off */
const Codec job_summary_codec = STRUCT_CODEC(JobSummary,
    MEMBER(JobSummary, id, "id", .required = true),
    SUBJECT_MEMBERS(JobSummary, cluster, .required = true),
    MEMBER_AS(JobSummary, operation, "kind", &operation_codec, .required = true),
    MEMBER_AS(JobSummary, state, "state", &job_state_codec, .required = true),
    MEMBER(JobSummary, actor, "actor", .required = true),
    MEMBER(JobSummary, author, "author"),
    MEMBER(JobSummary, former, "former"),
    MEMBER(JobSummary, revision, "revision", .required = true),
    MEMBER_AS(JobSummary, created, "created", &time_codec, .required = true),
    MEMBER_AS(JobSummary, finished, "finished", &time_codec, .always = true),
    MEMBER(JobSummary, summary, "summary", .required = true));

const Codec job_content_codec = STRUCT_CODEC(JobContent,
    MEMBER(JobContent, definition, "definition", .required = true),
    MEMBER_AS(JobContent, request, "request", &plan_request_codec, .required = true),
    MEMBER(JobContent, tuning.nodes, "tuning.nodes"),
    MEMBER(JobContent, tuning.hostnames, "tuning.hostnames"),
    MEMBER(JobContent, tuning.os_version, "tuning.os"),
    MEMBER(JobContent, tuning.kubernetes_version, "tuning.kubernetes"),
    MEMBER(JobContent, clusters, "clusters"),
    MEMBER_AS(JobContent, changes, "changes", &changes_codec, .required = true));

const Codec step_progress_codec = STRUCT_CODEC(StepProgress,
    MEMBER_AS(StepProgress, state, "state", &step_state_codec),
    MEMBER_AS(StepProgress, started, "started", &time_codec),
    MEMBER_AS(StepProgress, finished, "finished", &time_codec),
    MEMBER(StepProgress, waiting_for, "waitingFor"),
    MEMBER_AS(StepProgress, waiting_since, "waitingSince", &time_codec),
    MEMBER(StepProgress, cause, "cause"),
    MEMBER(StepProgress, hint, "hint"),
    MEMBER(StepProgress, finding, "finding"),
    MEMBER(StepProgress, inapplicable, "inapplicable"));

const Codec stored_step_codec = STRUCT_CODEC(StoredStep,
    MEMBER(StoredStep, id, "id", .required = true),
    MEMBER_AS(StoredStep, plan, "spec", &planned_step_codec, .required = true),
    MEMBER_AS(StoredStep, progress, "progress", &step_progress_codec),
    MEMBER(StoredStep, journal, "journal"));

const Codec step_view_codec = STRUCT_CODEC(StoredStep,
    MEMBER(StoredStep, id, "id"),
    MEMBER_AS(StoredStep, plan.kind, "kind", &step_kind_codec),
    MEMBER(StoredStep, plan.node, "node", .always = true),
    MEMBER(StoredStep, plan.title, "title"),
    MEMBER_AS(StoredStep, progress, "", &step_progress_codec));
/* clang-format on */
