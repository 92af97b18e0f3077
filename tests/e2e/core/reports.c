/* When reports are made, and how a run ends. */
#include "support/support.h"

#include <unistd.h>

TestSuite(report, .init = require_bpf);

Test(report, comes_between_begin_and_end)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_spawn("count", "work", "-p", child_pid(target), "-o", "json");
    struct json_object *begin = parse_json(child_read_line(utally));
    const char *id = get_text(begin, "session_id");

    expect_text(begin, "type", "begin");
    expect_int(begin, "format", 1);
    expect_int(begin, "targets/0/pid", target->pid);
    expect_text(begin, "targets/0/name", "worker");
    cr_expect_eq(strspn(id, "0123456789abcdef"), 16);

    fixture_ask(target, "calls 9");
    child_wait(target);

    struct json_object *report = parse_json(child_read_line(utally));
    struct json_object *end = parse_json(child_read_line(utally));

    expect_text(report, "reason", "final");
    expect_text(report, "session_id", id);
    expect_int(find_metric(report, "work"), "value", 9);
    expect_text(end, "type", "end");
    expect_text(end, "session_id", id);
    cr_expect_null(child_read_line(utally));
    expect_exit(utally, 0, NULL);
}

Test(report, is_made_on_a_timer_until_the_duration_is_over)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "count", "work", "-i", "100ms", "-d", "0.7");

    expect_between(utally_next_report(utally, "timer"), "elapsed_ns", 0.09e9, 60e9);
    expect_between(utally_next_report(utally, "final"), "elapsed_ns", 0.69e9, 60e9);
    expect_exit(utally, 0, NULL);
    cr_expect(child_is_running(target));
}

Test(report, is_made_on_a_signal_and_resets_nothing)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "count", "work");

    fixture_ask(target, "calls 5");
    child_signal(utally, SIGQUIT);
    expect_int(find_metric(utally_next_report(utally, "signal"), "work"), "value", 5);
    fixture_ask(target, "calls 2");
    expect_int(find_metric(utally_report(utally), "work"), "value", 7);
    child_signal(utally, SIGTERM);
    expect_int(find_metric(utally_next_report(utally, "final"), "work"), "value", 7);
    expect_exit(utally, 0, NULL);
}

Test(report, starts_from_zero_after_a_reset)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "hist", "eight", "--value", "arg0");

    fixture_ask(target, "values -1000 1000");
    child_signal(utally, SIGUSR2);
    await_condition(!get_int(find_metric(utally_report(utally), "eight"), "count"));
    fixture_ask(target, "values 101 202 303");

    struct json_object *histogram = find_metric(utally_finish(utally), "eight");

    expect_int(histogram, "count", 3);
    expect_int(histogram, "sum", 606);
    expect_int(histogram, "min", 101);
    expect_int(histogram, "max", 303);
}

Test(report, goes_to_every_output_and_follows_a_rotated_file)
{
    const char *path = temp_path("run.json");
    const char *rotated = temp_path("run.json.1");
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "count", "work", "-o", textf("json:%s", path));

    await_condition(strstr(file_contents(path, NULL), "\"begin\""));
    cr_assert_eq(rename(path, rotated), 0);
    child_signal(utally, SIGHUP);
    await_condition(!access(path, F_OK));
    fixture_ask(target, "calls 4321");
    expect_int(find_metric(utally_finish(utally), "work"), "value", 4321);
    expect_contains(file_contents(path, NULL), "\"value\":4321");
    cr_expect_null(strstr(file_contents(rotated, NULL), "\"report\""));
}

static void expect_no_probe_after(int signal)
{
    struct child *target = fixture_start("worker");
    int64_t untouched = fixture_ask_number(target, "code");
    struct child *utally = utally_attach(target, "time", "work", "nap");

    cr_assert_neq(fixture_ask_number(target, "code"), untouched);
    child_send(target, "nap 200"); /* a call that is pending when the probes go */
    child_signal(utally, signal);
    child_wait(utally);
    child_await_line(target, "done");
    await_condition(fixture_ask_number(target, "code") == untouched);
    fixture_ask(target, "threads 2 1000");
    expect_exit(target, 0, NULL);
}

Test(report, leaves_no_probe_behind)
{
    expect_no_probe_after(SIGINT);
}

Test(report, leaves_no_probe_behind_when_killed)
{
    expect_no_probe_after(SIGKILL);
}
