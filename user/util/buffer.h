/* A growing run of bytes in which a report is put together. All zeros is empty. */
#pragma once

#include "util/base.h"

struct buffer {
    char *bytes; /* not terminated; see buffer_string */
    size_t size;
    size_t capacity;
};

#define auto_buffer __attribute__((cleanup(buffer_free)))

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);

/* Makes the buffer longer and returns the new part, for the caller to fill. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size)
        buffer_grow(buffer, size);
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_putc(struct buffer *buffer, char byte)
{
    *buffer_extend(buffer, 1) = byte;
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count);
/* These three are several times quicker than printf. */
void buffer_unsigned(struct buffer *buffer, uint64_t value);
void buffer_signed(struct buffer *buffer, int64_t value);
/* A finite number, rounded to at most `decimals` places (up to 9), with no trailing zeros. */
void buffer_decimal(struct buffer *buffer, double value, unsigned decimals);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The contents with a NUL after them, valid until the next change. */
char *buffer_string(struct buffer *buffer);
