/* Sends one notification through one channel, and keeps how that went. */
#include "internal.h"

/* Chat services say why in JSON or in a word. A web page says nothing that helps. */
static const char *explanation_in(Arena *a, const Channel *channel, const HttpResponse *response)
{
    const json_t *answer = jparse(a, response->body.data);
    const char *text = str_or(str_or(jstr(answer, "errorDescription"), jstr(answer, "description")),
                              str_or(jstr(answer, "message"), jstr(answer, "error")));
    if (!text && str_matches(response->body.data, "^[a-z_]{1,60}$"))
        text = response->body.data;
    if (!text || (str_or(channel->secret, NULL) && str_has(text, channel->secret)))
        return "";
    return str_format(a, " (%s)", str_shorten(a, str_printable(a, text), 200));
}

static Attempt post(App *app, Arena *a, const Channel *channel, HttpRequest request)
{
    AUTO_ERROR error = {0};
    request.method = "POST";
    request.authority = str_or(channel->authority, NULL);
    request.timeout = 10 * SECOND;
    request.max_size = MIB;
    request.with_headers = true;
    HttpResponse response;
    if (!http_send(a, http_pool_new(a, 1, &app->tools.stop), &request, &response, &error))
        return (Attempt){ATTEMPT_POSTPONED, .error = str_copy(a, error.message)};
    Attempt attempt = attempt_answered(response.status, response_header(&response, "retry-after"));
    if (attempt.outcome != ATTEMPT_SENT)
        attempt.error =
            str_format(a, "the receiver answered %ld%s", response.status, explanation_in(a, channel, &response));
    return attempt;
}

static Attempt send_mail(App *app, Arena *a, const Channel *channel, const Notification *notification)
{
    AUTO_ERROR error = {0};
    Mail mail = {.server = channel->url,
                 .tls = str_eq(channel->tls, "none")       ? MAIL_TLS_NONE
                        : str_eq(channel->tls, "required") ? MAIL_TLS_REQUIRED
                                                           : MAIL_TLS_AUTO,
                 .user = str_or(channel->username, NULL),
                 .authority = str_or(channel->authority, NULL),
                 .password = secret_new(a, str_or(channel->secret, NULL)),
                 .from = channel->from,
                 .to = channel->to,
                 .subject = notification->title,
                 .text = str_format(a, "%s\n\n%s\n", notification->text, str_or(notification->url, "")),
                 .stop = &app->tools.stop};
    Strings refused = {0};
    bool sent = mail_send(a, &mail, &refused, &error);
    /* Another try would repeat it for those who have it, so a refused recipient is only reported. */
    bool named = refused.count && (sent || refused.count == mail.to.count);
    return (Attempt){sent                         ? ATTEMPT_SENT
                     : error.kind == ERROR_FAILED ? ATTEMPT_REFUSED
                                                  : ATTEMPT_POSTPONED,
                     .error = named ? str_format(a, "the server refused %s", strings_join(a, refused, ", "))
                                    : str_copy(a, error.message)};
}

Attempt deliver(App *app, Arena *a, const Channel *channel, const Notification *notification)
{
    return channel->kind == CHANNEL_EMAIL ? send_mail(app, a, channel, notification)
                                          : post(app, a, channel, message_for(a, channel, notification));
}

bool resend_waiting(App *app, const char *channel, Error *error)
{
    AUTO_ARENA a = arena_new();
    Outbox outbox;
    if (!outbox_list(a, app->store, &outbox, error))
        return false;
    each(entry, outbox) {
        OutboxEntry fresh = {entry->id, .channel = entry->channel, .notification = entry->notification};
        if (str_eq(entry->channel, channel) && !outbox_update(app->store, &fresh, error))
            return false;
    }
    app_raise(app, &app->outbox_changed);
    return true;
}

bool record_attempt(App *app, const char *channel, Attempt attempt, bool given_up, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    Deliveries deliveries;
    if (!deliveries_list(a, app->store, &deliveries, error))
        return false;
    Delivery last = by_key(deliveries, channel) ? *by_key(deliveries, channel) : (Delivery){.channel = channel};
    last.at = time_now();
    last.error = attempt.error;
    last.failing_since = attempt.outcome == ATTEMPT_SENT ? 0 : last.failing_since ? last.failing_since : last.at;
    last.given_up += given_up;
    put_keyed(a, deliveries, last);
    return deliveries_put(app->store, deliveries, error) && transaction_commit(&transaction, error);
}
