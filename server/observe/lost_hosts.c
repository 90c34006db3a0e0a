/* What an admin's word that a host is lost means for one cluster. */
#include "internal.h"

void observe_lost_hosts(Observer *observer)
{
    Arena *a = observer->arena;
    World *world = observer->world;
    const Ledger *ledger = observer->inputs->ledger;
    AUTO_ERROR error = {0};
    LostHosts lost;
    if (!lost_hosts_get(a, observer->env->store, observer->inputs->site->name, &lost, &error))
        problem_error(&world->findings, "site", error.hint, "%s", error.message);
    each(guest, world->site.guests)
        guest->on_lost_host = strings_have(lost.hosts, guest->host) && site_host_is_down(&world->site, guest->host);
    Strings up = {0};
    each(host, world->site.hosts)
        if (!host->offline)
            push(a, up, host->name);
    each(abandoned, lost.vms) {
        push(a, world->abandoned_addresses, abandoned->record.address);
        if (world->site.trouble || !str_eq(abandoned->cluster, ledger->cluster) ||
            ledger_find_uuid(ledger, abandoned->uuid))
            continue;
        Vm vm = abandoned_locate(a, observer->env, abandoned, world->site.guests, up);
        if (vm.presence == FACT_PRESENT)
            push(a, world->returned, (ReturnedVm){abandoned->record, vm});
    }
}
