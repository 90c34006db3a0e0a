/* Plans add-ons. The ledger's `releases` names each that a job may have installed, and `addons` each that is healthy.
 */
#include "internal.h"

static void describe_change(Planner *planner, const Addon *addon, Addons *changed)
{
    Arena *a = planner->arena;
    const json_t *state = is_bootstrapped(planner->inputs) ? planner->inputs->ledger->state : NULL;
    const char *name = addon->release.name, *target = str_format(a, "addons.%s", name), *key;
    const char *status = jstr(planner->world->releases, name);
    const json_t *last = jget(state, target);
    if (state && !json_object_get(jget(state, "releases"), name) && status && !str_eq(status, "missing"))
        problem_error(planner->problems, target, "Remove the key, or uninstall that release first.",
                      "The cluster already has a helm release %s/%s, whose values this would replace.",
                      addon->release.namespace, name);

    json_t *summary = addon_summary(a, addon), *value;
    Change change = {last ? ACTION_UPDATE : ACTION_CREATE,
                     target,
                     str_format(a, "%s %s with helm.", last ? "Update" : "Install", name),
                     {0},
                     NULL};
    json_object_foreach(summary, key, value)
        if (last ? !json_equal(value, json_object_get(last, key)) : str_eq(key, "version"))
            push(a, change.fields, (Field){.path = key, .from = jget(last, key), .to = value});
    if (last && status && !str_eq(status, "deployed"))
        fields_add_text(a, &change.fields, "release", status, "deployed", EFFECT_NONE, NULL);
    if (last && !str_eq(jstr(last, "version"), addon->release.version))
        change.action = ACTION_UPGRADE;
    if (change.fields.count) {
        push(a, planner->plan->changes, change);
        push(a, *changed, *addon);
    }
}

AddonChanges describe_addons(Planner *planner)
{
    Arena *a = planner->arena;
    AddonChanges changes = {0};
    json_t *wanted = jpack(a, "{}");
    Addons addons = addons_wanted(a, planner->inputs->site, planner->spec);
    each(addon, addons) {
        describe_change(planner, addon, &changes.changed);
        jset_str(wanted, addon->release.name, addon->release.namespace);
    }
    json_t *known = is_bootstrapped(planner->inputs) ? jget(planner->inputs->ledger->state, "releases") : NULL;
    Strings names = jkeys(a, known);
    each(name, names) {
        if (json_object_get(wanted, *name))
            continue;
        push(a, changes.removed, *name);
        push(a, planner->plan->changes,
             (Change){ACTION_DELETE,
                      str_format(a, "addons.%s", *name),
                      str_format(a, "Uninstall %s with helm.", *name),
                      {0},
                      NULL});
    }
    json_object_update_missing(wanted, known);
    jset(planner->plan->ledger->state, "releases", wanted);
    return changes;
}

static StepId addon_step(Run *run, const char *kind, const char *verb, const char *name)
{
    Arena *a = run->planner->arena;
    return run_step(run, kind, str_format(a, "%s %s", verb, name), jpack(a, "{ss}", "name", name),
                    run->planner->spec->ready_timeout);
}

StepId install_network(Planner *planner, const AddonChanges *changes, StepId api)
{
    Run run = run_for(planner, NULL, api);
    each(addon, changes->changed)
        if (addon->is_network)
            return addon_step(&run, "addon.install", "Install", addon->release.name);
    return 0;
}

void finish_addons(Planner *planner, const AddonChanges *changes, StepIds after)
{
    each(addon, changes->changed) {
        Run run = run_for(planner, NULL, 0);
        run_await_all(&run, after);
        /* A chart's hooks run as pods, so all but the network wait for Ready nodes. */
        if (!addon->is_network)
            addon_step(&run, "addon.install", "Install", addon->release.name);
        addon_step(&run, "addon.await", "Wait for", addon->release.name);
    }
    each(name, changes->removed) {
        Run run = run_for(planner, NULL, 0);
        run_await_all(&run, after);
        addon_step(&run, "addon.remove", "Uninstall", *name);
    }
}
