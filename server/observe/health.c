/* How well a cluster is, and what of that people must be told. */
#include "internal.h"

static bool is_well(Arena *a, const Spec *spec, const NodeRecord *record, const NodeFacts *facts)
{
    return spec->kubernetes ? kube_node_is_ready(facts->kube) && !volume_complaint(a, facts)
                            : facts->answers && record->joined;
}

NodeState node_state(Arena *a, const Spec *spec, const World *world, const NodeRecord *record, const NodeFacts *facts)
{
    if (facts->vm.presence == FACT_UNKNOWN)
        return NODE_STATE_UNKNOWN;
    if (facts->vm.presence == FACT_ABSENT)
        return record->created ? NODE_STATE_MISSING : NODE_STATE_PENDING;
    if (!facts->vm.running || facts->vm.paused)
        return record->joined ? NODE_STATE_STOPPED : NODE_STATE_PENDING;
    if (is_well(a, spec, record, facts))
        return NODE_STATE_READY;
    return !record->joined ? NODE_STATE_STARTING : world->kube_trouble ? NODE_STATE_UNKNOWN : NODE_STATE_NOT_READY;
}

static const char *complaint_about(Arena *a, const Spec *spec, const World *world, const NodeRecord *record)
{
    const NodeFacts *facts = facts_of(world, record);
    if (is_parked(world, record))
        return str_format(a, "%s is out of service while %s is drained", record->name, record->parked_on);
    /* Kubernetes calls it Ready for a while longer. */
    if (facts->outlives_host)
        return str_format(a, "%s is on %s, which was declared lost", record->name, facts->vm.host);
    if (volume_complaint(a, facts))
        return str_format(a, "%s is not ready: %s", record->name, volume_complaint(a, facts));
    if (!facts->answers || !is_well(a, spec, record, facts))
        return str_format(a, "%s is %s", record->name,
                          str_replace(a, node_state_name(node_state(a, spec, world, record, facts)), "-", " "));
    return record->controlplane && !facts->etcd_healthy ? str_format(a, "etcd on %s is not healthy", record->name)
                                                        : NULL;
}

typedef struct {
    Strings all, unexcused;
} Complaints;

static void complain(Arena *a, Complaints *complaints, const char *text, bool excused)
{
    if (text)
        push(a, complaints->all, text);
    if (text && !excused)
        push(a, complaints->unexcused, text);
}

static Complaints gather_complaints(Arena *a, const Inputs *inputs, const World *world, Disruption excused,
                                    const ClusterStatus *status)
{
    Complaints complaints = {0};
    Strings lost = {0};
    each(node, status->nodes) {
        const NodeRecord *record = ledger_find_uuid(inputs->ledger, node->uuid);
        if (record->joined)
            complain(a, &complaints, complaint_about(a, inputs->spec, world, record),
                     strings_have(excused.nodes, record->uuid));
    }
    each(volume, world->addons.replicated)
        if (volume->faulted)
            complain(a, &complaints, str_format(a, "the volume %s has no healthy replica", volume->name),
                     excused.nodes.count);
    if (inputs->ledger->state.rotation.phase)
        complain(a, &complaints,
                 str_format(a, "%s is in the middle of a rotation of its keys", inputs->ledger->cluster), true);
    each(stray, status->strays)
        if (stray->kind == STRAY_LOST)
            push(a, lost, stray->name);
    if (lost.count)
        complain(a, &complaints,
                 str_format(a, "Slipway has no record of its VM%s %s", lost.count > 1 ? "s" : "",
                            strings_join(a, lost, ", ")),
                 false);
    return complaints;
}

static const char *sentence_of(Arena *a, Strings parts)
{
    return parts.count ? str_format(a, "%s.", strings_join(a, parts, "; ")) : NULL;
}

/* What Proxmox shows without Kubernetes's help. */
static const char *unexcused_machines(Arena *a, const ClusterStatus *status, Disruption excused)
{
    Strings down = {0};
    each(node, status->nodes)
        if ((node->state == NODE_STATE_STOPPED || node->state == NODE_STATE_MISSING) &&
            !strings_have(excused.nodes, node->uuid))
            push(a, down, str_format(a, "%s is %s", node->name, node_state_name(node->state)));
    return sentence_of(a, down);
}

static const char *all_is_well(Arena *a, const Spec *spec, const ClusterStatus *status)
{
    size_t count = status->nodes.count;
    Strings cordoned = {0};
    if (!spec->kubernetes)
        return count == 1 ? "Its machine answers." : str_format(a, "All %zu machines answer.", count);
    each(node, status->nodes)
        if (node->cordoned)
            push(a, cordoned, node->name);
    return str_format(a, "%s%s", count == 1 ? "Its node is Ready." : str_format(a, "All %zu nodes are Ready.", count),
                      cordoned.count ? str_format(a, " %s %s cordoned.", strings_join(a, cordoned, ", "),
                                                  cordoned.count > 1 ? "are" : "is")
                                     : "");
}

static void suggest_runbooks(Arena *a, const Inputs *inputs, const World *world, ClusterStatus *status)
{
    bool unseen = false, silent = false;
    each(record, inputs->ledger->nodes) {
        const NodeFacts *facts = facts_of(world, record);
        if (is_parked(world, record))
            continue;
        unseen = unseen || (!world->site.trouble && (facts->vm.presence == FACT_UNKNOWN || record->lost_host));
        silent = silent || (facts->vm.running && !facts->vm.paused && !facts->answers);
    }
    if (status->health == HEALTH_DOWN && str_has(world->kube_trouble, "certificate has expired"))
        push(a, status->runbooks, runbook_certificate);
    else if (status->health == HEALTH_DOWN)
        push(a, status->runbooks, runbook_quorum);
    if (unseen)
        push(a, status->runbooks, runbook_host_died);
    if (silent)
        push(a, status->runbooks, runbook_boot);
}

void judge_health(Arena *a, const Inputs *inputs, const World *world, Disruption excused, ClusterStatus *status)
{
    static const char unfinished[] = "Not every node has joined yet.";
    const Ledger *ledger = inputs->ledger;
    size_t joined = 0, members = 0, members_down = 0;
    each(node, status->nodes) {
        const NodeRecord *record = ledger_find_uuid(ledger, node->uuid);
        joined += record->joined;
        members += record->joined && record->controlplane;
        members_down += record->joined && record->controlplane && strings_have(excused.nodes, record->uuid);
    }
    Complaints complaints = gather_complaints(a, inputs, world, excused, status);
    if (is_powered_off(inputs, world)) {
        status->health = world->site.trouble ? HEALTH_UNKNOWN : HEALTH_STOPPED;
        status->summary = world->site.trouble ? "The cluster was shut down, and Proxmox cannot be seen now."
                                              : "The cluster is shut down.";
    } else if (ledger->state.dismantling || (inputs->spec->kubernetes && (!ledger->state.bootstrapped || !members))) {
        status->health = HEALTH_INCOMPLETE;
        status->summary = ledger->state.dismantling ? "The cluster is being taken apart." : unfinished;
    } else if (world->kube_trouble) {
        status->health = world->site.trouble ? HEALTH_UNKNOWN : HEALTH_DOWN;
        status->outage = status->summary = str_format(a, "Kubernetes cannot be seen: %s.", world->kube_trouble);
    } else if (complaints.all.count) {
        status->health = HEALTH_DEGRADED;
        status->summary = sentence_of(a, complaints.all);
        status->outage = sentence_of(a, complaints.unexcused);
    } else if (joined < status->nodes.count || !ledger->state.bootstrapped) {
        status->health = HEALTH_INCOMPLETE;
        status->summary = unfinished;
    } else {
        status->health = HEALTH_HEALTHY;
        status->summary =
            str_format(a, "%s%s", all_is_well(a, inputs->spec, status),
                       world->site.trouble ? " Proxmox cannot be seen, so the VMs' state is unknown." : "");
    }
    if (excused.cluster)
        status->outage = NULL;
    /* The job itself has taken etcd's quorum. */
    else if (status->outage && members_down && 2 * members_down >= members)
        status->outage = unexcused_machines(a, status, excused);
    if (status->outage)
        suggest_runbooks(a, inputs, world, status);
}
