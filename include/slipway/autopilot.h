/* Decides what a cluster's controllers do next: repair, autoscaling and updates. It calls no client, store or clock. */
#pragma once

#include "slipway/planner.h"

typedef struct {
    const Inputs *inputs;
    const World *world; /* as for a status */
    int64_t now;
    JobSummary latest_job; /* it has ended */
    JobSummary own_job;    /* of the newest deed, if that was still running */
    AutopilotSwitch lever;
    const Patches *patches; /* NULL unless they were just asked for */
} Outlook;

typedef struct {
    Logbook logbook;
    const Intent *intent; /* or NULL */
    int64_t next;         /* when time alone changes its mind */
} Decision;

/* It and the functions below use up the logbook that they are given. */
Decision autopilot_decide(Arena *a, const Outlook *outlook, Logbook logbook);
bool autopilot_asks_for_patches(const Spec *spec, const Logbook *logbook, int64_t now);
/* How often it must look to notice what it acts on. */
int64_t autopilot_period(const Spec *spec);

/* After a time in which it saw nothing, it cannot say for how long anything has been so. */
Logbook logbook_after_gap(Logbook logbook);
Logbook logbook_after_start(Arena *a, Logbook logbook, const Intent *intent, int64_t job);
Logbook logbook_after_refusal(Arena *a, Logbook logbook, const Intent *intent, const char *reason, int64_t now);
/* The same with fewer nodes, for when the site has no room for all; or NULL. */
const Intent *intent_halved(Arena *a, const Intent *intent);

/* What becomes of an unfinished job. One that updates is paused when its window closes, and goes on in the next. */
typedef enum { JOB_ORDER_NONE, JOB_ORDER_PAUSE, JOB_ORDER_RESUME } JobOrder;
JobOrder autopilot_mind_job(const UpdateWindow *window, const JobSummary *job, Logbook *logbook, int64_t now);
