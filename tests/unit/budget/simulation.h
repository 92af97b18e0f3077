/* A busy target and the attacher, on a simulated clock. */
#pragma once

#include "budget/policy.h"

#define SIMULATED_BUDGET 0.05

struct function {
    double calls_per_ms; /* of the target's own work */
    double hit_ns;
    bool is_attached;
    double true_calls;
    double seen_calls;
    double uncharged_ns;
};

struct simulation {
    VEC(struct function) functions; /* from 1 */
    double link_ns;                 /* to attach or detach one */
    double breakpoints;             /* of each */
    double demand;                  /* the CPUs' worth of work that is asked of it, up to 1 */
    struct policy *policy;

    struct reading reading;
    double cpu_ns;
    double work_ns;
    double probe_ns;
    double lost_to_links_ns;
    double stall_ns; /* how long it has now run at under half its speed */
    double longest_stall_ns;
    double worst_second; /* the least work in any, as a share of it */
};

/* Replaces the one before. Functions are added before it runs. */
struct simulation *simulation_new(double demand);
void simulation_free(void);
uint32_t simulate_function(struct simulation *simulation, double calls_per_ms, double hit_ns);
void simulate(struct simulation *simulation, double seconds);

struct observation observation_of(const struct simulation *simulation, uint32_t function);
/* What a reader would take the number of calls to be, as a share of the true number. */
double estimated_share(const struct simulation *simulation, uint32_t function);
