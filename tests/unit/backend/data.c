/* JSON and CSV, as other programs read them. */
#include "support/outputs.h"

static struct json_object *json_of(struct snapshot *snapshot)
{
    const char *text = file_contents(write_file("json", snapshot, false), NULL);

    cr_assert_eq(count_matches(text, "\n"), 3);
    return parse_json(
        keep(xstrndup(strchr(text, '\n') + 1, strcspn(strchr(text, '\n') + 1, "\n"))));
}

Test(json, has_the_fields_of_every_kind)
{
    struct json_object *report = json_of(held(sample_snapshot(2)));
    struct json_object *sizes = find_metric(report, "read_size");
    struct json_object *parse = find_metric(report, "parse", "thread=main/41");

    expect_int(report, "lost/unwound", 6);
    expect_int(find_metric(report, "reads"), "value", 600);
    expect_int(find_metric(report, "balance"), "value", -7);
    cr_expect_str_eq(show_json(get_field(sizes, "buckets")), show_json(parse_json("[2,4,0,2]")));
    expect_int(sizes, "high", 4096);
    expect_int(find_metric(report, "flush"), "bounds/0", 1023);
    expect_between(find_metric(report, "lookup"), "observed", 0.25, 0.25);
    expect_text(parse, "callers/0/name", "serve");
    expect_int(parse, "callees/0/cpu/inclusive", 30000000);
    expect_between(find_metric(report, "gc", "cause=allocation"), "gc_percent_total", 3, 3);
    expect_text(find_metric(report, "heap"), "expansions/last/reason", "allocation");
    expect_int(find_metric(report, "jobs"), "wait/mean", 2000000);
}

Test(json, has_null_for_what_is_not_known)
{
    struct json_object *report = json_of(held(sample_snapshot(1)));

    cr_expect_null(get_field(find_metric(report, "capacity"), "value"));
    cr_expect_null(get_field(find_metric(report, "gc", "cause=allocation"), "gc_percent"));
    cr_expect_null(get_field(find_metric(report, "heap"), "contractions/last"));
}

Test(json, keeps_64_bits_and_a_share_just_below_1)
{
    const struct row row = {
        .name = "f", .group = "g", .observed = 1 - 1e-12, .counter = UINT64_MAX};
    const char *text = file_contents(write_file("json", snapshot_of(&row, 1), false), NULL);

    expect_contains(text, "\"observed\":0.999999999,");
    expect_contains(text, "\"value\":18446744073709551615}");
}

/* What a Python expression gives, over `rows` as its strict csv module reads them. */
static const char *read_csv(const char *path, const char *expression)
{
    require_program("python3");

    struct child *python = child_run(
        "python3", "-Xutf8", "-c",
        "import csv, sys\n"
        "rows = list(csv.DictReader(open(sys.argv[1], newline=''), strict=True))\n"
        "assert all(None not in row and None not in row.values() for row in rows)\n"
        "def get(name, *keys): return [r[k] for r in rows if r['name'] == name for k in keys]\n"
        "print(*eval(sys.argv[2]), end='')",
        path, expression);

    expect_exit(python, 0, NULL);
    return python->out.text;
}

Test(csv, puts_each_figure_under_its_head)
{
    const char *path = write_file("csv", held(sample_snapshot(1)), false);

    cr_expect_str_eq(
        read_csv(path, "get('reads', 'value') + get('flush', 'count', 'mean', 'max', 'running') + "
                       "get('lookup', 'observed', 'marks') + get('gc', 'gc_percent_total') + "
                       "get('heap', 'value', 'expansion_bytes') + "
                       "get('jobs', 'labels', 'execution_max', 'wait_mean') + "
                       "get('lex', 'cpu_exclusive') + get('unwound', 'kind', 'value')"),
        "300 5 200000 990000 2 0.25 sampled 3 3 67108864 8388608 type=compile 4000000 2000000 "
        "15000000 15000000 lost 3");
}

Test(csv, has_no_cell_that_a_spreadsheet_would_run)
{
    static const char *const names[] = {"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a\r=1"};
    struct row rows[ARRAY_SIZE(names) + 1] = {{.name = SAMPLE_HOSTILE, .group = "g"}};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        rows[i + 1] = (struct row){.name = names[i], .group = "g"};
    cr_expect_str_eq(read_csv(write_file("csv", snapshot_of(rows, ARRAY_SIZE(rows)), false),
                              "[row['name'] for row in rows]"),
                     "'=cmd|\"a\\b\",c;d:e\\n\\x1b[31m\\xff\xc3\xa9 '=1+1 '+1 '-1 '@SUM(A1) ' =1 "
                     "\\t=1 a\\r=1");
}

Test(csv, has_one_header_however_many_runs_add_to_it)
{
    write_file("csv", held(sample_snapshot(1)), false);
    cr_expect_str_eq(
        read_csv(write_file("csv", held(sample_snapshot(2)), false), "get('reads', 'value')"),
        "300 600");
}
