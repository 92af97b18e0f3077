/*
 * Attaches the wanted probes within the budget, on a thread of its own. So a hot probe is parked at
 * once, whatever the event loop is busy with, and the loop never waits for a link.
 */
#pragma once

#include "attach/sites.h"

struct attacher;

/* Versions are those that attacher_want returns. */
struct attach_status {
    uint64_t recording_version; /* the tallies that it does not pause record, if admitted */
    uint64_t linked_version;    /* and every admitted probe of it has had its links */
    uint64_t settled_version;   /* and every link that it does not want has closed */
    bool is_paced;              /* the latest version has had to wait a while for the budget */
    size_t untried;             /* tallies that are still waiting for their first turn */
    size_t ready;               /* those of them that have been planned */
    bool awaits_work;           /* they wait because their targets are idle */
    size_t links;
    uint64_t early_closes; /* times that a link was closed before its successor was made */
};

/* `budget` is a share of the targets' time, or 0. `busy` is the number of CPUs that they use. */
int attacher_new(struct kernel *kernel, struct closer *closer, double budget,
                 const pid_list *targets, double busy, struct attacher **result);
/* Detaches. Returns how many links are left to be closed in the background. */
size_t attacher_free(struct attacher *attacher);

/* Takes `wanted`, which replaces the one before. Returns its version, which counts from 1. */
uint64_t attacher_want(struct attacher *attacher, struct wanted *wanted);

/* Readable when the status has changed in more than its counts, or there are failures. */
int attacher_fd(const struct attacher *attacher);
/* Appends the new failures. */
struct attach_status attacher_status(struct attacher *attacher, failure_list *failures);

/* Brings each published tally's observation up to date. Returns the targets' CPU time so far. */
uint64_t attacher_observe(struct attacher *attacher, struct tallies *tallies);
/* Has the tallies that a new workload has taken over count from now. */
void attacher_reset_workload(struct attacher *attacher, const struct tallies *tallies,
                             const struct workload *workload);
/* Has the tallies of a group, or with NULL all, count from now. */
void attacher_reset(struct attacher *attacher, const struct tallies *tallies, const char *group);
