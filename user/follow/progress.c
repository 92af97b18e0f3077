#include "follow/progress.h"

#include "util/log.h"
#include "util/timer.h"

#include <unistd.h>

#define FIRST_WORD_NS NS_PER_S
#define NEXT_WORD_NS (5 * NS_PER_S)

struct progress {
    struct event *on_refresh;
    uint64_t due_ns; /* 0 unless an attach is going on */
    bool has_spoken;
    size_t said_waiting;
};

struct progress *progress_new(struct event_base *loop, event_callback_fn refresh, void *context)
{
    struct progress *progress = xmalloc(sizeof(*progress));

    *progress = (struct progress){.on_refresh = evtimer_new(loop, refresh, context)};
    return progress;
}

void progress_free(struct progress *progress)
{
    if (progress)
        event_free(progress->on_refresh);
    free(progress);
}

void progress_update(struct progress *progress, size_t waiting, size_t total, bool is_idle)
{
    uint64_t now = now_ns();

    if (!waiting) {
        if (progress->has_spoken)
            log_note("attaching: all %zu have had their turn", total);
        progress->due_ns = 0;
        progress->has_spoken = false;
        return;
    }
    progress->due_ns = progress->due_ns ?: now + FIRST_WORD_NS;
    if (now >= progress->due_ns) {
        progress->has_spoken = isatty(STDERR_FILENO);
        progress->due_ns = now + NEXT_WORD_NS;
        if (progress->has_spoken && waiting != progress->said_waiting)
            log_note("attaching: %zu of %zu so far, %s", total - waiting, total,
                     is_idle ? "and the rest when the target is no longer idle"
                             : "in steps that keep within the budget");
        progress->said_waiting = waiting;
    }
    set_timer(progress->on_refresh, progress->due_ns - now);
}
