/*
 * Writes JSON straight into a buffer. Building a json-c tree for each report would cost ten times
 * as much, and would pass invalid UTF-8 through.
 *
 * Each function takes the member's name, which must need no escaping, or NULL inside an array.
 * Commas are put in by looking at the byte before.
 */
#pragma once

#include "util/buffer.h"

static inline void json_put_key(struct buffer *out, const char *key)
{
    int last = out->size ? out->bytes[out->size - 1] : '\n';

    if (last != '{' && last != '[' && last != ':' && last != '\n')
        buffer_putc(out, ',');
    if (!key)
        return;
    buffer_putc(out, '"');
    buffer_puts(out, key);
    buffer_puts(out, "\":");
}

/* `text` is JSON already: "true", "null", or the "{" or "[" that buffer_putc later closes. */
static inline void json_put_raw(struct buffer *out, const char *key, const char *text)
{
    json_put_key(out, key);
    buffer_puts(out, text);
}

static inline void json_put_unsigned(struct buffer *out, const char *key, uint64_t value)
{
    json_put_key(out, key);
    buffer_unsigned(out, value);
}

static inline void json_put_signed(struct buffer *out, const char *key, int64_t value)
{
    json_put_key(out, key);
    buffer_signed(out, value);
}

/* NAN is null. */
void json_put_decimal(struct buffer *out, const char *key, double value, unsigned decimals);
/* NULL is null. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_put_text(struct buffer *out, const char *key, const char *raw);
/* A member's name that may hold anything. Its value follows, with a key of NULL. */
void json_put_name(struct buffer *out, const char *raw);
