/* When each of a cluster's certificates expires. Slipway's own are not among them: it mints one for each use. */
#include "internal.h"

static void add(Arena *a, Expiries *list, const char *name, int64_t expires, int days_ahead, const char *renewal)
{
    int64_t left = expires - time_now();
    push(a, *list,
         (Expiry){name, expires,
                  left < 0                  ? EXPIRY_PAST
                  : left < days_ahead * DAY ? EXPIRY_NEAR
                                            : EXPIRY_VALID,
                  renewal});
}

static void add_served(Arena *a, const ClusterEnv *env, Expiries *list, const char *name, const char *url,
                       int days_ahead, const char *renewal)
{
    AUTO_ERROR unreachable = {0};
    HttpResponse response;
    CertificateInfo info;
    if (http_send(a, http_pool_new(a, 1, &env->tools->stop),
                  &(HttpRequest){.url = url, .handshake_only = true, .timeout = 3 * SECOND}, &response, &unreachable) &&
        pki_inspect(a, response.certificate, &info))
        add(a, list, name, info.expires, days_ahead, renewal);
}

static bool is_rotated(const Flavor *flavor, const char *title)
{
    for (const RotatedPart *part = flavor->rotated; part->key; part++)
        if (str_eq(part->title, title))
            return true;
    return false;
}

Expiries cluster_certificates(Arena *a, const ClusterEnv *env, const Ledger *ledger, bool all)
{
    const FlavorDriver *driver = driver_find(env->spec->flavor);
    Expiries found = {0}, *list = &found;
    json_t *authorities = driver->authorities ? driver->authorities(a, ledger->secrets) : NULL, *value;
    const char *name;
    CertificateInfo info;
    json_object_foreach(authorities, name, value)
        if (pki_inspect(a, json_string_value(value), &info))
            add(a, list, name, info.expires, 365,
                is_rotated(driver->flavor, name) ? "`slipway cluster rotate` replaces it."
                                                 : "Slipway cannot renew it. Export the cluster, rotate it with the "
                                                   "system's own tools, and adopt it "
                                                   "again.");
    each(issued, ledger->state.issued)
        add(a, list, str_format(a, "%s that was last downloaded", issued->kind), issued->expires, 30,
            "Download a new one.");
    each(record, ledger->nodes)
        if ((all || driver->renew) && record->controlplane && record->joined)
            add_served(a, env, list, str_format(a, "API server on %s", record->name),
                       str_format(a, "https://%s:6443", address_format(a, record->address)), driver->renew ? 60 : 14,
                       driver->renew
                           ? "`slipway cluster renew` renews it with the node's others, and so does an upgrade."
                           : "The node renews it by itself.");
    each(endpoint, env->site->endpoints)
        if (all)
            add_served(a, env, list, str_format(a, "Proxmox at %s", endpoint->url), endpoint->url, 14,
                       endpoint->fingerprint
                           ? "Proxmox renews it. Confirm the new fingerprint in the site's settings then."
                           : "Proxmox renews it.");
    return found;
}
