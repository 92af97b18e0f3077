/* Copies a snapshot with all that it points to. */
#include "snapshot/combine.h"
#include "snapshot/row.h"

/* Replaces an array by a copy in the arena, and returns that so that it can be changed. */
#define own_array(arena, items, count) \
    ((void *)((items) = arena_copy((arena), (items), (count) * sizeof(*(items)))))

static void own_text(struct arena *arena, const char **text)
{
    *text = arena_strdup(arena, *text);
}

static void own_buckets(struct arena *arena, struct histogram *histogram)
{
    own_array(arena, histogram->buckets, histogram->bucket_count);
}

static void own_figures(struct arena *arena, struct row *row)
{
    switch (row->kind) {
    case METRIC_COUNTER:
    case METRIC_GAUGE:
        break;
    case METRIC_HISTOGRAM:
    case METRIC_TIMER:
        own_buckets(arena, &row->histogram);
        break;
    case METRIC_METHOD:
        own_array(arena, row->method.callers, row->method.caller_count);
        own_array(arena, row->method.callees, row->method.callee_count);
        break;
    case METRIC_GC:
        own_buckets(arena, &row->gc.pauses);
        break;
    case METRIC_HEAP:
        own_text(arena, &row->heap.expansions.last.reason);
        own_text(arena, &row->heap.contractions.last.reason);
        break;
    case METRIC_TASK: {
        struct task *task = row_set_task(arena, row, *row->task);

        own_buckets(arena, &task->life);
        own_buckets(arena, &task->execution);
        own_buckets(arena, &task->wait);
        break;
    }
    }
}

static void own_row(struct arena *arena, struct row *row)
{
    struct label *labels = own_array(arena, row->labels, row->label_count);

    own_text(arena, &row->name);
    own_text(arena, &row->group);
    own_text(arena, &row->description);
    own_text(arena, &row->unit);
    for (size_t i = 0; i < row->label_count; i++) {
        own_text(arena, &labels[i].name);
        own_text(arena, &labels[i].value);
    }
    own_figures(arena, row);
}

struct snapshot *snapshot_copy(const struct snapshot *snapshot)
{
    struct snapshot *copy = snapshot_like(snapshot);
    struct arena *arena = copy->arena;
    struct target_info *targets = own_array(arena, copy->targets, copy->target_count);
    struct group *groups = own_array(arena, copy->groups, copy->group_count);
    struct row *rows = own_array(arena, copy->rows, copy->row_count);
    struct loss *losses = own_array(arena, copy->losses, copy->loss_count);
    struct note *notes = own_array(arena, copy->notes, copy->note_count);

    own_array(arena, copy->paths, copy->path_count);
    for (size_t i = 0; i < copy->target_count; i++) {
        own_text(arena, &targets[i].name);
        own_text(arena, &targets[i].runtime);
    }
    for (size_t i = 0; i < copy->group_count; i++) {
        own_text(arena, &groups[i].name);
        own_text(arena, &groups[i].description);
    }
    for (size_t i = 0; i < copy->row_count; i++)
        own_row(arena, &rows[i]);
    for (size_t i = 0; i < copy->loss_count; i++)
        own_text(arena, &losses[i].cause);
    for (size_t i = 0; i < copy->note_count; i++) {
        own_text(arena, &notes[i].subject);
        own_text(arena, &notes[i].text);
    }
    return copy;
}
