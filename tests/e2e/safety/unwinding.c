/* Frames that exceptions, panics and cancellation leave, and stacks that are switched. */
#include "checks.h"

#include <signal.h>

TestSuite(unwinding, .init = require_bpf);
TestSuite(switching, .init = require_bpf);

static void check_calls(const char *fixture, const char *answer, const char *name, int64_t returned,
                        int64_t unwound)
{
    struct json_object *report = time_unharmed(fixture_start(fixture), "run", answer, ARGV(name));

    expect_calls(report, name, returned);
    expect_unwound(report, unwound);
}

static void check_exceptions(const char *fixture)
{
    struct child *target = fixture_start(fixture);
    struct json_object *report = time_unharmed(target, "run", "25 100", ARGV("crossed", "catches"));

    expect_calls(report, "crossed", 75);
    expect_calls(report, "catches", 100);
    expect_unwound(report, 25);
    expect_reason(target, "crossed", "the process can unwind");
}

Test(unwinding, exceptions)
{
    check_exceptions("plan/throws");
}

Test(unwinding, a_tail_call_that_waits_is_timed_whole_beside_exceptions)
{
    struct json_object *report =
        time_unharmed(fixture_start("plan/throws"), "run", "25 100", ARGV("dozes", "crossed"));

    expect_between(find_metric(report, "dozes"), "min", 4.9e6, 1e12);
    cr_expect_null(json_object_object_get(find_metric(report, "dozes"), "approximate"));
}

Test(unwinding, malloc_keeps_its_return_probe_beside_exceptions)
{
    struct child *target = fixture_start("plan/throws");

    expect_reason(target, "libc:malloc", "ends by a return probe");
    fixture_ask(target, "run"); /* the first allocates buffers too */

    /* An exception and its text, 25 times. */
    struct json_object *report = time_unharmed(target, "run", "25 100", ARGV("libc:malloc"));

    expect_calls(report, "malloc", 50);
}

/* The calls that the filter drops return from the very place that the thrown ones left. */
Test(unwinding, exceptions_among_calls_that_are_filtered_out)
{
    struct json_object *report = time_unharmed(fixture_start("plan/throws"), "run", "25 100",
                                               ARGV("crossed", "--where", "arg0 & 1 == 0"));

    expect_calls(report, "crossed", 25);
    expect_unwound(report, 25);
}

Test(unwinding, exceptions_with_the_runtime_linked_in_and_stripped)
{
    check_exceptions("plan/throws-embedded");
}

Test(unwinding, exceptions_in_a_static_executable)
{
    check_exceptions("plan/throws-static");
}

Test(unwinding, exceptions_from_a_library_loaded_later)
{
    struct json_object *report = time_unharmed(
        fixture_start("plan/loads"), fixture_path("plan/throws.so"), "25", ARGV("passed"));

    expect_calls(report, "passed", 175);
    expect_unwound(report, 25);
}

Test(unwinding, a_tail_call_that_waits_is_timed_whole_until_a_plugin_can_cancel)
{
    struct json_object *report = time_unharmed(
        fixture_start("plan/hosts"), fixture_path("plan/canceller.so"), "1 1", ARGV("dozes"));

    expect_between(find_metric(report, "dozes"), "max", 4.9e6, 1e12);
}

Test(unwinding, a_plugin_that_does_not_exist_is_not_waited_for)
{
    struct child *target = fixture_start("plan/hosts");

    expect_exit(utally_run("count", "/no/such.so:f", "-p", child_pid(target)), 1, "no such file");
}

Test(unwinding, exceptions_from_a_library_that_another_loads)
{
    struct child *target = fixture_start("plan/loads-indirectly");

    expect_reason(target, "passed", "nothing in the process unwinds");

    struct json_object *report =
        time_unharmed(target, fixture_path("plan/throws.so"), "25", ARGV("passed"));
    struct json_object *row = find_metric(report, "passed");

    /* A call is timed, or lost, or comes while the sites move, which marks the row. */
    expect_between(row, "count", 100, 175);
    cr_expect(get_int(row, "count") + count_lost(report, NULL) == 200 ||
                  get_double(row, "observed") < 1,
              "%s", show_json(report));
}

Test(unwinding, return_probes_hold_back_until_a_new_library_is_checked)
{
    /* A return probe that another test has on the same file would reach this process too. */
    struct child *target =
        await_ready(child_start(temp_copy(fixture_path("plan/loads-indirectly"), "loads")));
    struct child *utally = utally_attach(target, "time", "passed");

    child_signal(utally, SIGSTOP);
    cr_expect_str_eq(fixture_ask(target, fixture_path("plan/throws.so")), "25");
    child_signal(utally, SIGCONT);

    struct json_object *report = utally_report(utally);

    expect_calls(report, "passed", 100);
    cr_expect_eq(count_lost(report, "loading"), 100, "%s", show_json(report));
    await_condition(get_double(find_metric(utally_report(utally), "passed"), "observed") < 1);
    cr_expect_str_eq(fixture_ask(target, fixture_path("plan/throws.so")), "25");
    report = utally_finish(utally);
    expect_calls(report, "passed", 275);
    cr_expect_eq(count_lost(report, "unwound"), 25, "%s", show_json(report));
    cr_expect_eq(count_lost(report, NULL), 125, "%s", show_json(report));
}

static void check_panics(const char *fixture)
{
    check_calls(fixture, "25", "crossed", 75, 25);
}

Test(unwinding, panics)
{
    check_panics("plan/panics");
}

Test(unwinding, panics_with_a_shared_runtime)
{
    check_panics("plan/panics-dynamic");
}

Test(unwinding, panics_in_a_static_executable)
{
    check_panics("plan/panics-static");
}

static void check_cancellation(const char *fixture)
{
    check_calls(fixture, "10", "waits", 10, 10);
}

Test(unwinding, cancellation)
{
    check_cancellation("plan/cancels");
}

Test(unwinding, cancellation_in_a_static_executable)
{
    check_cancellation("plan/cancels-static");
}

static void check_fibers(const char *fixture)
{
    check_calls(fixture, "100", "yields", 100, 0);
}

Test(switching, ucontext)
{
    check_fibers("plan/fibers");
}

Test(switching, by_hand)
{
    check_fibers("plan/fibers-by-hand");
}

Test(switching, by_hand_and_stripped)
{
    check_fibers("plan/fibers-stripped");
}

Test(switching, by_longjmp)
{
    check_fibers("plan/carved");
}

Test(switching, from_a_signal_handler_inside_a_leaf)
{
    check_calls("plan/fibers-preempted", "100", "spins", 100, 0);
}

Test(switching, to_a_signal_stack_above_the_callers)
{
    struct json_object *report =
        time_unharmed(fixture_start("plan/altstack"), "run", "100", ARGV("raises", "handles"));

    expect_calls(report, "raises", 100);
    expect_calls(report, "handles", 100);
    expect_unwound(report, 0);
}
