/* Nodes as they are this moment: their load, their services and their logs. */
#include "internal.h"

static void refuse_unknown_node(Call *call, const Ledger *ledger)
{
    Strings names = {0};
    each(record, ledger->nodes)
        push(call->arena, names, record->name);
    error_set(&call->error, ERROR_NOT_FOUND, "The cluster has no node named %.80s.", call->kind);
    error_set_hint(&call->error, "It has %s.", str_shorten(call->arena, strings_join(call->arena, names, ", "), 400));
}

static json_t *load_of(Arena *a, const char *name, const json_t *resource)
{
    return jpack(a, "{ss sf sI sI sI}", "name", name, "cpu", json_number_value(jget(resource, "cpu")), "cores",
                 (json_int_t)jint(resource, "maxcpu"), "memoryUsed", (json_int_t)jint(resource, "mem"), "memory",
                 (json_int_t)jint(resource, "maxmem"));
}

static const json_t *vm_among(json_t *resources, const NodeRecord *record)
{
    each_json(resource, resources)
        if (jint(resource, "vmid") == record->vmid)
            return resource;
    return NULL;
}

static json_t *look_at_usage(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    const Ledger *ledger = ledger_get(a, call->app->store, call->name, &call->error);
    json_t *resources = ledger && env_open(call->app, call->arena, ledger->site, &env, &call->error)
                            ? proxmox_get(a, env.proxmox, &call->error, "/cluster/resources")
                            : NULL;
    if (!resources)
        return NULL;
    json_t *hosts = jpack(a, "[]"), *nodes = jpack(a, "[]");
    each_json(resource, resources)
        if (str_eq(jstr(resource, "type"), "node"))
            json_array_append(hosts, load_of(a, str_or(jstr(resource, "node"), "?"), resource));
    each(record, ledger->nodes)
        if (str_eq(jstr(vm_among(resources, record), "status"), "running"))
            json_array_append(nodes, load_of(a, record->name, vm_among(resources, record)));
    return jpack(a, "{sO sO}", "hosts", hosts, "nodes", nodes);
}

json_t *show_usage(Call *call)
{
    return revision_get(call->arena, call->app->store, call->name, 0, &call->error) ? show_shared(call, look_at_usage)
                                                                                    : NULL;
}

static const FlavorDriver *open_node(Call *call, ClusterEnv *env, Guest *guest)
{
    const Ledger *ledger = open_cluster(call, env);
    *guest = (Guest){.env = env, .ledger = ledger, .record = ledger ? ledger_find_known_as(ledger, call->kind) : NULL};
    if (ledger && !guest->record)
        refuse_unknown_node(call, ledger);
    return guest->record ? driver_find(env->spec->flavor) : NULL;
}

static json_t *look_at_node(Call *call)
{
    Arena *a = call->arena;
    AUTO_ERROR silence = {0};
    ClusterEnv env;
    Guest guest;
    const FlavorDriver *driver = open_node(call, &env, &guest);
    if (!driver)
        return NULL;
    Vm vm = machine_locate(a, &env, guest.record, NULL);
    const char *console = vm.host ? str_format(a, "%s/?console=kvm&novnc=1&resize=scale&vmid=%d&node=%s",
                                               env.site->endpoints.items[0].url, vm.vmid, str_url_encode(a, vm.host))
                                  : NULL;
    json_t *services = driver->services(a, guest, &silence), *list = jpack(a, "[]");
    Strings names = jkeys(a, services);
    strings_sort(&names);
    each(name, names) {
        jset_str(json_object_get(services, *name), "name", *name);
        json_array_append(list, json_object_get(services, *name));
    }
    return jpack(a, "{ss? sO ss?}", "console", console, "services", list, "silence", services ? NULL : silence.message);
}

json_t *show_node(Call *call)
{
    const Ledger *ledger = ledger_get(call->arena, call->app->store, call->name, &call->error);
    if (ledger && ledger_find_known_as(ledger, call->kind))
        return show_shared(call, look_at_node);
    if (ledger)
        refuse_unknown_node(call, ledger);
    return NULL;
}

json_t *read_node_log(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    Guest guest;
    const char *service = jstr(call->query, "service");
    if (!str_matches(service, "^[A-Za-z0-9][A-Za-z0-9@._-]{0,99}$")) {
        error_set(&call->error, ERROR_INVALID, "Name one of the node's services.");
        return NULL;
    }
    const FlavorDriver *driver = open_node(call, &env, &guest);
    const char *text = driver ? driver->log(a, guest, service, (int)call_limit(call), &call->error) : NULL;
    return text && call_audit(call, call->name, jpack(a, "{ss ss}", "node", guest.record->name, "service", service))
               ? jpack(a, "{sO}", "lines", jarray_of(a, str_split(a, str_printable(a, text), "\n")))
               : NULL;
}
