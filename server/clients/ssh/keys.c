/* Ed25519 keys in OpenSSH's formats, which libssh2 reads but does not write. */
#include "ssh.h"

#include <arpa/inet.h>
#include <openssl/evp.h>

#define BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"
#define END "-----END OPENSSH PRIVATE KEY-----"
static const char magic[] = "openssh-key-v1";
enum { HALF = 32, LINE = 70, BLOCK = 8 };

static void add_number(Buffer *buffer, size_t number)
{
    buffer_add(buffer, &(uint32_t){htonl((uint32_t)number)}, sizeof(uint32_t));
}

static void add_field(Buffer *buffer, const void *data, size_t size)
{
    add_number(buffer, size);
    buffer_add(buffer, data, size);
}

SshKey ssh_key_from_seed(Arena *a, const CryptoKey *seed)
{
    unsigned char *pair = arena_alloc(a, (size_t)2 * HALF);
    size_t size = HALF;
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed->bytes, HALF);
    if (!key || !EVP_PKEY_get_raw_public_key(key, pair + HALF, &size))
        abort();
    EVP_PKEY_free(key);
    memcpy(pair, seed->bytes, HALF);

    Buffer public = {.arena = a}, private = {.arena = a}, file = {.arena = a}, text = {.arena = a};
    add_field(&public, SSH_KEY_TYPE, strlen(SSH_KEY_TYPE));
    add_field(&public, pair + HALF, HALF);
    /* Two equal numbers, by which a reader tells a wrong passphrase. */
    add_number(&private, 1);
    add_number(&private, 1);
    buffer_add(&private, public.data, public.size);
    add_field(&private, pair, (size_t)2 * HALF);
    add_field(&private, "slipway", strlen("slipway"));
    for (unsigned char pad = 1; private.size % BLOCK; pad++)
        buffer_add(&private, &pad, 1);

    buffer_add(&file, magic, sizeof magic);
    add_field(&file, "none", strlen("none"));
    add_field(&file, "none", strlen("none"));
    add_number(&file, 0);
    add_number(&file, 1);
    add_field(&file, public.data, public.size);
    add_field(&file, private.data, private.size);
    const char *encoded = base64_encode_bytes(a, (Bytes){file.data, file.size});
    buffer_printf(&text, BEGIN "\n");
    for (size_t at = 0; at < strlen(encoded); at += LINE)
        buffer_printf(&text, "%.*s\n", LINE, encoded + at);
    buffer_printf(&text, END "\n");
    return (SshKey){str_format(a, SSH_KEY_TYPE " %s", base64_encode_bytes(a, (Bytes){public.data, public.size})),
                    secret_new(a, text.data)};
}

/* Empty when there is not that much. */
static Bytes take(Bytes *rest, size_t size)
{
    if (size > rest->size)
        return *rest = (Bytes){"", 0};
    Bytes taken = {rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return taken;
}

static Bytes take_field(Bytes *rest)
{
    uint32_t size = 0;
    Bytes number = take(rest, sizeof size);
    memcpy(&size, number.data, number.size);
    return take(rest, ntohl(size));
}

static bool says(Bytes field, const char *text)
{
    return field.size == strlen(text) && !memcmp(field.data, text, field.size);
}

bool ssh_key_read(Arena *a, const Secret *private_file, SshKey *key, Error *error)
{
    const char *start = strstr(str_or(secret_reveal(private_file), ""), BEGIN),
               *end = start ? strstr(start, END) : NULL;
    start = end ? start + strlen(BEGIN) : NULL;
    Bytes rest = start && start < end
                     ? base64_decode_bytes(
                           a, strings_join(a, str_split(a, str_slice(a, start, (size_t)(end - start)), "\r\n "), ""))
                     : (Bytes){0};
    take(&rest, sizeof magic);
    bool open = says(take_field(&rest), "none");
    take_field(&rest);
    take_field(&rest);
    take(&rest, sizeof(uint32_t));
    take_field(&rest);
    Bytes private = take_field(&rest);
    take(&private, 2 * sizeof(uint32_t));
    bool edwards = says(take_field(&private), SSH_KEY_TYPE);
    take_field(&private);
    Bytes pair = take_field(&private);
    if (!open || !edwards || pair.size != (size_t)2 * HALF) {
        error_set(error, ERROR_INVALID, "The SSH key is not a private Ed25519 key without a passphrase.");
        return fail_hint(error, "Make one with `ssh-keygen -t ed25519 -N '' -f FILE`, and authorize it on every node.");
    }
    CryptoKey *seed = NEW(a, CryptoKey);
    memcpy(seed->bytes, pair.data, HALF);
    *key = ssh_key_from_seed(a, seed);
    return true;
}

const char *ssh_known_key(Arena *a, const char *known_hosts, Strings names, int port)
{
    AUTO_ARENA scratch = arena_new();
    LIBSSH2_KNOWNHOSTS *hosts = libssh2_knownhost_init(ssh_session_new(scratch));
    Strings lines = str_split(scratch, known_hosts, "\r\n");
    each(line, lines)
        if (str_has(*line, " " SSH_KEY_TYPE " ") && **line != '@')
            libssh2_knownhost_readline(hosts, *line, strlen(*line), LIBSSH2_KNOWNHOST_FILE_OPENSSH);
    const char *found = NULL;
    /* Names may be hashed, so each key is tried against them. */
    for (struct libssh2_knownhost *host = NULL; !libssh2_knownhost_get(hosts, &host, host);)
        each(name, names)
            if (str_matches(host->key, "^[A-Za-z0-9+/]{68}$") &&
                libssh2_knownhost_checkp(hosts, *name, port, host->key, strlen(host->key),
                                         LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_BASE64,
                                         NULL) == LIBSSH2_KNOWNHOST_CHECK_MATCH)
                found = str_format(a, SSH_KEY_TYPE " %s", host->key);
    libssh2_knownhost_free(hosts);
    return found;
}
