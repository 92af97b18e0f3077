#include "budget/policy.h"

#include "budget/coverage.h"
#include "util/sort.h"

#include <math.h>

/* Shares of the budget. What is not spent covers costs that cannot be measured, as in caches. */
#define SPENT 0.76
#define SPENT_ATTACHING 0.6
#define KEPT_EXACT 0.4

#define BUCKET_S 0.6 /* seconds' worth of the budget */

/* What a window may cost each CPU: too short to be a stall, and long enough for an estimate. */
#define WINDOW_NS (8.0 * NS_PER_MS)
#define FIRST_WINDOW_NS (2.0 * NS_PER_MS) /* only to tell hot from cool */

#define ALARMS_PER_BUCKET 8
#define LEAST_ALARM_NS 200000.0
#define TURN_NS NS_PER_S         /* for a window, while others wait */
#define COOLED_NS (NS_PER_S / 2) /* a window that lasts so long is no longer sampling */
#define PROMPT_START_NS                                                                \
    (NS_PER_S / 2)          /* a probe that waited no longer counts from its attaching \
                             */
#define LEAST_WORK 0.02     /* of the time, however much the probes take */
#define LINK_AFTERMATH 1.25 /* the targets also lose their TLBs and caches */
#define REST_PER_LINK 4     /* times its cost, so that even a full bucket is no long stall */
#define ESTIMABLE_RATE 0.5
#define ALIKE 16 /* the most that the rates of such probes differ by */
#define CROWD 64 /* probes that are parked at once */
#define MOST_DEBT_NS \
    (200.0 * NS_PER_MS) /* for each busy CPU; past it, sampling would stop for long */
#define SEARCHED 1024   /* places in the queue, for probes that suit one window */
#define CPU_BINS 256

/* That is 25,000 at the default of 5%: enough to time 10,000 functions in one process. */
#define BREAKPOINTS_PER_SHARE 500000.0
#define PROOF_NS (50.0 * NS_PER_MS) /* of the targets' own work, for so many */
#define HOUSEKEEPING 0.01           /* of a CPU; so little work says nothing of a real load */
#define ONCE_HOT_WEIGHT 8           /* such a probe is likely to be hot again */

struct probe {
    bool is_admitted;
    bool is_tried;
    bool was_parked;
    bool has_start;  /* it counts from since_ns, however soon it is attached */
    uint64_t window; /* the number of the one that it was last admitted to */
    uint64_t since_ns;
    uint64_t admitted_ns;
    double cost_ns;  /* in this period */
    double rate;     /* of cost to the targets' free time, when it was last parked */
    double unproven; /* what it added to the policy's, when it was last admitted */
    struct coverage coverage;
};

/* What choices are based on: the time since the last one, or since the bucket was last full. */
struct period {
    struct reading start;
    struct work_time start_work;
    double cost_ns;
    probe_list hit;
    double cost_by_cpu[CPU_BINS];
    double cost_squares; /* the sum of the squares of those */
};

struct policy {
    double share;
    double cpu_limit;
    double tokens_ns;
    struct work_clock clock;
    struct period period;

    VEC(struct probe) probes;
    size_t first_untried;
    size_t planned;
    probe_list parked; /* a queue */

    uint64_t window;
    double window_ns;     /* its allowance, or 0 if it may have the whole bucket */
    double window_tokens; /* what there was when it opened */
    bool is_linking;
    uint64_t rested_ns;   /* nothing is admitted before then */
    VEC(uint64_t) heated; /* the window of each exact probe that is parked, until an admission */
    double unproven;      /* breakpoints that the targets have hardly run under; 1 is the limit */
};

/* The CPUs' worth of time that the budget allows. */
static double budget_rate(const struct policy *policy)
{
    return policy->share * fmax(policy->clock.busy, policy->cpu_limit);
}

static double refill_rate(const struct policy *policy)
{
    return (policy_count_untried(policy) ? SPENT_ATTACHING : SPENT) * budget_rate(policy);
}

static double bucket_size(const struct policy *policy)
{
    return BUCKET_S * NS_PER_S * budget_rate(policy);
}

static uint64_t policy_now(const struct policy *policy)
{
    return policy->clock.last.now_ns;
}

static double hit_cpus(const struct period *period)
{
    return period->cost_squares > 0 ? period->cost_ns * period->cost_ns / period->cost_squares : 1;
}

static void start_period(struct policy *policy)
{
    probe_list hit = policy->period.hit;

    vec_each (probe, &hit)
        policy->probes.items[*probe].cost_ns = 0;
    hit.count = 0;
    policy->period =
        (struct period){.start = policy->clock.last, .start_work = policy->clock.now, .hit = hit};
}

struct policy *policy_new(double share, const struct reading *reading, double busy)
{
    struct policy *policy = xmalloc(sizeof(*policy));

    *policy = (struct policy){.share = share,
                              .cpu_limit = 1,
                              .clock = work_clock_start(reading, busy),
                              .first_untried = 1,
                              .planned = SIZE_MAX,
                              .window = 1};
    policy->tokens_ns = bucket_size(policy);
    vec_push(&policy->probes, (struct probe){.is_admitted = true});
    start_period(policy);
    return policy;
}

void policy_free(struct policy *policy)
{
    vec_free(&policy->period.hit);
    vec_free(&policy->parked);
    vec_free(&policy->heated);
    vec_free(&policy->probes);
    free(policy);
}

void policy_add_probes(struct policy *policy, size_t count)
{
    while (policy->probes.count < count) {
        vec_push(&policy->probes, (struct probe){0});
        policy_reset(policy, (uint32_t)policy->probes.count - 1);
        policy->probes.items[policy->probes.count - 1].has_start = false;
    }
}

size_t policy_count_untried(const struct policy *policy)
{
    return policy->probes.count - policy->first_untried;
}

void policy_set_cpu_limit(struct policy *policy, double cpus)
{
    policy->cpu_limit = cpus;
}

void policy_set_planned(struct policy *policy, size_t count)
{
    policy->planned = count;
}

size_t policy_count_ready(const struct policy *policy)
{
    return MAX(MIN(policy->planned, policy->probes.count), policy->first_untried) -
           policy->first_untried;
}

bool policy_awaits_work(const struct policy *policy)
{
    return policy->unproven >= 1;
}

bool policy_is_admitted(const struct policy *policy, uint32_t probe)
{
    return policy->probes.items[probe].is_admitted;
}

void policy_add_hits(struct policy *policy, uint32_t id, unsigned cpu, double cost_ns)
{
    struct probe *probe = &policy->probes.items[id];
    struct period *period = &policy->period;
    double *of_cpu = &period->cost_by_cpu[cpu % CPU_BINS];

    coverage_add_hits(&probe->coverage, cost_ns);
    if (!id || !probe->is_admitted)
        return;
    if (probe->cost_ns == 0)
        vec_push(&period->hit, id);
    probe->cost_ns += cost_ns;
    period->cost_ns += cost_ns;
    period->cost_squares += cost_ns * (2 * *of_cpu + cost_ns);
    *of_cpu += cost_ns;
}

void policy_advance(struct policy *policy, const struct reading *reading)
{
    const struct reading *last = &policy->clock.last;
    bool was_full = policy->share == 0 || policy->tokens_ns >= bucket_size(policy);
    double filled = was_full ? 1 : policy->tokens_ns / bucket_size(policy);
    double gained = (double)(reading->now_ns - last->now_ns) * refill_rate(policy) -
                    (policy->share > 0 ? (double)(reading->probe_ns - last->probe_ns) : 0);

    const struct work_time before = policy->clock.now;

    work_clock_advance(&policy->clock, reading, hit_cpus(&policy->period));
    if (policy->clock.busy > HOUSEKEEPING)
        policy->unproven =
            fmax(policy->unproven - work_between(&before, &policy->clock.now) / PROOF_NS, 0);
    policy->tokens_ns = fmin(filled * bucket_size(policy) + gained, bucket_size(policy));
    policy->tokens_ns = fmax(policy->tokens_ns, -MOST_DEBT_NS * fmax(policy->clock.busy, 1));
    if (!was_full)
        return;
    start_period(policy);
    policy->window++;
    policy->window_ns = 0;
}

/* An idle target loses nothing to a change of links, and each busy thread is interrupted by one. */
static double link_weight(const struct policy *policy)
{
    double busy = policy->clock.busy;

    return LINK_AFTERMATH * fmin(busy, fmax(1, busy / 2));
}

void policy_charge_link(struct policy *policy, uint64_t cpu_ns)
{
    double cost = policy->share > 0 ? (double)cpu_ns * link_weight(policy) : 0;

    policy->tokens_ns -= cost;
    policy->rested_ns = MAX(policy->rested_ns, policy_now(policy)) +
                        (uint64_t)(cost * REST_PER_LINK / fmax(policy->clock.busy, 1));
}

double policy_link_share(const struct policy *policy)
{
    double rate = refill_rate(policy);

    return rate > 0 && rate < link_weight(policy) ? rate / link_weight(policy) : 1;
}

bool policy_may_link(const struct policy *policy)
{
    return policy->tokens_ns >= 0 || policy_link_share(policy) == 1;
}

/* The time that the period left the targets for their own work. */
static double free_time(const struct policy *policy)
{
    const struct period *period = &policy->period;
    double passed = fmax((double)(policy_now(policy) - period->start.now_ns), 1);
    double taken = (double)(policy->clock.last.probe_ns - period->start.probe_ns);

    return fmax(passed - taken / hit_cpus(period), LEAST_WORK * passed);
}

/* What the probes that stay may have cost in the period. */
static double affordable(const struct policy *policy)
{
    return KEPT_EXACT * budget_rate(policy) * free_time(policy);
}

static double window_allowance(const struct policy *policy)
{
    return policy->window_ns > 0 ? policy->window_ns : WINDOW_NS;
}

/* A window is sized by the CPUs that it slows, so that it stalls none of them for long. */
static double window_cost(const struct policy *policy)
{
    return window_allowance(policy) * fmin(hit_cpus(&policy->period), fmax(policy->clock.busy, 1));
}

static bool is_too_costly(const struct policy *policy)
{
    return policy->share > 0 && policy->period.cost_ns > affordable(policy) + LEAST_ALARM_NS;
}

/* How much more hits may cost before the window closes or the bucket is empty. */
static double cost_left(const struct policy *policy)
{
    double lowest =
        policy->window_ns > 0 ? fmax(policy->window_tokens - window_cost(policy), 0) : 0;
    double evidence = window_cost(policy) * (policy->is_linking ? 3 : 1) - policy->period.cost_ns;
    bool others_wait =
        policy_count_untried(policy) ||
        (policy->parked.count && policy_now(policy) - policy->period.start.now_ns > TURN_NS);

    return others_wait && policy->window_ns > 0 ? evidence
                                                : fmax(evidence, policy->tokens_ns - lowest);
}

struct candidate {
    uint32_t id;
    bool is_in_window;
    double cost_ns;
};

static int compare_candidates(const struct candidate *a, const struct candidate *b)
{
    return ORDER(b->is_in_window, a->is_in_window) ?: ORDER(b->cost_ns, a->cost_ns);
}

static void park(struct policy *policy, uint32_t id)
{
    struct probe *probe = &policy->probes.items[id];

    probe->is_admitted = false;
    probe->was_parked = true;
    policy->unproven = fmax(policy->unproven - probe->unproven, 0);
    probe->rate = probe->cost_ns / free_time(policy) / hit_cpus(&policy->period);
    coverage_park(&probe->coverage, probe->cost_ns, &policy->period.start_work, &policy->clock.now);
    vec_push(&policy->parked, id);
}

static int compare_windows(const uint64_t *a, const uint64_t *b)
{
    return ORDER(*a, *b);
}

/*
 * When an idle target wakes up under thousands of probes, it gets so little done that most of the
 * hot ones show no cost yet. To find them round by round would change each link many times. So each
 * that has fired goes, with those that were admitted beside it: their link is then simply closed.
 */
static void park_crowd(struct policy *policy, probe_has_fired *has_fired, void *context,
                       probe_list *parked)
{
    for (uint32_t id = 1; id < policy->first_untried; id++) {
        if (policy->probes.items[id].is_admitted && has_fired(context, id))
            vec_push(&policy->heated, policy->probes.items[id].window);
    }
    vec_sort(&policy->heated, compare_windows);
    for (uint32_t id = 1; id < policy->first_untried; id++) {
        struct probe *probe = &policy->probes.items[id];

        if (!probe->is_admitted || !vec_search(&policy->heated, &probe->window, compare_windows))
            continue;
        park(policy, id);
        coverage_set_sight(&probe->coverage, SIGHT_BLIND, &policy->clock.now);
        vec_push(parked, id);
    }
    policy->heated.count = 0;
}

/*
 * Those of the window go first. An exact probe has more to lose, and may only have happened to be
 * hit in this period, so the cheapest of those are spared. That keeps the roots of a call tree.
 */
static void park_costliest(struct policy *policy, probe_list *parked)
{
    VEC(struct candidate) candidates = {0};
    double remaining = policy->period.cost_ns;
    double limit = affordable(policy);
    double spared = fmax(limit, window_cost(policy) / 4);

    vec_each (id, &policy->period.hit) {
        const struct probe *probe = &policy->probes.items[*id];

        vec_push(&candidates,
                 (struct candidate){*id, probe->window == policy->window, probe->cost_ns});
    }
    vec_sort(&candidates, compare_candidates);
    vec_each (candidate, &candidates) {
        if (remaining <= (candidate->is_in_window ? limit : spared))
            break;
        remaining -= candidate->cost_ns;
        park(policy, candidate->id);
        vec_push(parked, candidate->id);
        if (!candidate->is_in_window)
            vec_push(&policy->heated, policy->probes.items[candidate->id].window);
    }
    vec_free(&candidates);
    start_period(policy);
    policy->window_ns = window_allowance(policy);
    policy->window_tokens = policy->tokens_ns;
}

void policy_park(struct policy *policy, probe_has_fired *has_fired, void *context,
                 probe_list *parked)
{
    if (is_too_costly(policy) && cost_left(policy) <= 0)
        park_costliest(policy, parked);
    if (policy->heated.count >= CROWD && policy->tokens_ns < -bucket_size(policy) / 2)
        park_crowd(policy, has_fired, context, parked);
}

/* Returns how many steps of attaching it takes. However large they are, a crowd of probes fits. */
static double admit(struct policy *policy, uint32_t id, struct probe_size size,
                    probe_list *admitted)
{
    struct probe *probe = &policy->probes.items[id];
    double weight = size.breakpoints * (probe->rate > 0 ? ONCE_HOT_WEIGHT : 1);

    if (policy->share > 0)
        probe->unproven = fmin(weight / (BREAKPOINTS_PER_SHARE * policy->share), 1.0 / CROWD);
    policy->unproven += probe->unproven;
    probe->is_admitted = true;
    probe->admitted_ns = policy_now(policy);
    probe->window = policy->window;
    vec_push(admitted, id);
    return size.steps;
}

/*
 * A window that takes much of the targets' time gives no estimate, and the errors of a callee's
 * many hits add up in its caller. So probes that are too hot on their own share windows only with
 * their like, and the others only as long as their rates add up to less.
 */
static void admit_parked(struct policy *policy, probe_sizer *size, void *context,
                         probe_list *admitted)
{
    double first = policy->probes.items[policy->parked.items[0]].rate;
    double room = 1;
    double rates = 0;
    size_t kept = 0;

    for (size_t i = 0; i < policy->parked.count; i++) {
        uint32_t id = policy->parked.items[i];
        double rate = policy->probes.items[id].rate;
        bool suits = i < SEARCHED && room > 0 &&
                     (first > ESTIMABLE_RATE ? fmax(rate / first, first / rate) < ALIKE
                                             : rates + rate <= ESTIMABLE_RATE);

        if (!suits) {
            policy->parked.items[kept++] = id;
            continue;
        }
        room -= admit(policy, id, size(context, id), admitted);
        rates += rate;
    }
    policy->parked.count = kept;
}

static bool has_queue(const struct policy *policy)
{
    return policy_count_ready(policy) || policy->parked.count;
}

bool policy_may_admit(const struct policy *policy)
{
    return has_queue(policy) && !policy->is_linking && policy_now(policy) >= policy->rested_ns &&
           policy->tokens_ns >= bucket_size(policy) / 2 && !policy_awaits_work(policy) &&
           !(is_too_costly(policy) && policy->window_ns > 0);
}

void policy_admit(struct policy *policy, probe_sizer *size, void *context, probe_list *admitted)
{
    if (!policy_may_admit(policy))
        return;
    policy->window++;
    policy->is_linking = true;
    policy->heated.count = 0;
    start_period(policy);
    if (!policy_count_ready(policy)) {
        admit_parked(policy, size, context, admitted);
        policy->window_ns = WINDOW_NS;
        return;
    }
    for (double room = 1; room > 0 && policy_count_ready(policy);) {
        uint32_t id = (uint32_t)policy->first_untried++;

        room -= admit(policy, id, size(context, id), admitted);
    }

    /* With nothing else waiting, new probes are exact ones, and a short burst of hits stays so. */
    bool are_last = !policy_count_untried(policy) && !policy->parked.count;

    policy->window_ns = are_last ? 0 : FIRST_WINDOW_NS;
    policy->window += are_last;
}

void policy_on_linked(struct policy *policy)
{
    if (!policy->is_linking)
        return;
    policy->is_linking = false;
    policy->window_tokens = policy->tokens_ns;
    start_period(policy);
}

void policy_set_seeing(struct policy *policy, uint32_t id, bool is_seeing)
{
    struct probe *probe = &policy->probes.items[id];

    coverage_set_sight(&probe->coverage, is_seeing ? SIGHT_SEEING : SIGHT_BLIND,
                       &policy->clock.now);
    if (!probe->has_start && !probe->is_tried && !probe->was_parked &&
        (policy->share == 0 || policy_now(policy) - probe->since_ns < PROMPT_START_NS))
        policy_reset(policy, id);
    probe->is_tried = true;
}

struct policy_wait policy_wait(const struct policy *policy, bool wants_to_link)
{
    if (policy->share == 0)
        return (struct policy_wait){.time_ns = UINT64_MAX};

    double size = bucket_size(policy);
    double lacking = (wants_to_link ? 0 : size / 2) - policy->tokens_ns;
    double rest = wants_to_link ? 0 : (double)policy->rested_ns - (double)policy_now(policy);
    double time = fmax(lacking / refill_rate(policy), rest);
    bool waits = time > 0 && (wants_to_link || has_queue(policy));
    double left = cost_left(policy);
    double step = left > 0 ? fmin(left, size / ALARMS_PER_BUCKET) : window_cost(policy) / 2;

    return (struct policy_wait){.time_ns = waits ? (uint64_t)time + 1 : UINT64_MAX,
                                .probe_ns = (uint64_t)fmax(step, LEAST_ALARM_NS),
                                .is_for_budget = wants_to_link ? waits : has_queue(policy)};
}

struct observation policy_observation(const struct policy *policy, uint32_t id)
{
    const struct probe *probe = &policy->probes.items[id];
    struct estimate estimate = coverage_estimate(&probe->coverage, &policy->clock.now);
    bool is_in_window = probe->was_parked && policy_now(policy) - probe->admitted_ns < COOLED_NS;

    return (struct observation){.since_ns = probe->since_ns,
                                .share = estimate.share,
                                .is_bound = estimate.is_bound,
                                .is_sampled = !probe->is_admitted || is_in_window,
                                .is_untried = !probe->is_tried && !probe->was_parked,
                                .awaits_work = policy_awaits_work(policy)};
}

void policy_reset(struct policy *policy, uint32_t id)
{
    struct probe *probe = &policy->probes.items[id];

    probe->since_ns = policy_now(policy);
    probe->has_start = true;
    coverage_restart(&probe->coverage, &policy->clock.now);
}
