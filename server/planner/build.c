/* The steps that make a node, or finish one that an earlier job began. */
#include "internal.h"

/* Each holds the storage's lock for under a second, so the last waits well within Proxmox's ten. */
enum { CREATES_PER_STORAGE = 8 };

static StepId shared_step(const Planner *planner, const char *name)
{
    const SharedStep *shared = by_key(planner->shared_steps, name);
    return shared ? shared->step : 0;
}

static StepId add_shared_step(Planner *planner, const char *name, StepKind kind, const char *title,
                              const StepArgs *args)
{
    Run run = run_for(planner, NULL, kind == STEP_CLUSTER_SECRETS ? planner->fresh_start : 0);
    StepId step = run_step(&run, kind, title, args, 0);
    push(planner->arena, planner->shared_steps, (SharedStep){name, step});
    return step;
}

/* A shared storage is one place, whichever host is asked. */
static const char *storage_place(const Planner *planner, const char *host, const char *name)
{
    const HostFacts *facts = site_host(&planner->world->site, host);
    const StorageFacts *storage = facts ? host_storage(facts, name) : NULL;
    return str_format(planner->arena, "%s/%s/%s", planner->spec->site,
                      storage && storage->shared ? "" : str_or(host, ""), name);
}

static StepId fetch_image(Planner *planner, const char *host, Image image, const char *volume)
{
    Arena *a = planner->arena;
    const SiteFacts *site = &planner->world->site;
    const HostFacts *facts = site_host(site, host);
    const char *name =
        str_format(a, "image/%s/%s", storage_place(planner, host, planner->inputs->site->file_storage), image.file);
    if (!facts || strings_have(facts->images, volume) || shared_step(planner, name))
        return shared_step(planner, name);
    if (!site_allows(site, "/", "Sys.Modify"))
        site_require(planner->problems, SEVERITY_ERROR, site, "site", str_format(a, "/nodes/%s", host),
                     "Sys.AccessNetwork", "let hosts download images");
    StepId step = add_shared_step(planner, name, STEP_IMAGE_FETCH, str_format(a, "Fetch the image on %s", host),
                                  &(StepArgs){.host = host, .download = {image.file, image.url, image.checksum}});
    plan_hold_lane(planner->plan, step, (Lane){name, 1, 0});
    return step;
}

StepId ensure_pool(Planner *planner, const char *pool)
{
    Arena *a = planner->arena;
    const char *name = str_format(a, "pool/%s", str_or(pool, "")), *slash = pool ? strrchr(pool, '/') : NULL;
    if (!pool || strings_have(planner->world->site.pools, pool) || shared_step(planner, name))
        return shared_step(planner, name);
    site_require(planner->problems, SEVERITY_ERROR, &planner->world->site, "site", str_format(a, "/pool/%s", pool),
                 "Pool.Allocate", "make that pool");
    StepId parent = slash ? ensure_pool(planner, str_slice(a, pool, (size_t)(slash - pool))) : 0;
    put_keyed(a, planner->plan->ledger->state.proxmox_pools, pool);
    StepId step = add_shared_step(planner, name, STEP_POOL_MAKE, str_format(a, "Make the Proxmox pool %s", pool),
                                  &(StepArgs){.pool = pool});
    plan_order(planner->plan, parent, step);
    return step;
}

static StepId ensure_secrets(Planner *planner)
{
    if (shared_step(planner, "secrets") ||
        (planner->inputs->ledger->secrets && planner->inputs->operation != OPERATION_RECREATE))
        return shared_step(planner, "secrets");
    return add_shared_step(planner, "secrets", STEP_CLUSTER_SECRETS, "Make the cluster's keys", NULL);
}

static void migrate(Run *run, const char *host)
{
    Arena *a = run->planner->arena;
    run_step(run, STEP_MACHINE_MIGRATE, str_format(a, "Move the VM to %s", host), &(StepArgs){.host = host}, 0);
}

static void create_machine(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    Arena *a = planner->arena;
    const Template *template = &planner->world->template;
    /* Only its own host can read a template's local disk. */
    const char *host = planner->image.template && !template->shared ? template->vm.host : action->host;
    StepArgs args = {.host = host, .create.start_order = site_allows(&planner->world->site, "/", "Sys.Modify")};
    if (planner->image.linked) {
        args.create.template = planner->image.template;
        args.create.template_host = template->vm.host;
    } else if (planner->image.template) {
        args.create.image = template->disk.volume;
    } else {
        Image image = planner->flavor->image(a, planner->inputs->site, planner->birth_spec, action->node,
                                             planner->world->flavor_state);
        args.create.image = str_format(a, "%s:import/%s", planner->inputs->site->file_storage, image.file);
        run_await(run, fetch_image(planner, host, image, args.create.image));
    }
    run_await(run, ensure_pool(planner, action->node->proxmox_pool));
    StepId step = run_step(run, STEP_MACHINE_CREATE,
                           str_format(a, "Create VM %d on %s", action->next.vmid, str_or(host, "a host")), &args, 0);
    Strings storages = str_split(a, action->node->storage, " ");
    each(disk, action->node->data_disks)
        strings_add_once(a, &storages, disk->storage);
    each(storage, storages)
        plan_hold_lane(
            planner->plan, step,
            (Lane){str_format(a, "create/%s", storage_place(planner, host, *storage)), CREATES_PER_STORAGE, 0});
    if (action->host && !str_eq(host, action->host))
        migrate(run, action->host);
}

static bool needs_cold_start(const NodeAction *action)
{
    each(adjustment, action->adjustments)
        if (adjustment->field.effect == EFFECT_RESTART)
            return true;
    return false;
}

/* A node that has never answered is started afresh when it cannot come up as it is, or has had its time. */
static bool is_stuck(const Planner *planner, const NodeAction *action)
{
    const NodeFacts *facts = action->facts;
    return is_running(facts) && !facts->answers && !is_member(action->record, facts) &&
           (needs_cold_start(action) || !machine_has_seed(&facts->vm) ||
            facts->vm.uptime + 2 * SECOND >= planner->spec->boot_timeout);
}

bool restarts_once_built(const Planner *planner, const NodeAction *action)
{
    return action->kind == NODE_FINISH && is_running(action->facts) && !is_stuck(planner, action) &&
           needs_cold_start(action);
}

Run build_machine(Planner *planner, const NodeAction *action, StepId after, StepId before_start)
{
    Arena *a = planner->arena;
    const Vm *vm = &action->facts->vm;
    bool is_new = needs_new_machine(action), stuck = !is_new && is_stuck(planner, action);
    bool off = is_new || stuck || !vm->running;
    StepId secrets = ensure_secrets(planner);
    Run run = run_for(planner, &action->next, after);
    if (stuck)
        run_step(&run, STEP_MACHINE_STOP, "Stop the VM, which never answered", NULL, 0);
    if (action->next.seed_host && off)
        run_step(&run, STEP_SEED_REMOVE, "Remove the old seed", NULL, 0);
    /* Made while the host fetches the image, the seed is in the VM from the start. A clone may have to move first. */
    bool born_seeded = is_new && action->host && !planner->image.template;
    if (born_seeded) {
        run_await(&run, secrets);
        run_step(&run, STEP_NODE_SEED, "Store its seed", &(StepArgs){.host = action->host}, 0);
    }
    if (is_new)
        create_machine(&run, action);
    else if (vm->creating)
        run_step(&run, STEP_MACHINE_CREATE, "Wait for the VM to be created", NULL, 0);
    if (is_new || vm->creating) {
        /* One that an earlier job began may have been given another size. */
        Strings fields = str_split(a, is_new ? "disk diskOptions" : "disk diskOptions cores sockets memory", " ");
        each(disk, action->node->data_disks)
            push(a, fields, str_format(a, "dataDisks.%s", disk->name));
        run_step(&run, STEP_MACHINE_CONFIGURE, "Size its disks", &(StepArgs){.fields = fields}, 0);
    } else {
        run_await(&run, ensure_pool(planner, action->node->proxmox_pool));
        run_configure(&run, action, off ? EFFECT_RESTART : EFFECT_LIVE);
    }
    /* An earlier job may have left it on its template's host. */
    if (!is_new && !action->record->settings && action->record->host_key &&
        !str_eq(action->record->host_key, vm->host) && planner->image.template)
        migrate(&run, action->record->host_key);
    if (planner->spec->firewall.enabled || (!is_new && action->record->firewalled))
        run_firewall(&run, action);
    run_await(&run, secrets);
    if (off && !born_seeded && (is_new || !is_member(action->record, action->facts)))
        run_step(&run, STEP_NODE_SEED, "Attach the seed", NULL, 0);
    run_await(&run, flavor_can(planner->flavor, CAN_JOIN) ? 0 : before_start);
    run_start(&run, is_new ? action->host : vm->host);
    if (planner->flavor->configures_after_boot)
        run_step(&run, STEP_NODE_CONFIGURE, "Set the system up", NULL, planner->spec->upgrade_timeout);
    else if (!is_new && action->settings.count)
        run_step(&run, STEP_NODE_CONFIGURE, "Apply the new configuration", NULL, 0);
    return run;
}

void build_node(Run *run, const NodeAction *action, StepId api, StepId network)
{
    Planner *planner = run->planner;
    int64_t timeout = planner->spec->ready_timeout;
    Run cleanup = run_for(planner, run->record, run->last);
    run_step(&cleanup, STEP_SEED_REMOVE, "Remove the seed", NULL, 0);
    run_await(run, api);
    run_join(run);
    if (run->record->controlplane)
        run_step(run, STEP_ETCD_AWAIT, "Wait for its etcd member", NULL, timeout);
    if (planner->spec->kubernetes) {
        run_step(run, STEP_NODE_LABEL, "Wait for it to register, and label it",
                 &(StepArgs){.host = zone_on(planner, action, str_or(action->host, action->facts->vm.host))}, timeout);
        run_await(run, network);
        run_step(run, STEP_NODE_READY, "Wait until it is Ready", NULL, timeout);
    }
    run_await(run, cleanup.last);
    /* Once its seed, which is on a local storage, is gone. */
    run_ha(run, action);
    /* Last, so that a node whose build failed can still be replaced. */
    if (action->node->protect)
        run_step(run, STEP_MACHINE_CONFIGURE, "Protect the VM",
                 &(StepArgs){.fields = str_split(planner->arena, "protect", " ")}, 0);
    run_step(run, STEP_NODE_RECORD, "Record the node", NULL, 0);
}
