/* Reads a definition with the keys, defaults and checks that flavors and add-ons bring. */
#include "internal.h"

Grammar *cluster_grammar(Arena *a)
{
    Keys keys = {0};
    addons_add_keys(a, &keys);
    each(key, keys)
        key->only = strchr(key->path, '.') ? NULL : TRAIT_KUBERNETES;
    flavors_add_keys(a, &keys);
    machine_add_keys(a, &keys);
    return grammar_new(a, keys, flavors_dialects(a));
}

Spec *cluster_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems)
{
    Spec *spec = spec_parse(a, grammar, text, problems);
    const Flavor *flavor = spec ? flavor_find(spec->flavor) : NULL;
    if (flavor && flavor->complete)
        flavor->complete(a, spec);
    if (spec && spec->kubernetes)
        addons_prepare(a, spec, problems);
    if (flavor && flavor->volumes)
        mark_selected_disks(flavor, spec);
    if (flavor)
        flavor->check(a, spec, problems);
    return spec;
}

Strings cluster_secret_names(Arena *a, const Spec *spec)
{
    Strings names = {0};
    Addons addons = addons_wanted(a, NULL, spec);
    each(addon, addons)
        each(name, addon->secrets)
            strings_add_once(a, &names, *name);
    SecretUses uses = node_secret_uses(a, spec, NULL);
    each(use, uses)
        strings_add_once(a, &names, use->name);
    if (spec->snapshots.secret_key)
        strings_add_once(a, &names, spec->snapshots.secret_key);
    return names;
}
