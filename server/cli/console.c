/* Repairs that work on the data folder itself, for whoever has the appliance's console. */
#include "internal.h"

#include <grp.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define PACKAGED_HOME "/var/lib/slipway"

StoreOptions store_options(Cli *cli)
{
    Arena *a = cli->arena;
    const char *usual = access(PACKAGED_HOME, W_OK) == 0
                            ? PACKAGED_HOME "/data"
                            : str_format(a, "%s/.local/share/slipway/data", str_or(getenv("HOME"), "."));
    char *folder = str_copy(a, str_or(option(cli, "data"), str_or(getenv("SLIPWAY_DATA"), usual)));
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/'; size--)
        folder[size - 1] = 0;
    return (StoreOptions){.folder = folder,
                          .key_path = str_or(option(cli, "key-file"), str_format(a, "%s.key", folder))};
}

/* Files that root left in the folder would shut the server out. */
static bool become_owner(Cli *cli, const char *folder)
{
    struct stat status;
    umask(0077);
    if (geteuid() != 0 || (stat(folder, &status) != 0 && stat(dirname(str_copy(cli->arena, folder)), &status) != 0) ||
        !status.st_uid)
        return true;
    return (setgroups(0, NULL) == 0 && setgid(status.st_gid) == 0 && setuid(status.st_uid) == 0) ||
           fail(&cli->error, ERROR_FAILED, "Cannot act as the owner of %s: %m.", folder);
}

Store *open_beside_server(Cli *cli)
{
    StoreOptions where = store_options(cli);
    where.beside_server = true;
    Store *store = become_owner(cli, where.folder) ? store_open(cli->arena, &where, &cli->error) : NULL;
    if (cli->error.kind != ERROR_UNAUTHENTICATED)
        return store;
    error_clear(&cli->error);
    where.passphrase = secret_new(cli->arena, ask(cli->arena, "The master key's passphrase: ", true));
    return store_open(cli->arena, &where, &cli->error);
}

int run_reset_admin(Cli *cli)
{
    if (!str_matches(argument(cli, 0), "^[a-z0-9][a-z0-9._@-]{0,63}$"))
        error_set(&cli->error, ERROR_INVALID, "A name is up to 64 lower-case letters, digits and . _ @ -.");
    Store *store = cli->error.kind ? NULL : open_beside_server(cli);
    const char *password = store ? ask_new_secret(cli, "A new password") : NULL;
    bool done = password && app_reset_admin(store, argument(cli, 0), secret_new(cli->arena, password), &cli->error);
    return report_removed(cli, done ? json_null() : NULL, "An admin with that password and no second factor:");
}

int run_backup_restore(Cli *cli)
{
    Arena *a = cli->arena;
    StoreOptions where = store_options(cli);
    /* Opened first, since the folder's owner may not be able to read it. */
    Source file;
    if (!file_open(a, argument(cli, 0), &file, &cli->error) || !become_owner(cli, where.folder) ||
        !backup_restore(&where, file, secret_new(a, ask(a, "The backup's passphrase: ", true)), &cli->error))
        return EXIT_FAILURE;
    if (cli->json)
        return print_json(jpack(a, "{ss}", "data", where.folder));
    say("Restored into %s. Make sure that the old appliance is off, start this one, and run `slipway backup accept`.",
        where.folder);
    return EXIT_SUCCESS;
}

Site *site_given(Cli *cli, const char *name)
{
    Arena *a = cli->arena;
    const char *url = https_origin(a, str_or(option(cli, "url"), ""), PROXMOX_PORT, &cli->error);
    if (!url)
        error_set_hint(&cli->error, "Name a Proxmox host with --url, such as pve1.example.com.");
    const char *fingerprint = url ? confirm_certificate(cli, url, WHERE_PROXMOX_SHOWS_IT) : NULL;
    if (!fingerprint)
        return NULL;
    Site *site =
        site_from_json(a, jpack(a, "{ss ss ss* s[{ss ss}]}", "name", name, "tokenId",
                                str_or(option(cli, "token-id"), "slipway@pve!slipway"), "fileStorage",
                                option(cli, "file-storage"), "endpoints", "url", url, "fingerprint", fingerprint));
    site->token_secret = proxmox_pasted_secret(a, ask(a, "The token's secret: ", true));
    if (!str_matches(name, rule_name.pattern) || !str_matches(site->file_storage, rule_storage.pattern) ||
        !str_matches(site->token_id, "^[[:graph:]]+@[[:graph:]]+![[:graph:]]+$"))
        error_set(&cli->error, ERROR_INVALID,
                  "A site's name is %s, --file-storage is %s, and --token-id is user@realm!name.",
                  rule_name.description, rule_storage.description);
    return cli->error.kind ? NULL : site;
}

int run_hand_over(Cli *cli)
{
    const Site *site = site_given(cli, argument(cli, 0));
    Store *store = site ? open_beside_server(cli) : NULL;
    return report_removed(cli, store && app_hand_over(store, site, &cli->error) ? json_null() : NULL,
                          "Connected the site");
}
