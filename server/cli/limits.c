/* What an admin allows a cluster to use. */
#include "internal.h"

static int print_limits(Cli *cli, json_t *limits)
{
    Arena *a = cli->arena;
    if (!limits || cli->json)
        return print_json(limits);
    if (!json_object_size(limits))
        say("%s has no limits.", argument(cli, 0));
    const char *key;
    json_t *value;
    json_object_foreach(limits, key, value) {
        Strings items = {0};
        each_json(item, json_is_array(value) ? value : jpack(a, "[O]", value))
            push(a, items, str_eq(jtext(a, item), "0") ? "none" : jtext(a, item));
        say("%-9s %s", key, str_or(strings_join(a, items, ", "), "none"));
    }
    return EXIT_SUCCESS;
}

int run_limits_show(Cli *cli)
{
    return print_limits(cli, api_call(cli, "GET", NULL, "/clusters/%s/limits", path_argument(cli, 0)));
}

/* NULL for `any`. What is no number stays text, for the server to refuse. */
static json_t *value_given(Cli *cli, const char *name, bool is_list, bool is_number)
{
    Arena *a = cli->arena;
    Strings words =
        is_list ? str_split(a, strings_join(a, option_values(cli, name), ","), ", ") : option_values(cli, name);
    json_t *values = jpack(a, "[]");
    each(word, words) {
        int64_t number = 0;
        bool counts = is_number && (str_eq(*word, "none") || str_to_int(*word, &number));
        if (counts || !str_eq(*word, "none"))
            json_array_append(values, counts ? jpack(a, "I", (json_int_t)number) : jpack(a, "s", *word));
    }
    return str_eq(option(cli, name), "any") ? NULL : is_list ? values : json_array_get(values, words.count - 1);
}

int run_limits_set(Cli *cli)
{
    static const struct {
        const char *name;
        bool is_list, is_number;
    } keys[] = {{"sites", true, false},   {"bridges", true, false}, {"vlans", true, true},    {"storages", true, false},
                {"devices", true, false}, {"cores", false, true},   {"memory", false, false}, {"disk", false, false}};
    json_t *limits = api_call(cli, "GET", NULL, "/clusters/%s/limits", path_argument(cli, 0));
    bool changes = false;
    for (size_t i = 0; limits && i < COUNT(keys); i++) {
        if (option(cli, keys[i].name))
            jset(limits, keys[i].name, value_given(cli, keys[i].name, keys[i].is_list, keys[i].is_number));
        changes = changes || option(cli, keys[i].name);
    }
    if (limits && !changes)
        error_set(&cli->error, ERROR_INVALID, "Name a limit, such as --cores 32 or --bridges vmbr1.");
    return changes ? print_limits(cli, api_call(cli, "PUT", limits, "/clusters/%s/limits", path_argument(cli, 0)))
                   : EXIT_FAILURE;
}

int run_limits_remove(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/clusters/%s/limits", path_argument(cli, 0)),
                          "Lifted the limits of");
}
