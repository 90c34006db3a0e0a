/* What plans, statuses and searches say is what is so. */
#include "model.h"

static Model built(Arena *a, const char *changes)
{
    const Spec *spec;
    Model model = model_new(a, cluster_grammar(a), 1);
    Plan plan = model_plan(&model, definition_with(a, changes), &spec);
    model_apply(&model, &plan, spec, SIZE_MAX);
    return model;
}

static const char *lines_of(Model *model, const char *changes)
{
    const Spec *spec;
    Arena *a = model->arena;
    return strings_join(a, changes_as_lines(a, model_plan(model, definition_with(a, changes), &spec).changes), "; ");
}

TEST(test_each_change_of_meaning_is_in_the_plan_once_and_no_other)
{
    static const char *const cases[][3] = {
        {"approval: all", "{}", "cluster update: approval all → none"},
        {"{}", "snapshots: {every: 360m}", "cluster update: snapshots.every none → 6h"},
        {"{}", "defaults: {hosts: [pve1, pve2, pve3]}",
         "cluster update: defaults.hosts [] → [\"pve1\",\"pve2\",\"pve3\"]"},
        {"ignore: [cores]", "{ignore: [cores], nodes: {work-1: {cores: 3}}}",
         "cluster update: nodes.work-1.cores 2 → 3"},
        {"pools: {gpu: {role: worker, count: 0}}", "pools: {gpu: {role: worker, count: 0, cores: 8}}",
         "cluster update: pools.gpu.cores none → 8"},
        {"{}", "nodes: {work-2: {memory: 8G}}", "work-2 restart: memory 4GiB → 8GiB"},

        {"defaults: {cores: 4}", "{pools: {cp: {cores: 4}, work: {cores: 4}}, protect: no, timeouts: {boot: 600s}}",
         ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Model model = built(a, cases[i][0]);
        assert_string_equal(lines_of(&model, cases[i][1]), cases[i][2]);
    }
}

TEST(test_a_new_nodes_line_has_its_first_values)
{
    Model model = built(a, "{}");
    assert_true(str_matches(lines_of(&model, "pools: {work: {count: 3}}"), "^work-3 create: [^;]*memory 4GiB[^;]*$"));
}

TEST(test_a_document_that_touches_no_node_is_shown_by_its_digest)
{
    Model model = built(a, "pools: {gpu: {role: worker, count: 0}}");
    const char *lines =
        lines_of(&model, "pools: {gpu: {role: worker, count: 0, patches: [{machine: {env: {A: hunter2}}}]}}");
    assert_true(str_matches(lines, "^cluster update: pools.gpu.patches none → digest [0-9a-f]{16}$"));
}

static void destroy_from_a_pool(Arena *a, Inputs *inputs, World *world)
{
    inputs->operation = OPERATION_DESTROY;
    world->site.own_pools = str_split(a, "ours ours/inner unused", " ");
    world->site.guests.items[0].pool = "ours/inner";
    world->site.guests.items[1].pool = "theirs";
}

TEST(test_a_destroy_counts_its_nodes_alone_and_removes_the_pools_that_slipway_made_for_them)
{
    const Spec *spec;
    Strings pools = {0};
    Model model = built(a, "kubernetes: {cni: system}");
    push(a, model.ledger->state.proxmox_pools, "ours/inner");
    model.amend = destroy_from_a_pool;
    Plan plan = model_plan(&model, definition_with(a, "kubernetes: {cni: system}"), &spec);
    assert_string_equal(plan_summary(a, &plan), "5 to delete");
    each(step, plan.steps)
        if (step->kind == STEP_POOL_REMOVE)
            push(a, pools, step->args.pool);
    assert_string_equal(strings_join(a, pools, " "), "ours/inner ours");
}

TEST(test_a_node_that_came_up_late_is_finished_with_the_size_that_the_plan_promises)
{
    const Spec *spec;
    Model model = built(a, "{}");
    ledger_find(model.ledger, "work-1")->joined = false;
    const char *larger = definition_with(a, "nodes: {work-1: {memory: 8GiB}}");
    Plan plan = model_plan(&model, larger, &spec);
    assert_string_equal(strings_join(a, changes_as_lines(a, plan.changes), "; "), "work-1 create: memory 4GiB → 8GiB");
    model_apply(&model, &plan, spec, SIZE_MAX);
    assert_int_equal(model_plan(&model, larger, &spec).changes.count, 0);
}

static ClusterStatus status;
static Disruption excused;
static const char *kube_trouble, *site_trouble;

static void take_status(Arena *a, Inputs *inputs, World *world)
{
    world->kube_trouble = kube_trouble;
    world->site.trouble = site_trouble;
    status = cluster_status(a, inputs, world, excused);
}

static void look_at(Model *model, const char *changes)
{
    const Spec *spec;
    model->amend = take_status;
    model_plan(model, definition_with(model->arena, changes), &spec);
}

static Machine *machine_named(const Model *model, const char *name)
{
    each(machine, model->machines)
        if (str_eq(machine->uuid, ledger_find(model->ledger, name)->uuid))
            return machine;
    abort();
}

TEST(test_a_status_has_the_versions_that_run_and_names_a_cordoned_node)
{
    Model model = built(a, "{os: {version: 1.11.1}, kubernetes: {version: 1.33.4}}");
    machine_named(&model, "cp-1")->os = "1.12.6";
    machine_named(&model, "work-2")->kube->unschedulable = true;
    look_at(&model, "{}");
    assert_string_equal(status.os_version, "1.11.1");
    assert_string_equal(status.kubernetes_version, "1.33.4");
    assert_string_equal(status.defined_os_version, "1.12.6");
    assert_string_equal(status.summary, "All 5 nodes are Ready. work-2 is cordoned.");
}

TEST(test_neither_a_job_nor_a_node_that_has_not_joined_hides_an_outage)
{
    Model model = built(a, "{}");
    ledger_find(model.ledger, "work-2")->joined = false;
    look_at(&model, "{}");
    assert_true(status.health == HEALTH_INCOMPLETE && !status.outage);
    machine_named(&model, "cp-1")->vm.running = false;
    push(a, excused.nodes, machine_named(&model, "cp-1")->uuid);
    look_at(&model, "{}");
    assert_true(status.health == HEALTH_DEGRADED && !status.outage);
    machine_named(&model, "work-1")->vm.running = false;
    look_at(&model, "{}");
    assert_string_equal(status.outage, "work-1 is stopped.");
    /* One member of three is no reason for the API to be away. */
    kube_trouble = "no answer";
    look_at(&model, "{}");
    assert_true(status.health == HEALTH_DOWN && status.outage);
    /* Two are, but a stopped VM needs no API to be seen. */
    push(a, excused.nodes, machine_named(&model, "cp-2")->uuid);
    look_at(&model, "{}");
    assert_string_equal(status.outage, "work-1 is stopped.");
    excused = (Disruption){.cluster = true};
    look_at(&model, "{}");
    assert_null(status.outage);
    excused = (Disruption){0};
    kube_trouble = NULL;
}

TEST(test_a_proxmox_that_cannot_be_seen_is_said_and_is_no_outage_of_a_stopped_cluster)
{
    Model model = built(a, "{}");
    site_trouble = "no answer";
    look_at(&model, "{}");
    assert_has(status.summary, "Proxmox cannot be seen");
    model.ledger->state.powered_off = true;
    each(machine, model.machines)
        machine->vm.running = false;
    look_at(&model, "{}");
    assert_true(status.health == HEALTH_UNKNOWN && !status.outage);
    site_trouble = NULL;
}

TEST(test_a_job_answers_for_a_node_from_its_shutdown_until_it_is_ready)
{
    static const StepKind turn[] = {STEP_NODE_GATE,  STEP_NODE_DRAIN,    STEP_NODE_SHUTDOWN, STEP_MACHINE_START,
                                    STEP_NODE_READY, STEP_NODE_UNCORDON, STEP_NODE_GATE,     STEP_NODE_UPGRADE};
    JobSummary job = {.id = 1, .operation = OPERATION_APPLY};
    Buffer answers = {.arena = a};
    for (size_t running = 0; running < COUNT(turn); running++) {
        StoredSteps steps = {0};
        for (size_t i = 0; i < COUNT(turn); i++)
            push(a, steps,
                 (StoredStep){.plan = {.kind = turn[i], .args.uuid = "node"},
                              .progress = {i < running    ? STATE_DONE
                                           : i == running ? STATE_RUNNING
                                                          : STATE_PENDING,
                                           .started = i <= running, .finished = i < running}});
        buffer_printf(&answers, "%zu", job_disruption(a, &job, steps, HOUR).nodes.count);
        /* A look that began before it came back may have seen it down. */
        assert_int_equal(job_disruption(a, &job, steps, 1).nodes.count, running >= 2);
    }
    assert_string_equal(answers.data, "00111001");
    StoredStep first = {0};
    job.operation = OPERATION_STOP;
    assert_false(job_disruption(a, &job, (StoredSteps){.items = &first, .count = 1}, HOUR).cluster);
    first.progress.started = 1;
    assert_true(job_disruption(a, &job, (StoredSteps){.items = &first, .count = 1}, HOUR).cluster);
}

/* The seconds between tries, in the first hour or the first seven. */
static const char *pauses_for(Arena *a, long answer, const char *retry_after)
{
    Buffer pauses = {.arena = a};
    OutboxEntry entry = outbox_entry_after((OutboxEntry){0}, attempt_answered(answer, retry_after), 0);
    for (int64_t now = 0, last = 0; now <= HOUR && entry.tries < 7; now += SECOND)
        if (outbox_entry_is_due(&entry, now)) {
            buffer_printf(&pauses, "%d ", (int)((now - last) / SECOND));
            entry = outbox_entry_after(entry, attempt_answered(answer, retry_after), last = now);
        }
    return buffer_text(&pauses);
}

TEST(test_a_notification_is_tried_again_as_its_receivers_answer_calls_for)
{
    assert_string_equal(pauses_for(a, 503, NULL), "5 10 20 40 60 60 ");
    assert_string_equal(pauses_for(a, 429, "30"), "30 30 30 40 60 60 ");
    assert_string_equal(pauses_for(a, 429, "99999999999999"), "900 900 900 900 ");
    assert_string_equal(pauses_for(a, 404, NULL), "900 900 900 900 ");
    assert_string_equal(pauses_for(a, 400, "1"), "");
    assert_string_equal(pauses_for(a, 302, NULL), "");
    OutboxEntry refused = outbox_entry_after((OutboxEntry){0}, attempt_answered(401, NULL), 0);
    assert_false(outbox_entry_is_due(&refused, 3 * DAY));
    assert_true(outbox_entry_is_due(&refused, 4 * DAY) && outbox_entry_is_too_old(&refused, 4 * DAY));
}

TEST(test_a_search_takes_its_words_in_any_order_and_case)
{
    assert_true(str_has_words("work-2 restart: memory, by Zoë", " ZOË  Memory WORK-2"));
    assert_false(str_has_words("work-2 restart: memory", "work-2 cores"));
    assert_string_equal(str_shorten(a, "aéééé", 7), "aé…");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_change_of_meaning_is_in_the_plan_once_and_no_other),
        cmocka_unit_test(test_a_new_nodes_line_has_its_first_values),
        cmocka_unit_test(test_a_document_that_touches_no_node_is_shown_by_its_digest),
        cmocka_unit_test(test_a_destroy_counts_its_nodes_alone_and_removes_the_pools_that_slipway_made_for_them),
        cmocka_unit_test(test_a_node_that_came_up_late_is_finished_with_the_size_that_the_plan_promises),
        cmocka_unit_test(test_a_status_has_the_versions_that_run_and_names_a_cordoned_node),
        cmocka_unit_test(test_neither_a_job_nor_a_node_that_has_not_joined_hides_an_outage),
        cmocka_unit_test(test_a_proxmox_that_cannot_be_seen_is_said_and_is_no_outage_of_a_stopped_cluster),
        cmocka_unit_test(test_a_job_answers_for_a_node_from_its_shutdown_until_it_is_ready),
        cmocka_unit_test(test_a_notification_is_tried_again_as_its_receivers_answer_calls_for),
        cmocka_unit_test(test_a_search_takes_its_words_in_any_order_and_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
