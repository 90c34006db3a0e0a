/* Offers to delete the VMs that came back with a lost host. */
#include "internal.h"

static const char *reason_to_keep(Arena *a, const ReturnedVm *returned)
{
    Strings foreign = machine_foreign_volumes(a, &returned->record, &returned->vm, true);
    return pairs_int(returned->vm.config, "protection") ? "it is protected in Proxmox"
           : foreign.count ? str_format(a, "it holds %s, which Slipway did not make", strings_join(a, foreign, ", "))
                           : NULL;
}

StepIds discard_returned(Planner *planner)
{
    Arena *a = planner->arena;
    StepIds steps = {0};
    each(returned, planner->world->returned) {
        NodeRecord record = returned->record;
        const char *vm = str_format(a, "VM %d, the former %s, which came back with %s", record.vmid, record.name,
                                    record.lost_host),
                   *kept = reason_to_keep(a, returned);
        if (returned->vm.running)
            problem_warning(planner->problems, "pools", "Unless its network is disconnected, stop it in Proxmox.",
                            "%s, is running.", vm);
        if (kept) {
            problem_warning(planner->problems, "pools", "Slipway keeps it off. Delete it in Proxmox when you can.",
                            "%s, is not deleted: %s.", vm, kept);
            continue;
        }
        record.name = str_format(a, "vm.%d", record.vmid);
        push(a, planner->plan->changes,
             (Change){ACTION_DELETE, record.name,
                      str_format(a, "Delete %s, with its disks and snapshots. To keep it, protect it in Proxmox.", vm),
                      .subject = record.uuid});
        Run run = run_for(planner, &record, 0);
        push(a, steps, run_step(&run, STEP_MACHINE_DISCARD, "Delete the VM", NULL, 0));
    }
    return steps;
}
