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
    return print_list(cli, api_call(cli, "GET", NULL, "/users"),
                      "NAME=name STATE=state ROLE=role CLUSTERS=clusters TOTP=totp OIDC=oidc", "Nobody.");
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

int run_user_set(Cli *cli)
{
    json_t *change = roles_given(cli);
    if (option(cli, "disable") || option(cli, "enable"))
        jset(change, "disabled", json_boolean(option(cli, "disable")));
    const json_t *user = change ? api_call(cli, "PATCH", change, "/users/%s", path_argument(cli, 0)) : NULL;
    return cli->json ? print_json(user) : report_removed(cli, user, "Changed");
}

int run_user_remove(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/users/%s", path_argument(cli, 0)), "Removed");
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
    const json_t *token =
        option_number(cli, "days", request, "expiresInDays") ? api_call(cli, "POST", request, "/tokens") : NULL;
    if (!token || cli->json)
        return print_json(token);
    say("%s", jstr(token, "token"));
    return EXIT_SUCCESS;
}

int run_token_list(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/%stokens", whose(cli)),
                      "ID=id USER=user NAME=name ROLE=role CLUSTERS=clusters CREATED=created EXPIRES=expires",
                      "No tokens.");
}

int run_token_revoke(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/%stokens/%s", whose(cli), path_argument(cli, 0)),
                          "Revoked token");
}
