/*
 * The kernel sends a notice of each fork, exec and library load. A pid that is named in one waits
 * in `due` until its process can be read, which may take a few tries in the middle of an exec.
 */
#include "session/follower.h"

#include "session/gaps.h"
#include "session/members.h"
#include "util/log.h"
#include "util/timer.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define RETRY_NS (5 * NS_PER_MS)
#define MAX_TRIES 20
#define CGROUP_POLL_NS (200 * NS_PER_MS)
#define TIDY_NS (2 * NS_PER_S)
#define MAX_ROUNDS 4

struct due {
    pid_t pid;
    uint64_t since_ns;
    unsigned tries;
    bool lost_anchor;
    bool has_new_leader;
    bool is_newcomer; /* if not, and it is no target, the notice has come after its exit */
};

struct follower {
    struct event_base *loop;
    struct prober *prober;
    struct session_options options;
    struct module_cache *cache;
    struct lifecycle *lifecycle;
    struct collector *collector;
    struct follower_hooks hooks;
    VEC(struct due) due;
    pid_list unreadable; /* members that a search is not to try, or count, again */
    bool has_strays;     /* a child that is not followed has inherited breakpoints */
    bool has_changes;
    size_t next_checked;
    uint64_t polled_ns;
    uint64_t anchor_lost_ns; /* 0 unless some links are about to move to another thread */
    struct gaps gaps;
    struct event *on_notice;
    struct event *on_retry;
    struct event *on_poll;
    struct event *on_tidy;
};

static struct target *find_target(const struct follower *follower, pid_t pid)
{
    vec_each (target, &follower->prober->targets) {
        if ((*target)->process->pid == pid)
            return *target;
    }
    return NULL;
}

bool follower_follows_forks(const struct session_options *options)
{
    return !options->no_follow || options->name || options->cgroup;
}

static bool has_wanted_name(const struct follower *follower, const struct process *process)
{
    const char *name = follower->options.name;

    return !name || strncmp(process->name, name, sizeof(process->name) - 1) == 0;
}

static void drop_target(struct follower *follower, struct target *target)
{
    if (target->on_exit) {
        event_free(target->on_exit);
        follower->hooks.on_exit(follower->hooks.context, target);
    }
    prober_remove(follower->prober, target);
    follower->has_changes = true;
}

static void let_go(struct follower *follower, struct target *target)
{
    lifecycle_forget(follower->lifecycle, target->process->pid);
    drop_target(follower, target);
}

static void on_event(evutil_socket_t fd, short events, void *context);

static void watch_target(struct follower *follower, struct target *target)
{
    lifecycle_follow(follower->lifecycle, target->process->pid, target->attachment.anchor);
    target->on_exit =
        event_new(follower->loop, target->process->pidfd, EV_READ, on_event, follower);
    event_add(target->on_exit, NULL);
}

static void expect_modules(const struct follower *follower, struct process *process)
{
    resolve_expect_modules(follower->prober->catalog.resolver.spec, follower->cache, process);
}

static struct target *add_target(struct follower *follower, struct process *process)
{
    expect_modules(follower, process);

    struct target *target = prober_add(follower->prober, process);

    follower->gaps.refused += !target;
    return target;
}

/* Kernels fail in several ways to open a process that is being reaped. */
static bool has_vanished(pid_t pid, int error)
{
    return error == -ESRCH || error == -ENOENT || (error && kill(pid, 0) != 0 && errno == ESRCH);
}

static int open_target(struct follower *follower, pid_t pid, bool quiet)
{
    struct process *process;

    if (pid == getpid())
        return fail(-EINVAL, "%d is utally's own pid; name another process", pid);
    if (find_target(follower, pid))
        return 0;

    int error = process_open(follower->cache, pid, quiet, &process);

    if (!error)
        add_target(follower, process);
    return error;
}

static int find_members(const struct follower *follower, struct members *members)
{
    pid_list ancestors = {0};

    for (size_t i = 0; i < follower->options.pid_count; i++) {
        if (find_target(follower, follower->options.pids[i]))
            vec_push(&ancestors, follower->options.pids[i]);
    }

    int error = members_find(&follower->options, &ancestors, !follower->lifecycle, members);

    vec_free(&ancestors);
    return error;
}

int follower_new(struct event_base *loop, struct prober *prober, struct module_cache *cache,
                 const struct session_options *options, pid_t first, struct follower **result)
{
    struct follower *follower = *result = xmalloc(sizeof(*follower));
    struct members members = {0};

    *follower =
        (struct follower){.loop = loop, .prober = prober, .options = *options, .cache = cache};

    int error = first ? open_target(follower, first, false) : 0;

    for (size_t i = 0; !error && i < options->pid_count; i++)
        error = open_target(follower, options->pids[i], false);
    error = error ?: find_members(follower, &members);
    vec_each (pid, &members.pids) {
        int missed = error ? 0 : open_target(follower, *pid, true);
        bool is_refused = missed && !has_vanished(*pid, missed);

        /* With no other target, the reason is worth giving. */
        if (is_refused && !prober->targets.count &&
            pid == &members.pids.items[members.pids.count - 1])
            error = open_target(follower, *pid, false);
        follower->gaps.refused += is_refused;
        if (missed)
            vec_push(&follower->unreadable, *pid);
    }
    vec_free(&members.pids);
    return error;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;

    struct event *events[] = {follower->on_notice, follower->on_retry, follower->on_poll,
                              follower->on_tidy};

    for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
        if (events[i])
            event_free(events[i]);
    }
    vec_each (target, &follower->prober->targets) {
        if ((*target)->on_exit)
            event_free((*target)->on_exit);
    }
    vec_free(&follower->due);
    vec_free(&follower->unreadable);
    free(follower);
}

static struct due *make_due(struct follower *follower, pid_t pid, uint64_t since_ns)
{
    vec_each (due, &follower->due) {
        if (due->pid == pid) {
            due->since_ns = MIN(due->since_ns, since_ns);
            return due;
        }
    }
    return vec_push(&follower->due, (struct due){.pid = pid, .since_ns = since_ns});
}

static void expect_newcomer(struct follower *follower, pid_t pid, uint64_t since_ns)
{
    const struct target *known = find_target(follower, pid);

    if (pid <= 0 || pid == getpid() || (known && process_is_alive(known->process)))
        return;
    lifecycle_follow(follower->lifecycle, pid, 0);
    make_due(follower, pid, since_ns)->is_newcomer = true;
}

static void on_notice(void *context, const struct notice *notice)
{
    struct follower *follower = context;
    pid_t pid = (pid_t)notice->pid;

    if (notice->kind == NOTICE_BUDGET)
        follower->hooks.on_alarm(follower->hooks.context);
    else if (notice->kind == NOTICE_DEEP)
        follower->has_changes = follower->prober->replans = true;
    else if (notice->kind == NOTICE_NAMED)
        expect_newcomer(follower, pid, notice->time_ns);
    else if (notice->kind == NOTICE_FORK && !follower_follows_forks(&follower->options))
        follower->has_strays = true;
    else if (notice->kind == NOTICE_FORK)
        make_due(follower, pid, notice->time_ns)->is_newcomer = true;
    else if (notice->kind == NOTICE_THREAD_EXEC)
        make_due(follower, pid, notice->time_ns)->has_new_leader = true;
    else
        make_due(follower, pid, notice->time_ns)->lost_anchor |= notice->kind == NOTICE_ANCHOR_EXIT;
}

/* These two return whether they are done with the pid. */
static bool take_in(struct follower *follower, const struct due *due)
{
    struct process *process = NULL;
    int error = process_open(follower->cache, due->pid, true, &process);
    bool is_ours = lifecycle_is_followed(follower->lifecycle, due->pid);

    if (error && is_ours && due->tries < MAX_TRIES && kill(due->pid, 0) == 0)
        return false;
    if (!error && is_ours && has_wanted_name(follower, process)) {
        struct target *target = add_target(follower, process);

        follower->has_changes = true;
        if (target) {
            watch_target(follower, target);
            target->changed_ns = due->since_ns;
            target->is_newcomer = true;
            return true;
        }
    } else {
        bool has_gone = !is_ours || has_vanished(due->pid, error);

        follower->gaps.short_lived += has_gone && due->is_newcomer;
        follower->gaps.refused += error && !has_gone;
        process_free(process);
    }
    if (follower->options.cgroup && is_ours && kill(due->pid, 0) == 0)
        vec_push(&follower->unreadable, due->pid);
    follower->has_strays |= kill(due->pid, 0) == 0;
    lifecycle_forget(follower->lifecycle, due->pid);
    return true;
}

static bool look_again(struct follower *follower, struct target *target, const struct due *due)
{
    struct process *process = target->process;
    bool had_generated_code = process->has_generated_code;
    bool had_seccomp = process->has_seccomp;
    bool had_name = has_wanted_name(follower, process);
    const struct module *executable = process->modules.items->module;
    pid_t anchor = process_live_thread(process);

    collector_catch_up(follower->collector);

    int changed = process_refresh(follower->cache, process);

    if (changed < 0)
        return due->tries >= MAX_TRIES;
    if (had_name && !has_wanted_name(follower, process) &&
        executable != process->modules.items->module) {
        let_go(follower, target);
        return true;
    }
    if (changed) {
        expect_modules(follower, process);
        target->image = NULL;
        target->changed_ns = due->since_ns;
    }
    follower->has_changes |= changed || had_generated_code != process->has_generated_code ||
                             had_seccomp != process->has_seccomp;
    if (anchor != target->attachment.anchor || due->has_new_leader) {
        attachment_move(&target->attachment, anchor);
        target->needs_relink = true;
        follower->anchor_lost_ns = follower->anchor_lost_ns ?: due->since_ns;
        lifecycle_follow(follower->lifecycle, process->pid, anchor);
        follower->has_changes = true;
        return true;
    }
    return !due->lost_anchor || due->tries >= MAX_TRIES;
}

static void serve_due(struct follower *follower, bool is_retry)
{
    size_t kept = 0;

    vec_each (due, &follower->due) {
        struct target *target = find_target(follower, due->pid);

        if (target && !process_is_alive(target->process)) {
            drop_target(follower, target);
            target = NULL;
            if (kill(due->pid, 0) != 0 || due->lost_anchor) {
                lifecycle_forget(follower->lifecycle, due->pid);
                continue;
            }
        }
        due->tries += is_retry;
        if (!(target ? look_again(follower, target, due) : take_in(follower, due)))
            follower->due.items[kept++] = *due;
    }
    follower->due.count = kept;
}

/* A stream of notices must not keep putting it off. */
static void retry_soon(struct follower *follower)
{
    if (!evtimer_pending(follower->on_retry, NULL))
        set_timer(follower->on_retry, RETRY_NS);
}

static void drop_exited(struct follower *follower)
{
    for (size_t i = follower->prober->targets.count; i--;) {
        if (follower->prober->targets.items[i]->has_exited)
            let_go(follower, follower->prober->targets.items[i]);
    }
}

static void search_again(struct follower *follower, uint64_t since_ns)
{
    struct members members;
    bool is_whole = find_members(follower, &members) == 0;
    pid_list unreadable = {0};

    lifecycle_control(follower->lifecycle)->wanted_cgroup = members.cgroup_id;
    vec_each (pid, &members.pids) {
        if (pids_hold(&follower->unreadable, *pid))
            vec_push(&unreadable, *pid);
        else
            expect_newcomer(follower, *pid, since_ns);
    }
    for (size_t i = follower->options.cgroup && is_whole ? follower->prober->targets.count : 0;
         i--;) {
        struct target *target = follower->prober->targets.items[i];

        if (!pids_hold(&members.pids, target->process->pid))
            let_go(follower, target);
    }
    vec_free(&follower->unreadable);
    follower->unreadable = unreadable;
    vec_free(&members.pids);
}

/* Attaches, and then looks once more at each target that changed: it may have gone on loading. */
static void apply_changes(struct follower *follower)
{
    struct prober *prober = follower->prober;

    prober_sync(prober);
    follower->has_changes = false;
    if (follower->anchor_lost_ns)
        delays_add(&follower->gaps.relinks, follower->anchor_lost_ns);
    follower->anchor_lost_ns = 0;
    vec_each (item, &prober->targets) {
        struct target *target = *item;

        if (target->changed_ns && target->has_new_probes)
            delays_add(target->is_newcomer ? &follower->gaps.newcomers : &follower->gaps.new_code,
                       target->changed_ns);
        else if (target->is_newcomer && process_is_exiting(target->process))
            follower->gaps.short_lived++;
        if (target->changed_ns)
            make_due(follower, target->process->pid, target->changed_ns);
        target->changed_ns = 0;
        target->is_newcomer = false;
    }
}

static void catch_up(struct follower *follower, bool is_retry)
{
    struct control *control = lifecycle_control(follower->lifecycle);
    bool has_changed = false;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        uint64_t code_changes = __atomic_load_n(&control->code_changes, __ATOMIC_SEQ_CST);

        /* The count goes up before the notice is sent, and only a lone target has a veto. */
        if (code_changes != control->code_changes_checked && follower->prober->targets.count == 1)
            make_due(follower, follower->prober->targets.items[0]->process->pid, now_ns());
        if (!lifecycle_drain(follower->lifecycle, on_notice, follower)) {
            follower->gaps.notices_lost = follower->has_strays = true;
            follower->hooks.on_alarm(follower->hooks.context);
            search_again(follower, now_ns());
            vec_each (target, &follower->prober->targets)
                make_due(follower, (*target)->process->pid, now_ns());
        }
        serve_due(follower, is_retry && !round);
        drop_exited(follower);
        if (follower->has_changes) {
            apply_changes(follower);
            has_changed = true;
            continue;
        }
        if (!follower->due.count)
            control->code_changes_checked = code_changes;
        break;
    }
    follower->has_strays = follower->has_strays && !prober_clear_children(follower->prober);
    if (follower->due.count || follower->has_strays ||
        control->code_changes_checked != control->code_changes)
        retry_soon(follower);
    if (has_changed || !follower_has_targets(follower))
        follower->hooks.on_change(follower->hooks.context);
}

/* For a notice, a target's exit, or the time to try again. */
static void on_event(evutil_socket_t fd, short events, void *context)
{
    struct follower *follower = context;

    vec_each (target, &follower->prober->targets)
        (*target)->has_exited |= (*target)->process->pidfd == fd;
    catch_up(follower, events & EV_TIMEOUT);
}

/* Nothing gives notice of a process that is moved into a cgroup, or of one that is made anew. */
static void on_poll(evutil_socket_t fd, short events, void *context)
{
    struct follower *follower = context;

    (void)fd;
    (void)events;
    search_again(follower, follower->polled_ns);
    follower->polled_ns = now_ns();
    catch_up(follower, false);
}

static bool is_mapped(const struct module *module, void *context)
{
    const struct prober *prober = context;

    vec_each (target, &prober->targets) {
        if (process_find_module((*target)->process, module))
            return true;
    }
    return false;
}

/* Generated code, seccomp filters and code that is mapped by hand also come with no notice. */
static void on_tidy(evutil_socket_t fd, short events, void *context)
{
    struct follower *follower = context;
    const struct prober *prober = follower->prober;

    (void)fd;
    (void)events;
    if (prober->targets.count) {
        const struct target *target =
            prober->targets.items[follower->next_checked++ % prober->targets.count];

        if (target->image && target->image->needs_exits && !target->image->calm.upsets)
            make_due(follower, target->process->pid, now_ns() - TIDY_NS);
    }
    catch_up(follower, false);
    collector_tidy(follower->collector);
    if (!follower->has_changes)
        module_cache_prune(follower->cache, is_mapped, follower->prober);
}

static struct event *repeat(struct follower *follower, event_callback_fn callback, uint64_t ns)
{
    struct event *timer = event_new(follower->loop, -1, EV_PERSIST, callback, follower);

    set_timer(timer, ns);
    return timer;
}

int follower_start(struct follower *follower, struct lifecycle *lifecycle,
                   struct collector *collector, const struct follower_hooks *hooks)
{
    follower->lifecycle = lifecycle;
    follower->collector = collector;
    follower->hooks = *hooks;
    follower->on_retry = evtimer_new(follower->loop, on_event, follower);
    follower->on_notice = event_new(follower->loop, lifecycle_notices_fd(lifecycle),
                                    EV_READ | EV_PERSIST, on_event, follower);
    event_add(follower->on_notice, NULL);
    follower->on_tidy = repeat(follower, on_tidy, TIDY_NS);
    if (follower->options.cgroup)
        follower->on_poll = repeat(follower, on_poll, CGROUP_POLL_NS);
    follower->polled_ns = now_ns();
    vec_each (target, &follower->prober->targets) {
        watch_target(follower, *target);
        make_due(follower, (*target)->process->pid, 0);
    }
    /* Processes and libraries may have come since the targets were found. */
    search_again(follower, 0);

    int error = prober_sync(follower->prober);

    if (!error)
        catch_up(follower, false);
    return error;
}

int follower_update(struct follower *follower)
{
    vec_each (target, &follower->prober->targets)
        expect_modules(follower, (*target)->process);
    prober_outdate(follower->prober);
    return prober_sync(follower->prober);
}

bool follower_has_targets(const struct follower *follower)
{
    return follower->prober->targets.count || follower->due.count;
}

void follower_add_notes(const struct follower *follower, struct arena *arena, note_list *notes)
{
    gaps_add_notes(&follower->gaps, arena, notes);
}
