/* What a site has for a new cluster: systems, versions and free addresses. */
#include "internal.h"

json_t *show_offers(Call *call)
{
    ClusterEnv env;
    return env_open(call->app, call->arena, call->name, &env, &call->error)
               ? cluster_offers(call->arena, &env, jstr(call->query, "version"))
               : NULL;
}

static bool is_clear(Arena *a, Range block, Claims claims, Addresses hosts)
{
    Addresses all = {0};
    each(claim, claims)
        if (claim->kind == CLAIM_ADDRESS && ranges_overlap(claim->range, block))
            return false;
    for (Address address = block.first; address <= block.last; address++) {
        if (addresses_have(hosts, address))
            return false;
        push(a, all, address);
    }
    return !net_answering(a, all).count;
}

/* From the top of the gateway's /24 downwards, because routers mostly hand out the lower addresses. */
json_t *suggest_addresses(Call *call)
{
    enum { BLOCK = 30, NODES = 19, TRIES = 8 };
    Arena *a = call->arena;
    Address own, gateway;
    Range subnet;
    ClusterEnv env;
    Claims claims = {0};
    Addresses hosts = {0};
    if (!cidr_parse(str_or(jstr(call->query, "subnet"), ""), &own, &subnet) ||
        !ipv4_parse(str_or(jstr(call->query, "gateway"), ""), &gateway) || !range_has(subnet, gateway)) {
        error_set(&call->error, ERROR_INVALID, "Give a subnet such as 192.0.2.0/24, and a gateway in it.");
        return NULL;
    }
    if (!env_open(call->app, call->arena, call->name, &env, &call->error) ||
        !claims_of_others(a, call->app->store, "", call->name, &claims, &call->error))
        return NULL;
    SiteFacts facts = site_observe(a, env.proxmox, env.site);
    Strays strays = strays_observe(a, &env, &facts, claims, NULL, true);
    claims = claims_with_strays(a, claims, strays, NULL);
    push(a, hosts, gateway);
    each(host, facts.hosts)
        each(bridge, host->bridges)
            if (cidr_parse(str_or(bridge->cidr, ""), &own, &(Range){0}))
                push(a, hosts, own);
    Address last = ((gateway | 0xFF) < subnet.last ? gateway | 0xFF : subnet.last) - 6;
    for (int tries = 0; tries < TRIES && last - BLOCK >= subnet.first; tries++, last -= BLOCK) {
        Range block = {last - BLOCK + 1, last};
        if (is_clear(a, block, claims, hosts))
            return jpack(a, "{ss ss ss}", "vip", address_format(a, block.first), "nodeRange",
                         range_format(a, (Range){block.first + 1, block.first + NODES}), "loadBalancerRange",
                         range_format(a, (Range){block.first + NODES + 1, block.last}));
    }
    error_set(&call->error, ERROR_CONFLICT, "Slipway found no %d free addresses in a row near the gateway.", BLOCK);
    error_set_hint(&call->error, "Enter ranges of your own. A plan passes over addresses that answer.");
    return NULL;
}
