/* Sends reports as datagrams, without blocking the loop and in bounded memory. */
#pragma once

#include "backend/address.h"

#include <stdbool.h>
#include <stddef.h>

struct datagrams;
struct event_base;

/* With no loop, sending waits for the receiver. `format` names the sender in messages. */
int datagrams_open(const char *format, const struct address *address, struct event_base *loop,
                   struct datagrams **datagrams);
/* Whether another report may be added. If not, that report counts as lost. */
bool datagrams_admit(struct datagrams *datagrams);
void datagrams_add(struct datagrams *datagrams, const char *bytes, size_t size);
/* Starts sending what was added. */
void datagrams_send(struct datagrams *datagrams);
/* Sends the rest unless the receiver has stalled, and frees. Returns -errno if any was lost. */
int datagrams_close(struct datagrams *datagrams);
