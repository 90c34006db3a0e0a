/* A VM's firewall. Our rules are known by their comment, and others' rules are left alone. */
#include "internal.h"

#define MARK "slipway: "

Firewall firewall_read(Arena *a, Proxmox *proxmox, const Vm *vm)
{
    AUTO_ERROR error = {0};
    Firewall firewall = {0};
    const char *path = str_format(a, "/nodes/%s/qemu/%d/firewall", vm->host, vm->vmid);
    if (!proxmox_read(a, proxmox, &firewall_rules_codec, &firewall.rules, &error, "%s/rules", path) ||
        !proxmox_read(a, proxmox, &firewall_options_codec, &firewall.options, &error, "%s/options", path))
        firewall.trouble = str_copy(a, error.message);
    return firewall;
}

bool site_firewall_is_off(Arena *a, Proxmox *proxmox)
{
    AUTO_ERROR error = {0};
    const json_t *options = proxmox_get(a, proxmox, &error, "/cluster/firewall/options");
    return options && !jint(options, "enable");
}

static const char *rule_text(Arena *a, const FirewallRule *rule)
{
    Buffer text = {.arena = a};
    buffer_printf(&text, "%s %s", str_or(rule->type, "?"), str_or(rule->action, "?"));
    const Pair parts[] = {{"on", rule->iface},   {"macro", rule->macro}, {"protocol", rule->proto},
                          {"port", rule->dport}, {"from", rule->source}, {"from port", rule->sport},
                          {"to", rule->dest}};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].value)
            buffer_printf(&text, " %s %s", parts[i].key, parts[i].value);
    buffer_printf(&text, "%s", rule->enable ? "" : ", disabled");
    return text.data;
}

typedef struct {
    Field field;
    const char *method, *suffix;
    json_t *parameters;
} Edit;
typedef LIST(Edit) Edits;

/* The policy covers every NIC that has its firewall on, and only the first is ours to filter. */
static FirewallRules whole_rules(Arena *a, const NodeRecord *record, const Vm *vm, const FirewallRules *wanted)
{
    FirewallRules rules = {0};
    if (!wanted)
        return rules;
    each(rule, *wanted)
        push(a, rules, *rule);
    VmNics nics = machine_nics(a, vm->config);
    each(nic, nics)
        if (strcasecmp(nic->mac, record->macs.items[0]) != 0 && pairs_int(nic->properties, "firewall"))
            push(a, rules, (FirewallRule){"another network", .iface = nic->slot});
    each(rule, rules) {
        rule->type = "in";
        rule->action = "ACCEPT";
        rule->enable = 1;
        rule->comment = str_format(a, MARK "%s", rule->comment);
    }
    return rules;
}

static void add_edit(Arena *a, Edits *edits, const char *path, const char *from, const char *to, const char *method,
                     const char *suffix, json_t *parameters)
{
    push(a, *edits,
         (Edit){{path, jpack(a, "s?", from), jpack(a, "s?", to), .effect = EFFECT_LIVE}, method, suffix, parameters});
}

/* In an order in which nothing that should pass is ever dropped. */
static Edits compare(Arena *a, const NodeRecord *record, const Vm *vm, const Firewall *present,
                     const FirewallRules *wanted)
{
    Edits edits = {0}, removals = {0};
    Strings kept = {0}, texts = {0};
    FirewallRules rules = whole_rules(a, record, vm, wanted);
    each(rule, rules)
        push(a, texts, rule_text(a, rule));
    each(rule, present->rules) {
        const char *text = rule_text(a, rule);
        if (!str_starts(rule->comment, MARK))
            continue;
        if (strings_have(texts, text) && !strings_have(kept, text))
            push(a, kept, text);
        else
            add_edit(a, &removals, "firewall.rule", text, NULL, "DELETE",
                     str_format(a, "/firewall/rules/%d", rule->position), jpack(a, "{ss*}", "digest", rule->digest));
    }
    each(rule, rules) {
        const char *text = rule_text(a, rule);
        if (!strings_have(kept, text))
            add_edit(a, &edits, "firewall.rule", NULL, text, "POST", "/firewall/rules",
                     encode(a, &firewall_rule_codec, rule));
        push(a, kept, text);
    }
    bool on = present->options.enabled, drops = !str_eq(present->options.policy_in, "ACCEPT");
    /* The IP filter would drop what a node sends from the VIP or a load balancer's address. */
    if (wanted ? !on || !drops || present->options.ip_filter : on)
        add_edit(a, &edits, "firewall",
                 !on       ? "off"
                 : !wanted ? "on"
                 : drops   ? "on, with the IP filter"
                           : "on, accepting all",
                 wanted ? "on" : "off", "PUT", "/firewall/options",
                 wanted ? jpack(a, "{si ss si}", "enable", 1, "policy_in", "DROP", "ipfilter", 0)
                        : jpack(a, "{si}", "enable", 0));
    VmNics nics = machine_nics(a, wanted ? vm->config : (Pairs){0});
    each(nic, nics) {
        if (strcasecmp(nic->mac, record->macs.items[0]) != 0 || pairs_int(nic->properties, "firewall"))
            continue;
        pairs_set(a, &nic->properties, "firewall", "1");
        add_edit(a, &edits, "firewall.nic", "unfiltered", "filtered", "POST", "/config",
                 jpack(a, "{ss ss*}", nic->slot, properties_format(a, nic->properties, NULL), "digest",
                       pairs_get(vm->current, "digest")));
    }
    each(removal, removals)
        push(a, edits, *removal);
    return edits;
}

bool firewall_describe(Arena *a, const NodeRecord *record, const Vm *vm, const Firewall *present,
                       const FirewallRules *wanted, Fields *fields)
{
    Edits edits = compare(a, record, vm, present, wanted);
    each(edit, edits)
        push(a, *fields, edit->field);
    return edits.count;
}

StepResult set_firewall(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_VM))
        return scope.result;
    Arena *a = scope.arena;
    const FirewallRules *wanted = scope.args->rules;
    if (!scope.record->firewalled && !scope_set(&scope, record.firewalled, true))
        return scope_error(&scope);
    Firewall present = firewall_read(a, scope.env->proxmox, &scope.vm);
    if (present.trouble)
        return step_wait(step, "sight of the VM's firewall: %s", present.trouble);
    Edits edits = compare(a, scope.record, &scope.vm, &present, wanted);
    if (!edits.count)
        return scope_outcome(&scope, wanted || scope_set(&scope, record.firewalled, false));
    const Edit *edit = edits.items;
    return scope_vm_request(&scope, edit->method, edit->suffix, edit->parameters,
                            str_eq(edit->suffix, "/config") ? "qmconfig" : NULL, "change the VM's firewall");
}
