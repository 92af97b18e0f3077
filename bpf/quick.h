/*
 * Short cuts for the commonest sites: one plain counter, or one plain timer with a return probe.
 *
 * They need no record, no frame and no search for a row. Each declines whatever is out of the
 * ordinary, such as a tally's first hit, and the hit then takes the general path.
 */
#pragma once

#include "charge.h"
#include "figures.h"
#include "stack.h"

/* A counter that has had this many hits on a CPU is charged for several at a time. */
#define CHARGED_SINGLY 256
#define CHARGED_TOGETHER 16

static __always_inline struct tally_entry *quick_tally(const struct site *site,
                                                       const struct control *shared)
{
    struct tally_entry *tally = array_at(&tallies, site->quick_tally);

    return tally && site->action && tally->epoch & 1 && tally->home && tally->fired == shared->burst
               ? tally
               : NULL;
}

static __always_inline bool quick_count(struct site *site, struct control *shared)
{
    const struct tally_entry *tally = quick_tally(site, shared);
    struct cells *cells = tally ? node_cells(tally->home) : NULL;

    if (!cells)
        return false;

    __u64 before = __sync_fetch_and_add(&cells->cell[CELL_SUM_LOW], 1);

    if (before < CHARGED_SINGLY || before % CHARGED_TOGETHER == 0)
        hit_charge(site, shared,
                   site->cost_ns * (before < CHARGED_SINGLY ? 1ULL : CHARGED_TOGETHER));

    struct thread *thread = shared->keeps_time ? task_thread(bpf_get_current_task(), false) : NULL;

    if (thread)
        thread->overhead += site->cost_ns;
    return true;
}

static __always_inline struct quick_call *quick_top(struct thread *thread)
{
    return thread->quick_depth ? &thread->quick[(thread->quick_depth - 1U) % QUICK_CALLS] : NULL;
}

/* Ends the calls at `position`, at the time `now` unless that is 0, and gives up deeper ones. */
GLOBAL int quick_unwind(struct thread *thread, __u64 position, __u64 now)
{
    if (!thread)
        return 0;
#pragma clang loop unroll(disable)
    for (int turn = 0; turn < QUICK_CALLS; turn++) {
        const struct quick_call *call = quick_top(thread);
        const struct tally_entry *tally = call ? array_at(&tallies, call->tally) : NULL;

        if (!tally || (tally->epoch == call->epoch && call->position > position))
            break;
        thread->quick_depth--;
        if (tally->epoch != call->epoch)
            lose(LOSS_CUT_SHORT);
        else if (call->position < position || !now)
            lose(LOSS_UNWOUND);
        else
            histogram_add(tally->home, tally,
                          (__s64)less(now - call->wall, thread->overhead - call->overhead));
    }
    return 0;
}

/* A quick call is charged here, for its entry too. */
static __always_inline bool quick_return(struct site *site, struct control *shared, __u64 position)
{
    struct thread *thread = task_thread(bpf_get_current_task(), false);

    if (!thread || !thread->quick_depth || thread->top[STACK_NATIVE].position)
        return false;
    quick_unwind(thread, position, bpf_ktime_get_ns());
    thread->overhead += site->return_cost_ns;
    hit_charge(site, shared, site->cost_ns + site->return_cost_ns);
    return true;
}

/* Gives up the calls that cannot be callers of one that enters at `position`. */
static __always_inline void quick_settle(struct thread *thread, __u64 position)
{
    const struct quick_call *call = quick_top(thread);

    if (call && (call->position <= position || thread->quick_depth == QUICK_CALLS)) {
        bool is_tail_call = is_return_trampoline(address_at(position));

        quick_unwind(thread, position - is_tail_call, 0);
    }
}

/* Quick calls are the outermost of their thread: none begins while a frame is open. */
static __always_inline bool quick_enter(const struct site *site, const struct control *shared,
                                        __u64 position)
{
    const struct tally_entry *tally = quick_tally(site, shared);
    struct thread *thread = tally ? task_thread(bpf_get_current_task(), false) : NULL;

    if (!thread || thread->top[STACK_NATIVE].position ||
        shared->code_changes != shared->code_changes_checked)
        return false;
    quick_settle(thread, position);
    if (thread->quick_depth == QUICK_CALLS)
        return false;

    struct quick_call *call = &thread->quick[thread->quick_depth++ % QUICK_CALLS];

    call->position = position;
    call->tally = site->quick_tally;
    call->epoch = tally->epoch;
    call->overhead = thread->overhead;
    thread->overhead += site->cost_ns;
    call->wall = bpf_ktime_get_ns();
    return true;
}
