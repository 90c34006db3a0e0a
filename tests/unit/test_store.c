#include "support.h"

#include <sqlite3.h>

static void tamper(Arena *a, const char *folder, const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(str_format(a, "%s/data/slipway.db", folder), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void add_site(Arena *a, Store *store, const char *name)
{
    AUTO_ERROR error = {0};
    Site *site = site_from_json(a, jpack(a, "{ss ss}", "name", name, "tokenId", "a@pve!b"));
    site->token_secret = secret_new(a, name);
    assert_true(site_put(store, site, &error));
}

TEST(test_a_sealed_value_cannot_be_moved_to_another_row)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    Store *store = open_store(a, folder, &error);
    add_site(a, store, "one");
    add_site(a, store, "two");
    tamper(a, folder, "UPDATE sites SET token = (SELECT token FROM sites WHERE name = 'one')");
    assert_non_null(site_get(a, store, "one", &error));
    assert_null(site_get(a, store, "two", &error));
    assert_has(error.message, "sites.token[two] was changed or damaged");
}

TEST(test_a_log_line_outdates_only_what_shows_progress_and_any_other_write_all)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    Store *store = open_store(a, folder, &error);
    JobSummary job = {.cluster = "home", .actor = "ada", .summary = ""};
    assert_true(job_add(store, &job, &(JobContent){0}, (PlannedSteps){0}, &error));
    int64_t records = store_generation(store, false), all = store_generation(store, true);
    assert_true(event_add(store, job.id, "log", jpack(a, "{}"), &error));
    assert_true(store_generation(store, false) == records && store_generation(store, true) > all);
    add_site(a, store, "one");
    assert_true(store_generation(store, false) > records);
    records = store_generation(store, false);
    tamper(a, folder, "DELETE FROM sites");
    assert_true(store_generation(store, false) > records);
}

TEST(test_a_newer_format_and_a_key_inside_the_folder_are_refused)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    {
        AUTO_ARENA first = arena_new();
        assert_null(
            store_open(first, &(StoreOptions){.folder = folder, .key_path = str_format(a, "%s/key", folder)}, &error));
        assert_has(error.message, "inside the data folder");
        assert_non_null(open_store(first, folder, &error));
    }
    tamper(a, folder, "PRAGMA user_version = 99");
    assert_null(open_store(a, folder, &error));
    assert_has(error.message, "newer Slipway");
}

TEST(test_two_clusters_cannot_claim_the_same_thing_and_the_loser_leaves_no_trace)
{
    AUTO_ERROR error = {0};
    Store *store = open_store(a, temporary_folder(a), &error);
    add_site(a, store, "one");
    add_site(a, store, "two");
    Claim vmid = {.kind = CLAIM_VMID, .range = {100, 100}},
          range = {.kind = CLAIM_ADDRESS, .range = {ipv4_address(5), ipv4_address(9)}};
    assert_true(ledger_put(store, ledger_new(a, "first", "one"), (Claims){(Claim[]){vmid, range}, 2, 2}, &error));
    assert_false(ledger_put(store, ledger_new(a, "second", "one"), (Claims){&vmid, 1, 1}, &error));
    assert_false(ledger_put(
        store, ledger_new(a, "second", "two"),
        (Claims){&(Claim){.kind = CLAIM_ADDRESS, .range = {ipv4_address(9), ipv4_address(9)}}, 1, 1}, &error));
    assert_null(ledger_get(a, store, "second", &error));
    assert_true(ledger_put(store, ledger_new(a, "second", "two"), (Claims){&vmid, 1, 1}, &error));
}

TEST(test_cutting_off_the_end_of_the_audit_trail_shows)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    Store *store = open_store(a, folder, &error);
    for (int i = 0; i < 3; i++)
        assert_true(audit_add(store, &(AuditEntry){"ada", "test", "-", "ok", jpack(a, "{}")}, &error));
    assert_true(jbool(audit_verify(a, store, &error), "intact"));
    tamper(a, folder, "DELETE FROM audit WHERE id = 3");
    assert_has(jstr(audit_verify(a, store, &error), "problem"), "Entry 3 was removed");
}

TEST(test_an_expired_token_is_refused_even_when_its_row_is_edited)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    Store *store = open_store(a, folder, &error);
    assert_true(user_put(store, jpack(a, "{ss ss}", "name", "ada", "role", "admin"), &error));
    Credential token = {.kind = CREDENTIAL_TOKEN, .user = "ada", .name = "old", .expires = 1}, found;
    const Secret *secret = credential_issue(a, store, &token, &error);
    assert_false(credential_find(a, store, CREDENTIAL_TOKEN, secret, &found, &(Rights){0}, &error));
    tamper(a, folder, "UPDATE credentials SET expires = NULL");
    assert_false(credential_find(a, store, CREDENTIAL_TOKEN, secret, &found, &(Rights){0}, &error));
}

TEST(test_a_status_or_a_scheduled_plan_that_cannot_be_read_hides_no_other)
{
    AUTO_ERROR error = {0};
    Store *store = open_store(a, temporary_folder(a), &error);
    add_site(a, store, "one");
    assert_true(ledger_put(store, ledger_new(a, "home", "one"), (Claims){0}, &error));
    /* Each lacks a text that reading requires. */
    assert_true(cluster_set_status(store, "home", &(ClusterStatus){0}, &error));
    assert_true(appointment_put(store, &(Appointment){.cluster = "home"}, &error));
    ClusterSummaries clusters = {0};
    Appointments appointments = {0};
    assert_true(clusters_list(a, store, NULL, &clusters, &error) && appointments_list(a, store, &appointments, &error));
    assert_true(clusters.count == 1 && !clusters.items[0].status);
    assert_int_equal(by_key(appointments, "home")->state, APPOINTMENT_REFUSED);
    assert_has(by_key(appointments, "home")->reason, "by is missing");
}

static void add_entries(Store *store, int count)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    AUTO_TRANSACTION transaction = transaction_begin(store);
    for (int i = 0; i < count; i++)
        assert_true(audit_add(store, &(AuditEntry){"ada", "test", "-", "ok", jpack(a, "{si}", "n", i)}, &error));
    assert_true(transaction_commit(&transaction, &error));
}

static bool rotate(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    return store_rotate_keys(store, NULL, &(AuditEntry){"ada", "key.rotate", "-", "ok", jpack(a, "{}")}, error);
}

static bool is_rotating(Store *store)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    return jget(setting_or_empty(a, store, "key.former", &error), "key");
}

TEST(test_a_rotation_that_stops_halfway_loses_nothing_and_the_next_start_ends_it)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    {
        AUTO_ARENA first = arena_new();
        Store *store = open_store(first, folder, &error);
        add_entries(store, 3);
        add_site(a, store, "one");
        tamper(a, folder, "CREATE TRIGGER full BEFORE UPDATE OF token ON sites BEGIN SELECT raise(FAIL, 'No.'); END");
        assert_false(rotate(store, &error));
        assert_has(error.message, "not everything is sealed under them yet");
        assert_true(is_rotating(store) && store_check(store, &error));
    }
    tamper(a, folder, "DROP TRIGGER full");
    Store *store = open_store(a, folder, &error);
    assert_true(!is_rotating(store) && store_check(store, &error) && jbool(audit_verify(a, store, &error), "intact"));
    assert_string_equal(secret_reveal(site_get(a, store, "one", &error)->token_secret), "one");
}

typedef struct {
    Store *store;
    atomic_bool seen, failed;
} Rotator;

static void rotate_until_seen(void *context)
{
    Rotator *rotator = context;
    AUTO_ERROR error = {0};
    for (int round = 0; !rotator->seen && !rotator->failed; round++)
        rotator->failed = round == 200 || !rotate(rotator->store, &error);
}

TEST(test_reading_and_writing_go_on_in_the_middle_of_a_rotation)
{
    AUTO_ERROR error = {0};
    Rotator rotator = {.store = open_store(a, temporary_folder(a), &error)};
    add_entries(rotator.store, 4500);
    {
        AUTO_ARENA running = arena_new();
        assert_true(threads_start(threads_new(running), rotate_until_seen, &rotator));
        for (; !rotator.seen && !rotator.failed; time_sleep(1)) {
            add_entries(rotator.store, 1);
            rotator.seen = is_rotating(rotator.store);
        }
    }
    assert_false(rotator.failed);
    assert_true(store_check(rotator.store, &error) && jbool(audit_verify(a, rotator.store, &error), "intact"));
}

typedef struct {
    Store *store;
    atomic_int verified; /* how often; an entry that was missed makes it negative */
    atomic_bool stop;
} Verifier;

static void keep_verifying(void *context)
{
    Verifier *verifier = context;
    while (!verifier->stop && verifier->verified >= 0) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        verifier->verified = jbool(audit_verify(a, verifier->store, &error), "intact") ? verifier->verified + 1 : -1;
    }
}

TEST(test_entries_that_are_written_while_the_trail_is_verified_do_not_break_it)
{
    AUTO_ERROR error = {0};
    Verifier verifier = {.store = open_store(a, temporary_folder(a), &error)};
    add_entries(verifier.store, 2500);
    {
        AUTO_ARENA running = arena_new();
        assert_true(threads_start(threads_new(running), keep_verifying, &verifier));
        /* Without a pause, the writer would hardly ever leave the lock to the verifier. */
        for (; verifier.verified == 0 || verifier.verified == 1; time_sleep(1))
            add_entries(verifier.store, 1);
        verifier.stop = true;
    }
    assert_true(verifier.verified >= 2);
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_status_or_a_scheduled_plan_that_cannot_be_read_hides_no_other),
        cmocka_unit_test(test_a_sealed_value_cannot_be_moved_to_another_row),
        cmocka_unit_test(test_a_log_line_outdates_only_what_shows_progress_and_any_other_write_all),
        cmocka_unit_test(test_a_newer_format_and_a_key_inside_the_folder_are_refused),
        cmocka_unit_test(test_two_clusters_cannot_claim_the_same_thing_and_the_loser_leaves_no_trace),
        cmocka_unit_test(test_cutting_off_the_end_of_the_audit_trail_shows),
        cmocka_unit_test(test_an_expired_token_is_refused_even_when_its_row_is_edited),
        cmocka_unit_test(test_a_rotation_that_stops_halfway_loses_nothing_and_the_next_start_ends_it),
        cmocka_unit_test(test_reading_and_writing_go_on_in_the_middle_of_a_rotation),
        cmocka_unit_test(test_entries_that_are_written_while_the_trail_is_verified_do_not_break_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
