/* Reads what the scheduler goes by. */
#include "internal.h"

#define AUTOSCALER "cluster-autoscaler.kubernetes.io/"

/* Longhorn's, which it keeps one of on each node without a DaemonSet. */
static bool pod_is_of_its_node(const KubePod *pod)
{
    return by_key(pod->owners, "InstanceManager");
}

/* As cluster-autoscaler's drain.HasBlockingLocalStorage has it. */
static const char *local_volume_of(Arena *a, const KubePod *pod)
{
    Strings given_up = str_split(a, pairs_get(pod->annotations, AUTOSCALER "safe-to-evict-local-volumes"), ",");
    each(volume, pod->volumes)
        if ((volume->host_path || (volume->empty_dir && !str_eq(volume->medium, "Memory"))) &&
            !strings_have(given_up, volume->name))
            return str_copy(a, volume->name);
    return NULL;
}

static void copy_into(Arena *a, const Codec *codec, const void *from, void *to)
{
    AUTO_ARENA scratch = arena_new();
    AUTO_ERROR impossible = {0};
    decode(a, codec, encode(scratch, codec, from), to, "A pod", &impossible);
}

static Tenant tenant_of(Arena *a, const KubePod *pod, KubeVolumes volumes)
{
    bool evicted = !pod_stays_on_node(pod) && !pod->ending && !pod_is_of_its_node(pod);
    Tenant tenant = {workload_name(a, pod),
                     str_copy(a, pod->host),
                     pod_requests(pod),
                     .movable = evicted && pod_controller(pod),
                     .bare = evicted && !pod_controller(pod),
                     .namespace = str_copy(a, pod->namespace),
                     .uid = str_copy(a, pod->uid),
                     .extras = pod_extra_requests(a, pod),
                     .priority = pod->priority,
                     .safe_to_evict = str_copy(a, pairs_get(pod->annotations, AUTOSCALER "safe-to-evict")),
                     .local_volume = local_volume_of(a, pod)};
    copy_into(a, &pairs_codec, &pod->labels, &tenant.labels);
    copy_into(a, &pod_rules_codec, &pod->rules, &tenant.rules);
    each(container, pod->containers)
        each(port, container->ports)
            if (port->host_port)
                push(a, tenant.host_ports, str_format(a, "%d/%s", port->host_port, str_or(port->protocol, "TCP")));
    each(used, pod->volumes)
        each(volume, volumes)
            if (used->claim && str_eq(volume->claim, used->claim) && str_eq(volume->claim_namespace, pod->namespace))
                push(a, tenant.volume_affinities, volume->affinity);
    return tenant;
}

typedef struct {
    Tenants *tenants;
    KubeVolumes volumes;
} TenantSearch;

static void add_tenant(Arena *a, const KubePod *pod, void *context)
{
    const TenantSearch *search = context;
    if ((pod->host || pod_is_unschedulable(pod)) && !str_matches(pod->phase, "^(Succeeded|Failed)$"))
        push(a, *search->tenants, tenant_of(a, pod, search->volumes));
}

bool observe_tenants(Arena *a, Kube *kube, const Spec *spec, World *world, Error *error)
{
    TenantSearch search = {.tenants = &world->tenants};
    KubePods daemons = {0};
    if (!kube_list_volumes(a, kube, &search.volumes, error) || !visit_pods(a, kube, NULL, add_tenant, &search, error) ||
        (spec->autoscaled.count && !kube_list_daemons(a, kube, &daemons, error)) ||
        (spec_has_autopilot(spec) && !kube_list_budgets(a, kube, &world->budgets, error)))
        return false;
    each(daemon, daemons) {
        Tenant tenant = tenant_of(a, daemon, (KubeVolumes){0});
        tenant.bare = false;
        push(a, world->daemons, tenant);
    }
    return true;
}

const char *unschedulable_digest(Arena *a, Kube *kube, Error *error)
{
    Buffer uids = {.arena = a};
    KubePods pods;
    const char *next = "";
    if (!kube_list_pods(a, kube, "", &next, &pods, error))
        return NULL;
    each(pod, pods)
        if (pod_is_unschedulable(pod))
            buffer_printf(&uids, "%s ", pod->uid);
    return text_digest(a, buffer_text(&uids));
}
