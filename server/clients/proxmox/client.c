#include "client.h"

/* Proxmox runs three API workers by default, and gives up on a request to another host after 30 s. */
enum { REQUESTS_IN_FLIGHT = 4, REQUEST_TIMEOUT = 40000, TIMEOUTS_BORNE = 3 };

Proxmox *proxmox_without_token(Arena *a, const Site *site, const atomic_bool *stop)
{
    Proxmox *proxmox = NEW(a, Proxmox);
    *proxmox =
        (Proxmox){.site = site, .pool = http_pool_new(a, REQUESTS_IN_FLIGHT, stop), .preferred = NEW(a, atomic_size_t)};
    return proxmox;
}

Proxmox *proxmox_new(Arena *a, const Site *site, const atomic_bool *stop)
{
    Proxmox *proxmox = proxmox_without_token(a, site, stop);
    proxmox->authorization =
        secret_new(a, str_format(a, "PVEAPIToken=%s=%s", site->token_id, secret_reveal(site->token_secret)));
    return proxmox;
}

Proxmox *proxmox_impatient(Arena *a, const Proxmox *shared)
{
    Proxmox *proxmox = NEW(a, Proxmox);
    *proxmox =
        (Proxmox){shared->site, shared->authorization, shared->headers, shared->pool, shared->preferred, true, 0};
    return proxmox;
}

const Secret *proxmox_pasted_secret(Arena *a, const char *text)
{
    return text ? secret_new(a, str_trim(a, strrchr(text, '=') ? strrchr(text, '=') + 1 : text)) : NULL;
}

bool proxmox_is_lock_timeout(const char *text)
{
    return str_matches(text, "can't lock file.*got timeout|got lock request timeout");
}

bool proxmox_is_passing(const char *text)
{
    return proxmox_is_lock_timeout(text) ||
           str_matches(text, "is locked \\(|by other user|no quorum|got timeout|Configuration file .* does not exist|"
                             "VM [0-9]+ already (exists|running)|refusing to override existing file");
}

static void explain_refusal(Arena *a, const Proxmox *proxmox, const HttpResponse *response, json_t *body, Error *error)
{
    long status = response->status;
    Buffer text = {.arena = a};
    buffer_printf(&text, "%s", str_trim(a, str_or(jstr(body, "message"), response->reason)));
    const char *parameter;
    json_t *complaint;
    json_object_foreach(jget(body, "errors"), parameter, complaint)
        buffer_printf(&text, " %s: %s", parameter, str_trim(a, jtext(a, complaint)));

    bool passing = status > 501 || (status == 500 && proxmox_is_passing(text.data));
    error_set(error,
              passing         ? ERROR_TRANSIENT
              : status == 400 ? ERROR_INVALID
                              : ERROR_FAILED,
              "Proxmox answered %ld: %s", status, text.data);
    if (status == 401 && !proxmox->authorization)
        error_set_hint(error, "Check the name with its realm, such as root@pam, and the password or the code.");
    else if (status == 403 && !proxmox->authorization)
        error_set_hint(error, "Sign in as someone who has the Administrator role on /.");
    else if (status == 401)
        error_set_hint(error,
                       "Proxmox does not accept the token %s. Check that it exists, has not expired, and that the site "
                       "has its secret.",
                       proxmox->site->token_id);
    else if (status == 403)
        error_set_hint(error, "Grant that privilege to the token %s. The site's check lists the commands.",
                       proxmox->site->token_id);
    else if (status >= 595)
        error_set_hint(error, "That Proxmox host is down, or cut off from the others.");
    else if (str_has(text.data, "no quorum"))
        error_set_hint(error, "The Proxmox cluster has lost its quorum. Bring its hosts back.");
}

static json_t *exchange(Arena *a, Proxmox *proxmox, const char *path, HttpRequest request, Error *error)
{
    const Site *site = proxmox->site;
    Strings failures = {0};
    bool untrusted = true;
    request.authorization = proxmox->authorization;
    each(header, proxmox->headers)
        push(a, request.headers, *header);
    request.timeout = REQUEST_TIMEOUT;
    error_clear(error);
    for (size_t tried = 0, first = *proxmox->preferred; tried < site->endpoints.count; tried++) {
        if (proxmox->impatient && proxmox->timeouts >= TIMEOUTS_BORNE) {
            error_set(error, ERROR_TRANSIENT, "Proxmox left %d requests unanswered for %s each.", TIMEOUTS_BORNE,
                      duration_format(a, REQUEST_TIMEOUT));
            error_set_hint(error, "Look at the load of its hosts and storages, then try again.");
            return NULL;
        }
        size_t index = (first + tried) % site->endpoints.count;
        const Endpoint *endpoint = &site->endpoints.items[index];
        request.url = str_format(a, "%s/api2/json%s", endpoint->url, path);
        request.fingerprint = endpoint->fingerprint;
        AUTO_ERROR failure = {0};
        HttpResponse response;
        if (http_send(a, proxmox->pool, &request, &response, &failure)) {
            *proxmox->preferred = index;
            json_t *body = jparse(a, response.body.data), *data = json_object_get(body, "data");
            if (response.status != 200)
                explain_refusal(a, proxmox, &response, body, error);
            else if (!data)
                error_set(error, ERROR_TRANSIENT, "%s answered with something that is not Proxmox's JSON.",
                          endpoint->url);
            return response.status == 200 ? data : NULL;
        }
        push(a, failures, str_format(a, "%s: %s", endpoint->url, failure.message));
        untrusted = untrusted && response.untrusted;
        proxmox->timeouts += response.unanswered;
        *proxmox->preferred = (index + 1) % site->endpoints.count;
        /* It may have acted, so the caller must look before the request is made again. */
        if (response.sent && !str_eq(request.method, "GET"))
            break;
    }
    error_set(error, untrusted ? ERROR_FAILED : ERROR_TRANSIENT, "Proxmox cannot be reached at %s.",
              strings_join(a, failures, "; nor at "));
    error_set_hint(error, "%s",
                   untrusted ? "If the certificate was replaced on purpose, confirm the new fingerprint in the site's "
                               "settings. No token or password was sent."
                             : "Check that the host is up and that Slipway's network reaches its port.");
    return NULL;
}

json_t *proxmox_call(Arena *a, Proxmox *proxmox, const char *method, const char *path, json_t *parameters, Error *error)
{
    Strings pairs = {0};
    const char *name;
    json_t *value;
    json_object_foreach(parameters, name, value)
        push(a, pairs, str_format(a, "%s=%s", name, str_url_encode(a, jtext(a, value))));
    const char *form = strings_join(a, pairs, "&");
    HttpRequest request = {.method = method};
    if (str_eq(method, "POST") || str_eq(method, "PUT"))
        request.body = bytes_of(form);
    else if (pairs.count)
        path = str_format(a, "%s?%s", path, form);
    return exchange(a, proxmox, path, request, error);
}

json_t *proxmox_get(Arena *a, Proxmox *proxmox, Error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *path = str_vformat(a, format, args);
    va_end(args);
    return proxmox_call(a, proxmox, "GET", path, NULL, error);
}

bool proxmox_read(Arena *a, Proxmox *proxmox, const Codec *codec, void *value, Error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *path = str_vformat(a, format, args);
    va_end(args);
    const json_t *answer = proxmox_call(a, proxmox, "GET", path, NULL, error);
    return answer && decode(a, codec, answer, value, str_format(a, "Proxmox's answer for %s", path), error);
}

bool proxmox_list_guests(Arena *a, Proxmox *proxmox, ListedGuests *guests, Error *error)
{
    return proxmox_read(a, proxmox, &listed_guests_codec, guests, error, "/cluster/resources?type=vm");
}

bool proxmox_permissions(Arena *a, Proxmox *proxmox, Permissions *permissions, Error *error)
{
    return proxmox_read(a, proxmox, &permissions_codec, permissions, error, "/access/permissions");
}

json_t *proxmox_upload(Arena *a, Proxmox *proxmox, const char *host, const char *storage, NamedFile file, Error *error)
{
    const char *boundary = random_hex(a, 16);
    /* Proxmox's parser takes the fields in this order only. */
    const char *fields[][2] = {{"content", str_matches(file.name, "\\.iso$") ? "iso" : "import"},
                               {"checksum-algorithm", "sha256"},
                               {"checksum", sha256_hex(a, file.content.data, file.content.size)}};
    Buffer body = {.arena = a};
    for (size_t i = 0; i < COUNT(fields); i++)
        buffer_printf(&body, "--%s\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n", boundary,
                      fields[i][0], fields[i][1]);
    buffer_printf(&body,
                  "--%s\r\nContent-Disposition: form-data; name=\"filename\"; filename=\"%s\"\r\n"
                  "Content-Type: application/octet-stream\r\n\r\n",
                  boundary, file.name);
    buffer_add(&body, file.content.data, file.content.size);
    buffer_printf(&body, "\r\n--%s--\r\n", boundary);

    HttpRequest request = {.method = "POST", .body = {body.data, body.size}};
    push(a, request.headers, str_format(a, "Content-Type: multipart/form-data; boundary=%s", boundary));
    return exchange(a, proxmox, str_format(a, "/nodes/%s/storage/%s/upload", host, storage), request, error);
}

bool proxmox_vmid_is_free(Proxmox *proxmox, int vmid, bool *is_free, Error *error)
{
    AUTO_ARENA a = arena_new();
    *is_free = proxmox_get(a, proxmox, error, "/cluster/nextid?vmid=%d", vmid);
    return *is_free || (error->kind == ERROR_INVALID && str_has(error->message, "already exists"));
}
