/* Where the dashboard's snapshots come from: a live session, or a recording. */
#pragma once

#include "snapshot/snapshot.h"

enum step {
    STEP_NEXT,
    STEP_PREVIOUS,
    STEP_FIRST,
    STEP_LAST,
};

/* An operation that a source lacks is NULL. One that fails says why, with fail(). */
struct source_ops {
    /* Live: the figures as they are now. The caller unrefs them. */
    struct snapshot *(*now)(void *context);
    /* NULL: every group. */
    void (*reset)(void *context, const char *group);
    int (*enable)(void *context, const char *group, bool enabled);
    int (*add_probe)(void *context, const char *text);
    int (*remove_probe)(void *context, const char *pattern);
    /* What removes a group or, unless NULL, one of its functions. NULL if the group is no probe's.
     */
    const char *(*probe_of)(void *context, const char *group, const char *function);
    void (*suspend)(void *context, bool suspended);

    /* Recorded: moves to a report, for the caller to unref. NULL if there is none that way. */
    struct snapshot *(*step)(void *context, enum step step);
    double (*progress)(void *context); /* from 0 to 1 */

    int (*save)(void *context, struct snapshot *snapshot, const char *path);
};

struct source {
    const struct source_ops *ops;
    void *context;
};
