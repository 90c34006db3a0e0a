/* Patches, and what plans make of Talos's disks, versions and extensions. */
#include "model.h"

static const char *problems_text(Arena *a, const Problems *problems)
{
    Buffer text = {.arena = a};
    each(problem, problems->list)
        buffer_printf(&text, "%s %s: %s %s\n", problem->severity == SEVERITY_ERROR ? "error" : "warning", problem->path,
                      problem->message, problem->hint);
    return buffer_text(&text);
}

TEST(test_a_patch_that_undoes_or_cannot_take_effect_names_the_key_to_use)
{
    static const struct {
        const char *patch, *more, *place, *says;
    } cases[] = {
        {"{machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.33.4'}}}", "",
         "error os.patches[0].machine.kubelet.image", "Use kubernetes.version"},
        {"{cluster: {apiServer: {image: 'registry.example.com:5000/api'}}}", "",
         "warning os.patches[0].cluster.apiServer.image", "keeps its registry"},
        {"{machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.34.3-slim'}}}", "", "warning",
         "keeps its registry"},
        {"{machine: {features: {kubePrism: {enabled: false}}}}", "", "error", "addons.cilium.values.k8sServiceHost"},
        {"{machine: {features: {kubePrism: {enabled: false}}}}", "kubernetes: {cni: system}", NULL, NULL},
        {"{machine: {features: {kubePrism: {port: 7000}}}}", "", "error", "k8sServicePort"},
        {"{machine: {features: {kubePrism: {enabled: true, port: 7445}}}}", "", NULL, NULL},
        {"{machine: {features: {$patch: delete}}}", "", "error os.patches[0].machine.features:", "kubePrism"},
        {"{machine: {install: {extraKernelArgs: [quiet]}}}", "", "error", "no effect"},
        {"{machine: {install: {extraKernelArgs: [quiet], grubUseUKICmdline: false}}}", "", "warning",
         "at its next Talos upgrade"},
        {"{machine: {install: {disk: /dev/sda}}}", "", "warning", "no effect"},
        {"{cluster: {network: {podSubnets: [10.9.0.0/16]}}}", "", "error", "use network.podSubnet"},
        {"{cluster: {network: {podSubnets: [10.244.0.0/16, 'fd00::/56']}}}", "", "warning", "knows only the first"},
        {"{cluster: {network: {cni: {name: none}}, proxy: {disabled: true}}}", "", NULL, NULL},
        {"{cluster: {network: {cni: {name: flannel}}}}", "", "error", "use kubernetes.cni"},
        {"{cluster: {allowSchedulingOnControlPlanes: true}}", "", "error", "kubernetes.scheduleOnControlPlane"},
        {"{cluster: {controlPlane: {endpoint: 'https://192.0.2.10:6443'}}}", "", NULL, NULL},
        {"{cluster: {externalCloudProvider: {enabled: false}}}", "addons: {proxmox-ccm: {}}", "error",
         "which proxmox-ccm needs"},
        {"{machine: {kubelet: {extraMounts: {$patch: delete}}}}", "addons: {longhorn: {}}", "error",
         "remove addons.longhorn"},
        {"{machine: {nodeLabels: {rack: b}}}", "defaults: {labels: {rack: a}}", "error", "use `labels`"},
        {"{machine: {network: {interfaces: [{interface: eth0, vip: {ip: 192.0.2.9}}]}}}", "", "error",
         "use network.vip"},
        {"{apiVersion: v1alpha1, kind: HostnameConfig, hostname: x}", "", "error", "`hostname`"},
        {"{kind: UserVolumeConfig, name: x, provisioning: {diskSelector: {match: \"disk.serial == 'sw-media'\"}}}", "",
         "error", "For the data disk media, write \"disk.wwid == 'naa.5000"},
        {"{kind: UserVolumeConfig, name: x, provisioning: {diskSelector: {match: '!system_disk'}}}",
         "defaults: {dataDisks: [{size: 9GiB}, {size: 9GiB}]}", "warning", "any data disk"},
        {"{op: add, path: /machine/env, value: {}}", "", "error os.patches[0]:", "is a JSON patch"},
        {"[{op: add, path: /machine/env, value: {}}]", "", "error os.patches[0]:", "is a JSON patch"},
        {"{cluster: {network: {dnsDomain: home.local}}}", "", "warning", "keep the old domain"},
        {"{cluster: {network: {dnsDomain: cluster.local}}}", "", NULL, NULL},
        {"{machine: {sysctls: {vm.swappiness: '1'}, kubelet: {extraArgs: {max-pods: '200'}}}}", "", NULL, NULL},
    };
    const Grammar *grammar = cluster_grammar(a);
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        cluster_parse(a, grammar,
                      definition_with(a, str_format(a, "{os: {patches: [%s]}, %s}", cases[i].patch, cases[i].more)),
                      &problems);
        const char *text = problems_text(a, &problems);
        if (!cases[i].place) {
            assert_string_equal(text, "");
            continue;
        }
        assert_has(text, cases[i].place);
        assert_has(text, cases[i].says);
        assert_int_equal(problems_block(&problems), str_starts(cases[i].place, "error"));
    }
}

static Model built(Arena *a, const char *definition)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    const Spec *spec;
    Plan plan = model_plan(&model, definition, &spec);
    model_apply(&model, &plan, spec, SIZE_MAX);
    return model;
}

/* Its changes, and then its problems. */
static const char *plan_text(Model *model, const char *definition)
{
    const Spec *spec;
    Plan plan = model_plan(model, definition, &spec);
    return str_format(model->arena, "%s%s", jdump(model->arena, encode(model->arena, &changes_codec, &plan.changes)),
                      problems_text(model->arena, &plan.problems));
}

TEST(test_a_kubelet_that_is_behind_its_record_is_upgraded)
{
    const char *definition = definition_with(a, "{}");
    Model model = built(a, definition);
    assert_string_equal(plan_text(&model, definition), "[]");
    model.machines.items[0].kube->kubelet_version = "v1.33.4";
    assert_has(plan_text(&model, definition), "{\"path\":\"kubernetes.version\",\"from\":\"1.33.4\",\"to\":\"1.34.3\"");
}

static void roll_back_last_node(Arena *a, Inputs *inputs, World *world)
{
    (void)world;
    const char *uuid = inputs->ledger->nodes.items[inputs->ledger->nodes.count - 1].uuid;
    inputs->operation = OPERATION_ROLLBACK;
    push(a, inputs->chosen, uuid);
    put_keyed(a, ((Ledger *)inputs->ledger)->state.last_upgrades,
              {uuid, "1.12.6", "1.12.6", "siderolabs/qemu-guest-agent"});
}

TEST(test_a_rollback_names_the_extensions_that_an_addon_loses)
{
    const char *definition = definition_with(a, "{addons: {longhorn: {}}}");
    Model model = built(a, definition);
    model.amend = roll_back_last_node;
    assert_has(plan_text(&model, definition),
               "Rolling work-2 back takes away siderolabs/iscsi-tools, which longhorn needs.");
}

static void restore_in_silence(Arena *a, Inputs *inputs, World *world)
{
    (void)a;
    inputs->operation = OPERATION_RESTORE;
    static const Snapshot snapshot = {.id = 1, .created = "today", .kubernetes_version = "1.34.3"};
    inputs->snapshot = &snapshot;
    each(facts, world->nodes)
        facts->answers = facts->vm.running = false;
}

TEST(test_a_restore_asks_for_consent_where_it_cannot_list_what_pods_stored)
{
    for (int takes_pods = 0; takes_pods <= 1; takes_pods++) {
        const char *definition = definition_with(a, takes_pods ? "{kubernetes: {scheduleOnControlPlane: true}}" : "{}");
        Model model = built(a, definition);
        model.amend = restore_in_silence;
        assert_int_equal(str_has(plan_text(&model, definition), "all volumes on its system disk"), takes_pods);
    }
}

static void add_volumes(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    Strings last = str_split(a, "home-work-2", " ");
    ReplicatedVolume free = {"default/free", "longhorn", .holders = last, .placed = last, .wanted = 1}, tagged = free;
    tagged.name = "default/tagged";
    tagged.confined = true;
    tagged.fitting = last;
    push(a, world->addons.replicated, free);
    push(a, world->addons.replicated, tagged);
    push(a, world->addons.snapshots, (ReplicatedVolume){"snapshot lone", .placed = last});
    push(a, world->addons.snapshots,
         (ReplicatedVolume){"snapshot shared", .placed = str_split(a, "home-work-1 home-work-2", " ")});
    world->addons.replicas_seen = true;
}

TEST(test_what_cannot_be_copied_off_a_leaving_node_is_named)
{
    Model model = built(a, definition_with(a, "{addons: {longhorn: {}}}"));
    model.amend = add_volumes;
    const char *text = plan_text(&model, definition_with(a, "{addons: {longhorn: {}}, pools: {work: {count: 1}}}"));
    assert_has(text, "\"volume.lost\",\"from\":\"default/tagged\"");
    assert_has(text, "\"volume.lost\",\"from\":\"snapshot lone\"");
    assert_false(str_has(text, "default/free") || str_has(text, "snapshot shared"));
}

TEST(test_a_form_that_talosctl_does_not_know_is_not_rendered)
{
    AUTO_ERROR error = {0};
    Model model = built(a, definition_with(a, "{}"));
    jset_str(model.ledger->state.flavor, "form", "v1.13");
    Guest guest = {&(ClusterEnv){.tools = &(Tools){.talosctl_minor = 12}, .spec = model.spec}, model.ledger,
                   model.ledger->nodes.items, model.spec->nodes.items, NULL};
    assert_null(driver_find("talos")->render(a, guest, &error));
    assert_has(error.message, "the form of Talos 1.13, and talosctl 1.12 does not know that");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_patch_that_undoes_or_cannot_take_effect_names_the_key_to_use),
        cmocka_unit_test(test_a_kubelet_that_is_behind_its_record_is_upgraded),
        cmocka_unit_test(test_a_rollback_names_the_extensions_that_an_addon_loses),
        cmocka_unit_test(test_a_restore_asks_for_consent_where_it_cannot_list_what_pods_stored),
        cmocka_unit_test(test_what_cannot_be_copied_off_a_leaving_node_is_named),
        cmocka_unit_test(test_a_form_that_talosctl_does_not_know_is_not_rendered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
