/* Random bytes, digests, sealing and passwords. */
#pragma once

#include "slipway/base.h"

#define CRYPTO_KEY_SIZE 32
typedef struct {
    unsigned char bytes[CRYPTO_KEY_SIZE];
} CryptoKey;

void random_bytes(void *out, size_t size);
char *random_hex(Arena *a, size_t bytes);
char *hex_encode(Arena *a, const void *data, size_t size);
char *base64_encode(Arena *a, const char *text);
char *base64_decode(Arena *a, const char *text);
char *base64_encode_bytes(Arena *a, Bytes bytes);
/* Without data when the text is not base64. */
Bytes base64_decode_bytes(Arena *a, const char *text);
char *sha256_hex(Arena *a, const void *data, size_t size);
/* To tell keys apart without keeping them. NULL counts as empty. */
char *secret_digest(Arena *a, const Secret *secret);
char *text_digest(Arena *a, const char *text);
CryptoKey key_derive(const CryptoKey *key, const char *message);
/* With Argon2id, slowly. */
CryptoKey key_from_passphrase(const Secret *passphrase, const char *salt);
char *hmac_hex(Arena *a, const Secret *key, const char *message);
/* In constant time. */
bool secrets_equal(const char *left, const char *right);
/* AES-256-GCM. What is sealed under one context opens under no other. */
Bytes crypto_seal(Arena *a, const CryptoKey *key, const char *context, Bytes plain);
bool crypto_open(Arena *a, const CryptoKey *key, const char *context, Bytes sealed, Bytes *plain);
char *password_hash(Arena *a, const Secret *password);
bool password_matches(const char *hash, const Secret *password);

/* SHA-256 of what comes piece by piece. */
typedef struct Hasher Hasher;
Hasher *hasher_new(Arena *a);
void hasher_add(Hasher *hasher, const void *data, size_t size);
char *hasher_hex(Arena *a, Hasher *hasher);
