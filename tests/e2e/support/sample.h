/* A snapshot with every kind of row, for the tests of whatever prints one. */
#pragma once

#include "snapshot/snapshot.h"

/* Quotes, a newline, a terminal escape, invalid UTF-8, separators, and the start of a formula. */
#define SAMPLE_HOSTILE "=cmd|\"a\\b\",c;d:e\n\x1b[31m\xff\xc3\xa9"
#define SAMPLE_SESSION "9f2c41d07a6be513"

/*
 * A steady workload after `seconds` (1 or more), so totals are that many times those of sample.c.
 * Groups: "io" (counters, a gauge, a histogram, timers), "runtime" (gc, heap, tasks), "profile"
 * (methods by thread, with paths), SAMPLE_HOSTILE, and "idle", which is disabled.
 */
struct snapshot *sample_snapshot(unsigned seconds);
/* `count` rows of one kind (counter, timer or method), named "function_0" and so on. */
struct snapshot *sample_large(enum metric_kind kind, size_t count);

/* Each of `values`, `times` over. A NULL layout is log-linear. */
struct histogram sample_histogram(struct arena *arena, const struct bucket_layout *layout,
                                  const int64_t *values, size_t count, uint64_t times);
/* The first row with this name and, unless that is NULL, first label value. It must exist. */
const struct row *sample_row(const struct snapshot *snapshot, const char *name, const char *label);
