/* What an admin allows a cluster, and what any definition may come to. */
#include "model.h"

static const char *limits_text;

static void set_limits(Arena *a, Inputs *inputs, World *world)
{
    (void)world;
    AUTO_ERROR error = {0};
    assert_true(decode(a, &cluster_limits_codec, yaml_load(a, limits_text, &error), &inputs->limits, "It", &error));
}

static const char *listed(Arena *a, const Problems *problems)
{
    Strings lines = {0};
    each(problem, problems->list)
        push(a, lines,
             str_format(a, "%s %s: %s", problem->severity == SEVERITY_ERROR ? "error" : "warning", problem->path,
                        problem->message));
    return strings_join(a, lines, "\n");
}

/* The problems of that definition under those limits. It is applied if it can be. */
static const char *apply_within(Model *model, const char *limits, const char *changes)
{
    const Spec *spec;
    limits_text = limits;
    model->amend = set_limits;
    Plan plan = model_plan(model, definition_with(model->arena, changes), &spec);
    if (problems_block(&plan.problems))
        assert_int_equal(plan.steps.count, 0);
    else
        model_apply(model, &plan, spec, SIZE_MAX);
    return listed(model->arena, &plan.problems);
}

TEST(test_a_plan_beyond_a_limit_is_refused_at_the_key_that_causes_it)
{
    static const char *const cases[][3] = {
        {"{sites: [other]}", "{}", "error site: This cluster may not use the site lab."},
        {"{bridges: [vmbr1]}", "{}", "error network.bridge: This cluster may not use the bridge vmbr0."},
        {"{vlans: [20]}", "{}", "error network.vlan: This cluster may not use a network without a VLAN tag."},
        {"{vlans: [0]}", "nodes: {cp-2: {extraNics: [{bridge: vmbr0, vlan: 30}]}}",
         "error nodes.cp-2.extraNics: This cluster may not use the VLAN 30."},
        {"{storages: [ceph]}", "defaults: {storage: local-lvm}",
         "error defaults.storage: This cluster may not use the storage local-lvm."},
        {"{cores: 11}", "pools: {work: {cores: 3}}",
         "error pools.work.cores: The nodes come to 12 cores, and this cluster's quota is 11 cores."},
        {"{memory: 19G}", "defaults: {memory: 4G}",
         "error defaults.memory: The nodes come to 20GiB of memory, and this cluster's quota is 19GiB of memory."},
        {"{disk: 104G}", "defaults: {disk: 20G, dataDisks: [{size: 1G}]}",
         "error defaults.disk: The nodes come to 105GiB of disk, and this cluster's quota is 104GiB of disk."},
        {"{sites: [lab], bridges: [vmbr0], vlans: [0], storages: [local-lvm], cores: 10, memory: 20G, disk: 100G}",
         "{}", ""},
    };
    const Grammar *grammar = cluster_grammar(a);
    for (size_t i = 0; i < COUNT(cases); i++) {
        Model model = model_new(a, grammar, 1);
        assert_string_equal(apply_within(&model, cases[i][0], cases[i][1]), cases[i][2]);
    }
}

TEST(test_a_cluster_that_was_there_before_its_limits_may_shrink_and_not_grow)
{
    const char *limits = "{bridges: [vmbr1], cores: 7}";
    Model model = model_new(a, cluster_grammar(a), 1);
    assert_string_equal(apply_within(&model, "{}", "{}"), "");
    assert_has(apply_within(&model, limits, "pools: {work: {count: 1}}"),
               "warning network.bridge: This cluster uses the bridge vmbr0, which its limits no longer allow.\n"
               "warning pools: The nodes come to 8 cores, and this cluster's quota is 7 cores.");
    assert_int_equal(model_count(&model, false, true), 4);
    const char *refused = apply_within(&model, limits, "{}");
    assert_has(refused, "error network.bridge: This cluster may not use the bridge vmbr0.");
    assert_has(refused, "The nodes come to 10 cores");
    /* The new node would be made before the others go. */
    assert_has(apply_within(&model, "{cores: 7}", "pools: {work: {count: 0}, more: {role: worker, cores: 1}}"),
               "The cluster takes 8 cores now");
    assert_int_equal(model_count(&model, false, true), 4);
}

TEST(test_a_disk_does_not_grow_on_a_storage_that_is_no_longer_allowed)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    assert_string_equal(apply_within(&model, "{}", "defaults: {disk: 20G}"), "");
    assert_has(apply_within(&model, "{storages: [ceph]}", "defaults: {disk: 30G}"),
               "This cluster may not use the storage local-lvm.");
}

static const Spec *thousand_with(Arena *a, const char *defaults, Problems *problems)
{
    const char *text = str_format(a,
                                  "{name: big, site: lab, os: {flavor: linux, image: debian-13}, defaults: %s,"
                                  " network: {subnet: 10.0.0.0/16, gateway: 10.0.0.1, nodeRange: 10.0.1.0-10.0.9.0},"
                                  " pools: {all: {count: 1000}}}",
                                  defaults);
    return cluster_parse(a, cluster_grammar(a), text, problems);
}

static const char *cloud_config(Arena *a, size_t lines)
{
    Strings commands = {0};
    while (commands.count < lines)
        push(a, commands, "echo this line is fifty bytes long with its commas");
    return str_format(a, "{cloudConfig: {runcmd: [%s]}}", strings_join(a, commands, ","));
}

TEST(test_nodes_share_what_they_inherit_and_the_limits_hold_after_that)
{
    Problems problems;
    const Spec *spec = thousand_with(a, cloud_config(a, 140), &problems);
    assert_false(problems_block(&problems));
    assert_int_equal(spec->nodes.count, 1000);
    assert_non_null(jget(spec->nodes.items[0].json, "cloudConfig"));
    each(node, spec->nodes)
        assert_ptr_equal(jget(node->json, "cloudConfig"), jget(spec->nodes.items[0].json, "cloudConfig"));
    thousand_with(a, cloud_config(a, 900), &problems);
    assert_has(listed(a, &problems),
               "error defaults.cloudConfig: Every node gets this, and together they would have more than 32MiB.");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_plan_beyond_a_limit_is_refused_at_the_key_that_causes_it),
        cmocka_unit_test(test_a_cluster_that_was_there_before_its_limits_may_shrink_and_not_grow),
        cmocka_unit_test(test_a_disk_does_not_grow_on_a_storage_that_is_no_longer_allowed),
        cmocka_unit_test(test_nodes_share_what_they_inherit_and_the_limits_hold_after_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
