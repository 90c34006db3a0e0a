/* What `slipway adopt` reads from the user's files and options. */
#include "internal.h"

#include <unistd.h>

enum { MOST_VMIDS = 1000 };

static json_t *vmids_given(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *vmids = jpack(a, "[]");
    Strings given = str_split(a, strings_join(a, option_values(cli, "vmid"), ","), ", ");
    each(text, given) {
        Strings ends = str_split(a, *text, "-");
        int64_t first, last;
        if (!str_matches(*text, "^[0-9]{1,9}(-[0-9]{1,9})?$") || !str_to_int(ends.items[0], &first) ||
            !str_to_int(ends.items[ends.count - 1], &last) || last < first || last - first >= MOST_VMIDS) {
            error_set(&cli->error, ERROR_INVALID, "\"%s\" is neither a VMID nor a range of up to %d, such as 100-105.",
                      *text, MOST_VMIDS);
            return NULL;
        }
        for (int64_t vmid = first; vmid <= last; vmid++)
            json_array_append_new(vmids, json_integer(vmid));
    }
    return vmids;
}

/* From an export's folder, or from the one file that the dashboard saves. */
static json_t *export_given(Cli *cli, const char *path)
{
    Arena *a = cli->arena;
    Strings names = str_split(a, "definition.yaml secrets.yaml ledger.json talosconfig ssh-config", " ");
    bool folder = access(str_format(a, "%s/.", path), F_OK) == 0;
    Bytes whole = {0};
    if (!folder && !file_read(a, path, 64 * MIB, &whole, &cli->error))
        return NULL;
    const json_t *all = folder ? NULL : jget(jparse(a, text_decode(a, whole, path, &cli->error)), "files");
    json_t *files = jpack(a, "{}");
    each(name, names) {
        const char *file = str_format(a, "%s/%s", path, *name);
        json_object_set(files, *name,
                        folder && access(file, F_OK) == 0 ? jpack(a, "s?", read_text_file(cli, file))
                                                          : json_object_get(all, *name));
    }
    if (!json_object_get(files, "definition.yaml") && !cli->error.kind)
        error_set(&cli->error, ERROR_INVALID, "%s is not an export of a cluster.", path);
    return files;
}

static json_t *access_given(Cli *cli, const char *credential)
{
    const char *config = read_text_file(cli, option(cli, credential)),
               *known = config && option(cli, "known-hosts") ? read_text_file(cli, option(cli, "known-hosts")) : NULL;
    return jpack(cli->arena, "{ss ss* ss* ss* ss*}", "flavor", flavor_for_client_config(credential)->name,
                 "clientConfig", config, "sshUser", option(cli, "ssh-user"), "knownHosts", known, "address",
                 option(cli, "address"));
}

int run_adopt(Cli *cli)
{
    Arena *a = cli->arena;
    const char *credential = option(cli, "ssh-key") ? "ssh-key" : "talosconfig", *exported = option(cli, "export");
    if (!option(cli, "site") || (!exported && !option(cli, credential))) {
        error_set(&cli->error, ERROR_INVALID, "adopt needs %sone of --export, --talosconfig and --ssh-key.",
                  option(cli, "site") ? "" : "--site, and ");
        return EXIT_FAILURE;
    }
    json_t *adopt = exported ? jpack(a, "{ss ss}", "flavor", "export", "clientConfig",
                                     jdump(a, jpack(a, "{sO?}", "files", export_given(cli, exported))))
                             : access_given(cli, credential);
    json_object_update(adopt, jpack(a, "{ss sO? ss* ss*}", "site", option(cli, "site"), "vmids", vmids_given(cli),
                                    "tag", option(cli, "tag"), "pool", option(cli, "pool")));
    Strings releases = str_split(a, strings_join(a, option_values(cli, "release"), ","), ", ");
    jset(adopt, "releases", releases.count ? jarray_of(a, releases) : NULL);
    json_t *request = cli->error.kind ? NULL : build_request(cli, "adopt");
    if (!request || !option_number(cli, "ssh-port", adopt, "sshPort"))
        return EXIT_FAILURE;
    jset(request, "adopt", adopt);
    return carry_out(cli, request);
}
