/* What a test has around it: memory, paths, temporary files and privileges. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

/* Holds on to malloc'ed memory until the test ends, and returns it. */
void *keep(void *memory);
const char *textf(const char *format, ...) __attribute__((format(printf, 1, 2)));

const char *utally_path(void);
const char *fixture_path(const char *name);
/* A file of the repository, such as "tests/fixtures/gc.py". */
const char *source_path(const char *name);

/* The test's own folder, which other users can enter. */
const char *temp_dir(void);
const char *temp_path(const char *name);
/* Writes a file in temp_dir() and returns its path. */
const char *temp_file(const char *name, const char *contents);
/* Copies a file to temp_dir(), as an executable, and returns the copy's path. */
const char *temp_copy(const char *path, const char *name);
/* The whole file, with a zero byte after it. `size` may be NULL. */
const char *file_contents(const char *path, size_t *size);

/* The process group that is killed when the test ends. */
pid_t test_group(void);
/* A shell command to run just before that, for what leaves the group or outlives processes. */
void at_test_end(const char *command);

/* These skip the test, with the reason. A skip fails the run if UTALLY_NO_SKIPS is set. */
void require_bpf(void);
void require_program(const char *name);
/* For a fixture of mk/go.mk. */
void require_current_go(const char *fixture);
