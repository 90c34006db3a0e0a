#pragma once

#include "slipway/store.h"

#include <pthread.h>
#include <sqlite3.h>

struct Store {
    sqlite3 *db;
    pthread_mutex_t lock; /* recursive; held for the whole of a transaction */
    int depth;
    bool broken; /* the open transaction did not begin, or SQLite rolled it back */
    int folder_lock;
    const char *snapshot_folder;
    CryptoKey data_key;
};

/* `types` has a letter per parameter: s text, i int64_t, j JSON. NULL binds null.
   Rows come back as objects. A column named `x:json`, `x:bool` or `x:time` is converted.
   SQL seals with seal('table.column', row, value), and opens with unseal(). */
json_t *sql_rows(Arena *a, Store *store, Error *error, const char *sql, const char *types, ...);
bool sql_run(Store *store, Error *error, const char *sql, const char *types, ...);
/* The first of `rows`; else ERROR_NOT_FOUND with the message. */
json_t *sql_first(json_t *rows, Error *error, const char *format, ...) PRINTF(3, 4);
bool sql_next_id(Store *store, const char *counter, int64_t *id, Error *error);
bool sql_fail(Store *store, Error *error);
void sql_add_functions(Store *store);
/* A hash that nobody can make without the data key. */
const char *store_keyed_hash(Arena *a, const Store *store, const char *purpose, const char *message);
