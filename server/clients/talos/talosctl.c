#include "slipway/clients.h"

Command talosctl(Arena *a, const Tools *tools)
{
    return tool_command(a, tools, "talosctl", 2 * MINUTE);
}

Command talosctl_at(Arena *a, const TalosNode *node)
{
    Command command = tool_command(a, node->tools, "talosctl", 30 * SECOND);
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
    bool passing = str_matches(text, "code = (Unavailable|DeadlineExceeded|Canceled)|not available yet|not in sync yet|"
                                     "context deadline exceeded|etcdserver: |already in progress|: locked");
    error_set(error,
              str_has(text, "AlreadyExists") ? ERROR_CONFLICT
              : passing                      ? ERROR_TRANSIENT
                                             : ERROR_FAILED,
              "talosctl: %.1500s", text);
    return NULL;
}

/* The rows below the header of a table, split into words. */
typedef LIST(Strings) Table;

static bool read_table(const Command *command, const char *header, Table *table, Error *error)
{
    const Secret *output = talosctl_run(command, NULL, error);
    if (!output)
        return false;
    Arena *a = command->arena;
    Strings lines = str_split(a, str_printable(a, secret_reveal(output)), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        Strings words = str_split(a, lines.items[i], " \t");
        /* The first column is there only when the answer names its node. */
        if (words.count && !str_starts(lines.items[0], header))
            words = (Strings){words.items + 1, words.count - 1, 0};
        if (i > 0 && words.count >= 3)
            push(a, *table, words);
    }
    return true;
}

json_t *talos_services(Arena *a, const TalosNode *node, Error *error)
{
    Command command = talosctl_at(a, node);
    command_add(&command, "service", NULL);
    Table table = {0};
    if (!read_table(&command, "SERVICE", &table, error))
        return NULL;
    json_t *services = jpack(a, "{}");
    /* SERVICE STATE HEALTH, two words of LAST CHANGE, LAST EVENT */
    each(row, table) {
        Strings event = row->count > 5 ? (Strings){row->items + 5, row->count - 5, 0} : (Strings){0};
        json_object_set(services, row->items[0],
                        jpack(a, "{ss ss ss}", "state", row->items[1], "health", row->items[2], "event",
                              strings_join(a, event, " ")));
    }
    return services;
}

bool talos_etcd_leads(Arena *a, const TalosNode *node, Error *error)
{
    Command command = talosctl_at(a, node);
    command.timeout = 10 * SECOND;
    command_add(&command, "etcd", "status", NULL);
    Table table = {0};
    /* MEMBER, two words of DB SIZE, three of IN USE, LEADER */
    return read_table(&command, "MEMBER", &table, error) && table.count && table.items[0].count > 6 &&
           str_eq(table.items[0].items[0], table.items[0].items[6]);
}

bool talos_etcd_members(Arena *a, const TalosNode *node, EtcdMembers *members, Error *error)
{
    Command command = talosctl_at(a, node);
    command.timeout = 10 * SECOND;
    command_add(&command, "etcd", "members", NULL);
    Table table = {0};
    *members = (EtcdMembers){0};
    if (!read_table(&command, "ID", &table, error))
        return false;
    /* ID HOSTNAME PEER-URLS CLIENT-URLS LEARNER; a member that has not started has no host name. */
    each(row, table)
        push(a, *members, (EtcdMember){row->items[0], row->items[1], str_eq(row->items[row->count - 1], "true")});
    return members->count || fail(error, ERROR_TRANSIENT, "talosctl listed no etcd members");
}
