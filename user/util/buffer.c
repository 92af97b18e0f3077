/* A growing run of bytes, and numbers written into it. */
#include "util/buffer.h"

#include <math.h>
#include <stdarg.h>

#define FIRST_CAPACITY 256

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(buffer->capacity * 2, buffer->size + extra + FIRST_CAPACITY);
    buffer->bytes = xrealloc(buffer->bytes, buffer->capacity);
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    memset(buffer_extend(buffer, count), byte, count);
}

static void put_digits(struct buffer *buffer, uint64_t value, size_t count)
{
    char *digits = buffer_extend(buffer, count);

    for (; count; value /= 10)
        digits[--count] = (char)('0' + value % 10);
}

void buffer_unsigned(struct buffer *buffer, uint64_t value)
{
    size_t count = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10)
        count++;
    put_digits(buffer, value, count);
}

void buffer_signed(struct buffer *buffer, int64_t value)
{
    if (value < 0)
        buffer_putc(buffer, '-');
    buffer_unsigned(buffer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void buffer_decimal(struct buffer *buffer, double value, unsigned decimals)
{
    uint64_t scale = 1;

    for (unsigned i = 0; i < decimals; i++)
        scale *= 10;

    double rounded = fabs(value) * (double)scale + 0.5;

    if (!(rounded < 0x1p63)) {
        buffer_printf(buffer, "%.0f", value);
        return;
    }

    uint64_t scaled = (uint64_t)rounded;
    uint64_t fraction = scaled % scale;

    if (value < 0 && scaled)
        buffer_putc(buffer, '-');
    buffer_unsigned(buffer, scaled / scale);
    if (!fraction)
        return;
    for (; fraction % 10 == 0; fraction /= 10)
        decimals--;
    buffer_putc(buffer, '.');
    put_digits(buffer, fraction, decimals);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    auto_free char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_puts(buffer, text);
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_extend(buffer, 0) = '\0';
    return buffer->bytes;
}
