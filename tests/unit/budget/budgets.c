/* Two workloads on a node, of which the first is on one CPU and the second on 31. */
#include "budget/budgets.h"

#include <criterion/criterion.h>

#define STEP_NS NS_PER_MS

static struct probe_size tiny(void *context, uint32_t probe)
{
    (void)context;
    (void)probe;
    return (struct probe_size){.steps = 0.01};
}

static bool always(void *context, uint32_t probe)
{
    (void)context;
    (void)probe;
    return true;
}

/* Each has one probe, whose hits take that share of a CPU. Sets the shares that they did take. */
static void run(const double rates[2], double taken[2])
{
    const int steps = 20000;
    struct reading reading = {.now_ns = NS_PER_S};
    struct budgets *budgets = budgets_new(0.05, &reading, 32);
    uint64_t cpu_ns[3] = {0};
    probe_list chosen = {0};

    budgets_add_probes(budgets, 3, &(budget_list){(uint32_t[]){0, 1, 2}, 3, 3});
    for (int step = 0; step < steps; step++) {
        for (uint32_t probe = 1; probe <= 2; probe++) {
            double cost_ns = budgets_is_admitted(budgets, probe) ? rates[probe - 1] * STEP_NS : 0;

            if (cost_ns > 0)
                budgets_add_hits(budgets, probe, probe, cost_ns);
            budgets_blame(budgets, probe, cost_ns);
            reading.probe_ns += (uint64_t)cost_ns;
            taken[probe - 1] += cost_ns / STEP_NS / steps;
        }
        reading.now_ns += STEP_NS;
        reading.cpu_ns = (cpu_ns[1] += STEP_NS) + (cpu_ns[2] += 31 * STEP_NS);
        budgets_advance(budgets, &reading, &(budget_times){cpu_ns, 3, 3});
        budgets_park(budgets, always, NULL, &chosen);
        budgets_admit(budgets, tiny, NULL, &chosen);
        budgets_on_linked(budgets);
    }
    vec_free(&chosen);
    budgets_free(budgets);
}

Test(budgets, hold_a_small_workload_to_its_own_share_and_leave_a_large_one_alone)
{
    double taken[2] = {0};

    run((double[]){0.3, 0.3}, taken);
    cr_expect(taken[0] > 0.03 && taken[0] < 0.05, "%g", taken[0]);
    cr_expect_float_eq(taken[1], 0.3, 0.001);
}
