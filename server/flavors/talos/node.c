/* Operating a running node. */
#include "talos.h"

/* More than a job ever makes, so that calls to a silent node keep no others waiting. */
enum { CALLS_AT_ONCE = 64 };

/* For any node of the cluster. */
static const void *mint_access(Arena *a, const void *context, Error *error)
{
    const Guest *guest = context;
    /* The access is kept, and the authorities' keys must not be kept with it. */
    AUTO_ARENA scratch = arena_new();
    const Secret *config = talos_client_config(scratch, guest->ledger, HOUR, error);
    TalosNode *access = NEW(a, TalosNode);
    *access = (TalosNode){guest->env->tools, secret_new(a, secret_reveal(config)),
                          .pool = http_pool_new(a, CALLS_AT_ONCE, &guest->env->tools->stop)};
    return access->config ? access : NULL;
}

bool talos_connect(Arena *a, Guest guest, TalosNode *node, Error *error)
{
    const char *key = str_format(a, "talosconfig %s", secret_digest(a, guest.ledger->secrets));
    /* Far cheaper than starting talosctl to learn that nothing listens. */
    const TalosNode *access = net_connect(guest.record->address, TALOS_API_PORT, 2 * SECOND, error)
                                  ? cache_get(a, guest.env->connections, key, mint_access, &guest, error)
                                  : NULL;
    if (!access)
        return false;
    *node = *access;
    node->address = address_format(a, guest.record->address);
    return true;
}

static json_t *list_services(Arena *a, Guest guest, Error *error)
{
    TalosNode node;
    return talos_connect(a, guest, &node, error) ? talos_services(a, &node, error) : NULL;
}

static const char *read_log(Arena *a, Guest guest, const char *service, int lines, Error *error)
{
    TalosNode node;
    if (!talos_connect(a, guest, &node, error))
        return NULL;
    Command command = talosctl_at(a, &node);
    command_add(&command, "logs", str_format(a, "--tail=%d", lines), "--", service, NULL);
    const char *output = secret_reveal(talosctl_run(&command, NULL, error));
    /* It begins each line with the node. */
    return output ? str_replace(a, str_format(a, "\n%s", output), str_format(a, "\n%s: ", node.address), "\n") : NULL;
}

static bool probe(Arena *a, Guest guest, const char **remarks, Error *error)
{
    json_t *services = list_services(a, guest, error), *service;
    if (!services)
        return false;
    Strings unwell = {0};
    const char *name;
    json_object_foreach(services, name, service)
        if (!str_matches(jstr(service, "state"), "^(Running|Finished|Skipped)$") || jbool(service, "failing"))
            push(a, unwell, str_format(a, "%s is %s (%s)", name, jstr(service, "state"), jstr(service, "event")));
    *remarks = str_or(strings_join(a, unwell, "; "), NULL);
    /* The container runtime starts after the disks are mounted, and so after the configuration is saved. */
    return str_eq(jstr(services, "cri.state"), "Running") ||
           fail(error, ERROR_TRANSIENT, "Talos answers but is still starting");
}

bool talos_run(Arena *a, Guest guest, const char *words, Error *error)
{
    TalosNode node;
    if (!talos_connect(a, guest, &node, error))
        return false;
    Command command = talosctl_at(a, &node);
    Strings arguments = str_split(a, words, " ");
    each(argument, arguments)
        command_add(&command, *argument, NULL);
    return talosctl_run(&command, NULL, error);
}

static bool shut_down(Arena *a, Guest guest, Error *error)
{
    /* --force skips Talos's own drain, which Slipway has done by then, or does not want. */
    return talos_run(a, guest, "shutdown --force --wait=false", error);
}

static bool restart_kubelet(Arena *a, Guest guest, Error *error)
{
    return talos_run(a, guest, "service kubelet restart", error);
}

static bool bootstrap(Arena *a, Guest guest, Error *error)
{
    return talos_run(a, guest, "bootstrap", error) || error->kind == ERROR_CONFLICT;
}

static bool members(Arena *a, Guest guest, EtcdMembers *list, Error *error)
{
    TalosNode node;
    return talos_connect(a, guest, &node, error) && talos_etcd_members(a, &node, list, error);
}

static bool leave(Arena *a, Guest guest, const char *member_id, Error *error)
{
    return talos_run(a, guest, member_id ? str_format(a, "etcd remove-member %s", member_id) : "etcd leave", error);
}

static bool leads(Arena *a, Guest guest)
{
    AUTO_ERROR error = {0};
    TalosNode node;
    return talos_connect(a, guest, &node, &error) && talos_etcd_leads(a, &node, &error);
}

static bool step_down(Arena *a, Guest guest, Error *error)
{
    return talos_run(a, guest, "etcd forfeit-leadership", error);
}

static bool snapshot(Arena *a, Guest guest, Sink sink, Error *error)
{
    TalosNode node;
    return talos_connect(a, guest, &node, error) && talos_etcd_snapshot(a, &node, sink, error);
}

static bool wipe(Arena *a, Guest guest, Error *error)
{
    return talos_run(a, guest, "reset --graceful=false --wait=false --system-labels-to-wipe=EPHEMERAL", error);
}

static bool recover(Arena *a, Guest guest, Source source, Error *error)
{
    TalosNode node;
    Strings old = {0};
    if (!talos_connect(a, guest, &node, error))
        return false;
    /* Seen once, so that an etcd which is there at a later try can only be the restored one. */
    if (!step_recall(guest.step, "empty")) {
        if (!talos_list_folder(a, &node, "/var/lib/etcd", 1, &old, error))
            return false;
        if (old.count) {
            error_set(error, ERROR_FAILED, "%s still has its old etcd: it was stopped while that was being erased.",
                      guest.record->hostname);
            return fail_hint(error, "Restore again.");
        }
        if (!step_remember(guest.step, "empty", json_true(), error))
            return false;
    }
    return talos_etcd_recover(a, &node, source, error);
}

const char *talos_os_version(Arena *a, const KubeNode *kube_node)
{
    static const char prefix[] = "Talos (v";
    if (!kube_node || !kube_node->os_image || !str_starts(kube_node->os_image, prefix))
        return NULL;
    const char *version = kube_node->os_image + strlen(prefix);
    return str_slice(a, version, strcspn(version, ")"));
}

static int port(const Spec *spec)
{
    (void)spec;
    return TALOS_API_PORT;
}

/* A disk's name under /dev/disk/by-id differs between Proxmox 8 and 9. A partition's label does not. */
static const char *raw_disk(Arena *a, const char *name)
{
    return str_format(a, "/dev/disk/by-partlabel/r-%s", name);
}

/* Before, it ran one VIP operator for each link. */
static bool holds_two_vips(const char *os_version)
{
    return version_minor(os_version) >= 12;
}

const Flavor talos_flavor = {
    .name = "talos",
    .title = "Talos",
    .client_config_name = "talosconfig",
    .traits = "talos " TRAIT_KUBERNETES,
    .boot_advice = "If it keeps restarting, check its CPU type. If it shows maintenance mode or another address, it "
                   "did not get its seed.",
    .port = port,
    .raw_disk = raw_disk,
    .keys = talos_keys,
    .rotated = talos_rotated,
    .unrotated = "the key that signs service accounts' tokens, the etcd and aggregator authorities, the key that "
                 "encrypts Secrets, and the discovery secret",
    .check = talos_check,
    .settings = talos_settings,
    .image = talos_image,
    .supports = talos_supports,
    .holds_two_vips = holds_two_vips,
    .publishes_one_authority = true,
    .volumes = talos_volumes,
    .os_version = talos_os_version,
    .abilities = CAN_UPGRADE | CAN_ROLL_BACK | CAN_SNAPSHOT | CAN_LIST_MANIFESTS | CAN_LIST_WIPED_DATA,
};

const FlavorDriver talos_driver = {
    .flavor = &talos_flavor,
    .releases = talos_releases,
    .prepare = talos_prepare,
    .make_secrets = talos_make_secrets,
    .make_trial_secrets = talos_make_trial_secrets,
    .render = talos_render,
    .seed = talos_seed,
    .probe = probe,
    .services = list_services,
    .log = read_log,
    .extensions = talos_offered_extensions,
    .configure = talos_configure,
    .inspect_volumes = talos_inspect_volumes,
    .shut_down = shut_down,
    .upgrade = talos_upgrade,
    .runs_image = talos_runs_image,
    .roll_back = talos_roll_back,
    .fetch_images = talos_fetch_images,
    .manifests = talos_manifests,
    .restart_kubelet = restart_kubelet,
    .bootstrap = bootstrap,
    .members = members,
    .leave = leave,
    .leads = leads,
    .step_down = step_down,
    .snapshot = snapshot,
    .wiped_data = talos_wiped_data,
    .wipe = wipe,
    .recover = recover,
    .authorities = talos_authorities,
    .kubernetes_authority = talos_kubernetes_authority,
    .client_config = talos_client_config,
    .take_keys = talos_take_keys,
    .join_token = talos_join_token,
    .recover_secrets = talos_recover_secrets,
    .adopt = talos_adopt,
    .gather_adopted = talos_gather_adopted,
};
