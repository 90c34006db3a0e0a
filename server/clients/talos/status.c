/* What a node says of its services and its etcd member. */
#include "grpc.h"

#include <inttypes.h>

/* Each answer is a list with one message per node that was asked. */
static bool ask(Arena *a, const TalosNode *node, const char *method, Bytes question, Bytes *answer, Error *error)
{
    error_clear(error);
    if (!grpc_call(a, node, method, (HttpRequest){.body = question, .timeout = 10 * SECOND}, answer, error))
        return false;
    *answer = message_part(*answer, 1);
    return true;
}

static const Bytes nothing = {"\0\0\0\0\0", PREFIX};

json_t *talos_services(Arena *a, const TalosNode *node, Error *error)
{
    Bytes rest, service, event;
    uint64_t unused;
    if (!ask(a, node, "ServiceList", nothing, &rest, error))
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
    Bytes status = ask(a, node, "EtcdStatus", nothing, &answer, error) ? message_part(answer, 2) : (Bytes){0};
    return status.size && message_number(status, 10) == message_number(status, 4);
}

bool talos_etcd_members(Arena *a, const TalosNode *node, EtcdMembers *members, Error *error)
{
    static const char query_local[] = {0, 0, 0, 0, 2, 1 << 3, 1};
    Bytes rest, member;
    *members = (EtcdMembers){0};
    if (!ask(a, node, "EtcdMemberList", (Bytes){query_local, sizeof query_local}, &rest, error))
        return false;
    /* One that has not started has no host name. */
    while (message_next(&rest, 3, &member, &(uint64_t){0}))
        push(a, *members,
             (EtcdMember){str_format(a, "%016" PRIx64, message_number(member, 2)),
                          str_or(message_text(a, member, 3), "a new member"), message_number(member, 6)});
    return members->count || fail(error, ERROR_TRANSIENT, "Talos listed no etcd members");
}
