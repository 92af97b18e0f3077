/* Values, keys and filters. A metrics file lets one run check many expressions. */
#include "support/support.h"

TestSuite(expression, .init = require_bpf);

struct sum_case {
    const char *keys; /* of a metric in a file */
    int64_t sum;
};

static void expect_sums(const char *request, const struct sum_case *cases, size_t count)
{
    const char *file = "groups:\n  - name: test\n    metrics:\n";

    for (size_t i = 0; i < count; i++)
        file = textf("%s      - {name: m%zu, %s}\n", file, i, cases[i].keys);

    struct json_object *report = utally_measure(fixture_start("worker"), request, "stat", "-m",
                                                temp_file("metrics.yaml", file));

    for (size_t i = 0; i < count; i++) {
        struct json_object *metric = find_metric(report, textf("m%zu", i));
        int64_t sum = get_int(metric, strstr(cases[i].keys, "hist:") ? "sum" : "value");

        cr_expect_eq(sum, cases[i].sum, "{%s} gives %ld, not %ld", cases[i].keys, sum,
                     cases[i].sum);
    }
    cr_expect_eq(count_lost(report, NULL), 0);
}

Test(expression, reads_arguments_in_registers_and_on_the_stack)
{
    struct sum_case cases[9] = {[8] = {"count: eight, add: retval", 255}};

    for (int i = 0; i < 8; i++)
        cases[i] = (struct sum_case){textf("count: eight, add: arg%d", i), 1 << i};
    expect_sums("eight", cases, ARRAY_SIZE(cases));
}

Test(expression, casts_and_loads)
{
    const struct sum_case cases[] = {
        {"hist: submit, value: '*(u32 *)arg0'", 1 + 2 + 4},
        {"hist: submit, value: '*(s16 *)(arg0 + 4)'", -5 - 7 + 9},
        {"hist: submit, value: '*(u16 *)(arg0 + 4)'", 65531 + 65529 + 9},
        {"hist: submit, value: '*(u8 *)(arg0 + 6)'", 200 + 200 + 255},
        {"hist: submit, value: '*(s8 *)(arg0 + 6)'", -56 - 56 - 1},
        {"hist: submit, value: '*(s64 *)*(u64 *)(arg0 + 8)'", 1000 + 1000 + 2000},
        {"hist: submit, value: '*(u8 *)*(u64 *)(*(u64 *)(arg0 + 8) + 8)'", 'a' + 'a' + 'b'},
        {"hist: submit, value: '(s32)retval'", -1 - 2 - 4},
        {"count: submit, add: '0x100000000'", 0x300000000},
    };

    expect_sums("orders", cases, ARRAY_SIZE(cases));
}

Test(expression, filters_by_each_comparison)
{
    const struct sum_case cases[] = {
        {"count: eight, where: 'arg0 == 0'", 3},
        {"count: eight, where: 'arg0 != 0'", 7},
        {"count: eight, where: 'arg0 < 0'", 2},
        {"count: eight, where: 'arg0 <= 0'", 5},
        {"count: eight, where: 'arg0 > -1'", 8},
        {"count: eight, where: 'arg0 >= -1'", 9},
        {"count: eight, where: '(u64)arg0 > 100'", 2},
        {"count: eight, where: 'retval > 3'", 2},
        {"count: eight, where: 'retval > 3', add: arg0", 9},
        {"count: eight, where: 'comm == \"worker\"'", 10},
        {"count: eight, where: 'comm == \"work\"'", 0},
    };

    expect_sums("values -2 -1 0 0 0 1 2 3 4 5", cases, ARRAY_SIZE(cases));
}

static struct json_object *count_orders_by(const char *key)
{
    return utally_measure(fixture_start("worker"), "orders", "count", "submit", "--by", key);
}

Test(expression, labels_rows_with_strings)
{
    struct json_object *report = count_orders_by("str(arg1)");

    expect_int(find_metric(report, "submit", "key=apples"), "value", 2);
    expect_int(find_metric(report, "submit", "key=pears"), "value", 1);

    report = count_orders_by("str(arg1, arg2)");
    expect_int(find_metric(report, "submit", "key=app"), "value", 1);
    expect_int(find_metric(report, "submit", "key=apple"), "value", 1);
    expect_int(find_metric(report, "submit", "key=pears"), "value", 1);
}

Test(expression, labels_rows_with_symbols)
{
    struct json_object *report = count_orders_by("sym(arg3)");

    expect_int(find_metric(report, "submit", "key=work"), "value", 2);
    expect_int(find_metric(report, "submit", "key=rare"), "value", 1);
}

Test(expression, labels_rows_with_threads)
{
    struct child *target = fixture_start("worker");
    struct child *by_thread = utally_attach(target, "count", "work", "--by", "thread");
    struct child *by_comm = utally_attach(target, "count", "work", "--by", "comm");
    struct child *by_tid = utally_attach(target, "count", "work", "--by", "tid");

    fixture_ask(target, "threads 3 10");
    fixture_ask(target, "calls 7");

    struct json_object *report = utally_finish(by_thread);

    cr_expect_eq(count_rows(report, "work"), 4);
    cr_expect_eq(sum_rows(report, "work", "value"), 37);
    expect_contains(show_json(report), "\"thread\":\"worker-2");
    expect_int(find_metric(utally_finish(by_comm), "work", "key=worker-1"), "value", 10);
    expect_int(find_metric(utally_finish(by_tid), "work", textf("key=%d", target->pid)), "value",
               7);
}

Test(expression, a_renamed_thread_keeps_its_row)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "count", "work", "--by", "thread");

    for (int turn = 1; turn <= 3; turn++) {
        fixture_ask(target, textf("become %d 5", turn));

        struct json_object *report = utally_report(utally);

        cr_expect_eq(count_rows(report, "work"), 1);
        expect_int(find_metric(report, "work", textf("thread=worker-%d/%d", turn, target->pid)),
                   "value", 5L * turn);
    }
}

Test(expression, filters_a_timer_by_argument_and_duration)
{
    struct json_object *report =
        utally_measure(fixture_start("worker"), "nap 1 20 30 40", "time", "nap", "--where",
                       "arg0 != 30", "--where", "duration > 500000", "--where", "arg0 > 1");

    expect_int(find_metric(report, "nap"), "count", 2);
}

Test(expression, counts_what_it_cannot_read_as_lost)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_attach(target, "hist", "submit", "--value", "*(u32 *)arg0");

    fixture_ask(target, "orders");
    fixture_ask(target, "null");

    struct json_object *report = utally_finish(utally);

    expect_int(find_metric(report, "submit"), "count", 3);
    cr_expect_eq(count_lost(report, NULL), 1);
    expect_exit(target, 0, NULL);
}

Test(expression, adds_rows_past_the_limit_to_other)
{
    struct json_object *report = utally_measure(fixture_start("worker"), "calls 100", "count",
                                                "work", "--by", "arg0", "--max-rows", "10");

    cr_expect_eq(count_rows(report, "work"), 11);
    expect_int(find_metric(report, "work", "key=9"), "value", 1);
    expect_int(find_metric(report, "work", "key=(other)"), "value", 90);
    cr_expect_eq(count_lost(report, NULL), 90);
}

Test(expression, counts_each_hit_once_when_strings_outnumber_their_table)
{
    struct json_object *report = utally_measure(fixture_start("worker"), "texts 40000", "count",
                                                "submit", "--by", "str(arg1)", "--max-rows", "10");

    cr_expect_eq(sum_rows(report, "submit", "value"), 40000);
    cr_expect_eq(count_lost(report, "rows_full"), 39990);
}
