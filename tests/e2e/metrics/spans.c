/* Spans and tasks. */
#include "events.h"

#define TASK_PROBES "enqueue: {probe: submit, key: arg1}, start: {probe: run, key: arg0}"

Test(spans, are_matched_by_key_across_threads)
{
    struct watch watch =
        watch_events("  - {name: s, start: begin, stop: end, key: arg0, by: arg1}\n"
                     "  - {name: t, start: begin, stop: end, key: arg0, add: duration}\n");
    struct interval first =
        perform(watch, "thread begin 1 10", "idle 0 0 0 5000", "thread begin 2 20", "end 1");
    struct json_object *report = utally_report(watch.utally);

    expect_between(find_metric(report, "s", "key=10"), "sum", 5e6, first.after - first.before);
    expect_between(find_metric(report, "t"), "value", 5e6, first.after - first.before);
    cr_expect_eq(sum_rows(report, "s", "count"), 1);
    perform(watch, "thread end 2");
    expect_int(find_metric(utally_finish(watch.utally), "s", "key=20"), "count", 1);
}

Test(spans, with_no_key_belong_to_a_thread)
{
    struct watch watch = watch_events("  - {name: s, start: begin, stop: end}\n");
    struct interval whole = perform(watch, "begin", "thread end", "idle 0 0 0 5000", "end");
    struct json_object *span = find_metric(utally_finish(watch.utally), "s");

    expect_int(span, "count", 1);
    expect_between(span, "sum", 5e6, whole.after - whole.before);
}

Test(spans, a_second_start_nests_replaces_or_is_ignored)
{
    struct watch watch =
        watch_events("  - {name: nest, start: begin, stop: end, by: arg0}\n"
                     "  - {name: replace, start: begin, stop: end, by: arg0, restart: replace}\n"
                     "  - {name: ignore, start: begin, stop: end, by: arg0, restart: ignore}\n");

    perform(watch, "begin 1", "idle 0 0 0 1000", "begin 2", "end", "end");

    struct json_object *report = utally_finish(watch.utally);

    cr_expect_gt(get_int(find_metric(report, "nest", "key=1"), "sum"),
                 get_int(find_metric(report, "nest", "key=2"), "sum"));
    expect_int(find_metric(report, "replace", "key=2"), "count", 1);
    expect_int(find_metric(report, "ignore", "key=1"), "count", 1);
    cr_expect_eq(sum_rows(report, "nest", "count"), 2);
    cr_expect_eq(sum_rows(report, "replace", "count") + sum_rows(report, "ignore", "count"), 2);
    cr_expect_geq(count_lost(report, NULL), 1);
}

Test(spans, are_filtered_and_labelled_on_the_way)
{
    struct watch watch = watch_events("  - name: s\n"
                                      "    start: begin\n"
                                      "    update: {probe: update, by: {step: arg0}}\n"
                                      "    stop: end\n"
                                      "    by: {step: 0, result: retval}\n"
                                      "    where: arg0 > 0\n");

    perform(watch, "begin 1", "update 4", "end 7", "begin 0", "update 5", "end 7", "begin 1",
            "end 8");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "s", "step=4", "result=7"), "count", 1);
    expect_int(find_metric(report, "s", "step=0", "result=8"), "count", 1);
    cr_expect_eq(sum_rows(report, "s", "count"), 2);
    cr_expect_eq(count_lost(report, NULL), 0, "%s", show_json(report));
}

Test(tasks, life_is_wait_and_execution_merged_over_workers)
{
    struct watch watch = watch_events("  - {name: jobs, task: {" TASK_PROBES
                                      ", finish: {probe: run, at: return}}, by: [arg1, arg2]}\n");
    struct interval queued =
        perform(watch, "submit 0 1", "thread submit 0 2", "submit 0 3", "idle 0 0 0 20000");
    struct interval longer = perform(watch, "thread run 2 7 1 6000");
    struct interval shorter = perform(watch, "thread run 1 7 1 2000");

    perform(watch, "run 3 7 2 0");

    struct json_object *report = utally_finish(watch.utally);
    struct json_object *kind = find_metric(report, "jobs", "key=7", "key2=1");
    double most = longer.after - longer.before + shorter.after - shorter.before;

    expect_int(kind, "count", 2);
    expect_between(kind, "execution/sum", 7.9e6, most);
    expect_between(kind, "execution/mean", 3.95e6, most / 2);
    expect_between(kind, "execution/max", 5.9e6, most - 1.9e6);
    expect_between(kind, "wait/max", 26e6, shorter.after - queued.before);
    expect_int(kind, "life/sum", get_int(kind, "wait/sum") + get_int(kind, "execution/sum"));
    cr_expect_eq(count_rows(report, "jobs"), 2);
    cr_expect_eq(count_lost(report, NULL), 0, "%s", show_json(report));
}

Test(tasks, one_seen_only_in_part_is_lost_and_skews_nothing)
{
    struct watch watch =
        watch_events("  - {name: jobs, task: {" TASK_PROBES ", finish: end}, by: arg1}\n");

    perform(watch, "submit 0 1", "run 1 5", "end"); /* whole */
    perform(watch, "run 2 6", "end");               /* never enqueued */
    perform(watch, "submit 0 3", "run 3 7");        /* never finished */

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "jobs", "key=5"), "count", 1);
    cr_expect_eq(count_rows(report, "jobs"), 1, "%s", show_json(report));
    cr_expect_eq(count_lost(report, NULL), 2, "%s", show_json(report));
}

Test(tasks, a_key_may_be_enqueued_again_while_it_runs)
{
    struct watch watch =
        watch_events("  - {name: jobs, task: {" TASK_PROBES ", finish: end}, by: arg1}\n");

    perform(watch, "submit 0 1", "run 1 5", "submit 0 1", "idle 0 0 0 5000", "end", "run 1 6",
            "end");

    struct json_object *report = utally_finish(watch.utally);

    cr_expect_geq(get_int(find_metric(report, "jobs", "key=5"), "execution/sum"), 4900000);
    cr_expect_geq(get_int(find_metric(report, "jobs", "key=6"), "wait/sum"), 4900000);
    cr_expect_eq(count_lost(report, NULL), 0, "%s", show_json(report));
}

Test(tasks, two_workers_may_run_one_key_at_once)
{
    struct watch watch = watch_events("  - name: jobs\n"
                                      "    task:\n"
                                      "      enqueue: {probe: submit, key: arg1}\n"
                                      "      start: {probe: relay, key: arg0, by: {outer: arg1}}\n"
                                      "      finish: {probe: relay, at: return}\n");

    perform(watch, "submit 0 7", "relay 7 1");

    struct json_object *report = utally_finish(watch.utally);

    cr_expect_gt(get_int(find_metric(report, "jobs", "outer=1"), "execution/sum"),
                 get_int(find_metric(report, "jobs", "outer=0"), "execution/sum"));
    cr_expect_eq(count_lost(report, NULL), 0, "%s", show_json(report));
}

Test(tasks, a_cancelled_one_does_not_lengthen_the_next_with_its_key)
{
    struct watch watch = watch_events("  - {name: jobs, task: {" TASK_PROBES ", finish: end}}\n");

    perform(watch, "submit 0 1", "idle 0 0 0 20000");

    struct interval second = perform(watch, "submit 0 1", "run 1", "end");
    struct json_object *report = utally_finish(watch.utally);

    expect_between(find_metric(report, "jobs"), "life/sum", 1, second.after - second.before);
    cr_expect_eq(count_lost(report, "unfinished"), 1, "%s", show_json(report));
}

Test(tasks, with_no_enqueue_do_not_wait)
{
    struct watch watch = watch_events("  - {name: jobs, task: {start: begin, finish: end}}\n");

    perform(watch, "begin", "idle 0 0 0 1000", "end");

    struct json_object *jobs = find_metric(utally_finish(watch.utally), "jobs");

    expect_int(jobs, "wait/max", 0);
    expect_int(jobs, "life/sum", get_int(jobs, "execution/sum"));
}
