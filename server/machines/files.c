/* Steps for the files on the site's storage: images, which are a shared cache, and seeds, which hold secrets. */
#include "internal.h"

static bool file_exists(Scope *scope, const char *host, const char *volume, bool *exists)
{
    json_t *files =
        proxmox_get(scope->arena, scope->env->proxmox, &scope->error, "/nodes/%s/storage/%s/content?content=%s", host,
                    scope->env->site->file_storage, str_has(volume, ":iso/") ? "iso" : "import");
    *exists = jfind(files, "volid", volume);
    return files;
}

StepResult fetch_image(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    const char *host = scope.args->host, *file = scope.args->download.file, *url = scope.args->download.url;
    const char *storage = scope.env->site->file_storage;
    bool exists;
    if (!file_exists(&scope, host, str_format(a, "%s:import/%s", storage, file), &exists))
        return scope_error(&scope);
    if (exists)
        return STEP_DONE;
    json_t *parameters = jpack(a, "{ss ss ss}", "content", "import", "filename", file, "url", url);
    const char *checksum = scope.args->download.checksum;
    if (checksum)
        jmerge(parameters, jpack(a, "{ss ss}", "checksum", checksum, "checksum-algorithm",
                                 strlen(checksum) == 64 ? "sha256" : "sha512"));
    StepResult result =
        scope_request(&scope, (Request){"POST", str_format(a, "/nodes/%s/storage/%s/download-url", host, storage),
                                        parameters, host, "download", file, str_format(a, "download %s", url)});
    if (str_has(scope.task_failure, "checksum"))
        step_hint(
            step,
            "%s does not serve the image that has this checksum. A `latest` or `current` address changes its content.",
            url);
    else if (scope.task_failure)
        step_hint(step, "Check that the host %s itself can reach %s, then retry the job.", host, url);
    return result;
}

static const char *seed_name(const Scope *scope)
{
    return str_format(scope->arena, "slipway-seed-%s.iso", scope->record->uuid);
}

static const char *seed_volume(const Scope *scope)
{
    return str_format(scope->arena, "%s:iso/%s", scope->env->site->file_storage, seed_name(scope));
}

const char *seed_drive_setting(const Scope *scope)
{
    return str_format(scope->arena, "%s,media=cdrom", seed_volume(scope));
}

bool machine_seed_is_due(const Scope *scope)
{
    return !step_recall(scope->step, "uploaded") && !(scope->task_succeeded && step_recall(scope->step, "uploading"));
}

/* STEP_DONE once the upload's task has ended well. An upload overwrites, so repeating one is harmless. */
static StepResult upload_seed(Scope *scope, const char *host, NamedFiles files)
{
    Arena *a = scope->arena;
    if (!machine_seed_is_due(scope))
        return scope_outcome(scope, step_remember(scope->step, "uploaded", json_true(), &scope->error));
    if (scope_task_failed(scope))
        return scope->result;
    NamedFile iso = {.name = seed_name(scope)};
    if (!archive_iso(a, "cidata", files, &iso.content, &scope->error) ||
        !step_remember(scope->step, "uploading", json_true(), &scope->error))
        return scope_error(scope);
    return scope_follow(
        scope, proxmox_upload(a, scope->env->proxmox, host, scope->env->site->file_storage, iso, &scope->error),
        files.count ? "store the seed" : "overwrite the seed with an empty one");
}

static StepResult set_drive(Scope *scope, const char *setting, const char *doing)
{
    return scope_vm_request(scope, "POST", "/config", jpack(scope->arena, "{ss}", seed_drive(&scope->vm), setting),
                            "qmconfig", doing);
}

StepResult delete_seed_file(Scope *scope)
{
    Arena *a = scope->arena;
    const char *host = scope->record->seed_host, *storage = scope->env->site->file_storage;
    bool exists;
    if (!file_exists(scope, host, seed_volume(scope), &exists))
        return scope_error(scope);
    if (!exists)
        return STEP_DONE;
    SiteFacts facts = {0};
    if (!proxmox_permissions(a, scope->env->proxmox, &facts.permissions, &scope->error))
        return scope_error(scope);
    if (!site_allows(&facts, str_format(a, "/storage/%s", storage), "Datastore.Allocate"))
        return upload_seed(scope, host, (NamedFiles){0});
    return scope_request(scope, (Request){.method = "DELETE",
                                          .doing = "delete the seed",
                                          .path = str_format(a, "/nodes/%s/storage/%s/content/%s", host, storage,
                                                             str_url_encode(a, seed_volume(scope)))});
}

StepResult machine_store_seed(Scope *scope, const char *host, NamedFiles files)
{
    if (scope->record->seed_host && !str_eq(scope->record->seed_host, host))
        return step_fail(scope->step, "The VM moved to %s after its seed was stored on %s.", host,
                         scope->record->seed_host);
    /* Recorded before the upload, so that no seed can exist that the ledger does not know of. */
    if (!scope->record->seed_host && !scope_set(scope, record.seed_host, host))
        return scope_error(scope);
    return upload_seed(scope, host, files);
}

StepResult machine_attach_seed(Scope *scope, NamedFiles files)
{
    StepResult uploaded = machine_store_seed(scope, scope->vm.host, files);
    if (uploaded != STEP_DONE || str_starts(pairs_get(scope->vm.current, seed_drive(&scope->vm)), seed_volume(scope)))
        return uploaded;
    return set_drive(scope, seed_drive_setting(scope), "attach the seed");
}

StepResult remove_seed(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_SIGHT))
        return scope.result;
    if (machine_has_seed(&scope.vm))
        return set_drive(&scope, EMPTY_DRIVE, "eject the seed");
    if (!scope.record->seed_host)
        return STEP_DONE;
    StepResult deleted = delete_seed_file(&scope);
    return deleted == STEP_DONE ? scope_outcome(&scope, scope_set(&scope, record.seed_host, NULL)) : deleted;
}
