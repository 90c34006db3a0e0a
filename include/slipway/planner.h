/* Turns a definition, a ledger and the world into a plan. It calls no client, store or clock. */
#pragma once

#include "slipway/addons.h"

Grammar *cluster_grammar(Arena *a);
/* spec_parse, with the flavor's and the add-ons' checks. */
Spec *cluster_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems);
Spec *cluster_parse_tuned(Arena *a, const Grammar *grammar, const char *text, Tuning tuning, Problems *problems);
/* The pools' sizes and the patch releases that the cluster has, and what `steering` changes of them. */
Tuning cluster_tuning(Arena *a, const Ledger *ledger, Steering steering);
/* The stored secrets that the definition refers to. */
Strings cluster_secret_names(Arena *a, const Spec *spec);
/* What only an admin may let a definition do, each as it completes "This plan …". Two that differ in anything that
   matters differ in their text. */
Strings cluster_grants(Arena *a, const Spec *spec);

/* All that a plan is made from, besides the World. */
typedef struct {
    Operation operation;
    Strings chosen;           /* UUIDs of the nodes to replace, restart, roll back or update */
    bool canary;              /* an upgrade pauses after its first node */
    bool scheduled;           /* no person asked for it */
    bool for_status;          /* so the add-ons' workloads are observed too */
    Steering steering;        /* `spec` has followed it already */
    const Snapshot *snapshot; /* the one to restore */
    bool delete_foreign_volumes;
    CryptoKey seed; /* new UUIDs and MACs are derived from it, so that planning again gives the same ones */
    const Site *site;
    const Spec *spec;
    const Spec *previous; /* the revision in force, or NULL */
    const Ledger *ledger;
    const char *appliance; /* its ID */
    Claims others;
    Claims earmarked;    /* by other clusters' plans; passed over where that can be done */
    Allotments allotted; /* by the plan that is being approved; kept where that can be done */
    Strings taken_back;  /* UUIDs of the nodes that take_back_strays has put into `ledger` */
    ClusterLimits limits;
    SecretVersions secrets;
    const Strings *named_pods; /* cluster_bare_pods as a person was shown them; NULL while that is yet to happen */
} Inputs;

/* `plan` comes with its arena and the definition's problems. It has steps only if nothing blocks it. */
void cluster_plan(Plan *plan, const Inputs *inputs, const World *world);
/* For an apply: puts the lost VMs that the definition has into the inputs' ledger. True if there were any, and the
   World must then be read again. */
bool take_back_strays(Arena *a, Inputs *inputs, const World *world);
/* For an apply: gives the nodes of renamed pools their new names in the inputs' ledger. */
void follow_renamed_pools(Arena *a, Inputs *inputs, Problems *problems);
/* For an apply that makes new nodes first: renames the working nodes that it replaces, which are then simply removed.
   True if there were any, and the definition must then be tuned and the World read again. */
bool make_way_for_successors(Arena *a, Inputs *inputs, const World *world, Problems *problems);
/* With the addresses that strays hold. Those that a cluster shares are left out for `own`, which may be NULL. */
Claims claims_with_strays(Arena *a, Claims claims, Strays strays, const char *own);
/* The UIDs of the pods without a controller. */
Strings cluster_bare_pods(Arena *a, const World *world);

/* Why the member may not be stopped, or removed, right now; NULL when it may. */
const char *etcd_objection(Arena *a, EtcdMembers members, Strings healthy, const char *hostname, bool leaving);

/* ---- Where pods would fit ---- */

/* Nodes, with the pods that are on them. */
typedef struct Layout Layout;

/* Pods of other nodes are left out. */
Layout *layout_new(Arena *a, KubeNodes nodes, Tenants tenants);
Layout *layout_copy(Arena *a, const Layout *layout);
/* With a pod of each of the DaemonSets that would run there. */
void layout_add_node(Layout *layout, const KubeNode *node, Tenants daemons);
/* Returns its movable pods. */
Tenants layout_remove_node(Layout *layout, const char *name);
/* On the emptiest node that takes it, whose name is returned; or NULL. The tenant must outlast the layout. */
const char *layout_place(Layout *layout, const Tenant *tenant);
/* Why a pod that was not placed does not go on that new node. */
const char *new_node_objection(Arena *a, const KubeNode *node, Tenants daemons, const Tenant *tenant);
/* Those with the least choice first, and then the largest. */
void tenants_sort(Tenants tenants);
bool selector_matches(const LabelSelector *selector, Pairs labels);

/* ---- A host ---- */

typedef struct {
    Inputs inputs;
    const World *world;
    /* Set by planning, as in a Plan: */
    Ledger *ledger;
    Claims claims;
} ClusterPart;

typedef struct {
    Operation operation;
    const Site *site;
    const SiteFacts *facts;
    const char *host;
    LIST(ClusterPart) parts; /* the clusters with nodes that are there, or that left */
} HostInputs;

/* Its targets are `CLUSTER/NODE`, and `hosts.HOST`. */
void host_plan(Plan *plan, const HostInputs *inputs);
/* Whether it is shut down, or at least cordoned, because its host is drained. */
bool is_parked(const World *world, const NodeRecord *record);
/* What a joined node runs. */
Versions versions_of(Arena *a, const Inputs *inputs, const NodeRecord *record, const NodeFacts *facts);

/* ---- The way from one set of versions to another ---- */

typedef struct {
    enum { STAGE_OS, STAGE_KUBERNETES, STAGE_ADDON } kind;
    const char *name, *from, *to;
} Stage;
typedef LIST(Stage) Stages;

typedef struct {
    const Flavor *flavor;
    Stage os, kubernetes;
    Stages addons;
    Strings os_releases, kubernetes_releases; /* to pass through; of one minor version, the last listed is taken */
} Journey;

/* One minor version at a time, through supported combinations alone. An add-on's last step is left out unless
   Kubernetes waits for it. Where no way exists, an error names the nearest version that can be reached. */
Stages route_find(Arena *a, Journey journey, Problems *problems);

/* ---- What becomes of each node ---- */

typedef struct {
    enum { NODE_KEEP, NODE_CREATE, NODE_FINISH, NODE_REPLACE, NODE_REMOVE, NODE_UNSEEN } kind;
    const NodeSpec *node;     /* NULL when the definition no longer has it */
    const NodeRecord *record; /* NULL when it is new */
    const NodeFacts *facts;   /* never NULL; all absent for a new node */
    const char *why;          /* for a replacement */
    Fields identity;          /* differences that only a new VM can settle */
    Adjustments adjustments;
    Fields settings;
    Fields versions;    /* differences that only an upgrade settles */
    NodeRecord next;    /* its record once the plan is approved; for a replacement, the successor's */
    const char *host;   /* where a new VM goes, or one that the plan has chosen to migrate */
    bool cedes_address; /* to its old VM, which may come back with a lost host */
} NodeAction;
typedef LIST(NodeAction) NodeActions;

const NodeFacts *facts_of(const World *world, const NodeRecord *record);

NodeActions decide_node_actions(Arena *a, const Inputs *inputs, const World *world, Problems *problems);

const Field *version_change(const NodeAction *action, const char *setting);
/* In what it is built with, whatever its version. */
bool changes_image(const NodeAction *action);

bool needs_new_machine(const NodeAction *action);

bool is_running(const NodeFacts *facts);

/* The stored secrets that go to nodes for a use which the revision in force lacks. */
Strings ungranted_node_secrets(Arena *a, const Inputs *inputs);

bool is_bootstrapped(const Inputs *inputs);

bool is_powered_off(const Inputs *inputs, const World *world);

/* For each action that needs one, the next address of its node range that nothing is known to hold. Else 0. */
Addresses free_addresses(Arena *a, const Inputs *inputs, const World *world, NodeActions actions);

/* What a new machine keeps from its predecessor or has pinned; 0 when it needs a new one. */
Address settled_address(const NodeAction *action);

int settled_vmid(const NodeAction *action);

NodeRecord new_record(Arena *a, const Inputs *inputs, const NodeAction *action);

/* ---- What a step decides again when its turn comes ---- */

/* For each of the site's hosts, from where the VMs are now. Empty unless Kubernetes and every VM can be seen. */
HostLosses judge_host_losses(Arena *a, const Inputs *inputs, const World *world);

/* Marks a cordon as Slipway's, so that it never lifts a person's. It is `true` for a job's own time, and `held` when a
   person has drained the node. */
#define CORDON_MARK "slipway/cordoned"
/* Its value is the node's host. */
#define ZONE_LABEL "topology.kubernetes.io/zone"

NodeVolumes wanted_volumes(Arena *a, const Spec *spec, const Ledger *ledger, const NodeRecord *record,
                           const NodeSpec *node);
const char *volume_title(Arena *a, const NodeVolume *volume);
/* The change that gives the volume's disk the name by which the node finds it, or NULL. */
const Adjustment *naming_of(const NodeAction *action, const NodeVolume *volume);

bool cordoned_by_us(const KubeNode *kube_node);

/* Whether the Node's labels or taints differ from the definition's. Adds how to `fields`, and the cure to `patch`. */
bool labels_differ(Arena *a, const NodeSpec *node, const NodeRecord *record, const KubeNode *actual, Fields *fields,
                   NodePatch *patch);

/* Pure. Completes "NODE is not ready: …"; NULL when all that its configuration has works. */
const char *volume_complaint(Arena *a, const NodeFacts *facts);
