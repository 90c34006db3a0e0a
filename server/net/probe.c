#include "slipway/net.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <unistd.h>

typedef struct {
    Address address;
    int port;
    int outcome; /* 0, or the errno of the connection */
} Knock;

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} SocketAddress;

static SocketAddress socket_address(Address address, int port)
{
    if (address_is_ipv4(address))
        return (SocketAddress){.ipv4 = {AF_INET, htons((uint16_t)port), .sin_addr = {htonl((uint32_t)address)}}};
    return (SocketAddress){.ipv6 = {AF_INET6, htons((uint16_t)port), .sin6_addr = address_bytes(address)}};
}

static void attempt_all(Knock *attempts, size_t count, int64_t timeout)
{
    AUTO_ARENA a = arena_new();
    struct pollfd *waiting = arena_alloc(a, count * sizeof *waiting);
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        SocketAddress to = socket_address(attempts[i].address, attempts[i].port);
        int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        attempts[i].outcome = fd >= 0 && connect(fd, &to.any, sizeof to) == 0 ? 0 : errno;
        bool pending = attempts[i].outcome == EINPROGRESS;
        if (!pending && fd >= 0)
            close(fd);
        waiting[i] = (struct pollfd){.fd = pending ? fd : -1, .events = POLLOUT};
        open += pending;
    }
    for (int64_t end = time_steady() + timeout; open;) {
        int64_t left = end - time_steady();
        if (left > 0 && poll(waiting, count, (int)left) < 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            if (waiting[i].fd < 0 || (left > 0 && !waiting[i].revents))
                continue;
            socklen_t size = sizeof attempts[i].outcome;
            if (left <= 0 || getsockopt(waiting[i].fd, SOL_SOCKET, SO_ERROR, &attempts[i].outcome, &size) < 0)
                attempts[i].outcome = ETIMEDOUT;
            close(waiting[i].fd);
            waiting[i].fd = -1;
            open--;
        }
    }
}

bool net_connect(Address address, int port, int64_t timeout, Error *error)
{
    AUTO_ARENA a = arena_new();
    Knock attempt = {address, port, 0};
    attempt_all(&attempt, 1, timeout);
    return !attempt.outcome || fail(error, ERROR_TRANSIENT, "%s:%d: %s", address_format(a, address), port,
                                    strerrordesc_np(attempt.outcome));
}

/* Ports that servers, nodes and hypervisors keep open. TCP, because ICMP needs a privilege. */
static const int ports[] = {22, 80, 443, 2222, 6443, 8006, 50000};
enum { PORTS = COUNT(ports), BATCH = 32 };

Addresses net_answering(Arena *a, Addresses addresses)
{
    /* A refusal proves that a machine is there, except on loopback, where this kernel refuses for every address
       and a wildcard listener accepts for every address. An unused loopback address shows which ports those are. */
    const Range loopback = {ipv4_address(0x7F000000), ipv4_address(0x7FFFFFFF)};
    Knock wildcard[PORTS];
    for (size_t port = 0; port < PORTS; port++)
        wildcard[port] = (Knock){loopback.last - 1, ports[port], ECONNREFUSED};
    if (addresses.count && range_has(loopback, addresses.items[0]))
        attempt_all(wildcard, PORTS, SECOND);

    Addresses answering = {0};
    for (size_t start = 0; start < addresses.count; start += BATCH) {
        Knock attempts[BATCH * PORTS];
        size_t count = 0;
        for (size_t i = start; i < addresses.count && i < start + BATCH; i++)
            for (size_t port = 0; port < PORTS; port++)
                attempts[count++] = (Knock){addresses.items[i], ports[port], 0};
        attempt_all(attempts, count, 600);
        for (size_t i = 0; i < count; i++) {
            const Knock *attempt = &attempts[i];
            bool answers = range_has(loopback, attempt->address)
                               ? !attempt->outcome && wildcard[i % PORTS].outcome
                               : !attempt->outcome || attempt->outcome == ECONNREFUSED;
            if (answers && !addresses_have(answering, attempt->address))
                push(a, answering, attempt->address);
        }
    }
    return answering;
}

Address net_own_address(Address peer)
{
    SocketAddress to = socket_address(peer, 9), own = {0};
    socklen_t size = sizeof own;
    int fd = socket(to.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    bool known = connect(fd, &to.any, sizeof to) == 0 && getsockname(fd, &own.any, &size) == 0;
    close(fd);
    if (!known)
        return 0;
    return address_is_ipv4(peer) ? ipv4_address(ntohl(own.ipv4.sin_addr.s_addr))
                                 : address_from_bytes(&own.ipv6.sin6_addr);
}

static void close_socket(void *fd)
{
    close(*(int *)fd);
}

int net_open(Arena *a, Address address, int port, int64_t timeout, Error *error)
{
    SocketAddress to = socket_address(address, port);
    int *fd = NEW(a, int), on = 1;
    *fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int outcome = *fd >= 0 && connect(*fd, &to.any, sizeof to) == 0 ? 0 : errno;
    socklen_t size = sizeof outcome;
    if (*fd >= 0)
        arena_defer(a, close_socket, fd);
    if (outcome == EINPROGRESS && (poll(&(struct pollfd){*fd, POLLOUT, 0}, 1, (int)timeout) != 1 ||
                                   getsockopt(*fd, SOL_SOCKET, SO_ERROR, &outcome, &size) < 0))
        outcome = ETIMEDOUT;
    if (outcome) {
        error_set(error, ERROR_TRANSIENT, "%s:%d: %s", address_format(a, address), port, strerrordesc_np(outcome));
        return -1;
    }
    setsockopt(*fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return *fd;
}

Strings net_own_macs(Arena *a)
{
    Strings macs = {0};
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return macs;
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        if (!interface->ifa_addr || interface->ifa_addr->sa_family != AF_PACKET)
            continue;
        const unsigned char *b = ((const struct sockaddr_ll *)(const void *)interface->ifa_addr)->sll_addr;
        push(a, macs, str_format(a, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4], b[5]));
    }
    freeifaddrs(interfaces);
    return macs;
}
