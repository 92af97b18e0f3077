#include "util/log.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>

static bool show_debug;
static log_sink *current_sink;
static void *sink_context;

void log_set_verbose(bool verbose)
{
    show_debug = verbose;
}

void log_set_sink(log_sink *sink, void *context)
{
    current_sink = sink;
    sink_context = context;
}

void log_message(enum log_level level, const char *format, ...)
{
    va_list arguments;

    if (level == LOG_LEVEL_DEBUG && !show_debug)
        return;
    va_start(arguments, format);
    auto_free char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    auto_free char *message = text_escape(raw, TEXT_LINES);

    if (current_sink)
        current_sink(sink_context, level, message);
    else
        fprintf(stderr, "utally: %s\n", message);
}
