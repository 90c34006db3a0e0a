/* Opens and checks the files of etcd snapshots. */
#include "internal.h"

#include <inttypes.h>

/* etcd ends a snapshot with its SHA-256, after a whole number of sectors. */
enum { CHECKSUM = 32, SECTOR = 512 };

/* In the cluster's secrets: those of the authorities that it had before. */
#define FORMER_KEYS "slipway.snapshotKeys"

/* From the cluster's own keys, so that a copy opens with an export of the cluster, even when this server is lost. */
bool snapshot_key(Arena *a, const Secret *secrets, CryptoKey **key, Error *error)
{
    Identity authority;
    if (!flavors_kubernetes_authority(a, secrets, &authority, error))
        return false;
    *key = NEW(a, CryptoKey);
    **key = key_derive(*key, str_format(a, "etcd snapshots %s", secret_reveal(authority.key)));
    return true;
}

const Secret *snapshot_keep_key(Arena *a, const Secret *secrets, Error *error)
{
    CryptoKey *key;
    json_t *bundle = snapshot_key(a, secrets, &key, error) ? yaml_load(a, secret_reveal(secrets), error) : NULL;
    if (!bundle)
        return NULL;
    Strings keys = jstrings(a, jget(bundle, FORMER_KEYS));
    strings_add_once(a, &keys, base64_encode_bytes(a, (Bytes){(const char *)key->bytes, sizeof key->bytes}));
    jset(bundle, FORMER_KEYS, jarray_of(a, keys));
    return secret_new(a, yaml_dump(a, bundle));
}

static bool is_key_of(const char *path, const CryptoKey *key)
{
    AUTO_ERROR error = {0};
    AUTO_ARENA a = arena_new();
    Source source;
    char first;
    return sealed_file_open(a, path, key, &source, &error) && stream_read(source, &first, 1);
}

bool snapshot_open_copy(Arena *a, const char *path, const Secret *secrets, Source *source, Error *error)
{
    CryptoKey *key;
    if (!snapshot_key(a, secrets, &key, error))
        return false;
    each_json(former, jget(yaml_load(a, secret_reveal(secrets), error), FORMER_KEYS)) {
        Bytes bytes = base64_decode_bytes(a, json_string_value(former));
        if (bytes.size == sizeof *key && is_key_of(path, (const CryptoKey *)bytes.data))
            return sealed_file_open(a, path, (const CryptoKey *)bytes.data, source, error);
    }
    return sealed_file_open(a, path, key, source, error);
}

bool snapshot_open(Arena *a, const ClusterEnv *env, const Ledger *ledger, const Snapshot *snapshot, Source *source,
                   Error *error)
{
    return snapshot_open_copy(a, snapshot_path(a, env->store, snapshot->id), ledger->secrets, source, error);
}

typedef struct {
    Hasher *hasher;
    int64_t left; /* before the checksum */
    Buffer checksum;
} Reading;

static bool take_piece(void *context, const char *data, size_t size)
{
    Reading *reading = context;
    size_t content = (int64_t)size < reading->left ? size : (size_t)reading->left;
    hasher_add(reading->hasher, data, content);
    reading->left -= (int64_t)content;
    buffer_add(&reading->checksum, data + content, size - content);
    return true;
}

/* Its checksum, if the content has it. */
const char *snapshot_checksum(Arena *a, Source source, Error *error)
{
    Reading reading = {hasher_new(a), source.size > CHECKSUM ? source.size - CHECKSUM : 0, {.arena = a}};
    if (!stream_copy(source, (Sink){take_piece, &reading}))
        return NULL;
    const char *checksum = hex_encode(a, reading.checksum.data, reading.checksum.size);
    if (source.size % SECTOR == CHECKSUM && str_eq(checksum, hasher_hex(a, reading.hasher)))
        return checksum;
    error_set(error, ERROR_TRANSIENT, "its content does not match the checksum that etcd gave it.");
    return NULL;
}

bool snapshot_check(Arena *a, const ClusterEnv *env, const Ledger *ledger, const Snapshot *snapshot, Error *error)
{
    Source source;
    const char *checksum =
        snapshot_open(a, env, ledger, snapshot, &source, error) ? snapshot_checksum(a, source, error) : NULL;
    return str_eq(checksum, str_or(snapshot->sha256, "")) ||
           fail(error, ERROR_FAILED, "Snapshot %" PRId64 " cannot be used: %s", snapshot->id,
                checksum ? "its file is that of another snapshot." : error->message);
}
