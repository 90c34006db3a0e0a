/* The firewall rules that follow from the definition, the flavor and the add-ons. */
#include "internal.h"

static Strings of_family(Arena *a, Strings sources, bool ipv4)
{
    Strings some = {0};
    each(source, sources)
        if (!strchr(*source, ':') == ipv4)
            push(a, some, *source);
    return some;
}

/* A rule takes addresses of one family, in at most 512 characters. */
static void allow_family(Arena *a, FirewallRules *rules, Strings all, bool ipv4, FirewallRule rule)
{
    Strings sources = of_family(a, all, ipv4);
    size_t most = ipv4 ? 25 : 11;
    for (size_t i = 0; i < sources.count; i += most) {
        rule.source =
            strings_join(a, (Strings){sources.items + i, sources.count - i < most ? sources.count - i : most, 0}, ",");
        push(a, *rules, rule);
    }
}

static void allow_each(Arena *a, FirewallRules *rules, Strings sources, FirewallRule rule)
{
    allow_family(a, rules, sources, true, rule);
    allow_family(a, rules, sources, false, rule);
}

/* The whole node ranges, so that scaling changes no other VM's rules. */
static void allow_nodes(Planner *planner, FirewallRules *rules)
{
    Arena *a = planner->arena;
    const Spec *spec = planner->spec;
    Strings others = {0};
    each(network, spec->networks) {
        Range range = (*network)->node_range,
              range6 = {network_address6(*network, range.first), network_address6(*network, range.last)};
        if (range.last)
            push(a, *rules, (FirewallRule){"nodes", .source = range_format_short(a, range)});
        if (range6.last)
            push(a, *rules, (FirewallRule){"nodes", .source = range_format_short(a, range6)});
    }
    each(node, spec->nodes) {
        const NodeRecord *record = ledger_find(planner->inputs->ledger, node->name);
        Address address = node->address ? node->address : record ? record->address : 0;
        bool outside = address && !range_has(node->network->node_range, address);
        if (outside)
            push(a, others, address_format(a, address));
        /* An adopted node has the IPv6 address that it came with. */
        if (node->network->subnet6.last && record && record->adopted)
            strings_add_once(a, &others, cidr_format(a, node->network->subnet6));
        else if (node->network->subnet6.last && outside)
            push(a, others, address_format(a, network_address6(node->network, address)));
    }
    if (spec->vip)
        push(a, others, address_format(a, spec->vip));
    each(subnet, spec->pod_subnets)
        push(a, others, cidr_format(a, *subnet));
    allow_each(a, rules, others, (FirewallRule){.comment = spec->kubernetes ? "nodes, the VIP and pods" : "nodes"});
}

static Strings with_slipway(const Planner *planner, Strings sources)
{
    sources.capacity = 0;
    each(address, planner->world->own_addresses)
        push(planner->arena, sources, address_format(planner->arena, *address));
    return sources;
}

/* NULL when the definition has no firewall. */
static const FirewallRules *wanted_rules(Planner *planner, const NodeSpec *node)
{
    Arena *a = planner->arena;
    const FirewallSpec *given = &planner->spec->firewall;
    if (!given->enabled)
        return NULL;
    FirewallRules *rules = NEW(a, FirewallRules);
    allow_nodes(planner, rules);
    Strings admins = with_slipway(planner, given->api_from);
    const char *ports = str_format(a, "%s%d", node->controlplane ? "6443," : "", planner->flavor->port(planner->spec));
    allow_each(a, rules, admins, (FirewallRule){"the APIs", .proto = "tcp", .dport = ports});
    allow_family(a, rules, admins, true, (FirewallRule){"ping", .proto = "icmp"});
    allow_family(a, rules, admins, false, (FirewallRule){"ping", .proto = "ipv6-icmp"});
    each(range, planner->spec->load_balancer_ranges) {
        FirewallRule rule = {"load balancers", .dest = range_format_short(a, *range)};
        /* Slipway is among the clients for its checks. */
        if (given->load_balancers_from.count)
            allow_family(a, rules, with_slipway(planner, given->load_balancers_from), address_is_ipv4(range->first),
                         rule);
        else
            push(a, *rules, rule);
    }
    each(open, given->open)
        push(a, *rules,
             (FirewallRule){"opened in the definition", open->from, .proto = open->protocol,
                            .dport = str_replace(a, str_or(open->ports, ""), "-", ":")});
    return rules;
}

void check_firewall(Planner *planner)
{
    if (!planner->spec->firewall.enabled || planner->world->site.trouble)
        return;
    if (planner->world->site_firewall_off)
        problem_warning(planner->problems, "firewall.enabled",
                        "Turn it on under Datacenter > Firewall > Options, once its rules keep your way into the hosts "
                        "open. Slipway never does.",
                        "The data centre's firewall is off, so the VMs' rules have no effect.");
    if (addresses_have(planner->world->own_addresses, 0))
        problem_error(planner->problems, "firewall.enabled", "Give Slipway's machine a route to the nodes' subnet.",
                      "Slipway cannot tell from which address it reaches the nodes, and would lock itself out.");
}

bool describe_firewall(Planner *planner, const NodeAction *action, Fields *fields)
{
    const Firewall *present = &action->facts->firewall;
    const FirewallRules *wanted = wanted_rules(planner, action->node);
    if (!wanted && !action->record->firewalled)
        return false;
    if (present->trouble)
        problem_warning(planner->problems, "firewall", "It is left as it is.", "The firewall of %s cannot be seen: %s",
                        action->record->name, present->trouble);
    return !present->trouble &&
           firewall_describe(planner->arena, action->record, &action->facts->vm, present, wanted, fields);
}

void run_firewall(Run *run, const NodeAction *action)
{
    const FirewallRules *rules = wanted_rules(run->planner, action->node);
    run_step(run, STEP_MACHINE_FIREWALL, rules ? "Set its firewall" : "Remove its firewall",
             &(StepArgs){.rules = rules}, 0);
}
