/* What a reviewer is shown of documents, and how several files become one definition. */
#include "support.h"

static const char *diff_of(Arena *a, const char *before, const char *after, Secrecy secrecy)
{
    AUTO_ERROR error = {0};
    return document_diff(a, "doc", before ? yaml_load(a, before, &error) : NULL, yaml_load(a, after, &error), secrecy);
}

TEST(test_a_unified_diff_counts_its_lines)
{
    assert_null(text_unified_diff(a, "f", "a\n", "a\n", 1));
    assert_string_equal(text_unified_diff(a, "f", "a\nb\nc\nd\ne\nf\ng\n", "a\nB\nc\nd\ne\nf\ng\nh\n", 1),
                        "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n@@ -7,1 +7,2 @@\n g\n+h\n");
    assert_has(text_unified_diff(a, "f", "", "a\n", 1), "@@ -0,0 +1,1 @@\n+a\n");
}

TEST(test_only_the_branches_that_differ_are_shown)
{
    assert_string_equal(diff_of(a, "[{kind: A, x: 1}, {kind: B, metadata: {name: b}, spec: {same: 1, n: 1}}]",
                                "[{kind: A, x: 1}, {kind: B, metadata: {name: b}, spec: {same: 1, n: 2}}]",
                                (Secrecy){0}),
                        "--- a/doc\n+++ b/doc\n@@ -1,5 +1,5 @@\n - kind: B\n   metadata:\n     name: b\n   spec:\n"
                        "-    \"n\": 1\n+    \"n\": 2\n");
    assert_has(diff_of(a, "{crds: {enabled: true, keep: true}}", "{crds: {enabled: true}}", (Secrecy){0}),
               " crds:\n-  keep: true\n   '...': (unchanged)\n");
    assert_null(diff_of(a, "{a: 1, b: 2}", "{b: 2, a: 1}", (Secrecy){0}));
    assert_has(diff_of(a, "[{a: 1}, {a: 2}]", "[{a: 2}, {a: 1}]", (Secrecy){0}), "+- a: 1");
    assert_has(diff_of(a, "[{a: 1}, {a: 2}, {b: 1}]", "[{a: 2}, {a: 1}, {b: 2}]", (Secrecy){0}), "- a: 1");
}

TEST(test_what_looks_like_a_secret_is_hidden_and_still_shows_as_changed)
{
    static const char *const places[] = {"{adminPassword: @}",
                                         "{auth: {token: [@]}}",
                                         "{kind: Secret, stringData: {a: @}}",
                                         "{env: [{name: DB_PASSWORD, value: @}]}",
                                         "{url: 'postgres://me:@@db/x'}",
                                         "{args: [--api-key=@]}",
                                         "{contents: \"kind: Secret\\ndata: {a: @}\"}",
                                         "{text: \"a: 1\\npassword: @\"}",
                                         "{ini: \"[db]\\npassword = @\"}",
                                         "{text: \"password: |\\n  @\"}",
                                         "{pem: '-----BEGIN PRIVATE KEY-----@'}",
                                         "{ca: {key: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@}}"};
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *at = strchr(places[i], '@'), *start = str_slice(a, places[i], (size_t)(at - places[i]));
        const char *diff = diff_of(a, str_format(a, "%shunter1%s", start, at + 1),
                                   str_format(a, "%shunter2%s", start, at + 1), (Secrecy){0});
        assert_has(diff, "(old secret)");
        assert_has(diff, "(new secret)");
        assert_false(str_has(diff, "hunter"));
    }
    const char *plain = "{token: {$secret: shop}, existingSecret: a, tolerations: [{key: gpu}], usePassword: true}";
    assert_false(str_has(diff_of(a, NULL, plain, (Secrecy){0}), " secret)"));
}

TEST(test_one_secret_line_does_not_hide_a_whole_text)
{
    const char *text = "{t: \"kind: SecretStore\\nmountToken: false\\npassword: hunter2\\nreplicas: N\"}";
    assert_has(diff_of(a, str_replace(a, text, "N", "1"), str_replace(a, text, "N", "2"), (Secrecy){0}),
               "   kind: SecretStore\n   mountToken: false\n   password: (secret)\n-  replicas: 1\n+  replicas: 2\n");
}

TEST(test_a_secret_is_found_behind_more_than_a_diff_shows)
{
    json_t *values = jpack(a, "{ss}", "note", "(a secret) is only a word");
    for (int number = 0; number < 3000; number++)
        jset_str(values, str_format(a, "page%d", number), "a text of some length");
    assert_int_equal(document_secret_keys(a, values).count, 0);
    jmerge(values, jpack(a, "{s{ss ss}}", "zone", "password", "hunter2", "settings", "user: ada\ntoken: abc\n"));
    assert_string_equal(strings_join(a, document_secret_keys(a, values), " "), "password settings");
}

TEST(test_a_stored_secret_cannot_be_guessed_through_a_plan)
{
    const char *diff =
        diff_of(a, "{a: x-hunter2}", "{b: hunter2}", (Secrecy){.former_texts = str_split(a, "hunter2", " ")});
    assert_has(diff, "-a: (old secret)\n+b: hunter2\n");
}

static MergedDefinition merged(Arena *a, const char *base, const char *overlay)
{
    return definitions_merge(a, (Pairs){(Pair[]){{"base.yaml", base}, {"overlay.yaml", overlay}}, 2, 0});
}

TEST(test_mappings_merge_lists_replace_and_null_removes)
{
    static const char *const cases[][3] = {
        {"{a: {b: 1.10, c: [1]}, d: '1'}", "a: {c: [2], e: 010}", "a:\n  b: 1.10\n  c:\n  - 2\n  e: 010\nd: \"1\"\n"},
        {"{a: 1, b: {c: 1}}", "a: null\nb:\nc: ~", "b:\n  c: 1\n"},
        {"values: {a: 1}", "values: {a: null}", "values:\n  a: null\n"},
        {"values: {a: {b: 1}}", "values: {a: {$secret: s}}", "values:\n  a:\n    $secret: s\n"},
        {"a: 1", "# Nothing yet.", "a: 1\n"},
        {"{values: '@v', files: {v: 'a: 1'}}", "values: {b: 2}", "values:\n  a: 1\n  b: 2\nfiles:\n  v: 'a: 1'\n"},
        {"{p: ['@v'], files: {v: x}}", "{q: ['@v'], files: {v: z}}",
         "p:\n- '@v'\nfiles:\n  v: x\n  v (2): z\nq:\n- '@v (2)'\n"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(merged(a, cases[i][0], cases[i][1]).text, cases[i][2]);
}

static const char *places_of(Arena *a, const char *base, const char *overlay)
{
    MergedDefinition definition = merged(a, base, overlay);
    Problems problems;
    Strings places = {0};
    cluster_parse(a, cluster_grammar(a), definition.text, &problems);
    each(problem, problems.list) {
        Origin origin = definition_origin(&definition, problem->at);
        push(a, places, str_format(a, "%s:%d:%d", origin.file, origin.at.line, origin.at.column));
    }
    return strings_join(a, places, " ");
}

TEST(test_a_problem_is_placed_in_the_file_that_has_it)
{
    AUTO_ERROR error = {0};
    const char *base = yaml_dump(a, yaml_load(a, definition_with(a, "{}"), &error));
    assert_string_equal(places_of(a, base, "pools: {work: {count: 3}}"), "");
    assert_string_equal(places_of(a, base, "\npools:\n  work: {count: many}"), "overlay.yaml:3:17");
    assert_string_equal(places_of(a, str_format(a, "\n\nsiet: a\n%s", base), "site: lab"), "base.yaml:3:1");
    assert_string_equal(places_of(a, base, "site: a\nsite: b"), "overlay.yaml:2:1");
    assert_string_equal(places_of(a, base, "a: 1\n b: 2"), "overlay.yaml:2:3");
    assert_has(places_of(a, base, "os:\n  patches:\n    - |\n      a: 1\n       b: 2\n"), "overlay.yaml:5:");
}

TEST(test_flux_takes_one_way_in_and_a_sops_key)
{
    static const char *const cases[][2] = {
        {"repository: 'ssh://git@h/r', sshKey: k, knownHosts: h, sopsKey: s", ""},
        {"repository: 'ssh://git@h/r'", "An address that starts with ssh:// needs sshKey."},
        {"repository: 'ssh://git@h/r', sshKey: k, knownHosts: h, password: p",
         "sshKey and password cannot be used together."}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        cluster_parse(a, cluster_grammar(a), definition_with(a, str_format(a, "addons: {flux: {%s}}", cases[i][0])),
                      &problems);
        const char *said = "";
        each(problem, problems.list)
            said = problem->severity == SEVERITY_ERROR ? problem->message : said;
        assert_string_equal(said, cases[i][1]);
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_unified_diff_counts_its_lines),
        cmocka_unit_test(test_only_the_branches_that_differ_are_shown),
        cmocka_unit_test(test_what_looks_like_a_secret_is_hidden_and_still_shows_as_changed),
        cmocka_unit_test(test_one_secret_line_does_not_hide_a_whole_text),
        cmocka_unit_test(test_flux_takes_one_way_in_and_a_sops_key),
        cmocka_unit_test(test_a_secret_is_found_behind_more_than_a_diff_shows),
        cmocka_unit_test(test_a_stored_secret_cannot_be_guessed_through_a_plan),
        cmocka_unit_test(test_mappings_merge_lists_replace_and_null_removes),
        cmocka_unit_test(test_a_problem_is_placed_in_the_file_that_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
