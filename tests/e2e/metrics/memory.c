/* Collections and heap resizes. */
#include "events.h"

#define GC "  - {name: gc, gc: collect, by: arg0, requested: arg1 == 7, free: arg2}\n"

/* Each collection lasted at least `least` together, and lay within its interval. */
static void expect_percent(struct json_object *gc, const char *field, struct interval previous,
                           const struct interval *calls, size_t count, double least)
{
    const struct interval *last = &calls[count - 1];
    double most = 0;

    for (size_t i = 0; i < count; i++)
        most += calls[i].after - calls[i].before;
    expect_between(gc, field, 99 * least / (last->after - previous.before),
                   101 * most / (last->before - previous.after));
}

Test(gc, percent_is_of_the_last_three_collections)
{
    struct watch watch = watch_events(GC);
    struct interval calls[6];

    for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
        perform(watch, "idle 0 0 0 10000");
        calls[i] = perform(watch, i == 1 ? "collect 0 0 0 200000" : "collect 0 0 0 1000");

        struct json_object *gc = find_metric(utally_report(watch.utally), "gc");

        /* The first has no collection before it, so it makes no pair. */
        cr_expect_eq(get_field(gc, "gc_percent") != NULL, i >= 3, "%s", show_json(gc));
    }

    struct json_object *gc = find_metric(utally_finish(watch.utally), "gc");

    expect_int(gc, "count", 6);
    expect_percent(gc, "gc_percent", calls[2], calls + 3, 3, 3e6);
    cr_expect_gt(get_double(gc, "gc_percent_total"), 0);
    cr_expect_neq(get_double(gc, "gc_percent_total"), get_double(gc, "gc_percent"));
}

Test(gc, an_interval_that_is_not_positive_counts_as_a_nanosecond)
{
    struct watch watch = watch_events("  - {name: gc, gc: note, value: arg0}\n");

    /* Each claims to have begun before the last one ended. */
    for (int i = 0; i < 4; i++)
        perform(watch, "note 1000000000000");

    struct json_object *gc = find_metric(utally_finish(watch.utally), "gc");

    expect_int(gc, "sum", 4000000000000);
    expect_between(gc, "gc_percent", 99.999, 100);
}

Test(gc, collections_that_come_faster_than_they_are_read_are_lost_and_counted)
{
    struct watch watch = watch_events("  - {name: gc, gc: note}\n");

    child_signal(watch.utally, SIGSTOP);
    perform(watch, "flood 50000");
    child_signal(watch.utally, SIGCONT);

    struct json_object *report = utally_report(watch.utally);
    int64_t seen = get_int(find_metric(report, "gc"), "count");

    cr_expect_gt(count_lost(report, "events_full"), 0);
    cr_expect_eq(seen + count_lost(report, "events_full"), 50000, "%s", show_json(report));

    perform(watch, "flood 50000");
    report = utally_finish(watch.utally);
    cr_expect_gt(get_int(find_metric(report, "gc"), "count"), seen);
    expect_int(find_metric(report, "gc"), "count", 100000 - count_lost(report, "events_full"));
}

Test(gc, requested_collections_are_told_apart)
{
    struct watch watch = watch_events(GC "  - {name: plain, gc: collect}\n");

    perform(watch, "collect 1 7 100", "collect 1 7 200", "collect 1 6 300", "collect 1 8 400",
            "collect 2 0 500");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "gc", "key=1"), "count", 4);
    expect_int(find_metric(report, "gc", "key=1"), "requested", 2);
    expect_int(find_metric(report, "gc", "key=1"), "free_at_requested", 200);
    expect_int(find_metric(report, "gc", "key=2"), "requested", 0);
    cr_expect_null(get_field(find_metric(report, "gc", "key=2"), "free_at_requested"));
    cr_expect_null(get_field(find_metric(report, "plain"), "requested"));
}

Test(gc, a_reset_starts_the_figures_again)
{
    struct watch watch = watch_events(GC "  - {name: heap, heap: resize, change: arg0}\n");

    perform(watch, "collect 0 0 0 100000", "collect 0 0 0 100000", "resize 5");
    child_signal(watch.utally, SIGUSR2);
    await_condition(sum_rows(utally_report(watch.utally), "gc", "count") == 0);

    struct interval after = perform(watch, "idle 0 0 0 50000", "collect 0 0 0 100", "resize 3");
    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "gc"), "count", 1);
    expect_between(find_metric(report, "gc"), "sum", 9e4, after.after - after.before - 50e6);
    expect_int(find_metric(report, "heap"), "expansions/bytes", 3);
}

Test(heap, keeps_the_last_expansion_and_contraction_of_each_area)
{
    struct watch watch = watch_events(GC "  - name: heap\n"
                                         "    heap: resize\n"
                                         "    at: return\n"
                                         "    change: arg1\n"
                                         "    by: {area: {value: arg0, names: [young, old]}}\n"
                                         "    reason: {value: arg2, names: [full, idle]}\n");

    perform(watch, "resize 0 100 0", "collect", "resize 0 -30 1", "collect", "collect", "collect");

    struct interval last = perform(watch, "resize 0 50 0 2000");
    double percent = get_double(find_metric(utally_report(watch.utally), "gc"), "gc_percent");

    perform(watch, "collect 0 0 0 5000", "resize 1 7 9");

    struct json_object *report = utally_finish(watch.utally);
    struct json_object *young = find_metric(report, "heap", "area=young");

    cr_expect_null(get_field(young, "size"));
    expect_int(young, "expansions/count", 2);
    expect_int(young, "expansions/bytes", 150);
    expect_int(young, "expansions/last/bytes", 50);
    expect_between(young, "expansions/last/duration", 1.9e6, last.after - last.before);
    expect_text(young, "expansions/last/reason", "full");
    expect_int(young, "expansions/last/gc_count", 4);
    expect_between(young, "expansions/last/gc_percent", percent - 1e-3, percent + 1e-3);
    expect_int(young, "contractions/bytes", 30);
    expect_text(young, "contractions/last/reason", "idle");
    expect_int(young, "contractions/last/gc_count", 1);
    cr_expect_null(get_field(young, "contractions/last/gc_percent"));
    expect_text(find_metric(report, "heap", "area=old"), "expansions/last/reason", "9");
    expect_int(find_metric(report, "heap", "area=old"), "contractions/count", 0);
}

Test(heap, works_out_changes_from_sizes)
{
    struct watch watch =
        watch_events("  - {name: heap, heap: note, size: retval, reason: '\"load\"'}\n");

    perform(watch, "note 100", "note 100", "note 160", "note 150", "note 250");

    struct json_object *heap = find_metric(utally_finish(watch.utally), "heap");

    expect_int(heap, "size", 250);
    expect_int(heap, "expansions/count", 2);
    expect_int(heap, "expansions/bytes", 160);
    expect_int(heap, "contractions/last/bytes", 10);
    expect_text(heap, "contractions/last/reason", "load");
    cr_expect_null(get_field(heap, "expansions/last/duration"));
    cr_expect_null(get_field(heap, "expansions/last/gc_count"));
}
