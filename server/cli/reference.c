/* The reference page and the manual page, from the table of subcommands. */
#include "internal.h"

static const char finding_the_server[] = "Commands use the server of `slipway login`. With `SLIPWAY_URL` set they use "
                                         "that one instead, sign in with `SLIPWAY_TOKEN`, and trust the "
                                         "certificate in the file `SLIPWAY_CACERT`, or else the system's authorities. "
                                         "They exit with 0 on success and 1 on a failure or a refusal.";

const char *example(Arena *a, const Subcommand *subcommand)
{
    return str_trim(a, str_format(a, "slipway %s %s", subcommand->name, subcommand->example));
}

static const char *option_list(Arena *a, const Subcommand *subcommand)
{
    return *subcommand->options
               ? str_format(a, "`--%s`", strings_join(a, str_split(a, subcommand->options, " +"), "` `--"))
               : "";
}

int print_reference(Arena *a)
{
    say_verbatim(
        "# Command line\n\n`slipway help --markdown` prints this page. %s\n\n## Commands\n\n| Command | What it does | "
        "Options | Example |\n|---|---|---|---|",
        finding_the_server);
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        say_verbatim("| `%s` | %s | %s | `%s` |", usage(a, subcommand), subcommand->summary, option_list(a, subcommand),
                     example(a, subcommand));
    say_verbatim("\n## Options\n\nShort forms can be joined, as in `-yq`. One that takes a value must come last.\n\n"
                 "| Option | Meaning |\n|---|---|");
    for (const Option *described = options; described->name; described++)
        say_verbatim("| `%s` | %s |", option_usage(a, described), described->summary);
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
    say_verbatim(".TH SLIPWAY 1 \"\" \"Slipway " SLIPWAY_VERSION
                 "\"\n.nh\n.ad l\n.SH NAME\nslipway \\- build and operate Kubernetes clusters on Proxmox VE\n"
                 ".SH SYNOPSIS\n.B slipway\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n%s\n.SH COMMANDS",
                 roff(a, finding_the_server));
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        say_verbatim(".TP\n%s", roff(a, str_format(a, "`%s`\n%s%s%s\n.br\nExample: %s", usage(a, subcommand),
                                                   subcommand->summary, *subcommand->options ? " Options: " : "",
                                                   option_list(a, subcommand), example(a, subcommand))));
    say_verbatim(".SH OPTIONS");
    for (const Option *described = options; described->name; described++)
        say_verbatim(".TP\n%s", roff(a, str_format(a, "`%s`\n%s", option_usage(a, described), described->summary)));
    say_verbatim(".SH SEE ALSO\nThe manual in\n.IR /usr/share/doc/slipway .");
    return EXIT_SUCCESS;
}
