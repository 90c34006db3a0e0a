#pragma once

#include "slipway/steps.h"

/* ---- access.c ---- */

Kube *scope_kube(Scope *scope);
/* scope_open and scope_kube. After NULL, the scope has the step's result. */
Kube *scope_open_kube(Scope *scope, Step *step, Needs needs);
Guest scope_guest(const Scope *scope);
const Flavor *scope_flavor(const Scope *scope);
const FlavorDriver *scope_driver(const Scope *scope);

/* ---- node.c, drain.c, volumes.c ---- */

/* Records the node's settings as those of the step. The system's are kept unless `with_system`. */
bool record_settings(Scope *scope, bool with_system);

/* Waits, but only for `timeouts.ready`: a gate's own deadline is the far longer one that storage may need. */
StepResult await_health(Scope *scope, const char *objection);

/* The Kubernetes Node; else NULL, with the scope's result set. */
const KubeNode *await_registration(Scope *scope, Kube **kube);

/* Each is STEP_DONE when the step may go on. */
StepResult confirm_nothing_hidden(Scope *scope);
StepResult await_node_volumes(Scope *scope);

/* ---- rotation.c ---- */

/* Takes what a rotation has replaced out of Kubernetes's own objects. */
bool retire_old_trust(Scope *scope, Kube *kube);
bool pods_need_both_authorities(RotationPhase phase);
/* In each namespace's `kube-root-ca.crt`. The error is ERROR_PENDING until then. */
bool pods_get_both_authorities(Scope *scope, Kube *kube);

/* ---- api_move.c ---- */

/* Points what a snapshot has brought back at the API's present address. */
bool follow_moved_api(Scope *scope, Kube *kube);

/* ---- probes.c: checks that start pods ---- */

typedef struct {
    Scope *scope;
    Kube *kube;
    const char *namespace, *token;
    const char *remark; /* what it waits for, or what it found */
} Probe;

/* Each makes what is missing, looks once, and is true when the check has passed. */
typedef bool ProbeLook(Probe *probe);
ProbeLook probe_dns, probe_network, probe_load_balancer, probe_storage;

/* ---- Steps ---- */

extern const StepHandler node_steps[], etcd_steps[], drain_steps[], whole_cluster_steps[], addon_steps[],
    verify_steps[], upgrade_steps[], snapshot_steps[], restore_steps[], maintenance_steps[], host_steps[],
    rotation_steps[], api_move_steps[];
