#include "flight.h"

static Flight *current;

static void copy(Arena *a, const Codec *codec, const void *from, void *to)
{
    AUTO_ARENA scratch = arena_new();
    AUTO_ERROR error = {0};
    assert_true(decode(a, codec, jclone(a, encode(scratch, codec, from)), to, "The copy", &error));
}

static Machine copy_machine(Arena *a, const Machine *old)
{
    Machine machine = *old;
    const char **texts[] = {&machine.uuid, &machine.hostname, &machine.os, &machine.zone, &machine.vm.host};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = str_copy(a, *texts[i]);
    machine.vm.config = (Pairs){0};
    copy(a, &pairs_codec, &old->vm.config, &machine.vm.config);
    machine.vm.current = machine.vm.config;
    if (!old->kube)
        return machine;
    machine.kube = NEW(a, KubeNode);
    machine.kube->unschedulable = old->kube->unschedulable;
    copy(a, &pairs_codec, &old->kube->labels, &machine.kube->labels);
    copy(a, &pairs_codec, &old->kube->annotations, &machine.kube->annotations);
    return machine;
}

/* Through the stored forms, as a restart of the server would. */
static void renew_arena(Flight *flight)
{
    Model old = flight->model, *model = &flight->model;
    Arena *a = model->arena = arena_new();
    Logbook logbook = {0};
    Problems problems;
    model->ledger = ledger_new(a, "home", "lab");
    model->machines.items = NULL;
    model->machines.count = model->machines.capacity = 0;
    model->drained_hosts = (Strings){0};
    copy(a, &strings_codec, &old.drained_hosts, &model->drained_hosts);
    copy(a, &ledger_state_codec, &old.ledger->state, &model->ledger->state);
    copy(a, LIST_OF(&node_record_codec), &old.ledger->nodes, &model->ledger->nodes);
    copy(a, &logbook_codec, &flight->logbook, &logbook);
    flight->logbook = logbook;
    each(machine, old.machines)
        if (ledger_find_uuid(old.ledger, machine->uuid))
            push(a, model->machines, copy_machine(a, machine));
    model->spec = cluster_parse_tuned(a, model->grammar, flight->definition,
                                      cluster_tuning(a, model->ledger, (Steering){0}), &problems);
    arena_free(old.arena);
}

static bool takes_pods(const KubeNode *node)
{
    return kube_node_is_ready(node) && !node->unschedulable && !node->taints.count;
}

static int64_t millicores_on(const Flight *flight, const char *host)
{
    int64_t sum = 0;
    each(pod, flight->pods)
        sum += str_eq(pod->host, host) ? pod->requests.millicores : 0;
    return sum;
}

static void schedule(Flight *flight, const World *world)
{
    Strings open = {0};
    each(facts, world->nodes)
        if (takes_pods(facts->kube))
            push(flight->model.arena, open, facts->kube->name);
    each(pod, flight->pods)
        if (pod->movable && !strings_have(open, pod->host))
            pod->host = NULL;
    each(pod, flight->pods) {
        const char *emptiest = NULL;
        each(host, open)
            emptiest = !pod->host && (!emptiest || millicores_on(flight, *host) < millicores_on(flight, emptiest))
                           ? *host
                           : emptiest;
        if (emptiest && !flight->scheduler_refuses &&
            millicores_on(flight, emptiest) + pod->requests.millicores <= 1950)
            pod->host = str_copy(flight->home, emptiest);
    }
}

static void add_kubernetes(Arena *a, Inputs *inputs, World *world)
{
    (void)a, (void)inputs;
    world->tenants_seen = world->addons.replicas_seen = true;
    world->daemons = current->daemons;
    world->budgets = current->budgets;
    world->addons.replicated = current->volumes;
    if (current->distort)
        current->distort(current, world);
    schedule(current, world);
    world->tenants = current->pods;
}

static void free_model(void *flight)
{
    arena_free(((Flight *)flight)->model.arena);
}

Flight *flight_new(Arena *a, const char *changes, uint64_t seed)
{
    Flight *flight = current = NEW(a, Flight);
    *flight =
        (Flight){model_new(arena_new(), cluster_grammar(a), seed), a, definition_with(a, changes), .now = FLIGHT_EPOCH};
    arena_defer(a, free_model, flight);
    flight->model.amend = add_kubernetes;
    flight_apply(flight);
    return flight;
}

void flight_end_job(Flight *flight, Operation operation, bool succeeded)
{
    flight->now += 5 * MINUTE;
    flight->job =
        (JobSummary){flight->job.id + 1, .operation = operation, .state = succeeded ? JOB_SUCCEEDED : JOB_FAILED};
    renew_arena(flight);
}

void flight_apply(Flight *flight)
{
    const Spec *spec;
    Plan plan = model_plan(&flight->model, flight->definition, &spec);
    assert_string_equal(errors_of(flight->model.arena, &plan.problems), "");
    flight_end_job(flight, OPERATION_APPLY, model_apply(&flight->model, &plan, spec, SIZE_MAX));
}

static const char *carry_out(Flight *flight, const Intent *first)
{
    Arena *a = flight->model.arena;
    const char *refusal = NULL;
    for (const Intent *intent = first; intent; intent = intent_halved(a, intent)) {
        const Spec *spec;
        Plan plan = model_plan_request(&flight->model, flight->definition, intent->request, &spec);
        ShownPlan shown = {.cluster = "home", .changes = plan.changes, .problems = plan.problems.list};
        if ((refusal = policy_beyond_intent(a, intent, &shown)))
            continue;
        if (flight->witness)
            flight->witness(flight, &intent->deed);
        const char *text = str_copy(flight->home, intent->deed.text);
        flight->logbook = logbook_after_start(a, flight->logbook, intent, flight->job.id + 1);
        flight_end_job(flight, intent->request.operation, model_apply(&flight->model, &plan, spec, SIZE_MAX));
        return text;
    }
    flight->logbook = logbook_after_refusal(a, flight->logbook, first, refusal, flight->now);
    flight->now += SECOND;
    return NULL;
}

const char *flight_fly(Flight *flight, int64_t duration)
{
    Strings deeds = {0};
    for (int64_t end = flight->now + duration, looks = 1; flight->now < end; looks++) {
        if (looks % 200 == 0)
            renew_arena(flight);
        Inputs inputs = {0};
        World world;
        model_observe(&flight->model, flight->model.spec, &inputs, &world);
        Outlook outlook = {&inputs,
                           &world,
                           flight->now,
                           flight->job,
                           flight->job,
                           flight->lever,
                           autopilot_asks_for_patches(inputs.spec, &flight->logbook, flight->now) ? &flight->patches
                                                                                                  : NULL};
        Decision decision = autopilot_decide(flight->model.arena, &outlook, flight->logbook);
        flight->logbook = decision.logbook;
        const char *done = decision.intent ? carry_out(flight, decision.intent) : NULL;
        if (done)
            push(flight->home, deeds, done);
        if (!decision.intent)
            flight->now = decision.next < end ? decision.next : end;
    }
    return strings_join(flight->home, deeds, " ");
}

const char *flight_notes(const Flight *flight)
{
    Strings lines = {0};
    each(note, flight->logbook.notes)
        push(flight->home, lines, str_format(flight->home, "%s%s", note->held ? "!" : "", note->text));
    return strings_join(flight->home, lines, "\n");
}

Tenant *flight_add_pod(Flight *flight, const char *name, int64_t millicores)
{
    static int made;
    push(flight->home, flight->pods,
         (Tenant){name,
                  NULL,
                  {millicores, 0, 1},
                  .movable = true,
                  .namespace = "apps",
                  .uid = str_format(flight->home, "pod-%d", ++made)});
    return &flight->pods.items[flight->pods.count - 1];
}

size_t flight_pool_size(const Flight *flight, const char *pool)
{
    size_t size = 0;
    each(record, flight->model.ledger->nodes)
        size += str_eq(record->pool, pool);
    return size;
}

size_t flight_waiting_pods(const Flight *flight)
{
    size_t waiting = 0;
    each(pod, flight->pods)
        waiting += !pod->host;
    return waiting;
}
