/* The programs that people read profiles with. Each must have nothing to complain of. */
#pragma once

#include "util/base.h"

struct pprof_row {
    int64_t flat;
    int64_t cumulative;
};

/* `go tool pprof -top` for one column ("": the default) and, unless NULL, the samples with a tag.
 */
const char *pprof_top(const char *path, const char *column, const char *tag);
/* A function's figures in that table, in which it must be. */
struct pprof_row pprof_row(const char *table, const char *name);

/* The weight of the whole graph that flamegraph.pl draws of a file. */
int64_t flame_total(const char *path);
