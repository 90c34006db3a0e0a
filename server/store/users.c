#include "sql.h"

const char *role_name(Role role)
{
    static const char *const names[] = {"none", "viewer", "operator", "admin"};
    return names[role];
}

bool users_exist(Store *store, bool *exist, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows = sql_rows(a, store, error, "SELECT name FROM users LIMIT 1", "");
    *exist = json_array_size(rows) > 0;
    return rows;
}

bool user_add(Store *store, const User *user, Error *error)
{
    return sql_run(store, error, "INSERT INTO users VALUES (?1, ?2, seal('users.password', ?1, ?3), ?4)", "sssi",
                   user->name, role_name(user->role), user->password_hash, time_now());
}

bool user_get(Arena *a, Store *store, const char *name, User *user, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT name, role, unseal('users.password', name, password) AS password"
                            " FROM users WHERE name = ?1",
                            "s", name);
    json_t *row = sql_first(rows, error, "There is no user %s.", name);
    *user = (User){jstr(row, "name"), jstr(row, "password"), ROLE_NONE};
    for (Role role = ROLE_VIEWER; role <= ROLE_ADMIN; role++)
        if (str_eq(jstr(row, "role"), role_name(role)))
            user->role = role;
    return row;
}

bool user_set_password(Store *store, const char *name, const char *hash, Error *error)
{
    return sql_run(store, error, "UPDATE users SET password = seal('users.password', ?1, ?2) WHERE name = ?1", "ss",
                   name, hash);
}
