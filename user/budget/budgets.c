#include "budget/budgets.h"

struct budget {
    struct policy *policy;
    probe_list probes; /* by the policy's own numbers */
    double blame_ns;   /* since the last reading that had a cost */
    double probe_ns;
};

struct place {
    uint32_t budget;
    uint32_t number;
};

struct budgets {
    double share;
    VEC(struct budget) all;
    VEC(struct place) places; /* by probe */
    struct reading last;
    uint64_t unsplit_probe_ns; /* all that there was before budget 1 */
    size_t admitting;          /* the one that last admitted */
    size_t linking; /* the one that last admitted or parked, whose links are likely the next */
};

/* Lets a policy ask about a probe by its own number. */
struct question {
    const struct budget *budget;
    probe_has_fired *has_fired;
    probe_sizer *size;
    void *context;
};

static void add_budget(struct budgets *budgets, const struct reading *reading, double busy)
{
    struct budget *budget = vec_push(
        &budgets->all, (struct budget){.policy = policy_new(budgets->share, reading, busy)});

    vec_push(&budget->probes, 0);
}

static struct budget *budget_at(struct budgets *budgets, size_t index)
{
    while (budgets->all.count <= index)
        add_budget(budgets, &(struct reading){.now_ns = budgets->last.now_ns}, 1);
    return &budgets->all.items[index];
}

struct budgets *budgets_new(double share, const struct reading *reading, double busy)
{
    struct budgets *budgets = xmalloc(sizeof(*budgets));

    *budgets =
        (struct budgets){.share = share, .last = *reading, .unsplit_probe_ns = reading->probe_ns};
    add_budget(budgets, reading, busy);
    vec_push(&budgets->places, (struct place){0});
    return budgets;
}

void budgets_free(struct budgets *budgets)
{
    vec_each (budget, &budgets->all) {
        policy_free(budget->policy);
        vec_free(&budget->probes);
    }
    vec_free(&budgets->all);
    vec_free(&budgets->places);
    free(budgets);
}

const struct policy *budgets_whole(const struct budgets *budgets)
{
    return budgets->all.items[0].policy;
}

static struct policy *policy_of(const struct budgets *budgets, uint32_t probe)
{
    return budgets->all.items[budgets->places.items[probe].budget].policy;
}

static uint32_t number_of(const struct budgets *budgets, uint32_t probe)
{
    return budgets->places.items[probe].number;
}

void budgets_add_probes(struct budgets *budgets, size_t count, const budget_list *owners)
{
    for (uint32_t probe = (uint32_t)budgets->places.count; probe < count; probe++) {
        uint32_t owner = owners->count ? owners->items[probe] : 0;
        struct budget *budget = budget_at(budgets, owner);

        vec_push(&budgets->places, (struct place){owner, (uint32_t)budget->probes.count});
        vec_push(&budget->probes, probe);
        policy_add_probes(budget->policy, budget->probes.count);
    }
}

void budgets_set_cpu_limit(struct budgets *budgets, size_t budget, double cpus)
{
    policy_set_cpu_limit(budget_at(budgets, budget)->policy, cpus);
}

size_t budgets_count_untried(const struct budgets *budgets)
{
    size_t count = 0;

    vec_each (budget, &budgets->all)
        count += policy_count_untried(budget->policy);
    return count;
}

void budgets_set_planned(struct budgets *budgets, size_t count)
{
    vec_each (budget, &budgets->all) {
        size_t own = budget->probes.count;

        while (own && budget->probes.items[own - 1] >= count)
            own--;
        policy_set_planned(budget->policy, own);
    }
}

size_t budgets_count_ready(const struct budgets *budgets)
{
    size_t count = 0;

    vec_each (budget, &budgets->all)
        count += policy_count_ready(budget->policy);
    return count;
}

bool budgets_await_work(const struct budgets *budgets)
{
    vec_each (budget, &budgets->all) {
        if (policy_awaits_work(budget->policy))
            return true;
    }
    return false;
}

bool budgets_is_admitted(const struct budgets *budgets, uint32_t probe)
{
    return policy_is_admitted(policy_of(budgets, probe), number_of(budgets, probe));
}

void budgets_add_hits(struct budgets *budgets, uint32_t probe, unsigned cpu, double cost_ns)
{
    policy_add_hits(policy_of(budgets, probe), number_of(budgets, probe), cpu, cost_ns);
}

void budgets_blame(struct budgets *budgets, uint32_t probe, double cost_ns)
{
    if (probe < budgets->places.count)
        budgets->all.items[budgets->places.items[probe].budget].blame_ns += cost_ns;
}

/* The kernel adds up all costs, but only logs a sample of whose they were. */
static void share_out(struct budgets *budgets, uint64_t probe_ns)
{
    double cost_ns = (double)(probe_ns - budgets->last.probe_ns);
    double blame_ns = 0;

    vec_each (budget, &budgets->all)
        blame_ns += budget->blame_ns;
    if (blame_ns == 0 || cost_ns == 0)
        return;
    vec_each (budget, &budgets->all) {
        budget->probe_ns += cost_ns * budget->blame_ns / blame_ns;
        budget->blame_ns = 0;
    }
    budgets->last.probe_ns = probe_ns;
}

void budgets_advance(struct budgets *budgets, const struct reading *reading,
                     const budget_times *cpu_ns)
{
    struct reading whole = *reading;

    if (budgets->all.count == 1)
        budgets->unsplit_probe_ns = budgets->last.probe_ns = reading->probe_ns;
    if (cpu_ns->count)
        budget_at(budgets, cpu_ns->count - 1);
    share_out(budgets, reading->probe_ns);
    budgets->last.now_ns = reading->now_ns;
    for (size_t i = 1; i < budgets->all.count; i++) {
        struct reading own = {reading->now_ns, CPU_NOT_READ,
                              (uint64_t)budgets->all.items[i].probe_ns};

        if (reading->cpu_ns != CPU_NOT_READ && i < cpu_ns->count)
            own.cpu_ns = cpu_ns->items[i];
        policy_advance(budgets->all.items[i].policy, &own);
        whole.probe_ns = budgets->unsplit_probe_ns + (uint64_t)budgets->all.items[0].probe_ns;
    }
    policy_advance(budgets->all.items[0].policy, &whole);
}

void budgets_charge_link(struct budgets *budgets, uint64_t cpu_ns)
{
    policy_charge_link(budgets->all.items[0].policy, cpu_ns);
    if (budgets->linking)
        policy_charge_link(budgets->all.items[budgets->linking].policy, cpu_ns);
}

bool budgets_may_admit(const struct budgets *budgets)
{
    vec_each (budget, &budgets->all) {
        if (policy_may_admit(budget->policy))
            return true;
    }
    return false;
}

static bool ask_has_fired(void *context, uint32_t number)
{
    const struct question *question = context;

    return question->has_fired(question->context, question->budget->probes.items[number]);
}

static struct probe_size ask_size(void *context, uint32_t number)
{
    const struct question *question = context;

    return question->size(question->context, question->budget->probes.items[number]);
}

/* Moves a policy's choice to `probes`. Returns whether there was any. */
static bool take_choice(struct budgets *budgets, size_t index, probe_list *numbers,
                        probe_list *probes)
{
    bool has_any = numbers->count;

    vec_each (number, numbers)
        vec_push(probes, budgets->all.items[index].probes.items[*number]);
    vec_free(numbers);
    budgets->linking = has_any ? index : budgets->linking;
    return has_any;
}

void budgets_park(struct budgets *budgets, probe_has_fired *has_fired, void *context,
                  probe_list *parked)
{
    for (size_t i = 0; i < budgets->all.count; i++) {
        struct question question = {&budgets->all.items[i], .has_fired = has_fired,
                                    .context = context};
        probe_list numbers = {0};

        policy_park(question.budget->policy, ask_has_fired, &question, &numbers);
        take_choice(budgets, i, &numbers, parked);
    }
}

void budgets_admit(struct budgets *budgets, probe_sizer *size, void *context, probe_list *admitted)
{
    budgets->linking = 0; /* it is called only when no link is left to change */
    for (size_t turn = 1; turn <= budgets->all.count; turn++) {
        size_t i = (budgets->admitting + turn) % budgets->all.count;
        struct question question = {&budgets->all.items[i], .size = size, .context = context};
        probe_list numbers = {0};

        policy_admit(question.budget->policy, ask_size, &question, &numbers);
        if (take_choice(budgets, i, &numbers, admitted)) {
            budgets->admitting = i;
            return;
        }
    }
}

void budgets_on_linked(struct budgets *budgets)
{
    vec_each (budget, &budgets->all)
        policy_on_linked(budget->policy);
}

void budgets_set_seeing(struct budgets *budgets, uint32_t probe, bool is_seeing)
{
    policy_set_seeing(policy_of(budgets, probe), number_of(budgets, probe), is_seeing);
}

struct policy_wait budgets_wait(const struct budgets *budgets, bool wants_to_link)
{
    struct policy_wait wait = policy_wait(budgets_whole(budgets), wants_to_link);

    for (size_t i = 1; i < budgets->all.count; i++) {
        const struct policy_wait own = policy_wait(budgets->all.items[i].policy, false);

        wait.probe_ns = MIN(wait.probe_ns, own.probe_ns);
        if (!wants_to_link) {
            wait.time_ns = MIN(wait.time_ns, own.time_ns);
            wait.is_for_budget |= own.is_for_budget;
        }
    }
    return wait;
}

struct observation budgets_observation(const struct budgets *budgets, uint32_t probe)
{
    return policy_observation(policy_of(budgets, probe), number_of(budgets, probe));
}

void budgets_reset(struct budgets *budgets, uint32_t probe)
{
    policy_reset(policy_of(budgets, probe), number_of(budgets, probe));
}
