#include "simulation.h"

#include <math.h>

#define STEP_NS 100000
#define QUANTUM_NS 32768
#define FUNCTIONS_PER_LINK 32

static struct simulation current;

struct simulation *simulation_new(double demand)
{
    simulation_free();
    current = (struct simulation){
        .link_ns = 40000, .breakpoints = 2, .demand = demand, .worst_second = 1};
    current.policy = policy_new(SIMULATED_BUDGET, &current.reading, demand);
    vec_push(&current.functions, (struct function){0});
    return &current;
}

void simulation_free(void)
{
    if (current.policy)
        policy_free(current.policy);
    vec_free(&current.functions);
    current.policy = NULL;
}

uint32_t simulate_function(struct simulation *simulation, double calls_per_ms, double hit_ns)
{
    /* The kernel's lumps fall on a site by chance, which an uneven start stands in for. */
    vec_push(&simulation->functions,
             (struct function){.calls_per_ms = calls_per_ms,
                               .hit_ns = hit_ns,
                               .uncharged_ns =
                                   (double)(simulation->functions.count * 7919 % QUANTUM_NS)});
    policy_add_probes(simulation->policy, simulation->functions.count);
    return (uint32_t)simulation->functions.count - 1;
}

/* The target does nothing while a link changes, which is worse than the truth. */
static void run_target(struct simulation *simulation, double ns, bool is_held_up)
{
    double slowdown = 1;

    vec_each (function, &simulation->functions)
        slowdown += function->is_attached * function->calls_per_ms * function->hit_ns / NS_PER_MS;

    double work = is_held_up ? 0 : ns * fmin(simulation->demand, 1 / slowdown);

    vec_each (function, &simulation->functions) {
        double calls = work * function->calls_per_ms / NS_PER_MS;

        function->true_calls += calls;
        if (!function->is_attached)
            continue;
        function->seen_calls += calls;
        function->uncharged_ns += calls * function->hit_ns;
        while (function->uncharged_ns >= QUANTUM_NS) {
            function->uncharged_ns -= QUANTUM_NS;
            policy_add_hits(simulation->policy, (uint32_t)(function - simulation->functions.items),
                            0, QUANTUM_NS);
            simulation->reading.probe_ns += QUANTUM_NS;
        }
    }
    simulation->work_ns += work;
    simulation->probe_ns += work * (slowdown - 1);
    simulation->cpu_ns += work * slowdown;
    simulation->stall_ns = work < ns * simulation->demand / 2 ? simulation->stall_ns + ns : 0;
    simulation->longest_stall_ns = fmax(simulation->longest_stall_ns, simulation->stall_ns);
    simulation->reading.now_ns += (uint64_t)ns;
    simulation->reading.cpu_ns = (uint64_t)simulation->cpu_ns;
    policy_advance(simulation->policy, &simulation->reading);
}

static struct probe_size size_of(void *context, uint32_t function)
{
    (void)function;
    return (struct probe_size){1.0 / FUNCTIONS_PER_LINK,
                               ((const struct simulation *)context)->breakpoints};
}

static bool has_fired(void *context, uint32_t function)
{
    return ((const struct simulation *)context)->functions.items[function].seen_calls >= 1;
}

static void relink(struct simulation *simulation, probe_list *functions, bool attaches)
{
    double ns = simulation->link_ns * (double)functions->count;

    if (!functions->count)
        return;
    simulation->lost_to_links_ns += ns;
    run_target(simulation, ns, true);
    policy_charge_link(simulation->policy, (uint64_t)ns);
    vec_each (function, functions) {
        simulation->functions.items[*function].is_attached = attaches;
        if (attaches)
            policy_set_seeing(simulation->policy, *function, true);
    }
    policy_on_linked(simulation->policy);
    functions->count = 0;
}

void simulate(struct simulation *simulation, double seconds)
{
    uint64_t end = simulation->reading.now_ns + (uint64_t)(seconds * NS_PER_S);
    uint64_t second = simulation->reading.now_ns;
    double work_before = simulation->work_ns;
    probe_list functions = {0};

    while (simulation->reading.now_ns < end) {
        policy_park(simulation->policy, has_fired, simulation, &functions);
        relink(simulation, &functions, false);
        policy_admit(simulation->policy, size_of, simulation, &functions);
        relink(simulation, &functions, true);
        run_target(simulation, STEP_NS, false);
        if (simulation->reading.now_ns - second < NS_PER_S)
            continue;
        simulation->worst_second = fmin(simulation->worst_second,
                                        (simulation->work_ns - work_before) / simulation->demand /
                                            (double)(simulation->reading.now_ns - second));
        second = simulation->reading.now_ns;
        work_before = simulation->work_ns;
    }
    vec_free(&functions);
}

struct observation observation_of(const struct simulation *simulation, uint32_t function)
{
    return policy_observation(simulation->policy, function);
}

double estimated_share(const struct simulation *simulation, uint32_t function)
{
    const struct function *truth = &simulation->functions.items[function];

    return truth->seen_calls / observation_of(simulation, function).share / truth->true_calls;
}
