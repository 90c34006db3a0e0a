/* Reads the world. It changes nothing and decides nothing; it asks the planner only which facts a plan will need. */
#pragma once

#include "slipway/planner.h"

/* Reads in parallel. `known` are the definition's own problems. */
World *cluster_observe(Arena *a, const ClusterEnv *env, const Inputs *inputs, const Problems *known);
/* Pure. What needs a plan, the store or the clock is left empty. */
ClusterStatus cluster_status(Arena *a, const Inputs *inputs, const World *world, Disruption excused);

/* The tagged VMs that no claim covers: all, or those with that cluster's tag. `env` needs no Spec. */
Strays strays_observe(Arena *a, const ClusterEnv *env, const SiteFacts *site, Claims claims, const char *cluster,
                      bool all);
/* Warns of those whose whole cluster is unknown. */
void report_unknown_clusters(Arena *a, const ClusterEnv *env, const SiteFacts *site, Problems *problems);

/* ---- Kubernetes ---- */

Kube *kube_open(Arena *a, const ClusterEnv *env, const Ledger *ledger, Strings servers, int64_t lifetime, Error *error);
/* `servers` are separated by spaces. */
Kube *kube_at(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *servers, Error *error);
/* Through the endpoint, or any control-plane node. */
Kube *kube_connect(Arena *a, const ClusterEnv *env, const Ledger *ledger, Error *error);
Kube *kube_at_node(Arena *a, const ClusterEnv *env, const Ledger *ledger, const NodeRecord *record, Error *error);

/* The pods that matter to a drain, and the volumes that are bound to a node: of one host, or with NULL of all. */
bool residents_read(Arena *a, Kube *kube, const char *host, Residents *residents, Error *error);
/* It differs when other pods wait for a node. One small request. */
const char *unschedulable_digest(Arena *a, Kube *kube, Error *error);
/* APIs that were called since the API servers started, and that Kubernetes 1.`minor` no longer has. */
bool removed_apis_in_use(Arena *a, const ClusterEnv *env, const Ledger *ledger, int minor, Strings *names,
                         Error *error);

/* ---- etcd ---- */

typedef struct {
    EtcdMembers members;
    Strings healthy; /* host names */
} EtcdView;

/* Asks each control-plane node in `records`. */
EtcdView etcd_survey(Arena *a, const ClusterEnv *env, const Ledger *ledger, NodeRecords records);

bool snapshot_key(Arena *a, const Secret *secrets, CryptoKey **key, Error *error);
/* The secrets with that key in them, so that it outlasts the authority. */
const Secret *snapshot_keep_key(Arena *a, const Secret *secrets, Error *error);
bool snapshot_open(Arena *a, const ClusterEnv *env, const Ledger *ledger, const Snapshot *snapshot, Source *source,
                   Error *error);
/* The same for a copy, given an export's secrets. */
bool snapshot_open_copy(Arena *a, const char *path, const Secret *secrets, Source *source, Error *error);
/* Reads all of it. NULL unless its content matches the checksum at its end. */
const char *snapshot_checksum(Arena *a, Source source, Error *error);
/* Checks it against its own checksum and its row's. */
bool snapshot_check(Arena *a, const ClusterEnv *env, const Ledger *ledger, const Snapshot *snapshot, Error *error);

/* ---- Versions and certificates, as the API shows them ---- */

/* {os, kubernetes}, each {current, newest, furthest}, and `limit`. What the internet does not tell is null. */
json_t *cluster_versions(Arena *a, const ClusterEnv *env, Versions running);

/* {flavors, kubernetes} for a new cluster, with the extensions of that version. `env` needs no Spec. */
json_t *cluster_offers(Arena *a, const ClusterEnv *env, const char *os_version);

/* The patch releases that are later than the Spec's. What cannot be learnt is left out, and named in `unknown`. */
Patches cluster_patches(Arena *a, const ClusterEnv *env);
/* With `all`, also those that renew themselves. */
Expiries cluster_certificates(Arena *a, const ClusterEnv *env, const Ledger *ledger, bool all);

/* ---- A cluster that Slipway did not build ---- */

typedef struct {
    const char *name;
    const FlavorDriver *driver;
    const AdoptRequest *request;
} Adoption;

/* Reads a cluster that Slipway did not build, and writes its definition and ledger. `env` needs no Spec. */
bool cluster_survey(Arena *a, const ClusterEnv *env, const Grammar *grammar, const Adoption *adoption,
                    const char **definition, Ledger **ledger, Error *error);

/* For an adoption that brings its ledger: whether each of its VMs is here and marked as that node, and its keys work.
 */
bool cluster_confirm_export(Arena *a, const ClusterEnv *env, const Grammar *grammar, const Adoption *adoption,
                            Error *error);

/* ---- What a plan's digests stand for ---- */

typedef struct {
    Arena *arena;
    const ClusterEnv *env;
    const Inputs *inputs;
    const World *world;
    /* The revision in force at age 0, and those before it; NULL beyond the first. After a job that failed, nodes and
       add-ons still have what an earlier one gave them. */
    const Spec *(*earlier)(void *context, size_t age);
    void *context;
} Comparison;

/* Gives each field that stands for a document its `diff`. */
void add_document_diffs(const Comparison *comparison, Changes changes);
ConfigurationDiffs configuration_diffs(const Comparison *comparison);
