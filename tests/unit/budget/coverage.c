#include "budget/coverage.h"

#include <criterion/criterion.h>

#define MS ((double)NS_PER_MS)

/* A loop that did nothing but hit its probe for 32 ms, of which the CPU clock has shown 28. */
static struct coverage parked_hot_loop(void)
{
    const struct work_time start = {0};
    struct coverage coverage = {0};

    coverage_set_sight(&coverage, SIGHT_SEEING, &start);
    coverage_restart(&coverage, &start);
    coverage_add_hits(&coverage, 32 * MS);
    coverage_park(&coverage, 32 * MS, &start, &(struct work_time){28 * MS, 32 * MS});
    return coverage;
}

Test(coverage, takes_a_late_cpu_time_for_no_calls)
{
    struct coverage coverage = parked_hot_loop();
    struct estimate estimate = coverage_estimate(&coverage, &(struct work_time){32 * MS, 32 * MS});

    cr_expect(estimate.is_bound);
    cr_expect_gt(estimate.share, 0.9999);
    cr_expect_lt(estimate.share, 1);
}

Test(coverage, counts_the_hits_between_parking_and_detaching)
{
    struct coverage coverage = parked_hot_loop();

    coverage_add_hits(&coverage, 8 * MS);

    /* Each of them took half as much again as it was charged. */
    struct estimate estimate = coverage_estimate(&coverage, &(struct work_time){44 * MS, 40 * MS});

    cr_expect(estimate.is_bound);
    cr_expect_float_eq(estimate.share, 0.8, 1e-6);
}

Test(coverage, misses_the_work_that_follows_hits_whose_cpu_time_was_never_read)
{
    struct work_clock clock = work_clock_start(&(struct reading){0}, 0);
    struct coverage coverage = {0};

    coverage_set_sight(&coverage, SIGHT_SEEING, &clock.now);
    work_clock_advance(&clock, &(struct reading){NS_PER_S, 10 * NS_PER_MS, 0}, 1);
    coverage_set_sight(&coverage, SIGHT_BLIND, &clock.now);
    work_clock_advance(&clock, &(struct reading){2 * NS_PER_S, 20 * NS_PER_MS, 200 * NS_PER_MS}, 1);
    work_clock_advance(&clock, &(struct reading){3 * NS_PER_S, 50 * NS_PER_MS, 200 * NS_PER_MS}, 1);
    cr_expect_float_eq(coverage_estimate(&coverage, &clock.now).share, 0.25, 0.02);
}
