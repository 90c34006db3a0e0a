/* S3, with the bucket in the path, which every compatible server takes. libcurl signs. */
#include "slipway/clients.h"

/* The text of an element of an S3 error, or NULL. */
static const char *element(Arena *a, const char *xml, const char *name)
{
    static const char *const entities[][2] = {{"&lt;", "<"},   {"&gt;", ">"},  {"&quot;", "\""}, {"&#34;", "\""},
                                              {"&apos;", "'"}, {"&#39;", "'"}, {"&amp;", "&"}};
    const char *start = strstr(xml, str_format(a, "<%s>", name));
    if (!start)
        return NULL;
    start = strchr(start, '>') + 1;
    const char *text = str_slice(a, start, strcspn(start, "<"));
    for (size_t i = 0; i < COUNT(entities); i++)
        text = str_replace(a, text, entities[i][0], entities[i][1]);
    return str_printable(a, text);
}

static bool send_signed(Arena *a, const Bucket *bucket, const char *key, HttpRequest request, const char *payload_hash,
                        Error *error)
{
    size_t size = strlen(bucket->endpoint);
    request.url = str_format(a, "%.*s/%s/%s", (int)size - (bucket->endpoint[size - 1] == '/'), bucket->endpoint,
                             bucket->bucket, key);
    request.s3_region = bucket->region;
    request.s3_login = secret_new(a, str_format(a, "%s:%s", bucket->access_key, secret_reveal(bucket->secret_key)));
    request.timeout = MINUTE;
    request.max_size = MIB;
    request.cancellable = true;
    request.defined_url = bucket->from_definition ? bucket->endpoint : NULL;
    push(a, request.headers, str_format(a, "x-amz-content-sha256: %s", payload_hash));
    HttpResponse response;
    if (!http_send(a, http_pool_new(a, 1, bucket->stop), &request, &response, error))
        return fail(error, error->kind, "%s cannot be reached: %s", bucket->endpoint, error->message);
    if (response.status < 300)
        return true;
    const char *message = element(a, response.body.data, "Message");
    error_set(error, response.status >= 500 ? ERROR_TRANSIENT : ERROR_FAILED, "%s answered %ld: %.100s%s%.400s",
              bucket->endpoint, response.status, str_or(element(a, response.body.data, "Code"), response.reason),
              message ? ": " : "", str_or(message, ""));
    return fail_hint(
        error, "Check that the bucket %s exists in the region %s, and that the key %s may write and delete in it.",
        bucket->bucket, bucket->region, bucket->access_key);
}

static bool add_to_hash(void *hasher, const char *data, size_t size)
{
    hasher_add(hasher, data, size);
    return true;
}

bool s3_put_file(Arena *a, const Bucket *bucket, const char *key, const char *path, Error *error)
{
    Source file;
    Hasher *hasher = hasher_new(a);
    /* With the hash in the signature, the server refuses a copy that arrives changed. */
    return file_open(a, path, &file, error) && stream_copy(file, (Sink){add_to_hash, hasher}) &&
           file_open(a, path, &file, error) &&
           send_signed(a, bucket, key, (HttpRequest){.method = "PUT", .upload = &file}, hasher_hex(a, hasher), error);
}

bool s3_delete(Arena *a, const Bucket *bucket, const char *key, Error *error)
{
    return send_signed(a, bucket, key, (HttpRequest){.method = "DELETE"}, text_digest(a, ""), error);
}
