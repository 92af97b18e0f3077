/* Measures what a hit costs on this machine, by probing utally itself. */
#pragma once

#include "probe/attachment.h"

/* Calibration takes the first process slot, and the site ids below this. */
#define FIRST_FREE_SITE 6

struct costs {
    uint64_t work_ns[WORK_KINDS]; /* at an emulated instruction, as in struct site */
    uint64_t step_ns;             /* what any other instruction adds */
    uint64_t return_ns;
};

struct calibration {
    struct costs costs;
    struct process self;
    struct wiring wiring;
    struct attachment attachment;
};

/* `sink` is the dearest that a call will feed: SINK_COUNTER if none is timed. */
int calibration_run(struct calibration *calibration, struct attacher *attacher,
                    struct program *program, enum sink sink);
void calibration_end(struct calibration *calibration, struct attacher *attacher);

uint64_t site_cost(const struct costs *costs, const struct wired_site *site);
