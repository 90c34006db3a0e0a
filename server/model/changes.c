#include "slipway/model.h"

static const char *action_name(unsigned action)
{
    static const char *const names[] = {
        [ACTION_CREATE] = "create", [ACTION_UPDATE] = "update",   [ACTION_RESTART] = "restart",
        [ACTION_MOVE] = "move",     [ACTION_UPGRADE] = "upgrade", [ACTION_REPLACE] = "replace",
        [ACTION_ADOPT] = "adopt",   [ACTION_DELETE] = "delete"};
    return action < COUNT(names) ? names[action] : NULL;
}

static const char *effect_name(unsigned effect)
{
    static const char *const names[] = {
        [EFFECT_NONE] = "", [EFFECT_LIVE] = "live", [EFFECT_RESTART] = "restart", [EFFECT_REPLACE] = "replace"};
    return effect < COUNT(names) ? names[effect] : NULL;
}

Effect fields_effect(Fields fields)
{
    Effect strongest = EFFECT_NONE;
    each(field, fields)
        if (field->effect > strongest)
            strongest = field->effect;
    return strongest;
}

void fields_add_text(Arena *a, Fields *fields, const char *path, const char *from, const char *to, Effect effect,
                     const char *why)
{
    push(a, *fields, (Field){path, jpack(a, "s?", from), jpack(a, "s?", to), effect, .why = why});
}

bool change_is_destructive(const Change *change)
{
    each(field, change->fields)
        if (str_eq(field->path, FIELD_LOST_VOLUME))
            return true;
    return change->action == ACTION_REPLACE || (change->action == ACTION_DELETE && !change->harmless);
}

Strings change_lost_volumes(Arena *a, const Change *change)
{
    Strings names = {0};
    each(field, change->fields)
        if (str_eq(field->path, FIELD_LOST_VOLUME))
            push(a, names, json_string_value(field->from));
    return names;
}

Allotments changes_allotments(Arena *a, Changes changes)
{
    Allotments allotments = {0};
    each(change, changes) {
        const Field *host = by_key(change->fields, "host"), *vmid = by_key(change->fields, "vmid"),
                    *address = by_key(change->fields, "address");
        if ((change->action != ACTION_CREATE && change->action != ACTION_REPLACE) || !host || !vmid || !address)
            continue;
        Allotment allotment = {change->target, json_string_value(host->to), (int)json_integer_value(vmid->to), 0};
        address_parse(json_string_value(address->to), &allotment.address);
        push(a, allotments, allotment);
    }
    return allotments;
}

/* A change as it is shown and stored. */
typedef struct {
    Change change;
    bool destructive;
} ShownChange;

static const Codec action_codec = ENUM_CODEC(action_name);
static const Codec effect_codec = ENUM_CODEC(effect_name);

/* clang-format off */
static const Codec field_codec = STRUCT_CODEC(Field,
    MEMBER(Field, path, "path", .required = true),
    MEMBER(Field, from, "from", .always = true),
    MEMBER(Field, to, "to", .always = true),
    MEMBER_AS(Field, effect, "effect", &effect_codec),
    MEMBER(Field, why, "why"),
    MEMBER(Field, diff, "diff"));

static const Codec shown_codec = STRUCT_CODEC(ShownChange,
    MEMBER_AS(ShownChange, change.action, "action", &action_codec, .required = true),
    MEMBER(ShownChange, change.target, "target", .required = true),
    MEMBER(ShownChange, destructive, "destructive", .required = true),
    MEMBER(ShownChange, change.summary, "summary", .required = true),
    MEMBER(ShownChange, change.subject, "uuid"),
    MEMBER_AS(ShownChange, change.fields, "fields", LIST_OF(&field_codec), .required = true));
/* clang-format on */

static bool read_change(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)codec;
    ShownChange shown = {0};
    if (!shown_codec.read(a, &shown_codec, json, &shown, error))
        return false;
    shown.change.harmless = !shown.destructive;
    *(Change *)value = shown.change;
    return true;
}

static json_t *write_change(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec, (void)always;
    return encode(a, &shown_codec, &(ShownChange){*(const Change *)value, change_is_destructive(value)});
}

static const Codec change_codec = {read_change, write_change, .size = sizeof(Change)};
const Codec changes_codec = LIST_CODEC(&change_codec);

static json_t *without_diffs(Arena *a, Changes changes)
{
    json_t *list = encode(a, &changes_codec, &changes);
    each_json(change, list)
        each_json(field, jget(change, "fields"))
            jset(field, "diff", NULL);
    return list;
}

/* In all that a person is shown. A diff only spells out the digests beside it. */
bool changes_equal(Changes left, Changes right)
{
    AUTO_ARENA a = arena_new();
    return json_equal(without_diffs(a, left), without_diffs(a, right));
}

static const char *value_text(Arena *a, const json_t *value)
{
    return !value || json_is_null(value) ? "none" : str_shorten(a, jtext(a, value), 120);
}

static const char *with_first_values(Arena *a, const char *heading, const Change *change)
{
    Strings values = {0};
    each(field, change->fields)
        if (change->action == ACTION_CREATE && field->to && !json_is_null(field->to))
            push(a, values, str_format(a, "%s %s", field->path, value_text(a, field->to)));
    return values.count ? str_format(a, "%s: %s", heading, strings_join(a, values, ", ")) : heading;
}

Strings changes_as_lines(Arena *a, Changes changes)
{
    Strings lines = {0};
    each(change, changes) {
        const char *heading = str_format(a, "%s %s", change->target, action_name(change->action));
        size_t before = lines.count;
        each(field, change->fields)
            if (field->effect || (field->from && field->to && !json_is_null(field->from) && !json_is_null(field->to)))
                push(a, lines,
                     str_format(a, "%s: %s %s → %s", heading, field->path, value_text(a, field->from),
                                value_text(a, field->to)));
        if (lines.count == before)
            push(a, lines, with_first_values(a, heading, change));
    }
    return lines;
}

const char *plan_summary(Arena *a, const Plan *plan)
{
    Strings parts = {0};
    size_t settings = 0;
    for (unsigned action = 0; action_name(action); action++) {
        size_t count = 0;
        each(change, plan->changes)
            count += change->action == action && !str_eq(change->target, TARGET_CLUSTER);
        if (count)
            push(a, parts, str_format(a, "%zu to %s", count, action_name(action)));
    }
    each(change, plan->changes)
        settings +=
            change->action == ACTION_UPDATE && str_eq(change->target, TARGET_CLUSTER) ? change->fields.count : 0;
    if (settings)
        push(a, parts, str_format(a, "%zu setting%s to change", settings, settings > 1 ? "s" : ""));
    return parts.count           ? strings_join(a, parts, ", ")
           : plan->changes.count ? str_format(a, "the cluster to %s", action_name(plan->changes.items[0].action))
                                 : "No changes";
}

bool field_patches_to(const Field *field, const char *version)
{
    return str_eq(json_string_value(field->to), version) && is_later_patch(version, json_string_value(field->from));
}
