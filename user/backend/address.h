/* The socket addresses that destinations name. */
#pragma once

#include <sys/socket.h>

struct address {
    struct sockaddr_storage storage;
    socklen_t size;
};

/* Reads HOST:PORT, [IPV6]:PORT, :PORT or PORT. With no host it is 127.0.0.1. */
int address_resolve(const char *format, const char *destination, struct address *address);
int address_of_path(const char *path, struct address *address);
/* A path, HOST:PORT or [IPV6]:PORT. The caller frees it. */
char *address_text(const struct address *address);
