/* Aligned columns of text. A column that is empty in every row below the heads is left out. */
#pragma once

#include "util/buffer.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_GOOD,
    STYLE_ACCENT,
};

/* Appends text that is safe to print, in the style if there is `colour`. */
void style_append(struct buffer *out, bool colour, enum style style, const char *text, size_t size);

struct table;

#define auto_table __attribute__((cleanup(cleanup_table)))
void cleanup_table(struct table **table);

/* `heads` is such as "<name|>calls|<": each column's alignment, left or right, and its head. */
struct table *table_new(const char *heads);

/* Starts a row. Cells that it is not given are empty. */
void table_row(struct table *table, enum style style);
/* Starts the next cell and returns the buffer to append its text to, which must be safe. */
struct buffer *table_cell(struct table *table);
void table_text(struct table *table, const char *text);
void table_count(struct table *table, uint64_t count);
/* Gives the latest cell a style of its own. */
void table_style(struct table *table, enum style style);

void table_print(const struct table *table, struct buffer *out, size_t indent, bool colour);
