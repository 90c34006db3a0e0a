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

Pairs proxy_environment(Arena *a, const Spec *spec)
{
    Pairs variables = {0};
    if (!spec->proxy)
        return variables;
    Strings direct =
        str_split(a, spec->kubernetes ? "localhost 127.0.0.1 .svc .cluster.local" : "localhost 127.0.0.1", " ");
    Ranges subnets = {0};
    each(network, spec->networks) {
        push(a, subnets, (*network)->subnet);
        push(a, subnets, (*network)->subnet6);
    }
    each(subnet, spec->pod_subnets)
        push(a, subnets, *subnet);
    each(subnet, spec->service_subnets)
        push(a, subnets, *subnet);
    each(subnet, subnets)
        if (subnet->last)
            strings_add_once(a, &direct, cidr_format(a, *subnet));
    if (spec->endpoint)
        strings_add_once(a, &direct, endpoint_host(a, spec->endpoint));
    each(name, spec->unproxied)
        strings_add_once(a, &direct, *name);
    push(a, variables, (Pair){"http_proxy", spec->proxy});
    push(a, variables, (Pair){"https_proxy", spec->proxy});
    push(a, variables, (Pair){"no_proxy", strings_join(a, direct, ",")});
    return variables;
}

static void set_text(Arena *a, json_t *settings, const char *path, const char *text)
{
    json_object_set(settings, path, jpack(a, "s?", str_or(text, NULL)));
}

static void add_network(Arena *a, const Spec *spec, const Network *network, json_t *settings)
{
    Strings routes = {0};
    each(route, network->routes)
        push(a, routes,
             str_format(a, "%s via %s%s", cidr_format(a, route->to), address_format(a, route->via),
                        route->metric ? str_format(a, " metric %d", route->metric) : ""));
    json_object_set(settings, "network.dns", jarray_of(a, network->dns));
    json_object_set(settings, "network.ntp", jarray_of(a, spec->ntp));
    set_text(a, settings, "network.gateway", address_format(a, network->gateway));
    set_text(a, settings, "network.subnet", cidr_format(a, network->subnet));
    json_object_set(settings, "network.mtu", network->nic.mtu ? jpack(a, "i", network->nic.mtu) : json_null());
    set_text(a, settings, "network.routes", strings_join(a, routes, ", "));
    set_text(a, settings, "network.searchDomains", strings_join(a, spec->search_domains, ", "));
    set_text(a, settings, spec->kubernetes ? SETTING_NODE_SUBNET6 : "network.ipv6",
             network->subnet6.last ? cidr_format(a, network->subnet6) : NULL);
    set_text(a, settings, "network.ipv6.gateway", network->gateway6 ? address_format(a, network->gateway6) : NULL);
    set_text(a, settings, "network.proxy",
             spec->proxy
                 ? str_format(a, "%s, except for %s", spec->proxy, pairs_get(proxy_environment(a, spec), "no_proxy"))
                 : NULL);
}

static void add_trust(Arena *a, const Spec *spec, json_t *settings)
{
    AUTO_ARENA scratch = arena_new();
    Strings logins = {0};
    each(login, spec->registry_logins)
        push(a, logins, str_format(a, "%s as %s with the secret %s", login->host, login->username, login->password));
    set_text(a, settings, "os.registryCredentials", strings_join(a, logins, ", "));
    json_object_set(settings, "os.trustedCertificates",
                    summarize(a, jarray_of(scratch, spec->trusted_certificates), "certificate", "certificates"));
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
    add_network(a, spec, node->network, settings);
    add_trust(a, spec, settings);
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
        offer(definition, "network.subnet", jpack(a, "s", cidr_format(a, network)));
    else if (cidr_parse(text, &address, &network) && !address_is_ipv4(address) && !address_is_local(address) &&
             range_prefix(network) <= 96)
        offer(definition, "network.ipv6.subnet", jpack(a, "s", cidr_format(a, network)));
}

void offer_subnets(Arena *a, json_t *definition, const char *key, Strings subnets)
{
    each(subnet, subnets)
        offer(definition, str_format(a, "network.%s%s", strchr(*subnet, ':') ? "ipv6." : "", key),
              jpack(a, "s", str_trim(a, *subnet)));
}
