/*
 * Looks through the calls and spans that are open. The kernel finds out that one will never end
 * only when it next passes that place, which may be never; a sweep tells them from those that run.
 */
#pragma once

#include "collect/ledger.h"

struct sweeper {
    struct ledger *ledger;
    VEC(uint64_t) running;        /* by tally */
    VEC(struct kept_row *) busy;  /* the rows whose `running` is not 0 */
    uint64_t removed[LOSS_COUNT]; /* by all sweeps, so that the kernel will not count them */
    uint64_t left[LOSS_COUNT];    /* by the last sweep, for the kernel to count */
};

void sweeper_run(struct sweeper *sweeper);
void sweeper_free(struct sweeper *sweeper);
