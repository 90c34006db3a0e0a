/* How far a job is: a live line for each node on a terminal, and milestones anywhere else. */
#include "internal.h"

#include <sys/ioctl.h>
#include <unistd.h>

typedef struct {
    int total, done;
    const json_t *current;
} Tally;

static bool is_in(const json_t *step, const char *state)
{
    return str_eq(jstr(step, "state"), state);
}

static Tally tally_of(json_t *steps, const char *node)
{
    Tally tally = {0};
    each_json(step, steps) {
        if (!str_eq(jstr(step, "node"), node))
            continue;
        tally.total++;
        tally.done += is_in(step, "done");
        if (is_in(step, "failed") || (!tally.current && is_in(step, "running")))
            tally.current = step;
    }
    return tally;
}

static const char *activity(Arena *a, Tally tally, bool ended)
{
    if (!tally.current)
        return tally.done == tally.total ? "done" : ended ? "not finished" : "waiting for its turn";
    return jstr(tally.current, "waitingFor") && !is_in(tally.current, "failed")
               ? str_format(a, "waiting for %s", jstr(tally.current, "waitingFor"))
               : jstr(tally.current, "title");
}

static const char *row_of(Arena *a, Tally tally, const char *name, bool ended)
{
    enum { BAR = 10 };
    bool failed = is_in(tally.current, "failed"), done = tally.done == tally.total;
    int filled = tally.total ? BAR * tally.done / tally.total : BAR;
    const char *text =
        str_format(a, "%s %s [%.*s%*s] %2d/%-2d %s",
                   failed          ? "x"
                   : done          ? "+"
                   : tally.current ? ">"
                                   : ".",
                   name, filled, "==========", BAR - filled, "", tally.done, tally.total, activity(a, tally, ended));
    return styled(a,
                  failed          ? "31"
                  : done          ? "32"
                  : tally.current ? "0"
                                  : "2",
                  str_shorten(a, str_slice(a, text, strcspn(text, "\t\n")), terminal_width(stdout) - 2));
}

void progress_draw(Progress *progress, json_t *steps, bool paused, bool ended)
{
    AUTO_ARENA a = arena_new();
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    size_t room = (window.ws_row > 5 ? window.ws_row : 24U) - 3, longest = strlen("cluster"), done = 0;
    Strings nodes = {0}, busy = {0};
    each_json(step, steps) {
        const char *node = jstr(step, "node");
        strings_add_once(a, &nodes, node);
        longest = node && strlen(node) > longest ? strlen(node) : longest;
        done += is_in(step, "done");
        if (is_in(step, "running") || is_in(step, "failed"))
            strings_add_once(a, &busy, node);
    }
    Buffer screen = {.arena = a};
    if (progress->rows_drawn)
        buffer_printf(&screen, "\033[%dA", progress->rows_drawn);
    progress->rows_drawn = 1;
    /* Rows above the top of the window could not be redrawn, so a large cluster shows only its busy nodes. */
    Strings shown = nodes.count > room ? busy : nodes;
    for (size_t i = 0; i < shown.count && i < room; i++, progress->rows_drawn++)
        buffer_printf(&screen, "%s\033[K\n",
                      row_of(a, tally_of(steps, shown.items[i]),
                             str_format(a, "%-*s", (int)longest, str_or(shown.items[i], "cluster")), ended));
    printf("%s%zu of %zu steps, %s\033[K\n\033[J", buffer_text(&screen), done, json_array_size(steps),
           paused && !ended ? "paused until `slipway job resume`"
                            : duration_format(a, (time_steady() - progress->started) / SECOND * SECOND));
    fflush(stdout);
}

const char *progress_milestone(Arena *a, json_t *steps, const json_t *step)
{
    static const Pair milestones[] = {{"machine.create", "VM created"},
                                      {"machine.migrate", "migrated"},
                                      {"machine.delete", "VM deleted"},
                                      {"node.boot", "booted"},
                                      {"node.drain", "drained"},
                                      {"node.shutdown", "shut down"},
                                      {"node.upgrade", "upgraded"},
                                      {"cluster.api", "the API answers"},
                                      {"etcd.bootstrap", "etcd is founded"},
                                      {"snapshot.take", "snapshot taken"},
                                      {"restore.etcd", "etcd is restored"}};
    const char *kind = jstr(step, "kind");
    if (!is_in(step, "done"))
        return NULL;
    Tally tally = tally_of(steps, jstr(step, "node"));
    if (jstr(step, "node") && tally.done == tally.total)
        return "done";
    if (jbool(step, "inapplicable"))
        return NULL;
    if (str_eq(kind, "node.update"))
        return str_format(a, "updated. %s", str_or(jstr(step, "finding"), ""));
    if (str_eq(kind, "node.kubernetes"))
        return str_replace(a, jstr(step, "title"), "Upgrade ", "upgraded ");
    for (size_t i = 0; i < COUNT(milestones); i++)
        if (str_eq(kind, milestones[i].key))
            return milestones[i].value;
    /* The add-on's name ends the title. */
    if (str_matches(kind, "^addon\\.(await|remove)$") && strchr(jstr(step, "title"), ' '))
        return str_format(a, "%s is %s", strrchr(jstr(step, "title"), ' ') + 1,
                          str_eq(kind, "addon.await") ? "ready" : "removed");
    return NULL;
}

json_t *progress_long_waits(Arena *a, Progress *progress, json_t *steps)
{
    json_t *due = jpack(a, "[]");
    each_json(step, steps) {
        if (!is_in(step, "running") || !jget(step, "waitingFor"))
            continue;
        const char *id = jtext(a, jget(step, "id"));
        int64_t told = jint(progress->waits, id);
        if (told && time_steady() - told < MINUTE)
            continue;
        if (told)
            json_array_append(due, step);
        jset_int(progress->waits, id, time_steady());
    }
    return due;
}
