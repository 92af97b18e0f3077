/* The budget's choices and estimates, against a simulated target whose truth is known. */
#include "simulation.h"

#include <criterion/criterion.h>

TestSuite(policy, .fini = simulation_free);

#define expect_within(value, low, high)                                                  \
    cr_expect((value) >= (low) && (value) <= (high), #value " is %g, not from %g to %g", \
              (double)(value), (double)(low), (double)(high))

static double speed(const struct simulation *simulation)
{
    return simulation->work_ns / simulation->demand / (double)simulation->reading.now_ns;
}

static void expect_exact(const struct simulation *simulation, uint32_t function)
{
    cr_expect_eq(observation_of(simulation, function).share, 1, "function %u", function);
    cr_expect_not(observation_of(simulation, function).is_sampled);
}

Test(policy, keeps_exact_what_the_budget_can_afford)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t function = simulate_function(simulation, 36, 1000);

    simulate(simulation, 10);
    expect_exact(simulation, function);
}

Test(policy, takes_its_share_of_a_quota_and_not_of_a_whole_cpu)
{
    struct simulation *simulation = simulation_new(0.2);

    policy_set_cpu_limit(simulation->policy, 0.2);
    simulate_function(simulation, 150, 1000);
    simulate(simulation, 30);
    expect_within(simulation->probe_ns / simulation->cpu_ns, 0.01, SIMULATED_BUDGET);
}

Test(policy, keeps_a_short_burst_exact)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t function = simulate_function(simulation, 0, 1000);

    simulate(simulation, 1);
    simulation->functions.items[function].calls_per_ms = 100000;
    simulate(simulation, 0.02);
    simulation->functions.items[function].calls_per_ms = 0;
    simulate(simulation, 1);
    expect_exact(simulation, function);
}

Test(policy, spends_most_of_the_budget_before_it_gives_up_calls)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t function = simulate_function(simulation, 67, 1000);

    simulate(simulation, 20);
    expect_within(simulation->probe_ns / simulation->cpu_ns / SIMULATED_BUDGET, 0.7, 1);
    expect_within(observation_of(simulation, function).share, 0.55, 0.75);
    expect_within(estimated_share(simulation, function), 0.97, 1.03);
}

Test(policy, estimates_the_calls_of_a_target_that_its_windows_slow)
{
    for (int percent = 25; percent <= 100; percent += 25) {
        struct simulation *simulation = simulation_new(percent / 100.0);
        uint32_t function = simulate_function(simulation, 480, 1000);

        simulate(simulation, 5);
        cr_expect_not(observation_of(simulation, function).is_bound);
        expect_within(estimated_share(simulation, function), 0.9, 1.1);
    }
}

Test(policy, gives_only_a_bound_for_a_function_much_shorter_than_its_probe)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t function = simulate_function(simulation, 100000, 1000);

    simulate(simulation, 10);
    cr_expect(observation_of(simulation, function).is_bound);
    expect_within(estimated_share(simulation, function), 0.01, 1);
    expect_within(speed(simulation), 0.95, 1);
    expect_within(simulation->worst_second, 0.9, 1);
}

Test(policy, is_not_misled_by_idle_time_around_a_hot_spell)
{
    struct simulation *simulation = simulation_new(1e-6);
    uint32_t function = simulate_function(simulation, 480, 1000);

    simulate(simulation, 3);
    simulation->demand = 1;
    simulate(simulation, 3);
    simulation->demand = 1e-6;
    simulate(simulation, 10);
    cr_expect_not(observation_of(simulation, function).is_sampled);
    expect_within(estimated_share(simulation, function), 0.85, 1.15);
}

Test(policy, keeps_a_window_open_while_it_costs_nothing)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t id = simulate_function(simulation, 5000, 1000);
    struct function *function = &simulation->functions.items[id];

    simulate(simulation, 1);
    while (function->is_attached)
        simulate(simulation, 0.0001);
    while (!function->is_attached)
        simulate(simulation, 0.0001);
    function->calls_per_ms = 0;
    for (int i = 0; i < 2000; i++) {
        simulate(simulation, 0.001);
        cr_assert(function->is_attached);
    }
}

Test(policy, parks_the_leaves_of_a_call_tree_before_its_roots)
{
    struct simulation *simulation = simulation_new(1);
    uint32_t root = simulate_function(simulation, 1, 10000);
    uint32_t heavy = simulate_function(simulation, 45, 10000);
    uint32_t leaf = simulate_function(simulation, 5000, 10000);

    simulate(simulation, 10);
    expect_exact(simulation, root);
    cr_expect(observation_of(simulation, leaf).is_bound);
    expect_within(estimated_share(simulation, heavy), 0.8, 1.2);
}

Test(policy, attaches_thousands_of_functions_without_a_stall)
{
    struct simulation *simulation = simulation_new(1);
    size_t exact = 0;

    for (int i = 0; i < 2000; i++)
        simulate_function(simulation, i % 10 ? 0 : 20000.0 / (i + 1), 5000);
    simulate(simulation, 16);
    cr_expect_eq(policy_count_untried(simulation->policy), 0);
    expect_within(speed(simulation), 0.95, 1);
    expect_within(simulation->worst_second, 0.9, 1);
    expect_within(simulation->longest_stall_ns, 0, 20 * NS_PER_MS);
    for (uint32_t id = 1; id <= 2000; id++)
        exact += !observation_of(simulation, id).is_sampled;
    cr_expect_geq(exact, 1800);
    expect_within(observation_of(simulation, 2000).share, 0.01, 0.9);
}

Test(policy, attaches_at_once_to_an_idle_target)
{
    struct simulation *simulation = simulation_new(1e-6);

    for (int i = 0; i < 2000; i++)
        simulate_function(simulation, 0, 5000);
    simulate(simulation, 0.1);
    cr_expect_eq(policy_count_untried(simulation->policy), 0);
}

static size_t count_attached(const struct simulation *simulation)
{
    size_t count = 0;

    vec_each (function, &simulation->functions)
        count += function->is_attached;
    return count;
}

/* Functions of 100 breakpoints each. Only the first and every nth after it are called. */
static struct simulation *new_server(double demand, int functions, double calls_per_ms, int nth)
{
    struct simulation *simulation = simulation_new(demand);

    simulation->breakpoints = 100;
    for (int i = 0; i < functions; i++)
        simulate_function(simulation, i % nth ? 0 : calls_per_ms, 5000);
    return simulation;
}

Test(policy, gives_an_idle_target_no_more_than_is_quick_to_take_out)
{
    struct simulation *simulation = new_server(1e-6, 5000, 100, 2);

    simulate(simulation, 1);
    expect_within(count_attached(simulation), 250, 250 + 32);
    cr_expect(observation_of(simulation, 5000).is_untried &&
              observation_of(simulation, 5000).awaits_work);
    simulation->demand = 1;
    simulate(simulation, 1);
    expect_within(simulation->longest_stall_ns, 0, 100 * NS_PER_MS);
    expect_within(simulation->worst_second, 0.9, 1);
    cr_expect_not(policy_awaits_work(simulation->policy));
}

Test(policy, takes_no_housekeeping_for_work)
{
    struct simulation *simulation = new_server(0.005, 500, 0, 1);

    simulate(simulation, 20);
    cr_expect(policy_count_untried(simulation->policy));
    simulation->demand = 0.05;
    simulate(simulation, 2);
    cr_expect_eq(policy_count_untried(simulation->policy), 0);
}

Test(policy, puts_back_few_hot_probes_while_the_target_rests)
{
    struct simulation *simulation = new_server(1, 300, 100, 1);

    simulate(simulation, 5);
    simulation->demand = 1e-6;
    simulate(simulation, 5);
    expect_within(count_attached(simulation), 64, 64 + 32);
}

Test(policy, lets_no_debt_hold_up_the_links_of_an_idle_target)
{
    struct simulation *simulation = simulation_new(1);

    policy_charge_link(simulation->policy, 100 * NS_PER_MS);
    cr_expect_not(policy_may_link(simulation->policy));
    simulation->demand = 1e-6;
    simulate(simulation, 0.2);
    cr_expect(policy_may_link(simulation->policy));
}

Test(policy, closes_whole_links_when_a_crowd_turns_hot)
{
    struct simulation *simulation = simulation_new(1e-6);

    for (int i = 0; i < 640; i++)
        simulate_function(simulation, i < 320 && i % 2 ? 100 : 0, 5000);
    simulate(simulation, 0.1);
    simulation->link_ns = 200000;
    simulation->demand = 1;
    simulate(simulation, 0.3);
    cr_expect_eq(count_attached(simulation), 320);
    cr_expect_lt(observation_of(simulation, 1).share, 1);
    expect_exact(simulation, 640);
}
