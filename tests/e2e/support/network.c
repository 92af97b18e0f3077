#include "network.h"

#include "backend/address.h"
#include "support.h"
#include "util/buffer.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int loopback_socket(int type, int *port)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

    cr_assert_eq(bind(fd, (struct sockaddr *)&address, size), 0);
    cr_assert_eq(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    cr_assert(type != SOCK_STREAM || listen(fd, 1) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

int loopback_connect(int port)
{
    const struct sockaddr_in address = loopback(port);
    const int small = 65536;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &small, sizeof(small));
    if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    close(fd);
    return -1;
}

int local_socket(const char *path)
{
    struct address address;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    cr_assert_eq(address_of_path(path, &address), 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address.storage, address.size), 0);
    return fd;
}

const char *next_datagram(int fd)
{
    char bytes[65536];
    ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);

    return size < 0 ? NULL : textf("%.*s", (int)size, bytes);
}

int serving_port(struct child *utally)
{
    const char *prefix = "serving http://127.0.0.1:";

    child_await_error(utally, "/metrics\n");
    cr_assert_not_null(strstr(utally->err.text, prefix), "%s", child_describe(utally));
    return (int)strtol(strstr(utally->err.text, prefix) + strlen(prefix), NULL, 10);
}

static void send_request(int fd, const char *method, const char *path)
{
    const char *request = textf("%s %s HTTP/1.0\r\n\r\n", method, path);

    cr_assert_eq(send(fd, request, strlen(request), MSG_NOSIGNAL), (ssize_t)strlen(request));
}

void http_ask(int fd, const char *path)
{
    send_request(fd, "GET", path);
}

const char *http_request(struct event_base *loop, int port, const char *method, const char *path)
{
    auto_close int fd = loopback_connect(port);
    uint64_t deadline = now_ns() + CHILD_PATIENCE_S * NS_PER_S;
    struct buffer answer = {0};
    char bytes[65536];

    if (fd < 0)
        return "";
    send_request(fd, method, path);
    for (;;) {
        ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);

        if (size > 0) {
            buffer_add(&answer, bytes, (size_t)size);
            continue;
        }
        if (size == 0 || errno != EAGAIN)
            return keep(buffer_string(&answer));
        cr_assert(now_ns() < deadline, "no answer from port %d", port);
        if (loop)
            event_base_loop(loop, EVLOOP_NONBLOCK);
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 1);
    }
}

const char *http_get(struct event_base *loop, int port, const char *path)
{
    return http_request(loop, port, "GET", path);
}

const char *http_body(const char *answer)
{
    const char *gap = strstr(answer, "\r\n\r\n");

    cr_assert(gap && strncmp(strchr(answer, ' '), " 200 ", 5) == 0, "the answer: %.500s", answer);
    return gap + 4;
}

double series_value(const char *page, const char *series)
{
    const char *start = textf("\n%s ", series);
    const char *found = strstr(page, start);

    cr_assert_not_null(found, "no series %s in:\n%.3000s", series, page);
    return strtod(found + strlen(start), NULL);
}

void expect_clean_page(const char *page)
{
    require_program("promtool");
    expect_exit(child_start("sh", "-c", "promtool check metrics <\"$0\"", temp_file("page", page)),
                0, NULL);
}

size_t count_matches(const char *text, const char *part)
{
    const char *end = text + strlen(text);
    size_t count = 0;

    for (; text < end; text++)
        count += *text == *part && strncmp(text, part, strlen(part)) == 0;
    return count;
}
