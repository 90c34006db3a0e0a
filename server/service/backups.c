/* Backups of the appliance, by hand and on a schedule. They lie in backups/ in the data folder. */
#include "internal.h"

#include <sys/stat.h>
#include <unistd.h>

static const char name_pattern[] = "^slipway-[0-9TZ.-]+-(manual|scheduled)\\.backup$";

static const char *path_of(Arena *a, const App *app, const char *name)
{
    return str_format(a, "%s/backups/%s", app->options.store.folder, name);
}

/* Newest first. */
static json_t *backups_in(Arena *a, const App *app)
{
    json_t *backups = jpack(a, "[]");
    Strings names = directory_list(a, path_of(a, app, ""));
    struct stat status;
    each(name, names)
        if (str_matches(*name, name_pattern) && stat(path_of(a, app, *name), &status) == 0)
            json_array_insert(backups, 0,
                              jpack(a, "{ss ss sI ss}", "name", *name, "created",
                                    time_format(a, status.st_mtime * SECOND), "size", (json_int_t)status.st_size,
                                    "reason", str_has(*name, "manual") ? "manual" : "scheduled"));
    return backups;
}

/* A backup's name to why its copy in S3 is missing; empty once it is there; the server's process ID during the upload.
 */
static const char copies_setting[] = "backup.copies";

static const char upload_mark[] = "process ";

static void describe_copy(const App *app, json_t *backup, const char *note)
{
    bool unfinished = str_starts(note, upload_mark);
    if (unfinished && str_eq(note + strlen(upload_mark), app->process_id)) {
        jset_str(backup, "copy", "copying");
    } else if (note) {
        jset_str(backup, "copy", *note ? "failed" : "copied");
        jset_str(backup, "copyError", unfinished ? "The server stopped during the upload." : str_or(note, NULL));
    }
}

json_t *list_backups(Call *call)
{
    json_t *backups = backups_in(call->arena, call->app),
           *copies = setting_or_empty(call->arena, call->app->store, copies_setting, &call->error);
    each_json(backup, backups)
        describe_copy(call->app, backup, json_string_value(json_object_get(copies, jstr(backup, "name"))));
    return copies ? backups : NULL;
}

static bool note_copy(Call *call, const char *name, const char *failure)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    json_t *before = setting_or_empty(a, call->app->store, copies_setting, &call->error),
           *copies = jpack(a, "{ss}", name, failure);
    each_json(backup, backups_in(a, call->app))
        json_object_update_missing(
            copies, jpack(a, "{sO*}", jstr(backup, "name"), json_object_get(before, jstr(backup, "name"))));
    return before && setting_put(call->app->store, copies_setting, copies, &call->error) &&
           transaction_commit(&transaction, &call->error);
}

static bool open_bucket(Call *call, const json_t *settings, Bucket *bucket)
{
    const json_t *s3 = jget(settings, "s3");
    *bucket =
        (Bucket){jstr(s3, "endpoint"),
                 jstr(s3, "bucket"),
                 str_or(jstr(s3, "region"), "us-east-1"),
                 jstr(s3, "accessKey"),
                 s3 ? stored_secret_get(call->arena, call->app->store, jstr(s3, "secretKey"), &call->error) : NULL,
                 &call->app->tools.stop,
                 .from_definition = false};
    return bucket->secret_key;
}

static bool copy_backup(Call *call, const json_t *settings, const char *name)
{
    Bucket bucket;
    /* First, so that a copy that a restart cuts off does not pass for done. */
    if (!note_copy(call, name, str_format(call->arena, "%s%s", upload_mark, call->app->process_id)))
        return false;
    if (open_bucket(call, settings, &bucket) &&
        s3_put_file(call->arena, &bucket, name, path_of(call->arena, call->app, name), &call->error))
        return note_copy(call, name, "");
    const char *failure = str_copy(call->arena, call->error.message);
    note_copy(call, name, failure);
    return fail(&call->error, ERROR_FAILED, "The backup was made, but not copied: %s", failure);
}

static json_t *make_backup(Call *call, const json_t *settings, const char *passphrase, const char *reason)
{
    Arena *a = call->arena;
    int64_t now = time_now();
    const char *name = str_format(a, "slipway-%.17s.%03dZ-%s.backup", str_replace(a, time_format(a, now), ":", ""),
                                  (int)(now % SECOND), reason),
               *path = path_of(a, call->app, name);
    /* The entry comes first, so that the backup holds its own. */
    if (!directory_make(path_of(a, call->app, ""), &call->error) || !call_audit(call, name, NULL) ||
        !backup_write(call->app->store, path, secret_new(a, passphrase), &call->error))
        return NULL;
    return !jget(settings, "s3") || copy_backup(call, settings, name) ? jfind(list_backups(call), "name", name) : NULL;
}

json_t *create_backup(Call *call)
{
    const json_t *settings = setting_or_empty(call->arena, call->app->store, "backup", &call->error);
    const char *passphrase = str_or(jstr(call->body, "passphrase"), jstr(settings, "passphrase"));
    if (settings && !passphrase)
        error_set(&call->error, ERROR_INVALID,
                  "A backup needs a passphrase. Give one, or store one in the backup settings.");
    return call->error.kind ? NULL : make_backup(call, settings, passphrase, "manual");
}

static const char *named_path(Call *call)
{
    if (jfind(backups_in(call->arena, call->app), "name", call->name))
        return path_of(call->arena, call->app, call->name);
    error_set(&call->error, ERROR_NOT_FOUND, "There is no such backup.");
    return NULL;
}

json_t *download_backup(Call *call)
{
    const char *path = named_path(call);
    return path && file_open(call->arena, path, &call->download, &call->error) && call_audit(call, call->name, NULL)
               ? json_null()
               : NULL;
}

json_t *delete_backup(Call *call)
{
    const char *path = named_path(call);
    return path && call_audit(call, call->name, NULL) &&
                   (unlink(path) == 0 || fail(&call->error, ERROR_INTERNAL, "Cannot delete %s: %m.", path))
               ? json_null()
               : NULL;
}

json_t *put_backup_settings(Call *call)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    json_t *settings =
        with_stored_secrets(call, setting_or_empty(a, call->app->store, "backup", &call->error), "passphrase");
    int64_t every;
    Bucket bucket;
    if (jget(settings, "every") && (!duration_parse(jstr(settings, "every"), &every) || every < 10 * SECOND))
        call_refuse_field(call, "every", "every must be a duration such as 24h.");
    else if (jget(settings, "every") && !jget(settings, "passphrase"))
        call_refuse_field(call, "passphrase", "Scheduled backups need a passphrase.");
    else
        open_bucket(call, settings, &bucket);
    wake_schedules(call->app);
    return !call->error.kind && setting_put(call->app->store, "backup", settings, &call->error)
               ? call_commit(call, &transaction, "backup", without_secrets(a, settings, "passphrase"),
                             show_settings(call))
               : NULL;
}

static void thin_out(Call *call, const json_t *settings)
{
    int64_t left = jget(settings, "keep") ? jint(settings, "keep") : 7;
    Bucket bucket;
    each_json(backup, backups_in(call->arena, call->app)) {
        if (!str_eq(jstr(backup, "reason"), "scheduled") || left-- > 0)
            continue;
        if (open_bucket(call, settings, &bucket))
            s3_delete(call->arena, &bucket, jstr(backup, "name"), &call->error);
        unlink(path_of(call->arena, call->app, jstr(backup, "name")));
    }
}

int64_t last_scheduled_backup(Arena *a, const App *app)
{
    int64_t made = 0;
    time_parse(jstr(jfind(backups_in(a, app), "reason", "scheduled"), "created"), &made);
    return made;
}

bool make_scheduled_backup(Call *call, const json_t *settings)
{
    bool made = make_backup(call, settings, jstr(settings, "passphrase"), "scheduled");
    /* With an error of its own, so that the backup's is what people are told of. */
    Call thinning = {.app = call->app, .arena = call->arena};
    thin_out(&thinning, settings);
    error_clear(&thinning.error);
    return made;
}
