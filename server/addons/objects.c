/* Objects that Slipway applies itself, beside a chart or instead of one. */
#include "internal.h"

bool object_is_whole(const json_t *object)
{
    return str_matches(jstr(object, "apiVersion"), "^([a-z0-9][a-z0-9.-]*/)?v[a-z0-9]+$") &&
           str_matches(jstr(object, "kind"), "^[A-Za-z0-9]+$") && str_matches(jstr(object, "metadata.name"), "[^.]");
}

static bool download(Scope *scope, const Addon *addon, const json_t *source, json_t *objects)
{
    Arena *a = scope->arena;
    const char *url = jstr(source, "url"), *expected = jstr(source, "sha256");
    HttpResponse response;
    HttpRequest request = {.url = url,
                           .follow_redirects = true,
                           .timeout = MINUTE,
                           .cancellable = true,
                           .max_size = 16 * MIB,
                           .defined_url = addon->rank == RANK_OWN ? url : NULL};
    if (!http_send(a, http_pool_new(a, 1, &scope->env->tools->stop), &request, &response, &scope->error))
        return fail(&scope->error, scope->error.kind, "%s cannot be fetched: %s", url, scope->error.message);
    if (response.status != 200)
        return fail(&scope->error, response.status >= 500 ? ERROR_TRANSIENT : ERROR_FAILED, "%s gave status %ld.", url,
                    response.status);
    const char *actual = sha256_hex(a, response.body.data, response.body.size);
    if (expected && !str_eq(expected, actual))
        return fail(&scope->error, ERROR_FAILED,
                    "%s has the checksum %s, not the definition's. Nothing of it was applied.", url, actual);
    /* Parsed, it takes about nine times its size. */
    if (request.defined_url && response.body.size > MIB / 4 &&
        !memory_reserve(a, 10 * (int64_t)response.body.size, &scope->env->tools->stop, &scope->error))
        return false;
    json_t *documents = yaml_load_all(a, response.body.data, &scope->error);
    if (!documents)
        return fail(&scope->error, ERROR_FAILED, "%s is not valid YAML: %s.", url, scope->error.message);
    each_json(document, documents) {
        each_json(object,
                  str_eq(jstr(document, "kind"), "List") ? jget(document, "items") : jpack(a, "[O]", document)) {
            if (!json_is_null(object) && !object_is_whole(object))
                return fail(&scope->error, ERROR_FAILED, "Document %zu of %s is not a Kubernetes object.",
                            document_index + 1, url);
            if (!json_is_null(object))
                json_array_append(objects, object);
        }
    }
    return true;
}

/* In a catalog entry, and in the step's journal. */
static const char *part_key(ObjectsPart part)
{
    return part == OBJECTS_BEFORE_CHART ? "before" : "manifests";
}

static json_t *recorded_objects(const Scope *scope, const char *name, ObjectsPart part)
{
    const AppliedObjects *objects = by_key(scope->ledger->state.addons.objects, name);
    return !objects ? NULL : part == OBJECTS_BEFORE_CHART ? objects->before : objects->manifests;
}

static bool record_objects(Scope *scope, const char *name, ObjectsPart part, json_t *identities)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    const AppliedObjects *known = by_key(edit.state.addons.objects, name);
    AppliedObjects objects = known ? *known : (AppliedObjects){.name = name};
    *(part == OBJECTS_BEFORE_CHART ? &objects.before : &objects.manifests) =
        json_array_size(identities) ? identities : NULL;
    put_keyed(scope->arena, edit.state.addons.objects, objects);
    return ledger_commit(&edit);
}

/* Secrets are filled into what the definition holds, and never into a file from elsewhere. */
static json_t *gather(Scope *scope, const Addon *addon, ObjectsPart part, Strings *revealed)
{
    json_t *objects = jpack(scope->arena, "[]");
    each_json(item, jget(addon->entry, part_key(part)))
        if (jget(item, "kind") ? json_array_append(objects, fill_credentials(scope, addon, item, revealed)) != 0
                               : !download(scope, addon, item, objects))
            return NULL;
    return objects;
}

static json_t *identity_of(Arena *a, const json_t *object)
{
    return jpack(a, "{sO sO s{sO sO*}}", "apiVersion", jget(object, "apiVersion"), "kind", jget(object, "kind"),
                 "metadata", "name", jget(object, "metadata.name"), "namespace", jget(object, "metadata.namespace"));
}

static const char *describe(Arena *a, const json_t *object)
{
    return str_format(a, "the %s %s", jstr(object, "kind"), jstr(object, "metadata.name"));
}

/* Whatever its API version, and whether or not it spells out the default namespace. */
static bool is_among(json_t *objects, const json_t *object)
{
    each_json(other, objects)
        if (str_eq(jstr(other, "kind"), jstr(object, "kind")) &&
            str_eq(jstr(other, "metadata.name"), jstr(object, "metadata.name")) &&
            str_eq(str_or(jstr(other, "metadata.namespace"), "default"),
                   str_or(jstr(object, "metadata.namespace"), "default")))
            return true;
    return false;
}

/* STEP_DONE once it is gone. Kinds whose deletion takes data with it are left. */
static StepResult delete_object(Scope *scope, Kube *kube, const json_t *object)
{
    Arena *a = scope->arena;
    if (str_matches(jstr(object, "kind"),
                    "^(Namespace|CustomResourceDefinition|PersistentVolume|PersistentVolumeClaim)$"))
        return STEP_DONE;
    const char *path = kube_object_path(a, kube, object, &scope->error);
    const json_t *present = path ? kube_get(a, kube, &scope->error, "%s", path) : NULL;
    if (!present)
        return scope_outcome(scope, scope->error.kind == ERROR_NOT_FOUND);
    /* With this finalizer, Argo CD would delete all that the Application deployed. */
    if (str_has(jdump(a, jget(present, "metadata.finalizers")), "resources-finalizer.argocd.argoproj.io") &&
        !kube_merge(a, kube, path, jpack(a, "{s{sn}}", "metadata", "finalizers"), &scope->error))
        return scope_error(scope);
    step_hint(scope->step, "Look at its finalizers.");
    return kube_delete(a, kube, path, &scope->error) ? step_wait(scope->step, "%s to be deleted", describe(a, object))
                                                     : scope_error(scope);
}

static StepResult prune(Scope *scope, Kube *kube, const char *name, ObjectsPart part, json_t *known, json_t *kept)
{
    StepResult result = STEP_DONE;
    for (size_t i = json_array_size(known); i-- > 0 && result != STEP_FAILED;) {
        StepResult own =
            is_among(kept, json_array_get(known, i)) ? STEP_DONE : delete_object(scope, kube, json_array_get(known, i));
        result = own == STEP_DONE ? result : own;
    }
    return result != STEP_DONE ? result : scope_outcome(scope, record_objects(scope, name, part, kept));
}

StepResult delete_objects(Scope *scope, Kube *kube, const char *name, ObjectsPart part)
{
    return prune(scope, kube, name, part, recorded_objects(scope, name, part), NULL);
}

static bool apply_object(Scope *scope, Kube *kube, const json_t *object)
{
    Arena *a = scope->arena;
    if (kube_apply(a, kube, object, &scope->error))
        return true;
    /* A class cannot be edited, and its volumes do not depend on it. */
    const char *path = str_eq(jstr(object, "kind"), "StorageClass") &&
                               str_matches(scope->error.message, "Forbidden: updates|field is immutable")
                           ? kube_object_path(a, kube, object, &scope->error)
                           : NULL;
    return path && kube_delete(a, kube, path, &scope->error) && kube_apply(a, kube, object, &scope->error);
}

StepResult sync_objects(Scope *scope, Kube *kube, const Addon *addon, ObjectsPart part)
{
    Arena *a = scope->arena;
    if (step_recall(scope->step, part_key(part)))
        return STEP_DONE;

    Strings revealed = {0};
    json_t *objects = gather(scope, addon, part, &revealed), *wanted = jpack(a, "[]"), *known = jpack(a, "[]");
    json_array_extend(known, recorded_objects(scope, addon->name, part));
    each_json(object, objects) {
        json_array_append(wanted, identity_of(a, object));
        if (!is_among(known, object))
            json_array_append(known, identity_of(a, object));
    }
    if (!objects || !json_array_size(known))
        return scope_outcome(scope, objects);
    /* On record before they exist, so that none is left behind. */
    if (!record_objects(scope, addon->name, part, known))
        return scope_error(scope);
    /* One that waits for its kind or its namespace does not hold up the later object that brings it. */
    const char *missing = NULL;
    each_json(object, objects) {
        if (apply_object(scope, kube, object))
            continue;
        redact_secrets(scope->arena, &scope->error, revealed);
        error_set(&scope->error, scope->error.kind, "%s was not applied. %s", describe(a, object),
                  scope->error.message);
        if (scope->error.kind != ERROR_NOT_FOUND)
            return scope_error(scope);
        missing = str_or(missing, str_copy(a, scope->error.message));
    }
    step_hint(scope->step,
              "Its kind and its namespace must exist. If another chart brings them, name that in `after`.");
    StepResult result = missing ? step_wait(scope->step, "a kind or a namespace: %s", missing)
                                : prune(scope, kube, addon->name, part, known, wanted);
    return result != STEP_DONE
               ? result
               : scope_outcome(scope, step_remember(scope->step, part_key(part), json_true(), &scope->error));
}
