/* Which of a histogram's bucket edges become `le` bounds. They depend on the layout alone. */
#pragma once

#include "util/base.h"

#include "buckets.h"

#define BOUNDS_MAX 60

struct bound {
    int64_t value;  /* the largest that is counted */
    uint32_t index; /* of the bucket that ends with it */
};

struct bounds {
    struct bound items[BOUNDS_MAX];
    size_t count;
};

void bounds_choose(const struct bucket_layout *layout, bool nanoseconds, struct bounds *bounds);
