/* A kubeconfig or a talosconfig: printed, saved, or merged into the one that the user has. */
#include "internal.h"

#include <libgen.h>
#include <unistd.h>

typedef struct {
    const char *variable, *usual_path; /* where its program looks */
    const char *context_key;
    /* False when `into` has another cluster of that name. */
    bool (*merge)(json_t *into, json_t *config, const char *cluster);
} ConfigKind;

/* A cluster that is made anew keeps its address, and one that moves keeps its authority. */
static bool is_another(const json_t *old, const json_t *new, const char *address, const char *authority)
{
    return old && !json_equal(jget(old, address), jget(new, address)) &&
           !json_equal(jget(old, authority), jget(new, authority));
}

static bool merge_kubeconfig(json_t *into, json_t *config, const char *cluster)
{
    static const char *const lists[] = {"clusters", "users", "contexts"};
    if (is_another(jfind(jget(into, "clusters"), "name", cluster), jfind(jget(config, "clusters"), "name", cluster),
                   "cluster.server", "cluster.certificate-authority-data"))
        return false;
    for (size_t i = 0; i < COUNT(lists); i++) {
        json_t *item = json_array_get(jget(config, lists[i]), 0),
               *known = jfind(jget(into, lists[i]), "name", jstr(item, "name"));
        /* The namespace and the proxy that its user has chosen stay. */
        if (known && !str_eq(lists[i], "users"))
            jmerge(known, item);
        else if (known)
            json_object_update(known, item);
        else if (json_array_append(jget(into, lists[i]), item) != 0)
            jset(into, lists[i], jget(config, lists[i]));
    }
    return true;
}

static bool merge_talosconfig(json_t *into, json_t *config, const char *cluster)
{
    json_t *context = json_object_get(jget(config, "contexts"), cluster);
    if (is_another(json_object_get(jget(into, "contexts"), cluster), context, "endpoints", "ca"))
        return false;
    if (json_object_set(jget(into, "contexts"), cluster, context) != 0)
        jset(into, "contexts", jget(config, "contexts"));
    return true;
}

static const ConfigKind kubeconfig = {"KUBECONFIG", ".kube/config", "current-context", merge_kubeconfig},
                        talosconfig = {"TALOSCONFIG", ".talos/config", "context", merge_talosconfig};

/* Through a symbolic link, which then stays one. */
static const char *destination(Cli *cli, const ConfigKind *kind)
{
    Arena *a = cli->arena;
    Strings chosen = str_split(a, getenv(kind->variable), ":");
    const char *path = option(cli, "output") ? option(cli, "output")
                       : chosen.count        ? chosen.items[0]
                                             : str_format(a, "%s/%s", str_or(getenv("HOME"), "."), kind->usual_path);
    char *real = realpath(path, NULL);
    path = real ? str_copy(a, real) : path;
    free(real);
    return path;
}

/* Its text with the new credentials in it. A file is overwritten only where nothing else in it is lost. */
static const char *combined(Cli *cli, const ConfigKind *kind, const char *path, json_t *config)
{
    Arena *a = cli->arena;
    const char *text = access(path, F_OK) == 0 ? read_text_file(cli, path) : "";
    if (!text || !*str_trim(a, text))
        return text ? yaml_dump(a, config) : NULL;
    json_t *present = yaml_load(a, text, &cli->error);
    if (!json_is_object(present) ||
        (!json_object_get(present, "contexts") && !str_eq(jstr(present, "kind"), "Config"))) {
        error_set(&cli->error, ERROR_CONFLICT, "%s exists, and is no configuration of that kind. It is unchanged.",
                  path);
        return NULL;
    }
    if (!kind->merge(present, config, argument(cli, 0))) {
        error_set(&cli->error, ERROR_CONFLICT, "%s has another cluster named %s. It is unchanged.", path,
                  argument(cli, 0));
        error_set_hint(&cli->error, "Remove or rename that one, or choose another file with --output.");
        return NULL;
    }
    if (!option(cli, "merge") && jcount(present, "contexts") > 1) {
        error_set(&cli->error, ERROR_CONFLICT, "%s has other contexts, which would be lost. It is unchanged.", path);
        error_set_hint(&cli->error, "Add --merge to keep them.");
        return NULL;
    }
    jset(present, kind->context_key, jget(config, kind->context_key));
    return yaml_dump(a, present);
}

static int deliver(Cli *cli, const ConfigKind *kind, json_t *answer)
{
    Arena *a = cli->arena;
    /* So that it does not take the place of an admin's lasting one. */
    if (answer && (option(cli, "personal") || option(cli, "exec")))
        jset_str(answer, "content", str_replace(a, jstr(answer, "content"), " admin@", " personal@"));
    if (!answer || (!option(cli, "merge") && (!option(cli, "output") || str_eq(option(cli, "output"), "-"))))
        return print_document(cli, answer, "content");
    json_t *config = yaml_load(a, jstr(answer, "content"), &cli->error);
    const char *path = destination(cli, kind), *text = config ? combined(cli, kind, path, config) : NULL,
               *folder = dirname(str_copy(a, path));
    if (!text || (access(folder, F_OK) != 0 && !directory_make(folder, &cli->error)) ||
        !file_write(path, bytes_of(text), 0600, &cli->error))
        return EXIT_FAILURE;
    jset(answer, "content", NULL);
    jset_str(answer, "file", path);
    jset(answer, "context", jget(config, kind->context_key));
    if (cli->json)
        return print_json(answer);
    say("Wrote %s. Its current context is %s, which works %s.", path, jstr(answer, "context"),
        jstr(answer, "expires") ? str_format(a, "until %s", jstr(answer, "expires"))
                                : "while you are signed in to Slipway");
    return EXIT_SUCCESS;
}

int run_kubeconfig(Cli *cli)
{
    if (option(cli, "days") && (option(cli, "exec") || option(cli, "personal"))) {
        error_set(&cli->error, ERROR_INVALID, "--days is for the admin kubeconfig, not for a personal one.");
        return EXIT_FAILURE;
    }
    if (option(cli, "exec"))
        return deliver(cli, &kubeconfig, kubeconfig_with_plugin(cli));
    if (option(cli, "personal"))
        return deliver(cli, &kubeconfig, api_call(cli, "POST", NULL, "/clusters/%s/kubeconfig", path_argument(cli, 0)));
    json_t *answer = api_call(cli, "GET", NULL, "/clusters/%s/credentials/kubeconfig%s", path_argument(cli, 0),
                              query_of(cli, "days"));
    if (jint(cli->problem, "status") == 403)
        error_set_hint(&cli->error, "--exec gives one in your own name, with the rights of your role.");
    if (answer && !cli->json && is_terminal(stderr))
        warn("This is an admin's, and only rotating the cluster's keys revokes it. For daily use, add --exec.");
    return deliver(cli, &kubeconfig, answer);
}

int run_talosconfig(Cli *cli)
{
    return deliver(cli, &talosconfig,
                   api_call(cli, "GET", NULL, "/clusters/%s/credentials/talosconfig%s", path_argument(cli, 0),
                            query_of(cli, "days")));
}
