/*
 * Which bucket a value falls in. The BPF programs and user space both use these functions.
 *
 * Log-linear: 0 to 31 have a bucket each, and every later power of two is cut in 16, so the middle
 * of a bucket is within 3.2% of any value in it. Negative values mirror that below BUCKET_ZERO.
 */
#pragma once

#include "types.h"

#define BUCKETS_LINEAR_MAX 4096
#define BUCKET_SUB_BITS 4
#define BUCKET_ZERO 960
#define BUCKETS_LOG_COUNT (2 * BUCKET_ZERO)

struct bucket_layout {
    __s64 low;
    __s64 high;
    __u32 count; /* of linear buckets; 0 means log-linear */
    __u32 unused;
};

static inline __u32 bucket_log2(__u64 value)
{
    __u32 result = 0;

    for (__u32 shift = 32; shift; shift /= 2) {
        __u64 upper = value >> shift;
        __u32 step = (__u32)((0 - upper) >> 63) * shift; /* no branch for the verifier to follow */

        value >>= step;
        result += step;
    }
    return result;
}

static inline __u32 bucket_log_linear(__s64 value)
{
    __u64 size = value < 0 ? ~(__u64)value : (__u64)value;
    __u32 shift = bucket_log2(size | 1 << BUCKET_SUB_BITS) - BUCKET_SUB_BITS;
    __u32 rank = (shift << BUCKET_SUB_BITS) + (__u32)(size >> shift);

    return value < 0 ? BUCKET_ZERO - 1 - rank : BUCKET_ZERO + rank;
}

/* The offset from `low` of the first value in a linear bucket: ceil(index * width / count). */
static inline __u64 bucket_linear_start(__u64 width, __u64 count, __u64 index)
{
    return width / count * index + (width % count * index + count - 1) / count;
}

static inline __u32 bucket_linear(const struct bucket_layout *layout, __s64 value)
{
    __u64 count = layout->count;

    if (value <= layout->low || count == 1)
        return 0;
    if (value >= layout->high)
        return (__u32)count - 1;

    __u64 offset = (__u64)value - (__u64)layout->low;
    __u64 width = (__u64)layout->high - (__u64)layout->low;

    if (width <= ~0ULL / BUCKETS_LINEAR_MAX)
        return (__u32)(offset * count / width);

    /* The product would overflow. Buckets this wide make the estimate exact or one too low. */
    __u64 index = offset / (width / count + 1);

    return (__u32)index + (offset >= bucket_linear_start(width, count, index + 1));
}

static inline __u32 bucket_index(const struct bucket_layout *layout, __s64 value)
{
    return layout->count ? bucket_linear(layout, value) : bucket_log_linear(value);
}
