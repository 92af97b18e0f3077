#include "collect/events.h"

#include "collect/labels.h"
#include "collect/memory.h"
#include "util/log.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <event2/event.h>
#include <math.h>

struct event_row {
    const struct tally *tally;
    struct pauses pauses;
    int64_t requested;
    int64_t free_at_requested;
    struct heap_area area;
};

struct tally_clock {
    const struct tally *tally;
    uint32_t epoch; /* the tally's, at the last collection */
    struct gc_clock clock;
};

struct events {
    struct ledger *ledger;
    struct ring_buffer *ring;
    struct event *on_filling;
    VEC(struct event_row *) rows;
    VEC(struct tally_clock) clocks;
    uint64_t past_row_limit;
    size_t records_left;  /* in this drain */
    uint16_t ending_slot; /* during events_forget; otherwise 0 */
    uint64_t ending_ns;
};

static int64_t slot_of(const struct event_record *record, enum slot slot, int64_t otherwise)
{
    return record->present >> slot & 1 ? (int64_t)record->values[slot] : otherwise;
}

static struct tally_clock *clock_of(struct events *events, const struct tally *tally)
{
    vec_each (known, &events->clocks) {
        if (known->tally == tally)
            return known;
    }
    return vec_push(&events->clocks, (struct tally_clock){.tally = tally});
}

/* The tally of the collections that a heap's resizes are set against, or NULL. */
static const struct tally *collections_of(const struct events *events, const struct tally *heap)
{
    const struct tallies *tallies = &events->ledger->prober->catalog.tallies;

    for (size_t id = 1; heap->metric->gc && id < tallies->published; id++) {
        const struct tally *tally = tallies->all.items[id];

        if (tally->metric == heap->metric->gc && tally->is_attached && tally->group->enabled)
            return tally;
    }
    return NULL;
}

static void row_clear(struct event_row *row)
{
    row->pauses.histogram = (struct histogram){.layout = row->tally->metric->layout};
    row->pauses.buckets.count = 0;
    row->requested = 0;
    row->free_at_requested = UNKNOWN;
    row->area.heap.expansions = row->area.heap.contractions = (struct resizes){0};
}

static void add_collection(struct events *events, struct event_row *row,
                           const struct event_record *record)
{
    struct tally_clock *clock = clock_of(events, row->tally);
    int64_t pause = MAX(slot_of(record, SLOT_VALUE, (int64_t)record->duration_ns), 0);

    /* Others may have been missed since the last that was seen. */
    if (clock->epoch != record->epoch)
        clock->clock.last_ends.count = 0;
    clock->epoch = record->epoch;
    gc_clock_add(&clock->clock, record->process, record->end_ns, (uint64_t)pause);
    pauses_add(&row->pauses, pause);
    if (slot_of(record, SLOT_GC_REQUESTED, 0)) {
        row->requested++;
        row->free_at_requested = slot_of(record, SLOT_GC_FREE, UNKNOWN);
    }
}

static void add_resize(struct events *events, struct event_row *row,
                       const struct event_record *record)
{
    const struct tally *tally = row->tally;
    struct resizes *resizes =
        heap_area_resize(&row->area, record->process, slot_of(record, SLOT_HEAP_SIZE, UNKNOWN),
                         slot_of(record, SLOT_HEAP_DELTA, UNKNOWN));

    if (!resizes)
        return;

    const struct tally *gc = collections_of(events, tally);
    const struct gc_clock *clock = gc ? &clock_of(events, gc)->clock : NULL;
    auto_buffer struct buffer reason = {0};
    bool has_reason =
        record->present >> SLOT_HEAP_REASON & 1 &&
        label_text(events->ledger->prober, &tally->metric->reason, tally->types[SLOT_HEAP_REASON],
                   record->values[SLOT_HEAP_REASON], &reason);

    resizes->last.duration = slot_of(record, SLOT_HEAP_DURATION, UNKNOWN);
    resizes->last.reason =
        has_reason ? ledger_intern(events->ledger, buffer_string(&reason)) : NULL;
    resizes->last.gc_count = clock ? clock->collections : UNKNOWN;
    resizes->last.gc_percent = clock ? gc_percent_recent(clock) : NAN;
}

static void end_program(struct events *events)
{
    vec_each (row, &events->rows)
        heap_area_forget(&(*row)->area, events->ending_slot);
    vec_each (clock, &events->clocks)
        per_process_forget(&clock->clock.last_ends, events->ending_slot);
    events->ending_slot = 0;
}

static int on_record(void *context, void *data, size_t size)
{
    struct events *events = context;
    const struct event_record *record = data;
    const struct tallies *tallies = &events->ledger->prober->catalog.tallies;
    struct tally *tally = tallies->all.items[record->tally];
    struct kept_row *kept =
        ledger_row(events->ledger, tally, record->values, record->present, tallies->max_rows)
            ?: ledger_home(events->ledger, tally);

    (void)size;
    if (record->process == events->ending_slot && record->end_ns > events->ending_ns)
        end_program(events);
    events->past_row_limit +=
        tally->metric->label_count && kept == ledger_book(events->ledger, tally)->home;
    if (!kept->events) {
        kept->events = arena_array(events->ledger->arena, struct event_row, 1);
        *kept->events = (struct event_row){.tally = tally, .area.heap.size = UNKNOWN};
        row_clear(*vec_push(&events->rows, kept->events));
    }
    if (tally->metric->kind == METRIC_GC)
        add_collection(events, kept->events, record);
    else
        add_resize(events, kept->events, record);
    return --events->records_left ? 0 : -EAGAIN;
}

/* libbpf reads for as long as a target writes, so it is stopped after one ring's worth. */
void events_drain(struct events *events)
{
    events->records_left =
        events->ledger->prober->kernel->sizes.event_bytes / sizeof(struct event_record);
    ring_buffer__consume(events->ring);
}

static void on_filling(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    events_drain(context);
}

int events_new(struct event_base *loop, struct ledger *ledger, struct events **result)
{
    int map = ledger->prober->kernel->maps.events;
    struct events *events = *result = xcalloc(1, sizeof(*events));

    events->ledger = ledger;
    events->ring = ring_buffer__new(map, on_record, events, NULL);
    events->on_filling = event_new(loop, map, EV_READ | EV_PERSIST | EV_ET, on_filling, events);
    if (!events->ring || event_add(events->on_filling, NULL))
        return fail(-EIO, "cannot read the kernel's events: %m");
    return 0;
}

void events_free(struct events *events)
{
    if (!events)
        return;
    vec_each (row, &events->rows) {
        vec_free(&(*row)->pauses.buckets);
        vec_free(&(*row)->area.sizes);
    }
    vec_each (clock, &events->clocks)
        vec_free(&clock->clock.last_ends);
    vec_free(&events->rows);
    vec_free(&events->clocks);
    event_free(events->on_filling);
    ring_buffer__free(events->ring);
    free(events);
}

void events_forget(struct events *events, uint16_t slot, uint64_t at_ns)
{
    events->ending_slot = slot;
    events->ending_ns = at_ns;
    events_drain(events);
    end_program(events);
}

void events_reset(struct events *events, const struct tally *tally)
{
    struct tally_clock *clock = clock_of(events, tally);

    vec_free(&clock->clock.last_ends);
    *clock = (struct tally_clock){.tally = tally};
    vec_each (row, &events->rows) {
        if ((*row)->tally == tally)
            row_clear(*row);
    }
}

void events_fill(struct events *events, const struct kept_row *kept, struct arena *arena,
                 struct row *row)
{
    const struct tally *tally = kept->tally;
    struct event_row empty = {.tally = tally, .area.heap.size = UNKNOWN};
    const struct event_row *own = kept->events ?: &empty;

    row_clear(&empty);
    if (row->kind == METRIC_HEAP) {
        const struct tally *gc = collections_of(events, tally);

        row->heap = own->area.heap;
        row->approximate |= gc && tally_observed(gc, now_ns()) < 1;
        return;
    }

    const struct gc_clock *clock = &clock_of(events, tally)->clock;
    size_t count = own->pauses.buckets.count;

    row->gc = (struct gc){
        .pauses = own->pauses.histogram,
        .percent = gc_percent_recent(clock),
        .percent_total = gc_percent_total(clock),
        .requested = tally->filled_slots >> SLOT_GC_REQUESTED & 1 ? own->requested : UNKNOWN,
        .free_at_requested = own->free_at_requested,
    };
    row->gc.pauses.bucket_count = count;
    row->gc.pauses.buckets =
        arena_copy(arena, own->pauses.buckets.items, count * sizeof(struct bucket));
}

uint64_t events_past_row_limit(const struct events *events)
{
    return events->past_row_limit;
}
