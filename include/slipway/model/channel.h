/* Notifications, the channels that carry them, and how that goes. */
#pragma once

#include "slipway/base.h"

typedef enum {
    CHANNEL_WEBHOOK,
    CHANNEL_NTFY,
    CHANNEL_EMAIL,
    CHANNEL_GOTIFY,
    CHANNEL_DISCORD,
    CHANNEL_SLACK,
    CHANNEL_TELEGRAM,
    CHANNEL_KIND_COUNT
} ChannelKind;

typedef struct {
    const char *name;
    ChannelKind kind;
    const char *url, *secret, *authority;
    const Strings *events; /* NULL for all */
    const char *chat;      /* Telegram's */
    /* For e-mail: */
    const char *username, *tls, *from;
    Strings to;
} Channel;
typedef LIST(Channel) Channels;

/* A channel's last try. */
typedef struct {
    const char *channel;
    int64_t at;
    const char *error;
    int64_t failing_since;
    int64_t given_up; /* notifications, since the channel was last saved */
} Delivery;
typedef LIST(Delivery) Deliveries;

typedef struct {
    const char *id, *event;
    int64_t at;
    const char *cluster, *title, *text, *url;
} Notification;

typedef struct {
    int64_t id, due;
    const char *channel;
    Notification notification;
    int tries;
    bool refused; /* by the receiver, so it waits until the channel is saved or passes a test */
} OutboxEntry;
typedef LIST(OutboxEntry) Outbox;

/* The first three leave out the channel's name and the entry's row. */
extern const Codec channel_codec, delivery_codec, outbox_entry_codec, notification_codec;
