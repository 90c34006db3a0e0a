/* A node's way into the cluster, and its upkeep. */
#include "kubeadm.h"

static json_t *ordinary_files(Arena *a, Guest guest, const void *unused, Error *error)
{
    (void)unused;
    return kubeadm_files(a, guest, error);
}

static json_t *founding_files(Arena *a, Guest guest, const void *unused, Error *error)
{
    (void)unused;
    return kubeadm_joining_files(a, guest, NULL, error);
}

static bool bootstrap(Arena *a, Guest guest, Error *error)
{
    return task_run(a, guest, "node init", "run kubeadm init", founding_files, NULL, error);
}

/* The same at each try of a step, so that a restart leaves no valid token unused. The journal holds no secret. */
static const char *token_digits(Arena *a, Guest guest, Error *error)
{
    json_t *salt = step_recall(guest.step, "tokenSalt");
    if (!salt && !step_remember(guest.step, "tokenSalt", salt = jpack(a, "s", random_hex(a, 16)), error))
        return NULL;
    return text_digest(a, str_format(a, "%s %s", secret_reveal(guest.ledger->secrets), json_string_value(salt)));
}

/* A token of its own for each join, made at the last moment. */
static json_t *joining_files(Arena *a, Guest guest, const void *context, Error *error)
{
    Kube *kube = (Kube *)context;
    const char *membership = script_run(a, guest, (Script){.words = "node membership"}, error),
               *name = guest.record->hostname;
    if (!membership)
        return NULL;
    if (str_starts(membership, "joined"))
        return jpack(a, "{}");
    /* kubeadm refuses a name whose Node is Ready, as a restored one is for a while. */
    if (str_starts(membership, "new") && kube_node_is_ready(kube_get_node(a, kube, name, error))) {
        error_set(error, ERROR_PENDING, "Kubernetes to notice that the earlier %s is gone", name);
        return NULL;
    }
    const char *digits = token_digits(a, guest, error);
    if (!digits)
        return NULL;
    const char *id = str_slice(a, digits, 6), *secret = str_slice(a, digits + 6, 16);
    json_t *token =
        jpack(a, "{ss ss ss s{ss ss} s{ss ss ss ss ss ss ss}}", "apiVersion", "v1", "kind", "Secret", "type",
              "bootstrap.kubernetes.io/token", "metadata", "name", str_format(a, "bootstrap-token-%s", id), "namespace",
              "kube-system", "stringData", "description", str_format(a, "Slipway, for %s", name), "token-id", id,
              "token-secret", secret, "expiration", time_format(a, time_now() + HOUR), "usage-bootstrap-authentication",
              "true", "usage-bootstrap-signing", "true", "auth-extra-groups",
              "system:bootstrappers:kubeadm:default-node-token");
    return kube_apply(a, kube, token, error)
               ? kubeadm_joining_files(a, guest, str_format(a, "%s.%s", id, secret), error)
               : NULL;
}

static bool join(Arena *a, Guest guest, Kube *kube, Error *error)
{
    return task_run(a, guest, "node join", "run kubeadm join", joining_files, kube, error);
}

static bool fetch_images(Arena *a, Guest guest, bool system, Error *error)
{
    (void)system;
    return task_run(a, guest, "node fetch", "fetch the packages and images", ordinary_files, NULL, error);
}

static bool renew(Arena *a, Guest guest, Error *error)
{
    return task_run(a, guest, "node renew", "renew its certificates", NULL, NULL, error);
}

static bool restart_kubelet(Arena *a, Guest guest, Error *error)
{
    return script_run(a, guest, (Script){.words = "node restart-kubelet"}, error);
}

static const char *os_version(Arena *a, const KubeNode *kube_node)
{
    (void)a;
    return kube_node ? kube_node->os_image : NULL;
}

const Flavor kubeadm_flavor = {
    .name = "kubeadm",
    .title = "kubeadm",
    .traits = "cloud-init kubeadm " TRAIT_KUBERNETES,
    .client_config_name = "ssh-key",
    /* With another dataDir, the next upgrade would start etcd on an empty folder. */
    .fixed_keys = LINUX_FIXED_KEYS " kubernetes.clusterConfiguration.etcd.local.dataDir"
                                   " kubernetes.clusterConfiguration.networking.dnsDomain",
    LINUX_BASICS,
    .keys = kubeadm_keys,
    .rotated = kubeadm_rotated,
    .unrotated = "the key that signs service accounts' tokens, the etcd and aggregator authorities, and the nodes' SSH "
                 "host keys",
    .complete = kubeadm_complete,
    .check = kubeadm_check,
    .settings = kubeadm_settings,
    .supports = kubeadm_supports,
    .os_version = os_version,
    .abilities = CAN_JOIN | CAN_UPDATE | CAN_RENEW | CAN_SNAPSHOT | CAN_REHEARSE_RECOVERY,
};

const FlavorDriver kubeadm_driver = {
    .flavor = &kubeadm_flavor,
    LINUX_DRIVER,
    .prepare = kubeadm_prepare,
    .make_secrets = kubeadm_make_secrets,
    .render = kubeadm_render,
    .fetch_images = fetch_images,
    .restart_kubelet = restart_kubelet,
    .bootstrap = bootstrap,
    .join = join,
    .renew = renew,
    .members = kubeadm_members,
    .leave = kubeadm_leave,
    .leads = kubeadm_leads,
    .step_down = kubeadm_step_down,
    .snapshot = kubeadm_snapshot,
    .rehearse_recovery = kubeadm_rehearse_recovery,
    .wipe = kubeadm_wipe,
    .recover = kubeadm_recover,
    .authorities = kubeadm_authorities,
    .kubernetes_authority = kubeadm_kubernetes_authority,
    .take_keys = kubeadm_take_keys,
    .recover_secrets = kubeadm_recover_secrets,
    .adopt = kubeadm_adopt,
};
