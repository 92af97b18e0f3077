/*
 * A policy for each workload, so that each is held to the budget by its own CPU time and none pays
 * for another's hits. Budget 0 is that of all targets together: it paces the links, and has the
 * probes that belong to no workload. The functions are those of policy.h, over all the policies.
 */
#pragma once

#include "budget/policy.h"

struct budgets;

typedef VEC(uint32_t) budget_list;
typedef VEC(uint64_t) budget_times; /* by budget */

struct budgets *budgets_new(double share, const struct reading *reading, double busy);
void budgets_free(struct budgets *budgets);
/* That of budget 0. */
const struct policy *budgets_whole(const struct budgets *budgets);

/* `owners` has the budget of each probe, by its id, or is empty if all have budget 0. */
void budgets_add_probes(struct budgets *budgets, size_t count, const budget_list *owners);
void budgets_set_cpu_limit(struct budgets *budgets, size_t budget, double cpus);
size_t budgets_count_untried(const struct budgets *budgets);
void budgets_set_planned(struct budgets *budgets, size_t count);
size_t budgets_count_ready(const struct budgets *budgets);
bool budgets_await_work(const struct budgets *budgets);
bool budgets_is_admitted(const struct budgets *budgets, uint32_t probe);

void budgets_add_hits(struct budgets *budgets, uint32_t probe, unsigned cpu, double cost_ns);
/* Says whose budget a part of the next reading's cost is from, even if the probe is parked. */
void budgets_blame(struct budgets *budgets, uint32_t probe, double cost_ns);
/* `cpu_ns` splits the reading's CPU time. */
void budgets_advance(struct budgets *budgets, const struct reading *reading,
                     const budget_times *cpu_ns);
void budgets_charge_link(struct budgets *budgets, uint64_t cpu_ns);

bool budgets_may_admit(const struct budgets *budgets);
void budgets_park(struct budgets *budgets, probe_has_fired *has_fired, void *context,
                  probe_list *parked);
/* From one budget at a time, in turn. */
void budgets_admit(struct budgets *budgets, probe_sizer *size, void *context, probe_list *admitted);
void budgets_on_linked(struct budgets *budgets);
void budgets_set_seeing(struct budgets *budgets, uint32_t probe, bool is_seeing);
struct policy_wait budgets_wait(const struct budgets *budgets, bool wants_to_link);

struct observation budgets_observation(const struct budgets *budgets, uint32_t probe);
void budgets_reset(struct budgets *budgets, uint32_t probe);
