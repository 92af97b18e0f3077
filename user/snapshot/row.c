/* A row's identity, and the figures that every kind has. */
#include "snapshot/row.h"

#include <math.h>

struct row_index {
    const struct snapshot *snapshot;
    size_t expected; /* the row after the last one found */
    htab_t table;    /* built when that guess first fails */
};

static bool same_text(const char *a, const char *b)
{
    return a == b || strcmp(a, b) == 0;
}

const char *row_label(const struct row *row, const char *name)
{
    for (size_t i = 0; i < row->label_count; i++)
        if (same_text(row->labels[i].name, name))
            return row->labels[i].value;
    return NULL;
}

bool row_same_metric(const struct row *a, const struct row *b)
{
    return a->kind == b->kind && same_text(a->name, b->name) && same_text(a->group, b->group);
}

static bool same_value(const struct label *a, const struct label *b)
{
    return same_text(a->value, b->value);
}

static bool same_value_or_thread(const struct label *a, const struct label *b)
{
    const char *id = strrchr(a->value, '/');

    return same_value(a, b) ||
           (id && same_text(a->name, "thread") && same_text(id, strrchr(b->value, '/') ?: ""));
}

static bool rows_match(const struct row *a, const struct row *b,
                       bool (*values_match)(const struct label *, const struct label *))
{
    if (a->label_count != b->label_count || !row_same_metric(a, b))
        return false;
    for (size_t i = 0; a->labels != b->labels && i < a->label_count; i++)
        if (!values_match(&a->labels[i], &b->labels[i]) ||
            !same_text(a->labels[i].name, b->labels[i].name))
            return false;
    return true;
}

bool row_same(const struct row *a, const struct row *b)
{
    return rows_match(a, b, same_value);
}

size_t snapshot_metric_end(const struct snapshot *snapshot, size_t first)
{
    size_t end = first + 1;

    while (end < snapshot->row_count &&
           row_same_metric(&snapshot->rows[first], &snapshot->rows[end]))
        end++;
    return end;
}

uint64_t snapshot_latest_since(const struct snapshot *snapshot)
{
    uint64_t latest = 0;

    for (size_t i = 0; i < snapshot->row_count; i++)
        latest = MAX(latest, snapshot->rows[i].since_ns);
    return latest;
}

const struct histogram *row_histogram(const struct row *row)
{
    switch (row->kind) {
    case METRIC_HISTOGRAM:
    case METRIC_TIMER:
        return &row->histogram;
    case METRIC_GC:
        return &row->gc.pauses;
    case METRIC_TASK:
        return &row->task->life;
    default:
        return NULL;
    }
}

double figure_or_nan(int64_t figure)
{
    return figure == UNKNOWN ? NAN : (double)figure;
}

struct task *row_set_task(struct arena *arena, struct row *row, struct task task)
{
    struct task *own = arena_copy(arena, &task, sizeof(task));

    row->task = own;
    return own;
}

uint64_t row_count(const struct row *row)
{
    switch (row->kind) {
    case METRIC_COUNTER:
        return row->counter;
    case METRIC_GAUGE:
        return 0;
    case METRIC_METHOD:
        return row->method.figures.count;
    case METRIC_HEAP:
        return row->heap.expansions.count + row->heap.contractions.count;
    default:
        return row_histogram(row)->count;
    }
}

const char *row_unit(const struct row *row)
{
    switch (row->kind) {
    case METRIC_COUNTER:
    case METRIC_GAUGE:
    case METRIC_HISTOGRAM:
        return row->unit;
    case METRIC_HEAP:
        return "bytes";
    default:
        return "ns";
    }
}

bool row_is_sampled(const struct row *row)
{
    return row->sampled || row->observed < 1;
}

uint64_t row_span_ns(const struct snapshot *snapshot, const struct row *row)
{
    return snapshot->elapsed_ns - MIN(row->since_ns, snapshot->elapsed_ns);
}

double row_rate(const struct snapshot *snapshot, const struct row *row, double amount)
{
    double seconds = (double)row_span_ns(snapshot, row) * row->observed / (double)NS_PER_S;

    return seconds > 0 ? amount / seconds : NAN;
}

/* A bare number says nothing, unless the user chose the expression that gave it. */
static bool needs_name(const struct label *label)
{
    return !label->value[strspn(label->value, "-0123456789")] && strcmp(label->name, "key") != 0;
}

void row_title(struct buffer *out, const struct row *row, enum text_mode mode)
{
    text_append(out, row->name, mode);
    for (size_t i = 0; i < row->label_count; i++) {
        buffer_puts(out, i ? ", " : "[");
        if (row->label_count > 1 || needs_name(&row->labels[i])) {
            text_append(out, row->labels[i].name, mode);
            buffer_putc(out, '=');
        }
        text_append(out, row->labels[i].value, mode);
    }
    if (row->label_count)
        buffer_putc(out, ']');
}

static hashval_t hash_text(const char *text, hashval_t seed)
{
    return iterative_hash(text, strlen(text), seed);
}

static hashval_t hash_entry(const void *entry)
{
    const struct row *row = entry;
    hashval_t hash = hash_text(row->name, hash_text(row->group, 0));

    for (size_t i = 0; i < row->label_count; i++)
        hash = hash_text(row->labels[i].value, hash);
    return hash;
}

static int same_entry(const void *a, const void *b)
{
    return row_same(a, b);
}

htab_t row_table_new(size_t count)
{
    return htab_create(2 * count, hash_entry, same_entry, NULL);
}

struct row_index *row_index_new(const struct snapshot *snapshot)
{
    struct row_index *index = xcalloc(1, sizeof(*index));

    index->snapshot = snapshot;
    return index;
}

const struct row *row_index_find(struct row_index *index, const struct row *like)
{
    const struct row *rows = index->snapshot->rows;
    size_t count = index->snapshot->row_count;

    if (index->expected < count && row_same(&rows[index->expected], like))
        return &rows[index->expected++];
    if (!index->table) {
        index->table = row_table_new(count);
        for (size_t i = count; i--;)
            *htab_find_slot(index->table, &rows[i], INSERT) = (void *)&rows[i];
    }

    const struct row *found = htab_find(index->table, like);

    /* A thread that is renamed keeps its row, and the row its place. */
    if (!found && index->expected < count &&
        rows_match(&rows[index->expected], like, same_value_or_thread))
        found = &rows[index->expected];
    if (found)
        index->expected = (size_t)(found - rows) + 1;
    return found;
}

void row_index_free(struct row_index *index)
{
    if (index && index->table)
        htab_delete(index->table);
    free(index);
}
