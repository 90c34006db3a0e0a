/* Kubernetes on Linux machines. Slipway makes the authorities, and kubeadm all else. */
#pragma once

#include "../linux/linux.h"

#define KUBEADM_API "kubeadm.k8s.io/v1beta4"
#define ETCD_FOLDER "/var/lib/etcd"

extern const Key kubeadm_keys[];

/* spec.c */
void kubeadm_complete(Arena *a, Spec *spec);
void kubeadm_check(Arena *a, const Spec *spec, Problems *problems);
/* Then kube-proxy runs. Cilium replaces it. */
bool kubeadm_has_own_network(const Spec *spec);
void kubeadm_prepare(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems);
json_t *kubeadm_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
bool kubeadm_supports(const char *os_version, int kubernetes_minor);

/* secrets.c. The bundle's `pki` holds these files of /etc/kubernetes/pki. */
extern const char *const shared_pki_files[];
const Secret *kubeadm_make_secrets(Arena *a, const Tools *tools, Error *error);
bool kubeadm_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error);
json_t *kubeadm_authorities(Arena *a, const Secret *secrets);

/* rotation.c */
extern const RotatedPart kubeadm_rotated[];
bool kubeadm_take_keys(Arena *a, Guest guest, ConfigureMode mode, Error *error);

/* overrides.c */
void kubeadm_check_overrides(Arena *a, const Spec *spec, Problems *problems);

/* config.c */
/* The ClusterConfiguration that the user's is merged over. `adopted` is what the cluster came with, or NULL. */
json_t *kubeadm_own_configuration(Arena *a, const Spec *spec, const json_t *adopted, const char *endpoint);
json_t *kubeadm_files(Arena *a, Guest guest, Error *error);
const Secret *kubeadm_render(Arena *a, Guest guest, Error *error);
/* With the shared keys on a control-plane node, and with `token` all that joining needs. */
json_t *kubeadm_joining_files(Arena *a, Guest guest, const char *token, Error *error);
/* What a trial restore needs, on a node of either role. */
json_t *kubeadm_rehearsal_files(Arena *a, Guest guest);
const char *kubeadm_etcd_folder(Arena *a, Guest guest);

/* restore.c */
bool kubeadm_rehearse_recovery(Arena *a, Guest guest, Source snapshot, Error *error);
bool kubeadm_wipe(Arena *a, Guest guest, Error *error);
bool kubeadm_recover(Arena *a, Guest guest, Source snapshot, Error *error);

/* etcd.c */
bool kubeadm_members(Arena *a, Guest guest, EtcdMembers *members, Error *error);
bool kubeadm_leave(Arena *a, Guest guest, const char *member_id, Error *error);
bool kubeadm_leads(Arena *a, Guest guest);
bool kubeadm_step_down(Arena *a, Guest guest, Error *error);
bool kubeadm_snapshot(Arena *a, Guest guest, Sink sink, Error *error);

/* adopt.c */
const Secret *kubeadm_recover_secrets(Arena *a, Tools *tools, const json_t *given, Address *address, Error *error);
bool kubeadm_adopt(Arena *a, Guest guest, const json_t *given, const KubeNode *kube_node, json_t *definition,
                   Error *error);
