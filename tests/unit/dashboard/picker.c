/* The list of processes. */
#include "rig.h"

#include "dashboard/picker.h"

static struct picker picker;
static struct canvas canvas;

/* At first postgres has used the most CPU time, but only java goes on using any. */
static void list_at(unsigned seconds)
{
    struct process_summary summaries[] = {
        {.pid = 10, .name = "sleep", .command = "sleep 60"},
        {.pid = 20, .name = "java", .command = "java Shop", .cpu_ns = seconds * NS_PER_S / 2},
        {.pid = 30, .name = "postgres", .command = "db\x1b[2J", .cpu_ns = 99 * NS_PER_S},
    };

    picker_update(&picker, &(process_summary_list){summaries, .count = ARRAY_SIZE(summaries)},
                  seconds * NS_PER_S);
}

static const char *after(const char *keys)
{
    while (*keys)
        picker_press(&picker, *keys++);
    canvas_reset(&canvas, 100, 20);
    picker_draw(&picker, &canvas);
    return canvas_text(&canvas);
}

Test(picker, puts_the_busiest_first)
{
    list_at(1);
    expect_contains(after(""), "> 30 - 0 B postgres db\\x1b[2J");
    list_at(2);
    expect_contains(after("\n"), "> 20 50.0% 0 B java");
    cr_expect(picker.done);
    cr_expect_eq(picker.chosen, 20);
}

Test(picker, stays_with_the_process_that_was_moved_to)
{
    list_at(1);
    after("j");
    list_at(2);
    after("\n");
    cr_expect_eq(picker.chosen, 20);
}

Test(picker, examines_each_process_once_and_filters_by_runtime)
{
    list_at(1);
    for (struct candidate *next; (next = picker_unexamined(&picker));)
        picker_set_runtime(&picker, next, next->summary.pid == 20 ? xstrdup("jvm") : NULL);
    list_at(2);
    cr_expect_null(picker_unexamined(&picker));
    expect_contains(after("/JVM"), "java jvm java Shop");
    cr_expect_null(strstr(after(""), "sleep"));
}

Test(picker, chooses_nothing_from_an_empty_list_or_on_q)
{
    list_at(1);
    after("/quux\n");
    cr_expect_not(picker.done);
    after("\x1bq");
    cr_expect(picker.done);
    cr_expect_eq(picker.chosen, 0);
}
