#include "model.h"

static const char *problems_of(Arena *a, const Plan *plan)
{
    return problems_block(&plan->problems) ? jdump(a, problems_to_json(a, &plan->problems)) : "";
}

static void converge(Model *model, const char *definition)
{
    Arena *a = model->arena;
    const Spec *spec;
    Plan plan = model_plan(model, definition, &spec);
    assert_string_equal(problems_of(a, &plan), "");
    model_apply(model, &plan, spec, SIZE_MAX);
    plan = model_plan(model, definition, &spec);
    assert_string_equal(jdump(a, encode(a, &changes_codec, &plan.changes)), "[]");
    assert_int_equal(plan.steps.count, 0);
    assert_int_equal(model_count(model, false, true), spec->nodes.count);
    assert_int_equal(model_count(model, false, false), spec->nodes.count);
    assert_int_equal(model_count(model, true, false), spec->controlplanes);
}

static const char *random_definition(Arena *a, uint64_t *seed, int round)
{
    static const char *const extras[] = {"{}",
                                         "{cores: 4}",
                                         "{memory: 6G, tags: [x]}",
                                         "{labels: {a: b}}",
                                         "{host: pve2}",
                                         "{firmware: uefi}",
                                         "{extraNics: [{bridge: vmbr0}]}",
                                         "{dataDisks: [{size: 5G}]}",
                                         "{patches: [{machine: {}}]}",
                                         "{cpuType: host}"};
    return definition_with(
        a,
        str_format(
            a,
            "{os: {version: 1.%d.1, extensions: [a/b%d]}, kubernetes: {version: 1.%d.0}, upgrade: {maxUnavailable: 2},"
            " defaults: {disk: %dG}, pools: {cp: {count: %u}, work: {count: %u}%s},"
            " nodes: {cp-1: %s, cp-2: %s, work-1: %s, work-2: {enabled: %s}}}",
            11 + round / 2, round / 3, 32 + round / 3 * 2, 20 + round / 3, 1 + 2 * draw(seed, 3), draw(seed, 4),
            draw(seed, 2) ? ", gpu: {role: worker}" : "", extras[draw(seed, 5)], extras[draw(seed, COUNT(extras))],
            extras[draw(seed, COUNT(extras))], draw(seed, 4) ? "true" : "false"));
}

/* Someone stops or deletes a VM, but never so that etcd could not recover. */
static void meddle(Model *model, uint64_t *seed)
{
    Machine *machine = &model->machines.items[draw(seed, (unsigned)model->machines.count)];
    if (machine->vm.presence != FACT_PRESENT)
        return;
    machine->vm.running = false;
    if (draw(seed, 2) && (!machine->controlplane || model_count(model, true, false) >= 3))
        machine->vm = (Vm){.presence = FACT_ABSENT};
}

TEST(test_any_edit_converges_and_no_order_of_steps_loses_quorum)
{
    const Grammar *grammar = cluster_grammar(a);
    for (uint64_t start = 1; start <= 20; start++) {
        AUTO_ARENA scratch = arena_new();
        uint64_t seed = start;
        Model model = model_new(scratch, grammar, start);
        for (int round = 0; round < 5; round++) {
            const char *definition = random_definition(scratch, &seed, round);
            if (round && draw(&seed, 2))
                meddle(&model, &seed);
            /* Half of the jobs are cancelled somewhere, and planned again. */
            const Spec *spec;
            Plan plan = model_plan(&model, definition, &spec);
            if (plan.steps.count && draw(&seed, 2))
                model_apply(&model, &plan, spec, draw(&seed, (unsigned)plan.steps.count));
            converge(&model, definition);
        }
    }
}

TEST(test_the_same_settings_in_another_form_plan_no_change)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    const char *definition = definition_with(a, "defaults: {tags: [GPU], description: Notes}");
    converge(&model, definition);
    Vm *vm = &model.machines.items[0].vm;
    const char *mac = str_lower(a, machine_nics(a, vm->config).items[0].mac);
    const Pair written[] = {{"tags", "SLIPWAY;Gpu,home other"},
                            {"memory", "current=4096"},
                            {"cpu", "cputype=x86-64-v2-AES,flags=+pcid"},
                            {"cores", "1"},
                            {"sockets", "2"},
                            {"description", "Notes\n"},
                            {"net0", str_format(a, "bridge=vmbr0,firewall=1,macaddr=%s,model=virtio", mac)}};
    for (size_t i = 0; i < COUNT(written); i++)
        put_keyed(a, vm->config, written[i]);
    vm->current = vm->config;
    const Spec *spec;
    assert_int_equal(model_plan(&model, definition, &spec).changes.count, 0);
}

TEST(test_plans_that_would_lose_the_cluster_are_refused)
{
    const Spec *spec;
    Model model = model_new(a, cluster_grammar(a), 1);
    converge(&model, definition_with(a, "pools: {cp: {count: 1}}"));
    Plan plan = model_plan(
        &model, definition_with(a, "{pools: {cp: {count: 1}}, nodes: {cp-1: {address: 192.0.2.200}}}"), &spec);
    assert_has(problems_of(a, &plan), "only control-plane node");
    assert_int_equal(plan.steps.count, 0);

    converge(&model, definition_with(a, "pools: {cp: {count: 2}}"));
    plan = model_plan(&model, definition_with(a, "pools: {cp: {count: 2, cores: 4}}"), &spec);
    assert_has(problems_of(a, &plan), "would cost a control plane of two its quorum");
    model.machines.items[model.machines.count - 1].vm = (Vm){.presence = FACT_ABSENT};
    plan = model_plan(&model, definition_with(a, "pools: {cp: {count: 2}}"), &spec);
    assert_has(problems_of(a, &plan), "etcd has lost its quorum");
}

TEST(test_a_definition_with_any_line_lost_or_spoilt_is_planned_or_refused)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    const char *whole = definition_with(
        a, "{defaults: {dataDisks: [{size: 1G}], extraNics: [{bridge: vmbr0}]}, nodes: {cp-1: {vmid: 100}}}");
    converge(&model, whole);
    Strings lines = str_split(a, whole, "\n");
    each(line, lines) {
        const char *kept = *line, *spoilt[] = {"", str_format(a, "x%s", kept), str_format(a, "%s_", kept)};
        for (size_t i = 0; i < COUNT(spoilt); i++) {
            *line = spoilt[i];
            const char *text = strings_join(a, lines, "\n");
            Problems problems;
            const Spec *spec = cluster_parse(a, model.grammar, text, &problems);
            if (!spec || !spec->name || !spec->site || !spec->flavor)
                continue;
            Plan plan = model_plan(&model, text, &spec);
            assert_true(!problems_block(&problems) || !plan.steps.count);
            assert_int_equal(json_array_size(encode(a, &changes_codec, &plan.changes)), plan.changes.count);
        }
        *line = kept;
    }
}

TEST(test_the_gate_lets_a_member_go_only_while_the_others_are_healthy)
{
    EtcdMember all[] = {{"1", "a", false}, {"2", "b", false}, {"3", "c", false}};
    EtcdMembers three = {all, 3, 3};
    assert_null(etcd_objection(a, three, str_split(a, "a b c", " "), "a", false));
    assert_has(etcd_objection(a, three, str_split(a, "a b", " "), "a", false), "on c to be healthy");
    assert_null(etcd_objection(a, three, str_split(a, "a b", " "), "c", true));
    assert_has(etcd_objection(a, three, str_split(a, "a", " "), "c", true), "quorum");
    assert_has(etcd_objection(a, (EtcdMembers){0}, (Strings){0}, "worker", false), "quorum");
    assert_has(etcd_objection(a, (EtcdMembers){all, 1, 1}, str_split(a, "a", " "), "a", true), "the only one");
}

static const char *route_of(Arena *a, Stage os, Stage kubernetes, Stage *addon)
{
    Problems problems = {.arena = a};
    Journey journey = {
        flavor_find("talos"),       os, kubernetes, {addon, addon != NULL, 1}, str_split(a, "1.11.1 1.11.5", " "),
        str_split(a, "1.33.4", " ")};
    Stages stages = route_find(a, journey, &problems);
    Strings parts = {0};
    each(stage, stages)
        push(a, parts, str_format(a, "%s%s", stage->name, stage->to));
    return problems.list.count ? str_format(a, "%s %s", problems.list.items[0].message, problems.list.items[0].hint)
                               : strings_join(a, parts, " ");
}

TEST(test_a_route_passes_only_supported_combinations)
{
    Stage os = {STAGE_OS, "T", "1.10.7", "1.12.6"}, kubernetes = {STAGE_KUBERNETES, "K", "1.28.9", "1.30.2"};
    assert_string_equal(route_of(a, os, kubernetes, NULL), "K1.29.0 T1.11.5 K1.30.2 T1.12.6");
    kubernetes = (Stage){STAGE_KUBERNETES, "K", "1.32.3", "1.34.3"};
    Stage cilium = {STAGE_ADDON, "cilium", "1.18.12", "1.19.6"};
    assert_string_equal(route_of(a, os, kubernetes, &cilium), "T1.11.5 T1.12.6 K1.33.4 cilium1.19.6 K1.34.3");
    cilium.to = cilium.from;
    assert_has(route_of(a, os, kubernetes, &cilium),
               "does not support Kubernetes 1.34. The nearest possible is Talos 1.12.6 with Kubernetes 1.33.4.");
    os.to = "1.13.0";
    assert_has(route_of(a, os, kubernetes, NULL), "Apply a 1.12 release first.");
}

/* What takes the node's pods away or changes what it runs, in the plan's order. */
static const char *course_of(Arena *a, const char *changes, const char *node)
{
    static const char *const words[] = {[STEP_NODE_DRAIN] = "drain",
                                        [STEP_MACHINE_START] = "start",
                                        [STEP_NODE_UPGRADE] = "system",
                                        [STEP_NODE_KUBERNETES] = "kubernetes"};
    Model model = model_built(a, "{os: {version: 1.11.1}, kubernetes: {version: 1.33.4}}");
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, changes), &spec);
    Strings course = {0};
    each(step, plan.steps)
        if (str_eq(step->node, node) && step->kind < COUNT(words) && words[step->kind])
            push(a, course, words[step->kind]);
    converge(&model, definition_with(a, changes));
    return strings_join(a, course, " ");
}

TEST(test_a_worker_is_drained_once_for_its_size_its_system_and_its_kubelet)
{
    assert_string_equal(course_of(a, "{}", "work-2"), "drain system kubernetes");
    assert_string_equal(course_of(a, "defaults: {cores: 4}", "work-2"), "drain start system kubernetes");
    assert_string_equal(course_of(a, "{os: {version: 1.11.1}, defaults: {cores: 4}}", "work-2"),
                        "drain start kubernetes");
    assert_string_equal(course_of(a, "{defaults: {cores: 4}, network: {dns: [192.0.2.2]}}", "work-2"),
                        "drain start drain system kubernetes");
    assert_string_equal(course_of(a, "defaults: {cores: 4}", "cp-2"), "drain start system kubernetes drain kubernetes");
}

TEST(test_an_upgrade_says_when_it_drains_or_boots_a_node_more_than_once)
{
    Model model = model_built(a, "{os: {version: 1.11.1}, kubernetes: {version: 1.33.4}}");
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "nodes: {work-2: {cores: 4}}"), &spec);
    Strings repeats = {0};
    each(change, plan.changes)
        if (str_has(change->summary, " times."))
            push(a, repeats, str_format(a, "%s:%s", change->target, strchr(change->summary, '.') + 1));
    assert_string_equal(strings_join(a, repeats, " "), "cp-1: It is drained 2 times. cp-2: It is drained 2 times. "
                                                       "cp-3: It is drained 2 times. work-2: It boots 2 times.");
}

TEST(test_workers_get_the_new_system_first_when_the_old_one_cannot_run_the_new_kubernetes)
{
    Model model = model_built(a, "os: {version: 1.11.1}");
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "kubernetes: {version: 1.35.0}"), &spec);
    size_t systems = 0;
    each(step, plan.steps) {
        systems += step->kind == STEP_NODE_UPGRADE;
        assert_true(step->kind != STEP_NODE_KUBERNETES || systems == spec->nodes.count);
    }
    assert_int_equal(systems, 5);
}

TEST(test_the_job_looks_for_removed_apis_before_its_first_kubernetes_stage_too)
{
    Model model = model_built(a, "kubernetes: {version: 1.33.4}");
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    const char *checked = "";
    each(step, plan.steps) {
        checked = step->kind == STEP_UPGRADE_CHECK ? str_or(step->args.upgrade.next_kubernetes, checked) : checked;
        assert_true(step->kind != STEP_NODE_KUBERNETES || *checked);
    }
    assert_string_equal(checked, "1.34.3");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_edit_converges_and_no_order_of_steps_loses_quorum),
        cmocka_unit_test(test_a_route_passes_only_supported_combinations),
        cmocka_unit_test(test_a_worker_is_drained_once_for_its_size_its_system_and_its_kubelet),
        cmocka_unit_test(test_workers_get_the_new_system_first_when_the_old_one_cannot_run_the_new_kubernetes),
        cmocka_unit_test(test_the_job_looks_for_removed_apis_before_its_first_kubernetes_stage_too),
        cmocka_unit_test(test_an_upgrade_says_when_it_drains_or_boots_a_node_more_than_once),
        cmocka_unit_test(test_the_same_settings_in_another_form_plan_no_change),
        cmocka_unit_test(test_plans_that_would_lose_the_cluster_are_refused),
        cmocka_unit_test(test_a_definition_with_any_line_lost_or_spoilt_is_planned_or_refused),
        cmocka_unit_test(test_the_gate_lets_a_member_go_only_while_the_others_are_healthy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
