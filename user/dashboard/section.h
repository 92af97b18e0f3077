/* Builds one table of a view: a heading, then the rows that pass the filter, in order. */
#pragma once

#include "dashboard/model.h"

/* Adds the heading and returns its index. `title` may be NULL for the table's own. */
size_t section_open(struct model *model, const struct table *table, const char *title);
/* An item for a row of model_figures(). */
struct item section_item(struct model *model, const struct table *table, const struct row *row);
/* Adds the item if it passes the filter. */
void section_add(struct model *model, const struct item *item);
/* Sorts the items from `first` on, as the tab asks. */
void section_sort(struct model *model, size_t first);
/* If the rows below the heading are of one metric, it gets the name and they keep the labels. */
void section_factor_name(struct model *model, size_t heading);
/* Takes the heading away again if nothing came after it. */
void section_close(struct model *model, size_t heading);

/* Finds the room that the view's names need. With `alike`, its tables get the same columns. */
void sections_measure(struct model *model, bool alike);

/* A filter is a part of the text in any letter case, or a glob over all of it. */
bool filter_matches(const char *filter, const char *text);

/* Declares `row`, a pointer to each row in turn. */
#define each_row(row, snapshot)                      \
    for (const struct row *(row) = (snapshot)->rows; \
         (row) && (row) < (snapshot)->rows + (snapshot)->row_count; (row)++)
