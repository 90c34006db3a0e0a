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
        cmocka_unit_test(test_a_pod_asks_for_the_most_that_runs_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
