#include "support.h"

/* An engine without threads, on a clock that the test moves. A step is named by one letter. */
typedef struct {
    Arena *arena;
    Store *store;
    Engine *engine;
    int64_t now;
    Buffer calls;
    const char *waiting, *failing, *flaky, *locked;
    ErrorKind load_error;
    int64_t slowness;
} Rig;

static StepResult act(Step *step)
{
    Rig *rig = step_context(step);
    AUTO_ERROR error = {0};
    const char *name = step_args(step)->host;
    rig->now += rig->slowness;
    buffer_printf(&rig->calls, "%s", step_recall(step, "seen") ? str_lower(rig->arena, name) : name);
    assert_true(step_remember(step, "seen", json_true(), &error));
    error_set(&error, ERROR_TRANSIENT, "a dropped connection");
    return str_has(rig->failing, name)   ? step_fail(step, "It broke.")
           : str_has(rig->flaky, name)   ? step_error(step, &error)
           : str_has(rig->locked, name)  ? step_wait_unbounded(step, "a backup")
           : str_has(rig->waiting, name) ? step_wait(step, "the test")
                                         : STEP_DONE;
}

static StepResult undo(Step *step)
{
    buffer_printf(&((Rig *)step_context(step))->calls, "!");
    return STEP_DONE;
}

static int64_t read_clock(void *rig)
{
    return ((Rig *)rig)->now;
}

static void *open_job(void *rig, Arena *a, int64_t job, Error *error)
{
    (void)a, (void)job;
    ErrorKind kind = ((Rig *)rig)->load_error;
    if (kind)
        error_set(error, kind, "No way.");
    return kind ? NULL : rig;
}

static void start(Rig *rig, Arena *lifetime)
{
    static StepHandler kind = {STEP_JOB_TURN, act, MINUTE, SECOND, undo};
    AUTO_ERROR error = {0};
    rig->engine = engine_start(
        lifetime, &(EngineOptions){rig->store, {&kind, 1, 1}, false, rig, read_clock, open_job, NULL, NULL}, &error);
}

static Rig *rig_new(Arena *a)
{
    AUTO_ERROR error = {0};
    Rig *rig = NEW(a, Rig);
    *rig = (Rig){.arena = a, .store = open_store(a, temporary_folder(a), &error), .calls = {.arena = a}};
    return rig;
}

/* "AB C": B comes after A, and C stands alone. With `lane`, each chain holds it from its first step to its last. */
static int64_t add_job(Rig *rig, const char *chains, const char *lane)
{
    Arena *a = rig->arena;
    AUTO_ERROR error = {0};
    Plan plan = {.arena = a};
    Strings list = str_split(a, chains, " ");
    each(chain, list) {
        StepId first = plan.steps.count + 1, last = 0;
        for (const char *name = *chain; *name; name++) {
            StepId step = plan_add_step(
                &plan, (PlannedStep){.kind = STEP_JOB_TURN, .title = "A step", .args.host = str_slice(a, name, 1)});
            plan_order(&plan, last, step);
            last = step;
        }
        if (lane)
            plan_hold_lane(&plan, first, (Lane){lane, 1, last});
    }
    JobSummary job = {.cluster = chains, .actor = "ada", .summary = "", .revision = 1};
    assert_true(job_add(rig->store, &job, &(JobContent){.definition = ""}, plan.steps, &error));
    return job.id;
}

/* The calls made at the moment `later` from now. */
static const char *calls_after(Rig *rig, int64_t later)
{
    rig->now += later;
    rig->calls = (Buffer){.arena = rig->arena};
    while (engine_run_one(rig->engine))
        continue;
    return buffer_text(&rig->calls);
}

static const char *states(Rig *rig, int64_t job)
{
    AUTO_ERROR error = {0};
    Buffer text = {.arena = rig->arena};
    StoredSteps steps;
    steps_list(rig->arena, rig->store, job, &steps, &error);
    buffer_printf(&text, "%s:", job_state_name(job_get(rig->arena, rig->store, job, &error)->state));
    each(step, steps)
        buffer_printf(&text, " %s%s", jstr(encode(rig->arena, &step_view_codec, step), "state"),
                      str_or(step->progress.cause, ""));
    return text.data;
}

TEST(test_the_longest_path_goes_first_and_a_failure_stops_only_what_depends_on_it)
{
    Rig *rig = rig_new(a);
    rig->failing = "C";
    int64_t job = add_job(rig, "A BCD", NULL);
    start(rig, a);
    assert_string_equal(calls_after(rig, 0), "BC!A");
    assert_string_equal(states(rig, job), "failed: done done failedIt broke. skipped");
}

TEST(test_a_lane_is_shared_by_jobs_and_held_across_waits_and_a_restart)
{
    Rig *rig = rig_new(a);
    rig->waiting = "B";
    add_job(rig, "AB", "lane");
    {
        AUTO_ARENA first_run = arena_new();
        start(rig, first_run);
        assert_string_equal(calls_after(rig, 0), "AB");
        engine_submit(rig->engine, add_job(rig, "XYZ", "lane"));
        assert_string_equal(calls_after(rig, SECOND), "b");
    }
    start(rig, a);
    assert_string_equal(calls_after(rig, HOUR), "b");
    rig->waiting = NULL;
    assert_string_equal(calls_after(rig, SECOND), "bXYZ");
}

TEST(test_an_unbounded_wait_outlasts_the_deadline_which_then_starts_anew)
{
    Rig *rig = rig_new(a);
    rig->locked = rig->waiting = "A";
    int64_t job = add_job(rig, "A", NULL);
    start(rig, a);
    assert_string_equal(calls_after(rig, 0), "A");
    assert_string_equal(calls_after(rig, DAY), "a");
    rig->locked = NULL;
    assert_string_equal(calls_after(rig, 59 * SECOND), "a");
    assert_string_equal(states(rig, job), "running: running");
    assert_string_equal(calls_after(rig, 2 * SECOND), "a!");
}

TEST(test_transient_faults_back_off_until_the_deadline_and_then_say_why)
{
    Rig *rig = rig_new(a);
    rig->flaky = "A";
    int64_t job = add_job(rig, "A", NULL);
    start(rig, a);
    assert_string_equal(calls_after(rig, 0), "A");
    assert_string_equal(calls_after(rig, 300), "a");
    assert_string_equal(calls_after(rig, 300), "");
    assert_string_equal(calls_after(rig, MINUTE), "a!");
    assert_has(states(rig, job), "Gave up after 1m of waiting for another try after: a dropped connection.");
}

TEST(test_cancelling_undoes_the_waiting_step_and_starts_no_other)
{
    Rig *rig = rig_new(a);
    rig->waiting = "B";
    int64_t job = add_job(rig, "ABC", NULL);
    start(rig, a);
    calls_after(rig, 0);
    engine_cancel(rig->engine, job);
    assert_string_equal(calls_after(rig, 0), "!");
    assert_string_equal(states(rig, job), "cancelled: done cancelled skipped");
}

TEST(test_a_paused_job_ends_the_disruption_under_way_and_starts_no_other)
{
    Rig *rig = rig_new(a);
    AUTO_ERROR error = {0};
    rig->waiting = "B";
    int64_t job = add_job(rig, "ABC XY", "disrupt/home");
    {
        AUTO_ARENA first_run = arena_new();
        start(rig, first_run);
        assert_string_equal(calls_after(rig, 0), "AB");
        assert_true(engine_set_paused(rig->engine, job, true, "Paused.", &error));
    }
    rig->waiting = NULL;
    start(rig, a);
    assert_string_equal(calls_after(rig, HOUR), "bC");
    assert_string_equal(states(rig, job), "paused: done done done pending pending");
    assert_true(engine_set_paused(rig->engine, job, false, "Resumed.", &error));
    assert_string_equal(calls_after(rig, 0), "XY");
}

TEST(test_a_system_that_answers_slowly_is_polled_less_often)
{
    Rig *rig = rig_new(a);
    rig->waiting = "A";
    rig->slowness = 50;
    add_job(rig, "A", NULL);
    start(rig, a);
    assert_string_equal(calls_after(rig, 0), "A");
    assert_string_equal(calls_after(rig, 100), "a");
    assert_string_equal(calls_after(rig, 399), "");
    assert_string_equal(calls_after(rig, 1), "a");
}

static StepResult remember_and_roll_back(Step *step)
{
    Rig *rig = step_context(step);
    AUTO_ERROR error = {0};
    {
        AUTO_TRANSACTION failing = transaction_begin(rig->store);
        assert_true(step_remember(step, "lost", json_true(), &error));
    }
    AUTO_TRANSACTION transaction = transaction_begin(rig->store);
    assert_true(step_remember(step, "first", json_true(), &error));
    {
        AUTO_TRANSACTION inner = transaction_begin(rig->store);
        assert_true(step_remember(step, "lost", json_true(), &error));
    }
    assert_true(step_remember(step, "second", json_true(), &error));
    assert_null(step_recall(step, "first"));
    assert_true(transaction_commit(&transaction, &error));
    assert_null(step_recall(step, "lost"));
    assert_true(step_recall(step, "first") && step_recall(step, "second"));
    return STEP_DONE;
}

TEST(test_a_step_recalls_only_what_was_committed)
{
    Rig *rig = rig_new(a);
    AUTO_ERROR error = {0};
    StepHandler handler = {STEP_JOB_TURN, remember_and_roll_back, MINUTE, SECOND, NULL};
    int64_t job = add_job(rig, "A", NULL);
    rig->engine = engine_start(
        a, &(EngineOptions){rig->store, {&handler, 1, 1}, 0, rig, read_clock, open_job, NULL, NULL}, &error);
    calls_after(rig, 0);
    assert_string_equal(states(rig, job), "succeeded: done");
}

TEST(test_a_pause_that_was_not_committed_holds_nothing_back)
{
    Rig *rig = rig_new(a);
    AUTO_ERROR error = {0};
    int64_t job = add_job(rig, "AB", "lane");
    start(rig, a);
    {
        AUTO_TRANSACTION failing = transaction_begin(rig->store);
        assert_true(engine_set_paused(rig->engine, job, true, "Paused.", &error));
    }
    assert_string_equal(calls_after(rig, 0), "AB");
}

TEST(test_a_job_that_could_not_be_loaded_is_tried_again)
{
    Rig *rig = rig_new(a);
    rig->load_error = ERROR_INTERNAL;
    int64_t job = add_job(rig, "AB", NULL);
    start(rig, a);
    assert_string_equal(calls_after(rig, MINUTE), "");
    assert_string_equal(states(rig, job), "running: pending pending");
    rig->load_error = ERROR_NONE;
    assert_string_equal(calls_after(rig, MINUTE), "AB");
    assert_string_equal(states(rig, job), "succeeded: done done");
}

TEST(test_a_job_that_can_never_be_loaded_ends_and_frees_its_cluster)
{
    Rig *rig = rig_new(a);
    AUTO_ERROR error = {0};
    rig->load_error = ERROR_FAILED;
    int64_t job = add_job(rig, "A", NULL);
    start(rig, a);
    calls_after(rig, 0);
    assert_string_equal(states(rig, job), "failed: failedNo way.");

    rig->load_error = ERROR_INTERNAL;
    engine_submit(rig->engine, job = add_job(rig, "B", NULL));
    assert_true(job_set_state(rig->store, job, JOB_CANCELLING, &error));
    engine_cancel(rig->engine, job);
    calls_after(rig, MINUTE);
    assert_string_equal(states(rig, job), "cancelled: skipped");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_longest_path_goes_first_and_a_failure_stops_only_what_depends_on_it),
        cmocka_unit_test(test_a_lane_is_shared_by_jobs_and_held_across_waits_and_a_restart),
        cmocka_unit_test(test_an_unbounded_wait_outlasts_the_deadline_which_then_starts_anew),
        cmocka_unit_test(test_transient_faults_back_off_until_the_deadline_and_then_say_why),
        cmocka_unit_test(test_cancelling_undoes_the_waiting_step_and_starts_no_other),
        cmocka_unit_test(test_a_paused_job_ends_the_disruption_under_way_and_starts_no_other),
        cmocka_unit_test(test_a_system_that_answers_slowly_is_polled_less_often),
        cmocka_unit_test(test_a_step_recalls_only_what_was_committed),
        cmocka_unit_test(test_a_pause_that_was_not_committed_holds_nothing_back),
        cmocka_unit_test(test_a_job_that_could_not_be_loaded_is_tried_again),
        cmocka_unit_test(test_a_job_that_can_never_be_loaded_ends_and_frees_its_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
