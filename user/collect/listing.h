/* The ledger's rows in the order of a report, which is worked out anew only when there are more. */
#pragma once

#include "collect/ledger.h"

struct listing {
    VEC(struct kept_row *) rows;
    VEC(struct tally *) tallies; /* the published ones, in order */
    VEC(struct tally *) waiting; /* those with no labels, which get their row once attached */
};

void listing_update(struct listing *listing, struct ledger *ledger);
void listing_free(struct listing *listing);
