#include "support.h"

#include "slipway/policy.h"

static const Rights operator_rights = {.everywhere = ROLE_OPERATOR}, admin_rights = {.everywhere = ROLE_ADMIN};

static const Spec *spec_with(Arena *a, const char *changes)
{
    Problems problems;
    const Spec *spec = cluster_parse(a, cluster_grammar(a), definition_with(a, changes), &problems);
    assert_false(problems_block(&problems));
    return spec;
}

static ShownPlan plan_of(Arena *a, Operation operation, const Change *change)
{
    ShownPlan plan = {.cluster = "home", .operation = operation, .base_revision = 1, .definition = "text"};
    if (change) {
        push(a, plan.changes, *change);
        plan.destructive = change_is_destructive(change);
    }
    return plan;
}

static Change *change_of(Arena *a, Action action, const char *target, const char *uuid, const char *lost_volume)
{
    Change *change = NEW(a, Change);
    *change = (Change){action, target, "A change.", .subject = uuid};
    if (lost_volume)
        fields_add_text(a, &change->fields, FIELD_LOST_VOLUME, lost_volume, NULL, EFFECT_NONE, NULL);
    return change;
}

static const char *rights_of(Arena *a, const char *user, const char *limits)
{
    AUTO_ERROR error = {0};
    Rights own;
    TokenLimits given = {0};
    assert_true(user_rights(a, yaml_load(a, user, &error), &own, &error));
    assert_true(decode(a, &token_limits_codec, yaml_load(a, limits, &error), &given, "It", &error));
    Rights rights = rights_within(a, own, given);
    return str_format(a, "%s %s %s %s", role_name(role_on(&rights, NULL)), role_name(role_on(&rights, "home")),
                      role_name(role_on(&rights, "other")), role_name(highest_role(&rights)));
}

TEST(test_a_token_never_has_more_than_its_user_or_its_limits)
{
    const char *user = "{role: viewer, clusters: {home: admin}}";
    assert_string_equal(rights_of(a, user, "{}"), "viewer admin viewer admin");
    assert_string_equal(rights_of(a, user, "{role: operator}"), "viewer operator viewer operator");
    assert_string_equal(rights_of(a, user, "{role: admin, clusters: [other]}"), "none none viewer viewer");
    assert_string_equal(rights_of(a, user, "{clusters: []}"), "none none none none");
    assert_string_equal(rights_of(a, "{role: admin, clusters: {home: viewer}}", "{}"), "admin admin admin admin");
    assert_string_equal(rights_of(a, "{role: null, clusters: {home: operator}}", "{}"), "none operator none operator");
    assert_string_equal(rights_of(a, "{role: admin, disabled: true}", "{}"), "none none none none");
}

static ApprovalRuling approve(ShownPlan plan, Approval approval)
{
    AUTO_ERROR error = {0};
    ApprovalRuling ruling =
        policy_judge_approval((Proposal){.plan = &plan}, &approval, "ada", &admin_rights, NULL, &error);
    assert_true((ruling == APPROVAL_STANDS) == !error.hint);
    return ruling;
}

TEST(test_each_kind_of_loss_needs_its_own_consent)
{
    const Approval nothing = {0}, named = {.confirm = "home"}, misnamed = {"other", .allow_destroy = true},
                   allowed = {.allow_destroy = true}, both = {"home", .allow_destroy = true};
    const Change *replace = change_of(a, ACTION_REPLACE, "cp-1", "u", NULL),
                 *erase = change_of(a, ACTION_RESTART, "cp-1", NULL, "db");
    assert_int_equal(approve(plan_of(a, OPERATION_APPLY, change_of(a, ACTION_RESTART, "cp-1", NULL, NULL)), nothing),
                     APPROVAL_STANDS);
    assert_int_equal(approve(plan_of(a, OPERATION_APPLY, replace), named), APPROVAL_NEEDS_CONSENT);
    assert_int_equal(approve(plan_of(a, OPERATION_APPLY, erase), nothing), APPROVAL_NEEDS_CONSENT);
    assert_int_equal(approve(plan_of(a, OPERATION_APPLY, replace), allowed), APPROVAL_STANDS);
    const Operation whole[] = {OPERATION_DESTROY, OPERATION_RECREATE, OPERATION_RESTORE};
    for (size_t i = 0; i < COUNT(whole); i++) {
        assert_int_equal(approve(plan_of(a, whole[i], replace), allowed), APPROVAL_NEEDS_CONSENT);
        assert_int_equal(approve(plan_of(a, whole[i], replace), misnamed), APPROVAL_NEEDS_CONSENT);
        assert_int_equal(approve(plan_of(a, whole[i], replace), named), APPROVAL_STANDS);
    }
    assert_int_equal(approve(plan_of(a, OPERATION_DESTROY, erase), named), APPROVAL_STANDS);
    assert_int_equal(approve(plan_of(a, OPERATION_RESTORE, erase), named), APPROVAL_NEEDS_CONSENT);
    assert_int_equal(approve(plan_of(a, OPERATION_RESTORE, erase), both), APPROVAL_STANDS);
}

TEST(test_the_rule_in_force_decides_on_a_second_person_and_no_plan_lifts_it)
{
    const Spec *none = spec_with(a, "{}"), *some = spec_with(a, "approval: destructive"),
               *all = spec_with(a, "approval: all");
    ShownPlan mild = plan_of(a, OPERATION_APPLY, NULL),
              harsh = plan_of(a, OPERATION_APPLY, change_of(a, ACTION_DELETE, "a", "u", NULL)),
              looks = plan_of(a, OPERATION_SNAPSHOT, NULL);
    assert_false(policy_needs_second_person((Proposal){&harsh, NULL, all}));
    assert_false(policy_needs_second_person((Proposal){&harsh, none, all}));
    assert_false(policy_needs_second_person((Proposal){&mild, some, some}));
    assert_false(policy_needs_second_person((Proposal){&looks, all, all}));
    assert_true(policy_needs_second_person((Proposal){&harsh, some, some}));
    assert_true(policy_needs_second_person((Proposal){&mild, some, none}));
    assert_true(policy_needs_second_person((Proposal){&mild, some, NULL}));

    AUTO_ERROR error = {0};
    Proposal proposal = {&mild, all, all};
    assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "ada", &admin_rights, NULL, &error),
                     APPROVAL_NEEDS_SECOND_PERSON);
    assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "ada", &admin_rights, "ada", &error),
                     APPROVAL_FORBIDDEN);
    assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "bob", &operator_rights, "ada", &error),
                     APPROVAL_STANDS);
}

TEST(test_only_an_admin_of_all_gives_a_cluster_another_stored_secret)
{
    AUTO_ERROR error = {0};
    const Spec *without = spec_with(a, "{}"), *with = spec_with(a, "addons: {argocd: {values: {a: {$secret: key}}}}");
    ShownPlan plan = plan_of(a, OPERATION_APPLY, NULL);
    Rights own = {.clusters = {&(ClusterRole){"home", ROLE_ADMIN}, 1, 1}};
    assert_int_equal(policy_judge_approval((Proposal){&plan, without, with}, &(Approval){0}, "ada", &own, NULL, &error),
                     APPROVAL_FORBIDDEN);
    assert_has(error.message, "the stored secret key");
    assert_int_equal(policy_judge_approval((Proposal){&plan, with, with}, &(Approval){0}, "ada", &own, NULL, &error),
                     APPROVAL_STANDS);
    assert_int_equal(
        policy_judge_approval((Proposal){&plan, without, with}, &(Approval){0}, "ada", &admin_rights, NULL, &error),
        APPROVAL_STANDS);
}

TEST(test_only_an_admin_of_all_gives_a_cluster_a_token_of_its_site)
{
    AUTO_ERROR error = {0};
    const Spec *without = spec_with(a, "{}"), *controller = spec_with(a, "addons: {proxmox-ccm: {}}"),
               *driver = spec_with(a, "addons: {proxmox-csi: {}}"),
               *elsewhere = spec_with(a, "{site: other, addons: {proxmox-ccm: {}}}");
    ShownPlan plan = plan_of(a, OPERATION_APPLY, NULL);
    const struct {
        const Spec *in_force, *next;
        const char *refused_for;
    } cases[] = {{NULL, controller, "proxmox-ccm"},
                 {without, driver, "proxmox-ccm"},
                 {controller, driver, "proxmox-csi"},
                 {controller, elsewhere, "proxmox-ccm"},
                 {driver, driver, NULL},
                 {driver, controller, NULL},
                 {driver, NULL, NULL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Proposal proposal = {&plan, cases[i].in_force, cases[i].next};
        assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "ada", &admin_rights, NULL, &error),
                         APPROVAL_STANDS);
        assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "bob", &operator_rights, NULL, &error),
                         cases[i].refused_for ? APPROVAL_FORBIDDEN : APPROVAL_STANDS);
        if (cases[i].refused_for)
            assert_has(error.message, str_format(a, "the token for %s of the site", cases[i].refused_for));
        error_clear(&error);
    }
}

/* What an operator is told who changes the one into the other, or "" when they may. */
static const char *objection_to(Arena *a, const char *in_force, const char *next)
{
    AUTO_ERROR error = {0};
    ShownPlan plan = plan_of(a, OPERATION_APPLY, NULL);
    Proposal proposal = {&plan, spec_with(a, in_force), spec_with(a, next)};
    assert_int_equal(policy_judge_approval(proposal, &(Approval){0}, "ada", &admin_rights, NULL, &error),
                     APPROVAL_STANDS);
    policy_judge_approval(proposal, &(Approval){0}, "bob", &operator_rights, NULL, &error);
    return str_copy(a, str_or(error.message, ""));
}

static const char *snapshots_to(Arena *a, const char *endpoint, const char *more)
{
    return str_format(a, "{snapshots: {s3: {endpoint: '%s', bucket: etcd, accessKey: id, secretKey: key}}, %s}",
                      endpoint, more);
}

TEST(test_a_secret_is_granted_for_one_use)
{
    const char *s3 = "https://s3.example.com", *granted = snapshots_to(a, s3, "");
    assert_string_equal(objection_to(a, granted, snapshots_to(a, s3, "protect: true")), "");
    assert_has(objection_to(a, granted, snapshots_to(a, "https://mine.example.com", "")),
               "uses the stored secret key to write snapshots to https://mine.example.com/etcd");
    const char *leak = "manifests: {leak: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: leak},"
                       " data: {a: {$secret: key}}}]}}";
    assert_has(objection_to(a, granted, snapshots_to(a, s3, leak)), "uses the stored secret key for manifests.leak");
}

TEST(test_only_an_admin_lets_a_definition_call_a_local_address)
{
    const char *chart = "charts: {web: {repository: 'http://%s/charts', chart: web, version: 1.0.0}}",
               *loopback = str_replace(a, chart, "%s", "127.0.0.1:81");
    assert_has(objection_to(a, "{}", loopback), "call http://127.0.0.1:81/charts, a loopback or link-local address");
    assert_has(objection_to(a, loopback, str_replace(a, chart, "%s", "127.0.0.1:82")), "127.0.0.1:82");
    assert_has(objection_to(a, "{}", str_replace(a, chart, "%s", "169.254.0.1")), "link-local");
    assert_has(objection_to(a, "{}", "manifests: {m: {url: 'https://localhost/a.yaml'}}"), "for manifests.m");
    assert_has(objection_to(a, "{}", str_replace(a, loopback, "chart: web", "managedBy: argocd")), "loopback");
    assert_string_equal(objection_to(a, loopback, loopback), "");
    assert_string_equal(objection_to(a, "{}", str_replace(a, chart, "%s", "10.0.0.1")), "");
}

static const JobSummary failed = {.id = 7, .state = JOB_FAILED, .revision = 1};

static StartRuling start(Mandate mandate, ShownPlan plan)
{
    AUTO_ERROR error = {0};
    StartRuling ruling = policy_judge_start(&mandate, (Proposal){.plan = &plan}, &failed, &failed, &error);
    assert_true((ruling == START_ALLOWED) == !error.message);
    return ruling;
}

TEST(test_an_approval_starts_the_very_plan_that_was_read_and_only_beside_no_other_job)
{
    AUTO_ERROR error = {0};
    ShownPlan approved = plan_of(a, OPERATION_APPLY, change_of(a, ACTION_REPLACE, "a", "u", NULL)), edited = approved,
              blocked = approved;
    Mandate mandate = {MANDATE_APPROVAL, "ada", operator_rights, .approved = &approved, .approval.allow_destroy = true};
    edited.definition = "other text";
    push(a, blocked.problems, (Problem){SEVERITY_ERROR, .message = "No."});
    assert_int_equal(start(mandate, approved), START_ALLOWED);
    assert_int_equal(start(mandate, edited), START_STALE);
    assert_int_equal(start(mandate, blocked), START_STALE);
    assert_int_equal(start(mandate, plan_of(a, OPERATION_APPLY, NULL)), START_STALE);
    assert_int_equal(start(mandate, plan_of(a, OPERATION_APPLY, change_of(a, ACTION_REPLACE, "a", "successor", NULL))),
                     START_STALE);
    const JobSummary running = {.id = 7, .state = JOB_RUNNING}, later = {.id = 8, .state = JOB_SUCCEEDED};
    Proposal proposal = {.plan = &approved};
    assert_int_equal(policy_judge_start(&mandate, proposal, &running, &failed, &error), START_BUSY);
    assert_int_equal(policy_judge_start(&mandate, proposal, &failed, &later, &error), START_BUSY);
    const Spec *all = spec_with(a, "approval: all");
    assert_int_equal(policy_judge_start(&mandate, (Proposal){&approved, all, all}, &failed, &failed, &error),
                     START_FORBIDDEN);
    mandate.approval.allow_destroy = false;
    assert_int_equal(start(mandate, approved), START_FORBIDDEN);
    mandate.kind = MANDATE_APPOINTMENT;
    assert_int_equal(start(mandate, approved), START_ALLOWED);
    mandate.rights = (Rights){.everywhere = ROLE_VIEWER};
    assert_int_equal(start(mandate, approved), START_FORBIDDEN);
}

static StartRuling retry(Arena *a, const Change *approved, const Change *now)
{
    return start((Mandate){MANDATE_RETRY, "ada", operator_rights, .job = &failed,
                           .job_changes = plan_of(a, OPERATION_APPLY, approved).changes},
                 plan_of(a, OPERATION_APPLY, now));
}

TEST(test_a_retry_does_no_more_than_was_approved)
{
    const Change *replace = change_of(a, ACTION_REPLACE, "a", "u", "db"),
                 *update = change_of(a, ACTION_UPDATE, "a", NULL, NULL);
    assert_int_equal(retry(a, replace, NULL), START_ALLOWED);
    assert_int_equal(retry(a, replace, replace), START_ALLOWED);
    assert_int_equal(retry(a, replace, change_of(a, ACTION_CREATE, "a", NULL, NULL)), START_ALLOWED);
    assert_int_equal(retry(a, replace, change_of(a, ACTION_CREATE, "b", NULL, NULL)), START_STALE);
    assert_int_equal(retry(a, replace, change_of(a, ACTION_REPLACE, "a", "successor", NULL)), START_STALE);
    assert_int_equal(retry(a, replace, change_of(a, ACTION_REPLACE, "a", "u", "logs")), START_STALE);
    assert_int_equal(retry(a, update, change_of(a, ACTION_RESTART, "a", NULL, NULL)), START_STALE);
    assert_int_equal(retry(a, update, change_of(a, ACTION_DELETE, "a", NULL, NULL)), START_STALE);

    AUTO_ERROR error = {0};
    Mandate mandate = {MANDATE_RETRY, "ada", operator_rights, .job = &failed};
    ShownPlan plan = plan_of(a, OPERATION_APPLY, NULL);
    const Spec *all = spec_with(a, "approval: all");
    const JobSummary later = {.id = 8, .state = JOB_SUCCEEDED};
    assert_int_equal(policy_judge_start(&mandate, (Proposal){&plan, all, all}, &failed, &failed, &error),
                     START_ALLOWED);
    assert_int_equal(policy_judge_start(&mandate, (Proposal){&plan, all, all}, &later, &later, &error), START_STALE);
    plan.base_revision = 2;
    assert_int_equal(start(mandate, plan), START_STALE);
}

TEST(test_a_schedule_starts_only_what_changes_nothing)
{
    for (Operation operation = 0; operation < OPERATION_COUNT; operation++)
        assert_int_equal(start((Mandate){MANDATE_SCHEDULE, .user = "schedule"}, plan_of(a, operation, NULL)),
                         operation == OPERATION_SNAPSHOT || operation == OPERATION_VERIFY ? START_ALLOWED
                                                                                          : START_STALE);
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_token_never_has_more_than_its_user_or_its_limits),
        cmocka_unit_test(test_each_kind_of_loss_needs_its_own_consent),
        cmocka_unit_test(test_the_rule_in_force_decides_on_a_second_person_and_no_plan_lifts_it),
        cmocka_unit_test(test_only_an_admin_of_all_gives_a_cluster_another_stored_secret),
        cmocka_unit_test(test_only_an_admin_of_all_gives_a_cluster_a_token_of_its_site),
        cmocka_unit_test(test_an_approval_starts_the_very_plan_that_was_read_and_only_beside_no_other_job),
        cmocka_unit_test(test_a_retry_does_no_more_than_was_approved),
        cmocka_unit_test(test_a_schedule_starts_only_what_changes_nothing),
        cmocka_unit_test(test_a_secret_is_granted_for_one_use),
        cmocka_unit_test(test_only_an_admin_lets_a_definition_call_a_local_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
