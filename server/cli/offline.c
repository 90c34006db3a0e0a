/* Commands that need no server. */
#include "internal.h"

int run_validate(Cli *cli)
{
    Arena *a = cli->arena;
    if (!option(cli, "file"))
        error_set(&cli->error, ERROR_INVALID, "validate needs FILE.");
    const char *text = option(cli, "file") ? read_definition(cli) : NULL;
    if (!text)
        return EXIT_FAILURE;
    Problems problems;
    const Spec *spec = cluster_parse(a, cluster_grammar(a), text, &problems);
    json_t *list = locate_problems(cli, problems_to_json(a, &problems));
    if (cli->json)
        print_json(jpack(a, "{sO sO?}", "problems", list, "spec", spec ? spec->json : NULL));
    else
        print_problems(a, stderr, list);
    if (!spec || problems_block(&problems))
        return EXIT_FAILURE;
    if (!cli->json)
        say("%s is valid: %zu control-plane and %zu worker node%s. `slipway plan` checks it against the site.",
            spec->name, spec->controlplanes, spec->nodes.count - spec->controlplanes,
            spec->nodes.count - spec->controlplanes == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

int run_schema(Cli *cli)
{
    const Grammar *grammar = cluster_grammar(cli->arena);
    if (!option(cli, "markdown"))
        return print_json(grammar_schema(cli->arena, grammar));
    fputs(grammar_markdown(cli->arena, grammar), stdout);
    return EXIT_SUCCESS;
}

int run_version(Cli *cli)
{
    if (cli->json)
        return print_json(jpack(cli->arena, "{ss}", "version", SLIPWAY_VERSION));
    say("slipway " SLIPWAY_VERSION);
    return EXIT_SUCCESS;
}
