/* What a reader should know of each tally, beside its figures. */
#pragma once

#include "collect/collector.h"
#include "collect/sweep.h"

void remarks_add(struct ledger *ledger, const struct sweeper *sweeper, struct snapshot *snapshot,
                 note_list *notes);
