/* From a request to drain or restore a host to its plan. */
#include "internal.h"

static bool has_business_with(Arena *a, const Ledger *ledger, const SiteFacts *facts, const char *host)
{
    each(record, ledger->nodes) {
        const ListedGuest *guest = listed_guest(facts->guests, record->vmid);
        if ((guest && str_eq(guest->host, host)) || str_eq(record->home_host, host) || str_eq(record->parked_on, host))
            return true;
    }
    /* A node that was restored under another VMID still has its tags. */
    each(guest, facts->guests)
        if (str_eq(guest->host, host) && strings_have(tags_parse(a, guest->tags), ledger->cluster))
            return true;
    return false;
}

static bool add_part(App *app, Arena *a, const char *cluster, const SiteFacts *facts, Draft *draft, Error *error)
{
    const Ledger *ledger = ledger_get(a, app->store, cluster, error);
    const JobSummary *job = ledger ? latest_job(a, app->store, cluster, error) : NULL;
    if (!job || !str_eq(ledger->site, draft->request.site))
        return job;
    /* Such a job may be about to put a VM there. */
    const OperationTraits *traits = traits_of(job->operation);
    bool places = job_is_unfinished(job) && (traits->builds || traits->migrates);
    if (!places && !has_business_with(a, ledger, facts, draft->request.host))
        return true;
    Draft part;
    PlanRequest request = {draft->request.operation, cluster, .named_pods = draft->request.named_pods};
    if (!draft_observe(app, a, request, &part, error))
        return false;
    push(a, draft->parts, part);
    return part.world ||
           fail(error, ERROR_FAILED, "The definition of %s cannot be read by this version of Slipway.", cluster);
}

static void plan_host(Arena *a, Draft *draft)
{
    HostInputs inputs = {draft->request.operation, draft->inputs.site, &draft->world->site,
                         .host = draft->request.host};
    each(part, draft->parts) {
        push(a, inputs.parts, (ClusterPart){part->inputs, .world = part->world});
        each(resident, part->world->residents)
            push(a, draft->world->residents, *resident);
        if (job_is_unfinished(&part->latest_job))
            draft->latest_job = part->latest_job;
    }
    host_plan(&draft->plan, &inputs);
    for (size_t i = 0; i < inputs.parts.count; i++)
        draft->parts.items[i].plan =
            (Plan){a, .ledger = inputs.parts.items[i].ledger, .claims = inputs.parts.items[i].claims};
}

bool draft_host_plan(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error)
{
    if (!request.site || !request.host || request.cluster || request.definition)
        return fail(error, ERROR_INVALID, "The operation %s takes a site and a host, and no cluster.",
                    traits_of(request.operation)->name);
    *draft =
        (Draft){request, site_subject(a, request.site), "", .world = NEW(a, World), .plan = {a, .problems.arena = a}};
    SiteFacts *facts = &draft->world->site;
    ClusterEnv env;
    const JobSummary *latest = latest_job(a, app->store, draft->cluster, error);
    if (!latest || !env_open(app, a, request.site, &env, error))
        return false;
    draft->latest_job = *latest;
    draft->inputs = (Inputs){.operation = request.operation, .site = env.site};
    *facts = site_observe(a, env.proxmox, env.site);
    if (!drained_hosts_get(a, app->store, request.site, &facts->drained, error))
        return false;
    const HostFacts *host = site_host(facts, request.host);
    Strings clusters = host && !host->trouble ? cluster_names(a, app->store, error) : (Strings){0};
    if (error->kind)
        return false;
    if (request.operation == OPERATION_HOST_DRAIN)
        site_find_appliance(a, env.proxmox, facts, request.host, net_own_macs(a));
    each(cluster, clusters)
        if (!add_part(app, a, *cluster, facts, draft, error))
            return false;
    plan_host(a, draft);
    return true;
}

bool store_host_state(App *app, Arena *a, const Draft *draft, Error *error)
{
    Strings drained = draft->world->site.drained;
    drop_keyed(a, drained, draft->request.host);
    if (draft->request.operation == OPERATION_HOST_DRAIN)
        push(a, drained, draft->request.host);
    return drained_hosts_put(app->store, draft->request.site, drained, error);
}
