/* Builds the sample snapshots. */
#include "sample.h"

#include "snapshot/histogram.h"
#include "snapshot/row.h"

#include <math.h>

#define MAX_SAMPLE_ROWS 32
#define START_TIME 1798909200 /* 2027-01-02T17:00:00Z */

#define histogram_of(maker, layout, ...)                                       \
    sample_histogram((maker)->arena, (layout), (const int64_t[]){__VA_ARGS__}, \
                     ARRAY_SIZE(((const int64_t[]){__VA_ARGS__})), (maker)->times)

struct maker {
    struct snapshot *snapshot;
    struct arena *arena;
    struct row *rows;
    const char *group;
    uint64_t times;
};

struct histogram sample_histogram(struct arena *arena, const struct bucket_layout *layout,
                                  const int64_t *values, size_t count, uint64_t times)
{
    struct histogram result = {.layout = layout ? *layout : (struct bucket_layout){0}};
    uint32_t total = bucket_total(&result.layout);
    auto_free uint64_t *counts = xcalloc(total, sizeof(*counts));
    struct bucket *buckets = arena_array(arena, struct bucket, MIN(count, total));

    for (size_t i = 0; i < count; i++) {
        int64_t part;

        result.min = i ? MIN(result.min, values[i]) : values[i];
        result.max = i ? MAX(result.max, values[i]) : values[i];
        result.sum_overflowed |= __builtin_mul_overflow(values[i], times, &part);
        result.sum_overflowed |= __builtin_add_overflow(result.sum, part, &result.sum);
        counts[bucket_index(&result.layout, values[i])] += times;
    }
    for (uint32_t i = 0; i < total; i++)
        if (counts[i])
            buckets[result.bucket_count++] = (struct bucket){i, counts[i]};
    result.count = count * times;
    result.buckets = buckets;
    return result;
}

const struct row *sample_row(const struct snapshot *snapshot, const char *name, const char *label)
{
    for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->row_count; row++)
        if (strcmp(row->name, name) == 0 &&
            (!label || (row->label_count && strcmp(row->labels[0].value, label) == 0)))
            return row;
    abort();
}

static struct maker start(unsigned seconds, size_t capacity)
{
    static const struct target_info target = {41, "postgres", "postgres, malloc"};
    struct snapshot *snapshot = snapshot_new();
    struct row *rows = arena_array(snapshot->arena, struct row, capacity);

    memcpy(snapshot->session_id, SAMPLE_SESSION, sizeof(SAMPLE_SESSION));
    snapshot->time.tv_sec = START_TIME + seconds;
    snapshot->elapsed_ns = seconds * NS_PER_S;
    snapshot->probe_ns = seconds * (5 * NS_PER_MS);
    snapshot->overhead_percent = 0.5;
    snapshot->budget_percent = 5;
    snapshot->targets = &target;
    snapshot->target_count = 1;
    snapshot->rows = rows;
    return (struct maker){snapshot, snapshot->arena, rows, "probes", seconds};
}

static struct row *add(struct maker *maker, enum metric_kind kind, const char *name,
                       const char *unit, struct label label)
{
    struct row *row = &maker->rows[maker->snapshot->row_count++];

    *row = (struct row){.name = name, .group = maker->group, .unit = unit, .kind = kind};
    row->observed = 1;
    if (label.name) {
        row->labels = arena_copy(maker->arena, &label, sizeof(label));
        row->label_count = 1;
    }
    return row;
}

static void add_io(struct maker *maker)
{
    const struct bucket_layout sizes = {.low = 0, .high = 4096, .count = 4};
    const struct label none = {0};
    struct row *row = add(maker, METRIC_COUNTER, "reads", NULL, none);

    row->description = "Calls to read";
    row->counter = 300 * maker->times;
    add(maker, METRIC_COUNTER, "writes", NULL, none)->counter = 100 * maker->times;
    add(maker, METRIC_COUNTER, "syncs", NULL, none)->never_fired = true;
    add(maker, METRIC_COUNTER, "read_bytes", "bytes", none)->counter = 2048 * maker->times;
    add(maker, METRIC_COUNTER, "io_time", "ns", none)->counter = 1500000 * maker->times;
    add(maker, METRIC_GAUGE, "balance", NULL, none)->gauge = -7;
    add(maker, METRIC_GAUGE, "capacity", "bytes", none)->gauge = UNKNOWN;
    add(maker, METRIC_HISTOGRAM, "read_size", "bytes", none)->histogram =
        histogram_of(maker, &sizes, 100, 1024, 1500, 9000);
    row = add(maker, METRIC_TIMER, "flush", "ns", none);
    row->histogram = histogram_of(maker, NULL, 1000, 2000, 2000, 5000, 990000);
    row->running = 2;
    row = add(maker, METRIC_TIMER, "lookup", "ns", none);
    row->histogram = histogram_of(maker, NULL, 40, 50, 60);
    row->observed = 0.25;
    row->sampled = true;
}

static void add_runtime(struct maker *maker)
{
    struct row *row;

    add(maker, METRIC_GC, "gc", "ns", (struct label){"cause", "allocation"})->gc =
        (struct gc){histogram_of(maker, NULL, 4000000, 6000000), NAN, 3, 0, UNKNOWN};
    add(maker, METRIC_GC, "gc", "ns", (struct label){"cause", "System.gc"})->gc =
        (struct gc){histogram_of(maker, NULL, 20000000), NAN, 3, (int64_t)maker->times, 1 << 20};
    add(maker, METRIC_HEAP, "heap", "bytes", (struct label){"area", "old"})->heap = (struct heap){
        .size = 64 << 20,
        .expansions = {2 * maker->times,
                       (8 << 20) * maker->times,
                       {4 << 20, 150000, "allocation", 3, 2.5}},
    };
    row = add(maker, METRIC_TASK, "jobs", "ns", (struct label){"type", "compile"});
    row_set_task(maker->arena, row,
                 (struct task){histogram_of(maker, NULL, 3000000, 7000000),
                               histogram_of(maker, NULL, 2000000, 4000000),
                               histogram_of(maker, NULL, 1000000, 3000000)});
}

/* CPU time is half of wall time. */
static struct call_figures calls(const struct maker *maker, uint64_t count, int64_t inclusive_ms,
                                 int64_t exclusive_ms)
{
    int64_t scale = (int64_t)(maker->times * NS_PER_MS);

    return (struct call_figures){count * maker->times,
                                 {inclusive_ms * scale, exclusive_ms * scale},
                                 {inclusive_ms * scale / 2, exclusive_ms * scale / 2}};
}

static void link_methods(struct maker *maker, uint32_t caller, uint32_t callee)
{
    struct method *from = &maker->rows[caller].method;
    struct method *to = &maker->rows[callee].method;

    from->callees =
        arena_copy(maker->arena, &(struct edge){callee, to->figures}, sizeof(struct edge));
    to->callers =
        arena_copy(maker->arena, &(struct edge){caller, to->figures}, sizeof(struct edge));
    from->callee_count = to->caller_count = 1;
}

/* On each of two threads, serve calls parse, which calls lex. */
static void add_profile(struct maker *maker)
{
    static const char *const names[] = {"serve", "parse", "lex"};
    static const char *const threads[] = {"main/41", "worker/42"};
    const struct call_figures figures[] = {calls(maker, 1, 100, 20), calls(maker, 10, 80, 50),
                                           calls(maker, 200, 30, 30)};
    struct call_path *paths = arena_array(maker->arena, struct call_path, 6);
    uint32_t first = (uint32_t)maker->snapshot->row_count;

    for (uint32_t i = 0; i < 6; i++) {
        struct label thread = {"thread", threads[i % 2]};

        add(maker, METRIC_METHOD, names[i / 2], "ns", thread)->method.figures = figures[i / 2];
        paths[i] = (struct call_path){i < 2 ? NO_PATH : i - 2, first + i, figures[i / 2]};
        if (i >= 2)
            link_methods(maker, first + i - 2, first + i);
    }
    maker->snapshot->paths = paths;
    maker->snapshot->path_count = 6;
}

struct snapshot *sample_snapshot(unsigned seconds)
{
    static const struct group groups[] = {{"io", "Reads and flushes", true},
                                          {"runtime", NULL, true},
                                          {"profile", NULL, true},
                                          {SAMPLE_HOSTILE, SAMPLE_HOSTILE, true},
                                          {"idle", "Not attached", false}};
    static const struct note notes[] = {{"capacity", "left out: this build has no such probe"},
                                        {SAMPLE_HOSTILE, SAMPLE_HOSTILE}};
    struct maker maker = start(seconds, MAX_SAMPLE_ROWS);
    struct snapshot *snapshot = maker.snapshot;
    const struct loss losses[] = {{"unwound", 3 * maker.times}, {"rows_full", maker.times}};

    maker.group = groups[0].name;
    add_io(&maker);
    maker.group = groups[1].name;
    add_runtime(&maker);
    maker.group = groups[2].name;
    add_profile(&maker);
    maker.group = groups[3].name;

    struct row *row =
        add(&maker, METRIC_COUNTER, SAMPLE_HOSTILE, NULL, (struct label){"key", SAMPLE_HOSTILE});

    row->description = SAMPLE_HOSTILE;
    row->counter = 5 * maker.times;
    snapshot->groups = groups;
    snapshot->group_count = ARRAY_SIZE(groups);
    snapshot->losses = arena_copy(maker.arena, losses, sizeof(losses));
    snapshot->loss_count = ARRAY_SIZE(losses);
    snapshot->notes = notes;
    snapshot->note_count = ARRAY_SIZE(notes);
    return snapshot;
}

struct snapshot *sample_large(enum metric_kind kind, size_t count)
{
    static const struct group group = {"probes", NULL, true};
    struct maker maker = start(1, count);
    struct call_path *paths = arena_array(maker.arena, struct call_path, count);

    for (uint32_t i = 0; i < count; i++) {
        const char *name = arena_printf(maker.arena, "function_%u", i);
        struct row *row =
            add(&maker, kind, name, kind == METRIC_COUNTER ? NULL : "ns", (struct label){0});
        int64_t base = 1000 + (int64_t)i * 37 % 9000;

        if (kind == METRIC_COUNTER)
            row->counter = i + 1;
        if (kind == METRIC_TIMER)
            row->histogram = histogram_of(&maker, NULL, base, base + 99, base * 2, base * 9);
        if (kind != METRIC_METHOD)
            continue;
        /* Chains of ten. */
        row->method.figures = calls(&maker, i + 1, 10 - i % 10, 1);
        paths[i] = (struct call_path){i % 10 ? i - 1 : NO_PATH, i, row->method.figures};
        maker.snapshot->path_count++;
        if (i % 10)
            link_methods(&maker, i - 1, i);
    }
    maker.snapshot->paths = paths;
    maker.snapshot->groups = &group;
    maker.snapshot->group_count = 1;
    return maker.snapshot;
}
