/* A plan as a pull request's comment. All that users wrote stands in code blocks, where it mentions and runs nothing.
 */
#include "internal.h"

/* GitHub takes 65,536 characters. */
enum { MOST_FOR_CHANGES = 48000, MOST_FOR_PROBLEMS = 12000, LINE_WIDTH = 110 };

/* False when the lines did not all fit. */
static bool add_block(Buffer *page, const char *language, Strings lines, size_t most)
{
    Buffer body = {.arena = page->arena};
    size_t shown = 0;
    for (; shown < lines.count && body.size + strlen(lines.items[shown]) < most; shown++)
        buffer_printf(&body, "%s\n", str_printable(page->arena, lines.items[shown]));
    const char *fence = "```";
    while (str_has(body.data, fence))
        fence = str_format(page->arena, "%s%s", fence, fence);
    if (shown)
        buffer_printf(page, "\n%s%s\n%s%s\n", fence, language, body.data, fence);
    return shown == lines.count;
}

static Strings change_lines(Arena *a, const json_t *plan)
{
    PlanLines lines = describe_changes(a, jget(plan, "changes"), jget(plan, "configurations"));
    Strings texts = {0};
    each(line, lines)
        push(a, texts,
             line->kind == LINE_DIFF     ? str_format(a, "%c     %s", *line->text, line->text + 1)
             : line->kind == LINE_TITLE  ? str_format(a, "\n%s", line->text)
             : line->kind == LINE_CHANGE ? wrapped(a, str_format(a, "!%s", line->text + 1), LINE_WIDTH, 2)
                                         : wrapped(a, line->text, LINE_WIDTH, 2));
    return texts;
}

/* In full, even when the changes are cut short. */
static const char *destroyed(Arena *a, const json_t *plan)
{
    Strings targets = {0};
    each_json(change, jget(plan, "changes"))
        if (jbool(change, "destructive"))
            push(a, targets, jstr(change, "target"));
    return str_shorten(a, strings_join(a, targets, ", "), 2000);
}

const char *plan_as_markdown(Arena *a, const json_t *plan)
{
    Buffer page = {.arena = a};
    int64_t id = jint(plan, "id");
    const char *cluster = jstr(plan, "cluster");
    if (id)
        buffer_printf(&page, "### Plan %" PRId64 " for `%s`: %s\n", id, cluster, jstr(plan, "summary"));
    else if (cluster)
        buffer_printf(&page, "### No plan for `%s`: it has errors\n", cluster);
    else
        buffer_printf(&page, "### No plan: the definition has errors\n");
    if (id && jbool(plan, "destructive"))
        buffer_printf(&page, "\n**It destroys data**, and takes `--allow-destroy`: `%s`.\n", destroyed(a, plan));
    if (id && jbool(plan, "secondApproval"))
        buffer_printf(&page, "\nA second person must approve it in Slipway.\n");
    Strings notes = {0};
    each_json(grant, id ? jget(plan, "grants") : NULL)
        push(a, notes, str_format(a, "Only an admin can approve it, because it %s.", json_string_value(grant)));
    each_json(problem, jget(plan, "problems"))
        push(a, notes, wrapped(a, problem_text(a, problem), LINE_WIDTH, 0));
    bool whole = add_block(&page, "text", notes, MOST_FOR_PROBLEMS);
    if (id)
        whole = add_block(&page, "diff", change_lines(a, plan), MOST_FOR_CHANGES) && whole;
    if (!whole && id)
        buffer_printf(&page, "\n**This is not all of it.** `slipway plan --plan %" PRId64 "` shows the rest.\n", id);
    if (id)
        buffer_printf(&page, "\n%s`slipway apply --plan %" PRId64 "%s` applies exactly this, or refuses.\n",
                      jstr(plan, "commit") ? str_format(a, "From commit %s. ", jstr(plan, "commit")) : "", id,
                      jbool(plan, "destructive") ? " --allow-destroy" : "");
    return buffer_text(&page);
}
