#include "internal.h"

static json_t *content_of(Arena *a, const char *media_type, const char *schema_name)
{
    size_t size = strcspn(schema_name, "[");
    json_t *schema = jpack(a, "{ss}", "$ref", str_format(a, "#/components/schemas/%.*s", (int)size, schema_name));
    return jpack(a, "{s{sO}}", media_type, "schema",
                 schema_name[size] ? jpack(a, "{ss sO}", "type", "array", "items", schema) : schema);
}

static json_t *parameters_of(Arena *a, const Route *route)
{
    json_t *parameters = jpack(a, "[]");
    Strings names = str_split(a, route->query, " "), segments = str_split(a, route->path, "/");
    each(segment, segments)
        if (**segment == '{')
            push(a, names, *segment);
    each(given, names) {
        bool in_path = **given == '{';
        const char *name = in_path ? str_slice(a, *given + 1, strlen(*given) - 2) : *given;
        json_array_append(parameters, jpack(a, "{ss ss sb s{ss}}", "name", name, "in", in_path ? "path" : "query",
                                            "required", in_path, "schema", "type", parameter_type(name)));
    }
    return parameters;
}

static json_t *operation_of(Arena *a, const Route *route)
{
    static const char *const reaches[] = {"everywhere", "cluster", "job", "plan", "any", "self"};
    json_t *success = jpack(a, "{ss}", "description", "Success");
    if (route->response || !route->handler)
        jset(success, "content",
             route->handler ? content_of(a,
                                         str_eq(route->response, "File")   ? "application/octet-stream"
                                         : str_eq(route->response, "Text") ? "text/plain"
                                                                           : "application/json",
                                         route->response)
                            : jpack(a, "{s{}}", "text/event-stream"));
    json_t *operation =
        jpack(a, "{ss ss ss ss sO s{sO s{ss sO}}}", "operationId", route->id, "summary", route->summary, "x-role",
              role_name(route->role), "x-reach", reaches[route->reach], "parameters", parameters_of(a, route),
              "responses", str_format(a, "%d", route_status(route)), success, "default", "description",
              "A refusal or a failure", "content", content_of(a, "application/problem+json", "ProblemDocument"));
    if (route->request)
        jset(operation, "requestBody",
             jpack(a, "{sb sO}", "required", true, "content", content_of(a, "application/json", route->request)));
    if (!route->role)
        jset(operation, "security", jpack(a, "[]"));
    return operation;
}

json_t *show_openapi(Call *call)
{
    Arena *a = call->arena;
    json_t *paths = jpack(a, "{}");
    for (const Route *route = routes; route->path; route++)
        jmerge(paths, jpack(a, "{s{sO}}", str_format(a, API_PREFIX "%s", route->path), str_lower(a, route->method),
                            operation_of(a, route)));
    json_t *schemes = jpack(a, "{s{ss ss} s{ss ss ss ss}}", "token", "type", "http", "scheme", "bearer", "session",
                            "type", "apiKey", "in", "cookie", "name", "__Host-slipway", "description",
                            "Changes also need the session's csrfToken in X-CSRF-Token.");
    return jpack(a, "{ss s{ss ss} s[{s[]} {s[]}] sO s{sO sO}}", "openapi", "3.1.0", "info", "title", "Slipway",
                 "version", SLIPWAY_VERSION, "security", "token", "session", "paths", paths, "components", "schemas",
                 load_schemas(a), "securitySchemes", schemes);
}
