/* What a node says of its version, configuration, services, etcd member and disks. */
#include "grpc.h"

#include <inttypes.h>

/* What is wanted is the answer's first field: one message per node that was asked, or a resource. */
static bool ask(Arena *a, const TalosNode *node, const char *method, const Buffer *question, Bytes *answer,
                Error *error)
{
    Bytes answers, first = {0};
    if (!grpc_ask(a, node, method, question, &answers, error))
        return false;
    grpc_next(&answers, &first);
    *answer = message_part(first, 1);
    return true;
}

const char *talos_version(Arena *a, const TalosNode *node, Error *error)
{
    Bytes answer;
    const char *tag =
        ask(a, node, "Version", NULL, &answer, error) ? message_text(a, message_part(answer, 2), 1) : NULL;
    return tag ? tag + (*tag == 'v') : NULL;
}

json_t *talos_services(Arena *a, const TalosNode *node, Error *error)
{
    Bytes rest, service, event;
    uint64_t unused;
    if (!ask(a, node, "ServiceList", NULL, &rest, error))
        return NULL;
    json_t *services = jpack(a, "{}");
    while (message_next(&rest, 2, &service, &unused)) {
        Bytes events = message_part(service, 3), health = message_part(service, 4), last = {0};
        while (message_next(&events, 1, &event, &unused))
            last = event;
        json_object_set(services, message_text(a, service, 1),
                        jpack(a, "{ss sb ss}", "state", message_text(a, service, 2), "failing",
                              !message_number(health, 1) && !message_number(health, 2), "event",
                              message_text(a, last, 1)));
    }
    return services;
}

bool talos_etcd_leads(Arena *a, const TalosNode *node, Error *error)
{
    Bytes answer;
    Bytes status = ask(a, node, "EtcdStatus", NULL, &answer, error) ? message_part(answer, 2) : (Bytes){0};
    return status.size && message_number(status, 10) == message_number(status, 4);
}

bool talos_etcd_members(Arena *a, const TalosNode *node, EtcdMembers *members, Error *error)
{
    Buffer query_local = {.arena = a};
    message_add_number(&query_local, 1, true);
    Bytes rest, member;
    *members = (EtcdMembers){0};
    if (!ask(a, node, "EtcdMemberList", &query_local, &rest, error))
        return false;
    /* One that has not started has no host name. */
    while (message_next(&rest, 3, &member, &(uint64_t){0}))
        push(a, *members,
             (EtcdMember){str_format(a, "%016" PRIx64, message_number(member, 2)),
                          str_or(message_text(a, member, 3), "a new member"), message_number(member, 6)});
    return members->count || fail(error, ERROR_TRANSIENT, "Talos listed no etcd members");
}

static bool read_resource(Arena *a, const TalosNode *node, const char *namespace, const char *type, const char *id,
                          Bytes *spec, Error *error)
{
    Buffer question = {.arena = a};
    Bytes resource;
    message_add_text(&question, 1, namespace);
    message_add_text(&question, 2, type);
    message_add_text(&question, 3, id);
    if (!ask(a, node, "cosi.resource.State/Get", &question, &resource, error))
        return false;
    *spec = message_part(message_part(resource, 2), 1);
    return true;
}

const Secret *talos_active_config(Arena *a, const TalosNode *node, Error *error)
{
    Bytes spec;
    if (!read_resource(a, node, "config", "MachineConfigs.config.talos.dev", "v1alpha1", &spec, error))
        return NULL;
    Bytes text = message_part(spec, 1);
    if (!text.size)
        error_set(error, ERROR_FAILED, "%s did not return its machine configuration.", node->address);
    return text.size ? secret_new(a, str_slice(a, text.data, text.size)) : NULL;
}

bool talos_volume_trouble(Arena *a, const TalosNode *node, const char *id, const char **trouble, Error *error)
{
    enum { PHASE_READY = 6 };
    Bytes status;
    if (!read_resource(a, node, "runtime", "VolumeStatuses.block.talos.dev", id, &status, error))
        return false;
    *trouble =
        message_number(status, 1) == PHASE_READY ? NULL : str_or(message_text(a, status, 3), "it is not ready yet");
    return true;
}

bool talos_disk_mounts(Arena *a, const TalosNode *node, Strings *folders, Error *error)
{
    Bytes all, rest, mount;
    const char *ephemeral = NULL;
    if (!ask(a, node, "Mounts", NULL, &all, error))
        return false;
    for (rest = all; message_next(&rest, 2, &mount, &(uint64_t){0});)
        if (str_eq(message_text(a, mount, 4), "/var"))
            ephemeral = message_text(a, mount, 1);
    for (rest = all; message_next(&rest, 2, &mount, &(uint64_t){0});)
        if (str_starts(message_text(a, mount, 1), "/dev/") && !str_eq(message_text(a, mount, 1), ephemeral))
            push(a, *folders, message_text(a, mount, 4));
    return true;
}

bool talos_list_folder(Arena *a, const TalosNode *node, const char *folder, int depth, Strings *paths, Error *error)
{
    Buffer question = {.arena = a};
    Bytes answers, entry;
    message_add_text(&question, 1, folder);
    message_add_number(&question, 2, true);
    message_add_number(&question, 3, (uint64_t)depth);
    if (!grpc_ask(a, node, "List", &question, &answers, error))
        return str_has(error->message, "no such file");
    while (grpc_next(&answers, &entry))
        if (!str_eq(message_text(a, entry, 2), folder))
            push(a, *paths, message_text(a, entry, 2));
    return true;
}
