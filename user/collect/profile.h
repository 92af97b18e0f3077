/* Derives each method's figures, its edges and the call tree from the nodes that hold calls. */
#pragma once

#include "collect/cells.h"
#include "collect/ledger.h"

typedef VEC(struct call_figures) call_totals;

struct profile {
    struct ledger *ledger;
    const struct cell_reader *cells;
    call_totals edges; /* of the report that is being made, at the ledger's indexes */
    call_totals paths;
};

/* Adds the row's calls to `method`, which is all zeros, and to their edges and paths. */
void profile_fill_method(struct profile *profile, const struct kept_row *kept,
                         struct method *method);
/* Hands those out. `rows` are the snapshot's, at the indexes that the ledger's rows give. */
void profile_finish(struct profile *profile, struct snapshot *snapshot, struct row *rows);
void profile_free(struct profile *profile);
