/* Bounds, percentiles and arithmetic. */
#include "snapshot/histogram.h"

#include "support/outputs.h"

#include <math.h>

#define SAMPLES 1000

static struct arena *arena(void)
{
    return held(snapshot_new())->arena;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

Test(histogram, bounds_are_the_ends_of_each_bucket)
{
    const struct bucket_layout layouts[] = {{0},
                                            {.low = -7, .high = 93, .count = 7},
                                            {.low = INT64_MIN, .high = INT64_MAX, .count = 9}};

    for (const struct bucket_layout *it = layouts; it < layouts + ARRAY_SIZE(layouts); it++) {
        for (uint32_t i = 0; i < bucket_total(it); i++) {
            cr_assert_eq(bucket_index(it, bucket_least(it, i)), i);
            cr_assert_eq(bucket_index(it, bucket_greatest(it, i)), i);
        }
    }
}

Test(histogram, percentiles_are_within_4_percent_from_1_ns_to_an_hour)
{
    unsigned short seed[3] = {1, 2, 3};
    int64_t values[SAMPLES];

    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < SAMPLES; i++)
            values[i] = (int64_t)pow(3600e9, erand48(seed));

        struct histogram histogram = sample_histogram(arena(), NULL, values, SAMPLES, 1);

        qsort(values, SAMPLES, sizeof(*values), compare_values);
        for (int percent = 1; percent <= 100; percent++) {
            int rank = percent * SAMPLES / 100;
            double exact = (double)values[rank - 1];

            cr_assert_float_eq((double)histogram_percentile(&histogram, percent), exact,
                               0.04 * exact);
        }
    }
}

Test(histogram, linear_percentiles_agree_with_the_sum)
{
    const struct bucket_layout layout = {.low = 0, .high = 10000, .count = 2};
    const int64_t low[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 600};
    const int64_t high[] = {0, 500, 500, 500, 500, 500, 500, 500, 500, 500};
    struct histogram mostly_low = sample_histogram(arena(), &layout, low, ARRAY_SIZE(low), 1);
    struct histogram mostly_high = sample_histogram(arena(), &layout, high, ARRAY_SIZE(high), 1);

    cr_expect_eq(histogram_percentile(&mostly_low, 50), 100, "six samples share 600");
    cr_expect_eq(histogram_percentile(&mostly_high, 50), 400, "five samples lack 500 in all");
}

Test(histogram, has_no_figures_while_empty)
{
    cr_expect_eq(histogram_percentile(&(struct histogram){0}, 50), UNKNOWN);
    cr_expect(isnan(histogram_mean(&(struct histogram){0})));
}

Test(histogram, estimates_the_mean_once_the_sum_overflows)
{
    struct histogram one = sample_histogram(arena(), NULL, (int64_t[]){INT64_MAX - 1}, 1, 1);
    struct histogram two = histogram_add(arena(), &one, &one);

    cr_expect(two.sum_overflowed);
    cr_expect_float_eq(histogram_mean(&two), 0x1p63, 0x1p20);
}

Test(histogram, subtracting_undoes_adding)
{
    struct histogram early = sample_histogram(arena(), NULL, (int64_t[]){1, 500, 9000}, 3, 1);
    struct histogram late = sample_histogram(arena(), NULL, (int64_t[]){500, 700}, 2, 1);
    struct histogram both = histogram_add(arena(), &early, &late);
    struct histogram gain = histogram_subtract(arena(), &both, &early);

    cr_expect(both.count == 5 && both.sum == 10701 && both.min == 1 && both.max == 9000);
    cr_expect(gain.count == 2 && gain.sum == 1200 && gain.bucket_count == 2);
    cr_expect(gain.extremes_estimated, "both extremes lie in the early samples");
    cr_expect(gain.min == 496 && gain.max == 703);
}
