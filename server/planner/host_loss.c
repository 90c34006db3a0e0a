/* What a cluster loses if one host dies: now, and once a plan has run. */
#include "internal.h"

typedef struct {
    const char *hostname, *host;
    bool member, healthy; /* of etcd */
    const KubeNode *kube;
} Placing;
typedef LIST(Placing) Placings;

static const char *some_of(Arena *a, Strings names)
{
    enum { SHOWN = 5 };
    return names.count <= SHOWN
               ? strings_join(a, names, ", ")
               : str_format(a, "%s and %zu more", strings_join(a, (Strings){names.items, SHOWN, 0}, ", "),
                            names.count - SHOWN);
}

static Strings hostnames_on(Arena *a, Placings placings, const char *host)
{
    Strings names = {0};
    each(placing, placings)
        if (str_eq(placing->host, host))
            push(a, names, placing->hostname);
    return names;
}

static size_t count_members(Placings placings)
{
    size_t members = 0;
    each(placing, placings)
        members += placing->member;
    return members;
}

static const char *quorum_lost_with(Arena *a, Placings placings, const char *host)
{
    size_t members = count_members(placings), left = 0, there = 0;
    each(placing, placings) {
        there += placing->member && str_eq(placing->host, host);
        left += placing->member && placing->healthy && !str_eq(placing->host, host);
    }
    return !there || left > members / 2 ? NULL
           : members == 1
               ? "The only control-plane node is there."
               : str_format(a, "etcd loses its quorum: %zu of its %zu members would be left.", left, members);
}

static Strings volumes_lost_with(Arena *a, ReplicatedVolumes volumes, Strings hostnames)
{
    Strings lost = {0};
    each(volume, volumes) {
        bool elsewhere = !volume->holders.count;
        each(holder, volume->holders)
            elsewhere = elsewhere || !strings_have(hostnames, *holder);
        if (!elsewhere)
            push(a, lost, volume->name);
    }
    return lost;
}

static Placings placings_now(Arena *a, const Inputs *inputs, const World *world)
{
    Placings placings = {0};
    each(record, inputs->ledger->nodes) {
        const NodeFacts *facts = facts_of(world, record);
        if (record->joined && ledger_find(inputs->ledger, record->name) == record)
            push(a, placings,
                 (Placing){record->hostname, facts->vm.host, record->controlplane, facts->etcd_healthy, facts->kube});
    }
    return placings;
}

static KubeNodes nodes_beside(Arena *a, Placings placings, const char *host)
{
    KubeNodes staying = {0};
    each(placing, placings)
        if (placing->kube && !str_eq(placing->host, host))
            push(a, staying, *placing->kube);
    return staying;
}

static Tenants pods_lost_with(Arena *a, const World *world, Placings placings, const char *host)
{
    Strings gone = hostnames_on(a, placings, host);
    return gone.count ? pods_without_room(a, world->tenants, nodes_beside(a, placings, host), gone) : (Tenants){0};
}

static HostLoss judge(Arena *a, const World *world, Placings placings, const char *host)
{
    HostLoss loss = {.host = host};
    Strings volumes = volumes_lost_with(a, world->addons.replicated, hostnames_on(a, placings, host)), pods = {0};
    Tenants homeless = pods_lost_with(a, world, placings, host);
    each(tenant, homeless)
        strings_add_once(a, &pods, tenant->name);
    const char *quorum = quorum_lost_with(a, placings, host);
    if (quorum)
        push(a, loss.reasons, quorum);
    if (volumes.count)
        push(a, loss.reasons, str_format(a, "These volumes have no copy on another host: %s.", some_of(a, volumes)));
    if (pods.count && nodes_beside(a, placings, host).count)
        push(a, loss.reasons, str_format(a, "These pods fit on no node that is left: %s.", some_of(a, pods)));
    loss.survives = !loss.reasons.count;
    return loss;
}

HostLosses judge_host_losses(Arena *a, const Inputs *inputs, const World *world)
{
    HostLosses losses = {0};
    Placings placings = placings_now(a, inputs, world);
    bool seen = world->tenants_seen && world->addons.replicas_seen && placings.count;
    each(record, inputs->ledger->nodes)
        seen = seen && facts_of(world, record)->vm.presence != FACT_UNKNOWN;
    for (size_t i = 0; seen && i < world->site.hosts.count; i++)
        push(a, losses, judge(a, world, placings, world->site.hosts.items[i].name));
    return losses;
}

const char *host_afterwards(Planner *planner, const NodeAction *action)
{
    bool applies = traits_of(planner->inputs->operation)->applies;
    return action->host || (applies && needs_new_machine(action)) ? action->host
           : applies && follows_host_key(action)                  ? action->node->host
                                                                  : action->facts->vm.host;
}

static Placings placings_afterwards(Arena *a, Planner *planner)
{
    Placings placings = {0};
    /* An apply may mend a member. A migration does not. */
    bool mends = traits_of(planner->inputs->operation)->applies;
    each(action, planner->actions)
        if (action->node)
            push(a, placings,
                 (Placing){action->node->hostname, host_afterwards(planner, action), action->node->controlplane,
                           (mends || action->facts->etcd_healthy) &&
                               !strings_have(planner->resting, action->node->hostname),
                           action->facts->kube});
    return placings;
}

int64_t host_risk(Planner *planner, const char *host)
{
    enum { PER_MEMBER = 1000000000, PER_VOLUME = 100000 };
    AUTO_ARENA a = arena_new();
    Placings placings = placings_afterwards(a, planner);
    int64_t there = 0, spare = ((int64_t)count_members(placings) - 1) / 2;
    each(placing, placings)
        there += placing->member && str_eq(placing->host, host);
    return (there > spare ? there - spare : 0) * PER_MEMBER +
           (int64_t)volumes_lost_with(a, planner->world->addons.replicated, hostnames_on(a, placings, host)).count *
               PER_VOLUME +
           (int64_t)pods_lost_with(a, planner->world, placings, host).count;
}

void warn_of_remaining_host_losses(Planner *planner)
{
    Arena *a = planner->arena;
    Placings placings = placings_afterwards(a, planner);
    each(host, planner->world->site.hosts) {
        HostLoss loss = judge(a, planner->world, placings, host->name);
        if (!loss.survives)
            problem_warning(
                planner->problems, "pools",
                planner->world->site.drained.count
                    ? str_format(a, "Restore %s first, which is drained.", planner->world->site.drained.items[0])
                    : "No live migration helps. Add nodes, replicas or hosts, or free the nodes that `host`, "
                      "`hosts` or a device ties down.",
                "Afterwards the cluster does not survive the loss of %s. %s", host->name,
                strings_join(a, loss.reasons, " "));
    }
}

/* A member that is unwell now is no reason to warn of where the plan puts things. */
void warn_of_worse_host_losses(Planner *planner)
{
    Arena *a = planner->arena;
    const World *world = planner->world;
    Placings before = placings_now(a, planner->inputs, world), after = placings_afterwards(a, planner);
    const char *until_restored =
        planner->inputs->operation == OPERATION_HOST_DRAIN ? "That ends when the drained host is restored." : NULL;
    each(placing, before)
        placing->healthy = true;
    each(host, world->site.hosts) {
        const char *quorum = quorum_lost_with(a, after, host->name);
        bool was_redundant = count_members(before) > 1;
        if (quorum && (count_members(after) > 1 || was_redundant) &&
            (!was_redundant || !quorum_lost_with(a, before, host->name)))
            problem_warning(planner->problems, "pools",
                            str_or(until_restored, "Put three control-plane nodes on three hosts."),
                            "Afterwards the cluster does not survive the loss of %s. %s", host->name, quorum);
        Strings had = volumes_lost_with(a, world->addons.replicated, hostnames_on(a, before, host->name)),
                will = volumes_lost_with(a, world->addons.replicated, hostnames_on(a, after, host->name)), added = {0};
        each(volume, world->addons.replicated)
            if (volume->holders.count > 1 && strings_have(will, volume->name) && !strings_have(had, volume->name))
                push(a, added, volume->name);
        if (added.count)
            problem_warning(planner->problems, "pools",
                            str_or(until_restored, "Keep the storage nodes on different hosts."),
                            "Afterwards every copy of these volumes is on %s: %s.", host->name, some_of(a, added));
    }
}
