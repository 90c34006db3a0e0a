/* A node that stays: what differs, and the steps that settle it. */
#include "internal.h"

bool follows_host_key(const NodeAction *action)
{
    const char *host = action->node->host;
    return action->kind == NODE_KEEP && host && !str_eq(host, action->record->host_key) &&
           !str_eq(host, action->facts->vm.host);
}

bool leaves_power(const Planner *planner, const NodeAction *action)
{
    return planner->inputs->scheduled || strings_have(action->node->ignore, "power");
}

/* The device because of which the node moves only while it is off, or NULL. */
static const char *moves_cold_for(const Planner *planner, const NodeAction *action)
{
    const Vm *vm = &action->facts->vm;
    bool runs = vm->running || (!leaves_power(planner, action) && !is_powered_off(planner->inputs, planner->world));
    return follows_host_key(action) && runs
               ? device_in_the_way(&planner->world->site, machine_devices(planner->arena, vm->current))
               : NULL;
}

static void run_migrate(Run *run, const NodeAction *action)
{
    run_step(run, STEP_MACHINE_MIGRATE, str_format(run->planner->arena, "Migrate the VM to %s", action->node->host),
             &(StepArgs){.host = action->node->host}, 0);
    run_zone(run, action, action->node->host);
}

Upkeep upkeep_of(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeSpec *node = action->node;
    const NodeFacts *facts = action->facts;
    Upkeep upkeep = {0};
    if (action->kind != NODE_KEEP)
        return upkeep;
    if (action->record->former_name)
        fields_add_text(a, &upkeep.fields, "name", action->record->former_name, node->name, EFFECT_LIVE,
                        "It keeps its VM and its host name.");
    each(adjustment, action->adjustments)
        push(a, upkeep.fields, adjustment->field);
    each(field, action->settings)
        push(a, upkeep.fields, *field);
    const char *device = moves_cold_for(planner, action);
    upkeep.restarts = fields_effect(upkeep.fields) == EFFECT_RESTART || device;
    upkeep.relabels =
        facts->kube && labels_differ(a, node, action->record, facts->kube, &upkeep.fields, &(NodePatch){0});

    upkeep.firewalls = describe_firewall(planner, action, &upkeep.fields);
    bool parked = is_parked(planner->world, action->record);
    upkeep.starts = !facts->vm.running && !parked && !leaves_power(planner, action) &&
                    !is_powered_off(planner->inputs, planner->world);
    if (upkeep.starts)
        fields_add_text(a, &upkeep.fields, "power", "stopped", "running", EFFECT_LIVE,
                        "Add `ignore: [power]` to leave it off.");
    upkeep.resumes = facts->vm.paused && !leaves_power(planner, action);
    if (upkeep.resumes)
        fields_add_text(a, &upkeep.fields, "power", "paused", "running", EFFECT_LIVE,
                        "Add `ignore: [power]` to leave it paused.");
    upkeep.moves = follows_host_key(action);
    if (upkeep.moves)
        fields_add_text(
            a, &upkeep.fields, "host", facts->vm.host, node->host, device ? EFFECT_RESTART : EFFECT_LIVE,
            str_format(a, "%s%s",
                       device ? str_format(a, "With the device %s, Proxmox moves the VM only while it is off.", device)
                              : "Proxmox migrates the VM while it runs.",
                       machine_describe_copies(a, &planner->world->site, node, &facts->vm, node->host)));
    upkeep.uncordons = cordoned_by_us(facts->kube) && !parked && !planner->inputs->scheduled;
    if (upkeep.uncordons)
        push(a, upkeep.fields,
             (Field){"schedulable", json_false(), json_true(), EFFECT_LIVE, .why = "An earlier job left it cordoned."});
    if (ha_differs(action))
        push(a, upkeep.fields,
             (Field){"ha", json_boolean(!node->ha), json_boolean(node->ha), EFFECT_LIVE,
                     .why = node->ha ? "From then on, Proxmox's HA manager starts, stops and migrates the VM."
                                     : "The VM stays as it is."});
    upkeep.unseeds = action->record->seed_host || machine_has_seed(&facts->vm);
    if (upkeep.unseeds)
        fields_add_text(a, &upkeep.fields, "seed", "stored", NULL, EFFECT_LIVE,
                        "It holds secrets, and the node no longer needs it.");
    return upkeep;
}

static Run begin(Planner *planner, const NodeAction *action, StepId after)
{
    Run run = run_for(planner, &action->next, after);
    each(adjustment, action->adjustments)
        if (adjustment->kind == ADJUST_POOL)
            run_await(&run, ensure_pool(planner, action->node->proxmox_pool));
    return run;
}

StepId upkeep_start(Planner *planner, const NodeAction *action)
{
    Run run = begin(planner, action, 0);
    /* One that is resumed does not boot. */
    bool boots = !action->facts->vm.paused;
    if (boots)
        run_configure(&run, action, EFFECT_RESTART);
    run_start(&run, action->facts->vm.host);
    run_return(&run, boots ? action->facts->kube : NULL);
    return run.last;
}

void check_restart(Planner *planner, const NodeAction *action)
{
    const NodeRecord *record = &action->next;
    const char *path = str_format(planner->arena, "nodes.%s", record->name);
    if (record->controlplane && planner->spec->controlplanes == 2 && action->facts->etcd_healthy)
        problem_error(planner->problems, path, "Use three control-plane nodes, or one.",
                      "Restarting %s would cost a control plane of two its quorum.", record->name);
    if (record->controlplane && planner->spec->controlplanes == 1)
        problem_warning(planner->problems, path, "Three control-plane nodes would avoid that.",
                        "%s is the only control-plane node: %s down while it restarts.", record->name,
                        planner->spec->nodes.count == 1 ? "the API and all workloads are" : "the Kubernetes API is");
}

void run_restart(Run *run, const NodeAction *action, bool with_changes, Versions to)
{
    Planner *planner = run->planner;
    Arena *a = planner->arena;
    const char *os_version = to.os;
    check_restart(planner, action);
    StepId first = run_begin_disruption(run, action, false);
    plan_step(planner->plan, first)->args.gate.whole_etcd = os_version || to.kubelet;
    /* A system that takes its configuration only while it runs may need the new devices for it. */
    bool afterwards = planner->flavor->configures_after_boot;
    /* An upgrade reads the configuration that runs, and not one that is staged. */
    bool staged = !os_version || action->facts->config_needs_restart || !by_key(action->settings, SETTING_UPGRADE_ARGS);
    if (with_changes && action->settings.count && !afterwards)
        run_step(run, STEP_NODE_CONFIGURE, staged ? "Stage the new configuration" : "Apply the new configuration",
                 &(StepArgs){.configure = {.staged = staged, .mounts = volumes_to_mount(a, action)}}, 0);
    /* An upgrade restarts the system but not the VM, so it takes up none of Proxmox's changes. */
    bool migrates = with_changes && moves_cold_for(planner, action),
         cold = action->facts->config_needs_restart || migrates;
    each(adjustment, action->adjustments)
        cold = cold || adjustment->field.effect == EFFECT_RESTART;
    if (os_version && with_changes && !cold)
        run_configure(run, action, EFFECT_LIVE);
    if (!os_version || (with_changes && cold)) {
        run_quorum_check(run, true);
        run_shutdown(run);
        if (with_changes)
            run_configure(run, action, EFFECT_RESTART);
        if (migrates)
            run_migrate(run, action);
        run_start(run, migrates ? action->node->host : action->facts->vm.host);
        if (os_version)
            run_rejoin(run, action->facts->kube);
    }
    if (with_changes && action->settings.count && afterwards)
        run_step(run, STEP_NODE_CONFIGURE, "Apply the new configuration", NULL, planner->spec->upgrade_timeout);
    if (os_version) {
        by_key(planner->versions, run->record->uuid)->runs.os = os_version;
        run_quorum_check(run, false);
        run_step(run, STEP_NODE_UPGRADE, str_format(a, "Upgrade it to %s %s", planner->flavor->title, os_version), NULL,
                 planner->spec->upgrade_timeout);
    }
    const KubeNode *node_before = os_version ? NULL : action->facts->kube;
    /* A node that does not come back keeps its kubelet, so that the restart alone is left to undo. */
    if (to.kubelet) {
        run_rejoin(run, node_before);
        run_kubelet_upgrade(run, to.kubelet);
    }
    run_return(run, node_before);
    run_end_disruption(run, first);
}

StepId upkeep_change(Planner *planner, const NodeAction *action, const Upkeep *upkeep, StepId after, Versions to)
{
    Arena *a = planner->arena;
    Run run = begin(planner, action, after);
    if (upkeep->unseeds)
        run_step(&run, STEP_SEED_REMOVE, "Remove the seed", NULL, 0);
    if (upkeep->moves && !moves_cold_for(planner, action))
        run_migrate(&run, action);
    bool restarts = upkeep->restarts || to.os;
    if (restarts) {
        run_restart(&run, action, true, to);
    } else if (!upkeep->starts) {
        run_configure(&run, action, EFFECT_LIVE);
    }
    if (action->settings.count && !restarts) {
        run_step(&run, STEP_NODE_CONFIGURE, "Apply the new configuration",
                 &(StepArgs){.configure.mounts = volumes_to_mount(a, action)},
                 planner->flavor->configures_after_boot ? planner->spec->upgrade_timeout : 0);
        if (planner->spec->kubernetes)
            run_step(&run, STEP_NODE_READY, "Check that it is still Ready", &(StepArgs){.ready.configured = true},
                     planner->spec->ready_timeout);
    }
    if (upkeep->relabels || (upkeep->starts && !action->facts->kube && planner->spec->kubernetes))
        run_step(&run, STEP_NODE_LABEL, "Set its labels and taints", NULL, planner->spec->ready_timeout);
    if (upkeep->uncordons && !restarts && !upkeep->starts)
        run_step(&run, STEP_NODE_UNCORDON, "Let pods back", NULL, 0);
    run_ha(&run, action);
    return run_step(&run, STEP_NODE_RECORD, "Record the change",
                    &(StepArgs){.record_settings = action->settings.count > 0}, 0);
}
