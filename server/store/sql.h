#pragma once

#include "slipway/store.h"

#include <pthread.h>
#include <sqlite3.h>

typedef struct {
    CryptoKey sealing; /* new at each rotation */
    CryptoKey hashing; /* stays, since tokens cannot be hashed again */
} DataKeys;

typedef struct {
    void (*then)(const void *context);
    const void *context;
    int depth; /* of the innermost open transaction that could still undo it */
} CommitHook;

struct Store {
    sqlite3 *db;
    pthread_mutex_t lock; /* recursive; held for the whole of a transaction */
    json_t *statements;   /* SQL to its place in `prepared` */
    LIST(sqlite3_stmt *) prepared;
    Arena *arena;
    int64_t progress_changes; /* rows that sql_note_progress has written */
    int64_t other_commits;    /* by other programs, as last read */
    int depth;
    Arena *hook_arena; /* while there are hooks */
    LIST(CommitHook) hooks;
    bool broken; /* the open transaction did not begin, or SQLite rolled it back */
    int folder_lock;
    const char *folder, *snapshot_folder, *key_path;
    atomic_bool has_passphrase;
    DataKeys keys;
    CryptoKey former_sealing; /* until a rotation has sealed everything anew */
    bool has_former_sealing;
    pthread_mutex_t rotating; /* keeps a backup and a rotation apart */
};

/* `types` has a letter per parameter: s text, i int64_t, j JSON. NULL binds null.
   Rows come back as objects. A column named `x:json`, `x:bool` or `x:time` is converted.
   SQL seals with seal('table.column', row, value), and opens with unseal(). */
json_t *sql_rows(Arena *a, Store *store, Error *error, const char *sql, const char *types, ...);
bool sql_run(Store *store, Error *error, const char *sql, const char *types, ...);
/* As sql_run, for a job's steps and its log. */
bool sql_note_progress(Store *store, Error *error, const char *sql, const char *types, ...);
/* The first of `rows`; else ERROR_NOT_FOUND with the message. */
json_t *sql_first(json_t *rows, Error *error, const char *format, ...) PRINTF(3, 4);
bool sql_next_id(Store *store, const char *counter, int64_t *id, Error *error);
bool sql_fail(Store *store, Error *error);
void sql_add_functions(Store *store);
bool sql_script(Store *store, const char *script, Error *error);
/* Between the pieces of a long task. The store's lock lets whoever has just held it overtake those who wait. */
void store_yield(void);

/* open.c */
Store *store_new(Arena *a, const char *folder, const char *key_path);
bool store_lock_folder(Store *store, Error *error);
/* Opens the file, and gives its format's number, unless that is too new. */
bool store_connect(Store *store, const char *path, int *version, Error *error);

/* backup.c: puts the files of a backup that has been unlocked into the staged store's folder. */
bool backup_unpack(Store *staged, Source content, Error *error);

/* keys.c */
/* Finishes a rotation that was cut off. */
bool keys_unwrap(Store *store, const Secret *passphrase, Error *error);
/* With the master key, which is made if there is none. */
bool keys_wrap(Store *store, const Secret *passphrase, Error *error);

/* Writes a new master key beside the one in use, which must be the only one. */
bool keys_make_next(Store *store, const Secret *passphrase, CryptoKey *master, Error *error);
bool keys_wrap_with(Store *store, const CryptoKey *master, Error *error);
/* Once the database is committed under it. */
bool keys_promote_next(Store *store, Error *error);

/* rotation.c */
/* Takes up the key that a rotation had yet to replace when it was cut off. */
bool rotation_load(Store *store, Error *error);
/* Seals anew what is still under that key. */
bool rotation_finish(Store *store, Error *error);

/* restoration.c */
bool restoration_begin(Store *staged, Error *error);
