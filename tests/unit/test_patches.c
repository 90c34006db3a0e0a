/* Patches as text, from files and with stored secrets. */
#include "model.h"

#define HEAD                                                                                                   \
    "name: home\nsite: lab\nkubernetes: {version: 1.34.3}\n"                                                   \
    "network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, vip: 192.0.2.10, nodeRange: 192.0.2.11-192.0.2.99}\n" \
    "pools: {cp: {role: controlplane}}\nos:\n  flavor: talos\n  version: 1.12.6\n  patches:"
#define ONE "machine:\n  sysctls: {a: \"1\"}\n"
#define TWO "# Two.\n---\n" ONE "---\nmachine: {sysctls: {b: \"2\"}}\n---\n"

static const Spec *parse(Arena *a, const char *text, Problems *problems)
{
    return cluster_parse(a, cluster_grammar(a), text, problems);
}

static const char *attach(Arena *a, const char *text, const char *name, const char *content)
{
    return spec_attach_files(a, text, (Pairs){&(Pair){name, content}, 1, 0});
}

TEST(test_a_text_and_a_file_mean_what_the_mappings_do)
{
    Problems problems;
    const Spec *plain = parse(a, HEAD " [{machine: {sysctls: {a: '1'}}}, {machine: {sysctls: {b: '2'}}}]", &problems);
    const char *json = definition_with(a, "os: {patches: ['@p/a b.yaml']}");
    const char *texts[] = {
        HEAD "\n  - |\n    machine:\n      sysctls: {a: \"1\"}\n    ---\n    machine: {sysctls: {b: \"2\"}}\n",
        HEAD " ['{\"machine\": {\"sysctls\": {\"a\": \"1\"}}}', {machine: {sysctls: {b: '2'}}}]",
        attach(a, HEAD " ['@p/a b.yaml'] # No line break follows.", "p/a b.yaml", TWO),
        attach(a, HEAD " '@two.yaml'\r\n", "two.yaml", str_replace(a, TWO, "\n", "\r\n")),
        attach(a, attach(a, HEAD " ['@one', '@other']\n", "one", ONE), "other", "machine: {sysctls: {b: \"2\"}}"),
        attach(a, jdump(a, yaml_load(a, json, &(Error){0})), "p/a b.yaml", TWO),
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_non_null(texts[i]);
        const Spec *spec = parse(a, texts[i], &problems);
        assert_string_equal(errors_of(a, &problems), "");
        assert_string_equal(jdump(a, jget(spec->json, "os.patches")), jdump(a, jget(plain->json, "os.patches")));
        assert_null(jget(spec->json, "files"));
    }
}

TEST(test_a_mistake_in_a_text_or_a_file_is_named_with_its_place)
{
    const struct {
        const char *text, *error;
        int line;
    } cases[] = {
        {HEAD "\n  - |\n    machine:\n      type: worker\n", "This patch sets machine.type", 11},
        {HEAD "\n  - |\n    machine:\n      a: [\n", "of this text is not valid YAML", 13},
        {HEAD "\n  - {}\n  - '@etcd.yaml'\n", "os.patches[1]: The file etcd.yaml is not attached.", 11},
        {HEAD "\n  - @etcd.yaml\n", "Put a file's name in quotes", 10},
        {attach(a, HEAD " ['@x']", "x", "a: 1\n\tb: 2\n"), "Line 2 of x is not valid YAML", 9},
        {attach(a, HEAD " ['@x']", "x", "a: 1\na: 2\n"), "The key a is repeated", 9},
        {attach(a, HEAD " ['@x']", "x", "a:\n\tb: 2\n"), "Indent with spaces", 9},
        {HEAD " ['@']", "No file's name follows", 9},
        {HEAD " [patches/etcd.yaml]", "Expected a mapping", 9},
        {HEAD " [{machine: {env: {A: {$secret: Not A Name}}}}]", "a stored secret's name", 9},
        {attach(a, HEAD " ['@x']", "x",
                "- {op: add, path: /machine/nodeLabels/a~1b, value: c}\n"
                "- {op: add, path: /machine/certSANs/-, value: d}\n"
                "- {op: remove, path: /machine/time}\n"),
         "several documents. This merge patch does the same: "
         "{\"machine\":{\"nodeLabels\":{\"a/b\":\"c\"},\"certSANs\":[\"d\"],\"time\":{\"$patch\":\"delete\"}}}",
         9},
        {HEAD " [[{op: replace, path: /machine/files/0/op, value: create}]]", "several documents. Write the part", 9},
        {HEAD " [{machine: {systemDiskEncryption: {state: {keys: [{tpm: {}}]}}}}]", "Add `tpm: true`", 5},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        parse(a, cases[i].text, &problems);
        assert_has(errors_of(a, &problems), cases[i].error);
        each(problem, problems.list)
            if (problem->severity == SEVERITY_ERROR)
                assert_int_equal(problem->at.line, cases[i].line);
    }
}

TEST(test_an_empty_file_is_pointed_out)
{
    Problems problems;
    parse(a, attach(a, HEAD " ['@x']", "x", ""), &problems);
    assert_has(jdump(a, problems_to_json(a, &problems)), "The file x is empty.");
    assert_false(problems_block(&problems));
}

TEST(test_one_file_that_is_named_again_and_again_is_refused)
{
    Buffer file = {.arena = a}, text = {.arena = a};
    buffer_printf(&file, "a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n");
    for (int level = 'b'; level <= 'd'; level++)
        buffer_printf(&file, "%c: &%c [*%c, *%c, *%c, *%c, *%c, *%c]\n", level, level, level - 1, level - 1, level - 1,
                      level - 1, level - 1, level - 1);
    buffer_printf(&text, HEAD "\n");
    for (int i = 0; i < 250; i++)
        buffer_printf(&text, "  - '@big'\n");
    Problems problems;
    parse(a, attach(a, text.data, "big", file.data), &problems);
    assert_has(errors_of(a, &problems), "come to too much together");
}

TEST(test_an_etcd_patch_for_all_changes_the_control_plane_alone)
{
    Model model = model_built(a, "{}");
    const char *changes = model_change(&model, "os: {patches: [{cluster: {etcd: {extraArgs: {a: b}}}}]}");
    assert_has(changes, "cp-3 update: os.patches");
    assert_false(str_has(changes, "work-"));
}

static void store_first(Arena *a, Inputs *inputs, World *world)
{
    (void)world;
    push(a, inputs->secrets, (SecretVersion){"token", 1});
}

static void store_second(Arena *a, Inputs *inputs, World *world)
{
    (void)world;
    push(a, inputs->secrets, (SecretVersion){"token", 2});
}

TEST(test_a_stored_secret_needs_a_grant_for_each_use_and_a_new_value_reaches_its_nodes)
{
    static const char patched[] = "nodes: {work-1: {patches: [{machine: {env: {A: {$secret: token}}}}]}}";
    Model model = model_built(a, "{}");
    assert_has(model_change(&model, patched), "nodes.work-1.patches: There is no stored secret named token.");
    model.amend = store_first;
    assert_has(model_change(&model, patched), "work-1 update: secrets none → token version 1");
    assert_true(strings_have(cluster_grants(a, model.spec), "uses the stored secret token in a Talos patch"));
    assert_true(strings_have(cluster_secret_names(a, model.spec), "token"));
    model.amend = store_second;
    assert_string_equal(model_change(&model, patched), "work-1 update: secrets token version 1 → token version 2");

    Problems problems;
    const Spec *login = parse(
        a, definition_with(a, "os: {registryCredentials: {a.example.com: {username: me, password: {$secret: token}}}}"),
        &problems);
    assert_int_equal(ungranted_node_secrets(a, &(Inputs){.spec = model.spec, .previous = model.spec}).count, 0);
    assert_int_equal(ungranted_node_secrets(a, &(Inputs){.spec = login, .previous = model.spec}).count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_text_and_a_file_mean_what_the_mappings_do),
        cmocka_unit_test(test_a_mistake_in_a_text_or_a_file_is_named_with_its_place),
        cmocka_unit_test(test_an_empty_file_is_pointed_out),
        cmocka_unit_test(test_one_file_that_is_named_again_and_again_is_refused),
        cmocka_unit_test(test_an_etcd_patch_for_all_changes_the_control_plane_alone),
        cmocka_unit_test(test_a_stored_secret_needs_a_grant_for_each_use_and_a_new_value_reaches_its_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
