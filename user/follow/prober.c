#include "follow/prober_private.h"

#include "attach/calibrate.h"
#include "attach/publish.h"
#include "compile/sizes.h"
#include "follow/failures.h"
#include "follow/learner.h"
#include "follow/progress.h"
#include "follow/sharing.h"
#include "kernel/features.h"
#include "kernel/figures.h"
#include "util/log.h"
#include "util/thread.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>

#define AWAIT_POLL_MS 50
#define LEARNING_US 50000
#define LONG_LATE_NS NS_PER_S /* a report does not wait longer to say so */

struct prober *prober_new(struct event_base *loop, const struct spec *spec,
                          const struct probing_options *options)
{
    struct prober *prober = xmalloc(sizeof(*prober));

    if (options->emulates && !features_can_write_registers())
        log_note("--emulate has no effect: this kernel lets no probe write registers, as most do "
                 "from Linux 6.18");
    *prober = (struct prober){
        .loop = loop,
        .options = *options,
        .compiler = compiler_new(spec, options),
        .layouts = layouts_new(),
        .workloads = workloads_new(options->split, options->linger_ns),
    };
    return prober;
}

bool prober_free(struct prober *prober)
{
    if (prober->on_news)
        event_free(prober->on_news);
    if (prober->on_learning)
        event_free(prober->on_learning);
    if (prober->on_planning)
        event_free(prober->on_planning);
    progress_free(prober->progress);

    bool has_probes = attacher_free(prober->attacher);

    if (has_probes)
        log_note("the last probes are being taken out in the background, at the budget's pace");
    while (prober->targets.count)
        prober_remove(prober, prober->targets.items[prober->targets.count - 1]);
    sharing_free(prober->sharing);
    calibration_free(prober->calibration);
    kernel_free(prober->kernel);
    compiler_free(prober->compiler);
    closer_free(prober->closer);
    workloads_free(prober->workloads);
    layouts_free(prober->layouts);
    courtesy_free(&prober->courtesy);
    gaps_clear(&prober->gaps);
    vec_free(&prober->moved);
    vec_free(&prober->targets);
    free(prober);
    return has_probes;
}

const target_list *prober_targets(const struct prober *prober)
{
    return &prober->targets;
}

struct target *prober_find(const struct prober *prober, pid_t pid)
{
    vec_each (target, &prober->targets) {
        if ((*target)->scope.pid == pid)
            return *target;
    }
    return NULL;
}

struct compiler *prober_compiler(const struct prober *prober)
{
    return prober->compiler;
}

struct workloads *prober_workloads(const struct prober *prober)
{
    return prober->workloads;
}

struct gaps *prober_gaps(struct prober *prober)
{
    return &prober->gaps;
}

double prober_budget(const struct prober *prober)
{
    return prober->options.budget_percent / 100;
}

bool prober_uses_perf_links(const struct prober *prober)
{
    return prober->options.perf_links || !features_get()->multi_links;
}

void prober_take_news(struct prober *prober)
{
    uint64_t early_closes = prober->status.early_closes;
    failure_list failures = {0};

    prober->status = attacher_status(prober->attacher, &failures);

    int error = failures_explain(&failures, prober->compiler);

    prober->error = prober->error ?: error;
    failures_free(&failures);
    sharing_on_linked(prober->sharing, prober->status.linked_version);
    if (prober->status.early_closes != early_closes)
        gaps_add(&prober->gaps, GAP_HANDOVER, 0);
    vec_each (target, &prober->targets) {
        if ((*target)->late.version <= prober->status.linked_version)
            prober_end_lateness(prober, *target);
    }
}

static void on_news(evutil_socket_t fd, short events, void *context)
{
    struct prober *prober = context;

    (void)fd;
    (void)events;
    prober_take_news(prober);
    progress_update(prober->progress, prober->status.untried,
                    compiler_tallies(prober->compiler)->published - 1, prober->status.awaits_work);
}

static void on_learning(evutil_socket_t fd, short events, void *context)
{
    struct prober *prober = context;
    size_t moved = prober->moved.count;

    (void)fd;
    (void)events;
    prober_take_news(prober);
    if (prober->suspended_ns ||
        !learner_step(prober->kernel, prober->compiler, &prober->targets,
                      calibration_costs(prober->calibration),
                      prober->status.settled_version >= prober->learnt_version))
        return;
    prober_replan_all(prober);
    prober->moved.count = moved; /* entries stay, and a call may pass two ends unharmed */
    prober_apply(prober);
    prober->learnt_version = prober->version;
}

static void schedule_learning(struct prober *prober)
{
    learner_mark_tallies(prober->kernel, prober->compiler);
    if (prober->suspended_ns || !learner_is_needed(prober->compiler))
        event_del(prober->on_learning);
    else if (!evtimer_pending(prober->on_learning, NULL))
        evtimer_add(prober->on_learning, &(struct timeval){.tv_usec = LEARNING_US});
}

static int start_attacher(struct prober *prober)
{
    pid_list pids = prober_target_pids(prober);
    int error = attacher_new(prober->kernel, prober->closer, prober_budget(prober), &pids,
                             courtesy_busy(&prober->courtesy), &prober->attacher);

    vec_free(&pids);
    if (error)
        return error;
    prober->sharing = sharing_new(prober->kernel, prober->code_watch);
    prober->on_news = event_new(prober->loop, attacher_fd(prober->attacher), EV_READ | EV_PERSIST,
                                on_news, prober);
    prober->on_learning = event_new(prober->loop, -1, EV_PERSIST, on_learning, prober);
    prober->progress = progress_new(prober->loop, on_news, prober);
    event_add(prober->on_news, NULL);
    vec_each (target, &prober->targets)
        prober_claim_slot(prober, *target);
    prober->has_changes = true;
    return 0;
}

static int load(void *context)
{
    struct prober *prober = context;
    struct kernel_sizes sizes;

    return sizes_for(prober->compiler, &prober->options, &sizes)
               ?: kernel_new(prober->lifecycle, &sizes,
                             prober_uses_perf_links(prober) ? PROGRAM_PERF : PROGRAM_MULTI,
                             &prober->kernel);
}

int prober_start(struct prober *prober, struct lifecycle *lifecycle, struct code_watch *code_watch)
{
    prober->lifecycle = lifecycle;
    prober->code_watch = code_watch;
    prober->closer = closer_new();
    return courtesy_run(&prober->courtesy, load, prober) ?: calibration_run(prober->kernel, prober->closer,
                                  compiler_program(prober->compiler), &prober->calibration)
               ?: start_attacher(prober);
}

uint64_t prober_yielded_ns(const struct prober *prober)
{
    return prober->courtesy.yielded_ns;
}

struct collector_sources prober_sources(struct prober *prober)
{
    return (struct collector_sources){.kernel = prober->kernel,
                                      .tallies = compiler_tallies(prober->compiler),
                                      .spec = compiler_resolver(prober->compiler)->spec,
                                      .program = compiler_program(prober->compiler),
                                      .layouts = prober->layouts,
                                      .workloads = prober->workloads,
                                      .missed = &prober->gaps.missed};
}

/* What does not fit comes back from the attacher as failures of its sites. */
static void publish(struct prober *prober, struct wanted *wanted)
{
    struct tallies *tallies = compiler_tallies(prober->compiler);
    const struct program *program = compiler_program(prober->compiler);
    int error = publish_tallies(prober->kernel, tallies);

    if (error != -ENOSPC && !publish_program(prober->kernel, program))
        prober->published_actions = program->actions.count;
    if (error != -ENOSPC)
        prober->error = prober->error ?: error;
    wanted->tally_count = tallies->published;
    wanted->planned_count = MIN(tallies->deferred_from ?: SIZE_MAX, tallies->published);
    wanted->action_count = prober->published_actions;
    for (uint32_t id = 1; id < tallies->published; id++) {
        if (!prober->has_begun || prober->suspended_ns || !tallies->all.items[id]->group->enabled)
            vec_push(&wanted->paused, id);
    }
    vec_each (id, &prober->moved) {
        if (*id < tallies->published)
            vec_push(&wanted->moved, *id);
    }
    prober->moved.count = 0;
}

static void assign_budgets(const struct prober *prober, struct wanted *wanted)
{
    if (!prober->workloads)
        return;
    vec_each (target, &prober->targets)
        vec_push(&wanted->target_budgets, (*target)->process->workload->number);
    vec_each (tally, &compiler_tallies(prober->compiler)->all)
        vec_push(&wanted->tally_budgets,
                 *tally && (*tally)->workload ? (*tally)->workload->number : 0);
}

static void want_set(struct prober *prober, struct wanted *wanted, struct probe_set *set)
{
    size_t first = wanted->probes.count;

    if (set->needs_fault_times && kernel_watch_faults(prober->kernel))
        prober->error = prober->error ?: -EIO;
    if (sharing_is_on(prober->sharing, set)) {
        vec_push(&wanted->probes, (struct wanted_probes){.set = probe_set_ref(set)});
        return;
    }
    vec_each (target, &prober->targets) {
        const struct link_scope *scope = &(*target)->scope;

        if (probe_sets_find(&(*target)->plan->sets, set->module) != set || !scope->slot)
            continue;

        int error = kernel_prepare_links(prober->kernel, scope);

        prober->error = prober->error ?: error;
        if (!error)
            vec_push(&wanted->probes, (struct wanted_probes){probe_set_ref(set), *scope});
        if (wanted->probes.count > first + 1 && scope->anchor == scope->pid)
            calibration_run_other_links(prober->calibration, scope->pid);
    }
}

void prober_apply(struct prober *prober)
{
    /* Sharing counts from when its links are in place, which a suspension undoes. */
    if (prober->suspended_ns)
        sharing_give_way(prober->sharing);
    /* A shared link would count a newcomer's first calls to the workload that had the file. */
    if ((prober->suspended_ns || prober->workloads ||
         !sharing_update(prober->sharing, &prober->targets, prober->version + 1)) &&
        !prober->has_changes)
        return;

    struct wanted *wanted = xmalloc(sizeof(*wanted));

    *wanted = (struct wanted){.targets = prober_target_pids(prober),
                              .lifeline = code_watch_lifeline(prober->code_watch),
                              .has_strays = prober->has_strays};
    vec_each (set, compiler_sets(prober->compiler)) {
        if (!prober->suspended_ns)
            want_set(prober, wanted, *set);
    }
    publish(prober, wanted);
    assign_budgets(prober, wanted);
    schedule_learning(prober);
    prober_schedule_stages(prober);
    wanted->costs = *calibration_costs(prober->calibration);
    prober->version = attacher_want(prober->attacher, wanted);
    prober->has_changes = prober->has_strays = false;
    vec_each (target, &prober->targets)
        (*target)->late.version = MIN((*target)->late.version, prober->version);
}

static void await_news(struct prober *prober)
{
    struct pollfd news = {.fd = attacher_fd(prober->attacher), .events = POLLIN};

    poll(&news, 1, AWAIT_POLL_MS);
    on_news(news.fd, EV_READ, prober);
}

int prober_await(struct prober *prober)
{
    const struct attach_status *status = &prober->status;
    bool is_live;

    do {
        await_news(prober);
        is_live = status->linked_version == prober->version && !status->ready;
    } while (!is_live && !status->is_paced && !thread_is_interrupted());

    int error = prober->error;

    prober->error = 0;
    return error;
}

void prober_begin(struct prober *prober)
{
    prober->has_begun = prober->has_changes = true;
    prober_apply(prober);
    while (prober->status.recording_version != prober->version && !thread_is_interrupted())
        await_news(prober);
    prober_reset(prober, NULL);
}

void prober_suspend(struct prober *prober, bool waits)
{
    prober->suspended_ns = now_ns();
    prober->has_changes = true;
    prober_apply(prober);
    while (waits && prober->status.settled_version != prober->version)
        await_news(prober);
}

void prober_resume(struct prober *prober)
{
    gaps_add(&prober->gaps, GAP_SUSPENDED, prober->suspended_ns);
    prober->suspended_ns = 0;
    prober->has_changes = true;
    prober_apply(prober);
    prober_await(prober);
}

uint64_t prober_observe(struct prober *prober, bool is_final)
{
    log_debug("hits that were single-stepped: %llu", kernel_read_counters(prober->kernel).steps);
    prober_take_news(prober);
    vec_each (target, &prober->targets) {
        if (is_final || now_ns() - (*target)->late.since_ns > LONG_LATE_NS)
            prober_end_lateness(prober, *target);
    }
    return attacher_observe(prober->attacher, compiler_tallies(prober->compiler));
}

void prober_reset(struct prober *prober, const char *group)
{
    attacher_reset(prober->attacher, compiler_tallies(prober->compiler), group);
}
