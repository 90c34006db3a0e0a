/* Joins machines, the flavor and add-ons into one plan, and runs the steps that span them. */
#pragma once

#include "slipway/addons.h"

Grammar *cluster_grammar(Arena *a);
/* spec_parse, with the flavor's and the add-ons' checks. */
Spec *cluster_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems);
/* The stored secrets that the definition refers to. */
Strings cluster_secret_names(Arena *a, const Spec *spec);
StepKinds cluster_step_kinds(Arena *a);

typedef enum {
    OPERATION_APPLY,
    OPERATION_ADOPT,
    OPERATION_RECREATE,
    OPERATION_DESTROY,
    OPERATION_STOP,
    OPERATION_START,
    OPERATION_RESTART,
    OPERATION_VERIFY
} Operation;

/* All that a plan is made from, besides the World. */
typedef struct {
    Operation operation;
    Strings chosen; /* UUIDs of the nodes to replace, or with OPERATION_RESTART to restart */
    bool delete_foreign_volumes;
    CryptoKey seed; /* new UUIDs and MACs are derived from it, so that planning again gives the same ones */
    const Site *site;
    const Spec *spec;
    const Spec *previous; /* the revision in force, or NULL */
    const Ledger *ledger;
    Claims others;
    const json_t *secrets; /* the stored ones, without their values */
} Inputs;

typedef struct {
    const char *uuid;
    Vm vm;
    Firewall firewall; /* read only where it matters */
    json_t *kube;      /* its Kubernetes Node, or NULL */
    bool answers;      /* its system's API does, or it is Ready */
    bool in_etcd, etcd_healthy;
    const char *unchecked; /* why a changed configuration could not be tried on it */
    bool config_needs_restart;
} NodeFacts;

typedef struct {
    SiteFacts site;
    LIST(NodeFacts) nodes;
    const char *kube_trouble; /* why the Kubernetes API cannot be seen, or NULL */
    AddonFacts addons;
    Address own_address; /* from which Slipway reaches the nodes */
    bool site_firewall_off;
    EtcdMembers etcd;    /* empty when no member answered */
    Addresses answering; /* among the addresses that the plan could hand out */
    json_t *flavor_state;
    Problems findings; /* of checks that needed a program or the network */
} World;

/* Reads, in parallel, and changes nothing. `known` are the definition's own problems. */
World *cluster_observe(Arena *a, const Work *work, const Inputs *inputs, const Problems *known);
/* Pure. `plan` comes with its arena and the definition's problems. It has steps only if nothing blocks it. */
void cluster_plan(Plan *plan, const Inputs *inputs, const World *world);
/* Pure. {health, summary, nodes, outputs} */
json_t *cluster_status(Arena *a, const Inputs *inputs, const World *world);

/* Pure. Why the member may not be stopped, or removed, right now; NULL when it may. */
const char *etcd_objection(Arena *a, EtcdMembers members, Strings healthy, const char *hostname, bool leaving);

/* An admin's kubeconfig for the cluster's endpoint. */
const Secret *cluster_kubeconfig(Arena *a, const Work *work, const Ledger *ledger, int64_t lifetime, Error *error);
/* An add-on's output that is read from the cluster only on request, such as a password. */
const Secret *cluster_secret_output(Arena *a, const Work *work, const Ledger *ledger, const char *name, Error *error);
/* File name to content: the secrets and each node's configuration. */
json_t *cluster_export(Arena *a, const Work *work, const Ledger *ledger, Error *error);

typedef struct {
    const char *name;
    const Flavor *flavor;
    const Secret *client_config;
    /* One of these three chooses the VMs. */
    Vmids vmids;
    const char *tag, *pool;
} Adoption;

/* Reads a cluster that Slipway did not build, and writes its definition and ledger. `work` needs no Spec. */
bool cluster_survey(Arena *a, const Work *work, const Grammar *grammar, const Adoption *adoption,
                    const char **definition, Ledger **ledger, Error *error);
