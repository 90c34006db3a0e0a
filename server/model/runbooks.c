#include "slipway/model.h"

#define PAGE "/manual/runbooks.html#"

const Runbook runbook_boot = {"A node does not boot", PAGE "a-node-does-not-boot"},
              runbook_drain = {"A drain is stuck", PAGE "a-drain-is-stuck"},
              runbook_host_died = {"A host died", PAGE "a-host-died"},
              runbook_quorum = {"Kubernetes is down, or etcd lost its quorum",
                                PAGE "kubernetes-is-down-or-etcd-lost-its-quorum"},
              runbook_upgrade = {"An upgrade stopped halfway", PAGE "an-upgrade-stopped-halfway"},
              runbook_certificate = {"A certificate expired", PAGE "a-certificate-expired"};

const Codec runbook_codec = STRUCT_CODEC(Runbook, MEMBER(Runbook, title, "title", .required = true),
                                         MEMBER(Runbook, path, "path", .required = true));

const Runbook *runbook_for_job(StoredSteps steps)
{
    const Runbook *found = NULL;
    bool upgrades = false;
    each(step, steps) {
        StepKind kind = step->plan.kind;
        bool failed = step->progress.state == STATE_FAILED;
        upgrades = upgrades || kind == STEP_UPGRADE_CHECK;
        if (kind == STEP_NODE_DRAIN &&
            (failed || (step->progress.state == STATE_RUNNING && step->progress.waiting_for)))
            return &runbook_drain;
        if (failed && !found)
            found = kind == STEP_NODE_BOOT ? &runbook_boot : upgrades ? &runbook_upgrade : NULL;
    }
    return found;
}
