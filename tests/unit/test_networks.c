/* Ranges, BGP, IPv6 and pools' own networks, from the definition to the plan. */
#include "model.h"

#include "../../server/flavors/talos/talos.h"

#define IPV6 "ipv6: {subnet: 'fd00:1::/64', gateway: 'fd00:1::1'}"
#define BGP "bgp: {asn: 64513, peers: [{address: 192.0.2.1, asn: 64512}]}"
#define DMZ "{vlan: 50, subnet: 198.51.100.0/24, gateway: 198.51.100.1, nodeRange: 198.51.100.16/28}"

static const Spec *parse(Arena *a, const char *changes, Problems *problems)
{
    return cluster_parse(a, cluster_grammar(a), definition_with(a, changes), problems);
}

TEST(test_a_range_is_taken_in_each_form_that_means_one_thing)
{
    static const Pair cases[] = {
        {"192.0.2.200-192.0.2.220", "192.0.2.200-192.0.2.220"},
        {"192.0.2.200 - 220", "192.0.2.200-192.0.2.220"},
        {"192.0.2.200", "192.0.2.200-192.0.2.200"},
        {"192.0.2.200/32", "192.0.2.200-192.0.2.200"},
        {"192.0.2.224/28", "192.0.2.224-192.0.2.239"},
        {"192.0.2.240/28", "192.0.2.240-192.0.2.254"},
        {"[192.0.2.200-210, 'FD00:1::1:0/112']", "192.0.2.200-192.0.2.210 fd00:1::1:0-fd00:1::1:ffff"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        const Spec *spec =
                       parse(a, str_format(a, "network: {" IPV6 ", loadBalancerRange: %s}", cases[i].key), &problems),
                   *again = cluster_parse(a, cluster_grammar(a), yaml_dump(a, spec->json), &problems);
        Strings ranges = {0};
        each(range, spec->load_balancer_ranges)
            push(a, ranges, range_format(a, *range));
        assert_string_equal(errors_of(a, &problems), "");
        assert_string_equal(strings_join(a, ranges, " "), cases[i].value);
        assert_true(spec->layer2 && ranges_equal(spec->load_balancer_ranges, again->load_balancer_ranges));
    }
}

TEST(test_other_tools_spellings_mean_the_same)
{
    static const Pair cases[] = {
        {"network: {proxy: 'http://p:3128'}", "network: {proxy: {url: 'http://p:3128'}}"},
        {"network: {proxy: {url: 'http://p', noProxy: 'a, b'}}",
         "network: {proxy: {url: 'http://p', noProxy: [a, b]}}"},
        {"network: {searchDomains: lan}", "network: {searchDomains: [lan]}"},
        {"network: {routes: [{network: 198.51.100.0/24, gateway: 192.0.2.2}]}",
         "network: {routes: [{to: 198.51.100.0/24, via: 192.0.2.2}]}"},
        {"defaults: {cpuFlags: '+aes;-pcid', extensions: [i915]}",
         "defaults: {cpuFlags: [+aes, -pcid], extensions: [siderolabs/i915]}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        const Spec *ours = parse(a, cases[i].value, &problems), *theirs = parse(a, cases[i].key, &problems);
        assert_string_equal(errors_of(a, &problems), "");
        assert_string_equal(jdump(a, theirs->json), jdump(a, ours->json));
    }
}

TEST(test_a_network_that_cannot_work_is_refused_offline)
{
    static const Pair cases[] = {
        {"network: {loadBalancerRange: '192.0.2.200-210, 192.0.2.220-230'}", "Put several ranges in a list"},
        {"network: {loadBalancerRange: 192.0.2.230/28}", "Write 192.0.2.224/28."},
        {"network: {loadBalancerRange: [192.0.2.200-210, 192.0.2.208/29]}", "[1]: 192.0.2.208-192.0.2.215 overlaps"},
        {"network: {loadBalancerRange: 198.51.100.0/24}", "announce it with network.bgp"},
        {"network: {loadBalancerRange: 10.96.0.0/24, " BGP "}", "overlaps network.serviceSubnet"},
        {"network: {loadBalancerRange: 'fd00:2::/112'}", "the nodes have none"},
        {"network: {loadBalancerRange: 'fd00:2::/112', " IPV6 ", " BGP "}", "add a BGP peer of its family"},
        {"network: {loadBalancerRange: 'fd00:1::c000:0/112', " IPV6 "}", "overlaps the nodes' IPv6 addresses"},
        {"network: {loadBalancerRange: 192.0.2.200, layer2: false}", "Nothing would announce 192.0.2.200"},
        {"{network: {" BGP "}, kubernetes: {cni: system}}", "only in Cilium"},
        {"network: {bgp: {asn: 1, peers: []}}", "BGP has no peer"},
        {"{network: {" IPV6 ", loadBalancerRange: 'fd00:1::1:0/112'}, addons: {cilium: {version: 1.18.12}}, "
         "kubernetes: {version: 1.33.4}}",
         "Use Cilium 1.19"},
        {"network: {ipv6: {subnet: 192.0.2.0/24}}", "is not an IPv6 subnet"},
        {"network: {ipv6: {subnet: 'fd00:1::/112'}}", "a /96 or larger"},
        {"network: {ipv6: {subnet: 'fd00:1::/64', gateway: 'fd00:2::1'}}", "outside network.ipv6.subnet"},
        {"network: {ipv6: {subnet: 'fd00:1::/64', podSubnet: 'fd00:2::/64'}}", "a /64 for each of the 5 nodes"},
        {"network: {ipv6: {subnet: 'fd00:1::/64', serviceSubnet: 'fd00:2::/64'}}", "from /108 to /124"},
        {"network: {dns: ['fd00:1::53']}", "the nodes have none"},
        {"network: {routes: [{to: 198.51.100.0/24, via: 203.0.113.1}]}", "routes[0].via: 203.0.113.1 is outside"},
        {"network: {routes: [{to: 'fd00:2::/64', via: 192.0.2.2}]}", "differ in family"},
        {"network: {routes: [{to: 0.0.0.0/0, via: 192.0.2.2}]}", "use `gateway`"},
        {"network: {routes: [{to: 198.51.100.0/24, via: 192.0.2.10}]}", "the API's address"},
        {"network: {routes: [{to: 10.244.3.0/24, via: 192.0.2.2}]}", "the cluster's own pods"},
        {"network: {proxy: {url: 'http://me:pw@proxy.example.com'}}", "without a user name"},
        {"defaults: {network: " DMZ "}", "defaults.network: Control-plane nodes stay"},
        {"pools: {work: {network: {subnet: 192.0.2.128/25, gateway: 192.0.2.129}}}", "overlaps network.subnet"},
        {"pools: {work: {network: {subnet: 198.51.100.0/24, gateway: 198.51.100.1}}}",
         "Add pools.work.network.nodeRange"},
        {"pools: {work: {network: {subnet: 198.51.100.0/24, gateway: 198.51.100.1, nodeRange: 198.51.100.0/25}}}",
         "is inside pools.work.network.nodeRange"},
        {"{pools: {work: {network: " DMZ "}}, nodes: {work-1: {address: 192.0.2.50}}}", "outside pools.work.network"},
        {"{pools: {work: {network: " DMZ "}}, network: {" IPV6 "}}", "to every network of the cluster"},
        {"os: {trustedCertificates: [hello]}", "not a whole PEM certificate"},
        {"os: {trustedCertificates: ['-----BEGIN CERTIFICATE----- MIIB -----END CERTIFICATE-----']}",
         "not a whole PEM"},
        {"os: {trustedCertificates: ['-----BEGIN PRIVATE KEY-----']}", "holds a private key"},
        {"os: {registryCredentials: {a.example.com: {username: me, password: hunter2}}}", "slipway secret set"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        parse(a, cases[i].key, &problems);
        assert_has(errors_of(a, &problems), cases[i].value);
        assert_false(str_has(errors_of(a, &problems), "hunter2"));
    }
}

/* Its digest is in the ledger, so another form would show as a change. */
TEST(test_one_range_gives_cilium_the_objects_that_it_always_had)
{
    Problems problems;
    Addons addons =
        addons_wanted(a, NULL, parse(a, "network: {loadBalancerRange: 192.0.2.200-192.0.2.220}", &problems));
    json_t *specs = jpack(a, "[]");
    each_json(object, jget(addons_find(addons, "cilium")->entry, "manifests"))
        json_array_append(specs, jget(object, "spec"));
    assert_string_equal(
        jdump(a, specs),
        "[{\"blocks\":[{\"start\":\"192.0.2.200\",\"stop\":\"192.0.2.220\"}]},{\"loadBalancerIPs\":true}]");
}

#define OWN(more) "{vlan: 50, subnet: 198.51.100.0/24, gateway: 198.51.100.1, nodeRange: 198.51.100.11-19" more "}"

TEST(test_pools_take_addresses_from_their_own_network_and_a_move_replaces)
{
    Model model = model_built(a, "pools: {a: {role: worker, network: " OWN("") "}, "
                                                                               "b: {role: worker, network: " OWN(
                                                                                   ", dns: [198.51.100.12]") "}}");
    Strings addresses = {0};
    each(record, model.ledger->nodes)
        push(a, addresses, str_format(a, "%s %s", record->name, address_format(a, record->address)));
    assert_has(strings_join(a, addresses, ", "), "work-2 192.0.2.15, a-1 198.51.100.11, b-1 198.51.100.13");
    assert_string_equal(spec_node(model.spec, "a-1")->network->dns.items[0], "198.51.100.1");

    const char *moved = model_change(&model, "pools: {a: {role: worker}, b: {role: worker, network: " OWN("") "}}");
    assert_has(moved, "a-1 replace: address 198.51.100.11 → a new one");
    assert_has(moved, "b-1 update: network.dns [\"198.51.100.12\"] → [\"198.51.100.1\"]");
    assert_false(str_has(moved, "work-1"));
}

TEST(test_ipv6_is_chosen_as_a_cluster_is_made_and_the_rest_changes_later)
{
    Model model = model_built(a, "{}"), dual = model_built(a, "network: {" IPV6 "}");
    assert_has(model_change(&model, "network: {" IPV6 "}"), "cannot change network.ipv6 on a running cluster");
    assert_has(model_change(&model, "network: {searchDomains: [lan], routes: [{to: 198.51.100.0/24, via: 192.0.2.2}]}"),
               "work-2 update: network.routes none → 198.51.100.0/24 via 192.0.2.2");
    assert_has(model_change(&dual, "network: {ipv6: {subnet: 'fd00:2::/64'}}"), "cannot change network.ipv6.subnet");
    assert_has(model_change(&dual, "network: {ipv6: {subnet: 'fd00:1::/64', gateway: 'fe80::1'}}"),
               "cp-1 update: network.ipv6.gateway fd00:1::1 → fe80::1");
}

/* Talos refuses a ResolverConfig beside the older keys. */
TEST(test_an_adopted_resolver_stays_until_the_definition_changes_it)
{
    Model model = model_built(a, "network: {searchDomains: [lan]}");
    NodeRecord record = *ledger_find(model.ledger, "work-1");
    record.adopted = jpack(a, "{}");
    static const Pair cases[] = {{"[lan]", "2 null"},
                                 {"[home]", "1 {\"nameservers\":[\"192.0.2.1\"],\"searchDomains\":[\"home\"]}"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_ERROR error = {0};
        Problems problems;
        const Spec *spec = parse(a, str_format(a, "network: {searchDomains: %s}", cases[i].key), &problems);
        json_t *documents = yaml_load_all(a, "version: v1alpha1\n---\nkind: ResolverConfig\n", &error);
        Guest guest = {&(ClusterEnv){.spec = spec}, model.ledger, &record, spec_node(spec, "work-1"), NULL};
        assert_true(talos_edit(a, guest, documents, record.settings, &(Strings){0}, &error));
        json_t *network = jpack(a, "O?", jget(main_document(documents), "machine.network"));
        assert_string_equal(str_format(a, "%zu %s", json_array_size(documents), jdump(a, network)), cases[i].value);
    }
}

static void reach_from_elsewhere(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    push(a, world->own_addresses, ipv4_address(0xCB007105));
}

TEST(test_each_firewall_rule_is_of_one_family_and_a_family_that_is_not_listed_stays_out)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    model.amend = reach_from_elsewhere;
    const Spec *spec;
    Plan plan =
        model_plan(&model,
                   definition_with(a, "{network: {" IPV6 ", loadBalancerRange: [192.0.2.200, 'fd00:1::1:0/112']}, "
                                      "firewall: {enabled: true, apiFrom: ['fd00:9::/64'], "
                                      "loadBalancersFrom: [198.51.100.0/24]}}"),
                   &spec);
    Strings lines = {0};
    each(step, plan.steps)
        for (size_t i = 0; step->kind == STEP_MACHINE_FIREWALL && i < step->args.rules->count; i++) {
            const FirewallRule *rule = &step->args.rules->items[i];
            strings_add_once(a, &lines, str_format(a, "%s>%s", str_or(rule->source, "all"), str_or(rule->dest, "")));
        }
    assert_string_equal(strings_join(a, lines, " "),
                        "192.0.2.11-192.0.2.99> fd00:1::c000:20b-fd00:1::c000:263> 192.0.2.10,10.244.0.0/16> "
                        "fd00:10:244::/56> 203.0.113.5> fd00:9::/64> 198.51.100.0/24,203.0.113.5>192.0.2.200");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_range_is_taken_in_each_form_that_means_one_thing),
        cmocka_unit_test(test_other_tools_spellings_mean_the_same),
        cmocka_unit_test(test_a_network_that_cannot_work_is_refused_offline),
        cmocka_unit_test(test_one_range_gives_cilium_the_objects_that_it_always_had),
        cmocka_unit_test(test_pools_take_addresses_from_their_own_network_and_a_move_replaces),
        cmocka_unit_test(test_ipv6_is_chosen_as_a_cluster_is_made_and_the_rest_changes_later),
        cmocka_unit_test(test_an_adopted_resolver_stays_until_the_definition_changes_it),
        cmocka_unit_test(test_each_firewall_rule_is_of_one_family_and_a_family_that_is_not_listed_stays_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
