/* Certificates and their authorities. */
#pragma once

#include "slipway/base.h"

/* A PEM certificate and its PEM key. */
typedef struct {
    const char *certificate;
    const Secret *key;
} Identity;

Identity pki_self_signed(Arena *a, Strings names, int64_t lifetime);
Identity pki_new_authority(Arena *a, const char *name, int64_t lifetime);
const char *pki_public_key(Arena *a, const Secret *key);
/* SHA-256 of the certificate's public key, by which a pin outlasts its renewal. */
const char *pki_key_digest(Arena *a, const char *certificate);
/* The client's key is of the authority's type. */
bool pki_issue_client(Arena *a, Identity authority, const char *name, const char *group, int64_t lifetime,
                      Identity *client, Error *error);

typedef struct {
    const char *fingerprint; /* SHA-256, upper case with colons, as Proxmox shows it */
    const char *subject, *issuer;
    int64_t expires;
} CertificateInfo;

bool pki_inspect(Arena *a, const char *certificate, CertificateInfo *info);
bool pki_is_certificate(Bytes der);
bool pki_covers(const char *certificate, const char *name);
