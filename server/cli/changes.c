/* A plan's changes as lines, with like nodes shown once. */
#include "internal.h"

typedef struct {
    Arena *arena;
    PlanLines lines;
    Strings shown_diffs;
} Page;

static void add_diff(Page *page, const char *diff)
{
    Arena *a = page->arena;
    if (strings_have(page->shown_diffs, diff)) {
        push(a, page->lines, (PlanLine){LINE_TEXT, "      The same difference as above."});
        return;
    }
    push(a, page->shown_diffs, diff);
    Strings lines = str_split(a, diff, "\n");
    /* The first three name the document and lines that no file has. */
    for (size_t i = 3; i < lines.count; i++)
        push(a, page->lines, (PlanLine){LINE_DIFF, str_starts(lines.items[i], "@@") ? " ..." : lines.items[i]});
}

static bool is_fact(const json_t *field)
{
    return !jget(field, "why") && !jget(field, "effect") && !jget(field, "diff") &&
           (!jget(field, "from") || !jget(field, "to"));
}

static const char *field_text(Arena *a, const json_t *field)
{
    const char *path = jstr(field, "path"), *why = jstr(field, "why");
    json_t *from = jget(field, "from"), *to = jget(field, "to");
    if (is_fact(field))
        return str_format(a, "%s %s", path, plain(a, to ? to : from));
    return str_format(a, "%s:%s%s", path,
                      jget(field, "diff") ? "" : str_format(a, " %s -> %s", plain(a, from), plain(a, to)),
                      !why                    ? ""
                      : jstr(field, "effect") ? str_format(a, "  [%s] %s", jstr(field, "effect"), why)
                                              : str_format(a, "  %s", why));
}

static bool all_have(json_t *group, size_t index)
{
    const json_t *first = json_array_get(jget(json_array_get(group, 0), "fields"), index);
    each_json(change, group)
        if (!json_equal(json_array_get(jget(change, "fields"), index), first))
            return false;
    return true;
}

/* Those that the whole group has, or else the others, after the node's name. */
static void add_fields(Page *page, json_t *group, const json_t *change, bool shared)
{
    Arena *a = page->arena;
    const char *start = shared ? "    " : str_format(a, "    %s: ", jstr(change, "target"));
    Strings facts = {0};
    each_json(field, jget(change, "fields")) {
        if (all_have(group, field_index) != shared)
            continue;
        if (is_fact(field))
            push(a, facts, field_text(a, field));
        else
            push(a, page->lines, (PlanLine){LINE_TEXT, str_format(a, "%s%s", start, field_text(a, field))});
        if (jget(field, "diff"))
            add_diff(page, jstr(field, "diff"));
    }
    if (facts.count)
        push(a, page->lines, (PlanLine){LINE_TEXT, str_format(a, "%s%s", start, strings_join(a, facts, ", "))});
}

/* With N for the node's number. */
static const char *general_summary(Arena *a, const json_t *change)
{
    const char *target = jstr(change, "target"), *summary = jstr(change, "summary");
    return str_matches(target, "-[0-9]+$")
               ? str_replace(a, summary, target, str_format(a, "%.*s-N", (int)(strrchr(target, '-') - target), target))
               : summary;
}

static void add_group(Page *page, json_t *group)
{
    Arena *a = page->arena;
    const json_t *first = json_array_get(group, 0);
    bool creates = str_eq(jstr(first, "action"), "create"), destroys = jbool(first, "destructive");
    Strings targets = {0};
    each_json(change, group)
        push(a, targets, jstr(change, "target"));
    push(a, page->lines,
         (PlanLine){destroys  ? LINE_DESTROY
                    : creates ? LINE_CREATE
                              : LINE_CHANGE,
                    str_format(a, "%s %s %s",
                               destroys  ? "-"
                               : creates ? "+"
                                         : "~",
                               jstr(first, "action"), strings_join(a, targets, ", "))});
    push(a, page->lines,
         (PlanLine){LINE_TEXT,
                    str_format(a, "    %s", targets.count > 1 ? general_summary(a, first) : jstr(first, "summary"))});
    add_fields(page, group, first, true);
    each_json(change, group)
        add_fields(page, group, change, false);
}

/* Alike but for what belongs to one machine. */
static const char *likeness_of(Arena *a, const json_t *change)
{
    json_t *traits = jpack(a, "[O s]", jget(change, "action"), general_summary(a, change));
    each_json(field, jget(change, "fields"))
        json_array_append(traits,
                          str_matches(jstr(field, "path"), "^(host|vmid|address|mac)$") ? jget(field, "path") : field);
    return jdump_canonical(a, traits);
}

static void add_changes(Page *page, json_t *changes, bool destructive)
{
    Arena *a = page->arena;
    json_t *groups = jpack(a, "{}"), *group;
    each_json(change, changes) {
        const char *likeness = likeness_of(a, change);
        if (jbool(change, "destructive") != destructive)
            continue;
        if (!json_object_get(groups, likeness))
            json_object_set(groups, likeness, jpack(a, "[]"));
        json_array_append(json_object_get(groups, likeness), change);
    }
    if (destructive && json_object_size(groups))
        push(a, page->lines, (PlanLine){LINE_TITLE, "Destructive:"});
    const char *likeness;
    json_object_foreach(groups, likeness, group)
        add_group(page, group);
}

PlanLines describe_changes(Arena *a, json_t *changes, json_t *configurations)
{
    Page page = {.arena = a};
    add_changes(&page, changes, false);
    each_json(configuration, configurations) {
        push(a, page.lines,
             (PlanLine){LINE_TITLE, str_format(a, "The configuration of %s:", plain(a, jget(configuration, "nodes")))});
        add_diff(&page, jstr(configuration, "diff"));
    }
    /* Last, so that it is what the question follows. */
    add_changes(&page, changes, true);
    return page.lines;
}

void print_changes(Arena *a, json_t *changes, json_t *configurations)
{
    static const char *const styles[] = {
        [LINE_TEXT] = "0", [LINE_TITLE] = "1", [LINE_CREATE] = "1;32", [LINE_CHANGE] = "1;33", [LINE_DESTROY] = "1;31"};
    PlanLines lines = describe_changes(a, changes, configurations);
    each(line, lines) {
        const char *text = line->text;
        if (line->kind == LINE_DIFF)
            printf("    %s\n", styled(a, *text == '+' ? "32" : *text == '-' ? "31" : "2", text));
        else
            printf("%s%s\n", line->kind == LINE_TITLE ? "\n" : "",
                   styled(a, styles[line->kind], wrapped(a, text, terminal_width(stdout), 2)));
    }
}
