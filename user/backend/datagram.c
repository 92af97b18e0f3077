/*
 * A local socket holds as few as ten datagrams, so the rest of a report waits in a queue. UDP has
 * the opposite fault: it takes everything, and the receiver's buffer overflows unseen. So UDP goes
 * out in short bursts with a pause between them.
 */
#include "backend/datagram.h"

#include "util/base.h"
#include "util/log.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <poll.h>
#include <unistd.h>

#define QUEUE_LIMIT (1 << 20)
#define BURST 16
#define PAUSE_MS 2
#define PATIENCE_MS 1000

struct datagrams {
    const char *format;
    struct address address;
    int fd;
    struct evbuffer *queue; /* a size_t, then that many bytes, for each datagram */
    struct event *writable; /* these two are NULL with no loop */
    struct event *rested;
    int error; /* the first loss */
};

static bool is_local(const struct datagrams *datagrams)
{
    return datagrams->address.storage.ss_family == AF_UNIX;
}

static void lose(struct datagrams *datagrams, int error)
{
    if (datagrams->error)
        return;

    auto_free char *peer = address_text(&datagrams->address);

    datagrams->error =
        fail(-error, "%s reports to %s are being lost: %s; check that server", datagrams->format,
             peer, error == EAGAIN ? "it does not keep up" : strerror(error));
}

static int connect_peer(const struct datagrams *datagrams)
{
    const struct address *peer = &datagrams->address;

    return connect(datagrams->fd, (const struct sockaddr *)&peer->storage, peer->size);
}

/* A second try finds a local server that has restarted, and follows an error left by UDP. */
static int transmit(struct datagrams *datagrams, const void *bytes, size_t size)
{
    if (send(datagrams->fd, bytes, size, MSG_NOSIGNAL) >= 0)
        return 0;
    if (errno == EAGAIN)
        return EAGAIN;
    if (!is_local(datagrams))
        lose(datagrams, errno);
    if (connect_peer(datagrams) < 0 || send(datagrams->fd, bytes, size, MSG_NOSIGNAL) < 0)
        return errno;
    return 0;
}

/* Returns false if the socket is full. */
static bool send_burst(struct datagrams *datagrams)
{
    for (int sent = 0; sent < BURST && evbuffer_get_length(datagrams->queue); sent++) {
        size_t size;

        evbuffer_copyout(datagrams->queue, &size, sizeof(size));

        uint8_t *record = evbuffer_pullup(datagrams->queue, (ssize_t)(sizeof(size) + size));
        int error = transmit(datagrams, record + sizeof(size), size);

        if (error == EAGAIN)
            return false;
        if (error)
            lose(datagrams, error);
        evbuffer_drain(datagrams->queue, sizeof(size) + size);
    }
    return true;
}

static void send_all(struct datagrams *datagrams)
{
    struct pollfd writable = {.fd = datagrams->fd, .events = POLLOUT};

    while (evbuffer_get_length(datagrams->queue)) {
        if (send_burst(datagrams)) {
            poll(NULL, 0, is_local(datagrams) ? 0 : PAUSE_MS);
        } else if (poll(&writable, 1, PATIENCE_MS) == 0) {
            lose(datagrams, EAGAIN);
            evbuffer_drain(datagrams->queue, evbuffer_get_length(datagrams->queue));
        }
    }
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    static const struct timeval pause = {.tv_usec = PAUSE_MS * 1000L};
    struct datagrams *datagrams = context;
    bool full = !send_burst(datagrams);

    (void)fd;
    (void)what;
    if (!evbuffer_get_length(datagrams->queue))
        return;
    if (full || is_local(datagrams))
        event_add(datagrams->writable, NULL);
    else
        event_add(datagrams->rested, &pause);
}

int datagrams_open(const char *format, const struct address *address, struct event_base *loop,
                   struct datagrams **datagrams)
{
    struct datagrams opened = {
        .format = format,
        .address = *address,
        .fd = socket(address->storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
    };

    if (opened.fd < 0 || connect_peer(&opened) < 0) {
        int error = errno;
        auto_free char *peer = address_text(address);

        cleanup_close(&opened.fd);
        return fail(-ENOTCONN, "cannot reach a %s server at %s: %s; start it, or name another",
                    format, peer, strerror(error));
    }
    opened.queue = evbuffer_new();
    *datagrams = xmemdup(&opened, sizeof(opened), sizeof(opened));
    if (loop) {
        (*datagrams)->writable = event_new(loop, opened.fd, EV_WRITE, on_ready, *datagrams);
        (*datagrams)->rested = evtimer_new(loop, on_ready, *datagrams);
    }
    return 0;
}

bool datagrams_admit(struct datagrams *datagrams)
{
    if (evbuffer_get_length(datagrams->queue) < QUEUE_LIMIT)
        return true;
    lose(datagrams, EAGAIN);
    return false;
}

void datagrams_add(struct datagrams *datagrams, const char *bytes, size_t size)
{
    evbuffer_add(datagrams->queue, &size, sizeof(size));
    evbuffer_add(datagrams->queue, bytes, size);
}

void datagrams_send(struct datagrams *datagrams)
{
    if (datagrams->writable)
        on_ready(datagrams->fd, EV_WRITE, datagrams);
    else
        send_all(datagrams);
}

/* UDP tells of a refused datagram only afterwards. */
static void check_last_datagram(struct datagrams *datagrams)
{
    int error = 0;
    socklen_t size = sizeof(error);

    getsockopt(datagrams->fd, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error)
        lose(datagrams, error);
}

int datagrams_close(struct datagrams *datagrams)
{
    send_all(datagrams);
    check_last_datagram(datagrams);

    int error = datagrams->error;

    if (datagrams->writable) {
        event_free(datagrams->writable);
        event_free(datagrams->rested);
    }
    evbuffer_free(datagrams->queue);
    close(datagrams->fd);
    free(datagrams);
    return error;
}
