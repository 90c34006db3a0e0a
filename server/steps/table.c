/* Gathers the handlers of all kinds of step. */
#include "internal.h"

StepHandlers cluster_step_kinds(Arena *a)
{
    const StepHandler *const tables[] = {machine_steps,       node_steps,    etcd_steps,        drain_steps,
                                         whole_cluster_steps, addon_steps,   verify_steps,      upgrade_steps,
                                         snapshot_steps,      restore_steps, maintenance_steps, host_steps,
                                         rotation_steps,      api_move_steps};
    StepHandlers kinds = {0};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const StepHandler *kind = tables[i]; kind->kind; kind++)
            push(a, kinds, *kind);
    return kinds;
}
