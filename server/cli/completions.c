/* The shells' scripts, and what they ask for: the words that may come next. */
#include "internal.h"

extern const NamedFile completion_scripts[];

static const char *script_for(const char *shell)
{
    const char *name = str_eq(shell, "bash")   ? "slipway.bash"
                       : str_eq(shell, "zsh")  ? "_slipway"
                       : str_eq(shell, "fish") ? "slipway.fish"
                                               : NULL;
    for (const NamedFile *file = completion_scripts; file->name; file++)
        if (str_eq(file->name, name))
            return file->content.data;
    return NULL;
}

/* A shell puts them on the command line as they are. */
static void add_names(Arena *a, Strings *offers, json_t *items)
{
    each_json(item, items)
        if (str_matches(jstr(item, "name"), "^[A-Za-z0-9][A-Za-z0-9._@-]*$"))
            push(a, *offers, jstr(item, "name"));
}

/* Of what `NAME` means to that command; NULL when it is for something new. */
static const char *list_for_name(const char *command)
{
    static const Pair lists[] = {
        {"^(init|adopt|hand-over|reset-admin|site add|user invite|(token|service-account) create)$", NULL},
        {"^site ", "/sites"},
        {"^secret ", "/secrets"},
        {"^user ", "/users"},
        {"^channel ", "/channels"}};
    for (size_t i = 0; i < COUNT(lists); i++)
        if (str_matches(command, lists[i].key))
            return lists[i].value;
    return "/clusters";
}

static void add_arguments(Cli *cli, Strings *offers, const Subcommand *subcommand, Strings given)
{
    Arena *a = cli->arena;
    Strings expected = str_split(a, subcommand->arguments, " []");
    const char *last = expected.count ? expected.items[expected.count - 1] : NULL,
               *next = given.count < expected.count ? expected.items[given.count]
                       : str_has(last, "...")       ? last
                                                    : NULL,
               *first = given.count ? str_url_encode(a, given.items[0]) : "",
               *list = str_eq(next, "NAME")   ? list_for_name(subcommand->name)
                       : str_eq(next, "SITE") ? "/sites"
                                              : NULL;
    if (list)
        add_names(a, offers, api_call(cli, "GET", NULL, "%s", list));
    else if (str_starts(next, "NODE"))
        add_names(a, offers, jget(api_call(cli, "GET", NULL, "/clusters/%s?cached=true", first), "nodes"));
    else if (str_eq(next, "HOST"))
        add_names(a, offers, api_call(cli, "GET", NULL, "/sites/%s/hosts", first));
    /* The shell offers files only when nothing else matches. */
    Strings files = list && str_has(subcommand->arguments, "FILE") ? directory_list(a, ".") : (Strings){0};
    each(file, files)
        if (str_matches(*file, "^[A-Za-z0-9._-]+\\.(ya?ml|json)$"))
            push(a, *offers, *file);
}

static Strings values_of(Cli *cli, const char *name)
{
    Strings offers = str_split(cli->arena,
                               str_eq(name, "role")     ? "viewer planner operator admin"
                               : str_eq(name, "format") ? "text markdown"
                                                        : "",
                               " ");
    if (str_matches(name, "^(cluster|site)$"))
        add_names(cli->arena, &offers, api_call(cli, "GET", NULL, "/%ss", name));
    return offers;
}

static Strings offers_after(Cli *cli, Strings typed)
{
    Arena *a = cli->arena;
    Strings words = {0}, offers = {0};
    for (size_t i = 0; i < typed.count; i++) {
        const char *word = typed.items[i];
        const Option *known = find_option(str_eq(word, "-f") ? "file" : word + strspn(word, "-"));
        if (*word != '-')
            push(a, words, word);
        else if (known->value && ++i == typed.count)
            return values_of(cli, known->name);
    }
    if (words.count && str_eq(words.items[0], "help"))
        words = (Strings){words.items + 1, words.count - 1, 0};
    const char *start = str_format(a, "%s%s", strings_join(a, words, " "), words.count ? " " : "");
    const Subcommand *chosen = find_subcommand(a, &words);
    for (const Subcommand *subcommand = subcommands; !chosen && subcommand->name; subcommand++) {
        const char *rest = str_starts(subcommand->name, start) ? subcommand->name + strlen(start) : NULL;
        if (rest)
            strings_add_once(a, &offers, str_slice(a, rest, strcspn(rest, " ")));
    }
    Strings names = chosen ? options_of(a, chosen) : (Strings){0};
    if (chosen)
        add_arguments(cli, &offers, chosen, words);
    each(name, names)
        push(a, offers, str_format(a, "--%s", *name));
    return offers;
}

int run_completions(Cli *cli)
{
    const char *script = cli->arguments.count == 1 ? script_for(argument(cli, 0)) : NULL;
    if (script)
        return print_document(cli, jpack(cli->arena, "{ss}", "script", script), "script");
    /* Someone is waiting at a prompt. Without a server, there are just no names. */
    cli->timeout = 2 * SECOND;
    Strings offers = offers_after(cli, cli->arguments);
    if (cli->json)
        return print_json(jarray_of(cli->arena, offers));
    each(offer, offers)
        say("%s", *offer);
    return EXIT_SUCCESS;
}
