/* From a request to a plan: gathers the inputs, observes, and calls the planner. */
#include "internal.h"

#include <inttypes.h>

static bool survey(App *app, Arena *a, Draft *draft, Error *error)
{
    AdoptRequest *given = draft->request.adopt ? NEW(a, AdoptRequest) : NULL;
    if (given) {
        *given = *draft->request.adopt;
        if (!complete_from_export(a, app->grammar, draft->cluster, given, error))
            return false;
    }
    Adoption adoption = {draft->cluster, given ? driver_find(given->flavor) : NULL, given};
    if (!given || !adoption.driver || !draft->cluster ||
        (!given->ledger && (!adoption.driver->adopt || (!given->vmids.count && !given->tag && !given->pool))))
        return fail(error, ERROR_INVALID,
                    "Adopting needs the cluster's name, a flavor of Kubernetes, and VMIDs, a tag or a pool to choose "
                    "its VMs by.");
    if (revision_get(a, app->store, draft->cluster, 0, error))
        return fail(error, ERROR_CONFLICT, "There is already a cluster named %s.", draft->cluster);
    ClusterEnv env;
    Ledger *ledger;
    if (!env_open(app, a, given->site, &env, error))
        return false;
    if (given->ledger) {
        draft->definition = given->definition;
        draft->inputs.ledger = given->ledger;
        draft->moves_in = true;
        return cluster_confirm_export(a, &env, app->grammar, &adoption, error);
    }
    if (!cluster_survey(a, &env, app->grammar, &adoption, &draft->definition, &ledger, error))
        return false;
    draft->inputs.ledger = ledger;
    draft->exported = given->exported;
    return true;
}

static bool choose_definition(App *app, Arena *a, Draft *draft, Error *error)
{
    Operation operation = draft->inputs.operation;
    int64_t revision = draft->request.revision;
    if (operation == OPERATION_ADOPT)
        return survey(app, a, draft, error);
    if ((draft->definition || revision) && !traits_of(operation)->applies)
        return fail(error, ERROR_INVALID, "The operation %s takes a cluster's name, not a definition.",
                    traits_of(operation)->name);
    if (!draft->definition && !draft->cluster)
        return fail(error, ERROR_INVALID, "Give a definition, or the name of a cluster.");
    const Revision *stored = draft->definition ? NULL : revision_get(a, app->store, draft->cluster, revision, error);
    if (stored)
        draft->definition = stored->definition;
    return draft->definition;
}

static bool choose_nodes(Arena *a, Draft *draft, Error *error)
{
    /* Kept as UUIDs, so that a retry never takes the replacement for the node that was meant. */
    if (!draft->request.uuids) {
        Strings *uuids = NEW(a, Strings);
        each(name, draft->request.nodes) {
            const NodeRecord *record = ledger_find_known_as(draft->inputs.ledger, *name);
            size_t before = uuids->count;
            each(other, draft->inputs.ledger->nodes)
                if (record ? other == record : str_eq(other->pool, *name) && !other->successor)
                    push(a, *uuids, other->uuid);
            if (uuids->count == before)
                return fail(error, ERROR_NOT_FOUND, "The cluster %s has no node named %s.", draft->cluster, *name);
        }
        draft->request.uuids = uuids;
    }
    draft->inputs.chosen = *draft->request.uuids;
    return !traits_of(draft->inputs.operation)->needs_nodes || draft->inputs.chosen.count ||
           fail(error, ERROR_INVALID, "Name the nodes.");
}

static bool read_stored(App *app, Arena *a, Draft *draft, const char **in_force, Error *error)
{
    Inputs *inputs = &draft->inputs;
    inputs->appliance = appliance_id(a, app->store);
    inputs->earmarked = earmarks_of_others(app, a, draft->cluster, inputs->spec->site);
    AUTO_TRANSACTION consistent = transaction_begin(app->store);
    const Revision *revision = revision_get(a, app->store, draft->cluster, 0, error);
    if (!revision && error->kind != ERROR_NOT_FOUND)
        return false;
    if (!revision && !traits_of(inputs->operation)->registers)
        return false;
    draft->revision = revision ? revision->number : 0;
    draft->definition_changed = !revision || !str_eq(revision->definition, draft->definition);
    *in_force = revision ? revision->definition : NULL;
    if (!inputs->ledger)
        inputs->ledger = revision ? ledger_get(a, app->store, draft->cluster, error)
                                  : ledger_new(a, draft->cluster, inputs->spec->site);
    if (draft->request.base_revision && *draft->request.base_revision != draft->revision) {
        error_set(error, ERROR_CONFLICT,
                  revision ? "%s saved revision %" PRId64 " of this cluster while you were editing."
                           : "%s removed the cluster while you were editing.",
                  revision ? revision->author : "Someone", draft->revision);
        if (revision && !*draft->request.base_revision) {
            error_set(error, ERROR_CONFLICT, "There is already a cluster named %s.", draft->cluster);
            return fail_hint(error, TAKEN_NAME_HINT);
        }
        return fail_hint(error, "Nothing was changed. Look at its newest revision, and make your edit on top of it.");
    }
    if (inputs->operation == OPERATION_RESTORE) {
        if (!(inputs->snapshot = snapshot_get(a, app->store, draft->cluster, draft->request.snapshot, error)))
            return false;
        draft->request.snapshot = inputs->snapshot->id;
    }
    const JobSummary *latest = latest_job(a, app->store, draft->cluster, error);
    if (!latest)
        return false;
    draft->latest_job = *latest;
    return inputs->ledger && stored_secret_versions(a, app->store, &inputs->secrets, error) &&
           claims_of_others(a, app->store, draft->cluster, inputs->spec->site, &inputs->others, error) &&
           limits_get(a, app->store, draft->cluster, &inputs->limits, error) && choose_nodes(a, draft, error);
}

static bool open_site(App *app, Arena *a, Draft *draft, ClusterEnv *env)
{
    const Spec *spec = draft->inputs.spec;
    Problems *problems = &draft->plan.problems;
    AUTO_ERROR error = {0};
    if (!str_eq(spec->site, draft->inputs.ledger->site)) {
        problem_error(problems, "site", "Set it back, or give the new cluster another name.",
                      "The cluster %s is on the site %s.", spec->name, draft->inputs.ledger->site);
        return false;
    }
    if (env_open(app, a, spec->site, env, &error))
        return true;
    AUTO_ERROR ignored = {0};
    Strings names = {0};
    each_json(site, sites_list(a, app->store, &ignored))
        push(a, names, jstr(site, "name"));
    problem_error(problems, "site",
                  names.count ? str_format(a, "The sites are: %s.", strings_join(a, names, ", "))
                              : "Connect a Proxmox site first.",
                  "%s", error.message);
    return false;
}

/* An autoscaled node that a restored backup does not know is taken back like any other. */
static bool tune_to_strays(Arena *a, Draft *draft)
{
    const Spec *spec = draft->inputs.spec;
    size_t known = draft->tuning.nodes.count;
    each(stray, draft->world->strays)
        if (stray->kind == STRAY_LOST && stray->of_this_cluster && draft->inputs.operation == OPERATION_APPLY &&
            !spec_node(spec, stray->mark.node) && spec_node(spec->largest, stray->mark.node))
            push(a, draft->tuning.nodes, stray->mark.node);
    return draft->tuning.nodes.count > known;
}

/* The definition was read before its ledger was known. */
static void tune(App *app, Arena *a, Draft *draft, bool again)
{
    const Spec *defined = draft->inputs.spec;
    Problems *problems = &draft->plan.problems, ignored;
    const Tuning *tuning = &draft->tuning;
    const struct {
        const char *key, *defined, *patched;
    } versions[] = {{"os.version", defined->os_version, tuning->os_version},
                    {"kubernetes.version", defined->kubernetes_version, tuning->kubernetes_version}};
    bool applies = traits_of(draft->inputs.operation)->applies;
    if ((!defined->autoscaled.count && !tuning->os_version && !tuning->kubernetes_version && !tuning->hostnames.count &&
         !again))
        return;
    const Problems before = *problems;
    draft->inputs.spec =
        cluster_parse_tuned(a, app->grammar, draft->definition, *tuning, applies ? problems : &ignored);
    for (size_t i = 0; applies && !draft->request.for_status && i < COUNT(versions); i++)
        if (is_later_patch(versions[i].patched, versions[i].defined))
            problem_warning(problems, versions[i].key,
                            str_format(a, "Write %s here when you can.", versions[i].patched),
                            "The autopilot has installed %s, which stays in the place of %s.", versions[i].patched,
                            versions[i].defined);
    if (!applies)
        return;
    size_t parsed = problems->list.count;
    for (size_t i = draft->parsed; i < before.list.count; i++)
        push(a, problems->list, before.list.items[i]);
    draft->parsed = parsed;
}

/* After the plan's own ledger has changed. */
static void look_again(App *app, Arena *a, Draft *draft, ClusterEnv *env)
{
    draft->tuning = cluster_tuning(a, draft->inputs.ledger, draft->request.steering);
    tune(app, a, draft, true);
    env->spec = draft->inputs.spec;
    draft->world = cluster_observe(a, env, &draft->inputs, &draft->plan.problems);
}

bool draft_observe(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error)
{
    if (!request.seed)
        request.seed = random_hex(a, CRYPTO_KEY_SIZE);
    *draft = (Draft){request, request.cluster, request.definition, .plan = {.arena = a}};
    Inputs *inputs = &draft->inputs;
    *inputs = (Inputs){.operation = request.operation,
                       .canary = request.canary,
                       .scheduled = request.scheduled,
                       .for_status = request.for_status,
                       .steering = request.steering,
                       .delete_foreign_volumes = request.delete_foreign_volumes,
                       .seed = key_derive(&(CryptoKey){{0}}, request.seed),
                       .named_pods = request.named_pods,
                       .allotted = request.allotted};
    if (!choose_definition(app, a, draft, error))
        return false;

    Problems *problems = &draft->plan.problems;
    const Spec *spec = inputs->spec = cluster_parse(a, app->grammar, draft->definition, problems);
    /* A cluster can be stopped or destroyed whatever a later Slipway thinks of its definition. */
    if (!traits_of(inputs->operation)->applies)
        problems->list.count = 0;
    draft->parsed = problems->list.count;
    if (spec && spec->name && draft->cluster && !str_eq(spec->name, draft->cluster))
        problem_error(problems, "name",
                      str_format(a, "Set it back to %s. Another name is another cluster.", draft->cluster),
                      "A cluster cannot be renamed.");
    bool readable = spec && spec->name && spec->site && flavor_find(spec->flavor);
    if (!readable && !problems_block(problems))
        problem_error(problems, "", "Use the version of Slipway that wrote it.",
                      "The stored definition cannot be read by this version of Slipway.");
    if (!readable || problems_at(problems, "name"))
        return true;
    draft->cluster = spec->name;
    if (draft->exported)
        warn_of_export_losses(a, draft->exported, draft->definition, problems);
    if (draft->moves_in)
        problem_warning(problems, "name", "Run `slipway forget` there, or both will change it.",
                        "The appliance that this export is from must no longer manage the cluster.");
    ClusterEnv env;
    const char *in_force;
    Problems old_problems;
    if (!read_stored(app, a, draft, &in_force, error))
        return false;
    const Ledger *stored = inputs->ledger;
    if (traits_of(inputs->operation)->applies)
        follow_renamed_pools(a, inputs, problems);
    draft->tuning = cluster_tuning(a, inputs->ledger, request.steering);
    tune(app, a, draft, false);
    bool as_it_stands = !draft->definition_changed && !request.scheduled;
    inputs->previous = !in_force      ? NULL
                       : as_it_stands ? inputs->spec
                                      : cluster_parse_tuned(a, app->grammar, in_force,
                                                            cluster_tuning(a, stored, (Steering){0}), &old_problems);
    if (!open_site(app, a, draft, &env))
        return true;
    env.spec = inputs->spec;
    env.cache = cache_new(a, CONNECTION_LIFE);
    if (request.routine)
        env.connections = env.cache;
    inputs->site = env.site;
    draft->world = cluster_observe(a, &env, inputs, problems);
    bool grown = tune_to_strays(a, draft);
    if (grown)
        tune(app, a, draft, true);
    if (take_back_strays(a, inputs, draft->world) || grown)
        look_again(app, a, draft, &env);
    if (request.surge && inputs->operation == OPERATION_APPLY &&
        make_way_for_successors(a, inputs, draft->world, problems))
        look_again(app, a, draft, &env);
    return true;
}

bool draft_plan(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error)
{
    if (traits_of(request.operation)->of_site)
        return draft_host_plan(app, a, request, draft, error);
    if (request.site || request.host)
        return fail(error, ERROR_INVALID, "The operation %s takes no site and no host.",
                    traits_of(request.operation)->name);
    if (!draft_observe(app, a, request, draft, error))
        return false;
    /* With pools unreadable, every node would look unwanted. */
    if (draft->world && (!problems_at(&draft->plan.problems, "pools") || draft->inputs.spec->nodes.count))
        cluster_plan(&draft->plan, &draft->inputs, draft->world);
    return true;
}

static const char *host_summary(Arena *a, const Draft *draft)
{
    bool drains = draft->request.operation == OPERATION_HOST_DRAIN;
    size_t moves = 0, others = 0;
    each(change, draft->plan.changes) {
        moves += change->action == ACTION_MOVE;
        others += change->action != ACTION_MOVE && str_has(change->target, "/");
    }
    Strings parts = {0};
    if (moves)
        push(a, parts, str_format(a, "%zu to move", moves));
    if (others)
        push(a, parts, str_format(a, "%zu to %s", others, drains ? "shut down" : "put back into service"));
    return str_format(a, "%s %s, with %s", drains ? "Drain" : "Restore", draft->request.host,
                      str_or(strings_join(a, parts, " and "), "no node to move"));
}

ShownPlan draft_show(Arena *a, const Draft *draft)
{
    ShownPlan shown = {.cluster = draft->cluster,
                       .operation = draft->request.operation,
                       .base_revision = draft->revision,
                       .definition_changed = draft->definition_changed,
                       .definition = draft->definition,
                       .summary = str_or(traits_of(draft->request.operation)->summary, plan_summary(a, &draft->plan)),
                       .changes = draft->plan.changes,
                       .problems = draft->plan.problems.list,
                       .rationale = draft->request.rationale};
    shown.destructive = shown.operation == OPERATION_ROTATE;
    each(change, shown.changes)
        shown.destructive = shown.destructive || change_is_destructive(change);
    if (traits_of(shown.operation)->of_site)
        shown.summary = host_summary(a, draft);
    each(part, draft->parts)
        shown.second_approval = shown.second_approval || part->inputs.spec->approval == APPROVAL_ALL;
    Proposal proposal = {&shown, draft->inputs.previous, draft->inputs.spec};
    shown.second_approval = policy_needs_second_person(proposal);
    if (draft->world)
        shown.grants = policy_new_grants(a, proposal);
    return shown;
}
