/* Plans the checks that end a build, and that `slipway verify` repeats. */
#include "internal.h"

/* The last step waits for it. A check keeps its own time, and then still has to clean up. */
static void add_check(Run *end, StepId after, StepKind kind, const char *title, StepArgs args)
{
    Run run = run_for(end->planner, NULL, after);
    if (strings_have(end->planner->spec->skipped_checks, step_check_name(kind)))
        args.check.inapplicable = "The definition skips it.";
    run_await(end, run_step(&run, kind, title, &args, args.check.patience + 5 * MINUTE));
}

void run_checks(Planner *planner, StepIds after)
{
    Arena *a = planner->arena;
    const Spec *spec = planner->spec;
    bool alone = planner->inputs->operation == OPERATION_VERIFY;
    int64_t brief = alone && spec->verify_timeout > 10 * SECOND ? 10 * SECOND : spec->verify_timeout;
    int64_t patience = alone && planner->world->kube_trouble ? brief : spec->verify_timeout;
    Run begin = run_for(planner, NULL, 0), end = begin;
    run_await_all(&begin, after);
    if (after.count)
        run_step(&begin, STEP_CLUSTER_API, "Check the Kubernetes API", NULL, spec->ready_timeout);
    const StepArgs quick = {.check.patience = brief}, usual = {.check.patience = patience};
    StepArgs network = usual, balancer = usual, storage = usual;
    network.check.inapplicable = spec->nodes.count == 1 ? "The cluster has one node." : NULL;
    balancer.check.inapplicable = spec->load_balancer_ranges.count
                                      ? "network.loadBalancerRange has only IPv6 addresses."
                                      : "The definition has no network.loadBalancerRange.";
    each(range, spec->load_balancer_ranges)
        if (address_is_ipv4(range->first))
            balancer.check.inapplicable = NULL;
    add_check(&end, begin.last, STEP_VERIFY_API, "The Kubernetes API answers at its address", quick);
    add_check(&end, begin.last, STEP_VERIFY_ETCD, "etcd is healthy", quick);
    add_check(&end, begin.last, STEP_VERIFY_NODES, "Nodes are Ready", quick);
    add_check(&end, begin.last, STEP_VERIFY_ADDONS, "Add-ons are rolled out", quick);
    add_check(&end, begin.last, STEP_VERIFY_DNS, "A pod resolves a name", usual);
    add_check(&end, begin.last, STEP_VERIFY_NETWORK, "A pod reaches a pod on another node", network);
    add_check(&end, begin.last, STEP_VERIFY_LOAD_BALANCER, "A LoadBalancer Service gets an address that answers",
              balancer);
    Addons addons = addons_wanted(a, planner->inputs->site, spec);
    each(addon, addons) {
        if (addon->rank != RANK_STORAGE)
            continue;
        storage.check.storage_class = addon->storage_class;
        add_check(&end, begin.last, STEP_VERIFY_STORAGE,
                  str_format(a, "A claim of the class %s binds and is written to", addon->storage_class), storage);
    }
    each(addon, addons)
        if (addon->gpu.resource)
            add_check(&end, begin.last, STEP_VERIFY_GPU, str_format(a, "Nodes offer %s to pods", addon->gpu.resource),
                      (StepArgs){.addon.name = addon->name, .check = quick.check});
    if (!storage.check.storage_class)
        add_check(&end, begin.last, STEP_VERIFY_STORAGE, "A claim binds and is written to", usual);
    run_step(&end, STEP_CLUSTER_VERIFIED, "Record that the checks passed", NULL, 0);
}

void plan_verify(Planner *planner)
{
    write_ledger(planner);
    each(action, planner->actions)
        if (!action->record)
            problem_error(planner->problems, "nodes", "Apply the definition first.", "%s has not been made.",
                          action->node->name);
    if (planner->spec->kubernetes)
        run_checks(planner, (StepIds){0});
    each(action, planner->actions) {
        Run run = run_for(planner, action->record, 0);
        if (!planner->spec->kubernetes && action->record)
            run_step(&run, STEP_VERIFY_MACHINE,
                     str_format(planner->arena, "%s lets Slipway log in", action->record->name), NULL, 0);
    }
}
