/* Lays out tables. */
#include "util/table.h"

#include "util/text.h"

#define MAX_COLUMNS 16
#define GAP 2
#define WIDEST_COLUMN 90 /* a longer cell pushes its own row along, and no other */

struct cell {
    size_t start; /* in the table's text; it ends where the next begins */
    uint8_t column;
    uint8_t style;
};

struct table {
    struct buffer text;
    VEC(struct cell) cells;
    bool right[MAX_COLUMNS];
    size_t column_count;
    uint8_t next_column;
    enum style row_style;
};

void style_append(struct buffer *out, bool colour, enum style style, const char *text, size_t size)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "\x1b[1m", [STYLE_DIM] = "\x1b[2m",   [STYLE_WARNING] = "\x1b[33m",
        [STYLE_BAD] = "\x1b[31m", [STYLE_GOOD] = "\x1b[32m", [STYLE_ACCENT] = "\x1b[36m",
    };
    bool styled = colour && style != STYLE_PLAIN;

    if (styled)
        buffer_puts(out, codes[style]);
    buffer_add(out, text, size);
    if (styled)
        buffer_puts(out, "\x1b[0m");
}

void cleanup_table(struct table **table)
{
    buffer_free(&(*table)->text);
    vec_free(&(*table)->cells);
    free(*table);
}

struct table *table_new(const char *heads)
{
    struct table *table = xcalloc(1, sizeof(*table));

    buffer_grow(&table->text, 0);
    table_row(table, STYLE_DIM);
    while (*heads && table->column_count < MAX_COLUMNS) {
        size_t size = strcspn(heads, "|");

        table->right[table->column_count++] = *heads == '>';
        buffer_add(table_cell(table), heads + 1, size - 1);
        heads += size + (heads[size] == '|');
    }
    return table;
}

void table_row(struct table *table, enum style style)
{
    table->next_column = 0;
    table->row_style = style;
}

struct buffer *table_cell(struct table *table)
{
    vec_push(&table->cells,
             (struct cell){table->text.size, table->next_column++, (uint8_t)table->row_style});
    return &table->text;
}

void table_text(struct table *table, const char *text)
{
    buffer_puts(table_cell(table), text);
}

void table_count(struct table *table, uint64_t count)
{
    buffer_unsigned(table_cell(table), count);
}

void table_style(struct table *table, enum style style)
{
    table->cells.items[table->cells.count - 1].style = (uint8_t)style;
}

static size_t cell_size(const struct table *table, size_t i)
{
    size_t end = i + 1 < table->cells.count ? table->cells.items[i + 1].start : table->text.size;

    return end - table->cells.items[i].start;
}

/* Fills in the width of each cell and of each column, which is 0 for one that is left out. */
static void measure(const struct table *table, size_t *widths, size_t columns[MAX_COLUMNS])
{
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];

        widths[i] = text_width(table->text.bytes + cell->start, cell_size(table, i));
        if (i >= table->column_count && widths[i])
            columns[cell->column] =
                MAX(columns[cell->column], MAX(widths[i], widths[cell->column]));
    }
    for (size_t i = 0; i < table->column_count; i++)
        columns[i] = MIN(columns[i], WIDEST_COLUMN);
}

void table_print(const struct table *table, struct buffer *out, size_t indent, bool colour)
{
    auto_free size_t *widths = xcalloc(table->cells.count, sizeof(*widths));
    size_t columns[MAX_COLUMNS] = {0};
    size_t owed = indent; /* spaces, which are put in only if text follows */
    bool blank = true;

    measure(table, widths, columns);
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];
        size_t room = columns[cell->column];
        size_t slack = room - MIN(widths[i], room);

        if (room && widths[i]) {
            buffer_repeat(out, ' ', owed + (table->right[cell->column] ? slack : 0));
            style_append(out, colour, cell->style, table->text.bytes + cell->start,
                         cell_size(table, i));
            owed = GAP + (table->right[cell->column] ? 0 : slack);
            blank = false;
        } else if (room) {
            owed += room + GAP;
        }
        if (i + 1 < table->cells.count && cell[1].column)
            continue;
        if (!blank || i >= table->column_count)
            buffer_putc(out, '\n');
        owed = indent;
        blank = true;
    }
}
