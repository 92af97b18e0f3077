/*
 * Figures for people: three significant digits and a unit that fits. NAN gives "-".
 *
 * The results come by value, so `printf("%s", format_time(ns, 0).text)` needs no buffer. A pointer
 * to `text` is good only to the end of that statement.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct figure {
    char text[40];
};

/* "850 ns", "12.3 us", "1.20 s", "2h05m". With a `unit_ns` other than 0, always in that unit. */
struct figure format_time(double ns, uint64_t unit_ns);
/* "512 B", "1.50 KiB" */
struct figure format_bytes(double bytes);
/* "999", "12.3k", "4.00M" */
struct figure format_count(double count);
/* "0.50/s", "12.3k/s" */
struct figure format_rate(double per_second);
/* "12.3%", "0.25%" */
struct figure format_percent(double percent);
/* Whether format_value scales figures in this unit, which may be NULL. */
bool unit_is_scaled(const char *unit);
/* A time for the unit "ns", a size for "bytes", or else the number in full. */
struct figure format_value(double value, const char *unit, uint64_t unit_ns);
/* "2027-01-02T17:00:00.000Z" */
struct figure format_timestamp(struct timespec time);
