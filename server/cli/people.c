/* People, their sessions and their tokens. */
#include "internal.h"

/* From `--role ROLE` and `--grant CLUSTER=ROLE`. `none` takes away. */
static json_t *roles_given(Cli *cli)
{
    json_t *roles = jpack(cli->arena, "{}");
    Strings grants = option_values(cli, "grant");
    if (option(cli, "role"))
        jset(roles, "role", jpack(cli->arena, "s?", str_eq(option(cli, "role"), "none") ? NULL : option(cli, "role")));
    if (grants.count)
        jset(roles, "clusters", jpack(cli->arena, "{}"));
    each(grant, grants) {
        Strings parts = str_split(cli->arena, *grant, "=");
        if (parts.count == 2)
            json_object_set(jget(roles, "clusters"), parts.items[0], jpack(cli->arena, "s", parts.items[1]));
        else if (!str_eq(*grant, "none"))
            error_set(&cli->error, ERROR_INVALID, "--grant takes CLUSTER=ROLE, or none.");
    }
    return cli->error.kind ? NULL : roles;
}

int run_user_list(Cli *cli)
{
    json_t *users = api_call(cli, "GET", NULL, "/users");
    each_json(user, cli->json ? NULL : users)
        if (jbool(user, "service"))
            jset_str(user, "state", str_format(cli->arena, "%s service account", jstr(user, "state")));
    return print_list(cli, users, "NAME=name STATE=state ROLE=role CLUSTERS=clusters TOTP=totp OIDC=oidc", "Nobody.");
}

int run_service_account_list(Cli *cli)
{
    json_t *users = api_call(cli, "GET", NULL, "/users"), *accounts = users ? jpack(cli->arena, "[]") : NULL;
    each_json(user, users)
        if (jbool(user, "service"))
            json_array_append(accounts, user);
    return print_list(cli, accounts, "NAME=name STATE=state ROLE=role CLUSTERS=clusters",
                      "None. `slipway service-account create NAME --role ROLE` adds one.");
}

int run_service_account_create(Cli *cli)
{
    json_t *account = roles_given(cli);
    if (account && !json_object_size(account))
        error_set(&cli->error, ERROR_INVALID, "Give it a --role, or a role on one cluster with --grant CLUSTER=ROLE.");
    jset_str(account, "name", argument(cli, 0));
    const json_t *made = cli->error.kind ? NULL : api_call(cli, "POST", account, "/service-accounts");
    if (!made || cli->json)
        return print_json(made);
    say("Added %s. `slipway token create ci --account %s` makes a token for it.", argument(cli, 0), argument(cli, 0));
    return EXIT_SUCCESS;
}

static int report_invitation(const Cli *cli, const json_t *invitation)
{
    if (!invitation || cli->json)
        return print_json(invitation);
    say("Give %s this link. It works once, until %s.\n%s", jstr(invitation, "name"), jstr(invitation, "expires"),
        jstr(invitation, "link"));
    return EXIT_SUCCESS;
}

int run_user_invite(Cli *cli)
{
    json_t *user = roles_given(cli);
    jset_str(user, "name", argument(cli, 0));
    return report_invitation(cli, user ? api_call(cli, "POST", user, "/users") : NULL);
}

int run_user_reset(Cli *cli)
{
    return report_invitation(cli, api_call(cli, "POST", NULL, "/users/%s/invitation", path_argument(cli, 0)));
}

int run_user_holdings(Cli *cli)
{
    json_t *holdings = api_call(cli, "GET", NULL, "/users/%s/holdings", path_argument(cli, 0));
    if (!holdings || cli->json)
        return print_json(holdings);
    say(json_array_size(holdings) ? "%s holds these, which work without their account:"
                                  : "%s holds no credential or secret from Slipway that works without their account.",
        argument(cli, 0));
    each_json(held, holdings)
        say("\n%s: %s\n  Since %s, %s%s.\n  %s", jstr(held, "subject"), jstr(held, "what"), jstr(held, "since"),
            jstr(held, "until") ? "until " : "with no end", str_or(jstr(held, "until"), ""), jstr(held, "cure"));
    return EXIT_SUCCESS;
}

static int report_departure(Cli *cli, const json_t *answer, const char *what)
{
    int status = report_removed(cli, answer, what);
    return answer && !cli->json ? run_user_holdings(cli) : status;
}

int run_user_set(Cli *cli)
{
    json_t *change = roles_given(cli);
    if (option(cli, "disable") || option(cli, "enable"))
        jset(change, "disabled", json_boolean(option(cli, "disable")));
    const json_t *user = change ? api_call(cli, "PATCH", change, "/users/%s", path_argument(cli, 0)) : NULL;
    return cli->json                ? print_json(user)
           : option(cli, "disable") ? report_departure(cli, user, "Disabled")
                                    : report_removed(cli, user, "Changed");
}

int run_user_remove(Cli *cli)
{
    return report_departure(cli, api_call(cli, "DELETE", NULL, "/users/%s", path_argument(cli, 0)), "Removed");
}

static const char *whose(const Cli *cli)
{
    return option(cli, "all") ? "all-" : "";
}

int run_session_list(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/%ssessions", whose(cli)),
                      "ID=id USER=user FROM=name BEGAN=created ENDS=expires", "No sessions.");
}

int run_session_revoke(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/%ssessions/%s", whose(cli), path_argument(cli, 0)),
                          "Ended session");
}

int run_token_create(Cli *cli)
{
    Strings clusters = option_values(cli, "cluster");
    json_t *request = jpack(cli->arena, "{ss ss* sO*}", "name", argument(cli, 0), "role", option(cli, "role"),
                            "clusters", clusters.count ? jarray_of(cli->arena, clusters) : NULL);
    const char *owner = option(cli, "account") ? str_format(cli->arena, "/service-accounts/%s",
                                                            str_url_encode(cli->arena, option(cli, "account")))
                                               : "";
    const json_t *token = option_number(cli, "days", request, "expiresInDays")
                              ? api_call(cli, "POST", request, "%s/tokens", owner)
                              : NULL;
    if (!token || cli->json)
        return print_json(token);
    say("%s", jstr(token, "token"));
    return EXIT_SUCCESS;
}

int run_token_list(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/%stokens", whose(cli)),
                      "ID=id USER=user NAME=name ROLE=role CLUSTERS=clusters ?CREATED=created EXPIRES=expires",
                      "No tokens.");
}

int run_token_revoke(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/%stokens/%s", whose(cli), path_argument(cli, 0)),
                          "Revoked token");
}
