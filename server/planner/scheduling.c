/* Where pods would fit, after the filters of kube-scheduler: NodeResourcesFit, NodeAffinity, TaintToleration,
   NodePorts, InterPodAffinity, and VolumeBinding for claims that are bound. */
#include "internal.h"

typedef const Tenant *TenantRef;

typedef struct {
    const char *name;
    const KubeNode *node;
    Resources left;
    LIST(TenantRef) tenants;
} Berth;

struct Layout {
    Arena *arena;
    LIST(Berth) berths;
};

static bool rule_holds(const SelectorRule *rule, const char *value)
{
    int64_t own, bound;
    if (str_matches(rule->operator, "^(Gt|Lt)$"))
        return rule->values.count == 1 && str_to_int(value, &own) && str_to_int(rule->values.items[0], &bound) &&
               (rule->operator[0] == 'G' ? own > bound : own<bound);
    bool among = value && strings_have(rule->values, value);
    return str_eq(rule->operator, "In")       ? among
           : str_eq(rule->operator, "NotIn")  ? !among
           : str_eq(rule->operator, "Exists") ? value != NULL
                                              : value == NULL;
}

bool selector_matches(const LabelSelector *selector, Pairs labels)
{
    if (!selector)
        return false;
    each(label, selector->labels)
        if (!str_eq(pairs_get(labels, label->key), label->value))
            return false;
    each(rule, selector->rules)
        if (!rule_holds(rule, pairs_get(labels, rule->key)))
            return false;
    return true;
}

/* An empty term matches no node. The one field that a term can name is the node's name. */
static bool any_term_matches(SelectorTerms terms, const KubeNode *node)
{
    each(term, terms) {
        bool matches = (term->on_labels.count || term->on_fields.count) &&
                       selector_matches(&(LabelSelector){.rules = term->on_labels}, node->labels);
        each(rule, term->on_fields)
            matches = matches && rule_holds(rule, node->name);
        if (matches)
            return true;
    }
    return !terms.count;
}

static bool tolerates(const Tenant *tenant, const Taint *taint)
{
    each(own, tenant->rules.tolerations)
        if ((!str_or(own->effect, NULL) || str_eq(own->effect, taint->effect)) &&
            (!str_or(own->key, NULL) || str_eq(own->key, taint->key)) &&
            (str_eq(own->operator, "Exists") || str_eq(str_or(own->value, ""), str_or(taint->value, ""))))
            return true;
    return str_eq(taint->effect, "PreferNoSchedule");
}

static bool accepts_node(const Tenant *tenant, const KubeNode *node)
{
    each(taint, node->taints)
        if (!tolerates(tenant, taint))
            return false;
    each(terms, tenant->volume_affinities)
        if (!any_term_matches(*terms, node))
            return false;
    return selector_matches(&(LabelSelector){.labels = tenant->rules.node_selector}, node->labels) &&
           any_term_matches(tenant->rules.node_affinity, node);
}

static bool has_extras(const Tenant *tenant, const Berth *berth)
{
    each(extra, tenant->extras) {
        int64_t left = quantity_of(berth->node->allocatable, extra->name);
        each(other, berth->tenants)
            left -= by_key((*other)->extras, extra->name) ? by_key((*other)->extras, extra->name)->amount : 0;
        if (extra->amount > left)
            return false;
    }
    each(port, tenant->host_ports)
        each(other, berth->tenants)
            if (strings_have((*other)->host_ports, *port))
                return false;
    return true;
}

/* What a pod does not ask for may be overdrawn. */
static bool has_room(const Tenant *tenant, const Berth *berth)
{
    Resources asked = tenant->requests;
    return (!asked.millicores || asked.millicores <= berth->left.millicores) &&
           (!asked.memory || asked.memory <= berth->left.memory) && berth->left.pods > 0 && has_extras(tenant, berth);
}

/* Namespaces' labels are not read, so a selector of them is taken to match all. */
static bool term_concerns(const PodTerm *term, const Tenant *owner, const Tenant *other)
{
    bool in_scope =
        term->selects_namespaces || (term->namespaces.count ? strings_have(term->namespaces, other->namespace)
                                                            : str_eq(owner->namespace, other->namespace));
    return in_scope && selector_matches(term->selector, other->labels);
}

/* The values of nodes' labels that other pods rule out for one, and those that they open to it. */
typedef struct {
    Pairs barred, drawing;
} Domains;

static bool has_domain(Pairs domains, const char *key, const KubeNode *node)
{
    each(domain, domains)
        if (str_eq(domain->key, key) && str_eq(domain->value, pairs_get(node->labels, key)))
            return true;
    return false;
}

static void add_domain(Arena *a, Pairs *domains, const char *key, const KubeNode *node)
{
    if (pairs_get(node->labels, key) && !has_domain(*domains, key, node))
        push(a, *domains, (Pair){key, pairs_get(node->labels, key)});
}

static bool is_drawn_to(const Tenant *tenant, const Tenant *other)
{
    each(term, tenant->rules.affinity)
        if (!term_concerns(term, tenant, other))
            return false;
    return true;
}

static Domains domains_for(Arena *a, const Layout *layout, const Tenant *tenant)
{
    Domains domains = {0};
    each(berth, layout->berths) {
        each(other, berth->tenants) {
            each(term, tenant->rules.anti_affinity)
                if (term_concerns(term, tenant, *other))
                    add_domain(a, &domains.barred, term->topology_key, berth->node);
            each(term, (*other)->rules.anti_affinity)
                if (term_concerns(term, *other, tenant))
                    add_domain(a, &domains.barred, term->topology_key, berth->node);
            each(term, tenant->rules.affinity)
                if (is_drawn_to(tenant, *other))
                    add_domain(a, &domains.drawing, term->topology_key, berth->node);
        }
    }
    return domains;
}

static bool suits_neighbours(const Tenant *tenant, const Domains *domains, const KubeNode *node)
{
    each(domain, domains->barred)
        if (str_eq(pairs_get(node->labels, domain->key), domain->value))
            return false;
    /* The first of a group that keeps together may go anywhere. */
    bool first = !domains->drawing.count && is_drawn_to(tenant, tenant);
    each(term, tenant->rules.affinity)
        if (!pairs_get(node->labels, term->topology_key) ||
            (!first && !has_domain(domains->drawing, term->topology_key, node)))
            return false;
    return true;
}

static void take(Layout *layout, Berth *berth, const Tenant *tenant)
{
    berth->left.millicores -= tenant->requests.millicores;
    berth->left.memory -= tenant->requests.memory;
    berth->left.pods--;
    push(layout->arena, berth->tenants, tenant);
}

void layout_add_node(Layout *layout, const KubeNode *node, Tenants daemons)
{
    Berth berth = {node->name, node, .left = resources_parse(node->allocatable)};
    each(daemon, daemons)
        if (accepts_node(daemon, node))
            take(layout, &berth, daemon);
    push(layout->arena, layout->berths, berth);
}

Layout *layout_new(Arena *a, KubeNodes nodes, Tenants tenants)
{
    Layout *layout = NEW(a, Layout);
    layout->arena = a;
    each(node, nodes)
        layout_add_node(layout, node, (Tenants){0});
    each(tenant, tenants) {
        Berth *own = tenant->host ? by_key(layout->berths, tenant->host) : NULL;
        if (own)
            take(layout, own, tenant);
    }
    return layout;
}

Layout *layout_copy(Arena *a, const Layout *layout)
{
    Layout *copy = NEW(a, Layout);
    copy->arena = a;
    each(berth, layout->berths) {
        push(a, copy->berths, *berth);
        copy->berths.items[copy->berths.count - 1].tenants.capacity = 0;
    }
    return copy;
}

Tenants layout_remove_node(Layout *layout, const char *name)
{
    Tenants movable = {0};
    const Berth *berth = by_key(layout->berths, name);
    for (size_t i = 0; berth && i < berth->tenants.count; i++)
        if (berth->tenants.items[i]->movable)
            push(layout->arena, movable, *berth->tenants.items[i]);
    drop_keyed(layout->arena, layout->berths, name);
    tenants_sort(movable);
    return movable;
}

const char *layout_place(Layout *layout, const Tenant *tenant)
{
    Domains domains = domains_for(layout->arena, layout, tenant);
    Berth *best = NULL;
    /* As the scheduler does by default, it takes the emptiest. */
    each(berth, layout->berths)
        if ((!best || berth->left.memory > best->left.memory) && kube_node_is_ready(berth->node) &&
            !berth->node->unschedulable && has_room(tenant, berth) && accepts_node(tenant, berth->node) &&
            suits_neighbours(tenant, &domains, berth->node))
            best = berth;
    if (best)
        take(layout, best, tenant);
    return best ? best->name : NULL;
}

const char *new_node_objection(Arena *a, const KubeNode *node, Tenants daemons, const Tenant *tenant)
{
    Layout *layout = layout_new(a, (KubeNodes){0}, (Tenants){0});
    layout_add_node(layout, node, daemons);
    const Berth *berth = by_key(layout->berths, node->name);
    each(taint, node->taints)
        if (!tolerates(tenant, taint))
            return str_format(a, "the pod does not tolerate the taint %s", taint->key);
    each(label, tenant->rules.node_selector)
        if (!str_eq(pairs_get(node->labels, label->key), label->value))
            return str_format(a, "its nodes lack the label %s=%s", label->key, label->value);
    if (tenant->requests.millicores > berth->left.millicores)
        return str_format(a, "the pod asks for %g CPUs, and a node has %g to give",
                          (double)tenant->requests.millicores / 1000, (double)berth->left.millicores / 1000);
    if (tenant->requests.memory > berth->left.memory)
        return str_format(a, "the pod asks for %s of memory, and a node has %s to give",
                          size_approximate(a, tenant->requests.memory), size_approximate(a, berth->left.memory));
    return has_room(tenant, berth) ? "the affinity of the pod or of its volume rules its nodes out"
                                   : "its nodes lack a device, a port or another resource that the pod asks for";
}

static int64_t constraints_of(const Tenant *tenant)
{
    return (int64_t)(tenant->rules.node_selector.count + tenant->rules.node_affinity.count + tenant->extras.count);
}

static int compare_tenants(const void *left, const void *right)
{
    const Tenant *one = left, *other = right;
    int64_t keys[] = {constraints_of(other) - constraints_of(one), other->requests.memory - one->requests.memory,
                      other->requests.millicores - one->requests.millicores};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i])
            return keys[i] > 0 ? 1 : -1;
    return strcmp(one->name, other->name);
}

void tenants_sort(Tenants tenants)
{
    if (tenants.items)
        qsort(tenants.items, tenants.count, sizeof(Tenant), compare_tenants);
}

Tenants pods_without_room(Arena *a, Tenants tenants, KubeNodes staying, Strings leaving)
{
    AUTO_ARENA scratch = arena_new();
    Layout *layout = layout_new(scratch, staying, tenants);
    Tenants moving = {0}, homeless = {0};
    each(tenant, tenants)
        if (tenant->movable && strings_have(leaving, tenant->host))
            push(scratch, moving, *tenant);
    tenants_sort(moving);
    each(tenant, moving)
        if (!layout_place(layout, tenant))
            push(a, homeless, *tenant);
    return homeless;
}
