/* What one function does that bears on a return probe, kept so that it is decoded only once. */
#pragma once

#include "plan/planner.h"

#include <uthash.h>

struct call {
    struct callee callee;
    unsigned traits;
    uint32_t size; /* of the callee in bytes, or 0 */
    bool is_tail;
};

struct summary {
    uint64_t address;
    size_t size;         /* in instructions */
    const char *misuse;  /* NULL, or why its return address must stay as it is */
    const char *unknown; /* NULL, or what it does that may disturb its callers */
    bool returns;
    bool reads_callers_frame;
    const struct call *calls;
    size_t call_count;
    uint32_t search; /* the last that came here */
    UT_hash_handle hh;
};

struct summary *summary_of_flow(struct planner *planner, const struct flow *flow);
struct summary *summary_at(struct planner *planner, uint64_t address);
void summary_free_all(struct planner *planner);
