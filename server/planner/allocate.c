/* Hands out UUIDs, MACs, VMIDs, addresses and hosts. */
#include "internal.h"

static const char *claimed_by(Claims claims, unsigned kind, Range range)
{
    const Claim *claim = claim_on(claims, kind, range);
    return claim ? claim->cluster : NULL;
}

/* The other node of this cluster that has the address or the VMID. */
static const NodeRecord *own_holder(const Inputs *inputs, const char *name, Range addresses, int vmid)
{
    each(record, inputs->ledger->nodes)
        if (!str_eq(record->name, name) && ledger_find(inputs->ledger, record->name) == record &&
            (range_has(addresses, record->address) || record->vmid == vmid))
            return record;
    return NULL;
}

typedef struct {
    Arena *arena;
    const Inputs *inputs;
    Claims claims;
    Addresses taken;
    Range range;
    Addresses found;
    size_t count;
} AddressSearch;

static void consider(AddressSearch *search, Address address)
{
    Range one = {address, address};
    if (search->found.count < search->count && range_has(search->range, address) &&
        !addresses_have(search->taken, address) && !own_holder(search->inputs, NULL, one, 0) &&
        !claim_on(search->claims, CLAIM_ADDRESS, one)) {
        push(search->arena, search->found, address);
        push(search->arena, search->taken, address);
    }
}

static void search_range(AddressSearch *search)
{
    const Inputs *inputs = search->inputs;
    each(allotment, inputs->allotted)
        consider(search, allotment->address);
    for (int earmarked = 0; earmarked <= 1; earmarked++)
        for (Address address = search->range.first;
             range_has(search->range, address) && search->found.count < search->count; address++)
            if (earmarked || !claim_on(inputs->earmarked, CLAIM_ADDRESS, (Range){address, address}))
                consider(search, address);
}

static Addresses named_addresses(Arena *a, const Spec *spec)
{
    Addresses named = {0};
    Address server;
    each(node, spec->nodes)
        push(a, named, node->address);
    each(peer, spec->bgp.peers)
        push(a, named, peer->address);
    each(network, spec->networks) {
        push(a, named, (*network)->gateway);
        each(text, (*network)->dns)
            if (address_parse(*text, &server))
                push(a, named, server);
        each(route, (*network)->routes)
            push(a, named, route->via);
    }
    return named;
}

static bool needs_address_in(const NodeAction *action, const Network *network)
{
    return needs_new_machine(action) && action->node->network == network && !settled_address(action);
}

Addresses free_addresses(Arena *a, const Inputs *inputs, const World *world, NodeActions actions)
{
    const Spec *spec = inputs->spec;
    AddressSearch search = {a, inputs, claims_with_strays(a, inputs->others, world->strays, spec->name),
                            .taken = named_addresses(a, spec)};
    Addresses given = {arena_alloc(a, actions.count * sizeof(Address)), actions.count, 0};
    each(address, world->answering)
        push(a, search.taken, *address);
    each(address, world->abandoned_addresses)
        push(a, search.taken, *address);
    each(network, spec->networks) {
        search.range = (*network)->node_range;
        search.found.count = search.count = 0;
        each(action, actions)
            search.count += needs_address_in(action, *network);
        search_range(&search);
        for (size_t i = 0, used = 0; i < actions.count && used < search.found.count; i++)
            if (needs_address_in(&actions.items[i], *network))
                given.items[i] = search.found.items[used++];
    }
    return given;
}

Address settled_address(const NodeAction *action)
{
    if (action->node->address || !action->record || action->cedes_address)
        return action->node->address;
    return range_has(action->node->network->subnet, action->record->address) ? action->record->address : 0;
}

int settled_vmid(const NodeAction *action)
{
    if (action->node->vmid || !action->record)
        return action->node->vmid;
    const Vm *vm = &action->facts->vm;
    return vm->presence == FACT_PRESENT ? vm->vmid : vm->vmid_taken ? 0 : action->record->vmid;
}

static CryptoKey derive(Arena *a, const Inputs *inputs, const NodeSpec *node, const char *what)
{
    return key_derive(&inputs->seed, str_format(a, "%s/%s/%s", inputs->spec->name, node->name, what));
}

void fill_macs(Arena *a, const Inputs *inputs, const NodeSpec *node, NodeRecord *record)
{
    record->macs.capacity = 0;
    while (record->macs.count < node->nics.count) {
        CryptoKey random = derive(a, inputs, node, str_format(a, "mac%zu", record->macs.count));
        const unsigned char *b = random.bytes;
        /* Locally administered, with 40 random bits, so that it meets none of Proxmox's own. */
        push(a, record->macs, str_format(a, "02:%02X:%02X:%02X:%02X:%02X", b[0], b[1], b[2], b[3], b[4]));
    }
}

NodeRecord new_record(Arena *a, const Inputs *inputs, const NodeAction *action)
{
    const NodeSpec *node = action->node;
    CryptoKey random = derive(a, inputs, node, "uuid");
    random.bytes[6] = (random.bytes[6] & 0x0F) | 0x40;
    random.bytes[8] = (random.bytes[8] & 0x3F) | 0x80;
    const char *hex = hex_encode(a, random.bytes, 16);
    NodeRecord record = {.name = node->name,
                         .hostname = node->hostname,
                         .keeps_hostname = node->keeps_hostname,
                         .pool = node->pool,
                         .controlplane = node->controlplane,
                         .uuid = str_format(a, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20),
                         .vmid = settled_vmid(action),
                         .address = settled_address(action),
                         .host_key = node->host,
                         .owned = machine_owned(a, node)};
    /* A successor keeps the MACs, so that DHCP reservations and switch rules still hold. A lost VM may return. */
    bool inherits = action->record && !action->facts->vm.lost_host;
    for (size_t i = 0; inherits && i < action->record->macs.count && i < node->nics.count; i++)
        push(a, record.macs, action->record->macs.items[i]);
    fill_macs(a, inputs, node, &record);
    if (node->mac && record.macs.count)
        record.macs.items[0] = node->mac;
    /* No VM ever stood for the old record, or none is left; but its seed, named after its UUID, may. */
    if (action->kind == NODE_CREATE && action->record) {
        record.uuid = action->record->uuid;
        record.seed_host = action->record->seed_host;
    }
    return record;
}

static void check_addresses(Planner *planner, Range range, const char *path, const char *name)
{
    Arena *a = planner->arena;
    if (!range.last)
        return;
    const char *text = range_format_short(a, range);
    const char *cluster = claimed_by(planner->claims, CLAIM_ADDRESS, range);
    const NodeRecord *holder =
        planner->inputs->operation == OPERATION_RECREATE && name ? NULL : own_holder(planner->inputs, name, range, 0);
    if (cluster)
        problem_error(planner->problems, path, "Pick another, or free it there.", "%s is held by the cluster %s.", text,
                      cluster);
    else if (holder)
        problem_error(planner->problems, path, "Pick another, or move that node in an earlier apply.",
                      "%s is held by the node %s.", text, holder->name);
    else if (range.first == range.last && addresses_have(planner->world->answering, range.first))
        problem_error(planner->problems, path, "Pick a free address, or turn off the machine that has it.",
                      "Something already answers at %s.", text);
}

static void check_pinned_vmid(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    int vmid = action->node->vmid;
    const char *cluster = claimed_by(planner->claims, CLAIM_VMID, (Range){(Address)vmid, (Address)vmid}),
               *holder = NULL;
    const NodeRecord *record = own_holder(planner->inputs, action->node->name, (Range){0}, vmid);
    if (cluster || record)
        holder = str_format(a, "the %s %s", cluster ? "cluster" : "node", cluster ? cluster : record->name);
    else if (!vmids_have(planner->world->site.free_vmids, vmid) && action->facts->vm.vmid != vmid)
        holder = "another guest";
    const ListedGuest *guest = listed_guest(planner->world->site.guests, vmid);
    if (holder && !cluster && !record && guest)
        holder = str_format(a, "%s on %s", str_or(guest->name, "another guest"), guest->host);
    if (holder)
        problem_error(planner->problems, node_key_path(a, action->node, "vmid"),
                      "Pick another, or remove the key to get a free one.", "VMID %d is taken by %s.", vmid, holder);
}

static void warn_of_shared_identity(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeRecord *old = action->record, *next = &action->next;
    const char *shared = next->address == old->address                   ? address_format(a, next->address)
                         : str_eq(action->node->mac, old->macs.items[0]) ? action->node->mac
                                                                         : NULL;
    if (shared)
        problem_warning(planner->problems, str_format(a, "nodes.%s", next->name),
                        str_format(a, "Before you turn %s on again, see that VM %d does not start with it.",
                                   action->facts->vm.lost_host, old->vmid),
                        "The new %s must have %s, as its old VM does.", next->name, shared);
}

static int take_vmid(const Planner *planner, size_t *used)
{
    Vmids confirmed = planner->world->site.free_vmids;
    while (*used < confirmed.count) {
        int vmid = confirmed.items[(*used)++];
        bool pinned = false;
        each(node, planner->spec->nodes)
            pinned = pinned || node->vmid == vmid;
        if (!pinned)
            return vmid;
    }
    return 0;
}

static void place_node(Planner *planner, Placer *placer, NodeAction *action)
{
    Arena *a = planner->arena;
    const Allotment *allotment = by_key(planner->inputs->allotted, action->node->name);
    const NodeSpec *node =
        without_lost_pins(a, planner->inputs, spec_node(planner->spec, action->node->name), &action->facts->vm);
    Placement placement =
        placer_place(placer, template_fit(a, &planner->world->template, planner->image, node, planner->problems),
                     (Placement){.host = allotment ? allotment->host : NULL}, action->facts->vm.vmid);
    action->host = placement.host;
    action->node = node->storages.count ? node_on_storage(a, node, placement.storage) : node;
    action->next.owned = machine_owned(a, action->node);
    const NodeAction *predecessor = predecessor_of(planner, action);
    /* It is gone before the next successor is made. */
    if (predecessor)
        placer_release(placer, predecessor->record, &predecessor->facts->vm);
    if (node->huge_pages)
        ask_root_for_huge_pages(a, node, action->next.vmid, planner->problems);
}

/* The fewer hosts a node can have, the sooner it is placed, so that the others spread around it. */
static int freedom_of(const NodeSpec *node)
{
    return node->host ? 0 : node->devices.count ? 1 : 2;
}

static void place(Planner *planner)
{
    bool recreates = planner->inputs->operation == OPERATION_RECREATE;
    Placer *placer =
        placer_new(planner->arena, planner->inputs->site, &planner->world->site, planner->spec, planner->problems);
    each(action, planner->actions) {
        const Vm *vm = &action->facts->vm;
        if (recreates)
            placer_release_devices(placer, vm->vmid);
        if (action->kind == NODE_REPLACE || (action->kind == NODE_REMOVE && recreates))
            placer_release(placer, action->record, vm);
        else if (action->node && action->record)
            placer_note(placer, vm->host, action->node->controlplane);
    }
    each(action, planner->actions)
        if (action->node && needs_new_machine(action))
            machine_check_creation(planner->arena, &planner->world->site, planner->spec, action->node,
                                   planner->image.linked ? &planner->world->template.vm : NULL, planner->problems);
    for (int freedom = 0; freedom <= 2; freedom++)
        each(action, planner->actions)
            if (action->node && needs_new_machine(action) && freedom_of(action->node) == freedom)
                place_node(planner, placer, action);
    each(action, planner->actions) {
        if (action->kind != NODE_KEEP && action->kind != NODE_FINISH)
            continue;
        bool moves = upkeep_of(planner, action).moves;
        placer_check_growth(placer, action->node, &action->facts->vm, action->adjustments, moves);
        if (moves)
            placer_check_move(placer, action->node, &action->facts->vm);
    }
}

void allocate(Planner *planner)
{
    Arena *a = planner->arena;
    const Spec *spec = planner->spec;
    const Inputs *inputs = planner->inputs;
    bool site_seen = !planner->world->site.trouble;
    check_addresses(planner, (Range){spec->vip, spec->vip}, "network.vip", NULL);
    each(range, spec->load_balancer_ranges)
        check_addresses(planner, *range, "network.loadBalancerRange", NULL);

    Addresses addresses = free_addresses(a, inputs, planner->world, planner->actions);
    size_t vmids_used = 0;
    each(action, planner->actions) {
        if (!needs_new_machine(action)) {
            if (inputs->operation == OPERATION_ADOPT)
                check_addresses(planner, (Range){action->next.address, action->next.address}, "nodes",
                                action->next.name);
            continue;
        }
        NodeRecord *next = &action->next;
        *next = new_record(a, inputs, action);
        if (next->address)
            check_addresses(planner, (Range){next->address, next->address}, node_key_path(a, action->node, "address"),
                            next->name);
        else if (!(next->address = addresses.items[action - planner->actions.items]) &&
                 !problems_at(planner->problems, action->node->network->path) &&
                 !problems_at(planner->problems, "nodes"))
            problem_error(planner->problems, str_format(a, "%s.nodeRange", action->node->network->path),
                          "Widen the range. Addresses that answer, or that another cluster holds, are skipped.",
                          "The range has no free address left for %s.", next->name);
        if (action->facts->vm.lost_host)
            warn_of_shared_identity(planner, action);
        if (action->node->vmid && site_seen)
            check_pinned_vmid(planner, action);
        if (!next->vmid && !(next->vmid = take_vmid(planner, &vmids_used)) && site_seen)
            problem_error(planner->problems, "site", "Pin one with nodes.NAME.vmid.",
                          "Proxmox offers no free VMID for %s.", next->name);
    }
    if (site_seen)
        place(planner);
}
