/* What the autopilot does, and above all what it does not. */
#include "flight.h"

#define REPAIR "repair: {after: 10m}"
#define SCALED(keys) \
    "pools: {work: {count: 0}, auto: {role: worker, " keys "}}, kubernetes: {scheduleOnControlPlane: false}"
#define WINDOW "autoUpdate: {day: sunday, at: '03:00'}"

static Flight *flight_with(Arena *a, const char *keys)
{
    return flight_new(a, str_format(a, "{%s}", keys), 1);
}

static Machine *machine(Flight *flight, const char *name)
{
    return model_machine(&flight->model, name);
}

TEST(test_nothing_happens_unless_the_definition_asks_or_while_it_is_paused)
{
    Flight *flight = flight_with(a, WINDOW);
    machine(flight, "work-1")->vm.running = false;
    assert_string_equal(flight_fly(flight, DAY), "");
    flight = flight_with(a, REPAIR);
    machine(flight, "work-1")->vm.running = false;
    flight->lever = (AutopilotSwitch){"ada", flight->now};
    assert_string_equal(flight_fly(flight, DAY), "");
    flight->lever = (AutopilotSwitch){NULL, flight->now};
    assert_string_equal(flight_fly(flight, 9 * MINUTE), "");
    assert_string_equal(flight_fly(flight, 2 * MINUTE), "Start work-1, which is stopped.");
}

TEST(test_a_node_is_started_then_restarted_then_replaced)
{
    Flight *flight = flight_with(a, REPAIR);
    machine(flight, "cp-2")->vm.running = false;
    machine(flight, "cp-2")->trouble = MACHINE_BROKEN;
    assert_string_equal(
        flight_fly(flight, HOUR),
        "Start cp-2, which is stopped. Restart cp-2, which is not Ready. Replace cp-2, which is not Ready.");
    assert_int_equal(model_count(&flight->model, true, true), 3);
    machine(flight, "cp-2")->trouble = MACHINE_HUNG;
    assert_string_equal(flight_fly(flight, 9 * DAY), "");
    assert_has(flight_notes(flight), "!cp-2 was repaired 3 times in a day, and that does not help.");
    flight->lever.changed = flight->now;
    assert_string_equal(flight_fly(flight, HOUR), "Restart cp-2, which is not Ready.");
}

TEST(test_a_node_that_comes_back_after_a_failed_restart_is_uncordoned)
{
    Flight *flight = flight_with(a, REPAIR);
    machine(flight, "work-1")->trouble = MACHINE_BROKEN;
    assert_string_equal(flight_fly(flight, 20 * MINUTE), "Restart work-1, which is not Ready.");
    machine(flight, "work-1")->trouble = MACHINE_WELL;
    assert_string_equal(flight_fly(flight, HOUR), "Uncordon work-1, which is still cordoned.");
    assert_false(machine(flight, "work-1")->kube->unschedulable);
}

TEST(test_a_resume_does_not_disown_the_cordon_of_a_failed_restart)
{
    Flight *flight = flight_with(a, REPAIR);
    machine(flight, "work-1")->trouble = MACHINE_BROKEN;
    flight_fly(flight, 20 * MINUTE);
    flight->lever.changed = flight->now;
    assert_string_equal(flight_fly(flight, HOUR), "Replace work-1, which is not Ready.");
}

static void keep_off(Flight *flight, World *world)
{
    NodeFacts *facts = by_key(world->nodes, machine(flight, "work-1")->uuid);
    facts->vm.running = false;
}

TEST(test_a_vm_that_does_not_start_is_never_replaced_nor_started_on_a_drained_host)
{
    Flight *flight = flight_with(a, REPAIR);
    flight->distort = keep_off;
    assert_false(str_has(flight_fly(flight, DAY), "Re"));
    assert_has(flight_notes(flight), "!work-1 was repaired 3 times in a day");
    flight = flight_with(a, REPAIR);
    machine(flight, "work-1")->vm.running = false;
    push(a, flight->model.drained_hosts, machine(flight, "work-1")->vm.host);
    assert_string_equal(flight_fly(flight, HOUR), "");
    assert_has(flight_notes(flight), "since its host is drained");
    ledger_find(flight->model.ledger, "work-2")->joined = false;
    flight_fly(flight, HOUR);
    assert_has(flight_notes(flight), "!A job left work-2 unfinished.");
}

static const char *after_breaking(Flight *flight, const char *name)
{
    machine(flight, name)->trouble = MACHINE_BROKEN;
    const char *deeds = flight_fly(flight, 2 * HOUR);
    assert_false(str_has(deeds, "Replace"));
    return flight_notes(flight);
}

TEST(test_repair_spares_what_is_protected_held_or_the_last_copy)
{
    assert_has(after_breaking(flight_with(a, REPAIR ", nodes: {work-1: {protect: true}}"), "work-1"),
               "!work-1 is not Ready, but is not restarted. It is protected.");
    assert_has(after_breaking(flight_with(a, REPAIR ", pools: {work: {dataDisks: [{size: 9GiB}]}}"), "work-1"),
               "Its data disk data1 may hold the only copy");
    assert_has(after_breaking(flight_with(a, REPAIR ", pools: {cp: {count: 1}}"), "cp-1"),
               "It is the only control-plane node.");
    Flight *flight = flight_with(a, REPAIR);
    push(a, flight->volumes,
         (ReplicatedVolume){"db/one", "longhorn", .placed = str_split(a, "home-work-1", " "), .wanted = 1});
    assert_has(after_breaking(flight, "work-1"), "That would lose the volume db/one, which takes a person.");
    flight = flight_with(a, REPAIR);
    *flight_add_pod(flight, "", 0) = (Tenant){"apps/debug", "home-work-1", .bare = true};
    assert_has(after_breaking(flight, "work-1"), "That would end the pod apps/debug");
    flight = flight_with(a, REPAIR);
    machine(flight, "work-1")->kube->unschedulable = true;
    assert_string_equal(after_breaking(flight, "work-1"),
                        "work-1 is not Ready, and is left alone, since a person has drained or cordoned it.");
}

TEST(test_repair_keeps_the_quorum_and_holds_when_many_are_unwell)
{
    Flight *flight = flight_with(a, REPAIR ", pools: {work: {count: 5}}");
    machine(flight, "cp-1")->trouble = machine(flight, "cp-2")->trouble = MACHINE_HUNG;
    assert_string_equal(flight_fly(flight, HOUR), "");
    assert_has(flight_notes(flight), "That waits for etcd to have a quorum.");
    machine(flight, "work-1")->vm.running = false;
    assert_string_equal(flight_fly(flight, HOUR), "");
    assert_has(flight_notes(flight), "!3 of the 8 nodes look unwell at once");
}

TEST(test_a_plan_that_holds_more_waits_for_a_person)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {min: 1, max: 3}"));
    pairs_set(flight->model.arena, &machine(flight, "cp-1")->vm.config, "onboot", "0");
    machine(flight, "cp-1")->vm.current = machine(flight, "cp-1")->vm.config;
    flight_add_pod(flight, "apps/web", 1500);
    flight_add_pod(flight, "apps/web", 1500);
    assert_string_equal(flight_fly(flight, HOUR), "");
    assert_has(flight_notes(flight), "Its plan would also change cp-1, which takes a person");
    flight_apply(flight);
    assert_has(flight_fly(flight, MINUTE), "Add 1 node to auto");
}

static void return_a_vm(Flight *flight, World *world)
{
    ReturnedVm returned = {flight->model.ledger->nodes.items[0], {FACT_PRESENT, .vmid = 900}};
    returned.record.lost_host = "pve2";
    push(flight->model.arena, world->returned, returned);
}

TEST(test_a_pool_grows_past_a_vm_that_came_back_with_its_host)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {max: 3}"));
    flight->distort = return_a_vm;
    flight_add_pod(flight, "apps/web", 1500);
    assert_has(flight_fly(flight, MINUTE), "Add 1 node to auto");
}

static void lose_pve1(Flight *flight, World *world)
{
    (void)flight;
    world->site.hosts.items[0].offline = true;
    world->site.hosts.items[0].trouble = "it is offline";
    each(facts, world->nodes)
        if (str_eq(facts->vm.host, "pve1"))
            *facts = (NodeFacts){facts->uuid, .vm = {FACT_ABSENT, .lost_host = "pve1"}};
}

TEST(test_many_nodes_on_a_lost_host_are_left_to_a_person_who_is_told_how)
{
    Flight *flight = flight_with(a, REPAIR ", nodes: {cp-1: {host: pve1}, work-1: {host: pve1}}");
    flight->distort = lose_pve1;
    assert_string_equal(flight_fly(flight, HOUR), "");
    assert_has(flight_notes(flight), "lost with pve1. Run `slipway apply home --allow-destroy`");
}

TEST(test_a_pool_grows_past_a_node_that_a_person_has_stopped)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {min: 1, max: 3}"));
    machine(flight, "auto-1")->vm.running = false;
    flight_add_pod(flight, "apps/web", 1500);
    assert_has(flight_fly(flight, MINUTE), "Add 1 node to auto");
    assert_false(machine(flight, "auto-1")->vm.running);
}

TEST(test_a_pool_grows_from_zero_and_shrinks_back_and_neither_is_drift)
{
    Flight *flight =
        flight_with(a, SCALED("autoscale: {max: 4}") ", nodes: {auto-2: {enabled: false}, auto-3: {tags: [odd]}}");
    push(a, flight->daemons, (Tenant){"kube-system/agent", .requests = {200, 0, 1}});
    for (int i = 0; i < 3; i++)
        flight_add_pod(flight, "apps/web", 900);
    assert_string_equal(flight_fly(flight, MINUTE), "Add 3 nodes to auto, for pods that find no room.");
    assert_null(ledger_find(flight->model.ledger, "auto-2"));
    assert_has(pairs_get(machine(flight, "auto-3")->vm.config, "tags"), "odd");
    const Spec *spec;
    assert_int_equal(model_plan(&flight->model, flight->definition, &spec).changes.count, 0);
    flight->pods.count = 0;
    assert_string_equal(flight_fly(flight, 9 * MINUTE), "");
    assert_has(flight_fly(flight, HOUR), "Remove auto-4, whose pods fit on other nodes. Remove auto-3");
    assert_int_equal(flight_pool_size(flight, "auto"), 0);
}

static void shrink_hosts(Flight *flight, World *world)
{
    each(host, world->site.hosts) {
        host->memory = 10 * GIB;
        host->memory_used = 2 * GIB;
        each(own, flight->model.machines)
            host->memory_used += str_eq(own->vm.host, host->name) ? 4 * GIB : 0;
        host->memory_running = host->memory_used;
    }
}

TEST(test_a_pool_grows_as_far_as_the_hosts_have_room)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {max: 9}"));
    flight->distort = shrink_hosts;
    for (int i = 0; i < 8; i++)
        flight_add_pod(flight, "apps/web", 1500);
    flight_fly(flight, HOUR);
    assert_int_equal(flight_pool_size(flight, "auto"), 3);
    assert_has(flight_notes(flight), "too little free memory");
}

static void give_rules(Arena *a, Tenant *pod, const char *yaml)
{
    AUTO_ERROR error = {0};
    pairs_set(a, &pod->labels, "app", "web");
    assert_true(decode(a, &pod_rules_codec, yaml_load(a, yaml, &error), &pod->rules, "The rules", &error));
}

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static const char *growth_for(Arena *a, const char *rules, int pods)
{
    Flight *flight = flight_with(a, "kubernetes: {scheduleOnControlPlane: false}, pools: {work: {count: 0}, auto: "
                                    "{role: worker, autoscale: {max: 5}},"
                                    " gpu: {role: worker, memory: 8GiB, labels: {tier: '7'}, taints: "
                                    "['gpu=yes:NoSchedule'], autoscale: {max: 5}}}");
    for (int i = 0; i < pods; i++)
        give_rules(a, flight_add_pod(flight, "apps/web", 100), rules);
    const char *deeds = flight_fly(flight, SECOND);
    return *deeds ? deeds : flight_notes(flight);
}

TEST(test_a_node_is_added_only_where_the_pod_would_be_let_on)
{
    assert_has(growth_for(a, "{tolerations: [{operator: Exists, key: gpu}]}", 3), "Add 1 node to auto");
    assert_has(growth_for(a, "{nodeSelector: {tier: '7'}}", 1),
               "!No node is added for a pod of apps/web. In the pool auto, its nodes lack the label tier=7. In the "
               "pool gpu, the "
               "pod does not tolerate the taint gpu.");
    assert_has(growth_for(a, "{nodeSelector: {tier: '7'}, tolerations: [{key: gpu, value: 'yes'}]}", 1),
               "Add 1 node to gpu");
    assert_has(growth_for(a,
                          "{tolerations: [{key: gpu, operator: Exists}], affinity: {nodeAffinity: {" REQUIRED
                          ": {nodeSelectorTerms: [{matchExpressions: [{key: tier, operator: Gt, values: ['6']}]}]}}}}",
                          1),
               "Add 1 node to gpu");
    assert_has(growth_for(a,
                          "{affinity: {podAntiAffinity: {" REQUIRED
                          ": [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}",
                          3),
               "Add 3 nodes to auto");
    assert_has(growth_for(a,
                          "{affinity: {podAntiAffinity: {" REQUIRED
                          ": [{topologyKey: kubernetes.io/hostname, labelSelector: {}}]}}}",
                          2),
               "Add 2 nodes to auto");
    assert_has(growth_for(a,
                          "{affinity: {podAffinity: {" REQUIRED
                          ": [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}}",
                          1),
               "!No node is added");
}

TEST(test_a_pod_that_a_new_node_does_not_help_gets_no_other)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {max: 4}"));
    flight->scheduler_refuses = true;
    flight_add_pod(flight, "apps/web", 100);
    assert_string_equal(
        flight_fly(flight, 30 * DAY),
        "Add 1 node to auto, for pods that find no room. Remove auto-1, whose pods fit on other nodes.");
    assert_has(flight_notes(flight), "!A new node did not help a pod of apps/web");
}

static void close_nodes(Flight *flight, World *world)
{
    flight->scheduler_refuses = true;
    each(facts, world->nodes) {
        KubeNode *node = NEW(flight->model.arena, KubeNode);
        *node = *facts->kube;
        node->unschedulable = true;
        facts->kube = node;
    }
}

TEST(test_a_pod_that_fits_only_the_imagined_node_gets_two)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {max: 9}"));
    flight->distort = close_nodes;
    flight_add_pod(flight, "apps/web", 100);
    flight_fly(flight, 30 * DAY);
    assert_int_equal(flight_pool_size(flight, "auto"), 2);
    assert_has(flight_notes(flight), "!A new node did not help a pod of apps/web");
}

/* Two nodes with a small pod each, of which the second has something special. */
static Flight *half_idle(Arena *a, Tenant special)
{
    Flight *flight = flight_with(a, SCALED("autoscale: {max: 2}"));
    flight_add_pod(flight, "apps/anchor", 1500)->safe_to_evict = "false";
    flight_add_pod(flight, "apps/web", 1500);
    flight_fly(flight, 6 * MINUTE);
    Tenant *pod = &flight->pods.items[1];
    flight->pods.items[0].requests.millicores = 100;
    *pod = (Tenant){pod->name,
                    pod->host,
                    {100, 0, 1},
                    !special.bare,
                    special.bare,
                    pod->namespace,
                    pod->uid,
                    .safe_to_evict = special.safe_to_evict,
                    .local_volume = special.local_volume};
    return flight;
}

static const char *outcome_of(Flight *flight)
{
    const char *deeds = flight_fly(flight, HOUR);
    return *deeds ? deeds : flight_notes(flight);
}

TEST(test_a_node_stays_for_what_cluster_autoscaler_would_keep_it_for)
{
    assert_has(outcome_of(half_idle(a, (Tenant){0})), "Remove auto-2");
    assert_has(outcome_of(half_idle(a, (Tenant){.bare = true})),
               "auto-2 is not needed, but stays, since a pod of apps/web has no controller.");
    assert_has(outcome_of(half_idle(a, (Tenant){.local_volume = "cache"})), "has the local volume cache");
    assert_has(outcome_of(half_idle(a, (Tenant){.bare = true, .local_volume = "cache", .safe_to_evict = "true"})),
               "Remove auto-2");
    Flight *flight = half_idle(a, (Tenant){0});
    push(a, flight->budgets, (KubeBudget){"all", "apps", NEW(a, LabelSelector), 0});
    assert_has(outcome_of(flight), "the disruption budget apps/all lets no pod go");
    flight->budgets.count = 0;
    push(a, flight->volumes, (ReplicatedVolume){"db/one", .placed = str_split(a, "home-auto-2", " ")});
    assert_has(outcome_of(flight), "it holds a replica of db/one");
    flight->volumes.count = 0;
    pairs_set(a, &machine(flight, "auto-2")->kube->annotations, "cluster-autoscaler.kubernetes.io/scale-down-disabled",
              "true");
    assert_has(outcome_of(flight), "it is marked scale-down-disabled");
}

TEST(test_a_patch_waits_for_its_age_and_its_window_and_the_old_file_still_applies)
{
    Flight *flight = flight_with(a, WINDOW);
    push(a, flight->patches.os, "1.12.7");
    assert_string_equal(flight_fly(flight, 8 * DAY), "");
    push(a, flight->patches.os, "1.12.8");
    assert_string_equal(flight_fly(flight, 5 * DAY + 2 * HOUR), "");
    assert_string_equal(flight_fly(flight, 2 * HOUR), "Install Talos 1.12.7.");
    const Spec *spec;
    Plan plan = model_plan(&flight->model, definition_with(a, "{}"), &spec);
    assert_string_equal(errors_of(a, &plan.problems), "");
    assert_string_equal(spec->os_version, "1.12.7");
    assert_has(
        errors_of(
            a, (Problems[]){model_plan(&flight->model, definition_with(a, "os: {version: 1.11.1}"), &spec).problems}),
        "does not downgrade");
    flight->model.bad_os = "1.12.8";
    push(a, flight->patches.kubernetes, "1.34.4");
    assert_string_equal(flight_fly(flight, 30 * DAY), "Install Talos 1.12.8.");
    assert_has(flight_notes(flight), "failed: Install Talos 1.12.8.");
    assert_int_equal(model_count(&flight->model, false, true), 4);
}

TEST(test_a_patch_does_not_finish_a_persons_upgrade)
{
    Flight *flight = flight_with(a, WINDOW);
    machine(flight, "work-1")->os = "1.11.5";
    push(a, flight->patches.os, "1.12.7");
    assert_string_equal(flight_fly(flight, 15 * DAY), "");
    assert_string_equal(machine(flight, "work-1")->os, "1.11.5");
}

TEST(test_a_patch_whose_job_failed_before_any_node_is_tried_again)
{
    Flight *flight = flight_with(a, WINDOW);
    push(a, flight->patches.os, "1.12.7");
    flight_fly(flight, 8 * DAY);
    Intent failed = {{DEED_PATCH, "os 1.12.7", "Install Talos 1.12.7.", .at = FLIGHT_EPOCH}, .key = "update"};
    flight->logbook = logbook_after_start(a, flight->logbook, &failed, flight->job.id + 1);
    flight_end_job(flight, OPERATION_APPLY, false);
    assert_string_equal(flight_fly(flight, 14 * DAY), "");
    flight->lever.changed = flight->now;
    assert_string_equal(flight_fly(flight, 7 * DAY), "Install Talos 1.12.7.");
}

TEST(test_an_update_is_paused_when_its_window_closes)
{
    UpdateWindow window = {.length = HOUR, .start = HOUR};
    Logbook logbook = {0};
    push(a, logbook.deeds, (Deed){DEED_PATCH, .job = 7});
    JobSummary job = {7, .state = JOB_RUNNING};
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + HOUR), JOB_ORDER_NONE);
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + 2 * HOUR), JOB_ORDER_PAUSE);
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + 3 * HOUR), JOB_ORDER_NONE);
    job.state = JOB_PAUSED;
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + 7 * DAY), JOB_ORDER_NONE);
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + 7 * DAY + HOUR), JOB_ORDER_RESUME);
    assert_int_equal(autopilot_mind_job(&window, &job, &logbook, FLIGHT_EPOCH + 7 * DAY + HOUR), JOB_ORDER_NONE);
}

static const Spec *parsed(Arena *a, const char *changes, Problems *problems)
{
    return cluster_parse(a, cluster_grammar(a), definition_with(a, changes), problems);
}

TEST(test_a_pool_is_checked_and_granted_at_its_largest)
{
    Problems problems;
    parsed(a,
           "pools: {auto: {role: worker, memory: 256MiB, autoscale: {max: 2}}, cp: {autoscale: {max: 3}}, work: "
           "{autoscale: {min: 3, max: 2}}}",
           &problems);
    assert_has(errors_of(a, &problems), "pools.auto.memory");
    assert_has(errors_of(a, &problems), "The control plane is not autoscaled.");
    assert_has(errors_of(a, &problems), "Its min of 3 is above its max of 2.");
    const Spec *before = parsed(a, "approval: destructive", &problems);
    Proposal proposal = {&(ShownPlan){0}, before,
                         parsed(a,
                                "{approval: destructive, pools: {auto: {role: worker, autoscale: {max: 2}, patches: "
                                "[{machine: {env: {A: {$secret: key}}}}]}}}",
                                &problems)};
    assert_has(strings_join(a, policy_new_grants(a, proposal), ""), "uses the stored secret key");
    assert_true(policy_needs_second_person(proposal));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nothing_happens_unless_the_definition_asks_or_while_it_is_paused),
        cmocka_unit_test(test_a_node_is_started_then_restarted_then_replaced),
        cmocka_unit_test(test_a_node_that_comes_back_after_a_failed_restart_is_uncordoned),
        cmocka_unit_test(test_repair_spares_what_is_protected_held_or_the_last_copy),
        cmocka_unit_test(test_repair_keeps_the_quorum_and_holds_when_many_are_unwell),
        cmocka_unit_test(test_a_plan_that_holds_more_waits_for_a_person),
        cmocka_unit_test(test_a_pool_grows_past_a_vm_that_came_back_with_its_host),
        cmocka_unit_test(test_many_nodes_on_a_lost_host_are_left_to_a_person_who_is_told_how),
        cmocka_unit_test(test_a_pool_grows_past_a_node_that_a_person_has_stopped),
        cmocka_unit_test(test_a_pool_grows_from_zero_and_shrinks_back_and_neither_is_drift),
        cmocka_unit_test(test_a_pool_grows_as_far_as_the_hosts_have_room),
        cmocka_unit_test(test_a_node_is_added_only_where_the_pod_would_be_let_on),
        cmocka_unit_test(test_a_pod_that_a_new_node_does_not_help_gets_no_other),
        cmocka_unit_test(test_a_node_stays_for_what_cluster_autoscaler_would_keep_it_for),
        cmocka_unit_test(test_a_patch_waits_for_its_age_and_its_window_and_the_old_file_still_applies),
        cmocka_unit_test(test_a_resume_does_not_disown_the_cordon_of_a_failed_restart),
        cmocka_unit_test(test_a_vm_that_does_not_start_is_never_replaced_nor_started_on_a_drained_host),
        cmocka_unit_test(test_a_pod_that_fits_only_the_imagined_node_gets_two),
        cmocka_unit_test(test_a_patch_does_not_finish_a_persons_upgrade),
        cmocka_unit_test(test_a_patch_whose_job_failed_before_any_node_is_tried_again),
        cmocka_unit_test(test_an_update_is_paused_when_its_window_closes),
        cmocka_unit_test(test_a_pool_is_checked_and_granted_at_its_largest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
