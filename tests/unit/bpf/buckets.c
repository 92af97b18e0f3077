/* The bucket functions against plain models in 128-bit arithmetic. */
#include "buckets.h"

#include "util/base.h"

#include <criterion/criterion.h>

#define ROUNDS 20000

static unsigned short seed[3] = {1, 2, 3};

/* Every magnitude is as likely as any other, and so is lying near an end of the range. */
static int64_t draw(void)
{
    uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    int64_t value = (int64_t)bits >> nrand48(seed) % 64;

    return nrand48(seed) % 4 ? value : value ^ INT64_MAX;
}

static __u32 model(const struct bucket_layout *layout, __int128 value)
{
    if (value <= layout->low)
        return 0;
    if (value >= layout->high)
        return layout->count - 1;
    return (__u32)((value - layout->low) * layout->count / ((__int128)layout->high - layout->low));
}

static void check(const struct bucket_layout *layout, __int128 value)
{
    if (value < INT64_MIN || value > INT64_MAX)
        return;

    __u32 index = bucket_index(layout, (__s64)value);

    if (index != model(layout, value))
        cr_assert_fail("%u:%lld:%lld puts %lld in bucket %u, not %u", layout->count, layout->low,
                       layout->high, (__s64)value, index, model(layout, value));
}

static void check_edge(const struct bucket_layout *layout, __u32 index)
{
    __int128 width = (__int128)layout->high - layout->low;
    __int128 start = (width * index + layout->count - 1) / layout->count;

    if (bucket_linear_start((__u64)width, layout->count, index) != start)
        cr_assert_fail("%u:%lld:%lld starts bucket %u wrongly", layout->count, layout->low,
                       layout->high, index);
    for (int step = -1; step <= 1; step++)
        check(layout, layout->low + start + step);
}

Test(linear, matches_the_model_at_every_edge)
{
    const struct bucket_layout layouts[] = {
        {.low = 0, .high = 1, .count = 1},
        {.low = 0, .high = 10, .count = 3},
        {.low = 0, .high = 3, .count = 10},
        {.low = -100, .high = -1, .count = 7},
        {.low = 0, .high = 1000000, .count = 15},
        {.low = INT64_MIN, .high = INT64_MAX, .count = 1},
        {.low = INT64_MIN, .high = INT64_MAX, .count = 3},
        {.low = INT64_MIN, .high = INT64_MAX, .count = BUCKETS_LINEAR_MAX},
        {.low = INT64_MIN, .high = INT64_MIN + 1, .count = 2},
        {.low = INT64_MAX - 1, .high = INT64_MAX, .count = 2},
        {.low = 0, .high = UINT64_MAX / BUCKETS_LINEAR_MAX, .count = BUCKETS_LINEAR_MAX},
        {.low = 0, .high = UINT64_MAX / BUCKETS_LINEAR_MAX + 1, .count = BUCKETS_LINEAR_MAX},
    };

    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        for (__u32 index = 0; index <= layouts[i].count; index++)
            check_edge(&layouts[i], index);
        check(&layouts[i], INT64_MIN);
        check(&layouts[i], INT64_MAX);
    }
}

Test(linear, matches_the_model_for_random_limits)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t a = draw();
        int64_t b = draw();
        __u32 count = 1 + (__u32)nrand48(seed) % BUCKETS_LINEAR_MAX;
        struct bucket_layout layout = {.low = MIN(a, b), .high = MAX(a, b), .count = count};

        for (int i = 0; a != b && i < 10; i++) {
            check_edge(&layout, (__u32)nrand48(seed) % count);
            check(&layout, draw());
        }
    }
}

Test(log_linear, has_consecutive_buckets_within_4_percent_of_their_middle)
{
    __u32 index = BUCKET_ZERO;

    for (uint64_t first = 0, width = 1; first <= INT64_MAX; first += width, index++) {
        if (first == 32 * width)
            width *= 2;

        __s64 last = (__s64)(first + width - 1);

        cr_assert_eq(bucket_log_linear((__s64)first), index);
        cr_assert_eq(bucket_log_linear(last), index);
        cr_assert_eq(bucket_log_linear(~(__s64)first), BUCKETS_LOG_COUNT - 1 - index);
        cr_assert_eq(bucket_log_linear(~last), BUCKETS_LOG_COUNT - 1 - index);
        cr_assert_leq((double)(width - 1) / 2, 0.04 * (double)first);
    }
    cr_expect_eq(index, BUCKETS_LOG_COUNT);
}

Test(log_linear, keeps_values_in_order)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t a = draw();
        int64_t b = draw();

        if (bucket_log_linear(MIN(a, b)) > bucket_log_linear(MAX(a, b)))
            cr_assert_fail("%ld and %ld are out of order", a, b);
    }
}
