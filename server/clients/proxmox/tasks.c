#include "client.h"

#include <inttypes.h>

/* UPID:host:pid:pstart:starttime:type:id:user: */
static const char *task_path(Arena *a, const char *upid)
{
    Strings parts = str_split(a, upid, ":");
    return str_format(a, "/nodes/%s/tasks/%s", str_url_encode(a, parts.count > 1 ? parts.items[1] : "localhost"),
                      str_url_encode(a, upid));
}

bool proxmox_task(Arena *a, Proxmox *proxmox, const char *upid, ProxmoxTask *task, Error *error)
{
    json_t *data = proxmox_get(a, proxmox, error, "%s/status", task_path(a, upid));
    const char *status = str_or(jstr(data, "exitstatus"), "unknown");
    *task = (ProxmoxTask){str_eq(jstr(data, "status"), "running"),
                          str_eq(status, "OK") || str_starts(status, "WARNINGS:"), status};
    return data;
}

bool proxmox_task_log(Arena *a, Proxmox *proxmox, const char *upid, int64_t skip, Strings *lines, Error *error)
{
    json_t *data = proxmox_get(a, proxmox, error, "%s/log?start=%" PRId64 "&limit=1000", task_path(a, upid), skip);
    *lines = (Strings){0};
    each_json(line, data)
        if (!str_eq(jstr(line, "t"), "no content"))
            push(a, *lines, str_or(jstr(line, "t"), ""));
    return data;
}

bool proxmox_own_task(Arena *a, Proxmox *proxmox, const char *host, const char *type, const char *id, const char **upid,
                      Error *error)
{
    json_t *tasks =
        proxmox_get(a, proxmox, error, "/nodes/%s/tasks?source=active&typefilter=%s&limit=1000", host, type);
    const char *ending = str_format(a, "%s%s:%s:", id ? ":" : "", str_or(id, ""), proxmox->site->token_id);
    *upid = NULL;
    each_json(task, tasks)
        if (str_has(jstr(task, "upid"), ending))
            *upid = jstr(task, "upid");
    return tasks;
}
