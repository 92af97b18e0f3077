/* The go pack against runtime.MemStats. */
#include "runtime.h"

static struct moment check_collections(const char *fixture)
{
    require_bpf();

    struct child *program =
        start_runtime("env", "GOMAXPROCS=2", "GODEBUG=asyncpreemptoff=1", fixture_path(fixture));
    struct child *utally = utally_attach(program, "stat");
    struct moment before = {ask_figures(program, "figures"), utally_report(utally)};
    struct moment after = {ask_figures(program, "churn"), utally_finish(utally)};
    int64_t cycles = own_change(before, after, "cycles");
    int64_t forced = own_change(before, after, "forced");
    struct json_object *first =
        find_metric(after.report, "go_gc_pauses", "phase=sweep termination");
    double paused = (double)sum_rows(after.report, "go_gc_pauses", "sum");

    expect_same("cycles", sum_rows(after.report, "go_gc_cycles", "value"), cycles);
    expect_int(find_metric(after.report, "go_gc_cycles", "trigger=runtime.GC"), "value", forced);
    expect_int(first, "count", cycles);
    expect_int(first, "requested", forced);
    expect_between(first, "gc_percent", 1e-6, 100);
    expect_between(find_metric(after.report, "go_gc_pauses", "phase=mark termination"), "count",
                   (double)cycles, 2 * (double)cycles);
    expect_close("pause time", paused, (double)own_change(before, after, "paused"), 0);
    expect_close("live heap", (double)sum_rows(after.report, "go_heap_live", "value"),
                 (double)get_int(after.own, "live"), 0);
    expect_same("growth", sum_rows(after.report, "go_heap", "expansions/bytes"),
                own_change(before, after, "mapped"));
    return after;
}

static void check_heap(const char *fixture)
{
    struct moment after = check_collections(fixture);

    expect_close("heap", (double)sum_rows(after.report, "go_heap", "size"),
                 (double)get_int(after.own, "heap"), 0);
}

Test(go, collections_and_heap)
{
    check_heap("packs/gowork");
}

Test(go, a_stripped_program_lacks_only_the_size)
{
    struct moment after = check_collections("packs/gowork-stripped");

    cr_expect_null(get_field(find_metric(after.report, "go_heap"), "size"));
}

static void check_goroutines(const char *fixture)
{
    require_bpf();

    struct json_object *report =
        utally_measure(fixture_start(fixture), "spawn", "stat", "--group", "go.goroutines");
    struct json_object *tasks = find_metric(report, "go_goroutines");

    expect_int(tasks, "count", 1000);
    expect_between(tasks, "execution/mean", 2e6, (double)get_int(report, "elapsed_ns"));
}

Test(go, goroutines_are_tasks)
{
    check_goroutines("packs/gowork");
}

Test(go, a_current_release)
{
    require_current_go("packs/gowork-current");
    check_heap("packs/gowork-current");
    check_goroutines("packs/gowork-current");
}
