/* Scales figures for people. It avoids printf, which would be most of the cost of a report. */
#include "util/format.h"

#include "util/base.h"

#include <math.h>
#include <stdio.h>

#define SECONDS_SHOWN_UP_TO 999.5

static const char *const time_units[] = {" ns", " us", " ms", " s", NULL};

static struct figure fixed(double value, unsigned decimals, const char *suffix)
{
    static const double scales[] = {1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    struct figure figure = {"-"};
    double rounded = fabs(value) * scales[decimals] + 0.5;
    char digits[24];
    unsigned count = 0;

    if (!isfinite(value))
        return figure;
    if (rounded >= 0x1p63) {
        (void)snprintf(figure.text, sizeof(figure.text), "%.3g%s", value, suffix);
        return figure;
    }
    for (uint64_t rest = (uint64_t)rounded; rest || count <= decimals; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);

    char *at = figure.text + (value < 0 && rounded >= 1);

    while (count--) {
        *at++ = digits[count];
        if (decimals && count == decimals)
            *at++ = '.';
    }
    memcpy(at, suffix, strlen(suffix) + 1);
    return figure;
}

static unsigned decimals_for(double value)
{
    return (unsigned)(fabs(value) < 99.95) + (unsigned)(fabs(value) < 9.995);
}

/* `whole`: the first unit cannot be divided, so it gets no decimals. */
static struct figure scaled(double value, double step, const char *const *units, bool whole)
{
    for (; fabs(value) >= 999.5 && units[1]; units++) {
        value /= step;
        whole = false;
    }
    return fixed(value, whole || value == 0 ? 0 : decimals_for(value), *units);
}

static struct figure time_in_unit(double ns, uint64_t unit_ns)
{
    unsigned unit = 0;

    for (uint64_t size = 1; size < unit_ns && time_units[unit + 1]; size *= 1000)
        unit++;

    unsigned decimals = unit ? 3 : 0;
    double value = ns / (double)unit_ns;

    /* A short time keeps two digits, however large the unit. */
    while (value != 0 && decimals < 3 * unit && fabs(value) * exp10(decimals) < 10)
        decimals++;
    return fixed(value, decimals, time_units[unit]);
}

struct figure format_time(double ns, uint64_t unit_ns)
{
    double seconds = ns / (double)NS_PER_S;
    struct figure figure;

    if (unit_ns)
        return time_in_unit(ns, unit_ns);
    if (!(seconds >= SECONDS_SHOWN_UP_TO && seconds < 0x1p62))
        return scaled(ns, 1000, time_units, true);

    unsigned long long count = (unsigned long long)(seconds + 0.5);
    bool hours = count >= 3600;

    if (hours)
        count = (count + 30) / 60;
    (void)snprintf(figure.text, sizeof(figure.text), hours ? "%lluh%02llum" : "%llum%02llus",
                   count / 60, count % 60);
    return figure;
}

struct figure format_bytes(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL};

    return fabs(bytes) < 1024 ? fixed(bytes, 0, units[0]) : scaled(bytes, 1024, units, true);
}

struct figure format_count(double count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E", NULL};

    return scaled(count, 1000, units, true);
}

struct figure format_rate(double per_second)
{
    static const char *const units[] = {"/s", "k/s", "M/s", "G/s", "T/s", "P/s", "E/s", NULL};

    if (per_second > 0 && per_second < 0.005)
        return (struct figure){"<0.01/s"};
    return scaled(per_second, 1000, units, false);
}

struct figure format_percent(double percent)
{
    return fixed(percent, percent != 0 && fabs(percent) < 0.995 ? 2 : 1, "%");
}

bool unit_is_scaled(const char *unit)
{
    return unit && (strcmp(unit, "ns") == 0 || strcmp(unit, "bytes") == 0);
}

struct figure format_value(double value, const char *unit, uint64_t unit_ns)
{
    if (unit && strcmp(unit, "ns") == 0)
        return format_time(value, unit_ns);
    if (unit && strcmp(unit, "bytes") == 0)
        return format_bytes(value);
    return fixed(value, value == floor(value) ? 0 : decimals_for(value), "");
}

struct figure format_timestamp(struct timespec time)
{
    struct figure figure;
    struct tm parts = {0};

    gmtime_r(&time.tv_sec, &parts);

    size_t size = strftime(figure.text, sizeof(figure.text), "%FT%T", &parts);

    (void)snprintf(figure.text + size, sizeof(figure.text) - size, ".%03dZ",
                   (int)(time.tv_nsec / (long)NS_PER_MS));
    return figure;
}
