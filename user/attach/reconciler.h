/*
 * Brings the kernel's links into line with what is wanted and admitted, one short step at a time.
 * The caller sets the pace.
 */
#pragma once

#include "attach/detacher.h"
#include "attach/sites.h"

struct reconciler;

enum next_step {
    STEP_NONE,
    STEP_URGENT,  /* it takes out sites that cost too much */
    STEP_PACED,   /* it can wait for the budget */
    STEP_BLOCKED, /* until more links have closed */
};

struct link_progress {
    size_t links;          /* that are open */
    size_t new_links;      /* still to make, for sites that have none yet */
    size_t missing;        /* all that are still to make */
    bool is_changing;      /* links are still to be closed, or are closing */
    bool can_add;          /* a new link would not have to wait for those */
    uint64_t early_closes; /* of links whose successors were not there yet */
};

/* `is_paced`: keep links small, so that they are quick to make and to change. */
struct reconciler *reconciler_new(struct kernel *kernel, struct sites *sites, struct closer *closer,
                                  struct detacher *detacher, failure_list *failures, bool is_paced);
/* Links that are still open stay so, for the detacher. */
void reconciler_free(struct reconciler *reconciler);

void reconciler_want(struct reconciler *reconciler, const struct wanted *wanted);
void reconciler_admit(struct reconciler *reconciler, const probe_list *tallies);
void reconciler_park(struct reconciler *reconciler, const probe_list *tallies);
/* A probe_sizer, whose context is the reconciler. */
struct probe_size reconciler_size_of(void *context, uint32_t tally);

enum next_step reconciler_next(const struct reconciler *reconciler);
/* Makes, replaces or closes one link. Returns the CPU time that this takes in the kernel. */
uint64_t reconciler_step(struct reconciler *reconciler);
struct link_progress reconciler_progress(struct reconciler *reconciler);
