#include "pki.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

static void free_bio(void *bio)
{
    BIO_free(bio);
}

static void free_certificate(void *certificate)
{
    X509_free(certificate);
}

static void free_key(void *key)
{
    EVP_PKEY_free(key);
}

static BIO *memory(Arena *a, const char *text)
{
    BIO *bio = text ? BIO_new_mem_buf(text, -1) : BIO_new(BIO_s_mem());
    arena_defer(a, free_bio, bio);
    return bio;
}

static char *written(Arena *a, BIO *bio)
{
    char *data;
    long size = BIO_get_mem_data(bio, &data);
    return str_slice(a, data, (size_t)size);
}

static X509 *read_certificate(Arena *a, const char *pem)
{
    X509 *certificate = PEM_read_bio_X509(memory(a, str_or(pem, "")), NULL, NULL, NULL);
    arena_defer(a, free_certificate, certificate);
    ERR_clear_error();
    return certificate;
}

/* Decodes by content, not by PEM label: some programs put their own label around plain PKCS#8. */
static EVP_PKEY *read_key(Arena *a, const Secret *pem)
{
    char *label = NULL, *header = NULL;
    unsigned char *der = NULL;
    long size = 0;
    EVP_PKEY *key = NULL;
    if (PEM_read_bio(memory(a, str_or(secret_reveal(pem), "")), &label, &header, &der, &size)) {
        const unsigned char *cursor = der;
        key = d2i_AutoPrivateKey(NULL, &cursor, size);
    }
    OPENSSL_free(label);
    OPENSSL_free(header);
    OPENSSL_clear_free(der, (size_t)size);
    ERR_clear_error();
    arena_defer(a, free_key, key);
    return key;
}

static void require(bool succeeded)
{
    if (!succeeded)
        abort();
}

static void add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    require(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

static X509 *start_certificate(Arena *a, bool edwards, const char *name, const char *group, int64_t lifetime,
                               EVP_PKEY **key)
{
    *key = edwards ? EVP_PKEY_Q_keygen(NULL, NULL, "ED25519") : EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = X509_new();
    require(*key && certificate);
    arena_defer(a, free_key, *key);
    arena_defer(a, free_certificate, certificate);

    uint64_t serial;
    random_bytes(&serial, sizeof serial);
    X509_NAME *subject = X509_get_subject_name(certificate);
    require(X509_set_version(certificate, X509_VERSION_3) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
            /* An hour back, for peers whose clock is behind. */
            X509_gmtime_adj(X509_getm_notBefore(certificate), -3600) &&
            X509_gmtime_adj(X509_getm_notAfter(certificate), lifetime / SECOND) && X509_set_pubkey(certificate, *key) &&
            (!group || X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_UTF8, (const void *)group, -1, -1, 0)) &&
            X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, (const void *)name,
                                       (int)strnlen(name, ub_common_name), -1, 0));
    add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
    return certificate;
}

/* With the one use that it is for, or NULL for an authority. */
static void set_purpose(X509 *certificate, const char *use)
{
    add_extension(certificate, certificate, NID_basic_constraints, use ? "critical,CA:FALSE" : "critical,CA:TRUE");
    add_extension(certificate, certificate, NID_key_usage,
                  use ? "critical,digitalSignature" : "critical,digitalSignature,keyCertSign");
    if (use)
        add_extension(certificate, certificate, NID_ext_key_usage, use);
}

const char *certificate_pem(Arena *a, X509 *certificate)
{
    BIO *pem = memory(a, NULL);
    require(PEM_write_bio_X509(pem, certificate));
    return written(a, pem);
}

static Identity sign(Arena *a, X509 *certificate, EVP_PKEY *key, X509 *issuer, EVP_PKEY *issuer_key)
{
    BIO *pem = memory(a, NULL);
    require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
            X509_sign(certificate, issuer_key, EVP_PKEY_is_a(issuer_key, "ED25519") ? NULL : EVP_sha256()) &&
            PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL));
    return (Identity){certificate_pem(a, certificate), secret_new(a, written(a, pem))};
}

Identity pki_self_signed(Arena *a, Strings names, int64_t lifetime)
{
    EVP_PKEY *key;
    X509 *certificate = start_certificate(a, false, "Slipway", NULL, lifetime, &key);
    Strings alternatives = {0};
    each(name, names) {
        struct in_addr address;
        if (str_matches(*name, "^[A-Za-z0-9.-]+$"))
            push(a, alternatives,
                 str_format(a, "%s:%s", inet_pton(AF_INET, *name, &address) == 1 ? "IP" : "DNS", *name));
    }
    set_purpose(certificate, "serverAuth");
    add_extension(certificate, certificate, NID_subject_alt_name, strings_join(a, alternatives, ","));
    return sign(a, certificate, key, certificate, key);
}

Identity pki_new_authority(Arena *a, const char *name, int64_t lifetime)
{
    EVP_PKEY *key;
    X509 *certificate = start_certificate(a, false, name, NULL, lifetime, &key);
    set_purpose(certificate, NULL);
    return sign(a, certificate, key, certificate, key);
}

bool pki_is_certificate(Bytes der)
{
    const unsigned char *rest = (const unsigned char *)der.data;
    X509 *certificate = der.size ? d2i_X509(NULL, &rest, (long)der.size) : NULL;
    bool whole = certificate != NULL;
    X509_free(certificate);
    return whole;
}

const char *pki_public_key(Arena *a, const Secret *key)
{
    EVP_PKEY *pair = read_key(a, key);
    BIO *pem = memory(a, NULL);
    return pair && PEM_write_bio_PUBKEY(pem, pair) ? written(a, pem) : NULL;
}

const char *pki_key_digest(Arena *a, const char *certificate)
{
    const X509 *parsed = read_certificate(a, certificate);
    unsigned char *der = NULL;
    int size = parsed ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(parsed), &der) : 0;
    const char *digest = size > 0 ? sha256_hex(a, der, (size_t)size) : "";
    OPENSSL_free(der);
    return digest;
}

bool pki_issue_client(Arena *a, Identity authority, const char *name, const char *group, int64_t lifetime,
                      Identity *client, Error *error)
{
    X509 *issuer = read_certificate(a, authority.certificate);
    EVP_PKEY *issuer_key = read_key(a, authority.key), *key;
    if (!issuer || !issuer_key || !X509_check_private_key(issuer, issuer_key))
        return fail(error, ERROR_FAILED, "The cluster's certificate authority is unreadable.");
    X509 *certificate = start_certificate(a, EVP_PKEY_is_a(issuer_key, "ED25519"), name, group, lifetime, &key);
    /* Valid since its authority is, so that a clock that runs ahead of the cluster's locks nobody out. */
    require(X509_set1_notBefore(certificate, X509_get0_notBefore(issuer)));
    set_purpose(certificate, "clientAuth");
    /* During a rotation, two authorities have the same name. */
    if (X509_get0_subject_key_id(issuer))
        add_extension(certificate, issuer, NID_authority_key_identifier, "keyid");
    *client = sign(a, certificate, key, issuer, issuer_key);
    return true;
}

const char *certificate_fingerprint(Arena *a, const X509 *certificate)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    require(X509_digest(certificate, EVP_sha256(), digest, &size));
    Buffer text = {.arena = a};
    for (unsigned i = 0; i < size; i++)
        buffer_printf(&text, "%s%02X", i ? ":" : "", digest[i]);
    return buffer_text(&text);
}

static const char *name_text(Arena *a, const X509_NAME *name)
{
    BIO *text = memory(a, NULL);
    X509_NAME_print_ex(text, name, 0, XN_FLAG_RFC2253);
    return str_printable(a, written(a, text));
}

bool pki_inspect(Arena *a, const char *certificate, CertificateInfo *info)
{
    X509 *parsed = read_certificate(a, certificate);
    struct tm end;
    if (!parsed || !ASN1_TIME_to_tm(X509_get0_notAfter(parsed), &end))
        return false;
    *info = (CertificateInfo){certificate_fingerprint(a, parsed), name_text(a, X509_get_subject_name(parsed)),
                              name_text(a, X509_get_issuer_name(parsed)), timegm(&end) * SECOND};
    return true;
}

bool pki_covers(const char *certificate, const char *name)
{
    AUTO_ARENA a = arena_new();
    X509 *parsed = read_certificate(a, certificate);
    return parsed && (X509_check_ip_asc(parsed, name, 0) == 1 || X509_check_host(parsed, name, 0, 0, NULL) == 1);
}
