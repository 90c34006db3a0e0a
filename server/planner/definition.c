/* Reads a definition with the keys, defaults and checks that flavors and add-ons bring. */
#include "internal.h"

Grammar *cluster_grammar(Arena *a)
{
    Keys keys = {0};
    addons_add_keys(a, &keys);
    each(key, keys)
        key->only = strchr(key->path, '.') ? NULL : TRAIT_KUBERNETES;
    flavors_add_keys(a, &keys);
    machine_add_keys(a, &keys);
    return grammar_new(a, keys, flavors_dialects(a));
}

static void complete(Arena *a, Spec *spec, Problems *problems)
{
    const Flavor *flavor = flavor_find(spec->flavor);
    if (flavor && flavor->complete)
        flavor->complete(a, spec);
    if (spec->kubernetes)
        addons_prepare(a, spec, problems);
    if (flavor && flavor->volumes)
        mark_selected_disks(flavor, spec);
    if (flavor)
        flavor->check(a, spec, problems);
}

Spec *cluster_parse_tuned(Arena *a, const Grammar *grammar, const char *text, Tuning tuning, Problems *problems)
{
    Spec *spec = spec_parse_tuned(a, grammar, text, tuning, problems), *largest = NULL;
    Problems at_largest = {0}, ignored;
    if (spec && spec->autoscaled.count) {
        tuning.at_largest = true;
        spec->largest = largest = spec_parse_tuned(a, grammar, text, tuning, &at_largest);
        spec->smallest = largest->smallest = spec_parse(a, grammar, text, &ignored);
        complete(a, largest, &at_largest);
    }
    if (spec)
        complete(a, spec, problems);
    /* A node that could never be made is a mistake now, and not when it is needed. */
    each(problem, at_largest.list)
        if (problem->severity == SEVERITY_ERROR && !problems_at(problems, problem->path))
            problem_error(problems, problem->path, problem->hint, "With each pool at its autoscale.max: %s",
                          problem->message);
    return spec;
}

Spec *cluster_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems)
{
    return cluster_parse_tuned(a, grammar, text, (Tuning){0}, problems);
}

/* Only as far as a node has got, so that a release which failed on the canary is not forced on the cluster. */
static const char *patched_version(const char *best, const char *recorded, const char *patched)
{
    bool ours = str_eq(recorded, patched) || is_later_patch(patched, recorded);
    return ours && version_compare(recorded, best) > 0 ? recorded : best;
}

/* The two are in Kubernetes together, so every other successor has a letter after its number. */
static void tune_to_successor(Arena *a, const Ledger *ledger, const NodeRecord *record, Tuning *tuning)
{
    push(a, tuning->nodes, record->successor);
    if (str_eq(record->hostname, default_hostname(a, ledger->cluster, record->successor)))
        pairs_set(a, &tuning->hostnames, record->successor, str_format(a, "%sb", record->hostname));
}

Tuning cluster_tuning(Arena *a, const Ledger *ledger, Steering steering)
{
    Tuning tuning = {0};
    Versions patched = ledger->state.patched;
    each(record, ledger->nodes) {
        Versions own = record_versions(record);
        tuning.os_version = patched_version(tuning.os_version, own.os, patched.os);
        tuning.kubernetes_version =
            patched_version(tuning.kubernetes_version, str_or(own.control_plane, own.kubelet), patched.kubelet);
        if (!record->leaving && !str_eq(record->name, steering.removed))
            push(a, tuning.nodes, record->name);
        if (record->keeps_hostname && ledger_find(ledger, record->name) == record)
            pairs_set(a, &tuning.hostnames, record->name, record->hostname);
        if (record->successor && !ledger_find(ledger, record->successor))
            tune_to_successor(a, ledger, record, &tuning);
    }
    each(name, steering.added)
        push(a, tuning.nodes, *name);
    tuning.os_version = str_or(steering.os_version, tuning.os_version);
    tuning.kubernetes_version = str_or(steering.kubernetes_version, tuning.kubernetes_version);
    return tuning;
}

Strings cluster_secret_names(Arena *a, const Spec *spec)
{
    Strings names = {0};
    Addons addons = addons_wanted(a, NULL, spec);
    each(addon, addons)
        each(name, addon->secrets)
            strings_add_once(a, &names, *name);
    SecretUses uses = node_secret_uses(a, spec->largest, NULL);
    each(use, uses)
        strings_add_once(a, &names, use->name);
    if (spec->snapshots.secret_key)
        strings_add_once(a, &names, spec->snapshots.secret_key);
    return names;
}
