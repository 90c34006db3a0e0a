/* YAML, with the place of each value. */
#pragma once

#include "slipway/base/error.h"
#include "slipway/base/json.h"

typedef struct {
    int line, column; /* from 1; 0 when unknown */
} Position;

typedef struct YamlNode YamlNode;
typedef struct {
    const YamlNode *key; /* NULL in a sequence */
    const YamlNode *value;
} YamlEntry;

struct YamlNode {
    enum { YAML_SCALAR, YAML_SEQUENCE, YAML_MAPPING } kind;
    Position at;
    const char *text;
    bool plain;              /* unquoted, so it may be a number, a boolean or null */
    bool literal;            /* a `|` block, whose lines are those below it */
    LIST(YamlEntry) entries; /* repeated keys are kept; aliases and `<<` are resolved */
};

typedef LIST(const YamlNode *) YamlDocuments;

bool yaml_read(Arena *a, const char *text, YamlDocuments *documents, Position *at, Error *error);
bool yaml_is_null(const YamlNode *node);
json_t *yaml_to_json(Arena *a, const YamlNode *node);
/* Every document, as an array; and the first alone. */
json_t *yaml_load_all(Arena *a, const char *text, Error *error);
json_t *yaml_load(Arena *a, const char *text, Error *error);
char *yaml_dump(Arena *a, json_t *value);
/* Scalars keep their spelling, so that 1.10 does not become 1.1. */
char *yaml_write(Arena *a, const YamlNode *root);
