/* Adds, plans and removes the prober's targets, and notes what each has run without its probes. */
#include "follow/prober_private.h"

#include "compile/moved_sites.h"
#include "follow/sharing.h"
#include "kernel/slots.h"
#include "stack/languages.h"

pid_list prober_target_pids(const struct prober *prober)
{
    pid_list pids = {0};

    vec_each (target, &prober->targets)
        vec_push(&pids, (*target)->scope.pid);
    return pids;
}

static void note_late(struct target *target, enum gap_kind kind, uint64_t since_ns)
{
    if (!target->late.since_ns)
        target->late = (struct lateness){.since_ns = since_ns, .kind = kind};
    target->late.version = UINT64_MAX;
}

void prober_end_lateness(struct prober *prober, struct target *target)
{
    if (target->late.since_ns)
        gaps_add(&prober->gaps, target->late.kind, target->late.since_ns);
    if (target->late.since_ns && target->late.kind != GAP_LATE_CODE && target->scope.slot)
        gaps_mark_process(&prober->gaps, target->scope.slot);
    target->late.since_ns = 0;
}

void prober_write_layout(struct prober *prober, struct target *target)
{
    uint16_t slot = (uint16_t)target->scope.slot;
    struct trail_recipe *recipe = slot ? kernel_recipe_in(prober->kernel, slot) : NULL;

    target->layout = layouts_update(prober->layouts, target->process);
    if (recipe)
        *recipe = languages_recipe(target->process);
    if (slot)
        kernel_set_layout(prober->kernel, slot, target->layout);
}

bool prober_claim_slot(struct prober *prober, struct target *target)
{
    struct stat namespace = {0};
    pid_t inner_pid = 0;

    process_pid_namespace(target->process, &namespace, &inner_pid);
    target->scope.slot = kernel_claim_slot(
        prober->kernel,
        &(struct process_ids){target->scope.pid, inner_pid, namespace.st_dev, namespace.st_ino});
    prober_write_layout(prober, target);
    workloads_note_slot(prober->workloads, target->scope.slot, target->process->workload);
    return target->scope.slot;
}

static bool is_covered(const struct prober *prober, const struct probe_set *set, uint64_t since_ns)
{
    return !probe_set_measures(set) || sharing_covers(prober->sharing, set, since_ns);
}

/* Returns false if the process has gone. */
static bool join_workload(struct prober *prober, struct process *process)
{
    struct workload *workload = process->workload = workloads_find(prober->workloads, process->pid);

    if (workload && prober->attacher && !workload->processes && !workload->gone_ns)
        attacher_reset_workload(prober->attacher, compiler_tallies(prober->compiler), workload);
    if (workload)
        workload_join(workload);
    return workload;
}

bool prober_is_misplaced(struct prober *prober, const struct target *target)
{
    return prober->workloads &&
           workload_has_lost(prober->workloads, target->process->workload, target->scope.pid);
}

struct target *prober_add(struct prober *prober, struct process *process, uint64_t since_ns)
{
    struct target *target = *vec_push(&prober->targets, xmalloc(sizeof(*target)));
    bool had_slot = prober->kernel && kernel_slot_of(prober->kernel, process->pid);

    *target = (struct target){
        .process = process, .scope = {.pid = process->pid, .anchor = process_live_thread(process)}};
    if (prober->workloads && !join_workload(prober, process)) {
        prober_remove(prober, target);
        gaps_add(&prober->gaps, GAP_SHORT_LIVED, 0);
        return NULL;
    }
    if (prober->kernel ? !prober_claim_slot(prober, target)
                       : prober->targets.count >= MAX_PROCESSES) {
        prober_remove(prober, target);
        gaps_add(&prober->gaps, GAP_REFUSED, 0);
        return NULL;
    }
    if (!prober->kernel)
        return target;
    target->plan = compiler_plan(prober->compiler, process);
    vec_each (set, &target->plan->sets) {
        if (!is_covered(prober, *set, had_slot ? since_ns : 0))
            note_late(target, GAP_LATE_PROCESS, since_ns);
    }
    /* One that is exiting has let go of its files, so nothing says what it ran. */
    if (since_ns && !target->late.since_ns && process_is_exiting(process) &&
        !(had_slot && prober_covers_child(prober, since_ns)))
        gaps_add(&prober->gaps, GAP_SHORT_LIVED, 0);
    prober->has_changes = true;
    return target;
}

static int plan_targets(void *context)
{
    struct prober *prober = context;

    vec_each (target, &prober->targets)
        (*target)->plan = compiler_plan(prober->compiler, (*target)->process);
    if (!courtesy_is_needed(&prober->courtesy))
        prober_plan_all(prober);
    return 0;
}

void prober_plan(struct prober *prober)
{
    pid_list pids = prober_target_pids(prober);

    courtesy_start(&prober->courtesy, &pids, prober_budget(prober));
    courtesy_run(&prober->courtesy, plan_targets, prober);
    vec_free(&pids);
}

void prober_remove(struct prober *prober, struct target *target)
{
    if (target->late.kind == GAP_LATE_PROCESS)
        target->late.kind = GAP_SHORT_LIVED;
    prober_end_lateness(prober, target);
    vec_keep(other, &prober->targets, *other != target);
    if (target->scope.slot)
        kernel_release_slot(prober->kernel, (uint16_t)target->scope.slot);
    compiler_release(prober->compiler, target->plan);
    layouts_remove(prober->layouts, target->process);
    workload_leave(target->process->workload);
    process_free(target->process);
    free(target);
    prober->has_changes = true;
}

static void note_moved(struct prober *prober, const struct probe_set *old,
                       const struct probe_set *new)
{
    vec_each (site, &old->sites) {
        const struct probe_site *successor = probe_set_site_at(new, site->offset);

        for (size_t i = 0; i < site->tally_count; i++) {
            if (!successor || !site_feeds(successor, site->tallies[i]))
                vec_push(&prober->moved, site->tallies[i]->id);
        }
    }
}

static void note_new_code(struct prober *prober, struct target *target, const struct probe_set *set,
                          uint64_t since_ns)
{
    note_late(target, GAP_LATE_CODE, since_ns);
    vec_each (site, &set->sites) {
        for (size_t i = 0; i < site->tally_count; i++)
            gaps_mark(&prober->gaps, site->tallies[i]);
    }
}

void prober_replan(struct prober *prober, struct target *target, uint64_t since_ns)
{
    const struct process_plan *old = target->plan;

    target->plan = compiler_plan(prober->compiler, target->process);
    prober_write_layout(prober, target);
    vec_each (set, &old->sets) {
        vec_each (mapped, &target->process->modules)
            moved_sites_mark(*set, mapped, compiler_tallies(prober->compiler));
    }
    vec_each (set, &target->plan->sets) {
        const struct probe_set *before = probe_sets_find(&old->sets, (*set)->module);

        if (before && before != *set)
            note_moved(prober, before, *set);
        if (!before && since_ns && !is_covered(prober, *set, since_ns))
            note_new_code(prober, target, *set, since_ns);
        prober->has_changes |= before != *set;
    }
    prober->has_changes |= old->sets.count != target->plan->sets.count;
    compiler_release(prober->compiler, old);
}

void prober_replan_all(struct prober *prober)
{
    compiler_outdate(prober->compiler);
    vec_each (target, &prober->targets)
        prober_replan(prober, *target, 0);
    prober->has_changes = true;
}

void prober_move(struct prober *prober, struct target *target, pid_t anchor, uint64_t since_ns)
{
    target->scope.anchor = anchor;
    target->scope.relinks++;
    vec_each (set, &target->plan->sets) {
        if (!is_covered(prober, *set, since_ns))
            note_late(target, GAP_RELINK, since_ns);
    }
    prober->has_changes = true;
}

void prober_note_stranger(struct prober *prober, bool has_inherited)
{
    prober->has_strays |= has_inherited;
    prober->has_changes |= sharing_give_way(prober->sharing) || has_inherited;
}

bool prober_covers_child(const struct prober *prober, uint64_t forked_ns)
{
    vec_each (set, compiler_sets(prober->compiler)) {
        if (!is_covered(prober, *set, forked_ns))
            return false;
    }
    return sharing_covers_any(prober->sharing);
}
