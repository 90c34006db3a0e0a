/* Runs the scripts of guest/ on a node. They travel with each call, so a node never has those of another Slipway. */
#include "linux.h"

#include <inttypes.h>

extern const NamedFile guest_scripts[];

/* As much of a log as task.sh gives at once. */
enum { LOG_PIECE = 32 * 1024 };

static const char *last_line(Arena *a, const char *text)
{
    Strings lines = str_split(a, text, "\r\n");
    return lines.count ? lines.items[lines.count - 1] : "it gave no reason";
}

const char *script_run_at(Arena *a, const SshTarget *target, Script script, Error *error)
{
    NamedFiles files = {0};
    for (const NamedFile *file = guest_scripts; file->name; file++)
        push(a, files, *file);
    const char *name;
    json_t *content;
    json_object_foreach(script.files, name, content)
        push(a, files, (NamedFile){str_format(a, "in/%s", name), bytes_of(json_string_value(content))});
    SshRequest request = {.upload = script.upload,
                          .download = script.download,
                          .patience = script.patience,
                          .logs_in_anew = script.logs_in_anew};
    if (!archive_tar(a, files, &request.input, error))
        return NULL;
    size_t first = strcspn(script.words, " ");
    /* `head` takes exactly the archive, and leaves an upload to the script. */
    request.command =
        str_format(a,
                   "sudo -n sh -c 'd=$(mktemp -d /run/slipway.XXXXXX) && trap \"rm -rf $d\" EXIT && cd $d && "
                   "head -c %zu | tar -xm --no-same-owner && bash %.*s.sh%s'",
                   request.input.size, (int)first, script.words, script.words + first);
    CommandResult result;
    if (!ssh_run(a, target, request, &result, error))
        return NULL;
    if (!result.status)
        return secret_reveal(result.output);
    bool refused = str_starts(result.diagnostics, "sudo: ");
    error_set(error, refused ? ERROR_FAILED : ERROR_TRANSIENT, "On %s: %.500s", address_format(a, target->address),
              last_line(a, result.diagnostics));
    if (refused)
        error_set_hint(error, "The user %s needs sudo without a password.", target->user);
    return NULL;
}

const char *script_run(Arena *a, Guest guest, Script script, Error *error)
{
    SshTarget target;
    return linux_target(a, guest, &target, error) ? script_run_at(a, &target, script, error) : NULL;
}

/* With its place in the log, in one transaction, so that no line is lost or doubled. */
static bool pass_on(Arena *a, Guest guest, json_t *task, const char *text, size_t size, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(guest.env->store);
    Strings lines = str_split(a, str_slice(a, text, size), "\r\n");
    each(line, lines) {
        const char *printable = str_slice(a, str_printable(a, *line), strnlen(*line, 1000));
        step_log(guest.step, "%s", printable);
        /* kubeadm ends every failure with this. */
        if (!str_starts(printable, "To see the stack trace") && str_is_utf8(printable))
            jset_str(task, "lastLine", printable);
        /* Its last line says only that a check failed. This one says which. */
        if (str_starts(printable, "\t[ERROR ") && str_is_utf8(printable) && !jget(task, "failedCheck"))
            jset_str(task, "failedCheck", printable + 1);
    }
    jset_int(task, "offset", jint(task, "offset") + (int64_t)size);
    return step_remember(guest.step, "guestTask", task, error) && transaction_commit(&transaction, error);
}

/* A node that is slow to answer is busy, and each question takes time from its work. */
static bool spare_node(Guest guest, json_t *task, int64_t answer_time, Error *error)
{
    if (answer_time < SECOND)
        return true;
    jset_int(task, "quietUntil", time_now() + (answer_time < 6 * SECOND ? 5 * answer_time : 30 * SECOND));
    return step_remember(guest.step, "guestTask", task, error);
}

bool task_run(Arena *a, Guest guest, const char *words, const char *doing, TaskFiles *files, const void *context,
              Error *error)
{
    json_t *task = step_recall(guest.step, "guestTask");
    const char *answer = "new\n", *hostname = guest.record->hostname;
    if (!task && !step_remember(guest.step, "guestTask", task = jpack(a, "{ss}", "id", random_hex(a, 8)), error))
        return false;
    if (time_now() < jint(task, "quietUntil"))
        return fail(error, ERROR_PENDING, "%s to %s", hostname, doing);
    int64_t asked = time_steady();
    if (jget(task, "offset") &&
        !(answer = script_run(
              a, guest,
              (Script){.words = str_format(a, "task poll %s %" PRId64, jstr(task, "id"), jint(task, "offset"))},
              error)))
        return false;
    const char *log = strchr(answer, '\n') ? strchr(answer, '\n') + 1 : "", *end = strrchr(log, '\n');
    bool full = strlen(log) >= LOG_PIECE, ended = str_starts(answer, "ended ") && !full;
    /* A line that is still being written waits for its end. */
    size_t size = ended || (full && !end) ? strlen(log) : end ? (size_t)(end + 1 - log) : 0;
    if ((size || !jget(task, "offset")) && !pass_on(a, guest, task, log, size, error))
        return false;
    if (ended && !str_starts(answer, "ended 0\n")) {
        error_set(error, ERROR_FAILED, "%s failed to %s: %s", hostname, doing,
                  str_or(jstr(task, "failedCheck"), str_or(jstr(task, "lastLine"), "it gave no reason")));
        return fail_hint(error, "The lines above are from the node. Remove the cause, then retry the job.");
    }
    if (ended)
        return true;
    if (!spare_node(guest, task, time_steady() - asked, error))
        return false;
    /* Also after the node restarted under it. Every script may run again. */
    if (str_starts(answer, "new")) {
        Script start = {str_format(a, "task start %s %s", jstr(task, "id"), words),
                        .files = files ? files(a, guest, context, error) : jpack(a, "{}")};
        if (!start.files || !script_run(a, guest, start, error))
            return false;
    }
    return fail(error, ERROR_PENDING, "%s to %s", hostname, doing);
}
