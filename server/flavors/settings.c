/* Between a definition and what a node is set to, in both directions. */
#include "internal.h"

json_t *summarize(Arena *a, const json_t *value, const char *one, const char *many)
{
    AUTO_ARENA scratch = arena_new();
    size_t count = jcount(value, "");
    return jpack(a, "s?",
                 count ? str_format(a, "%zu %s (%.12s)", count, count == 1 ? one : many,
                                    text_digest(scratch, jdump_canonical(scratch, value)))
                       : NULL);
}

Strings needed(Arena *a, const NodeSpec *node, const char *key)
{
    Strings items = {0};
    const char *addon;
    json_t *needs;
    json_object_foreach(node->needs, addon, needs)
        each_json(item, jget(needs, key))
            strings_add_once(a, &items, json_string_value(item));
    return items;
}

static json_t *summarize_needs(Arena *a, const NodeSpec *node)
{
    Strings reasons = {0};
    const char *addon;
    json_t *needs;
    json_object_foreach(node->needs, addon, needs)
        push(a, reasons,
             str_format(a, "%s: %s (%.8s)", addon, jstr(needs, "why"), text_digest(a, jdump_canonical(a, needs))));
    return jpack(a, "s?", str_or(strings_join(a, reasons, "; "), NULL));
}

static void copy_keys(Arena *a, const Spec *spec, json_t *settings, const char *paths)
{
    Strings list = str_split(a, paths, " ");
    each(path, list)
        json_object_set(settings, *path, jpack(a, "O?", jget(spec->json, *path)));
}

json_t *common_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node)
{
    json_t *mounts = jpack(a, "[]"), *nics = jpack(a, "[]");
    each(disk, node->data_disks)
        if (disk->mount)
            json_array_append(mounts, jpack(a, "s", disk->name));
    for (size_t i = 1; i < node->nics.count; i++) {
        const Nic *nic = &node->nics.items[i];
        json_array_append(nics, jpack(a, "{ss? sb si}", "address", nic->address, "dhcp", nic->dhcp, "mtu", nic->mtu));
    }
    json_t *settings = jpack(a, "{sO sO}", "dataDisks.mounted", mounts, "extraNics.addressing", nics);
    copy_keys(a, spec, settings, "network.dns network.ntp network.gateway network.subnet network.mtu");
    if (!spec->kubernetes)
        return settings;
    copy_keys(a, spec, settings, "network.podSubnet network.serviceSubnet os.registryMirrors");
    if (node->controlplane) {
        copy_keys(a, spec, settings,
                  "network.vip kubernetes.apiNames kubernetes.scheduleOnControlPlane kubernetes.cni");
        json_object_set(settings, SETTING_CONTROL_PLANE, jpack(a, "s?", spec->kubernetes_version));
    }
    json_object_update(settings, jpack(a, "{ss? ss? sO}", SETTING_KUBELET, spec->kubelet_version, "kubernetes.endpoint",
                                       kubernetes_endpoint(a, spec, ledger), "addons", summarize_needs(a, node)));
    return settings;
}

void offer(json_t *definition, const char *path, json_t *value)
{
    bool empty = json_is_array(value) && !json_array_size(value);
    if (value && !empty && !jget(definition, path))
        jset(definition, path, value);
}

void offer_address(Arena *a, json_t *definition, const char *text, Address own)
{
    Address address;
    Range network;
    if (cidr_parse(text, &address, &network) && address == own)
        offer(definition, "network.subnet",
              jpack(a, "s", str_format(a, "%s/%d", address_format(a, network.first), range_prefix(network))));
}
