/* Reads the pods and volumes that exist on one node alone. */
#include "internal.h"

/* Without a Deployment's hashes, which mean nothing to a reader. */
const char *workload_name(Arena *a, const KubePod *pod)
{
    const KubeOwner *owner = pod_controller(pod);
    const char *name = pod->name;
    if (owner && str_eq(owner->kind, "ReplicaSet") && by_key(pod->labels, "pod-template-hash") &&
        str_has(owner->name, "-"))
        name = str_slice(a, owner->name, (size_t)(strrchr(owner->name, '-') - owner->name));
    return str_format(a, "%s/%s", pod->namespace, name);
}

/* The one host that the volume's affinity admits, under whichever label its driver uses; or NULL. */
static const char *bound_host(const KubeVolume *volume, KubeNodes nodes)
{
    if (volume->affinity.count != 1)
        return NULL;
    const SelectorRules kinds[] = {volume->affinity.items[0].on_labels, volume->affinity.items[0].on_fields};
    for (size_t i = 0; i < COUNT(kinds); i++)
        each(rule, kinds[i])
            if (str_eq(rule->operator, "In") && rule->values.count == 1 && by_key(nodes, rule->values.items[0]))
                return rule->values.items[0];
    return NULL;
}

static void add_volume(Arena *a, Residents *residents, const char *host, const KubeVolume *volume)
{
    const char *name = kube_volume_name(a, volume);
    each(known, *residents)
        if (known->kind == RESIDENT_VOLUME && str_eq(known->host, host) && str_eq(known->name, name))
            return;
    push(a, *residents,
         (Resident){RESIDENT_VOLUME, str_copy(a, host), name, .folder = str_or(volume->local_path, volume->host_path)});
}

/* Page by page, because all pods of a large cluster are many megabytes. A visitor copies what it keeps. */
bool visit_pods(Arena *a, Kube *kube, const char *host, PodVisitor *visit, void *context, Error *error)
{
    for (const char *next = ""; next;) {
        AUTO_ARENA scratch = arena_new();
        KubePods page;
        if (!kube_list_pods(scratch, kube, host, &next, &page, error))
            return false;
        each(pod, page)
            visit(a, pod, context);
        next = str_copy(a, next);
    }
    return true;
}

typedef struct {
    Residents *residents;
    KubeVolumes volumes;
} ResidentSearch;

static void add_resident(Arena *a, const KubePod *pod, void *context)
{
    const ResidentSearch *search = context;
    Residents *residents = search->residents;
    if (!pod->host)
        return;
    /* A hostPath volume without an affinity is wherever its pod runs. */
    each(used, pod->volumes)
        each(volume, search->volumes)
            if (used->claim && volume->host_path && str_eq(volume->claim_namespace, pod->namespace) &&
                str_eq(volume->claim, used->claim))
                add_volume(a, residents, pod->host, volume);
    bool bare = !pod_controller(pod);
    if (!pod_stays_on_node(pod) && !pod->ending && (bare || pod_has_empty_dir(pod)))
        push(a, *residents,
             (Resident){bare ? RESIDENT_BARE_POD : RESIDENT_EMPTY_DIR, str_copy(a, pod->host), workload_name(a, pod),
                        .uid = str_copy(a, pod->uid)});
}

bool residents_read(Arena *a, Kube *kube, const char *host, Residents *residents, Error *error)
{
    KubeNodes nodes;
    KubeVolumes volumes;
    if (!kube_list_nodes(a, kube, &nodes, error) || !kube_list_volumes(a, kube, &volumes, error))
        return false;
    each(volume, volumes) {
        const char *own = bound_host(volume, nodes);
        if (own && (!host || str_eq(own, host)) && !addon_replicates(volume->driver))
            add_volume(a, residents, own, volume);
    }
    return visit_pods(a, kube, host, add_resident, &(ResidentSearch){residents, volumes}, error);
}

static bool may_drain(Arena *a, const Inputs *inputs, const World *world)
{
    Operation operation = inputs->operation;
    NodeActions actions = operation == OPERATION_APPLY ? decide_node_actions(a, inputs, world, NULL) : (NodeActions){0};
    each(action, actions)
        if (action->kind == NODE_REMOVE || action->kind == NODE_REPLACE || action->adjustments.count ||
            action->settings.count || action->versions.count)
            return true;
    return traits_of(operation)->drains;
}

static bool read_volumes(Arena *a, Kube *kube, const char *snapshot_time, World *world, Error *error)
{
    KubeVolumes volumes;
    bool listed = kube_list_volumes(a, kube, &volumes, error);
    each(volume, volumes)
        push(a, world->volumes,
             (KnownVolume){volume->name, kube_volume_name(a, volume), strcmp(volume->created, snapshot_time) > 0});
    return listed;
}

void observe_residents(Arena *a, const ClusterEnv *env, const Inputs *inputs, World *world)
{
    AUTO_ERROR error = {0};
    bool restores = inputs->operation == OPERATION_RESTORE, dismantles = traits_of(inputs->operation)->dismantles;
    if (!inputs->spec->kubernetes || world->kube_trouble || !(restores || dismantles || may_drain(a, inputs, world)))
        return;
    Kube *kube = kube_connect(a, env, inputs->ledger, &error);
    if (!kube || !(restores ? read_volumes(a, kube, inputs->snapshot->created, world, &error)
                            : residents_read(a, kube, NULL, &world->residents, &error)))
        problem_warning(&world->findings, "kubernetes",
                        restores || dismantles ? "The plan may not name every volume that is lost."
                                               : "A drain waits rather than delete what no plan has named.",
                        "The pods and volumes on the nodes cannot be seen: %s.", error.message);
}
