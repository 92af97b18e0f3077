/* The figures of a counter, gauge, histogram or task, from the cells of its nodes. */
#pragma once

#include "collect/cells.h"
#include "collect/ledger.h"

void series_fill(const struct cell_reader *cells, const struct kept_row *kept, struct arena *arena,
                 struct row *row);
/* Asks for the cells of one row, and for the lists of nodes of a later one. */
void series_prefetch(const struct cell_reader *cells, const struct kept_row *soon,
                     const struct kept_row *later);
