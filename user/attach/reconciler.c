/*
 * Sites are linked in batches, and each batch has a link for each scope of its set. A link cannot
 * lose a site, so a change is a handover: a new link is made for the sites that stay, and then the
 * old one is closed. Meanwhile the BPF program drops the hits that both see.
 */
#include "attach/reconciler.h"

#include "attach/linker.h"
#include "util/thread.h"

#include <math.h>
#include <uthash.h>
#include <utlist.h>

#define STEP_NS (1.5 * NS_PER_MS)
#define SMALLEST_BATCH 16
#define LARGEST_BATCH 64 /* to take one hot site out, the kernel goes over all of its link's */
#define UNPACED_BATCH 4096
#define PERF_EVENT_WEIGHT 100 /* each takes a grace period to close, and they go one at a time */
#define MOST_CLOSING 64       /* each link that lingers slows every hit and fork */

/* In the order of their priority. */
enum queue {
    QUEUE_URGENT,
    QUEUE_NEW,
    QUEUE_LATER,
    QUEUE_NONE,
};

struct scope {
    struct wanted_probes key;
    struct live_set *set;
    struct link *links;
    uint64_t version; /* of the last wanted set that had it */
    bool is_leaving;
    bool has_failed;
    UT_hash_handle hh;
};

struct batch {
    struct live_set *set;
    live_site_list sites;
    struct link *links;
    struct batch *prev, *next;
};

struct link {
    struct scope *scope;
    struct batch *batch;
    fd_list fds; /* several if the kernel refused a site, or takes only one to a link */
    size_t site_count;
    bool is_made;
    enum queue queue;
    struct link *prev, *next;
    struct link *scope_prev, *scope_next;
    struct link *batch_prev, *batch_next;
};

struct reconciler {
    struct linker linker;
    bool is_paced;
    struct scope *scopes; /* that are wanted */
    uint64_t version;
    struct hit_costs costs;
    size_t processes;
    struct link *queues[QUEUE_NONE];
    size_t leaving; /* scopes */
    struct link_progress progress;
};

struct reconciler *reconciler_new(struct kernel *kernel, struct sites *sites, struct closer *closer,
                                  struct detacher *detacher, failure_list *failures, bool is_paced)
{
    struct reconciler *reconciler = xmalloc(sizeof(*reconciler));

    *reconciler = (struct reconciler){.linker = {kernel, sites, closer, detacher, failures},
                                      .is_paced = is_paced};
    return reconciler;
}

static void enqueue(struct reconciler *reconciler, struct link *link, enum queue queue)
{
    if (link->queue != QUEUE_NONE)
        DL_DELETE(reconciler->queues[link->queue], link);
    if (queue != QUEUE_NONE)
        DL_APPEND(reconciler->queues[queue], link);
    reconciler->progress.new_links += (size_t)((queue == QUEUE_NEW) - (link->queue == QUEUE_NEW));
    link->queue = queue;
}

static void add_link(struct reconciler *reconciler, struct scope *scope, struct batch *batch,
                     enum queue queue)
{
    struct link *link = xmalloc(sizeof(*link));

    *link = (struct link){.scope = scope, .batch = batch, .queue = QUEUE_NONE};
    DL_APPEND2(scope->links, link, scope_prev, scope_next);
    DL_APPEND2(batch->links, link, batch_prev, batch_next);
    reconciler->progress.missing++;
    enqueue(reconciler, link, queue);
}

static void drop_batch(struct batch *batch)
{
    vec_each (site, &batch->sites)
        (*site)->batch = NULL;
    DL_DELETE(batch->set->batches, batch);
    vec_free(&batch->sites);
    free(batch);
}

static void drop_link(struct reconciler *reconciler, struct link *link)
{
    enqueue(reconciler, link, QUEUE_NONE);
    DL_DELETE2(link->scope->links, link, scope_prev, scope_next);
    DL_DELETE2(link->batch->links, link, batch_prev, batch_next);
    if (!link->batch->links)
        drop_batch(link->batch);
    reconciler->progress.missing -= !link->is_made;
    vec_free(&link->fds);
    free(link);
}

static void drop_if_unlinked(struct reconciler *reconciler, struct scope *scope)
{
    if (!scope->is_leaving || scope->links)
        return;
    scope->set->leaving_scopes--;
    reconciler->leaving--;
    free(scope);
}

/* Its links are closed behind those that replace them, so that no hit is lost in between. */
static void retire_scope(struct reconciler *reconciler, struct scope *scope)
{
    struct link *link, *next;

    HASH_DEL(reconciler->scopes, scope);
    scope->is_leaving = true;
    scope->set->scopes--;
    scope->set->leaving_scopes++;
    reconciler->leaving++;
    DL_FOREACH_SAFE2(scope->links, link, next, scope_next)
    {
        if (!link->is_made)
            drop_link(reconciler, link);
        else if (link->queue != QUEUE_URGENT)
            enqueue(reconciler, link, QUEUE_LATER);
    }
    drop_if_unlinked(reconciler, scope);
}

void reconciler_free(struct reconciler *reconciler)
{
    reconciler_want(reconciler, &(struct wanted){0});
    for (enum queue queue = 0; queue < QUEUE_NONE; queue++) {
        while (reconciler->queues[queue]) {
            struct scope *scope = reconciler->queues[queue]->scope;

            drop_link(reconciler, reconciler->queues[queue]);
            drop_if_unlinked(reconciler, scope);
        }
    }
    free(reconciler);
}

/* All its links together are one step, so that a window opens and closes quickly. */
static size_t batch_size(const struct reconciler *reconciler, const struct live_set *set)
{
    double size = STEP_NS / set->site_ns / (double)MAX(set->scopes, 1);

    if (kernel_has_only_perf_links(reconciler->linker.kernel))
        return 1;
    return reconciler->is_paced ? (size_t)fmin(fmax(size, SMALLEST_BATCH), LARGEST_BATCH)
                                : UNPACED_BATCH;
}

struct probe_size reconciler_size_of(void *context, uint32_t tally)
{
    const struct reconciler *reconciler = context;
    double weight = kernel_has_only_perf_links(reconciler->linker.kernel) ? PERF_EVENT_WEIGHT : 1;
    struct probe_size size = {0};

    vec_each (site, sites_of_tally(reconciler->linker.sites, tally)) {
        const struct live_set *set = (*site)->set;

        size.steps += 1 / (double)batch_size(reconciler, set);
        size.breakpoints += weight * (double)(set->is_shared ? reconciler->processes : set->scopes);
    }
    return size;
}

static struct batch *add_batch(struct reconciler *reconciler, struct live_set *set)
{
    struct batch *batch = xcalloc(1, sizeof(*batch));

    batch->set = set;
    DL_APPEND(set->batches, batch);
    for (struct scope *scope = reconciler->scopes; scope; scope = scope->hh.next) {
        if (scope->set == set)
            add_link(reconciler, scope, batch, QUEUE_NEW);
    }
    return batch;
}

/* The set's latest batch, if none of its links is made yet and it has room. */
static struct batch *open_batch(const struct reconciler *reconciler, const struct live_set *set)
{
    struct batch *last = set->batches ? set->batches->prev : NULL;
    size_t size = batch_size(reconciler, set);

    return last && last->links->queue == QUEUE_NEW && !last->links->is_made &&
                   last->links->batch_prev->queue == QUEUE_NEW &&
                   last->sites.count < size + size / 2
               ? last
               : NULL;
}

/* Exits come first, so that a call whose entry is seen is also seen to end. */
static void batch_sites(struct reconciler *reconciler, const live_site_list *sites)
{
    for (int is_exit = 1; is_exit >= 0; is_exit--) {
        vec_each (item, sites) {
            struct live_site *site = *item;

            if ((site->site->work == WORK_CLOSE) != is_exit || !site->id || !site->users ||
                site->batch || !site->set->scopes)
                continue;
            site->batch = open_batch(reconciler, site->set) ?: add_batch(reconciler, site->set);
            vec_push(&site->batch->sites, site);
        }
    }
}

/* A later stage of a set takes over the links of the earlier one. */
static void follow_growth(struct reconciler *reconciler, struct probe_set *probes,
                          const struct wanted *wanted, live_site_list *unlinked)
{
    struct live_set *set = sites_find_earlier(reconciler->linker.sites, probes);
    struct scope *scope, *next;

    if (!set)
        return;
    HASH_ITER (hh, reconciler->scopes, scope, next) {
        if (scope->set != set || scope->key.set == probes)
            continue;
        HASH_DEL(reconciler->scopes, scope);
        scope->key.set = probes;
        HASH_ADD(hh, reconciler->scopes, key, sizeof(scope->key), scope);
    }
    sites_grow_set(reconciler->linker.sites, set, probes, wanted);
    for (size_t i = 0; i < probes->sites.count; i++)
        vec_push(unlinked, set->sites[i]);
}

static void want_scope(struct reconciler *reconciler, const struct wanted_probes *key,
                       const struct wanted *wanted, live_site_list *unlinked)
{
    struct scope *scope;
    struct batch *batch;

    HASH_FIND(hh, reconciler->scopes, key, sizeof(*key), scope);
    if (!scope) {
        struct live_set *set = sites_add_set(reconciler->linker.sites, key->set, wanted);

        scope = xmalloc(sizeof(*scope));
        *scope = (struct scope){.key = *key, .set = set};
        HASH_ADD(hh, reconciler->scopes, key, sizeof(*key), scope);
        DL_FOREACH (set->batches, batch)
            add_link(reconciler, scope, batch, QUEUE_LATER);
        for (size_t i = 0; !set->scopes && i < set->probes->sites.count; i++)
            vec_push(unlinked, set->sites[i]);
        set->scopes++;
        set->is_shared = !key->scope.pid;
    }
    scope->version = reconciler->version;
}

/*
 * Whenever a link is closed, the kernel takes its breakpoints out of each process that no other
 * link wants them in. Behind a perf event it does that by itself, at such a process's first hit.
 */
static void clear_strays(struct reconciler *reconciler)
{
    for (struct scope *scope = reconciler->scopes; scope; scope = scope->hh.next) {
        struct link *link;

        DL_FOREACH2(scope->links, link, scope_next)
        {
            if (link->queue == QUEUE_NONE && link == link->batch->links &&
                !kernel_links_by_perf(reconciler->linker.kernel, &scope->key.scope))
                enqueue(reconciler, link, QUEUE_LATER);
        }
    }
}

void reconciler_want(struct reconciler *reconciler, const struct wanted *wanted)
{
    live_site_list unlinked = {0};
    struct scope *scope, *next;

    reconciler->version++;
    reconciler->costs = wanted->costs;
    reconciler->processes = wanted->targets.count;
    vec_each (probes, &wanted->probes) {
        follow_growth(reconciler, probes->set, wanted, &unlinked);
        want_scope(reconciler, probes, wanted, &unlinked);
    }
    HASH_ITER (hh, reconciler->scopes, scope, next) {
        if (scope->version != reconciler->version)
            retire_scope(reconciler, scope);
    }
    batch_sites(reconciler, &unlinked);
    vec_free(&unlinked);
    if (wanted->has_strays)
        clear_strays(reconciler);
    sites_update(reconciler->linker.sites, &reconciler->costs);
}

void reconciler_admit(struct reconciler *reconciler, const probe_list *tallies)
{
    live_site_list sites = {0};

    vec_each (tally, tallies)
        sites_switch_tally(reconciler->linker.sites, *tally, true, &sites);
    batch_sites(reconciler, &sites);
    vec_free(&sites);
}

void reconciler_park(struct reconciler *reconciler, const probe_list *tallies)
{
    live_site_list sites = {0};

    vec_each (tally, tallies)
        sites_switch_tally(reconciler->linker.sites, *tally, false, &sites);
    vec_each (site, &sites) {
        struct batch *batch = (*site)->batch;
        struct link *link;

        if (!batch)
            continue;
        vec_each (other, &batch->sites)
            (*other)->batch = (*other)->users ? batch : NULL;
        vec_keep(other, &batch->sites, (*other)->users);
        DL_FOREACH2(batch->links, link, batch_next)
        {
            if (link->is_made && link->queue != QUEUE_URGENT)
                enqueue(reconciler, link, QUEUE_URGENT);
        }
    }
    vec_free(&sites);
}

static struct link *next_link(const struct reconciler *reconciler)
{
    return reconciler->queues[QUEUE_URGENT] ?: reconciler->queues[QUEUE_NEW]
                                             ?: reconciler->queues[QUEUE_LATER];
}

/* Perf events close one at a time, and slowly. Making one, or an urgent close, waits behind them.
 */
static bool can_add(const struct reconciler *reconciler)
{
    return closer_backlog(reconciler->linker.closer) <
           (kernel_has_only_perf_links(reconciler->linker.kernel) ? 1 : MOST_CLOSING);
}

enum next_step reconciler_next(const struct reconciler *reconciler)
{
    const struct link *link = next_link(reconciler);

    if (!link)
        return STEP_NONE;
    if (link->queue == QUEUE_URGENT)
        return STEP_URGENT;
    return can_add(reconciler) ? STEP_PACED : STEP_BLOCKED;
}

static bool is_changing(const struct reconciler *reconciler)
{
    return reconciler->leaving || reconciler->queues[QUEUE_URGENT] ||
           closer_backlog(reconciler->linker.closer);
}

static uint64_t make_link(struct reconciler *reconciler, struct link *link)
{
    struct scope *scope = link->scope;
    struct live_set *set = scope->set;
    uint64_t started = thread_cpu_ns(pthread_self());

    if (link->is_made || is_changing(reconciler))
        kernel_set_handover(reconciler->linker.kernel, true);

    int error = linker_link(&reconciler->linker, &scope->key, &link->batch->sites, &link->fds);
    uint64_t taken = thread_cpu_ns(pthread_self()) - started;

    if (error && !scope->has_failed)
        vec_push(reconciler->linker.failures,
                 (struct attach_failure){.set = probe_set_ref(set->probes),
                                         .pid = scope->key.scope.pid,
                                         .error = error});
    scope->has_failed |= error != 0;
    link->site_count = link->batch->sites.count;
    if (link->queue == QUEUE_NEW && link->fds.count == 1 && link->site_count >= SMALLEST_BATCH)
        set->site_ns = (set->site_ns + (double)taken / (double)link->site_count) / 2;
    return taken;
}

uint64_t reconciler_step(struct reconciler *reconciler)
{
    struct link *link = next_link(reconciler);
    struct scope *scope = link->scope;
    bool stays = !scope->is_leaving && link->batch->sites.count;
    size_t removed =
        link->site_count - (stays ? MIN(link->batch->sites.count, link->site_count) : 0);
    fd_list old = link->fds;

    link->fds = (fd_list){0};

    /* Closing, on another thread, goes over the same sites and restores those that are removed. */
    uint64_t taken = stays ? make_link(reconciler, link) * (old.count ? 2 : 1) : 0;

    taken += (uint64_t)((double)removed * scope->set->site_ns);
    reconciler->progress.links += link->fds.count - old.count;
    linker_close(&reconciler->linker, &old);
    if (stays) {
        reconciler->progress.missing -= !link->is_made;
        link->is_made = true;
        enqueue(reconciler, link, QUEUE_NONE);
        return taken;
    }
    reconciler->progress.early_closes += scope->is_leaving && link->queue == QUEUE_URGENT &&
                                         link->batch->sites.count && reconciler->progress.missing;
    drop_link(reconciler, link);
    drop_if_unlinked(reconciler, scope);
    sites_update(reconciler->linker.sites, &reconciler->costs);
    return taken;
}

struct link_progress reconciler_progress(struct reconciler *reconciler)
{
    reconciler->progress.can_add = can_add(reconciler);
    reconciler->progress.is_changing = is_changing(reconciler);
    if (!reconciler->progress.is_changing)
        kernel_set_handover(reconciler->linker.kernel, false);
    return reconciler->progress;
}
