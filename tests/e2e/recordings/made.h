/* Recordings with known figures, put together from the sample snapshots. */
#pragma once

#include "support/outputs.h"

/* A report as a line of a recording. */
const char *line_of(const struct snapshot *report);
/* A whole run with a report each second, whose session id starts with `mark`. */
const char *run_of(char mark, unsigned seconds);
/* A row of a snapshot that is not yet written, to change. */
struct row *edit_row(struct snapshot *snapshot, const char *name, const char *label);

/* The first report that `utally report ARGUMENT... -o json` prints. */
#define rendered(...) utally_next(utally_run("report", __VA_ARGS__, "-o", "json"), "report")
