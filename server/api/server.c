#include "internal.h"
#include "tls/shim.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <pthread.h>

static int on_request(Connection *connection)
{
    const char *path = str_or(mg_get_request_info(connection)->local_uri, "/");
    if (str_eq(path, "/healthz"))
        send_body(connection, 200, "application/json", bytes_of("{\"status\":\"ok\"}"), NULL);
    else if (str_starts(path, "/api/"))
        serve_api(mg_get_request_info(connection)->user_data, connection,
                  str_starts(path, API_PREFIX "/") ? path + strlen(API_PREFIX) : "/");
    else
        serve_dashboard(connection, path);
    return 1;
}

/* CivetWeb tells of a connection only after its handshake, and a silent one never gets that far. OpenSSL tells of its
   start, and of its end, which comes before the socket is closed. */
static int seat_index;

static void on_tls_freed(void *connection, void *seat, CRYPTO_EX_DATA *data, int index, long number, void *pointer)
{
    (void)connection, (void)data, (void)index, (void)number, (void)pointer;
    if (seat)
        seat_leave();
}

static void on_tls_progress(const SSL *connection, int where, int result)
{
    (void)result;
    if (!(where & SSL_CB_HANDSHAKE_START) || own_seat())
        return;
    Api *api = mg_get_user_data(mg_get_context(SSL_get_app_data(connection)));
    seat_take(&api->seats, SSL_get_fd(connection));
    SSL_set_ex_data((SSL *)connection, seat_index, own_seat());
}

/* From memory, so that the key of the self-signed certificate never lies in a file. */
static int on_tls_context(void *context, void *user_data)
{
    const Api *api = user_data;
    SSL_CTX_set_info_callback(context, on_tls_progress);
    BIO *chain = BIO_new_mem_buf(api->options.identity.certificate, -1),
        *key_text = BIO_new_mem_buf(secret_reveal(api->options.identity.key), -1);
    X509 *leaf = PEM_read_bio_X509(chain, NULL, NULL, NULL);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, "");
    bool ready = leaf && key && SSL_CTX_use_certificate(context, leaf) == 1 &&
                 SSL_CTX_use_PrivateKey(context, key) == 1 && SSL_CTX_check_private_key(context) == 1 &&
                 SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
                 SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    for (X509 *issuer; ready && (issuer = PEM_read_bio_X509(chain, NULL, NULL, NULL));)
        ready = SSL_CTX_add0_chain_cert(context, issuer);
    X509_free(leaf);
    EVP_PKEY_free(key);
    BIO_free(chain);
    BIO_free(key_text);
    return ready ? 1 : -1;
}

/* Failed handshakes are routine with a self-signed certificate; only trouble at the start is worth a line. */
static int on_message(const Connection *connection, const char *message)
{
    (void)connection;
    if (str_has(message, "cannot bind") || str_has(message, "annot create"))
        log_line("%s", message);
    return 1;
}

static void stop(void *context)
{
    seats_vacate_waiting(&((Api *)mg_get_user_data(context))->seats);
    mg_stop(context);
    mg_exit_library();
}

int api_start(Arena *a, App *app, const ApiOptions *options, Error *error)
{
    Api *api = NEW(a, Api);
    *api = (Api){.app = app,
                 .schemas = load_schemas(a),
                 .options = *options,
                 .seats = {.lock = PTHREAD_MUTEX_INITIALIZER},
                 .budgets = {[LOAD_STORE] = BUDGET_WITH(12, reclaim_turns),
                             [LOAD_OUTSIDE] = BUDGET_WITH(32, reclaim_turns),
                             [LOAD_PARSER] = BUDGET_WITH(2, reclaim_turns),
                             [LOAD_STRANGER] = BUDGET_WITH(4, reclaim_turns)},
                 .queue = {.lock = PTHREAD_MUTEX_INITIALIZER},
                 .allowances = jpack(a, "{}"),
                 .cache = {{.lock = PTHREAD_MUTEX_INITIALIZER}, PTHREAD_MUTEX_INITIALIZER, jpack(a, "{}")}};
    seat_index = SSL_get_ex_new_index(0, NULL, NULL, NULL, on_tls_freed);
    SSL_CTX *trial = SSL_CTX_new(TLS_server_method());
    bool usable = trial && on_tls_context(trial, api) == 1;
    SSL_CTX_free(trial);
    if (!usable)
        return fail(error, ERROR_INVALID,
                    "The TLS certificate and key must be PEM, belong together, and the key must have no passphrase.");
    /* CivetWeb starts even when it could not load OpenSSL, and then crashes on the first connection. */
    if (!ssl_shim_is_loaded() || !crypto_shim_is_loaded() || !(mg_init_library(MG_FEATURES_TLS) & MG_FEATURES_TLS))
        return fail(error, ERROR_INTERNAL, "CivetWeb could not load OpenSSL.");

    const char *settings[] = {"listening_ports", str_format(a, "%ss", options->listen), "num_threads",
                              str_format(a, "%d", API_THREADS), "tcp_nodelay", "1", "enable_keep_alive", "yes",
                              "keep_alive_timeout_ms", "2000", "request_timeout_ms", str_format(a, "%d", PATIENCE),
                              /* A sign-on proxy's cookies and tokens outgrow the usual 16 KiB. */
                              "max_request_size", "65536", "listen_backlog", "1024", "enable_directory_listing", "no",
                              "access_control_allow_origin", "", "access_control_allow_methods", "",
                              "access_control_allow_headers", "", "ssl_protocol_version", "4", NULL};
    struct mg_callbacks callbacks = {
        .begin_request = on_request, .init_ssl = on_tls_context, .log_message = on_message};
    struct mg_context *context = mg_start(&callbacks, api, settings);
    struct mg_server_port port = {0};
    if (!context) {
        mg_exit_library();
        error_set(error, ERROR_FAILED, "Cannot listen on %s.", options->listen);
        return fail_hint(error, "Choose another address or port with --listen.");
    }
    arena_defer(a, stop, context);
    mg_get_server_ports(context, 1, &port);
    return port.port;
}
