/* The one plan from what exists to what the definition says. Repairs come first, then additions, then whatever
   disrupts, one node at a time, and then the stages of an upgrade. */
#include "losses.h"

typedef struct {
    Planner *planner;
    Upkeep *upkeeps; /* by node action */
    StepIds settled; /* what must be over before the next disruption */
    StepId tail;     /* the end of the latest one */
    StepId api, network;
    AddonChanges addons;
    Upgrade upgrade;
    bool moves_api;
} Apply;

static const Upkeep *upkeep_for(const Apply *apply, const NodeAction *action)
{
    return &apply->upkeeps[action - apply->planner->actions.items];
}

/* Start order needs a privilege that the site's role leaves out, so without it the key only warns. */
static void drop_start_order(Planner *planner, NodeAction *action)
{
    Adjustments kept = {0};
    bool wanted = needs_new_machine(action) && (action->node->start_order >= 0 || action->node->start_delay >= 0);
    each(adjustment, action->adjustments) {
        if (str_eq(adjustment->field.path, "startOrder"))
            wanted = true;
        else
            push(planner->arena, kept, *adjustment);
    }
    if (!wanted || site_allows(&planner->world->site, "/", "Sys.Modify") || planner->world->site.trouble)
        return;
    action->adjustments = kept;
    problem_warning(
        planner->problems,
        node_key_path(planner->arena, action->node, action->node->start_order >= 0 ? "startOrder" : "startDelay"),
        "To allow it, run `pveum role modify Slipway --append 1 --privs Sys.Modify`. That also lets the token change "
        "hosts' settings.",
        "The start order is not set: Proxmox asks for Sys.Modify on /, which the token lacks.");
}

static void describe_upkeep(Planner *planner, const NodeAction *action, const Upkeep *upkeep)
{
    Change change = {ACTION_UPDATE, action->node->name,
                     upkeep->starts    ? "Start the VM, which is stopped."
                     : upkeep->resumes ? "Resume the VM, which is paused."
                                       : "Change it while it runs.",
                     .fields = upkeep->fields};
    if (planner->inputs->operation == OPERATION_ADOPT) {
        change.action = ACTION_ADOPT;
        change.summary = str_format(planner->arena, "Take over VM %d (%s) as it runs.", action->record->vmid,
                                    action->record->hostname);
    } else if (action->versions.count) {
        change.action = ACTION_UPGRADE;
        change.summary = "Drain it, upgrade it, and wait until it is healthy.";
        change.fields = (Fields){0};
        each(field, action->versions)
            push(planner->arena, change.fields, *field);
        each(field, upkeep->fields)
            push(planner->arena, change.fields, *field);
    } else if (upkeep->restarts) {
        change.action = ACTION_RESTART;
        change.summary = planner->spec->kubernetes
                             ? "Drain it, restart it with the changes, and wait until it is healthy."
                             : "Restart it with the changes.";
    } else if (upkeep->moves) {
        change.action = ACTION_MOVE;
        change.summary = str_format(planner->arena, "Migrate the VM to %s.", action->node->host);
    }
    if (is_taken_back(planner, action)) {
        change.summary =
            str_format(planner->arena, "Take back VM %d (%s), which Slipway had lost from its records.%s%s",
                       action->record->vmid, action->record->hostname, change.action == ACTION_UPDATE ? "" : " ",
                       change.action == ACTION_UPDATE ? "" : change.summary);
        change.action = change.action == ACTION_UPDATE ? ACTION_ADOPT : change.action;
    }
    if (change.fields.count || change.action == ACTION_ADOPT)
        push(planner->arena, planner->plan->changes, change);
}

static void describe_nodes(Apply *apply)
{
    Planner *planner = apply->planner;
    each(action, planner->actions) {
        if (action->kind == NODE_KEEP)
            describe_upkeep(planner, action, upkeep_for(apply, action));
        else if (action->kind == NODE_REMOVE && action->record->successor)
            describe_removal(planner, action,
                             str_format(planner->arena,
                                        "Once the new %s works, remove %s, and delete its VM and disks.",
                                        action->record->successor, action->record->hostname));
        else if (action->kind == NODE_REMOVE)
            describe_removal(planner, action,
                             is_member(action->record, action->facts) && planner->spec->kubernetes
                                 ? "Drain the node, then delete its VM and disks."
                                 : "Delete its VM and disks.");
        else if (action->kind != NODE_UNSEEN)
            describe_creation(planner, action);
    }
}

/* Joins all that is under way into one step, so that the next has one thing to wait for. */
static StepId barrier(Apply *apply)
{
    if (!apply->settled.count)
        return apply->tail;
    Run run = run_for(apply->planner, NULL, apply->tail);
    run_await_all(&run, apply->settled);
    apply->settled = (StepIds){0};
    return apply->tail = run_checkpoint(&run);
}

static bool goes(const NodeAction *action)
{
    return action->kind == NODE_REMOVE || action->kind == NODE_REPLACE;
}

static void remove_node(Apply *apply, const NodeAction *action)
{
    Run run = run_for(apply->planner, action->record, barrier(apply));
    run_leave(&run, action);
    apply->tail = run.last;
}

/* Stopped nodes start together, because etcd may need several of them. Dead ones go before anything joins. */
static void repair(Apply *apply)
{
    Planner *planner = apply->planner;
    /* First, and through Proxmox alone: the old rules may be what keeps Slipway or a new node out. */
    each(action, planner->actions) {
        Run run = run_for(planner, &action->next, 0);
        if (upkeep_for(apply, action)->firewalls) {
            run_firewall(&run, action);
            push(planner->arena, apply->settled, run.last);
        }
    }
    each(action, planner->actions)
        if (upkeep_for(apply, action)->starts || upkeep_for(apply, action)->resumes)
            push(planner->arena, apply->settled, upkeep_start(planner, action));
    each(action, planner->actions)
        if (goes(action) && is_dead(action))
            remove_node(apply, action);
}

/* New nodes could not join otherwise: they would use an endpoint that nobody serves, or an address that the others take
   for another network's. */
static bool changes_first(const Apply *apply, const NodeAction *action)
{
    return action->kind == NODE_KEEP && action->settings.count &&
           ((apply->moves_api && action->node->controlplane) ||
            (by_key(action->settings, "network.subnet") && !apply->upgrade.moves_nodes));
}

static void readdress(Apply *apply)
{
    Planner *planner = apply->planner;
    each(action, planner->actions) {
        if (!changes_first(apply, action))
            continue;
        if (apply->upgrade.moves_nodes || apply->addons.removed.count || storage_left_by(planner, action).count)
            problem_error(planner->problems, "network", "Apply one after the other.",
                          "The cluster's addresses cannot change together with an upgrade, or with the removal of an "
                          "add-on or of storage.");
        apply->tail = upkeep_change(planner, action, upkeep_for(apply, action), barrier(apply), (Versions){0});
    }
    if (apply->moves_api)
        apply->tail = switch_api(planner, barrier(apply));
}

/* An upgrade pulls its images with the configuration that runs, so a new way to the registries cannot wait for it. */
static bool changes_before_pulls(const Apply *apply, const NodeAction *action)
{
    bool reroutes = false;
    each(field, action->settings)
        reroutes = reroutes || str_matches(field->path, "^(os\\.(registry.*|trustedCertificates)|secrets|"
                                                        "network\\.(proxy|dns|gateway|routes))$");
    /* What is leaving may still need the node's old configuration. */
    return reroutes && action->kind == NODE_KEEP && apply->upgrade.moves_nodes && !apply->addons.removed.count &&
           !storage_left_by(apply->planner, action).count;
}

static void begin_upgrade(Apply *apply)
{
    Planner *planner = apply->planner;
    each(action, planner->actions)
        if (changes_before_pulls(apply, action))
            apply->tail = upkeep_change(planner, action, upkeep_for(apply, action), barrier(apply), (Versions){0});
    apply->tail = prepare_upgrade(planner, &apply->upgrade, barrier(apply));
}

/* Before etcd exists, all machines boot together and one of them founds it. */
static void found_cluster(Apply *apply, StepId after)
{
    Planner *planner = apply->planner;
    Arena *a = planner->arena;
    const char *chosen =
        planner->inputs->operation == OPERATION_RECREATE ? NULL : planner->inputs->ledger->state.founder;
    Run *runs = arena_alloc(a, planner->actions.count * sizeof(Run)), *founder = NULL;
    each(action, planner->actions) {
        Run *run = &runs[action - planner->actions.items];
        if (!action->node || action->kind == NODE_UNSEEN || !action->node->controlplane)
            continue;
        *run = build_machine(planner, action, after, 0);
        if (!founder || str_eq(action->next.uuid, chosen))
            founder = run;
    }
    if (!founder)
        return;
    Run run = run_for(planner, founder->record, founder->last);
    /* The first choice may have been told already. Before another is, every candidate must be asked. */
    for (size_t i = 0; chosen && i < planner->actions.count; i++)
        run_await(&run, runs[i].last);
    planner->founding = run_step(&run, STEP_ETCD_BOOTSTRAP, "Start etcd", NULL, planner->spec->ready_timeout);
    run = run_for(planner, NULL, planner->founding);
    apply->api = run_step(&run, STEP_CLUSTER_API, "Wait for the Kubernetes API", NULL, planner->spec->ready_timeout);
    apply->network = install_foundations(planner, &apply->addons, apply->api);
    each(action, planner->actions) {
        Run *node = &runs[action - planner->actions.items];
        if (action->node && action->kind != NODE_UNSEEN && !action->node->controlplane)
            *node = build_machine(planner, action, after, 0);
        if (node->record) {
            build_node(node, action, apply->api, apply->network);
            push(a, apply->settled, node->last);
        }
    }
}

static StepId add_node(Apply *apply, const NodeAction *action, StepId after, StepId before_start)
{
    Run run = build_machine(apply->planner, action, after, before_start);
    /* Where Slipway does the joining, the turn is for that rather than for the start. */
    StepId turn = before_start ? before_start : apply->api;
    build_node(&run, action, flavor_can(apply->planner->flavor, CAN_JOIN) ? turn : 0, apply->network);
    return run.last;
}

/* Workers join together. Control-plane VMs are made together, but join etcd one at a time. */
static void grow(Apply *apply)
{
    Planner *planner = apply->planner;
    StepId repaired = apply->api = barrier(apply), joined = repaired;
    apply->network = install_foundations(planner, &apply->addons, apply->api);
    each(action, planner->actions) {
        if (predecessor_of(planner, action) || (action->kind != NODE_CREATE && action->kind != NODE_FINISH &&
                                                (action->kind != NODE_REPLACE || !is_dead(action))))
            continue;
        /* One that has been started before may be a member that the others need, so it waits for nothing. */
        bool in_turn =
            action->node->controlplane && (action->kind != NODE_FINISH || !is_member(action->record, action->facts));
        StepId last = add_node(apply, action, action->kind == NODE_REPLACE ? repaired : 0, in_turn ? joined : 0);
        joined = action->node->controlplane ? last : joined;
        push(planner->arena, apply->settled, last);
    }
}

static void restart_finished_nodes(Apply *apply)
{
    each(action, apply->planner->actions) {
        if (!restarts_once_built(apply->planner, action))
            continue;
        /* It has its configuration by then. */
        NodeAction built = *action;
        built.settings.count = 0;
        Run run = run_for(apply->planner, &action->next, barrier(apply));
        run_restart(&run, &built, true, (Versions){0});
        apply->tail = run.last;
    }
}

static void roll(Apply *apply)
{
    StepIds live = {0};
    Planner *planner = apply->planner;
    /* Before any node loses the disk, the mount or the label that its replicas need. */
    each(action, planner->actions)
        if (storage_left_by(planner, action).count)
            apply->tail = retire_storage(planner, action, barrier(apply));
    StepId retired = apply->tail;
    each(action, planner->actions) {
        const NodeAction *predecessor = predecessor_of(planner, action);
        if (action->kind == NODE_REPLACE && !is_dead(action))
            remove_node(apply, action);
        if (predecessor ? action->kind != NODE_KEEP && action->kind != NODE_UNSEEN
                        : action->kind == NODE_REPLACE && !is_dead(action))
            apply->tail = add_node(apply, action, barrier(apply), 0);
        if (predecessor)
            remove_node(apply, predecessor);
    }
    /* The newest workers first, and the control plane last. */
    for (int controlplane = 0; controlplane <= 1; controlplane++) {
        for (size_t i = planner->actions.count; i-- > 0;) {
            const NodeAction *action = &planner->actions.items[i];
            if (action->kind == NODE_REMOVE && !is_dead(action) && action->record->controlplane == controlplane &&
                !spec_node(planner->spec, action->record->successor))
                remove_node(apply, action);
        }
    }

    each(action, planner->actions) {
        const Upkeep *upkeep = upkeep_for(apply, action);
        if (changes_first(apply, action) || changes_before_pulls(apply, action) ||
            upgrade_take_along(planner, &apply->upgrade, action, upkeep))
            continue;
        /* A configuration goes to one node at a time as well, so that a bad one stops at the first. */
        if (upkeep->restarts || upkeep->moves || upkeep->starts || upkeep->resumes ||
            (action->kind == NODE_KEEP && action->settings.count))
            apply->tail = upkeep_change(planner, action, upkeep, barrier(apply), (Versions){0});
        else if (upkeep->fields.count)
            push(planner->arena, live,
                 upkeep_change(planner, action, upkeep, storage_left_by(planner, action).count ? retired : 0,
                               (Versions){0}));
    }
    each(step, live)
        push(planner->arena, apply->settled, *step);
}

static void recreate(Apply *apply)
{
    Planner *planner = apply->planner;
    Change change = {ACTION_DELETE, TARGET_CLUSTER,
                     .summary = "Delete its volumes, and its etcd snapshots, which only its old keys open."};
    describe_all_volumes_lost(planner, &change.fields);
    describe_lost_snapshots(planner, &change.fields);
    if (change.fields.count)
        push(planner->arena, planner->plan->changes, change);
    Run run = run_for(planner, NULL, 0);
    run_await_all(&run, run_dismantle(planner));
    planner->fresh_start = run_step(&run, STEP_CLUSTER_RESET, "Forget the old cluster's keys",
                                    &(StepArgs){.flavor_state = planner->world->flavor_state}, 0);
    if (planner->spec->kubernetes)
        found_cluster(apply, planner->fresh_start);
    each(action, planner->actions)
        if (!planner->spec->kubernetes && action->node && action->kind != NODE_UNSEEN)
            push(planner->arena, apply->settled, add_node(apply, action, planner->fresh_start, 0));
}

void plan_apply(Planner *planner)
{
    Arena *a = planner->arena;
    Apply apply = {.planner = planner, .upkeeps = arena_alloc(a, planner->actions.count * sizeof(Upkeep))};
    planner->birth_spec = spec_at(a, planner->spec, base_versions(a, planner->inputs, planner->world));
    planner->image =
        planner->flavor->image(a, planner->inputs->site, planner->birth_spec, NULL, planner->world->flavor_state);
    each(action, planner->actions) {
        drop_start_order(planner, action);
        if (action->kind == NODE_KEEP || action->kind == NODE_FINISH)
            machine_check_adjustments(a, &planner->world->site, action->node, &action->facts->vm, action->adjustments,
                                      planner->problems);
        apply.upkeeps[action - planner->actions.items] = upkeep_of(planner, action);
    }
    check_changes(planner);
    check_limits(planner);
    check_firewall(planner);
    allocate(planner);
    check_ha(planner);
    warn_of_worse_host_losses(planner);
    write_ledger(planner);
    check_snapshot_settings(planner);
    check_node_secrets(planner);
    apply.upgrade = describe_upgrade(planner);
    describe_nodes(&apply);
    suggest_renames(planner);
    apply.moves_api = begin_api_move(planner);
    apply.addons = describe_addons(planner);

    if (planner->inputs->operation == OPERATION_RECREATE) {
        recreate(&apply);
    } else if (!is_bootstrapped(planner->inputs) && planner->spec->kubernetes) {
        repair(&apply);
        found_cluster(&apply, apply.tail);
        restart_finished_nodes(&apply);
    } else {
        repair(&apply);
        readdress(&apply);
        grow(&apply);
        restart_finished_nodes(&apply);
        if (apply.upgrade.moves_nodes)
            begin_upgrade(&apply);
        /* Before the nodes lose what a leaving add-on needs of them. */
        if (apply.addons.removed.count)
            apply.tail = remove_addons(planner, &apply.addons, barrier(&apply));
        roll(&apply);
        if (apply.upgrade.stages.count)
            apply.tail = roll_upgrade(planner, &apply.upgrade, barrier(&apply));
    }
    push(a, apply.settled, apply.tail);
    push(a, apply.settled, apply.network);
    plan_ha_rule(planner, apply.settled);
    StepIds installed = finish_addons(planner, &apply.addons, apply.settled);
    each(step, installed)
        push(a, apply.settled, *step);
    finish_storage(planner, &apply.settled);
    if (apply.moves_api) {
        StepId moved = end_api_move(planner, apply.settled);
        push(a, apply.settled, moved);
    }
    /* A build, or a new add-on, is done only when the checks have passed, so a retry makes them again. */
    if ((!is_bootstrapped(planner->inputs) || apply.addons.adds) && planner->inputs->operation != OPERATION_ADOPT &&
        planner->spec->kubernetes)
        planner->plan->ledger->state.unverified = true;
    if (planner->plan->ledger->state.unverified && !is_powered_off(planner->inputs, planner->world))
        run_checks(planner, apply.settled);
    if (planner->inputs->operation == OPERATION_APPLY && is_powered_off(planner->inputs, planner->world))
        problem_add(planner->problems, planner->plan->changes.count ? SEVERITY_ERROR : SEVERITY_WARNING, "name",
                    "Start it first.", "The cluster is shut down.");
    else if (is_bootstrapped(planner->inputs) && planner->world->kube_trouble)
        problem_warning(planner->problems, "kubernetes", "Labels, taints and add-ons were not compared.",
                        "Kubernetes cannot be seen: %s.", planner->world->kube_trouble);
    /* Last, since a cluster that is shut down can take these. */
    describe_other_settings(planner);
    if (!planner->inputs->scheduled)
        discard_returned(planner);
    if (planner->inputs->operation == OPERATION_APPLY)
        correct_zones(planner, false);
}
