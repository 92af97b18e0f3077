/* Histograms as the kernel fills them. tests/unit/bpf covers the arithmetic more widely. */
#include "support/support.h"

#include <inttypes.h>

TestSuite(histogram, .init = require_bpf);

/* The histogram of eight()'s first argument. */
static struct json_object *histogram_of(const char *buckets, const char *values)
{
    struct json_object *report =
        utally_measure(fixture_start("worker"), textf("values %s", values), "hist", "eight",
                       "--value", "arg0", "--buckets", buckets);

    return find_metric(report, "eight");
}

static void expect_buckets(struct json_object *histogram, const char *expected)
{
    const char *buckets = show_json(get_field(histogram, "buckets"));

    cr_expect_str_eq(buckets, expected, "the buckets are %s, not %s", buckets, expected);
}

Test(histogram, puts_each_edge_in_its_bucket)
{
    /* The buckets start at -10, -3 and 4. */
    struct json_object *histogram = histogram_of("3:-10:10", "-99 -11 -10 -9 -4  -3 3  4 9 10 11");

    expect_buckets(histogram, "[5,2,4]");
    expect_text(histogram, "kind", "histogram");
    expect_int(histogram, "low", -10);
    expect_int(histogram, "high", 10);
    expect_int(histogram, "count", 11);
    expect_int(histogram, "sum", -99);
    expect_int(histogram, "min", -99);
    expect_int(histogram, "max", 11);
}

Test(histogram, spans_all_64_bits)
{
    const int64_t third = INT64_MIN + (int64_t)(UINT64_MAX / 3);
    const int64_t two_thirds = third + (int64_t)(UINT64_MAX / 3);
    const int64_t edges[] = {INT64_MIN,      third - 1,  third,         0,
                             two_thirds - 1, two_thirds, INT64_MAX - 1, INT64_MAX};
    const char *values = "";

    for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
        values = textf("%s %" PRId64, values, edges[i]);

    struct json_object *histogram =
        histogram_of("3:-9223372036854775808:9223372036854775807", values);

    expect_buckets(histogram, "[2,3,3]");
    expect_int(histogram, "low", INT64_MIN);
    expect_int(histogram, "high", INT64_MAX);
    expect_int(histogram, "min", INT64_MIN);
    expect_int(histogram, "max", INT64_MAX);
}

Test(histogram, may_have_one_bucket_or_more_buckets_than_values)
{
    expect_buckets(histogram_of("1:0:1", "-1 0 1 2"), "[4]");
    expect_buckets(histogram_of("6:-2:0", "-2 -1 0"), "[1,0,0,1,0,1]");
}

Test(histogram, fills_the_most_buckets_allowed)
{
    struct json_object *report =
        utally_measure(fixture_start("worker"), "calls 8192", "hist", "work", "--value", "arg0",
                       "--buckets", "4096:0:8192");
    struct json_object *work = find_metric(report, "work");

    cr_assert_eq(get_length(work, "buckets"), 4096);
    for (size_t i = 0; i < 4096; i++) {
        if (json_object_get_int64(get_item(work, "buckets", i)) != 2)
            cr_assert_fail("bucket %zu does not hold 2", i);
    }
}

static void expect_near(struct json_object *histogram, const char *path, double expected)
{
    expect_between(histogram, path, expected * 0.96, expected * 1.04);
}

Test(histogram, has_percentiles_within_4_percent_from_1_ns_to_an_hour)
{
    const int64_t middle = 1234567;
    const int64_t hour = 3600 * NS_PER_S;
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "hist", "eight", "--value", "arg0");

    for (int i = 0; i < 100; i++)
        fixture_ask(target, textf("values %" PRId64, i < 60 ? 1 : i < 95 ? middle : hour + i));

    struct json_object *histogram = find_metric(utally_finish(utally), "eight");

    expect_int(histogram, "p50", 1);
    expect_near(histogram, "p90", (double)middle);
    expect_near(histogram, "p99", (double)hour);
    expect_int(histogram, "count", 100);
    expect_int(histogram, "sum", 60 + 35 * middle + 5 * (hour + 97));
    expect_int(histogram, "min", 1);
    expect_int(histogram, "max", hour + 99);
    cr_expect_gt(get_length(histogram, "bounds"), 0);
}

Test(histogram, suggests_wider_limits_when_most_values_are_clamped)
{
    const char *text = temp_path("report.txt");

    utally_measure(fixture_start("worker"), "calls 100", "hist", "work", "--value", "arg0",
                   "--buckets", "5:0:10", "-o", textf("text:%s", text));
    expect_contains(file_contents(text, NULL), "wider");
}
