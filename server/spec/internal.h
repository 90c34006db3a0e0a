#pragma once

#include "slipway/spec.h"

extern const Key common_keys[];

KeyNode *key_member(const KeyNode *parent, const char *name);
const char *key_type_name(KeyType type);
const char *path_join(Arena *a, const char *parent, const char *name);
void problem_add_at(Problems *problems, Position at, const char *path, const char *hint, const char *message);

/* The value checked and normalised; NULL when it is absent or was reported. */
json_t *value_read(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path);
json_t *scalar_read(Problems *problems, const Key *key, const char *text, const char *path);
json_t *key_fallback(Arena *a, const KeyNode *node);

void spec_expand_nodes(Arena *a, const Grammar *grammar, Spec *spec, Problems *problems);
void spec_check(Arena *a, const Spec *spec, Problems *problems);

typedef struct {
    int64_t bytes, values, copies;
    const char *heaviest; /* the path to blame */
    int64_t heaviest_weight;
} Expansion;

/* Adds what the node has inherited, and reports it if that is past a limit. */
bool expansion_add(Arena *a, const Grammar *grammar, const Spec *spec, const NodeSpec *node, Expansion *all,
                   Problems *problems);

/* ---- hardware.c ---- */

void read_hardware(Arena *a, NodeSpec *node);
void check_hardware(Arena *a, const NodeSpec *node, Problems *problems);
