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
    const SnapshotSpec *snapshots = &spec->snapshots;
    if (snapshots->secret_key && snapshots->endpoint && snapshots->bucket)
        push(a, grants,
             str_format(a, "uses the stored secret %s to write snapshots to %s/%s/%s", snapshots->secret_key,
                        snapshots->endpoint, snapshots->bucket, str_or(snapshots->prefix, spec->name)));
    add_address(a, &grants, snapshots->endpoint, "snapshots.s3");
    return grants;
}
