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
        {"firewall: {open: [{ports: 70000}]}", "from 1 to 65535"},
        {"firewall: {open: [{ports: 90-80}]}", "from 1 to 65535"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *complaints;
        parse(a, cases[i][0], &complaints);
        assert_has(complaints, cases[i][1]);
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_storage_takes_free_disks_with_replicas_that_fit_and_one_default),
        cmocka_unit_test(test_mistakes_in_addons_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
