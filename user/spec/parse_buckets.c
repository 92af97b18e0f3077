/* Bucket limits and units of time. */
#include "spec/parse.h"
#include "util/log.h"

#include <errno.h>
#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit limit exactly");

uint64_t time_unit_ns(const char *text, size_t length)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        {"ns", 1}, {"us", NS_PER_US}, {"\u00b5s", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S},
    };

    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, text, length) == 0)
            return units[i].ns;
    }
    return 0;
}

int parse_time_unit(const char *origin, const char *text, uint64_t *unit_ns)
{
    *unit_ns = time_unit_ns(text, strlen(text));
    if (!*unit_ns)
        return fail(-EINVAL, "%s: '%s' is not a unit of time; use ns, us, ms or s", origin, text);
    return 0;
}

/* A time may have a fraction and a unit of its own. */
static bool parse_whole_number(const char *text, uint64_t unit_ns, __s64 *number)
{
    char *end;
    long double value = strtold(text, &end);
    size_t suffix = strcspn(end, " ");

    if (end == text || end[suffix + strspn(end + suffix, " ")] || (!unit_ns && strchr(text, '.')))
        return false;
    if (suffix && !(unit_ns && (unit_ns = time_unit_ns(end, suffix))))
        return false;
    value *= (long double)(unit_ns ?: 1);
    if (!(value >= (long double)INT64_MIN && value <= (long double)INT64_MAX) ||
        fabsl(value - roundl(value)) > 1e-3L)
        return false;
    *number = llroundl(value);
    return true;
}

int parse_buckets(const char *origin, const char *text, uint64_t unit_ns,
                  struct bucket_layout *layout)
{
    auto_free char *copy = xstrdup(text);
    char *rest = copy;
    const char *count_text = strsep(&rest, ":");
    const char *low = strsep(&rest, ":");
    const char *high = strsep(&rest, ":");
    __s64 count;

    *layout = (struct bucket_layout){0};
    if (!high || rest)
        return fail(-EINVAL, "%s: bad buckets '%s': write N:MIN:MAX, as in 16:0:65536", origin,
                    text);
    if (!parse_whole_number(count_text, 0, &count) || count < 1 || count > BUCKETS_LINEAR_MAX)
        return fail(-EINVAL, "%s: bad buckets '%s': N, the number of buckets, must be 1 to %d",
                    origin, text, BUCKETS_LINEAR_MAX);
    if (!parse_whole_number(low, unit_ns, &layout->low) ||
        !parse_whole_number(high, unit_ns, &layout->high))
        return fail(-EINVAL,
                    "%s: bad buckets '%s': MIN and MAX must be whole numbers%s that fit 64 bits, "
                    "with a sign",
                    origin, text, unit_ns ? " of nanoseconds" : "");
    if (layout->low >= layout->high)
        return fail(-EINVAL, "%s: bad buckets '%s': MIN must be less than MAX", origin, text);
    layout->count = (__u32)count;
    return 0;
}
