/* Drives one format through the registry, as a session would. */
#pragma once

#include "backend/registry.h"
#include "network.h"
#include "sample.h"
#include "support.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

/* From now on messages are collected; returns all of them so far. */
const char *messages(void);
/* An event loop that lasts as long as the test. */
struct event_base *test_loop(void);
/* Holds on to a snapshot until the test ends, and returns it. */
struct snapshot *held(struct snapshot *snapshot);
/* A snapshot of just these rows. */
struct snapshot *snapshot_of(const struct row *rows, size_t count);

/* Opens it and begins a session. NULL options: live, on test_loop(). */
struct backends *start_output(const char *output, const struct backend_options *options);
/* What opening it returns. */
int try_output(const char *output);
/* Ends the session and closes. */
int finish_output(struct backends *backends);
/* The path of a file that `format` has made of one snapshot. */
const char *write_file(const char *format, struct snapshot *snapshot, bool cpu_clock);
