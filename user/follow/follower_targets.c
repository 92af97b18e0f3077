#include "follow/follower_private.h"

#include "container/container.h"
#include "kernel/slots.h"
#include "resolve/expect.h"
#include "util/log.h"
#include "util/thread.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define MAX_TRIES 20
/* Only this finds a process that is cloned straight into the cgroup and runs no new program. */
#define SEARCH_PERIOD_NS (10 * NS_PER_S)
/* A child that shared links cover need not be read at all, unless it lives this long. */
#define SHORT_LIFE_NS (20 * NS_PER_MS)
/* Or this long, once reading them has taken more than its part of the budget for a while. */
#define LONGER_LIFE_NS NS_PER_S
#define READING_PART 0.4
#define READING_CREDIT_NS (3 * NS_PER_S)
#define MOST_WAITING 512 /* each holds a slot in the kernel */

static bool exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

/* Kernels fail in several ways to open a process that is being reaped. */
static bool has_vanished(pid_t pid, int error)
{
    return error == -ESRCH || error == -ENOENT || (error && !exists(pid));
}

void follower_prepare_modules(const struct follower *follower, struct process *process)
{
    expect_modules(compiler_resolver(prober_compiler(follower->prober))->spec, follower->cache,
                   process);
    if (follower->code_watch)
        code_watch_guard(follower->code_watch, process);
}

static int open_target(struct follower *follower, pid_t pid, bool quiet)
{
    struct process *process;

    if (pid == getpid())
        return fail(-EINVAL, "%d is utally's own pid; name another process", pid);
    if (prober_find(follower->prober, pid))
        return 0;

    int error = process_open(follower->cache, pid, quiet, &process);

    if (error)
        return error;
    follower_prepare_modules(follower, process);
    prober_add(follower->prober, process, 0);
    return 0;
}

static int find_members(const struct follower *follower, pid_list *members)
{
    pid_list ancestors = {0};

    for (size_t i = 0; i < follower->choice.pid_count; i++) {
        if (prober_find(follower->prober, follower->choice.pids[i]))
            vec_push(&ancestors, follower->choice.pids[i]);
    }

    int error = members_find(&follower->choice, &ancestors, !follower->lifecycle, members);

    vec_free(&ancestors);
    return error;
}

int follower_open_targets(struct follower *follower, pid_t first)
{
    pid_list members = {0};
    int error = first ? open_target(follower, first, false) : 0;

    for (size_t i = 0; !error && i < follower->choice.pid_count; i++)
        error = open_target(follower, follower->choice.pids[i], false);
    error = error ?: find_members(follower, &members);
    vec_keep(pid, &members, !container_is_starting(*pid));
    vec_each (pid, &members) {
        int missed = error ? 0 : open_target(follower, *pid, true);
        bool is_refused = missed && !has_vanished(*pid, missed);

        /* With no other target, the reason is worth giving. */
        if (is_refused && !prober_targets(follower->prober)->count &&
            pid == &members.items[members.count - 1])
            error = open_target(follower, *pid, false);
        if (is_refused)
            gaps_add(prober_gaps(follower->prober), GAP_REFUSED, 0);
        if (missed)
            vec_push(&follower->unreadable, *pid);
    }
    vec_free(&members);
    return error;
}

void follower_watch(struct follower *follower, struct target *target)
{
    lifecycle_follow(follower->lifecycle, target->scope.pid, target->scope.anchor);
    target->on_exit =
        event_new(follower->loop, target->process->pidfd, EV_READ, follower->on_exit, follower);
    event_add(target->on_exit, NULL);
}

static void drop(struct follower *follower, struct target *target)
{
    event_free(target->on_exit);
    collector_forget(follower->collector, (uint16_t)target->scope.slot, UINT64_MAX);
    follower->hooks.on_exit(follower->hooks.context, target);
    prober_remove(follower->prober, target);
    follower->has_changed = true;
}

static void free_slot(struct follower *follower, uint16_t slot)
{
    if (!slot)
        return;
    collector_forget(follower->collector, slot, UINT64_MAX);
    kernel_release_slot(follower->kernel, slot);
}

/* Has the kernel send no more notices of it. If it lives on, it is a stranger with breakpoints. */
static void forget(struct follower *follower, pid_t pid, bool lives)
{
    lifecycle_forget(follower->lifecycle, pid);
    free_slot(follower, kernel_slot_of(follower->kernel, pid));
    if (lives)
        prober_note_stranger(follower->prober, true);
}

static void let_go(struct follower *follower, struct target *target)
{
    pid_t pid = target->scope.pid;
    bool lives = process_is_alive(target->process);

    drop(follower, target);
    forget(follower, pid, lives);
}

static bool is_covered(const struct follower *follower, const struct pending *pending)
{
    return pending->is_new && !pending->has_new_code &&
           prober_covers_child(follower->prober, pending->since_ns);
}

/* These two return whether they are done with the pid. */
static bool take_in(struct follower *follower, struct pending *pending)
{
    pid_t pid = pending->pid;
    struct process *process = NULL;
    int error = process_open(follower->cache, pid, true, &process);
    bool is_ours = lifecycle_is_followed(follower->lifecycle, pid);
    bool has_gone = !is_ours || has_vanished(pid, error);

    /* One that cannot be read because it is exiting will call nothing more. */
    pending->was_covered |=
        has_gone && is_covered(follower, pending) && kernel_slot_of(follower->kernel, pid);
    if (error && is_ours && pending->tries < MAX_TRIES && exists(pid))
        return false;
    if (!error && is_ours && choice_allows_name(&follower->choice, process)) {
        follower_prepare_modules(follower, process);

        struct target *target = prober_add(follower->prober, process, pending->since_ns);

        if (target) {
            follower_watch(follower, target);
            follower->has_changed = true;
            return true;
        }
    } else {
        if (has_gone ? pending->is_new && (!pending->was_covered || pending->has_new_code)
                     : error != 0)
            gaps_add(prober_gaps(follower->prober), has_gone ? GAP_SHORT_LIVED : GAP_REFUSED, 0);
        process_free(process);
    }
    if (follower->choice.cgroup && is_ours && exists(pid))
        vec_push(&follower->unreadable, pid);
    forget(follower, pid, !has_gone);
    return true;
}

static bool look_again(struct follower *follower, struct target *target,
                       const struct pending *pending)
{
    struct process *process = target->process;
    bool had_name = choice_allows_name(&follower->choice, process);
    const struct module *executable = process->modules.items->module;
    pid_t anchor = process_live_thread(process);

    collector_catch_up(follower->collector);

    int changed = process_refresh(follower->cache, process);

    if (changed < 0)
        return pending->tries >= MAX_TRIES;
    if (had_name && !choice_allows_name(&follower->choice, process) &&
        executable != process->modules.items->module) {
        let_go(follower, target);
        return true;
    }
    if (changed && prober_is_misplaced(follower->prober, target)) {
        let_go(follower, target);
        lifecycle_follow(follower->lifecycle, pending->pid, 0);
        return false; /* it is taken in again, as one of its new workload */
    }
    if (changed) {
        follower_prepare_modules(follower, process);
        prober_replan(follower->prober, target, pending->since_ns);
        follower->has_changed = true;
    } else {
        prober_write_layout(follower->prober, target);
    }
    if (anchor != target->scope.anchor || pending->has_new_leader) {
        prober_move(follower->prober, target, anchor, pending->since_ns);
        lifecycle_follow(follower->lifecycle, process->pid, anchor);
        return true;
    }
    return !pending->lost_anchor || pending->tries >= MAX_TRIES;
}

static bool serve(struct follower *follower, struct pending *pending, bool is_retry)
{
    struct target *target = prober_find(follower->prober, pending->pid);

    if (target && !process_is_alive(target->process)) {
        drop(follower, target);
        target = NULL;
        /* Otherwise its pid has gone to a new target. */
        if (!pending->is_new) {
            lifecycle_forget(follower->lifecycle, pending->pid);
            return true;
        }
    }
    pending->tries += is_retry;
    return target ? look_again(follower, target, pending) : take_in(follower, pending);
}

static bool may_wait(const struct follower *follower, const struct pending *pending, uint64_t now)
{
    bool is_in_debt =
        follower->paid_ns > now + READING_CREDIT_NS && follower->pending.count < MOST_WAITING;

    return now - pending->since_ns < (is_in_debt ? LONGER_LIFE_NS : SHORT_LIFE_NS) &&
           is_covered(follower, pending);
}

static bool serve_child(struct follower *follower, struct pending *pending, bool is_retry)
{
    double share = READING_PART * prober_budget(follower->prober);
    uint64_t started_ns = thread_cpu_ns(pthread_self());
    bool is_done = serve(follower, pending, is_retry);
    double taken_ns = (double)(thread_cpu_ns(pthread_self()) - started_ns);

    if (share > 0)
        follower->paid_ns = MIN(MAX(follower->paid_ns, now_ns()) + (uint64_t)(taken_ns / share),
                                now_ns() + 2 * READING_CREDIT_NS);
    return is_done;
}

/* Whether its probes stay whatever becomes of it, since a target with no news has the same. */
static bool has_twin(const struct follower *follower, const struct target *target)
{
    vec_each (other, prober_targets(follower->prober)) {
        if ((*other)->plan == target->plan &&
            !pending_find(&follower->pending, (*other)->scope.pid))
            return true;
    }
    return false;
}

/* Children come first, and at once if a target has changed whose probes may be what covers them. */
void follower_serve(struct follower *follower, bool is_retry)
{
    pending_list of_targets = {0};
    uint64_t now = now_ns();
    bool is_urgent = false;

    vec_each (pending, &follower->pending) {
        const struct target *target = prober_find(follower->prober, pending->pid);

        if (target)
            vec_push(&of_targets, *pending);
        is_urgent = is_urgent || (target && (pending->has_new_code || !has_twin(follower, target)));
    }
    vec_keep(pending, &follower->pending, !pending_find(&of_targets, pending->pid));
    vec_keep(pending, &follower->pending,
             (!is_urgent && may_wait(follower, pending, now)) ||
                 !serve_child(follower, pending, is_retry));
    vec_each (pending, &of_targets) {
        if (!serve(follower, pending, is_retry))
            vec_push(&follower->pending, *pending);
    }
    vec_free(&of_targets);
}

void follower_expect(struct follower *follower, pid_t pid, uint64_t since_ns)
{
    const struct target *known = prober_find(follower->prober, pid);

    if (pid <= 0 || pid == getpid() || (known && process_is_alive(known->process)))
        return;
    /* runc is a Go program of no interest. Version 1 cgroups give no notice of what it runs. */
    if (container_is_starting(pid)) {
        follower->search_due_ns = follower->cgroup_id ? follower->search_due_ns : 0;
        return;
    }
    lifecycle_follow(follower->lifecycle, pid, 0);
    pending_add(&follower->pending, pid, since_ns)->is_new = true;
}

void follower_search(struct follower *follower, uint64_t since_ns)
{
    const target_list *targets = prober_targets(follower->prober);
    pid_list members = {0};
    pid_list unreadable = {0};

    /* These come first, so that whatever the search misses gives notice or causes another. */
    follower->cgroup_id = choice_cgroup_id(&follower->choice);
    lifecycle_want_cgroup(follower->lifecycle, follower->cgroup_id);
    follower->cgroup_moves = lifecycle_cgroup_moves(follower->lifecycle);
    follower->search_due_ns = now_ns() + SEARCH_PERIOD_NS;

    bool is_whole = find_members(follower, &members) == 0;

    vec_each (pid, &members) {
        if (pids_hold(&follower->unreadable, *pid))
            vec_push(&unreadable, *pid);
        else
            follower_expect(follower, *pid, since_ns);
    }
    for (size_t i = follower->choice.cgroup && is_whole ? targets->count : 0; i--;) {
        if (!pids_hold(&members, targets->items[i]->scope.pid))
            let_go(follower, targets->items[i]);
    }
    vec_free(&follower->unreadable);
    follower->unreadable = unreadable;
    vec_free(&members);
}

void follower_free_slots(struct follower *follower)
{
    for (uint16_t slot = 1; slot < MAX_PROCESSES; slot++) {
        pid_t pid = kernel_pid_in(follower->kernel, slot);

        if (pid && !prober_find(follower->prober, pid) && !exists(pid) &&
            !pending_find(&follower->pending, pid))
            free_slot(follower, slot);
    }
}
