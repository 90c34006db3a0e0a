/* Help, the reference page, the manual page and shell completion, all from the table of subcommands. */
#include "internal.h"

static const char finding_the_server[] = "Commands use the server of `slipway login`. With `SLIPWAY_URL` set they use "
                                         "that one instead, sign in with `SLIPWAY_TOKEN`, and trust the "
                                         "certificate in the file `SLIPWAY_CACERT`, or else the system's authorities. "
                                         "They exit with 0 on success and 1 on a failure or a refusal.";

const char *option_usage(Arena *a, const Option *described)
{
    return str_trim(a, str_format(a, "--%s %s", described->name, str_or(described->value, "")));
}

const char *usage(Arena *a, const Subcommand *subcommand)
{
    return str_trim(a, str_format(a, "%s %s", subcommand->name, subcommand->arguments));
}

static const char *example(Arena *a, const Subcommand *subcommand)
{
    return str_trim(a, str_format(a, "slipway %s %s", subcommand->name, subcommand->example));
}

static const char *option_list(Arena *a, const Subcommand *subcommand)
{
    return *subcommand->options
               ? str_format(a, "`--%s`", strings_join(a, str_split(a, subcommand->options, " "), "` `--"))
               : "";
}

int print_help(Arena *a, const Subcommand *subcommand, const char *group)
{
    if (!subcommand) {
        say("Slipway builds and operates Kubernetes clusters on Proxmox VE.\n\nUsage: slipway COMMAND [OPTIONS]\n");
        for (subcommand = subcommands; subcommand->name; subcommand++)
            if (str_starts(subcommand->name, group))
                say("  %-28s %s", usage(a, subcommand), subcommand->summary);
        say("\n`slipway COMMAND --help` explains one. Begin with `slipway login`.");
        return EXIT_SUCCESS;
    }
    say("%s\n\nUsage: slipway %s [OPTIONS]\n", subcommand->summary, usage(a, subcommand));
    Strings names = options_of(a, subcommand);
    each(name, names)
        say("  %-27s %s", option_usage(a, find_option(*name)), find_option(*name)->summary);
    say("\nExample: %s", example(a, subcommand));
    return EXIT_SUCCESS;
}

int print_reference(Arena *a)
{
    say("# Command line\n\n`slipway help --markdown` prints this page. %s\n\n## Commands\n\n| Command | What it does | "
        "Options | Example |\n|---|---|---|---|",
        finding_the_server);
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        say("| `%s` | %s | %s | `%s` |", usage(a, subcommand), subcommand->summary, option_list(a, subcommand),
            example(a, subcommand));
    say("\n## Options\n\n| Option | Meaning |\n|---|---|");
    for (const Option *described = options; described->name; described++)
        say("| `%s` | %s |", option_usage(a, described), described->summary);
    return EXIT_SUCCESS;
}

/* What is between backticks becomes bold. */
static const char *roff(Arena *a, const char *text)
{
    Buffer out = {.arena = a};
    for (bool bold = false; *text; text++)
        buffer_printf(&out, "%s",
                      *text == '`'   ? ((bold = !bold) ? "\\fB" : "\\fR")
                      : *text == '-' ? "\\-"
                      : *text == '~' ? "\\(ti"
                                     : str_slice(a, text, 1));
    return buffer_text(&out);
}

int print_manual_page(Arena *a)
{
    say(".TH SLIPWAY 1 \"\" \"Slipway " SLIPWAY_VERSION
        "\"\n.nh\n.ad l\n.SH NAME\nslipway \\- build and operate Kubernetes clusters on Proxmox VE\n"
        ".SH SYNOPSIS\n.B slipway\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n%s\n.SH COMMANDS",
        roff(a, finding_the_server));
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        say(".TP\n%s", roff(a, str_format(a, "`%s`\n%s%s%s\n.br\nExample: %s", usage(a, subcommand),
                                          subcommand->summary, *subcommand->options ? " Options: " : "",
                                          option_list(a, subcommand), example(a, subcommand))));
    say(".SH OPTIONS");
    for (const Option *described = options; described->name; described++)
        say(".TP\n%s", roff(a, str_format(a, "`%s`\n%s", option_usage(a, described), described->summary)));
    say(".SH SEE ALSO\nThe manual in\n.IR /usr/share/doc/slipway .");
    return EXIT_SUCCESS;
}

int run_completions(Cli *cli)
{
    Arena *a = cli->arena;
    const char *typed = str_format(a, "%s%s", strings_join(a, cli->arguments, " "), cli->arguments.count ? " " : "");
    Strings offers = {0};
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        Strings names =
            str_starts(typed, str_format(a, "%s ", subcommand->name)) ? options_of(a, subcommand) : (Strings){0};
        const char *rest = str_starts(subcommand->name, typed) ? subcommand->name + strlen(typed) : NULL;
        if (rest)
            strings_add_once(a, &offers, str_slice(a, rest, strcspn(rest, " ")));
        each(name, names)
            push(a, offers, str_format(a, "--%s", *name));
    }
    if (cli->json)
        return print_json(jarray_of(a, offers));
    each(offer, offers)
        say("%s", *offer);
    return EXIT_SUCCESS;
}
