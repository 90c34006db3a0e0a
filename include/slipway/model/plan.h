/* A plan: problems, changes for people, and a graph of steps for the engine. No I/O. */
#pragma once

#include "slipway/model/steps.h"

/* Every observed fact is one of these. What cannot be seen is unknown, never absent. */
typedef enum { FACT_UNKNOWN, FACT_ABSENT, FACT_PRESENT } Presence;

typedef enum { EFFECT_NONE, EFFECT_LIVE, EFFECT_RESTART, EFFECT_REPLACE } Effect;

typedef struct {
    const char *path;
    json_t *from, *to;
    Effect effect;
    const char *why;
    const char *diff; /* of a document. Only in a saved plan, since those who may see a job may not see this. */
} Field;
typedef LIST(Field) Fields;

/* The path of a change's field that names, in `from`, a volume whose data the change destroys. */
#define FIELD_LOST_VOLUME "volume.lost"

/* The strongest among them. */
Effect fields_effect(Fields fields);
void fields_add_text(Arena *a, Fields *fields, const char *path, const char *from, const char *to, Effect effect,
                     const char *why);

typedef enum {
    ACTION_CREATE,
    ACTION_UPDATE,
    ACTION_RESTART,
    ACTION_MOVE,
    ACTION_UPGRADE,
    ACTION_REPLACE,
    ACTION_ADOPT,
    ACTION_DELETE
} Action;

/* The target of a change that concerns no single node or add-on. */
#define TARGET_CLUSTER "cluster"
#define TARGET_HA_RULE "ha.rule"
#define TARGET_API_ADDRESS "api.address"

/* Of the warning in a host's plan that has no step. */
#define NOTHING_TO_DO_HINT "This plan changes nothing."

typedef struct {
    Action action;
    const char *target; /* a node's name, `addons.NAME` or TARGET_CLUSTER */
    const char *summary;
    Fields fields;
    const char *subject; /* the UUID of the VM that is destroyed, so that consent covers that one alone */
    bool harmless;       /* a deletion that loses no data, and so needs no consent of its own */
} Change;
typedef LIST(Change) Changes;

extern const Codec changes_codec;

/* What a difference hides, besides what looks like a secret. */
typedef struct {
    Strings texts;
    Strings former_texts; /* only in the old document: whoever writes the new one could test guesses at them */
    bool long_texts;      /* all with several lines, where no one here has written them */
} Secrecy;

/* A unified diff of the branches that differ, as YAML; or NULL. A document that does not exist is NULL. */
const char *document_diff(Arena *a, const char *name, const json_t *before, const json_t *after, Secrecy secrecy);

/* The keys whose values such a diff would hide. */
Strings document_secret_keys(Arena *a, const json_t *document);

/* How the rendered configuration changes on the first of some like nodes. */
typedef struct {
    Strings nodes;
    const char *diff;
} ConfigurationDiff;
typedef LIST(ConfigurationDiff) ConfigurationDiffs;

bool changes_equal(Changes left, Changes right);
/* For searching: "work-2 restart: memory 4GiB → 8GiB" for each value that changes, or else "work-3 create". */
Strings changes_as_lines(Arena *a, Changes changes);
/* The names in its FIELD_LOST_VOLUME fields. */
Strings change_lost_volumes(Arena *a, const Change *change);
/* Whether it goes to that version from an earlier patch of the same minor one. */
bool field_patches_to(const Field *field, const char *version);

/* Why a change is made, and the Git commit that its definition is from. Either may be NULL. */
typedef struct {
    const char *message, *commit;
} Rationale;

extern const Codec rationale_codec;

/* What a plan has picked for a new VM. */
typedef struct {
    const char *node, *host;
    int vmid;
    Address address;
} Allotment;
typedef LIST(Allotment) Allotments;

Allotments changes_allotments(Arena *a, Changes changes);

typedef struct {
    Arena *arena;
    Problems problems;
    Changes changes;
    PlannedSteps steps;
    Ledger *ledger; /* as it is to be once the plan is approved */
    Claims claims;
} Plan;

StepId plan_add_step(Plan *plan, PlannedStep step);
/* The pointer lasts until the next step is added. */
PlannedStep *plan_step(const Plan *plan, StepId id);
void plan_order(Plan *plan, StepId earlier, StepId later);
void plan_hold_lane(Plan *plan, StepId step, Lane lane);
bool change_is_destructive(const Change *change);

/* "5 to create, 1 to delete, 2 settings to change" */
const char *plan_summary(Arena *a, const Plan *plan);
