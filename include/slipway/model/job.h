/* A job and its steps, as they are stored. */
#pragma once

#include "slipway/model/approval.h"
#include "slipway/model/runbooks.h"

typedef enum { JOB_RUNNING, JOB_PAUSED, JOB_CANCELLING, JOB_SUCCEEDED, JOB_FAILED, JOB_CANCELLED } JobState;

const char *job_state_name(JobState state);
bool job_state_is_final(JobState state);
extern const Codec job_state_codec;

typedef struct {
    int64_t id;          /* 0 for no job */
    const char *cluster; /* `site:NAME` for a job of a site */
    Operation operation;
    JobState state;
    const char *actor, *summary;
    int64_t revision;
    int64_t created, finished;
    const char *author; /* who made the plan that `actor` approved */
    bool former;        /* its cluster is gone, though another may have the name */
} JobSummary;
typedef LIST(JobSummary) JobSummaries;

bool job_is_unfinished(const JobSummary *job);

/* All that resuming or retrying it needs. */
typedef struct {
    const char *definition;
    PlanRequest request;
    Changes changes;
    Tuning tuning;    /* that its definition was planned with */
    Strings clusters; /* of a job of a site, which has no definition of its own */
} JobContent;

typedef enum { STATE_PENDING, STATE_RUNNING, STATE_DONE, STATE_FAILED, STATE_SKIPPED, STATE_CANCELLED } StepState;

bool step_state_is_final(StepState state);

typedef struct {
    StepState state;
    int64_t started, finished, waiting_since;
    const char *waiting_for, *cause, *hint, *finding;
    bool inapplicable;
} StepProgress;

typedef struct {
    StepId id;
    PlannedStep plan;
    StepProgress progress;
    json_t *journal; /* the step's own notes */
} StoredStep;
typedef LIST(StoredStep) StoredSteps;

/* For what has failed or is held up; NULL if none fits. */
const Runbook *runbook_for_job(StoredSteps steps);

/* What a job has taken out of service on purpose. */
typedef struct {
    bool cluster;
    Strings nodes; /* UUIDs */
} Disruption;

/* At any time from `since` until now. */
Disruption job_disruption(Arena *a, const JobSummary *job, StoredSteps steps, int64_t since);

/* A job or a plan of a whole site has this in the place of a cluster's name. */
const char *site_subject(Arena *a, const char *site);
/* Programs expect a plain name under `cluster`, so such a subject is written as two keys. */
#define SUBJECT_MEMBERS(Type, field, ...)                                \
    MEMBER_AS(Type, field, "cluster", &subject_name_codec, __VA_ARGS__), \
        MEMBER_AS(Type, field, "site", &subject_site_codec)

extern const Codec subject_name_codec, subject_site_codec;
extern const Codec job_summary_codec, job_content_codec, step_progress_codec, stored_step_codec, step_view_codec;
