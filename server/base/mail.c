#include "slipway/base.h"

#include <curl/curl.h>
#include <time.h>

static size_t give(char *into, size_t one, size_t room, void *source)
{
    (void)one;
    return (size_t)((Source *)source)->read(((Source *)source)->context, into, room);
}

static int is_stopping(void *stop, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up)
{
    (void)down_total, (void)down, (void)up_total, (void)up;
    return *(const atomic_bool *)stop;
}

/* Subject and text are in base 64, so that nothing in them is read as a header or a command. */
static Bytes message_of(Arena *a, const Mail *mail)
{
    enum { LINE = 76, DATE = 40 };
    char *date = arena_alloc(a, DATE);
    (void)strftime(date, DATE, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    Buffer message = {.arena = a};
    buffer_printf(
        &message,
        "Date: %s\r\nMessage-ID: <%s%s>\r\nFrom: Slipway <%s>\r\nTo: %s\r\nSubject: =?UTF-8?B?%s?=\r\nAuto-Submitted: "
        "auto-generated\r\n"
        "MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n",
        date, random_hex(a, 12), str_or(strchr(mail->from, '@'), "@slipway"), mail->from,
        strings_join(a, mail->to, ", "), base64_encode(a, mail->subject));
    const char *text = base64_encode(a, str_replace(a, mail->text, "\n", "\r\n"));
    for (size_t at = 0; at < strlen(text); at += LINE)
        buffer_printf(&message, "%.*s\r\n", LINE, text + at);
    return (Bytes){message.data, message.size};
}

bool mail_send(Arena *a, const Mail *mail, Error *error)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *recipients = NULL;
    each(address, mail->to)
        recipients = curl_slist_append(recipients, *address);
    Source message = source_of(a, message_of(a, mail));
    char *reason = arena_alloc(a, CURL_ERROR_SIZE);
    curl_easy_setopt(curl, CURLOPT_URL, mail->server);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(15 * SECOND));
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(mail->user ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    if (mail->authority)
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB,
                         (&(struct curl_blob){(void *)mail->authority, strlen(mail->authority), CURL_BLOB_COPY}));
    curl_easy_setopt(curl, CURLOPT_USERNAME, mail->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, mail->user ? secret_reveal(mail->password) : NULL);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, mail->from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give);
    curl_easy_setopt(curl, CURLOPT_READDATA, &message);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, mail->stop);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(recipients);
    curl_easy_cleanup(curl);
    return code == CURLE_OK ||
           fail(error, ERROR_TRANSIENT, "%s", str_printable(a, str_or(reason, curl_easy_strerror(code))));
}
