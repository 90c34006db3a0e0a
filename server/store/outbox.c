#include "sql.h"

bool outbox_add(Store *store, const char *channel, Notification notification, Error *error)
{
    AUTO_ARENA a = arena_new();
    int64_t id;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return sql_next_id(store, "outbox", &id, error) &&
           sql_run(store, error, "INSERT INTO outbox VALUES (?1, 0, seal('outbox.content', ?1, ?2))", "ij", id,
                   encode(a, &outbox_entry_codec, &(OutboxEntry){.channel = channel, .notification = notification})) &&
           transaction_commit(&transaction, error);
}

bool outbox_list(Arena *a, Store *store, Outbox *outbox, Error *error)
{
    json_t *rows =
        sql_rows(a, store, error,
                 "SELECT id, due, unseal('outbox.content', id, content) AS [content:json] FROM outbox ORDER BY id", "");
    *outbox = (Outbox){0};
    each_json(row, rows) {
        OutboxEntry entry = {jint(row, "id"), .due = jint(row, "due")};
        if (!decode(a, &outbox_entry_codec, jget(row, "content"), &entry, "A notification", error))
            return false;
        push(a, *outbox, entry);
    }
    return rows;
}

bool outbox_update(Store *store, const OutboxEntry *entry, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error, "UPDATE outbox SET due = ?2, content = seal('outbox.content', id, ?3) WHERE id = ?1",
                   "iij", entry->id, entry->due, encode(a, &outbox_entry_codec, entry));
}

bool outbox_delete(Store *store, int64_t id, Error *error)
{
    return sql_run(store, error, "DELETE FROM outbox WHERE id = ?1", "i", id);
}
