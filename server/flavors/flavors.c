#include "internal.h"

static const Flavor *const flavors[] = {&talos_flavor, &kubeadm_flavor, &linux_flavor, NULL};

const Flavor *flavor_find(const char *name)
{
    const Flavor *const *flavor = flavors;
    while (*flavor && !str_eq((*flavor)->name, name))
        flavor++;
    return *flavor;
}

bool flavor_can(const Flavor *flavor, Ability ability)
{
    return flavor->abilities & ability;
}

const Flavor *flavor_for_client_config(const char *client_config_name)
{
    const Flavor *const *flavor = flavors;
    while (*flavor && !str_eq((*flavor)->client_config_name, client_config_name))
        flavor++;
    return *flavor;
}

void flavors_add_keys(Arena *a, Keys *keys)
{
    Strings names = {0};
    for (const Flavor *const *flavor = flavors; *flavor; flavor++)
        push(a, names, (*flavor)->name);
    push(a, *keys,
         (Key){"os.flavor", KEY_TEXT, "What the nodes run.", flavors[0]->name, .required = true,
               .choices = strings_join(a, names, " ")});
    for (const Flavor *const *flavor = flavors; *flavor; flavor++)
        for (const Key *key = (*flavor)->keys; key && key->path; key++)
            push(a, *keys, *key);
}

Dialects flavors_dialects(Arena *a)
{
    Dialects dialects = {0};
    for (const Flavor *const *flavor = flavors; *flavor; flavor++)
        push(a, dialects, (Dialect){(*flavor)->name, str_split(a, (*flavor)->traits, " ")});
    return dialects;
}

const char *endpoint_host(Arena *a, const char *endpoint)
{
    Strings parts = str_split(a, endpoint, ":/");
    return parts.count > 1 ? parts.items[1] : NULL;
}

const char *kubernetes_endpoint(Arena *a, const Spec *spec, const Ledger *ledger)
{
    Address address = spec->vip;
    each(node, spec->nodes) {
        const NodeRecord *record = !address && node->controlplane ? ledger_find(ledger, node->name) : NULL;
        if (!address && node->controlplane)
            address = node->address ? node->address : record ? record->address : 0;
    }
    return spec->endpoint ? spec->endpoint
           : address      ? str_format(a, "https://%s:6443", address_format(a, address))
                          : NULL;
}
