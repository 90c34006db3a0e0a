/* The authorities that nodes trust, and the stored secrets that a definition names. */
#include "internal.h"

#include "slipway/crypto.h"

void collect_secrets(Arena *a, json_t *value, Strings *names)
{
    const char *key;
    json_t *member;
    if (json_object_get(value, "$secret"))
        strings_add_once(a, names, jtext(a, json_object_get(value, "$secret")));
    json_object_foreach(value, key, member)
        collect_secrets(a, member, names);
    each_json(item, value)
        collect_secrets(a, item, names);
}

/* Each of a bundle alone, without the comments between them, and with the line ends that nodes expect. */
static bool read_bundle(Arena *a, const char *text, Strings *certificates)
{
    static const char opening[] = "-----BEGIN CERTIFICATE-----", closing[] = "-----END CERTIFICATE-----";
    const char *start = strstr(text, opening);
    if (!start)
        return false;
    for (const char *end; start; start = strstr(end, opening)) {
        const char *body = start + strlen(opening);
        if (!(end = strstr(body, closing)))
            return false;
        Strings lines = str_split(a, str_slice(a, body, (size_t)(end - body)), " \t\r\n");
        const char *certificate = str_format(a, "%s\n%s\n%s\n", opening, strings_join(a, lines, "\n"), closing);
        if (!pki_is_certificate(base64_decode_bytes(a, strings_join(a, lines, ""))))
            return false;
        strings_add_once(a, certificates, certificate);
    }
    return true;
}

void read_trust(Arena *a, Spec *spec, Problems *problems)
{
    json_t *given = jget(spec->json, "os.trustedCertificates"), *login;
    each_json(item, given) {
        const char *path = str_format(a, "os.trustedCertificates[%zu]", item_index);
        if (str_has(json_string_value(item), "PRIVATE KEY"))
            problem_error(problems, path, "Give only the certificate, and keep the key to yourself.",
                          "This holds a private key.");
        else if (!read_bundle(a, json_string_value(item), &spec->trusted_certificates))
            problem_error(problems, path,
                          "Give all from BEGIN CERTIFICATE to END CERTIFICATE, or a file as \"@home-ca.pem\".",
                          "This is not a whole PEM certificate.");
    }
    if (problems_at(problems, "os.trustedCertificates"))
        jset(spec->json, "os.trustedCertificates", NULL);
    const char *host;
    json_object_foreach(jget(spec->json, "os.registryCredentials"), host, login)
        if (jstr(login, "username") && jstr(login, "password.$secret"))
            push(a, spec->registry_logins,
                 (RegistryLogin){host, jstr(login, "username"), jstr(login, "password.$secret")});
}
