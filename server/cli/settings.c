/* The appliance's settings and its notification channels. A secret comes from a file or standard input. */
#include "internal.h"

int run_channel_list(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/channels"),
                      "NAME=name KIND=kind ?URL=url WAITING=waiting LAST-TRY=lastDelivery.at ERROR=lastDelivery.error",
                      "No channels. `slipway channel set NAME --kind KIND` adds one.");
}

static json_t *read_mapping(Cli *cli)
{
    const char *text = read_text_file(cli, option(cli, "file"));
    json_t *value = text ? yaml_load(cli->arena, text, &cli->error) : NULL;
    if (text && !json_is_object(value))
        error_set(&cli->error, ERROR_INVALID, "%s is no mapping of keys to values%s%s.", option(cli, "file"),
                  value ? "" : ": ", value ? "" : cli->error.message);
    cli->verbatim = true;
    return json_is_object(value) ? value : NULL;
}

static json_t *stored_channel(Cli *cli)
{
    static const char *const not_settings[] = {"name", "secret", "waiting", "lastDelivery"};
    const json_t *channels = api_call(cli, "GET", NULL, "/channels");
    json_t *channel = jfind(channels, "name", argument(cli, 0));
    for (size_t i = 0; i < COUNT(not_settings); i++)
        json_object_del(channel, not_settings[i]);
    bool same_kind = channel && (!option(cli, "kind") || str_eq(option(cli, "kind"), jstr(channel, "kind")));
    return !channels ? NULL : same_kind ? channel : jpack(cli->arena, "{}");
}

int run_channel_set(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *channel = option(cli, "file") ? read_mapping(cli) : stored_channel(cli);
    if (!channel)
        return EXIT_FAILURE;
    Strings texts = str_split(a, "kind url chat username from", " "), lists = str_split(a, "to events", " ");
    each(name, texts)
        if (option(cli, *name))
            jset_str(channel, *name, option(cli, *name));
    each(name, lists)
        if (option(cli, *name))
            jset(channel, *name, jarray_of(a, str_split(a, strings_join(a, option_values(cli, *name), ","), ", ")));
    if (!jget(channel, "kind")) {
        error_set(&cli->error, ERROR_INVALID, "A new channel needs --kind.");
        error_set_hint(&cli->error, "That is webhook, ntfy, email, gotify, discord, slack or telegram.");
        return EXIT_FAILURE;
    }
    if (!jget(channel, "url"))
        jset_str(channel, "url", ask(a, "Its URL: ", true));
    if (option(cli, "secret"))
        jset_str(channel, "secret", ask(a, "Its token, key or password: ", true));
    const json_t *stored = api_call(cli, "PUT", channel, "/channels/%s", path_argument(cli, 0));
    if (!stored || cli->json)
        return print_json(stored);
    say("%s the channel %s. `slipway channel test %s` tries it.", jbool(stored, "replaced") ? "Changed" : "Added",
        argument(cli, 0), argument(cli, 0));
    return EXIT_SUCCESS;
}

int run_channel_test(Cli *cli)
{
    return report_removed(cli, api_call(cli, "POST", NULL, "/channels/%s/test", path_argument(cli, 0)),
                          "Sent a test to the channel");
}

int run_channel_remove(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/channels/%s", path_argument(cli, 0)),
                          "Removed the channel");
}

static const char known_settings[] =
    "general.publicUrl general.jobRetentionDays backup.every backup.keep backup.passphrase backup.s3 "
    "backup.s3.endpoint backup.s3.bucket backup.s3.region backup.s3.accessKey backup.s3.secretKey oidc.issuer "
    "oidc.clientId oidc.clientSecret oidc.label oidc.scopes oidc.groupsClaim oidc.groups oidc.authority";

static bool is_secret(const char *key)
{
    return str_matches(key, "^(backup\\.passphrase|oidc\\.clientSecret)$");
}

static int print_settings(Cli *cli, const json_t *settings)
{
    Arena *a = cli->arena;
    if (!settings || cli->json)
        return print_json(settings);
    Strings keys = str_split(a, known_settings, " ");
    json_t *rows = jpack(a, "[]");
    each(key, keys) {
        json_t *value = jget(settings, *key);
        bool hidden = json_is_true(value) || (value && str_eq(*key, "oidc.authority"));
        if (!json_is_object(value) && (value || !str_matches(*key, "^(oidc|backup\\.s3)\\.")))
            json_array_append(rows, jpack(a, "{ss ss}", "key", *key, "value",
                                          hidden                           ? "(set)"
                                          : value && !json_is_false(value) ? plain(a, value)
                                                                           : "(not set)"));
    }
    print_table(a, rows, "SETTING=key VALUE=value", "");
    return EXIT_SUCCESS;
}

int run_settings_show(Cli *cli)
{
    return print_settings(cli, api_call(cli, "GET", NULL, "/settings"));
}

static bool is_setting(Cli *cli, const char *key)
{
    Strings keys = str_split(cli->arena, known_settings, " ");
    const char *nearest = strings_nearest(keys, key);
    if (strings_have(keys, key))
        return true;
    error_set(&cli->error, ERROR_INVALID, "There is no setting %s.", key);
    return nearest ? fail_hint(&cli->error, "Did you mean %s?", nearest)
                   : fail_hint(&cli->error, "`slipway settings show` lists them. A whole section takes -f FILE.");
}

/* The server takes a section as a whole, and keeps a secret that is left out. NULL takes the key away. */
static int change_setting(Cli *cli, const char *key, json_t *value)
{
    const char *name = str_slice(cli->arena, key, strcspn(key, "."));
    json_t *settings = api_call(cli, "GET", NULL, "/settings");
    if (!settings)
        return EXIT_FAILURE;
    jset(settings, "backup.passphrase", NULL);
    jset(settings, "oidc.clientSecret", NULL);
    jset(settings, key, value);
    cli->verbatim = true;
    return print_settings(cli, api_call(cli, "PUT", jget(settings, name), "/settings/%s", name));
}

int run_settings_set(Cli *cli)
{
    Arena *a = cli->arena;
    const char *key = argument(cli, 0), *text = argument(cli, 1);
    int64_t number;
    if (option(cli, "file") && !text && str_matches(key, "^(general|backup|oidc)$")) {
        const json_t *section = read_mapping(cli);
        return print_settings(cli, section ? api_call(cli, "PUT", section, "/settings/%s", key) : NULL);
    }
    if (!is_setting(cli, key))
        return EXIT_FAILURE;
    if (option(cli, "file") || is_secret(key) == (text != NULL)) {
        error_set(&cli->error, ERROR_INVALID,
                  option(cli, "file") ? "-f FILE replaces a whole section, so name that in the place of %s."
                  : text              ? "%s is a secret. Leave the value out, and give it on standard input."
                                      : "%s needs a value.",
                  key);
        return EXIT_FAILURE;
    }
    bool counts = str_matches(key, "\\.(keep|jobRetentionDays)$") && str_to_int(text, &number);
    return change_setting(cli, key,
                          counts ? jpack(a, "I", (json_int_t)number)
                                 : jpack(a, "s", text ? text : ask(a, "Its value: ", true)));
}

int run_settings_unset(Cli *cli)
{
    const char *key = argument(cli, 0);
    if (str_eq(key, "oidc"))
        return print_settings(cli, api_call(cli, "DELETE", NULL, "/settings/oidc"));
    return is_setting(cli, key) ? change_setting(cli, key, is_secret(key) ? jpack(cli->arena, "s", "") : NULL)
                                : EXIT_FAILURE;
}
