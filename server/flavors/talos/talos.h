#pragma once

#include "../internal.h"
extern const Key talos_keys[];

/* spec.c */
void talos_check(Arena *a, const Spec *spec, Problems *problems);
json_t *talos_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
bool talos_supports(const char *os_version, int kubernetes_minor);
Strings talos_extensions(Arena *a, const Spec *spec);

/* image.c */
bool talos_offered_extensions(Arena *a, const Work *work, const char *version, Strings *names, Error *error);
bool talos_releases(Arena *a, const Work *work, Strings *versions, Error *error);
void talos_prepare(Arena *a, const Work *work, json_t *state, Problems *problems);
Image talos_image(Arena *a, const Site *site, const Spec *spec, const json_t *state);
const char *talos_installer(Arena *a, const Site *site, const Spec *spec, const json_t *state);

/* secrets.c */
const Secret *talos_make_secrets(Arena *a, const Tools *tools, Error *error);
bool talos_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error);
json_t *talos_authorities(Arena *a, const Secret *secrets);
const Secret *talos_client_config(Arena *a, const Ledger *ledger, int64_t lifetime, Error *error);

/* config.c and edits.c. `documents` is a machine configuration as an array. */
const Secret *talos_render(Arena *a, Guest guest, Error *error);
NamedFiles talos_seed(Arena *a, Guest guest, const Secret *config);
/* Where the configuration names the images of Kubernetes's parts, and what Talos takes if it does not. */
typedef struct {
    const char *path, *usual, *setting;
} KubernetesImage;
extern const KubernetesImage kubernetes_images[];
json_t *main_document(const json_t *documents);
void drop_documents(json_t *documents, const char *kind_pattern);
/* Writes the settings that differ from `baseline`; all of them when it is NULL. */
bool talos_edit(Arena *a, Guest guest, json_t *documents, const json_t *baseline, Error *error);

/* node.c */
bool talos_connect(Arena *a, Guest guest, TalosNode *node, Error *error);
const char *talos_os_version(Arena *a, const json_t *kube_node);

/* talosctl with those words, none of which is a user's. */
bool talos_run(Arena *a, Guest guest, const char *words, Error *error);

/* upgrade.c */
bool talos_upgrade(Arena *a, Guest guest, Error *error);
bool talos_runs_image(Arena *a, Guest guest, const json_t *kube_node);
bool talos_roll_back(Arena *a, Guest guest, Error *error);
bool talos_fetch_images(Arena *a, Guest guest, bool system, Error *error);
json_t *talos_manifests(Arena *a, Guest guest, Error *error);

/* adopt.c */
const Secret *talos_recover_secrets(Arena *a, const Tools *tools, const json_t *given, Address *address, Error *error);
bool talos_adopt(Arena *a, Guest guest, const json_t *given, const json_t *kube_node, json_t *definition, Error *error);
