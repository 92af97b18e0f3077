#include "budget/work.h"

#include <math.h>

#define BUSY_PERIOD_NS (50 * NS_PER_MS)
#define SPINNING_WITHIN 0.08 /* of a whole number of CPUs */
/* The clock creeps on while the targets sleep, so that shares of it are then shares of time. */
#define IDLE_PACE 0.001

struct work_clock work_clock_start(const struct reading *reading, double busy)
{
    return (struct work_clock){.busy = busy, .last = *reading, .busy_since = *reading};
}

/*
 * The kernel adds to a thread's CPU time only at a switch or a tick, which is as long as a whole
 * sampling window. For threads that never sleep, the time since the tick is known all the same.
 */
static double cpu_since_last(struct work_clock *clock, const struct reading *reading, double passed)
{
    double spinning = round(clock->busy);
    bool spins = spinning > 0 && fabs(clock->busy - spinning) < SPINNING_WITHIN;
    double lead = clock->lead_ns + passed * (spins ? spinning : clock->busy);
    double read = 0;

    if (reading->cpu_ns != CPU_NOT_READ) {
        read = (double)(reading->cpu_ns - clock->last.cpu_ns);
        lead = spins ? fmin(fmax(lead - read, 0), spinning * SCHEDULER_TICK_NS) : 0;
        clock->last.cpu_ns = reading->cpu_ns;
    }

    double gained = read + lead - clock->lead_ns;

    clock->lead_ns = lead;
    return gained;
}

/*
 * Hits can seem to take more than all the CPU time, as when their process exits before its time is
 * read. Unless that is made good, it cancels the work that follows, and the calls missed in that.
 */
static void keep_from_running_back(struct work_clock *clock)
{
    const struct work_time *start = &clock->at_busy_since;

    clock->now.cpu_ns =
        fmax(clock->now.cpu_ns, start->cpu_ns + clock->now.probe_ns - start->probe_ns);
    clock->at_busy_since = clock->now;
}

void work_clock_advance(struct work_clock *clock, const struct reading *reading, double hit_cpus)
{
    double passed = (double)(reading->now_ns - clock->last.now_ns);
    uint64_t period = reading->now_ns - clock->busy_since.now_ns;

    clock->now.cpu_ns += cpu_since_last(clock, reading, passed) + passed * IDLE_PACE;
    /* Threads that are not hit run on at full speed, which says nothing of those that are. */
    clock->now.probe_ns +=
        (double)(reading->probe_ns - clock->last.probe_ns) * fmax(1, clock->busy / hit_cpus);
    clock->last.now_ns = reading->now_ns;
    clock->last.probe_ns = reading->probe_ns;
    if (reading->cpu_ns != CPU_NOT_READ && period >= BUSY_PERIOD_NS) {
        clock->busy = (double)(reading->cpu_ns - clock->busy_since.cpu_ns) / (double)period;
        clock->busy_since = *reading;
        keep_from_running_back(clock);
    }
}

double work_between(const struct work_time *start, const struct work_time *end)
{
    return fmax((end->cpu_ns - start->cpu_ns) - (end->probe_ns - start->probe_ns), 1);
}
