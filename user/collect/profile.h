/* Derives each method's figures, its edges and the call tree from the nodes that hold calls. */
#pragma once

#include "collect/cells.h"
#include "collect/ledger.h"

/* `rows` are the snapshot's, at the indexes that the ledger's rows give. */
void profile_fill(struct ledger *ledger, const struct cell_reader *cells, struct snapshot *snapshot,
                  struct row *rows);
