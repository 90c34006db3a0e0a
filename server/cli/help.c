/* Help, by task, and what a mistyped command may have meant. */
#include "internal.h"

enum { USUAL_WIDTH = 80 };

/* Each task, and the first words of its commands. */
static const Pair tasks[] = {
    {"Define and build", "init validate plan apply revision approval schema"},
    {"Use a cluster", "kubeconfig credential talosconfig output inventory ssh-config known-hosts addon"},
    {"Operate", "cluster node job verify autopilot host"},
    {"Recover", "snapshot restore recreate"},
    {"Begin and end", "adopt export forget destroy"},
    {"Proxmox", "site limits conformance"},
    {"People, access", "login logout user service-account token session secret audit"},
    {"The appliance", "serve settings channel backup key doctor welcome unlock hand-over reset-admin"},
    {"Other", "api completions version"},
};

const char *option_usage(Arena *a, const Option *described)
{
    return str_trim(a, str_format(a, "--%s %s", described->name, str_or(described->value, "")));
}

const char *usage(Arena *a, const Subcommand *subcommand)
{
    return str_trim(a, str_format(a, "%s %s", subcommand->name, subcommand->arguments));
}

static void print_entry(Arena *a, const char *label, size_t label_width, const char *text)
{
    size_t width = terminal_width(stdout) ? terminal_width(stdout) : USUAL_WIDTH;
    if (strlen(label) >= label_width) {
        say("  %s", label);
        label = "";
    }
    const char *lines = wrapped(a, text, width > label_width + 20 ? width - label_width - 2 : 0, 0);
    say_verbatim("  %-*s%s", (int)label_width, label,
                 str_replace(a, lines, "\n", str_format(a, "\n  %*s", (int)label_width, "")));
}

int print_overview(Arena *a)
{
    static const Pair first[] = {{"login URL", "Sign in to your Slipway."},
                                 {"init NAME", "Write a cluster's definition to NAME.yaml."},
                                 {"plan FILE", "See what applying it would change."},
                                 {"apply FILE", "Build the cluster, or change it."},
                                 {"kubeconfig NAME", "Get access for kubectl, with --exec --merge."}};
    say("Slipway builds and operates Kubernetes clusters on Proxmox VE.\n\nUsage: slipway COMMAND [OPTIONS]\n\nTo "
        "begin:");
    for (size_t i = 0; i < COUNT(first); i++)
        print_entry(a, first[i].key, 18, first[i].value);
    say("\nAll commands:");
    for (size_t i = 0; i < COUNT(tasks); i++)
        print_entry(a, tasks[i].key, 18, str_replace(a, tasks[i].value, " ", ", "));
    say("\n`slipway help COMMAND` explains one, and `slipway help --all` all of them.");
    return EXIT_SUCCESS;
}

static const char *first_word(Arena *a, const Subcommand *subcommand)
{
    return str_slice(a, subcommand->name, strcspn(subcommand->name, " "));
}

static bool print_family(Arena *a, const char *word)
{
    bool any = false;
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        if (!str_eq(first_word(a, subcommand), word))
            continue;
        print_entry(a, usage(a, subcommand), 29, subcommand->summary);
        any = true;
    }
    return any;
}

bool print_commands(Arena *a, const char *word)
{
    if (word)
        return print_family(a, word);
    for (size_t i = 0; i < COUNT(tasks); i++) {
        Strings words = str_split(a, tasks[i].value, " ");
        say("%s%s:", i ? "\n" : "", tasks[i].key);
        each(first, words)
            print_family(a, *first);
    }
    return true;
}

int print_usage(Arena *a, const Subcommand *subcommand)
{
    say("%s\n\nUsage: slipway %s [OPTIONS]\n", subcommand->summary, usage(a, subcommand));
    Strings names = options_of(a, subcommand);
    each(name, names)
        print_entry(a, option_usage(a, find_option(*name)), 22, find_option(*name)->summary);
    say_verbatim("\nExample: %s", example(a, subcommand));
    return EXIT_SUCCESS;
}

/* As other tools call it. */
static const char *our_word(const char *word)
{
    static const Pair synonyms[] = {
        {"ls", "list"},     {"get", "show"},       {"describe", "show"},  {"status", "show"},  {"rm", "remove"},
        {"log", "logs"},    {"reboot", "restart"}, {"cordon", "drain"},   {"diff", "plan"},    {"upgrade", "apply"},
        {"scale", "apply"}, {"import", "adopt"},   {"delete", "destroy"}, {"create", "apply"}, {"add", "create"}};
    for (size_t i = 0; i < COUNT(synonyms); i++)
        if (str_eq(word, synonyms[i].key))
            return synonyms[i].value;
    return word;
}

const char *nearest_commands(Arena *a, Strings words)
{
    Strings families = {0}, members = {0}, verbs = {0}, with_verb = {0};
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        strings_add_once(a, &families, first_word(a, subcommand));
        const char *verb = strchr(subcommand->name, ' ');
        if (verb && str_eq(verb + 1, our_word(words.items[0])))
            push(a, with_verb, subcommand->name);
    }
    const char *meant = our_word(words.items[0]), *family = strings_have(families, meant) ? meant
                                                            : with_verb.count             ? NULL
                                                                              : strings_nearest(families, meant);
    if (!family)
        return str_or(strings_join(a, with_verb, ", "), NULL);
    for (const Subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
        if (str_starts(subcommand->name, str_format(a, "%s ", family))) {
            push(a, members, subcommand->name);
            push(a, verbs, subcommand->name + strlen(family) + 1);
        }
    }
    if (!members.count || words.count < 2)
        return family;
    const char *given = strings_have(verbs, words.items[1]) ? words.items[1] : our_word(words.items[1]),
               *verb = strings_have(verbs, given) ? given : strings_nearest(verbs, given);
    return verb                                                         ? str_format(a, "%s %s", family, verb)
           : str_eq(family, "cluster") && strings_have(families, given) ? given
                                                                        : strings_join(a, members, ", ");
}
