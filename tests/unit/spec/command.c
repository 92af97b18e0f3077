/* Commands as metrics, and switching groups. */
#include "spec/command.h"

#include "support.h"

#include <errno.h>

#define PROBE(text) .probes = ARGV(text), .probe_count = 1

static const struct metric_spec *metric_of(struct command_spec command)
{
    struct spec *spec = test_spec();

    cr_assert_eq(spec_add_command(spec, &command), 0, "%s", last_message());
    cr_expect(spec->groups.items[0]->must_match && spec->groups.items[0]->enabled);
    return spec->groups.items[0]->metrics;
}

Test(command, count_runs_at_entry_with_a_hook_for_each_probe)
{
    const struct metric_spec *metric =
        metric_of((struct command_spec){.probes = ARGV("f", "c:g"),
                                        .probe_count = 2,
                                        .by = ARGV("str(arg0, 4), thread", "pid", "tid"),
                                        .by_count = 3});

    cr_assert(metric->kind == METRIC_COUNTER && !metric->name && metric->hook_count == 2);
    cr_expect(!metric->hooks[1].at_return);
    cr_expect_str_eq(metric->hooks[1].probe.pattern, "g");
    cr_expect_str_eq(show_expr(metric->hooks[1].slots[SLOT_LABEL]), "(str arg0 4)");
    cr_expect_str_eq(textf("%s %s %s %s", metric->labels[0].name, metric->labels[1].name,
                           metric->labels[2].name, metric->labels[3].name),
                     "key thread pid key2");
}

Test(command, retval_moves_the_hook_but_not_the_other_reads)
{
    const struct hook *hook = metric_of((struct command_spec){.kind = COMMAND_HIST,
                                                              PROBE("f"),
                                                              .value = "*arg0",
                                                              .where = ARGV("retval > 0"),
                                                              .where_count = 1})
                                  ->hooks;

    cr_expect(hook->at_return);
    cr_expect_str_eq(show_expr(hook->slots[SLOT_VALUE]), "(entry (load8s arg0))");
    cr_expect_str_eq(show_expr(hook->conditions[0].left), "retval");
}

Test(command, the_unit_scales_only_times)
{
    struct command_spec command = {
        .kind = COMMAND_TIME, PROBE("f"), .buckets = "2:0:5", .unit_ns = NS_PER_MS};

    cr_expect_eq(metric_of(command)->layout.high, 5000000);
    command.kind = COMMAND_HIST;
    command.value = "duration";
    cr_expect_eq(metric_of(command)->layout.high, 5000000);
    command.value = "arg0";
    cr_expect_eq(metric_of(command)->layout.high, 5);
}

Test(command, profile_defaults_to_the_executable)
{
    const struct metric_spec *metric = metric_of((struct command_spec){.kind = COMMAND_PROFILE});

    cr_expect(metric->kind == METRIC_METHOD && metric->hooks->probe.executable_only);
    cr_expect_str_eq(metric->hooks->probe.pattern, "*");
}

Test(command, bad_input_adds_nothing)
{
    const struct {
        struct command_spec command;
        const char *message;
    } cases[] = {
        {{.kind = COMMAND_COUNT}, "needs a probe"},
        {{.kind = COMMAND_HIST, PROBE("f")}, "needs --value"},
        {{.kind = COMMAND_HIST, PROBE("f"), .value = "comm"}, "must be a number"},
        {{.kind = COMMAND_TIME, PROBE("f"), .value = "arg0"}, "takes no --value"},
        {{.kind = COMMAND_TIME, PROBE("usdt:a:b")}, "is a marker"},
        {{PROBE("f"), .buckets = "1:0:1"}, "keeps no histogram"},
        {{PROBE("f"), .by = ARGV("1,2,3,4,5"), .by_count = 1}, "at most 4 labels"},
    };
    struct spec *spec = test_spec();

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cr_assert_eq(spec_add_command(spec, &cases[i].command), -EINVAL);
        expect_contains(last_message(), cases[i].message);
    }
    cr_expect_eq(spec->groups.count, 0);
}

Test(groups, are_switched_by_name_list_or_glob)
{
    struct spec *spec = test_spec();

    for (int i = 0; i < 3; i++)
        spec_add_command(spec, &(struct command_spec){PROBE("f")});
    cr_assert_eq(spec_enable_groups(spec, "*", false), 0);
    cr_assert_eq(spec_enable_groups(spec, "count,count3", true), 0);
    cr_expect(spec->groups.items[0]->enabled && spec->groups.items[2]->enabled);
    cr_expect(!spec_find_group(spec, "count2")->enabled);
    cr_expect_eq(spec_enable_groups(spec, "cuont", true), -EINVAL);
    expect_contains(last_message(), "did you mean 'count'");
    cr_expect_eq(spec_enable_groups(spec, "disk", true), -EINVAL);
    expect_contains(last_message(), "the groups are count, count2, count3");
}
