/*
 * Messages for the user, on standard error.
 *
 * A function that fails returns -errno. The one that knows the cause says it, once, with the
 * remedy: `return fail(-ESRCH, "no process has pid %d; ...", pid)`. Its callers only pass the
 * number up.
 */
#pragma once

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_NOTE,
    LOG_LEVEL_DEBUG,
};

/* Control characters other than newline, and invalid UTF-8, are shown as escapes. */
void log_message(enum log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define fail(error, ...) (log_message(LOG_LEVEL_ERROR, __VA_ARGS__), (error))
#define log_note(...) log_message(LOG_LEVEL_NOTE, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)

void log_set_verbose(bool verbose);

/* Sends messages to `sink` in place of standard error; NULL undoes that. */
typedef void log_sink(void *context, enum log_level level, const char *message);
void log_set_sink(log_sink *sink, void *context);
