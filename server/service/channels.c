/* The channels through which people are notified. */
#include "internal.h"

/* clang-format off */
static const struct {
    const char *secret, *secret_form; /* what its secret is called, and the pattern of one; NULL when it has none */
    bool needs_secret;
    bool secret_url; /* whoever knows its address can post to it */
    } kinds[CHANNEL_KIND_COUNT] = {
    [CHANNEL_WEBHOOK]  = {"signing key", ".", .needs_secret = true},
    [CHANNEL_NTFY]     = {"access token", .secret_form = "^[[:graph:]]+$"},
    [CHANNEL_EMAIL]    = {"password", .secret_form = "."},
    [CHANNEL_GOTIFY]   = {"application token", "^[[:graph:]]+$", .needs_secret = true},
    [CHANNEL_DISCORD]  = {.secret_url = true},
    [CHANNEL_SLACK]    = {.secret_url = true},
    [CHANNEL_TELEGRAM] = {"bot token", "^[0-9]+:[A-Za-z0-9_-]+$", .needs_secret = true},
};
/* clang-format on */

static const char *origin_of(Arena *a, const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    return str_slice(a, url, (size_t)(host - url) + strcspn(host, "/"));
}

static const char *shown_url(Arena *a, const Channel *channel)
{
    return kinds[channel->kind].secret_url ? str_format(a, "%s/***", origin_of(a, channel->url)) : channel->url;
}

static json_t *view_of(Call *call, const Channel *channel, Deliveries deliveries, Outbox outbox)
{
    Arena *a = call->arena;
    const Delivery *last = by_key(deliveries, channel->name);
    int64_t waiting = 0;
    each(entry, outbox)
        waiting += str_eq(entry->channel, channel->name);
    json_t *view = without_secrets(a, encode(a, &channel_codec, channel), "secret");
    jset_str(view, "name", channel->name);
    jset_str(view, "url", shown_url(a, channel));
    jset_int(view, "waiting", waiting);
    jset(view, "lastDelivery", last ? encode(a, &delivery_codec, last) : json_null());
    return view;
}

json_t *list_channels(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    Channels channels;
    Deliveries deliveries;
    Outbox outbox;
    if (!channels_list(a, store, &channels, &call->error) || !deliveries_list(a, store, &deliveries, &call->error) ||
        !outbox_list(a, store, &outbox, &call->error))
        return NULL;
    json_t *list = jpack(a, "[]");
    each(channel, channels)
        json_array_append(list, view_of(call, channel, deliveries, outbox));
    return list;
}

static bool is_unencrypted(const Channel *channel)
{
    return str_eq(channel->tls, "none");
}

static bool check_address(Call *call, const Channel *channel)
{
    bool mail = channel->kind == CHANNEL_EMAIL;
    if (str_matches(channel->url, "/\\*\\*\\*$"))
        return call_refuse_field(call, "url", "The channel's address is missing.");
    if (mail != str_starts(channel->url, "smtp"))
        return call_refuse_field(
            call, "url", "E-mail takes an smtp:// or smtps:// address, and the others an http:// or https:// one.");
    if (mail && (!channel->from || !channel->to.count))
        return call_refuse_field(call, channel->from ? "to" : "from", "E-mail needs a sender and a recipient.");
    if (is_unencrypted(channel) && !str_starts(channel->url, "smtp:"))
        return call_refuse_field(call, "tls", "Only an smtp:// address can go without encryption.");
    if ((channel->kind == CHANNEL_GOTIFY || channel->kind == CHANNEL_TELEGRAM) && strchr(channel->url, '?'))
        return call_refuse_field(call, "url",
                                 "Give the server's address without its query. The %s has a field of its own.",
                                 kinds[channel->kind].secret);
    return channel->kind != CHANNEL_TELEGRAM || channel->chat ||
           call_refuse_field(call, "chat", "Telegram needs the chat's ID.");
}

/* A secret goes to no server but the one that it was entered for, and in the clear only if it was entered so. */
static bool keep_secret(Call *call, const Channel *stored, Channel *channel)
{
    Arena *a = call->arena;
    if (channel->secret || !stored || !str_or(stored->secret, NULL) || !kinds[channel->kind].secret)
        return true;
    channel->secret = stored->secret;
    if (stored->kind == channel->kind && str_eq(origin_of(a, stored->url), origin_of(a, channel->url)) &&
        is_unencrypted(channel) <= is_unencrypted(stored))
        return true;
    call_refuse_field(call, "secret", "The stored %s was entered for another server, or for an encrypted connection.",
                      str_or(kinds[stored->kind].secret, "secret"));
    return fail_hint(&call->error, "Enter it again, or remove it: in the API, with an empty `secret`.");
}

static bool check_secret(Call *call, const Channel *channel)
{
    const char *called = kinds[channel->kind].secret;
    if (!str_or(channel->secret, NULL))
        return !kinds[channel->kind].needs_secret ||
               call_refuse_field(call, "secret", "This channel needs its %s.", called);
    if (!called)
        return call_refuse_field(call, "secret", "This kind of channel needs no secret besides its address.");
    return str_matches(channel->secret, kinds[channel->kind].secret_form) ||
           call_refuse_field(call, "secret", "That is no %s. Paste it whole, and nothing else.", called);
}

/* The last delivery said something of the channel as it was. */
static bool store_channels(Call *call, Channels channels)
{
    Deliveries deliveries;
    if (!deliveries_list(call->arena, call->app->store, &deliveries, &call->error))
        return false;
    drop_keyed(call->arena, deliveries, call->name);
    return channels_put(call->app->store, channels, &call->error) &&
           deliveries_put(call->app->store, deliveries, &call->error) &&
           resend_waiting(call->app, call->name, &call->error);
}

json_t *put_channel(Call *call)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    Channels channels;
    Channel channel = {.name = call->name};
    /* Telegram shows a chat's ID as a number. */
    if (json_is_integer(jget(call->body, "chat")))
        jset_str(call->body, "chat", jtext(a, jget(call->body, "chat")));
    if (!str_matches(call->name, rule_name.pattern))
        call_refuse_field(call, "name", "A channel's name is %s.", rule_name.description);
    if (call->error.kind || !channels_list(a, call->app->store, &channels, &call->error) ||
        !decode(a, &channel_codec, call->body, &channel, "The request", &call->error))
        return NULL;
    const Channel *stored = by_key(channels, call->name);
    if (stored && stored->kind == channel.kind && str_eq(channel.url, shown_url(a, stored)))
        channel.url = stored->url;
    if (!call_may_replace(call, "channel", stored) || !check_address(call, &channel) ||
        !keep_secret(call, stored, &channel) || !check_secret(call, &channel))
        return NULL;
    put_keyed(a, channels, channel);
    /* Any address may itself be a secret. */
    json_t *details = without_secrets(a, encode(a, &channel_codec, &channel), "secret url authority");
    jset(details, "replaced", json_boolean(stored));
    json_t *view = store_channels(call, channels) ? jfind(list_channels(call), "name", call->name) : NULL;
    json_object_set(view, "replaced", json_boolean(stored));
    return call_commit(call, &transaction, call->name, details, view);
}

static const Channel *named_channel(Call *call, Channels *channels)
{
    if (channels_list(call->arena, call->app->store, channels, &call->error) && !by_key(*channels, call->name))
        error_set(&call->error, ERROR_NOT_FOUND, "There is no such channel.");
    return by_key(*channels, call->name);
}

json_t *delete_channel(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    Channels channels;
    if (!named_channel(call, &channels))
        return NULL;
    drop_keyed(call->arena, channels, call->name);
    return store_channels(call, channels) ? call_commit(call, &transaction, call->name, NULL, json_null()) : NULL;
}

json_t *try_channel(Call *call)
{
    Arena *a = call->arena;
    Channels channels;
    const Channel *channel = named_channel(call, &channels);
    Notice notice = {"test", NULL, "A test from Slipway",
                     str_format(a, "%s tried the channel %s.", call->caller.user, call->name),
                     "/settings/notifications"};
    if (!channel || !call_audit(call, call->name, NULL))
        return NULL;
    Notification notification = notification_of(a, call->app->store, notice);
    Attempt attempt = deliver(call->app, a, channel, &notification);
    if (!record_attempt(call->app, call->name, attempt, false, &call->error) ||
        (attempt.outcome == ATTEMPT_SENT && !resend_waiting(call->app, call->name, &call->error)))
        return NULL;
    if (attempt.error)
        error_set(&call->error, ERROR_FAILED, "It was %s: %s.",
                  attempt.outcome == ATTEMPT_SENT ? "delivered only to some" : "not delivered", attempt.error);
    return attempt.error ? NULL : json_null();
}
