#include "internal.h"

AuditEntry call_entry(const Call *call, const char *target, const char *outcome, json_t *details)
{
    json_t *all = jpack(call->arena, "{ss ss*}", "from", call->peer, "token",
                        call->caller.kind == CREDENTIAL_TOKEN ? call->caller.name : NULL);
    jmerge(all, details);
    return (AuditEntry){str_or(call->caller.user, "-"), str_or(call->action, "request"), str_or(target, "-"), outcome,
                        all};
}

bool call_audit(Call *call, const char *target, json_t *details)
{
    AuditEntry entry = call_entry(call, target, "ok", details);
    return audit_add(call->app->store, &entry, &call->error);
}

json_t *call_commit(Call *call, Transaction *transaction, const char *target, json_t *details, json_t *answer)
{
    return answer && call_audit(call, target, details) && transaction_commit(transaction, &call->error) ? answer : NULL;
}

void call_set_code(Call *call, const char *code)
{
    call->error_details = jpack(call->arena, "{ss}", "code", code);
}

bool call_refuse_field(Call *call, const char *field, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_set(&call->error, ERROR_INVALID, "%s", str_vformat(call->arena, format, args));
    va_end(args);
    call->error_details = jpack(call->arena, "{ss}", "field", field);
    return false;
}

bool call_may_replace(Call *call, const char *what, bool exists)
{
    if (!exists || !str_eq(jstr(call->query, "create"), "true"))
        return true;
    call_refuse_field(call, "name", "There is already a %s named %s.", what, call->name);
    call->error.kind = ERROR_CONFLICT;
    return fail_hint(&call->error, "Choose another name, or change that one.");
}

int64_t call_limit(const Call *call)
{
    int64_t limit = jint(call->query, "limit");
    return limit < 1 ? 100 : limit > 1000 ? 1000 : limit;
}

static bool read_filter(Call *call, AuditFilter *filter)
{
    const json_t *query = call->query;
    *filter = (AuditFilter){.before = jint(query, "before"),
                            .limit = call_limit(call),
                            .actor = jstr(query, "actor"),
                            .action = jstr(query, "action"),
                            .target = jstr(query, "target"),
                            .outcome = jstr(query, "outcome"),
                            .text = jstr(query, "search"),
                            .former = lists_former(call, jstr(query, "target"))};
    return ((!jget(query, "since") || time_parse(jstr(query, "since"), &filter->since)) &&
            (!jget(query, "until") || time_parse(jstr(query, "until"), &filter->until))) ||
           fail(&call->error, ERROR_INVALID, "since and until take a time such as 2027-01-09T02:00:00Z.");
}

json_t *list_audit(Call *call)
{
    AuditFilter filter;
    return read_filter(call, &filter) ? audit_list(call->arena, call->app->store, filter, &call->error) : NULL;
}

typedef struct {
    Call *call;
    AuditFilter filter;
    bool csv, ended;
    Buffer page;
    size_t sent;
} Export;

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. */
static void add_cell(Arena *a, Buffer *page, const char *text, const char *after)
{
    buffer_printf(page, "\"%s%s\"%s", str_matches(text, "^[[:space:]]*[=+@-].|^[\t\r]") ? "'" : "",
                  str_replace(a, text, "\"", "\"\""), after);
}

static bool fill_page(Export *export)
{
    static const char *const columns[] = {"id",     "at",      "actor",        "action",
                                          "target", "outcome", "details.from", "details"};
    AUTO_ARENA a = arena_new();
    json_t *entries = audit_list(a, export->call->app->store, export->filter, &export->call->error);
    export->page.size = export->sent = 0;
    export->ended = (int64_t)json_array_size(entries) < export->filter.limit;
    each_json(entry, entries) {
        export->filter.before = jint(entry, "id");
        if (!export->csv)
            buffer_printf(&export->page, "%s\n", jdump(a, entry));
        for (size_t i = 0; export->csv && i < COUNT(columns); i++)
            add_cell(a, &export->page, jget(entry, columns[i]) ? jtext(a, jget(entry, columns[i])) : "",
                     i + 1 < COUNT(columns) ? "," : "\r\n");
    }
    return entries;
}

static int64_t read_export(void *context, char *into, size_t room)
{
    Export *export = context;
    if (export->sent == export->page.size && !export->ended && !fill_page(export))
        return -1;
    size_t size = room < export->page.size - export->sent ? room : export->page.size - export->sent;
    memcpy(into, buffer_text(&export->page) + export->sent, size);
    export->sent += size;
    return (int64_t)size;
}

json_t *export_audit(Call *call)
{
    Export *export = NEW(call->arena, Export);
    const char *format = str_or(jstr(call->query, "format"), "jsonl");
    *export = (Export){call, .csv = str_eq(format, "csv"), .page = {.arena = call->arena}};
    if (!export->csv && !str_eq(format, "jsonl"))
        error_set(&call->error, ERROR_INVALID, "The format is jsonl or csv.");
    if (call->error.kind || !read_filter(call, &export->filter) || !call_audit(call, NULL, call->query))
        return NULL;
    /* The mark tells a spreadsheet that the text is UTF-8. */
    if (export->csv)
        buffer_printf(&export->page, "\xEF\xBB\xBF"
                                     "id,at,actor,action,target,outcome,from,details\r\n");
    call->download = (Source){read_export, export, -1};
    call->media_type = export->csv ? "text/csv; charset=utf-8" : "application/jsonl";
    return json_null();
}

json_t *verify_audit(Call *call)
{
    return audit_verify(call->arena, call->app->store, &call->error);
}
