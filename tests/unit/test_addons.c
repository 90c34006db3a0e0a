#include "../../server/addons/internal.h"
#include "support.h"

static const Spec *parse(Arena *a, const char *changes, const char **complaints)
{
    Problems problems;
    const Spec *spec = cluster_parse(a, cluster_grammar(a), definition_with(a, changes), &problems);
    *complaints = problems_block(&problems) ? jdump(a, problems_to_json(a, &problems)) : "";
    return spec;
}

TEST(test_storage_takes_free_disks_with_replicas_that_fit_and_one_default)
{
    const char *complaints;
    const Spec *spec = parse(a,
                             "{pools: {work: {count: 5, dataDisks: [{size: 1G, mount: true}, {size: 2G}]}}, nodes: "
                             "{work-1: {dataDisks: []}},"
                             " addons: {longhorn: {}, piraeus: {}, proxmox-csi: {}}}",
                             &complaints);
    assert_string_equal(complaints, "");
    Addons addons = addons_wanted(a, NULL, spec);
    assert_string_equal(jdump_canonical(a, addons_find(addons, "longhorn")->options),
                        "{\"default\":true,\"disk\":\"data2\",\"replicas\":3}");
    assert_string_equal(jdump_canonical(a, addons_find(addons, "piraeus")->options),
                        "{\"default\":false,\"disk\":\"system\",\"replicas\":3}");
    assert_string_equal(addons_find(addons, "proxmox-ccm")->required_by, "proxmox-csi");
    assert_true(spec_node(spec, "work-2")->data_disks.items[1].mount);
    assert_has(jdump(a, spec_node(spec, "work-2")->needs), "/var/mnt/data2");
    assert_false(str_has(jdump(a, spec_node(spec, "work-1")->needs), "/var/mnt"));
    /* The normalised form is a definition, so it must not hold what add-ons brought. */
    assert_false(str_has(jdump(a, spec->json), "create-default-disk"));
}

TEST(test_mistakes_in_addons_are_named)
{
    static const char *const cases[][2] = {
        {"addons: {longhorm: {}}", "Did you mean longhorn?"},
        {"addons: {longhorn: {replicas: 9}}", "9 replicas need 9 nodes"},
        {"addons: {longhorn: {disk: fast}}", "has a data disk named fast"},
        {"addons: {longhorn: {default: true}, piraeus: {default: true}}", "longhorn is the default storage already"},
        {"{defaults: {dataDisks: [{size: 1G}]}, addons: {longhorn: {disk: data1}, piraeus: {disk: data1}}}",
         "Another add-on takes"},
        {"{os: {version: 1.10.7}, kubernetes: {version: 1.33.4}, defaults: {dataDisks: [{size: 1G}]}, addons: "
         "{piraeus: {}}}",
         "needs Talos 1.11.0"},
        {"addons: {argocd: {sshKey: key}}", "sshKey means nothing without repository"},
        {"addons: {argocd: {repository: \"https://me:pw@example.com/a.git\"}}", "without a password in it"},
        {"addons: {argocd: {values: {a: {$secret: [1]}}}}", "not followed by the name"},
        {"charts: {longhorn: {repository: \"oci://example.com\", version: 1.0.0}}", "that of another add-on"},
        {"manifests: {a: {objects: [{kind: Pod}]}}", "not a Kubernetes object"},
        {"manifests: {a: {url: \"https://example.com\", after: [b]}, b: {url: \"https://example.com\", after: [a]}}",
         "is installed after this"},
        {"{nodes: {work-1: {vmName: k8s-worker}}, addons: {proxmox-csi: {}}}", "would not find k8s-worker"},
        {"firewall: {open: [{ports: 70000}]}", "from 1 to 65535"},
        {"firewall: {open: [{ports: 90-80}]}", "from 1 to 65535"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *complaints;
        parse(a, cases[i][0], &complaints);
        assert_has(complaints, cases[i][1]);
    }
}

/* "SEVERITY PATH HINT" of each problem. */
static const char *verdict(Arena *a, const char *changes)
{
    Problems problems;
    cluster_parse(a, cluster_grammar(a), definition_with(a, changes), &problems);
    Strings lines = {0};
    each_json(problem, problems_to_json(a, &problems))
        push(a, lines,
             str_format(a, "%s %s %s", jstr(problem, "severity"), jstr(problem, "path"), jstr(problem, "hint")));
    return lines.count ? strings_join(a, lines, "\n") : "none";
}

TEST(test_values_that_undo_what_slipway_sets_are_followed_or_refused)
{
    static const char disk[] = "defaults: {dataDisks: [{size: 9G}]}",
                      prism[] = "os: {patches: [{machine: {features: {kubePrism: {port: 7446}}}}]}";
    static const char *const cases[][4] = {
        {"cilium", "{kubeProxyReplacement: false}", "error addons.cilium.values.kubeProxyReplacement"},
        {"cilium", "{kubeProxyReplacement: \"true\", debug: {enabled: true}}", "none"},
        {"cilium", "{k8sServiceHost: \"\"}", "error addons.cilium.values.k8sServiceHost"},
        {"cilium", "{k8sServicePort: 7446}", "error addons.cilium.values.k8sServicePort"},
        {"cilium", "{k8sServicePort: 7446}", "warning addons.cilium.values.k8sServicePort", prism},
        {"cilium", "{k8sServiceHost: api.example.com, k8sServicePort: 6443}",
         "warning addons.cilium.values.k8sServicePort"},
        {"cilium", "{securityContext: {capabilities: {ciliumAgent: [SYS_MODULE]}}}",
         "error addons.cilium.values.securityContext"},
        {"cilium", "{operator: {enabled: false}}", "error addons.cilium.values.operator.enabled"},
        {"cilium", "{ipam: null}", "warning addons.cilium.values.ipam.mode"},
        {"longhorn", "{defaultSettings: {defaultDataPath: /data}}", "defaultDataPath Use addons.longhorn.disk.", disk},
        {"longhorn", "{persistence: {defaultClassReplicaCount: 9}}", "Use addons.longhorn.replicas."},
        {"longhorn", "{namespaceOverride: storage}", "error addons.longhorn.values.namespaceOverride"},
        {"argocd", "{crds: {keep: false}}", "error addons.argocd.values.crds.keep"},
        {"metrics-server", "{args: [--v=2]}", "warning addons.metrics-server.values.args"},
        {"metrics-server", "{args: [--v=2, --kubelet-insecure-tls]}", "none"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_has(verdict(a, str_format(a, "{addons: {%s: {values: %s}}, %s}", cases[i][0], cases[i][1],
                                         str_or(cases[i][3], ""))),
                   cases[i][2]);
    assert_false(str_has(verdict(a, "os: {flavor: tallos}"), "addons."));
}

static const char *chart_versions(Arena *a, Addons addons)
{
    Strings versions = {0};
    each(addon, addons)
        push(a, versions, addon->release.version);
    return strings_join(a, versions, " ");
}

TEST(test_charts_are_pinned_by_kubernetes_version_and_never_go_back_unasked)
{
    static const char *const cases[][4] = {
        {"1.12.6", "1.33.4", "1.19.6 1.11.2 1.20.3 10.1.1", "/v1.4.1/"},
        {"1.12.6", "1.34.3", "1.19.6 1.11.3 1.20.3 10.1.1", "/v1.4.1/"},
        {"1.13.0", "1.36.0", "1.20.0 1.12.1 1.21.1 10.9.5", "/v1.6.1/"},
    };
    const char *complaints;
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *changes =
            str_format(a,
                       "{os: {version: %s}, kubernetes: {version: %s}, addons: {cilium: {gatewayApi: true}, "
                       "longhorn: {}, cert-manager: {}, argocd: {}}}",
                       cases[i][0], cases[i][1]);
        assert_string_equal(verdict(a, changes), "none");
        Addons addons = addons_wanted(a, NULL, parse(a, changes, &complaints));
        assert_string_equal(chart_versions(a, addons), cases[i][2]);
        assert_has(jdump(a, jget(addons.items[0].entry, "before")), cases[i][3]);
    }
    assert_string_equal(verdict(a, "{os: {version: 1.13.0}, kubernetes: {version: 1.36.0}, addons: {piraeus: {}, "
                                   "proxmox-csi: {}, metrics-server: {}}}"),
                        "none");

    Ledger *ledger = ledger_new(a, "home", "lab");
    put_keyed(a, ledger->state.addons.installed, {"cilium", .version = "1.19.7"});
    put_keyed(a, ledger->state.addons.installed, {"longhorn", .version = "1.11.3"});
    const Spec *spec =
        parse(a, "{kubernetes: {version: 1.33.4}, addons: {cilium: {version: 1.19.6}, longhorn: {}}}", &complaints);
    assert_string_equal(jstr(spec->json, "addons.longhorn.version"), "1.11.2");
    assert_string_equal(chart_versions(a, addons_wanted_on(a, NULL, spec, ledger)), "1.19.6 1.11.3");
}

TEST(test_the_route_to_a_new_kubernetes_takes_the_charts_along)
{
    Stage charts[] = {{STAGE_ADDON, "cilium", "1.18.12", "1.20.0"},
                      {STAGE_ADDON, "longhorn", "1.10.1", "1.12.1"},
                      {STAGE_ADDON, "cert-manager", "1.20.3", "1.21.1"},
                      {STAGE_ADDON, "argocd", "10.1.1", "10.9.5"}};
    Problems problems = {.arena = a};
    Stages stages = route_find(a,
                               (Journey){flavor_find("talos"),
                                         {STAGE_OS, "Talos", "1.12.6", "1.13.0"},
                                         {STAGE_KUBERNETES, "Kubernetes", "1.33.4", "1.36.0"},
                                         {charts, COUNT(charts), COUNT(charts)},
                                         .kubernetes_releases = str_split(a, "1.34.3 1.35.2", " ")},
                               &problems);
    Strings stops = {0};
    each(stage, stages)
        push(a, stops, str_format(a, "%s %s", stage->name, stage->to));
    assert_int_equal(problems.list.count, 0);
    assert_string_equal(
        strings_join(a, stops, ", "),
        "Talos 1.13.0, cilium 1.19.6, Kubernetes 1.34.3, Kubernetes 1.35.2, cilium 1.20.0, longhorn 1.11.2, "
        "longhorn 1.12.1, cert-manager 1.21.1, argocd 10.9.5, Kubernetes 1.36.0");
}

TEST(test_a_chart_in_the_catalog_needs_no_values)
{
    json_t *entry = jfind(catalog_entries(), "name", "metrics-server"), *usual = json_incref(jget(entry, "values"));
    assert_int_equal(json_object_del(entry, "values"), 0);
    const char *complaints;
    Addons plain = addons_wanted(a, NULL, parse(a, "{addons: {metrics-server: {}}}", &complaints)),
           tuned = addons_wanted(a, NULL, parse(a, "{addons: {metrics-server: {values: {replicas: 2}}}}", &complaints));
    json_object_set_new(entry, "values", usual);
    assert_true(json_is_object(addons_find(plain, "metrics-server")->release.values));
    assert_int_equal(jint(addons_find(tuned, "metrics-server")->release.values, "replicas"), 2);
}

TEST(test_the_operators_pod_is_not_taken_for_the_agents)
{
    AUTO_ERROR error = {0};
    const json_t *agents =
        yaml_load(a, "{metadata: {name: cilium}, spec: {selector: {matchLabels: {k8s-app: cilium}}}}", &error);
    assert_true(
        pod_is_of(yaml_load(a, "metadata: {name: cilium-x7k2p, labels: {k8s-app: cilium, a: b}}", &error), agents));
    assert_false(pod_is_of(
        yaml_load(a, "metadata: {name: cilium-operator-5d8-x7k2p, labels: {name: cilium-operator}}", &error), agents));
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_storage_takes_free_disks_with_replicas_that_fit_and_one_default),
        cmocka_unit_test(test_mistakes_in_addons_are_named),
        cmocka_unit_test(test_values_that_undo_what_slipway_sets_are_followed_or_refused),
        cmocka_unit_test(test_charts_are_pinned_by_kubernetes_version_and_never_go_back_unasked),
        cmocka_unit_test(test_the_route_to_a_new_kubernetes_takes_the_charts_along),
        cmocka_unit_test(test_a_chart_in_the_catalog_needs_no_values),
        cmocka_unit_test(test_the_operators_pod_is_not_taken_for_the_agents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
