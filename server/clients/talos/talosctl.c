#include "slipway/clients.h"

static Command command_within(Arena *a, const Tools *tools, int64_t timeout)
{
    Command command = tool_command(a, tools, "talosctl", timeout, 35 * MIB);
    /* Most runs are little more than its start, which costs a fifth less on one thread. */
    push(a, command.environment, "GOMAXPROCS=1");
    return command;
}

Command talosctl(Arena *a, const Tools *tools)
{
    return command_within(a, tools, 2 * MINUTE);
}

int talosctl_minor(Tools *tools, Error *error)
{
    if (tools->talosctl_minor)
        return tools->talosctl_minor;
    AUTO_ARENA a = arena_new();
    Command command = talosctl(a, tools);
    command_add(&command, "version", "--client", "--short", NULL);
    const char *output = secret_reveal(talosctl_run(&command, NULL, error)),
               *tag = output ? strstr(output, "v1.") : NULL;
    if (output && !tag)
        error_set(error, ERROR_FAILED,
                  "talosctl does not tell its version, so Slipway cannot know which configurations it makes.");
    int minor = tag ? (int)strtol(tag + strlen("v1."), NULL, 10) : 0;
    tools->talosctl_minor = minor;
    return minor;
}

Command talosctl_at(Arena *a, const TalosNode *node)
{
    Command command = command_within(a, node->tools, 30 * SECOND);
    command_add(&command, "--talosconfig", command_file(&command, node->config), "--endpoints", node->address,
                "--nodes", node->address, NULL);
    return command;
}

/* One line, without the list markup. Unknown keys are echoed with their values, which may be secrets: those go. */
static const char *condense(Arena *a, const char *diagnostics)
{
    Strings lines = str_split(a, diagnostics, "\n"), kept = {0};
    bool echoing = false;
    each(line, lines) {
        const char *text = str_trim(a, *line + strspn(*line, " \t*"));
        if (echoing)
            text = str_matches(text, "^(- )?[A-Za-z0-9_./-]+:( |$)") ? str_slice(a, text, strcspn(text, ":") + 1) : "";
        echoing = echoing || str_has(text, "unknown keys found");
        if (*text && !str_matches(text, "^generating PKI|errors? occurred:$"))
            push(a, kept, text);
    }
    return strings_join(a, kept, " ");
}

const Secret *talosctl_run(const Command *command, const char **diagnostics, Error *error)
{
    CommandResult result;
    if (!command_run(command, &result, error))
        return NULL;
    if (diagnostics)
        *diagnostics = result.diagnostics;
    if (result.status == 0)
        return result.output;
    const char *text = condense(command->arena, result.diagnostics);
    if (str_has(text, "time is not in sync yet")) {
        error_set(error, ERROR_PENDING, "the node to set its clock");
        return NULL;
    }
    bool passing = str_matches(text, "code = (Unavailable|DeadlineExceeded|Canceled)|not available yet|"
                                     "context deadline exceeded|etcdserver: |already in progress|: locked");
    error_set(error,
              str_has(text, "AlreadyExists") ? ERROR_CONFLICT
              : passing                      ? ERROR_TRANSIENT
                                             : ERROR_FAILED,
              "talosctl: %.1500s", text);
    return NULL;
}

static const void *run_into(Arena *a, const void *context, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    Command command = *(const Command *)context;
    command.arena = scratch;
    return secret_new(a, secret_reveal(talosctl_run(&command, NULL, error)));
}

const Secret *talosctl_compute(const Tools *tools, const Command *command, Error *error)
{
    Arena *a = command->arena;
    Buffer inputs = {.arena = a};
    buffer_printf(&inputs, "%s", jdump(a, jarray_of(a, command->argv)));
    each(file, command->files)
        buffer_printf(&inputs, " %s", sha256_hex(a, file->data, file->size));
    return cache_get(a, tools->computed, buffer_text(&inputs), run_into, command, error);
}
