#pragma once

#include "slipway/observe.h"

/* Why a configuration could not be rendered. */
typedef struct {
    ErrorKind kind;
    const char *message, *hint;
    bool doubtful; /* a stand-in for a stored secret may be the cause */
} Verdict;

typedef struct {
    Arena *arena;
    const ClusterEnv *env;
    const Inputs *inputs;
    World *world;
    const FlavorDriver *driver;
    Addons addons;
    KubeNodes kube_nodes;
    NodeActions to_check;
    Ledger trial;         /* the ledger, with all that rendering needs */
    ClusterEnv trial_env; /* with stand-ins for the secrets that no admin has granted */
    Verdict *verdicts;
    Strings lost_hosts; /* declared so, and still down */
} Observer;

/* Before any VM is looked for. */
void observe_lost_hosts(Observer *observer);
/* By the admin's word as it stands now, whatever an earlier job meant to do. */
Vm locate_unless_lost(const Observer *observer, const NodeRecord *record);

void observe_strays(Observer *observer);
void observe_for_migrations(Observer *observer);
void observe_for_changes(Observer *observer, const Problems *known);
/* Fills in the World's residents, if the plan could drain or delete a node; or before a restore its volumes. */
void observe_residents(Arena *a, const ClusterEnv *env, const Inputs *inputs, World *world);
const char *workload_name(Arena *a, const KubePod *pod);
typedef void PodVisitor(Arena *a, const KubePod *pod, void *context);
bool visit_pods(Arena *a, Kube *kube, const char *host, PodVisitor *visit, void *context, Error *error);
bool observe_tenants(Arena *a, Kube *kube, const Spec *spec, World *world, Error *error);
/* The newest of that minor version, or with 0 of all; NULL when that cannot be learnt. */
const char *kubernetes_release(Arena *a, const ClusterEnv *env, int minor);
/* Refuses a patch version beyond the newest. Where the releases cannot be learnt, it says nothing. */
void check_kubernetes_release(Arena *a, const ClusterEnv *env, Problems *problems);

/* document_diffs.c */
enum { REVISIONS_COMPARED = 10 };
/* The revision that gave the node what these fields change, or NULL. */
const Spec *source_of_settings(const Comparison *comparison, const char *node, Fields fields);

/* health.c */
NodeState node_state(Arena *a, const Spec *spec, const World *world, const NodeRecord *record, const NodeFacts *facts);
/* Sets the health, the summary and the outage of a status that has its nodes and strays. */
void judge_health(Arena *a, const Inputs *inputs, const World *world, Disruption excused, ClusterStatus *status);
