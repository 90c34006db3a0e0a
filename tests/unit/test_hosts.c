/* What a cluster loses with a host. */
#include "model.h"

#define WORKERS "work-1: {host: pve1}, work-2: {host: pve2}"

/* What the next look finds, and what Slipway makes of it. */
static struct {
    Tenants tenants;
    ReplicatedVolumes volumes;
    const char *unwell;
    HostLosses losses;
} scene;

static void look(Arena *a, Inputs *inputs, World *world)
{
    each(record, inputs->ledger->nodes) {
        NodeFacts *facts = by_key(world->nodes, record->uuid);
        KubeNode *node = NEW(a, KubeNode);
        *node = *facts->kube;
        node->name = record->hostname;
        pairs_set(a, &node->allocatable, "cpu", "1950m");
        pairs_set(a, &node->allocatable, "memory", "4Gi");
        pairs_set(a, &node->allocatable, "pods", "110");
        pairs_set(a, &node->labels, "name", record->name);
        node->taints = (Taints){0};
        if (record->controlplane)
            push(a, node->taints, (Taint){.key = "cp", .effect = "NoSchedule"});
        facts->kube = node;
        facts->etcd_healthy = facts->etcd_healthy && !str_eq(record->name, scene.unwell);
    }
    world->tenants = scene.tenants;
    world->addons.replicated = scene.volumes;
    world->tenants_seen = world->addons.replicas_seen = true;
    scene.losses = judge_host_losses(a, inputs, world);
}

static Model watched(Arena *a)
{
    Model model = model_built(a, "nodes: {cp-1: {host: pve1}, cp-2: {host: pve2}, cp-3: {host: pve3}, " WORKERS "}");
    memset(&scene, 0, sizeof scene);
    model.amend = look;
    return model;
}

static const char *warnings_of(Model *model, const char *changes)
{
    Arena *a = model->arena;
    const Spec *spec;
    Plan plan = model_plan(model, definition_with(a, changes), &spec);
    Strings lines = {0};
    each(problem, plan.problems.list)
        if (str_starts(problem->message, "Afterwards"))
            push(a, lines, problem->message);
    return strings_join(a, lines, "\n");
}

static const char *losses_of(Model *model)
{
    Strings lines = {0};
    warnings_of(model, "{}");
    assert_int_equal(scene.losses.count, 3);
    each(loss, scene.losses)
        if (!loss->survives)
            push(model->arena, lines,
                 str_format(model->arena, "%s: %s", loss->host, strings_join(model->arena, loss->reasons, " ")));
    return strings_join(model->arena, lines, "\n");
}

TEST(test_etcd_needs_a_healthy_majority_elsewhere)
{
    Model model = watched(a);
    assert_string_equal(losses_of(&model), "");
    scene.unwell = "cp-3";
    assert_string_equal(losses_of(&model), "pve1: etcd loses its quorum: 1 of its 3 members would be left.\n"
                                           "pve2: etcd loses its quorum: 1 of its 3 members would be left.");
    assert_string_equal(warnings_of(&model, "{}"), "");
}

TEST(test_a_volume_needs_a_copy_on_another_host)
{
    Model model = watched(a);
    push(a, scene.volumes, (ReplicatedVolume){"db/two", .holders = str_split(a, "home-work-1 home-work-2", " ")});
    push(a, scene.volumes, (ReplicatedVolume){"db/one", .holders = str_split(a, "home-work-2", " ")});
    assert_string_equal(losses_of(&model), "pve2: These volumes have no copy on another host: db/one.");
    assert_string_equal(warnings_of(&model, "nodes: {work-2: {host: pve1}}"),
                        "Afterwards every copy of these volumes is on pve1: db/two.");
}

TEST(test_pods_need_room_on_a_node_that_takes_them)
{
    Model model = watched(a);
    push(a, scene.tenants, (Tenant){"a/agent", "home-work-1", {0, 3 * GIB, 1}, .movable = false});
    push(a, scene.tenants, (Tenant){"a/web", "home-work-2", {500, GIB, 1}, .movable = true});
    assert_string_equal(losses_of(&model), "");
    push(a, scene.tenants, (Tenant){"a/big", "home-work-2", {100, 2 * GIB, 1}, .movable = true});
    assert_string_equal(losses_of(&model), "pve2: These pods fit on no node that is left: a/big.");
    Tenant *big = &scene.tenants.items[2];
    push(a, big->rules.tolerations, (Toleration){"cp", .operator= "Exists"});
    assert_string_equal(losses_of(&model), "");
    push(a, big->rules.node_selector, (Pair){"name", "work-2"});
    assert_has(losses_of(&model), "a/big");
}

TEST(test_a_plan_warns_only_when_it_puts_the_quorum_on_one_host)
{
    Model model = watched(a), fresh = model_new(a, cluster_grammar(a), 1);
    assert_has(warnings_of(&model, "nodes: {cp-3: {host: pve1}}"), "does not survive the loss of pve1. etcd loses");
    assert_has(warnings_of(&model, "pools: {cp: {count: 1}}"), "The only control-plane node is there.");
    assert_has(model_change(&model, "nodes: {cp-3: {host: pve1}}"), "host pve3 → pve1");
    assert_string_equal(warnings_of(&model, "{nodes: {cp-3: {host: pve1}}, pools: {work: {count: 3}}}"), "");
    assert_string_equal(warnings_of(&fresh, "{}"), "");
    assert_string_equal(warnings_of(&fresh, "pools: {cp: {count: 1}}"), "");
    assert_has(warnings_of(&fresh, "defaults: {hosts: [pve1, pve2]}"), "1 of its 3 members");
}

static void lose_pve2(Arena *a, Inputs *inputs, World *world)
{
    each(facts, world->nodes)
        if (str_eq(facts->vm.host, "pve2"))
            *facts = (NodeFacts){facts->uuid,
                                 {FACT_ABSENT, "It was lost.", .vmid_taken = true, .lost_host = "pve2"},
                                 .in_etcd = facts->in_etcd};
    world->site.hosts.items[1].trouble = "it is offline";
    push(a, world->abandoned_addresses, inputs->ledger->nodes.items[4].address + 1);
}

static const NodeRecord *successor_of(const Plan *plan, const NodeRecord *record)
{
    each(other, plan->ledger->nodes)
        if (str_eq(other->name, record->name) && !str_eq(other->uuid, record->uuid))
            return other;
    fail_msg("%s has no successor", record->name);
    return record;
}

TEST(test_a_lost_node_leaves_its_identity_to_its_old_vm)
{
    Model model = watched(a);
    model.amend = lose_pve2;
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    assert_false(problems_block(&plan.problems));
    each(step, plan.steps)
        assert_true(step->kind != STEP_MACHINE_DELETE && !str_eq(step->args.host, "pve2"));
    assert_null(ledger_find(plan.ledger, "cp-1")->lost_host);
    Strings victims = str_split(a, "cp-2 work-2", " ");
    each(name, victims) {
        const NodeRecord *old = ledger_find(plan.ledger, *name), *next = successor_of(&plan, old);
        assert_string_equal(old->lost_host, "pve2");
        assert_null(next->lost_host);
        assert_true(next->vmid != old->vmid && !str_eq(next->macs.items[0], old->macs.items[0]));
        assert_true(next->address > model.ledger->nodes.items[4].address + 1);
    }
}

TEST(test_a_pinned_address_stays_with_a_warning)
{
    Model model = watched(a);
    model.amend = lose_pve2;
    const Spec *spec;
    const char *address = address_format(a, ledger_find(model.ledger, "work-2")->address);
    Plan plan = model_plan(&model, definition_with(a, str_format(a, "nodes: {work-2: {address: %s}}", address)), &spec);
    assert_false(problems_block(&plan.problems));
    assert_string_equal(address_format(a, successor_of(&plan, ledger_find(plan.ledger, "work-2"))->address), address);
    size_t warnings = 0;
    each(problem, plan.problems.list)
        warnings += str_has(problem->message, "as its old VM does");
    assert_int_equal(warnings, 1);
}

TEST(test_a_lost_node_stays_while_it_is_protected_or_if_its_host_returns_in_time)
{
    Model model = watched(a);
    model.amend = lose_pve2;
    assert_has(model_change(&model, "nodes: {work-2: {protect: true}}"), "work-2 is protected. It was lost.");
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    model_apply(&model, &plan, spec, 0);
    assert_string_equal(ledger_find(model.ledger, "cp-2")->lost_host, "pve2");
    model.amend = NULL;
    plan = model_plan(&model, definition_with(a, "{}"), &spec);
    assert_int_equal(plan.changes.count, 0);
    assert_int_equal(plan.ledger->nodes.count, 5);
    assert_null(ledger_find(plan.ledger, "cp-2")->lost_host);
}

static void bring_back(Arena *a, Inputs *inputs, World *world)
{
    for (int vmid = 900; vmid <= 901; vmid++) {
        ReturnedVm returned = {inputs->ledger->nodes.items[0], {FACT_PRESENT, .vmid = vmid}};
        returned.record.uuid = str_format(a, "old-%d", vmid);
        returned.record.vmid = vmid;
        returned.record.lost_host = "pve2";
        pairs_set(a, &returned.vm.config, "protection", vmid == 901 ? "1" : NULL);
        push(a, world->returned, returned);
    }
}

TEST(test_a_returned_vm_is_deleted_only_with_consent_and_unless_protected)
{
    Model model = model_built(a, "{}");
    model.amend = bring_back;
    const Spec *spec;
    Plan plan = model_plan(&model, definition_with(a, "{}"), &spec);
    assert_int_equal(plan.changes.count, 1);
    assert_true(change_is_destructive(&plan.changes.items[0]));
    assert_int_equal(plan.steps.count, 1);
    assert_string_equal(plan.steps.items[0].args.uuid, "old-900");
    assert_has(plan.problems.list.items[plan.problems.list.count - 1].message, "VM 901, the former cp-1");
}

static const char *lines_of(Arena *a, Plan plan)
{
    return problems_block(&plan.problems) ? errors_of(a, &plan.problems)
                                          : strings_join(a, changes_as_lines(a, plan.changes), "; ");
}

#define SPREAD "cp-1: {host: pve1}, cp-2: {host: pve2}, cp-3: {host: pve3}"

TEST(test_a_drain_moves_what_can_move_and_shuts_the_rest_down_until_the_restore)
{
    static const char keys[] = "nodes: {" SPREAD ", work-1: {host: pve1, devices: [{usb: zigbee}]}}";
    Model model = model_built(a, keys);
    assert_string_equal(lines_of(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve1")),
                        "hosts.pve1 update: drained false → true; home/cp-1 move: host pve1 → pve2; home/work-1 "
                        "update: power running → stopped");
    assert_string_equal(model_change(&model, keys), "");
    assert_has(model_change(&model,
                            "nodes: {" SPREAD
                            ", work-1: {host: pve1, devices: [{usb: zigbee}], patches: [{machine: {env: {A: b}}}]}}"),
               "work-1 cannot take these changes while it is shut down for the drain of pve1");
    assert_has(model_change(&model, "pools: {more: {role: worker, host: pve1}}"), "On pve1: it is drained.");
    assert_has(lines_of(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve2")), "home/cp-1 move: host pve2 → pve3");
    assert_false(str_has(lines_of(a, model_plan_host(&model, OPERATION_HOST_RESTORE, "pve2")), "cp-1"));
    assert_has(lines_of(a, model_plan_host(&model, OPERATION_HOST_RESTORE, "pve1")),
               "home/cp-1 move: host pve3 → pve1; home/work-1 update: power stopped → running");
    assert_string_equal(model_change(&model, keys), "");
    assert_string_equal(lines_of(a, model_plan_host(&model, OPERATION_HOST_RESTORE, "pve1")), "");
}

static void add_others(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    push(a, world->site.guests, (ListedGuest){900, "lxc", "pve1", .name = "slipway"});
    push(a, world->site.guests, (ListedGuest){901, "qemu", "pve1", .name = "nas"});
    world->site.own_vmid = 900;
}

static const char *all_problems(Arena *a, Plan plan)
{
    Strings lines = {0};
    each(problem, plan.problems.list)
        push(a, lines, problem->message);
    return strings_join(a, lines, "\n");
}

TEST(test_a_drain_names_the_other_guests_and_never_costs_the_quorum)
{
    Model model = model_built(a, "pools: {cp: {hosts: [pve1]}}");
    model.amend = add_others;
    const char *said = all_problems(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve1"));
    assert_has(said, "In home: etcd would lose its quorum: 0 of its 3 members would be left.");
    assert_has(said, "Slipway itself runs on pve1, as container 900 (slipway).");
    assert_has(said, "These guests are no nodes, and stay on pve1: VM 901 (nas).");
    assert_has(all_problems(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve9")), "has no host named pve9");

    Model five = model_built(
        a, "{pools: {cp: {count: 5, hosts: [pve2, pve3]}}, nodes: {cp-1: {hosts: [pve1]}, cp-2: {hosts: [pve1]}}}");
    assert_has(all_problems(a, model_plan_host(&five, OPERATION_HOST_DRAIN, "pve1")),
               "2 etcd members would have to be shut down.");
}

TEST(test_what_keeps_a_vm_from_migrating)
{
    Model model = model_built(a, "{}");
    Inputs inputs = {0};
    World world;
    model_observe(&model, model.spec, &inputs, &world);
    static const char *const cases[][3] = {
        {"ide2", "local-lvm:iso/a.iso,media=cdrom", "the local ISO"},
        {"scsi5", "local-lvm:vm-9999-pvc-1,size=1G", "of another owner"},
        {"scsi5", "local-lvm:base-9000-disk-0/vm-100-disk-0,size=1G", "a linked clone"},
        {"scsi5", "/dev/sdb,size=1G", "its host's disk"},
        {"hostpci0", "0000:01:00.0", "its host's device"},
        {"scsi5", "ceph:vm-9999-pvc-1,size=1G", "(null)"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Vm vm = world.nodes.items[0].vm;
        pairs_set(a, &vm.current, cases[i][0], cases[i][1]);
        assert_has(str_or(migration_obstacle(a, &world.site, &vm), "(null)"), cases[i][2]);
    }
}

TEST(test_a_rebalance_spreads_members_and_copies_but_leaves_a_pinned_node)
{
    static const char keys[] = "nodes: {cp-1: {host: pve1}}";
    Model model = model_built(a, keys);
    const Spec *spec;
    memset(&scene, 0, sizeof scene);
    model.amend = look;
    each(machine, model.machines)
        machine->vm.host = "pve1";
    push(a, scene.volumes, (ReplicatedVolume){"db/two", .holders = str_split(a, "home-work-1 home-work-2", " ")});
    push(a, scene.volumes, (ReplicatedVolume){"db/one", .holders = str_split(a, "home-work-2", " ")});
    Plan plan =
        model_plan_request(&model, definition_with(a, keys), (PlanRequest){.operation = OPERATION_REBALANCE}, &spec);
    assert_has(lines_of(a, plan),
               "cp-2 move: host pve1 → pve2; cp-3 move: host pve1 → pve3; work-1 move: host pve1 → pve2");
    assert_has(all_problems(a, plan), "These volumes have no copy on another host: db/one.");
    model_apply(&model, &plan, spec, SIZE_MAX);
    assert_string_equal(lines_of(a, model_plan_request(&model, definition_with(a, keys),
                                                       (PlanRequest){.operation = OPERATION_REBALANCE}, &spec)),
                        "");
}

static void lose_sight_of_the_first_node(Arena *a, Inputs *inputs, World *world)
{
    NodeFacts *facts = world->nodes.items;
    *facts = (NodeFacts){facts->uuid, {FACT_UNKNOWN, "pve1 is offline", .host = "pve1"}, .kube = facts->kube};
    push(a, inputs->chosen, facts->uuid);
}

TEST(test_a_node_on_a_dead_host_leads_to_the_runbook_and_not_to_a_plan_that_repairs_nothing)
{
    static const Operation operations[] = {OPERATION_RESTART, OPERATION_NODE_START, OPERATION_ROTATE};
    Model model = model_built(a, "{}");
    model.amend = lose_sight_of_the_first_node;
    for (size_t i = 0; i < COUNT(operations); i++) {
        const Spec *spec;
        Plan plan =
            model_plan_request(&model, definition_with(a, "{}"), (PlanRequest){.operation = operations[i]}, &spec);
        assert_true(problems_block(&plan.problems));
        assert_has(all_problems(a, plan), "cp-1 cannot be seen: pve1 is offline.");
        assert_has(plan.problems.list.items[0].hint, runbook_host_died.title);
        assert_false(str_has(all_problems(a, plan), "is not a working node"));
    }
}

static void grant_console(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    pairs_set(a, &world->site.permissions.items[0].privileges, "Sys.Console", "1");
}

TEST(test_ha_needs_its_privilege_and_keeps_the_control_plane_apart)
{
    static const char keys[] = "defaults: {ha: true}";
    Model model = model_built(a, "{}");
    const Spec *spec;
    assert_has(model_change(&model, keys), "Sys.Console");
    model.amend = grant_console;
    assert_has(all_problems(a, model_plan(&model, definition_with(a, keys), &spec)),
               "their disks are on the local storage local-lvm");
    assert_has(model_change(&model, keys), "ha.rule update: apart none → cp-1, cp-2, cp-3");
    const char *other = model_machine(&model, "cp-2")->vm.host;
    assert_has(model_change(&model, str_format(a, "{%s, nodes: {cp-1: {host: %s}}}", keys, other)),
               "the HA rule slipway-home-controlplane keeps it away");
    assert_has(model_change(&model, "{}"),
               "work-2 update: ha true → false; ha.rule update: apart cp-1, cp-2, cp-3 → none");
    model_machine(&model, "work-1")->vm.ha_state = "started";
    assert_string_equal(model_change(&model, "{}"), "");
}

static const char *ha_steps_of(Arena *a, Plan plan)
{
    Strings titles = {0};
    each(step, plan.steps)
        if (step->kind == STEP_MACHINE_HA)
            push(a, titles, step->title);
    return strings_join(a, titles, "; ");
}

static void lose_pve2_with_console(Arena *a, Inputs *inputs, World *world)
{
    grant_console(a, inputs, world);
    lose_pve2(a, inputs, world);
}

TEST(test_ha_is_kept_from_a_lost_vm_and_from_one_that_rests)
{
    static const char keys[] = "nodes: {" SPREAD ", work-1: {host: pve1, ha: true}, work-2: {host: pve2, ha: true}}";
    Model model = model_built(a, "nodes: {" SPREAD ", " WORKERS "}");
    const Spec *spec;
    model.amend = grant_console;
    model_change(&model, keys);
    model.amend = lose_pve2_with_console;
    assert_has(ha_steps_of(a, model_plan(&model, definition_with(a, "{}"), &spec)), "Take its old VM out of HA");
    model.amend = grant_console;
    const char *id = ha_resource_id(a, model_machine(&model, "work-1")->vm.vmid);
    push(a, model.ha_rules, (HaRule){"prefer", id, .hosts = "pve1:2,pve2:1,pve3"});
    Plan plan = model_plan_host(&model, OPERATION_HOST_DRAIN, "pve1");
    assert_has(lines_of(a, plan), "home/work-1 update: power running → stopped");
    assert_string_equal(ha_steps_of(a, plan), "Keep HA from moving it");
}

TEST(test_a_drain_counts_a_member_that_is_down)
{
    Model model = watched(a);
    scene.unwell = "cp-2";
    const char *said = all_problems(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve1"));
    assert_has(said, "The etcd member on cp-2 is down already.");
    assert_has(all_problems(a, model_plan_host(&model, OPERATION_HOST_RESTORE, "pve3")), "pve3 is not drained.");
}

TEST(test_a_drain_never_takes_a_volumes_only_replica_down)
{
    Model model = model_built(a, "nodes: {" SPREAD ", work-1: {host: pve1, devices: [{usb: zigbee}]}}");
    memset(&scene, 0, sizeof scene);
    model.amend = look;
    push(a, scene.volumes, (ReplicatedVolume){"db/one", .holders = str_split(a, "home-work-1", " ")});
    assert_has(lines_of(a, model_plan_host(&model, OPERATION_HOST_DRAIN, "pve1")),
               "Every replica of the volume db/one is on a node that must be shut down.");
}

TEST(test_a_pod_asks_for_the_most_that_runs_at_once)
{
    AUTO_ERROR error = {0};
    KubePod pod = {0};
    const json_t *json =
        yaml_load(a,
                  "{metadata: {name: a, namespace: b, uid: c}, spec: {overhead: {cpu: 10m}, "
                  "initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 1Mi}}},"
                  " {resources: {requests: {cpu: '2', memory: 1k}}}], "
                  "containers: [{resources: {requests: {cpu: '0.5', memory: '1e9'}}}, {}]}}",
                  &error);
    assert_true(decode(a, &kube_pod_codec, json, &pod, "The pod", &error));
    assert_int_equal(pod_requests(&pod).millicores, 2110);
    assert_int_equal(pod_requests(&pod).memory, 1000000000 + MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_etcd_needs_a_healthy_majority_elsewhere),
        cmocka_unit_test(test_a_volume_needs_a_copy_on_another_host),
        cmocka_unit_test(test_pods_need_room_on_a_node_that_takes_them),
        cmocka_unit_test(test_a_plan_warns_only_when_it_puts_the_quorum_on_one_host),
        cmocka_unit_test(test_a_lost_node_leaves_its_identity_to_its_old_vm),
        cmocka_unit_test(test_a_pinned_address_stays_with_a_warning),
        cmocka_unit_test(test_a_lost_node_stays_while_it_is_protected_or_if_its_host_returns_in_time),
        cmocka_unit_test(test_a_returned_vm_is_deleted_only_with_consent_and_unless_protected),
        cmocka_unit_test(test_a_drain_moves_what_can_move_and_shuts_the_rest_down_until_the_restore),
        cmocka_unit_test(test_a_drain_names_the_other_guests_and_never_costs_the_quorum),
        cmocka_unit_test(test_what_keeps_a_vm_from_migrating),
        cmocka_unit_test(test_a_rebalance_spreads_members_and_copies_but_leaves_a_pinned_node),
        cmocka_unit_test(test_a_node_on_a_dead_host_leads_to_the_runbook_and_not_to_a_plan_that_repairs_nothing),
        cmocka_unit_test(test_ha_needs_its_privilege_and_keeps_the_control_plane_apart),
        cmocka_unit_test(test_ha_is_kept_from_a_lost_vm_and_from_one_that_rests),
        cmocka_unit_test(test_a_drain_counts_a_member_that_is_down),
        cmocka_unit_test(test_a_drain_never_takes_a_volumes_only_replica_down),
        cmocka_unit_test(test_a_pod_asks_for_the_most_that_runs_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
