#include "sql.h"

bool sql_fail(Store *store, Error *error)
{
    int code = sqlite3_errcode(store->db);
    error_set(error, code == SQLITE_CONSTRAINT ? ERROR_CONFLICT : ERROR_INTERNAL, "The database failed: %s.",
              sqlite3_errmsg(store->db));
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        error_set_hint(error, "Check the disk that holds the data folder, and free some space.");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        error_set_hint(error, "The file is damaged. Move the data folder aside, and run `slipway backup restore`.");
    if (store->depth && sqlite3_get_autocommit(store->db))
        store->broken = true;
    return false;
}

static void seal_or_unseal(sqlite3_context *call, sqlite3_value **arguments, bool seal)
{
    if (sqlite3_value_type(arguments[2]) == SQLITE_NULL)
        return;
    AUTO_ARENA a = arena_new();
    const Store *store = sqlite3_user_data(call);
    const char *place = str_format(a, "%s[%s]", sqlite3_value_text(arguments[0]), sqlite3_value_text(arguments[1]));
    const char *data = sqlite3_value_blob(arguments[2]);
    Bytes in = {data, (size_t)sqlite3_value_bytes(arguments[2])}, out;
    if (seal) {
        out = crypto_seal(a, &store->keys.sealing, place, in);
        sqlite3_result_blob64(call, out.data, out.size, SQLITE_TRANSIENT);
    } else if (crypto_open(a, &store->keys.sealing, place, in, &out) ||
               (store->has_former_sealing && crypto_open(a, &store->former_sealing, place, in, &out))) {
        sqlite3_result_text64(call, out.data, out.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else {
        sqlite3_result_error(call, str_format(a, "%s was changed or damaged", place), -1);
    }
}

static void seal(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    seal_or_unseal(call, arguments, true);
}

static void unseal(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    seal_or_unseal(call, arguments, false);
}

static void has_words(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(values[0]),
               *words = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context, text && words && str_has_words(text, words));
}

void sql_add_functions(Store *store)
{
    sqlite3_create_function(store->db, "has_words", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, has_words, NULL, NULL);
    /* DIRECTONLY: a view or trigger that someone slipped into the file cannot call them. */
    sqlite3_create_function(store->db, "seal", 3, SQLITE_UTF8 | SQLITE_DIRECTONLY, store, seal, NULL, NULL);
    sqlite3_create_function(store->db, "unseal", 3, SQLITE_UTF8 | SQLITE_DIRECTONLY, store, unseal, NULL, NULL);
}

const char *store_keyed_hash(Arena *a, const Store *store, const char *purpose, const char *message)
{
    CryptoKey key = key_derive(&store->keys.hashing, purpose), hash = key_derive(&key, message);
    explicit_bzero(&key, sizeof key);
    return hex_encode(a, hash.bytes, CRYPTO_KEY_SIZE);
}

static json_t *column_value(Arena *a, sqlite3_stmt *statement, int column, const char *conversion)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return json_null();
    if (str_eq(conversion, ":bool"))
        return json_boolean(sqlite3_column_int(statement, column));
    if (str_eq(conversion, ":time"))
        return json_string(time_format(a, sqlite3_column_int64(statement, column)));
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    return json_string((const char *)sqlite3_column_text(statement, column));
}

static json_t *read_row(Arena *a, sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        size_t size = strcspn(name, ":");
        json_object_setn_new(row, name, size, column_value(a, statement, column, name + size));
    }
    return row;
}

static void bind_all(Arena *a, sqlite3_stmt *statement, const char *types, va_list args)
{
    for (int i = 0; types[i]; i++) {
        if (types[i] == 'i') {
            sqlite3_bind_int64(statement, i + 1, va_arg(args, int64_t));
        } else if (types[i] == 'j') {
            const json_t *value = va_arg(args, const json_t *);
            sqlite3_bind_text(statement, i + 1, value ? jdump(a, value) : NULL, -1, SQLITE_STATIC);
        } else {
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
        }
    }
}

/* With the lock held. No user's text is ever part of a statement, so there are few. */
static int prepare(Store *store, const char *sql, sqlite3_stmt **statement)
{
    const json_t *place = json_object_get(store->statements, sql);
    if (place) {
        *statement = store->prepared.items[json_integer_value(place)];
        return SQLITE_OK;
    }
    int code = sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    if (code == SQLITE_OK) {
        json_object_set_new(store->statements, sql, json_integer((json_int_t)store->prepared.count));
        push(store->arena, store->prepared, *statement);
    }
    return code;
}

/* Afterwards, since it is most of a large query's time, and needs no lock. */
static void parse_documents(json_t *rows, Strings columns)
{
    each_json(row, rows) {
        each(column, columns) {
            const char *text = json_string_value(json_object_get(row, *column));
            json_t *document = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
            if (document)
                json_object_set_new(row, *column, document);
            else if (text)
                json_object_del(row, *column);
        }
    }
}

static Strings document_columns(Arena *a, sqlite3_stmt *statement)
{
    Strings columns = {0};
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        if (str_has(name, ":json"))
            push(a, columns, str_slice(a, name, strcspn(name, ":")));
    }
    return columns;
}

static json_t *query(Arena *a, Store *store, Error *error, const char *sql, const char *types, va_list args)
{
    json_t *rows = jpack(a, "[]");
    sqlite3_stmt *statement = NULL;
    pthread_mutex_lock(&store->lock);
    /* Outside its transaction, a statement would be committed alone. */
    int code = store->broken ? SQLITE_ABORT : prepare(store, sql, &statement);
    if (code == SQLITE_OK) {
        bind_all(a, statement, types, args);
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            json_array_append_new(rows, read_row(a, statement));
    }
    if (code != SQLITE_DONE)
        sql_fail(store, error);
    Strings documents = document_columns(a, statement);
    if (statement) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
    pthread_mutex_unlock(&store->lock);
    parse_documents(rows, documents);
    return code == SQLITE_DONE ? rows : NULL;
}

json_t *sql_rows(Arena *a, Store *store, Error *error, const char *sql, const char *types, ...)
{
    va_list args;
    va_start(args, types);
    json_t *rows = query(a, store, error, sql, types, args);
    va_end(args);
    return rows;
}

bool sql_run(Store *store, Error *error, const char *sql, const char *types, ...)
{
    AUTO_ARENA a = arena_new();
    va_list args;
    va_start(args, types);
    bool done = query(a, store, error, sql, types, args);
    va_end(args);
    return done;
}

bool sql_note_progress(Store *store, Error *error, const char *sql, const char *types, ...)
{
    AUTO_ARENA a = arena_new();
    va_list args;
    va_start(args, types);
    pthread_mutex_lock(&store->lock);
    int64_t before = sqlite3_total_changes64(store->db);
    bool done = query(a, store, error, sql, types, args);
    store->progress_changes += sqlite3_total_changes64(store->db) - before;
    pthread_mutex_unlock(&store->lock);
    va_end(args);
    return done;
}

int64_t store_generation(Store *store, bool with_progress)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR unread = {0};
    pthread_mutex_lock(&store->lock);
    /* That counts the commits of other programs, such as the console's. */
    const json_t *rows = sql_rows(a, store, &unread, "PRAGMA data_version", "");
    store->other_commits = rows ? jint(json_array_get(rows, 0), "data_version") : store->other_commits;
    int64_t changes =
        sqlite3_total_changes64(store->db) + store->other_commits - (with_progress ? 0 : store->progress_changes);
    pthread_mutex_unlock(&store->lock);
    return changes;
}

bool sql_script(Store *store, const char *script, Error *error)
{
    return sqlite3_exec(store->db, script, NULL, NULL, NULL) == SQLITE_OK || sql_fail(store, error);
}

void store_yield(void)
{
    time_sleep(2);
}

json_t *sql_first(json_t *rows, Error *error, const char *format, ...)
{
    if (rows && !json_array_size(rows)) {
        AUTO_ARENA a = arena_new();
        va_list args;
        va_start(args, format);
        error_set(error, ERROR_NOT_FOUND, "%s", str_vformat(a, format, args));
        va_end(args);
    }
    return json_array_get(rows, 0);
}

bool sql_next_id(Store *store, const char *counter, int64_t *id, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows = sql_rows(a, store, error,
                            "INSERT INTO counters VALUES (?1, 1)"
                            " ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value",
                            "s", counter);
    *id = jint(json_array_get(rows, 0), "value");
    return rows;
}
