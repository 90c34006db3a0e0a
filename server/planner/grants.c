/* What a definition asks for that reaches beyond its own cluster. */
#include "internal.h"

static void add_address(Arena *a, Strings *grants, const char *url, const char *path)
{
    if (url && url_is_local(url))
        push(a, *grants, str_format(a, "has Slipway call %s, a loopback or link-local address, for %s", url, path));
}

Strings cluster_grants(Arena *a, const Spec *spec)
{
    Strings grants = {0};
    Addons addons = addons_wanted(a, NULL, spec);
    each(addon, addons) {
        each(name, addon->secrets)
            push(a, grants, str_format(a, "uses the stored secret %s for %s", *name, addon->path));
        if (addon->rank != RANK_OWN && addon_traits(addon->name).takes_site_token)
            push(a, grants,
                 str_format(a, "gives the cluster the token for %s of the site %s", addon->name, spec->site));
        /* Even what is handed over to Argo CD is installed once by Slipway. */
        add_address(a, &grants, addon->url, addon->path);
    }
    SecretUses uses = node_secret_uses(a, spec->largest, NULL);
    each(use, uses)
        push(a, grants, str_format(a, "uses the stored secret %s %s", use->name, use->purpose));
    const SnapshotSpec *snapshots = &spec->snapshots;
    if (snapshots->secret_key && snapshots->endpoint && snapshots->bucket)
        push(a, grants,
             str_format(a, "uses the stored secret %s to write snapshots to %s/%s/%s", snapshots->secret_key,
                        snapshots->endpoint, snapshots->bucket, str_or(snapshots->prefix, spec->name)));
    add_address(a, &grants, snapshots->endpoint, "snapshots.s3");
    return grants;
}

Pairs node_secret_versions(Arena *a, const Inputs *inputs)
{
    Pairs versions = {0};
    SecretUses uses = node_secret_uses(a, inputs->spec->largest, NULL);
    each(use, uses) {
        const SecretVersion *stored = by_key(inputs->secrets, use->name);
        pairs_set(a, &versions, use->name, stored ? str_format(a, "%d", (int)stored->version) : NULL);
    }
    return versions;
}

void check_node_secrets(Planner *planner)
{
    Arena *a = planner->arena;
    SecretUses uses = node_secret_uses(a, planner->spec->largest, NULL);
    each(use, uses)
        if (!by_key(planner->inputs->secrets, use->name) && str_matches(use->name, rule_name.pattern))
            problem_error(planner->problems, use->path,
                          str_format(a, "Store it with `slipway secret set %s`, or under Settings.", use->name),
                          "There is no stored secret named %s.", use->name);
}

Strings ungranted_node_secrets(Arena *a, const Inputs *inputs)
{
    Strings names = {0};
    SecretUses uses = node_secret_uses(a, inputs->spec, NULL),
               granted = inputs->previous ? node_secret_uses(a, inputs->previous->largest, NULL) : (SecretUses){0};
    each(use, uses) {
        bool known = false;
        each(earlier, granted)
            known = known || (str_eq(earlier->name, use->name) && str_eq(earlier->purpose, use->purpose));
        if (!known)
            strings_add_once(a, &names, use->name);
    }
    return names;
}
