/* Holds an export against the site, before its ledger is believed. */
#include "internal.h"

static bool is_marked(Arena *a, const Vm *vm, const Ledger *ledger, const NodeRecord *record)
{
    VmMark mark = mark_read(a, pairs_get(vm->config, "description"));
    return vm->presence == FACT_PRESENT && str_eq(mark.uuid, record->uuid) && str_eq(mark.cluster, ledger->cluster) &&
           mark.address == record->address;
}

bool cluster_confirm_export(Arena *a, const ClusterEnv *given, const Grammar *grammar, const Adoption *adoption,
                            Error *error)
{
    static const char hint[] = "Export the cluster again. Or delete the export's ledger.json, to have the definition "
                               "written anew from the running cluster.";
    const Ledger *ledger = adoption->request->ledger;
    Problems problems;
    ClusterEnv env = *given;
    env.spec = cluster_parse(a, grammar, adoption->request->definition, &problems);
    SiteFacts site = site_observe(a, env.proxmox, env.site);
    if (site.trouble)
        return fail(error, ERROR_FAILED, "%s", site.trouble);
    bool answered = false;
    each(record, ledger->nodes) {
        Vm vm = machine_locate(a, &env, record, &site.guests);
        const char *remarks;
        if (vm.presence == FACT_UNKNOWN)
            return fail(error, ERROR_FAILED, "%s cannot be seen: %s.", record->name, vm.reason);
        if (!is_marked(a, &vm, ledger, record)) {
            error_set(error, ERROR_INVALID, "The site has no VM that is marked as the export's node %s.", record->name);
            return fail_hint(error, hint);
        }
        answered = answered || (vm.running &&
                                adoption->driver->probe(a, (Guest){&env, ledger, record, NULL, NULL}, &remarks, error));
    }
    if (answered)
        return true;
    error_set(error, ERROR_INVALID, "No node answers to the export's keys: %s", str_or(error->message, "none runs."));
    return fail_hint(error, "Start the cluster. If its keys were rotated since, export it again.");
}
