/* A seeded year of failures, load changes and releases, with a person who comes only when the autopilot asks. */
#include "flight.h"

#include <stdio.h>

enum { MOST_NODES = 6, PODS_PER_NODE = 2 };

static const char keys[] = "{repair: {after: 10m}, autoUpdate: {day: sunday, at: '03:00'},"
                           " pools: {auto: {role: worker, autoscale: {min: 0, max: 6, idleFor: 10m}}}}";

static struct {
    uint64_t seed;
    const char *dead_host, *held_node;
    enum { SIGHT_CLEAR, SIGHT_NO_PROXMOX, SIGHT_NO_KUBERNETES, SIGHT_NO_NETWORK } sight;
    int64_t last_fault, released[2][100];
    int patch[2];
    bool grown, shrunk; /* since the last event */
    int deeds[DEED_PACKAGES + 1], faults, bad_releases, visits;
} year;

static void distort(Flight *flight, World *world)
{
    world->site.trouble = year.sight == SIGHT_NO_PROXMOX ? "no answer" : NULL;
    world->kube_trouble = year.sight == SIGHT_NO_KUBERNETES ? "no answer" : NULL;
    each(facts, world->nodes) {
        bool dead = year.dead_host && str_eq(facts->vm.host, year.dead_host);
        if (dead)
            *facts = (NodeFacts){facts->uuid,
                                 {FACT_UNKNOWN, "it is offline", .host = year.dead_host},
                                 .kube = facts->kube,
                                 .in_etcd = facts->in_etcd};
        if (facts->kube && (dead || year.sight == SIGHT_NO_NETWORK))
            put_keyed(flight->model.arena, ((KubeNode *)facts->kube)->conditions, {"Ready", .status = "Unknown"});
    }
    each(host, world->site.hosts)
        host->trouble = str_eq(host->name, year.dead_host) ? "it is offline" : NULL;
}

static void witness(Flight *flight, const Deed *deed)
{
    year.deeds[deed->kind]++;
    assert_int_equal(year.sight, SIGHT_CLEAR);
    assert_false(str_eq(deed->subject, year.held_node));
    if (deed_controller(deed->kind) == CONTROLLER_REPAIR) {
        const Machine *machine = model_machine(&flight->model, deed->subject);
        assert_true(flight->now - year.last_fault >= 10 * MINUTE);
        assert_true(!machine->vm.running || machine->trouble);
        assert_true(deed->kind != DEED_REPLACE || machine->trouble == MACHINE_BROKEN ||
                    machine->vm.presence == FACT_ABSENT);
        year.grown = year.shrunk = false;
    }
    /* Flapping is to undo its own work with no cause in between. */
    assert_false(deed->kind == DEED_GROW && year.shrunk);
    assert_false(deed->kind == DEED_SHRINK && year.grown);
    year.grown = year.grown || deed->kind == DEED_GROW;
    year.shrunk = year.shrunk || deed->kind == DEED_SHRINK;
    if (deed->kind == DEED_PATCH) {
        assert_in_range((flight->now - FLIGHT_EPOCH) % (7 * DAY), 6 * DAY + 3 * HOUR, 6 * DAY + 7 * HOUR - 1);
        assert_true(flight->now -
                        year.released[deed->subject[0] == 'k'][strtol(strrchr(deed->subject, '.') + 1, NULL, 10)] >=
                    7 * DAY);
    }
}

static void pass(Flight *flight, int64_t duration)
{
    year.grown = year.shrunk = false;
    flight_fly(flight, duration);
    assert_true(flight_pool_size(flight, "auto") <= MOST_NODES);
    assert_true(model_count(&flight->model, true, true) >= 2);
}

static const char *any_node(Flight *flight)
{
    NodeRecords nodes = flight->model.ledger->nodes;
    return str_copy(flight->home, nodes.items[draw(&year.seed, (unsigned)nodes.count)].name);
}

static void change_load(Flight *flight)
{
    size_t wanted = draw(&year.seed, (2 + MOST_NODES) * PODS_PER_NODE + 1);
    flight->pods.count = wanted < flight->pods.count ? wanted : flight->pods.count;
    while (flight->pods.count < wanted)
        flight_add_pod(flight, "apps/web", 900);
}

static void break_node(Flight *flight)
{
    Machine *machine = model_machine(&flight->model, any_node(flight));
    unsigned kind = draw(&year.seed, 10);
    year.faults++;
    year.last_fault = flight->now;
    machine->trouble = kind < 5 ? MACHINE_HUNG : kind == 5 ? MACHINE_BROKEN : MACHINE_WELL;
    machine->vm.running = kind <= 5;
    if (kind == 9)
        machine->vm = (Vm){.presence = FACT_ABSENT};
    /* Some pass by themselves. */
    const char *name = str_copy(flight->home, ledger_find_uuid(flight->model.ledger, machine->uuid)->name);
    if (kind < 2) {
        pass(flight, 4 * MINUTE);
        model_machine(&flight->model, name)->trouble = MACHINE_WELL;
    }
}

static void lose_sight(Flight *flight)
{
    year.faults++;
    year.sight = 1 + draw(&year.seed, 3);
    pass(flight, (1 + draw(&year.seed, 120)) * MINUTE);
    year.sight = SIGHT_CLEAR;
}

static const char *any_host(Flight *flight)
{
    return str_format(flight->home, "pve%u", 1 + draw(&year.seed, 3));
}

static void lose_power(Flight *flight)
{
    year.faults++;
    year.dead_host = any_host(flight);
    pass(flight, (5 + draw(&year.seed, 120)) * MINUTE);
    year.dead_host = NULL;
}

static void reboot_host(Flight *flight)
{
    const char *host = any_host(flight);
    for (Operation operation = OPERATION_HOST_DRAIN; operation <= OPERATION_HOST_RESTORE; operation++) {
        Plan plan = model_plan_host(&flight->model, operation, host);
        assert_string_equal(errors_of(flight->home, &plan.problems), "");
        flight_end_job(flight, operation, true);
        pass(flight, HOUR);
        each(machine, flight->model.machines)
            assert_false(operation == OPERATION_HOST_DRAIN && machine->vm.running && str_eq(machine->vm.host, host));
    }
}

/* A person drains a worker, and turns it off for half a day. */
static void work_on_node(Flight *flight)
{
    year.held_node = "work-1";
    for (int back = 0; back <= 1; back++) {
        Machine *machine = model_machine(&flight->model, year.held_node);
        machine->kube->unschedulable = !back;
        machine->vm.running = back;
        pairs_set(flight->model.arena, &machine->kube->annotations, CORDON_MARK, "held");
        pass(flight, back ? 0 : 12 * HOUR);
    }
    year.held_node = NULL;
}

static void publish(Flight *flight, bool may_be_bad)
{
    bool kubernetes = draw(&year.seed, 2);
    int patch = ++year.patch[kubernetes];
    const char *version = str_format(flight->home, kubernetes ? "1.34.%d" : "1.12.%d", patch);
    year.released[kubernetes][patch] = flight->now;
    push(flight->home, *(kubernetes ? &flight->patches.kubernetes : &flight->patches.os), version);
    if (!kubernetes && may_be_bad && !flight->model.bad_os && draw(&year.seed, 5) == 0) {
        flight->model.bad_os = version;
        year.bad_releases++;
    }
}

/* They roll back what a release broke, and apply the definition. */
static void visit_if_asked(Flight *flight)
{
    bool asked = false;
    each(note, flight->logbook.notes)
        asked = asked || note->held;
    if (!asked)
        return;
    year.visits++;
    print_message("a person is needed: %s\n", flight_notes(flight));
    size_t broken = 0;
    each(record, flight->model.ledger->nodes) {
        Machine *machine = model_machine(&flight->model, record->name);
        if (!str_eq(machine->os, flight->model.bad_os))
            continue;
        broken++;
        machine->os = model_machine(&flight->model, str_eq(record->name, "cp-1") ? "cp-2" : "cp-1")->os;
        machine->trouble = MACHINE_WELL;
        json_object_set(record->settings, SETTING_OS, jpack(flight->model.arena, "s", machine->os));
    }
    assert_true(broken <= 1);
    flight->model.bad_os = broken ? NULL : flight->model.bad_os;
    flight_apply(flight);
}

static void live_a_year(Arena *a, uint64_t seed)
{
    static void (*const events[])(Flight *) = {change_load, change_load, change_load, change_load,
                                               break_node,  break_node,  break_node,  lose_sight,
                                               lose_power,  reboot_host, work_on_node};
    memset(&year, 0, sizeof year);
    year.seed = seed;
    year.patch[0] = 6;
    year.patch[1] = 3;
    Flight *flight = flight_new(a, keys, seed);
    flight->distort = distort;
    flight->witness = witness;
    while (flight->now < FLIGHT_EPOCH + 365 * DAY) {
        if (draw(&year.seed, 8) == 0)
            publish(flight, true);
        else
            events[draw(&year.seed, COUNT(events))](flight);
        pass(flight, (4 + draw(&year.seed, 90)) * HOUR);
        visit_if_asked(flight);
    }
    flight->model.bad_os = NULL;
    publish(flight, false);
    pass(flight, 21 * DAY);

    const Spec *spec;
    Plan plan = model_plan(&flight->model, flight->definition, &spec);
    assert_string_equal(errors_of(a, &plan.problems), "");
    assert_int_equal(plan.changes.count, 0);
    assert_string_equal(flight_notes(flight), "");
    assert_string_equal(spec->kubernetes_version, str_format(a, "1.34.%d", year.patch[1]));
    assert_int_equal(model_count(&flight->model, false, true), flight->model.ledger->nodes.count);
    assert_int_equal(flight_waiting_pods(flight), 0);
    size_t needed = (flight->pods.count + PODS_PER_NODE - 1) / PODS_PER_NODE;
    assert_int_equal(flight_pool_size(flight, "auto"), needed > 2 ? needed - 2 : 0);
    for (DeedKind kind = DEED_START; kind <= DEED_PATCH; kind++)
        assert_true(year.deeds[kind] > 0);
    print_message("seed %d: %d faults, %d releases (%d bad); %d starts, %d restarts, %d replacements, %d growths, %d "
                  "removals, %d patches; a person came %d times\n",
                  (int)seed, year.faults, year.patch[0] + year.patch[1] - 9, year.bad_releases, year.deeds[DEED_START],
                  year.deeds[DEED_RESTART], year.deeds[DEED_REPLACE], year.deeds[DEED_GROW], year.deeds[DEED_SHRINK],
                  year.deeds[DEED_PATCH], year.visits);
    assert_true(year.visits <= year.bad_releases);
}

/* YEARS asks for more seeds. */
TEST(test_a_person_is_needed_only_for_a_bad_release)
{
    (void)a;
    for (long seed = 1; seed <= strtol(str_or(getenv("YEARS"), "1"), NULL, 10); seed++) {
        AUTO_ARENA own = arena_new();
        live_a_year(own, (uint64_t)seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_person_is_needed_only_for_a_bad_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
