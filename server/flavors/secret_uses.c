/* Which stored secrets a definition puts on its nodes. Pure. */
#include "internal.h"

static void add_patches(Arena *a, SecretUses *uses, json_t *patches, const char *path)
{
    Strings names = {0};
    collect_secrets(a, patches, &names);
    each(name, names) {
        bool known = false;
        each(use, *uses)
            known = known || str_eq(use->name, *name);
        if (!known)
            push(a, *uses, (SecretUse){*name, path, "in a Talos patch"});
    }
}

SecretUses node_secret_uses(Arena *a, const Spec *spec, const NodeSpec *node)
{
    SecretUses uses = {0};
    const json_t *last = NULL;
    add_patches(a, &uses, jget(spec->json, "os.patches"), "os.patches");
    for (size_t i = 0; i < (node ? 1 : spec->nodes.count); i++) {
        const NodeSpec *one = node ? node : &spec->nodes.items[i];
        json_t *patches = jget(one->json, "patches");
        if (patches != last && json_array_size(patches))
            add_patches(a, &uses, patches, node_key_path(a, one, "patches"));
        last = patches;
    }
    each(login, spec->registry_logins)
        push(a, uses,
             (SecretUse){login->password, "os.registryCredentials", str_format(a, "to sign in to %s", login->host)});
    return uses;
}

json_t *node_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node, Pairs secret_versions)
{
    json_t *settings = flavor_find(spec->flavor)->settings(a, spec, ledger, node);
    SecretUses uses = node_secret_uses(a, spec, node);
    Strings versions = {0};
    each(use, uses)
        strings_add_once(a, &versions,
                         str_format(a, "%s version %s", use->name, str_or(pairs_get(secret_versions, use->name), "0")));
    strings_sort(&versions);
    json_object_set(settings, SETTING_SECRETS, jpack(a, "s?", str_or(strings_join(a, versions, ", "), NULL)));
    return settings;
}
