/* The support code itself, on which every other result rests. */
#include "support/support.h"

Test(child, gives_output_and_status)
{
    struct child *child = child_run("sh", "-c", "echo out; echo err >&2; exit 3");

    cr_expect_str_eq(child->out.text, "out\n");
    cr_expect_str_eq(child->err.text, "err\n");
    cr_expect_eq(child->status, 3);
    cr_expect_eq(child_run("sh", "-c", "kill -9 $$")->status, 128 + SIGKILL);
}

Test(child, is_not_blocked_while_another_is_awaited)
{
    const char *flag = temp_path("flag");
    struct child *noisy = child_start("sh", "-c", "seq 200000; touch $0", flag);

    expect_exit(child_start("sh", "-c", "until [ -e $0 ]; do sleep 0.01; done", flag), 0, NULL);
    cr_expect_str_eq(child_await_line(noisy, "20000"), "");
    expect_contains(child_wait(noisy)->out.text, "199999\n200000\n");
}

Test(child, shakes_hands)
{
    struct child *child = await_ready(child_start("sh", "-c", "echo ready; read x; echo done $x"));

    cr_expect_str_eq(fixture_ask(child, "42"), "42");
}

Test(figures, are_found_by_name_and_labels)
{
    struct json_object *report = parse_json(
        "{'lost':{'a':1,'b':2},'metrics':[{'name':'f','labels':{'key':'1'},'wall':{'sum':5}},"
        "{'name':'f','labels':{'key':'2'},'wall':{'sum':7}}]}");

    expect_int(find_metric(report, "f", "key=2"), "wall/sum", 7);
    cr_expect_null(lookup_metric(report, "f", "key=3"));
    cr_expect_eq(sum_rows(report, "f", "wall/sum"), 12);
    cr_expect_eq(count_rows(report, "f"), 2);
    cr_expect_eq(count_lost(report, NULL), 3);
    cr_expect_eq(count_lost(report, "b"), 2);
}
