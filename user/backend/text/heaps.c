/* Heap sizes and resizes. */
#include "backend/text/page.h"

static void cell_resizes(struct table *table, const struct resizes *resizes)
{
    table_count(table, resizes->count);
    table_text(table, format_bytes((double)resizes->bytes).text);
}

static void add_last(const struct page *page, struct table *table, const struct row *row,
                     const char *what, const struct resizes *resizes)
{
    if (!resizes->count)
        return;
    table_row(table, STYLE_PLAIN);
    cell_title(table, row);
    table_text(table, what);
    cell_figure(page, table, resizes->last.bytes, "bytes");
    cell_figure(page, table, resizes->last.duration, "ns");
    cell_figure(page, table, resizes->last.gc_count, NULL);
    table_text(table, format_percent(resizes->last.gc_percent).text);
    text_append(table_cell(table), resizes->last.reason ? resizes->last.reason : "-", TEXT_LINE);
}

void section_heaps(const struct page *page, row_list *rows)
{
    auto_table struct table *table = table_new("<heap|>size|>expansions|>by|>contractions|>by|<|<");
    auto_table struct table *lasts =
        table_new("<last resize|<|>by|>took|>GC count|>GC share|<reason");
    struct selection selection = page_select(page, rows);
    bool resized = false;

    for (size_t i = 0; i < selection.shown; i++) {
        const struct row *row = selection.rows[i];

        table_row(table, STYLE_PLAIN);
        cell_title(table, row);
        cell_figure(page, table, row->heap.size, "bytes");
        cell_resizes(table, &row->heap.expansions);
        cell_resizes(table, &row->heap.contractions);
        cell_remarks(page, table, row, true);
        add_last(page, lasts, row, "expansion", &row->heap.expansions);
        add_last(page, lasts, row, "contraction", &row->heap.contractions);
        resized |= row_count(row) != 0;
    }
    page_table(page, table, &selection);
    if (resized)
        buffer_putc(page->out, '\n');
    table_print(lasts, page->out, INDENT, page->colour);
}
