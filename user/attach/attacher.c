#include "attach/attacher.h"

#include "attach/cpu_meter.h"
#include "attach/reconciler.h"
#include "attach/switches.h"
#include "attach/watchdog.h"
#include "kernel/figures.h"
#include "kernel/hits.h"
#include "util/log.h"
#include "util/thread.h"
#include "util/timer.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define TICK_NS (100 * NS_PER_MS)
#define CLOSING_POLL_NS (5 * NS_PER_MS)
#define PACED_AFTER_NS (250 * NS_PER_MS)
#define EXIT_PATIENCE_MS 500
#define FEW_SITES 8            /* the kernel closes their links soon enough by itself */
#define SITES_PER_LINK 16      /* at least, unless they are perf events */
#define CPU_READING_SPACING 50 /* times what a reading takes */
#define QUIET_READING_SPACING 1000
#define QUIET_ONE_IN 200 /* hits that take less of a CPU are far from any budget */

struct attacher {
    struct kernel *kernel;
    double budget;
    struct detacher *detacher;
    pthread_t thread;
    int wake; /* two eventfds: for the thread, and from it */
    int news;

    /* The thread's own. */
    struct sites *sites;
    struct reconciler *reconciler;
    struct switches *switches;
    struct watchdog watchdog;
    failure_list new_failures;
    bool is_hasty;
    bool wants_none;
    uint64_t version;
    uint64_t rested_ns; /* since that version came */

    pthread_mutex_t lock; /* for the rest */
    struct budgets *budgets;
    struct cpu_meter cpu;
    struct reading cpu_reading; /* the last, and what it took */
    uint64_t cpu_reading_ns;
    struct wanted *wanted; /* NULL once the thread has it */
    uint64_t wanted_version;
    struct attach_status status;
    failure_list failures;
    bool stops;
};

/* With thousands of targets, reading their clocks at every step would cost more than the steps. */
static void advance(struct attacher *attacher, bool needs_cpu)
{
    struct reading reading = {now_ns(), CPU_NOT_READ, kernel_probe_ns(attacher->kernel)};
    const struct reading *last = &attacher->cpu_reading;
    bool is_quiet =
        (reading.probe_ns - last->probe_ns) * QUIET_ONE_IN < reading.now_ns - last->now_ns;

    if (needs_cpu ||
        reading.now_ns - last->now_ns >=
            attacher->cpu_reading_ns * (is_quiet ? QUIET_READING_SPACING : CPU_READING_SPACING)) {
        uint64_t before = thread_cpu_ns(pthread_self());

        reading.cpu_ns = cpu_meter_read(&attacher->cpu);
        attacher->cpu_reading = reading;
        attacher->cpu_reading_ns = thread_cpu_ns(pthread_self()) - before;
    }
    budgets_advance(attacher->budgets, &reading, &attacher->cpu.by_budget);
}

static void on_hits(void *context, uint32_t id, unsigned cpu, uint64_t cost_ns)
{
    struct attacher *attacher = context;
    const struct live_site *live = sites_find(attacher->sites, id);

    if (live && live->site->tally_count)
        budgets_blame(attacher->budgets, live->site->tallies[0]->id, (double)cost_ns);
    for (size_t i = 0; live && i < live->site->tally_count; i++) {
        uint32_t tally = live->site->tallies[i]->id;
        bool pays = live->users && budgets_is_admitted(attacher->budgets, tally);
        size_t shares = pays ? live->users : live->site->tally_count;

        budgets_add_hits(attacher->budgets, tally, cpu, (double)cost_ns / (double)shares);
    }
}

static void take_wanted(struct attacher *attacher)
{
    struct wanted *wanted = attacher->wanted;

    attacher->wanted = NULL;
    attacher->version = attacher->wanted_version;
    attacher->rested_ns = 0;
    attacher->wants_none = !wanted->probes.count;
    budgets_set_planned(attacher->budgets, wanted->planned_count);
    switches_want(attacher->switches, wanted);
    reconciler_want(attacher->reconciler, wanted);
    wanted_free(wanted);
}

static bool has_fired(void *kernel, uint32_t tally)
{
    return kernel_tally_status(kernel, tally).has_fired;
}

static void decide(struct attacher *attacher)
{
    probe_list probes = {0};

    kernel_take_hits(attacher->kernel, on_hits, attacher);
    advance(attacher, false);
    if (attacher->wanted)
        take_wanted(attacher);
    budgets_park(attacher->budgets, has_fired, attacher->kernel, &probes);
    switches_park(attacher->switches, &probes);
    reconciler_park(attacher->reconciler, &probes);

    struct link_progress progress = reconciler_progress(attacher->reconciler);

    if (!progress.new_links)
        switches_start(attacher->switches, !progress.is_changing);
    probes.count = 0;
    if (reconciler_next(attacher->reconciler) == STEP_NONE && progress.can_add)
        budgets_admit(attacher->budgets, reconciler_size_of, attacher->reconciler, &probes);
    switches_admit(attacher->switches, &probes);
    reconciler_admit(attacher->reconciler, &probes);
    vec_free(&probes);
}

static void tell_status(struct attacher *attacher, const struct link_progress *progress)
{
    const struct attach_status old = attacher->status;
    struct attach_status *status = &attacher->status;

    if (!progress->missing && !switches_is_starting(attacher->switches))
        status->linked_version = attacher->version;
    if (!progress->missing && !progress->is_changing)
        status->settled_version = attacher->version;
    status->is_paced = attacher->rested_ns > PACED_AFTER_NS && !attacher->wanted;
    if (!switches_is_starting(attacher->switches)) {
        status->recording_version = attacher->version;
        status->untried = budgets_count_untried(attacher->budgets);
        status->ready = budgets_count_ready(attacher->budgets);
    }
    status->awaits_work = budgets_await_work(attacher->budgets);
    status->links = progress->links;
    status->early_closes = progress->early_closes;
    vec_each (failure, &attacher->new_failures)
        vec_push(&attacher->failures, *failure);
    if (attacher->new_failures.count || status->recording_version != old.recording_version ||
        status->linked_version != old.linked_version ||
        status->settled_version != old.settled_version || status->is_paced != old.is_paced ||
        !status->ready != !old.ready)
        eventfd_write(attacher->news, 1);
    attacher->new_failures.count = 0;
}

/*
 * Among many busy targets an ordinary thread gets a small share of a CPU, and is preempted with
 * their locks held. Only a long run of links for idle targets is no cause to go first.
 */
static void hasten(struct attacher *attacher, bool is_hasty)
{
    if (attacher->budget > 0 && is_hasty != attacher->is_hasty)
        thread_hasten(is_hasty);
    attacher->is_hasty = is_hasty;
}

/* Returns how long to sleep before the next turn. Unlocks while it waits for the kernel. */
static struct policy_wait take_turn(struct attacher *attacher)
{
    decide(attacher);

    enum next_step next = reconciler_next(attacher->reconciler);
    struct link_progress progress = reconciler_progress(attacher->reconciler);
    struct policy_wait wait = budgets_wait(attacher->budgets, next != STEP_NONE);
    bool is_nearly_done = attacher->wants_none && progress.links <= FEW_SITES;

    watchdog_set(&attacher->watchdog,
                 attacher->budget > 0 && (progress.links || progress.missing) ? 2 * TICK_NS : 0);
    detacher_set_pace(attacher->detacher, policy_link_share(budgets_whole(attacher->budgets)));
    tell_status(attacher, &progress);
    if (next == STEP_URGENT ||
        (next == STEP_PACED &&
         (is_nearly_done || policy_may_link(budgets_whole(attacher->budgets))))) {
        hasten(attacher,
               next == STEP_URGENT || policy_link_share(budgets_whole(attacher->budgets)) < 1);
        pthread_mutex_unlock(&attacher->lock);

        uint64_t taken = reconciler_step(attacher->reconciler);

        pthread_mutex_lock(&attacher->lock);
        budgets_charge_link(attacher->budgets, taken);
        wait.time_ns = 0;
    } else if (!progress.new_links &&
               (switches_is_starting(attacher->switches) ||
                (next == STEP_NONE && progress.can_add && budgets_may_admit(attacher->budgets)))) {
        wait.time_ns = 0;
    } else if (progress.is_changing) {
        wait.time_ns = MIN(wait.time_ns, next == STEP_PACED ? TICK_NS : CLOSING_POLL_NS);
    }
    return wait;
}

static void sleep_for(struct attacher *attacher, const struct policy_wait *wait)
{
    uint64_t time_ns = attacher->budget > 0 ? MIN(wait->time_ns, TICK_NS) : wait->time_ns;
    const struct timespec timeout = timespec_of(time_ns);
    struct pollfd fds[] = {{.fd = attacher->wake, .events = POLLIN},
                           {.fd = kernel_alarm_fd(attacher->kernel), .events = POLLIN}};
    uint64_t start = now_ns();
    eventfd_t unused;

    kernel_set_alarm(attacher->kernel, attacher->budget > 0
                                           ? kernel_probe_ns(attacher->kernel) + wait->probe_ns
                                           : UINT64_MAX);
    ppoll(fds, ARRAY_SIZE(fds), time_ns == UINT64_MAX ? NULL : &timeout, NULL);
    if (fds[0].revents)
        eventfd_read(attacher->wake, &unused);
    if (wait->is_for_budget)
        attacher->rested_ns += now_ns() - start;
}

static void *run(void *context)
{
    struct attacher *attacher = context;

    pthread_mutex_lock(&attacher->lock);
    while (!attacher->stops) {
        struct policy_wait wait = take_turn(attacher);

        if (!wait.time_ns || attacher->wanted)
            continue;
        pthread_mutex_unlock(&attacher->lock);
        hasten(attacher, true);
        sleep_for(attacher, &wait);
        pthread_mutex_lock(&attacher->lock);
    }
    pthread_mutex_unlock(&attacher->lock);
    return NULL;
}

int attacher_new(struct kernel *kernel, struct closer *closer, double budget,
                 const pid_list *targets, double busy, struct attacher **result)
{
    struct attacher *attacher = xmalloc(sizeof(*attacher));

    *attacher = (struct attacher){
        .kernel = kernel,
        .budget = budget,
        .detacher = detacher_new(kernel, budget),
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .sites = sites_new(kernel, closer, &attacher->new_failures),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .budgets =
            budgets_new(budget, &(struct reading){now_ns(), 0, kernel_probe_ns(kernel)}, busy),
    };
    cpu_meter_follow(&attacher->cpu, targets);
    attacher->switches = switches_new(kernel, attacher->budgets);
    attacher->reconciler = reconciler_new(kernel, attacher->sites, closer, attacher->detacher,
                                          &attacher->new_failures, budget > 0);

    int error = attacher->wake < 0 || attacher->news < 0
                    ? -EMFILE
                    : thread_start(&attacher->thread, 0, run, attacher);

    if (error) {
        attacher->stops = true;
        attacher_free(attacher);
        return fail(error, "cannot start a thread: %s", strerror(-error));
    }
    *result = attacher;
    return 0;
}

/* With no budget to keep, or few links, it waits for them all. */
static void detach(struct attacher *attacher)
{
    uint64_t version = attacher_want(attacher, xcalloc(1, sizeof(struct wanted)));
    uint64_t deadline = now_ns() + EXIT_PATIENCE_MS * NS_PER_MS;
    bool may_leave = attacher->budget > 0 && detacher_is_running(attacher->detacher);
    struct pollfd news = {.fd = attacher->news, .events = POLLIN};

    for (;;) {
        struct attach_status status = attacher_status(attacher, NULL);

        if (status.settled_version == version ||
            (may_leave && status.links > FEW_SITES && now_ns() > deadline))
            break;
        poll(&news, 1, EXIT_PATIENCE_MS / 20);
    }
    pthread_mutex_lock(&attacher->lock);
    attacher->stops = true;
    pthread_mutex_unlock(&attacher->lock);
    eventfd_write(attacher->wake, 1);
    pthread_join(attacher->thread, NULL);
}

size_t attacher_free(struct attacher *attacher)
{
    if (!attacher)
        return 0;
    if (!attacher->stops)
        detach(attacher);

    size_t left = reconciler_progress(attacher->reconciler).links;

    watchdog_free(&attacher->watchdog);
    reconciler_free(attacher->reconciler);
    switches_free(attacher->switches);
    sites_free(attacher->sites);
    detacher_free(attacher->detacher);
    budgets_free(attacher->budgets);
    cpu_meter_free(&attacher->cpu);
    wanted_free(attacher->wanted);
    failures_free(&attacher->new_failures);
    failures_free(&attacher->failures);
    cleanup_close(&attacher->wake);
    cleanup_close(&attacher->news);
    free(attacher);
    return left;
}

static bool has_many_links(const struct attacher *attacher, const struct wanted *wanted)
{
    size_t per_link = kernel_has_only_perf_links(attacher->kernel) ? 1 : SITES_PER_LINK;
    size_t links = 0;

    vec_each (probes, &wanted->probes)
        links += howmany(probes->set->sites.count, per_link);
    return links > FEW_SITES;
}

uint64_t attacher_want(struct attacher *attacher, struct wanted *wanted)
{
    if (has_many_links(attacher, wanted))
        detacher_start(attacher->detacher, wanted->lifeline);
    pthread_mutex_lock(&attacher->lock);
    if (attacher->wanted) {
        vec_each (tally, &attacher->wanted->moved)
            vec_push(&wanted->moved, *tally);
        wanted->has_strays |= attacher->wanted->has_strays;
        wanted_free(attacher->wanted);
    }
    attacher->wanted = wanted;
    attacher->status.is_paced = false;
    if (wanted->targets.count) /* the last ones set the pace of detaching */
        cpu_meter_follow(&attacher->cpu, &wanted->targets);
    cpu_meter_split(&attacher->cpu, &wanted->targets, &wanted->target_budgets);
    cpu_meter_tell_limits(&attacher->cpu, attacher->budgets);
    budgets_add_probes(attacher->budgets, wanted->tally_count, &wanted->tally_budgets);

    uint64_t version = ++attacher->wanted_version;

    pthread_mutex_unlock(&attacher->lock);
    eventfd_write(attacher->wake, 1);
    return version;
}

int attacher_fd(const struct attacher *attacher)
{
    return attacher->news;
}

struct attach_status attacher_status(struct attacher *attacher, failure_list *failures)
{
    eventfd_t unused;

    eventfd_read(attacher->news, &unused);
    pthread_mutex_lock(&attacher->lock);

    struct attach_status status = attacher->status;

    while (failures && attacher->failures.count)
        vec_push(failures, attacher->failures.items[--attacher->failures.count]);
    pthread_mutex_unlock(&attacher->lock);
    return status;
}

uint64_t attacher_observe(struct attacher *attacher, struct tallies *tallies)
{
    pthread_mutex_lock(&attacher->lock);
    advance(attacher, true);
    for (size_t id = 1; id < tallies->published; id++) {
        struct tally *tally = tallies->all.items[id];

        /* One that was refused in a later stage has a row already, which must not look exact. */
        if (tally->site_count || !tally->observation.is_untried)
            tally->observation = budgets_observation(attacher->budgets, (uint32_t)id);
    }

    uint64_t cpu_ns = attacher->cpu.total_ns;

    pthread_mutex_unlock(&attacher->lock);
    return cpu_ns;
}

void attacher_reset(struct attacher *attacher, const struct tallies *tallies, const char *group)
{
    pthread_mutex_lock(&attacher->lock);
    advance(attacher, true);
    for (size_t id = 1; id < tallies->published; id++) {
        if (!group || strcmp(tallies->all.items[id]->group->name, group) == 0)
            budgets_reset(attacher->budgets, (uint32_t)id);
    }
    pthread_mutex_unlock(&attacher->lock);
}

void attacher_reset_workload(struct attacher *attacher, const struct tallies *tallies,
                             const struct workload *workload)
{
    pthread_mutex_lock(&attacher->lock);
    advance(attacher, false);
    for (size_t id = 1; id < tallies->published; id++) {
        if (tallies->all.items[id]->workload == workload)
            budgets_reset(attacher->budgets, (uint32_t)id);
    }
    pthread_mutex_unlock(&attacher->lock);
}
