#pragma once

#include "slipway/planner.h"

/* ---- node_actions.c, allocate.c ---- */

/* What new nodes are made with, so that they fit those that run. */
Versions base_versions(Arena *a, const Inputs *inputs, const World *world);
/* Whether Kubernetes or etcd knows it, or once did. */
bool is_member(const NodeRecord *record, const NodeFacts *facts);

/* Whether it does nothing for the cluster, so that it can go before anything joins. */
bool is_dead(const NodeAction *action);
/* Without a VIP, the other nodes know the API by a control-plane node's own address. */
bool is_endpoint(Arena *a, const Inputs *inputs, const NodeRecord *record);

/* A restore takes no definition, so there a node is freed from the host and the VMID that were lost. */
const NodeSpec *without_lost_pins(Arena *a, const Inputs *inputs, const NodeSpec *node, const Vm *vm);

void fill_macs(Arena *a, const Inputs *inputs, const NodeSpec *node, NodeRecord *record);

/* ---- settings.c: the one file that reads the definition's own values ---- */

/* Sorts what differs between the node's settings and its record into the action. */
void compare_settings(Arena *a, const Inputs *inputs, Versions base, NodeAction *action, Problems *problems);
/* Whether anything of the node differs from the revision in force, or from its record. */
bool node_has_changed(Arena *a, const Inputs *inputs, const NodeAction *action);
/* For a node that is taken back: the definition's settings at the versions that it runs, marked as unknown. */
json_t *assumed_settings(Arena *a, const Inputs *inputs, const NodeSpec *node, const KubeNode *kube);
/* What the definition says of a new node. */
void describe_defined_values(Arena *a, const NodeSpec *node, Fields *fields);
/* Refuses a change to any of those keys. */
void check_keys_are_kept(Arena *a, const Inputs *inputs, Strings keys, Problems *problems);

/* ---- Planning ---- */

/* One that several nodes wait for. */
typedef struct {
    const char *name;
    StepId step;
} SharedStep;

typedef struct Upkeep Upkeep;

/* What a node runs after the steps planned so far. */
typedef struct {
    const char *uuid;
    Versions runs;
    bool has_old_extensions;
    const Upkeep *upkeep; /* what waits for the upgrade to drain the node */
} NodeVersions;

typedef struct {
    Arena *arena;
    Plan *plan;
    Problems *problems;
    const Inputs *inputs;
    const Spec *spec;
    const World *world;
    const Flavor *flavor;
    NodeActions actions;
    Claims claims;          /* other clusters', and strays' */
    const Spec *birth_spec; /* at the versions that new nodes are made with */
    Image image;            /* of a node with nothing of its own in it */
    LIST(SharedStep) shared_steps;
    LIST(NodeVersions) versions; /* only during an upgrade or a restore */
    Strings batch;               /* host names of the nodes that are disrupted together */
    Strings resting;             /* and of those that the plan shuts down until their host is restored */
    StepId founding;             /* of etcd, when this plan does that */
    StepId fresh_start;          /* after which new machines may be made */
} Planner;

Planner planner_new(Plan *plan, Problems *problems, const Inputs *inputs, const World *world);
void warn_of_locks(const Planner *planner);
void allocate(Planner *planner);
void check_changes(Planner *planner);

/* Each reports it if the node's VM cannot be seen, or the node does not work. */
bool is_there(Planner *planner, const NodeAction *action);
bool is_in_place(Planner *planner, const NodeAction *action); /* It has joined, and may be off. */
bool is_fit(Planner *planner, const NodeAction *action);      /* It has joined, and answers. */
void check_removal(Planner *planner, const NodeAction *action);
void write_ledger(Planner *planner);
void claim_addresses(Plan *plan, Range range, const char *uuid);
Strings extensions_asked_before(Arena *a, const Inputs *inputs, const NodeRecord *record);
void plan_apply(Planner *planner);
void plan_destroy(Planner *planner);
void plan_stop(Planner *planner);
void plan_start(Planner *planner);
void plan_node_start(Planner *planner);
void plan_restart(Planner *planner);
void plan_drain(Planner *planner);
void plan_uncordon(Planner *planner);
void plan_rebalance(Planner *planner);
void plan_host_drain(Planner *planner, Placer *placer, const char *host);
void plan_host_restore(Planner *planner, Placer *placer, const char *host);
void plan_verify(Planner *planner);
void plan_rollback(Planner *planner);
void plan_snapshot(Planner *planner);
void plan_restore(Planner *planner);
void plan_update(Planner *planner);
void plan_renew(Planner *planner);
void plan_rotate(Planner *planner);
/* For any plan, once it has its steps. */
void check_rotation(Planner *planner);
void describe_creation(Planner *planner, const NodeAction *action);
/* What differs from the revision in force, and is in no other change of the plan. */
void describe_other_settings(Planner *planner);
/* Adds the etcd snapshots that go with the cluster's keys. */
void describe_lost_snapshots(const Planner *planner, Fields *fields);
void describe_removal(Planner *planner, const NodeAction *action, const char *why);

/* ---- renames.c ---- */

void suggest_renames(Planner *planner);
/* The working node that goes once this one has joined, or NULL. */
const NodeAction *predecessor_of(const Planner *planner, const NodeAction *action);

/* ---- api_move.c ---- */

/* Whether the Kubernetes API gets another address, or has yet to give up its former one. After write_ledger. */
bool begin_api_move(Planner *planner);
/* Each returns its last step. The first comes once the control plane serves both, and the second after all else. */
StepId switch_api(Planner *planner, StepId after);
StepId end_api_move(Planner *planner, StepIds after);

/* ---- limits.c, strays.c ---- */

void check_limits(Planner *planner);
void check_strays(Planner *planner);
bool is_taken_back(const Planner *planner, const NodeAction *action);
/* A step for each VM whose mark is missing or out of date. It is no change of the plan's. */
void add_marks(Planner *planner);

/* ---- runbook.c: the step sequences that planners are made of ---- */

/* Steps in a row, for one node or for the cluster. */
typedef struct {
    Planner *planner;
    const NodeRecord *record;
    StepIds after; /* what the next step waits for */
    StepId last;
} Run;

Run run_for(Planner *planner, const NodeRecord *record, StepId after);
void run_await(Run *run, StepId step);
void run_await_all(Run *run, StepIds steps);
StepId run_step(Run *run, StepKind kind, const char *title, const StepArgs *args, int64_t timeout);
void run_configure(Run *run, const NodeAction *action, Effect up_to);
void run_start(Run *run, const char *host);
/* From a started VM to a Ready node. With `node_before`, it must have booted since that was read. */
void run_rejoin(Run *run, const KubeNode *node_before);
/* The same, and then schedulable. */
void run_return(Run *run, const KubeNode *node_before);
/* Waits until all of the cluster is healthy, before something that needs no drain. Its lane is as below. */
StepId run_gate(Run *run, bool keeps_running);
/* Where nodes do not join by themselves. */
void run_join(Run *run);
/* One step for others to wait for, after all that the run awaits. */
StepId run_checkpoint(Run *run);
/* Gate and drain. Returns the first step, which holds the cluster's disruption lane until run_end_disruption. */
StepId run_begin_disruption(Run *run, const NodeAction *action, bool leaving);
/* Goes right before the step that takes a drained node down. A node that leaves has etcd.leave instead. */
void run_quorum_check(Run *run, bool before_shutdown);
/* Of a node that keeps running, and stays cordoned. */
void run_lasting_drain(Run *run, const NodeAction *action);
void run_end_disruption(Run *run, StepId first);
bool wants_canary(const Inputs *inputs);
/* After the first node: a pause for a person, or the autopilot's wait. */
void run_canary(Run *run);
void run_shutdown(Run *run);
void run_delete(Run *run, const NodeAction *action);
void run_leave(Run *run, const NodeAction *action);
/* All machines at once, with no care for the cluster. Returns their last steps. */
StepIds run_dismantle(Planner *planner);

/* The step that makes the Proxmox pool, or 0 when there is nothing to make. */
StepId ensure_pool(Planner *planner, const char *pool);
/* A new or half-made node, in two parts, because etcd is founded and the network installed between them. */
/* Whether it is finished as it runs, and takes up some of its settings only at a restart after that. */
bool restarts_once_built(const Planner *planner, const NodeAction *action);
Run build_machine(Planner *planner, const NodeAction *action, StepId after, StepId before_start);
void build_node(Run *run, const NodeAction *action, StepId api, StepId network);

/* ---- upkeep.c: a node that stays ---- */

struct Upkeep {
    Fields fields;
    bool starts, resumes, restarts, moves, relabels, uncordons, unseeds, firewalls;
};

/* The autopilot's plans leave a stopped node off, so that one which a person has stopped does not hold them up. */
bool leaves_power(const Planner *planner, const NodeAction *action);

Upkeep upkeep_of(Planner *planner, const NodeAction *action);
/* Whether it migrates because its `host` has changed. */
bool follows_host_key(const NodeAction *action);
/* Says what a restart of a small control plane costs. */
void check_restart(Planner *planner, const NodeAction *action);
/* It comes back with the system and the kubelet in `to`, where that has them. */
void run_restart(Run *run, const NodeAction *action, bool with_changes, Versions to);
/* Each returns its last step. */
StepId upkeep_start(Planner *planner, const NodeAction *action);
StepId upkeep_change(Planner *planner, const NodeAction *action, const Upkeep *upkeep, StepId after, Versions to);

/* ---- volumes.c: what a node's system makes of its data disks ---- */

void mark_selected_disks(const Flavor *flavor, Spec *spec);
/* Ties a disk's new name to the configuration that uses it, or holds both back to keep files in sight. */
void decide_volumes(Arena *a, NodeAction *action, Problems *problems);
/* For a node that is made anew: the volumes that its successor will not have. */
void check_lost_volumes(Planner *planner, const NodeAction *action);
/* The folders that its new configuration mounts over. */
Strings volumes_to_mount(Arena *a, const NodeAction *action);

/* ---- upgrade.c ---- */

typedef struct {
    Stages stages;
    bool moves_nodes; /* a stage is the system's or Kubernetes's */
} Upgrade;

/* Finds, checks and describes the route. */
Upgrade describe_upgrade(Planner *planner);
/* NULL for a node that takes no part. */
NodeVersions *planned_versions(const Planner *planner, const NodeAction *action);

/* ---- roll.c ---- */

/* True if the upgrade makes the node's other changes itself, when it first drains the node. */
bool upgrade_take_along(Planner *planner, const Upgrade *upgrade, const NodeAction *action, const Upkeep *upkeep);
void run_kubelet_upgrade(Run *run, const char *version);
/* Each returns its last step. */
StepId prepare_upgrade(Planner *planner, const Upgrade *upgrade, StepId after);
StepId roll_upgrade(Planner *planner, const Upgrade *upgrade, StepId after);

/* ---- snapshot.c ---- */

void run_snapshot(Run *run, SnapshotReason reason);
void check_snapshot_settings(Planner *planner);

/* ---- scheduling.c ---- */

/* The movable pods of the leaving nodes, by host name, that fit on none of those that stay. */
Tenants pods_without_room(Arena *a, Tenants tenants, KubeNodes staying, Strings leaving);

/* ---- host_loss.c ---- */

/* After new nodes are placed. */
void warn_of_worse_host_losses(Planner *planner);
const char *host_afterwards(Planner *planner, const NodeAction *action);
void warn_of_remaining_host_losses(Planner *planner);
/* What would be lost with it once the plan has run. etcd outweighs all volumes, and a volume all pods. */
int64_t host_risk(Planner *planner, const char *host);

/* ---- moves.c, zones.c, power.c ---- */

/* `earlier` is that of another cluster in the same plan, or NULL. */
Placer *placer_for_moves(Planner *planner, const Placer *earlier);
/* A sentence, or NULL when it can migrate to a host that has room. */
const char *why_immobile(const Planner *planner, const NodeAction *action);
/* With its change, whose summary `purpose` completes. */
Run run_move(Planner *planner, Placer *placer, NodeAction *action, const char *host, const char *purpose);
/* The zone that the node gets on that host; NULL when its label is not Slipway's. */
const char *zone_on(const Planner *planner, const NodeAction *action, const char *host);
void run_zone(Run *run, const NodeAction *action, const char *host);
/* Of the nodes that stay where they are. */
void correct_zones(Planner *planner, bool as_changes);
/* Starts a node unless it runs, and lets pods back. With its change. */
void run_wake(Run *run, const NodeAction *action);

/* ---- ha.c ---- */

bool ha_differs(const NodeAction *action);
void run_ha(Run *run, const NodeAction *action);
void run_ha_hold(Run *run, const NodeAction *action);
void run_ha_release(Run *run, const NodeAction *action);
/* These two come after new nodes are placed. */
void check_ha(Planner *planner);
void plan_ha_rule(Planner *planner, StepIds after);

/* ---- returned.c ---- */

StepIds discard_returned(Planner *planner);

/* ---- grants.c ---- */

/* Name to version, of the stored secrets that go to nodes. */
Pairs node_secret_versions(Arena *a, const Inputs *inputs);
void check_node_secrets(Planner *planner);

/* ---- addons.c ---- */

typedef struct {
    Addons changed;
    Strings removed, handed_over, forgotten;
    bool adds;        /* one of the catalog's is new to the cluster */
    StepId *installs; /* by place in `changed`: its step, once it has one */
} AddonChanges;

AddonChanges describe_addons(Planner *planner);
/* The network and the cloud controller, without which nodes take no pods. Returns the network's step, or 0. */
StepId install_foundations(Planner *planner, const AddonChanges *changes, StepId api);
/* Each of these returns its last steps. */
StepId remove_addons(Planner *planner, const AddonChanges *changes, StepId after);
StepIds finish_addons(Planner *planner, const AddonChanges *changes, StepIds after);
StepId upgrade_addon(Planner *planner, const Stage *stage, StepId after);
StepId stop_addons(Planner *planner);

/* ---- firewall.c ---- */

void check_firewall(Planner *planner);
/* Adds how the VM's firewall differs, and is true if it does. */
bool describe_firewall(Planner *planner, const NodeAction *action, Fields *fields);
void run_firewall(Run *run, const NodeAction *action);

/* ---- verify.c ---- */

void run_checks(Planner *planner, StepIds after);
