/* Finds the documents behind a plan's digests: patches, chart values and manifests. */
#include "internal.h"

#define NODE_DOCUMENTS                                                                                                 \
    "^((os\\.)?(patches|cloudConfig)|kubernetes\\.clusterConfiguration|ssh\\.authorizedKeys|os\\.trustedCertificates)" \
    "$"

const Spec *source_of_settings(const Comparison *comparison, const char *node, Fields fields)
{
    const Spec *spec;
    for (size_t age = 0; age < REVISIONS_COMPARED && (spec = comparison->earlier(comparison->context, age)); age++) {
        AUTO_ARENA a = arena_new();
        const NodeSpec *then = str_eq(spec->flavor, comparison->inputs->spec->flavor) ? spec_node(spec, node) : NULL;
        json_t *settings = then ? flavor_find(spec->flavor)->settings(a, spec, comparison->inputs->ledger, then) : NULL;
        bool same = then;
        json_object_update(settings, json_object_get(settings, SETTING_BIRTH));
        each(field, fields) {
            json_t *value = json_object_get(settings, field->path);
            same = same && (!value || json_equal(value, field->from));
        }
        if (same)
            return spec;
    }
    return NULL;
}

static const json_t *node_document(const Spec *spec, const char *node, const char *path)
{
    return jget(strchr(path, '.') ? spec->json : spec_node(spec, node)->json, path);
}

static const char *node_diff(const Comparison *comparison, const char *node, Field *field)
{
    const Spec *before = source_of_settings(comparison, node, (Fields){field, 1, 0});
    return before ? document_diff(comparison->arena, field->path, node_document(before, node, field->path),
                                  node_document(comparison->inputs->spec, node, field->path), (Secrecy){0})
                  : NULL;
}

/* Hundreds of nodes may have the same, which is then worked out once. */
static void explain_node(const Comparison *comparison, const Change *change, Fields *known)
{
    each(field, change->fields) {
        if (!field->from || !str_matches(field->path, NODE_DOCUMENTS))
            continue;
        const Field *twin = NULL;
        each(other, *known)
            if (str_eq(other->path, field->path) && json_equal(other->from, field->from) &&
                json_equal(other->to, field->to))
                twin = other;
        field->diff = twin ? twin->diff : node_diff(comparison, change->target, field);
        if (!twin)
            push(comparison->arena, *known, *field);
    }
}

static const json_t *addon_document(Arena *a, const Addon *addon, const char *path)
{
    return str_eq(path, "values") ? addon->release.values : addon_objects(a, addon);
}

static const json_t *installed_document(const Comparison *comparison, const char *name, const Field *field)
{
    Arena *a = comparison->arena;
    const Inputs *inputs = comparison->inputs;
    const Spec *spec;
    for (size_t age = 0; age < REVISIONS_COMPARED && (spec = comparison->earlier(comparison->context, age)); age++) {
        const Addon *addon = addons_find(addons_wanted_on(a, inputs->site, spec, inputs->ledger), name);
        if (addon && json_equal(jget(addon_summary(a, addon, inputs->secrets).summary, field->path), field->from))
            return addon_document(a, addon, field->path);
    }
    return NULL;
}

/* Whoever edits a release by hand has these in front of them, and may copy one to any key, or roll back to one. */
static Secrecy secrecy_of_edit(const Comparison *comparison, const ReleaseEdit *edit, const char *name)
{
    Arena *a = comparison->arena;
    const Inputs *inputs = comparison->inputs;
    AUTO_ERROR error = {0};
    Secrecy secrecy = {0};
    Strings secrets = {0};
    const Spec *spec;
    for (size_t age = 0; age < REVISIONS_COMPARED && (spec = comparison->earlier(comparison->context, age)); age++) {
        Strings used = cluster_secret_names(a, spec);
        each(secret, used)
            strings_add_once(a, &secrets, *secret);
        const Addon *then = addons_find(addons_wanted_on(a, inputs->site, spec, inputs->ledger), name);
        if (then)
            collect_secret_texts(a, edit->values, then->release.values, &secrecy.former_texts);
    }
    each(secret, secrets) {
        const char *text = secret_reveal(stored_secret_get(a, comparison->env->store, *secret, &error));
        if (text && *str_trim(a, text))
            push(a, secrecy.former_texts, str_trim(a, text));
    }
    return secrecy;
}

static void explain_addon(const Comparison *comparison, const Change *change, const Addon *addon)
{
    Arena *a = comparison->arena;
    const ReleaseEdit *edit = by_key(comparison->world->addons.edits, addon->name);
    each(field, change->fields) {
        const char *name = str_format(a, "%s.%s", addon->path, field->path);
        if (edit && str_eq(field->path, FIELD_HELM_VALUES))
            field->diff = document_diff(a, name, edit->values, addon->release.values,
                                        secrecy_of_edit(comparison, edit, addon->name));
        if (str_eq(field->path, FIELD_USUAL_VALUES))
            field->diff = document_diff(a, name, addon->usual_values, addon->release.values, (Secrecy){0});
        if (str_eq(field->path, FIELD_USUAL_VALUES) && !field->diff)
            field->why = "They are the same.";
        if (!str_matches(field->path, "^(values|objects)$"))
            continue;
        const json_t *before = field->from                     ? installed_document(comparison, addon->name, field)
                               : str_eq(field->path, "values") ? addon->own_values
                                                               : NULL;
        if (before || !field->from)
            field->diff = document_diff(a, name, before, addon_document(a, addon, field->path), (Secrecy){0});
    }
}

/* Those that no node or add-on takes up now. */
static void explain_cluster(const Comparison *comparison, const Change *change)
{
    const Inputs *inputs = comparison->inputs;
    each(field, change->fields)
        if (inputs->previous &&
            str_matches(field->path, "\\.(patches|cloudConfig|clusterConfiguration|values|objects)$"))
            field->diff = document_diff(comparison->arena, field->path, jget(inputs->previous->json, field->path),
                                        jget(inputs->spec->json, field->path), (Secrecy){0});
}

void add_document_diffs(const Comparison *comparison, Changes changes)
{
    const Inputs *inputs = comparison->inputs;
    Addons addons = addons_wanted_on(comparison->arena, inputs->site, inputs->spec, inputs->ledger);
    Fields known = {0};
    each(change, changes) {
        if (spec_node(inputs->spec, change->target))
            explain_node(comparison, change, &known);
        else if (str_eq(change->target, TARGET_CLUSTER))
            explain_cluster(comparison, change);
        each(addon, addons)
            if (str_eq(addon->path, change->target))
                explain_addon(comparison, change, addon);
    }
}
