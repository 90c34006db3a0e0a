/* Backups and keys, through the API. */
#include "internal.h"

#include <unistd.h>

const char *ask_new_secret(Cli *cli, const char *what)
{
    enum { SHORTEST = 12 };
    const char *secret = ask(cli->arena, str_format(cli->arena, "%s: ", what), true);
    if (strlen(secret) < SHORTEST)
        error_set(&cli->error, ERROR_INVALID, "%s needs at least %d characters.", what, SHORTEST);
    else if (isatty(STDIN_FILENO) && !str_eq(secret, ask(cli->arena, "Again: ", true)))
        error_set(&cli->error, ERROR_INVALID, "The two differ. Nothing was changed.");
    return cli->error.kind ? NULL : secret;
}

int run_backup_list(Cli *cli)
{
    json_t *backups = api_call(cli, "GET", NULL, "/backups");
    each_json(backup, cli->json ? NULL : backups)
        jset_str(backup, "size", size_approximate(cli->arena, jint(backup, "size")));
    return print_list(cli, backups, "NAME=name MADE=created SIZE=size S3=copy WHY=copyError",
                      "No backups. `slipway backup create` makes one.");
}

int run_backup_create(Cli *cli)
{
    Arena *a = cli->arena;
    const json_t *settings = api_call(cli, "GET", NULL, "/settings");
    const char *passphrase =
        settings && !jbool(settings, "backup.passphrase") ? ask_new_secret(cli, "A passphrase for the backup") : NULL;
    json_t *backup =
        cli->error.kind ? NULL : api_call(cli, "POST", jpack(a, "{ss*}", "passphrase", passphrase), "/backups");
    const char *path = str_or(option(cli, "output"), jstr(backup, "name"));
    Sink file;
    if (!backup || !str_matches(jstr(backup, "name"), "^[A-Za-z0-9][A-Za-z0-9.-]*$") ||
        !file_create(a, path, &file, &cli->error))
        return EXIT_FAILURE;
    if (!api_download(cli, str_format(a, "/backups/%s", jstr(backup, "name")), file)) {
        unlink(path);
        return EXIT_FAILURE;
    }
    jset_str(backup, "file", path);
    if (cli->json)
        return print_json(backup);
    say("Wrote %s. With its passphrase it opens every cluster; without, nothing does.", path);
    return EXIT_SUCCESS;
}

int run_key_rotate(Cli *cli)
{
    const char *passphrase = option(cli, "passphrase") ? ask_new_secret(cli, "A passphrase for the master key") : NULL;
    json_t *request = jpack(cli->arena, "{ss* sb}", "passphrase", passphrase, "removePassphrase",
                            option(cli, "no-passphrase") != NULL);
    const json_t *settings = cli->error.kind ? NULL : api_call(cli, "POST", request, "/key-rotations");
    if (!settings || cli->json)
        return print_json(settings);
    say("Everything is sealed under new keys. Copies of the old master key no longer open it.%s",
        passphrase ? "\nAfter each start, run `slipway unlock` on the appliance." : "");
    return EXIT_SUCCESS;
}
