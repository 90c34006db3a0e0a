#include "slipway/clients.h"

enum { REQUESTS_IN_FLIGHT = 8 };

struct Kube {
    Strings servers;
    const char *authority;
    Identity client;
    HttpPool *pool;
    atomic_size_t preferred;
};

Kube *kube_new(Arena *a, Strings servers, const char *authority, Identity client, const atomic_bool *stop)
{
    Kube *kube = NEW(a, Kube);
    *kube = (Kube){servers, authority, client, http_pool_new(a, REQUESTS_IN_FLIGHT, stop), 0};
    return kube;
}

static void explain_refusal(Arena *a, const HttpResponse *response, const json_t *status, Error *error)
{
    long code = response->status;
    Strings causes = {0};
    each_json(cause, jget(status, "details.causes"))
        push(a, causes, str_or(jstr(cause, "message"), ""));
    if (code == 429 && causes.count)
        error_set(error, ERROR_THROTTLED, "%s", strings_join(a, causes, "; "));
    else
        error_set(error,
                  code == 404                  ? ERROR_NOT_FOUND
                  : code == 409 || code == 429 ? ERROR_TRANSIENT
                                               : ERROR_FAILED,
                  "Kubernetes answered %ld: %.500s", code, str_or(jstr(status, "message"), response->reason));
}

json_t *kube_call(Arena *a, Kube *kube, KubeRequest request, Error *error)
{
    HttpRequest http = {.method = request.method,
                        .authority = kube->authority,
                        .client = kube->client,
                        .timeout = 15 * SECOND,
                        .notices_dead_host = true};
    push(a, http.headers,
         request.metadata_only ? "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
         : request.text        ? "Accept: text/plain"
                               : "Accept: application/json");
    if (request.body) {
        http.body = bytes_of(jdump(a, request.body));
        push(a, http.headers, str_format(a, "Content-Type: %s", str_or(request.content_type, "application/json")));
    }
    const char *first_failure = NULL;
    for (size_t tried = 0, first = kube->preferred; tried < kube->servers.count; tried++) {
        size_t index = (first + tried) % kube->servers.count;
        http.url = str_format(a, "%s%s", kube->servers.items[index], request.path);
        AUTO_ERROR failure = {0};
        HttpResponse response;
        bool answered = http_send(a, kube->pool, &http, &response, &failure);
        json_t *body = answered ? jparse(a, response.body.data) : NULL;
        if (answered && response.status < 500) {
            kube->preferred = index;
            if (response.status < 300)
                return request.text ? jpack(a, "s", str_printable(a, response.body.data)) : body ? body : json_null();
            explain_refusal(a, &response, body, error);
            return NULL;
        }
        /* The Service behind the proxy has failed, and would do the same through another API server. */
        if (answered && request.proxied) {
            error_set(error, ERROR_TRANSIENT, "%.300s",
                      str_or(jstr(json_is_array(body) ? json_array_get(body, 0) : body, "message"), response.reason));
            return NULL;
        }
        /* Without curl's timings, so that the same failure reads the same each time. */
        const char *cause = answered               ? str_or(jstr(body, "message"), response.reason)
                            : response.unreachable ? "no connection"
                                                   : failure.message;
        first_failure = str_or(first_failure, str_format(a, "%s: %.300s", kube->servers.items[index], cause));
    }
    error_set(error, ERROR_TRANSIENT, "the Kubernetes API does not answer (%s)",
              str_or(first_failure, "it has no address"));
    return NULL;
}

json_t *kube_get(Arena *a, Kube *kube, Error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *path = str_vformat(a, format, args);
    va_end(args);
    return kube_call(a, kube, (KubeRequest){.method = "GET", .path = path}, error);
}

bool kube_merge(Arena *a, Kube *kube, const char *path, const json_t *patch, Error *error)
{
    return kube_call(a, kube, (KubeRequest){"PATCH", path, patch, .content_type = "application/merge-patch+json"},
                     error);
}

bool kube_delete(Arena *a, Kube *kube, const char *path, Error *error)
{
    return kube_call(a, kube, (KubeRequest){.method = "DELETE", .path = path}, error) || error->kind == ERROR_NOT_FOUND;
}

const char *kube_object_path(Arena *a, Kube *kube, const json_t *object, Error *error)
{
    const char *version = jstr(object, "apiVersion"), *kind = jstr(object, "kind"),
               *namespace = str_or(jstr(object, "metadata.namespace"), "default");
    const char *group = str_format(a, "/%s/%s", str_has(version, "/") ? "apis" : "api", version);
    json_t *discovery = kube_get(a, kube, error, "%s", group);
    each_json(resource, jget(discovery, "resources"))
        if (str_eq(jstr(resource, "kind"), kind) && !str_has(jstr(resource, "name"), "/"))
            return str_format(
                a, "%s%s/%s/%s", group,
                jbool(resource, "namespaced") ? str_format(a, "/namespaces/%s", str_url_encode(a, namespace)) : "",
                jstr(resource, "name"), str_url_encode(a, jstr(object, "metadata.name")));
    if (discovery)
        error_set(error, ERROR_NOT_FOUND, "Kubernetes does not know the kind %s in %s.", kind, version);
    return NULL;
}

bool kube_apply(Arena *a, Kube *kube, const json_t *object, Error *error)
{
    const char *path = kube_object_path(a, kube, object, error);
    return path && kube_call(a, kube,
                             (KubeRequest){"PATCH", str_format(a, "%s?fieldManager=slipway&force=true", path), object,
                                           .content_type = "application/apply-patch+yaml"},
                             error);
}

const char *kube_condition(const json_t *object, const char *type)
{
    return jstr(jfind(jget(object, "status.conditions"), "type", type), "status");
}

const Secret *kube_config(Arena *a, const Kube *kube, const char *name)
{
    const char *user = str_format(a, "admin@%s", name);
    json_t *config =
        jpack(a, "{ss ss s[{ss s{ss ss}}] s[{ss s{ss ss}}] s[{ss s{ss ss}}] ss}", "apiVersion", "v1", "kind", "Config",
              "clusters", "name", name, "cluster", "server", kube->servers.items[atomic_load(&kube->preferred)],
              "certificate-authority-data", base64_encode(a, kube->authority), "users", "name", user, "user",
              "client-certificate-data", base64_encode(a, kube->client.certificate), "client-key-data",
              base64_encode(a, secret_reveal(kube->client.key)), "contexts", "name", user, "context", "cluster", name,
              "user", user, "current-context", user);
    return secret_new(a, yaml_dump(a, config));
}

const char *kube_pod_complaint(Arena *a, const json_t *pod)
{
    if (str_eq(kube_condition(pod, "Ready"), "True") || str_eq(jstr(pod, "status.phase"), "Succeeded"))
        return NULL;
    if (str_eq(kube_condition(pod, "PodScheduled"), "False"))
        return jstr(jfind(jget(pod, "status.conditions"), "type", "PodScheduled"), "message");
    static const char *const places[] = {"state.terminated.message", "lastState.terminated.message",
                                         "state.waiting.message"};
    for (size_t i = 0; i < COUNT(places); i++)
        each_json(container, jget(pod, "status.containerStatuses"))
            if (str_or(jstr(container, places[i]), NULL))
                return str_trim(a, jstr(container, places[i]));
    return NULL;
}

bool kube_class_is_default(const json_t *storage_class)
{
    const json_t *mark =
        json_object_get(jget(storage_class, "metadata.annotations"), "storageclass.kubernetes.io/is-default-class");
    return str_eq(json_string_value(mark), "true");
}
