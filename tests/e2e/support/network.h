/* Sockets of the test's own, on loopback or in its folder, and pages in Prometheus's format. */
#pragma once

#include "util/base.h"

struct child;
struct event_base;

/* A SOCK_STREAM that listens or a SOCK_DGRAM, on a port of 127.0.0.1 that the kernel chose. */
int loopback_socket(int type, int *port);
/* A TCP connection to 127.0.0.1 with a small receive buffer, or -1. */
int loopback_connect(int port);
/* A SOCK_DGRAM bound to `path`. */
int local_socket(const char *path);
/* The next datagram as text, or NULL if none is waiting. */
const char *next_datagram(int fd);

/* The port that utally has chosen for `-o prometheus::0`. */
int serving_port(struct child *utally);
/* Sends a request on a connection that will close after the answer. */
void http_ask(int fd, const char *path);
/* The whole answer, or "" if nothing listens. Runs `loop`, unless NULL, while it waits. */
const char *http_request(struct event_base *loop, int port, const char *method, const char *path);
const char *http_get(struct event_base *loop, int port, const char *path);
/* What follows the headers of an answer, which must be a success. */
const char *http_body(const char *answer);

/* The value of one series, given with all its labels. It must be there. */
double series_value(const char *page, const char *series);
/* Expects that promtool finds nothing to object to. */
void expect_clean_page(const char *page);
size_t count_matches(const char *text, const char *part);
