/* What people are told of. A notice waits in the outbox until it is delivered. */
#include "internal.h"

#include <inttypes.h>

Notification notification_of(Arena *a, Store *store, Notice notice)
{
    AUTO_ERROR error = {0};
    const char *origin = jstr(setting_or_empty(a, store, "general", &error), "publicUrl");
    return (Notification){random_hex(a, 12),
                          notice.event,
                          time_now(),
                          notice.cluster,
                          notice.title,
                          str_printable(a, notice.text),
                          origin ? str_format(a, "%s%s", origin, notice.page) : NULL};
}

bool notify(App *app, Notice notice, Error *error)
{
    AUTO_ARENA a = arena_new();
    Channels channels;
    if (!channels_list(a, app->store, &channels, error))
        return false;
    Notification notification = notification_of(a, app->store, notice);
    each(channel, channels)
        if ((!channel->events || strings_have(*channel->events, notice.event)) &&
            !outbox_add(app->store, channel->name, notification, error))
            return false;
    app_raise(app, &app->outbox_changed);
    return true;
}

bool notify_of_job(App *app, int64_t id, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR unread = {0};
    const JobSummary *job = job_get(a, app->store, id, error);
    if (!job)
        return false;
    StoredSteps steps;
    const StoredStep *failed = NULL;
    steps_list(a, app->store, id, &steps, &unread);
    each(step, steps)
        failed = !failed && step->progress.state == STATE_FAILED ? step : failed;
    bool snapshot = job->operation == OPERATION_SNAPSHOT;
    /* A schedule's successes would drown all else. */
    if (snapshot && !failed && str_eq(job->actor, "schedule"))
        return true;
    const char *state = job_state_name(job->state);
    const char *text = failed ? str_format(a, "%s: %s: %s", str_or(failed->plan.node, "cluster"), failed->plan.title,
                                           str_or(failed->progress.cause, ""))
                       : str_eq(job->author, job->actor)
                           ? str_format(a, "%s. Started by %s.", job->summary, job->actor)
                           : str_format(a, "%s. Planned by %s, approved by %s.", job->summary, job->author, job->actor);
    return notify(
        app,
        (Notice){snapshot && failed ? "snapshot.failed" : str_format(a, "job.%s", state), job->cluster,
                 str_format(a, "%s: job %" PRId64 " (%s) %s", job->cluster, id, traits_of(job->operation)->name, state),
                 text, str_format(a, "/jobs/%" PRId64, id)},
        error);
}
