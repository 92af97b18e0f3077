/* Metrics files against a running process: plain kinds, groups, variables and alternatives. */
#include "metrics/events.h"

Test(metrics, each_plain_kind_is_one_line)
{
    struct watch watch =
        watch_events("  - {name: calls, count: note, description: Notes}\n"
                     "  - {name: bytes, count: note, add: retval, where: retval > 0, unit: bytes}\n"
                     "  - {name: level, gauge: note, value: arg1}\n"
                     "  - {name: unset, gauge: end, value: arg1}\n"
                     "  - {name: sizes, hist: note, value: arg0, buckets: '2:0:20'}\n"
                     "  - {name: busy, count: run, add: duration}\n"
                     "  - {name: runs, time: run, buckets: '2:0:2', unit: ms}\n"
                     "  - {name: either, count: [note, run]}\n");
    struct interval run = perform(watch, "run 0 0 0 3000");

    perform(watch, "note 5 1", "note -3 9", "note 15 -4");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "calls"), "value", 3);
    expect_text(find_metric(report, "calls"), "group", "g");
    expect_int(find_metric(report, "bytes"), "value", 20);
    expect_int(find_metric(report, "level"), "value", -4);
    cr_expect_null(get_field(find_metric(report, "unset"), "value"));
    expect_int(find_metric(report, "sizes"), "buckets/0", 2);
    expect_int(find_metric(report, "sizes"), "min", -3);
    expect_between(find_metric(report, "busy"), "value", 2.9e6, run.after - run.before);
    expect_int(find_metric(report, "runs"), "high", 2000000);
    expect_int(find_metric(report, "runs"), "buckets/1", 1);
    expect_int(find_metric(report, "either"), "value", 4);
    cr_expect_eq(count_lost(report, NULL), 0, "%s", show_json(report));
}

Test(metrics, labels_have_names_for_their_values)
{
    struct watch watch =
        watch_events("  - name: notes\n"
                     "    by: {mode: {value: arg0, names: {-1: failed, 2: write}}}\n"
                     "    count: [{probe: note, by: {from: '\"note\"'}}, {probe: end, by: {from: "
                     "'\"end\"'}}]\n");

    perform(watch, "note 2", "note 2", "end 2", "note -1", "note 7");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "notes", "mode=write", "from=note"), "value", 2);
    expect_int(find_metric(report, "notes", "mode=write", "from=end"), "value", 1);
    expect_int(find_metric(report, "notes", "mode=failed"), "value", 1);
    expect_int(find_metric(report, "notes", "mode=7"), "value", 1);
}

Test(metrics, memory_is_read_at_entry_unless_the_return_is_asked_for)
{
    struct watch watch = watch_events(
        "  - {name: before, gauge: store, value: '*addr(stored)', where: retval != 0}\n"
        "  - {name: after, gauge: store, value: '*addr(stored)', at: return}\n"
        "  - {name: change, gauge: store, value: '*addr(stored) - entry(*addr(stored))', at: "
        "return}\n");

    perform(watch, "store 10", "store 17");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "before"), "value", 10);
    expect_int(find_metric(report, "after"), "value", 17);
    expect_int(find_metric(report, "change"), "value", 7);
}

Test(metrics, variables_carry_a_value_between_probes)
{
    struct watch watch = watch_events("  - {name: by_process, count: note, by: $shared}\n"
                                      "  - {name: by_thread, count: note, by: $own}\n"
                                      "  - {name: first, gauge: begin, value: $hits}\n"
                                      "  - {name: second, gauge: begin, value: $hits}\n"
                                      "variables:\n"
                                      "  shared: {initial: -1, set: {probe: begin, value: arg0}}\n"
                                      "  own: {per: thread, set: {probe: begin, value: arg0}}\n"
                                      "  hits: {set: {probe: begin, value: $hits + 1}}\n");

    perform(watch, "note", "begin 5", "note", "thread begin 6", "note");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "by_process", "key=-1"), "value", 1);
    expect_int(find_metric(report, "by_process", "key=5"), "value", 1);
    expect_int(find_metric(report, "by_process", "key=6"), "value", 1);
    expect_int(find_metric(report, "by_thread", "key=5"), "value", 2);
    expect_int(find_metric(report, "first"), "value", 2);
    expect_int(find_metric(report, "second"), "value", 2);
}

Test(metrics, a_new_program_has_no_variables_or_heap_of_the_old)
{
    struct watch watch = watch_events("  - {name: phases, count: note, by: $phase}\n"
                                      "  - {name: heap, heap: resize, size: arg0}\n"
                                      "variables:\n"
                                      "  phase: {initial: -1, set: {probe: begin, value: arg0}}\n");

    perform(watch, "begin 5", "note", "resize 900", "resize 1000");
    child_send(watch.target, "exec");
    await_ready(watch.target);
    utally_report(watch.utally);
    perform(watch, "note", "resize 10", "resize 30");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "phases", "key=5"), "value", 1);
    expect_int(find_metric(report, "phases", "key=-1"), "value", 1);
    expect_int(find_metric(report, "heap"), "size", 30);
    expect_int(find_metric(report, "heap"), "expansions/bytes", 120);
    expect_int(find_metric(report, "heap"), "contractions/count", 0);
}

Test(metrics, a_file_whose_groups_are_all_off_says_how_to_turn_one_on, .init = require_bpf)
{
    const char *file = metrics_file("  - {name: notes, count: note}\n  enabled: false\n");

    expect_exit(utally_run("stat", "-m", file, "--", fixture_path("events")), 1, "--group g");
}

Test(metrics, the_first_alternative_that_resolves_is_used)
{
    struct watch watch =
        watch_events("  - {name: renamed, count: {first_of: [absent, note, end]}}\n"
                     "  - name: versioned\n"
                     "    count:\n"
                     "      probe: note\n"
                     "      first_of:\n"
                     "        - {if: {text: no such version}, add: 1}\n"
                     "        - {add: 'offsetof(absent, member)'}\n"
                     "        - {if: {symbol: stored}, add: 'offsetof(timespec, tv_nsec)'}\n"
                     "        - {add: 1000}\n"
                     "  - {name: partial, count: [note, {probe: absent, optional: true}]}\n");

    perform(watch, "note", "end");

    struct json_object *report = utally_finish(watch.utally);

    expect_int(find_metric(report, "renamed"), "value", 1);
    expect_int(find_metric(report, "versioned"), "value", 8);
    expect_int(find_metric(report, "partial"), "value", 1);
}

Test(metrics, one_that_cannot_be_had_is_left_out_with_the_reason)
{
    struct watch watch = watch_events(
        "  - {name: fine, count: note}\n"
        "  - {name: typo, count: colect}\n"
        "  - {name: guarded, count: note, if: {symbol: absent, reason: needs version 9}}\n"
        "  - {name: gone, count: absent, if: {without: stored, reason: not beside stored}}\n");
    struct json_object *report = utally_finish(watch.utally);

    cr_expect_eq(get_length(report, "metrics"), 1);
    expect_contains(show_json(get_field(report, "notes")), "needs version 9");
    expect_contains(show_json(get_field(report, "notes")), "not beside stored");
    expect_contains(show_json(get_field(report, "notes")), "'collect'");
    expect_contains(watch.utally->err.text, "colect");
}

Test(metrics, a_required_group_or_a_file_with_no_match_fails)
{
    require_bpf();

    const char *pid = child_pid(fixture_start("events"));
    const char *typo = "  - {name: typo, count: colect}\n";

    expect_exit(utally_run("stat", "-d", "1", "-p", pid, "-m", metrics_file(typo)), 1, "colect");
    expect_exit(utally_run("stat", "-d", "1", "-p", pid, "-m",
                           metrics_file(
                               textf("%s  - {name: fine, count: note}\n  required: true\n", typo))),
                1, "colect");
}

Test(metrics, a_bad_file_starts_nothing)
{
    const char *file = metrics_file("  - {name: a, cuont: note}\n");
    struct child *utally = utally_run("stat", "-m", file, "--", "echo", "started");

    expect_exit(utally, 2, textf("%s:4: unknown key 'cuont'; did you mean 'count'?", file));
    cr_expect_eq(utally->out.size, 0);
}

Test(metrics, a_disabled_group_waits_to_be_named)
{
    const char *metrics = "  - {name: notes, count: note}\n"
                          "- {name: extra, enabled: false, metrics: [{name: ends, count: end}]}\n";
    struct watch watch = watch_events(metrics);
    struct child *both =
        utally_attach(watch.target, "stat", "-m", metrics_file(metrics), "--group", "extra");

    perform(watch, "note", "end", "end");
    cr_expect_null(lookup_metric(utally_finish(watch.utally), "ends"));

    struct json_object *report = utally_finish(both);

    expect_int(find_metric(report, "notes"), "value", 1);
    expect_int(find_metric(report, "ends"), "value", 2);
}
