/* The events fixture, watched through a metrics file. */
#pragma once

#include "support/support.h"

struct watch {
    struct child *target;
    struct child *utally;
};

/* The monotonic time just before a call and just after it. */
struct interval {
    double before;
    double after;
};

/* A file with one group, "g", of these metrics. More of the file may follow them. */
const char *metrics_file(const char *metrics);
struct watch watch_events(const char *metrics);

/* Has the fixture make each call in turn. Returns the time that they took together. */
struct interval perform_all(struct watch watch, const char *const *calls);
#define perform(watch, ...) perform_all(watch, ARGV(__VA_ARGS__))
