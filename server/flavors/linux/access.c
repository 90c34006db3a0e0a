/* A cluster's SSH key, and its nodes' host keys. Those follow from one secret and the UUID, so each is known before its
   node exists. */
#include "linux.h"

json_t *linux_new_secrets(Arena *a, const SshKey *client)
{
    CryptoKey *seed = NEW(a, CryptoKey);
    random_bytes(seed, sizeof *seed);
    return jpack(a, "{s{ss ss}}", "ssh", "key",
                 secret_reveal((client ? *client : ssh_key_from_seed(a, seed)).private_file), "hostSeed",
                 random_hex(a, CRYPTO_KEY_SIZE));
}

json_t *linux_secrets(Arena *a, const Secret *secrets, Error *error)
{
    json_t *bundle = secrets ? yaml_load(a, secret_reveal(secrets), error) : NULL;
    if (jstr(bundle, "ssh.hostSeed"))
        return bundle;
    error_set(error, ERROR_CONFLICT, "The cluster has no credentials yet.");
    error_set_hint(error, "They are made when its first job runs.");
    return NULL;
}

SshKey linux_host_key(Arena *a, const json_t *secrets, const NodeRecord *record)
{
    CryptoKey *seed = NEW(a, CryptoKey);
    *seed = key_derive(seed, str_format(a, "%s %s", jstr(secrets, "ssh.hostSeed"), record->uuid));
    return ssh_key_from_seed(a, seed);
}

/* As the node was made, whatever a definition that is being planned says. */
static const json_t *login_setting(Guest guest, const char *path)
{
    const json_t *recorded = json_object_get(json_object_get(guest.record->settings, SETTING_BIRTH), path);
    return recorded ? recorded : jget(guest.env->spec->json, path);
}

bool linux_target(Arena *a, Guest guest, SshTarget *target, Error *error)
{
    const json_t *secrets = linux_secrets(a, guest.ledger->secrets, error);
    if (!secrets)
        return false;
    *target = (SshTarget){.address = guest.record->address,
                          .port = (int)jint(login_setting(guest, "ssh.port"), ""),
                          .user = str_or(json_string_value(login_setting(guest, "ssh.user")), "?"),
                          .host_key = str_or(jstr(guest.record->adopted, "hostKey"),
                                             linux_host_key(a, secrets, guest.record).public_line),
                          .tools = guest.env->tools,
                          .connections = guest.env->cache};
    return ssh_key_read(a, secret_new(a, jstr(secrets, "ssh.key")), &target->key, error);
}

json_t *linux_login(Arena *a, Guest guest)
{
    AUTO_ERROR error = {0};
    SshTarget target;
    return linux_target(a, guest, &target, &error)
               ? jpack(a, "{ss si ss}", "user", target.user, "port", target.port, "hostKey", target.host_key)
               : NULL;
}

json_t *linux_rotation_files(Arena *a, Guest guest, const void *unused, Error *error)
{
    (void)unused;
    const json_t *secrets = linux_secrets(a, guest.ledger->secrets, error);
    SshTarget target;
    SshKey old, new;
    if (!linux_target(a, guest, &target, error) ||
        !ssh_key_read(a, secret_new(a, jstr(secrets, OLD_KEYS ".ssh.key")), &old, error) ||
        !ssh_key_read(a, secret_new(a, jstr(secrets, NEW_KEYS ".ssh.key")), &new, error))
        return NULL;
    /* An adopted cluster's may be a person's own, which the definition then lists. */
    bool stays = jget(secrets, ACCEPTED_KEYS ".ssh.key") ||
                 str_has(jdump(a, jget(guest.env->spec->json, "ssh.authorizedKeys")), old.public_line);
    const char *line = str_format(a, "%s slipway\n", new.public_line);
    return jpack(a, "{ss ss ss}", "user", target.user, "new-key", line, "dropped-keys",
                 str_format(a, "%s\n%s", new.public_line, stays ? "" : old.public_line));
}
