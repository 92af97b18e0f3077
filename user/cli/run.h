/*
 * From parsed options to a live session with its outputs. A command that attaches does:
 *
 *     int status = run_open(&run, &request);   spec, outputs, targets, plan; nothing is attached
 *     if (!status) status = run_start(&run);   attach, write `begin`, release the command
 *     if (!status) event_base_dispatch(run.loop);
 *     return run_close(&run, status);          final report, detach; the exit status
 *
 * With --dry-run, run_start prints the sites and leaves the loop nothing to wait for.
 */
#pragma once

#include "cli/options.h"
#include "session/session.h"

struct reporter;

struct run_request {
    const struct run_options *options; /* must outlive the run */
    enum metric_kind kind;             /* what each PROBE becomes */
    bool packs;                        /* with no PROBE and no -m, use the packs */

    /*
     * For a dashboard: there is no default output, metrics may be added later, and the last
     * target's exit does not end the loop but calls `on_targets_gone`, if that is set.
     */
    bool interactive;
    void (*on_targets_gone)(void *context);
    void *context;
};

struct run {
    struct run_request request;
    struct event_base *loop; /* made by run_open unless set before; run_close frees its own only */
    bool owns_loop;
    struct spec *spec;
    struct session *session;
    struct reporter *reporter;
};

/* These return an exit status, 0 to go on. `run` starts zeroed. */
int run_open(struct run *run, const struct run_request *request);
int run_start(struct run *run);
/* `status` is that of the steps before. Safe after any failure of theirs. */
int run_close(struct run *run, int status);

/* All four steps. */
int run_to_end(const struct run_request *request);
