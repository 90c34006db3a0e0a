/* Compares the definition's own values with those that a node was configured with, or that the revision in force has.
   They are the user's, of any shape, so this is the one file of the planner that reads JSON. */
#include "internal.h"

static void compare_setting(Arena *a, NodeAction *action, const char *path, json_t *last, json_t *wanted)
{
    bool system = str_eq(path, SETTING_OS) || str_eq(path, SETTING_EXTENSIONS), joined = action->record->joined;
    bool restart = action->facts->config_needs_restart;
    if (system && joined)
        push(a, action->versions,
             (Field){path, last, wanted, EFFECT_RESTART,
                     .why = "The node installs it beside the running system, and restarts into it."});
    else if (system)
        push(a, action->identity,
             (Field){path, last, wanted, EFFECT_REPLACE, .why = "The VM was made from another image."});
    else if (str_eq(path, SETTING_ENCRYPTION))
        push(a, action->identity,
             (Field){path, last, wanted, EFFECT_REPLACE, .why = "A partition is encrypted only as it is made."});
    else if (str_eq(path, SETTING_SIGNED_IMAGE))
        push(a, action->identity,
             (Field){path, last, wanted, EFFECT_REPLACE,
                     .why = "A key in the TPM needs a node made from another image."});
    else if (str_eq(path, SETTING_NODE_SUBNET6))
        push(a, action->identity,
             (Field){path, last, wanted, EFFECT_REPLACE, .why = "It is part of what the node is."});
    else if (str_eq(path, SETTING_CONTROL_PLANE) && joined)
        push(a, action->versions,
             (Field){path, last, wanted, EFFECT_LIVE,
                     .why = "Its API server, controller manager and scheduler restart."});
    else if (str_eq(path, SETTING_KUBELET) && joined)
        push(a, action->versions,
             (Field){path, last, wanted, EFFECT_LIVE, .why = "The node is drained, and its kubelet restarts."});
    else
        push(a, action->settings,
             (Field){path, last, wanted, restart ? EFFECT_RESTART : EFFECT_LIVE,
                     .why = restart ? "The node takes this configuration only at a restart."
                                    : "The node takes the new configuration while it runs."});
}

static void add_image_field(Arena *a, NodeAction *action, const char *path, const char *from, const char *to)
{
    if (!str_eq(from, to))
        push(a, action->versions,
             (Field){path, jpack(a, "s?", str_or(from, NULL)), jpack(a, "s?", str_or(to, NULL)), EFFECT_RESTART,
                     .why = "The node installs an image with these beside the running system, and restarts into it."});
}

/* What an add-on no longer needs is no reason for an upgrade. It goes with the next one. */
static void compare_image(Arena *a, const Inputs *inputs, NodeAction *action, const char *last, const char *wanted)
{
    ImageContent has = image_content_parse(a, last), needs = image_content_parse(a, wanted);
    Strings asked = extensions_asked_before(a, inputs, action->record), spare = {0};
    bool matters = version_change(action, SETTING_OS);
    each(extension, needs.extensions)
        matters = matters || !strings_have(has.extensions, *extension);
    each(extension, has.extensions) {
        if (!strings_have(needs.extensions, *extension) && strings_have(asked, *extension))
            matters = true;
        else if (!strings_have(needs.extensions, *extension))
            push(a, spare, *extension);
    }
    add_image_field(a, action, "kernelArgs", strings_join(a, has.kernel_args, " "),
                    strings_join(a, needs.kernel_args, " "));
    if (!matters && !changes_image(action))
        return;
    add_image_field(a, action, SETTING_EXTENSIONS, strings_join(a, has.extensions, ", "),
                    strings_join(a, needs.extensions, ", "));
    if (spare.count && action->node->idle_addons.count)
        fields_add_text(a, &action->settings, "addons.unused", strings_join(a, action->node->idle_addons, ", "), NULL,
                        EFFECT_LIVE, "They run nothing on this node, so it loses what they had added.");
}

static void compare_birth(Arena *a, NodeAction *action, json_t *wanted, Problems *problems)
{
    const char *path;
    json_t *value;
    json_object_foreach(wanted, path, value) {
        json_t *last = json_object_get(json_object_get(action->record->settings, SETTING_BIRTH), path);
        if (!last || json_equal(last, value))
            continue;
        if (!action->record->joined)
            push(a, action->identity,
                 (Field){path, last, value, EFFECT_REPLACE, .why = "It counts only at a node's first boot."});
        else if (problems && !str_starts(path, "ssh."))
            problem_warning(problems, strchr(path, '.') ? path : node_key_path(a, action->node, path),
                            "`slipway node replace` makes a node anew.",
                            "%s has changed, which only new nodes take up.", path);
    }
}

static Pairs versions_for(Arena *a, const Inputs *inputs, const NodeSpec *node)
{
    return node_secret_uses(a, inputs->spec, node).count ? node_secret_versions(a, inputs) : (Pairs){0};
}

void compare_settings(Arena *a, const Inputs *inputs, Versions base, NodeAction *action, Problems *problems)
{
    const NodeRecord *record = action->record;
    const Spec *spec = record->joined ? inputs->spec : spec_at(a, inputs->spec, base);
    const char *path;
    json_t *value,
        *wanted = node_settings(a, spec, inputs->ledger, action->node, versions_for(a, inputs, action->node));
    Versions seen = versions_of(a, inputs, record, action->facts);
    json_object_foreach(wanted, path, value) {
        const char *running = str_eq(path, SETTING_OS) ? seen.os : str_eq(path, SETTING_KUBELET) ? seen.kubelet : NULL;
        json_t *last = record->joined && running ? jpack(a, "s", running) : json_object_get(record->settings, path);
        /* 0.1.0 did not record it, so the revision in force tells. */
        const NodeSpec *before = inputs->previous ? spec_node(inputs->previous, record->name) : NULL;
        if (!last && before && record->settings && str_eq(path, SETTING_ENCRYPTION))
            last =
                json_object_get(flavor_find(spec->flavor)->settings(a, inputs->previous, inputs->ledger, before), path);
        if (!last && record->settings && str_matches(path, LATER_SETTINGS))
            last = json_null();
        const char *key = str_slice(a, path, strcspn(path, "."));
        bool ignored = record->joined && !str_eq(key, "network") && strings_have(action->node->ignore, key);
        if (str_eq(path, SETTING_BIRTH))
            compare_birth(a, action, value, problems);
        else if (!last || json_equal(last, value) || ignored)
            continue;
        else if (str_eq(path, SETTING_EXTENSIONS) && record->joined)
            compare_image(a, inputs, action, json_string_value(last), json_string_value(value));
        else
            compare_setting(a, action, path, last, value);
    }
    if (json_object_get(record->settings, SETTING_UNKNOWN) && record->joined)
        compare_setting(a, action, SETTING_UNKNOWN, jpack(a, "s", "unknown"), jpack(a, "s", "as defined"));
    const char *tried = pairs_get(inputs->ledger->state.unconfirmed, record->uuid);
    if (tried && !version_change(action, SETTING_KUBELET) && !version_change(action, SETTING_CONTROL_PLANE))
        fields_add_text(a, &action->settings, SETTING_KUBELET, tried, spec->kubernetes_version, EFFECT_LIVE,
                        "An upgrade failed on this node, and its configuration is set back.");
}

json_t *assumed_settings(Arena *a, const Inputs *inputs, const NodeSpec *node, const KubeNode *kube)
{
    const Flavor *flavor = flavor_find(inputs->spec->flavor);
    const char *kubernetes = version_minor(kube_node_version(kube)) >= 0 ? kube_node_version(kube) : NULL,
               *system = flavor_can(flavor, CAN_UPGRADE) ? flavor->os_version(a, kube) : NULL;
    json_t *settings =
        flavor->settings(a, spec_at(a, inputs->spec, (Versions){system, kubernetes, kubernetes}), inputs->ledger, node);
    json_object_set(settings, SETTING_UNKNOWN, json_true());
    return settings;
}

bool node_has_changed(Arena *a, const Inputs *inputs, const NodeAction *action)
{
    const NodeSpec *before = inputs->previous ? spec_node(inputs->previous, action->node->name) : NULL;
    json_t *settings =
        node_settings(a, inputs->spec, inputs->ledger, action->node, versions_for(a, inputs, action->node));
    Strings paths = jkeys(a, settings);
    each(path, paths)
        if (json_is_null(json_object_get(settings, *path)) && !json_object_get(action->record->settings, *path))
            json_object_del(settings, *path);
    json_object_set(settings, SETTING_BIRTH, json_object_get(action->record->settings, SETTING_BIRTH));
    return !before || !json_equal(before->json, action->node->json) || !json_equal(settings, action->record->settings);
}

void describe_defined_values(Arena *a, const NodeSpec *node, Fields *fields)
{
    static const char *const keys[] = {"cores",       "sockets",    "memory",      "disk",        "storage",
                                       "diskOptions", "dataDisks",  "extraNics",   "devices",     "tpm",
                                       "extensions",  "kernelArgs", "hugePages",   "cpuFlags",    "cpuLimit",
                                       "cpuWeight",   "balloon",    "machineType", "nicQueues",   "network",
                                       "tags",        "labels",     "taints",      "proxmoxPool", "ha"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        json_t *value = jget(node->json, keys[i]);
        if (json_is_array(value) || json_is_object(value) ? jcount(value, "") != 0 : value != NULL)
            push(a, *fields, (Field){.path = keys[i], .to = value});
    }
}

void check_keys_are_kept(Arena *a, const Inputs *inputs, Strings keys, Problems *problems)
{
    each(key, keys) {
        const json_t *from = jget(inputs->previous->json, *key), *to = jget(inputs->spec->json, *key);
        if (from != to && !json_equal(from, to) && !problems_at(problems, *key))
            problem_error(problems, *key,
                          str_format(a, "Set it back to %s, or recreate the cluster, which deletes all that is on it.",
                                     from ? jtext(a, from) : "nothing"),
                          "Slipway cannot change %s on a running cluster.", *key);
    }
}

/* Whether one is the other, or a key below it. */
static bool is_related(const char *left, const char *right)
{
    size_t shared = strlen(left) < strlen(right) ? strlen(left) : strlen(right);
    return strncmp(left, right, shared) == 0 && strchr(".[", left[shared]) && strchr(".[", right[shared]);
}

/* The field that a node's change has for the key. */
static const char *field_for(const char *key)
{
    static const Pair others[] = {{"os.packages", "packages"},
                                  {"extensions", SETTING_EXTENSIONS},
                                  {"os.kernelArgs", "kernelArgs"},
                                  {"startDelay", "startOrder"}};
    for (size_t i = 0; i < COUNT(others); i++)
        if (str_eq(key, others[i].key))
            return others[i].value;
    return str_starts(key, "firewall.") ? "firewall" : key;
}

static bool is_shown(Changes changes, const Difference *difference)
{
    each(change, changes) {
        if (difference->node && !str_eq(change->target, difference->node))
            continue;
        if (difference->node ? change->action == ACTION_CREATE || change->action == ACTION_REPLACE
                             : is_related(change->target, difference->path))
            return true;
        each(field, change->fields)
            if (is_related(field->path, field_for(str_or(difference->key, difference->path))) ||
                (str_eq(difference->key, "dataDisks") && is_related(field->path, "diskOptions")))
                return true;
    }
    return false;
}

void describe_other_settings(Planner *planner)
{
    Arena *a = planner->arena;
    const Spec *previous = planner->inputs->previous;
    if (!previous || previous == planner->spec)
        return;
    Change change = {ACTION_UPDATE, TARGET_CLUSTER, .summary = "Change these settings in its definition."};
    Differences differences = spec_differences(a, previous, planner->spec);
    each(difference, differences) {
        const Field *known = by_key(change.fields, difference->path);
        if ((!known || (known->from != difference->from && !json_equal(known->from, difference->from))) &&
            !is_shown(planner->plan->changes, difference))
            push(a, change.fields, (Field){difference->path, difference->from, difference->to, .effect = EFFECT_LIVE});
    }
    if (change.fields.count)
        push(a, planner->plan->changes, change);
}
