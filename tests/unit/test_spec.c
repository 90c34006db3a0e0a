#include "support.h"

static Spec *parse(Arena *a, const char *text, Problems *problems)
{
    return cluster_parse(a, cluster_grammar(a), text, problems);
}

TEST(test_the_nearest_machine_key_wins_and_the_normal_form_is_a_definition)
{
    Problems problems;
    const Spec *spec = parse(a,
                             definition_with(a, "{defaults: {memory: 3G, tags: [A]}, pools: {work: {memory: 8 GB}},"
                                                " nodes: {work-2: {memory: 512Gi, tags: [b]}, work-1: {enabled: no}}}"),
                             &problems);
    assert_int_equal(problems.list.count, 0);
    assert_null(spec_node(spec, "work-1"));
    assert_int_equal(spec_node(spec, "cp-1")->memory, 3 * GIB);
    assert_int_equal(spec_node(spec, "work-2")->memory, 512 * GIB);
    assert_string_equal(jdump(a, jget(spec->json, "nodes.work-2.tags")), "[\"b\"]");
    assert_string_equal(spec_node(spec, "cp-3")->hostname, "home-cp-3");
    assert_true(json_equal(parse(a, jdump(a, spec->json), &problems)->json, spec->json));
    assert_int_equal(problems.list.count, 0);
}

TEST(test_each_mistake_gets_one_problem_at_its_key)
{
    static const char *const cases[][3] = {
        {"defaults: {memory: 4096}", "defaults.memory", "Write 4096GiB or 4096MiB."},
        {"defaults: {memroy: 4G}", "defaults.memroy", "Did you mean memory?"},
        {"defaults: {vmid: 100}", "defaults.vmid", "Unknown key"},
        {"defaults: {tags: gpu}", "defaults.tags", "Expected a list"},
        {"defaults: {taints: [gpu]}", "defaults.taints[0]", "NoSchedule"},
        {"defaults: {dataDisks: [{size: 1.5G}]}", "defaults.dataDisks[0].size", "Write 2GiB."},
        {"defaults: {host: a, hosts: [b]}", "defaults.host", "not among the hosts"},
        {"os: {version: 1.12}", "os.version", "all three numbers"},
        {"kubernetes: {version: 1.29.0}", "kubernetes.version", "1.30 to 1.35"},
        {"name: Home_Lab", "name", "lower-case"},
        {"pools: {cp: {role: master}}", "pools.cp.role", "controlplane, worker"},
        {"pools: {cp: {count: 4}}", "pools.cp.count", "even control plane"},
        {"network: {subnet: 192.0.2.7/24}", "network.subnet", "Write 192.0.2.0/24."},
        {"network: {vip: null}", "network.vip", "need one address"},
        {"network: {vip: 192.0.2.20}", "network.vip", "inside network.nodeRange"},
        {"network: {nodeRange: 192.0.2.11-192.0.2.12}", "network.nodeRange", "room for 2 of the 5"},
        {"network: {loadBalancerRange: 192.0.2.90-192.0.2.110}", "network.loadBalancerRange",
         "overlaps network.nodeRange"},
        {"network: {podSubnet: 10.96.0.0/16}", "network.serviceSubnet", "overlaps network.podSubnet"},
        {"nodes: {work-1: {address: 198.51.100.4}}", "nodes.work-1.address", "outside network.subnet (192.0.2.0/24)"},
        {"nodes: {work-1: {address: 192.0.2.255}}", "nodes.work-1.address", "broadcast"},
        {"nodes: {work-1: {address: 192.0.2.10}}", "nodes.work-1.address", "used twice: by the VIP and by work-1"},
        {"nodes: {cp-1: {vmid: 100}, work-1: {vmid: 100}}", "nodes.work-1.vmid", "used twice"},
        {"nodes: {wrok-1: {}}", "nodes.wrok-1", "Did you mean work-1?"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        parse(a, definition_with(a, cases[i][0]), &problems);
        const char *all = jdump(a, problems_to_json(a, &problems));
        assert_has(all, str_format(a, "\"path\":\"%s\"", cases[i][1]));
        assert_has(all, cases[i][2]);
        assert_int_equal(problems.list.count, 1);
    }
}

TEST(test_pasted_text_gets_a_hint_that_names_the_cause)
{
    static const char *const cases[][2] = {{"```yaml\nname: a\n```", "backticks"},
                                           {"name:\xC2\xA0x\nsite: b\n", "non-breaking"},
                                           {"os:\n\tflavor: talos", "tabs"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        assert_null(parse(a, cases[i][0], &problems));
        assert_has(jdump(a, problems_to_json(a, &problems)), cases[i][1]);
    }
}

TEST(test_no_damaged_definition_crashes_the_parser)
{
    const Grammar *grammar = cluster_grammar(a);
    const char *whole =
        definition_with(a, "{defaults: {dataDisks: [{size: 1G}], extraNics: [{bridge: b1, address: 10.0.0.2/8}],"
                           " taints: [\"a=b:NoSchedule\"], labels: {a: b}}, nodes: {cp-1: {vmid: 100}}}");
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        AUTO_ARENA scratch = arena_new();
        char *text = str_copy(scratch, whole);
        static const char noise[] = " \n#-:x0[{*&.";
        for (unsigned edits = 1 + draw(&seed, 3); edits; edits--)
            text[draw(&seed, (unsigned)strlen(whole))] = noise[draw(&seed, sizeof noise - 1)];
        Problems problems;
        assert_true(cluster_parse(scratch, grammar, text, &problems) || problems_block(&problems));
        each(problem, problems.list)
            assert_true(problem->at.line >= 1 && *problem->hint);
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_nearest_machine_key_wins_and_the_normal_form_is_a_definition),
        cmocka_unit_test(test_each_mistake_gets_one_problem_at_its_key),
        cmocka_unit_test(test_pasted_text_gets_a_hint_that_names_the_cause),
        cmocka_unit_test(test_no_damaged_definition_crashes_the_parser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
