/* The part of combining snapshots that deals with methods, their edges and their paths. */
#pragma once

#include "snapshot/snapshot.h"

/* A snapshot that goes into a combination. */
struct operand {
    const struct snapshot *snapshot;
    const uint32_t *rows; /* for each of its rows, the one in the result, or NO_ROW */
    bool subtract;
};

/* An edge (`owner` is its method's row) or a path (`owner` is its parent). */
struct call_link {
    uint32_t owner;
    uint32_t row;
    struct call_figures figures;
};

/* Gives each method among `rows` the links that it owns and that had calls, as its edges. */
void calls_hand_out(struct snapshot *result, struct row *rows, const struct call_link *links,
                    size_t count, bool callers);
void call_figures_combine(struct call_figures *into, const struct call_figures *from,
                          bool subtract);
/* Gives the methods among `rows`, which are those of `result`, their edges. */
void calls_combine_edges(struct snapshot *result, struct row *rows, const struct operand *operands,
                         size_t count);
void calls_combine_paths(struct snapshot *result, const struct operand *operands, size_t count);
