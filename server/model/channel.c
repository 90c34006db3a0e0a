#include "slipway/model.h"

static const char *kind_name(unsigned kind)
{
    static const char *const names[] = {
        [CHANNEL_WEBHOOK] = "webhook",  [CHANNEL_NTFY] = "ntfy",       [CHANNEL_EMAIL] = "email",
        [CHANNEL_GOTIFY] = "gotify",    [CHANNEL_DISCORD] = "discord", [CHANNEL_SLACK] = "slack",
        [CHANNEL_TELEGRAM] = "telegram"};
    return kind < COUNT(names) ? names[kind] : NULL;
}

static const Codec kind_codec = ENUM_CODEC(kind_name);

/* clang-format off */
const Codec channel_codec = STRUCT_CODEC(Channel,
    MEMBER_AS(Channel, kind, "kind", &kind_codec, .required = true),
    MEMBER(Channel, url, "url"),
    MEMBER(Channel, secret, "secret"),
    MEMBER(Channel, authority, "authority"),
    MEMBER_AS(Channel, events, "events", POINTER_TO(&strings_codec)),
    MEMBER(Channel, chat, "chat"),
    MEMBER(Channel, username, "username"),
    MEMBER(Channel, tls, "tls"),
    MEMBER(Channel, from, "from"),
    MEMBER(Channel, to, "to"));

const Codec delivery_codec = STRUCT_CODEC(Delivery,
    MEMBER_AS(Delivery, at, "at", &time_codec, .required = true),
    MEMBER(Delivery, error, "error", .always = true),
    MEMBER_AS(Delivery, failing_since, "failingSince", &time_codec),
    MEMBER(Delivery, given_up, "givenUp"));

const Codec notification_codec = STRUCT_CODEC(Notification,
    MEMBER(Notification, id, "id", .required = true),
    MEMBER(Notification, event, "event", .required = true),
    MEMBER_AS(Notification, at, "at", &time_codec, .required = true),
    MEMBER(Notification, cluster, "cluster", .always = true),
    MEMBER(Notification, title, "title", .required = true),
    MEMBER(Notification, text, "text", .required = true),
    MEMBER(Notification, url, "url", .always = true));

const Codec outbox_entry_codec = STRUCT_CODEC(OutboxEntry,
    MEMBER(OutboxEntry, channel, "channel", .required = true),
    MEMBER_AS(OutboxEntry, notification, "notice", &notification_codec, .required = true),
    MEMBER(OutboxEntry, tries, "tries"),
    MEMBER(OutboxEntry, refused, "refused"));
/* clang-format on */
