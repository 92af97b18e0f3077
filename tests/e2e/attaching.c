/* Shared links, paced attaching and detaching, and estimates against the truth. */
#include "support/support.h"

#include "util/procfs.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

TestSuite(attaching, .init = require_bpf);

/* Only a private copy gets shared links. */
static struct child *start_copy(const char *fixture)
{
    return await_ready(child_start(temp_copy(fixture_path(fixture), fixture)));
}

static bool is_marked(struct json_object *row, const char *mark)
{
    return json_object_get_boolean(json_object_object_get(row, mark));
}

static void expect_exact(struct json_object *report, int64_t calls)
{
    struct json_object *row = find_metric(report, "work");

    expect_int(row, "value", calls);
    expect_between(row, "observed", 1, 1);
    cr_expect(!is_marked(row, "approximate") && !count_lost(report, NULL), "%s", show_json(report));
}

Test(attaching, sees_every_call_of_short_lived_children)
{
    struct child *target = start_copy("family");
    struct child *utally = utally_attach(target, "count", "work", "--budget", "5");

    fixture_ask(target, "children 500");
    child_wait(target);
    expect_exact(utally_next_report(child_wait(utally), "final"), 500);
}

/* Whether utally leaves some of 20 new children unread for longer than it does at first. */
static bool puts_off_children(struct child *target, struct child *utally, size_t *processes)
{
    *processes += (size_t)fixture_ask_number(target, "idle 20");
    usleep(200000);
    return get_length(utally_report(utally), "targets") < *processes;
}

Test(attaching, reads_new_children_within_the_budget_and_loses_no_call)
{
    struct child *target = start_copy("family");
    struct child *utally = utally_attach(target, "count", "work", "--budget", "0.05");
    size_t processes = 1;

    await_condition(puts_off_children(target, utally, &processes));
    await_condition(get_length(utally_report(utally), "targets") == processes);
    expect_exact(utally_finish(utally), (int64_t)processes - 1);
}

Test(attaching, loses_no_call_of_a_child_whose_parent_exits_at_once)
{
    struct child *target = start_copy("family");
    struct child *utally = utally_attach(target, "count", "work");
    int64_t calls = fixture_ask_number(target, "daemon 200");

    expect_exact(utally_finish(utally), calls);
}

Test(attaching, marks_what_children_did_where_a_stranger_maps_the_file)
{
    struct child *target = start_copy("family");
    struct child *stranger = await_ready(child_start(temp_path("family")));
    struct child *utally = utally_attach(target, "count", "work");

    cr_expect_not(has_breakpoint(stranger->pid));
    fixture_ask(target, "children 50");
    await_condition(count_lost(utally_report(utally), NULL) == 50);
    cr_expect(is_marked(find_metric(utally_finish(utally), "work"), "approximate"));
}

Test(attaching, gives_way_to_a_stranger_and_counts_each_call_once_meanwhile)
{
    struct child *target = start_copy("family");
    struct child *utally = utally_attach(target, "count", "work", "-v");

    child_send(target, "spin 0");

    struct child *stranger = await_ready(child_start(temp_path("family")));

    fixture_ask(stranger, "spin 1");
    await_condition(!has_breakpoint(stranger->pid));

    int64_t calls = fixture_ask_number(target, "stop 0");

    expect_exact(utally_finish(utally), calls);
    expect_contains(utally->err.text, "each target gets its own links");
}

Test(attaching, loses_no_child_in_silence_while_links_become_shared_again)
{
    struct child *target = start_copy("family-crowded");
    struct child *utally = utally_attach(target, "count", "work", "cold_1??");

    expect_exit(child_start(temp_path("family-crowded")), 0, NULL);
    for (int i = 0; i < 40; i++) {
        fixture_ask(target, "children 10");
        usleep(10000); /* so that the children span the change */
    }
    child_wait(target);

    struct json_object *report = utally_next_report(child_wait(utally), "final");

    cr_expect_geq(sum_rows(report, "work", "value") + count_lost(report, NULL), 400);
}

Test(attaching, estimates_the_calls_of_a_sampled_function)
{
    struct child *target = fixture_start("family");
    struct child *utally = utally_attach(target, "count", "steady", "--budget", "1");
    double calls = (double)fixture_ask_number(target, "steady 2500");
    struct json_object *row = find_metric(utally_finish(utally), "steady");
    double share = (double)get_int(row, "value") / calls;

    cr_expect_lt(share, 0.6);
    cr_expect_not(is_marked(row, "observed_is_bound"), "%s", show_json(row));
    expect_between(row, "observed", share / 1.2, share / 0.8);
}

Test(attaching, gives_a_bound_for_a_function_that_is_too_short_to_estimate)
{
    struct child *target = fixture_start("family");
    struct child *utally = utally_attach(target, "count", "work", "--budget", "5");
    double calls = (double)fixture_ask_number(target, "spin 1000");
    struct json_object *row = find_metric(utally_finish(utally), "work");

    cr_expect(is_marked(row, "observed_is_bound"), "%s", show_json(row));
    expect_between(row, "observed", (double)get_int(row, "value") / calls, 0.2);
}

Test(attaching, goes_on_after_sigstop)
{
    struct child *target = fixture_start("family");
    struct child *utally = utally_attach(target, "count", "work", "--budget", "5");

    child_signal(utally, SIGSTOP);
    child_send(target, "spin 0");
    await_condition(is_marked(find_metric(utally_report(utally), "work"), "sampling"));
}

/* Other tests must not keep it off the CPU, or it would look idle. */
static struct child *start_busy_crowd(void)
{
    struct child *target = fixture_start("family-crowded");

    cr_assert_eq(setpriority(PRIO_PROCESS, (id_t)target->pid, -10), 0);
    child_send(target, "steady 0");
    await_condition(procfs_cpu_ns(target->pid) > 20 * NS_PER_MS);
    return target;
}

Test(attaching, takes_turns_on_a_busy_target_and_says_so)
{
    struct child *target = start_busy_crowd();
    struct child *utally = utally_attach(target, "count", "cold_*", "--budget", "0.1");
    struct json_object *report = utally_finish(utally);
    struct json_object *last = get_item(report, "metrics", get_length(report, "metrics") - 1);

    expect_between(get_item(report, "metrics", 0), "observed", 1, 1);
    expect_between(last, "observed", 0, 0);
    cr_expect(is_marked(last, "sampling") && !is_marked(last, "never_fired"), "%s",
              show_json(last));
    expect_contains(show_json(get_field(report, "notes")), "had not had their turn");
    await_condition(!has_breakpoint(target->pid));
}

static bool has_note(struct child *utally, const char *text)
{
    return strstr(show_json(get_field(utally_report(utally), "notes")), text);
}

static bool has_tried_all(struct child *utally)
{
    return !has_note(utally, "had not had their turn");
}

Test(attaching, plans_a_large_pattern_in_stages_and_misses_none_of_it)
{
    struct child *target = start_busy_crowd();
    struct child *utally = utally_attach(target, "time", "cold_*", "--budget", "30");

    await_condition(has_tried_all(utally));
    fixture_ask(target, "stop 0");
    child_await_line(target, "done");
    cr_assert_eq(fixture_ask_number(target, "crowd 0"), 3000);

    struct json_object *report = utally_finish(utally);

    cr_assert_eq(get_length(report, "metrics"), 3000);
    for (size_t i = 0; i < 3000; i++)
        expect_int(get_item(report, "metrics", i), "count", 1);
}

Test(attaching, holds_back_from_an_idle_target_until_it_has_work)
{
    struct child *target = fixture_start("family-crowded");

    fixture_ask(target, "idle 19");

    struct child *utally = utally_attach(target, "count", "cold_*", "--budget", "5");

    await_condition(has_note(utally, "an idle target would stall"));

    struct json_object *report = utally_report(utally);

    expect_between(get_item(report, "metrics", 0), "observed", 1, 1);
    expect_between(get_item(report, "metrics", 2999), "observed", 0, 0);
    child_send(target, "steady 0");
    await_condition(has_tried_all(utally));
}

Test(attaching, shows_its_progress_on_a_terminal)
{
    struct child *target = start_busy_crowd();
    struct child *terminal =
        child_start("script", "-qefc",
                    textf("exec %s count 'cold_*' --budget 0.1 -p %d", utally_path(), target->pid),
                    "/dev/null");

    expect_contains(child_await_line(terminal, "utally: attaching:"), "of 3000 so far");
}

Test(attaching, takes_its_last_probes_out_under_a_tiny_budget)
{
    struct child *target = fixture_start("family-crowded");
    struct child *utally = utally_attach(target, "count", "cold_1???", "--budget", "0.5");

    child_send(target, "steady 0");
    await_condition(procfs_cpu_ns(target->pid) > 200 * NS_PER_MS);
    child_signal(utally, SIGKILL);
    await_condition(!has_breakpoint(target->pid));
}

Test(attaching, leaves_no_breakpoint_when_it_is_killed_with_many_links)
{
    struct child *target = fixture_start("family-crowded");
    struct child *utally = utally_attach(target, "count", "cold_*", "--budget", "5");

    cr_expect(has_breakpoint(target->pid));
    child_signal(utally, SIGKILL);
    await_condition(!has_breakpoint(target->pid));
    fixture_ask(target, "spin 1");
}
