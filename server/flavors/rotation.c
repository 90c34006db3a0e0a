/* A cluster's secrets in each phase of a rotation. The bundle keeps its flavor's form, with the keys that sign. */
#include "internal.h"

static void copy_part(Arena *a, const RotatedPart *part, const json_t *from, json_t *bundle, const char *place)
{
    const char *section = place ? str_format(a, "%s.%s", place, part->section) : part->section;
    if (!jget(bundle, section))
        jset(bundle, section, jpack(a, "{}"));
    json_object_set(jget(bundle, section), part->key, jclone(a, json_object_get(jget(from, part->section), part->key)));
}

const Secret *secrets_with_successors(Arena *a, const Flavor *flavor, const Secret *secrets, const Secret *fresh)
{
    AUTO_ERROR error = {0};
    json_t *bundle = yaml_load(a, secret_reveal(secrets), &error), *next = yaml_load(a, secret_reveal(fresh), &error);
    for (const RotatedPart *part = flavor->rotated; part->key; part++) {
        copy_part(a, part, bundle, bundle, OLD_KEYS);
        copy_part(a, part, next, bundle, NEW_KEYS);
    }
    jset(bundle, ROTATED_MARK, json_true());
    return secret_new(a, yaml_dump(a, bundle));
}

const Secret *secrets_in_phase(Arena *a, const Flavor *flavor, const Secret *secrets, RotationPhase phase)
{
    static const struct {
        RotationPhase used_from, alone_from;
    } turns[] = {[ROTATED_TOKEN] = {ROTATION_RESTART, ROTATION_TRUST},
                 [ROTATED_KUBERNETES] = {ROTATION_SWITCH, ROTATION_DROP_KUBERNETES},
                 [ROTATED_SYSTEM] = {ROTATION_SWITCH, ROTATION_DROP_SYSTEM}};
    AUTO_ERROR error = {0};
    json_t *bundle = yaml_load(a, secret_reveal(secrets), &error);
    const json_t *old = jget(bundle, OLD_KEYS), *new = jget(bundle, NEW_KEYS);
    jset(bundle, ACCEPTED_KEYS, NULL);
    for (const RotatedPart *part = flavor->rotated; part->key; part++) {
        bool is_new = !phase || phase >= turns[part->kind].used_from;
        copy_part(a, part, is_new ? new : old, bundle, NULL);
        if (phase && phase < turns[part->kind].alone_from)
            copy_part(a, part, is_new ? old : new, bundle, ACCEPTED_KEYS);
    }
    if (!phase)
        jset(bundle, "slipway.rotation", NULL);
    return secret_new(a, yaml_dump(a, bundle));
}
