/* One plan for a host, made of a part for each cluster. */
#include "internal.h"

static void check_host(Plan *plan, const HostInputs *inputs)
{
    Arena *a = plan->arena;
    const HostFacts *host = site_host(inputs->facts, inputs->host);
    if (inputs->facts->trouble)
        return;
    if (!host)
        problem_error(&plan->problems, "site",
                      str_format(a, "`slipway host list %s` names its hosts.", inputs->site->name),
                      "The site %s has no host named %s.", inputs->site->name, inputs->host);
    else if (host->trouble)
        problem_error(&plan->problems, "site",
                      "Bring it back first. If it is gone for good, an admin can run `slipway host lost`.",
                      "%s cannot be seen: %s.", host->name, host->trouble);
    else if (host->in_maintenance && inputs->operation == OPERATION_HOST_RESTORE)
        problem_error(&plan->problems, "site",
                      str_format(a, "Run `ha-manager crm-command node-maintenance disable %s` on a host.", host->name),
                      "Proxmox still has %s in maintenance.", host->name);
}

static void describe_host(Plan *plan, const HostInputs *inputs)
{
    Arena *a = plan->arena;
    bool drains = inputs->operation == OPERATION_HOST_DRAIN;
    Change change = {ACTION_UPDATE, str_format(a, "hosts.%s", inputs->host),
                     .summary = drains ? "Place no node on it until it is restored." : "Let it take nodes again."};
    push(a, change.fields, (Field){"drained", json_boolean(!drains), json_boolean(drains), .effect = EFFECT_NONE});
    if (strings_have(inputs->facts->drained, inputs->host) != drains)
        push(a, plan->changes, change);
}

static bool is_node(const HostInputs *inputs, int vmid)
{
    each(part, inputs->parts)
        each(facts, part->world->nodes)
            if (facts->vm.vmid == vmid)
                return true;
    return false;
}

static void warn_of_other_guests(Plan *plan, const HostInputs *inputs)
{
    Arena *a = plan->arena;
    Strings names = {0};
    each(guest, inputs->facts->guests) {
        if (!str_eq(guest->host, inputs->host) || guest->template || is_node(inputs, guest->vmid))
            continue;
        const char *name = str_format(a, "%s %d (%s%s)", is_listed_vm(guest) ? "VM" : "container", guest->vmid,
                                      str_or(guest->name, "unnamed"), str_eq(guest->status, "stopped") ? ", off" : "");
        if (guest->vmid == inputs->facts->own_vmid)
            problem_warning(&plan->problems, "site",
                            "Move it in Proxmox once this job has ended, or it is off while the host is.",
                            "Slipway itself runs on %s, as %s.", inputs->host, name);
        else
            push(a, names, name);
    }
    if (names.count)
        problem_warning(&plan->problems, "site", "Move them or shut them down in Proxmox.",
                        "These guests are no nodes, and stay on %s: %s.", inputs->host, strings_join(a, names, ", "));
}

static void warn_of_proxmox_quorum(Plan *plan, const HostInputs *inputs)
{
    size_t left = 0;
    each(host, inputs->facts->hosts)
        left += !host->offline && !str_eq(host->name, inputs->host);
    if (left && left <= inputs->facts->hosts.count / 2)
        problem_warning(&plan->problems, "site",
                        "Bring the other hosts back first. Without a quorum, no VM starts, and hosts with HA resources "
                        "reset themselves.",
                        "Unless it has a QDevice, Proxmox loses its quorum while %s is off.", inputs->host);
}

/* What the part has added says whose it is. */
static void name_cluster(Plan *plan, const char *cluster, const Problems *own, size_t first_change, size_t first_step)
{
    Arena *a = plan->arena;
    each(problem, own->list)
        problem_add(&plan->problems, problem->severity, cluster, problem->hint, "In %s: %s", cluster, problem->message);
    for (size_t i = first_change; i < plan->changes.count; i++)
        plan->changes.items[i].target = str_format(a, "%s/%s", cluster, plan->changes.items[i].target);
    for (size_t i = first_step; i < plan->steps.count; i++) {
        plan->steps.items[i].args.cluster = cluster;
        plan->steps.items[i].node = str_format(a, "%s/%s", cluster, plan->steps.items[i].node);
    }
}

static Placer *plan_part(Plan *plan, const HostInputs *inputs, ClusterPart *part, const Placer *earlier)
{
    Problems own = {.arena = plan->arena};
    size_t first_change = plan->changes.count, first_step = plan->steps.count;
    plan->claims = (Claims){0};
    World *world = NEW(plan->arena, World);
    *world = *part->world;
    if (inputs->operation == OPERATION_HOST_RESTORE)
        drop_keyed(plan->arena, world->site.drained, inputs->host);
    Planner planner = planner_new(plan, &own, &part->inputs, world);
    Placer *placer = placer_for_moves(&planner, earlier);
    write_ledger(&planner);
    (inputs->operation == OPERATION_HOST_DRAIN ? plan_host_drain : plan_host_restore)(&planner, placer, inputs->host);
    warn_of_locks(&planner);
    name_cluster(plan, part->inputs.spec->name, &own, first_change, first_step);
    part->ledger = plan->ledger;
    part->claims = plan->claims;
    return placer;
}

void host_plan(Plan *plan, const HostInputs *inputs)
{
    const Placer *placer = NULL;
    check_host(plan, inputs);
    describe_host(plan, inputs);
    for (size_t i = 0; !problems_at(&plan->problems, "site") && i < inputs->parts.count; i++)
        placer = plan_part(plan, inputs, &inputs->parts.items[i], placer);
    if (inputs->operation == OPERATION_HOST_DRAIN && !problems_at(&plan->problems, "site")) {
        warn_of_other_guests(plan, inputs);
        warn_of_proxmox_quorum(plan, inputs);
    }
    if (!plan->changes.count && !plan->steps.count && !problems_block(&plan->problems))
        problem_warning(&plan->problems, "site", NOTHING_TO_DO_HINT,
                        inputs->operation == OPERATION_HOST_DRAIN ? "%s is drained already." : "%s is not drained.",
                        inputs->host);
    site_preflight(&plan->problems, inputs->site, inputs->facts, plan->steps.count);
    if (problems_block(&plan->problems))
        plan->steps.count = 0;
}
