#include "sql.h"

bool outbox_add(Store *store, const json_t *content, Error *error)
{
    int64_t id;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return sql_next_id(store, "outbox", &id, error) &&
           sql_run(store, error, "INSERT INTO outbox VALUES (?1, 0, seal('outbox.content', ?1, ?2))", "ij", id,
                   content) &&
           transaction_commit(&transaction, error);
}

json_t *outbox_list(Arena *a, Store *store, Error *error)
{
    return sql_rows(a, store, error,
                    "SELECT id, due, unseal('outbox.content', id, content) AS [content:json] FROM outbox ORDER BY id",
                    "");
}

bool outbox_update(Store *store, int64_t id, int64_t due, const json_t *content, Error *error)
{
    return content ? sql_run(store, error,
                             "UPDATE outbox SET due = ?2, content = seal('outbox.content', id, ?3) WHERE id = ?1",
                             "iij", id, due, content)
                   : sql_run(store, error, "DELETE FROM outbox WHERE id = ?1", "i", id);
}
