/* What keeps one party from taking what all need. */
#include "support.h"

#include <arpa/inet.h>
#include <unistd.h>

static bool takes(Arena *a, Budget *budget, const char *name, int64_t amount)
{
    Party party = {.name = name};
    work_for(&party);
    bool taken = budget_take(a, budget, amount, 0, NULL);
    work_for(NULL);
    return taken;
}

TEST(test_no_party_takes_a_whole_budget_and_it_is_never_overdrawn)
{
    static Budget budget = BUDGET_OF(8);
    int held = 0;
    {
        AUTO_ARENA greedy = arena_new();
        while (takes(greedy, &budget, "greedy", 1))
            held++;
        assert_int_equal(held, 4);
        assert_true(takes(a, &budget, "modest", 3));
        assert_false(takes(a, &budget, "late", 2));
    }
    assert_true(takes(a, &budget, "late", 2));
}

typedef struct {
    Budget *budget;
    Arena *arena;
    Party party;
    atomic_bool served;
} Waiter;

static void wait_for_turn(void *context)
{
    Waiter *waiter = context;
    work_for(&waiter->party);
    waiter->served = budget_take(waiter->arena, waiter->budget, 1, HOUR, NULL);
}

TEST(test_a_waiting_party_is_served_when_room_is_made_and_leaves_when_cancelled)
{
    static Budget budget = BUDGET_OF(1);
    Waiter cancelled = {&budget, a, {.name = "cancelled"}, false}, patient = {&budget, a, {.name = "patient"}, false};
    Arena *first = arena_new(), *running = arena_new();
    assert_true(takes(first, &budget, "first", 1) && threads_start(threads_new(running), wait_for_turn, &cancelled));
    cancelled.party.cancelled = true;
    arena_free(running);
    running = arena_new();
    assert_true(threads_start(threads_new(running), wait_for_turn, &patient));
    arena_free(first);
    arena_free(running);
    assert_true(patient.served && !cancelled.served);
}

typedef struct {
    Party party;
    const char *folder;
    Error error;
} Child;

/* It says that it has begun, and then never ends. */
static void run_child(void *context)
{
    Child *child = context;
    AUTO_ARENA a = arena_new();
    Command command = {.arena = a, .timeout = HOUR, .memory = 130 * MIB};
    work_for(&child->party);
    command_add(&command, "sh", "-c", ": > $0; exec sleep 3600",
                str_format(a, "%s/%s", child->folder, child->party.name), NULL);
    command_run(&command, &(CommandResult){0}, &child->error);
}

static void await_files(const char *folder, size_t count)
{
    for (size_t found = 0; found < count; usleep(2000)) {
        AUTO_ARENA a = arena_new();
        found = directory_list(a, folder).count;
    }
}

TEST(test_children_share_their_memory_and_end_with_their_party)
{
    AUTO_ERROR error = {0};
    const char *folder = temporary_folder(a);
    Child children[] = {{{.name = "one"}, folder, {0}}, {{.name = "two"}, folder, {0}}};
    {
        AUTO_ARENA running = arena_new();
        Threads *threads = threads_new(running);
        assert_true(threads_start(threads, run_child, &children[0]) && threads_start(threads, run_child, &children[1]));
        await_files(folder, 2);
        Command large = {.arena = a, .timeout = 1, .memory = 130 * MIB},
                small = {.arena = a, .timeout = MINUTE, .memory = 35 * MIB};
        command_add(&large, "true", NULL);
        command_add(&small, "true", NULL);
        bool both_ran = command_run(&small, &(CommandResult){0}, &error);
        both_ran = both_ran && command_run(&large, &(CommandResult){0}, &error);
        children[0].party.cancelled = children[1].party.cancelled = true;
        assert_false(both_ran);
    }
    assert_has(error.message, "other programs hold the memory");
    for (size_t i = 0; i < COUNT(children); i++) {
        assert_has(children[i].error.message, "sh was cancelled");
        error_clear(&children[i].error);
    }
}

TEST(test_a_child_that_takes_all_the_memory_is_ended)
{
    AUTO_ERROR error = {0};
    Command command = {.arena = a, .timeout = MINUTE};
    command_add(&command, "dd", "if=/dev/zero", "of=/dev/null", "bs=400M", NULL);
    assert_false(command_run(&command, &(CommandResult){0}, &error));
    assert_has(error.message, "programs may take 330MiB together");
}

TEST(test_a_share_counts_as_it_is_measured_and_the_largest_answers_for_an_overdraft)
{
    static Budget budget = BUDGET_OF(10);
    Party parties[] = {{.name = "one"}, {.name = "two"}};
    Share *shares[2];
    for (size_t i = 0; i < COUNT(shares); i++) {
        work_for(&parties[i]);
        shares[i] = budget_take(a, &budget, 4, 0, NULL);
    }
    assert_false(takes(a, &budget, "third", 4));
    assert_true(share_revise(shares[0], 2, 2) && takes(a, &budget, "third", 4));
    assert_true(share_revise(shares[1], 8, 8) && share_revise(shares[0], 3, 3));
    assert_false(share_revise(shares[1], 8, 8));
}

/* The address as a socket has it, which may be one that no definition can name. */
static bool leads(const char *url, const char *text, int port)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, text, &ipv4))
        return url_may_lead_to(url, ipv4_address(ntohl(ipv4.s_addr)), port);
    assert_int_equal(inet_pton(AF_INET6, text, &ipv6), 1);
    return url_may_lead_to(url, address_from_bytes(&ipv6), port);
}

TEST(test_only_a_url_that_names_a_local_address_leads_to_it)
{
    (void)a;
    static const char *const local[] = {"127.0.0.1",   "127.255.0.9",       "0.0.0.0",
                                        "169.254.0.1", "169.254.255.254",   "::1",
                                        "::",          "fe80::1",           "::ffff:127.0.0.1",
                                        "febf::1",     "::ffff:169.254.0.1"},
                             *const other[] = {"10.0.0.1",    "172.16.0.1", "192.168.1.1", "169.253.0.1",
                                               "169.255.0.1", "128.0.0.1",  "fd00::1",     "2001:db8::1"};
    for (size_t i = 0; i < COUNT(local); i++)
        assert_false(leads("https://charts.example.com/stable", local[i], 443));
    for (size_t i = 0; i < COUNT(other); i++)
        assert_true(leads("https://charts.example.com/stable", other[i], 8080));
    assert_true(leads("http://127.0.0.1:81/a", "127.0.0.1", 81) && leads("https://localhost/a", "::1", 443) &&
                leads("http://169.254.0.1/a", "169.254.0.1", 80));
    assert_false(leads("http://127.0.0.1:81/a", "127.0.0.1", 82) || leads("http://127.0.0.1:81/a", "127.0.0.2", 81) ||
                 leads("http://localhost/a", "169.254.0.1", 80) || leads("http://10.0.0.1/a", "127.0.0.1", 80));
}

TEST(test_a_local_address_is_known_in_each_spelling)
{
    Strings local = str_split(
                a, "127.0.0.1 127.1 0x7f000001 2130706433 0177.0.0.1 0 LocalHost a.localhost. 169.254.0.1", " "),
            other = str_split(a, "10.0.0.1 192.168.0.1:5000 localhost.example.com 127.example.com", " ");
    each(host, local)
        assert_string_equal(url_is_local(str_format(a, "oci://%s:5000/charts", *host)) ? *host : "not local", *host);
    each(host, other)
        assert_false(url_is_local(str_format(a, "https://%s/127.0.0.1", *host)));
}

static const char *found_in(Arena *a, const char *index, const char *version)
{
    AUTO_ERROR error = {0};
    const char *url = helm_index_find(a, source_of(a, bytes_of(index)), "web", version, &error);
    return url ? url : str_copy(a, error.message);
}

TEST(test_a_chart_is_found_in_an_index_as_helm_finds_it)
{
    const char *index = "apiVersion: v1\n"
                        "entries:\n"
                        "  db: [{version: 1.0.0, urls: [db.tgz], web: [{version: 1.0.0, urls: [nested.tgz]}]}]\n"
                        "  web:\n"
                        "  - {dependencies: [{version: 1.0.0}], urls: [v.tgz, mirror.tgz], version: v2.0.0}\n"
                        "  - {version: 1.0.0+7, urls: [built.tgz]}\n"
                        "  - {version: 1.0.0, urls: [exact.tgz]}\n"
                        "  - {version: 3.0.0-rc.1, urls: [candidate.tgz]}\n";
    assert_string_equal(found_in(a, index, "1.0.0"), "exact.tgz");
    assert_string_equal(found_in(a, index, "2.0.0"), "v.tgz");
    assert_has(found_in(a, index, "3.0.0"), "does not list the chart web in version 3.0.0");
    assert_string_equal(found_in(a, "{\"entries\": {\"web\": [{\"urls\": [\"j\"], \"version\": \"1.0.0\"}]}}", "1.0.0"),
                        "j");
    assert_string_equal(found_in(a,
                                 "{\"note\": \"\\ud83d\\ude80 \xc2\x92\x7f\", \"entries\": {\"web\": [{\"urls\": "
                                 "[\"short\"], \"version\": \"1.0\"}]}}",
                                 "1.0.0"),
                        "short");
    assert_has(found_in(a, "entries: {db: &same [], web: *same}", "1.0.0"), "cannot be read");
    assert_has(found_in(a, "<html>Sign in</html>", "1.0.0"), "is not a Helm repository's index");
    assert_has(found_in(a, str_format(a, "a: x%*sx\n%s", 2 << 20, "", index), "1.0.0"), "cannot be read from line 1");
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_party_takes_a_whole_budget_and_it_is_never_overdrawn),
        cmocka_unit_test(test_a_waiting_party_is_served_when_room_is_made_and_leaves_when_cancelled),
        cmocka_unit_test(test_children_share_their_memory_and_end_with_their_party),
        cmocka_unit_test(test_a_child_that_takes_all_the_memory_is_ended),
        cmocka_unit_test(test_only_a_url_that_names_a_local_address_leads_to_it),
        cmocka_unit_test(test_a_local_address_is_known_in_each_spelling),
        cmocka_unit_test(test_a_chart_is_found_in_an_index_as_helm_finds_it),
        cmocka_unit_test(test_a_share_counts_as_it_is_measured_and_the_largest_answers_for_an_overdraft),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
