/* Programs that copy their code, breakpoints and all, and run the copy. */
#include "process/process.h"
#include "support/support.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define MOVED "no longer in a file"

TestSuite(moving, .init = require_bpf);

static const char *movable = "movable.so";

/* A copy of its own, so that no other test's guardian repairs it. */
static const char *private_mover(const char *name)
{
    temp_copy(fixture_path(movable), "movable.so");
    return temp_copy(fixture_path(name), name);
}

static struct child *start_mover(const char *name)
{
    return await_ready(child_start(private_mover(name)));
}

static void ask_all(struct child *target, const char *const *requests)
{
    for (; *requests; requests++)
        fixture_ask(target, *requests);
}

/* Probes everything, and expects the calls before the move as a marked figure. */
static struct json_object *expect_survival(const char *name, const char *const *requests)
{
    struct child *target = start_mover(name);
    struct child *utally =
        utally_attach(target, "count", "work", "usdt:mover:marked", "stays", "refill", "serve");

    fixture_ask(target, "calls 10");
    ask_all(target, requests);
    fixture_ask(target, "calls 5");

    struct json_object *report = utally_finish(utally);

    expect_int(find_metric(report, "mover:marked"), "value", 10);
    cr_expect(json_object_get_boolean(get_field(find_metric(report, "work"), "approximate")));
    cr_expect(count_lost(report, "not_probed") >= 2);
    expect_contains(show_json(get_field(report, "notes")), MOVED);
    fixture_ask(target, "calls 5");
    expect_exit(target, 0, NULL);
    return report;
}

Test(moving, affects_only_the_moved_range)
{
    struct json_object *report = expect_survival("mover", ARGV("copy anonymous", "move mremap"));

    expect_int(find_metric(report, "work"), "value", 10);
    expect_int(find_metric(report, "stays"), "value", 15);
    cr_expect_not(json_object_object_get(find_metric(report, "stays"), "approximate"));
}

#define SURVIVES(test, name, ...)                 \
    Test(moving, test)                            \
    {                                             \
        expect_survival(name, ARGV(__VA_ARGS__)); \
    }

SURVIVES(all_by_mremap, "mover", "whole", "copy anonymous", "move mremap")
SURVIVES(a_static_program, "mover-static", "whole", "copy anonymous", "move mremap")
SURVIVES(the_header_too, "mover-one-segment", "whole", "copy anonymous", "move mremap")
SURVIVES(by_copying_back, "mover", "copy anonymous", "move back")
SURVIVES(a_library_through_the_heap, "mover-library", "whole", "copy heap", "unmap", "move back")
SURVIVES(from_a_probed_scratch_copy, "mover-static", "whole", "move scratch")
SURVIVES(to_a_file, "mover", "whole", "copy file", "move private")
SURVIVES(to_a_shared_file, "mover-library", "whole", "copy file", "move shared")
SURVIVES(to_a_file_after_unmapping, "mover", "copy file", "unmap", "move private")
SURVIVES(while_threads_hit_the_probe, "mover", "threads", "copy anonymous", "move mremap")
SURVIVES(to_a_file_while_threads_hit_the_probe, "mover", "threads", "copy file", "move private")

/* As every library is laid out on arm64: its header moves too, and a gap follows its code. */
Test(moving, a_library_with_its_header)
{
    movable = "movable-one-segment.so";
    expect_survival("mover-library", ARGV("whole", "copy file", "move shared"));

    struct child *target = await_ready(
        child_start(temp_path("mover-library"), "whole", "copy anonymous", "move mremap"));

    expect_exit(utally_spawn("count", "work", "-p", child_pid(target)), 1, MOVED);
}

Test(moving, at_launch_is_never_shown_as_0)
{
    struct child *utally = utally_start("count", "work", "stays", "--", private_mover("mover"),
                                        "copy anonymous", "move mremap", "calls 7");

    expect_exit(utally, 0, NULL);

    struct json_object *report = utally_next_report(utally, "final");

    cr_expect_null(lookup_metric(report, "work"));
    expect_int(find_metric(report, "stays"), "value", 7);
    expect_contains(show_json(get_field(report, "notes")), MOVED);
}

Test(moving, in_a_child_that_is_followed)
{
    const char *script = textf("%s 'await probe' 'copy anonymous' 'move back' 'calls 7'; exit $?",
                               private_mover("mover"));
    struct child *shell = child_start("sh", "-c", textf("echo ready; read line; %s", script));
    struct child *utally =
        utally_attach(await_ready(shell), "count", textf("%s:work", temp_path("mover")));

    child_send(shell, "");
    expect_exit(await_ready(shell), 0, NULL);
    expect_contains(show_json(get_field(utally_next_report(utally, "final"), "notes")), MOVED);
}

Test(moving, beforehand_is_refused_and_named_by_doctor)
{
    static const char *const names[] = {"mover", "mover-one-segment", "mover-library"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct child *target =
            await_ready(child_start(private_mover(names[i]), "whole", "copy file", "move private"));

        expect_exit(utally_spawn("count", "work", "-p", child_pid(target)), 1, MOVED);
        expect_contains(utally_run("doctor", "-p", child_pid(target))->out.text, MOVED);
        expect_exit(target, 0, NULL);
    }
}

/* The copy has a breakpoint that the original has lost, and utally can do nothing. */
static void move_after(int signal)
{
    struct child *target = start_mover("mover");
    struct child *utally = utally_attach(target, "count", "work", "--budget", "5");

    fixture_ask(target, "copy anonymous");
    child_send(target, "await no probe\nmove mremap\ncalls 5");
    child_signal(utally, signal);
    expect_exit(target, 0, NULL);
}

Test(moving, while_utally_is_suspended)
{
    move_after(SIGTSTP);
}

Test(moving, just_after_utally_is_killed)
{
    move_after(SIGKILL);
}

/* The guardian cannot use ptrace then, and the process is stopped by a signal. */
Test(moving, under_a_debugger)
{
    struct child *target = start_mover("mover");
    struct child *utally = utally_attach(target, "count", "work");
    int status = 0;

    cr_assert_eq(ptrace(PTRACE_SEIZE, target->pid, 0, 0), 0);
    child_send(target, "copy anonymous\nmove mremap\ncalls 5");
    cr_assert_eq(waitpid(target->pid, &status, 0), target->pid);
    cr_assert_eq(WSTOPSIG(status), SIGSTOP);
    ptrace(PTRACE_DETACH, target->pid, 0, SIGSTOP);
    expect_exit(target, 0, NULL);
    expect_contains(show_json(get_field(utally_next_report(utally, "final"), "notes")), MOVED);
}

static pid_t guardian_of(const struct child *utally)
{
    pid_list children = {0};

    process_find_descendants(utally->pid, &children);
    return children.count ? *(pid_t *)keep(children.items) : 0;
}

Test(moving, after_the_guardian_is_killed)
{
    struct child *target = start_mover("mover");
    struct child *utally = utally_attach(target, "count", "work");
    pid_t first = guardian_of(utally);
    pid_t second;

    cr_assert(first > 0);
    kill(first, SIGKILL);
    await_condition((second = guardian_of(utally)) > 0 && second != first);
    ask_all(target, ARGV("copy anonymous", "move mremap", "calls 5"));
}

TestSuite(loading, .init = require_bpf);

Test(loading, and_unloading_is_no_move)
{
    static const char *const names[] = {"movable.so", "movable-one-segment.so"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *library = temp_copy(fixture_path(names[i]), names[i]);
        struct child *target = fixture_start("reloader", library);
        struct json_object *report =
            utally_measure(target, "reload 300", "count", textf("%s:work", library));

        expect_int(find_metric(report, "work"), "value", 300);
        cr_expect_eq(count_lost(report, NULL), 0);
    }
}

/* The library stays loaded, so only the first of these calls maps it. */
static bool counts_next_call(struct child *utally, struct child *target)
{
    int64_t before = sum_rows(utally_report(utally), "work", "value");

    fixture_ask(target, "keep 1");
    return sum_rows(utally_report(utally), "work", "value") == before + 1;
}

Test(loading, is_noticed_after_many_repeats)
{
    struct child *target =
        fixture_start("reloader", temp_copy(fixture_path("movable.so"), "late.so"));
    struct child *utally = utally_attach(target, "count", "late.so:work");

    fixture_ask(target, "reload 2000");
    await_condition(counts_next_call(utally, target));
}
