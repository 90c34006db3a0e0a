/* Keeps Slipway from being shut out. From 9.8, OpenSSH charges an address five seconds for each login that fails, and
   one for a connection that tries none. The debt runs off in real time, and above 15 s all connections are dropped
   (PerSourcePenalties). So after a refusal, callers get the same answer from memory until its charge has run off. */
#include "ssh.h"

static int64_t pause_after(SshRefusalKind kind)
{
    return kind == SSH_REFUSED_KEY ? 7 * SECOND : 2 * SECOND;
}

const char *ssh_describe_login(Arena *a, const SshTarget *target)
{
    return str_format(a, "%s %d %s %s %s", address_format(a, target->address), target->port, target->user,
                      target->key.public_line, target->host_key);
}

static CryptoKey login_of(const SshTarget *target)
{
    AUTO_ARENA a = arena_new();
    return key_derive(&(CryptoKey){0}, ssh_describe_login(a, target));
}

static SshRefusal *find(SshRefusals *refusals, const CryptoKey *login)
{
    for (SshRefusal *refusal = refusals->items; refusal < refusals->items + COUNT(refusals->items); refusal++)
        if (!memcmp(&refusal->login, login, sizeof *login))
            return refusal;
    return NULL;
}

SshRefusalKind ssh_standing_refusal(const SshTarget *target, int64_t now)
{
    SshRefusals *refusals = &target->tools->ssh_refusals;
    CryptoKey login = login_of(target);
    pthread_mutex_lock(&refusals->lock);
    SshRefusal *refusal = find(refusals, &login);
    SshRefusalKind kind = refusal && now < refusal->until ? refusal->kind : SSH_NOT_REFUSED;
    /* This caller tries again, and the others wait for what it finds. */
    if (refusal && !kind)
        refusal->until = now + pause_after(refusal->kind);
    pthread_mutex_unlock(&refusals->lock);
    return kind;
}

void ssh_note_login(const SshTarget *target, SshRefusalKind kind, int64_t now)
{
    SshRefusals *refusals = &target->tools->ssh_refusals;
    CryptoKey login = login_of(target);
    pthread_mutex_lock(&refusals->lock);
    SshRefusal *refusal = find(refusals, &login);
    if (!refusal && kind) {
        refusal = refusals->items;
        for (SshRefusal *other = refusal; other < refusals->items + COUNT(refusals->items); other++)
            refusal = other->until < refusal->until ? other : refusal;
    }
    if (refusal && kind)
        *refusal = (SshRefusal){login, kind, now + pause_after(kind)};
    else if (refusal)
        *refusal = (SshRefusal){0};
    pthread_mutex_unlock(&refusals->lock);
}
