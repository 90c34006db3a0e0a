#pragma once

#include "../internal.h"
extern const Key talos_keys[];

#define TALOS_PATCH_FORM                                                                                              \
    "Write the part of the configuration that is to change, such as `{machine: {sysctls: {vm.swappiness: \"1\"}}}`. " \
    "A file's name starts with @."

/* Below Talos's usual 1024. A node that 0.1.0 made keeps its first gateway at that, from a cache of its seed. */
enum { GATEWAY_METRIC = 512 };

/* The name of the document with os.trustedCertificates. */
#define OWN_TRUSTED_ROOTS "slipway-authorities"

/* spec.c */
void talos_check(Arena *a, const Spec *spec, Problems *problems);
json_t *talos_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
bool talos_supports(const char *os_version, int kubernetes_minor);
ImageContent talos_image_content(Arena *a, const NodeSpec *node);

/* patches.c */
void talos_check_patches(Arena *a, const Spec *spec, Problems *problems);
/* The add-ons', the cluster's and the node's own, in that order. */
json_t *talos_patches(Arena *a, const Spec *spec, const NodeSpec *node);

/* One of the node's lists, less what a worker cannot take where the list is meant for control-plane nodes too. */
json_t *talos_patches_at(Arena *a, const Spec *spec, const NodeSpec *node, bool own);

/* json_patch.c */
bool talos_report_json_patch(Problems *problems, const json_t *patch, const char *path);

/* tpm.c */
bool talos_seals_to_tpm(json_t *documents);
/* `state` is the ledger's `flavor`. It and the record may be NULL. */
bool talos_needs_signed_image(const Spec *spec, const NodeSpec *node, const NodeRecord *record, const json_t *state);
void talos_check_tpm(Arena *a, const Spec *spec, const NodeSpec *node, Problems *problems);

/* volumes.c */
NodeVolumes talos_volumes(Arena *a, const Spec *spec, const Ledger *ledger, const NodeRecord *record,
                          const NodeSpec *node);
/* Adds the node's mounted data disks to a configuration. */
void talos_add_volumes(Arena *a, Guest guest, json_t *documents);
/* Keeps how an adopted node uses its data disks, for the nodes that are made after it. */
void talos_adopt_volumes(Arena *a, Guest guest, json_t *documents);
/* The names of the volumes that these documents or patches encrypt, in order. */
Strings talos_encrypted_volumes(Arena *a, json_t *documents);
const char *talos_disk_selector(Arena *a, const char *disk);
bool talos_inspect_volumes(Arena *a, Guest guest, NodeVolumes volumes, Error *error);
bool talos_wiped_data(Arena *a, Guest guest, Strings *folders, Error *error);

/* reboot.c */
bool talos_configure(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart,
                     Error *error);

/* image.c */
bool talos_offered_extensions(Arena *a, const ClusterEnv *env, const char *version, Strings *names, Error *error);
bool talos_releases(Arena *a, const ClusterEnv *env, Strings *versions, Error *error);
void talos_prepare(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems);
Image talos_image(Arena *a, const Site *site, const Spec *spec, const NodeSpec *node, const json_t *state);
/* Of the image that the node is to run. */
const char *talos_schematic(Arena *a, Guest guest);
const char *talos_installer(Arena *a, Guest guest);

/* secrets.c */
const Secret *talos_make_secrets(Arena *a, const Tools *tools, Error *error);
const Secret *talos_make_trial_secrets(Arena *a, const Tools *tools, Error *error);
bool talos_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error);
json_t *talos_authorities(Arena *a, const Secret *secrets);
const Secret *talos_client_config(Arena *a, const Ledger *ledger, int64_t lifetime, Error *error);

/* rotation.c */
extern const RotatedPart talos_rotated[];
void talos_edit_keys(Arena *a, Guest guest, json_t *main);
/* Adds the patch that keeps Kubernetes from taking the second authority away from pods. */
void talos_pause_root_publisher(Arena *a, Guest guest, const json_t *main, json_t *patches);
bool talos_take_keys(Arena *a, Guest guest, ConfigureMode mode, Error *error);
const char *talos_join_token(Arena *a, const Secret *secrets);

/* config.c and edits.c. `documents` is a machine configuration as an array. */
const Secret *talos_render(Arena *a, Guest guest, Error *error);
NamedFiles talos_seed(Arena *a, Guest guest, const Secret *config);
/* Where the configuration names the images of Kubernetes's parts, and what Talos takes if it does not. */
typedef struct {
    const char *path, *usual, *setting;
} KubernetesImage;
extern const KubernetesImage kubernetes_images[];
/* The image with that version for its tag. A variant such as `-slim` stays. */
const char *image_at_version(Arena *a, const char *image, const char *version);
json_t *main_document(const json_t *documents);
void drop_documents(json_t *documents, const char *kind_pattern);
/* Writes the settings that differ from `baseline`; all of them when it is NULL. */
bool talos_edit(Arena *a, Guest guest, json_t *documents, const json_t *baseline, Strings *revealed, Error *error);

/* node.c */
bool talos_connect(Arena *a, Guest guest, TalosNode *node, Error *error);
const char *talos_os_version(Arena *a, const KubeNode *kube_node);

/* talosctl with those words, none of which is a user's. */
bool talos_run(Arena *a, Guest guest, const char *words, Error *error);

/* upgrade.c */
bool talos_upgrade(Arena *a, Guest guest, Error *error);
bool talos_runs_image(Arena *a, Guest guest, const KubeNode *kube_node);
bool talos_roll_back(Arena *a, Guest guest, Error *error);
bool talos_fetch_images(Arena *a, Guest guest, bool system, Error *error);
json_t *talos_manifests(Arena *a, Guest guest, Error *error);

/* adopt_patches.c */
void talos_gather_adopted(Arena *a, Ledger *ledger, json_t *definition);

/* adopt.c */
const Secret *talos_recover_secrets(Arena *a, Tools *tools, const json_t *given, Address *address, Error *error);
bool talos_adopt(Arena *a, Guest guest, const json_t *given, const KubeNode *kube_node, json_t *definition,
                 Error *error);
