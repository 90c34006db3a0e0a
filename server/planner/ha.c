/* Which nodes Proxmox's HA manager looks after, and the rule that keeps the control plane apart. */
#include "losses.h"

static void require_privilege(Planner *planner, const char *path)
{
    const SiteFacts *site = &planner->world->site;
    if (!site->trouble && !site_allows(site, "/", "Sys.Console"))
        problem_error(
            planner->problems, path,
            "Run `pveum role modify Slipway --append 1 --privs Sys.Console`. That also lets the token open a login "
            "prompt on each host, so it is not part of the usual role.",
            "To change HA, Proxmox asks for Sys.Console on /, which the token lacks.");
}

/* A resource that a person added is theirs. */
bool ha_differs(const NodeAction *action)
{
    bool managed = !needs_new_machine(action) && action->facts->vm.ha_state;
    return action->node && action->kind != NODE_UNSEEN &&
           (action->node->ha ? !managed : managed && action->record->owned.ha);
}

void run_ha(Run *run, const NodeAction *action)
{
    if (ha_differs(action))
        run_step(run, STEP_MACHINE_HA, action->node->ha ? "Make it an HA resource" : "Take it out of HA",
                 &(StepArgs){.ha.managed = action->node->ha}, 0);
}

static void run_if_allowed(Run *run, const char *title, const StepArgs *args, const char *by_hand)
{
    Planner *planner = run->planner;
    const char *id = ha_resource_id(planner->arena, run->record->vmid);
    if (site_allows(&planner->world->site, "/", "Sys.Console"))
        run_step(run, STEP_MACHINE_HA, title, args, 0);
    else
        problem_warning(planner->problems, str_format(planner->arena, "nodes.%s", run->record->name),
                        str_format(planner->arena, "%s the resource %s under Datacenter > HA.", by_hand, id),
                        "HA may give the VM of %s to another host, and the token lacks Sys.Console to prevent it.",
                        run->record->name);
}

/* HA recovers a stopped resource from a host that is off, and leaves its local disks behind. A start enables it. */
void run_ha_hold(Run *run, const NodeAction *action)
{
    if (action->facts->vm.ha_state)
        run_if_allowed(run, "Keep HA from moving it", &(StepArgs){.ha = {.managed = true, .disabled = true}},
                       "Once it is off, disable");
}

/* HA would start the old VM beside its successor, once no rule keeps it from the other hosts. */
void run_ha_release(Run *run, const NodeAction *action)
{
    if (action->record->owned.ha)
        run_if_allowed(run, "Take its old VM out of HA", &(StepArgs){0}, "Remove");
}

static void warn_if_pointless(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeSpec *node = action->node;
    const HostFacts *host = site_host(&planner->world->site, host_afterwards(planner, action));
    const char *path = node_key_path(a, node, "ha");
    Strings storages = str_split(a, node->storage, " ");
    each(disk, node->data_disks)
        strings_add_once(a, &storages, disk->storage);
    each(name, storages) {
        const StorageFacts *storage = host ? host_storage(host, *name) : NULL;
        if (storage && !storage->shared)
            problem_warning(
                planner->problems, path,
                str_eq(storage->type, "zfspool") ? "Replicate the VMs in Proxmox, or use a shared storage."
                                                 : "Use a shared storage, or remove `ha`.",
                "HA cannot start nodes of the pool %s on another host, since their disks are on the local storage %s.",
                node->pool, *name);
    }
    each(device, node->devices)
        problem_warning(planner->problems, path, "Keep one free on another host, or remove `ha`.",
                        "HA cannot start nodes of the pool %s on a host without a free device %s.", node->pool,
                        device->mapping);
    if (planner->world->site.hosts.count == 1)
        problem_warning(planner->problems, path, "Remove `ha`.", "HA has no other host to start nodes on.");
}

void check_ha(Planner *planner)
{
    each(action, planner->actions) {
        if (ha_differs(action))
            require_privilege(planner, node_key_path(planner->arena, action->node, "ha"));
        if (action->node && action->node->ha)
            warn_if_pointless(planner, action);
    }
}

typedef struct {
    Strings names, uuids;
    bool renewed; /* one of them is yet to become a resource, and so is in no rule */
} Apart;

/* One for each host. A rule over two that share a host would have Proxmox migrate one of them unannounced. */
static Apart choose_apart(Planner *planner)
{
    Arena *a = planner->arena;
    Apart apart = {0};
    Strings hosts = {0};
    each(action, planner->actions) {
        if (!action->node || !action->node->controlplane || !action->node->ha)
            continue;
        const char *host = host_afterwards(planner, action);
        if (host && strings_have(hosts, host)) {
            problem_warning(planner->problems, node_key_path(a, action->node, "ha"),
                            "Run `slipway cluster rebalance`, and then apply again.",
                            "No HA rule keeps %s apart, since it shares %s with another control-plane node.",
                            action->node->name, host);
            continue;
        }
        push(a, hosts, host);
        push(a, apart.names, action->node->name);
        push(a, apart.uuids, action->next.uuid);
        apart.renewed = apart.renewed || ha_differs(action);
    }
    strings_sort(&apart.names);
    return apart.names.count > 1 ? apart : (Apart){0};
}

static const char *names_in(Planner *planner, const HaRule *rule)
{
    Arena *a = planner->arena;
    Strings members = ha_rule_members(a, rule), names = {0};
    each(member, members) {
        const char *name = *member;
        each(record, planner->inputs->ledger->nodes)
            name = str_eq(*member, ha_resource_id(a, record->vmid)) ? record->name : name;
        push(a, names, name);
    }
    strings_sort(&names);
    return str_or(strings_join(a, names, ", "), NULL);
}

void plan_ha_rule(Planner *planner, StepIds after)
{
    Arena *a = planner->arena;
    const SiteFacts *site = &planner->world->site;
    each(action, planner->actions)
        if (action->kind == NODE_UNSEEN && action->node->controlplane)
            return;
    Apart apart = choose_apart(planner);
    if (!site_is_at_least(site, 9, 0)) {
        if (apart.renewed && !site->trouble)
            problem_warning(planner->problems, "site", "After a failover, run `slipway cluster rebalance`.",
                            "Proxmox 8 has no HA rule that keeps control-plane nodes apart.");
        return;
    }
    const char *name = ha_rule_name(a, planner->spec->name), *now = names_in(planner, by_key(site->ha_rules, name)),
               *wanted = str_or(strings_join(a, apart.names, ", "), NULL);
    if (str_eq(now, wanted) && !apart.renewed)
        return;
    require_privilege(planner, "site");
    Change change = {
        ACTION_UPDATE, TARGET_HA_RULE,
        .summary = str_format(
            a, wanted ? "Have the HA rule %s keep these nodes on different hosts." : "Delete the HA rule %s.", name)};
    fields_add_text(a, &change.fields, "apart", now, wanted, EFFECT_LIVE, NULL);
    if (!str_eq(now, wanted))
        push(a, planner->plan->changes, change);
    Run run = run_for(planner, NULL, 0);
    run_await_all(&run, after);
    run_step(&run, STEP_MACHINE_HA_RULE, "Set the HA rule for the control plane", &(StepArgs){.ha.apart = apart.uuids},
             0);
}
