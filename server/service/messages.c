/* A notification as each kind of receiver takes it. Its text stays text: it formats nothing and mentions nobody. */
#include "internal.h"

#include <inttypes.h>

/* With every character escaped, that still fits the 2,000 that Discord takes. */
enum { LONGEST_CHAT_TEXT = 700 };

static bool is_urgent(const Notification *notification)
{
    return str_matches(notification->event, "failed|unhealthy");
}

static HttpRequest json_request(Arena *a, const char *url, const json_t *body)
{
    HttpRequest request = {.url = url, .body = bytes_of(jdump(a, body))};
    push(a, request.headers, "Content-Type: application/json");
    return request;
}

static const char *below(Arena *a, const char *url, const char *path)
{
    return str_format(a, "%s%s%s", url, str_matches(url, "/$") ? "" : "/", path);
}

static const char *as_is(Arena *a, const char *text)
{
    (void)a;
    return text;
}

static const char *chat_text(Arena *a, const Notification *notification, const char *(*escape)(Arena *, const char *))
{
    const char *text = str_format(a, "%s\n%s", notification->title, notification->text);
    return str_format(a, "%s%s%s", escape(a, str_shorten(a, text, LONGEST_CHAT_TEXT)), notification->url ? "\n" : "",
                      str_or(notification->url, ""));
}

static HttpRequest for_webhook(Arena *a, const Channel *channel, const Notification *notification)
{
    int64_t now = time_now() / SECOND;
    HttpRequest request = json_request(a, channel->url, encode(a, &notification_codec, notification));
    push(a, request.headers,
         str_format(
             a, "X-Slipway-Signature: t=%" PRId64 ",v1=%s", now,
             hmac_hex(a, secret_new(a, channel->secret), str_format(a, "%" PRId64 ".%s", now, request.body.data))));
    return request;
}

static HttpRequest for_ntfy(Arena *a, const Channel *channel, const Notification *notification)
{
    /* ntfy takes a longer text for an attachment. */
    HttpRequest request = {.url = channel->url, .body = bytes_of(str_shorten(a, notification->text, 4000))};
    if (str_or(channel->secret, NULL))
        request.authorization = secret_new(a, str_format(a, "Bearer %s", channel->secret));
    push(a, request.headers, "Content-Type: text/plain; charset=utf-8");
    /* A title holds only names and Slipway's own words. */
    push(a, request.headers, str_format(a, "Title: %s", notification->title));
    push(a, request.headers, is_urgent(notification) ? "Priority: high" : "Priority: default");
    if (notification->url)
        push(a, request.headers, str_format(a, "Click: %s", notification->url));
    return request;
}

static HttpRequest for_gotify(Arena *a, const Channel *channel, const Notification *notification)
{
    json_t *body = jpack(a, "{ss ss si}", "title", notification->title, "message",
                         str_or(notification->text, notification->title), "priority", is_urgent(notification) ? 8 : 4);
    jset_str(body, "extras.client::notification.click.url", notification->url);
    HttpRequest request = json_request(
        a, str_matches(channel->url, "/message$") ? channel->url : below(a, channel->url, "message"), body);
    push(a, request.headers, str_format(a, "X-Gotify-Key: %s", channel->secret));
    return request;
}

static const char *without_markdown(Arena *a, const char *text)
{
    Buffer escaped = {.arena = a};
    for (; *text; text++)
        buffer_printf(&escaped, "%s%c", strchr("\\*_~`|<>[]#", *text) ? "\\" : "", *text);
    return buffer_text(&escaped);
}

static HttpRequest for_discord(Arena *a, const Channel *channel, const Notification *notification)
{
    enum { SUPPRESS_EMBEDS = 4 };
    /* Unless it is asked to wait, Discord does not say that a message was not saved. */
    return json_request(a, str_format(a, "%s%cwait=true", channel->url, strchr(channel->url, '?') ? '&' : '?'),
                        jpack(a, "{ss s{s[]} si}", "content", chat_text(a, notification, without_markdown),
                              "allowed_mentions", "parse", "flags", SUPPRESS_EMBEDS));
}

static const char *without_slack_markup(Arena *a, const char *text)
{
    return str_replace(a, str_replace(a, str_replace(a, text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

static HttpRequest for_slack(Arena *a, const Channel *channel, const Notification *notification)
{
    return json_request(a, channel->url,
                        jpack(a, "{ss sb sb}", "text", chat_text(a, notification, without_slack_markup), "mrkdwn",
                              false, "unfurl_links", false));
}

static HttpRequest for_telegram(Arena *a, const Channel *channel, const Notification *notification)
{
    return json_request(a, below(a, channel->url, str_format(a, "bot%s/sendMessage", channel->secret)),
                        jpack(a, "{ss ss s{sb}}", "chat_id", channel->chat, "text", chat_text(a, notification, as_is),
                              "link_preview_options", "is_disabled", true));
}

HttpRequest message_for(Arena *a, const Channel *channel, const Notification *notification)
{
    static HttpRequest (*const forms[CHANNEL_KIND_COUNT])(Arena *, const Channel *, const Notification *) = {
        [CHANNEL_WEBHOOK] = for_webhook, [CHANNEL_NTFY] = for_ntfy,   [CHANNEL_GOTIFY] = for_gotify,
        [CHANNEL_DISCORD] = for_discord, [CHANNEL_SLACK] = for_slack, [CHANNEL_TELEGRAM] = for_telegram};
    return forms[channel->kind](a, channel, notification);
}
