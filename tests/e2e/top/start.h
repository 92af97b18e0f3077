/* Opens a screen of 100x30 with the dashboard on it, and waits until the probes are live. */
#pragma once

#include "screen.h"

static inline void top_on(const struct child *target, const char *arguments)
{
    screen_open(100, 30);
    screen_run(textf("utally top -i 50ms -p %d %s", target->pid, arguments));
    screen_await("attached 0:");
}

/* Returns the target. Nothing is sampled. */
static inline struct child *top_on_worker(const char *arguments)
{
    struct child *target = fixture_start("worker");

    top_on(target, textf("--budget off %s", arguments));
    return target;
}
