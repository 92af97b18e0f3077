/*
 * Runs a session from attaching to the exit status: the event loop, the timer, the signals and the
 * outputs. A command is reporter_new, reporter_run, reporter_free.
 */
#pragma once

#include "backend/backend.h"
#include "session/session.h"

#define EXIT_USAGE 2

struct reporter;

struct reporter_options {
    const char *const *outputs; /* each "FORMAT[:DEST]"; none at all is allowed */
    size_t output_count;
    struct backend_options backend; /* the reporter fills in the loop and snapshot_now */
    uint64_t interval_ns;           /* 0: only a final report */
    uint64_t duration_ns;           /* 0: no limit */
};

/* Something that shares the loop and takes its own snapshots, as the dashboard does. */
struct reporter_viewer {
    /* Every probe is live, and a launched command is about to run. An error ends the run. */
    int (*begin)(void *context);
    /* The targets have exited. The loop runs on until reporter_stop, a signal or the duration. */
    void (*targets_gone)(void *context, struct snapshot *final);
    /* The run is over: give back the terminal. Called once if `begin` succeeded. */
    void (*end)(void *context);
    void *context;
};

/*
 * Opens the outputs, then finds the targets and plans the probes; attaches nothing. It sets the
 * session's on_targets_gone itself. Returns 0 or -errno; -EINVAL from an output is a usage error.
 */
int reporter_new(struct spec *spec, const struct session_options *session,
                 const struct reporter_options *options, struct reporter **reporter);
struct event_base *reporter_loop(const struct reporter *reporter);
struct session *reporter_session(const struct reporter *reporter);

/* Attaches, reports until the end, and returns the exit status. `viewer` may be NULL. */
int reporter_run(struct reporter *reporter, const struct reporter_viewer *viewer);
/* Ends the run as the end of its duration would. For callbacks of the loop. */
void reporter_stop(struct reporter *reporter);
/* Detaches. NULL is allowed. */
void reporter_free(struct reporter *reporter);
