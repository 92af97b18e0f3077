/* Adds up what the probes cost the target, and wakes the budget when they have cost enough. */
#pragma once

#include "hit.h"

static __always_inline void hit_charge(struct site *site, struct control *shared, __u64 cost)
{
    struct cpu_counters *cpu = array_at(&counters, 0);

    if (!cpu)
        return;

    __u64 before = __sync_fetch_and_add(&cpu->spent_ns, cost);
    __u64 heat = ((before + cost) / HEAT_QUANTUM_NS - before / HEAT_QUANTUM_NS) * HEAT_QUANTUM_NS;

    if (!heat)
        return;
    __sync_fetch_and_add(&site->heat_ns, heat);
    if (__sync_add_and_fetch(&shared->heat_ns, heat) >= shared->alarm_at_ns &&
        __sync_lock_test_and_set(&shared->alarm_at_ns, ~0ULL) != ~0ULL)
        notify(NOTICE_BUDGET, 0);
}
