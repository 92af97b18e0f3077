/* The figures of a counter, gauge, histogram or task, from the cells of its nodes. */
#pragma once

#include "collect/cells.h"
#include "collect/ledger.h"

void series_fill(const struct cell_reader *cells, const struct kept_row *kept, struct arena *arena,
                 struct row *row);
/* Between reports the caches go cold, and filling a row would wait for one pointer after another.
 */
void series_prefetch(const struct cell_reader *cells, const struct kept_row *soon,
                     const struct kept_row *later);
