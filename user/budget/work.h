/*
 * A clock that runs with the targets' own work: their CPU time, less what the probes took of it.
 *
 * Probes slow a target while they are attached, so calls per second of wall time understate a
 * sampled function's rate. Calls per unit of work do not change with the probes.
 */
#pragma once

#include "util/base.h"

#define CPU_NOT_READ UINT64_MAX
#define SCHEDULER_TICK_NS (4.0 * NS_PER_MS) /* how stale a CPU time can be */

/* All three only grow. */
struct reading {
    uint64_t now_ns;
    uint64_t cpu_ns;   /* of all targets, or CPU_NOT_READ */
    uint64_t probe_ns; /* what all hits have cost them */
};

struct work_time {
    double cpu_ns;
    double probe_ns;
};

struct work_clock {
    struct work_time now;
    double busy; /* CPUs that the targets have lately kept busy */

    struct reading last;
    struct reading busy_since;
    struct work_time at_busy_since;
    double lead_ns; /* how far `now` is ahead of the last CPU time that was read */
};

/* `busy` is the first guess. */
struct work_clock work_clock_start(const struct reading *reading, double busy);
/* `hit_cpus` is the number of CPUs that the recent hits were spread over. */
void work_clock_advance(struct work_clock *clock, const struct reading *reading, double hit_cpus);

/* Never 0. */
double work_between(const struct work_time *start, const struct work_time *end);
