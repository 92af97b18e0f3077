/* How much of a probe's hits have been seen. */
#pragma once

#include "util/base.h"

struct observation {
    uint64_t since_ns; /* when it was attached or last reset, on the monotonic clock */
    double share;      /* of the hits since then; 1 if the figures are exact, else an estimate */
    bool is_bound;     /* the share is at most that */
    bool is_sampled;   /* now */
    bool is_untried;   /* it is still waiting for its first turn */
    bool awaits_work;  /* no more probes are attached while the targets are idle */
};
