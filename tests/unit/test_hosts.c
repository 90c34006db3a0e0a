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
    push(a, big->tolerations, (Toleration){"cp", .operator= "Exists"});
    assert_string_equal(losses_of(&model), "");
    push(a, big->node_selector, (Pair){"name", "work-2"});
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
        cmocka_unit_test(test_a_pod_asks_for_the_most_that_runs_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
