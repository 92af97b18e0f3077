/*
 * Keeps the wanted probes in step with the targets. Callers say what has changed, and then call
 * prober_apply. `since_ns` is when the change happened, or 0 if no call can have been missed.
 */
#pragma once

#include "collect/sources.h"
#include "follow/target.h"
#include "guard/watch.h"

struct event_base;
struct prober;

struct prober *prober_new(struct event_base *loop, const struct spec *spec,
                          const struct probing_options *options);
/* Detaches. Returns whether some probes are left, to be taken out in the background. */
bool prober_free(struct prober *prober);

const target_list *prober_targets(const struct prober *prober);
struct target *prober_find(const struct prober *prober, pid_t pid);
struct compiler *prober_compiler(const struct prober *prober);
struct workloads *prober_workloads(const struct prober *prober);
struct gaps *prober_gaps(struct prober *prober);
/* A share of the targets' time, or 0. */
double prober_budget(const struct prober *prober);
bool prober_uses_perf_links(const struct prober *prober);

/* Takes the process. Returns NULL, and frees it, if there are too many or it has gone. */
struct target *prober_add(struct prober *prober, struct process *process, uint64_t since_ns);
/* Plans the probes of the first targets. Later ones are planned as they are added. */
void prober_plan(struct prober *prober);
/* Plans what a large pattern has left for later. Only before prober_start. */
void prober_plan_all(struct prober *prober);
void prober_remove(struct prober *prober, struct target *target);
/* Whether it is now in another workload than it was added to. */
bool prober_is_misplaced(struct prober *prober, const struct target *target);
/* After its modules have changed. */
void prober_replan(struct prober *prober, struct target *target, uint64_t since_ns);
/* After an exec that left every module where it was. */
void prober_write_layout(struct prober *prober, struct target *target);
/* After the spec has changed. */
void prober_replan_all(struct prober *prober);
/* The thread that its links hung on has gone, even if `anchor` has the same id. */
void prober_move(struct prober *prober, struct target *target, pid_t anchor, uint64_t since_ns);
/* A process that is no target has breakpoints: it has inherited them, or mapped a shared file. */
void prober_note_stranger(struct prober *prober, bool has_inherited);

/* Loads the program, with tables that fit the plans, and calibrates. All below come after this. */
int prober_start(struct prober *prober, struct lifecycle *lifecycle, struct code_watch *code_watch);
struct collector_sources prober_sources(struct prober *prober);
/* How long planning and loading have waited, to leave the CPUs to busy targets. */
uint64_t prober_yielded_ns(const struct prober *prober);
/* Hands the changes to the attacher. */
void prober_apply(struct prober *prober);
/*
 * Waits until every probe is live, unless the budget makes that slow or a signal ends the run.
 * Fails if some could not be attached.
 */
int prober_await(struct prober *prober);
/* Until this, the probes record nothing. */
void prober_begin(struct prober *prober);
/* Whether a child that was forked at that time has had all its probes from the start. */
bool prober_covers_child(const struct prober *prober, uint64_t forked_ns);

/* Detaches every probe, with `waits` before it returns; prober_resume attaches them again. */
void prober_suspend(struct prober *prober, bool waits);
void prober_resume(struct prober *prober);

/* Brings the tallies and the gaps up to date for a report. Returns the targets' CPU time so far. */
uint64_t prober_observe(struct prober *prober, bool is_final);
/* NULL: every group. */
void prober_reset(struct prober *prober, const char *group);
