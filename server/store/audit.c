#include "sql.h"

#include <inttypes.h>

/* The newest entry's id and link, sealed, so that cutting off the end of the trail shows too. */
static const char head_setting[] = "audit.head";

static json_t *read_head(Arena *a, Store *store, Error *error)
{
    AUTO_ERROR missing = {0};
    json_t *head = setting_get(a, store, head_setting, &missing);
    if (!head && missing.kind != ERROR_NOT_FOUND) {
        error_set(error, missing.kind, "%s", missing.message);
        return NULL;
    }
    return head ? head : jpack(a, "{si ss}", "id", 0, "link", "");
}

static const char *link_of(Arena *a, const Store *store, const char *previous, json_t *row)
{
    json_object_del(row, "link");
    return store_keyed_hash(a, store, "audit", str_format(a, "%s\n%s", previous, jdump_canonical(a, row)));
}

bool audit_add(Store *store, const AuditEntry *entry, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    json_t *head = read_head(a, store, error);
    if (!head)
        return false;
    int64_t id = jint(head, "id") + 1, at = time_now();
    const char *details = jdump(a, entry->details);
    json_t *row =
        jpack(a, "{sI sI ss ss ss ss ss}", "id", (json_int_t)id, "at", (json_int_t)at, "actor", entry->actor, "action",
              entry->action, "target", entry->target, "outcome", entry->outcome, "details", details);
    const char *link = link_of(a, store, jstr(head, "link"), row);
    return sql_run(store, error, "INSERT INTO audit VALUES (?1, ?2, ?3, ?4, ?5, ?6, seal('audit.details', ?1, ?7), ?8)",
                   "iissssss", id, at, entry->actor, entry->action, entry->target, entry->outcome, details, link) &&
           setting_put(store, head_setting, jpack(a, "{sI ss}", "id", (json_int_t)id, "link", link), error) &&
           transaction_commit(&transaction, error);
}

/* A site or a person may have a cluster's name too, and limits belong to the name. */
#define IS_FORMER                                                                          \
    "(id <= coalesce((SELECT last_entry FROM ended_clusters WHERE name = target), 0) AND " \
    "substr(action, 1, instr(action, '.')) IN ('plan.', 'job.', 'cluster.', 'credential.', 'snapshot.', 'log.'))"

/* All words in the entry together with at most one of its changes. Joined like this, a node's name is its host name
   too. */
#define DETAILS "CAST(unseal('audit.details', audit.id, details) AS TEXT)"
#define HAS_WORDS                                                                      \
    "EXISTS (SELECT 1 FROM (SELECT " DETAILS                                           \
    " AS text) LEFT JOIN json_each(text, '$.changes') WHERE has_words(actor || ' ' ||" \
    " action || ' ' || json_remove(text, '$.changes') || ' ' || target || '-' || coalesce(value, ''), ?9))"

static json_t *list_between(Arena *a, Store *store, AuditFilter filter, int64_t first, Error *error)
{
    return sql_rows(a, store, error,
                    "SELECT id, at AS [at:time], actor, action, target, outcome,"
                    " unseal('audit.details', id, details) AS [details:json], " IS_FORMER " AS [former:bool] FROM audit"
                    " WHERE id < ?1 AND id >= ?10 AND at >= ?3 AND at < ?4 AND coalesce(actor = ?5 COLLATE NOCASE, 1)"
                    " AND coalesce(instr(action || '.', lower(?6) || '.') = 1, 1)"
                    " AND coalesce(target = ?7 COLLATE NOCASE, 1) AND coalesce(outcome = lower(?8), 1)"
                    " AND (?11 OR NOT " IS_FORMER ") AND (?9 IS NULL OR " HAS_WORDS ") ORDER BY id DESC LIMIT ?2",
                    "iiiisssssii", filter.before, filter.limit, filter.since, filter.until ? filter.until : INT64_MAX,
                    filter.actor, filter.action, filter.target, filter.outcome, filter.text, first,
                    (int64_t)(filter.former || !filter.target));
}

/* A search goes through the trail in stretches, so that others get at the store in between. */
json_t *audit_list(Arena *a, Store *store, AuditFilter filter, Error *error)
{
    enum { STRETCH = 4000 };
    json_t *entries = jpack(a, "[]");
    for (filter.before = filter.before ? filter.before : INT64_MAX;; store_yield()) {
        const json_t *rows =
            sql_rows(a, store, error, "SELECT max(id) AS id FROM audit WHERE id < ?1", "i", filter.before);
        int64_t first = jint(json_array_get(rows, 0), "id") - STRETCH;
        json_t *found = rows ? list_between(a, store, filter, first, error) : NULL;
        if (!found)
            return NULL;
        json_array_extend(entries, found);
        filter.limit -= (int64_t)json_array_size(found);
        filter.before = first;
        if (filter.limit <= 0 || first <= 1)
            return entries;
    }
}

static json_t *verdict(Arena *a, int64_t entries, const char *problem)
{
    return jpack(a, "{sb sI ss?}", "intact", !problem, "entries", (json_int_t)entries, "problem", problem);
}

/* With the number of entries that lie outside the trail as it was left. */
static json_t *read_extent(Arena *a, Store *store, Error *error)
{
    AUTO_TRANSACTION consistent = transaction_begin(store);
    json_t *head = read_head(a, store, error),
           *rows = head ? sql_rows(a, store, error, "SELECT count(*) AS count FROM audit WHERE id < 1 OR id > ?1", "i",
                                   jint(head, "id"))
                        : NULL;
    if (rows)
        jset_int(head, "outside", jint(json_array_get(rows, 0), "count"));
    return rows ? head : NULL;
}

/* Entries never change, so no transaction is held while they are checked. */
json_t *audit_verify(Arena *a, Store *store, Error *error)
{
    const json_t *head = read_extent(a, store, error);
    if (!head)
        return NULL;
    Buffer previous = {.arena = a};
    int64_t last = jint(head, "id");
    for (int64_t id = 1; id <= last; id++) {
        AUTO_ARENA scratch = arena_new();
        AUTO_ERROR unreadable = {0};
        if (id % 2000 == 0)
            store_yield();
        json_t *row = json_array_get(
            sql_rows(
                scratch, store, &unreadable,
                "SELECT id, at, actor, action, target, outcome, unseal('audit.details', id, details) AS details, link"
                " FROM audit WHERE id = ?1",
                "i", id),
            0);
        const char *link = str_copy(scratch, jstr(row, "link"));
        if (!link || !secrets_equal(link, link_of(scratch, store, buffer_text(&previous), row)))
            return verdict(
                a, id - 1,
                str_format(a, "Entry %" PRId64 " was %s.", id, row || unreadable.kind ? "changed" : "removed"));
        previous.size = 0;
        buffer_add(&previous, link, strlen(link));
    }
    /* Making the first admin is the first entry, so only an appliance without users has none. */
    bool has_users = true;
    if (!last && !users_exist(store, &has_users, error))
        return NULL;
    bool complete =
        (last > 0 || !has_users) && !jint(head, "outside") && str_eq(buffer_text(&previous), jstr(head, "link"));
    return verdict(a, last, complete ? NULL : "The trail does not end where Slipway left it.");
}
