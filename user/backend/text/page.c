/* The order of rows, and the cells that several sections have. */
#include "backend/text/page.h"

#include "snapshot/combine.h"
#include "snapshot/estimate.h"
#include "snapshot/histogram.h"
#include "snapshot/shorten.h"
#include "util/sort.h"

#include <math.h>

#define LONGEST_NAME 80
#define SILENT_ROWS_LISTED 20
#define SILENT_NAMES_LISTED 3

struct ranking {
    const struct row *row;
    size_t tier; /* rows are compared only within a tier */
    double weight;
    int64_t samples;
};

double page_time(const struct page *page, const struct call_figures *figures, enum sort_key sort)
{
    bool cpu = page->options->cpu_clock && figures->cpu.exclusive != UNKNOWN;
    const struct split_time *time = cpu ? &figures->cpu : &figures->wall;

    return (double)MAX(sort == SORT_INCLUSIVE ? time->inclusive : time->exclusive, 0);
}

double page_weight(const struct page *page, const struct row *row,
                   const struct call_figures *figures, enum sort_key sort)
{
    if (sort != SORT_CALLS)
        return page_time(page, figures, sort);
    return row ? observed_scale(row, (double)figures->count) : (double)figures->count;
}

const struct row *page_row(const struct page *page, uint32_t index)
{
    return index == NO_ROW ? NULL : &page->snapshot->rows[index];
}

static double row_weight(const struct page *page, const struct row *row)
{
    enum sort_key sort = page->options->sort;
    const struct histogram *histogram = row_histogram(row);

    if (row->kind == METRIC_METHOD)
        return page_weight(page, row, &row->method.figures, sort);
    if (row_is_level(row) && (sort != SORT_CALLS || row->kind == METRIC_GAUGE))
        return (double)row_level(row);
    if (histogram && histogram->count && row->kind != METRIC_HISTOGRAM && sort != SORT_CALLS)
        return observed_scale(row, histogram_mean(histogram) * (double)histogram->count);
    return observed_scale(row, (double)row_count(row));
}

/* Most functions in sampled stacks have no time of their own. */
static int64_t samples_of(const struct row *row)
{
    return row->from_samples ? (int64_t)row->method.figures.count : 0;
}

static int compare_rankings(const struct ranking *one, const struct ranking *other)
{
    int order = ORDER(one->tier, other->tier) ?: ORDER(other->weight, one->weight) ?: ORDER(other->samples, one->samples) ?: strcmp(one->row->name, other->row->name);

    for (size_t i = 0; !order && i < MIN(one->row->label_count, other->row->label_count); i++)
        order = strverscmp(one->row->labels[i].value, other->row->labels[i].value);
    return order;
}

/* Named metrics keep the order of their file, and only the rows of each are ranked. */
struct selection page_select(const struct page *page, row_list *list)
{
    const struct backend_options *options = page->options;
    auto_free struct ranking *rankings = xcalloc(list->count, sizeof(*rankings));
    bool ranked = page->ranked || options->sort != SORT_DEFAULT || options->top;
    struct selection selection = {.rows = list->items};
    size_t tier = 0;

    vec_each (row, list)
        selection.silent += (*row)->never_fired;
    if (selection.silent <= SILENT_ROWS_LISTED || options->top >= list->count)
        selection.silent = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct row *row = list->items[i];

        if (i && !ranked && row->kind != METRIC_METHOD)
            tier += !row_same_metric(row, list->items[i - 1]);
        rankings[i] = (struct ranking){row, selection.silent && row->never_fired ? SIZE_MAX : tier,
                                       options->sort == SORT_NAME ? 0 : row_weight(page, row),
                                       options->sort == SORT_NAME ? 0 : samples_of(row)};
    }
    array_sort(rankings, list->count, compare_rankings);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = rankings[i].row;
    selection.shown = list->count - selection.silent;
    if (options->top && selection.shown > options->top) {
        selection.hidden = selection.shown - options->top;
        selection.shown = options->top;
    }
    for (size_t i = 0; page->subjects && i < list->count; i++)
        note_subjects_mark(page->subjects, list->items[i]->name, i < selection.shown);
    return selection;
}

void page_styled(const struct page *page, enum style style, const char *raw)
{
    auto_free char *text = text_escape(raw, TEXT_LINE);

    style_append(page->out, page->colour, style, text, strlen(text));
}

void page_table(const struct page *page, const struct table *table,
                const struct selection *selection)
{
    table_print(table, page->out, INDENT, page->colour);
    if (selection->hidden)
        buffer_printf(page->out, "  ... and %zu more, past --top\n", selection->hidden);
    if (!selection->silent)
        return;

    const struct row *const *silent = selection->rows + selection->shown + selection->hidden;
    size_t sampled = 0;

    for (size_t i = 0; i < selection->silent; i++)
        sampled += row_is_sampled(silent[i]);
    buffer_printf(page->out, "  %zu%s never fired", selection->silent,
                  selection->shown ? " more" : "");
    if (sampled)
        buffer_printf(page->out, " (%zu of them were sampled, and may have been called)", sampled);
    buffer_puts(page->out, ": ");
    for (size_t i = 0; i < SILENT_NAMES_LISTED; i++) {
        page_title(page->out, silent[i]);
        buffer_puts(page->out, ", ");
    }
    buffer_printf(page->out, "... (--top %zu lists all)\n",
                  selection->shown + selection->hidden + selection->silent);
}

static void print_merged(const struct page *page, const struct row *like, const char *label,
                         section *print)
{
    auto_snapshot struct snapshot *merged = snapshot_merge(page->snapshot, label);
    auto_snapshot struct snapshot *recent =
        page->recent == page->snapshot ? snapshot_ref(merged) : snapshot_merge(page->recent, label);
    struct page totals = *page;
    row_list rows = {0};

    totals.snapshot = merged;
    totals.recent = recent;
    for (const struct row *row = merged->rows; row < merged->rows + merged->row_count; row++)
        if (row->kind == like->kind && strcmp(row->group, like->group) == 0)
            vec_push(&rows, row);
    if (rows.count)
        print(&totals, &rows);
    vec_free(&rows);
}

void page_totals(const struct page *page, const struct row *like, section *print)
{
    print_merged(page, like, NULL, print);
}

void page_stack_totals(const struct page *page, const struct row *like, section *print)
{
    print_merged(page, like, "stack", print);
}

const struct row *page_recent_row(const struct page *page, const struct row *row)
{
    return &page->recent->rows[row - page->snapshot->rows];
}

/* Labels are the user's data, and stay whole unless they are a symbol. */
void page_title(struct buffer *out, const struct row *row)
{
    auto_buffer struct buffer whole = {0};
    size_t size = strlen(row->name);

    for (size_t i = 0; i < row->label_count; i++)
        size += strcmp(row->labels[i].name, "symbol") == 0 ? strlen(row->labels[i].value) : 0;
    row_title(size > LONGEST_NAME ? &whole : out, row, TEXT_LINE);
    if (size <= LONGEST_NAME)
        return;

    auto_free char *title = shorten_title(row, LONGEST_NAME - strlen(" #0000"), TEXT_LINE);

    /* What was left out may be all that tells two instances of a template apart. */
    buffer_printf(out, "%s #%04x", title,
                  xcrc32((unsigned char *)whole.bytes, (int)whole.size, 0) & 0xffff);
}

void page_name(struct buffer *out, const char *name)
{
    page_title(out, &(struct row){.name = name});
}

void cell_title(struct table *table, const struct row *row)
{
    page_title(table_cell(table), row);
}

void cell_value(const struct page *page, struct table *table, int64_t value, const char *unit)
{
    if (unit_is_scaled(unit))
        table_text(table, format_value((double)value, unit, page->options->unit_ns).text);
    else
        buffer_signed(table_cell(table), value);
}

void cell_figure(const struct page *page, struct table *table, int64_t value, const char *unit)
{
    if (value == UNKNOWN)
        table_text(table, "-");
    else
        cell_value(page, table, value, unit);
}

void cell_share(struct table *table, double part, double whole, const char *mark)
{
    struct buffer *out = table_cell(table);

    buffer_puts(out, mark);
    buffer_puts(out, format_percent(whole > 0 ? 100 * part / whole : 0).text);
}

void put_rate(struct buffer *out, double per_second, const char *unit, const char *mark)
{
    if (isnan(per_second)) {
        buffer_putc(out, '-');
        return;
    }
    buffer_puts(out, mark);
    if (unit_is_scaled(unit)) {
        buffer_puts(out, format_value(per_second, unit, 0).text);
        buffer_puts(out, "/s");
    } else {
        buffer_puts(out, format_rate(per_second).text);
    }
}

void cell_rate(const struct page *page, struct table *table, const struct row *row)
{
    const struct row *recent = page_recent_row(page, row);

    put_rate(table_cell(table), row_rate(page->recent, recent, (double)row_count(recent)),
             row->kind == METRIC_COUNTER ? row->unit : NULL, observed_mark(recent));
}

static struct buffer *next_remark(struct buffer *out, size_t start)
{
    if (out->size > start)
        buffer_puts(out, ", ");
    return out;
}

void cell_remarks(const struct page *page, struct table *table, const struct row *row,
                  bool describe)
{
    struct buffer *out = table_cell(table);
    size_t start = out->size;

    table_style(table, row_is_sampled(row) || row->approximate ? STYLE_WARNING : STYLE_DIM);
    if (row->never_fired)
        buffer_puts(out, "never fired");
    if (row_is_sampled(row))
        buffer_printf(next_remark(out, start), "sampled %s",
                      observed_describe(page->snapshot, row).text);
    if (estimate_is_from_stacks(row))
        buffer_printf(next_remark(out, start), "times from %ju samples",
                      (uintmax_t)row->method.from_stacks.count);
    if (row->approximate)
        buffer_puts(next_remark(out, start), "approximate");
    if (row->kind == METRIC_METHOD && row->method.recursive)
        buffer_puts(next_remark(out, start), "recursive");
    if (row->cpu_clock)
        buffer_puts(next_remark(out, start), "CPU time");
    if (row->running) {
        buffer_unsigned(next_remark(out, start), row->running);
        buffer_puts(out, " running");
    }
    if (row->since_ns > page->since_ns + SAME_START_NS)
        buffer_printf(next_remark(out, start), "since %s",
                      format_time((double)row->since_ns, 0).text);
    if (describe && row->description)
        text_append(table_cell(table), row->description, TEXT_LINE);
}
