/* Moving through a recording. */
#include "backend/json.h"
#include "recording/recording.h"
#include "support/outputs.h"

static void expect_second(struct snapshot *report, uint64_t second)
{
    cr_assert_not_null(held(report));
    cr_expect_eq(report->elapsed_ns, second * NS_PER_S);
}

Test(recording, steps_both_ways_over_damage_and_long_lines)
{
    auto_buffer struct buffer out = {0};
    struct recording *recording;

    for (unsigned second = 1; second <= 3; second++) {
        struct snapshot *report = held(sample_large(METRIC_TIMER, second == 2 ? 2000 : 1));

        report->elapsed_ns = second * NS_PER_S;
        json_write_report(&out, report);
        buffer_puts(&out, "\r\n{\"type\":\"later\"}\n{\"type\":\"report\",\"metrics\":[{}");
        buffer_puts(&out, second < 3 ? "\n" : "");
    }
    cr_assert_eq(recording_open(temp_file("run.json", buffer_string(&out)), &recording), 0);
    for (unsigned second = 1; second <= 3; second++)
        expect_second(recording_next(recording), second);
    cr_expect_null(recording_next(recording));
    expect_second(recording_previous(recording), 2);
    expect_second(recording_previous(recording), 1);
    cr_expect_null(recording_previous(recording));
    expect_second(recording_last(recording), 3);
    expect_second(recording_first(recording), 1);
    recording_close(recording);
}
