/* What only a plan that builds, reconfigures or upgrades needs to know. */
#include "internal.h"

static bool is_own_address(const Observer *observer, Address address)
{
    each(record, observer->inputs->ledger->nodes)
        if (record->address == address && facts_of(observer->world, record)->vm.presence != FACT_ABSENT)
            return true;
    return false;
}

static bool takes_new_vip(const Inputs *inputs)
{
    const LedgerState *state = &inputs->ledger->state;
    return (!state->founder && !state->bootstrapped) ||
           (inputs->previous && inputs->spec->vip != inputs->previous->vip &&
            inputs->spec->vip != state->former_api.vip);
}

static void observe_addresses(Observer *observer, NodeActions actions)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    World *world = observer->world;
    Addresses fixed = {0}, probed = {0};
    size_t needed = 0;
    if (takes_new_vip(inputs) && range_has(inputs->spec->network->subnet, inputs->spec->vip))
        push(a, fixed, inputs->spec->vip);
    each(action, actions) {
        Address address = needs_new_machine(action) ? settled_address(action) : 0;
        needed += needs_new_machine(action) && !address;
        if (address && range_has(action->node->network->subnet, address) && !is_own_address(observer, address))
            push(a, fixed, address);
    }
    do {
        Addresses candidates = free_addresses(a, inputs, world, actions), batch = fixed;
        fixed = (Addresses){0};
        each(address, candidates)
            if (*address && !addresses_have(probed, *address) &&
                range_has(actions.items[address - candidates.items].node->network->subnet, *address))
                push(a, batch, *address);
        if (!batch.count)
            return;
        Addresses answering = net_answering(a, batch);
        each(address, batch)
            push(a, probed, *address);
        each(address, answering)
            push(a, world->answering, *address);
    } while (probed.count < needed + 256);
    problem_error(&world->findings, "network.nodeRange",
                  "If a firewall answers for unused addresses, set network.checkAddresses to false.",
                  "Something answers at hundreds of the range's addresses.");
}

static void observe_vmids(Observer *observer, NodeActions actions)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    VmidSearch search = {.avoided = inputs->earmarked};
    each(claim, inputs->others)
        push(a, search.claims, *claim);
    each(record, inputs->ledger->nodes)
        if (ledger_find(inputs->ledger, record->name) == record)
            push(a, search.claims,
                 (Claim){.kind = CLAIM_VMID, .range = {(Address)record->vmid, (Address)record->vmid}});
    each(allotment, inputs->allotted)
        push(a, search.preferred, allotment->vmid);
    each(action, actions) {
        search.spare += needs_new_machine(action) && !settled_vmid(action);
        if (needs_new_machine(action) && action->node->vmid)
            push(a, search.pinned, action->node->vmid);
    }
    site_observe_vmids(a, observer->env->proxmox, &observer->world->site, search);
}

static bool patches_withheld_secret(Arena *a, const ClusterEnv *env, const NodeSpec *node)
{
    SecretUses uses = node_secret_uses(a, env->spec, node);
    each(use, uses)
        if (str_has(use->path, "patches") && strings_have(env->withheld_secrets, use->name))
            return true;
    return false;
}

/* Renders the configuration, and asks a running node what taking it would need. */
static void check_configuration(void *context, size_t index)
{
    Observer *observer = context;
    Arena *a = observer->arena;
    const NodeAction *action = &observer->to_check.items[index];
    AUTO_ERROR error = {0};
    NodeRecord record = needs_new_machine(action) ? new_record(a, observer->inputs, action) : action->next;
    if (!record.address)
        record.address = action->node->network->node_range.first;
    Guest guest = {&observer->trial_env, &observer->trial, &record, action->node, NULL};
    const Secret *config = observer->driver->render(a, guest, &error);
    if (!config) {
        bool doubtful = error.kind == ERROR_INVALID && patches_withheld_secret(a, guest.env, action->node);
        observer->verdicts[index] =
            (Verdict){error.kind, str_copy(a, error.message), str_copy(a, error.hint), doubtful};
        each(facts, observer->world->nodes)
            if (facts == action->facts && doubtful)
                facts->config_needs_restart = true;
        return;
    }
    each(facts, observer->world->nodes)
        if (facts == action->facts && !needs_new_machine(action) && is_running(facts) && action->settings.count &&
            !observer->driver->configure(a, guest, config, CONFIGURE_DRY_RUN, &facts->config_needs_restart, &error)) {
            facts->unchecked = str_copy(a, error.message);
            facts->unchecked_hint = error.kind == ERROR_INVALID
                                        ? str_copy(a, str_or(error.hint, "Correct the patch, or take the change back."))
                                        : NULL;
        }
}

static void observe_configurations(Observer *observer, NodeActions actions)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    Problems *findings = &observer->world->findings;
    AUTO_ERROR error = {0};
    Strings seen = {0};
    each(action, actions) {
        if (!needs_new_machine(action) && !action->settings.count)
            continue;
        /* New nodes that differ only in name and address stand or fall together. */
        const char *likeness =
            needs_new_machine(action)
                ? jdump_canonical(a, observer->driver->flavor->settings(a, inputs->spec, inputs->ledger, action->node))
                : action->node->name;
        if (!strings_have(seen, likeness)) {
            push(a, seen, likeness);
            push(a, observer->to_check, *action);
        }
    }
    observer->trial = *inputs->ledger;
    observer->trial.state =
        (LedgerState){.flavor = observer->world->flavor_state, .first_api = inputs->ledger->state.first_api};
    /* Those of a cluster that is made anew may be another flavor's. */
    if (observer->to_check.count && (!observer->trial.secrets || inputs->operation == OPERATION_RECREATE) &&
        !(observer->trial.secrets = flavor_trial_secrets(a, observer->driver, observer->env->tools, &error))) {
        problem_error(findings, "os.flavor", error.hint, "%s", error.message);
        return;
    }
    /* Anyone who may plan may name any secret, and may own the node that is asked. */
    observer->trial_env = *observer->env;
    observer->trial_env.withheld_secrets = ungranted_node_secrets(a, inputs);
    observer->verdicts = arena_alloc(a, observer->to_check.count * sizeof(Verdict));
    parallel_for(observer->to_check.count, 4, check_configuration, observer);
    for (size_t i = 0; i < observer->to_check.count; i++) {
        const NodeSpec *node = observer->to_check.items[i].node;
        const Verdict *verdict = &observer->verdicts[i];
        const char *path = jcount(node->json, "patches")              ? node_key_path(a, node, "patches")
                           : jcount(inputs->spec->json, "os.patches") ? "os.patches"
                                                                      : "os";
        if (verdict->kind == ERROR_CONFLICT)
            problem_error(findings, "os", verdict->hint, "%s", verdict->message);
        else if (verdict->doubtful)
            problem_warning(
                findings, path,
                "If this is about the secret's value, go on: the job checks the real one before it uses it.",
                "With a stand-in for its new stored secret, the configuration of a %s node is not valid: %s",
                node_role(node->controlplane), verdict->message);
        else if (verdict->kind)
            problem_error(findings, path,
                          node->controlplane || !str_matches(verdict->message, "control ?plane")
                              ? "Correct what it names."
                              : "Correct what it names. A patch that only control-plane nodes can take "
                                "belongs in their pool's `patches`.",
                          "The configuration of a %s node is not valid: %s", node_role(node->controlplane),
                          verdict->message);
    }
}

static void observe_kubernetes_upgrade(Observer *observer, const char *oldest)
{
    Arena *a = observer->arena;
    World *world = observer->world;
    AUTO_ERROR error = {0};
    int target = version_minor(observer->inputs->spec->kubernetes_version);
    for (int minor = version_minor(oldest); minor <= target; minor++) {
        const char *release =
            minor > version_minor(oldest) || minor == target ? kubernetes_release(a, observer->env, minor) : "";
        if (!release)
            break;
        push(a, world->kubernetes_releases, release);
    }
    Strings removed = {0};
    /* If a server does not tell now, the job asks again before each stage. */
    if (target > version_minor(oldest) && !world->kube_trouble)
        removed_apis_in_use(a, observer->env, observer->inputs->ledger, target, &removed, &error);
    each(name, removed)
        problem_error(&world->findings, "kubernetes.version",
                      "Move its clients to a newer API. An API server remembers a call until it restarts, so then list "
                      "it in upgrade.ignoreRemovedApis.",
                      "The API %s is in use, and Kubernetes 1.%d does not have it.", *name, target);
}

static void observe_for_upgrade(Observer *observer, NodeActions actions)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    AUTO_ERROR error = {0};
    const char *oldest = NULL;
    bool skips = false;
    each(action, actions) {
        const Field *os = version_change(action, SETTING_OS), *kubelet = version_change(action, SETTING_KUBELET);
        skips =
            skips || (os && version_minor(json_string_value(os->from)) + 1 < version_minor(inputs->spec->os_version));
        if (kubelet && (!oldest || version_compare(json_string_value(kubelet->from), oldest) < 0))
            oldest = json_string_value(kubelet->from);
        each(facts, observer->world->nodes)
            if (facts == action->facts && facts->etcd_healthy && observer->world->etcd.count > 1)
                facts->leads_etcd = observer->driver->leads(
                    a, (Guest){.env = observer->env, .ledger = inputs->ledger, .record = action->record});
    }
    if (skips)
        observer->driver->releases(a, observer->env, &observer->world->os_releases, &error);
    if (oldest)
        observe_kubernetes_upgrade(observer, oldest);
}

static void observe_devices(Observer *observer, NodeActions actions)
{
    Arena *a = observer->arena;
    Devices wanted = {0};
    each(action, actions) {
        bool moves = action->kind == NODE_KEEP && !str_eq(action->node->host, action->record->host_key);
        Devices present = machine_devices(a, moves ? action->facts->vm.current : (Pairs){0});
        bool takes = needs_new_machine(action) || moves;
        each(adjustment, action->adjustments)
            takes = takes || adjustment->device;
        each(device, present)
            push(a, wanted, *device);
        for (size_t i = 0; takes && i < action->node->devices.count; i++)
            push(a, wanted, action->node->devices.items[i]);
    }
    bool adds_gpus = false;
    each(addon, observer->addons)
        adds_gpus =
            adds_gpus || (addon->gpu.mapping && !by_key(observer->inputs->ledger->state.addons.installed, addon->name));
    if (!wanted.count && !adds_gpus)
        return;
    site_observe_mappings(a, observer->env->proxmox, &observer->world->site);
    site_observe_holders(a, observer->env->proxmox, &observer->world->site, wanted);
}

void observe_for_migrations(Observer *observer)
{
    Arena *a = observer->arena;
    Proxmox *proxmox = observer->env->proxmox;
    SiteFacts *site = &observer->world->site;
    Devices devices = {0};
    each(facts, observer->world->nodes) {
        Devices own = machine_devices(a, facts->vm.current);
        each(device, own)
            push(a, devices, *device);
    }
    site_observe_limits(a, proxmox, site, observer->inputs->spec);
    site_observe_processors(a, proxmox, site);
    site_observe_replications(a, proxmox, site);
    if (devices.count) {
        site_observe_mappings(a, proxmox, site);
        site_observe_holders(a, proxmox, site, devices);
    }
}

static bool has_whole_networks(const Spec *spec)
{
    each(network, spec->networks)
        if (!(*network)->subnet.last || !(*network)->gateway)
            return false;
    return true;
}

void observe_for_changes(Observer *observer, const Problems *known)
{
    Arena *a = observer->arena;
    const Spec *spec = observer->inputs->spec;
    World *world = observer->world;
    NodeActions actions = decide_node_actions(a, observer->inputs, world, NULL);
    bool builds = false, adjusts = false, upgrades = false, new_image = false;
    each(action, actions) {
        builds = builds || needs_new_machine(action);
        adjusts = adjusts || action->adjustments.count ||
                  (action->kind == NODE_KEEP && !str_eq(action->node->host, action->record->host_key));
        upgrades = upgrades || action->versions.count;
        new_image = new_image || version_change(action, SETTING_OS) || changes_image(action);
    }
    bool renderable = (spec->kubernetes_version || !spec->kubernetes) && has_whole_networks(spec) &&
                      !problems_at(known, "os.version") && !problems_at(known, "ssh") &&
                      !problems_at(known, "kubernetes.version");
    if (spec->kubernetes && renderable && !is_bootstrapped(observer->inputs))
        check_kubernetes_release(a, observer->env, &world->findings);
    if (upgrades && renderable)
        observe_for_upgrade(observer, actions);
    if ((builds || new_image) && renderable)
        observer->driver->prepare(a, observer->env, world->flavor_state, &world->findings);
    if (renderable && !problems_at(&world->findings, "os.flavor"))
        observe_configurations(observer, actions);
    if (!world->site.trouble && observer->inputs->operation != OPERATION_RESTORE)
        addons_check_tokens(a, observer->env, observer->addons, observer->inputs->ledger, &world->findings);
    if (!world->site.trouble && spec->firewall.enabled) {
        each(network, spec->networks) {
            Address own = (*network)->gateway ? net_own_address((*network)->gateway) : 0;
            if ((*network)->gateway && !addresses_have(world->own_addresses, own))
                push(a, world->own_addresses, own);
        }
        world->site_firewall_off = site_firewall_is_off(a, observer->env->proxmox);
    }
    Image image = observer->driver->flavor->image(a, observer->inputs->site, spec, NULL, world->flavor_state);
    if (builds && image.template && !world->site.trouble)
        world->template = template_observe(a, observer->env->proxmox, &world->site, image, &world->findings);
    if ((builds || adjusts) && !world->site.trouble)
        site_observe_limits(a, observer->env->proxmox, &world->site, spec);
    if (!world->site.trouble)
        observe_devices(observer, actions);
    if (builds && !world->site.trouble)
        observe_vmids(observer, actions);
    if ((builds || (is_bootstrapped(observer->inputs) && takes_new_vip(observer->inputs))) && spec->check_addresses)
        observe_addresses(observer, actions);
}
