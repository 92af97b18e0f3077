/*
 * Decides which probes are attached, so that they cost the targets no more than the budget.
 *
 * Hits and changes to links draw on one token bucket. While it is at least half full, the next
 * probes in the queue are admitted. When it runs low, the costliest are parked: they go to the back
 * of the queue. So a first attach is paced, a hot probe is sampled in windows, and one that has
 * cooled simply stays.
 *
 * Probes cost an idle target nothing, but if it wakes they slow it until the kernel has taken them
 * out. So only a limited number are admitted ahead of the work that shows them to be cheap.
 *
 * It is pure: time and costs come in as numbers, and lists of probes go out. A probe is one tally
 * with all its sites, numbered from 1.
 */
#pragma once

#include "budget/observation.h"
#include "budget/work.h"

struct policy;

typedef VEC(uint32_t) probe_list;

struct probe_size {
    double steps;       /* of attaching; mostly a small part of one */
    double breakpoints; /* its sites times their processes, and more if they are slow to remove */
};

typedef struct probe_size probe_sizer(void *context, uint32_t probe);

typedef bool probe_has_fired(void *context, uint32_t probe);

struct policy_wait {
    uint64_t time_ns;   /* UINT64_MAX: time alone changes nothing */
    uint64_t probe_ns;  /* ask again when hits have cost this much more */
    bool is_for_budget; /* something could be done now, but for the budget */
};

/* `share` is of the targets' time, and 0 means no limit. `busy` is as in struct work_clock. */
struct policy *policy_new(double share, const struct reading *reading, double busy);
void policy_free(struct policy *policy);

/* Queues new probes, until those below `count` are known. */
void policy_add_probes(struct policy *policy, size_t count);
size_t policy_count_untried(const struct policy *policy);
/* The budget is a share of the CPUs that the targets use, or of so many if that is more: 1 at
 * first. */
void policy_set_cpu_limit(struct policy *policy, double cpus);
/* Probes from `count` on cannot be admitted yet. Until this is called, all can. */
void policy_set_planned(struct policy *policy, size_t count);
/* The untried ones that can. */
size_t policy_count_ready(const struct policy *policy);
/* Whether no more are admitted until the targets do some work. */
bool policy_awaits_work(const struct policy *policy);
bool policy_is_admitted(const struct policy *policy, uint32_t probe);

/* Says whose hits the next reading's cost is from. */
void policy_add_hits(struct policy *policy, uint32_t id, unsigned cpu, double cost_ns);
void policy_advance(struct policy *policy, const struct reading *reading);
/* For the CPU time that making or closing a link took. */
void policy_charge_link(struct policy *policy, uint64_t cpu_ns);

bool policy_may_admit(const struct policy *policy);
/* These two append their choice, which is mostly empty. The costliest to park come first. */
void policy_park(struct policy *policy, probe_has_fired *has_fired, void *context,
                 probe_list *parked);
void policy_admit(struct policy *policy, probe_sizer *size, void *context, probe_list *admitted);
/* The probes that were last admitted have all their links. */
void policy_on_linked(struct policy *policy);
/* Whether an admitted probe's hits are being recorded. */
void policy_set_seeing(struct policy *policy, uint32_t id, bool is_seeing);

/* Whether a link may be made or closed that could also wait. */
bool policy_may_link(const struct policy *policy);
/* The share of one CPU that may go to changing links. */
double policy_link_share(const struct policy *policy);
struct policy_wait policy_wait(const struct policy *policy, bool wants_to_link);

struct observation policy_observation(const struct policy *policy, uint32_t id);
void policy_reset(struct policy *policy, uint32_t id);
