#include "slipway/model.h"

/* Proxmox shows notes as Markdown, which leaves a comment out. */
#define OPENING "<!-- slipway "

const char *mark_format(Arena *a, const VmMark *mark)
{
    Strings addresses = {0};
    push(a, addresses, address_format(a, mark->address));
    each(range, mark->shared)
        push(a, addresses, range_format_short(a, *range));
    return str_format(a, OPENING "appliance=%s cluster=%s node=%s uuid=%s vmid=%d addresses=%s -->", mark->appliance,
                      mark->cluster, mark->node, mark->uuid, (int)mark->vmid, strings_join(a, addresses, ","));
}

/* Where the next mark starts, and through `size` how long it is. */
static const char *next_mark(const char *notes, size_t *size)
{
    for (const char *start = notes; start && (start = strstr(start, OPENING)); start++) {
        const char *end = strstr(start, "-->");
        *size = end ? (size_t)(end - start) + strlen("-->") : 0;
        if (end && *size <= strcspn(start, "\n"))
            return start;
    }
    return NULL;
}

const char *mark_line(Arena *a, const char *notes)
{
    const char *line = NULL;
    for (size_t size; (notes = next_mark(notes, &size)); notes += size)
        line = str_slice(a, notes, size);
    return line;
}

const char *notes_without_mark(Arena *a, const char *notes)
{
    Buffer rest = {.arena = a};
    size_t size;
    for (const char *start; (start = next_mark(notes, &size)); notes = start + size)
        buffer_add(&rest, notes, (size_t)(start - notes));
    buffer_printf(&rest, "%s", str_or(notes, ""));
    return str_trim(a, rest.data);
}

const char *notes_with_mark(Arena *a, const char *notes, const char *line)
{
    const char *own = notes_without_mark(a, notes);
    return line ? str_format(a, "%s%s%s", own, *own ? "\n\n" : "", line) : own;
}

VmMark mark_read(Arena *a, const char *notes)
{
    Strings words = str_split(a, mark_line(a, notes), " ");
    Pairs parts = {0};
    each(word, words)
        if (strchr(*word, '='))
            push(a, parts, (Pair){str_slice(a, *word, strcspn(*word, "=")), strchr(*word, '=') + 1});
    VmMark mark = {pairs_get(parts, "appliance"), pairs_get(parts, "cluster"), pairs_get(parts, "node"),
                   .uuid = pairs_get(parts, "uuid")};
    Strings addresses = str_split(a, pairs_get(parts, "addresses"), ",");
    if (!mark.appliance || !str_matches(mark.cluster, rule_name.pattern) || !mark.node || !addresses.count ||
        !str_to_int(pairs_get(parts, "vmid"), &mark.vmid) || !address_parse(addresses.items[0], &mark.address))
        return (VmMark){0};
    for (size_t i = 1; i < addresses.count; i++) {
        Range range;
        if (address_parse(addresses.items[i], &range.first))
            push(a, mark.shared, (Range){range.first, range.first});
        else if (range_parse(addresses.items[i], &range))
            push(a, mark.shared, range);
    }
    return mark;
}
