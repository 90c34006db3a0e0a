/* Adopting a cluster from the files that `slipway export` wrote. */
#include "internal.h"

static const char *file_in(const json_t *files, const char *name)
{
    return str_or(json_string_value(json_object_get(files, name)), "");
}

/* From the entries that cluster_ssh writes: each has its address, port, user and host key on lines of their own. */
static void read_logins(Arena *a, const char *config, const Spec *spec, json_t *access)
{
    Strings lines = str_split(a, config, "\r\n");
    Buffer known = {.arena = a};
    Pairs entry = {0};
    each(line, lines) {
        Strings words = str_split(a, *line, " ");
        int64_t port;
        if (words.count == 2)
            pairs_set(a, &entry, words.items[0], words.items[1]);
        if (words.count != 4 || !pairs_get(entry, "HostName") || !str_to_int(pairs_get(entry, "Port"), &port))
            continue;
        const char *address = pairs_get(entry, "HostName");
        buffer_printf(&known, "%s %s %s\n", port == 22 ? address : str_format(a, "[%s]:%d", address, (int)port),
                      words.items[2], words.items[3]);
        each(node, spec->nodes)
            if (node->controlplane && str_eq(node->hostname, pairs_get(entry, "Host")) && !jget(access, "address"))
                jmerge(access, jpack(a, "{ss ss? si}", "address", address, "sshUser", pairs_get(entry, "User"),
                                     "sshPort", (int)port));
    }
    jset_str(access, "knownHosts", buffer_text(&known));
}

/* Only what describes the cluster. What is under way, or due to be deleted or stopped, is not taken on a file's word.
 */
static bool read_ledger(Arena *a, const json_t *files, const Spec *spec, AdoptRequest *request, Error *error)
{
    Ledger read = {0}, *ledger = ledger_new(a, spec->name, request->site);
    if (!decode(a, &exported_ledger_codec, jparse(a, file_in(files, "ledger.json")), &read, "The export's ledger.json",
                error))
        return fail(error, ERROR_INVALID, "%s", error->message);
    const LedgerState *old = &read.state;
    bool unfinished = !old->bootstrapped || old->dismantling || old->restoring || old->rotation.phase ||
                      old->former_api.endpoint || !read.nodes.count;
    each(record, read.nodes)
        unfinished = unfinished || !record->joined || record->leaving || record->seed_host;
    if (unfinished) {
        error_set(error, ERROR_INVALID, "This export was made while a job was unfinished.");
        return fail_hint(error, "Finish the job, and export again. Or delete its ledger.json, to have the definition "
                                "written anew from the running cluster.");
    }
    ledger->nodes = read.nodes;
    ledger->secrets = secret_new(a, file_in(files, "secrets.yaml"));
    ledger->state = (LedgerState){.founder = old->founder,
                                  .bootstrapped = true,
                                  .rotation = old->rotation,
                                  .endpoint = old->endpoint,
                                  .first_api = old->first_api,
                                  .past_endpoints = old->past_endpoints,
                                  .flavor = old->flavor,
                                  .addons = old->addons,
                                  .secret_versions = old->secret_versions,
                                  .patched = old->patched,
                                  .last_upgrades = old->last_upgrades};
    Pair texts[] = {{"definition.yaml", file_in(files, "definition.yaml")},
                    {"site", yaml_dump(a, jpack(a, "{ss}", "site", request->site))}};
    request->definition = definitions_merge(a, (Pairs){texts, str_eq(spec->site, request->site) ? 1 : 2, 0}).text;
    request->ledger = ledger;
    request->flavor = spec->flavor;
    return true;
}

bool complete_from_export(Arena *a, const Grammar *grammar, const char *name, AdoptRequest *request, Error *error)
{
    if (!str_eq(request->flavor, "export"))
        return true;
    const json_t *files = jget(jparse(a, jstr(request->access, "clientConfig")), "files");
    Problems problems;
    const Spec *spec = cluster_parse(a, grammar, file_in(files, "definition.yaml"), &problems);
    const FlavorDriver *driver = spec && spec->name ? driver_find(spec->flavor) : NULL;
    if (!driver)
        return fail(error, ERROR_INVALID, "The export has no definition.yaml that Slipway can read.");
    if (*file_in(files, "ledger.json") && str_eq(spec->name, name))
        return read_ledger(a, files, spec, request, error);
    if (!driver->adopt)
        return fail(error, ERROR_INVALID,
                    "Plain machines are adopted only under their own name, from an export that has a ledger.json.");
    AUTO_ERROR unread = {0};
    const char *key = driver->login ? jstr(yaml_load(a, file_in(files, "secrets.yaml"), &unread), "ssh.key")
                                    : file_in(files, driver->flavor->client_config_name);
    request->flavor = spec->flavor;
    request->exported = yaml_load(a, file_in(files, "definition.yaml"), &unread);
    request->access = jclone(a, request->access);
    jset_str(request->access, "clientConfig", str_or(key, ""));
    if (driver->login)
        read_logins(a, file_in(files, "ssh-config"), spec, request->access);
    if (!request->vmids.count && !request->tag && !request->pool)
        request->tag = spec->name;
    return true;
}

/* Pools and nodes get new names and their machines are read from Proxmox, so only their other keys count. */
static void add_lost_machine_keys(Arena *a, const char *path, json_t *keys, Strings *lost)
{
    Strings names = jkeys(a, keys);
    each(name, names)
        if (str_matches(*name, "^(labels|taints|tags|patches|hosts?|ignore|extraNics|cloudConfig)$"))
            push(a, *lost, str_format(a, "%s.%s", path, *name));
}

void warn_of_export_losses(Arena *a, json_t *exported, const char *definition, Problems *problems)
{
    AUTO_ERROR unread = {0};
    const json_t *adopted = yaml_load(a, definition, &unread);
    Strings sections = jkeys(a, exported), lost = {0};
    each(section, sections) {
        json_t *value = json_object_get(exported, *section), *kept = json_object_get(adopted, *section);
        Strings names = jkeys(a, value);
        if (str_eq(*section, "defaults"))
            add_lost_machine_keys(a, *section, value, &lost);
        else if (!kept)
            push(a, lost, *section);
        each(name, names) {
            const char *path = str_format(a, "%s.%s", *section, *name);
            if (str_matches(*section, "^(pools|nodes)$"))
                add_lost_machine_keys(a, path, json_object_get(value, *name), &lost);
            else if (kept && !json_object_get(kept, *name))
                push(a, lost, path);
        }
    }
    if (lost.count)
        problem_warning(problems, "",
                        "What they set up keeps running. Patches, certificates, logins and a proxy are in the nodes' "
                        "configurations, "
                        "so do not add those again. Add the others where Slipway is to manage them.",
                        "The definition is written from the running cluster, without these keys of the export's: %s.",
                        strings_join(a, lost, ", "));
}
