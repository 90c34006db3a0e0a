/* Makes VMs HA resources, and keeps a cluster's rule for its control plane. */
#include "internal.h"

const char *ha_resource_id(Arena *a, int vmid)
{
    return str_format(a, "vm:%d", vmid);
}

const char *ha_rule_name(Arena *a, const char *cluster)
{
    return str_format(a, "slipway-%s-controlplane", cluster);
}

/* Of a VM that was left on a lost host. The VMID may be another guest's by now. */
static StepResult release_lost_resource(Scope *scope)
{
    ListedGuests guests;
    if (!proxmox_list_guests(scope->arena, scope->env->proxmox, &guests, &scope->error))
        return scope_error(scope);
    const ListedGuest *guest = listed_guest(guests, scope->record->vmid);
    if (!guest || !str_eq(guest->host, scope->record->lost_host))
        return STEP_DONE;
    const char *id = ha_resource_id(scope->arena, guest->vmid);
    bool gone = proxmox_call(scope->arena, scope->env->proxmox, "DELETE",
                             str_format(scope->arena, "/cluster/ha/resources/%s", id), NULL, &scope->error);
    return scope_outcome(scope, gone || str_has(scope->error.message, "not HA managed"));
}

StepResult set_ha_resource(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_SIGHT))
        return scope.result;
    if (scope.record->lost_host)
        return release_lost_resource(&scope);
    if (scope.vm.presence != FACT_PRESENT)
        return step_fail(step, "The VM of %s is gone.", scope.record->name);
    Arena *a = scope.arena;
    const char *id = ha_resource_id(a, scope.vm.vmid), *path = str_format(a, "/cluster/ha/resources/%s", id);
    const json_t *resources = proxmox_get(a, scope.env->proxmox, &scope.error, "/cluster/ha/resources"),
                 *resource = jfind(resources, "sid", id);
    if (!resources)
        return scope_error(&scope);
    if (!scope.args->ha.managed)
        return resource ? scope_request(&scope, (Request){"DELETE", path, .doing = "take the VM out of HA"})
                        : STEP_DONE;
    if (scope.args->ha.disabled)
        return !resource || str_matches(jstr(resource, "state"), "^(disabled|ignored)$")
                   ? STEP_DONE
                   : scope_request(&scope, (Request){"PUT", path, jpack(a, "{ss}", "state", "disabled"),
                                                     .doing = "disable the HA resource"});
    if (resource && !str_eq(jstr(resource, "state"), "ignored"))
        return STEP_DONE;
    json_t *parameters =
        jpack(a, "{ss ss*}", "state", scope.vm.running ? "started" : "stopped", "sid", resource ? NULL : id);
    return scope_request(&scope, (Request){resource ? "PUT" : "POST", resource ? path : "/cluster/ha/resources",
                                           parameters, .doing = "make the VM an HA resource"});
}

Strings ha_rule_members(Arena *a, const HaRule *rule)
{
    Strings members = str_split(a, rule && !rule->disabled ? rule->resources : NULL, ",");
    strings_sort(&members);
    return members;
}

static const char *wanted_members(const Scope *scope)
{
    Strings members = {0};
    each(record, scope->ledger->nodes)
        if (strings_have(scope->args->ha.apart, record->uuid))
            push(scope->arena, members, ha_resource_id(scope->arena, record->vmid));
    strings_sort(&members);
    return strings_join(scope->arena, members, ",");
}

StepResult set_ha_rule(Step *step)
{
    AUTO_SCOPE scope;
    HaRules rules;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    if (!proxmox_read(a, scope.env->proxmox, &ha_rules_codec, &rules, &scope.error, "/cluster/ha/rules"))
        return scope_error(&scope);
    const char *name = ha_rule_name(a, scope.ledger->cluster), *path = str_format(a, "/cluster/ha/rules/%s", name),
               *wanted = wanted_members(&scope);
    const HaRule *rule = by_key(rules, name);
    if (!*wanted)
        return rule ? scope_request(&scope, (Request){"DELETE", path, .doing = "delete the HA rule"}) : STEP_DONE;
    if (str_eq(strings_join(a, ha_rule_members(a, rule), ","), wanted))
        return STEP_DONE;
    json_t *parameters =
        jpack(a, "{ss ss ss ss* ss*}", "type", "resource-affinity", "affinity", "negative", "resources", wanted, "rule",
              rule ? NULL : name, "delete", rule && rule->disabled ? "disable" : NULL);
    if (proxmox_call(a, scope.env->proxmox, rule ? "PUT" : "POST", rule ? path : "/cluster/ha/rules", parameters,
                     &scope.error))
        return step_wait(step, "Proxmox to show the HA rule");
    /* The manager starts with a site's first resource, and knows no host until then. */
    step_hint(step, "Look at Datacenter > HA in Proxmox.");
    return str_has(scope.error.message, "more resources than available nodes")
               ? step_wait(step, "Proxmox's HA manager to know the hosts")
               : scope_error(&scope);
}
