/*
 * Exact probes draw on a bucket that refills at a share of the budget, so a short burst stays
 * exact. The kernel raises an alarm each time that a quarter of the bucket is spent; nothing polls.
 * When the bucket is empty the hottest sites are parked: detached, but for short windows that are
 * spaced by what they are measured to cost. A tally that windows keep finding cool is unparked.
 */
#include "probe/budget.h"

#include "util/log.h"
#include "util/timer.h"

#include <math.h>
#include <time.h>

/* The bucket holds this many seconds' worth of the budget. */
#define BUCKET_S 0.6
#define ALARMS_PER_BUCKET 4
#define CROWD_SITES 64
#define CROWD_OVERRUN 3    /* times the budget */
#define SPARED_SHARE 0.125 /* of the bucket */
#define LONGEST_BURST_NS (4.0 * NS_PER_S)

/* Shares of the budget. */
#define EXACT_SHARE 0.85
#define WINDOW_SHARE 0.35
#define PARK_DOWN_TO 0.35
#define COOL_SHARE 0.2

/* Of one CPU, for utally to make and close windows' links. That grows steeply with the processes.
 */
#define OWN_CPU_SHARE 0.15

#define WINDOW_NS (4 * NS_PER_MS)
#define SHORTEST_PERIOD_NS (100.0 * NS_PER_MS)
#define CLOSE_POLL_NS (10 * NS_PER_MS)
#define SITE_CHANGE_NS 15000.0 /* what writing and removing a breakpoint costs a target */
#define CPU_SAMPLE_NS (50 * NS_PER_MS)

/* Less heat than this may be chance, since it is charged in lumps. */
#define SURE_HEAT_NS (8.0 * HEAT_QUANTUM_NS)
#define LEAST_FREE_SHARE 0.02
#define COOL_NS (1.5 * WINDOW_NS)
#define MAX_PATIENCE 64
#define FORGIVE_NS (60 * NS_PER_S)

enum phase {
    PHASE_IDLE,
    PHASE_WAITING,
    PHASE_CLEARING, /* a window's links must not have to queue behind others to be closed */
    PHASE_WINDOW,
    PHASE_CLOSING,
};

struct budget {
    struct prober *prober;
    struct tallies *tallies;
    double share;

    double cpus; /* that the targets keep busy, and at least 1 */
    uint64_t cpu_ns;
    uint64_t cpu_read_ns;

    double tokens_ns;
    uint64_t counted_ns;
    double burst_ns; /* the time that the heat of exact sites was gathered in */
    double alarms;   /* in that time */

    enum phase phase;
    struct event *on_phase;
    clock_t own_cpu; /* when the window was about to open */
    uint64_t opened_ns;
    uint64_t closed_ns;
    uint64_t ticket;
    size_t last_chosen;
};

static double bucket_size(const struct budget *budget)
{
    return BUCKET_S * NS_PER_S * budget->share * budget->cpus;
}

static void read_cpus(struct budget *budget, uint64_t now)
{
    if (now - budget->cpu_read_ns < CPU_SAMPLE_NS)
        return;

    uint64_t cpu_ns = prober_cpu_ns(budget->prober);

    budget->cpus = fmax(1, (double)(cpu_ns - budget->cpu_ns) / (double)(now - budget->cpu_read_ns));
    budget->cpu_ns = cpu_ns;
    budget->cpu_read_ns = now;
}

/* Lists the parked sites, or the others, with their heat up to date. Returns what they gained. */
static double gather(const struct budget *budget, bool parked, site_list *sites)
{
    double gained = 0;

    vec_each (set, &budget->prober->catalog.sets) {
        vec_each (site, &(*set)->wiring->sites) {
            if (!site->id || !site->tally_count || site_is_parked(site) != parked)
                continue;

            uint64_t heat = budget->prober->kernel->sites[site->id].heat_ns;

            gained += (double)(heat - site->heat_seen);
            site->heat_ns += (double)(heat - site->heat_seen);
            site->warm_alarms += heat != site->heat_seen;
            site->heat_seen = heat;
            vec_push(sites, site);
        }
    }
    return gained;
}

static void scale_heat(const site_list *sites, double factor)
{
    vec_each (site, sites) {
        (*site)->heat_ns *= factor;
        (*site)->warm_alarms *= factor;
    }
}

static void arm(const struct budget *budget)
{
    struct control *control = budget->prober->kernel->control;
    double step = fmin(budget->tokens_ns, bucket_size(budget) / ALARMS_PER_BUCKET);

    control->alarm_at_ns = control->heat_ns + (uint64_t)fmax(step, SURE_HEAT_NS);
}

static int compare_heat(const void *left, const void *right)
{
    const struct wired_site *const *a = left;
    const struct wired_site *const *b = right;

    return ((*a)->heat_ns < (*b)->heat_ns) - ((*a)->heat_ns > (*b)->heat_ns);
}

static void park(const struct budget *budget, struct tally *tally, uint64_t now)
{
    if (tally->parked)
        return;

    bool relapsed = tally->unparked_ns && now - tally->unparked_ns < FORGIVE_NS;

    tally->parked = true;
    tally->patience = relapsed ? MIN(2 * tally->patience, MAX_PATIENCE) : 1;
    tally->cool_ns = tally->heat_ns = 0;
    tally_hold(budget->tallies, tally, HOLD_BUDGET, true);
}

/*
 * With hundreds of functions hot together, the target gets so little done in a burst that most are
 * hit once or twice, and show no heat. To find them round by round would stall it for seconds.
 */
static void park_crowd(const struct budget *budget, const site_list *sites, uint64_t now)
{
    const struct kernel *kernel = budget->prober->kernel;
    double heat = 0;

    vec_each (site, sites)
        heat += (*site)->heat_ns;
    if (sites->count <= CROWD_SITES || sites->items[CROWD_SITES]->heat_ns <= 0 ||
        heat < CROWD_OVERRUN * budget->share * budget->burst_ns * budget->cpus)
        return;
    for (size_t id = 1; id < budget->tallies->published; id++) {
        if (kernel->tallies[id].fired == kernel->control->burst)
            park(budget, budget->tallies->all.items[id], now);
    }
}

/*
 * Freed of the sites parked so far, the target will reach the others that much more often. One that
 * only happened to be called during the burst is left alone, unless there are many such.
 */
static bool park_hottest(const struct budget *budget, const site_list *sites, uint64_t now)
{
    double whole = budget->burst_ns * budget->cpus;
    double remaining = 0;
    double freed = 0;
    double spared = 0;

    if (sites->count)
        qsort(sites->items, sites->count, sizeof(struct wired_site *), compare_heat);
    vec_each (site, sites)
        remaining += (*site)->heat_ns;
    vec_each (item, sites) {
        const struct wired_site *site = *item;
        double time =
            site->heat_ns < SURE_HEAT_NS ? whole : fmax(whole - freed, whole * LEAST_FREE_SHARE);

        if (site->heat_ns <= 0 || remaining <= PARK_DOWN_TO * budget->share * time)
            break;
        remaining -= site->heat_ns;
        if (2 * site->warm_alarms <= budget->alarms &&
            spared + site->heat_ns < SPARED_SHARE * bucket_size(budget)) {
            spared += site->heat_ns;
            continue;
        }
        for (size_t i = 0; i < site->tally_count; i++)
            park(budget, site->tallies[i], now);
        freed += site->heat_ns;
    }
    return freed > 0;
}

static void wait_for_window(struct budget *budget, double period_ns)
{
    /* At an uneven pace, so as not to fall in step with the target. */
    double jitter = 0.75 + (double)(now_ns() % 1021) / 2042;

    budget->phase = PHASE_WAITING;
    set_timer(budget->on_phase, (uint64_t)(period_ns * jitter));
}

void budget_on_alarm(struct budget *budget)
{
    uint64_t now = now_ns();
    double elapsed = (double)(now - budget->counted_ns);
    double share = budget->phase == PHASE_IDLE ? EXACT_SHARE : EXACT_SHARE - WINDOW_SHARE;
    struct control *control = budget->prober->kernel->control;
    site_list sites = {0};
    double keep = 1;

    read_cpus(budget, now);
    budget->counted_ns = now;
    budget->burst_ns += elapsed;
    budget->alarms++;
    budget->tokens_ns +=
        elapsed * share * budget->share * budget->cpus - gather(budget, false, &sites);
    if (budget->tokens_ns >= bucket_size(budget)) {
        budget->tokens_ns = bucket_size(budget);
        keep = 0;
    } else if (budget->tokens_ns <= 0) {
        if (park_hottest(budget, &sites, now)) {
            park_crowd(budget, &sites, now);
            prober_relink(budget->prober);
            log_debug("over budget after %.1f ms; parking took %.1f ms",
                      budget->burst_ns / NS_PER_MS, (double)(now_ns() - now) / NS_PER_MS);
            if (budget->phase == PHASE_IDLE)
                wait_for_window(budget, 3 * SHORTEST_PERIOD_NS);
        }
        budget->tokens_ns = bucket_size(budget) / ALARMS_PER_BUCKET;
        keep = 0;
    } else if (budget->burst_ns > LONGEST_BURST_NS) {
        keep = 0.5;
    }
    if (keep == 0)
        control->burst = (uint8_t)(control->burst % UINT8_MAX + 1);
    budget->burst_ns *= keep;
    budget->alarms *= keep;
    scale_heat(&sites, keep);
    vec_free(&sites);
    arm(budget);
}

static void hold_window(const struct budget *budget, bool held)
{
    for (size_t id = 1; id < budget->tallies->published; id++) {
        if (budget->tallies->all.items[id]->in_window)
            tally_hold(budget->tallies, budget->tallies->all.items[id], HOLD_BUDGET, held);
    }
}

/* A window lasts until its last link is closed, so with perf-event links the tallies take turns. */
static void choose_for_window(struct budget *budget)
{
    size_t count = budget->tallies->published - 1;

    for (size_t turn = 0; turn < count; turn++) {
        struct tally *tally = budget->tallies->all.items[++budget->last_chosen % count + 1];

        tally->in_window = tally->parked;
        if (tally->in_window && budget->prober->attacher.perf_links)
            return;
    }
}

static void open_window(struct budget *budget)
{
    site_list sites = {0};

    gather(budget, true, &sites);
    scale_heat(&sites, 0);
    vec_free(&sites);
    choose_for_window(budget);
    budget->own_cpu = clock();
    budget->prober->attacher.window_open = true;
    prober_relink(budget->prober);
    hold_window(budget, false);
    budget->opened_ns = now_ns();
    budget->phase = PHASE_WINDOW;
    set_timer(budget->on_phase, WINDOW_NS);
}

static void close_window(struct budget *budget)
{
    hold_window(budget, true);
    budget->closed_ns = now_ns();
    budget->prober->attacher.window_open = false;
    prober_relink(budget->prober);
    budget->ticket = closer_ticket(budget->prober->attacher.closer);
    budget->phase = PHASE_CLOSING;
    set_timer(budget->on_phase, CLOSE_POLL_NS);
}

/*
 * `free_ns` is the time that the targets had for their own work. Hundreds of functions can be hot
 * together and each look cool, so after a hot window only a few are let go. Returns whether any is
 * left.
 */
static bool unpark_cool(const struct budget *budget, double heat, double free_ns, uint64_t now)
{
    double cool_rate = COOL_SHARE * budget->share * budget->cpus;
    double allowance = heat > cool_rate * free_ns + SURE_HEAT_NS ? cool_rate : INFINITY;
    VEC(struct tally *) cooled = {0};
    bool any_parked = false;

    for (size_t id = 1; id < budget->tallies->published; id++) {
        struct tally *tally = budget->tallies->all.items[id];

        if (!tally->parked)
            continue;
        tally->cool_ns += tally->in_window ? free_ns : 0;
        tally->in_window = false;
        if (tally->heat_ns > cool_rate * tally->cool_ns + HEAT_QUANTUM_NS)
            tally->cool_ns = tally->heat_ns = 0;
        tally->parked = tally->cool_ns < COOL_NS * tally->patience || allowance <= 0;
        any_parked |= tally->parked;
        if (tally->parked)
            continue;
        allowance -= (tally->heat_ns + HEAT_QUANTUM_NS) / tally->cool_ns;
        vec_push(&cooled, tally);
    }
    if (cooled.count)
        prober_relink(budget->prober);
    vec_each (tally, &cooled) {
        (*tally)->unparked_ns = now;
        tally_hold(budget->tallies, *tally, HOLD_BUDGET, false);
    }
    vec_free(&cooled);
    return any_parked;
}

static void review_window(struct budget *budget)
{
    uint64_t now = now_ns();
    double window = (double)(budget->closed_ns - budget->opened_ns);
    site_list sites = {0};
    double heat = gather(budget, true, &sites);
    double changes = (double)sites.count * (double)budget->prober->targets.count * SITE_CHANGE_NS;

    vec_each (site, &sites) {
        for (size_t i = 0; i < (*site)->tally_count; i++)
            (*site)->tallies[i]->heat_ns += (*site)->heat_ns;
    }
    scale_heat(&sites, 0);
    vec_free(&sites);
    read_cpus(budget, now);

    double own_ns = (double)(clock() - budget->own_cpu) * NS_PER_S / CLOCKS_PER_SEC;
    double period = fmax((heat + changes) / (WINDOW_SHARE * budget->share * budget->cpus),
                         own_ns / OWN_CPU_SHARE);
    double free_ns = fmax(window - heat / budget->cpus, window * LEAST_FREE_SHARE);

    budget->phase = PHASE_IDLE;
    if (unpark_cool(budget, heat, free_ns, now))
        wait_for_window(budget,
                        fmax(period - (double)(now - budget->opened_ns), SHORTEST_PERIOD_NS / 2));
}

static void on_phase(evutil_socket_t fd, short events, void *context)
{
    struct budget *budget = context;

    (void)fd;
    (void)events;
    if (budget->phase == PHASE_WAITING) {
        budget->phase = PHASE_CLEARING;
        budget->ticket = closer_ticket(budget->prober->attacher.closer);
    }
    if (budget->phase == PHASE_WINDOW)
        close_window(budget);
    else if (!closer_has_passed(budget->prober->attacher.closer, budget->ticket))
        set_timer(budget->on_phase, CLOSE_POLL_NS);
    else if (budget->phase == PHASE_CLEARING)
        open_window(budget);
    else
        review_window(budget);
}

struct budget *budget_new(struct event_base *loop, struct prober *prober, double percent)
{
    struct budget *budget = xmalloc(sizeof(*budget));

    *budget = (struct budget){.prober = prober,
                              .tallies = &prober->catalog.tallies,
                              .share = percent / 100,
                              .cpus = 1,
                              .cpu_ns = prober_cpu_ns(prober),
                              .cpu_read_ns = now_ns(),
                              .counted_ns = now_ns(),
                              .on_phase = evtimer_new(loop, on_phase, budget)};
    budget->tokens_ns = bucket_size(budget);
    arm(budget);
    return budget;
}

void budget_free(struct budget *budget)
{
    if (!budget)
        return;
    budget->prober->kernel->control->alarm_at_ns = UINT64_MAX;
    event_free(budget->on_phase);
    free(budget);
}
