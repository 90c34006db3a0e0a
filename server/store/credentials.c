#include "sql.h"

#include <inttypes.h>

static const char *kind_name(CredentialKind kind)
{
    return kind == CREDENTIAL_SESSION ? "session" : "token";
}

/* Covers the user and the expiry, so that editing the row gains nothing. */
static const char *hash_of(Arena *a, const Store *store, const Credential *credential, const Secret *secret)
{
    return store_keyed_hash(
        a, store, kind_name(credential->kind),
        str_format(a, "%s\n%" PRId64 "\n%s", credential->user, credential->expires, secret_reveal(secret)));
}

const Secret *credential_issue(Arena *a, Store *store, Credential *credential, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!sql_run(store, error, "DELETE FROM credentials WHERE kind = 'session' AND expires < ?1", "i", time_now()) ||
        !sql_next_id(store, "credentials", &credential->id, error))
        return NULL;
    const Secret *secret = secret_new(a, str_format(a, "slipway_%" PRId64 "_%s", credential->id, random_hex(a, 24)));
    bool added = sql_run(store, error,
                         "INSERT INTO credentials VALUES (?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, 0), "
                         "seal('credentials.limits', ?1, ?8))",
                         "issssiij", credential->id, kind_name(credential->kind), hash_of(a, store, credential, secret),
                         credential->user, credential->name, time_now(), credential->expires,
                         encode(a, &token_limits_codec, &credential->limits));
    return added && transaction_commit(&transaction, error) ? secret : NULL;
}

bool credential_find(Arena *a, Store *store, CredentialKind kind, const Secret *secret, Credential *found,
                     Rights *rights, Error *error)
{
    Strings parts = str_split(a, secret_reveal(secret), "_");
    int64_t id = 0;
    if (parts.count == 3)
        str_to_int(parts.items[1], &id);
    json_t *rows = sql_rows(
        a, store, error,
        "SELECT hash, user, name, expires, unseal('credentials.limits', id, limits) AS [limits:json] FROM credentials"
        " WHERE id = ?1 AND (expires IS NULL OR expires > ?2)",
        "ii", id, time_now());
    if (!rows)
        return false;
    json_t *row = json_array_get(rows, 0);
    *found = (Credential){id, kind, jstr(row, "user"), jstr(row, "name"), .expires = jint(row, "expires")};
    if (!row || !secrets_equal(jstr(row, "hash"), hash_of(a, store, found, secret)))
        return fail(error, ERROR_NOT_FOUND, "The %s is wrong, revoked or expired.", kind_name(kind));
    const json_t *user = user_get(a, store, found->user, error);
    return decode(a, &token_limits_codec, jget(row, "limits"), &found->limits, "The token's limits", error) &&
           user_rights(a, user, rights, error) &&
           (!jbool(user, "disabled") || fail(error, ERROR_NOT_FOUND, "The user %s is disabled.", found->user));
}

json_t *credentials_list(Arena *a, Store *store, CredentialKind kind, const char *user, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT id, user, name, created AS [created:time], expires AS [expires:time], "
                            "unseal('credentials.limits', id, limits) AS [limits:json]"
                            " FROM credentials WHERE kind = ?1 AND (?2 IS NULL OR user = ?2) AND (kind = 'token' OR "
                            "expires > ?3) ORDER BY id",
                            "ssi", kind_name(kind), user, time_now());
    each_json(row, rows) {
        json_object_update(
            row, jpack(a, "{sO? sO?}", "role", jget(row, "limits.role"), "clusters", jget(row, "limits.clusters")));
        json_object_del(row, "limits");
    }
    return rows;
}

bool credential_revoke(Store *store, CredentialKind kind, const char *user, int64_t id, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows =
        sql_rows(a, store, error,
                 "DELETE FROM credentials WHERE id = ?1 AND kind = ?2 AND (?3 IS NULL OR user = ?3) RETURNING id",
                 "iss", id, kind_name(kind), user);
    return sql_first(rows, error, "You have no %s %" PRId64 ".", kind_name(kind), id);
}

bool sessions_revoke_others(Store *store, const char *user, int64_t kept, Error *error)
{
    return sql_run(store, error, "DELETE FROM credentials WHERE kind = 'session' AND user = ?1 AND id != ?2", "si",
                   user, kept);
}

bool credentials_revoke_all(Store *store, const char *user, Error *error)
{
    return sql_run(store, error, "DELETE FROM credentials WHERE user = ?1", "s", user);
}
