/* Finds the subcommand, reads its arguments, and reports its failure. */
#include "slipway/cli.h"
#include "internal.h"

const char *argument(const Cli *cli, size_t index)
{
    return cli->arguments.items && index < cli->arguments.count ? cli->arguments.items[index] : NULL;
}

Strings option_values(const Cli *cli, const char *name)
{
    return jstrings(cli->arena, jget(cli->options, name));
}

const char *option(const Cli *cli, const char *name)
{
    const json_t *values = jget(cli->options, name);
    return json_string_value(json_array_get(values, json_array_size(values) - 1));
}

bool option_number(Cli *cli, const char *name, json_t *into, const char *key)
{
    int64_t number;
    if (!option(cli, name))
        return true;
    if (!str_to_int(option(cli, name), &number))
        return fail(&cli->error, ERROR_INVALID, "--%s takes a whole number.", name);
    jset_int(into, key, number);
    return true;
}

const Option *find_option(const char *name)
{
    const Option *found = options;
    while (found->name && !str_eq(found->name, name))
        found++;
    return found;
}

Strings options_of(Arena *a, const Subcommand *subcommand)
{
    return str_split(a, str_format(a, "%s json", subcommand->options), " ");
}

static bool split_words(Cli *cli, int argc, char **argv)
{
    Arena *a = cli->arena;
    for (int i = 1; i < argc; i++) {
        if (!str_is_utf8(argv[i]))
            return fail(&cli->error, ERROR_INVALID, "Argument %d is not valid UTF-8.", i);
        const char *word = str_eq(argv[i], "-f")   ? "--file"
                           : str_eq(argv[i], "-y") ? "--yes"
                           : str_eq(argv[i], "-h") ? "--help"
                                                   : argv[i];
        if (word[0] != '-' || !word[1]) {
            push(a, cli->arguments, word);
            continue;
        }
        word += strspn(word, "-");
        const char *equals = strchr(word, '='), *name = str_slice(a, word, strcspn(word, "=")),
                   *value = equals ? equals + 1 : "";
        const Option *known = find_option(name);
        if (known->value && !equals && i + 1 == argc)
            return fail(&cli->error, ERROR_INVALID, "--%s needs a value: %s.", name, option_usage(a, known));
        if (known->name && !known->value && equals)
            return fail(&cli->error, ERROR_INVALID, "--%s takes no value.", name);
        if (known->value && !equals)
            value = argv[++i];
        if (!str_is_utf8(value))
            return fail(&cli->error, ERROR_INVALID, "The value of --%s is not valid UTF-8.", name);
        if (!json_object_get(cli->options, name))
            json_object_set(cli->options, name, jpack(a, "[]"));
        json_array_append(json_object_get(cli->options, name), jpack(a, "s", value));
    }
    return true;
}

/* Takes its words off the arguments. */
static const Subcommand *find_subcommand(Cli *cli)
{
    const char *both = str_format(cli->arena, "%s %s", argument(cli, 0), str_or(argument(cli, 1), ""));
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        size_t words = str_eq(subcommand->name, both) ? 2 : str_eq(subcommand->name, argument(cli, 0));
        if (words) {
            cli->arguments = (Strings){cli->arguments.items + words, cli->arguments.count - words, 0};
            return subcommand;
        }
    }
    return NULL;
}

static bool check_usage(Cli *cli, const Subcommand *subcommand)
{
    Arena *a = cli->arena;
    Strings allowed = options_of(a, subcommand), given = jkeys(a, cli->options),
            expected = str_split(a, subcommand->arguments, " ");
    error_set_hint(&cli->error, "Usage: slipway %s [OPTIONS]. See `slipway %s --help`.", usage(a, subcommand),
                   subcommand->name);
    each(name, given) {
        const char *nearest = strings_nearest(allowed, *name);
        if (!strings_have(allowed, *name))
            return fail(&cli->error, ERROR_INVALID, "%s has no option --%s.%s", subcommand->name, *name,
                        nearest ? str_format(a, " Did you mean --%s?", nearest) : "");
    }
    const char *next = cli->arguments.count < expected.count ? expected.items[cli->arguments.count] : NULL;
    if (next && *next != '[')
        return fail(&cli->error, ERROR_INVALID, "%s needs %s.", subcommand->name, next);
    if (cli->arguments.count > expected.count && !str_has(subcommand->arguments, "..."))
        return fail(&cli->error, ERROR_INVALID, "%s does not take the argument \"%s\".", subcommand->name,
                    cli->arguments.items[expected.count]);
    error_clear(&cli->error);
    return true;
}

static int run(Cli *cli, int argc, char **argv)
{
    Arena *a = cli->arena;
    if (!split_words(cli, argc, argv))
        return EXIT_FAILURE;
    cli->json = option(cli, "json");
    bool help = option(cli, "help") || str_eq(argument(cli, 0), "help");
    if (str_eq(argument(cli, 0), "help"))
        cli->arguments = (Strings){cli->arguments.items + 1, cli->arguments.count - 1, 0};
    if (!cli->arguments.count)
        return option(cli, "version")    ? run_version(cli)
               : option(cli, "man")      ? print_manual_page(a)
               : option(cli, "markdown") ? print_reference(a)
                                         : print_help(a, NULL, "");
    const Subcommand *subcommand = find_subcommand(cli);
    if (help)
        return print_help(a, subcommand, argument(cli, 0));
    if (subcommand)
        return check_usage(cli, subcommand) ? subcommand->run(cli) : EXIT_FAILURE;

    Strings names = {0}, group = {0};
    for (subcommand = subcommands; subcommand->name; subcommand++) {
        push(a, names, subcommand->name);
        if (str_starts(subcommand->name, str_format(a, "%s ", argument(cli, 0))))
            push(a, group, subcommand->name);
    }
    const char *nearest = group.count ? strings_join(a, group, ", ") : strings_nearest(names, argument(cli, 0));
    error_set(&cli->error, ERROR_INVALID, "There is no command \"%s\".", strings_join(a, cli->arguments, " "));
    error_set_hint(&cli->error, "%s",
                   nearest ? str_format(a, "Did you mean: %s?", nearest) : "`slipway help` lists them.");
    return EXIT_FAILURE;
}

int cli_main(int argc, char **argv)
{
    AUTO_ARENA a = arena_new();
    Cli cli = {.arena = a, .options = jpack(a, "{}"), .pool = http_pool_new(a, 1, NULL)};
    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = run(&cli, argc, argv);
    if (status == EXIT_FAILURE && cli.error.kind) {
        if (cli.json)
            print_json(cli.problem ? cli.problem
                                   : jpack(a, "{ss ss*}", "detail", cli.error.message, "hint", cli.error.hint));
        fprintf(stderr, "slipway: %s\n", cli.error.message);
        if (cli.error.hint)
            fprintf(stderr, "  %s\n", cli.error.hint);
    }
    error_clear(&cli.error);
    /* A kubeconfig that did not reach its file must not look like success. */
    return fflush(stdout) == 0 && !ferror(stdout) ? status : EXIT_FAILURE;
}
