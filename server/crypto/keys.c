#include "slipway/crypto.h"

#include <argon2.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

enum { SEAL_FORMAT = 1, NONCE_SIZE = 12, TAG_SIZE = 16, SEAL_HEADER = 1 + NONCE_SIZE };

/* OWASP's smallest recommended Argon2id setting, which suits an appliance with little memory. */
enum { ARGON_PASSES = 2, ARGON_KIB = 19 * 1024, ARGON_SALT = 16, ARGON_HASH = 32 };

void random_bytes(void *out, size_t size)
{
    if (RAND_bytes(out, (int)size) != 1)
        abort();
}

char *hex_encode(Arena *a, const void *data, size_t size)
{
    char *hex = arena_alloc(a, size * 2 + 1);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = ((const unsigned char *)data)[i];
        hex[i * 2] = "0123456789abcdef"[byte >> 4];
        hex[i * 2 + 1] = "0123456789abcdef"[byte & 15];
    }
    return hex;
}

char *random_hex(Arena *a, size_t bytes)
{
    void *data = arena_alloc(a, bytes);
    random_bytes(data, bytes);
    return hex_encode(a, data, bytes);
}

char *base64_encode_bytes(Arena *a, Bytes bytes)
{
    char *encoded = arena_alloc(a, (bytes.size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *)encoded, (const unsigned char *)bytes.data, (int)bytes.size);
    return encoded;
}

char *base64_encode(Arena *a, const char *text)
{
    return base64_encode_bytes(a, bytes_of(text));
}

Bytes base64_decode_bytes(Arena *a, const char *text)
{
    if (!text)
        return (Bytes){0};
    char *decoded = arena_alloc(a, strlen(text) + 4);
    int size = EVP_DecodeBlock((unsigned char *)decoded, (const unsigned char *)text, (int)strlen(text));
    int padding = str_has(text, "==") ? 2 : str_has(text, "=");
    return size < padding ? (Bytes){0} : (Bytes){decoded, (size_t)(size - padding)};
}

char *base64_decode(Arena *a, const char *text)
{
    return (char *)base64_decode_bytes(a, text).data;
}

char *sha256_hex(Arena *a, const void *data, size_t size)
{
    unsigned char digest[32];
    if (!EVP_Digest(data, size, digest, NULL, EVP_sha256(), NULL))
        abort();
    return hex_encode(a, digest, sizeof digest);
}

char *text_digest(Arena *a, const char *text)
{
    return sha256_hex(a, text, strlen(text));
}

char *secret_digest(Arena *a, const Secret *secret)
{
    return text_digest(a, str_or(secret_reveal(secret), ""));
}

CryptoKey key_derive(const CryptoKey *key, const char *message)
{
    CryptoKey derived;
    if (!HMAC(EVP_sha256(), key->bytes, CRYPTO_KEY_SIZE, (const unsigned char *)message, strlen(message), derived.bytes,
              NULL))
        abort();
    return derived;
}

CryptoKey key_from_passphrase(const Secret *passphrase, const char *salt)
{
    /* Harder than for a sign-in, since whoever has the file can guess without limit. */
    enum { PASSES = 4, MEMORY_KIB = 64 * 1024 };
    CryptoKey key;
    const char *text = secret_reveal(passphrase);
    if (argon2id_hash_raw(PASSES, MEMORY_KIB, 1, text, strlen(text), salt, strlen(salt), key.bytes, sizeof key.bytes) !=
        ARGON2_OK)
        abort();
    return key;
}

char *hmac_hex(Arena *a, const Secret *key, const char *message)
{
    unsigned char digest[32];
    Bytes bytes = bytes_of(secret_reveal(key));
    if (!HMAC(EVP_sha256(), bytes.data, (int)bytes.size, (const unsigned char *)message, strlen(message), digest, NULL))
        abort();
    return hex_encode(a, digest, sizeof digest);
}

bool secrets_equal(const char *left, const char *right)
{
    return left && right && strlen(left) == strlen(right) && CRYPTO_memcmp(left, right, strlen(left)) == 0;
}

static EVP_CIPHER *gcm;

/* Looking the cipher up costs more than sealing a row with it. */
static void fetch_gcm(void)
{
    gcm = EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL);
}

static bool run_gcm(bool seal, const CryptoKey *key, const char *context, const unsigned char *nonce, Bytes in,
                    unsigned char *out, unsigned char *tag)
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    CRYPTO_THREAD_run_once(&once, fetch_gcm);
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int size = 0;
    bool done = cipher && EVP_CipherInit_ex(cipher, gcm, NULL, key->bytes, nonce, seal) &&
                EVP_CipherUpdate(cipher, NULL, &size, (const unsigned char *)context, (int)strlen(context)) &&
                EVP_CipherUpdate(cipher, out, &size, (const unsigned char *)in.data, (int)in.size) &&
                (seal || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
                EVP_CipherFinal_ex(cipher, out + size, &size) > 0 &&
                (!seal || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
    EVP_CIPHER_CTX_free(cipher);
    return done;
}

Bytes crypto_seal(Arena *a, const CryptoKey *key, const char *context, Bytes plain)
{
    size_t size = SEAL_HEADER + plain.size + TAG_SIZE;
    unsigned char *sealed = arena_alloc(a, size + 1);
    sealed[0] = SEAL_FORMAT;
    random_bytes(sealed + 1, NONCE_SIZE);
    if (!run_gcm(true, key, context, sealed + 1, plain, sealed + SEAL_HEADER, sealed + size - TAG_SIZE))
        abort();
    return (Bytes){(const char *)sealed, size};
}

bool crypto_open(Arena *a, const CryptoKey *key, const char *context, Bytes sealed, Bytes *plain)
{
    if (sealed.size < SEAL_HEADER + TAG_SIZE || sealed.data[0] != SEAL_FORMAT)
        return false;
    Bytes body = {sealed.data + SEAL_HEADER, sealed.size - SEAL_HEADER - TAG_SIZE};
    unsigned char tag[TAG_SIZE], *out = arena_alloc(a, body.size + 1);
    memcpy(tag, body.data + body.size, TAG_SIZE);
    if (!run_gcm(false, key, context, (const unsigned char *)sealed.data + 1, body, out, tag))
        return false;
    *plain = (Bytes){(const char *)out, body.size};
    return true;
}

char *password_hash(Arena *a, const Secret *password)
{
    unsigned char salt[ARGON_SALT];
    random_bytes(salt, sizeof salt);
    size_t size = argon2_encodedlen(ARGON_PASSES, ARGON_KIB, 1, ARGON_SALT, ARGON_HASH, Argon2_id);
    char *hash = arena_alloc(a, size + 1);
    const char *text = secret_reveal(password);
    if (argon2id_hash_encoded(ARGON_PASSES, ARGON_KIB, 1, text, strlen(text), salt, sizeof salt, ARGON_HASH, hash,
                              size) != ARGON2_OK)
        abort();
    return hash;
}

bool password_matches(const char *hash, const Secret *password)
{
    return argon2id_verify(hash, secret_reveal(password), strlen(secret_reveal(password))) == ARGON2_OK;
}

static void free_hasher(void *hasher)
{
    EVP_MD_CTX_free(hasher);
}

Hasher *hasher_new(Arena *a)
{
    EVP_MD_CTX *hasher = EVP_MD_CTX_new();
    if (!hasher || !EVP_DigestInit_ex(hasher, EVP_sha256(), NULL))
        abort();
    arena_defer(a, free_hasher, hasher);
    return (Hasher *)hasher;
}

void hasher_add(Hasher *hasher, const void *data, size_t size)
{
    if (!EVP_DigestUpdate((EVP_MD_CTX *)hasher, data, size))
        abort();
}

char *hasher_hex(Arena *a, Hasher *hasher)
{
    unsigned char digest[32];
    if (!EVP_DigestFinal_ex((EVP_MD_CTX *)hasher, digest, NULL))
        abort();
    return hex_encode(a, digest, sizeof digest);
}
