/* One client per protocol. They decide nothing. Any thread may use any of them. */
#pragma once

#include "slipway/store.h"

#include <pthread.h>

typedef enum { SSH_NOT_REFUSED, SSH_OTHER_HOST_KEY, SSH_REFUSED_KEY } SshRefusalKind;

typedef struct {
    CryptoKey login; /* a digest of where, as whom and with which keys */
    SshRefusalKind kind;
    int64_t until;
} SshRefusal;

/* The logins that failed lately. Only the SSH client looks inside; all zero is empty. */
typedef struct {
    pthread_mutex_t lock;
    SshRefusal items[512];
} SshRefusals;

/* What child programs and clients share for as long as the server runs. */
typedef struct {
    Arena *arena;
    const char *home; /* for caches; nothing secret goes there */
    atomic_bool stop;
    /* By flavor. Made once, to check configurations of clusters that have none yet. */
    _Atomic(const Secret *) trial_secrets[8];
    atomic_int talosctl_minor; /* 0 until it was asked */
    Cache *computed;           /* by talosctl_compute; may be NULL */
    Cache *connections;        /* for ClusterEnv */
    SshRefusals ssh_refusals;
} Tools;

Command tool_command(Arena *a, const Tools *tools, const char *program, int64_t timeout, int64_t memory);

/* ---- Proxmox VE ---- */

typedef struct Proxmox Proxmox;
#define PROXMOX_PORT ":8006"

/* The site must outlive the client. Share one per site: it bounds the requests in flight. */
Proxmox *proxmox_new(Arena *a, const Site *site, const atomic_bool *stop);
/* The same client for someone who waits: after a few requests have hung, it refuses the rest at once. */
Proxmox *proxmox_impatient(Arena *a, const Proxmox *shared);
/* The secret alone, from however much of `PVEAPIToken=ID=SECRET` was pasted. NULL stays so. */
const Secret *proxmox_pasted_secret(Arena *a, const char *text);
/* A client that acts as that person instead of the site's token. ERROR_UNAUTHENTICATED when a `code` is needed. */
Proxmox *proxmox_sign_in(Arena *a, const Site *site, const char *user, const Secret *password, const char *code,
                         const atomic_bool *stop, Error *error);
/* Does what one of the set-up's `pveum` or `pvesm` commands does, and keeps what exists already. A token whose name
   is taken gets another. */
json_t *proxmox_run_command(Arena *a, Proxmox *proxmox, const char *command, Error *error);
/* The answer's `data`, which may be JSON null. A lock, a lost connection or a moved VM is ERROR_TRANSIENT. */
json_t *proxmox_call(Arena *a, Proxmox *proxmox, const char *method, const char *path, json_t *parameters,
                     Error *error);
json_t *proxmox_get(Arena *a, Proxmox *proxmox, Error *error, const char *format, ...) PRINTF(4, 5);
/* The same, decoded into `value`. */
bool proxmox_read(Arena *a, Proxmox *proxmox, const Codec *codec, void *value, Error *error, const char *format, ...)
    PRINTF(6, 7);
bool proxmox_list_guests(Arena *a, Proxmox *proxmox, ListedGuests *guests, Error *error);
bool proxmox_permissions(Arena *a, Proxmox *proxmox, Permissions *permissions, Error *error);
/* As an ISO, or else as a disk image to import, by its name's ending. */
json_t *proxmox_upload(Arena *a, Proxmox *proxmox, const char *host, const char *storage, NamedFile file, Error *error);
bool proxmox_vmid_is_free(Proxmox *proxmox, int vmid, bool *is_free, Error *error);
/* Whether the text of an error tells of something that passes by itself, and whether that is a contended lock. */
bool proxmox_is_passing(const char *text);
bool proxmox_is_lock_timeout(const char *text);

typedef struct {
    bool running, succeeded;
    const char *status;
} ProxmoxTask;

bool proxmox_task(Arena *a, Proxmox *proxmox, const char *upid, ProxmoxTask *task, Error *error);
bool proxmox_task_log(Arena *a, Proxmox *proxmox, const char *upid, int64_t skip, Strings *lines, Error *error);
/* Sets `upid` to a running task of this token with that type and ID, or to NULL. Without `id`, any will do. */
bool proxmox_own_task(Arena *a, Proxmox *proxmox, const char *host, const char *type, const char *id, const char **upid,
                      Error *error);

/* ---- Talos, through talosctl and its API ---- */

typedef struct {
    const Tools *tools;
    const Secret *config; /* a talosconfig */
    const char *address;
    HttpPool *pool; /* its connections have been opened with that config, and no other */
} TalosNode;

enum { TALOS_API_PORT = 50000 };

Command talosctl(Arena *a, const Tools *tools);
/* 12 for talosctl 1.12.6; 0 on failure. */
int talosctl_minor(Tools *tools, Error *error);
Command talosctl_at(Arena *a, const TalosNode *node);
/* Its output. An unreachable or not yet ready node is ERROR_TRANSIENT, and AlreadyExists is ERROR_CONFLICT. */
const Secret *talosctl_run(const Command *command, const char **diagnostics, Error *error);
/* The same for a command whose output follows from its arguments and files. A plan, its approval and its job then
   share one run. */
const Secret *talosctl_compute(const Tools *tools, const Command *command, Error *error);
/* Service name to {state, failing, event}. */
json_t *talos_services(Arena *a, const TalosNode *node, Error *error);
/* Succeeds only while that node's own member runs and has a leader. */
bool talos_etcd_members(Arena *a, const TalosNode *node, EtcdMembers *members, Error *error);

const char *talos_version(Arena *a, const TalosNode *node, Error *error);
/* What the node runs with, not what is staged for its next boot. */
const Secret *talos_active_config(Arena *a, const TalosNode *node, Error *error);
/* `trouble` is NULL once the volume is ready. ERROR_NOT_FOUND when the node's configuration has no such volume. */
bool talos_volume_trouble(Arena *a, const TalosNode *node, const char *id, const char **trouble, Error *error);
/* Adds the folders at which something other than the EPHEMERAL partition is mounted. */
bool talos_disk_mounts(Arena *a, const TalosNode *node, Strings *folders, Error *error);
/* Adds what lies up to `depth` levels below it. A folder that does not exist is empty. */
bool talos_list_folder(Arena *a, const TalosNode *node, const char *folder, int depth, Strings *paths, Error *error);

/* False too when that cannot be told. */
bool talos_etcd_leads(Arena *a, const TalosNode *node, Error *error);
bool talos_etcd_snapshot(Arena *a, const TalosNode *node, Sink sink, Error *error);
/* Uploads the snapshot, and founds etcd from it. ERROR_CONFLICT when the node has an etcd already. */
bool talos_etcd_recover(Arena *a, const TalosNode *node, Source snapshot, Error *error);

/* ---- SSH. Ed25519 alone: libssh2 1.10 lacks the RSA signatures that today's servers demand. ---- */

typedef struct {
    const char *public_line;    /* `ssh-ed25519 AAAA…` */
    const Secret *private_file; /* in OpenSSH's format */
} SshKey;

SshKey ssh_key_from_seed(Arena *a, const CryptoKey *seed);
bool ssh_key_read(Arena *a, const Secret *private_file, SshKey *key, Error *error);
/* The Ed25519 key that a known_hosts file has for one of the names, or NULL. */
const char *ssh_known_key(Arena *a, const char *known_hosts, Strings names, int port);

typedef struct {
    Address address;
    int port;
    const char *user;
    SshKey key;
    const char *host_key; /* the only one that is accepted */
    Tools *tools;
    Cache *connections; /* keeps the connection for the next command; may be NULL */
} SshTarget;

typedef struct {
    const char *command; /* never with a user's text in it; NULL only logs in */
    bool logs_in_anew;   /* to prove that the node still admits Slipway, which a kept connection does not */
    Bytes input;
    const Source *upload; /* follows `input` */
    const Sink *download; /* takes the output instead */
    int64_t patience;     /* with silence */
} SshRequest;

/* True when the command ran to its end, whatever its status. Another host key is ERROR_FORBIDDEN. For a few
   seconds after a refusal it gives the same error without connecting. */
bool ssh_run(Arena *a, const SshTarget *target, SshRequest request, CommandResult *result, Error *error);

/* ---- OpenID Connect ---- */

typedef struct {
    const char *issuer, *id;
    const char *scopes; /* NULL for those that suit the provider */
    const char *groups_claim;
    const Secret *secret;  /* NULL for a public client */
    const char *authority; /* NULL for the system's */
    const atomic_bool *stop;
} OidcClient;

typedef struct {
    const char *redirect, *state, *nonce, *verifier;
} OidcFlow;

json_t *oidc_discover(Arena *a, const OidcClient *client, Error *error);
const char *oidc_sign_in_url(Arena *a, const OidcClient *client, const OidcFlow *flow, Error *error);
/* A list, one name, or NULL. */
json_t *oidc_groups(const OidcClient *client, const json_t *claims);
/* The claims of whoever the code was given to, checked. */
json_t *oidc_finish(Arena *a, const OidcClient *client, const OidcFlow *flow, const char *code, Error *error);

/* ---- S3 ---- */

typedef struct {
    const char *endpoint, *bucket, *region, *access_key;
    const Secret *secret_key;
    const atomic_bool *stop;
    bool from_definition; /* and not from an admin's settings */
} Bucket;

bool s3_put_file(Arena *a, const Bucket *bucket, const char *key, const char *path, Error *error);
bool s3_delete(Arena *a, const Bucket *bucket, const char *key, Error *error);

/* ---- Kubernetes ---- */

typedef struct Kube Kube;

/* Tries the servers in turn, and stays with the one that answers. */
Kube *kube_new(Arena *a, Strings servers, const char *authority, Identity client, const atomic_bool *stop);

typedef struct {
    const char *method, *path;
    const json_t *body;
    const char *content_type; /* JSON by default */
    bool metadata_only;
    bool text;    /* the answer is not JSON, and comes as a string */
    bool proxied; /* the path leads through the API server's proxy to a Service */
} KubeRequest;

/* 404 is ERROR_NOT_FOUND and 429 ERROR_THROTTLED; an edit conflict or a server's trouble is ERROR_TRANSIENT. */
json_t *kube_call(Arena *a, Kube *kube, KubeRequest request, Error *error);
json_t *kube_get(Arena *a, Kube *kube, Error *error, const char *format, ...) PRINTF(4, 5);
bool kube_merge(Arena *a, Kube *kube, const char *path, const json_t *patch, Error *error);
/* Where the object lives. One of a namespaced kind that names no namespace is in `default`. */
const char *kube_object_path(Arena *a, Kube *kube, const json_t *object, Error *error);
/* Server-side apply. A kind that the server does not know is ERROR_NOT_FOUND. */
bool kube_apply(Arena *a, Kube *kube, const json_t *object, Error *error);
/* What is gone already counts as deleted. */
bool kube_delete(Arena *a, Kube *kube, const char *path, Error *error);
bool kube_list_nodes(Arena *a, Kube *kube, KubeNodes *nodes, Error *error);
bool kube_list_volumes(Arena *a, Kube *kube, KubeVolumes *volumes, Error *error);
bool kube_list_daemons(Arena *a, Kube *kube, KubePods *daemons, Error *error);
bool kube_list_budgets(Arena *a, Kube *kube, KubeBudgets *budgets, Error *error);
bool kube_list_attachments(Arena *a, Kube *kube, KubeAttachments *attachments, Error *error);
const KubeNode *kube_get_node(Arena *a, Kube *kube, const char *name, Error *error);
bool kube_patch_node(Arena *a, Kube *kube, const char *name, NodePatch patch, Error *error);
bool kube_delete_node(Arena *a, Kube *kube, const char *name, Error *error);
/* One page of the pods on that host, with "" on none, or with NULL on all. `next` is "" for the first page, and NULL
 * after the last. */
bool kube_list_pods(Arena *a, Kube *kube, const char *host, const char **next, KubePods *pods, Error *error);

/* For the server that answered last. */
const Secret *kube_config(Arena *a, const Kube *kube, const char *name);
/* The status of one of the object's conditions, or NULL. */
const char *kube_condition(const json_t *object, const char *type);

bool kube_class_is_default(const json_t *storage_class);

/* The pod's own word on why it does not run, or NULL. */
const char *kube_pod_complaint(Arena *a, const json_t *pod);

/* ---- Helm ---- */

typedef struct {
    const char *name, *namespace, *chart, *version, *repository;
    json_t *values;
    const char *digest;   /* kept as a label of the release */
    int revision;         /* likewise: the one that this run makes */
    bool from_definition; /* its repository is, and not from the catalog or the site */
} HelmRelease;

/* The labels of the release's newest revision (status, version, slipway-digest); JSON null when there is none. */
json_t *helm_release_labels(Arena *a, Kube *kube, const char *namespace, const char *name, Error *error);
/* The same, of the newest that Slipway made and that succeeded. */
json_t *helm_own_release_labels(Arena *a, Kube *kube, const char *namespace, const char *name, Error *error);
/* Whether helm_install made that very revision. Labels alone do not tell, since later revisions inherit them. */
bool helm_revision_is_ours(const json_t *labels);
/* All that helm keeps of that revision, with the values that it was given under `config`. */
json_t *helm_release_record(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error);
/* The workloads in that revision's manifest, as objects. */
json_t *helm_release_workloads(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error);
/* Drops that revision's record. A killed helm leaves it pending, which blocks every later run. */
bool helm_drop_revision(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error);
/* Where a repository's index has that version of the chart, as it is written there. It reads the index piece by piece.
 */
const char *helm_index_find(Arena *a, Source index, const char *chart, const char *version, Error *error);
bool helm_install(Arena *a, const Tools *tools, Kube *kube, const HelmRelease *release, Error *error);
bool helm_uninstall(Arena *a, const Tools *tools, Kube *kube, const char *namespace, const char *name, Error *error);
