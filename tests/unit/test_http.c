#include "support.h"

#include <arpa/inet.h>
#include <civetweb.h>
#include <linux/filter.h>
#include <unistd.h>

static atomic_int accepted;
static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

static int count_connection(const struct mg_connection *connection, void **unused)
{
    (void)connection;
    (void)unused;
    accepted++;
    return 0;
}

static int answer(struct mg_connection *connection, void *unused)
{
    (void)unused;
    mg_send_http_ok(connection, "text/plain", 0);
    return 200;
}

static void stop_server(void *server)
{
    mg_stop(server);
}

static const char *start_server(Arena *a)
{
    const char *options[] = {"listening_ports",       "127.0.0.1:0", "num_threads", "2", "enable_keep_alive", "yes",
                             "keep_alive_timeout_ms", "60000",       NULL};
    struct mg_context *server = mg_start(&(struct mg_callbacks){.init_connection = count_connection}, NULL, options);
    struct mg_server_port port;
    assert_non_null(server);
    arena_defer(a, stop_server, server);
    mg_set_request_handler(server, "/", answer, NULL);
    assert_int_equal(mg_get_server_ports(server, 1, &port), 1);
    return str_format(a, "http://127.0.0.1:%d/", port.port);
}

static bool opens_a_connection(Arena *a, HttpPool *pool, const char *url)
{
    AUTO_ERROR error = {0};
    HttpResponse response;
    int before = accepted;
    assert_true(http_send(a, pool, &(HttpRequest){.method = "GET", .url = url}, &response, &error));
    assert_int_equal(response.status, 200);
    return accepted > before;
}

TEST(test_a_pool_keeps_a_connection_to_each_host_and_no_more_than_its_limit)
{
    const char *one = start_server(a), *two = start_server(a), *three = start_server(a);
    AUTO_ARENA client = arena_new();
    HttpPool *pool = http_pool_new(client, 2, NULL);
    assert_true(opens_a_connection(a, pool, one));
    assert_true(opens_a_connection(a, pool, two));
    assert_false(opens_a_connection(a, pool, str_format(a, "%sanother?path", two)));
    assert_false(opens_a_connection(a, pool, one));

    assert_true(opens_a_connection(a, pool, three));
    assert_false(opens_a_connection(a, pool, one));
    /* libcurl keeps either, if both were used within a millisecond. */
    assert_true(opens_a_connection(a, pool, two) || opens_a_connection(a, pool, three));
}

/* Answers on two connections. The first then drops each packet, as a machine that has lost its power does. */
static void *answer_then_fall_silent(void *listener)
{
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    int connections[2];
    for (size_t i = 0; i < COUNT(connections); i++) {
        char request[1024];
        connections[i] = accept(*(int *)listener, NULL, NULL);
        if (read(connections[i], request, sizeof request) > 0 &&
            !setsockopt(connections[i], SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof drop_all))
            accepted += write(connections[i], reply, strlen(reply)) > 0;
    }
    close(connections[0]);
    close(connections[1]);
    return NULL;
}

static const char *listen_on_loopback(Arena *a, int listener)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    assert_int_equal(listen(listener, 2), 0);
    return str_format(a, "http://127.0.0.1:%d", ntohs(address.sin_port));
}

TEST(test_a_kept_connection_to_a_dead_host_gives_way_to_a_new_one)
{
    AUTO_ERROR error = {0};
    int listener = socket(AF_INET, SOCK_STREAM, 0), before = accepted;
    const char *url = listen_on_loopback(a, listener);
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, answer_then_fall_silent, &listener), 0);

    HttpPool *pool = http_pool_new(a, 1, NULL);
    HttpRequest request = {"GET", url, .notices_dead_host = true};
    for (int i = 0; i < 2; i++)
        assert_true(http_send(a, pool, &request, &(HttpResponse){0}, &error));
    pthread_join(server, NULL);
    close(listener);
    assert_int_equal(accepted - before, 2);
}

/* Like a machine that has restarted between two requests, and does not listen yet. */
static void *answer_then_reset(void *listener)
{
    char request[1024];
    int connection = accept(*(int *)listener, NULL, NULL);
    close(*(int *)listener);
    if (read(connection, request, sizeof request) > 0 && write(connection, reply, strlen(reply)) > 0 &&
        read(connection, request, sizeof request) > 0)
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(connection);
    return NULL;
}

TEST(test_an_api_server_that_is_gone_reads_the_same_on_a_kept_connection_and_a_new_one)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    const char *url = listen_on_loopback(a, listener);
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, answer_then_reset, &listener), 0);

    AUTO_ERROR error = {0};
    Kube *kube = kube_new(a, str_split(a, url, " "), NULL, (Identity){0}, NULL);
    assert_non_null(kube_get(a, kube, &error, "/version"));
    for (int i = 0; i < 2; i++) {
        assert_null(kube_get(a, kube, &error, "/version"));
        assert_string_equal(error.message,
                            str_format(a, "the Kubernetes API does not answer (%s: no connection)", url));
    }
    pthread_join(server, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pool_keeps_a_connection_to_each_host_and_no_more_than_its_limit),
        cmocka_unit_test(test_a_kept_connection_to_a_dead_host_gives_way_to_a_new_one),
        cmocka_unit_test(test_an_api_server_that_is_gone_reads_the_same_on_a_kept_connection_and_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
