#include "slipway/net.h"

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

/* RFC 2047 allows 76 characters a line, and no character that is split between two words. */
static const char *encoded_words(Arena *a, const char *text)
{
    enum { BYTES_PER_WORD = 39 };
    Strings words = {0};
    for (size_t size; *text; text += size) {
        size = strnlen(text, BYTES_PER_WORD);
        while (size > 1 && (text[size] & 0xc0) == 0x80)
            size--;
        push(a, words, str_format(a, "=?UTF-8?B?%s?=", base64_encode(a, str_slice(a, text, size))));
    }
    return strings_join(a, words, "\r\n ");
}

/* Subject and text are in base 64, so that nothing in them is read as a header or a command. */
Bytes mail_compose(Arena *a, const Mail *mail)
{
    enum { LINE = 76, DATE = 40 };
    char *date = arena_alloc(a, DATE);
    (void)strftime(date, DATE, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    Buffer message = {.arena = a};
    buffer_printf(
        &message,
        "Date: %s\r\nMessage-ID: <%s%s>\r\nFrom: Slipway <%s>\r\nTo: %s\r\nSubject: %s\r\nAuto-Submitted: "
        "auto-generated\r\n"
        "MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n",
        date, random_hex(a, 12), str_or(strchr(mail->from, '@'), "@slipway"), mail->from,
        strings_join(a, mail->to, ",\r\n "), encoded_words(a, mail->subject));
    const char *text = base64_encode(a, str_replace(a, mail->text, "\n", "\r\n"));
    for (size_t at = 0; at < strlen(text); at += LINE)
        buffer_printf(&message, "%.*s\r\n", LINE, text + at);
    return (Bytes){message.data, message.size};
}

typedef struct {
    Arena *arena;
    const char *asked; /* the recipient whose answer comes next */
    Strings *refused;
} Dialogue;

/* libcurl tells which recipients were refused only through its trace. */
static int follow(CURL *curl, curl_infotype kind, char *data, size_t size, void *context)
{
    (void)curl;
    static const char command[] = "RCPT TO:<";
    Dialogue *dialogue = context;
    Arena *a = dialogue->arena;
    const char *line = kind == CURLINFO_HEADER_IN || kind == CURLINFO_HEADER_OUT ? str_slice(a, data, size) : NULL;
    if (kind == CURLINFO_HEADER_IN && dialogue->asked && line[0] != '2')
        push(a, *dialogue->refused, str_format(a, "%s (%.200s)", dialogue->asked, str_printable(a, str_trim(a, line))));
    if (line)
        dialogue->asked = kind == CURLINFO_HEADER_OUT && str_starts(line, command)
                              ? str_slice(a, line + strlen(command), strcspn(line + strlen(command), ">"))
                              : NULL;
    return 0;
}

static long ssl_use(const Mail *mail)
{
    return mail->tls == MAIL_TLS_NONE                     ? CURLUSESSL_NONE
           : mail->tls == MAIL_TLS_REQUIRED || mail->user ? CURLUSESSL_ALL
                                                          : CURLUSESSL_TRY;
}

bool mail_send(Arena *a, const Mail *mail, Strings *refused, Error *error)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *recipients = NULL;
    each(address, mail->to)
        recipients = curl_slist_append(recipients, *address);
    Source message = source_of(a, mail_compose(a, mail));
    char *reason = arena_alloc(a, CURL_ERROR_SIZE);
    curl_easy_setopt(curl, CURLOPT_URL, mail->server);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(15 * SECOND));
    curl_easy_setopt(curl, CURLOPT_USE_SSL, ssl_use(mail));
    if (mail->authority)
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB,
                         (&(struct curl_blob){(void *)mail->authority, strlen(mail->authority), CURL_BLOB_COPY}));
    curl_easy_setopt(curl, CURLOPT_USERNAME, mail->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, mail->user ? secret_reveal(mail->password) : NULL);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, mail->from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
    Dialogue dialogue = {a, NULL, refused};
    curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, follow);
    curl_easy_setopt(curl, CURLOPT_DEBUGDATA, &dialogue);
    curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give);
    curl_easy_setopt(curl, CURLOPT_READDATA, &message);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, mail->stop);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode code = curl_easy_perform(curl);
    long answer = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer);
    curl_slist_free_all(recipients);
    curl_easy_cleanup(curl);
    const char *remedy = code == CURLE_PEER_FAILED_VERIFICATION
                             ? "; give the channel its certificate authority, or set tls to none"
                         : code == CURLE_USE_SSL_FAILED ? "; for a relay without TLS, set the channel's tls to none"
                                                        : "";
    return code == CURLE_OK || fail(error, answer >= 500 ? ERROR_FAILED : ERROR_TRANSIENT, "%s%s",
                                    str_printable(a, str_or(reason, curl_easy_strerror(code))), remedy);
}
