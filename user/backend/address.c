#include "backend/address.h"

#include "util/base.h"
#include "util/log.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/un.h>

#define LOOPBACK "127.0.0.1"

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits && !text[digits] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static char *host_of(const char *start, const char *colon)
{
    if (!colon || colon == start)
        return xstrdup(LOOPBACK);
    if (*start == '[' && colon[-1] == ']')
        return xstrndup(start + 1, (size_t)(colon - start) - 2);
    return xstrndup(start, (size_t)(colon - start));
}

/* A name such as "localhost" has both kinds of address, and most peers use only IPv4. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *list)
{
    for (const struct addrinfo *entry = list; entry; entry = entry->ai_next)
        if (entry->ai_family == AF_INET)
            return entry;
    return list;
}

int address_resolve(const char *format, const char *destination, struct address *address)
{
    const char *colon = strrchr(destination, ':');
    const char *port = colon ? colon + 1 : destination;

    if (!is_port(port))
        return fail(-EINVAL, "-o %s:%s does not end in a port up to 65535; write -o %s:HOST:PORT",
                    format, destination, format);

    auto_free char *host = host_of(destination, colon);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV};
    struct addrinfo *list;
    int error = getaddrinfo(host, port, &hints, &list);

    if (error)
        return fail(-EHOSTUNREACH, "-o %s: cannot find the host '%s': %s; check its name", format,
                    host, gai_strerror(error));

    const struct addrinfo *chosen = prefer_ipv4(list);

    address->size = chosen->ai_addrlen;
    memcpy(&address->storage, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(list);
    return 0;
}

int address_of_path(const char *path, struct address *address)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof(local.sun_path))
        return fail(-EINVAL, "the path of a socket has at most %zu bytes, and '%s' has more",
                    sizeof(local.sun_path) - 1, path);
    memcpy(local.sun_path, path, strlen(path));
    address->size = sizeof(local);
    memcpy(&address->storage, &local, sizeof(local));
    return 0;
}

char *address_text(const struct address *address)
{
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    if (address->storage.ss_family == AF_UNIX)
        return xstrdup(((const struct sockaddr_un *)&address->storage)->sun_path);
    getnameinfo((const struct sockaddr *)&address->storage, address->size, host, sizeof(host), port,
                sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
    if (address->storage.ss_family == AF_INET6)
        return xasprintf("[%s]:%s", host, port);
    return xasprintf("%s:%s", host, port);
}
