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
    return str_split(a, str_format(a, "%s json", subcommand->options), " +");
}

static const char *long_form(const char *word)
{
    static const Pair forms[] = {{"-f", "--file"},  {"-y", "--yes"},     {"-h", "--help"},   {"-o", "--output"},
                                 {"-q", "--quiet"}, {"-v", "--verbose"}, {"-m", "--message"}};
    for (size_t i = 0; i < COUNT(forms); i++)
        if (str_eq(word, forms[i].key))
            return forms[i].value;
    return word;
}

static void add_option(Cli *cli, const char *name, const char *value)
{
    if (!json_object_get(cli->options, name))
        json_object_set(cli->options, name, jpack(cli->arena, "[]"));
    json_array_append(json_object_get(cli->options, name), jpack(cli->arena, "s", value));
}

/* Of `-yqf`, adds the flags and returns the last option, which may take a value. */
static const char *take_joined_flags(Cli *cli, const char *word)
{
    if (!str_matches(word, "^-[yqvh]+[yqvhfom]$"))
        return word;
    for (word++; word[1]; word++)
        add_option(cli, long_form(str_format(cli->arena, "-%c", *word)) + strlen("--"), "");
    return str_format(cli->arena, "-%s", word);
}

/* `sequence` gets the arguments and the values of --file, in the order in which they were given. */
static bool split_words(Cli *cli, int argc, char **argv, Strings *sequence)
{
    Arena *a = cli->arena;
    bool options_ended = false;
    for (int i = 1; i < argc; i++) {
        if (!str_is_utf8(argv[i]))
            return fail(&cli->error, ERROR_INVALID, "Argument %d is not valid UTF-8.", i);
        if (options_ended || argv[i][0] != '-' || !argv[i][1]) {
            push(a, cli->arguments, argv[i]);
            push(a, *sequence, argv[i]);
            continue;
        }
        options_ended = str_eq(argv[i], "--");
        if (options_ended)
            continue;
        const char *word = long_form(take_joined_flags(cli, argv[i]));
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
        if (str_eq(name, "file"))
            push(a, *sequence, value);
        add_option(cli, name, value);
    }
    return true;
}

const Subcommand *find_subcommand(Arena *a, Strings *words)
{
    if (!words->items || !words->count)
        return NULL;
    const char *first = words->items[0], *both = str_format(a, "%s %s", first, words->count > 1 ? words->items[1] : "");
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        size_t taken = str_eq(subcommand->name, both) ? 2 : str_eq(subcommand->name, first);
        if (taken) {
            *words = (Strings){words->items + taken, words->count - taken, 0};
            return subcommand;
        }
    }
    return NULL;
}

static bool is_among(Strings words, const char *very_word)
{
    each(word, words)
        if (*word == very_word)
            return true;
    return false;
}

/* A definition's files may be arguments too. Only the first can be a cluster's name instead, if it looks like one. */
static void take_files(Cli *cli, const Subcommand *subcommand, Strings all_arguments, Strings sequence)
{
    Strings files = {0};
    if (!str_has(subcommand->arguments, "FILE..."))
        return;
    bool named = str_has(subcommand->arguments, "NAME") && str_matches(argument(cli, 0), "^[a-z0-9-]{2,}$|^[a-z]$");
    all_arguments.count -= cli->arguments.count - named;
    each(word, sequence)
        if (!is_among(all_arguments, *word))
            push(cli->arena, files, *word);
    cli->arguments.count = named;
    jset(cli->options, "file", files.count ? jarray_of(cli->arena, files) : NULL);
}

static bool check_repeats(Cli *cli, const Subcommand *subcommand, const char *name)
{
    Strings values = option_values(cli, name);
    if (strings_have(str_split(cli->arena, subcommand->options, " "), str_format(cli->arena, "%s+", name)))
        return true;
    each(value, values)
        if (!str_eq(*value, values.items[0]))
            return fail(&cli->error, ERROR_INVALID, "--%s is given twice, and %s takes one.", name, subcommand->name);
    return true;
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
        if (!check_repeats(cli, subcommand, *name))
            return false;
    }
    if (option(cli, "quiet") && option(cli, "verbose"))
        return fail(&cli->error, ERROR_INVALID, "--quiet and --verbose do not go together.");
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
    Strings sequence = {0};
    if (!split_words(cli, argc, argv, &sequence))
        return EXIT_FAILURE;
    cli->json = option(cli, "json");
    bool help = option(cli, "help") || str_eq(argument(cli, 0), "help");
    if (str_eq(argument(cli, 0), "help"))
        cli->arguments = (Strings){cli->arguments.items + 1, cli->arguments.count - 1, 0};
    if (!cli->arguments.count)
        return option(cli, "version")    ? run_version(cli)
               : option(cli, "man")      ? print_manual_page(a)
               : option(cli, "markdown") ? print_reference(a)
               : option(cli, "all")      ? !print_commands(a, NULL)
                                         : print_overview(a);
    Strings words = cli->arguments;
    const Subcommand *subcommand = find_subcommand(a, &cli->arguments);
    if (subcommand && help)
        return print_usage(a, subcommand);
    if (subcommand) {
        take_files(cli, subcommand, words, sequence);
        return check_usage(cli, subcommand) ? subcommand->run(cli) : EXIT_FAILURE;
    }
    if (words.count == 1 && !cli->json && print_commands(a, words.items[0]))
        return help ? EXIT_SUCCESS : EXIT_FAILURE;
    const char *nearest = nearest_commands(a, words);
    error_set(&cli->error, ERROR_INVALID, "There is no command \"%s\".", strings_join(a, words, " "));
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
        warn("slipway: %s", cli.error.message);
        if (cli.error.hint)
            warn("  %s", cli.error.hint);
    }
    error_clear(&cli.error);
    /* A kubeconfig that did not reach its file must not look like success. */
    return fflush(stdout) == 0 && !ferror(stdout) ? status : EXIT_FAILURE;
}
