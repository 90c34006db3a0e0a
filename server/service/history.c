/* The list of jobs, and searching it for what they changed. */
#include "internal.h"

bool lists_former(const Call *call, const char *name)
{
    return !name || str_eq(jstr(call->query, "former"), "true") ||
           !cluster_exists(call->app->store, str_lower(call->arena, name));
}

/* Adds it to the list if it has all the words, on its own or together with one of its changes. */
static bool add_if_matching(Call *call, const JobSummary *job, const char *words, json_t *list)
{
    enum { MOST_MATCHES = 20 };
    AUTO_ARENA a = arena_new();
    const char *heading = str_format(a, "%s %s %s %s %s %s", traits_of(job->operation)->name,
                                     job_state_name(job->state), job->actor, job->author, job->summary, job->cluster);
    bool on_its_own = str_has_words(heading, words);
    const JobContent *content = on_its_own ? &(JobContent){0} : job_content(a, call->app->store, job->id, &call->error);
    if (!content)
        return false;
    Strings lines = changes_as_lines(a, content->changes), matches = {0};
    /* Joined like this, a node's name is its host name too. */
    each(line, lines)
        if (matches.count < MOST_MATCHES && str_has_words(str_format(a, "%s-%s", heading, *line), words))
            push(a, matches, *line);
    if (on_its_own || matches.count) {
        json_t *view = encode(a, &job_summary_codec, job);
        jset(view, "matches", jarray_of(a, matches));
        json_array_append(list, view);
    }
    return true;
}

static json_t *search_jobs(Call *call, JobFilter filter, const char *words)
{
    enum { PAGE = 200 };
    size_t limit = (size_t)filter.limit;
    json_t *list = jpack(call->arena, "[]");
    for (filter.limit = PAGE;;) {
        AUTO_ARENA a = arena_new();
        JobSummaries jobs;
        if (!jobs_list(a, call->app->store, filter, &jobs, &call->error))
            return NULL;
        each(job, jobs) {
            filter.before = job->id;
            if (json_array_size(list) < limit && !add_if_matching(call, job, words, list))
                return NULL;
        }
        if (jobs.count < PAGE || json_array_size(list) == limit)
            return list;
    }
}

json_t *list_jobs(Call *call)
{
    Strings clusters = {0};
    each(own, call->rights.clusters)
        push(call->arena, clusters, own->cluster);
    bool sees_all = call_may(call, ROLE_VIEWER, NULL);
    JobFilter filter = {.cluster = jstr(call->query, "cluster"),
                        .kind = jstr(call->query, "kind"),
                        .state = jstr(call->query, "state"),
                        .actor = jstr(call->query, "actor"),
                        .clusters = sees_all ? NULL : &clusters,
                        .without_former = !sees_all || !lists_former(call, jstr(call->query, "cluster")),
                        .before = jint(call->query, "before"),
                        .limit = call_limit(call)};
    if (jstr(call->query, "search"))
        return search_jobs(call, filter, jstr(call->query, "search"));
    JobSummaries jobs;
    return jobs_list(call->arena, call->app->store, filter, &jobs, &call->error)
               ? encode(call->arena, LIST_OF(&job_summary_codec), &jobs)
               : NULL;
}
