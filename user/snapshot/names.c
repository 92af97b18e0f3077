/* The words that reports use for kinds, reasons and losses. */
#include "snapshot/names.h"

const char *metric_kind_name(enum metric_kind kind)
{
    static const char *const names[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge",   [METRIC_HISTOGRAM] = "histogram",
        [METRIC_TIMER] = "timer",     [METRIC_METHOD] = "method", [METRIC_GC] = "gc",
        [METRIC_HEAP] = "heap",       [METRIC_TASK] = "task",
    };

    return names[kind];
}

const char *report_reason_name(enum report_reason reason)
{
    static const char *const names[] = {
        [REASON_TIMER] = "timer", [REASON_SIGNAL] = "signal", [REASON_FINAL] = "final"};

    return names[reason];
}

const char *loss_describe(const char *cause)
{
    static const struct {
        const char *cause;
        const char *text;
    } losses[] = {
        {"unwound", "calls that never returned: an exception, a longjmp or the thread's exit"},
        {"too_deep", "calls nested past the depth limit"},
        {"cut_short", "calls still running when the budget detached their probes"},
        {"loading", "calls not timed because the target was loading a library"},
        {"unreadable", "hits whose argument or memory could not be read"},
        {"negative_value", "negative amounts, which a counter cannot add"},
        {"table_full", "hits dropped because a table in the kernel was full"},
        {"rows_full", "hits past the limit on rows, added to " OTHER_NAME},
        {"paths_full", "calls past the limit on call paths, whose callers are not all known"},
        {"no_start", "ends whose start was not seen"},
        {"no_enqueue", "tasks whose enqueue was not seen"},
        {"unfinished", "spans or tasks that began and never ended"},
        {"no_return_value", "returns whose value could not be seen, as after a tail call"},
        {"events_full", "collections or resizes dropped because the event buffer was full"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
        if (strcmp(losses[i].cause, cause) == 0)
            return losses[i].text;
    return "events that were dropped";
}
