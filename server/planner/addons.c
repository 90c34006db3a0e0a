/* Plans add-ons. */
#include "internal.h"

static const AddonLedger *recorded(const Planner *planner)
{
    static const AddonLedger nothing;
    return is_bootstrapped(planner->inputs) ? &planner->inputs->ledger->state.addons : &nothing;
}

static InstalledAddon summary_of(const Planner *planner, const Addon *addon)
{
    return addon_summary(planner->arena, addon, planner->inputs->secrets);
}

static void check_vendor(Planner *planner, const Addon *addon)
{
    const Mapping *mapping = site_mapping(&planner->world->site, &(Device){DEVICE_PCI, .mapping = addon->gpu.mapping});
    if (!mapping)
        return;
    each(devices, mapping->hosts)
        if (!str_starts(str_lower(planner->arena, devices->id), addon->gpu.vendor))
            problem_error(planner->problems, addon->path, "Use its vendor's add-on, or name another `mapping`.",
                          "On %s, %s is the device %s, and %s is for those of the vendor %s.", devices->host,
                          mapping->name, devices->id, addon->name, addon->gpu.vendor);
}

static void check_addon(Planner *planner, const Addon *addon)
{
    Arena *a = planner->arena;
    check_vendor(planner, addon);
    const AddonRelease *known = by_key(recorded(planner)->releases, addon->name);
    const InstalledAddon *last = by_key(recorded(planner)->installed, addon->name);
    const char *status = pairs_get(planner->world->addons.releases, addon->name), *disk = last ? last->disk : NULL;
    if (is_bootstrapped(planner->inputs) && !known && status && !str_eq(status, "missing") && !addon->taken_over)
        problem_error(
            planner->problems, addon->path,
            "To take it over, add `takenOver: true`, its `version`, and the `values` that `helm get values` prints.",
            "The cluster already has a helm release %s/%s, whose values this would replace.", addon->release.namespace,
            addon->name);
    if (known && !str_eq(known->namespace, addon->release.namespace))
        problem_error(planner->problems, addon->path,
                      "Remove it and apply that first, or give the new one another name.",
                      "%s cannot move to another namespace, or between charts and manifests.", addon->name);
    if (disk && !str_eq(disk, addon->disk))
        problem_error(planner->problems, addon->path, str_format(a, "Write `disk: %s`.", disk),
                      "%s keeps its data on the disk %s, and cannot move it to %s.", addon->name, disk, addon->disk);
    if (addon->is_default && !(last && last->is_default) && !addon->taken_over && is_bootstrapped(planner->inputs) &&
        planner->world->addons.foreign_default.count)
        problem_error(planner->problems, addon->path, "Write `default: false`, or take the mark off that class.",
                      "The StorageClass %s is the cluster's default already.",
                      planner->world->addons.foreign_default.items[0]);
    if (addon->unpinned &&
        !str_eq(addon->release.version, addon_pin(addon->name, version_minor(planner->spec->kubernetes_version))) &&
        !addon_supports(addon->name, addon->release.version, version_minor(planner->spec->kubernetes_version)))
        problem_warning(planner->problems, addon->path,
                        "It stays, because Slipway does not downgrade it. Upgrade Kubernetes.",
                        "%s %s is installed, which does not support Kubernetes %s.", addon->name,
                        addon->release.version, planner->spec->kubernetes_version);
    each(name, addon->secrets)
        if (!by_key(planner->inputs->secrets, *name) && str_matches(*name, rule_name.pattern))
            problem_error(planner->problems, addon->path,
                          str_format(a, "Store it with `slipway secret set %s`, or under Settings.", *name),
                          "There is no stored secret named %s.", *name);
}

/* False when it must not be touched. */
static bool describe_edit(Planner *planner, const Addon *addon, const InstalledAddon *last, Fields *fields)
{
    Arena *a = planner->arena;
    const ReleaseEdit *edit = by_key(planner->world->addons.edits, addon->name);
    if (!edit)
        return true;
    if (!last && version_compare(edit->version, addon->release.version) != 0) {
        problem_error(planner->problems, addon->path,
                      str_format(a, "Write `version: %s`, and upgrade it afterwards.", edit->version),
                      "A release is taken over at the version that it has.");
        return false;
    }
    if (!last) {
        drop_keyed(a, *fields, "values");
        if (!edit->values)
            return true;
        fields_add_text(a, fields, FIELD_HELM_VALUES, "as it runs", "as defined", EFFECT_NONE, NULL);
        problem_warning(planner->problems, addon->path,
                        "To keep them, put what `helm get values` prints under `values`.",
                        "%s runs with other values than the definition has, and would lose those.", addon->name);
        return true;
    }
    if (version_compare(edit->version, addon->release.version) > 0 && !str_eq(edit->version, last->version)) {
        problem_add(planner->problems, fields->count ? SEVERITY_ERROR : SEVERITY_WARNING, addon->path,
                    str_format(a, "Write `version: %s`, or roll it back with helm.", edit->version),
                    "Someone has upgraded %s to %s with helm. Slipway does not take it back to %s.", addon->name,
                    edit->version, addon->release.version);
        return false;
    }
    const char *why = str_format(a, "Someone changed it with helm, in revision %d.", edit->revision);
    if (edit->values)
        fields_add_text(a, fields, FIELD_HELM_VALUES, "changed by hand", "as defined", EFFECT_NONE, why);
    if (version_compare(edit->version, last->version) < 0)
        fields_add_text(a, fields, "helm.version", edit->version, addon->release.version, EFFECT_NONE, why);
    return true;
}

static void describe_adoption(Planner *planner, const Addon *addon)
{
    Arena *a = planner->arena;
    Change change = {ACTION_ADOPT, addon->path, .summary = str_format(a, "Take over %s as it runs.", addon->name)};
    fields_add_text(a, &change.fields, "version", NULL, addon->release.version, EFFECT_NONE, NULL);
    if (addon->usual_values)
        fields_add_text(a, &change.fields, FIELD_USUAL_VALUES, "Slipway's", "its own", EFFECT_NONE,
                        "It keeps its own values (+), in the place of those that Slipway would set (-).");
    push(a, planner->plan->changes, change);
}

static void describe_wanted(Planner *planner, const Addon *addon, AddonChanges *changes)
{
    Arena *a = planner->arena;
    const InstalledAddon *last = by_key(recorded(planner)->installed, addon->name);
    Change change = {.action = last ? ACTION_UPDATE : ACTION_CREATE, .target = addon->path};
    if (last && addon->handed_over) {
        if (is_handed_over(last))
            return;
        change.summary =
            str_format(a, "Hand %s over to Argo CD. It keeps running, and Slipway no longer changes it.", addon->name);
        fields_add_text(a, &change.fields, "managedBy", "slipway", "argocd", EFFECT_NONE, NULL);
        push(a, changes->handed_over, addon->name);
        push(a, planner->plan->changes, change);
        return;
    }
    check_addon(planner, addon);
    InstalledAddon wanted = summary_of(planner, addon);
    change.fields = addon_differences(a, addon, last, &wanted);
    const char *status = pairs_get(planner->world->addons.releases, addon->name);
    if (last && status && !str_eq(status, "deployed"))
        fields_add_text(a, &change.fields, "release", status, "deployed", EFFECT_NONE, NULL);
    if (!describe_edit(planner, addon, last, &change.fields))
        return;
    bool runs = addon->taken_over && status && !str_eq(status, "missing");
    if (last && !change.fields.count) {
        if (planner->inputs->operation == OPERATION_ADOPT)
            describe_adoption(planner, addon);
        return;
    }
    if (!last && runs)
        change.action = ACTION_ADOPT;
    if (last && !str_eq(last->version, addon->release.version))
        change.action = ACTION_UPGRADE;
    change.summary = str_format(a, "%s %s%s%s.",
                                !addon->release.chart ? "Apply the objects of"
                                : last                ? "Update"
                                : runs                ? "Take over"
                                                      : "Install",
                                addon->name, addon->release.chart ? " with helm" : "",
                                addon->required_by ? str_format(a, ", because %s needs it", addon->required_by) : "");
    push(a, planner->plan->changes, change);
    push(a, changes->changed, *addon);
    changes->adds = changes->adds || (!last && addon->rank != RANK_OWN);
}

static void describe_unwanted(Planner *planner, const AddonRelease *known, AddonChanges *changes)
{
    Arena *a = planner->arena;
    const char *name = known->name;
    AddonTraits traits = addon_traits(name);
    const AddonItems *volumes = by_key(planner->world->addons.volumes, name);
    bool has_volumes = volumes && volumes->names.count;
    Change change = {ACTION_DELETE, known->path, str_format(a, "Uninstall %s with helm.", name),
                     .harmless = traits.in_catalog && !has_volumes};
    if (is_handed_over(by_key(recorded(planner)->installed, name))) {
        change.summary = str_format(a, "Forget %s. It stays installed, as Argo CD's.", name);
        change.harmless = true;
        push(a, changes->forgotten, name);
        push(a, planner->plan->changes, change);
        if (traits.has_needs)
            problem_warning(planner->problems, "addons", "Keep it listed with `managedBy: argocd` while it runs.",
                            "The nodes lose what %s needs of them.", name);
        return;
    }
    if (traits.is_storage && !volumes)
        problem_error(planner->problems, "addons", "Bring the cluster back first.",
                      "%s cannot be removed while its volumes cannot be seen.", name);
    if (has_volumes)
        push(a, change.fields,
             (Field){"volumes", jarray_of(a, volumes->names), NULL, EFFECT_NONE,
                     .why = "Their data is deleted or left unreachable."});
    if (!known->namespace)
        change.summary = str_format(a, "Delete the objects of %s, except namespaces, volumes and CRDs.", name);
    else if (!traits.in_catalog)
        change.summary =
            str_format(a, "Uninstall %s with helm, which deletes all that its chart made, volumes included.", name);
    push(a, changes->removed, name);
    push(a, planner->plan->changes, change);
}

AddonChanges describe_addons(Planner *planner)
{
    Arena *a = planner->arena;
    const Inputs *inputs = planner->inputs;
    Addons addons = is_bootstrapped(inputs) ? addons_wanted_on(a, inputs->site, planner->spec, inputs->ledger)
                                            : addons_wanted(a, inputs->site, planner->spec);
    AddonChanges changes = {.installs = arena_alloc(a, (addons.count + 1) * sizeof(StepId))};
    AddonLedger next = {0};
    each(addon, addons) {
        describe_wanted(planner, addon, &changes);
        put_keyed(a, next.releases, {addon->name, addon->path, addon->release.namespace});
    }
    each(known, recorded(planner)->releases) {
        if (by_key(next.releases, known->name))
            continue;
        describe_unwanted(planner, known, &changes);
        push(a, next.releases, *known);
    }
    planner->plan->ledger->state.addons.releases = next.releases;
    return changes;
}

static StepId addon_step(Run *run, StepKind kind, const char *verb, const StepArgs *args)
{
    return run_step(run, kind, str_format(run->planner->arena, "%s %s", verb, args->addon.name), args,
                    run->planner->spec->ready_timeout);
}

static StepId install(Run *run, const Addon *addon)
{
    InstalledAddon summary = summary_of(run->planner, addon);
    return addon_step(run, STEP_ADDON_INSTALL, "Install",
                      &(StepArgs){.addon = {addon->name, addon->release.version,
                                            .digest = addon_summary_digest(run->planner->arena, &summary)}});
}

static StepId await(Run *run, const Addon *addon)
{
    return addon_step(run, STEP_ADDON_AWAIT, addon->release.chart ? "Wait for" : "Apply",
                      &(StepArgs){.addon = {addon->name, .summary = summary_of(run->planner, addon)}});
}

StepId upgrade_addon(Planner *planner, const Stage *stage, StepId after)
{
    Addon addon = addon_at(planner->arena, planner->inputs->site, planner->spec, stage->name, stage->to);
    Run run = run_for(planner, NULL, after);
    if (addon.release.chart)
        install(&run, &addon);
    return await(&run, &addon);
}

StepId install_foundations(Planner *planner, const AddonChanges *changes, StepId api)
{
    StepId network = 0;
    each(addon, changes->changed) {
        Run run = run_for(planner, NULL, api);
        /* A new version may need the Kubernetes, or the versions between, that an upgrade's stages bring. */
        const InstalledAddon *installed = by_key(recorded(planner)->installed, addon->name);
        bool early = addon->rank <= RANK_CLOUD && (!installed || str_eq(installed->version, addon->release.version));
        StepId step = early ? install(&run, addon) : 0;
        changes->installs[addon - changes->changed.items] = step;
        network = addon->rank == RANK_NETWORK ? step : network;
    }
    return network;
}

StepId remove_addons(Planner *planner, const AddonChanges *changes, StepId after)
{
    Run run = run_for(planner, NULL, after);
    for (size_t i = changes->removed.count; i-- > 0;) {
        const char *name = changes->removed.items[i];
        const AddonItems *volumes = by_key(planner->world->addons.volumes, name);
        addon_step(&run, STEP_ADDON_REMOVE, "Remove",
                   &(StepArgs){.addon.name = name, .volumes = volumes ? volumes->names : (Strings){0}});
    }
    return run.last;
}

StepIds finish_addons(Planner *planner, const AddonChanges *changes, StepIds after)
{
    Arena *a = planner->arena;
    StepIds ends = {0};
    each(addon, changes->changed) {
        /* A chart's hooks run as pods, so all but the foundations wait for nodes that take them. */
        Run run = run_for(planner, NULL, changes->installs[addon - changes->changed.items]);
        run_await_all(&run, after);
        for (const Addon *other = changes->changed.items; other < addon; other++)
            if ((other->rank < addon->rank && other->rank != RANK_NETWORK &&
                 (other->rank == RANK_CLOUD || addon->rank >= RANK_OWN)) ||
                strings_have(addon->after, other->name))
                run_await(&run, ends.items[other - changes->changed.items]);
        if (!run.last && addon->release.chart)
            install(&run, addon);
        push(a, ends, await(&run, addon));
    }
    Run run = run_for(planner, NULL, 0);
    each(name, changes->handed_over)
        addon_step(&run, STEP_ADDON_HAND_OVER, "Hand over", &(StepArgs){.addon.name = *name});
    each(name, changes->forgotten)
        addon_step(&run, STEP_ADDON_FORGET, "Forget", &(StepArgs){.addon.name = *name});
    return ends;
}

StepId stop_addons(Planner *planner)
{
    Run run = run_for(planner, NULL, 0);
    each(release, planner->inputs->ledger->state.addons.releases)
        if (addon_traits(release->name).stops && !planner->world->kube_trouble)
            addon_step(&run, STEP_ADDON_STOP, "Stop", &(StepArgs){.addon.name = release->name});
    return run.last;
}
