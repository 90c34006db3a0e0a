#pragma once

#include "slipway/flavors.h"

extern const Flavor talos_flavor;
extern const Key talos_keys[];

/* spec.c */
void talos_check(Arena *a, const Spec *spec, Problems *problems);
json_t *talos_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
Strings talos_extensions(Arena *a, const Spec *spec);

/* image.c */
void talos_prepare(Arena *a, const Work *work, json_t *state, Problems *problems);
Image talos_image(Arena *a, const Site *site, const Spec *spec, const json_t *state);
const char *talos_installer(Arena *a, const Site *site, const Spec *spec, const json_t *state);

/* secrets.c */
const Secret *talos_make_secrets(Arena *a, const Tools *tools, Error *error);
bool talos_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error);
const Secret *talos_client_config(Arena *a, const Ledger *ledger, int64_t lifetime, Error *error);

/* config.c and edits.c. `documents` is a machine configuration as an array. */
const Secret *talos_render(Arena *a, Guest guest, Error *error);
NamedFiles talos_seed(Arena *a, Guest guest, const Secret *config);
json_t *main_document(const json_t *documents);
void drop_documents(json_t *documents, const char *kind_pattern);
/* Writes the settings that differ from `baseline`; all of them when it is NULL. */
bool talos_edit(Arena *a, Guest guest, json_t *documents, const json_t *baseline, Error *error);

/* node.c */
bool talos_connect(Arena *a, Guest guest, TalosNode *node, Error *error);
const char *talos_os_version(Arena *a, const json_t *kube_node);

/* adopt.c */
const Secret *talos_recover_secrets(Arena *a, const Tools *tools, const Secret *client_config, Address *address,
                                    Error *error);
bool talos_adopt(Arena *a, Guest guest, const json_t *kube_node, json_t *definition, Error *error);
