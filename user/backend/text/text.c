/* The text backend: the heading of a report, its groups, and what qualifies it. */
#include "backend/stream.h"
#include "backend/text/page.h"
#include "snapshot/combine.h"
#include "snapshot/estimate.h"
#include "snapshot/names.h"
#include "util/sort.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>

#define TARGETS_NAMED 4
#define SUBJECTS_NAMED 8

static void put_targets(struct buffer *out, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < MIN(snapshot->target_count, TARGETS_NAMED); i++)
        buffer_printf(out, "%s%s (pid %d)", i ? ", " : "  ", snapshot->targets[i].name,
                      snapshot->targets[i].pid);
    if (snapshot->target_count > TARGETS_NAMED)
        buffer_printf(out, " and %zu more", snapshot->target_count - TARGETS_NAMED);
}

static void put_heading(const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    auto_buffer struct buffer line = {0};
    struct tm local = {0};
    char clock[64];

    localtime_r(&snapshot->time.tv_sec, &local);
    if (snapshot->time.tv_sec)
        buffer_add(&line, clock, strftime(clock, sizeof(clock), "%F %T %Z", &local));
    put_targets(&line, snapshot);
    buffer_puts(&line, snapshot->reason == REASON_FINAL ? "  final report, " : "  ");
    if (snapshot->start_ns)
        buffer_printf(&line, "from %s to ", format_time((double)snapshot->start_ns, 0).text);
    else
        buffer_puts(&line, "after ");
    buffer_puts(&line, format_time((double)snapshot->elapsed_ns, 0).text);
    if (page->since_ns > snapshot->start_ns + SAME_START_NS)
        buffer_printf(&line, ", counting since %s", format_time((double)page->since_ns, 0).text);
    if (page->recent != snapshot) {
        uint64_t span_ns = snapshot->elapsed_ns - MAX(page->recent->start_ns, page->since_ns);

        buffer_printf(&line, ", rates over the last %s", format_time((double)span_ns, 0).text);
    }
    page_styled(page, STYLE_BOLD, buffer_string(&line));
    buffer_putc(page->out, '\n');
}

/* A command's group is named after it, and holds whatever its patterns matched. */
static bool is_of_command(const char *group)
{
    static const char *const commands[] = {"count", "time", "hist", "profile"};
    size_t size = strcspn(group, "0123456789");

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strlen(commands[i]) == size && strncmp(commands[i], group, size) == 0)
            return true;
    return false;
}

static void put_group_heading(const struct page *page, const char *name)
{
    const struct snapshot *snapshot = page->snapshot;

    buffer_putc(page->out, '\n');
    page_styled(page, STYLE_BOLD, name);
    for (size_t i = 0; i < snapshot->group_count; i++) {
        if (snapshot->groups[i].description && strcmp(snapshot->groups[i].name, name) == 0) {
            buffer_puts(page->out, ": ");
            page_styled(page, STYLE_PLAIN, snapshot->groups[i].description);
        }
    }
    buffer_putc(page->out, '\n');
}

static bool has_stack(const row_list *rows)
{
    vec_each (row, rows)
        if (row_stack(*row))
            return true;
    return false;
}

static void put_group(struct page *page, const struct row *first, const struct row *end)
{
    static section *const sections[TABLE_KINDS] = {
        [TABLE_COUNTERS] = section_counters,
        [TABLE_GAUGES] = section_gauges,
        [TABLE_COLLECTIONS] = section_collections,
        [TABLE_HEAPS] = section_heaps,
        [TABLE_TASKS] = section_tasks,
        [TABLE_TIMERS] = section_distributions,
        [TABLE_HISTOGRAMS] = section_distributions,
        [TABLE_METHODS] = section_methods,
    };
    row_list rows = {0};
    bool begun = false;

    page->from_samples = first->from_samples;
    page->ranked = is_of_command(first->group);
    put_group_heading(page, first->group);
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
        rows.count = 0;
        for (const struct row *row = first; row < end; row++)
            if (schemas[row->kind].table == i)
                vec_push(&rows, row);
        if (!rows.count)
            continue;
        if (begun)
            buffer_putc(page->out, '\n');
        begun = true;
        if (has_stack(&rows)) {
            page_stack_totals(page, rows.items[0], sections[i]);
            stacks_print(page, &rows);
        } else {
            sections[i](page, &rows);
        }
    }
    vec_free(&rows);
}

static void put_groups(struct page *page)
{
    const struct row *rows = page->snapshot->rows;
    size_t count = page->snapshot->row_count;

    if (!count && !page->snapshot->slow.limit_ns)
        buffer_puts(page->out, "\nThere are no figures to show.\n");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(rows[end].group, rows[first].group) == 0)
            end++;
        put_group(page, &rows[first], &rows[end]);
    }
}

/* Starts a line of the footer. Only the first of a kind has the label. */
static struct buffer *footer_line(struct table *table, const char *label, bool first,
                                  enum style style)
{
    table_row(table, STYLE_PLAIN);
    table_text(table, first ? label : "");
    table_style(table, style);
    return table_cell(table);
}

static void add_sampling(struct table *table, const struct snapshot *snapshot)
{
    bool sampled = false;
    bool approximate = false;

    for (size_t i = 0; i < snapshot->row_count; i++) {
        sampled |= row_is_sampled(&snapshot->rows[i]);
        approximate |= snapshot->rows[i].approximate;
    }
    if (snapshot_has_samples(snapshot))
        buffer_printf(footer_line(table, "samples:", true, STYLE_WARNING),
                      "times marked ~ are estimates from %ju samples of stacks; to count and time "
                      "a function exactly, name it",
                      (uintmax_t)snapshot_count_samples(snapshot));
    if (sampled)
        buffer_puts(
            footer_line(table, "sampled:", true, STYLE_WARNING),
            "the budget had these probes on only part of the time; counts are what was seen, "
            "~ is an estimate and > a lower bound");
    if (approximate)
        buffer_puts(footer_line(table, "marked:", true, STYLE_WARNING),
                    "an approximate figure may lack calls, as a loss or a note says, or depends on "
                    "a sampled one");
}

static void add_disabled(struct table *table, const struct snapshot *snapshot)
{
    struct buffer *line = NULL;

    for (size_t i = 0; i < snapshot->group_count; i++) {
        if (snapshot->groups[i].enabled)
            continue;
        if (line)
            buffer_puts(line, ", ");
        else
            line = footer_line(table, "off:", true, STYLE_DIM);
        text_append(line, snapshot->groups[i].name, TEXT_LINE);
    }
    if (line)
        buffer_puts(line, " (--group NAME turns one on)");
}

static void add_overhead(struct table *table, const struct snapshot *snapshot)
{
    if (isnan(snapshot->overhead_percent))
        return;

    struct buffer *line = footer_line(table, "overhead:", true, STYLE_DIM);

    buffer_printf(line, "estimated %s (%s in probes), budget %s",
                  format_percent(snapshot->overhead_percent).text,
                  format_time((double)snapshot->probe_ns, 0).text,
                  isnan(snapshot->budget_percent) ? "off"
                                                  : format_percent(snapshot->budget_percent).text);
}

static int compare_losses(const struct loss *one, const struct loss *other)
{
    return ORDER(other->count, one->count) ?: strcmp(one->cause, other->cause);
}

static void add_losses(struct table *table, const struct snapshot *snapshot)
{
    size_t size = snapshot->loss_count * sizeof(struct loss);

    if (!size)
        return;

    auto_free struct loss *losses = xmemdup(snapshot->losses, size, size);

    array_sort(losses, snapshot->loss_count, compare_losses);
    for (size_t i = 0; i < snapshot->loss_count; i++) {
        struct buffer *line = footer_line(table, "lost:", !i, STYLE_BAD);

        buffer_printf(line, "%ju ", (uintmax_t)losses[i].count);
        text_append(line, losses[i].cause, TEXT_LINE);
        buffer_printf(line, " (%s)", loss_describe(losses[i].cause));
    }
}

static int compare_notes(const struct note *one, const struct note *other)
{
    return strcmp(one->text, other->text) ?: strcmp(one->subject ?: "", other->subject ?: "");
}

static void put_subjects(struct buffer *line, const struct note *notes, size_t count)
{
    size_t start = line->size;
    size_t size = strlen(notes->subject ?: "");

    /* The text may begin with its subject. */
    if (count == 1 && strncmp(notes->text, notes->subject ?: "", size) == 0 &&
        notes->text[size] == ' ')
        return;
    for (size_t i = 0; i < MIN(count, SUBJECTS_NAMED); i++) {
        buffer_puts(line, line->size > start ? ", " : "");
        page_name(line, notes[i].subject ?: "");
    }
    if (count > SUBJECTS_NAMED)
        buffer_printf(line, " and %zu more", count - SUBJECTS_NAMED);
    buffer_puts(line, line->size > start ? ": " : "");
}

/* What is said of many functions is said once. */
static void add_notes(struct table *table, const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    auto_free struct note *notes = xcalloc(snapshot->note_count, sizeof(*notes));
    size_t count = 0;

    for (size_t i = 0; i < snapshot->note_count; i++) {
        if (!note_subjects_is_hidden(page->subjects, snapshot->notes[i].subject))
            notes[count++] = snapshot->notes[i];
    }
    array_sort(notes, count, compare_notes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct buffer *line = footer_line(table, "note:", !first, STYLE_WARNING);

        while (end < count && strcmp(notes[end].text, notes[first].text) == 0)
            end++;
        put_subjects(line, notes + first, end - first);
        text_append(line, notes[first].text, TEXT_LINE);
    }
}

static void put_footer(const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    auto_table struct table *table = table_new("<|<");

    add_losses(table, snapshot);
    add_sampling(table, snapshot);
    add_notes(table, page);
    add_disabled(table, snapshot);
    add_overhead(table, snapshot);
    buffer_putc(page->out, '\n');
    table_print(table, page->out, 0, page->colour);
}

/* A final report speaks of the whole run, so it is not set against the one before. */
void text_write_report(struct page *page, const struct snapshot *previous)
{
    struct snapshot *snapshot = page->snapshot;
    auto_snapshot struct snapshot *recent =
        snapshot_difference(snapshot, snapshot->reason == REASON_FINAL ? NULL : previous);
    auto_snapshot struct snapshot *shown = snapshot_for_display(snapshot);
    auto_snapshot struct snapshot *shown_recent =
        recent == snapshot ? snapshot_ref(shown) : snapshot_for_display(recent);
    const struct backend_options *given = page->options;
    struct backend_options options = *given;

    options.cpu_clock = backend_wants_cpu_clock(given, snapshot);
    page->options = &options;
    page->snapshot = shown;
    page->recent = shown_recent;
    page->since_ns = snapshot->row_count ? UINT64_MAX : 0;
    for (size_t i = 0; i < snapshot->row_count; i++)
        page->since_ns = MIN(page->since_ns, snapshot->rows[i].since_ns);
    page->subjects = note_subjects_new(shown);
    put_heading(page);
    put_groups(page);
    slow_print_slowest(page);
    put_footer(page);
    note_subjects_free(page->subjects);
    page->subjects = NULL;
    page->options = given;
    page->snapshot = snapshot;
    page->recent = NULL;
}

bool text_wants_colour(const struct sink *sink)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return sink_columns(sink) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    bool utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;

    if (locale)
        freelocale(locale);
    return utf8;
}

static struct page start_page(struct stream *stream, struct snapshot *snapshot)
{
    struct page page = {
        .out = &stream->out,
        .options = &stream->options,
        .snapshot = snapshot,
        .columns = sink_columns(stream->sink),
        .colour = text_wants_colour(stream->sink),
        .unicode = sink_columns(stream->sink) && locale_is_utf8(),
    };

    /* On a terminal the first blank line also steps past an echoed ^C. */
    if (!stream->needs_header || (page.columns && stream->options.loop))
        buffer_putc(page.out, '\n');
    stream->needs_header = false;
    return page;
}

static void text_slow_call(void *state, const struct slow_call *call)
{
    struct stream *stream = state;

    if (stream->options.summary_only)
        return;

    struct page page = start_page(stream, NULL);

    slow_print_one(&page, call);
    sink_write(stream->sink, &stream->out, false);
}

static void text_report(void *state, struct snapshot *snapshot)
{
    struct stream *stream = state;
    struct page page = start_page(stream, snapshot);

    text_write_report(&page, stream->kept);
    stream_keep(stream, snapshot);
    stream_flush(stream, snapshot);
}

const struct backend_ops backend_text = {
    .format = "text",
    .report = text_report,
    .slow_call = text_slow_call,
    STREAM_OPS,
};
