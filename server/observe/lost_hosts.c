/* What people have said of hosts, that one is lost or drained, and what that means for one cluster. */
#include "internal.h"

Vm locate_unless_lost(const Observer *observer, const NodeRecord *record)
{
    NodeRecord sought = *record;
    sought.lost_host = NULL;
    Vm vm = machine_locate(observer->arena, observer->env, &sought, &observer->world->site.guests);
    /* It has no VM yet, but no step could remove its seed. */
    bool seed_lost = vm.presence == FACT_ABSENT && strings_have(observer->lost_hosts, record->seed_host);
    return seed_lost ? machine_lost_with(observer->arena, record->seed_host) : vm;
}

void observe_lost_hosts(Observer *observer)
{
    Arena *a = observer->arena;
    World *world = observer->world;
    const Ledger *ledger = observer->inputs->ledger;
    AUTO_ERROR error = {0};
    LostHosts lost;
    if (!lost_hosts_get(a, observer->env->store, observer->inputs->site->name, &lost, &error) ||
        !drained_hosts_get(a, observer->env->store, observer->inputs->site->name, &world->site.drained, &error))
        problem_error(&world->findings, "site", error.hint, "%s", error.message);
    each(host, lost.hosts)
        if (site_host_is_down(&world->site, *host))
            push(a, observer->lost_hosts, *host);
    each(guest, world->site.guests)
        guest->on_lost_host = strings_have(observer->lost_hosts, guest->host);
    Strings up = {0};
    each(host, world->site.hosts)
        if (!host->offline)
            push(a, up, host->name);
    each(abandoned, lost.vms) {
        push(a, world->abandoned_addresses, abandoned->record.address);
        if (world->site.trouble || !strings_have(ledger->state.abandoned, abandoned->uuid))
            continue;
        Vm vm = abandoned_locate(a, observer->env, abandoned, world->site.guests, up);
        if (vm.presence == FACT_PRESENT)
            push(a, world->returned, (ReturnedVm){abandoned->record, vm});
    }
}
