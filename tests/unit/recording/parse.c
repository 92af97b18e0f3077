/* Lines back into snapshots. */
#include "recording/parse.h"

#include "backend/json.h"
#include "backend/text/page.h"
#include "recording/compare.h"
#include "snapshot/combine.h"
#include "support/outputs.h"

static char *line_of(const struct snapshot *snapshot)
{
    struct buffer out = {0};

    json_write_report(&out, snapshot);
    return keep(buffer_string(&out));
}

static struct snapshot *parse(const char *line)
{
    struct head head;

    return parse_line(line, strlen(line), &head);
}

Test(parse, gives_back_all_that_was_written)
{
    struct snapshot *whole = held(sample_snapshot(3));
    struct snapshot *part = held(snapshot_difference(whole, held(sample_snapshot(1))));
    const struct bucket_layout widest = {.low = INT64_MIN, .high = INT64_MAX, .count = 3};
    const int64_t extremes[] = {INT64_MIN, -1, 0, INT64_MAX};
    struct row rows[] = {
        {.counter = UINT64_MAX},
        {.kind = METRIC_TIMER, .histogram = sample_histogram(whole->arena, NULL, extremes, 4, 1)},
        {.kind = METRIC_HISTOGRAM,
         .histogram = sample_histogram(whole->arena, &widest, extremes, 4, 2)},
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        rows[i].name = rows[i].group = "extreme";

    const char *lines[] = {line_of(whole), line_of(part), line_of(snapshot_of(rows, 3))};

    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        struct snapshot *again = held(parse(lines[i]));

        cr_assert_not_null(again, "%s", lines[i]);
        cr_expect_str_eq(line_of(again), lines[i]);
    }
}

Test(parse, takes_no_part_of_a_line_for_a_report)
{
    char *line = line_of(held(sample_snapshot(1)));

    for (size_t size = strlen(line) - 1; size--;) {
        line[size] = '\0';
        cr_assert_null(parse(line), "%s", line);
    }
}

Test(parse, reads_a_time_in_any_zone)
{
    static const char *const times[] = {"2027-01-02T17:00:00.5Z", "2027-01-02 17:00:00.5",
                                        "2027-01-02T22:30:00.500+05:30"};

    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        struct snapshot *report = held(parse(textf(
            "{\"type\":\"report\",\"elapsed_ns\":1,\"metrics\":[],\"time\":\"%s\"}", times[i])));

        cr_expect(report->time.tv_sec == 1798909200 && report->time.tv_nsec == 500000000);
    }
}

static void use(struct snapshot *snapshot, struct snapshot *sound, enum profile_view view)
{
    auto_buffer struct buffer out = {0};
    auto_snapshot struct snapshot *joined = snapshot_join(sound, snapshot);
    const struct compare_options options = {.look.view = view};
    struct run_comparison comparison;

    text_write_report(&(struct page){.out = &out, .options = &options.look, .snapshot = snapshot},
                      sound);
    json_write_report(&out, joined);
    comparison_init(&comparison, sound, snapshot, &options);
    comparison_write_text(&comparison, &out, false);
    comparison_free(&comparison);
    cr_assert_null(memchr(out.bytes, '\x1b', out.size));
}

Test(parse, gives_a_usable_snapshot_or_none_whatever_a_number_is)
{
    static const char *const numbers[] = {
        "0", "-1", "null", "1e300", "9223372036854775807", "-9223372036854775808"};
    struct snapshot *sound = held(sample_snapshot(1));
    const char *line = line_of(held(sample_snapshot(2)));
    unsigned accepted = 0;

    for (const char *at = line + 1; *at; at++) {
        int size = strchr(":[,", at[-1]) ? (int)strspn(at, "-.0123456789") : 0;

        for (size_t i = 0; size && i < ARRAY_SIZE(numbers); i++) {
            auto_free char *changed =
                xasprintf("%.*s%s%s", (int)(at - line), line, numbers[i], at + size);
            auto_snapshot struct snapshot *snapshot = parse(changed);

            if (snapshot)
                use(snapshot, sound, accepted++ % 3);
        }
    }
    cr_expect_gt(accepted, 1000);
}
