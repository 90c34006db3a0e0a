/* What is wrong with the appliance itself. It runs beside the server, or without one. */
#include "internal.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/timex.h>
#include <sys/utsname.h>

static void note(Arena *a, json_t *findings, const char *check, const char *result, const char *detail)
{
    json_array_append(findings, jpack(a, "{ss ss ss}", "check", check, "result", result, "detail",
                                      str_trim(a, str_printable(a, detail))));
}

static void note_failure(Arena *a, json_t *findings, const char *check, const Error *error)
{
    note(a, findings, check, "failed", str_format(a, "%s %s", error->message, str_or(error->hint, "")));
}

static void check_store(Arena *a, json_t *findings, Store *store)
{
    AUTO_ERROR error = {0};
    const json_t *verdict = store_check(store, &error) ? audit_verify(a, store, &error) : NULL;
    if (verdict)
        note(a, findings, "store", jbool(verdict, "intact") ? "ok" : "failed",
             str_or(jstr(verdict, "problem"), "Every sealed value opens, and the audit trail is whole."));
    else
        note(a, findings, "store", "failed", str_format(a, "%s Restore a backup.", error.message));
}

static void check_key(Arena *a, json_t *findings, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        note(a, findings, "key", "failed", str_format(a, "%s: %m. Put a copy there, or restore a backup.", path));
    else
        note(a, findings, "key", status.st_mode & 077 ? "failed" : "ok",
             str_format(a,
                        status.st_mode & 077 ? "Others can read %s. Run `chmod 600` on it, and rotate it."
                                             : "Only its owner can read %s.",
                        path));
}

static void check_tool(Arena *a, json_t *findings, const Tools *tools, const char *name, const char *option)
{
    AUTO_ERROR error = {0};
    Command command = tool_command(a, tools, name, MINUTE, 35 * MIB);
    CommandResult result;
    command_add(&command, "version", "--short", option, NULL);
    if (!command_run(&command, &result, &error))
        note_failure(a, findings, name, &error);
    else
        note(a, findings, name, result.status ? "failed" : "ok",
             result.status ? result.diagnostics
                           : strings_join(a, str_split(a, secret_reveal(result.output), " \t\n"), " "));
}

static void check_space(Arena *a, json_t *findings, const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0) {
        note(a, findings, "disk", "failed", str_format(a, "%s: %m.", folder));
        return;
    }
    int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize);
    note(a, findings, "disk",
         room < 100 * MIB ? "failed"
         : room < GIB     ? "warning"
                          : "ok",
         str_format(a, "%s is free.%s", size_approximate(a, room),
                    room < GIB ? " Grow the disk, or delete old backups and snapshots." : ""));
}

static void check_clock(Arena *a, json_t *findings, Store *store)
{
    AUTO_ERROR error = {0};
    const char *newest =
        store ? jstr(json_array_get(audit_list(a, store, (AuditFilter){.limit = 1}, &error), 0), "at") : NULL;
    int64_t written;
    if (time_parse(newest, &written) && written > time_now() + MINUTE)
        note(a, findings, "clock", "failed",
             str_format(a, "It is behind the newest audit entry, of %s. Set the time.", newest));
    else if (adjtimex(&(struct timex){0}) == TIME_ERROR)
        note(a, findings, "clock", "warning",
             "No time server keeps it. Certificates and one-time codes need the right time.");
    else
        note(a, findings, "clock", "ok", time_format(a, time_now()));
}

static void check_one_site(Arena *a, json_t *findings, const Site *site)
{
    SiteFacts facts = site_observe(a, proxmox_new(a, site, NULL), site);
    json_t *problems = jget(site_report(a, site, &facts), "problems");
    const char *check = str_format(a, "site %s", site->name);
    each_json(problem, problems)
        note(a, findings, check, str_eq(jstr(problem, "severity"), "error") ? "failed" : "warning",
             str_format(a, "%s %s", jstr(problem, "message"), jstr(problem, "hint")));
    if (!json_array_size(problems))
        note(a, findings, check, "ok", str_format(a, "Proxmox VE %s", facts.version));
}

json_t *app_diagnose(Arena *a, Store *store, const StoreOptions *options, const Error *refusal)
{
    AUTO_ERROR error = {0};
    json_t *findings = jpack(a, "[]");
    Tools tools = {.home = str_format(a, "%s/cache", options->folder)};
    if (store)
        check_store(a, findings, store);
    else
        note_failure(a, findings, "store", refusal);
    check_key(a, findings, options->key_path);
    check_tool(a, findings, &tools, "talosctl", "--client");
    check_tool(a, findings, &tools, "helm", NULL);
    check_clock(a, findings, store);
    check_space(a, findings, options->folder);
    each_json(listed, store ? sites_list(a, store, &error) : NULL) {
        const Site *site = site_get(a, store, jstr(listed, "name"), &error);
        if (site)
            check_one_site(a, findings, site);
    }
    return findings;
}

static NamedFile json_file(Arena *a, const char *name, const json_t *value)
{
    return (NamedFile){str_format(a, "slipway-support/%s.json", name), bytes_of(jdump(a, value ? value : json_null()))};
}

bool app_support_bundle(Arena *a, Store *store, json_t *diagnosis, Bytes *bundle, Error *error)
{
    enum { JOBS = 50, LOGS = 5, EVENTS = 20000 };
    AUTO_ERROR unread = {0};
    struct utsname system;
    NamedFiles files = {0};
    uname(&system);
    push(
        a, files,
        json_file(a, "doctor",
                  jpack(a, "{ss ss sO}", "version", SLIPWAY_VERSION, "kernel", system.release, "findings", diagnosis)));
    if (store) {
        JobSummaries jobs, failed;
        ClusterSummaries clusters;
        jobs_list(a, store, (JobFilter){.limit = JOBS}, &jobs, &unread);
        jobs_list(a, store, (JobFilter){.state = "failed", .limit = LOGS}, &failed, &unread);
        clusters_list(a, store, NULL, &clusters, &unread);
        push(a, files, json_file(a, "sites", sites_list(a, store, &unread)));
        push(a, files, json_file(a, "clusters", encode(a, LIST_OF(&cluster_summary_codec), &clusters)));
        push(a, files, json_file(a, "jobs", encode(a, LIST_OF(&job_summary_codec), &jobs)));
        each(job, failed) {
            json_t *events = events_after(a, store, job->id, 0, EVENTS, &unread);
            each_json(event, events)
                jset(event, "data", jparse(a, jstr(event, "data")));
            push(a, files, json_file(a, str_format(a, "job-%d", (int)job->id), events));
        }
    }
    return archive_tar(a, files, bundle, error);
}
