#include "collect/collector.h"

#include "collect/events.h"
#include "collect/listing.h"
#include "collect/profile.h"
#include "collect/remarks.h"
#include "collect/series.h"
#include "snapshot/names.h"
#include "snapshot/row.h"
#include "util/prefetch.h"

#include <unistd.h>

/* How long to wait for a thread that was preempted while it made a row. */
#define LEARN_TRIES 50
#define LEARN_PAUSE_US 200
#define LOOKAHEAD ((size_t)6) /* rows */

struct collector {
    struct prober *prober;
    struct ledger ledger;
    struct cell_reader cells;
    struct sweeper sweeper;
    bool is_tidy; /* a report has swept since the last call to tidy */
    struct events *events;
    uint64_t spent_before_ns;
    uint64_t losses[LOSS_COUNT];
    uint64_t losses_before[LOSS_COUNT];
    struct listing listing;
    struct profile profile;
};

int collector_new(struct event_base *loop, struct prober *prober, struct collector **result)
{
    struct collector *collector = *result = xcalloc(1, sizeof(*collector));
    const struct cpu_counters calibration = cells_read_counters(prober->kernel);

    collector->prober = prober;
    collector->cells.kernel = prober->kernel;
    collector->profile.ledger = &collector->ledger;
    collector->profile.cells = &collector->cells;
    collector->sweeper.ledger = &collector->ledger;
    collector->spent_before_ns = calibration.spent_ns;
    memcpy(collector->losses_before, calibration.losses, sizeof(calibration.losses));
    ledger_init(&collector->ledger, prober);
    return events_new(loop, &collector->ledger, &collector->events);
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    events_free(collector->events);
    sweeper_free(&collector->sweeper);
    cells_free(&collector->cells);
    ledger_free(&collector->ledger);
    profile_free(&collector->profile);
    listing_free(&collector->listing);
    free(collector);
}

static void learn_rows(struct collector *collector)
{
    for (int try = 0; try < LEARN_TRIES && !ledger_learn(&collector->ledger); try++)
        usleep(LEARN_PAUSE_US);
}

void collector_catch_up(struct collector *collector)
{
    learn_rows(collector);
    events_drain(collector->events);
}

void collector_forget(struct collector *collector, const struct target *target, uint64_t at_ns)
{
    learn_rows(collector);
    events_forget(collector->events, target->attachment.slot, at_ns);
}

/* The kernel's counters come first, so that nothing is both in them and found by the sweep. */
static uint64_t read_losses(struct collector *collector)
{
    struct cpu_counters counters = cells_read_counters(collector->prober->kernel);
    const struct sweeper *sweeper = &collector->sweeper;

    sweeper_run(&collector->sweeper);
    collector->is_tidy = true;
    counters.losses[LOSS_ROWS_FULL] += events_past_row_limit(collector->events);
    for (size_t cause = 0; cause < LOSS_COUNT; cause++)
        collector->losses[cause] =
            MAX(collector->losses[cause],
                counters.losses[cause] + sweeper->removed[cause] + sweeper->left[cause]);
    return counters.spent_ns - collector->spent_before_ns;
}

void collector_tidy(struct collector *collector)
{
    if (!collector->is_tidy) {
        collector_catch_up(collector);
        read_losses(collector);
    }
    collector->is_tidy = false;
}

static void fill_losses(struct collector *collector, struct snapshot *snapshot)
{
    struct loss *losses = arena_array(snapshot->arena, struct loss, LOSS_COUNT);

    /* A task that is open at the end has not finished. */
    for (size_t id = 1; snapshot->reason == REASON_FINAL && id < collector->sweeper.running.count;
         id++) {
        if (collector->prober->catalog.tallies.all.items[id]->metric->kind == METRIC_TASK) {
            collector->losses[LOSS_UNFINISHED] += collector->sweeper.running.items[id];
            collector->sweeper.running.items[id] = 0;
        }
    }
    snapshot->losses = losses;
    for (size_t cause = 0; cause < LOSS_COUNT; cause++) {
        uint64_t count = collector->losses[cause] - collector->losses_before[cause];

        if (count)
            losses[snapshot->loss_count++] = (struct loss){loss_name(cause), count};
    }
}

static void fill_row(struct collector *collector, const struct kept_row *kept,
                     struct snapshot *snapshot, uint64_t began_ns, struct row *row)
{
    const struct tally *tally = kept->tally;
    const struct metric_spec *metric = tally->metric;
    const struct tally_entry *entry = &collector->prober->kernel->tallies[tally->id];

    *row = (struct row){
        .name = kept->name,
        .group = tally->group->name,
        .description = metric->description,
        .unit = metric->unit,
        .kind = metric->kind,
        .labels = kept->labels,
        .label_count = kept->label_count,
        .since_ns = MAX(tally->since_ns, began_ns) - began_ns,
        .observed = tally_observed(tally, began_ns + snapshot->elapsed_ns),
        .sampled = tally->parked,
        .approximate = entry->tail_exits > 0,
        .never_fired = !entry->fired,
        .cpu_clock = metric->cpu_clock && !tally->in_goroutines,
        .running =
            metric->label_count ? kept->running : collector->sweeper.running.items[tally->id],
    };
    if (metric_sink(metric) == SINK_EVENT)
        events_fill(collector->events, kept, snapshot->arena, row);
    else if (kept->is_method)
        profile_fill_method(&collector->profile, kept, &row->method);
    else
        series_fill(&collector->cells, kept, snapshot->arena, row);
}

/* Between reports the caches go cold, and filling a row would wait for one pointer after another.
 */
static void look_ahead(const struct collector *collector, size_t at, const struct row *row)
{
    struct kept_row *const *rows = &collector->listing.rows.items[at];

    if (at + 3 * LOOKAHEAD >= collector->listing.rows.count)
        return;
    prefetch(rows[3 * LOOKAHEAD], sizeof(struct kept_row) + sizeof(struct series));
    prefetch(rows[2 * LOOKAHEAD]->tally, sizeof(struct tally));
    prefetch(row + LOOKAHEAD, sizeof(*row));
    series_prefetch(&collector->cells, rows[LOOKAHEAD], rows[2 * LOOKAHEAD]);
}

static void fill_rows(struct collector *collector, struct snapshot *snapshot, uint64_t began_ns)
{
    const struct listing *listing = &collector->listing;
    struct row *rows = arena_take(snapshot->arena, listing->rows.count, sizeof(*rows));

    for (size_t i = 0; i < listing->rows.count; i++) {
        struct kept_row *kept = listing->rows.items[i];
        struct row *row = &rows[snapshot->row_count];

        look_ahead(collector, i, row);
        kept->index = NO_ROW;
        if (!kept->tally->group->enabled || kept->tally->is_left_out)
            continue;
        fill_row(collector, kept, snapshot, began_ns, row);
        if (row->kind != METRIC_TASK || !row->label_count || row_count(row))
            kept->index = (uint32_t)snapshot->row_count++;
    }
    snapshot->rows = rows;
    snapshot->source = snapshot_ref(collector->ledger.thread_names);
    profile_finish(&collector->profile, snapshot, rows);
}

void collector_fill(struct collector *collector, struct snapshot *snapshot, uint64_t began_ns,
                    note_list *notes)
{
    collector_catch_up(collector);
    cells_read(&collector->cells, (uint32_t)collector->ledger.nodes.count);
    snapshot->probe_ns = read_losses(collector);
    fill_losses(collector, snapshot);
    listing_update(&collector->listing, &collector->ledger);
    fill_rows(collector, snapshot, began_ns);
    remarks_add(&collector->ledger, &collector->sweeper, snapshot, notes);
}

static bool is_in_group(const struct tally *tally, const char *group)
{
    return !group || strcmp(tally->group->name, group) == 0;
}

void collector_reset(struct collector *collector, const char *group)
{
    const struct tallies *tallies = &collector->prober->catalog.tallies;
    const struct kernel *kernel = collector->prober->kernel;
    const struct ledger *ledger = &collector->ledger;
    uint64_t now = now_ns();

    collector_catch_up(collector);
    /* The extremes go first: a hit in between is then in them, whether it is counted or not. */
    for (uint32_t id = 0; id < ledger->nodes.count; id++) {
        if (ledger->nodes.items[id].row && is_in_group(ledger->nodes.items[id].row->tally, group))
            kernel->nodes[id].lowest = kernel->nodes[id].highest = 0;
    }
    cells_read(&collector->cells, (uint32_t)ledger->nodes.count);
    for (uint32_t id = 0; id < ledger->nodes.count; id++) {
        if (ledger->nodes.items[id].row && is_in_group(ledger->nodes.items[id].row->tally, group))
            cells_reset(&collector->cells, id);
    }
    for (size_t id = 1; id < tallies->published; id++) {
        struct tally *tally = tallies->all.items[id];

        if (!is_in_group(tally, group))
            continue;
        tally_reset(tally, now);
        kernel->tallies[id].tail_exits = 0;
        if (metric_sink(tally->metric) == SINK_EVENT)
            events_reset(collector->events, tally);
    }
    if (!group) {
        read_losses(collector);
        memcpy(collector->losses_before, collector->losses, sizeof(collector->losses));
    }
}
