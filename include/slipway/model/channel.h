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
    bool refused; /* by the receiver, so it waits until the channel is saved or delivers another; or until `due`, if set
                   */
} OutboxEntry;
typedef LIST(OutboxEntry) Outbox;

typedef struct {
    enum { ATTEMPT_SENT, ATTEMPT_POSTPONED, ATTEMPT_REFUSED } outcome; /* what was refused would be refused again */
    const char *error;                                                 /* also when only some recipients got it */
    int64_t pause;                                                     /* that the answer calls for */
} Attempt;

/* ---- retries.c ---- */

/* Without its error. `retry_after` is that header, or NULL. */
Attempt attempt_answered(long status, const char *retry_after);
OutboxEntry outbox_entry_after(OutboxEntry entry, Attempt failed, int64_t now);
bool outbox_entry_is_due(const OutboxEntry *entry, int64_t now);
/* Its next try is its last. */
bool outbox_entry_is_too_old(const OutboxEntry *entry, int64_t now);

/* The first three leave out the channel's name and the entry's row. */
extern const Codec channel_codec, delivery_codec, outbox_entry_codec, notification_codec;
