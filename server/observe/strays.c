/* Finds the VMs with Slipway's tag, and the Kubernetes Nodes, that no ledger has. */
#include "internal.h"

/* A VMID may have been freed and taken again since a backup was made, so the tags must fit the claim too. */
static bool is_claimed(Claims claims, const ListedGuest *guest, Strings tags)
{
    each(claim, claims)
        if (claim->kind == CLAIM_VMID && claim->range.first == (Address)guest->vmid &&
            (!claim->cluster || strings_have(tags, claim->cluster)))
            return true;
    return false;
}

typedef struct {
    Arena *arena;
    const ClusterEnv *env;
    const char *cluster;
    ListedGuests guests;
    Strays strays;
} Search;

static void read_stray(void *context, size_t index)
{
    const Search *search = context;
    Arena *a = search->arena;
    const ListedGuest *guest = &search->guests.items[index];
    Vm vm = machine_read(a, search->env->proxmox, guest);
    VmMark mark = mark_read(a, pairs_get(vm.current, "description"));
    StrayKind kind = !mark.uuid                                                             ? STRAY_UNMARKED
                     : !str_eq(mark.uuid, machine_uuid(a, &vm)) || mark.vmid != guest->vmid ? STRAY_COPY
                     : str_eq(mark.appliance, appliance_id(a, search->env->store))          ? STRAY_LOST
                                                                                            : STRAY_FOREIGN;
    vm.vmid = guest->vmid;
    bool own = search->cluster && (mark.uuid ? str_eq(mark.cluster, search->cluster)
                                             : strings_have(tags_parse(a, guest->tags), search->cluster));
    search->strays.items[index] =
        (Stray){kind, str_or(pairs_get(vm.current, "name"), str_or(guest->name, "unnamed")), own, vm, mark, NULL};
}

static bool is_abandoned(const LostHosts *lost, const ListedGuest *guest)
{
    each(abandoned, lost->vms)
        if (abandoned->record.vmid == guest->vmid)
            return true;
    return guest->on_lost_host;
}

Strays strays_observe(Arena *a, const ClusterEnv *env, const SiteFacts *site, Claims claims, const char *cluster,
                      bool all)
{
    AUTO_ERROR unread = {0};
    LostHosts lost;
    lost_hosts_get(a, env->store, env->site->name, &lost, &unread);
    Search search = {a, env, .cluster = cluster};
    each(guest, site->guests) {
        Strings tags = tags_parse(a, guest->tags);
        if (is_listed_vm(guest) && !guest->template && strings_have(tags, "slipway") &&
            (all || strings_have(tags, cluster)) && !is_claimed(claims, guest, tags) && !is_abandoned(&lost, guest)) {
            push(a, search.guests, *guest);
            push(a, search.strays, (Stray){0});
        }
    }
    parallel_for(search.guests.count, 4, read_stray, &search);
    return search.strays;
}

static bool may_hand_out_addresses(const Inputs *inputs, const World *world)
{
    const Spec *spec = inputs->spec, *previous = inputs->previous;
    bool may = !previous || spec->vip != previous->vip ||
               !ranges_equal(spec->load_balancer_ranges, previous->load_balancer_ranges);
    each(node, spec->nodes) {
        const NodeRecord *record = ledger_find(inputs->ledger, node->name);
        may = may || !record || facts_of(world, record)->vm.presence == FACT_ABSENT ||
              (node->address ? node->address != record->address : !range_has(node->network->subnet, record->address));
    }
    return traits_of(inputs->operation)->builds && (may || inputs->operation == OPERATION_RECREATE);
}

/* A VM that 0.1.0 made has no mark. The cluster's own word that it is one of its nodes does as well. */
static void vouch_for(Arena *a, const Inputs *inputs, Stray *stray)
{
    const char *prefix = str_format(a, "%s-", inputs->spec->name), *name = stray->kube->name;
    if (stray->kind != STRAY_UNMARKED || !str_starts(name, prefix) || !str_matches(name, "-[1-9][0-9]*$") ||
        !kube_node_address(stray->kube))
        return;
    stray->kind = STRAY_LOST;
    stray->mark = (VmMark){inputs->appliance, inputs->spec->name, name + strlen(prefix), machine_uuid(a, &stray->vm),
                           .address = kube_node_address(stray->kube)};
}

static void identify(Observer *observer, Stray *stray)
{
    Arena *a = observer->arena;
    const char *uuid = machine_uuid(a, &stray->vm);
    if (ledger_find_uuid(observer->inputs->ledger, uuid)) {
        stray->kind = STRAY_COPY;
        stray->mark.cluster = observer->inputs->spec->name;
        return;
    }
    each(node, observer->kube_nodes)
        if (stray->of_this_cluster && uuid && str_eq(str_lower(a, node->system_uuid), uuid))
            stray->kube = node;
    if (stray->kube)
        vouch_for(a, observer->inputs, stray);
}

static bool is_accounted_for(const Observer *observer, const KubeNode *node)
{
    each(record, observer->inputs->ledger->nodes)
        if (str_eq(record->hostname, node->name))
            return true;
    each(stray, observer->world->strays)
        if (stray->kube == node)
            return true;
    return false;
}

void observe_strays(Observer *observer)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    World *world = observer->world;
    Claims claims = inputs->others;
    claims.capacity = 0;
    each(record, inputs->ledger->nodes) {
        const Vm *vm = &facts_of(world, record)->vm;
        Address vmid = (Address)(vm->vmid ? vm->vmid : record->vmid);
        if (vm->presence != FACT_ABSENT)
            push(a, claims, (Claim){CLAIM_VMID, .range = {vmid, vmid}});
    }
    world->strays = strays_observe(a, observer->env, &world->site, claims, inputs->spec->name,
                                   may_hand_out_addresses(inputs, world));
    each(stray, world->strays)
        identify(observer, stray);
    each(node, observer->kube_nodes)
        if (!is_accounted_for(observer, node))
            push(a, world->strays, (Stray){STRAY_NODE, node->name, .of_this_cluster = true});
}

static const char *advice_on_cluster(Arena *a, const ClusterEnv *env, const Stray *stray)
{
    return stray->kind == STRAY_FOREIGN ? "Slipway leaves them alone."
           : stray->kind == STRAY_LOST
               ? str_format(
                     a,
                     "If it runs Kubernetes, take it back with `slipway adopt %s --site %s --tag %s` and its "
                     "talosconfig or SSH key. "
                     "Plain machines can be adopted only from an export. Without one, keep them without Slipway, or "
                     "delete them in Proxmox.",
                     stray->mark.cluster, env->site->name, stray->mark.cluster)
               : "Adopt their cluster, delete them in Proxmox, or remove their tag `slipway`.";
}

void report_unknown_clusters(Arena *a, const ClusterEnv *env, const SiteFacts *site, Problems *problems)
{
    AUTO_ERROR error = {0};
    Claims claims;
    Strings known = cluster_names(a, env->store, &error);
    if (!claims_of_others(a, env->store, "", env->site->name, &claims, &error))
        return;
    Strays all = strays_observe(a, env, site, claims, NULL, true), strays = {0};
    /* A cluster's own page has those with its tag. */
    each(stray, all) {
        Strings tags = tags_parse(a, listed_guest(site->guests, stray->vm.vmid)->tags);
        bool shown = stray->kind == STRAY_COPY;
        each(name, known)
            shown = shown || strings_have(tags, *name);
        if (!shown)
            push(a, strays, *stray);
    }
    each(stray, strays) {
        Strings vms = {0};
        each(other, strays)
            if (other->kind == stray->kind && str_eq(str_or(other->mark.cluster, ""), str_or(stray->mark.cluster, "")))
                push(a, vms, str_format(a, "%d (%s)", other->vm.vmid, other->name));
        const char *whose = stray->kind == STRAY_UNMARKED
                                ? "have the tag `slipway`, but no mark that can be read"
                                : str_format(a, "belong to the cluster %s, %s", stray->mark.cluster,
                                             stray->kind == STRAY_LOST ? "which Slipway has no record of"
                                                                       : "which another Slipway appliance made");
        problem_warning(problems, "", advice_on_cluster(a, env, stray),
                        "These VMs on the site %s %s: %s. Their addresses %s.", env->site->name, whose,
                        strings_join(a, vms, ", "), stray->kind == STRAY_UNMARKED ? "are not known" : "stay reserved");
    }
}
