/* The part of combining snapshots that deals with methods, their edges and their paths. */
#pragma once

#include "snapshot/snapshot.h"

/* A snapshot that goes into a combination. */
struct operand {
    const struct snapshot *snapshot;
    const uint32_t *rows; /* for each of its rows, the one in the result, or NO_ROW */
    bool subtract;
};

void call_figures_combine(struct call_figures *into, const struct call_figures *from,
                          bool subtract);
/* Gives the methods among `rows`, which are those of `result`, their edges, and `result` its paths.
 */
void calls_combine(struct snapshot *result, struct row *rows, const struct operand *operands,
                   size_t count);
