/* utally report. In the sample, "reads" goes up by 300 a second from 17:00:00 UTC. */
#include "recordings/made.h"

#include <fcntl.h>

static void expect_reads(struct json_object *report, int64_t seconds)
{
    expect_int(find_metric(report, "reads"), "value", 300 * seconds);
}

Test(report, renders_the_whole_run_in_any_format)
{
    static const char *const expected[][2] = {
        {"text", "  reads     1500   75.0%"},
        {"json", "\"value\":1500"},
        {"csv", ",io,reads,,counter,,1,,0,0,1500,"},
        {"prometheus", "name=\"reads\"} 1500\n"},
        {"folded", "serve;parse;lex "},
    };
    const char *path = temp_file("run.json", run_of('a', 5));

    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        struct child *utally = utally_run("report", path, "-o", expected[i][0]);

        expect_exit(utally, 0, NULL);
        expect_contains(utally->out.text, expected[i][1]);
        cr_expect_str_empty(utally->err.text);
    }
}

Test(report, takes_a_range_in_any_form_of_time)
{
    static const char *const ranges[][2] = {
        {"2", "5"},
        {"2100ms", "4.9s"},
        {"-7", "-4"},
        {"17:00:02Z", "17:00:05Z"},
        {"18:00:02", "2027-01-02 18:00:05"},
        {"2027-01-02T17:00:02.000Z", "2027-01-02T22:30:05+05:30"},
    };
    const char *path = temp_file("run.json", run_of('a', 9));

    setenv("TZ", "CET-1", 1);
    for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
        struct json_object *report = rendered(path, "--from", ranges[i][0], "--to", ranges[i][1]);

        expect_reads(report, 3);
        expect_int(report, "start_ns", 2 * NS_PER_S);
        expect_int(find_metric(report, "flush"), "count", 15);
        expect_int(report, "lost/unwound", 9);
    }
    expect_reads(rendered(path, "--from", "7"), 2);
    expect_reads(rendered(path, "--to", "4"), 4);
    expect_exit(utally_run("report", path, "--from", "1h"), 1, "that range");
    expect_exit(utally_run("report", path, "--from", "5", "--to", "2"), 2, "before");
    expect_exit(utally_run("report", path, "--from", "25:61"), 2, "'25:61'");
}

Test(report, adds_up_a_range_across_a_reset)
{
    const char *text = "";

    for (unsigned second = 1; second <= 6; second++) {
        unsigned reset = second > 3 ? 3 : 0;
        struct snapshot *report = held(sample_snapshot(second - reset));

        report->elapsed_ns = second * NS_PER_S;
        edit_row(report, "reads", NULL)->since_ns = reset * NS_PER_S;
        text = textf("%s%s", text, line_of(report));
    }

    const char *path = temp_file("run.json", text);

    expect_reads(rendered(path), 3);
    expect_reads(rendered(path, "--from", "0"), 6);
    expect_reads(rendered(path, "--from", "1", "--to", "5"), 4);
}

Test(report, gives_each_report_again_as_it_was)
{
    const char *run = run_of('a', 3);
    struct child *utally = utally_run("report", temp_file("run.json", run), "--each", "-o", "json");

    cr_expect_str_eq(strchr(utally->out.text, '\n'), strchr(run, '\n'));
}

Test(report, loses_only_a_torn_line)
{
    const char *run = run_of('a', 3);
    const char *last = strstr(run, "\"final\"");
    const char *cuts[] = {last, strchr(last, '}') + 1, strchr(last, '\n') - 1};

    for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
        const char *path = temp_file("run.json", textf("%.*s", (int)(cuts[i] - run), run));
        struct child *utally = utally_run("report", path, "-o", "json");

        expect_exit(utally, 0, "skipped line 4");
        expect_reads(utally_next(utally, "report"), 2);
    }
}

Test(report, keeps_several_runs_apart)
{
    const char *third = run_of('c', 4);
    int half = (int)(strchr(strstr(third, "\"report\""), '\n') + 1 - third);
    const char *path = temp_file(
        "run.json", textf("%s%.*s%s%s", run_of('a', 2), half, third, run_of('b', 3), third + half));
    struct child *utally = utally_run("report", path, "-o", "json");

    expect_reads(utally_next(utally, "report"), 2);
    expect_reads(utally_next(utally, "report"), 4);
    expect_reads(utally_next(utally, "report"), 3);
    expect_reads(rendered(path, "--run", "2", "--from", "1"), 3);
    expect_reads(rendered(path, "--run", "last"), 3);
    expect_reads(rendered(path, "--run", "AF2C"), 2);
    expect_contains(utally_run("report", path, "--list")->out.text, "  2  cf2c41d07a6be513");
    expect_exit(utally_run("report", path, "--run", "4"), 2, "it has 3");
}

Test(report, is_not_changed_by_crlf_a_bom_blank_lines_or_a_pipe)
{
    static const char *const filters[] = {"cat", "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                          "sed 's/^/ \\r\\n\\n/'", "head -c -1"};
    const char *path = temp_file("run.json", run_of('a', 4));
    const char *expected = utally_run("report", path, "--from", "1")->out.text;

    expect_contains(expected, "reads      900");
    for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
        struct child *shell = child_run(
            "sh", "-c", textf("%s <$1 | $0 report - --from 1", filters[i]), utally_path(), path);

        cr_expect_str_eq(shell->out.text, expected, "%s", child_describe(shell));
        cr_expect_str_empty(shell->err.text);
    }
}

Test(report, says_why_a_file_cannot_be_read)
{
    const char *newer = "{\"type\":\"begin\",\"format\":2}\n";
    const char *const cases[][2] = {
        {textf("%s%s", newer, line_of(held(sample_snapshot(1)))), "has format 2"},
        {textf("%s%s", run_of('a', 1), newer), "use a newer utally"},
        {"", "is empty"},
        {"hello\n", "is not a recording"},
        {"{\"type\":\"begin\",\"format\":1}\n", "its run is not over"},
        {"{\"type\":\"report\",\"elapsed_ns\":\"1\",\"metrics\":[]}\n", "right types"},
        {"{\n  \"type\": \"begin\"\n}\n", "jq -c ."},
        {"[{\"type\":\"begin\"}]", "is a JSON array"},
        {"\x1f\x8b\x08", "zcat"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct child *utally = utally_run("report", temp_file("run.json", cases[i][0]));

        expect_exit(utally, 1, cases[i][1]);
        cr_expect_str_empty(utally->out.text);
    }
    expect_exit(utally_spawn("report", temp_path("absent")), 1, "No such file");
    expect_exit(utally_spawn("report", temp_dir()), 1, "is a directory");
}

Test(report, refuses_a_line_past_the_limit)
{
    const char *path = temp_file("run.json", run_of('a', 1));
    auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);

    cr_assert_eq(pwrite(fd, "}\n", 2, 257 << 20), 2);
    expect_exit(utally_spawn("report", path), 1, "past the limit of 256 MiB");
}

Test(report, never_writes_to_the_recording)
{
    const char *run = run_of('a', 2);
    const char *path = temp_file("run.json", run);

    expect_exit(utally_spawn("report", path, "-o", textf("json:%s", path)), 2, "another file");
    expect_exit(utally_spawn("report", path, "-o", textf("pprof:%s", path)), 2, "another file");
    cr_expect_str_eq(file_contents(path, NULL), run);
}

Test(report, fails_on_a_full_disk_and_is_quiet_for_head)
{
    const char *path = temp_file("run.json", run_of('a', 60));
    struct child *shell =
        child_run("sh", "-c", "$0 report $1 --each -o csv | head -n 1", utally_path(), path);

    expect_contains(shell->out.text, "time,session_id,");
    cr_expect_str_empty(shell->err.text);
    expect_exit(utally_spawn("report", path, "-o", "text:/dev/full"), 1, "No space left");
}
