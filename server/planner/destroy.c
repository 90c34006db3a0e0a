/* Plans the deletion of a whole cluster. */
#include "losses.h"

/* An adopted cluster's ledger lacks them, and so does that of a cluster which moved into another's. */
static void claim_pool(Planner *planner, const char *pool)
{
    if (!pool || !strings_have(planner->world->site.own_pools, pool))
        return;
    if (strchr(pool, '/'))
        claim_pool(planner, str_slice(planner->arena, pool, (size_t)(strrchr(pool, '/') - pool)));
    put_keyed(planner->arena, planner->plan->ledger->state.proxmox_pools, pool);
}

void plan_destroy(Planner *planner)
{
    Arena *a = planner->arena;
    if (planner->spec->protect)
        problem_error(planner->problems, "protect", "Set `protect: false` and apply that first.",
                      "The cluster is protected.");
    write_ledger(planner);
    each(action, planner->actions) {
        if (action->record && !planner->spec->protect)
            check_removal(planner, action);
        if (action->record)
            describe_removal(planner, action, "Stop the VM, and delete it with its disks.");
        const ListedGuest *guest = listed_guest(planner->world->site.guests, action->facts->vm.vmid);
        claim_pool(planner, guest ? guest->pool : NULL);
    }
    Change change = {
        ACTION_DELETE, TARGET_CLUSTER,
        .summary = "Forget its definition, its keys and people's roles on it. Its jobs and the audit trail stay."};
    describe_all_volumes_lost(planner, &change.fields);
    describe_lost_snapshots(planner, &change.fields);
    push(a, planner->plan->changes, change);

    Run run = run_for(planner, NULL, 0);
    run_await_all(&run, run_dismantle(planner));
    run_await_all(&run, discard_returned(planner));
    /* Proxmox keeps a pool that holds another, so the inner ones go first. */
    Strings pools = planner->plan->ledger->state.proxmox_pools;
    strings_sort(&pools);
    for (size_t i = pools.count; i-- > 0;)
        run_step(&run, STEP_POOL_REMOVE, str_format(a, "Remove the Proxmox pool %s if it is empty", pools.items[i]),
                 &(StepArgs){.pool = pools.items[i]}, 0);
    run_step(&run, STEP_CLUSTER_FORGET, "Forget the cluster", NULL, 0);
}
