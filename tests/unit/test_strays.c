/* VMs that carry Slipway's mark and that no ledger has, as after an old backup was restored. */
#include "model.h"

static Strays strays;

static void add_strays(Arena *a, Inputs *inputs, World *world)
{
    world->strays = strays;
    inputs->others = claims_with_strays(a, inputs->others, strays, inputs->spec->name);
}

static Stray stray_of(Arena *a, StrayKind kind, const char *cluster, const char *node, const char *addresses)
{
    const char *notes = str_format(a, "<!-- slipway appliance=x cluster=%s node=%s uuid=u vmid=900 addresses=%s -->",
                                   cluster, node, addresses);
    return (Stray){kind,
                   str_format(a, "%s-%s", cluster, node),
                   str_eq(cluster, "home"),
                   {.presence = FACT_PRESENT, .vmid = 900, .host = "pve1"},
                   mark_read(a, notes),
                   NULL};
}

static Plan plan_beside(Model *model, Stray stray, const char *changes)
{
    const Spec *spec;
    strays = (Strays){0};
    push(model->arena, strays, stray);
    model->amend = add_strays;
    return model_plan(model, definition_with(model->arena, changes), &spec);
}

static const char *problems_of(Plan plan)
{
    return jdump(plan.arena, problems_to_json(plan.arena, &plan.problems));
}

static Model built(Arena *a)
{
    const Spec *spec;
    Model model = model_new(a, cluster_grammar(a), 1);
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    model_apply(&model, &plan, spec, SIZE_MAX);
    return model;
}

TEST(test_a_mark_is_read_back_from_among_a_persons_notes)
{
    VmMark mark = {"id", "home", "cp-1", "uuid", 100, .address = ipv4_address(0xc000020b)};
    push(a, mark.shared, (Range){mark.address + 1, mark.address + 1});
    push(a, mark.shared, (Range){mark.address + 5, mark.address + 9});
    const char *line = mark_format(a, &mark), *notes = notes_with_mark(a, "Mine <!-- slipway is\nnice -->", line);
    assert_string_equal(line, "<!-- slipway appliance=id cluster=home node=cp-1 uuid=uuid vmid=100 "
                              "addresses=192.0.2.11,192.0.2.12,192.0.2.16-192.0.2.20 -->");
    VmMark read = mark_read(a, str_format(a, "%s\r\nAdded below", notes));
    assert_string_equal(mark_format(a, &read), line);
    assert_string_equal(notes_without_mark(a, notes), "Mine <!-- slipway is\nnice -->");
    assert_string_equal(notes_with_mark(a, notes, line), notes);
    assert_null(mark_read(a, str_replace(a, line, "192.0.2.11", "elsewhere")).uuid);
    assert_null(mark_read(a, NULL).uuid);
}

TEST(test_a_vm_without_a_mark_gets_it_with_the_next_job_and_as_no_change)
{
    const Spec *spec;
    Model model = built(a);
    Vm *vm = &model.machines.items[0].vm;
    pairs_set(a, &vm->config, "description", NULL);
    vm->current = vm->config;
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    assert_int_equal(plan.changes.count, 0);
    model_apply(&model, &plan, spec, SIZE_MAX);
    assert_string_equal(mark_read(a, pairs_get(vm->config, "description")).uuid, model.machines.items[0].uuid);
}

TEST(test_the_addresses_of_a_lost_cluster_are_passed_over_or_refused)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    Plan plan = plan_beside(&model, stray_of(a, STRAY_LOST, "other", "cp-1", "192.0.2.11,192.0.2.12-192.0.2.13"), "{}");
    assert_string_equal(address_format(a, ledger_find(plan.ledger, "cp-1")->address), "192.0.2.14");
    plan = plan_beside(&model, stray_of(a, STRAY_FOREIGN, "other", "cp-1", "192.0.2.200,192.0.2.10"), "{}");
    assert_has(problems_of(plan), "other, whose VM 900 (other-cp-1) Slipway has no record of");
    assert_int_equal(plan.steps.count, 0);
    Stray unseen = {STRAY_UNMARKED, "other-cp-1", .vm = {.vmid = 900, .host = "pve1"}};
    assert_has(problems_of(plan_beside(&model, unseen, "{}")), "its addresses are not known");
    model = built(a);
    assert_string_equal(problems_of(plan_beside(&model, unseen, "{}")), "[]");
}

TEST(test_no_second_vm_gets_a_strays_name_and_no_plan_touches_one)
{
    Model model = built(a);
    const StrayKind kinds[] = {STRAY_LOST, STRAY_FOREIGN, STRAY_UNMARKED, STRAY_COPY};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        Stray stray = stray_of(a, kinds[i], "home", "work-3", "192.0.2.16");
        Plan plan = plan_beside(&model, stray, "{}");
        assert_has(problems_of(plan), "VM 900 (home-work-3) on pve1");
        assert_int_equal(plan.steps.count + plan.changes.count + problems_block(&plan.problems), 0);
        plan = plan_beside(&model, stray, "pools: {work: {count: 3}}");
        /* A clone must not stand in the way of a repair. */
        assert_int_equal(str_has(problems_of(plan), "A second home-work-3 is not made."), kinds[i] != STRAY_COPY);
    }
}

TEST(test_only_the_one_vm_that_this_appliance_made_for_a_node_is_taken_back)
{
    Model model = built(a);
    Problems problems;
    const Spec *spec = cluster_parse(a, model.grammar, definition_with(a, "pools: {work: {count: 3}}"), &problems);
    Stray lost = stray_of(a, STRAY_LOST, "home", "work-3", "192.0.2.16");
    struct {
        Stray found[2];
        size_t count;
        bool taken;
    } cases[] = {{{lost}, 1, true},
                 {{lost, stray_of(a, STRAY_COPY, "home", "work-3", "192.0.2.16")}, 2, true},
                 {{lost, lost}, 2, false},
                 {{stray_of(a, STRAY_COPY, "home", "work-3", "192.0.2.16")}, 1, false},
                 {{stray_of(a, STRAY_FOREIGN, "home", "work-3", "192.0.2.16")}, 1, false},
                 {{stray_of(a, STRAY_LOST, "other", "work-3", "192.0.2.16")}, 1, false},
                 {{stray_of(a, STRAY_LOST, "home", "work-4", "192.0.2.17")}, 1, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Inputs inputs = {.spec = spec, .previous = model.spec, .ledger = model.ledger};
        World world = {.strays = {cases[i].found, cases[i].count, 2}};
        assert_int_equal(take_back_strays(a, &inputs, &world), cases[i].taken);
        assert_int_equal(inputs.ledger->nodes.count, 5 + cases[i].taken);
        assert_int_equal(model.ledger->nodes.count, 5);
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_mark_is_read_back_from_among_a_persons_notes),
        cmocka_unit_test(test_a_vm_without_a_mark_gets_it_with_the_next_job_and_as_no_change),
        cmocka_unit_test(test_the_addresses_of_a_lost_cluster_are_passed_over_or_refused),
        cmocka_unit_test(test_no_second_vm_gets_a_strays_name_and_no_plan_touches_one),
        cmocka_unit_test(test_only_the_one_vm_that_this_appliance_made_for_a_node_is_taken_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
